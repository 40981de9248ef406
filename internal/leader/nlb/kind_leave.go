package nlb

import (
	"context"
	"errors"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
)

// Leave is [Manager.Delete] for a member of a shared load balancer. That goes with its last member, unless retain is set.
func (m *Manager) Leave(ctx context.Context, owner Owner, share Share, retain bool, bind BindGroups) Result {
	s, run := m.begin(m.recordedSpec(owner, share), bind)
	return m.endDeletion(s, run.End(m.leave(ctx, run, s, retain)))
}

func (m *Manager) leave(ctx context.Context, run *reconcile.Run, s *stack, retain bool) error {
	if err := m.observeFor(ctx, run, s, request{}); err != nil {
		return err
	}
	if err := (listenerKind{s}).observeList(ctx); err != nil {
		return err
	}
	d, last := s.desired, s.alone()
	if last && !retain {
		return m.delete(ctx, run, s)
	}
	own := m.record(d.owner)
	d.recorded = s.sparingNeighbours(own)
	if !run.Delete(ctx, leaveKind{s}) || !m.nodeRules.Withdraw(ctx, run, d.Adoption.NodeRules, nil) || !run.Done() {
		return nil
	}
	if own.LoadBalancer = ""; !m.noneHidden(run, s, own) || !m.nodeRules.DropTags(ctx, run, own.SharedTags) {
		return nil
	}
	if !last && len(s.neighbours) == 0 && s.mayBeOld() { // Nobody else would delete the load balancer.
		run.Await(polled("AWS is sure to show whether another Service has a listener"))
		return nil
	}
	if last {
		if run.Apply(ctx, retainKind{s}); !run.Done() {
			return nil
		}
		s.whole.Retained = true
		if err := m.cfg.Records.Put(ctx, d.Share.Owner.RecordKey(), s.whole); err != nil {
			return err
		}
	}
	return m.cfg.Records.Delete(ctx, d.owner.RecordKey())
}

// leaveKind takes all that is one member's off a shared load balancer.
type leaveKind struct{ *stack }

func (k leaveKind) Observe(ctx context.Context) error {
	return errors.Join(securityGroupKind(k).Observe(ctx), listenerKind(k).observeList(ctx))
}

func (leaveKind) Plan(*reconcile.Plan) {}

func (k leaveKind) PlanDelete(p *reconcile.Plan) {
	d := k.desired
	for _, l := range k.observed.listeners() {
		if claimant := k.claimant(l); l.holder == d.owner.Name && claimant != l.holder {
			p.Await(takenOver(claimant, l.port))
		}
	}
	if g := k.observed.securityGroup; g != nil {
		securityGroupKind(k).planRules(p, g, nil)
	}
	listenerKind(k).Plan(p)
	for i := range p.Steps {
		p.Steps[i].Essential = true
	}
	p.Add(k.bindGroups(nil))
	for _, g := range sortedValues(k.observed.groups) {
		p.Add(k.deleteTargetGroup(g))
	}
	if lb := k.observed.loadBalancer(); lb != nil {
		rest := slices.DeleteFunc(slices.Clone(lb.securityGroups), func(id string) bool { return slices.Contains(d.recorded.SecurityGroups, id) })
		if len(rest) > 0 && len(rest) < len(lb.securityGroups) { // AWS takes no load balancer's last group away.
			p.Add(loadBalancerKind(k).setSecurityGroups(lb, attachedGroups{rest, lb.privateLinkExempt}))
		}
	}
}
