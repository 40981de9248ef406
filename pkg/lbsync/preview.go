package lbsync

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Observe has EC2 confirm the Nodes once. Call it in place of [Syncer.Run], with [Config.DryRun]
// set, before [Syncer.Preview].
func (s *Syncer) Observe(ctx context.Context) error {
	if err := s.awaitCaches(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	ids := sets.New[string]()
	for _, n := range s.nodes.byName {
		ids.Insert(n.claim.instances()...)
	}
	s.mu.Unlock()
	describeErr := s.nodes.describe(ctx, sets.List(ids))
	err := s.nodes.ledger.Write(ctx, s.nodes.review())
	s.nodes.review() // takes in what was written
	return errors.Join(describeErr, err)
}

// GroupPlan is what the Syncer would do to a group.
type GroupPlan struct {
	Binding
	// Wanted counts the targets of ours that the group should hold.
	Wanted               int
	Register, Deregister []Target
	// Err is why the group could not be read; the lists are then empty.
	Err error
}

// Preview returns the plans of a Service's groups, from the planner that
// [Syncer.Run] uses. It writes nothing.
func (s *Syncer) Preview(ctx context.Context, name types.NamespacedName) []GroupPlan {
	s.mu.Lock()
	defer s.mu.Unlock()
	svc := s.bindings.services[name]
	if svc == nil {
		return nil
	}
	unlocked := func(f func() error) error {
		s.mu.Unlock()
		defer s.mu.Lock()
		return f()
	}
	groups := slices.DeleteFunc(slices.Clone(svc.groups), func(g *group) bool { return g.Retired })
	plans := make([]GroupPlan, len(groups))
	for i, g := range groups {
		if g.view.have == nil {
			plans[i].Err = unlocked(func() error { return g.read(ctx) })
		}
	}
	s.bindings.claims.reviewIfLacking(svc)
	claimsErr := unlocked(func() error { _, err := s.bindings.claims.flush(ctx); return err })
	for i, g := range groups {
		p := &plans[i]
		if g.HoldsPods() {
			p.Err = cmp.Or(p.Err, claimsErr)
		}
		if p.Binding = g.Binding; p.Err != nil {
			continue
		}
		if g.refreshPlan(); g.balancer.needsQuota() {
			p.Err = unlocked(func() error { return g.balancer.refreshQuota(ctx) })
			g.refreshPlan()
		}
		g.inStep = true
		if p.Err == nil {
			p.Wanted, p.Register, p.Deregister = g.plan.wanted, g.plan.register, g.plan.deregister
		}
	}
	return plans
}
