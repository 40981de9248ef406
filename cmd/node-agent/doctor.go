package main

import (
	"context"
	"errors"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/cli/doctor"
)

func newDoctorCommand() *cobra.Command {
	var o clusterOptions
	onNode := newDoctorNodeCommand()
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the set-up, and give the fix for what is wrong",
		Long: `Check a cluster's set-up, and give the fix for what is wrong: the leader, RBAC,
AWS credentials and permissions, cluster and subnet tags, IPv6 on subnets and
routes, Services that wait for a controller which is gone, and orphans.

It changes nothing, and needs no agent to be installed. The permissions that it
tries are those of its own AWS credentials. Where there is no kubeconfig it
checks the host instead, as "doctor node" does. A problem makes the exit status 1.`,
		Example: `  node-agent doctor

  # With the agent's own AWS role
  AWS_PROFILE=node-agent node-agent doctor --output json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := o.open(cmd)
			if errors.Is(err, errNoKubeconfig) && runtime.GOOS == "linux" {
				cmd.PrintErrln("node-agent: there is no kubeconfig, so this host is checked as a node; for a cluster, give --kubeconfig")
				onNode.SetContext(cmd.Context())
				if err := errors.Join(onNode.Flags().Set("output", string(o.output)), setFromEnvironment(onNode.Flags())); err != nil {
					return usageError{err}
				}
				return onNode.RunE(onNode, nil)
			}
			checks := []doctor.Check{{Name: "kubernetes", Run: func(context.Context) []doctor.Finding {
				return []doctor.Finding{doctor.Problem("%v", err).Fixed("use a kubeconfig and a context with which kubectl can list Nodes and Services")}
			}}}
			if err == nil {
				checks = doctor.ClusterChecks(cluster, o.agents)
			}
			report := doctor.Run(cmd.Context(), checks)
			return errors.Join(o.output.print(cmd, report), report.Err())
		},
	}
	o.addFlags(cmd)
	cmd.AddCommand(onNode)
	return cmd
}
