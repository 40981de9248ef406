package virtual_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestAcceleratorWaitsWhileIPv6TargetsWarmUp(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		e.addOwn(map[string]string{keys.TargetIPFamily: "both", keys.TargetNodes: "endpoints"})
		e.Start()
		e.Sleep(10 * time.Minute)
		e.AwaitCondition(0, "web", keys.AcceleratorReady, metav1.ConditionFalse, "has moved a listener")

		e.SetPods("web", "a")
		e.awaitOne()
	})
}

func TestFirstEndpointWaitsWhileIPv6TargetsWarmUp(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		allow := e.AWS.Inject(awssim.Fault{Action: "CreateEndpointGroup", Fail: awssim.Internal})
		e.addOwn(map[string]string{keys.TargetNodes: "endpoints"})
		e.Start()
		e.Sleep(5 * time.Minute)
		e.Annotate("web", keys.TargetIPFamily, "both")
		e.Sleep(time.Minute)
		allow()
		e.Sleep(5 * time.Minute)
		e.AwaitCondition(0, "web", keys.AcceleratorReady, metav1.ConditionFalse, "has moved a listener")

		e.SetPods("web", "a")
		e.awaitOne()
	})
}
