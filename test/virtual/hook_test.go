package virtual_test

import (
	"fmt"
	"testing"
	"time"

	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/cli/iam"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
	"github.com/dualstack-agent/node-agent/internal/leader/hook"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// pool's hook has the shortest timeout that AWS allows, so it needs every heartbeat.
func pool(c *virtual.Cluster, others ...awssim.LifecycleHook) awssim.ScalingGroup {
	return awssim.ScalingGroup{Name: "pool", Tags: c.VPC.Tags(), Hooks: append(others, awssim.LifecycleHook{Name: "drain", HeartbeatTimeout: 30 * time.Second})}
}

// withHook has the nodes a, b and c in three groups, of which web-v6 drains for longest: five minutes.
func withHook(t *testing.T, test func(site)) {
	t.Helper()
	t.Parallel()
	virtual.Run(t, awssim.Options{Latency: 100 * time.Millisecond, Throttle: true}, func(c *virtual.Cluster) {
		s := newSite(c)
		s.Config.Hook.Name = "drain"
		s.bind("web", []string{"web"})
		s.bind("ip", []string{"web-v4", "web-v6"}, onPort(31001))
		for _, group := range []string{"web", "web-v4"} {
			s.AWS.SetAttributes(s.AWS.TargetGroup(group).ARN, awssim.Attributes{"deregistration_delay.timeout_seconds": "90"})
		}
		for _, g := range s.AWS.TargetGroups() {
			s.VPC.AddTerraformNLB(g.Name, awssim.Listener{Port: 80, TargetGroup: g.ARN})
		}
		s.Start()
		s.Sleep(2 * time.Minute)
		s.AWS.ResetCalls()
		test(s)
	})
}

// scaleIn does what Auto Scaling and the node's own agent do.
func (s site) scaleIn(node string, group awssim.ScalingGroup) {
	s.AWS.JoinScalingGroup(s.Instance(node).ID, group)
	s.AWS.ScaleIn(s.Instance(node).ID)
	s.UpdateNode(node, func(n *v1.Node) { n.Annotations[keys.Draining] = "Auto Scaling target state: Terminated" })
}

// expectRelease checks that the instance still waits after d, and that the leader then lets it go within half a minute.
func (s site) expectRelease(node string, d time.Duration) {
	s.T.Helper()
	id := s.Instance(node).ID
	s.Sleep(d)
	s.equal("state after "+d.String(), s.AWS.LifecycleState(id), scaling.LifecycleStateTerminatingWait)
	s.Await(30*time.Second, func() error {
		if len(s.AWS.Calls().Action("CompleteLifecycleAction").Where(func(c awssim.Call) bool { return c.Code == "" && c.Mentions(id) })) != 1 {
			return fmt.Errorf("the hook of %s was not completed", node)
		}
		return nil
	})
}

func TestHookWaitsForTheLastGroup(t *testing.T) {
	withHook(t, func(s site) {
		s.Sleep(10 * time.Minute)
		s.equal("calls to Auto Scaling while no Node departs", len(s.AWS.Calls().To(awssim.AutoScaling)), 0)
		// Somebody else's target on the node never drains, and holds nothing up.
		s.AWS.Register("web", s.target("web", "a", 22))

		s.scaleIn("a", pool(s.Cluster))
		s.expectRelease("a", 5*time.Minute)
		s.equal("state", s.AWS.LifecycleState(s.Instance("a").ID), scaling.LifecycleStateTerminatingProceed)
		s.Sleep(time.Second)
		s.equal("Warnings", s.Warnings("a"), []string(nil))
		s.equal("metric", s.Metric("node_agent_lifecycle_hooks_completed_total"), 1.0)
		s.quiet()
		s.equal("calls to Auto Scaling afterwards", len(s.AWS.Calls().To(awssim.AutoScaling)), 0)
	})
}

func TestHookOpensLate(t *testing.T) {
	withHook(t, func(s site) {
		group := pool(s.Cluster)
		group.OwnDraining = 20 * time.Minute
		s.scaleIn("a", group)
		s.Sleep(group.OwnDraining - time.Second)
		s.equal("writes before the hook opens", len(s.AWS.Calls().To(awssim.AutoScaling).Writes()), 0)
		s.expectRelease("a", time.Second)
		s.equal("Warnings", s.Warnings("a"), []string(nil))
	})
}

func TestHookLeavesOtherHooksOpen(t *testing.T) {
	withHook(t, func(s site) {
		s.scaleIn("a", pool(s.Cluster, awssim.LifecycleHook{Name: "evict"}))
		s.expectRelease("a", 5*time.Minute)
		s.Start() // It finds the instance waiting, though not for us.
		s.Sleep(time.Minute)
		s.quiet()
		s.equal("state", s.AWS.LifecycleState(s.Instance("a").ID), scaling.LifecycleStateTerminatingWait)
		s.equal("Warnings", s.Warnings("a"), []string(nil))
	})
}

func TestHookGivesUpOnANodeThatMustStay(t *testing.T) {
	withHook(t, func(s site) {
		s.UpdateService("web", virtual.Local)
		s.SetPods("web", "a")
		s.Sleep(time.Minute)
		s.scaleIn("a", pool(s.Cluster))
		s.expectRelease("a", hook.DefaultLimit)
		s.Sleep(time.Second)
		s.expectWarning("a", "LifecycleHookTimedOut", "15m", "target group web lists the node")
	})
}

func TestHookOutlastsTheLeader(t *testing.T) {
	withHook(t, func(s site) {
		s.scaleIn("a", pool(s.Cluster))
		s.Sleep(2 * time.Minute)
		s.Start()
		s.expectRelease("a", 3*time.Minute)
	})
}

func TestHookOutlastsTheNodeAndTheBinding(t *testing.T) {
	withHook(t, func(s site) {
		s.scaleIn("a", pool(s.Cluster))
		s.Sleep(20 * time.Second)
		s.DeleteNode("a")
		s.DeleteService("ip")
		s.expectRelease("a", 4*time.Minute+40*time.Second)
	})
}

// The cluster autoscaler may evict the node's agent, which then cannot pass on the notice.
func TestHookOfATaintedNode(t *testing.T) {
	withHook(t, func(s site) {
		s.AWS.JoinScalingGroup(s.Instance("a").ID, pool(s.Cluster))
		s.UpdateNode("a", tainted("ToBeDeletedByClusterAutoscaler"))
		s.Sleep(2 * time.Minute)
		s.AWS.ScaleIn(s.Instance("a").ID)
		s.expectRelease("a", 3*time.Minute)
	})
}

func TestHookDistrustsReadsThatMayBeStale(t *testing.T) {
	withHook(t, func(s site) {
		mend := s.AWS.Inject(awssim.Fault{Action: "DescribeTargetHealth", Stale: 55 * time.Second})
		s.AddNode("new")
		s.Sleep(10 * time.Second)
		s.scaleIn("new", pool(s.Cluster))
		s.Sleep(2 * time.Minute)
		mend()
		s.expectRelease("new", 3*time.Minute)
	})
}

func TestHookStaysOpenWhileAGroupCannotBeRead(t *testing.T) {
	withHook(t, func(s site) {
		mend := s.AWS.Inject(awssim.Fault{Action: "DescribeTargetHealth", Mentions: "web-v4", Fail: awssim.Internal})
		s.scaleIn("a", pool(s.Cluster))
		s.Sleep(10 * time.Minute)
		mend()
		s.expectRelease("a", 0)
	})
}

func TestHookThatCannotBeKept(t *testing.T) {
	for want, change := range map[string]func(*awssim.ScalingGroup){
		`LifecycleHookMissing: Auto Scaling group "pool" has no termination hook drain`: func(g *awssim.ScalingGroup) { g.Hooks[1].Launching = true },
		"--features lifecycle-hook`, and tag the Auto Scaling group":                    func(g *awssim.ScalingGroup) { g.Tags = nil },
	} {
		t.Run("", func(t *testing.T) {
			withHook(t, func(s site) {
				s.ExpectDenials = true
				group := pool(s.Cluster, awssim.LifecycleHook{Name: "evict"})
				change(&group)
				s.scaleIn("a", group)
				s.expectAfter(20*time.Minute, "web", "b c")
				s.expectWarning("a", want)
			})
		})
	}
}

func TestHooksOfManyNodesShareTheirReads(t *testing.T) {
	withHook(t, func(s site) {
		const nodes = 60 // more than one DescribeAutoScalingInstances takes
		s.addNodes(nodes, 0)
		s.Sleep(2 * time.Minute)
		group := pool(s.Cluster)
		group.Hooks[0].HeartbeatTimeout = 5 * time.Minute
		s.AWS.ResetCalls()
		for i := range nodes {
			s.scaleIn(fmt.Sprint("n", i), group)
		}
		s.Sleep(6 * time.Minute)
		calls := s.AWS.Calls().Counts()
		s.equal("completions", calls["CompleteLifecycleAction"], nodes)
		if calls["DescribeTargetHealth"] > nodes || calls["RecordLifecycleActionHeartbeat"] > 4*nodes {
			s.T.Errorf("too many calls: %v", calls)
		}
	})
}

func TestHookInThePreview(t *testing.T) {
	withHook(t, func(s site) {
		group := pool(s.Cluster)
		group.Hooks[0].HeartbeatTimeout = time.Hour
		s.scaleIn("a", group)
		s.Sleep(2 * time.Minute)
		s.Stop()
		s.AWS.ResetCalls()
		for _, obstacle := range []string{"target group web-v6 lists the node as draining", ""} {
			o, err := controller.Preview(s.T.Context(), s.LeaderConfig(s.T.Context()), nil)
			s.must(o, err)
			s.equal("waits", o.Hooks, []hook.Wait{{Node: "a", Instance: s.Instance("a").ID, Hook: "drain", Obstacle: obstacle}})
			s.noWritesFor(4 * time.Minute)
		}
	})
}

func TestIAMPolicyOfTheHook(t *testing.T) {
	withHook(t, func(s site) {
		s.scaleIn("a", pool(s.Cluster))
		s.expectRelease("a", 5*time.Minute)
		var requests []awssim.Request
		for _, call := range s.AWS.Calls().To(awssim.AutoScaling) {
			requests = append(requests, s.AWS.Requests(call)...)
		}
		options := s.PolicyOptions()
		options.Leader, options.Features = false, []iam.Feature{iam.LifecycleHook}
		wantExactFit(s.Cluster, iam.New(options), requests)
		wantConfined(s.Cluster, iam.New(options), requests)
	})
}

func TestHookOutlastsReadsFromBeforeTheInstanceJoinedItsGroup(t *testing.T) {
	for _, action := range []string{"DescribeAutoScalingInstances", "DescribeLifecycleHooks"} {
		t.Run(action, func(t *testing.T) {
			withHook(t, func(s site) {
				// The first look at the instance is true, and the next read of this kind is old.
				var seen bool
				s.AWS.After(func(c awssim.Call) {
					if c.Action == "DescribeAutoScalingInstances" && !seen {
						seen = true
						s.AWS.Inject(awssim.Fault{Action: action, Stale: 50 * time.Second, Times: 1})
					}
				})
				s.AWS.Inject(awssim.Fault{Action: "NoSuchAction", Stale: 50 * time.Second}) // has the simulator keep its past
				s.Sleep(time.Second)
				s.scaleIn("a", pool(s.Cluster))
				s.expectRelease("a", 5*time.Minute)
			})
		})
	}
}
