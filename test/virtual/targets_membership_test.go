package virtual_test

import (
	"testing"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

func TestANodeJoinsWhenFirstReadyAndStaysAfterwards(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve()
		s.AddNode("d", virtual.NotReady)
		s.expectAfter(2*time.Minute, "web", "a b c")
		s.UpdateNode("d", virtual.Ready)
		s.expect(moment, "web", "a b c d")
		for _, node := range []string{"a", "b", "c", "d"} {
			s.UpdateNode(node, func(n *v1.Node) { virtual.NotReady(n); n.Spec.Unschedulable = true })
		}
		s.expectAfter(2*time.Minute, "web", "a b c d")

		s.Start()
		s.bind("other", []string{"other"})
		s.expect(time.Second, "other", "a b c d")
	})
}

func TestALeavingNodeGoesAndComesBack(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*v1.Node){
		"label":      excluded,
		"label true": func(n *v1.Node) { n.Labels[v1.LabelNodeExcludeBalancers] = "true" },
		"autoscaler": tainted("ToBeDeletedByClusterAutoscaler"),
		"karpenter":  tainted("karpenter.sh/disrupted"),
		"draining":   func(n *v1.Node) { n.Annotations[keys.Draining] = "spot interruption" },
		"deleting":   func(n *v1.Node) { n.Finalizers, n.DeletionTimestamp = []string{"example.com/f"}, new(metav1.Now()) },
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s site) {
				s.serve()
				var before *v1.Node
				s.UpdateNode("b", func(n *v1.Node) { before = n.DeepCopy(); leave(n) })
				s.expect(moment, "web", "a c")
				s.UpdateNode("b", func(n *v1.Node) {
					*n, n.ResourceVersion = *before, ""
					n.Labels[v1.LabelNodeExcludeBalancers] = "False"
				})
				s.expect(moment, "web", "a b c") // although it is still draining in AWS
			})
		})
	}
}

func TestTheLastNodesStayWhenAllAreLeaving(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve()
		for _, node := range []string{"a", "b", "c"} {
			s.UpdateNode(node, excluded)
			s.Sleep(moment)
		}
		s.expectAfter(3*time.Minute, "web", "c")
		s.AwaitCondition(0, "web", keys.TargetsSynced, metav1.ConditionFalse, "NoMembers", "3 excluded by label")
		s.expectWarning("web", "leaving")

		s.AddNode("d")
		s.expect(5*time.Second, "web", "d")
		s.awaitSynced("web")
		s.UpdateNode("d", excluded)
		s.DeleteNode("d")
		s.expect(moment, "web", "")
	})
}

func TestUnderLocalALeavingNodeStaysForItsPod(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.SetPods("web", "a")
		s.serve(virtual.Local)
		s.UpdateNode("a", tainted("karpenter.sh/disrupted"))
		s.UpdateNode("b", tainted("karpenter.sh/disrupted"))
		s.expectAfter(5*time.Minute, "web", "a c")

		s.SetPods("web", "a", "b") // b is leaving too, so it is no cover
		s.expectAfter(5*time.Minute, "web", "a c")
		s.SetPods("web", "a", "c")
		s.expectAfter(59*time.Second, "web", "a c")
		s.expectAfter(2*time.Second, "web", "c")
	})
}

func TestUnderLocalALeavingNodeGoesWithItsPodAndFollowsThePort(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.SetPods("web", "a")
		s.serve(virtual.Local)
		s.UpdateNode("a", excluded)
		s.UpdateService("web", onPort(31001))
		on := func(node string) awssim.Target { return s.target("web", node, 31001) }
		s.expectAfter(time.Second, "web", "", on("a"), on("b"), on("c"))
		s.SetPods("web")
		s.expect(moment, "web", "", on("b"), on("c"))
	})
}

func TestAHeldNodeOutlastsAFailedMoveToANewPort(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.SetPods("web", "a")
		s.serve(virtual.Local)
		s.UpdateNode("a", excluded)
		s.Sleep(moment) // the watches of Nodes and of Services keep no order between them
		allow := s.AWS.Inject(awssim.Fault{Action: "RegisterTargets", Fail: awssim.Denied})
		s.UpdateService("web", onPort(31001))
		s.expectAfter(time.Minute, "web", "a")
		s.Start()
		s.expectAfter(time.Minute, "web", "a")
		allow()
		on := func(node string) awssim.Target { return s.target("web", node, 31001) }
		s.expectAfter(time.Minute, "web", "", on("a"), on("b"), on("c"))
	})
}

func TestANodeWhoseRegistrationIsInDoubtIsHeldLikeAnyOther(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.SetPods("web", "d")
		s.serve(virtual.Local)
		answer := s.AWS.Inject(awssim.Fault{Action: "RegisterTargets", LoseReply: true})
		s.AddNode("d")
		s.Sleep(10 * time.Second)
		s.UpdateNode("d", excluded)
		s.expectAfter(10*time.Second, "web", "a b c d")
		answer()
		s.expectAfter(2*time.Minute, "web", "a b c d")
	})
}

