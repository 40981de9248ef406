//go:build e2e

package kind

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nodeutil "k8s.io/component-helpers/node/util"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
	"github.com/dualstack-agent/node-agent/test/bed/backend"
)

const podExample = "../../examples/pod-network/"

// routedRange is the example's. Its IPv6 comes from prefixes.
var routedRange = netip.MustParsePrefix("10.244.0.0/16")

// podNetwork is a cluster of two nodes that know nothing of each other's pods. They send
// all such packets to the container outside, which forwards them as the simulated VPC would.
type podNetwork struct {
	*cluster
	subnet awssim.Subnet
	table  string
	pair   [2]*node
	// forwarded holds the routes that [podNetwork.mirrorVPC] last made.
	forwarded []*netlink.Route
}

func TestPodNetwork(t *testing.T) {
	p := &podNetwork{cluster: startCluster(t, "testdata/pod-network.yaml")}
	p.subnet = p.buildNetwork()
	p.table = p.VPC.TagRouteTables(p.subnet)[0]
	p.controlPlane = p.launch("control-plane", p.subnet, bed.IPv4, bed.IPv6)
	p.ipv4First = p.launch("worker", p.subnet, bed.IPv4, bed.IPv6)
	p.pair = [2]*node{p.controlPlane, p.ipv4First}
	p.buildRouter()

	p.rangesComeFirst()
	p.podsReachEachOther()
	p.routeIsTakenAway()
	p.prefixIsTakenAway()
}

func ipNet(p netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
}

func (p *podNetwork) buildRouter() {
	// A redirect would teach a node the way to its neighbour's pods.
	for name, value := range map[string]string{
		"ipv4/ip_forward": "1", "ipv6/conf/all/forwarding": "1", "ipv4/conf/all/send_redirects": "0", "ipv4/conf/eth0/send_redirects": "0",
	} {
		p.Must(p.outside.network.Sysctl(name, value))
	}
	p.Must(p.outside.network.Netlink.RouteAdd(&netlink.Route{Dst: ipNet(routedRange), Type: unix.RTN_BLACKHOLE}))

	// A prefix is within the subnet, which a node takes to be on its link. On EC2 the VPC answers for it there.
	upper := p.subnet.IPv6.Addr().As16()
	upper[8] = 0x80
	for _, n := range p.pair {
		n.run("ip route add %s dev eth0", p.outside.ipv6.Addr())
		for _, to := range []netip.Prefix{routedRange, netip.PrefixFrom(p.subnet.IPv6.Addr(), 65), netip.PrefixFrom(netip.AddrFrom16(upper), 65)} {
			n.route(to, p.outside)
		}
		p.run("docker", "cp", podExample+"cni.template", n.name+":/etc/containerd/")
	}
}

// mirrorVPC gives the router the simulator's routes and prefixes, as far as the source/destination check lets packets pass.
func (p *podNetwork) mirrorVPC() {
	router := p.outside.network.Netlink
	for _, route := range p.forwarded {
		p.Must(router.RouteDel(route))
	}
	p.forwarded = nil
	var known []netip.Prefix
	for to := range p.AWS.RouteTable(p.table).Routes {
		known = append(known, to)
	}
	for _, n := range p.pair {
		known = append(known, p.AWS.Instance(n.instance.ID).ENIs[0].Prefixes...)
	}
	for _, to := range known {
		id, err := p.AWS.NextHop(p.subnet.ID, to.Addr().Next())
		if i := slices.IndexFunc(p.pair[:], func(n *node) bool { return n.instance.ID == id }); err == nil && i >= 0 {
			route := &netlink.Route{Dst: ipNet(to), Gw: p.pair[i].address(to).AsSlice()}
			p.Must(router.RouteAdd(route))
			p.forwarded = append(p.forwarded, route)
		}
	}
}

// rangesComeFirst holds up one family, and sees that the Node gets neither range and keeps its taint.
func (p *podNetwork) rangesComeFirst() {
	worker := p.ipv4First
	worker.install("IPv4,IPv6")
	allow := p.AWS.Inject(awssim.Fault{Action: "AssignIpv6Addresses", Mentions: worker.instance.ENIs[0].ID, Fail: awssim.Denied})

	p.configureAgents()
	p.run("helm", "install", "node-agent", "../../deploy/chart", "--kubeconfig", p.kubeconfig, "--namespace", bed.AgentNamespace,
		"--values", podExample+"values.yaml", "--set=extraArgs={--resync-period=5s}")
	p.AwaitWarning(worker.name, "it gets no pod range", "may not assign a prefix")
	p.Consistently(time.Second, "the worker waits for its ranges", func() error {
		node := p.GetNode(worker.name)
		return errors.Join(bed.Equal(node.Spec.ProviderID, worker.instance.ProviderID()), bed.Equal(isUninitialized(node), true), bed.None(node.Spec.PodCIDRs))
	})

	allow()
	p.Eventually("the worker is initialized", worker.isInitialized)
	for _, n := range p.pair {
		p.awaitUnavailable(n, corev1.ConditionFalse)
		prefixes, ranges := p.AWS.Instance(n.instance.ID).ENIs[0].Prefixes, p.GetNode(n.name).Spec.PodCIDRs
		p.Must(bed.Equal(fmt.Sprint(prefixes), fmt.Sprint(ranges[1:])))
	}
}

