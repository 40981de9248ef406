package virtual_test

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestALongResyncPeriodHoldsNoFinalizer(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.Config.ResyncPeriod = 24 * time.Hour
		s.Start()
		s.AWS.Inject(awssim.Fault{Action: "CreateLoadBalancer", Fail: awssim.Code("TooManyLoadBalancers")})
		s.add("web", nil)
		s.awaitNotReady("web", "TooManyLoadBalancers")
		s.DeleteService("web")
		s.AwaitGone(2*time.Minute, "web")
		s.nothingLeft()
	})
}

func TestAShortResyncPeriodLeaksNoLoadBalancer(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.Config.ResyncPeriod = time.Second
		s.Start()
		s.AWS.Inject(awssim.Fault{Action: "DescribeLoadBalancers", Stale: 30 * time.Second})
		s.AWS.After(func(c awssim.Call) {
			if c.Action == "CreateLoadBalancer" {
				s.Kill()
			}
		})
		// A security group of the agent's could not be deleted, and so would hold the Service.
		s.add("web", annotations{aws + "security-groups": s.addSecurityGroup("theirs", nil), aws + "manage-backend-security-group-rules": "false"})
		s.Sleep(time.Second)
		s.equal("load balancers", len(s.AWS.LoadBalancers()), 1)
		s.DeleteService("web")
		s.Start()
		s.AwaitGone(3*time.Minute, "web")
		s.nothingLeft()
	})
}

func TestARefusalHidesNoTransientErrorBesideIt(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.Config.ResyncPeriod = time.Hour
		s.Start()
		s.provision(nil)
		s.Sleep(2 * time.Minute)
		s.AWS.Inject(awssim.Fault{Action: "ModifyLoadBalancerAttributes", Fail: awssim.Code("ValidationError")})
		s.AWS.Inject(awssim.Fault{Action: "ModifyTargetGroup", Fail: awssim.Internal, Times: 3})
		s.AWS.ResetCalls()
		s.UpdateService("web", func(svc *v1.Service) {
			withAnnotations(annotations{aws + "attributes": crossZone + "=true", aws + "healthcheck-interval": "20"})(svc)
		})
		s.awaitCall(20*time.Second, "ModifyTargetGroup")
		s.awaitNotReady("web", "ValidationError")
	})
}
