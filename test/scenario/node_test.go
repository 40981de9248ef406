package scenario

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudapi "k8s.io/cloud-provider/api"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// nodeBed is a bed whose agents have the node role alone.
func nodeBed(t *testing.T, flags ...string) *bed.Bed {
	t.Helper()
	t.Parallel()
	return bed.New(t, bed.Options{Flags: append([]string{"--roles=node"}, flags...)})
}

func pairOf(addrs ...netip.Addr) string {
	texts := make([]string, len(addrs))
	for i, addr := range addrs {
		texts[i] = addr.String()
	}
	return strings.Join(texts, ",")
}

func internalIPsOf(node *corev1.Node) string {
	var ips []string
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			ips = append(ips, address.Address)
		}
	}
	return strings.Join(ips, ",")
}

// hasPair is a check that both the annotation and the status hold the pair.
func hasPair(b *bed.Bed, name string, addrs ...netip.Addr) func() error {
	return func() error {
		node := b.GetNode(name)
		return bed.Equal([]string{node.Annotations[keys.NodeIPs], internalIPsOf(node)}, []string{pairOf(addrs...), pairOf(addrs...)})
	}
}

func hasNodeAnnotation(b *bed.Bed, name, key, want string) func() error {
	return func() error { return bed.Equal(b.GetNode(name).Annotations[key], want) }
}

func isUninitialized(b *bed.Bed, name string) func() error {
	return func() error {
		taints := b.GetNode(name).Spec.Taints
		return bed.Equal(slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.Key == cloudapi.TaintExternalCloudProvider }), true)
	}
}

func awaitReadiness(b *bed.Bed, agent *bed.Agent, ready bool) {
	b.T.Helper()
	b.Eventually(fmt.Sprint("readiness is ", ready), func() error {
		_, err := agent.Get("/readyz")
		return bed.Equal(err == nil, ready)
	})
}

func nodeWrites(agent *bed.Agent) (paths []string) {
	for _, r := range agent.Requests().Writes() {
		if strings.Contains(r.Path, "/nodes/") && r.Status == http.StatusOK {
			paths = append(paths, r.Path)
		}
	}
	return paths
}

func TestNodeGetsAllThatACCMGivesWithoutEC2(t *testing.T) {
	b := nodeBed(t, "--source-dest-check=unchanged", "--resync-period=1s")
	n := b.Launch("a", func(i *awssim.Instance) { i.ENIs[0].PublicIPv4 = netip.MustParseAddr("203.0.113.7") })
	agent := n.StartAgent()
	agent.AwaitLog("Waiting for the Node")
	awaitReadiness(b, agent, false)
	n.Register(bed.Tainted("example.com/other"))

	node := b.AwaitInitialized("a")
	b.Must(bed.Equal(node.Status.Addresses, []corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: n.IPv4().String()},
		{Type: corev1.NodeInternalIP, Address: n.IPv6().String()},
		{Type: corev1.NodeExternalIP, Address: "203.0.113.7"},
		{Type: corev1.NodeInternalDNS, Address: n.Hostname},
		{Type: corev1.NodeHostName, Address: n.Hostname},
		{Type: corev1.NodeExternalDNS, Address: "ec2-203-0-113-7.eu-west-1.compute.amazonaws.com"},
	}))
	b.Must(bed.Equal(node.Spec.ProviderID, n.ProviderID()))
	b.Must(bed.Equal(node.Annotations, map[string]string{keys.NodeIPs: pairOf(n.IPv4(), n.IPv6()), keys.InstanceID: n.ID, keys.Managed: "true"}))
	for label, want := range map[string]string{
		corev1.LabelTopologyRegion: "eu-west-1", corev1.LabelTopologyZone: "eu-west-1a",
		"topology.k8s.aws/zone-id": "euw1-az1", corev1.LabelInstanceTypeStable: n.Type,
	} {
		b.Must(bed.Equal(node.Labels[label], want))
	}
	b.Must(bed.Contains(fmt.Sprint(node.Spec.Taints), "example.com/other"))
	awaitReadiness(b, agent, true)
	b.Must(bed.Equal(nodeWrites(agent), []string{"/api/v1/nodes/a/status", "/api/v1/nodes/a"}))
	b.Must(bed.None(b.AWS.Calls()))

	// The next agent finds nothing to do, and the annotation makes it the cloud provider.
	agent.Stop()
	agent = n.StartAgent()
	awaitReadiness(b, agent, true)
	b.UpdateNodeStatus("a", bed.Ready(true))
	b.Consistently(2*time.Second, "nothing is written", func() error { return bed.None(agent.Requests().Writes()) })
	n.UpdateInstance(func(i *awssim.Instance) { i.ENIs[0].PublicIPv4 = netip.MustParseAddr("203.0.113.8") })
	b.Eventually("a new public address shows", func() error { return bed.Contains(fmt.Sprint(b.GetNode("a").Status.Addresses), "203.0.113.8") })

	// A kubelet registers again after its Node was deleted.
	b.DeleteNode("a")
	n.Register()
	b.AwaitInitialized("a")
	b.Must(bed.None(b.Warnings("a")))
}

