package lbsync

import (
	"context"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/wake"
)

// canPruneRecord reports whether g's record says more than is still needed: a former
// node port, or the whole binding, of which the group has let go.
func (g *group) canPruneRecord() bool {
	if !g.Unbound && len(g.FormerPorts) == 0 {
		return false
	}
	if g.gone || g.Retired {
		return g.gone && g.Unbound
	}
	if !g.planned || g.plan.moving || slices.ContainsFunc(g.plan.deregister, func(t Target) bool { return g.Unbound || t.Port != g.NodePort }) {
		return false
	}
	if !g.view.trusted() {
		g.readBy(g.view.takeover.Settled())
		return false
	}
	// A Node that awaits confirmation may be one of ours in the group.
	return !g.nodes.index.waiting() || g.nodes.index.err != nil
}

func (g *group) pruneRecord(ctx context.Context) error {
	err := g.registry.changeRecords(ctx, nil, func() (map[string]*bindingRecord, error) {
		changes, r := map[string]*bindingRecord{}, g.bindingRecord
		switch {
		case g.removed || !g.canPruneRecord():
		case r.Unbound:
			changes[r.Group.ARN] = nil
		default:
			r.FormerPorts = nil
			changes[r.Group.ARN] = &r
		}
		return changes, nil
	}, func() { g.pruning, g.desired = wake.Backoff{}, nil })
	if err != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.pruning.Fail(err, g.retryGap())
	}
	return err
}
