package podnet

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/report"
)

// share is one range of one Node, within the cluster's ranges.
type share struct {
	node *node
	to   netip.Prefix
	// refusal is set if the range overlaps that of a Node with a better claim.
	refusal error
}

// eni is empty until EC2 has confirmed the Node's instance.
func (s share) eni() string {
	if s.node.verdict.instance == nil {
		return ""
	}
	return s.node.eniFor(familyOf(s.to)).id
}

// findShares returns the shares of the newest Node first. Nothing keeps Nodes' ranges from
// overlapping, so a range goes to the Node that is on record for it, and otherwise to the oldest.
func (r *router) findShares(p *pass, ranges Ranges) (shares []share) {
	for _, n := range p.nodes {
		for _, to := range n.ranges {
			if ranges.Cover(to) {
				shares = append(shares, share{node: n, to: to})
			} else if !r.network.vpc.Cover(to) && !r.Routes.Cover(to) {
				p.warn(n, "PodRangeNotRouted", "its pod range %s is outside --pod-routes %s, so it gets no route; add the cluster's range to that flag", to, r.Routes)
			}
		}
	}
	var claimed rangeSet
	for _, onRecord := range []bool{true, false} {
		for i, s := range shares {
			if record, _ := r.routed.Get(keyOf(s.to)); (record.Node == s.node.name) != onRecord {
				continue
			}
			if from, to := claimed.overlapping(s.to); from == to {
				claimed.add(s.to)
			} else {
				shares[i].refusal = report.Refuse("PodRangeInUse", "its pod range %s overlaps %s of another Node, so it gets no route; %s", s.to, claimed[from], registerAgain)
			}
		}
	}
	slices.Reverse(shares)
	return shares
}

// routePlan is the difference between the tables and what the Nodes need.
type routePlan struct {
	writes []write
	// gaps holds the routes that each Node lacks, with or without a write that would mend them.
	gaps map[*node][]gap
	// right holds the ENI of each route that is as it should be.
	right map[slot]string
	// strays are routes within the cluster's ranges that neither a Node nor a record explains.
	strays []slot
}

// gap is a route that a Node lacks.
type gap struct {
	slot
	// refusal is set if no write will close it.
	refusal error
}

// planRoutes touches only destinations within ranges. Of the routes that exist, it changes
// only those that lead to an ENI on record, and blackholes whose destination is a Node's or on record.
func planRoutes(tables []*table, ranges Ranges, shares []share, recorded map[string]routed) routePlan {
	plan, wanted := routePlan{gaps: map[*node][]gap{}, right: map[slot]string{}}, map[netip.Prefix]bool{}
	for _, s := range shares {
		if s.refusal != nil || s.node.verdict.terminated {
			plan.gaps[s.node] = append(plan.gaps[s.node], gap{slot{to: s.to}, s.refusal})
			continue
		}
		wanted[s.to] = true
		record := recorded[keyOf(s.to)]
		for _, t := range tables {
			plan.addShare(t, s, record)
		}
	}
	for _, t := range tables {
		for _, to := range slices.SortedFunc(maps.Keys(t.routes), netip.Prefix.Compare) {
			record, onRecord := recorded[keyOf(to)]
			switch h := t.routes[to]; {
			case wanted[to] || h.target == "" || !ranges.Cover(to):
			case slices.Contains(record.ENIs, h.target), onRecord && h.blackhole:
				plan.writes = append(plan.writes, write{op: report.Delete, table: t, to: to})
			case !slices.Contains(ranges, to): // A route for a whole cluster range yields to those of the Nodes.
				plan.strays = append(plan.strays, slot{t.id, to})
			}
		}
	}
	return plan
}

func (plan *routePlan) addShare(t *table, s share, record routed) {
	h, eni, g := t.routes[s.to], s.eni(), gap{slot: slot{t.id, s.to}}
	ours := slices.Contains(record.ENIs, h.target)
	switch {
	case eni == "": // Not knowing the instance changes nothing.
	case h.target == eni, !ours && !h.blackhole && h.instance == s.node.verdict.instance.id:
		plan.right[g.slot] = h.target
		return
	case h.target == "":
		plan.writes = append(plan.writes, write{report.Create, t, s.to, eni, s.node})
	case ours || h.blackhole:
		plan.writes = append(plan.writes, write{report.Update, t, s.to, eni, s.node})
	default:
		g.refusal = report.Refuse("RouteConflict", "the route to its pod range %s in %s leads to %s, and the agent leaves a route that it did not make; "+
			"delete that route, and the agent makes its own", s.to, t.id, h.target)
	}
	plan.gaps[s.node] = append(plan.gaps[s.node], g)
}
