package lbsync

import (
	"cmp"
	"hash/fnv"
	"maps"
	"slices"
)

// quotaShare is how many targets one group may hold. AWS limits the targets of a load balancer as
// a whole and in each zone, so its groups have to share.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/load-balancer-limits.html
type quotaShare struct {
	total int
	// perZone holds the group's limit in each zone that is over its quota. Other zones have none.
	perZone map[string]int
}

// fairShare returns the most that each of several groups may take so that together they stay
// within limit. What a small group does not need goes to the others.
func fairShare(limit int, demands []int) int {
	slices.Sort(demands)
	for i, demand := range demands {
		if share := limit / (len(demands) - i); demand > share || i == len(demands)-1 {
			return max(share, 1) // A group with no target would leave a port unserved.
		}
		limit -= demand
	}
	return limit
}

// selectTargets returns as many of the desired targets as fit in the share.
//
// It prefers targets that are registered already, so that a node that joins pushes out no other,
// and then nodes that run one of the Service's pods. Under externalTrafficPolicy: Local the pods
// come first, since no other node passes its health check. Among equals it takes turns between the
// zones, and within a zone a hash of the instance ID makes the choice the same each time.
func (q quotaShare) selectTargets(desired desiredTargets, local bool) map[Target]candidate {
	all := desired.targets
	if len(all) <= q.total && len(q.perZone) == 0 {
		return all
	}
	type ranked struct {
		candidate
		hash uint64
	}
	// Tier 0 meets both preferences, and tier 3 neither. Each holds its candidates by zone.
	var tiers [4]map[string][]ranked
	memberRunsPod := false
	for _, c := range all {
		memberRunsPod = memberRunsPod || c.runsPod && !c.retained
		first, second := c.registered, c.runsPod
		if local {
			first, second = second, first
		}
		tier := 0
		if !first {
			tier += 2
		}
		if !second {
			tier++
		}
		if tiers[tier] == nil {
			tiers[tier] = map[string][]ranked{}
		}
		h := fnv.New64a()
		_, _ = h.Write([]byte(c.instance))
		tiers[tier][c.zone] = append(tiers[tier][c.zone], ranked{c, h.Sum64()})
	}

	chosen, inZone := make(map[Target]candidate, min(len(all), q.total)), map[string]int{}
	retained, retainedInZone := 0, map[string]int{}
	for _, byZone := range tiers {
		for _, queue := range byZone {
			slices.SortFunc(queue, func(a, b ranked) int { return cmp.Or(cmp.Compare(a.hash, b.hash), compareTargets(a.Target, b.Target)) })
		}
		for zones := slices.Sorted(maps.Keys(byZone)); len(chosen) < q.total; {
			zones = slices.DeleteFunc(zones, func(zone string) bool {
				limit, limited := q.perZone[zone]
				return len(byZone[zone]) == 0 || limited && inZone[zone] >= limit
			})
			if len(zones) == 0 {
				break
			}
			zone := slices.MinFunc(zones, func(a, b string) int { return cmp.Compare(inZone[a], inZone[b]) })
			c := byZone[zone][0].candidate
			byZone[zone] = byZone[zone][1:]
			// Retained nodes wait for members to replace them, so they must leave half of the share to
			// members. Under Local, only a member with a pod can replace a node that runs one.
			irreplaceable := local && c.runsPod && !memberRunsPod
			if c.retained && desired.members > 0 && !irreplaceable {
				limit, limited := q.perZone[zone]
				if retained >= max(q.total/2, q.total-desired.members) || limited && retainedInZone[zone] >= limit/2 {
					continue
				}
				retained++
				retainedInZone[zone]++
			}
			chosen[c.Target] = c
			inZone[zone]++
		}
	}
	return chosen
}
