package virtual_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// expectLetGo waits until nothing of the agent's is on the Service.
func (s site) expectLetGo() {
	const service = "web"
	s.T.Helper()
	s.Await(time.Minute, func() error {
		if got := s.Service(service); len(got.Finalizers) > 0 || len(got.Status.Conditions) > 0 {
			return fmt.Errorf("%s has %v and %v", service, got.Finalizers, got.Status.Conditions)
		}
		return nil
	})
	if records := s.records(keys.BindingRecords); len(records) != 1 {
		s.T.Errorf("more than the version is left of the records: %v", records)
	}
}

func TestUnbindingAndDeletionTakeOutOnlyOurTargets(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(site){
		"unbinding":             func(s site) { s.Annotate("web", keys.TargetGroups, ""); s.expectLetGo() },
		"deletion":              func(s site) { s.DeleteService("web"); s.AwaitGone(moment, "web") },
		"deletion with no lead": func(s site) { s.Stop(); s.DeleteService("web"); s.Start(); s.AwaitGone(time.Minute, "web") },
		"deletion when malformed": func(s site) {
			s.Annotate("web", keys.TargetGroups, "=")
			s.DeleteService("web")
			s.AwaitGone(moment, "web")
		},
		"finalizer forced off": func(s site) {
			s.Stop()
			s.UpdateService("web", func(svc *v1.Service) { svc.Finalizers = nil })
			s.DeleteService("web")
			s.Start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s site) {
				s.serve()
				foreign := []awssim.Target{{ID: s.VPC.AddNode(0).ID, Port: 31000}, s.target("web", "a", 8080)}
				s.AWS.Register("web", foreign...)
				s.expectAfter(2*time.Minute, "web", "a b c", foreign...)
				if got := s.Service("web").Finalizers; !slices.Equal(got, []string{keys.Finalizer}) {
					t.Errorf("finalizers: %v", got)
				}
				end(s)
				s.expect(moment, "web", "", foreign...)
			})
		})
	}
}

func TestARollbackStopsAnUnbindingThatAWSHasHeldUp(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve()
		binding := s.Service("web").Annotations[keys.TargetGroups]
		allowReads := s.AWS.Inject(awssim.Fault{Action: "DescribeTargetGroups", Fail: awssim.Internal})
		allowWrites := s.AWS.Inject(awssim.Fault{Action: "DeregisterTargets", Fail: awssim.Denied})
		s.UpdateService("web", func(service *v1.Service) { delete(service.Annotations, keys.TargetGroups) })
		s.Sleep(10 * time.Second)
		s.Annotate("web", keys.TargetGroups, binding)
		s.Sleep(time.Second)
		allowWrites()
		s.expectAfter(90*time.Second, "web", "a b c")
		allowReads()
		s.Sleep(time.Minute)
		s.awaitSynced("web")
	})
}

func TestAGroupThatHeldOurNodesKeepsThemOnRollback(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.addGroup("web")
		s.AWS.Register("web", s.targets("web", "a b")...)
		s.serve()
		s.DeleteNode("b") // adopted
		s.expect(moment, "web", "a c")
		s.Start()
		s.Annotate("web", keys.TargetGroups, "")
		s.expectLetGo()
		s.expectAfter(2*time.Minute, "web", "a c")

		s.Annotate("web", keys.TargetGroups, "web")
		s.awaitSynced("web")
		s.DeleteService("web")
		s.expect(moment, "web", "")
	})
}

func TestAChangedPortOrGroupIsFollowed(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve(onPort(30999))
		s.AWS.ResetCalls()
		s.UpdateService("web", onPort(31000))
		s.expect(moment, "web", "a b c")
		if writes := s.AWS.Calls().Writes(); len(writes) != 2 || writes[0].Action != "RegisterTargets" {
			t.Errorf("want one call that adds and then one that removes:\n%s", writes)
		}
		// The old port is no longer ours.
		other := s.target("web", "a", 30999)
		s.Sleep(time.Minute)
		s.AWS.Register("web", other)
		s.expectAfter(2*time.Minute, "web", "a b c", other)

		s.Annotate("web", keys.TargetGroups, s.addGroup("next-v6").ARN)
		s.expect(moment, "next-v6", "a b c")
		s.expect(moment, "web", "", other)
	})
}

