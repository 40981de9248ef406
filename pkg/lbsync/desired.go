package lbsync

import (
	"maps"
	"slices"
	"time"
)

const (
	// warmUp is how long the load balancer's health checks need to notice a new pod.
	warmUp = time.Minute
	// maxInitial bounds the wait for a new target to leave the state "initial", in which it takes no
	// traffic.
	// https://docs.aws.amazon.com/elasticloadbalancing/latest/APIReference/API_TargetHealth.html
	maxInitial = 5 * time.Minute
	// headStart is how much older a target must be than its replacement for us to wait for the
	// replacement. Targets that were registered together become healthy together, so nothing would be
	// gained.
	headStart = 10 * time.Second
	// linger is how long a node stays a target after it has lost its pods, under
	// [Policy.EndpointsOnly], so that the node which replaces it has time to be registered.
	linger = 5 * time.Minute
)

// planInput is all that decides which of our targets belong in one group. Its methods use no clock
// and no client.
type planInput struct {
	now    time.Time
	index  *nodeIndex
	policy Policy
	pods   map[string]pods
	// lingerUntil is a [linger] after this leader started. A node may have lost its pods just before
	// that, so until then every node is treated as if it had.
	lingerUntil time.Time
	binding     Binding
	// ports are as [group.ownPorts] returns them.
	ports   []int32
	unbound bool
	// have holds the registered targets, as in [view].
	have map[Target]holding
	// inDoubt holds the targets whose last write failed but may have taken effect.
	inDoubt []Target
	// supply is nil until the caller has given one.
	supply *supply
	claims claimSet
}

// candidate is a target that belongs in the group, quota permitting.
type candidate struct {
	Target
	*member
	registered, runsPod bool
	// retained is true for a Node that is no longer a member but keeps its target for now.
	retained bool
}

// desiredTargets is what a group should hold if there were no quota.
type desiredTargets struct {
	targets map[Target]candidate
	membership
}

// membership is what the membership rules found, beyond the targets themselves.
type membership struct {
	// members counts the desired targets that are not merely retained. If there are none, leftOut
	// counts the Nodes by the reason why they are not members.
	members int
	leftOut map[Reason]int
	// retains is true if any Node that is not a member keeps its target.
	retains bool
	// retainsLeaving is true if a Node that is leaving keeps its target because the Service needs it.
	retainsLeaving bool
	// awaitsInitial is true if a Node keeps its target only until a new member's has left the state
	// "initial".
	awaitsInitial bool
	// incomplete is true while it is too soon to say who the members are.
	incomplete bool
	// turning is true if nodes stay in a group that has turned to pods.
	turning bool
	// fault says what keeps pods out of the group. Its message follows the group's name.
	fault Status
	// foreign counts the group's targets that are not ours.
	foreign int
	// strays are the foreign targets that look left over, sorted. In a provisioned group that is all
	// of them, and in a bound group it is our nodes on other ports.
	strays []Target
	// recheck is when the result may change although nothing else has, or zero.
	recheck time.Time
}

func (d *desiredTargets) outOfDate() bool {
	return d == nil || !d.recheck.IsZero() && !time.Now().Before(d.recheck)
}

// ours reports whether the records show that t is a target of ours.
func (in *planInput) ours(t Target) bool {
	isPod := in.claims.has(t) || in.binding.Provisioned && in.binding.HoldsPods() && in.claims.hasAddr(t.Addr)
	return !in.binding.Unmanaged && (isPod || in.index.recorded(t) && slices.Contains(in.ports, t.Port))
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
		return NoAddress
	case in.policy.EndpointsOnly && !in.runsPod(m):
		return noPod
	default:
		return ""
	}
}

// replacements says how far the registered members can take over from Nodes that are no longer
// members.
type replacements struct {
	// registered is true if any member that can serve is registered.
	registered bool
	// since is when the first of them was registered, or zero if one is known to be past the state
	// "initial". podSince is when the first was both registered and running a ready pod.
	since, podSince time.Time
}

// add counts a member's target, which was registered at since, on a node whose pod became ready at readySince.
func (r *replacements) add(since, readySince time.Time) {
	if !r.registered || since.Before(r.since) {
		r.since = since
	}
	r.registered = true
	if !readySince.IsZero() {
		r.podSince = earliest(r.podSince, slices.MaxFunc([]time.Time{readySince, since}, time.Time.Compare))
	}
}

// desired returns the targets of ours that the group should hold.
func (in *planInput) desired() desiredTargets {
	switch {
	case in.binding.Unmanaged:
		return desiredTargets{membership: membership{foreign: len(in.have)}}
	case in.binding.HoldsPods():
		return in.desiredPods()
	}
	desired := in.desiredNodes()
	if in.claims.any() && !in.unbound {
		in.retainFormerPods(&desired)
	}
	return desired
}

