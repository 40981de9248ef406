package nodesg

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
)

// inheritedKind is the [reconcile.Kind] of an adopted load balancer's node rules.
//
// An LBC that is kept for Ingresses removes its rules once their bindings have gone, so none of
// them counts as enough. EC2 refuses a copy of a rule, so ours admit the same in two halves.
type inheritedKind struct {
	rulesKind
	Inherited
	needs  Needs
	except []string
}

func (k *inheritedKind) Plan(p *reconcile.Plan) {
	for _, g := range k.view.Groups.Sorted() {
		onNodes := slices.Contains(k.groups, g.ID)
		add, revoke := k.byAddress(g, k.needs, onNodes)
		if onNodes && k.Source != "" {
			add = k.byGroup(g)
		}
		// A rule that is in place is judged too, which is how its loss is told from its first making.
		for _, r := range g.Rules {
			if k.owns(r) || r.Description == AdoptedRule {
				p.Differs(r.Setting(g.ID), "allowed", true)
			}
		}
		add = slices.DeleteFunc(add, func(r securitygroup.Rule) bool { return !p.Differs(r.Setting(g.ID), "allowed", false) })
		k.planEdit(p, g, add, revoke)
	}
}

// planEdit makes every step essential: the LBC's rules may go only after ours, and a group only after the rules that name it.
func (k *inheritedKind) planEdit(p *reconcile.Plan, g *securitygroup.Group, add, revoke []securitygroup.Rule) {
	for _, r := range revoke {
		p.Dropping(r.Setting(g.ID))
	}
	if len(add)+len(revoke) > 0 {
		step := k.editRules(g, add, revoke)
		step.Essential = len(revoke) > 0 && len(k.groups) == 0
		p.Add(step)
	}
}

// byAddress returns the changes to the rules of g that admit addresses. It adds rules only onNodes.
func (i Inherited) byAddress(g *securitygroup.Group, needs Needs, onNodes bool) (add, revoke []securitygroup.Rule) {
	wanted := slices.Concat(needs.Clients, needs.Checks, needs.Idle)
	unwanted := func(r securitygroup.Rule) bool {
		inUse := needs.Moving && !slices.ContainsFunc(wanted, func(w securitygroup.Permission) bool { return r.Spans(w) && r.CIDR.Addr().Is4() == w.CIDR.Addr().Is4() })
		return i.owns(r) && !inUse && !slices.ContainsFunc(wanted, func(w securitygroup.Permission) bool { return w.Covers(r.Permission) })
	}
	kept := slices.DeleteFunc(slices.Clone(g.Rules), unwanted)
	need := func(description string, list ...securitygroup.Permission) {
		for _, w := range list {
			for _, part := range i.missing(kept, w) {
				r := securitygroup.Rule{Permission: part, Description: description}
				add, kept = append(add, r), append(kept, r)
			}
		}
	}
	if onNodes && i.Name != "" {
		need(clientRule+i.Name, needs.Clients...)
		for _, r := range add {
			if r.CIDR.Addr().Is4() && !covered(g.Rules, r.Permission) {
				need(mtuRule, securitygroup.Permission{Protocol: securitygroup.ICMP, From: 3, To: 4, CIDR: r.CIDR})
			}
		}
		need(checkRule+i.Name, needs.Checks...)
	}
	revoke = slices.DeleteFunc(slices.Clone(g.Rules), func(r securitygroup.Rule) bool { return !unwanted(r) })
	// The CCM leaves old rules for health checks behind. They admit no client, so they wait for another change.
	if len(wanted) > 0 && len(add) == 0 && !slices.ContainsFunc(revoke, func(r securitygroup.Rule) bool { return r.Description != checkRule+i.Name }) {
		return nil, nil
	}
	for _, mtu := range g.Rules {
		itsClients := func(r securitygroup.Rule) bool {
			return r.CIDR == mtu.CIDR && strings.HasPrefix(r.Description, clientRule)
		}
		if mtu.Description == mtuRule && slices.ContainsFunc(revoke, itsClients) && !slices.ContainsFunc(kept, itsClients) {
			revoke = slices.Insert(revoke, 0, mtu) // Once its clients' rules have gone, nothing ties it to this load balancer.
		}
	}
	return add, revoke
}

func covered(rules []securitygroup.Rule, p securitygroup.Permission) bool {
	return slices.ContainsFunc(rules, func(r securitygroup.Rule) bool { return r.Covers(p) })
}

func withoutLBCs(rules []securitygroup.Rule) []securitygroup.Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r securitygroup.Rule) bool { return r.Description == lbcRule })
}

