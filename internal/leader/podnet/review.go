package podnet

import (
	"context"
	"net/netip"
	"slices"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

const (
	// releaseAfter is how long a range stays on record once no Node has it. By then its pods and routes
	// have gone, and EC2's reads show its prefix if that was ever assigned.
	releaseAfter = 2 * settle.Window

	registerAgain = "spec.podCIDRs cannot change, so drain and delete the Node, and restart its kubelet"
)

// review reports the Nodes whose ranges are not what the flag asks for, or do not lead to their instance.
func (a *allotter) review(ctx context.Context, p *pass, served []*node) {
	for _, n := range served {
		if !slices.EqualFunc(n.ranges, a.CIDRs, func(r netip.Prefix, t Term) bool { return familyOf(r) == t.Family }) {
			p.warn(n, "PodRangeFamilies", "its pod ranges %s do not have the families of --pod-cidrs %s; %s", Ranges(n.ranges), a.CIDRs, registerAgain)
		}
	}
	delegated := where(served, func(n *node) bool { return slices.ContainsFunc(n.ranges, a.network.vpc.Cover) })
	a.fleet.confirm(ctx, p, delegated, func(*node) bool { return false })
	for _, n := range delegated {
		for _, r := range n.ranges {
			in := n.verdict.instance
			if in == nil || !a.network.vpc.Cover(r) || in.hasPrefix(r) {
				continue
			}
			g, _ := a.grants.Get(keyOf(r))
			if otherInstance := g.ENI != "" && !in.hasENI(g.ENI); otherInstance || a.assignmentOf(r).last.ShownBy(n.verdict.askedAt) {
				p.problem(n, report.Refuse("PrefixNotOnInstance",
					"its pod range %s is not a prefix of instance %s, as when a new instance takes an old Node's name, so nothing reaches its pods; %s", r, in.id, registerAgain))
			}
		}
	}
}

// prune forgets the ranges that no Node has had for [releaseAfter]. A prefix stays on record while
// its ENI has it, so that the instance gets no second one if it registers again. It goes with the ENI.
func (a *allotter) prune(ctx context.Context, nodes []*node) error {
	byName := map[string]*node{}
	for _, n := range nodes {
		byName[n.name] = n
	}
	unusedSince, changes := map[string]time.Time{}, map[string]*grant{}
	var enis []string
	for key, g := range a.grants.All() {
		if n := byName[g.Node]; key == startedKey || n != nil && (len(n.ranges) == 0 || slices.Contains(n.ranges, rangeOf(key))) {
			continue
		}
		if unusedSince[key] = a.unusedSince[key]; unusedSince[key].IsZero() {
			unusedSince[key] = time.Now()
		}
		if time.Since(unusedSince[key]) < releaseAfter {
			continue
		}
		if changes[key] = nil; g.ENI != "" {
			enis = append(enis, g.ENI)
		}
	}
	a.unusedSince = unusedSince
	for batch := range slices.Chunk(enis, awsapi.MaxFilterValues) {
		err := eachENI(ctx, a.EC2, awsapi.Filter("network-interface-id", batch...), func(e ec2types.NetworkInterface) {
			for _, p := range prefixesOf(e) {
				if g, _ := a.grants.Get(keyOf(p)); g.ENI == *e.NetworkInterfaceId {
					delete(changes, keyOf(p))
				}
			}
		})
		if err != nil {
			return err
		}
	}
	for key := range changes {
		delete(a.assignments, rangeOf(key))
	}
	return a.grants.Write(ctx, changes)
}
