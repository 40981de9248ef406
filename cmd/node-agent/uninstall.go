package main

import (
	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
)

func newUninstallCommand() *cobra.Command {
	var o hostOptions
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove what install wrote on this host",
		Long: `Remove the files that install and its unit wrote, and nothing else.

From its next start the kubelet has only its own arguments, and may then choose
another address.`,
		Example: `  node-agent uninstall --dry-run
  node-agent uninstall --for kubeadm --restart`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			host, err := o.host()
			if err != nil {
				return err
			}
			distributions := kubelet.Distributions()
			if o.distribution != "" {
				distributions = []kubelet.Distribution{o.distribution}
			}
			plan, err := host.PlanUninstall(distributions...)
			if err != nil {
				return err
			}
			return o.carryOut(cmd.Context(), host, plan, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	o.addFlags(cmd, "remove only what was installed for this (default: all)")
	return cmd
}
