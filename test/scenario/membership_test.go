package scenario

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

const karpenterTaint = "karpenter.sh/disrupted"

func TestNotReadyAndCordonedNodesKeepServing(t *testing.T) {
	t.Parallel()
	s := newSite(t, quickResync())
	a, b := s.AddNode("a"), s.AddPlainNode("b")
	late := s.AddPlainNode("late", bed.Ready(false))
	s.RunPods("web", a, b)
	s.bind(a, b)
	client := s.startClient()

	for _, name := range []string{"a", "b"} {
		s.UpdateNodeStatus(name, bed.Ready(false))
		s.UpdateNode(name, bed.Tainted(corev1.TaintNodeNotReady))
		s.UpdateNode(name, func(n *corev1.Node) { n.Spec.Unschedulable = true })
	}
	s.keepsMembers(a, b)

	// The next leader never saw them Ready.
	a.Agent.Stop()
	a.StartAgent()
	s.UpdateNodeStatus("late", bed.Ready(true))
	s.awaitMembers(a, b, late)
	client.MustNotHaveFailed()
	s.Must(bed.None(s.AWS.Calls().Action("DeregisterTargets")))
}

func TestTaintedNodesWithTheOnlyLocalPodsKeepServing(t *testing.T) {
	t.Parallel()
	s := newSite(t, quickResync(), bed.Local)
	a, b, c, empty := s.AddNode("a"), s.AddPlainNode("b"), s.AddPlainNode("c"), s.AddPlainNode("empty")
	s.RunPods("web", b, c)
	s.bind(a, b, c, empty)
	client := s.startClient()

	for _, name := range []string{"b", "c", "empty"} {
		s.UpdateNode(name, bed.Tainted(karpenterTaint))
	}
	s.awaitMembers(a, b, c)

	// A replacement that has only just started does not release them.
	s.RunPods("web", a, b, c)
	s.keepsMembers(a, b, c)

	s.DeleteNode("c")
	s.awaitMembers(a, b)
	client.MustNotHaveFailed()
}

func TestEveryWayOfLeaving(t *testing.T) {
	t.Parallel()
	s := newSite(t, bed.Options{})
	ways := map[string]func(*corev1.Node){
		"excluded":   bed.Labelled(corev1.LabelNodeExcludeBalancers, ""),
		"autoscaled": bed.Tainted("ToBeDeletedByClusterAutoscaler"),
		"disrupted":  bed.Tainted(karpenterTaint),
		"draining":   func(n *corev1.Node) { metav1.SetMetaDataAnnotation(&n.ObjectMeta, keys.Draining, "spot interruption") },
	}
	a, kept := s.AddNode("a"), s.AddPlainNode("kept", bed.Labelled(corev1.LabelNodeExcludeBalancers, "false"))
	all := []*bed.Node{a, kept, s.AddPlainNode("deleted", func(n *corev1.Node) { n.Finalizers = []string{"karpenter.sh/termination"} })}
	for name := range ways {
		all = append(all, s.AddPlainNode(name))
	}
	s.RunPods("web", a)
	s.bind(all...)
	client := s.startClient()

	for name, leave := range ways {
		s.UpdateNode(name, leave)
	}
	s.DeleteNode("deleted")
	s.awaitMembers(a, kept)

	// The last ones stay, since under Cluster any node can serve.
	s.UpdateNode("kept", bed.Tainted(karpenterTaint))
	s.awaitMembers(a)
	s.UpdateNode("a", bed.Tainted(karpenterTaint))
	s.AwaitWarning("web", "leaving")
	s.Must(s.hasMembers(a))
	client.MustNotHaveFailed()
}

func TestDrainingTargetThatIsWantedAgainIsRegisteredAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, bed.Options{AWS: awssim.Options{Timing: awssim.Timing{Draining: 2 * bed.Patience}}})
	a, b := s.AddNode("a"), s.AddPlainNode("b")
	s.bind(a, b)
	s.UpdateNode("b", bed.Tainted(karpenterTaint))
	s.awaitMembers(a)

	// The next leader learns of the target only from AWS, which still lists it.
	a.Agent.Stop()
	s.UpdateNode("b", func(n *corev1.Node) { n.Spec.Taints = nil })
	a.StartAgent()
	s.awaitMembers(a, b)
}

func TestNodeLabelsNarrowTheMembers(t *testing.T) {
	t.Parallel()
	const annotation = keys.AWSPrefix + "target-node-labels"
	s := newSite(t, bed.Options{})
	a, edge := s.AddNode("a"), s.AddPlainNode("edge", bed.Labelled("pool", "edge"))

	s.Annotate("web", annotation, "pool=none")
	s.Annotate("web", keys.TargetGroups, siteBinding)
	s.AwaitCondition("web", keys.TargetsSynced, metav1.ConditionFalse, "2", "label")

	s.Annotate("web", annotation, "pool=edge")
	s.bind(edge)
	s.UpdateNode("a", bed.Labelled("pool", "edge"))
	s.awaitMembers(a, edge)
	s.UpdateNode("edge", bed.Labelled("pool", "batch"))
	s.awaitMembers(a)
}

func TestOneBadTargetKeepsNoOtherOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, bed.Options{})
	a, b, dead := s.AddNode("a"), s.AddPlainNode("b"), s.AddPlainNode("dead")
	s.bind(a, b, dead)

	// The leader has confirmed the instance, and nothing tells it of the end.
	dead.Terminate()
	group := s.CreateGroup("second")
	second := s.CreateService(bed.Service("second", bed.Annotations{keys.TargetGroups: group.Name}))
	s.AwaitTargets(group, group.Targets(second.Spec.Ports[0].NodePort, a, b)...)
}
