//go:build e2e

package kind

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strings"

	"github.com/dualstack-agent/node-agent/test/netns"
)

// try runs a program and returns its standard output.
func try(stdin string, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", strings.Join(args, " "), err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

// run is try for a program that must succeed.
func (c *cluster) run(args ...string) string {
	c.T.Helper()
	stdout, err := try("", args...)
	c.Must(err)
	return stdout
}

// container is a running container on kind's network.
type container struct {
	name       string
	mac        string
	ipv4, ipv6 netip.Prefix
	network    *netns.Namespace
}

func (c *cluster) inspect(name string) container {
	c.T.Helper()
	var found struct {
		State           struct{ Pid int }
		NetworkSettings struct {
			Networks map[string]struct {
				MacAddress                       string
				IPAddress, GlobalIPv6Address     netip.Addr
				IPPrefixLen, GlobalIPv6PrefixLen int
			}
		}
	}
	c.Must(json.Unmarshal([]byte(c.run("docker", "inspect", "--format={{json .}}", name)), &found))

	// The private engine numbers its processes in a namespace of its own.
	network, err := netns.Open(fmt.Sprintf("%s/%d/ns/net", cmp.Or(os.Getenv("E2E_ENGINE_PROC"), "/proc"), found.State.Pid))
	c.Must(err)
	c.lifetime.Cleanup(func() { network.Close() })

	link := found.NetworkSettings.Networks["kind"]
	return container{
		name:    name,
		mac:     link.MacAddress,
		ipv4:    netip.PrefixFrom(link.IPAddress, link.IPPrefixLen),
		ipv6:    netip.PrefixFrom(link.GlobalIPv6Address, link.GlobalIPv6PrefixLen),
		network: network,
	}
}

// address returns the container's address in the family of a prefix.
func (c container) address(family netip.Prefix) netip.Addr {
	if family.Addr().Is4() {
		return c.ipv4.Addr()
	}
	return c.ipv6.Addr()
}
