package scenario

import (
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

func (s *site) awaitLetGo() {
	s.T.Helper()
	s.Eventually("the agent has let go of the Service", func() error {
		service := s.GetService("web")
		return errors.Join(bed.None(service.Finalizers), bed.None(service.Status.Conditions))
	})
}

func TestRollingBackTheAnnotationLeavesTerraformsTargets(t *testing.T) {
	t.Parallel()
	s := newSite(t, quickResync())
	a, b := s.AddNode("a"), s.AddPlainNode("b")
	s.RunPods("web", a, b)
	for _, group := range []bed.Group{s.instances, s.addresses} {
		s.AWS.Register(group.ARN, group.Targets(s.nodePort, a, b)...)
	}
	s.AwaitInitialized("a")
	client := s.startClient()

	s.bind(a, b)
	s.Must(bed.None(s.AWS.Calls().To(awssim.ELB).Writes()))
	c := s.AddPlainNode("c")
	s.awaitMembers(a, b, c)

	s.Annotate("web", keys.TargetGroups, "")
	s.awaitLetGo()
	s.keepsMembers(a, b, c)
	client.MustNotHaveFailed()
}

func TestBindingFollowsTheService(t *testing.T) {
	t.Parallel()
	s := newSite(t, bed.Options{})
	s.addForeignTarget()
	a, b := s.AddNode("a"), s.AddPlainNode("b")
	s.bind(a, b)

	// The API server leaks a new node port if its write loses to one of the status.
	s.awaitHealthy("web")
	s.AWS.ResetCalls()
	s.nodePort = 30001 // below the range that Kubernetes allocates from first
	s.UpdateService("web", func(service *corev1.Service) { service.Spec.Ports[0].NodePort = s.nodePort })
	s.awaitMembers(a, b)
	for _, group := range []bed.Group{s.instances, s.addresses} {
		var actions []string
		for _, call := range s.AWS.Calls().Writes().Where(func(c awssim.Call) bool { return c.Mentions(group.ARN) }) {
			actions = append(actions, call.Action)
		}
		s.Must(bed.Equal(actions, []string{"RegisterTargets", "DeregisterTargets"}))
	}

	next := s.CreateGroup("web-next")
	s.Annotate("web", keys.TargetGroups, "80=web-next\n80=web-addresses\n")
	s.AwaitTargets(next, next.Targets(s.nodePort, a, b)...)
	s.AwaitTargets(s.instances)

	s.Annotate("web", keys.TargetGroups, "")
	s.awaitLetGo()
	s.Must(s.HasTargets(next))
	s.Must(s.hasMembers())
}

func TestChangesBehindItsBackAreRepaired(t *testing.T) {
	t.Parallel()
	s := newSite(t, quickResync())
	a := s.AddNode("a")
	// The agent would doubt for a minute a read that lacks a target which it has just registered.
	s.AWS.Register(s.addresses.ARN, s.addresses.Targets(s.nodePort, a)...)
	s.bind(a)

	s.addForeignTarget()
	s.AWS.Deregister(s.addresses.ARN, s.addresses.Targets(s.nodePort, a)...)
	s.awaitMembers(a)

	// Terraform replaces a group by one of the same name.
	s.AWS.DeleteTargetGroup(s.instances.ARN)
	s.instances = s.CreateGroup(s.instances.Name)
	s.awaitMembers(a)

	s.AWS.DeleteTargetGroup(s.instances.ARN)
	s.DeleteService("web")
	s.Must(s.HasTargets(s.addresses, foreignTarget))
}

func TestBadBindingIsRefusedAndTheGroupsStillFollowTheNodes(t *testing.T) {
	t.Parallel()
	s := newSite(t, quickResync(), bed.WithHTTPS)
	a, b := s.AddNode("a"), s.AddPlainNode("b")
	s.bind(a, b)

	spare, taken := s.CreateGroup("spare"), s.CreateGroup("taken")
	s.AWS.AddTargetGroup(awssim.TargetGroup{Name: "untagged", VPC: s.VPC.VPC})
	s.VPC.AddBindableGroup("tenant", awssim.TargetGroup{Name: "tenants"})
	s.CreateService(bed.Service("other", bed.Annotations{keys.TargetGroups: taken.Name}))
	s.AwaitCondition("other", keys.TargetsSynced, metav1.ConditionTrue)
	s.AWS.ResetCalls()

	// Each value also binds a good group, which must stay empty.
	cases := []struct {
		value string
		says  []string
	}{
		{"http=spare, https==", []string{keys.TargetGroups, "https=="}},
		{"http=spare, gopher=web-instances", []string{"gopher", "https"}},
		{"http=spare, https=missing", []string{"missing"}},
		{"http=spare, https=untagged", []string{"untagged", "aws elbv2 add-tags", keys.KubernetesClusterTagPrefix + bed.ClusterName, keys.NamespaceTag}},
		{"http=spare, https=tenants", []string{"tenants", "aws elbv2 add-tags", keys.NamespaceTag}},
		{"http=spare, https=taken", []string{"taken", "default/other"}},
	}
	for _, c := range cases {
		s.Annotate("web", keys.TargetGroups, c.value)
		s.AwaitCondition("web", keys.TargetsSynced, metav1.ConditionFalse, c.says...)
		s.AwaitWarning("web", c.says...)

		s.UpdateNode("b", bed.Labelled(corev1.LabelNodeExcludeBalancers, "true"))
		s.awaitMembers(a)
		s.UpdateNode("b", bed.Labelled(corev1.LabelNodeExcludeBalancers, "false"))
		s.awaitMembers(a, b)
	}
	s.keepsMembers(a, b)
	if warnings := s.Warnings("web"); len(warnings) != len(cases) {
		t.Errorf("want one Warning for each of %d values, got %q", len(cases), warnings)
	}
	s.Must(bed.None(s.AWS.Calls().To(awssim.ELB).Writes().Where(func(c awssim.Call) bool {
		return !slices.Contains([]string{"RegisterTargets", "DeregisterTargets"}, c.Action) ||
			!slices.ContainsFunc([]bed.Group{s.instances, s.addresses, taken}, func(g bed.Group) bool { return c.Mentions(g.ARN) })
	})))
	s.Must(s.HasTargets(spare))

	s.bind(a, b)
}
