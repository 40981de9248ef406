package lbsync

import (
	"maps"
	"net/netip"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/settle"
)

// outcome is what a write did to a target.
type outcome int

const (
	underWay outcome = iota
	unknown          // it failed, but may have taken effect
	added
	removed
)

type write struct {
	outcome outcome
	at      settle.Write
}

// registration is a target as a read shows it.
type registration struct {
	Target
	verdict unique.Handle[verdict]
	routed  bool
}

// holding is what we know of a registered target.
type holding struct {
	// since is when the target was registered or first seen, until a read shows it past AWS's state
	// "initial". Then it is zero.
	since   time.Time
	verdict unique.Handle[verdict]
}

func (h holding) state() HealthState { return h.verdict.Value().state }

// view is a group's targets as last read, corrected by our own recent writes. A read may not show
// a write for up to [settle.Window], so until then we believe the write.
// https://docs.aws.amazon.com/ec2/latest/devguide/eventual-consistency.html
type view struct {
	// have holds the registered targets, and is nil until the first read.
	have map[Target]holding
	// changes goes up whenever a target comes, goes or has another verdict.
	changes int
	// ports are those on which the last read left a target in have.
	ports  []int32
	writes map[Target]write
	// routed holds the addresses of have and writes that are in no subnet of the VPC.
	routed sets.Set[netip.Addr]
	readAt time.Time
	// takeover stands for the last leader's writes, which may have gone on until this one started.
	takeover settle.Write
}

// observe takes in a read that began at start. It returns the targets that
// someone else added or removed and, if the read is not wholly believed, when
// to read again.
func (v *view) observe(found []registration, start time.Time) (drifted []Target, again time.Time) {
	have, first := make(map[Target]holding, len(found)), v.have == nil
	for _, r := range found {
		h, known := v.have[r.Target]
		switch {
		case start.Before(h.since): // The read is older than our registration.
		case r.verdict.Value().state != Initial:
			h = holding{verdict: r.verdict}
		case !known, h.state() == Unused:
			h = holding{start, r.verdict}
		default:
			h.verdict = r.verdict
		}
		have[r.Target] = h
	}
	for t, w := range v.writes {
		if w.outcome != underWay && w.at.ShownBy(start) {
			delete(v.writes, t)
			if w.outcome == unknown {
				v.set(t, have) // Our own write may have caused this, so it is not drift.
				v.changes++
			}
			continue
		}
		_, read := have[t]
		h, held := v.have[t]
		if read == held {
			continue
		}
		if again = earliest(again, w.at.Settled()); held {
			have[t] = h
		} else {
			delete(have, t)
		}
	}
	if !first {
		drifted = append(missing(have, v.have), missing(v.have, have)...)
	}
	if !maps.Equal(have, v.have) {
		v.changes++
	}
	ports := sets.New[int32]()
	for t := range have {
		ports.Insert(t.Port)
	}
	v.have, v.ports, v.readAt = have, sets.List(ports), start
	v.observeRouted(found)
	return drifted, again
}

func (v *view) observeRouted(found []registration) {
	routed := sets.New[netip.Addr]()
	for _, r := range found {
		if r.routed {
			routed.Insert(r.Addr)
		}
	}
	for t := range v.writes {
		if v.routed.Has(t.Addr) {
			routed.Insert(t.Addr)
		}
	}
	v.routed = routed
}

// set makes v agree with other about t.
func (v *view) set(t Target, other map[Target]holding) {
	if h, held := other[t]; held {
		v.have[t] = h
	} else {
		delete(v.have, t)
	}
}

// missing returns the keys of all that some lacks.
func missing(all, some map[Target]holding) []Target {
	var targets []Target
	for t := range all {
		if _, ok := some[t]; !ok {
			targets = append(targets, t)
		}
	}
	return targets
}

// begin notes a write that is about to be sent. Once it ends, call either
// undo, if it surely took no effect, or [view.end].
func (v *view) begin(targets []Target) (undo func()) {
	before := map[Target]write{}
	for _, t := range targets {
		if w, ok := v.writes[t]; ok {
			before[t] = w
		}
		v.writes[t] = write{outcome: underWay, at: settle.Now()}
	}
	return func() {
		for _, t := range targets {
			if w, ok := before[t]; ok {
				v.writes[t] = w
			} else {
				delete(v.writes, t)
			}
		}
	}
}

func (v *view) end(targets []Target, o outcome) {
	if o != unknown {
		v.changes++
	}
	for _, t := range targets {
		v.writes[t] = write{outcome: o, at: settle.Now()}
		if _, held := v.have[t]; o == added && !held {
			v.have[t] = holding{time.Now(), justRegistered}
		} else if o == removed {
			delete(v.have, t)
		}
	}
}

func (v *view) writing() bool {
	for _, w := range v.writes {
		if w.outcome == underWay {
			return true
		}
	}
	return false
}

func (v *view) inDoubt() []Target {
	var targets []Target
	for t, w := range v.writes {
		if w.outcome == unknown {
			targets = append(targets, t)
		}
	}
	return targets
}

// trusted reports whether the last read shows all that an earlier leader wrote.
func (v *view) trusted() bool { return v.have != nil && v.takeover.ShownBy(v.readAt) }

// surelyLacks reports whether no write, of ours or of an earlier leader, can have left t in the group.
func (v *view) surelyLacks(t Target) bool {
	if w, written := v.writes[t]; written {
		return w.outcome == removed
	}
	_, held := v.have[t]
	return !held && v.trusted()
}
