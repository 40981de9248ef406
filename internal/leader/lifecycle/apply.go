package lifecycle

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	cloudproviderapi "k8s.io/cloud-provider/api"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// apply carries out a verdict. Each write holds only for the version of the Node
// that was judged; one that changed meanwhile is judged again in a later round.
func (c *Controller) apply(ctx context.Context, node *v1.Node, v verdict) {
	var err error
	switch tainted := slices.ContainsFunc(node.Spec.Taints, isShutdown); {
	case v.action == remove:
		err = c.remove(ctx, node, v.why)
	case v.action == taint && !tainted:
		shutdown := v1.Taint{Key: cloudproviderapi.TaintNodeShutdown, Effect: v1.TaintEffectNoSchedule}
		if err = c.setTaints(ctx, node, append(slices.Clone(node.Spec.Taints), shutdown)); err == nil {
			c.announce(ctx, node, "InstanceStopped", "Tainted Node %s because %s", v.why)
		}
	case v.action == untaint && tainted:
		if err = c.setTaints(ctx, node, slices.DeleteFunc(slices.Clone(node.Spec.Taints), isShutdown)); err == nil {
			c.announce(ctx, node, "InstanceStarted", "Removed the shutdown taint of Node %s because %s", "it is Ready")
		}
	}
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Cannot change Node", "node", node.Name)
	}
}

func isShutdown(t v1.Taint) bool { return t.Key == cloudproviderapi.TaintNodeShutdown }

func (c *Controller) remove(ctx context.Context, node *v1.Node, why string) error {
	err := c.cfg.Client.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &node.UID, ResourceVersion: &node.ResourceVersion},
	})
	if err != nil {
		return fmt.Errorf("delete: %w", err)
	}
	c.deleted.Inc()
	c.announce(ctx, node, "DeletingNode", "Deleted Node %s because %s", why)
	return nil
}

// setTaints replaces the whole list, since taints have no merge key.
func (c *Controller) setTaints(ctx context.Context, node *v1.Node, taints []v1.Taint) error {
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]string{"resourceVersion": node.ResourceVersion},
		"spec":     map[string][]v1.Taint{"taints": taints},
	})
	if err == nil {
		_, err = c.cfg.Client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: keys.Component})
	}
	if err != nil {
		return fmt.Errorf("patch taints: %w", err)
	}
	return nil
}

func (c *Controller) announce(ctx context.Context, node *v1.Node, reason, format, why string) {
	klog.FromContext(ctx).Info("Changed Node", "node", node.Name, "change", reason, "why", why)
	c.cfg.Events.Eventf(node, v1.EventTypeNormal, reason, format, node.Name, why)
}
