package reconcile

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// Step is one write to AWS, or one wait.
type Step struct {
	// Change is what `plan` prints and the log says. A run tries each Change once.
	report.Change
	// Do makes the write. It may run beside the Do of other steps, so it changes
	// nothing that they use. Failing to find what it is to delete counts as success.
	Do func(context.Context) error
	// Then, if set, notes the write's effect in what was observed. It runs alone, after Do has succeeded.
	Then func()

	// After, unless zero, is what must happen first. Until then the step is only shown.
	After Wait
	// Essential keeps all later steps from being taken until this one has been.
	Essential bool
	// Parallel lets the step run at the same time as the Parallel steps of its kind that stand next to it.
	Parallel bool
	// Internal marks a step that only tells another part of the agent something.
	// It is not shown, and a dry run takes it too.
	Internal bool
}

// Create describes a step that makes something. resource is a kind and a name, such as "listener TCP:443".
func Create(resource, detail string) report.Change { return change(report.Create, resource, detail) }

// Update is as [Create].
func Update(resource, detail string) report.Change { return change(report.Update, resource, detail) }

// Delete is as [Create].
func Delete(resource, detail string) report.Change { return change(report.Delete, resource, detail) }

func change(op report.Op, resource, detail string) report.Change {
	return report.Change{Op: op, Resource: resource, Detail: detail}
}

// Call returns the Do of a step that is one call of the SDK, and needs nothing of its answer.
func Call[In, Out, Options any](call func(context.Context, *In, ...func(*Options)) (*Out, error), in *In) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := call(ctx, in)
		return err
	}
}

// Blocked returns a step that is shown like any other, and fails with refusal. It makes no call.
func Blocked(change report.Change, refusal error) Step {
	return Step{Change: change, Do: func(context.Context) error { return refusal }}
}

// Wait is a reason why a step cannot be taken yet.
type Wait struct {
	// Until is for people only. It is worded to follow "after" and "until".
	Until string
	// Poll is how soon to look again. Zero means soon at first, and then less and less often.
	Poll time.Duration
	// Quiet marks the wait of a clean-up, which keeps nothing from being ready.
	// It asks for another look only if it has a Poll.
	Quiet bool
}

// Describe words waits for a condition: "until this, and that".
func Describe(waits []Wait) string {
	reasons := make([]string, len(waits))
	for i, w := range waits {
		reasons[i] = w.Until
	}
	return "until " + strings.Join(reasons, ", and ")
}

// Plan collects the steps of one kind, in the order in which they are to be taken.
type Plan struct {
	Steps    []Step
	Warnings []report.Warning
	// Judge, if set, decides for [Plan.Differs]. A [Run] sets it.
	Judge func(s drift.Setting, want string, right bool) (write bool)
}

// Add appends steps.
func (p *Plan) Add(steps ...Step) { p.Steps = append(p.Steps, steps...) }

// AddAfter appends a step that must wait, unless wait is zero.
func (p *Plan) AddAfter(wait Wait, step Step) {
	step.After = wait
	p.Add(step)
}

// Await keeps all later steps waiting. They are a forecast, which only a dry run shows.
func (p *Plan) Await(wait Wait) { p.Add(Step{After: wait, Essential: true}) }

// Warn adds a Warning.
func (p *Plan) Warn(reason, format string, args ...any) {
	p.Warnings = append(p.Warnings, report.Warn(reason, format, args...))
}

// Differs reports whether a setting is to be written. Call it for every setting
// that the agent keeps, with right telling whether it has the value want now.
// That is how the engine notices drift, and leaves alone what others keep undoing.
func (p *Plan) Differs(s drift.Setting, want any, right bool) bool {
	if p.Judge == nil {
		return !right
	}
	return p.Judge(s, fmt.Sprint(want), right)
}

// Dropping notes that the plan takes a setting away, so that its absence is not taken for drift if it is wanted again.
func (p *Plan) Dropping(s drift.Setting) { p.Differs(s, "absent", true) }