func TestNodeFollowsTheKubeletsPair(t *testing.T) {
	b := nodeBed(t)
	n := b.Launch("a")
	n.Register(bed.Provided(pairOf(n.IPv6()) + ",10.0.9.9"))
	agent := n.StartAgent()
	b.AwaitWarning("a", "stays uninitialized", "kubelet's --node-ip", "10.0.9.9", "available: "+n.IPv4().String())
	b.Must(isUninitialized(b, "a")())
	b.Must(hasPair(b, "a")())
	awaitReadiness(b, agent, false)

	b.UpdateNode("a", bed.Provided(pairOf(n.IPv6(), n.IPv4())))
	b.AwaitInitialized("a")
	b.Must(hasPair(b, "a", n.IPv6(), n.IPv4())())

	second := n.Attach(awssim.ENI{Subnet: b.VPC.Public[0].ID})
	b.UpdateNode("a", bed.Provided(pairOf(second.IPv4[0])))
	b.Eventually("the Node has the second ENI's address", hasPair(b, "a", second.IPv4[0]))
	b.Eventually("that ENI's check is disabled", hasCheckDisabled(b, n, true, true))
	b.AwaitWarning("a", "not the instance's primary one")
	b.Must(bed.Equal(len(b.Warnings("a")), 2))
}

func TestNodeFollowsItsHostAndKeepsAValidPair(t *testing.T) {
	// With this period only netlink can wake the agent.
	b := nodeBed(t, "--resync-period=1h")
	n := b.Launch("a")
	v4, v6 := n.IPv4(), n.IPv6()
	n.RemoveAddress(0, v6)
	n.Register()
	agent := n.StartAgent()
	agent.AwaitLog(v6.String(), "not on the host's link")
	b.Must(isUninitialized(b, "a")())
	n.AddAddress(0, v6)
	b.AwaitInitialized("a")
	b.Must(hasPair(b, "a", v4, v6)())
	version := b.GetNode("a").ResourceVersion

	// Neither an address that IMDS lists first nor a DHCP renewal moves the pair.
	other := netip.MustParseAddr("2001:db8:0:a::1234")
	n.UpdateInstance(func(i *awssim.Instance) { i.ENIs[0].IPv6 = []netip.Addr{other, v6} })
	n.AddAddress(0, other)
	n.RemoveAddress(0, v6)
	agent.AwaitLog(v6.String(), "was chosen earlier")
	n.AddAddress(0, v6)
	awaitReadiness(b, agent, true)
	b.Must(bed.Equal(b.GetNode("a").ResourceVersion, version))

	n.UpdateInstance(func(i *awssim.Instance) { i.ENIs[0].IPv6 = []netip.Addr{other} })
	n.RemoveAddress(0, v6)
	b.Eventually("the pair has the address that is left", hasPair(b, "a", v4, other))
}

