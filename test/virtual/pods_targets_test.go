package virtual_test

import (
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

func TestAnNLBSendsToPods(t *testing.T) {
	t.Parallel()
	noNodePorts := func(s *v1.Service) { s.Spec.AllocateLoadBalancerNodePorts = new(false) }
	for name, a := range map[string]annotations{
		"IPv4":              {keys.TargetType: "pod-ip"},
		"IPv6":              {keys.TargetType: "pod-ip", keys.TargetIPFamily: "ipv6"},
		"both":              {keys.TargetType: "pod-ip", keys.TargetIPFamily: "both"},
		"the LBC's way":     {aws + "nlb-target-type": "ip"},
		"the LBC's old way": {aws + "type": "nlb-ip"},
	} {
		t.Run(name, func(t *testing.T) {
			withPods(t, func(s podSite) {
				s.pod("a1")
				s.pod("b1")
				s.pod("c1", virtual.Starting)
				s.answerAsPods()
				s.provision(a, selectWeb, noNodePorts, virtual.Local)
				for _, g := range s.AWS.TargetGroups() {
					s.holds(0, g.ARN, "a1 b1")
					s.equal("the port of the check", g.HealthCheck.Port, "traffic-port")
				}
				s.equal("two groups", len(s.AWS.TargetGroups()) == 2, name == "both")
				s.equal("IPv6 targets", s.group(80).Family == awssim.IPv6, name == "IPv6")
				s.equal("rules on the nodes", s.nodeRules(s.VPC.NodeGroup), []string{"tcp 8080-8080"})
				s.reaches(s.flow(awssim.IPv4, 80), s.flow(awssim.IPv6, 80))
				s.AwaitCondition(2*time.Minute, "web", keys.TargetsHealthy, metav1.ConditionTrue)
				s.AwaitCondition(0, "web", keys.TargetsSynced, metav1.ConditionTrue, "follow the pods")
				s.equal("Warnings", s.Warnings("web"), []string(nil))
				s.quiet()
				s.Start()
				s.noWritesFor(10 * time.Minute)
				s.remove("web")
				s.nothingLeft()
				s.Sleep(moment)
				s.equal("records", s.records(keys.PodRecords), map[string]string{"format_version": "1"})
			})
		})
	}
}

func TestAChangeOfAPodCostsOneWriteAGroupAndNoRead(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.front("web-v6")
		s.servePods(annotated(keys.TargetGroups, "http=web-v4,http=web-v6"))
		s.pod("c1", virtual.Starting)
		s.stillHolds(5*time.Second, "web-v4", "a1 b1")
		for _, step := range []struct {
			pod    string
			change func(*v1.Pod)
			call   string
			want   string
		}{
			{"c1", virtual.Started, "RegisterTargets", "a1 b1 c1"},
			{"a1", virtual.Terminating, "DeregisterTargets", "b1 c1"},
			{"c1", virtual.Starting, "DeregisterTargets", "b1"},
		} {
			s.AWS.ResetCalls()
			s.KubeWrites()
			s.pods.Update(step.pod, step.change)
			s.stillHolds(virtual.EndpointLag, "web-v4", step.want)
			s.holds(0, "web-v6", step.want)
			s.equal("calls", s.AWS.Calls().Counts(), map[string]int{step.call: 2})
			s.equal("writes to Kubernetes", s.KubeWrites(), []string(nil))
		}
	})
}

func TestPodsAreWatchedOnlyOnceAServiceNeedsThem(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		var watched atomic.Bool
		s.FailKube(func(a k8stesting.Action) error {
			if a.Matches("watch", "pods") {
				watched.Store(true)
			}
			return nil
		})
		s.pod("a1")
		s.pod("b1", virtual.Starting)
		s.bind("web", []string{"web-v4"}, selectWeb)
		s.expectAfter(10*time.Minute, "web-v4", "a b c")
		s.equal("watched", watched.Load(), false)
		s.UpdateService("web", toPods)
		s.holds(time.Minute, "web-v4", "a1")
		s.equal("watched", watched.Load(), true)
	})
}

func TestNamedPortsDifferFromPodToPod(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.pod("a1")
		s.answerAsPods()
		s.provision(nil, selectWeb, toPods, targetPort("http"))
		s.pod("b1", listening(9090))
		s.answerAsPods()
		s.holds(lookUp, s.group(80).ARN, "a1 b1:9090")
		s.Sleep(lookUp)
		s.equal("rules", s.nodeRules(s.VPC.NodeGroup), []string{"tcp 8080-8080", "tcp 9090-9090"})
		s.Sleep(time.Minute)
		s.pods.Remove("a1")
		s.holds(moment, s.group(80).ARN, "b1:9090")
		s.Sleep(20 * time.Second)
		s.Start()
		s.servedFor(15*time.Minute, s.flow(awssim.IPv4, 80))
		s.equal("rules", s.nodeRules(s.VPC.NodeGroup), []string{"tcp 9090-9090"})
	})
}

