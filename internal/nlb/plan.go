package nlb

import (
	"context"
	"fmt"
	"maps"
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
}

// surroundings is what a plan needs to know besides the Service's own resources.
type surroundings struct {
	// sharedGroup is the shared security group's ID, or "" if there is none.
	sharedGroup    string
	securityGroups map[string]*securityGroup
	// drained holds the retired groups whose connections have had their time.
	drained map[string]bool
}

// planSync orders its steps so that traffic never depends on a later one:
// access, then groups and their members, then listeners, then removals.
func planSync(want *desired, have *state, around surroundings, contested map[drift.Setting]bool) plan {
	p := planner{plan: plan{contested: contested}, want: want, have: have, surroundings: around}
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
func planDelete(have *state) plan {
	var p plan
	for _, lb := range have.balancers {
		p.addVital(deleteLoadBalancer{lb.name})
	}
	p.addVital(fillGroups{})
	for _, g := range sortedValues(have.groups) {
		p.add(deleteTargetGroup{g.name})
	}
	if have.securityGroup != nil {
		p.add(deleteSecurityGroup{have.securityGroup.name})
	}
	return p
}

func (p *planner) lbSetting(name string) drift.Setting {
	return drift.Setting{Kind: drift.LoadBalancer, Resource: "load balancer " + p.want.name, Name: name}
}

func (p *planner) ownSecurityGroup() {
	if !p.want.usesOwnGroup() {
		return
	}
	g := p.have.securityGroup
	if g == nil {
		g = &securityGroup{name: p.want.names.securityGroup()}
		p.addVital(createSecurityGroup{name: g.name, description: "Clients of the load balancer of Service " + p.want.Service, tags: p.want.tags()})
	}
	wanted := p.want.ingress()
	edit := editRules{group: g.name, tags: p.want.cluster.Tags(p.want.Service)}
	for _, w := range wanted {
		if p.due(ruleSetting(g.name, w), "allowed", g.has(w)) {
			edit.add = append(edit.add, w)
		}
	}
	for _, r := range g.rules {
		if r.ours() && !slices.Contains(wanted, r.permission) {
			edit.revoke = append(edit.revoke, r)
			// Noted so that the rule's absence is not taken for drift if it is wanted again.
			p.due(ruleSetting(g.name, r.permission), "absent", true)
		}
	}
	if len(edit.add)+len(edit.revoke) > 0 {
		p.add(edit)
	}
}

func ruleSetting(group string, p permission) drift.Setting {
	return drift.Setting{Kind: drift.SecurityGroup, Resource: "security group " + group, Name: "the rule " + p.String()}
}

func (p *planner) loadBalancer() {
	lb := p.have.loadBalancer()
	if lb == nil {
		lb = &loadBalancer{placement: p.wantedPlacement(), firewall: firewall{securityGroups: p.wantedSecurityGroups(nil)}}
		p.addVital(createLoadBalancer{name: p.want.name, scheme: p.want.Scheme, placement: lb.placement, securityGroups: lb.securityGroups, tags: p.want.tags()})
	}

	want := firewall{p.wantedSecurityGroups(lb.securityGroups), p.want.Access.PrivateLinkExempt}
	if p.due(p.lbSetting("its security groups"), fmt.Sprint(p.wantedSecurityGroups(nil), want.privateLinkExempt),
		slices.Equal(lb.securityGroups, want.securityGroups) && lb.privateLinkExempt == want.privateLinkExempt) {
		// A group that still lacks its rules must not take the place of one that admits the clients.
		awaits := ""
		if g := p.have.securityGroup; p.want.usesOwnGroup() && (g == nil || !slices.Contains(lb.securityGroups, g.id) && len(g.rules) == 0) {
			awaits = "its security group has its rules"
		}
		p.addAfter(awaits, setSecurityGroups{want})
	}

	if set := p.attributeChanges(p.lbSetting, p.want.Attributes, lb.attributes, p.want.recorded.Attributes, loadBalancerDefaults(p.want.Scheme)); len(set) > 0 {
		p.add(setLoadBalancerAttributes{set})
	}
}

// wantedSecurityGroups keeps those of attached that somebody else put there.
// It gives a group that does not exist yet by its name, for display.
func (p *planner) wantedSecurityGroups(attached []string) []string {
	own := p.want.names.securityGroup()
	if p.have.securityGroup != nil {
		own = p.have.securityGroup.id
	}
	shared := p.sharedGroup
	if shared == "" {
		shared = p.want.names.sharedGroup()
	}
	ids := slices.DeleteFunc(slices.Clone(attached), func(id string) bool {
		return id == own || id == shared || slices.Contains(p.want.recorded.SecurityGroups, id)
	})
	ids = append(ids, p.want.namedGroups...)
	if p.want.usesOwnGroup() {
		ids = append(ids, own)
	}
	if p.want.usesShared() {
		ids = append(ids, shared)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// attributeChanges returns what to send: the wanted attributes that differ, and
// the defaults of those that were once named. AWS has no way to unset one.
func (p *planner) attributeChanges(setting func(string) drift.Setting, want, have map[string]string, named []string, defaults map[string]string) map[string]string {
	set := map[string]string{}
	for _, key := range named {
		initial, known := defaults[key]
		if _, still := want[key]; known && !still && have != nil && p.due(setting(key), initial, have[key] == initial) {
			set[key] = initial
		}
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if p.due(setting(key), want[key], have[key] == want[key]) {
			set[key] = want[key]
		}
	}
	return set
}

func loadBalancerDefaults(scheme Scheme) map[string]string {
	return map[string]string{
		deletionProtection:                  "false",
		"load_balancing.cross_zone.enabled": "false",
		"access_logs.s3.enabled":            "false",
		"access_logs.s3.bucket":             "",
		"access_logs.s3.prefix":             "",
		"ipv6.deny_all_igw_traffic":         fmt.Sprint(scheme == Internal),
		"zonal_shift.config.enabled":        "false",
		"dns_record.client_routing_policy":  "any_availability_zone",
	}
}

func (p *planner) tags() {
	check := func(on tagged, have map[string]string) {
		edit := editTags{on: on, set: map[string]string{}}
		setting := func(key string) drift.Setting {
			return drift.Setting{Kind: drift.LoadBalancer, Resource: on.String(), Name: "the tag " + key}
		}
		for _, key := range slices.Sorted(maps.Keys(p.want.Tags)) {
			value, present := have[key]
			if p.due(setting(key), p.want.Tags[key], present && value == p.want.Tags[key]) {
				edit.set[key] = p.want.Tags[key]
			}
		}
		for _, key := range p.want.recorded.Tags {
			_, present := have[key]
			if _, still := p.want.Tags[key]; !still && p.due(setting(key), "absent", !present) {
				edit.remove = append(edit.remove, key)
			}
		}
		if len(edit.set)+len(edit.remove) > 0 {
			p.add(edit)
		}
	}
	if g := p.have.securityGroup; g != nil {
		check(tagged{SecurityGroup, g.name, g.id}, g.tags)
	}
	if lb := p.have.loadBalancer(); lb != nil {
		check(tagged{LoadBalancer, lb.name, lb.arn}, lb.tags)
	}
	for _, g := range sortedValues(p.have.groups) {
		check(tagged{TargetGroup, g.name, g.arn}, g.tags)
	}
	for _, l := range p.have.listeners() {
		if l.ours {
			check(tagged{Listener, fmt.Sprint(l.port, " of ", p.want.name), l.arn}, l.tags)
		}
	}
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
		p.addAfter(awaits, deleteSecurityGroup{g.name})
	}
}