func TestNodeThatIsNotManagedIsOnlyAnnotated(t *testing.T) {
	b := nodeBed(t, "--resync-period=200ms")
	observed, owned := b.Launch("observed"), b.Launch("owned")
	observed.Register()
	owned.Register(bed.InitializedAs(owned.Instance))
	before := map[string]*corev1.Node{"observed": b.GetNode("observed"), "owned": b.GetNode("owned")}
	observed.StartAgent("--node-addresses=observe")
	owned.StartAgent()
	for _, n := range []*bed.Node{observed, owned} {
		b.Eventually("the agent has synced several times", func() error {
			if _, err := n.Agent.Get("/readyz"); err != nil {
				return err
			}
			return bed.Equal(n.Agent.Metric("node_agent_node_syncs_total", "outcome=success") > 3, true)
		})
		node, was := b.GetNode(n.Name), before[n.Name]
		b.Must(bed.Equal(node.Annotations, map[string]string{keys.NodeIPs: pairOf(n.IPv4(), n.IPv6()), keys.InstanceID: n.ID}))
		b.Must(bed.Equal([]any{node.Labels, node.Spec, node.Status.Addresses}, []any{was.Labels, was.Spec, was.Status.Addresses}))
		b.Must(bed.Equal(strings.Count(n.Agent.Log(), "only annotates"), 1))
	}

	// This is how a Node that a cloud controller manager initialised is handed over.
	b.UpdateNode("owned", func(node *corev1.Node) { metav1.SetMetaDataAnnotation(&node.ObjectMeta, keys.Managed, "true") })
	b.Eventually("the agent has taken over", func() error { return bed.Contains(fmt.Sprint(b.GetNode("owned").Status.Addresses), owned.Hostname) })
	b.Must(hasPair(b, "owned", owned.IPv4(), owned.IPv6())())
}

func TestNodeAgentGivesWayWhenItsAddressesAreRewritten(t *testing.T) {
	b := nodeBed(t, "--resync-period=200ms")
	n := b.AddNode("a")
	b.AwaitInitialized("a")
	b.UpdateNodeStatus("a", func(node *corev1.Node) { node.Status.Addresses = node.Status.Addresses[:1] })
	b.AwaitWarning("a", "rewrote status.addresses", "(probably ", "--node-addresses=observe")

	// The annotations are still kept.
	b.UpdateNode("a", func(node *corev1.Node) { delete(node.Annotations, keys.NodeIPs) })
	b.Eventually("the pair is published again", hasNodeAnnotation(b, "a", keys.NodeIPs, pairOf(n.IPv4(), n.IPv6())))
	b.Consistently(time.Second, "the addresses stay", func() error { return bed.Equal(internalIPsOf(b.GetNode("a")), n.IPv4().String()) })
	b.Must(bed.Equal(len(b.Warnings("a")), 1))

	n.Agent.Stop()
	n.StartAgent()
	b.Eventually("the next agent sets them", hasPair(b, "a", n.IPv4(), n.IPv6()))
}

func TestNodeAgentDoesNotFightOverALabel(t *testing.T) {
	b := nodeBed(t)
	b.AddNode("a")
	b.AwaitInitialized("a")
	hasZone := func(zone string) func() error {
		return func() error { return bed.Equal(b.GetNode("a").Labels[corev1.LabelTopologyZone], zone) }
	}
	for range 3 {
		b.Eventually("the label is right", hasZone("eu-west-1a"))
		b.UpdateNode("a", bed.Labelled(corev1.LabelTopologyZone, "rack-7"))
	}
	b.AwaitWarning("a", corev1.LabelTopologyZone, "leaves it alone")
	b.Must(hasZone("rack-7")())
}

func TestNodeStaysAsItWasWhileIMDSIsDown(t *testing.T) {
	nodeOutlastsIMDS(t, 2*time.Second, "--resync-period=200ms")
}

