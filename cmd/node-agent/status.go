package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/cli/serving"
	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
)

type statusOptions struct {
	serviceOptions
	watch bool
}

func newStatusCommand() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status [SERVICE]",
		Short: "Show what is wrong, in the cluster or on one Service's path",
		Long: `With a Service, draw its path from DNS name to pods, with the broken link marked
and the fix beneath. Name it as web, svc/web or shop/web.

Without one, show the problems first, then the leader, each node's pair and
membership, and each Service's load balancer, accelerator and targets.

It only reads, with your kubeconfig and AWS settings. Without AWS it shows what
Kubernetes knows. Problems do not change the exit status.`,
		Example: `  node-agent status

  # Why is this Service down?
  node-agent status web -n shop

  # Is anything wrong?
  node-agent status --output json | jq -e '.problems == []'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return o.showService(cmd, args)
			}
			if o.watch {
				return usagef("--watch follows one Service: name it")
			}
			cluster, err := o.open(cmd)
			if err != nil {
				return err
			}
			return o.output.print(cmd, cluster.Status(cmd.Context()).InNamespace(o.serviceNamespace))
		},
	}
	o.addFlags(cmd)
	o.addServiceFlags(cmd)
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "print the Service again whenever it changes")
	return cmd
}

func (o *statusOptions) showService(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	name, err := o.serviceName(args)
	if err != nil {
		return err
	}
	kube, err := o.connect()
	if err != nil {
		return err
	}
	service, err := serving.Get(ctx, kube, name)
	if err != nil && o.namespace != "" && o.namespace != name.Namespace {
		err = fmt.Errorf("%w (--namespace is the agent's)", err)
	}
	if err != nil {
		return oneLine(err)
	}
	settingsErr := o.readSettings(cmd, kube)
	inspector := serving.Inspector{Kube: kube, Namespace: o.namespace, Settings: o.settings, SettingsErr: settingsErr}
	if !o.watch {
		report, err := inspector.Report(ctx, service)
		if err != nil {
			return oneLine(err)
		}
		return o.output.print(cmd, report)
	}
	first := true
	show := func(report serving.Report) error {
		if !first && o.output == "text" {
			fmt.Fprintf(cmd.OutOrStdout(), "\n--- %s\n", time.Now().Format(time.TimeOnly))
		}
		first = false
		return o.output.print(cmd, report)
	}
	return oneLine(inspector.Watch(ctx, service, show, func(err error) { cmd.PrintErrln("node-agent:", terminal.Escape(err.Error())) }))
}
