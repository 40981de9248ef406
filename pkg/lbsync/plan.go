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

	members          int
	leftOut          map[Reason]int
	strays           []Target
	holding, warming bool
	recheck          time.Time
}

func (p plan) done() bool { return len(p.register) == 0 && len(p.deregister) == 0 }

// plan compares w, cut to fit room, with the group. A target in doubt is written again either way.
func (s *situation) plan(w wish, room room) plan {
	want := room.fit(w, s.policy.Local)
	p := plan{
		wanted: len(want), capped: len(want) < len(w.targets),
		members: w.members, leftOut: w.leftOut, strays: w.strays, holding: w.holding, warming: w.warming, recheck: w.recheck,
	}
	for t, c := range want {
		unregistrable := c.stopped && s.binding.Group.Type == Instances
		if (!c.registered || slices.Contains(s.doubt, t)) && !unregistrable {
			p.register = append(p.register, t)
		}
	}
	spare := room.total + w.foreign - len(s.have)
	if len(room.perZone) > 0 {
		spare = 0
	}
	drop := func(t Target) {
		if _, wanted := want[t]; wanted || !s.ours(t) {
			return
		}
		// A node that is held over is wanted only while it has a target. So that on a
		// former port stays until the new one is in, if there is room for both.
		moved := Target{Instance: t.Instance, Addr: t.Addr, Port: s.binding.NodePort}
		if c := want[moved]; c.heldOver && !c.registered && slices.Contains(p.register, moved) && len(p.register) <= spare {
			p.moving = true
		} else {
			p.deregister = append(p.deregister, t)
		}
	}
	for t := range s.have {
		drop(t)
	}
	for _, t := range s.doubt {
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
func (s *Syncer) situation(g *group) *situation {
	return &situation{
		now: time.Now(), fleet: &s.fleet,
		policy: g.service.policy, pods: g.service.pods, blindUntil: g.service.blindUntil,
		binding: g.Binding, ports: g.ownPorts(), unbound: g.Unbound, have: g.view.have, doubt: g.view.inDoubt(),
	}
}

// wishOf returns g's wish, which its siblings need too for their share of the quota.
func (s *Syncer) wishOf(g *group) *wish {
	if g.wish == nil || !g.wish.recheck.IsZero() && !time.Now().Before(g.wish.recheck) {
		g.wish = new(s.situation(g).wish())
	}
	return g.wish
}

// planGroup brings g.plan up to date.
func (s *Syncer) planGroup(g *group) {
	s.metrics.plans.Inc()
	g.plan = s.situation(g).plan(*s.wishOf(g), s.roomOf(g))
	g.planned = true
}

// replan has g's writer look again.
func (g *group) replan() {
	g.wish = nil
	g.wakeWriter.Kick()
}

// indifferentTo reports whether g holds just the nodes of its Service's pods, and none of them is among nodes.
func (g *group) indifferentTo(nodes []string) bool {
	p := g.plan
	atRest := g.inStep && p.done() && !g.Unbound && len(g.FormerPorts) == 0
	onlyMembers := p.members > 0 && p.wanted == p.members && len(g.view.have) == p.members && !p.capped
	return g.service.policy.EndpointsOnly && atRest && onlyMembers && g.wish != nil &&
		!slices.ContainsFunc(nodes, func(name string) bool { _, hasPods := g.service.pods[name]; return hasPods })
}

// replanService also wakes the groups that share a quota with the Service's.
func (s *Syncer) replanService(svc *service) {
	for _, g := range svc.groups {
		g.replan()
		s.promote(g)
		g.balancer.wakeIfCrowded()
	}
}

// promote lets a group that waits to register, or for its first read, move ahead, once it has a departure too.
func (s *Syncer) promote(g *group) {
	if g.requeueRead != nil && g.view.have == nil && s.lostPodNode(g.service) {
		g.requeueRead()
	}
	if g.requeue == nil {
		return
	}
	if s.planGroup(g); len(g.plan.deregister) > 0 {
		g.requeue()
	}
}
