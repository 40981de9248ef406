package podnet

import (
	"context"
	"net/netip"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/report"
)

// chooser picks the ranges of the Nodes that wait in one pass.
type chooser struct {
	*allotter
	nodes []*node
	// recorded has the grants, with those that this pass has made so far.
	recorded map[netip.Prefix]grant
	taken    rangeSet
	// resume is, for each family, where the search of the cluster range stopped.
	resume map[v1.IPFamily]netip.Addr
	// subnets holds the range of each subnet whose addresses are in taken.
	subnets map[subnetFamily]netip.Prefix
}

func (a *allotter) newChooser(nodes []*node) *chooser {
	c := &chooser{allotter: a, nodes: nodes, recorded: map[netip.Prefix]grant{}, resume: map[v1.IPFamily]netip.Addr{}, subnets: map[subnetFamily]netip.Prefix{}}
	var all []netip.Prefix
	for key, g := range a.grants.All() {
		if r := rangeOf(key); r.IsValid() {
			c.recorded[r], all = g, append(all, r)
		}
	}
	for _, n := range nodes {
		all = append(all, n.ranges...)
	}
	slices.SortFunc(all, func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) }) // Adding in order moves nothing.
	for _, r := range all {
		c.taken.add(r)
	}
	return c
}

// choose returns a range for every term, or none at all.
func (c *chooser) choose(ctx context.Context, n *node) ([]offered, error) {
	ranges := make([]offered, len(c.CIDRs))
	for i, t := range c.CIDRs {
		var err error
		switch t.Source {
		case ClusterRange:
			ranges[i], err = c.share(n, t)
		case Prefix:
			ranges[i], err = c.ownPrefix(ctx, n, t)
		case ExistingPrefix:
			ranges[i], err = c.existingPrefix(n, t)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, r := range ranges {
		c.recorded[r.Prefix] = r.grant
		c.taken.add(r.Prefix)
	}
	return ranges, nil
}

// share returns the Node's part of a cluster range. A Node that is registered again soon gets the one that it had.
func (c *chooser) share(n *node, t Term) (offered, error) {
	g := grant{Node: n.name}
	for r, recorded := range c.recorded {
		if recorded == g && r.Bits() == t.NodeBits && t.Range.Overlaps(r) && otherHolder(c.nodes, n, r) == nil {
			return offered{Prefix: r, grant: g}, nil
		}
	}
	r, found := c.taken.free(t.Range, t.NodeBits, c.resume[t.Family])
	if !found {
		return offered{}, report.Refuse("PodRangeExhausted",
			"--pod-cidrs: %s has no /%d left, and a deleted Node's is free again only after %s; delete unused Nodes, or widen the range in --pod-cidrs and --pod-routes",
			t.Range, t.NodeBits, releaseAfter)
	}
	c.resume[t.Family] = r.Addr()
	return offered{Prefix: r, grant: g}, nil
}

// ownPrefix returns the prefix that is recorded for the node's ENI, or else a free one. It takes none
// of the others that the ENI may have, since a CNI may be using them.
func (c *chooser) ownPrefix(ctx context.Context, n *node, t Term) (offered, error) {
	in := n.verdict.instance
	for r, g := range c.recorded {
		if familyOf(r) == t.Family && in.hasENI(g.ENI) {
			o := offered{Prefix: r, grant: grant{Node: n.name, ENI: g.ENI}, assignment: c.assignmentOf(r)}
			// A read that lacks what we have assigned is only believed once that write has settled.
			o.unassigned = !in.hasPrefix(r) && (!o.assignment.confirmed || o.assignment.last.ShownBy(n.verdict.askedAt))
			return o, c.checkUnclaimed(n, r)
		}
	}
	if err := c.checkInstanceType(ctx, in); err != nil {
		return offered{}, err
	}
	e := n.eniFor(t.Family)
	r, err := c.freePrefix(ctx, e, t)
	return offered{Prefix: r, grant: grant{Node: n.name, ENI: e.id}, unassigned: true}, err
}

func (c *chooser) existingPrefix(n *node, t Term) (offered, error) {
	e := n.eniFor(t.Family)
	prefixes := slices.DeleteFunc(slices.Clone(e.prefixes), func(p netip.Prefix) bool { return familyOf(p) != t.Family })
	if len(prefixes) != 1 {
		return offered{}, report.Refuse("NoSinglePrefix",
			"existing-prefix takes the only %s prefix of %s, which has %d; give it just one, as in the launch template, or use the term prefix", t.Family, e.id, len(prefixes))
	}
	return offered{Prefix: prefixes[0], grant: grant{Node: n.name, ENI: e.id}}, c.checkUnclaimed(n, prefixes[0])
}

// checkUnclaimed refuses a prefix that another Node has, or may be about to get.
func (c *chooser) checkUnclaimed(n *node, r netip.Prefix) error {
	other := otherHolder(c.nodes, n, r)
	for _, candidate := range c.nodes {
		if candidate != n && candidate.name == c.recorded[r].Node && len(candidate.ranges) == 0 {
			other = candidate
		}
	}
	if other == nil {
		return nil
	}
	return report.Refuse("PodRangeInUse", "the prefix %s of instance %s belongs to Node %s; delete whichever of the two Nodes is left over",
		r, n.verdict.instance.id, other.name)
}