func TestNodeLabelsChooseTheMembers(t *testing.T) {
	t.Parallel()
	const key = keys.AWSPrefix + "target-node-labels"
	onSite(t, func(s site) {
		s.serve(annotated(key, "name=a"))
		s.expect(0, "web", "a")
		s.UpdateNode("b", func(n *v1.Node) { n.Labels["name"] = "a" })
		s.expect(moment, "web", "a b")
		s.Annotate("web", key, "name=c")
		s.expect(moment, "web", "c")

		s.Annotate("web", key, "name=typo")
		s.AwaitCondition(moment, "web", keys.TargetsSynced, metav1.ConditionFalse, "3 not matched by target-node-labels")
		s.expectAfter(2*time.Minute, "web", "c")
	})
}

func TestEndpointsKeepsANodeForFiveMinutesAfterItsPod(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.SetPods("web", "a")
		s.serve(annotated(keys.TargetNodes, "endpoints"))
		s.expect(0, "web", "a")
		s.SetPods("web", "b")
		s.expectAfter(299*time.Second, "web", "a b")
		s.expectAfter(2*time.Second, "web", "b")

		// A new leader cannot know when the pod went, so it counts from its start.
		s.SetPods("web", "c")
		s.Sleep(time.Minute)
		s.Start()
		s.expectAfter(299*time.Second, "web", "b c")
		s.expectAfter(2*time.Second, "web", "c")
	})
}

func TestOnlyWhatEC2ConfirmsIsRegistered(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.bind("web", []string{"web", "web-v4", "web-v6"})
		s.AddNode("liar", func(n *v1.Node) { n.Annotations[keys.NodeIPs] = "10.0.64.250" })
		alien := s.VPC.AddNode(0)
		s.RegisterNode("alien", s.AWS.UpdateInstance(alien.ID, func(i *awssim.Instance) {
			i.Tags = awssim.Tags{keys.KubernetesClusterTagPrefix + "staging": "owned"}
		}))
		s.AddNode("k3s", func(n *v1.Node) { n.Spec.ProviderID = "k3s://k3s" })
		s.AddNode("bare", func(n *v1.Node) { n.Annotations = nil })
		s.Config.ClusterName = virtual.ClusterName
		s.Start()
		for _, group := range []string{"web", "web-v4", "web-v6"} {
			s.expectAfter(time.Minute, group, "a b c k3s bare")
		}
		s.expectWarning("liar", "does not hold the address 10.0.64.250")
		s.expectWarning("alien", `"staging"`)

		// A claim that EC2 does not confirm takes nothing away.
		s.UpdateNode("a", func(n *v1.Node) { n.Annotations[keys.NodeIPs] = "10.0.64.251" })
		s.expectAfter(time.Minute, "web-v4", "a b c k3s bare")
	})
}

func TestANewInstanceTakesOverAnOldNode(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.bind("web", []string{"web-v4"})
		s.Start()
		s.awaitSynced("web")
		s.AWS.Terminate(s.Instance("a").ID)
		heir := s.VPC.AddNode(0)
		s.UpdateNode("a", func(n *v1.Node) {
			n.Annotations[keys.InstanceID], n.Annotations[keys.NodeIPs] = heir.ID, heir.IPv4().String()
		})
		s.expect(time.Second, "web-v4", "b c", awssim.Target{ID: heir.IPv4().String(), Port: 31000})
		s.expectWarning("a", "InstanceMismatch", heir.ID+" counts")
	})
}

func TestATargetStaysWhileAnyMemberClaimsIt(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve()
		s.RegisterNode("a-renamed", s.Instance("a"))
		s.Sleep(time.Second)
		s.DeleteNode("a")
		s.expectAfter(2*time.Minute, "web", "a b c")
		s.DeleteNode("a-renamed")
		s.expect(moment, "web", "b c")
	})
}

func TestOneBadTargetKeepsNoOtherOut(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		want := "a c " + s.addNodes(12, 0)
		s.serve()
		setState := func(state ec2types.InstanceStateName) {
			s.AWS.UpdateInstance(s.Instance("b").ID, func(i *awssim.Instance) { i.State = state })
		}
		setState(ec2types.InstanceStateNameStopped)
		s.bind("other", []string{"other"})
		s.expect(time.Second, "other", want)
		s.AwaitCondition(10*time.Second, "other", keys.TargetsSynced, metav1.ConditionFalse, "TargetsRefused", s.Instance("b").ID)

		s.AWS.ResetCalls()
		s.AddNode("d")
		s.expect(moment, "other", want+" d")
		if refused := s.AWS.Calls().Where(func(c awssim.Call) bool { return c.Code != "" }); len(refused) > 0 {
			t.Errorf("the bad target was in a later batch:\n%s", refused)
		}
		setState(ec2types.InstanceStateNameRunning)
		s.expect(5*time.Minute, "other", want+" d b")
		s.awaitSynced("other")
	})
}

func TestADeniedRegistrationHoldsUpNoDeparture(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve()
		allow := s.AWS.Inject(awssim.Fault{Action: "RegisterTargets", Fail: awssim.Denied})
		s.AddNode("d")
		s.AwaitCondition(5*time.Second, "web", keys.TargetsSynced, metav1.ConditionFalse, "AccessDenied")
		s.DeleteNode("a")
		s.expect(moment, "web", "b c")
		allow()
		s.expect(time.Minute, "web", "b c d")
		s.expectWarning("web", "RegisterTargets")
	})
}
