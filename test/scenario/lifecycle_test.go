package scenario

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// The shipped roles and admission policy apply, so this also shows that they let the leader do its job.
func TestNodesOfDeadInstances(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{})
	b.AddNode("leader")
	managed := func(n *corev1.Node) { metav1.SetMetaDataAnnotation(&n.ObjectMeta, keys.Managed, "true") }
	terminated, stopped, others := b.AddPlainNode("terminated", managed), b.AddPlainNode("stopped", managed), b.AddPlainNode("others")
	b.AwaitLeader()

	terminated.Terminate()
	others.Terminate()
	stopped.UpdateInstance(func(i *awssim.Instance) { i.State = "stopped" })
	for _, name := range []string{"others", "stopped", "terminated"} {
		b.UpdateNodeStatus(name, bed.Ready(false))
	}
	awaitTaint := func(want bool) {
		b.Eventually("the shutdown taint follows the instance", func() error {
			isShutdown := func(t corev1.Taint) bool { return t.Key == cloudproviderapi.TaintNodeShutdown }
			return bed.Equal(slices.ContainsFunc(b.GetNode("stopped").Spec.Taints, isShutdown), want)
		})
	}
	b.Eventually("the terminated instance's Node is gone", func() error {
		_, err := b.Kube.CoreV1().Nodes().Get(t.Context(), "terminated", metav1.GetOptions{})
		return bed.Equal(apierrors.IsNotFound(err), true)
	})
	awaitTaint(true)

	stopped.UpdateInstance(func(i *awssim.Instance) { i.State = "running" })
	b.UpdateNodeStatus("stopped", bed.Ready(true))
	awaitTaint(false)
	if b.GetNode("others").DeletionTimestamp != nil {
		t.Error("a Node that another controller initialised is being deleted")
	}
}
