// Package wake holds what the agent's loops wait for: a signal, or a time.
package wake

import (
	"context"
	"time"
)

// Signal wakes a loop. It has room for one request, so requests merge.
type Signal chan struct{}

// NewSignal returns a Signal with no request.
func NewSignal() Signal { return make(Signal, 1) }

// Kick requests a run of the loop. It never blocks.
func (s Signal) Kick() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns at a kick or, unless it is zero, at until. It reports whether ctx is still alive.
func (s Signal) Wait(ctx context.Context, until time.Time) bool {
	var due <-chan time.Time
	if !until.IsZero() {
		due = time.After(time.Until(until))
	}
	select {
	case <-s:
	case <-due:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// After waits for d, and reports whether ctx is still alive.
func After(ctx context.Context, d time.Duration) bool {
	return Signal(nil).Wait(ctx, time.Now().Add(d))
}