func TestUDPGoesToPods(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.pod("a1")
		s.provision(annotations{aws + "ip-address-type": "ipv4", aws + "healthcheck-port": "http"}, port(53, v1.ProtocolUDP), selectWeb, toPods,
			func(web *v1.Service) { web.Spec.Ports[1].TargetPort.IntVal = 5353 })
		s.holds(0, s.group(53).ARN, "a1:5353")
		s.equal("the port of the check", s.group(53).HealthCheck.Port, "8080")
		s.reaches(s.udpFlow(awssim.IPv4, 53), s.flow(awssim.IPv4, 80))
	})
}

func TestAHandWrittenSliceReachesOnlyPodsOfItsNamespace(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.pod("a1")
		s.pod("b1", func(pod *v1.Pod) { pod.Namespace = "bank" })
		s.pod("c1", func(pod *v1.Pod) { pod.Status.Phase = v1.PodSucceeded })
		slice := &discovery.EndpointSlice{
			ObjectMeta:  metav1.ObjectMeta{Name: "web", Labels: map[string]string{discovery.LabelServiceName: "web"}},
			AddressType: discovery.AddressTypeIPv4, Ports: []discovery.EndpointPort{{Name: new("http"), Port: new(int32(virtual.PodPort))}},
		}
		database := s.VPC.AddNode(0).IPv4()
		for _, addr := range []netip.Addr{s.addrs["a1"][0], s.addrs["b1"][0], s.addrs["c1"][0], s.Instance("a").IPv4(), database} {
			slice.Endpoints = append(slice.Endpoints, discovery.Endpoint{Addresses: []string{addr.String()}})
		}
		slice.Endpoints = append(slice.Endpoints, discovery.Endpoint{Addresses: []string{database.String()}, TargetRef: &v1.ObjectReference{Kind: "Pod", Name: "a1"}})
		s.must(s.Kube.DiscoveryV1().EndpointSlices(virtual.Namespace).Create(s.T.Context(), slice, metav1.CreateOptions{}))
		s.front("web-v4")
		s.bind("web", []string{"web-v4"}, clusterIP, toPods)
		s.stillHolds(5*time.Minute, "web-v4", "a1")

		s.pods.Remove("a1") // The slice goes on listing it.
		s.holds(moment, "web-v4", "")
		s.AwaitCondition(3*time.Minute, "web", keys.TargetsHealthy, metav1.ConditionFalse, "no ready endpoint is a Pod")
	})
}

func TestAnAddressThatPassesToAnotherPod(t *testing.T) {
	t.Parallel()
	for app, want := range map[string]string{"web": "a1 b1", "bank": "b1"} {
		for _, leaderless := range []bool{false, true} {
			withPods(t, func(s podSite) {
				s.servePods()
				if leaderless {
					s.Stop()
					s.pods.Remove("a1")
				}
				// Under a leader, the old Pod still shows the address, as it does while its kubelet is slow to report.
				s.pods.Add("heir", app, "a", virtual.At(s.addrs["a1"]...))
				if s.AWS.ResetCalls(); leaderless {
					s.Sleep(moment)
					s.Start()
				}
				s.stillHolds(lookUp, "web-v4", want)
				if app == "web" && leaderless {
					s.noWritesFor(5 * time.Minute)
				}
			})
		}
	}
}

func TestOthersTargetsStayAmongPods(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.servePods()
		theirs := awssim.Target{ID: s.VPC.AddNode(0).IPv4().String(), Port: virtual.PodPort}
		s.AWS.Register("web-v4", theirs)
		s.AWS.Deregister("web-v4", s.podTarget(awssim.IPv4, "a1"))
		s.stillHolds(repairTime, "web-v4", "a1 b1", theirs)
		s.Start()
		s.stillHolds(repairTime, "web-v4", "a1 b1", theirs)
		s.remove("web")
		s.holds(0, "web-v4", "", theirs)
	})
}

func TestThePodsOfADeadInstanceGoBeforeTheirObjects(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.servePods()
		s.AWS.Terminate(s.Instance("a").ID)
		s.UpdateNode("a", virtual.NotReady)
		s.holds(time.Minute, "web-v4", "b1")
	})
}

