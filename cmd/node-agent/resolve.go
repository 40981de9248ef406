package main

import (
	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
	"github.com/dualstack-agent/node-agent/internal/host/resolve"
)

func newResolveCommand() *cobra.Command {
	o := resolve.Request{Format: kubelet.Text}
	cmd := &cobra.Command{
		Use:   "resolve",
		Short: "Print the addresses that this node should have",
		Long: `Choose the node's addresses, and print them as the kubelet's --node-ip takes them.

An address is a candidate only if IMDS lists it for an ENI, and the link with
that ENI's MAC holds it in a usable state.`,
		Example: `  node-agent resolve
  node-agent resolve --node-ip IPv6,IPv4 --explain
  node-agent resolve --node-ip 10.0.2.0/24,IPv6 --wait 1m --output env --write /run/node-ip.env`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Wait < 0 {
				return usagef("--wait %s is negative", o.Wait)
			}
			if o.Fallback && o.File == "" {
				return usagef("--fallback needs --write, whose file holds the pair to fall back on")
			}
			if err := checkPairFlags(o.Options); err != nil {
				return err
			}
			return o.Run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	addPairFlags(cmd, &o.Options)
	choiceVar(cmd, &o.Format, "output", "o", "form of the result", kubelet.Formats()...)
	flags := cmd.Flags()
	flags.StringVar(&o.File, "write", "", "replace this file atomically instead of printing; the pair in it is kept while it is valid")
	flags.DurationVar(&o.Wait, "wait", 0, "keep trying for this long (default: one try)")
	flags.BoolVar(&o.Explain, "explain", false, "list every address and why it won or lost, on standard error")
	flags.BoolVar(&o.Fallback, "fallback", false, "if IMDS is unavailable, accept the pair in the --write file if the host still holds it")
	return cmd
}
