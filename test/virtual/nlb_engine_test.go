package virtual_test

import (
	"errors"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// Every call takes one latency, so the time that passes counts the calls that were made in a row.
func TestANewServiceTakesAtMostTwelveCallsInARow(t *testing.T) {
	t.Parallel()
	const latency = time.Second
	runOn(t, awssim.Options{Latency: latency}, func(s site) {
		s.add("first", nil)
		s.Sleep(2 * time.Minute)
		s.AWS.ResetCalls()
		s.add("web", annotations{aws + "proxy-protocol": "*"}, port(443, v1.ProtocolTCP))
		s.Sleep(12 * latency)
		if s.hostname("web") == "" {
			t.Errorf("there is no hostname after these calls:\n%s", s.AWS.Calls())
		}
	})
}

func TestANodePortWaitsForNoOtherCall(t *testing.T) {
	t.Parallel()
	for _, slow := range []string{"DescribeLoadBalancers", "CreateTargetGroup", "CreateListener"} {
		t.Run(slow, func(t *testing.T) {
			runQuick(t, func(s site) {
				s.provision(nil)
				s.AWS.Inject(awssim.Fault{Action: slow, Delay: 15 * time.Second})
				s.UpdateService("web", port(443, v1.ProtocolTCP))
				s.Sleep(time.Second)
				s.UpdateService("web", func(svc *v1.Service) { svc.Spec.Ports[0].NodePort = 32000 })
				for range 60 { // the sync that was under way must not bring the old port back either
					s.Sleep(time.Second)
					for _, target := range s.AWS.Targets(s.group(80).ARN) {
						s.equal("the port of a target", target.Port, int32(32000))
					}
				}
			})
		})
	}
}

func TestAGroupIsFoundByItsTagsAndListenerWhateverItsName(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil)
		s.Sleep(2 * time.Minute)
		derived := s.group(80)
		renamed := s.AWS.AddTargetGroup(awssim.TargetGroup{Name: "named-by-hand", VPC: s.VPC.VPC, Tags: derived.Tags})
		s.must(s.AWS.ELB().ModifyListener(s.T.Context(), &elb.ModifyListenerInput{
			ListenerArn: new(s.listener(80).ARN), DefaultActions: []elbtypes.Action{{Type: "forward", TargetGroupArn: &renamed.ARN}},
		}))
		s.Sleep(10 * time.Minute)
		s.equal("the listener's group", s.group(80).Name, "named-by-hand")
		s.equal("groups", len(s.AWS.TargetGroups()), 1)
		s.reaches(s.flow(awssim.IPv4, 80))
		s.remove("web")
		s.nothingLeft()
	})
}

func TestAnAcceleratorIsRecordedAndOutlastsItsCondition(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		e.Start()
		e.addOwn(nil)
		e.awaitOne()
		e.Stop()
		e.UpdateService("web", func(s *v1.Service) {
			meta.RemoveStatusCondition(&s.Status.Conditions, keys.AcceleratorReady)
			delete(s.Annotations, keys.AcceleratorDNSName)
		})
		e.DeleteService("web")
		e.Start()
		e.AwaitGone(patience, "web")
		e.wantNothingLeft()
		e.equal("records", e.records(keys.AcceleratorRecords), map[string]string{"format_version": "1"})
	})
}

func TestAcceleratorsWorkUnderTheRoleOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		e.FailKube(func(action k8stesting.Action) error {
			if named, ok := action.(interface{ GetName() string }); ok && named.GetName() == keys.AcceleratorRecords {
				return apierrors.NewForbidden(v1.Resource("configmaps"), named.GetName(), errors.ErrUnsupported)
			}
			return nil
		})
		e.Start()
		e.addOwn(nil)
		e.awaitOne()
		e.Start()
		e.DeleteService("web")
		e.AwaitGone(patience, "web")
		e.wantNothingLeft()
	})
}
