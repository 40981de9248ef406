package kubelet

import (
	"context"
	"fmt"
	"io"
	"strings"
)

// ApplyOptions are the flags that say how far [Host.ApplyPlan] goes.
type ApplyOptions struct{ DryRun, Restart bool }

// ApplyPlan makes the changes of a plan, prints each, and has systemd take them up.
func (h Host) ApplyPlan(ctx context.Context, plan Plan, o ApplyOptions, stdout, stderr io.Writer) error {
	for _, note := range plan.Notes {
		fmt.Fprintln(stderr, "Note:", note)
	}
	if len(plan.Changes) == 0 {
		fmt.Fprintln(stdout, "Nothing to change.")
	}
	for _, change := range plan.Changes {
		if o.DryRun {
			fmt.Fprint(stdout, change.Preview())
			continue
		}
		if err := h.Apply(change); err != nil {
			return err
		}
		fmt.Fprintln(stdout, change)
	}
	if o.DryRun || !h.Running() || len(plan.Units) == 0 {
		return nil
	}
	// Reload even if nothing changed, because an earlier run may have ended before it did so.
	if err := h.Reload(ctx); err != nil {
		return err
	}
	if o.Restart {
		return h.Restart(ctx, plan.Units)
	}
	if len(plan.Changes) > 0 {
		fmt.Fprintf(stderr, "Nothing was restarted. The change takes effect at the next start of %s.\n", strings.Join(plan.Units, " or "))
	}
	return nil
}
