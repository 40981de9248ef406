package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
	"github.com/dualstack-agent/node-agent/internal/host/resolve"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// hostOptions are the flags that install and uninstall share.
type hostOptions struct {
	distribution kubelet.Distribution
	root         string
	apply        kubelet.ApplyOptions
}

func (o *hostOptions) addFlags(cmd *cobra.Command, forUsage string) {
	choiceVar(cmd, &o.distribution, "for", "", forUsage, kubelet.Distributions()...)
	flags := cmd.Flags()
	flags.StringVar(&o.root, "root", "/", "root directory of the system to change, for image builds")
	flags.BoolVar(&o.apply.DryRun, "dry-run", false, "print what would change, and change nothing")
	flags.BoolVar(&o.apply.Restart, "restart", false, "afterwards restart the kubelet's unit, if it is running")
}

func (o *hostOptions) host() (kubelet.Host, error) {
	host, err := kubelet.NewHost(o.root)
	if err != nil {
		return host, usagef("--root: %w", err)
	}
	if o.apply.Restart && !host.Running() {
		return host, usagef("--restart needs a running systemd, and no --root")
	}
	return host, nil
}

type installOptions struct {
	hostOptions
	pair     resolve.Options
	binary   string
	external bool
}

func newInstallCommand() *cobra.Command {
	var o installOptions
	cmd := &cobra.Command{
		Use:   "install --for DISTRIBUTION --node-ip TERMS",
		Short: "Make systemd give the kubelet its --node-ip at every start",
		Long: `Write the systemd drop-in that runs "node-agent resolve" before the kubelet
starts, and hands it the result.

The kubelet's other arguments stay. Running it again changes only what differs,
and nothing is restarted without --restart.`,
		Example: `  node-agent install --for kubeadm --node-ip IPv4,IPv6 --external-cloud-provider
  node-agent install --for k3s --node-ip IPv6,IPv4 --dry-run
  node-agent install --for rke2 --node-ip IPv4,IPv6 --root /mnt/image --binary /usr/bin/node-agent`,
		Args: cobra.NoArgs,
		RunE: o.run,
	}
	o.addFlags(cmd, "what starts the kubelet (required)")
	addPairFlags(cmd, &o.pair)
	nodeIP := cmd.Flag("node-ip")
	nodeIP.DefValue, nodeIP.Usage = "", "the cluster's families, primary first: one or two of IPv4, IPv6, a CIDR or an address (required)"
	cmd.Flags().StringVar(&o.binary, "binary", "", "path at which the unit finds node-agent (default: that of this program)")
	cmd.Flags().BoolVar(&o.external, "external-cloud-provider", false, "also run the kubelet with --cloud-provider=external")
	cobra.CheckErr(cmd.MarkFlagRequired("for"))
	return cmd
}

func (o *installOptions) run(cmd *cobra.Command, _ []string) error {
	ctx := cmd.Context()
	if o.pair.Policy.Spec.Families() == nil {
		return usagef("--node-ip must name the cluster's families, primary first, such as IPv4,IPv6 or IPv6: " +
			"with auto, 0.0.0.0 or :: a change to the subnet would change the node's families at its next boot")
	}
	if err := checkPairFlags(o.pair); err != nil {
		return err
	}
	host, err := o.host()
	if err != nil {
		return err
	}
	if o.binary == "" {
		if o.binary, err = os.Executable(); err != nil {
			return fmt.Errorf("find this program (--binary would do instead): %w", err)
		}
	}
	if !filepath.IsAbs(o.binary) {
		return usagef("--binary %q must be an absolute path, as the installed system sees it", o.binary)
	}
	plan, err := host.PlanInstall(kubelet.Request{
		Distribution:          o.distribution,
		Spec:                  o.pair.Policy.Spec,
		Binary:                o.binary,
		ResolveArgs:           pairArgs(o.pair),
		Environment:           metadataEnvironment(),
		ExternalCloudProvider: o.external,
		Resolve: func(previous nodeip.Pair) (nodeip.Pair, error) {
			source, err := o.pair.Source(ctx)
			if err != nil {
				return nil, err
			}
			_, pair, err := o.pair.Choose(ctx, source, previous)
			return pair, err
		},
	})
	if err != nil {
		return err
	}
	return host.ApplyPlan(ctx, plan, o.apply, cmd.OutOrStdout(), cmd.ErrOrStderr())
}

// metadataEnvironment returns the variables that tell this command where IMDS is, so that the unit gets them too.
func metadataEnvironment() []string {
	var environment []string
	for _, name := range []string{"AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"} {
		if value := tidy(os.Getenv(name)); value != "" {
			environment = append(environment, name+"="+value)
		}
	}
	return environment
}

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
			return host.ApplyPlan(cmd.Context(), plan, o.apply, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	o.addFlags(cmd, "remove only what was installed for this (default: all)")
	return cmd
}
