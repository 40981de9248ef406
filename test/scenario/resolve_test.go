package scenario

import (
	"encoding/json"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// mustPrint checks that a command succeeded with exactly that output.
func mustPrint(b *bed.Bed, result bed.Result, stdout string) {
	b.T.Helper()
	if result.Code != 0 || result.Stdout != stdout {
		b.T.Fatalf("got %+v, want the output %q", result, stdout)
	}
}

// mustRefuse checks that a command failed with no result, and a reason with each of the parts.
func mustRefuse(b *bed.Bed, result bed.Result, code int, parts ...string) {
	b.T.Helper()
	if result.Code != code || result.Stdout != "" {
		b.T.Fatalf("got %+v, want exit status %d and no output", result, code)
	}
	b.Must(bed.Contains(result.Stderr, parts...))
}

func mustHold(b *bed.Bed, path, want string) {
	b.T.Helper()
	content, err := os.ReadFile(path)
	b.Must(err)
	b.Must(bed.Equal(string(content), want))
}

func TestResolve(t *testing.T) {
	b := nodeBed(t)
	n := b.Launch("a")
	second := n.Attach(awssim.ENI{Subnet: b.VPC.Public[0].ID})
	n.UpdateInstance(func(i *awssim.Instance) {
		i.ENIs = append(i.ENIs, awssim.ENI{Subnet: b.VPC.Public[0].ID, HalfAttached: true})
	})
	n.AddAddress(0, netip.MustParseAddr("10.0.64.200"))
	pair := pairOf(n.IPv4(), n.IPv6())

	mustPrint(b, n.Run("resolve"), pair+"\n")
	mustPrint(b, n.Run(`NODE_AGENT_NODE_IP="ipv6, IPv4"`, "NODE_AGENT_OUTPUT=ENV", "resolve"), "KUBELET_NODE_IP="+pairOf(n.IPv6(), n.IPv4())+"\n")
	mustPrint(b, n.Run("resolve", "--interface", second.Subnet), pairOf(second.IPv4[0], second.IPv6[0])+"\n")
	mustPrint(b, n.Run("resolve", "--exclude-cidr", "192.0.2.0/24, ::/0,"), pairOf(n.IPv4())+"\n")

	explained := n.Run("resolve", "--explain", "--output", "json")
	var result struct {
		NodeIPs   []netip.Addr         `json:"nodeIPs"`
		Addresses []corev1.NodeAddress `json:"addresses"`
	}
	b.Must(json.Unmarshal([]byte(explained.Stdout), &result))
	b.Must(bed.Equal(pairOf(result.NodeIPs...), pair))
	b.Must(bed.Equal(result.Addresses[2], corev1.NodeAddress{Type: corev1.NodeInternalDNS, Address: n.Hostname}))
	mustPrint(b, n.Run("resolve", "--output", "json"), explained.Stdout)
	b.Must(bed.Contains(explained.Stderr, "won", "first candidate for IPv6", second.ID, "not on the primary interface", "10.0.64.200", "does not list it"))

	mustRefuse(b, n.Run("resolve", "--node-ip", "IPv4,eth0"), 2, `"eth0"`, "a term is IPv4, IPv6, a CIDR or an address")
	mustRefuse(b, n.Run("resolve", "--node-ip", "10.0.64.200"), 1, "10.0.64.200", "available: "+n.IPv4().String(), second.IPv6[0].String())
	mustRefuse(b, n.Run("resolve", "--node-ip", "IPv4", "--exclude-cidr", n.IPv4().String()), 1, "available: ", second.IPv4[0].String())
	mustRefuse(b, n.Run("resolve", "--interface", "eth9"), 1, "eth9", second.ID, "eth1")

	n.UpdateInstance(func(i *awssim.Instance) { i.IMDSStatus = http.StatusForbidden })
	mustRefuse(b, n.Run("resolve"), 1, "--cloud none", "hop limit", "IMDS is off")
	mustPrint(b, n.Run("resolve", "--cloud", "none"), pair+"\n")
}

func TestResolveKeepsTheFileRightFromBootToBoot(t *testing.T) {
	b := nodeBed(t)
	n := b.Launch("a")
	v4, v6 := n.IPv4(), n.IPv6()
	file := filepath.Join(t.TempDir(), "new", "node-ip")
	resolve := func(flags ...string) bed.Result {
		return n.Run(append([]string{"resolve", "--write", file}, flags...)...)
	}

	n.RemoveAddress(0, v6)
	mustRefuse(b, resolve("--wait", "200ms"), 1, v6.String(), "not on the host's link")
	dhcp := time.AfterFunc(time.Second, func() { n.AddAddress(0, v6) })
	defer dhcp.Stop()
	mustPrint(b, resolve("--wait", "1m"), "")
	mustHold(b, file, pairOf(v4, v6)+"\n")

	other := netip.MustParseAddr("2001:db8:0:a::1234")
	n.UpdateInstance(func(i *awssim.Instance) { i.ENIs[0].IPv6 = []netip.Addr{other, v6} })
	n.AddAddress(0, other)
	mustPrint(b, resolve(), "")
	mustHold(b, file, pairOf(v4, v6)+"\n")

	n.UpdateInstance(func(i *awssim.Instance) { i.IMDSStatus = http.StatusForbidden })
	mustRefuse(b, resolve(), 1, "unavailable")
	mustPrint(b, resolve("--fallback", "--wait", "1h"), "")
	mustRefuse(b, resolve("--fallback", "--node-ip", "IPv6,IPv4"), 1, "unavailable")
	n.RemoveAddress(0, v6)
	mustRefuse(b, resolve("--fallback"), 1, "unavailable")
	mustHold(b, file, pairOf(v4, v6)+"\n")

	n.UpdateInstance(func(i *awssim.Instance) { i.IMDSStatus, i.ENIs[0].IPv6 = 0, []netip.Addr{other} })
	mustPrint(b, resolve(), "")
	mustHold(b, file, pairOf(v4, other)+"\n")
}
