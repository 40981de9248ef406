package lbsync

import (
	"context"
	"slices"
)

// canTidy reports whether g's record says more than is still needed: a former
// node port, or the whole binding, of which the group has let go.
func (s *Syncer) canTidy(g *group) bool {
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
		g.readBy(g.view.trustFrom)
		return false
	}
	// A Node that awaits confirmation may be one of ours in the group.
	return !s.fleet.waiting() || s.fleet.err != nil
}

func (s *Syncer) tidy(ctx context.Context, g *group) error {
	err := s.changeRecords(ctx, nil, func() (map[string]*bindingRecord, error) {
		changes, r := map[string]*bindingRecord{}, g.bindingRecord
		switch {
		case s.groups[r.Group.ARN] != g || !s.canTidy(g):
		case r.Unbound:
			changes[r.Group.ARN] = nil
		default:
			r.FormerPorts = nil
			changes[r.Group.ARN] = &r
		}
		return changes, nil
	}, func() { g.tidying, g.wish = backoff{}, nil })
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		g.tidying.fail(err, s.retryGap())
	}
	return err
}
