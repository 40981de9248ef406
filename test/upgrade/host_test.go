package upgrade

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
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

const installedBinary = "/usr/local/bin/node-agent"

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
		mustRunAgent(t, newInstance(t).environment, append(args, more...)...)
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
