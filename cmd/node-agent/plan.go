package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/cli/manifest"
	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
)

// errPending ends plan --exit-code with [exitPending] and no message.
var errPending = errors.New("the plan is not empty")

type planOptions struct {
	clusterOptions
	files             []string
	offline, exitCode bool
}

func newPlanCommand() *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what the leader would change in AWS",
		Long: `Show what the leader would change in AWS, by running its own planners once.

It only reads, and needs no agent to be installed. With -f it plans the Services
in those files as if they had been applied. With --offline it checks just their
annotations, and needs neither a cluster nor AWS.

The exit status is 1 if a Service is refused or could not be planned. With
--exit-code it is otherwise 3 if there are changes, or, offline, warnings.`,
		Example: `  # Is the cluster in step?
  node-agent plan --exit-code

  # What would this manifest do?
  node-agent plan -f service.yaml

  # In CI
  helm template shop ./chart | node-agent plan --offline --exit-code -f -`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plan, err := o.plan(cmd)
			if err != nil {
				return err
			}
			if err := o.output.print(cmd, plan); err != nil {
				return err
			}
			switch problems, warnings, changes := plan.Totals(); {
			case problems > 0:
				return fmt.Errorf("found %s", terminal.Count(problems, "problem"))
			case o.exitCode && (changes > 0 || o.offline && warnings > 0):
				return errPending
			}
			return nil
		},
	}
	o.addFlags(cmd)
	cmd.Flags().StringArrayVarP(&o.files, "filename", "f", nil, "YAML or JSON file, a folder of them, or - for standard input; may be repeated")
	cmd.Flags().BoolVar(&o.offline, "offline", false, "check only the annotations in the files")
	cmd.Flags().BoolVar(&o.exitCode, "exit-code", false, "exit with 3 if there are changes, or, offline, warnings")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	return cmd
}

func (o *planOptions) plan(cmd *cobra.Command) (inspect.Plan, error) {
	if o.offline && len(o.files) == 0 {
		return inspect.Plan{}, usagef("--offline checks manifests: name them with -f")
	}
	services, err := manifest.ReadPaths(o.files, cmd.InOrStdin())
	if err != nil {
		return inspect.Plan{}, errors.New(terminal.Escape(strings.Join(strings.Fields(err.Error()), " ")))
	}
	if o.offline {
		return inspect.CheckManifests(services, o.settings.Options.Options), nil
	}
	cluster, err := o.open(cmd)
	if err != nil {
		return inspect.Plan{}, err
	}
	if len(o.files) == 0 {
		return cluster.Plan(cmd.Context())
	}
	namespace, _, err := o.loader().Namespace()
	if err != nil {
		return inspect.Plan{}, err
	}
	return cluster.PlanManifests(cmd.Context(), services, namespace)
}
