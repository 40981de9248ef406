package lbsync

import (
	"maps"
	"slices"
	"time"
)

const maxBatch = 200

// direction is one of the two writes, in the order in which they are made.
type direction int

const (
	register direction = iota
	deregister
)

func (d direction) String() string { return [...]string{"register", "deregister"}[d] }

// writeState is how one of a group's two writes has fared. They back off
// apart, so that a failing registration holds up no departure.
type writeState struct {
	backoff
	// suspects is the last batch that AWS refused whole. Its message names the
	// offenders in no promised form, so they are found by halving.
	suspects []Target
	// bad holds the offenders, each of which is tried again alone.
	bad map[Target]*backoff
}

// batch chooses what to send of todo, or else says when to look again.
func (w *writeState) batch(todo []Target, now time.Time) (batch []Target, due time.Time) {
	needed := func(t Target) bool { _, found := slices.BinarySearchFunc(todo, t, compareTargets); return found }
	maps.DeleteFunc(w.bad, func(t Target, _ *backoff) bool { return !needed(t) })
	w.suspects = slices.DeleteFunc(w.suspects, func(t Target) bool { return !needed(t) || w.bad[t] != nil })
	switch {
	case len(todo) == 0:
		w.backoff = backoff{}
		return nil, due
	case w.waiting(now):
		return nil, w.due
	case len(w.suspects) > 0:
		return slices.Clone(w.suspects[:(len(w.suspects)+1)/2]), due
	}
	if batch = slices.DeleteFunc(slices.Clone(todo), func(t Target) bool { return w.bad[t] != nil }); len(batch) > 0 {
		return batch[:min(len(batch), maxBatch)], due
	}
	for _, t := range todo {
		if !w.bad[t].waiting(now) {
			return []Target{t}, time.Time{}
		}
		due = earliest(due, w.bad[t].due)
	}
	return nil, due
}
