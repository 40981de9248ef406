package main

import (
	"errors"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/cli/doctor"
	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
	"github.com/dualstack-agent/node-agent/internal/host/resolve"
)

func newDoctorCommand() *cobra.Command {
	var o clusterOptions
	onNode := newDoctorNodeCommand()
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the set-up, and give the fix for what is wrong",
		Long: `Check a cluster's set-up, and give the fix for what is wrong: the leader, RBAC,
AWS credentials and permissions, cluster and subnet tags, IPv6 on subnets and
routes, Services that wait for a controller which is gone, orphans, and
workloads that would drop connections in a rollout.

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
				if err := errors.Join(onNode.Flags().Set("output", string(o.output)), setFromEnvironment(onNode.Flags(), os.Getenv)); err != nil {
					return usageError{err}
				}
				return onNode.RunE(onNode, nil)
			}
			report := doctor.Unreachable(err)
			if err == nil {
				report = doctor.Run(cmd.Context(), doctor.ClusterChecks(cluster, o.agents))
			}
			return errors.Join(o.output.print(cmd, report), report.Err())
		},
	}
	o.addFlags(cmd)
	cmd.AddCommand(onNode)
	return cmd
}

func newDoctorNodeCommand() *cobra.Command {
	var (
		pair   resolve.Options
		root   string
		output outputFormat
	)
	cmd := &cobra.Command{
		Use:   "node",
		Short: "Check the node that this runs on",
		Long: `Check that IMDS answers, that it agrees with the host about the addresses, and
that the kubelet runs with a pair that the instance has. It needs no credentials.`,
		Example: `  node-agent doctor node
  node-agent doctor node --node-ip IPv6,IPv4 --output json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			host, err := kubelet.NewHost(root)
			if err != nil {
				return usagef("--root: %w", err)
			}
			if err := checkPairFlags(pair); err != nil {
				return err
			}
			source, err := pair.Source(ctx)
			if err != nil {
				return err
			}
			report := doctor.Run(ctx, doctor.Node{Read: source.Read, Policy: pair.Policy, Host: host}.Checks(ctx))
			return errors.Join(output.print(cmd, report), report.Err())
		},
	}
	addPairFlags(cmd, &pair)
	cmd.Flags().StringVar(&root, "root", "/", "where the host's files are, such as /host in kubectl debug")
	output.addFlag(cmd)
	return cmd
}
