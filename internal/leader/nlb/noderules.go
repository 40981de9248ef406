package nlb

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Kubernetes' default range of node ports. One rule opens all of it, however many Services there are.
const firstNodePort, lastNodePort = 30000, 32767

// Footprint sums up all that load balancers depend on in nodes: their zones and
// sets of security groups. While it stays the same, no Service needs a sync.
func Footprint(nodes []lbsync.Instance) string {
	seen := map[string]bool{}
	for _, n := range nodes {
		seen[n.Zone] = true
		for _, groups := range n.SecurityGroups {
			seen[strings.Join(groups, "+")] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(seen)), " ")
}

// nodePorts returns what the load balancer must reach on each node; the source is left out.
func (s Spec) nodePorts() []permission {
	span := func(protocol string, port int32) permission {
		return permission{protocol: protocol, from: min(port, firstNodePort), to: max(port, lastNodePort)}
	}
	var all []permission
	for _, p := range s.Ports {
		all = append(all, span(strings.ToLower(string(p.Protocol)), p.NodePort))
	}
	for _, l := range s.listeners() {
		number, err := strconv.ParseInt(s.healthCheck(l).Port, 10, 32)
		switch port := int32(number); {
		case err != nil: // the traffic port
		case port == s.HealthCheckNodePort || firstNodePort <= port && port <= lastNodePort:
			all = append(all, span(tcp, port))
		default:
			all = append(all, permission{protocol: tcp, from: port, to: port})
		}
	}
	return widest(all)
}

// widest folds the rules over the node port range into one for each protocol.
// So a cluster with another range has one rule that grows, not one a Service.
func widest(all []permission) []permission {
	var folded []permission
	for _, p := range all {
		i := slices.IndexFunc(folded, func(q permission) bool { return q == p || q.protocol == p.protocol && q.isRange() && p.isRange() })
		if i < 0 {
			folded = append(folded, p)
		} else {
			folded[i].from, folded[i].to = min(folded[i].from, p.from), max(folded[i].to, p.to)
		}
	}
	slices.SortFunc(folded, func(a, b permission) int {
		return cmp.Or(cmp.Compare(a.protocol, b.protocol), cmp.Compare(a.from, b.from))
	})
	return folded
}

func (p permission) isRange() bool { return p.from < p.to }

// firewalls is the VPC's security groups, seen from the group that all our load balancers share.
type firewalls struct {
	cluster keys.Cluster
	account *survey
	groups  map[string]*securityGroup // by ID
	shared  *securityGroup            // nil if there is none
}

// fromShared returns the rules of g that admit the shared group.
func (f firewalls) fromShared(g *securityGroup) []rule {
	return slices.DeleteFunc(slices.Clone(g.rules), func(r rule) bool { return f.shared == nil || r.group != f.shared.id })
}

// nodeGroups returns the IDs of the groups that take the rules, and tells of the nodes that have none.
func (f firewalls) nodeGroups(nodes []lbsync.Instance) (chosen map[string]bool, warnings []report.Warning) {
	chosen = map[string]bool{}
	seen := map[string]bool{}
	for _, n := range slices.SortedFunc(slices.Values(nodes), func(a, b lbsync.Instance) int { return cmp.Compare(a.Node, b.Node) }) {
		for _, ids := range n.SecurityGroups {
			list := strings.Join(ids, ", ")
			if seen[list] || len(ids) == 0 || n.VPC != "" && n.VPC != f.cluster.VPC {
				continue
			}
			seen[list] = true
			if id := f.choose(ids); id != "" {
				chosen[id] = true
				continue
			}
			warnings = append(warnings, report.Warn("NodeSecurityGroupUnknown",
				"node %s, like any other with the security groups %s, gets no rule that admits the NLB, since none of them is tagged for the cluster; run: aws ec2 create-tags --resources %s --tags Key=%s,Value=shared",
				n.Node, list, ids[0], keys.KubernetesClusterTagPrefix+f.cluster.Name))
		}
	}
	return chosen, warnings
}

// choose returns the one of an interface's groups that takes the rules, or "".
func (f firewalls) choose(ids []string) string {
	if len(ids) == 1 {
		return ids[0]
	}
	var tagged, open []string
	for _, id := range slices.Sorted(slices.Values(ids)) {
		g := f.groups[id]
		if g == nil {
			continue
		}
		isTagged, isOpen := slices.Contains(keys.TaggedClusters(g.tags), f.cluster.Name), len(f.fromShared(g)) > 0
		switch {
		case isTagged && isOpen:
			return id
		case isTagged:
			tagged = append(tagged, id)
		case isOpen:
			open = append(open, id)
		}
	}
	return cmp.Or(append(tagged, open...)...)
}

// planOpen makes the shared group, and lets it reach needed on the chosen
// groups. It never narrows a rule, since it knows of one Service only.
func (f firewalls) planOpen(chosen map[string]bool, needed []permission, contested map[drift.Setting]bool) plan {
	p := plan{contested: contested}
	source := names{cluster: f.cluster.Name}.sharedGroup()
	if f.shared == nil {
		p.addVital(createSecurityGroup{name: source, description: "Marks the load balancers that may reach the node ports of a cluster", tags: f.cluster.Tags("")})
	} else {
		source = f.shared.id
	}
	for _, id := range slices.Sorted(maps.Keys(chosen)) {
		g := f.groups[id]
		if g == nil { // gone with its instances, or too new to be listed
			continue
		}
		have := f.fromShared(g)
		edit := editRules{group: id, from: g, tags: f.cluster.Tags("")}
		for _, need := range needed {
			need.group = source
			if !p.due(ruleSetting(id, need), "allowed", slices.ContainsFunc(have, func(r rule) bool { return r.spans(need) })) {
				continue
			}
			for _, r := range have {
				if r.ours() && r.protocol == need.protocol && r.isRange() && need.isRange() {
					need = widest([]permission{need, r.permission})[0]
					edit.revoke = append(edit.revoke, r)
				}
			}
			edit.add = append(edit.add, need)
		}
		if len(edit.add) > 0 {
			p.add(edit)
		}
	}
	return p
}

// opened returns, sorted, the IDs of the groups that hold node rules of ours.
func (f firewalls) opened() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.groups)), func(id string) bool {
		return !slices.ContainsFunc(f.fromShared(f.groups[id]), rule.ours)
	})
}

// openPorts returns all that our rules admit on any node.
func (f firewalls) openPorts() []permission {
	var all []permission
	for _, g := range f.groups {
		for _, r := range f.fromShared(g) {
			if r.ours() {
				all = append(all, r.permission)
			}
		}
	}
	return widest(all)
}

// planClose takes off each group those of our rules that are unwanted there.
func (f firewalls) planClose(unwanted func(id string, r rule) bool) plan {
	var p plan
	for _, g := range sortedValues(f.groups) {
		revoke := slices.DeleteFunc(f.fromShared(g), func(r rule) bool { return !r.ours() || !unwanted(g.id, r) })
		for _, r := range revoke {
			// Noted so that the rule's absence is not taken for drift if it is wanted again.
			p.due(ruleSetting(g.id, r.permission), "absent", true)
		}
		if len(revoke) > 0 {
			p.add(editRules{group: g.id, from: g, revoke: revoke})
		}
	}
	return p
}

// planRemove removes the shared group, after the rules that refer to it.
func (f firewalls) planRemove() plan {
	if f.shared == nil {
		return plan{}
	}
	p := f.planClose(func(string, rule) bool { return true })
	for i := range p.steps {
		p.steps[i].vital = true
	}
	p.add(removal(f.shared, f.holders(f.shared)))
	return p
}
