package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/cli/agent"
)

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
	// exitPending is for plan --exit-code.
	exitPending = 3
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "node-agent",
		Short: "Dual-stack node addresses and load balancers for Kubernetes on EC2",
		Long: `node-agent gives the nodes of a Kubernetes cluster on EC2 their dual-stack
addresses, and keeps Network Load Balancers pointed at them.

Every flag can also be set in the environment: --node-ip is NODE_AGENT_NODE_IP.
The exit status is 0 when done, 1 when it could not be done, 2 for bad usage.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newResolveCommand(),
		newInstallCommand(),
		newUninstallCommand(),
		newRunCommand(),
		newStatusCommand(),
		newWaitCommand(),
		newPlanCommand(),
		newDoctorCommand(),
		newAdoptCommand(),
		newReleaseCommand(),
		newIAMPolicyCommand(),
		newVersionCommand(),
	)
	return root
}

// usageError marks a mistake in the command line, for exit status 2.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usagef returns a usageError. Errors from parsing flags and arguments are
// usage errors already.
func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// execute runs the command that args name, reports its error and returns the
// exit status. It sets the root's PersistentPreRunE, so no subcommand may set its own.
func execute(ctx context.Context, root *cobra.Command, args []string) int {
	var logging logOptions
	logging.addFlags(root.PersistentFlags())

	// Cobra's usage errors have no type of their own, so we take every error
	// that comes before the command starts for one.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := setFromEnvironment(cmd.Flags(), os.Getenv); err != nil {
			return err
		}
		if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
			return err
		}
		logging.install(cmd.ErrOrStderr())
		started = true
		return nil
	}

	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	if errors.Is(err, errPending) {
		return exitPending
	}
	root.PrintErrln("node-agent:", err)
	if _, usage := errors.AsType[usageError](err); usage || errors.Is(err, agent.ErrNoRegion) || !started {
		root.PrintErrf("Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailed
}