// missing returns what must be added to rules, so that need is admitted whatever the LBC does,
// and whatever becomes of other load balancers. Their rules may be for a node port that has just changed hands.
func (i Inherited) missing(rules []securitygroup.Rule, need securitygroup.Permission) []securitygroup.Permission {
	lasting, parts := withoutLBCs(rules), []securitygroup.Permission{need}
	lasting = slices.DeleteFunc(lasting, func(r securitygroup.Rule) bool {
		return !i.owns(r) && (strings.HasPrefix(r.Description, clientRule) || strings.HasPrefix(r.Description, checkRule))
	})
	if need.CIDR.IsValid() && !need.CIDR.IsSingleIP() {
		lower, upper := need, need
		lower.CIDR, upper.CIDR = halves(need.CIDR)
		if securitygroup.Permissions(rules).Has(need) || covered(lasting, lower) && covered(lasting, upper) {
			parts = []securitygroup.Permission{lower, upper}
		}
	}
	return slices.DeleteFunc(parts, func(p securitygroup.Permission) bool {
		return covered(lasting, p) || securitygroup.Permissions(rules).Has(p)
	})
}

func halves(p netip.Prefix) (lower, upper netip.Prefix) {
	bytes := p.Masked().Addr().AsSlice()
	bytes[p.Bits()/8] |= 0x80 >> (p.Bits() % 8)
	second, _ := netip.AddrFromSlice(bytes)
	return netip.PrefixFrom(p.Masked().Addr(), p.Bits()+1), netip.PrefixFrom(second, p.Bits()+1)
}

// byGroup returns the rules that g needs to admit the load balancer's security group. The halves
// of the LBC's one rule serve all its load balancers, so the rules do not grow with their number.
func (k *inheritedKind) byGroup(g *securitygroup.Group) (add []securitygroup.Rule) {
	lasting := withoutLBCs(g.Rules)
	admit := func(source string, p securitygroup.Permission) {
		if p.Group = source; !covered(lasting, p) && !securitygroup.Permissions(g.Rules).Has(p) {
			r := securitygroup.Rule{Permission: p, Description: AdoptedRule}
			add, lasting = append(add, r), append(lasting, r)
		}
	}
	for _, need := range k.needs.Ports {
		need.Group = k.Source
		spare := need
		spare.Group = cmp.Or(k.Spare, k.Source)
		if covered(lasting, need) || covered(lasting, spare) {
			continue
		}
		switch i := slices.IndexFunc(g.Rules, func(r securitygroup.Rule) bool { return r.Covers(need) }); {
		case i < 0:
			if j := slices.IndexFunc(k.needs.Ranges, func(r securitygroup.Permission) bool { return r.Spans(need) }); j >= 0 {
				need = k.needs.Ranges[j]
			}
			admit(k.Source, need)
		case g.Rules[i].From < g.Rules[i].To:
			lower, upper := g.Rules[i].Permission, g.Rules[i].Permission
			lower.To, upper.From = lower.To-1, upper.To
			admit(k.Source, lower)
			admit(k.Source, upper)
		default: // One port has no halves.
			admit(spare.Group, need)
		}
	}
	return add
}

// PlanDelete keeps the LBC's rules, and its group, for as long as a load balancer of any type has that group.
func (k *inheritedKind) PlanDelete(p *reconcile.Plan) {
	others := slices.DeleteFunc(k.view.carriersOf(k.Source), func(lb LoadBalancer) bool { return slices.Contains(k.except, lb.ARN) })
	otherNLBs := slices.ContainsFunc(others, func(lb LoadBalancer) bool { return strings.Contains(lb.ARN, ":loadbalancer/net/") })
	for _, g := range k.view.Groups.Sorted() {
		_, revoke := k.byAddress(g, Needs{}, false)
		for _, r := range g.Rules {
			ours := r.Description == AdoptedRule && (r.Group == k.Spare || r.Group == k.Source && !otherNLBs)
			if r.Group != "" && (ours || r.Description == lbcRule && r.Group == k.Source && len(others) == 0) {
				revoke = append(revoke, r)
			}
		}
		k.planEdit(p, g, nil, revoke)
	}
	if g := k.view.Groups[k.Source]; g != nil && len(others) == 0 && k.view.cluster.IsLBCBackend(g.Tags) {
		// A group that somebody else's rule names is the LBC's own, and holds no Service back.
		if holders := k.view.Groups.Holders(g); len(holders) == 0 {
			p.Add(k.editor(g.ID).Delete(g, nil))
		}
	}
}
