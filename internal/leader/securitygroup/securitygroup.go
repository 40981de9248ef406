// Package securitygroup reads a VPC's security groups, and makes the steps that
// change them. It serves a load balancer's own group, the group that all load
// balancers share, and the nodes' groups.
package securitygroup

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/drift"
)

// Protocol is a rule's protocol, as EC2 spells it.
type Protocol string

// The protocols.
const (
	AllProtocols Protocol = "-1"
	TCP          Protocol = "tcp"
	UDP          Protocol = "udp"
	ICMP         Protocol = "icmp"
	ICMPv6       Protocol = "icmpv6"
)

// Permission admits a range of ports, or for ICMP a type and a code, from one source.
type Permission struct {
	Protocol Protocol
	From, To int32

	// One of these is the source.
	CIDR              netip.Prefix
	PrefixList, Group string
}

// Port returns the permission for one port, with no source yet.
func Port(protocol Protocol, port int32) Permission {
	return Permission{Protocol: protocol, From: port, To: port}
}

// Spans reports whether p admits all the ports that q does, whatever their sources.
func (p Permission) Spans(q Permission) bool {
	return p.Protocol == AllProtocols || p.Protocol == q.Protocol && p.From <= q.From && q.To <= p.To
}

// Covers reports whether p admits all that q does.
func (p Permission) Covers(q Permission) bool {
	sameSource := p.PrefixList == q.PrefixList && p.Group == q.Group
	return p.Spans(q) && sameSource && (p.CIDR == q.CIDR || p.CIDR.Bits() <= q.CIDR.Bits() && p.CIDR.Contains(q.CIDR.Addr()))
}

func (p Permission) String() string {
	source := p.PrefixList + p.Group
	if p.CIDR.IsValid() {
		source = p.CIDR.String()
	}
	switch {
	case p.Protocol == ICMP || p.Protocol == ICMPv6:
		return fmt.Sprintf("%s type %d from %s", p.Protocol, p.From, source)
	case p.From == p.To:
		return fmt.Sprintf("%s %d from %s", p.Protocol, p.From, source)
	}
	return fmt.Sprintf("%s %d-%d from %s", p.Protocol, p.From, p.To, source)
}

// Setting names p, on the group with that name or ID, for the drift guard.
func (p Permission) Setting(group string) drift.Setting {
	return drift.Setting{Kind: drift.SecurityGroup, Resource: Resource(group), Name: "the rule " + p.String()}
}

// Resource is how plans and messages refer to the group with that name or ID.
func Resource(group string) string { return "security group " + group }

// Rule is an inbound rule.
type Rule struct {
	Permission
	// ID is known only for a rule with the cluster's tags.
	ID          string
	Description string
}

// Rules returns new rules for permissions.
func Rules(permissions []Permission) (rules []Rule) {
	for _, p := range permissions {
		rules = append(rules, Rule{Permission: p})
	}
	return rules
}

// Ours reports whether the agent made r, and so may remove it.
func (r Rule) Ours() bool { return r.ID != "" }

// Permissions returns what rules admit.
func Permissions(rules []Rule) sets.Set[Permission] {
	all := make(sets.Set[Permission], len(rules))
	for _, r := range rules {
		all.Insert(r.Permission)
	}
	return all
}

// Group is a security group.
type Group struct {
	ID, Name string
	Tags     map[string]string
	Rules    []Rule
	// JustMade is true until a read has shown the group, since EC2 and ELB may deny that it exists.
	JustMade bool
	// Outbound holds its outbound rules, with the destination in place of the source.
	Outbound []Permission
}

// Groups are those of one VPC, by ID.
type Groups map[string]*Group

// Sorted returns the groups in the order of their IDs.
func (all Groups) Sorted() []*Group {
	return slices.SortedFunc(maps.Values(all), func(a, b *Group) int { return cmp.Compare(a.ID, b.ID) })
}

// Named returns the group with that name, or nil.
func (all Groups) Named(name string) *Group {
	for _, g := range all {
		if g.Name == name {
			return g
		}
	}
	return nil
}

// Holders describes the rules, made by others, that refer to g. EC2 refuses to
// delete such a group, and does not say what holds it.
func (all Groups) Holders(g *Group) []string {
	var holders []string
	for _, other := range all.Sorted() {
		inbound := slices.ContainsFunc(other.Rules, func(r Rule) bool { return r.Group == g.ID && !r.Ours() })
		outbound := slices.ContainsFunc(other.Outbound, func(p Permission) bool { return p.Group == g.ID })
		if other.ID != g.ID && (inbound || outbound) {
			holders = append(holders, fmt.Sprintf("a rule of security group %s (%s)", other.ID, other.Name))
		}
	}
	return holders
}