func (p *podNetwork) awaitUnavailable(n *node, want corev1.ConditionStatus) {
	p.T.Helper()
	p.Eventually(fmt.Sprint("NetworkUnavailable of ", n.name, " is ", want), func() error {
		if _, c := nodeutil.GetNodeCondition(&p.GetNode(n.name).Status, corev1.NodeNetworkUnavailable); c != nil {
			return bed.Equal(c.Status, want)
		}
		return errors.New("there is no such condition")
	})
}

func (p *podNetwork) podsReachEachOther() {
	p.kubectl("wait", "--for=create", "--timeout=1m", "serviceaccount/default")
	for _, n := range p.pair {
		_, err := p.Kube.CoreV1().Pods(bed.Namespace).Create(p.T.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: n.name},
			Spec: corev1.PodSpec{NodeName: n.name, Containers: []corev1.Container{{
				Name: "web", Image: podImageName, Env: []corev1.EnvVar{{Name: "NODE_NAME", Value: n.name}},
			}}},
		}, metav1.CreateOptions{})
		p.Must(err)
	}
	p.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pods", "--all")

	// The router knows nothing yet, so this shows that there is no other way between the pods.
	p.wantCutOff(bed.IPv4)
	p.wantCutOff(bed.IPv6)
	p.awaitReach(bed.IPv4)
	p.awaitReach(bed.IPv6)
}

func (p *podNetwork) routeIsTakenAway() {
	worker := p.ipv4First
	allow := p.AWS.Inject(awssim.Fault{Action: "CreateRoute", Fail: awssim.Denied})
	p.AWS.UpdateRouteTable(p.table, func(t *awssim.RouteTable) {
		delete(t.Routes, netip.MustParsePrefix(p.GetNode(worker.name).Spec.PodCIDR))
	})
	p.awaitReach(bed.IPv6)
	p.wantCutOff(bed.IPv4)
	p.awaitUnavailable(worker, corev1.ConditionTrue)

	allow()
	p.awaitReach(bed.IPv4)
	p.awaitUnavailable(worker, corev1.ConditionFalse)
}

func (p *podNetwork) prefixIsTakenAway() {
	p.AWS.UpdateInstance(p.ipv4First.instance.ID, func(i *awssim.Instance) { i.ENIs[0].Prefixes = nil })
	p.awaitReach(bed.IPv4)
	p.wantCutOff(bed.IPv6)
	p.AwaitWarning(p.ipv4First.name, "is not a prefix of instance")
}

func (p *podNetwork) awaitReach(family awssim.Family) {
	p.T.Helper()
	p.Eventually(fmt.Sprint("the pods reach each other over ", family), func() error {
		p.mirrorVPC()
		return errors.Join(p.call(p.pair[0], p.pair[1], family), p.call(p.pair[1], p.pair[0], family))
	})
}

func (p *podNetwork) wantCutOff(family awssim.Family) {
	p.T.Helper()
	if p.call(p.pair[0], p.pair[1], family) == nil {
		p.T.Fatalf("the pods reach each other over %s", family)
	}
}

// call has one node's pod ask the other's, which must see the caller's own address.
func (p *podNetwork) call(from, to *node, family awssim.Family) error {
	// The pod's is the only network namespace on its node.
	text, err := from.try(fmt.Sprintf(`ip netns exec "$(ls /run/netns)" curl --silent --show-error --max-time 2 'http://%s/'`,
		netip.AddrPortFrom(p.podAddress(to, family), 8080)))
	if err != nil {
		return err
	}
	var answer backend.Answer
	p.Must(json.Unmarshal([]byte(text), &answer))
	p.Must(errors.Join(bed.Equal(answer.Node, to.name), bed.Equal(answer.Peer, p.podAddress(from, family))))
	return nil
}

func (p *podNetwork) podAddress(n *node, family awssim.Family) netip.Addr {
	pod, err := p.Kube.CoreV1().Pods(bed.Namespace).Get(p.T.Context(), n.name, metav1.GetOptions{})
	p.Must(err)
	for _, ip := range pod.Status.PodIPs {
		if a := netip.MustParseAddr(ip.IP); a.Is4() == (family == bed.IPv4) {
			return a
		}
	}
	p.T.Fatalf("the pod on %s has no %s address, only %v", n.name, family, pod.Status.PodIPs)
	return netip.Addr{}
}
