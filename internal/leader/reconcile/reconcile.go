// Package reconcile is the one engine behind all that the leader makes in AWS.
//
// A [Kind] says how one kind of resource is observed, and which steps would
// make it as desired or would delete it. A [Run] takes the kinds in order,
// applies their steps, plans again after every write, and sums up what happened
// in a [Result]. A dry run lists the same steps, and applies none.
//
// The engine never sleeps. It does what can be done now, and says when to come back.
package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// Kind is one kind of AWS resource, as one owner needs it.
type Kind interface {
	// Observe reads what the plans need. It is called before every plan, so it
	// must read only what it does not know yet.
	Observe(context.Context) error
	// Plan adds the steps that would make the resources as desired. It makes no call.
	Plan(*Plan)
	// PlanDelete adds the steps that would delete them. It makes no call.
	PlanDelete(*Plan)
}

// Engine is what all runs share.
type Engine struct {
	// Drift tells a setting that somebody else undid from one that is new.
	Drift *drift.Guard
	// DryRun lists the steps in place of taking them.
	DryRun bool
}

// History is what the engine remembers of one owner between runs. Losing it costs only time.
type History struct {
	// LastWrite is the last step that succeeded.
	LastWrite settle.Write
	// LastCreate is the last create that was sent. Whatever its answer, it may have worked.
	LastCreate settle.Write
	// Outdated is set when AWS's answer to a write shows that what was observed
	// is wrong. The owner observes anew, and clears it.
	Outdated bool

	deleted map[string]bool
	stalls  wake.Backoff
}

// Deleted reports whether a step has deleted resource, as a [report.Change] names it, and none has made it again.
func (h *History) Deleted(resource string) bool { return h.deleted[resource] }

// Result says how far a run has come.
type Result struct {
	// Changes are the steps that were taken or, in a dry run, would be.
	Changes []report.Change
	// Waits are what must happen before the rest can be done.
	Waits []Wait
	// Errors holds refusals and transient errors, each on its own.
	Errors   []error
	Warnings []report.Warning
	// RetryAfter, unless zero, is when there will be more to do or to check.
	// It does not cover Errors, which the caller retries with a back-off of its own.
	RetryAfter time.Duration
}

// Done reports whether nothing failed and nothing is waited for.
func (r *Result) Done() bool { return len(r.Errors) == 0 && len(r.Waits) == 0 }

// Err returns the errors as one, or nil.
func (r *Result) Err() error { return errors.Join(r.Errors...) }

// Warn adds those of warnings that r does not have yet.
func (r *Result) Warn(warnings ...report.Warning) { r.Warnings = appendNew(r.Warnings, warnings...) }

// RetryWithin asks for another run within d, if that is positive.
func (r *Result) RetryWithin(d time.Duration) {
	if d > 0 && (r.RetryAfter == 0 || d < r.RetryAfter) {
		r.RetryAfter = d
	}
}

func appendNew[T comparable](list []T, values ...T) []T {
	for _, v := range values {
		if !slices.Contains(list, v) {
			list = append(list, v)
		}
	}
	return list
}
