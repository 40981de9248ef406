package virtual_test

import (
	"slices"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/internal/leader/service"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

func TestHealthOfABoundGroupAllowsForSourceRangesInTheAnnotation(t *testing.T) {
	t.Parallel()
	onPath(t, func(p path) {
		flow := bound(awssim.TargetGroup{}, annotated(v1.AnnotationLoadBalancerSourceRangesKey, "198.51.100.0/24, 203.0.113.0/24"))(p)
		p.revoke(p.front().SecurityGroups[0], func(r awssim.Permission) bool { return !r.Egress && r.CIDR.Addr().Is6() })
		p.settle()
		p.must(nil, p.AWS.Reach(flow))
	})
}

func TestHealthOfANewServiceIsNotJudgedByALookFromBeforeItsGroupWasMade(t *testing.T) {
	t.Parallel()
	onPath(t, func(p path) {
		p.bind("earlier", []string{"earlier"}, onPort(31001))
		p.Sleep(5 * time.Second)
		p.Stop()
		p.Config.ResyncPeriod = 5 * time.Minute
		p.Start()
		p.Sleep(10 * time.Second)
		flow := bound(awssim.TargetGroup{})(p)
		p.revoke(p.front().SecurityGroups[0], func(r awssim.Permission) bool { return !r.Egress })
		for range 90 {
			if p.pass(time.Second, diagnosis.SecurityGroupBlocks); p.Condition("web", keys.TargetsHealthy).Status == metav1.ConditionTrue {
				t.Fatalf("TargetsHealthy is True, and a client gets: %v", p.AWS.Reach(flow))
			}
		}
	})
}

func TestHealthDoesNotRecoverBecauseTheAcceleratorCannotBeRead(t *testing.T) {
	t.Parallel()
	onPath(t, func(p path) {
		p.Stop()
		p.Config.GlobalAccelerator = true
		p.Start()
		provisioned(annotations{keys.Accelerator: "true"})(p)
		p.AwaitCondition(patience, "web", keys.AcceleratorReady, metav1.ConditionTrue)
		p.settle()
		p.listen(p.front().ARN, 8443, p.addGroup("empty").ARN)
		p.awaitHealth(metav1.ConditionFalse, diagnosis.AcceleratorUnhealthy)

		allow := p.AWS.Inject(awssim.Fault{Action: "ListEndpointGroups", Fail: awssim.Internal})
		p.pass(2*time.Minute, diagnosis.AcceleratorUnhealthy)
		allow()
		p.pass(2*time.Minute, diagnosis.AcceleratorUnhealthy)
		p.equal("Events", p.healthEvents(), []string(nil))
	})
}

func TestHealthOfAUDPPortIsNotThatOfTheTCPPortWithItsNumber(t *testing.T) {
	t.Parallel()
	onPath(t, func(p path) {
		bound(awssim.TargetGroup{})(p)
		p.settle()
		p.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{Name: "web-udp", Protocol: elbtypes.ProtocolEnumUdp})
		p.Sleep(5 * time.Second)
		p.edit(func(s *v1.Service) {
			s.Spec.Ports = append(s.Spec.Ports, v1.ServicePort{Name: "udp", Port: s.Spec.Ports[0].Port, Protocol: v1.ProtocolUDP, NodePort: 31001})
			s.Annotations[keys.TargetGroups] += ",udp=web-udp"
		})
		p.awaitHealth(metav1.ConditionFalse, diagnosis.NoListener, "no listener uses target group web-udp")
	})
}

func TestHealthDoesNotBlameAPodWhoseNodeIsBeingRegistered(t *testing.T) {
	t.Parallel()
	onPath(t, func(p path) {
		provisioned(annotations{keys.TargetNodes: "endpoints"}, virtual.Local)(p)
		p.settle()
		p.AWS.Inject(awssim.Fault{Action: "RegisterTargets", Delay: 3 * time.Second})
		p.pods("b")
		p.pass(3*time.Minute, "")
		p.settle()
	})
}

func TestHealthRecoversWhileTheAccountCannotBeRead(t *testing.T) {
	t.Parallel()
	onPath(t, func(p path) {
		flow := bound(awssim.TargetGroup{})(p)
		p.settle()
		l := p.front().Listeners[0]
		p.must(p.AWS.ELB().DeleteListener(p.T.Context(), &elb.DeleteListenerInput{ListenerArn: &l.ARN}))
		p.awaitHealth(metav1.ConditionFalse, diagnosis.NoListener)
		p.AWS.Inject(awssim.Fault{Action: "DescribeSecurityGroups", Fail: awssim.Denied})
		p.listen(l.LoadBalancer, l.Port, l.TargetGroup)
		p.pass(20*time.Minute, diagnosis.NoListener)
		p.must(nil, p.AWS.Reach(flow))
		p.AwaitCondition(0, "web", keys.TargetsHealthy, metav1.ConditionTrue, string(diagnosis.PartlyChecked))
	})
}

func TestHealthAfterASwitchToLocalWaitsForNodesWithoutAPodToFailTheirCheck(t *testing.T) {
	t.Parallel()
	onPath(t, func(p path) {
		flow := provisioned(nil)(p)
		p.settle()
		p.edit(virtual.Local)
		for range 180 {
			p.pass(time.Second, "")
			if err := p.AWS.Reach(flow); err != nil && p.green() {
				t.Fatalf("all is green, and a client gets: %v", err)
			}
		}
		p.equal("green", p.green(), true)
	})
}

// green is what `node-agent wait` waits for.
func (p path) green() bool {
	web := p.Service("web")
	return service.Observed(web) && !slices.ContainsFunc(web.Status.Conditions, func(c metav1.Condition) bool { return c.Status != metav1.ConditionTrue })
}
