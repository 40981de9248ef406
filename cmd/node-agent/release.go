package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/cli/release"
	"github.com/dualstack-agent/node-agent/internal/keys"
)

func newReleaseCommand() *cobra.Command {
	var o clusterOptions
	var request release.Request
	cmd := &cobra.Command{
		Use:   "release NAMESPACE/SERVICE... | --all",
		Short: "Make the agent let go of Services, and change nothing in AWS",
		Long: `Make the agent let go of Services, whether or not it is running.

It sets ` + keys.Managed + `: "false" on each, drops the agent's finalizer,
conditions and records, and lists what remains in AWS. Nothing there changes:
traffic goes on, but the targets no longer follow the nodes. Remove the
annotation to give a Service to the agent again.

An adopted NLB goes back to the controller that made it: the same edit removes
` + keys.Adopt + `, and restores the annotations that controller needs.
Read the warnings of --dry-run first.`,
		Example: `  node-agent release shop/web

  # Before uninstalling
  node-agent release --all --dry-run
  node-agent release --all`,
		ValidArgsFunction: o.completeServices,
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, arg := range args {
				request.Services = append(request.Services, listItems(arg)...)
			}
			if request.All == (len(request.Services) > 0) {
				return usagef("name Services as namespace/name, or give --all, but not both")
			}
			cluster, err := o.open(cmd)
			if err != nil {
				return err
			}
			result, err := release.Run(cmd.Context(), cluster, request)
			if err != nil && len(result.Released) == 0 {
				return err
			}
			return errors.Join(o.output.print(cmd, result), err)
		},
	}
	o.addFlags(cmd)
	cmd.Flags().BoolVar(&request.All, "all", false, "release every Service that the agent has or is asked to have")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "only show what would be released")
	return cmd
}

// completeServices offers the Services that carry the agent's finalizer.
func (o *clusterOptions) completeServices(cmd *cobra.Command, given []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	kube, err := o.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	services, err := kube.CoreV1().Services(metav1.NamespaceAll).List(cmd.Context(), metav1.ListOptions{})
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	for i, service := range services.Items {
		if name := inspect.Name(&services.Items[i]); slices.Contains(service.Finalizers, keys.Finalizer) && !slices.Contains(given, name) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
