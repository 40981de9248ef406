package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dualstack-agent/node-agent/internal/cli/serving"
	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
)

func newWaitCommand() *cobra.Command {
	var o serviceOptions
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait SERVICE",
		Short: "Wait until clients can reach a Service",
		Long: `Wait until the agent has acted on the latest version of a Service, and all its
conditions say that clients can be served. Name it as web, svc/web or shop/web.

It needs only the right to get and watch that Service, and no AWS. Progress goes
to standard error. After the timeout the exit status is 1.`,
		Example: `  kubectl apply -f web.yaml
  node-agent wait svc/web --timeout 15m`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if timeout < 0 {
				return usagef("--timeout is %s: give a time such as 5m, or 0 to look once", timeout)
			}
			name, err := o.serviceName(args)
			if err != nil {
				return err
			}
			kube, err := o.connect()
			if err != nil {
				return err
			}
			began := time.Now()
			hostname, err := serving.Wait(cmd.Context(), kube, name, timeout, func(awaited string) {
				cmd.PrintErrf("%6s  %s\n", time.Since(began).Round(time.Second), terminal.Escape(awaited))
			})
			if err != nil {
				return oneLine(err)
			}
			if hostname != "" {
				hostname = " at " + terminal.Escape(hostname)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Service %s serves clients%s\n", name, hostname)
			return err
		},
	}
	o.addKubeconfigFlags(cmd)
	o.addServiceFlags(cmd)
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Minute, "how long to wait; 0 looks once")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if unknown, is := errors.AsType[*pflag.NotExistError](err); is && unknown.GetSpecifiedName() == "namespace" {
			return errors.New("--namespace is the agent's, which wait does not need: give the Service's with -n")
		}
		return err
	})
	return cmd
}
