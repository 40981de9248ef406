package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
)

// hostOptions are the flags that install and uninstall share.
type hostOptions struct {
	distribution kubelet.Distribution
	root         string
	dryRun       bool
	restart      bool
}

func (o *hostOptions) addFlags(cmd *cobra.Command, forUsage string) {
	choiceVar(cmd, &o.distribution, "for", "", forUsage, kubelet.Distributions()...)
	flags := cmd.Flags()
	flags.StringVar(&o.root, "root", "/", "root directory of the system to change, for image builds")
	flags.BoolVar(&o.dryRun, "dry-run", false, "print what would change, and change nothing")
	flags.BoolVar(&o.restart, "restart", false, "afterwards restart the kubelet's unit, if it is running")
}

func (o *hostOptions) host() (kubelet.Host, error) {
	host, err := kubelet.NewHost(o.root)
	if err != nil {
		return host, usagef("--root: %w", err)
	}
	if o.restart && !host.Running() {
		return host, usagef("--restart needs a running systemd, and no --root")
	}
	return host, nil
}

// carryOut applies plan unless this is a dry run, and says what it did.
func (o *hostOptions) carryOut(ctx context.Context, host kubelet.Host, plan kubelet.Plan, stdout, stderr io.Writer) error {
	for _, note := range plan.Notes {
		fmt.Fprintln(stderr, "Note:", note)
	}
	if len(plan.Changes) == 0 {
		fmt.Fprintln(stdout, "Nothing to change.")
	}
	for _, change := range plan.Changes {
		if o.dryRun {
			fmt.Fprint(stdout, change.Preview())
			continue
		}
		if err := host.Apply(change); err != nil {
			return err
		}
		fmt.Fprintln(stdout, change)
	}
	if o.dryRun || !host.Running() || len(plan.Units) == 0 {
		return nil
	}
	// Also with nothing changed, as an earlier run may have ended before this.
	if err := host.Reload(ctx); err != nil {
		return err
	}
	if o.restart {
		return host.Restart(ctx, plan.Units)
	}
	if len(plan.Changes) > 0 {
		fmt.Fprintf(stderr, "Nothing was restarted. The change takes effect at the next start of %s.\n", strings.Join(plan.Units, " or "))
	}
	return nil
}
