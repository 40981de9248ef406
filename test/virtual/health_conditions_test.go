package virtual_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/internal/leader/service"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

func TestANewServiceIsUnknownUntilATargetIsHealthyAndWarnsOfNothing(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.add("web", annotations{aws + "scheme": "internet-facing"})
		s.SetPods("web", "a")
		s.AwaitCondition(patience, "web", keys.TargetsHealthy, metav1.ConditionUnknown)
		s.AwaitCondition(patience, "web", keys.TargetsHealthy, metav1.ConditionTrue, "3 of 3")
		s.must(nil, s.AWS.Reach(s.flow(awssim.IPv4, 80)))
		s.equal("Warnings", s.Warnings("web"), []string(nil))
	})
}

func TestEachOfABurstOfServicesHasAConditionBeforeAWSAnswers(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		for n := range 200 {
			s.add(fmt.Sprint("web", n), nil)
		}
		s.Sleep(moment)
		for n := range 200 {
			conditions := s.Service(fmt.Sprint("web", n)).Status.Conditions
			if !slices.ContainsFunc(conditions, func(c metav1.Condition) bool { return c.Status == metav1.ConditionFalse }) {
				t.Fatalf("web%d does not say that it is in progress: %+v", n, conditions)
			}
		}
	})
}

func TestTheStateBeforeAnEditIsNeverTakenForItsOutcome(t *testing.T) {
	t.Parallel()
	edits := map[string]change{"a port": port(443, v1.ProtocolTCP), "a node port": onPort(31500), "a refused annotation": annotated(aws+"scheme", "sideways")}
	for name, edit := range edits {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, func(s site) {
				green := func() bool {
					web := s.Service("web")
					return service.Observed(web) && !slices.ContainsFunc(web.Status.Conditions, func(c metav1.Condition) bool { return c.Status != metav1.ConditionTrue })
				}
				s.provision(annotations{aws + "scheme": "internet-facing"})
				s.equal("green before the edit", green(), true)
				s.UpdateService("web", edit)
				for range 400 {
					for _, p := range s.Service("web").Spec.Ports {
						flow := s.flow(awssim.IPv4, p.Port)
						routes, _ := s.AWS.Routes(flow)
						if green() && !slices.ContainsFunc(routes, func(r awssim.Route) bool { return r.Err == nil && r.Target.Port == p.NodePort }) {
							t.Fatalf("all is green, but port %d is not served: %+v", p.Port, s.Service("web").Status.Conditions)
						}
					}
					s.Sleep(250 * time.Millisecond)
				}
				s.equal("observed", service.Observed(s.Service("web")), true)
				s.equal("green", green(), name != "a refused annotation")
			})
		})
	}
}

func TestCountsThatMoveAndANewLeaderWriteNothing(t *testing.T) {
	t.Parallel()
	onPath(t, func(p path) {
		provisioned(nil, virtual.Local)(p)
		p.settle()
		before := p.Service("web")
		p.KubeWrites()
		p.pods("a", "b")
		p.AddNode("d")
		p.pass(3*time.Minute, "")
		p.Kill()
		p.Start()
		p.pass(3*time.Minute, "")
		p.equal("the status", p.Service("web").Status, before.Status)
		p.equal("patches of the Service", slices.DeleteFunc(p.KubeWrites(), func(w string) bool { return !strings.Contains(w, "patch services") }), []string{})
		p.equal("Events", p.healthEvents(), []string(nil))
	})
}

func TestAFallAndItsRecoveryAreToldOnceAcrossLeaders(t *testing.T) {
	t.Parallel()
	onPath(t, func(p path) {
		provisioned(nil)(p)
		p.settle()
		for _, nodes := range [][]string{nil, nil, {"a"}, {"a"}} {
			p.pods(nodes...)
			p.pass(2*time.Minute, diagnosis.NoReadyPod)
			p.Kill()
			p.Start()
		}
		p.equal("Events", p.healthEvents(), []string{"Warning NoReadyPod", "Normal"})
	})
}

func TestWhatLeavesClientsServedIsANote(t *testing.T) {
	t.Parallel()
	onPath(t, func(p path) {
		provisioned(nil)(p)
		p.settle()
		p.admit("198.51.100.0/24")
		p.pass(time.Minute, "")
		p.AwaitCondition(0, "web", keys.TargetsHealthy, metav1.ConditionTrue, string(diagnosis.NoClientAdmitted))

		stranger := p.VPC.AddNode(9)
		p.Sleep(5 * time.Second)
		p.AWS.Register(p.group(80).ARN, awssim.Target{ID: stranger.ID, Port: 30999})
		p.pass(2*time.Minute, "")
		p.AwaitCondition(0, "web", keys.TargetsHealthy, metav1.ConditionTrue, "1 in all",
			"aws elbv2 deregister-targets --target-group-arn "+p.group(80).ARN+" --targets Id="+stranger.ID+",Port=30999")
	})
}

func TestWhatCannotBeReadIsSaid(t *testing.T) {
	t.Parallel()
	onPath(t, func(p path) {
		bound(awssim.TargetGroup{})(p)
		p.settle()
		allow := p.AWS.Inject(awssim.Fault{Action: "DescribeSecurityGroups", Fail: awssim.Denied})
		p.AwaitCondition(2*time.Minute, "web", keys.TargetsHealthy, metav1.ConditionTrue, string(diagnosis.PartlyChecked))
		allow()
		allow = p.AWS.Inject(awssim.Fault{Action: "DescribeTargetHealth", Fail: awssim.Denied})
		p.AwaitCondition(2*time.Minute, "web", keys.TargetsHealthy, metav1.ConditionUnknown, "DescribeTargetHealth")
		allow()
		p.AwaitCondition(2*time.Minute, "web", keys.TargetsHealthy, metav1.ConditionTrue)
	})
}

func TestAnEditThatKeepsFailingIsObservedOnceAConditionSaysSo(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil)
		s.AWS.Inject(awssim.Fault{Action: "ModifyLoadBalancerAttributes", Fail: awssim.Internal})
		s.Annotate("web", aws+"attributes", crossZone+"=true")
		s.Await(3*time.Minute, func() error {
			if !service.Observed(s.Service("web")) {
				return errors.New("the edit is not observed")
			}
			return nil
		})
		s.AwaitCondition(0, "web", keys.LoadBalancerReady, metav1.ConditionFalse, "keeps trying")
	})
}
