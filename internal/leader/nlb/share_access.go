package nlb

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// This file keeps the members of a shared load balancer from opening or breaking each other's ports.

// The reasons of refusals that another member's edit can end.
const (
	SettingConflict  = "SettingConflict"
	GroupOpensOthers = "GroupOpensOthers"
	TooManyListeners = "TooManyListeners"
)

func isICMP(p securitygroup.Permission) bool {
	return p.Protocol == securitygroup.ICMP || p.Protocol == securitygroup.ICMPv6
}

// sharedRules returns what the one security group is to admit for this member, and tells which of its
// rules are this member's to remove. A rule belongs to the Service that its port leads to.
func (s *stack) sharedRules(g *securitygroup.Group, asked []securitygroup.Permission) (wanted []securitygroup.Permission, mine func(securitygroup.Rule) bool) {
	d := s.desired
	holds := func(port int32) bool {
		l := s.observed.listener(port)
		if l == nil {
			return slices.Contains(d.membership.Holds, port)
		}
		return (l.ours || l.incoming) && !s.leadsToAnother(l)
	}
	takes := func(port int32) bool { l := s.observed.listener(port); return l != nil && (l.ours || s.readyToTake(l)) }
	admitted := securitygroup.Permissions(g.Rules).UnsortedList()
	coveredBy := func(all []securitygroup.Permission, p securitygroup.Permission) bool {
		return slices.ContainsFunc(all, func(other securitygroup.Permission) bool { return other.Covers(p) })
	}
	// While a listener moves, its port admits only the clients that both Services do.
	for _, p := range asked {
		if !isICMP(p) && (holds(p.From) || takes(p.From) && coveredBy(admitted, p)) {
			wanted = append(wanted, p)
		}
	}
	for _, r := range g.Rules {
		if !isICMP(r.Permission) && !holds(r.From) && takes(r.From) && !slices.Contains(wanted, r.Permission) && (coveredBy(asked, r.Permission) || !d.usesOwnGroup()) {
			wanted = append(wanted, r.Permission)
		}
	}
	ownsPort := func(r securitygroup.Rule) bool {
		unused := s.observed.listener(r.From) == nil && !slices.ContainsFunc(slices.Collect(maps.Keys(s.members)), func(name string) bool {
			return name != d.owner.Name && s.wants(name, r.From)
		})
		return holds(r.From) || takes(r.From) || unused
	}
	// The rules for ICMP have no port, and stay for as long as any port admits their source.
	inUse := func(icmp securitygroup.Permission) bool {
		return slices.ContainsFunc(wanted, func(p securitygroup.Permission) bool { return p.CIDR == icmp.CIDR }) ||
			slices.ContainsFunc(g.Rules, func(r securitygroup.Rule) bool { return r.CIDR == icmp.CIDR && !isICMP(r.Permission) && !ownsPort(r) })
	}
	for _, p := range asked {
		if isICMP(p) && inUse(p) {
			wanted = append(wanted, p)
		}
	}
	return wanted, func(r securitygroup.Rule) bool {
		if isICMP(r.Permission) {
			return !inUse(r.Permission)
		}
		return ownsPort(r)
	}
}

// checkNeighbours refuses what would harm another member, or would leave this one open through another's doing.
func (s *stack) checkNeighbours() error {
	lb := s.observed.loadBalancer()
	if lb == nil {
		return nil
	}
	return cmp.Or(s.checkSwitch(lb), s.checkNamedGroups(lb), s.checkRoom(lb))
}