func TestARefusalFreezesTheConfigurationButNotTheMembership(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		"nope=web":            "nope",
		"http=web,http=typo":  `no target group "typo"`,
		"http=untagged":       "aws elbv2 add-tags --resource-arns arn:",
		"http=theirs":         "'Key=dualstack-agent.io/namespace,Value=team-a default'",
		"http=taken":          "bound by Service default/first",
		"http=made":           "made by the agent",
		"http=udp":            "protocol UDP",
		"http=web, 80=spare,": "", // accepted, for comparison
	} {
		t.Run(value, func(t *testing.T) {
			onSite(t, func(s site) {
				s.AWS.AddTargetGroup(awssim.TargetGroup{Name: "untagged", VPC: s.VPC.VPC})
				s.VPC.AddBindableGroup("team-a", awssim.TargetGroup{Name: "theirs"})
				s.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{Name: "udp", Protocol: elbtypes.ProtocolEnumUdp})
				s.AWS.SetTags(s.addGroup("made").ARN, s.VPC.Tags(keys.NamespaceTag, virtual.Namespace, keys.ClusterUIDTag, "uid"))
				s.addGroup("spare")
				s.bind("first", []string{"taken"})
				s.serve(onPort(30999))
				s.AWS.ResetCalls()
				s.Annotate("web", keys.TargetGroups, value)
				if want == "" {
					s.AwaitCondition(moment, "web", keys.TargetsSynced, metav1.ConditionTrue, "spare, web")
					return
				}
				s.AwaitCondition(moment, "web", keys.TargetsSynced, metav1.ConditionFalse, want)
				s.Sleep(3 * time.Minute)
				s.expectNoAWSWrite()

				s.Start()
				s.DeleteNode("c")
				s.UpdateService("web", onPort(31000))
				s.expect(time.Second, "web", "a b")
				s.expectWarning("web", want)
			})
		})
	}
}

func TestAReplacedGroupIsFoundAndAGoneOneHoldsUpNothing(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve()
		s.AWS.DeleteTargetGroup("web")
		s.addGroup("web")
		s.expect(time.Minute+moment, "web", "a b c")
		s.AwaitCondition(time.Minute, "web", keys.TargetsSynced, metav1.ConditionTrue)

		s.AWS.DeleteTargetGroup("web")
		s.DeleteService("web")
		s.AwaitGone(2*time.Second, "web")
	})
}

func TestManagedFalseLetsGoAndChangesNothing(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve(annotated(keys.AWSPrefix+"proxy-protocol", "*"))
		s.AWS.ResetCalls()
		s.Annotate("web", keys.Managed, "False")
		s.expectLetGo()
		s.DeleteNode("a")
		s.DeleteService("web")
		s.Sleep(3 * time.Minute)
		s.expectNoAWSWrite()
	})
}

func TestWithOurClassTheBoundNLBIsPublished(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		lb := s.VPC.AddTerraformNLB("edge", awssim.Listener{Port: 80, TargetGroup: s.addGroup("web").ARN})
		s.serve(virtual.OurClass)
		if got := s.Service("web").Status.LoadBalancer.Ingress; len(got) != 1 || got[0].Hostname != lb.DNSName || len(s.AWS.LoadBalancers()) != 1 {
			t.Errorf("ingress: %v, want only %s", got, lb.DNSName)
		}
	})
}

func TestAutoTakesOverFromTheCCMWithNoWrite(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		lb := s.VPC.AddCCMNLB("default/web", map[int32]int32{80: 31000}, s.Instance("a"), s.Instance("b"), s.Instance("c"))
		group := s.AWS.TargetGroup(lb.Listeners[0].TargetGroup).Name
		s.AddService("web", map[string]string{keys.TargetGroups: "Auto\n"}, onPort(31000), func(svc *v1.Service) { svc.Spec.Type = v1.ServiceTypeLoadBalancer })
		s.Start()
		s.AwaitCondition(time.Second, "web", keys.TargetsSynced, metav1.ConditionFalse, "waits")
		publish := func(ingress ...v1.LoadBalancerIngress) {
			s.UpdateService("web", func(svc *v1.Service) { svc.Status.LoadBalancer.Ingress = ingress })
		}
		publish(v1.LoadBalancerIngress{Hostname: lb.DNSName})
		s.awaitSynced("web")
		s.expectNoAWSWrite()

		s.AddNode("d")
		s.DeleteNode("a")
		s.expect(moment, group, "b c d")
		if got := s.Service("web").Status.LoadBalancer.Ingress[0].Hostname; got != lb.DNSName {
			t.Errorf("the DNS name became %s", got)
		}
		publish()
		s.DeleteNode("b")
		s.expectAfter(3*time.Minute, group, "c d")
	})
}

func TestTheClusterNameIsRecordedAndAnotherRefused(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.bind("web", []string{"web"})
		s.Config.ClusterName = "prd"
		s.Start()
		s.AwaitCondition(time.Second, "web", keys.TargetsSynced, metav1.ConditionFalse, `"prd"`, `tagged for ["prod"]`)
		s.Config.ClusterName = ""
		s.Start()
		s.awaitSynced("web")

		s.Config.ClusterName = "other"
		s.Start()
		s.AwaitCondition(time.Second, "web", keys.TargetsSynced, metav1.ConditionFalse, "ClusterNameChanged", `records "prod"`)
		s.AddNode("d")
		s.expect(moment, "web", "a b c d")
	})
}
