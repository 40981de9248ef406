package virtual_test

import (
	"net/netip"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// route sends a range to a node from every subnet.
func (s podSite) route(to, node string) {
	in := s.AWS.UpdateInstance(s.Instance(node).ID, func(in *awssim.Instance) { in.ENIs[0].NoSourceDestCheck = true })
	for _, id := range s.VPC.TagRouteTables(append(s.VPC.Public, s.VPC.Private...)...) {
		s.AWS.UpdateRouteTable(id, func(t *awssim.RouteTable) { t.Routes[netip.MustParsePrefix(to)] = in.ENIs[0].ID })
	}
}

func podAt(addr string) func(*v1.Pod) { return virtual.At(netip.MustParseAddr(addr)) }

func TestPodsThatNoNLBCanReach(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ group, addr, route, cause string }{
		"an overlay":                     {"web-v4", "10.244.1.5", "", "overlay"},
		"an overlay that is in a subnet": {"web-v4", "10.0.70.5", "", "overlay"},
		"routed IPv6":                    {"web-v6", "fd00:1::5", "fd00:1::/64", "delegated prefix"},
		"a routed public range":          {"web-v4", "198.18.0.5", "198.18.0.0/24", "100.64/10"},
	} {
		t.Run(name, func(t *testing.T) {
			withPods(t, func(s podSite) {
				if tc.route != "" {
					s.route(tc.route, "a")
				}
				s.pod("a1", podAt(tc.addr), gated)
				s.front(tc.group)
				s.bind("web", []string{tc.group}, selectWeb, toPods)
				s.AwaitCondition(15*time.Second, "web", keys.TargetsSynced, metav1.ConditionFalse, "PodsUnreachable", "a1", tc.cause, "node-ip")
				s.AwaitCondition(2*time.Minute, "web", keys.TargetsHealthy, metav1.ConditionFalse, "PodsUnreachable")
				s.stillUnready(5*time.Minute, "a1")
				s.warned("a1", tc.cause)
				s.holds(0, tc.group, "")
			})
		})
	}
}

func TestRoutedIPv4PodsAreTargets(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.route("10.244.1.0/24", "a")
		s.pod("a1", podAt("10.244.1.5"))
		s.provision(nil, ipv4Only, selectWeb, toPods)
		group := s.group(80).ARN
		s.holds(0, group, "a1")
		s.reaches(s.flow(awssim.IPv4, 80))

		s.pod("b1", podAt("10.244.2.5")) // Its route comes late.
		s.stillHolds(10*time.Minute, group, "a1")
		s.route("10.244.2.0/24", "b")
		s.holds(s.Config.ResyncPeriod+lookUp, group, "a1 b1")
		s.awaitSynced("web")

		s.Sleep(time.Minute)
		s.Stop()
		s.pods.Remove("a1")
		s.Start()
		s.holds(lookUp, group, "b1")
	})
}

// addInterface gives an instance a trunk and a further interface, and returns the address of that.
func addInterface(c *virtual.Cluster, node string, eni awssim.ENI) netip.Addr {
	return c.AWS.UpdateInstance(c.Instance(node).ID, func(in *awssim.Instance) {
		eni.Subnet = in.ENIs[0].Subnet
		in.ENIs = append(in.ENIs, awssim.ENI{Subnet: eni.Subnet, SecurityGroups: in.ENIs[0].SecurityGroups, Trunk: true}, eni)
	}).ENIs[2].IPv4[0]
}

func TestRulesFollowThePodsInterfaces(t *testing.T) {
	t.Parallel()
	for name, branch := range map[string]bool{"a second interface": false, "a branch interface": true} {
		t.Run(name, func(t *testing.T) {
			withPods(t, func(s podSite) {
				s.pod("a1")
				s.provision(nil, ipv4Only, selectWeb, toPods)
				podGroup := s.addSecurityGroup("pods", nil)
				s.pod("b1", virtual.At(addInterface(s.Cluster, "b", awssim.ENI{SecurityGroups: []string{podGroup}, Branch: branch})), gated)
				s.awaitReadyPod(registration+5*time.Second, "b1")
				s.equal("rules", s.nodeRules(podGroup), []string{"tcp 8080-8080"})
				s.Start()
				s.servedFor(10*time.Minute, s.flow(awssim.IPv4, 80))
				s.remove("web")
				s.nothingLeft()
			})
		})
	}
}

func TestAReleasedNLBKeepsTheRulesForItsPods(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.pod("a1", virtual.At(addInterface(s.Cluster, "a", awssim.ENI{SecurityGroups: []string{s.addSecurityGroup("pods", nil)}})))
		s.add("other", nil)
		s.provision(nil, ipv4Only, selectWeb, toPods, targetPort("http"))
		flow := s.flow(awssim.IPv4, 80)
		s.Annotate("web", keys.Managed, "false")
		s.servedFor(15*time.Minute, flow)
		s.Start()
		s.servedFor(15*time.Minute, flow)
	})
}

func TestAPodOnTheHostsNetwork(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		onHost := func(pod *v1.Pod) { pod.Spec.HostNetwork = true; virtual.At(s.Instance("c").IPv4())(pod) }
		s.servePods()
		s.pod("c1", onHost)
		s.Sleep(time.Minute)
		s.pods.Add("exporter", "monitoring", "c", onHost)
		s.stillHolds(time.Minute, "web-v4", "a1 b1 c1")
		s.pods.Remove("c1")
		s.holds(moment, "web-v4", "a1 b1")
	})
}

func TestALaterPodsSecurityGroupGetsTheNamedPort(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.pod("a1")
		s.provision(nil, ipv4Only, selectWeb, toPods, targetPort("http"))
		podGroup := s.addSecurityGroup("pods", nil)
		s.pod("b1", virtual.At(addInterface(s.Cluster, "b", awssim.ENI{SecurityGroups: []string{podGroup}})))
		s.Sleep(10 * time.Second)
		s.equal("rules", s.nodeRules(podGroup), []string{"tcp 8080-8080"})
	})
}
