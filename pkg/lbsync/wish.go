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
type situation struct {
	now    time.Time
	fleet  *fleet
	policy Policy
	pods   map[string]pods
	// blindUntil ends the time in which a node may have lost its pods unseen, before this process began.
	blindUntil time.Time
	binding    Binding
	// ports are as [group.ownPorts] returns them.
	ports   []int32
	unbound bool
	// have is as in [view].
	have map[Target]time.Time
	// doubt holds the targets whose last write has an unknown outcome.
	doubt []Target
}

// candidate is a target that belongs in the group, quota permitting.
type candidate struct {
	Target
	*member
	registered, runsPod bool
	// heldOver is true for a Node that is no member.
	heldOver bool
}

// wish is the outcome of the membership rules, before quotas.
type wish struct {
	targets map[Target]candidate
	// members counts those among targets that are not merely held over.
	members int
	leftOut map[Reason]int
	// holding is true if a Node that would go stays for the Service's sake.
	holding bool
	// warming is true if it stays only until a new member's target takes traffic.
	warming bool
	// foreign counts the group's targets that no record explains.
	foreign int
	// strays are those of them that are unlikely to be meant, sorted: any in a
	// provisioned group, and our nodes on another port in a bound one.
	strays []Target
	// recheck is when time alone may change the outcome.
	recheck time.Time
}

// ours reports whether the records explain t.
func (s *situation) ours(t Target) bool {
	return s.fleet.explains(t) && slices.Contains(s.ports, t.Port)
}

func (s *situation) runsPod(m *member) bool {
	p, ok := s.pods[m.name]
	return ok && p.lostAt.IsZero()
}

func (s *situation) hasPods() bool {
	for _, p := range s.pods {
		if p.lostAt.IsZero() {
			return true
		}
	}
	return false
}

func (s *situation) selects(m *member) bool {
	return s.policy.NodeLabels == nil || s.policy.NodeLabels.Matches(m.node.labels)
}

// whyOut returns why m is not a member for this group.
func (s *situation) whyOut(m *member) Reason {
	_, addressable := m.target(s.binding.Group, 0)
	switch {
	case m.out != "":
		return m.out
	case !s.selects(m):
		return notSelected
	case !addressable:
		return noAddress
	case s.policy.EndpointsOnly && !s.runsPod(m):
		return noPod
	default:
		return ""
	}
}

// cover is how well the registered members serve without the nodes that would go.
type cover struct {
	registered bool
	// since is when the first of them was registered, and podSince when the first
	// was both registered and running a ready pod.
	since, podSince time.Time
}

// wish applies the membership rules. Under EndpointsOnly its work does not grow with the fleet.
func (s *situation) wish() wish {
	w := wish{targets: map[Target]candidate{}}
	var c cover
	for m := range s.considered {
		if s.whyOut(m) != "" {
			continue
		}
		t, _ := m.target(s.binding.Group, s.binding.NodePort)
		since, registered := s.have[t]
		w.targets[t] = candidate{Target: t, member: m, registered: registered, runsPod: s.runsPod(m)}
		if registered && !m.stopped && !m.replaced {
			if !c.registered || since.Before(c.since) {
				c.since = since
			}
			c.registered = true
			if ready := s.pods[m.name].readySince; !ready.IsZero() {
				c.podSince = earliest(c.podSince, slices.MaxFunc([]time.Time{ready, since}, time.Time.Compare))
			}
		}
	}
	w.members = len(w.targets)

	for held, since := range s.mayHave {
		if !s.ours(held) {
			w.foreign++
			if s.binding.Provisioned || s.fleet.explains(held) {
				w.strays = append(w.strays, held)
			}
			continue
		}
		// A node that stays follows the Service to a new node port.
		t := Target{Instance: held.Instance, Addr: held.Addr, Port: s.binding.NodePort}
		if _, wanted := w.targets[t]; wanted || s.unbound {
			continue
		}
		for _, m := range s.fleet.claimants(t) {
			if h := s.hold(m, since, c); h.stays {
				_, registered := s.have[t]
				w.targets[t] = candidate{Target: t, member: m, registered: registered, runsPod: s.runsPod(m), heldOver: true}
				w.holding, w.warming = w.holding || m.leaving, w.warming || h.warming
				w.recheck = earliest(w.recheck, h.until)
			}
		}
	}
	slices.SortFunc(w.strays, compareTargets)
	if w.members == 0 && !s.unbound {
		w.leftOut = map[Reason]int{}
		for m := range maps.Values(s.fleet.byName) {
			w.leftOut[s.whyOut(m)]++
		}
	}
	return w
}

// mayHave yields the registered targets, and ours that a write may have registered.
func (s *situation) mayHave(yield func(Target, time.Time) bool) {
	for _, t := range s.doubt {
		if _, known := s.have[t]; !known && s.ours(t) && !yield(t, s.now) {
			return
		}
	}
	maps.All(s.have)(yield)
}

// considered yields the Nodes that can be members.
func (s *situation) considered(yield func(*member) bool) {
	switch {
	case s.unbound:
	case s.policy.EndpointsOnly:
		for name := range s.pods {
			if m := s.fleet.byName[name]; m != nil && !yield(m) {
				return
			}
		}
	default:
		maps.Values(s.fleet.byName)(yield)
	}
}

// hold says whether a Node that is no member keeps its target.
type hold struct {
	stays   bool
	until   time.Time // zero if time alone does not end it
	warming bool
}

// hold judges m, whose target was registered at since.
func (s *situation) hold(m *member, since time.Time, c cover) hold {
	upTo := func(t time.Time) hold { return hold{stays: s.now.Before(t), until: t} }
	// untilReplaced keeps m while no member is registered, or all that are have only just been.
	untilReplaced := hold{stays: !c.registered}
	if c.since.Sub(since) > headStart {
		untilReplaced = upTo(c.since.Add(maxInitial))
		untilReplaced.warming = true
	}

	switch p := s.pods[m.name]; {
	case m.leaving && s.policy.Local && p.readySince.IsZero():
		return hold{}
	case m.leaving && s.policy.Local && c.podSince.IsZero():
		return hold{stays: true}
	case m.leaving && s.policy.Local:
		return upTo(c.podSince.Add(warmUp))
	case m.leaving, !s.selects(m):
		return untilReplaced
	case !s.policy.EndpointsOnly, s.runsPod(m):
		return hold{stays: true} // not seen Ready, but someone registered it: health checks decide
	case s.now.Before(p.lostAt.Add(linger)):
		return upTo(p.lostAt.Add(linger))
	case s.now.Before(s.blindUntil):
		return upTo(s.blindUntil)
	case !s.policy.Local && s.hasPods(), s.policy.Local && c.registered:
		return untilReplaced // under Cluster it forwards to the pods, though none may be on a member
	default:
		return hold{}
	}
}
