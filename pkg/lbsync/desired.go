package lbsync

import (
	"maps"
	"slices"
	"time"
)

const (
	// warmUp is how long a new pod needs for health checks to have seen it.
	warmUp = time.Minute
	// maxInitial bounds the wait for a new target to leave AWS's state "initial".
	maxInitial = 5 * time.Minute
	// headStart is by how much a target must be older than another to serve while that is initial.
	headStart = 10 * time.Second
	// linger is how long a node stays after it lost its pods, under [Policy.EndpointsOnly].
	linger = 5 * time.Minute
)

// situation is all that decides which of our targets belong in one group.
type planInput struct {
	now    time.Time
	index  *nodeIndex
	policy Policy
	pods   map[string]pods
	// lingerUntil ends the time in which a node may have lost its pods unseen, before this process began.
	lingerUntil time.Time
	binding     Binding
	// ports are as [group.ownPorts] returns them.
	ports   []int32
	unbound bool
	// have is as in [view].
	have map[Target]time.Time
	// doubt holds the targets whose last write has an unknown outcome.
	inDoubt []Target
}

// candidate is a target that belongs in the group, quota permitting.
type candidate struct {
	Target
	*member
	registered, runsPod bool
	// retained is true for a Node that is no member.
	retained bool
}

// wish is the outcome of the membership rules, before quotas.
type desiredTargets struct {
	targets map[Target]candidate
	membership
}

type membership struct {
	// members counts those among targets that are not merely held over.
	members int
	leftOut map[Reason]int
	// holding is true if a Node that would go stays for the Service's sake.
	retainsLeaving bool
	// warming is true if it stays only until a new member's target takes traffic.
	awaitsInitial bool
	// foreign counts the group's targets that no record explains.
	foreign int
	// strays are those of them that are unlikely to be meant, sorted: any in a
	// provisioned group, and our nodes on another port in a bound one.
	strays []Target
	// recheck is when time alone may change the outcome.
	recheck time.Time
}

func (w *desiredTargets) outOfDate() bool {
	return w == nil || !w.recheck.IsZero() && !time.Now().Before(w.recheck)
}

// ours reports whether the records explain t.
func (in *planInput) ours(t Target) bool {
	return in.index.recorded(t) && slices.Contains(in.ports, t.Port)
}

func (in *planInput) runsPod(m *member) bool {
	p, ok := in.pods[m.name]
	return ok && p.lostAt.IsZero()
}

func (in *planInput) hasPods() bool {
	for _, p := range in.pods {
		if p.lostAt.IsZero() {
			return true
		}
	}
	return false
}

func (in *planInput) selects(m *member) bool {
	return in.policy.NodeLabels == nil || in.policy.NodeLabels.Matches(m.node.labels)
}

// whyOut returns why m is not a member for this group.
func (in *planInput) whyOut(m *member) Reason {
	_, addressable := m.target(in.binding.Group, 0)
	switch {
	case m.out != "":
		return m.out
	case !in.selects(m):
		return notSelected
	case !addressable:
		return noAddress
	case in.policy.EndpointsOnly && !in.runsPod(m):
		return noPod
	default:
		return ""
	}
}

// cover is how well the registered members serve without the nodes that would go.
type replacements struct {
	registered bool
	// since is when the first of them was registered, and podSince when the first
	// was both registered and running a ready pod.
	since, podSince time.Time
}

