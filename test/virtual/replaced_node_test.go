package virtual_test

import (
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

func TestAReplacedNodesOldInstanceDoesNotRelieveALeavingNode(t *testing.T) {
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
		if health := s.AWS.Health("web")[s.target("web", "b", old.Port)]; health != "healthy" {
			t.Fatalf("the only target that reaches a pod is %s", health)
		}
		answer()
		s.expect(3*time.Minute, "web", "a c")
	})
}
