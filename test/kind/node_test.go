//go:build e2e

package kind

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// Where each node finds the simulator.
const (
	imdsAddress = "127.0.0.1:1338"
	awsAddress  = "127.0.0.1:4566"
)

// awsEnvironment keeps every agent, on a host or in a pod, away from the real AWS.
var awsEnvironment = []string{
	"AWS_EC2_METADATA_SERVICE_ENDPOINT=http://" + imdsAddress,
	"AWS_ENDPOINT_URL=http://" + awsAddress,
	"AWS_ACCESS_KEY_ID=test",
	"AWS_SECRET_ACCESS_KEY=test",
}

// remoteRanges are those of the load balancers' subnets and of their clients.
var remoteRanges = []netip.Prefix{
	netip.MustParsePrefix("10.0.0.0/16"),
	netip.MustParsePrefix("2001:db8::/56"),
	netip.PrefixFrom(awssim.Client(bed.IPv4), 32),
	netip.PrefixFrom(awssim.Client(bed.IPv6), 128),
}

// node is a kind node and the instance that it stands for.
type node struct {
	container
	cluster  *cluster
	instance awssim.Instance
	// pair is what the Node should have, in order.
	pair []string
}

// launch gives a kind node an instance with its real MAC, and its real addresses of the families.
func (c *cluster) launch(suffix string, subnet awssim.Subnet, families ...awssim.Family) *node {
	n := &node{container: c.inspect(clusterName + "-" + suffix), cluster: c}
	eni := awssim.ENI{MAC: n.mac, Subnet: subnet.ID, PrimaryIPv6: true, SecurityGroups: []string{c.VPC.NodeGroup}}
	for _, family := range families {
		list, address := &eni.IPv4, n.ipv4.Addr()
		if family == bed.IPv6 {
			list, address = &eni.IPv6, n.ipv6.Addr()
		}
		*list, n.pair = []netip.Addr{address}, append(n.pair, address.String())
	}
	n.instance = c.AWS.AddInstance(awssim.Instance{ENIs: []awssim.ENI{eni}, Tags: c.VPC.Tags()})
	n.serveAWS()
	c.run("docker", "cp", *agentBinary, n.name+":/usr/local/bin/node-agent")

	// kind reports success even if a kubelet never registers.
	c.kubectl("wait", "--for=create", "--timeout=2m", "node/"+n.name)
	return n
}

func (n *node) serveAWS() {
	c := n.cluster
	for address, handler := range map[string]http.Handler{imdsAddress: c.AWS.IMDS(n.instance.ID), awsAddress: c.AWS} {
		listener, err := n.network.Listen("tcp", address)
		c.Must(err)
		server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
		go func() { _ = server.Serve(listener) }() // ends with Close
		c.lifetime.Cleanup(func() { server.Close() })
	}
}

// try runs a shell script on the node.
func (n *node) try(script string) (string, error) {
	return try(script, slices.Concat([]string{"docker", "exec", "--interactive", n.name, "env"}, awsEnvironment, []string{"bash", "-eu"})...)
}

// run is try for a script that must succeed.
func (n *node) run(format string, args ...any) string {
	n.cluster.T.Helper()
	stdout, err := n.try(fmt.Sprintf(format, args...))
	n.cluster.Must(err)
	return stdout
}

// kubeletArgs waits for the kubelet to run, and returns its arguments.
func (n *node) kubeletArgs() (args []string) {
	n.cluster.T.Helper()
	n.cluster.Eventually(n.name+" runs a kubelet", func() error {
		line, err := n.try(`pid=$(pgrep --exact kubelet); cat "/proc/$pid/cmdline"`)
		args = strings.Split(strings.TrimSuffix(line, "\x00"), "\x00")
		return err
	})
	return args[1:]
}

func (n *node) hasIPv4() bool { return n.instance.IPv4().IsValid() }

// connectPods stands in for a CNI: ptp and host-local, with a route to every other node's pods.
func (n *node) connectPods() {
	c := n.cluster
	var ranges []string
	for _, cidr := range c.GetNode(n.name).Spec.PodCIDRs {
		ranges = append(ranges, fmt.Sprintf(`[{"subnet": %q}]`, cidr))
	}
	n.run(`install -D -m 644 /dev/stdin /etc/cni/net.d/10-pods.conflist <<<'{"cniVersion": "1.0.0", "name": "pods", "plugins": [
		{"type": "ptp", "ipam": {"type": "host-local", "ranges": [%s], "routes": [{"dst": "0.0.0.0/0"}, {"dst": "::/0"}]}}]}'`,
		strings.Join(ranges, ","))

	for _, other := range c.nodes() {
		for _, cidr := range c.GetNode(other.name).Spec.PodCIDRs {
			if pods := netip.MustParsePrefix(cidr); other != n && (pods.Addr().Is6() || other.hasIPv4()) {
				n.route(pods, other.container)
			}
		}
	}
	for _, remote := range remoteRanges {
		n.route(remote, c.outside)
	}
}

func (n *node) route(to netip.Prefix, via container) {
	if to.Addr().Is4() && !n.hasIPv4() {
		return
	}
	n.cluster.Must(n.network.Netlink.RouteReplace(&netlink.Route{
		Dst: &net.IPNet{IP: to.Addr().AsSlice(), Mask: net.CIDRMask(to.Bits(), to.Addr().BitLen())},
		Gw:  via.address(to).AsSlice(),
	}))
}
