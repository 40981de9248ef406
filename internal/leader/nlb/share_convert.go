package nlb

import (
	"cmp"
	"context"
	"time"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// WouldMove refuses a change that would give a Service another load balancer. now and asked describe the two.
func WouldMove(now, asked string) error {
	return report.Refuse("NeedsReplacement",
		"the Service is on %s, and %s now asks for %s, which has another DNS name; undo the change, or make a second Service with it, move the clients to that, and delete this one",
		now, keys.SharedLoadBalancer, asked)
}

// Convert makes a Service's own load balancer the shared one, with one tag. It calls
// first just before that. If there is none after all, it clears away what was made for one.
func (m *Manager) Convert(ctx context.Context, owner Owner, share Share, frame Frame, first func(context.Context) error) Result {
	s, run := m.begin(m.recordedSpec(owner, Share{}), nil)
	return m.end(s, run.End(m.convert(ctx, run, s, share, frame, first)), Updating)
}

func (m *Manager) convert(ctx context.Context, run *reconcile.Run, s *stack, share Share, frame Frame, first func(context.Context) error) error {
	if err := m.observe(ctx, s, true); err != nil {
		return err
	}
	owner := s.desired.owner
	own, whole, lb := m.record(owner), m.record(share.Owner), s.observed.loadBalancer()
	switch {
	case lb != nil && lb.name != whole.LoadBalancer && (frame.Exists || !frame.Alone || owner.Namespace() != share.Owner.Namespace()):
		return WouldMove("NLB "+lb.name, share.Owner.String())
	case lb != nil:
		own.LoadBalancer, own.Membership.Of = lb.name, share.Owner.Name
		whole.LoadBalancer, whole.Adoption = lb.name, Adoption{Rules: own.Adoption.Rules, NodeRules: own.Adoption.NodeRules}
		if g := s.observed.securityGroup; g != nil {
			whole.Adoption.SecurityGroup = g.ID
		}
		if err := m.cfg.Records.Write(ctx, map[string]*Record{owner.RecordKey(): &own, share.Owner.RecordKey(): &whole}); err != nil {
			return err
		}
		if err := first(ctx); err != nil || !run.Apply(ctx, claimKind{s}, convertKind{s, share.Owner}) || !run.Done() {
			return err
		}
		m.passOn(s, share.Owner)
	case frame.Exists && own.LoadBalancer == whole.LoadBalancer: // only the last write is missing
	case m.mayBeHidden(s, own.LoadBalancer):
		run.Await(m.proofOf(s, own.LoadBalancer))
	default:
		run.Delete(ctx, securityGroupKind{s})
	}
	if own.LoadBalancer = ""; !run.Done() {
		return nil
	}
	return m.cfg.Records.Put(ctx, owner.RecordKey(), own)
}

// passOn gives the new owner what is known of the load balancer, since reads may not show its tag yet.
func (m *Manager) passOn(s *stack, to Owner) {
	c := s.cache
	c.history.LastCreate = settle.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	c.changed, m.owners[to] = nil, c
	delete(m.owners, s.desired.owner)
}

// convertKind is the tag that names the load balancer's owner.
type convertKind struct {
	*stack
	to Owner
}

func (convertKind) Observe(context.Context) error { return nil }

func (convertKind) PlanDelete(*reconcile.Plan) {}

func (k convertKind) Plan(p *reconcile.Plan) {
	if lb := k.observed.loadBalancer(); lb.tags[keys.ServiceTag] != k.to.Name {
		p.Add(k.taggedBalancer(lb).edit(reconcile.TagEdit{Set: map[string]string{keys.ServiceTag: k.to.Name}}))
	}
}

// elsewhere returns the owner of a shared load balancer that uses this Service's groups and is not the one
// that it asks for, or the zero Owner. That takes the place of a [Membership] that has been lost.
func (s *stack) elsewhere() (found Owner) {
	for _, lb := range s.account.balancers {
		owner := ServiceOwner(lb.tags[keys.ServiceTag])
		if !owner.Shared() || owner == s.desired.Share.Owner || s.desired.cluster.Owns(lb.tags, owner.Name) != keys.Ours {
			continue
		}
		for _, g := range s.observed.groups {
			if g.balancer == lb.arn {
				found = cmp.Or(found, owner)
			}
		}
	}
	return found
}

// recallMembership is for a deletion. It reports whether it has found one, with which the caller must begin again.
func (m *Manager) recallMembership(ctx context.Context, run *reconcile.Run, s *stack) bool {
	r, owner := m.record(s.desired.owner), s.elsewhere()
	if r.Membership.Of != "" || owner.Name == "" {
		return false
	}
	r.Membership.Of = owner.Name
	run.Fail(m.cfg.Records.Put(ctx, s.desired.owner.RecordKey(), r))
	run.Await(reconcile.Wait{Until: "the Service has left " + owner.String(), Poll: time.Second})
	return true
}

// avoidSharedNames is for a Service whose namesake's load balancer has become a shared one.
func (d *desired) avoidSharedNames(account *survey) {
	for !d.shared() {
		lb := account.balancers[d.loadBalancerName()]
		g := account.Groups.Named(d.securityGroupName())
		if (lb == nil || !ServiceOwner(lb.tags[keys.ServiceTag]).Shared()) && (g == nil || !ServiceOwner(g.Tags[keys.ServiceTag]).Shared()) {
			return
		}
		d.generation++
		d.name = cmp.Or(d.Name, d.loadBalancerName())
	}
}
