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

// apply carries out a decision. Each write names the Node's resourceVersion, so it fails if the
// Node has changed since the decision. The next sync then decides again.
func (c *Controller) apply(ctx context.Context, node *v1.Node, d decision) {
	var err error
	switch tainted := slices.ContainsFunc(node.Spec.Taints, isShutdown); {
	case d.action == remove:
		err = c.remove(ctx, node, d.why)
	case d.action == taint && !tainted:
		shutdown := v1.Taint{Key: cloudproviderapi.TaintNodeShutdown, Effect: v1.TaintEffectNoSchedule}
		if err = c.setTaints(ctx, node, append(slices.Clone(node.Spec.Taints), shutdown)); err == nil {
			c.report(ctx, node, "InstanceStopped", "Tainted Node %s because %s", d.why)
		}
	case d.action == untaint && tainted:
		if err = c.setTaints(ctx, node, slices.DeleteFunc(slices.Clone(node.Spec.Taints), isShutdown)); err == nil {
			c.report(ctx, node, "InstanceStarted", "Removed the shutdown taint of Node %s because %s", "it is Ready")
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
	c.report(ctx, node, "DeletingNode", "Deleted Node %s because %s", why)
	return nil
}

// setTaints replaces the whole list, since taints have no merge key.
func (c *Controller) setTaints(ctx context.Context, node *v1.Node, taints []v1.Taint) error {
	patch, _ := json.Marshal(map[string]any{ // nothing in it can fail
		"metadata": map[string]string{"resourceVersion": node.ResourceVersion},
		"spec":     map[string][]v1.Taint{"taints": taints},
	})
	_, err := c.cfg.Client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: keys.Component})
	if err != nil {
		return fmt.Errorf("patch taints: %w", err)
	}
	return nil
}

func (c *Controller) report(ctx context.Context, node *v1.Node, reason, format, why string) {
	klog.FromContext(ctx).Info("Changed Node", "node", node.Name, "change", reason, "why", why)
	c.cfg.Events.Eventf(node, v1.EventTypeNormal, reason, format, node.Name, why)
}
