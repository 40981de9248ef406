package virtual_test

import (
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestAReadThatLagsAnAttributeIsNotDriftAtAnyResyncPeriod(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.Config.ResyncPeriod = 5 * time.Second
		s.serve()
		s.Sleep(time.Minute)
		s.AWS.Inject(awssim.Fault{Action: "DescribeTargetGroupAttributes", Stale: 40 * time.Second})
		s.AWS.ResetCalls()
		s.Annotate("web", proxyKey, "*")
		s.Sleep(5 * time.Minute)
		if writes, warnings := s.AWS.Calls().Writes(), s.otherWarnings("web"); len(writes) != 1 || len(warnings) > 0 {
			t.Errorf("want one write and no Warning, got %q and:\n%s", warnings, writes)
		}
	})
}

func TestARepairedAttributeIsWarnedOf(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve(annotated(proxyKey, "*"))
		s.Sleep(5 * time.Minute)
		s.AWS.SetAttributes(s.AWS.TargetGroup("web").ARN, awssim.Attributes{attributes.ProxyProtocol: "false"})
		s.expectAttribute(time.Minute+time.Second, attributes.ProxyProtocol, "true")
		s.expectWarning("web", "DriftRepaired", "target group web", attributes.ProxyProtocol)
	})
}
