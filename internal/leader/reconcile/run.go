package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// maxParallel bounds the calls that are wasted when AWS refuses them all for one cause.
const maxParallel = 8

// Run is one attempt to bring one owner's resources to what is desired.
type Run struct {
	Result
	// MayLag is set by the owner if it observed so soon after a write that a difference is no sign of drift.
	MayLag bool

	engine  Engine
	history *History
	// verdicts holds, for each setting that was found wrong, whether to write it.
	verdicts map[drift.Setting]bool
	// stalled is true if some wait has no poll interval of its own.
	stalled bool
}

// Begin starts a run. Only one run at a time may use a History.
func (e Engine) Begin(history *History) *Run {
	return &Run{engine: e, history: history, verdicts: map[drift.Setting]bool{}}
}

// Apply makes the resources as desired. Each of kinds may depend on those before
// it. Apply reports false if it had to stop, so that nothing which depends on it can go on.
func (r *Run) Apply(ctx context.Context, kinds ...Kind) bool {
	return r.converge(ctx, kinds, Kind.Plan)
}

// Delete is like [Run.Apply], but deletes, and begins with the last of kinds.
func (r *Run) Delete(ctx context.Context, kinds ...Kind) bool {
	kinds = slices.Clone(kinds)
	slices.Reverse(kinds)
	return r.converge(ctx, kinds, Kind.PlanDelete)
}

// Await notes something that the run has to wait for. A dry run takes it as having happened.
func (r *Run) Await(wait Wait) {
	if r.engine.DryRun {
		return
	}
	if r.RetryWithin(wait.Poll); !wait.Quiet {
		r.Waits, r.stalled = appendNew(r.Waits, wait), r.stalled || wait.Poll == 0
	}
}

// End returns the result. err, unless nil, is what ended the run early.
func (r *Run) End(err error) Result {
	r.Fail(err)
	if r.stalled {
		r.RetryWithin(r.history.stalls.Fail(nil, longestStall))
	} else {
		r.history.stalls.Failures = 0
	}
	// Reading back confirms a write, and notices whoever undoes it.
	r.RetryWithin(r.history.LastWrite.Left())
	return r.Result
}

// converge plans again after each batch of steps, so that every step follows
// from what the earlier ones really did.
func (r *Run) converge(ctx context.Context, kinds []Kind, planOf func(Kind, *Plan)) bool {
	tried := map[report.Change]bool{}
	for {
		plans := make([]Plan, len(kinds))
		for i, kind := range kinds {
			if err := kind.Observe(ctx); err != nil {
				r.Fail(err)
				return false
			}
			plans[i].Judge = r.judge
		}
		for i, kind := range kinds {
			planOf(kind, &plans[i])
			r.Warn(plans[i].Warnings...)
		}
		if r.engine.DryRun {
			return r.preview(ctx, plans)
		}
		batch, waits := nextBatch(plans, tried)
		if len(batch) == 0 {
			for _, step := range waits {
				r.Await(step.After)
			}
			return !slices.ContainsFunc(waits, func(s Step) bool { return s.Essential })
		}
		if !r.take(ctx, batch) {
			return false
		}
	}
}

// nextBatch returns the first step that can be taken, with those that may run
// beside it. If there is none, it returns the steps that wait.
func nextBatch(plans []Plan, tried map[report.Change]bool) (batch, waiting []Step) {
	for _, plan := range plans {
		for _, step := range plan.Steps {
			switch {
			case step.After != Wait{} && step.Essential:
				return batch, append(waiting, step)
			case step.After != Wait{}:
				waiting = append(waiting, step)
			case tried[step.Change]:
			case len(batch) == 0 || batch[0].Parallel && step.Parallel && len(batch) < maxParallel:
				batch, tried[step.Change] = append(batch, step), true
			default:
				return batch, nil
			}
		}
		if len(batch) > 0 {
			return batch, nil
		}
	}
	return nil, waiting
}

// take makes the writes of batch at once, and reports whether the run may go on.
func (r *Run) take(ctx context.Context, batch []Step) (goOn bool) {
	errs := make([]error, len(batch))
	var wg sync.WaitGroup
	for i, step := range batch {
		wg.Go(func() { errs[i] = step.Do(ctx) })
	}
	wg.Wait()
	goOn = true
	for i, step := range batch {
		err := errs[i]
		if !step.Internal {
			err = r.noteWrite(ctx, step, err)
		}
		r.Fail(err)
		goOn = goOn && (err == nil || !step.Essential)
	}
	return goOn && !r.history.Outdated && ctx.Err() == nil
}

// noteWrite takes in the outcome of a step, and returns its error in the words of the step.
func (r *Run) noteWrite(ctx context.Context, step Step, err error) error {
	h := r.history
	if step.Op == report.Create {
		h.LastCreate = settle.Now()
		delete(h.deleted, step.Resource)
	}
	if alreadyGone := step.Op == report.Delete && awsapi.IsNotFound(err); err != nil && !alreadyGone {
		return fmt.Errorf("%s %s: %w", step.Op, step.Resource, err)
	}
	if step.Then != nil {
		step.Then()
	}
	if step.Op == report.Delete {
		if h.deleted == nil {
			h.deleted = map[string]bool{}
		}
		h.deleted[step.Resource] = true
		r.engine.Drift.Forget(step.Resource)
	}
	h.LastWrite, h.stalls.Failures = settle.Now(), 0
	r.Changes = append(r.Changes, step.Change)
	klog.FromContext(ctx).Info("Changed AWS", "op", step.Op, "resource", step.Resource, "detail", step.Detail)
	return nil
}

// preview lists the steps of plans, those that must wait included.
func (r *Run) preview(ctx context.Context, plans []Plan) bool {
	for _, plan := range plans {
		for _, step := range plan.Steps {
			switch {
			case step.Do == nil:
			case step.Internal:
				r.Fail(step.Do(ctx))
			default:
				if step.After != (Wait{}) {
					step.Detail = strings.TrimPrefix(step.Detail+", after "+step.After.Until, ", ")
				}
				r.Changes = appendNew(r.Changes, step.Change)
			}
		}
	}
	return len(r.Errors) == 0
}

// judge tells the drift guard what was observed, and reports whether to write the setting.
func (r *Run) judge(s drift.Setting, want string, right bool) (write bool) {
	if right {
		if r.engine.Drift.Right(s, want) {
			r.Warn(s.Restored())
		}
		return false
	}
	write, judged := r.verdicts[s]
	if !judged {
		write = r.MayLag || r.engine.Drift.Wrong(s, want)
		r.verdicts[s] = write
	}
	if !write {
		r.Warn(s.Contested(want))
	}
	return write
}
