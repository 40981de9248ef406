package main

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/cli/adopt"
	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/keys"
)

type adoptOptions struct {
	serviceOptions
	apply   bool
	timeout time.Duration
}

func newAdoptCommand() *cobra.Command {
	var o adoptOptions
	cmd := &cobra.Command{
		Use:   "adopt [SERVICE...]",
		Short: "Audit, or take over, the NLBs that other controllers made",
		Long: `Audit, or take over, the NLBs of the AWS cloud controller manager (CCM) and the
AWS Load Balancer Controller (LBC).

Without --apply it only reads, and needs no agent to be installed. For each
LoadBalancer Service it gives the owner, whether the NLB can be adopted, what
would differ, and what blocks it. It ends with what else depends on the two. The
exit status is 1 only if a Service could not be judged.

With --apply it sets ` + keys.Adopt + `: "true" on the Services that are
named, or else on all that can be adopted, and waits for the leader. Progress goes
to standard error. The exit status is 1 if one of them is not adopted in time, or
if a named one is refused. It can be run again.`,
		Example: `  # What would a move take?
  node-agent adopt

  # Which Services are in the way?
  node-agent adopt -o json | jq -r '.services[] | select(.verdict == "refused").name'

  node-agent adopt --apply -n shop web api`,
		RunE: o.run,
	}
	o.addFlags(cmd)
	o.addServiceFlags(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.Flags().Lookup("service-namespace").Usage = "the Services' namespace (default: all, or that of the context for a Service that is named)"
	cmd.Flags().BoolVar(&o.apply, "apply", false, "annotate the Services, and wait until they are adopted")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 10*time.Minute, "how long --apply waits; 0 looks once")
	return cmd
}

func (o *adoptOptions) run(cmd *cobra.Command, args []string) error {
	if o.timeout < 0 {
		return usagef("--timeout is %s: give a time such as 5m, or 0 to look once", o.timeout)
	}
	selection, err := o.selection(cmd, args)
	if err != nil {
		return err
	}
	cluster, err := o.open(cmd)
	if err != nil {
		return err
	}
	if !o.apply {
		report, err := adopt.Audit(cmd.Context(), cluster, selection)
		if err != nil {
			return oneLine(err)
		}
		return errors.Join(o.output.print(cmd, report), report.Err())
	}
	began := time.Now()
	result, err := adopt.Apply(cmd.Context(), cluster, selection, o.timeout, func(outcome adopt.Outcome) {
		cmd.PrintErrf("%6s  %s\n", time.Since(began).Round(time.Second), terminal.Escape(outcome.String()))
	})
	if err != nil {
		return oneLine(err)
	}
	return errors.Join(o.output.print(cmd, result), result.Err())
}

// selection refuses what an unset shell variable leaves, since that would select every Service.
func (o *adoptOptions) selection(cmd *cobra.Command, args []string) (adopt.Selection, error) {
	selection := adopt.Selection{Namespace: o.serviceNamespace}
	var words []string
	for _, arg := range args {
		words = append(words, listItems(arg)...)
	}
	switch {
	case len(args) > 0 && len(words) == 0:
		return selection, usagef("a Service's name is empty: give one, or leave it out to select all")
	case cmd.Flags().Changed("service-namespace") && o.serviceNamespace == "":
		return selection, usagef("-n is empty: give a namespace, or leave it out to select all")
	case len(words) > 1 && slices.Contains([]string{"svc", "service", "services"}, strings.ToLower(words[0])): // as for kubectl
		words = words[1:]
	}
	for _, word := range words {
		name, err := o.serviceName([]string{word})
		if err != nil {
			return selection, err
		}
		selection.Names = append(selection.Names, name)
	}
	return selection, nil
}
