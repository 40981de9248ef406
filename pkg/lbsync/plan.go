package lbsync

import (
	"cmp"
	"slices"
	"time"
)

// plan is what one group needs.
type plan struct {
	// register and deregister are sorted.
	register, deregister []Target
	// wanted counts the targets of ours that the group should hold.
	wanted int
	// capped is true if the quota keeps members out.
	capped bool
	// moving is true if a target stays on a former node port for now.
	moving bool

	membership
}

func (p plan) done() bool { return len(p.register) == 0 && len(p.deregister) == 0 }

// plan compares w, cut to fit room, with the group. A target in doubt is written again either way.
func (in *planInput) plan(desired desiredTargets, share quotaShare) plan {
	want := share.selectTargets(desired, in.policy.Local)
	p := plan{wanted: len(want), capped: len(want) < len(desired.targets), membership: desired.membership}
	for t, c := range want {
		unregistrable := c.stopped && in.binding.Group.Type == Instances
		if (!c.registered || slices.Contains(in.inDoubt, t)) && !unregistrable {
			p.register = append(p.register, t)
		}
	}
	spare := share.total + desired.foreign - len(in.have)
	if len(share.perZone) > 0 {
		spare = 0
	}
	drop := func(t Target) {
		if _, wanted := want[t]; wanted || !in.ours(t) {
			return
		}
		// A node that is held over is wanted only while it has a target. So that on a
		// former port stays until the new one is in, if there is room for both.
		moved := t.onPort(in.binding.NodePort)
		if c := want[moved]; c.retained && !c.registered && slices.Contains(p.register, moved) && len(p.register) <= spare {
			p.moving = true
		} else {
			p.deregister = append(p.deregister, t)
		}
	}
	for t := range in.have {
		drop(t)
	}
	for _, t := range in.inDoubt {
		drop(t)
	}
	slices.SortFunc(p.register, compareTargets)
	slices.SortFunc(p.deregister, compareTargets)
	p.deregister = slices.Compact(p.deregister)

	// Where the quota forbids adding before removing, add what fits and the rest afterwards.
	if len(p.deregister) > 0 && len(p.register) > spare {
		p.register = p.register[:max(spare, 0)]
	}
	return p
}

func compareTargets(a, b Target) int {
	return cmp.Or(cmp.Compare(a.Instance, b.Instance), a.Addr.Compare(b.Addr), cmp.Compare(a.Port, b.Port))
}

// situation gathers what decides g.
func (g *group) planInput() *planInput {
	return &planInput{
		now: time.Now(), index: &g.nodes.index,
		policy: g.service.policy, pods: g.service.pods, lingerUntil: g.service.lingerUntil,
		binding: g.Binding, ports: g.ownPorts(), unbound: g.Unbound, have: g.view.have, inDoubt: g.view.inDoubt(),
	}
}

func (g *group) currentDesired() *desiredTargets {
	if g.desired.outOfDate() {
		g.desired = new(g.planInput().desired())
	}
	return g.desired
}

// refreshPlan brings g.plan up to date.
func (g *group) refreshPlan() {
	g.metrics.plans.Inc()
	in := g.planInput()
	if g.desired.outOfDate() {
		g.desired = new(in.desired())
	}
	g.plan, g.planned = in.plan(*g.desired, g.balancer.shareOf(g)), true
}

// replan has g's writer look again.
func (g *group) replan() {
	g.desired = nil
	g.wakeWriter.Kick()
}

// unaffectedBy reports whether g holds just the nodes of its Service's pods, and none of them is among nodes.
func (g *group) unaffectedBy(nodes []string) bool {
	p := g.plan
	atRest := g.inStep && p.done() && !g.Unbound && len(g.FormerPorts) == 0
	onlyMembers := p.members > 0 && p.wanted == p.members && len(g.view.have) == p.members && !p.capped
	return g.service.policy.EndpointsOnly && atRest && onlyMembers && g.desired != nil &&
		!slices.ContainsFunc(nodes, func(name string) bool { _, hasPods := g.service.pods[name]; return hasPods })
}

// replan also wakes the groups that share a quota with the Service's.
func (svc *service) replan() {
	for _, g := range svc.groups {
		g.replan()
		g.raisePriority()
		g.balancer.wakeIfNearQuota()
	}
}

// promote lets a group that waits to register, or for its first read, move ahead, once it has a departure too.
func (g *group) raisePriority() {
	if g.requeueRead != nil && g.view.have == nil && g.lostPodNode() {
		g.requeueRead()
	}
	if g.requeue == nil {
		return
	}
	if g.refreshPlan(); len(g.plan.deregister) > 0 {
		g.requeue()
	}
}
