package virtual_test

import (
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestListenerStaysOnAGroupThatOnlyReadsAsEmpty(t *testing.T) {
	t.Parallel()
	runOn(t, awssim.Options{Timing: awssim.Timing{Registration: 10 * time.Second}}, func(s site) {
		s.provision(annotations{keys.TargetNodes: "endpoints"})
		s.AWS.Inject(awssim.Fault{Action: "DescribeTargetHealth", Mentions: s.group(80).ARN, Stale: 25 * time.Second})
		s.SetPods("web", "a")
		defer s.startStream(s.flow(awssim.IPv4, 80), s.flow(awssim.IPv6, 80)).stop()

		s.update(withAnnotations(annotations{keys.TargetType: "node-ip"}))
		s.equal("target type", string(s.group(80).TargetType), "ip")
	})
}

func TestMoveOfAServiceWithoutMembersEndsWithItsFirst(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(annotations{keys.TargetNodes: "endpoints"})
		s.Annotate("web", keys.TargetType, "node-ip")
		s.Sleep(5 * time.Minute)
		s.awaitNotReady("web", "Updating", "are healthy")

		s.SetPods("web", "a")
		s.awaitReady("web")
		s.equal("target type", string(s.group(80).TargetType), "ip")
		s.reaches(s.flow(awssim.IPv4, 80))
	})
}
