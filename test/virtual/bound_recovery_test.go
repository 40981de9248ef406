package virtual_test

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestAGroupWhoseNodePortWentToAnotherServiceGetsItsAttributesBack(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve(annotated(aws+"proxy-protocol", "*"))
		s.Sleep(2 * time.Minute)
		s.equal("proxy protocol", s.AWS.TargetGroup("web").Attributes["proxy_protocol_v2.enabled"], "true")

		// The annotation still names the port, so it is refused, and nothing else unbinds the group.
		s.UpdateService("web", func(web *v1.Service) { web.Spec.Ports = []v1.ServicePort{{Name: "other", Port: 81, NodePort: 31001}} })
		s.AddService("tenant", nil, onPort(31000))
		s.expect(2*time.Minute, "web", "")
		s.equal("proxy protocol", s.AWS.TargetGroup("web").Attributes["proxy_protocol_v2.enabled"], "false")
	})
}

func TestWhatWasDeniedIsTriedAgainAtTheNextResync(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil)
		grant := s.AWS.Inject(awssim.Fault{Action: "ModifyLoadBalancerAttributes", Fail: awssim.Denied})
		s.Annotate("web", aws+"attributes", crossZone+"=true")
		s.awaitNotReady("web", "iam-policy")
		s.Sleep(5 * time.Second)
		grant()
		s.AwaitCondition(s.Config.ResyncPeriod+5*time.Second, "web", keys.LoadBalancerReady, metav1.ConditionTrue)
	})
}

func TestASlowSyncDoesNotBringBackANodePortFromTwoEditsAgo(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil, onPort(31001))
		s.AWS.Inject(awssim.Fault{Action: "CreateTargetGroup", Delay: 5 * time.Second})
		for _, edit := range []change{annotated(keys.TargetType, "node-ip"), onPort(31003)} {
			s.UpdateService("web", edit)
			s.Sleep(time.Second)
		}
		s.AWS.ResetCalls()
		s.UpdateService("web", func(web *v1.Service) { web.Spec.Ports = []v1.ServicePort{{Name: "other", Port: 81, NodePort: 31005}} })
		s.Sleep(time.Minute)
		for _, call := range s.AWS.Calls().Action("RegisterTargets") {
			if call.Targets()[0].Port == 31001 {
				t.Errorf("a node port that any Service may have by now: %s", call)
			}
		}
	})
}
