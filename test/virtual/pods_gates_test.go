package virtual_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// gateDelay is the most that may pass between a target's turning healthy and its gate's opening.
const gateDelay = 2 * time.Second

func TestAGateWaitsForEveryGroupAndNeverCloses(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.servePods()
		s.front("other-v6")
		s.bind("other", []string{"other-v6"}, clusterIP, selectWeb, toPods)
		s.pod("c1", gated, virtual.Starting)
		s.deaf(s.addrs["c1"][1])
		s.stillHolds(time.Minute, "web-v4", "a1 b1")
		s.pods.Update("c1", virtual.Started)
		s.holds(moment, "web-v4", "a1 b1 c1")
		s.stillUnready(3*time.Minute, "c1")
		s.warned("c1", "TargetNotHealthy", "other-v6", "unhealthy")

		s.deaf()
		s.awaitReadyPod(3*time.Minute, "c1")
		s.equal("health", string(s.AWS.Health("other-v6")[s.podTarget(awssim.IPv6, "c1")]), "healthy")
		s.deaf(s.addrs["c1"]...)
		s.Start()
		s.Sleep(10 * time.Minute)
		s.awaitReadyPod(0, "c1")
	})
}

func TestTheGatesOfTenGroupsOpenWithinTwoSeconds(t *testing.T) {
	t.Parallel()
	runOn(t, awssim.Options{Latency: 100 * time.Millisecond, Throttle: true, Timing: awssim.Timing{Registration: registration}}, func(base site) {
		s := podSite{base, base.RunPods(), map[string][]netip.Addr{}}
		const groups = 10
		for i := range groups {
			app := fmt.Sprint("app", i)
			s.front(app + "-v4")
			s.bind(app, []string{app + "-v4"}, clusterIP, virtual.Selecting(app), toPods)
		}
		s.Sleep(5 * time.Minute)
		for i := range groups {
			s.pods.Add(fmt.Sprint("app", i), fmt.Sprint("app", i), "a", gated)
			s.Sleep(370 * time.Millisecond)
		}
		healthyAt, opened, slowest := map[string]time.Time{}, map[string]bool{}, time.Duration(0)
		for end := time.Now().Add(2 * registration); time.Now().Before(end); s.Sleep(50 * time.Millisecond) {
			for i := range groups {
				app := fmt.Sprint("app", i)
				for _, state := range s.AWS.Health(app + "-v4") {
					if state == "healthy" && healthyAt[app].IsZero() {
						healthyAt[app] = time.Now()
					}
				}
				if !opened[app] && virtual.IsReady(s.pods.Get(app)) {
					opened[app], slowest = true, max(slowest, time.Since(healthyAt[app]))
				}
			}
		}
		if t.Log("the slowest gate took", slowest); len(opened) < groups || slowest > gateDelay {
			t.Errorf("%d gates opened, the slowest %s after its target turned healthy", len(opened), slowest)
		}
		s.equal("throttled calls", s.AWS.Calls().Where(awssim.Call.IsThrottled).String(), "")
		s.AWS.ResetCalls()
		s.Sleep(time.Minute)
		if reads := len(s.AWS.Calls().Action("DescribeTargetHealth")); reads > 2*groups {
			t.Errorf("%d reads in a minute in which no gate waits", reads)
		}
	})
}

func TestAGateOfANewNLBWaitsForIt(t *testing.T) {
	t.Parallel()
	run(t, func(base site) {
		s := podSite{base, base.RunPods(), map[string][]netip.Addr{}}
		s.pod("a1", gated)
		s.add("web", nil, selectWeb, toPods)
		s.awaitReadyPod(patience, "a1")
		s.must(nil, s.AWS.Reach(s.flow(awssim.IPv4, 80)))
		s.equal("Warnings", s.Warnings("a1"), []string(nil))
	})
}

func TestAGateWaitsForAServiceThatIsSlowToGetItsListener(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"*", "CreateListener"} {
		t.Run(action, func(t *testing.T) {
			withPods(t, func(s podSite) {
				s.AWS.Inject(awssim.Fault{Action: action, Delay: 6 * time.Second})
				s.pod("a1", gated)
				s.add("web", nil, selectWeb, toPods)
				s.awaitReadyPod(5*time.Minute, "a1")
				s.must(nil, s.AWS.Reach(s.flow(awssim.IPv4, 80)))
			})
		})
	}
}

func TestAGroupThatNoListenerUsesHoldsNoGate(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.addGroup("spare-v4")
		s.servePods(annotated(keys.TargetGroups, "http=web-v4,http=spare-v4"))
		s.pod("c1", gated)
		s.stillUnready(registration-time.Second, "c1")
		s.awaitReadyPod(time.Second+gateDelay, "c1")
	})
}