// wish applies the membership rules. Under EndpointsOnly its work does not grow with the fleet.
func (in *planInput) desired() desiredTargets {
	desired := desiredTargets{targets: map[Target]candidate{}}
	add := func(t Target, m *member, retained bool) {
		_, registered := in.have[t]
		desired.targets[t] = candidate{Target: t, member: m, registered: registered, runsPod: in.runsPod(m), retained: retained}
	}
	var c replacements
	for m := range in.considered {
		if in.whyOut(m) != "" {
			continue
		}
		t, _ := m.target(in.binding.Group, in.binding.NodePort)
		add(t, m, false)
		if since, registered := in.have[t]; registered && !m.stopped && !m.replaced {
			if !c.registered || since.Before(c.since) {
				c.since = since
			}
			c.registered = true
			if ready := in.pods[m.name].readySince; !ready.IsZero() {
				c.podSince = earliest(c.podSince, slices.MaxFunc([]time.Time{ready, since}, time.Time.Compare))
			}
		}
	}
	desired.members = len(desired.targets)

	for held, since := range in.mayHave {
		if !in.ours(held) {
			desired.foreign++
			if in.binding.Provisioned || in.index.recorded(held) {
				desired.strays = append(desired.strays, held)
			}
			continue
		}
		// A node that stays follows the Service to a new node port.
		t := held.onPort(in.binding.NodePort)
		if _, wanted := desired.targets[t]; wanted || in.unbound {
			continue
		}
		for _, m := range in.index.claimants(t) {
			if h := in.retain(m, since, c); h.stays {
				add(t, m, true)
				desired.retainsLeaving, desired.awaitsInitial = desired.retainsLeaving || m.leaving, desired.awaitsInitial || h.awaitsInitial
				desired.recheck = earliest(desired.recheck, h.until)
			}
		}
	}
	slices.SortFunc(desired.strays, compareTargets)
	if desired.members == 0 && !in.unbound {
		desired.leftOut = map[Reason]int{}
		for m := range maps.Values(in.index.byName) {
			desired.leftOut[in.whyOut(m)]++
		}
	}
	return desired
}

// mayHave yields the registered targets, and ours that a write may have registered.
func (in *planInput) mayHave(yield func(Target, time.Time) bool) {
	for _, t := range in.inDoubt {
		if _, known := in.have[t]; !known && in.ours(t) && !yield(t, in.now) {
			return
		}
	}
	maps.All(in.have)(yield)
}

// considered yields the Nodes that can be members.
func (in *planInput) considered(yield func(*member) bool) {
	switch {
	case in.unbound:
	case in.policy.EndpointsOnly:
		for name := range in.pods {
			if m := in.index.byName[name]; m != nil && !yield(m) {
				return
			}
		}
	default:
		maps.Values(in.index.byName)(yield)
	}
}

// hold says whether a Node that is no member keeps its target.
type retention struct {
	stays         bool
	until         time.Time // zero if time alone does not end it
	awaitsInitial bool
}

// hold judges m, whose target was registered at since.
func (in *planInput) retain(m *member, since time.Time, c replacements) retention {
	upTo := func(t time.Time) retention { return retention{stays: in.now.Before(t), until: t} }
	// untilReplaced keeps m while no member is registered, or all that are have only just been.
	untilReplaced := retention{stays: !c.registered}
	if c.since.Sub(since) > headStart {
		untilReplaced = upTo(c.since.Add(maxInitial))
		untilReplaced.awaitsInitial = true
	}

	switch p := in.pods[m.name]; {
	case m.leaving && in.policy.Local && p.readySince.IsZero():
		return retention{}
	case m.leaving && in.policy.Local && c.podSince.IsZero():
		return retention{stays: true}
	case m.leaving && in.policy.Local:
		return upTo(c.podSince.Add(warmUp))
	case m.leaving, !in.selects(m):
		return untilReplaced
	case !in.policy.EndpointsOnly, in.runsPod(m):
		return retention{stays: true} // not seen Ready, but someone registered it: health checks decide
	case in.now.Before(p.lostAt.Add(linger)):
		return upTo(p.lostAt.Add(linger))
	case in.now.Before(in.lingerUntil):
		return upTo(in.lingerUntil)
	case !in.policy.Local && in.hasPods(), in.policy.Local && c.registered:
		return untilReplaced // under Cluster it forwards to the pods, though none may be on a member
	default:
		return retention{}
	}
}
