package faults

import (
	"fmt"
	"time"

	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/dualstack-agent/node-agent/internal/leader/hook"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// hookName is that of a hook whose own timeout is too long to end any wait in a history.
const hookName = "drain"

// scaleIn has Auto Scaling choose the node, and its agent pass the notice on. The instance lives until another step ends it.
func (h *history) scaleIn(n *node) string {
	if !n.hookOpens.IsZero() {
		return "is still being scaled in"
	}
	group := awssim.ScalingGroup{
		Name: "pool", Tags: h.VPC.Tags(), OwnDraining: pick(h.random, 0, 2*time.Minute),
		Hooks: []awssim.LifecycleHook{{Name: hookName, HeartbeatTimeout: 2 * time.Hour}},
	}
	h.AWS.JoinScalingGroup(n.ID, group)
	h.AWS.ScaleIn(n.ID)
	n.leaving, n.leavesBy, n.hookOpens = true, 1, time.Now().Add(group.OwnDraining)
	h.UpdateNode(n.name, n.render)
	return fmt.Sprint("is scaled in, and its hook opens in ", group.OwnDraining)
}

// judgeCompletion lets an instance go before the limit only if no group that serves a Service still lists it.
func (h *history) judgeCompletion(c awssim.Call) error {
	n := h.nodeByID[c.Params.Get("InstanceId")]
	if time.Since(n.hookOpens) >= hook.DefaultLimit {
		return nil
	}
	_, since := h.stale.horizons(c.Arrived)
	for _, s := range where(h.liveServices(), func(s *service) bool {
		return s.active() && !s.malformed && !s.awaitsAdoption && s.owner == nil && s.specs.steadySince(since)
	}) {
		for _, port := range s.portNumbers() {
			for _, group := range where(s.groupsOf(port), func(group string) bool { return h.inUseSince[group].Before(since) && !h.unrecorded[group] }) {
				for t, state := range h.AWS.Health(group) {
					if h.nodeOf(t) == n && t.Port == s.ports[port] {
						return fmt.Errorf("let node %s go, although port %d of %s has it as %s", n.name, port, s.name, state)
					}
				}
			}
		}
	}
	return nil
}

// hooksConverged wants no instance to wait, of those whose Nodes a leader can still see.
func (h *history) hooksConverged() error {
	for _, n := range h.liveNodes() {
		if !n.hookOpens.IsZero() && h.AWS.LifecycleState(n.ID) != scaling.LifecycleStateTerminatingProceed {
			return fmt.Errorf("the lifecycle hook of node %s is not completed", n.name)
		}
	}
	return nil
}
