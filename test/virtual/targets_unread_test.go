package virtual_test

import (
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// A reader that spins stops virtual time, so this test then hangs.
func TestPodsThatMoveBeforeAGroupsFirstReadLeaveItsBackOffAlone(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.SetPods("web", "a")
		s.serve(virtual.Local)
		answer := s.AWS.Inject(awssim.Fault{Action: "DescribeTargetHealth", Fail: awssim.Denied})
		s.Start()
		s.Sleep(5 * time.Minute)
		s.AWS.ResetCalls()
		for _, nodes := range [][]string{nil, {"b"}, nil, {"c"}} {
			s.SetPods("web", nodes...)
			s.Sleep(15 * time.Second)
		}
		if reads := len(s.AWS.Calls().Action("DescribeTargetHealth")); reads > 2 {
			t.Errorf("%d reads in a minute of back-off", reads)
		}
		answer()
		s.AddNode("d")
		s.expect(2*time.Minute, "web", "a b c d")
	})
}
