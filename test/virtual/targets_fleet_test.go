package virtual_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// withGroups runs test once that many groups are in step, with AWS's delay and
// full token buckets. Time is virtual, so durations are exact.
func withGroups(t *testing.T, groups int, test func(site)) {
	t.Helper()
	virtual.Run(t, awssim.Options{Latency: 100 * time.Millisecond, Throttle: true}, func(c *virtual.Cluster) {
		s := newSite(c)
		for i := range groups / 2 {
			s.bind(fmt.Sprint("s", i), []string{fmt.Sprint("g", i), fmt.Sprint("g", i, "-v6")})
		}
		s.Start()
		s.Sleep(time.Duration(groups)*time.Second + 10*time.Second)
		s.expectEverywhere(0, "a b c")
		s.expectNoThrottling()
		s.KubeWrites()
		test(s)
		s.expectNoThrottling()
	})
}

func (s site) expectEverywhere(after time.Duration, nodes string) {
	s.T.Helper()
	s.Sleep(after)
	for _, g := range s.AWS.TargetGroups() {
		s.expect(0, g.Name, nodes)
	}
}

func (s site) expectNoThrottling() {
	s.T.Helper()
	if throttled := s.AWS.ResetCalls().Where(awssim.Call.IsThrottled); len(throttled) > 0 {
		s.T.Errorf("%d calls were throttled, first %s", len(throttled), throttled[0])
	}
}

func TestANodeWithoutPodsCausesNoPlanningUnderEndpoints(t *testing.T) {
	t.Parallel()
	virtual.Run(t, awssim.Options{}, func(c *virtual.Cluster) {
		s := newSite(c)
		s.bind("web", []string{"web"}, annotated(keys.TargetNodes, "endpoints"))
		s.SetPods("web", "a", "e")
		s.Start()
		s.expect(time.Second, "web", "a")
		s.Sleep(10 * time.Minute)

		const plans = "node_agent_target_plans_total"
		before := s.Metric(plans)
		s.AddNode("d")
		s.Sleep(time.Second)
		s.DeleteNode("b")
		if s.Sleep(time.Second); s.Metric(plans) != before {
			t.Errorf("the group was planned %v times", s.Metric(plans)-before)
		}
		s.AddNode("e")
		s.expect(time.Second, "web", "a e")
	})
}

func TestANodeChangeCostsOneWriteAGroup(t *testing.T) {
	t.Parallel()
	withGroups(t, 20, func(s site) {
		check := func(want map[string]int) {
			t.Helper()
			calls := s.AWS.ResetCalls()
			// The resync goes on, at its own pace.
			if reads := calls.To(awssim.ELB).Reads(); len(reads) > 1 {
				t.Errorf("ELB was read:\n%s", reads)
			}
			if got := append(calls.To(awssim.EC2), calls.Writes()...).Counts(); !maps.Equal(got, want) {
				t.Errorf("calls: %v, want %v", got, want)
			}
			if s.Sleep(10 * time.Second); !slices.Equal(s.KubeWrites(), []string{"patch configmaps"}) {
				t.Error("Kubernetes got other writes than one of the ledger")
			}
			s.AWS.ResetCalls()
		}
		s.AddNode("d")
		s.expectEverywhere(200*time.Millisecond, "a b c d")
		check(map[string]int{"DescribeInstances": 1, "RegisterTargets": 20})
		s.DeleteNode("d")
		s.expectEverywhere(100*time.Millisecond, "a b c")
		check(map[string]int{"DeregisterTargets": 20})
	})
}

func TestAnIdleOrNewLeaderWritesNothing(t *testing.T) {
	t.Parallel()
	withGroups(t, 4, func(s site) {
		s.Start()
		s.Sleep(2 * time.Minute)
		plans := s.Metric("node_agent_target_plans_total")
		for range 12 {
			s.UpdateNode("a", func(n *v1.Node) { virtual.NotReady(n); n.Labels["beat"] = time.Now().Format("150405") })
			s.UpdateNode("a", virtual.Ready)
			s.SetPods("s0", "a")
			s.SetPods("s0", "b")
			s.Sleep(time.Minute)
		}
		s.expectNoAWSWrite()
		if writes, more := s.KubeWrites(), s.Metric("node_agent_target_plans_total")-plans; len(writes) > 0 || more > 0 {
			t.Errorf("%v plans were made, and Kubernetes got %v", more, writes)
		}
	})
}

