package virtual_test

import (
	"slices"
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

func TestAReplacedNodesOldInstanceIsNotRegisteredAgain(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve()
		s.UpdateNode("a", excluded)
		s.expect(time.Minute, "web", "b c")
		s.AWS.ResetCalls()

		answer := s.AWS.Inject(awssim.Fault{Action: "DescribeInstances", Fail: awssim.Internal})
		s.DeleteNode("a")
		s.AddNode("a")
		s.noWritesFor(30 * time.Second)
		answer()
		s.expect(3*time.Minute, "web", "a b c")
	})
}

func TestAReplacedNodesOldInstanceDoesNotRelieveALeavingNode(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.SetPods("web", "a", "b")
		s.serve(virtual.Local)
		s.Sleep(5 * time.Minute)
		old := s.target("web", "a", s.Service("web").Spec.Ports[0].NodePort)

		answer := s.AWS.Inject(awssim.Fault{Action: "DescribeInstances", Fail: awssim.Internal})
		s.AWS.Terminate(old.ID)
		s.DeleteNode("a")
		s.AddNode("a")
		s.UpdateNode("b", excluded)
		s.Sleep(30 * time.Second)
		if targets := s.AWS.Targets("web"); !slices.Contains(targets, s.target("web", "b", old.Port)) {
			t.Fatalf("the only node with a live pod has gone from %v", targets)
		}
		answer()
		s.expect(3*time.Minute, "web", "a c")
	})
}
