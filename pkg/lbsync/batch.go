package lbsync

import (
	"maps"
	"slices"
	"time"

	"github.com/dualstack-agent/node-agent/internal/wake"
)

// maxBatch is the most targets that one call registers or deregisters.
const maxBatch = 200

// direction is one of the two writes, in the order in which they are made.
type direction int

const (
	register direction = iota
	deregister
)

func (d direction) String() string { return [...]string{"register", "deregister"}[d] }

// writeState remembers the failures of a group's registrations, or of its deregistrations. The two
// back off apart, so that a failing registration does not keep a departed node in the group.
type writeState struct {
	retry wake.Backoff
	// refusedBatch is the last batch that AWS refused. One invalid target fails the whole call, and
	// the error names it in no documented form, so we find it by sending half at a time.
	// https://docs.aws.amazon.com/elasticloadbalancing/latest/APIReference/API_RegisterTargets.html
	refusedBatch []Target
	// refused holds the targets that AWS refused on their own. Each is tried again alone.
	refused map[Target]*wake.Backoff
}

// batch chooses which of the sorted targets in todo to send now. If it chooses none, due says when
// to ask again.
func (w *writeState) batch(todo []Target, now time.Time) (batch []Target, due time.Time) {
	needed := func(t Target) bool { _, found := slices.BinarySearchFunc(todo, t, compareTargets); return found }
	maps.DeleteFunc(w.refused, func(t Target, _ *wake.Backoff) bool { return !needed(t) })
	w.refusedBatch = slices.DeleteFunc(w.refusedBatch, func(t Target) bool { return !needed(t) || w.refused[t] != nil })
	switch {
	case len(todo) == 0:
		w.retry = wake.Backoff{}
		return nil, due
	case w.retry.Waiting(now):
		return nil, w.retry.Due
	case len(w.refusedBatch) > 0:
		return slices.Clone(w.refusedBatch[:(len(w.refusedBatch)+1)/2]), due
	}
	if batch = slices.DeleteFunc(slices.Clone(todo), func(t Target) bool { return w.refused[t] != nil }); len(batch) > 0 {
		return batch[:min(len(batch), maxBatch)], due
	}
	for _, t := range todo {
		if !w.refused[t].Waiting(now) {
			return []Target{t}, time.Time{}
		}
		due = earliest(due, w.refused[t].Due)
	}
	return nil, due
}
