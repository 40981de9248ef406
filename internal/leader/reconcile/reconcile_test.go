package reconcile_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/smithy-go"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// fixed is a kind whose plans never change. Each of its steps takes a second.
type fixed []reconcile.Step

func (fixed) Observe(context.Context) error  { return nil }
func (f fixed) Plan(p *reconcile.Plan)       { p.Add(f...) }
func (f fixed) PlanDelete(p *reconcile.Plan) { p.Add(f...) }

type option = func(*reconcile.Step)

func step(name string, options ...option) reconcile.Step {
	s := reconcile.Step{Change: reconcile.Update(name, "")}
	failing(nil)(&s)
	for _, o := range options {
		o(&s)
	}
	return s
}

func parallel(s *reconcile.Step)  { s.Parallel = true }
func essential(s *reconcile.Step) { s.Essential = true }
func deleting(s *reconcile.Step)  { s.Op = report.Delete }
func waiting(s *reconcile.Step)   { s.After = reconcile.Wait{Until: "later", Poll: time.Second} }

func failing(err error) option {
	return func(s *reconcile.Step) { s.Do = func(context.Context) error { time.Sleep(time.Second); return err } }
}

func code(code string) option { return failing(&smithy.GenericAPIError{Code: code}) }

func resources(changes []report.Change) (all string) {
	for _, c := range changes {
		all += c.Resource
	}
	return all
}

func TestARunTakesStepsInOrder(t *testing.T) {
	broken := failing(errors.ErrUnsupported)
	for name, tc := range map[string]struct {
		kinds                  []reconcile.Kind
		taken                  string
		seconds, errors, waits int
	}{
		"one at a time":                  {kinds: []reconcile.Kind{fixed{step("a"), step("b")}, fixed{step("c")}}, taken: "abc", seconds: 3},
		"at once within a kind":          {kinds: []reconcile.Kind{fixed{step("a", parallel), step("b", parallel)}, fixed{step("c", parallel)}}, taken: "abc", seconds: 2},
		"never past a step that is not":  {kinds: []reconcile.Kind{fixed{step("a", parallel), step("b"), step("c", parallel)}}, taken: "abc", seconds: 3},
		"past a failure":                 {kinds: []reconcile.Kind{fixed{step("a", broken), step("b")}}, taken: "b", seconds: 2, errors: 1},
		"not past an essential failure":  {kinds: []reconcile.Kind{fixed{step("a", broken, essential)}, fixed{step("b")}}, seconds: 1, errors: 1},
		"past a wait":                    {kinds: []reconcile.Kind{fixed{step("a", waiting), step("b")}}, taken: "b", seconds: 1, waits: 1},
		"not past an essential wait":     {kinds: []reconcile.Kind{fixed{step("a"), step("b", waiting, essential), step("c")}}, taken: "a", seconds: 1, waits: 1},
		"what is gone has been deleted":  {kinds: []reconcile.Kind{fixed{step("a", deleting, code("ListenerNotFound"))}}, taken: "a", seconds: 1},
		"what is missing is waited for":  {kinds: []reconcile.Kind{fixed{step("a", code("ListenerNotFound"))}}, seconds: 1, waits: 1},
		"a duplicate needs another look": {kinds: []reconcile.Kind{fixed{step("a", code("DuplicateListener")), step("b")}}, seconds: 1, waits: 1},
		"a refusal hides no other error": {kinds: []reconcile.Kind{fixed{step("a", failing(errors.Join(report.Refuse("No", "no"), errors.ErrUnsupported)))}}, seconds: 1, errors: 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start, run := time.Now(), reconcile.Engine{Drift: drift.NewGuard(nil)}.Begin(&reconcile.History{})
				run.Apply(t.Context(), tc.kinds...)
				got, took := run.End(nil), time.Since(start)
				if resources(got.Changes) != tc.taken || took != time.Duration(tc.seconds)*time.Second || len(got.Errors) != tc.errors || len(got.Waits) != tc.waits {
					t.Errorf("after %s: %+v", took, got)
				}
			})
		})
	}
}

func TestADryRunListsADeletionInReverseAndTakesNoStep(t *testing.T) {
	mustNotRun := func(s *reconcile.Step) { s.Do = func(context.Context) error { panic("a dry run took a step") } }
	run := reconcile.Engine{DryRun: true}.Begin(&reconcile.History{})
	run.Delete(t.Context(), fixed{step("a", mustNotRun, waiting)}, fixed{step("b", mustNotRun)})
	want := []report.Change{reconcile.Update("b", ""), reconcile.Update("a", "after later")}
	if got := run.End(nil); !got.Done() || !slices.Equal(got.Changes, want) {
		t.Errorf("got %+v, want %v", got, want)
	}
}