func TestSwitchingBetweenNodesAndPodsDropsNoConnection(t *testing.T) {
	t.Parallel()
	for name, setUp := range map[string]func(podSite) awssim.Flow{
		"provisioned": func(s podSite) awssim.Flow {
			s.provision(nil, selectWeb)
			return s.flow(awssim.IPv4, 80)
		},
		"bound": func(s podSite) awssim.Flow {
			flow := s.front("web-v4")
			s.bind("web", []string{"web-v4"}, selectWeb)
			s.reaches(flow)
			return flow
		},
	} {
		t.Run(name, func(t *testing.T) {
			withPods(t, func(s podSite) {
				s.pod("a1")
				s.answerAsPods()
				flow := setUp(s)
				for _, to := range []struct {
					targetType string
					targets    int
				}{{"pod-ip", 1}, {"", 3}} {
					s.Annotate("web", keys.TargetType, to.targetType)
					s.servedFor(12*time.Minute, flow)
					s.equal("groups", len(s.AWS.TargetGroups()), 1)
					s.equal("targets", len(s.AWS.Targets(s.AWS.TargetGroups()[0].ARN)), to.targets)
					s.awaitSynced("web")
				}
			})
		})
	}
}

func TestAttributesAlone(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.front("web-v4")
		s.pod("a1")
		s.AWS.Register("web-v4", s.podTarget(awssim.IPv4, "a1:15001"), s.target("web-v4", "b", 31000))
		s.bind("web", []string{"web-v4"}, clusterIP, selectWeb, annotated(keys.ManageTargets, "false"), annotated(aws+"proxy-protocol", "*"))
		s.AwaitCondition(time.Second, "web", keys.TargetsSynced, metav1.ConditionTrue, "left to others")
		s.equal("proxy protocol", s.AWS.TargetGroup("web-v4").Attributes["proxy_protocol_v2.enabled"], "true")
		s.AWS.SetAttributes(s.AWS.TargetGroup("web-v4").ARN, awssim.Attributes{"proxy_protocol_v2.enabled": "false"})
		s.DeleteNode("b")
		s.AddNode("d")
		s.Sleep(repairTime)
		s.equal("proxy protocol", s.AWS.TargetGroup("web-v4").Attributes["proxy_protocol_v2.enabled"], "true")
		s.AwaitCondition(0, "web", keys.TargetsHealthy, metav1.ConditionTrue)
		s.remove("web")
		s.equal("writes of targets", s.AWS.Calls().Action("*egisterTargets").String(), "")
	})
}

func TestLeavingTheTargetsToOthersTakesNoneOut(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.servePods()
		s.Annotate("web", keys.ManageTargets, "false")
		s.Sleep(lookUp)
		s.pods.Remove("a1")
		s.stillHolds(repairTime, "web-v4", "a1 b1")
		s.remove("web")
		s.holds(0, "web-v4", "a1 b1")
	})
}

func TestPlanShowsPods(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.servePods()
		s.Stop()
		s.pods.Remove("a1")
		s.pod("c1")
		s.Sleep(moment)
		s.AWS.ResetCalls()
		s.KubeWrites()
		overview, err := controller.Preview(s.T.Context(), s.LeaderConfig(s.T.Context()), nil)
		s.must(nil, err)
		plan := overview.Services[0].Groups[0]
		s.equal("to register", len(plan.Register) == 1 && plan.Register[0].Addr == s.addrs["c1"][0], true)
		s.equal("to deregister", len(plan.Deregister) == 1 && plan.Deregister[0].Addr == s.addrs["a1"][0], true)
		s.expectNoAWSWrite()
		s.equal("writes to Kubernetes", s.KubeWrites(), []string(nil))
	})
}

func TestPodsAndNodesShareAnNLB(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.joined("nodes", 443, nil)
		s.pod("a1", gated, listening(9090))
		s.join("web", 80, nil, selectWeb, toPods, targetPort("http"))
		s.answerAsPods()
		s.awaitReadyPod(2*time.Minute, "a1")
		s.Start()
		s.servedFor(10*time.Minute, s.to(80))
		s.reaches(s.to(443))
		s.remove("web")
		s.Sleep(10 * time.Minute)
		s.equal("rules", s.nodeRules(s.VPC.NodeGroup), []string{"tcp 30000-32767"})
	})
}

func TestAnUnbindingThatWaitedForANewNodeEnds(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.servePods()
		answer := s.AWS.Inject(awssim.Fault{Action: "DescribeInstances", Delay: 20 * time.Second})
		s.AddNode("d")
		s.Sleep(time.Second)
		s.DeleteService("web")
		s.Sleep(15 * time.Second)
		answer()
		s.AwaitGone(10*time.Second, "web")
	})
}