// desiredNodes returns a target for each member, and for each Node that is retained. Under
// EndpointsOnly its work does not grow with the number of Nodes.
func (in *planInput) desiredNodes() desiredTargets {
	desired := desiredTargets{targets: map[Target]candidate{}}
	add := func(t Target, m *member, retained bool) {
		_, registered := in.have[t]
		desired.targets[t] = candidate{Target: t, member: m, registered: registered, runsPod: in.runsPod(m), retained: retained}
	}
	// An unused target takes no traffic, as in a zone that the load balancer lacks. So it can replace
	// only another that is unused, as all are in a group that no listener uses.
	var all, inUse replacements
	for m := range in.considered {
		if in.whyOut(m) != "" {
			continue
		}
		t, _ := m.target(in.binding.Group, in.binding.NodePort)
		add(t, m, false)
		if held, registered := in.have[t]; registered && !m.stopped && !m.replaced {
			all.add(held.since, in.pods[m.name].readySince)
			if held.state() != Unused {
				inUse.add(held.since, in.pods[m.name].readySince)
			}
		}
	}
	desired.members = len(desired.targets)
	desired.incomplete = desired.members == 0 && in.index.waiting()

	for present, held := range in.mayHave {
		if !in.ours(present) {
			desired.foreign++
			if in.binding.Provisioned || in.index.recorded(present) {
				desired.strays = append(desired.strays, present)
			}
			continue
		}
		// A retained node follows the Service to a new node port.
		t := present.onPort(in.binding.NodePort)
		if _, wanted := desired.targets[t]; wanted || in.unbound {
			continue
		}
		others := inUse
		if held.state() == Unused {
			others = all
		}
		for _, m := range in.index.claimants(t) {
			if kept := in.retain(m, held.since, others); kept.stays {
				add(t, m, true)
				desired.retains = true
				desired.retainsLeaving = desired.retainsLeaving || m.leaving
				desired.awaitsInitial = desired.awaitsInitial || kept.awaitsInitial
				desired.recheck = earliest(desired.recheck, kept.until)
			}
		}
	}
	slices.SortFunc(desired.strays, compareTargets)
	if desired.members == 0 && !in.unbound {
		desired.leftOut = map[Reason]int{}
		for _, m := range in.index.byName {
			desired.leftOut[in.whyOut(m)]++
		}
	}
	return desired
}

// mayHave yields the registered targets, and ours that a write may have registered.
func (in *planInput) mayHave(yield func(Target, holding) bool) {
	for _, t := range in.inDoubt {
		if _, known := in.have[t]; !known && in.ours(t) && !yield(t, holding{in.now, justRegistered}) {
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

// retention says whether a Node that is not a member keeps the target that it has.
type retention struct {
	stays         bool
	until         time.Time // zero if time alone does not end it
	awaitsInitial bool
}

// retain decides for m, whose target was registered at since. The aim is that taking a node out
// never leaves the Service without a target that can serve.
func (in *planInput) retain(m *member, since time.Time, others replacements) retention {
	upTo := func(t time.Time) retention { return retention{stays: in.now.Before(t), until: t} }
	// untilReplaced keeps m while no member is registered, or all their targets are still "initial".
	untilReplaced := retention{stays: !others.registered}
	if others.since.Sub(since) > headStart {
		untilReplaced = upTo(others.since.Add(maxInitial))
		untilReplaced.awaitsInitial = true
	}

	// Under Local only a node with a ready pod serves. So a leaving node that has one stays until a
	// member has had one for long enough to pass its health checks.
	switch p := in.pods[m.name]; {
	case m.leaving && in.policy.Local && p.readySince.IsZero():
		return retention{}
	case m.leaving && in.policy.Local && others.podSince.IsZero():
		return retention{stays: true}
	case m.leaving && in.policy.Local:
		return upTo(others.podSince.Add(warmUp))
	case m.leaving, !in.selects(m):
		return untilReplaced
	case !in.policy.EndpointsOnly, in.runsPod(m):
		return retention{stays: true} // It was never Ready, but is registered, so health checks decide.
	case in.now.Before(p.lostAt.Add(linger)):
		return upTo(p.lostAt.Add(linger))
	case in.now.Before(in.lingerUntil):
		return upTo(in.lingerUntil)
	case !in.policy.Local && in.hasPods(), in.policy.Local && others.registered:
		return untilReplaced // Under Cluster it still forwards to the pods, which may be on no member.
	default:
		return retention{}
	}
}
