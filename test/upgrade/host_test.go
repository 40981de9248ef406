package upgrade

import (
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// host is a machine on which a release was installed, and which has booted since.
type host struct {
	// Image is what it had before.
	Image files `json:"image"`
	// Install is the command line that was used.
	Install []string `json:"install"`
	// Written is what install and the boot added.
	Written files `json:"written"`
}

// files maps paths to contents. The path of a directory ends in a slash.
type files map[string]string

const (
	installedBinary = "/usr/local/bin/node-agent"
	// The instance's pair uses its secondary address, so a command that could not
	// read the pair from the release's file would choose another.
	primaryAddress, secondaryAddress, ipv6Address = "10.0.64.10", "10.0.64.11", "2001:db8:0:a::10"
	mac                                           = "02:00:00:00:00:10"
)

// addLink gives the tests' own network namespace the instance's ENI.
var addLink = sync.OnceValue(func() error {
	hardware, _ := net.ParseMAC(mac)
	link := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "ens5", HardwareAddr: hardware, Flags: net.FlagUp}, PeerName: "vpc"}
	if err := netlink.LinkAdd(link); err != nil {
		return err
	}
	for _, cidr := range []string{primaryAddress + "/18", secondaryAddress + "/18", ipv6Address + "/64"} {
		address, _ := netlink.ParseIPNet(cidr)
		if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: address, Flags: unix.IFA_F_NODAD}); err != nil {
			return err
		}
	}
	return netlink.LinkSetUp(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: link.PeerName}})
})

// onInstance returns the environment of a process on that instance.
func onInstance(t *testing.T) []string {
	check(t, addLink())
	sim := awssim.New(awssim.Options{Region: region})
	instance := sim.AddInstance(awssim.Instance{ENIs: []awssim.ENI{{
		Subnet: sim.AddCluster("prod").Private[0].ID, MAC: mac,
		IPv4: []netip.Addr{netip.MustParseAddr(primaryAddress), netip.MustParseAddr(secondaryAddress)},
		IPv6: []netip.Addr{netip.MustParseAddr(ipv6Address)},
	}}})
	server := httptest.NewServer(sim.IMDS(instance.ID))
	t.Cleanup(server.Close)
	return []string{"AWS_EC2_METADATA_SERVICE_ENDPOINT=" + server.URL}
}

// unpack writes layers of files into a new directory.
func unpack(t *testing.T, layers ...files) (root string) {
	root = t.TempDir()
	for _, layer := range layers {
		for path, content := range layer {
			if strings.HasSuffix(path, "/") {
				check(t, os.MkdirAll(root+path, 0o755))
			} else {
				writeText(t, root+path, content, 0o755)
			}
		}
	}
	return root
}

func filesUnder(t *testing.T, root string) files {
	found := files{}
	check(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, root); err == nil && entry.IsDir() {
			found[name+"/"] = ""
		} else if err == nil {
			found[name] = readText(t, path)
		}
		return err
	}))
	return found
}

func install(t *testing.T, root string, args []string) {
	t.Helper()
	mustRunAgent(t, []string{"NODE_AGENT_BINARY=" + installedBinary}, append(slices.Clone(args), "--root="+root)...)
}

var execStartPre = regexp.MustCompile(`(?m)^ExecStartPre=` + installedBinary + ` (.*)$`)

// boot runs the agent as the drop-ins under root tell systemd to, with more arguments at the end.
func boot(t *testing.T, root string, more ...string) {
	t.Helper()
	commands := execStartPre.FindAllStringSubmatch(strings.Join(slices.Collect(maps.Values(filesUnder(t, root))), "\n"), -1)
	if len(commands) == 0 {
		t.Fatal("no drop-in runs the agent")
	}
	for _, command := range commands {
		args := strings.Fields(strings.NewReplacer(`"`, "", "--write=", "--write="+root).Replace(command[1]))
		mustRunAgent(t, onInstance(t), append(args, more...)...)
	}
}

func wantFiles(t *testing.T, root string, want files) {
	t.Helper()
	if diff := cmp.Diff(want, filesUnder(t, root)); diff != "" {
		t.Errorf("the host's files differ (-want +have):\n%s", diff)
	}
}

// pairIn returns the node's addresses that occur in the files under root.
func pairIn(t *testing.T, root string) []string {
	text := fmt.Sprint(filesUnder(t, root))
	return slices.DeleteFunc([]string{primaryAddress, secondaryAddress, ipv6Address}, func(address string) bool { return !strings.Contains(text, address) })
}

func TestTakesOverTheFilesOnAHost(t *testing.T) {
	t.Parallel()
	eachRecording(t, "hosts/*.yaml", func(t *testing.T, path string) {
		h := readYAML[host](t, path)
		image := filesUnder(t, unpack(t, h.Image))

		t.Run("a boot changes nothing", func(t *testing.T) {
			root := unpack(t, h.Image, h.Written)
			before := filesUnder(t, root)
			boot(t, root)
			wantFiles(t, root, before)
		})
		t.Run("uninstall leaves nothing", func(t *testing.T) {
			root := unpack(t, h.Image, h.Written)
			mustRunAgent(t, nil, "uninstall", "--root="+root)
			wantFiles(t, root, image)
		})
		t.Run("installing again keeps the pair", func(t *testing.T) {
			root := unpack(t, h.Image, h.Written)
			before := pairIn(t, root)
			install(t, root, h.Install)
			boot(t, root)
			if after := pairIn(t, root); !slices.Equal(after, before) {
				t.Errorf("the node's addresses went from %s to %s", before, after)
			}
			mustRunAgent(t, nil, "uninstall", "--root="+root)
			wantFiles(t, root, image)
		})
	})
}
