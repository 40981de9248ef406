package main

import (
	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/cli/doctor"
	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
)

func newDoctorNodeCommand() *cobra.Command {
	var (
		pair   pairOptions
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
			source, err := pair.source(ctx)
			if err != nil {
				return err
			}
			report := doctor.Run(ctx, doctor.Node{Read: source.Read, Policy: pair.policy, Host: host}.Checks(ctx))
			if err := output.print(cmd, report); err != nil {
				return err
			}
			return report.Err()
		},
	}
	pair.addFlags(cmd)
	cmd.Flags().StringVar(&root, "root", "/", "where the host's files are, such as /host in kubectl debug")
	output.addFlag(cmd)
	return cmd
}