func (s *stack) checkSwitch(lb *loadBalancer) error {
	d := s.desired
	if lb.addressType == d.AddressType {
		return nil
	}
	for _, l := range s.observed.listeners() {
		isIPv6 := func(name string) bool { g := s.observed.others[name]; return g != nil && g.family == lbsync.IPv6 }
		var harm string
		switch {
		case l.ours || l.holder == "":
			continue
		case l.protocol.carriesUDP():
			harm = "carries UDP, which AWS moves to another family only with a new listener"
		case slices.ContainsFunc(l.groups(), isIPv6):
			harm = "has IPv6 targets"
		case len(lb.securityGroups) == 0 && d.AddressType == DualStack && s.members[l.holder].Restricted:
			harm = "has source ranges, which translated clients would bypass on an NLB with no security group"
		default:
			continue
		}
		return report.Refuse(SettingConflict, "%sip-address-type would make %s %s, but port %d of Service %s %s; undo the change, or change that Service first",
			keys.AWSPrefix, d.Share.Owner, d.AddressType, l.port, l.holder, harm)
	}
	return nil
}

// checkNamedGroups is needed because a load balancer's security groups apply to all its ports.
func (s *stack) checkNamedGroups(lb *loadBalancer) error {
	d := s.desired
	for _, l := range s.observed.listeners() {
		for _, id := range d.namedGroups {
			theirsToo := slices.Contains(s.neighbours[l.holder].SecurityGroups, id)
			if !l.ours && !l.incoming && l.holder != "" && !theirsToo && !slices.Contains(lb.securityGroups, id) && admitsPort(s.account.Groups[id], l.port) {
				return report.Refuse(GroupOpensOthers, "security group %s admits clients to port %d, which on %s is that of Service %s; narrow the group to this Service's ports",
					id, l.port, d.Share.Owner, l.holder)
			}
		}
	}
	for _, id := range lb.securityGroups {
		own := s.observed.securityGroup
		if own != nil && own.ID == id || slices.Contains(d.namedGroups, id) || slices.Contains(d.recorded.SecurityGroups, id) || d.usesOwnGroup() && !d.Restricted() {
			continue
		}
		if ports := d.portsWhere(func(l listenerSpec) bool { return admitsPort(s.account.Groups[id], l.port.Number) }); ports != "" {
			return report.Refuse(GroupOpensOthers, "%s has security group %s, which admits clients to %s whatever this Service says; narrow that group, or name it in %sextra-security-groups to accept that",
				d.Share.Owner, id, ports, keys.AWSPrefix)
		}
	}
	return nil
}

func admitsPort(g *securitygroup.Group, port int32) bool {
	return g != nil && slices.ContainsFunc(g.Rules, func(r securitygroup.Rule) bool {
		return r.Spans(securitygroup.Port(securitygroup.TCP, port)) || r.Spans(securitygroup.Port(securitygroup.UDP, port))
	})
}

// checkRoom is [Spec.checkAccess] and [Spec.checkRuleCount] for all members together.
func (s *stack) checkRoom(lb *loadBalancer) error {
	d := s.desired
	if groups := (loadBalancerKind{s}).desiredSecurityGroups(lb.securityGroups); len(groups) > maxSecurityGroups {
		return unsupported("with those of this Service, %s would have %d security groups, but an NLB takes %d; name fewer", d.Share.Owner, len(groups), maxSecurityGroups)
	}
	g := s.observed.securityGroup
	if g == nil || !d.usesOwnGroup() {
		return nil
	}
	counts := map[bool]int{} // by whether they are IPv6
	wanted, mine := s.sharedRules(g, d.ingress())
	for p := range securitygroup.Permissions(slices.DeleteFunc(slices.Clone(g.Rules), mine)).Insert(wanted...) {
		counts[isIPv6(p.CIDR)]++
	}
	if most := max(counts[true], counts[false]); most > maxRules {
		return unsupported("with this Service's source ranges, the security group of %s would need %d rules of one family, but it holds 60 by default and %d at most; use fewer ranges, or another NLB",
			d.Share.Owner, most, maxRules)
	}
	return nil
}

// sparingNeighbours leaves out of a member's record the security groups that another still names, so that they stay attached.
func (n neighbourhood) sparingNeighbours(r Record) Record {
	for _, theirs := range n.neighbours {
		r.SecurityGroups = slices.DeleteFunc(slices.Clone(r.SecurityGroups), func(id string) bool { return slices.Contains(theirs.SecurityGroups, id) })
	}
	return r
}
