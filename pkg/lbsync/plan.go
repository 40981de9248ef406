package lbsync

import (
	"cmp"
	"slices"
)

// plan is the writes that would bring one group in step.
type plan struct {
	// register and deregister are sorted.
	register, deregister []Target
	// wanted counts the targets of ours that the group should hold.
	wanted int
	// capped is true if the quota keeps members out.
	capped bool
	// moving is true if a target stays on a former node port for now.
	moving bool

	membership
}

func (p plan) done() bool { return len(p.register) == 0 && len(p.deregister) == 0 }

// plan compares the desired targets, cut down to the group's share of the quota, with those that
// the group has. A target whose last write is in doubt is written again, whether it should be in
// or out.
func (in *planInput) plan(desired desiredTargets, share quotaShare) plan {
	want := share.selectTargets(desired, in.policy.Local)
	p := plan{wanted: len(want), capped: len(want) < len(desired.targets), membership: desired.membership}
	for t, c := range want {
		// A replaced Node's old instance may keep a target, but gets none: it may have drained, and be about to end.
		unregistrable := c.stopped && in.binding.Group.Type == Instances || c.replaced && in.binding.HoldsNodes()
		if (!c.registered || slices.Contains(in.inDoubt, t)) && !unregistrable {
			p.register = append(p.register, t)
		}
	}
	spare := share.total + desired.foreign - len(in.have)
	if len(share.perZone) > 0 {
		spare = 0
	}
	for t := range in.mayHave {
		if _, wanted := want[t]; wanted || !in.ours(t) {
			continue
		}
		// A Node is retained only while it has a target. So its target on a former node port stays until
		// the one on the new port is registered, if the quota allows both.
		moved := t.onPort(in.binding.NodePort)
		if c := want[moved]; c.retained && !c.registered && slices.Contains(p.register, moved) && len(p.register) <= spare {
			p.moving = true
		} else {
			p.deregister = append(p.deregister, t)
		}
	}
	slices.SortFunc(p.register, compareTargets)
	slices.SortFunc(p.deregister, compareTargets)

	// Where the quota forbids adding before removing, add what fits and the rest afterwards.
	if len(p.deregister) > 0 && len(p.register) > spare {
		p.register = p.register[:max(spare, 0)]
	}
	return p
}

func compareTargets(a, b Target) int {
	return cmp.Or(cmp.Compare(a.Instance, b.Instance), a.Addr.Compare(b.Addr), cmp.Compare(a.Port, b.Port))
}