func TestABurstOfJoinsIsMerged(t *testing.T) {
	t.Parallel()
	withGroups(t, 20, func(s site) {
		want := "a b c " + s.addNodes(100, 50*time.Millisecond)
		s.expectEverywhere(5500*time.Millisecond, want)
		for _, g := range s.AWS.TargetGroups() {
			if writes := s.AWS.Calls().Writes().Where(func(c awssim.Call) bool { return c.TargetGroup() == g.ARN }); len(writes) > 3 {
				t.Errorf("%s took %d writes", g.Name, len(writes))
			}
		}
	})
}

func TestNodesThatKeepJoiningDoNotPutOffADeregistration(t *testing.T) {
	t.Parallel()
	withGroups(t, 60, func(s site) {
		s.addNodes(5, time.Second)
		gone := s.targets("g0", "a")[0]
		s.DeleteNode("a")
		// A round of writes takes 15 s, so each group has a new node to register whenever its turn comes.
		for i := range 10 {
			s.Sleep(4 * time.Second)
			s.AddNode(fmt.Sprint("late", i))
		}
		s.equal("groups that lost the node", len(s.AWS.Calls().Action("DeregisterTargets")), 60)
		s.equal("whether g0 holds it", slices.Contains(s.AWS.Targets("g0"), gone), false)
	})
}

func TestManyGroupsKeepToTheBuckets(t *testing.T) {
	t.Parallel()
	withGroups(t, 120, func(s site) {
		s.Sleep(2 * time.Minute)
		reads := s.AWS.ResetCalls().To(awssim.ELB)
		for i := 1; i < len(reads); i++ {
			if gap := reads[i].Arrived.Sub(reads[i-1].Arrived); gap < time.Second/2 {
				t.Fatalf("idle reads came %s apart", gap)
			}
		}
		if period := s.Metric("node_agent_resync_period_seconds"); period < 90 {
			t.Errorf("the metric says that the resync takes %v s", period)
		}

		// A new leader has every group to read, and still acts on the first at once.
		s.AddNode("gone")
		for i := range 60 {
			s.SetPods(fmt.Sprint("s", i), "gone")
		}
		s.Sleep(40 * time.Second)
		s.Stop()
		s.DeleteNode("gone")
		s.AWS.RefillBuckets()
		s.expectNoThrottling()
		s.Start()
		s.Sleep(time.Second)
		if writes := s.AWS.Calls().Writes(); len(writes) == 0 {
			t.Errorf("a second after its start, the new leader has made only these calls: %v", s.AWS.Calls().Counts())
		}
		s.expectEverywhere(40*time.Second, "a b c")
		s.Sleep(time.Minute)

		// The floor is (120 - 20) / 4 = 25 s.
		s.AddNode("d")
		s.expectEverywhere(26*time.Second, "a b c d")

		// A departure from one Service's groups goes ahead of the registrations in all.
		s.Annotate("s59", keys.AWSPrefix+"target-node-labels", "name")
		s.Sleep(5 * time.Second)
		s.AddNode("e", func(n *v1.Node) { n.Labels["name"] = "e" })
		s.Sleep(time.Second)
		s.UpdateNode("a", func(n *v1.Node) { clear(n.Labels) })
		s.expectAfter(2*time.Second, "g59", "b c e")
		s.expect(0, "g59-v6", "b c e")
	})
}

func TestANewLeaderReadsFirstTheGroupsThatLostANode(t *testing.T) {
	t.Parallel()
	virtual.Run(t, awssim.Options{Latency: 100 * time.Millisecond, Throttle: true}, func(c *virtual.Cluster) {
		s := newSite(c)
		for i := range 100 {
			name := fmt.Sprint("s", i)
			s.SetPods(name, "a")
			s.bind(name, []string{name}, annotated(keys.TargetNodes, "endpoints"))
		}
		s.SetPods("s1", "a", "b")
		s.SetPods("s2", "a", "c")
		s.Start()
		s.expectAfter(time.Minute, "s1", "a b")
		s.Stop()
		s.DeleteNode("b")
		s.Start()
		s.expect(time.Second, "s1", "a")
		s.DeleteNode("c")
		s.expect(time.Second, "s2", "a")
	})
}

