package nlb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// action is one change to AWS, as data. It names resources rather than holds
// their ARNs, so that it can be planned before they exist.
type action interface {
	change() report.Change
	// apply makes the change, and notes its effect in the run's state.
	apply(context.Context, *run) error
}

// step is an action in its place in a plan.
type step struct {
	action
	// vital is true if no later step may be taken until this one has been.
	vital bool
	// awaits, if not empty, is what must happen first.
	awaits string
}

// What steps wait for, worded to follow "after" and "until".
const (
	provisioned   = "AWS has provisioned the load balancer"
	draining      = "its connections have drained"
	offIPv6       = "the listeners have moved to IPv4 targets"
	switched      = "the address type has been switched"
	listenerMade  = "the listener has been made"
	listenerGone  = "the old listener has been deleted"
	listenerMoved = "the listener has moved"
)

// setting is something that the agent keeps at a value.
type setting struct {
	drift.Setting
	want  string
	right bool
}

// plan is the way from what a Service has to what it asks for.
type plan struct {
	steps    []step
	settings []setting
	warnings []report.Warning
	// contested settings are left as they are.
	contested map[drift.Setting]bool
}

func (p *plan) add(a action) { p.steps = append(p.steps, step{action: a}) }

func (p *plan) addVital(a action) { p.steps = append(p.steps, step{action: a, vital: true}) }

func (p *plan) addAfter(awaits string, a action) {
	p.steps = append(p.steps, step{action: a, awaits: awaits})
}

// due notes a setting, and reports whether it is to be written.
func (p *plan) due(s drift.Setting, want any, right bool) bool {
	p.settings = append(p.settings, setting{s, fmt.Sprint(want), right})
	return !right && !p.contested[s]
}

func (p *plan) changes() []report.Change {
	var all []report.Change
	for _, s := range p.steps {
		if _, internal := s.action.(fillGroups); internal {
			continue
		}
		c := s.change()
		if s.awaits != "" {
			c.Detail = strings.TrimPrefix(c.Detail+", after "+s.awaits, ", ")
		}
		all = append(all, c)
	}
	return all
}

// planner plans for one Service. It has no client and no clock.
type planner struct {
	plan
	want *desired
	have *state
	surroundings
	room room
}

// surroundings is what a plan needs to know besides the Service's own resources.
type surroundings struct {
	// sharedGroup is the shared security group's ID, or "" if there is none.
	sharedGroup    string
	securityGroups map[string]*securityGroup
	// holders names what keeps the Service's own security group from being deleted.
	holders []string
	// drained holds the retired groups whose connections have had their time.
	drained map[string]bool
}

// planSync orders its steps so that traffic never depends on a later one:
// access, then groups and their members, then listeners, then removals.
func planSync(want *desired, have *state, around surroundings, contested map[drift.Setting]bool) plan {
	p := planner{plan: plan{contested: contested}, want: want, have: have, surroundings: around}
	p.room = p.listenerRoom()
	p.ownSecurityGroup()
	p.loadBalancer()
	p.targetGroups()
	p.placement()
	p.listeners()
	p.tags()
	p.leftovers()
	return p.plan
}

// planDelete starts with the load balancer, so that under deletion protection nothing is taken from it.
func planDelete(have *state, f firewalls) plan {
	var p plan
	for _, lb := range have.balancers {
		p.addVital(deleteLoadBalancer{lb.name})
	}
	p.addVital(fillGroups{})
	for _, g := range sortedValues(have.groups) {
		p.add(deleteTargetGroup{g.name})
	}
	if have.securityGroup != nil {
		p.add(removal(have.securityGroup, f.holders(have.securityGroup)))
	}
	return p
}

func (p *planner) leftovers() {
	for _, g := range sortedValues(p.have.groups) {
		switch {
		case p.want.wantsGroup(g.name):
		case slices.ContainsFunc(p.have.listeners(), func(l *listener) bool { return !l.ours && l.uses(g.name) }):
		case p.drained[g.name]:
			p.add(deleteTargetGroup{g.name})
		default:
			p.addAfter(draining, deleteTargetGroup{g.name})
		}
	}
	if g := p.have.securityGroup; g != nil && !p.want.usesOwnGroup() {
		awaits := ""
		if lb := p.have.loadBalancer(); lb != nil && slices.Contains(lb.securityGroups, g.id) {
			awaits = "the load balancer has let go of it"
		}
		p.addAfter(awaits, removal(g, p.holders))
	}
}
