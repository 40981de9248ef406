package nlb

import (
	"context"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
)

// Retain marks an owner's load balancer as retained, in place of deleting it. A later sync of the
// same owner takes it up again. The caller takes the targets out.
func (m *Manager) Retain(ctx context.Context, owner Owner) Result {
	s, run := m.begin(m.recordedSpec(owner, Share{}), nil)
	return m.endDeletion(s, run.End(m.retain(ctx, run, s)))
}

func (m *Manager) retain(ctx context.Context, run *reconcile.Run, s *stack) error {
	if err := m.observeFor(ctx, run, s, request{}); err != nil || m.recallMembership(ctx, run, s) {
		return err
	}
	d, r := s.desired, m.record(s.desired.owner)
	if s.observed.loadBalancer() == nil && m.mayBeHidden(s, r.LoadBalancer) {
		run.Await(m.proofOf(s, r.LoadBalancer))
		return nil
	}
	run.Apply(ctx, claimKind{s}, retainKind{s})
	// Rules that admit clients by their addresses would open the node ports of whichever Service gets them next.
	if d.Adoption.NodeRules.Name != "" {
		m.nodeRules.Withdraw(ctx, run, d.Adoption.NodeRules, nil)
	}
	if !run.Done() {
		return nil
	}
	r.Retained = true
	return m.cfg.Records.Put(ctx, d.owner.RecordKey(), r)
}

// retainKind is the tag that marks a load balancer as retained, which it has only while it has no Service.
type retainKind struct{ *stack }

func (retainKind) Observe(context.Context) error { return nil }

func (retainKind) PlanDelete(*reconcile.Plan) {}

func (k retainKind) Plan(p *reconcile.Plan) {
	lb := k.observed.loadBalancer()
	if lb == nil {
		return
	}
	switch r, marked := k.taggedBalancer(lb), lb.tags[keys.RetainedTag] != ""; {
	case k.desired.deleting() && !marked:
		p.Add(r.edit(reconcile.TagEdit{Set: map[string]string{keys.RetainedTag: "true"}}))
	case !k.desired.deleting() && marked:
		p.Add(r.edit(reconcile.TagEdit{Remove: []string{keys.RetainedTag}}))
	}
}