func TestPastTheQuotaEveryPortServesAStableSubset(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		quotas       awssim.Quotas
		crossZone    string
		nodes, holds int
	}{
		"cross-zone":              {crossZone: "true", nodes: 350, holds: 250},
		"within each zone's":      {crossZone: "false", nodes: 350, holds: 351},
		"past each zone's":        {crossZone: "false", nodes: 330, holds: 300, quotas: awssim.Quotas{TargetsPerZone: 200}},
		"raised":                  {crossZone: "true", nodes: 350, holds: 351, quotas: awssim.Quotas{TargetsPerZone: 800}},
		"lower than it says (40)": {crossZone: "true", nodes: 35, holds: 20, quotas: awssim.Quotas{TargetsPerZone: 40}},
	} {
		t.Run(name, func(t *testing.T) {
			virtual.Run(t, awssim.Options{Quotas: tc.quotas}, func(c *virtual.Cluster) {
				s, zones := site{c}, map[string]string{}
				for i := range tc.nodes {
					in := s.AddNode(fmt.Sprint("n", i))
					zones[in.ID] = in.Zone
				}
				lb := s.VPC.AddTerraformNLB("edge", awssim.Listener{Port: 80, TargetGroup: s.addGroup("http").ARN}, awssim.Listener{Port: 443, TargetGroup: s.addGroup("https").ARN})
				s.AWS.SetAttributes(lb.ARN, awssim.Attributes{"load_balancing.cross_zone.enabled": tc.crossZone})
				s.SetPods("web", "n0", "n1", "n34")
				s.AddService("web", map[string]string{keys.TargetGroups: "http=http,https=https"}, virtual.Local, func(svc *v1.Service) {
					svc.Spec.Ports = []v1.ServicePort{{Name: "http", Port: 80, NodePort: 31000}, {Name: "https", Port: 443, NodePort: 31001}}
				})
				s.Start()
				s.Sleep(2 * time.Minute)
				s.AWS.ResetCalls()
				late := s.AddNode("late")
				zones[late.ID] = late.Zone
				s.Sleep(3 * time.Minute)
				if tc.holds < tc.nodes {
					s.expectNoAWSWrite()
					s.AwaitCondition(0, "web", keys.TargetsSynced, metav1.ConditionTrue, "OverQuota", "endpoints", "target-node-labels")
				}

				s.SetPods("web", "n0", "n1", "n34", "late")
				s.Sleep(time.Minute)
				for _, group := range []string{"http", "https"} {
					held, perZone := map[string]bool{}, map[string]int{}
					for _, target := range s.AWS.Targets(group) {
						held[target.ID] = true
						perZone[zones[target.ID]]++
					}
					counts := slices.Collect(maps.Values(perZone))
					if len(held) != tc.holds || len(counts) != 3 || slices.Max(counts)-slices.Min(counts) > 3 {
						t.Errorf("%s holds %d targets, want %d; by zone: %v", group, len(held), tc.holds, perZone)
					}
					for _, node := range []string{"n0", "n1", "n34", "late"} {
						if !held[s.Instance(node).ID] {
							t.Errorf("%s lacks %s, which runs a pod", group, node)
						}
					}
				}
			})
		})
	}
}

func TestAFullGroupMovesToOtherNodes(t *testing.T) {
	t.Parallel()
	virtual.Run(t, awssim.Options{Quotas: awssim.Quotas{TargetsPerZone: 4}}, func(c *virtual.Cluster) {
		s := site{c}
		for i := range 12 {
			s.AddNode(fmt.Sprint("n", i), func(n *v1.Node) { n.Labels["pool"] = fmt.Sprint(i / 8) })
		}
		lb := s.VPC.AddTerraformNLB("edge", awssim.Listener{Port: 80, TargetGroup: s.addGroup("web").ARN})
		s.AWS.SetAttributes(lb.ARN, awssim.Attributes{"load_balancing.cross_zone.enabled": "true"})
		s.serve(annotated(keys.AWSPrefix+"target-node-labels", "pool=0"))
		s.Sleep(2 * time.Minute)
		s.AWS.After(func(awssim.Call) {
			if len(s.AWS.Targets("web")) == 0 {
				t.Error("the group was empty")
			}
		})
		s.Annotate("web", keys.AWSPrefix+"target-node-labels", "pool=1")
		s.expect(time.Minute, "web", "n8 n9 n10 n11")
	})
}

func TestOverAHundredCandidatesAreWarnedOfOnce(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.Config.Candidates = labels.Everything()
		for i := range 97 {
			s.AddNode(fmt.Sprint("n", i))
		}
		s.Start()
		if s.Sleep(2 * time.Minute); len(s.Warnings(keys.Component)) > 0 {
			t.Error("a hundred were warned of")
		}
		s.AddNode("one-more")
		s.Sleep(10 * time.Minute)
		s.expectWarning(keys.Component, "--leader-node-selector", "Deployment")
	})
}
