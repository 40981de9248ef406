package lbsync

import (
	"context"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/wake"
)

// hasLeftovers reports whether g's record holds something that is needed only for a while: a former
// node port, or the whole of an unbound binding, until our targets there are gone; or Inheriting.
func (g *group) hasLeftovers() bool { return g.Unbound || len(g.FormerPorts) > 0 || g.Inheriting }

// canPruneRecord reports whether g's record has leftovers that are no longer needed.
func (g *group) canPruneRecord() bool {
	if !g.hasLeftovers() {
		return false
	}
	if g.beyondReach() || g.Retired {
		return g.gone && g.Unbound
	}
	if g.HoldsPods() && (g.registry.claims.table == nil || g.registry.claims.lacks(g.service) || g.plan.turning || g.service.supply == nil && !g.Unbound) {
		return false
	}
	if !g.planned || g.plan.moving || slices.ContainsFunc(g.plan.deregister, func(t Target) bool { return g.Unbound || t.Port != g.NodePort }) {
		return false
	}
	// The last leader may have registered a target that no read shows yet.
	if !g.view.trusted() {
		g.readBy(g.view.takeover.Settled())
		return false
	}
	// A target that looks foreign may belong to a Node that EC2 has yet to confirm.
	return !g.nodes.index.waiting() || g.nodes.index.err != nil
}

// pruneRecord drops from g's record what is no longer needed.
func (g *group) pruneRecord(ctx context.Context) error {
	err := g.registry.changeRecords(ctx, nil, func() (map[string]*bindingRecord, error) {
		changes, r := map[string]*bindingRecord{}, g.bindingRecord
		switch {
		case g.removed || !g.canPruneRecord():
		case r.Unbound:
			changes[r.Group.ARN] = nil
		default:
			r.FormerPorts, r.Inheriting = nil, false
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