func TestAGatedPodOfNoServiceOfOursIsToldSo(t *testing.T) {
	t.Parallel()
	for name, setUp := range map[string]func(podSite){
		"its Service is not ours":      func(s podSite) { s.AddService("web", nil, selectWeb) },
		"no Service selects it":        func(s podSite) { s.bind("other", []string{"other-v4"}, virtual.Selecting("other"), toPods) },
		"only node targets are in use": func(s podSite) { s.bind("other", []string{"other"}) },
		"others register the targets":  func(s podSite) { s.bind("web", []string{"web-v4"}, selectWeb, annotated(keys.ManageTargets, "false")) },
	} {
		t.Run(name, func(t *testing.T) {
			withPods(t, func(s podSite) {
				setUp(s)
				s.Sleep(time.Minute)
				s.pod("a1", gated)
				s.awaitReadyPod(6*time.Minute, "a1")
				s.Sleep(repairTime)
				s.warned("a1", "NoTargetGroup", keys.TargetHealthyGate)
			})
		})
	}
}

func TestAGateWithNodeTargets(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		policy change
		waits  bool
	}{
		"Cluster":             {func(*v1.Service) {}, false},
		"Local":               {virtual.Local, true},
		"nodes that run pods": {annotated(keys.TargetNodes, "endpoints"), true},
	} {
		t.Run(name, func(t *testing.T) {
			withPods(t, func(s podSite) {
				s.front("web")
				s.pod("a1")
				s.bind("web", []string{"web"}, selectWeb, tc.policy)
				s.Sleep(3 * time.Minute)
				s.deaf(s.AddNode("d").IPv4()) // As under Local, it fails its check until it has a ready pod.
				s.pod("d1", gated)
				if tc.waits {
					s.stillUnready(registration-time.Second, "d1")
				}
				s.awaitReadyPod(2*time.Second+gateDelay, "d1")
			})
		})
	}
}

func TestStartedPodsAreRegisteredBeforeTheyAreReady(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.servePods(annotated(keys.RegisterPods, "started"))
		s.pod("c1", gated, virtual.Starting)
		s.holds(lookUp, "web-v4", "a1 b1 c1")
		s.stillUnready(registration+5*time.Second, "c1")
		s.pods.Update("c1", virtual.Started)
		s.awaitReadyPod(gateDelay, "c1")
	})
}

func TestTheLastPodThatServesStaysUntilItHasGone(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		flow := s.servePods()
		s.pods.Update("a1", virtual.Terminating)
		s.holds(0, "web-v4", "b1")
		s.pods.Update("b1", virtual.Terminating)
		s.stillHolds(time.Minute, "web-v4", "b1")
		s.pod("c1")
		s.servedFor(registration-time.Second, flow)
		s.holds(0, "web-v4", "b1 c1")
		s.holds(6*time.Second, "web-v4", "c1")

		s.pods.Update("c1", virtual.Terminating)
		s.stillHolds(time.Minute, "web-v4", "c1")
		s.pods.Remove("c1")
		s.holds(moment, "web-v4", "")
	})
}

func TestATerminatingPodGoesAheadOfOtherCalls(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		s.servePods()
		for i := range 60 {
			s.bind(fmt.Sprint("s", i), []string{fmt.Sprint("g", i)})
		}
		s.Sleep(5 * time.Minute)
		s.AddNode("d")
		s.Sleep(time.Second)
		s.AWS.ResetCalls()
		s.pods.Update("a1", virtual.Terminating)
		s.Sleep(time.Minute)
		if writes := s.AWS.Calls().Writes(); len(writes) < 10 || writes[0].Action != "DeregisterTargets" {
			t.Errorf("the pod did not overtake a queue of writes:\n%s", writes)
		}
	})
}

// The LBC names a gate after its binding, and the binding of a Service after the target group.
func TestTheLBCsGateOpensForAGroupThatTheAgentHasTakenOver(t *testing.T) {
	t.Parallel()
	withPods(t, func(s podSite) {
		lb, group := s.addressNLB(lbcTags())
		s.pod("a1")
		s.pod("b1")
		s.AWS.Register(group.ARN, s.podTarget(awssim.IPv4, "a1"), s.podTarget(awssim.IPv4, "b1"))
		s.Sleep(time.Minute)
		s.AWS.ResetCalls()
		s.AddService("web", annotations{keys.TargetGroups: "auto"}, unclassed, publishing(lb.DNSName), selectWeb, toPods)
		s.noWritesFor(repairTime)
		s.AwaitCondition(0, "web", keys.TargetsSynced, metav1.ConditionTrue)

		s.pod("c1", virtual.Gated(keys.LBCGatePrefix+group.Name))
		s.pod("c2", virtual.Gated(keys.LBCGatePrefix+"k8s-of-an-alb"))
		s.pods.Remove("a1")
		s.stillUnready(registration-time.Second, "c1")
		s.awaitReadyPod(2*time.Second+gateDelay, "c1")
		s.stillUnready(repairTime, "c2")
		s.holds(0, group.Name, "b1 c1")
	})
}