func nodeOutlastsIMDS(t *testing.T, outage time.Duration, flags ...string) *bed.Bed {
	b := nodeBed(t, flags...)
	n := b.Launch("a")
	b.AWS.SetLifecycleState(n.ID, "Standby")
	n.Register()
	n.StartAgent()
	b.AwaitInitialized("a")
	b.Eventually("it is draining", hasNodeAnnotation(b, "a", keys.Draining, "Auto Scaling target state: Standby"))
	before := b.GetNode("a")
	unchanged := func() error { return bed.Equal(b.GetNode("a").ResourceVersion, before.ResourceVersion) }

	n.UpdateInstance(func(i *awssim.Instance) { i.IMDSStatus = http.StatusServiceUnavailable })
	b.Consistently(outage/2, "the Node is as it was", unchanged)
	awaitReadiness(b, n.Agent, false)

	// Nor does an agent that has never heard from IMDS take anything away.
	n.Agent.Stop()
	n.UpdateInstance(func(i *awssim.Instance) { i.IMDSStatus = http.StatusNotFound })
	n.StartAgent().AwaitLog("instance metadata is unavailable", "--cloud none")
	b.Consistently(outage/2, "the Node is as it was", unchanged)
	_, err := n.Agent.Get("/healthz")
	b.Must(err)

	n.UpdateInstance(func(i *awssim.Instance) { i.IMDSStatus = 0 })
	awaitReadiness(b, n.Agent, true)
	b.Must(unchanged())
	return b
}

func TestNodeWithNoCloud(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{})
	n := b.Launch("a", func(i *awssim.Instance) { i.IMDSLatency = time.Hour })
	n.Register()
	agent := n.StartAgent("--cloud=none", "--source-dest-check=unchanged")
	node := b.AwaitInitialized("a")
	b.Must(hasPair(b, "a", n.IPv4(), n.IPv6())())
	b.Must(bed.Equal(node.Status.Addresses[2:], []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: "a"}}))
	b.Must(bed.Equal(node.Spec.ProviderID+node.Annotations[keys.InstanceID], ""))
	agent.AwaitLog("This role is off", "AWS_REGION")
	awaitReadiness(b, agent, true)
}

func TestNodeRoleThatFailsDoesNotHoldUpTheLeader(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{})
	serving := b.AddPlainNode("serving")
	broken := b.Launch("broken")
	broken.Register()
	broken.StartAgent("--node-ip=192.0.2.0/24")
	group := b.CreateGroup("web")
	service := b.CreateService(bed.Service("web", bed.Annotations{keys.TargetGroups: group.ARN}))
	b.Eventually("the group has the healthy node", func() error {
		return bed.Contains(fmt.Sprint(b.AWS.Targets(group.ARN)), group.Target(serving.Instance, service.Spec.Ports[0].NodePort).String())
	})
	b.AwaitWarning("broken", "192.0.2.0/24", "no such address")
}

func TestLeaderRoleThatFailsDoesNotHoldUpTheNode(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{ExpectRefusals: true})
	b.AWS.Inject(awssim.Fault{Fail: awssim.Denied})
	n := b.Launch("a")
	n.Register()
	n.StartAgent("--namespace=default") // where it has no right to a Lease
	b.AwaitInitialized("a")
	b.AwaitWarning("a", n.ENIs[0].ID, "ec2:ModifyNetworkInterfaceAttribute")
}

func TestFollowerThatMayNotLeadHasOneWatchAndNoOtherRequest(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{Flags: []string{"--leader-node-selector=may-lead", "--resync-period=500ms"}})
	n := b.Launch("a")
	n.Register(bed.InitializedAs(n.Instance), func(node *corev1.Node) {
		node.Annotations = map[string]string{keys.NodeIPs: pairOf(n.IPv4(), n.IPv6()), keys.InstanceID: n.ID}
	})
	agent := n.StartAgent()
	awaitReadiness(b, agent, true)
	b.Eventually("it watches, and has said that it only annotates", func() error {
		requests := agent.Requests()
		slices.Reverse(requests)
		isWrite := func(r bed.Request) bool { return r.Verb == http.MethodPost }
		reads := slices.DeleteFunc(slices.Clone(requests), isWrite)
		return bed.Equal(slices.ContainsFunc(requests, isWrite) && reads[0].Verb == "WATCH", true)
	})
	// An API server that cannot stream a list makes it list first.
	b.Must(bed.None(agent.Requests().Where(func(r bed.Request) bool {
		return !strings.HasSuffix(r.Path, "/events") && r.Path+"?"+r.Selector != "/api/v1/nodes?metadata.name=a"
	})))
	idle := time.Now()
	b.UpdateNodeStatus("a", bed.Ready(true))
	b.Consistently(5*time.Second, "it asks nothing more", func() error { return bed.None(agent.Requests().Since(idle)) })
}
