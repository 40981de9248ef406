package hook

import (
	"cmp"
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
)

// Wait is a Node whose instance waits for the hook.
type Wait struct {
	Node     string `json:"node"`
	Instance string `json:"instance"`
	Hook     string `json:"hook"`
	// Obstacle says why the hook stays open. It is empty if the leader would complete it.
	Obstacle string `json:"obstacle,omitempty"`
}

func (w Wait) String() string {
	return fmt.Sprintf("it waits for the lifecycle hook %s, and %s", w.Hook, cmp.Or(w.Obstacle, "has drained"))
}

// Preview returns the instances that wait, by the reads that [Completer.Run] makes. It writes nothing.
func (c *Completer) Preview(ctx context.Context) (waits []Wait, err error) {
	if c.cfg.Name == "" {
		return nil, nil
	}
	c.followDepartures()
	err = c.findWaiting(ctx)
	c.readGroups(ctx, c.waiting())
	for _, in := range c.waiting() {
		waits = append(waits, Wait{in.node.Name, in.id, c.cfg.Name, in.drain.obstacle})
	}
	return waits, err
}

// warn reports a call to Auto Scaling that keeps failing.
func (c *Completer) warn(ctx context.Context, in *instance, err error) {
	fix := "the agent keeps trying"
	if awsapi.IsDenied(err) {
		fix = "attach the policy of `node-agent iam-policy --features lifecycle-hook`, and tag the Auto Scaling group " + keys.KubernetesClusterTagPrefix + "<cluster>"
	}
	if ctx.Err() == nil {
		c.event(ctx, in, v1.EventTypeWarning, "LifecycleHookFailed", "The lifecycle hook %s may end by its own timeout: %s; %s", c.cfg.Name, awsapi.Message(err), fix)
	}
}

func (c *Completer) event(ctx context.Context, in *instance, kind, reason, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	klog.FromContext(ctx).Info("Event", "node", in.node.Name, "instance", in.id, "type", kind, "reason", reason, "message", message)
	c.cfg.Events.Event(in.node, kind, reason, message)
}
