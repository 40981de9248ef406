package lbsync

import (
	"cmp"
	"hash/fnv"
	"maps"
	"slices"
)

// room is one group's share of its load balancer's quota.
type quotaShare struct {
	total int
	// perZone limits the zones that it names.
	perZone map[string]int
}

// level returns the most that each of several demands may take so that their
// sum stays within limit. What a small demand leaves goes to the others.
func fairShare(limit int, demands []int) int {
	slices.Sort(demands)
	for i, demand := range demands {
		if share := limit / (len(demands) - i); demand > share || i == len(demands)-1 {
			return max(share, 1) // every port must serve
		}
		limit -= demand
	}
	return limit
}

// fit returns as many of w's targets as there is room for. It prefers the registered
// ones, so that a node that joins moves no other, and those that run a pod;
// under Local the pods come first, since no other node passes its health
// check. Among equals it spreads over the zones. Nodes that are held over leave
// half of the room to the members that are to replace them.
func (q quotaShare) selectTargets(desired desiredTargets, local bool) map[Target]candidate {
	all := desired.targets
	if len(all) <= q.total && len(q.perZone) == 0 {
		return all
	}
	type ranked struct {
		candidate
		hash uint64
	}
	var tiers [4]map[string][]ranked
	for _, c := range all {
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
			if c.retained && desired.members > 0 {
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
