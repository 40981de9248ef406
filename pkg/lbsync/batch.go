package lbsync

import (
	"maps"
	"slices"
	"time"

	"github.com/dualstack-agent/node-agent/internal/wake"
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
	retry wake.Backoff
	// suspects is the last batch that AWS refused whole. Its message names the
	// offenders in no promised form, so they are found by halving.
	refusedBatch []Target
	// bad holds the offenders, each of which is tried again alone.
	refused map[Target]*wake.Backoff
}

// batch chooses what to send of todo, or else says when to look again.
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
