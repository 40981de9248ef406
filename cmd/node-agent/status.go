package main

import "github.com/spf13/cobra"

func newStatusCommand() *cobra.Command {
	var o clusterOptions
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the problems, the leader, the nodes and the Services",
		Long: `Show the problems first, then the leader, each node's pair and membership, and
each Service's load balancer, accelerator and targets.

It only reads, with your kubeconfig and AWS settings. Without AWS it shows what
Kubernetes knows. Problems do not change the exit status.`,
		Example: `  node-agent status

  # Is anything wrong?
  node-agent status --output json | jq -e '.problems == []'`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := o.open(cmd)
			if err != nil {
				return err
			}
			return o.output.print(cmd, cluster.Status(cmd.Context()))
		},
	}
	o.addFlags(cmd)
	return cmd
}
