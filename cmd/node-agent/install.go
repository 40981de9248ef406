package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/host/kubelet"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

type installOptions struct {
	hostOptions
	pair     pairOptions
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
		RunE: func(cmd *cobra.Command, _ []string) error {
			return o.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	o.addFlags(cmd, "what starts the kubelet (required)")
	o.pair.addFlags(cmd)
	nodeIP := cmd.Flag("node-ip")
	nodeIP.DefValue, nodeIP.Usage = "", "the cluster's families, primary first: one or two of IPv4, IPv6, a CIDR or an address (required)"
	cmd.Flags().StringVar(&o.binary, "binary", "", "path at which the unit finds node-agent (default: that of this program)")
	cmd.Flags().BoolVar(&o.external, "external-cloud-provider", false, "also run the kubelet with --cloud-provider=external")
	cobra.CheckErr(cmd.MarkFlagRequired("for"))
	return cmd
}

func (o *installOptions) run(ctx context.Context, stdout, stderr io.Writer) error {
	if o.pair.policy.Spec.Families() == nil {
		return usagef("--node-ip must name the cluster's families, primary first, such as IPv4,IPv6 or IPv6: " +
			"with auto, 0.0.0.0 or :: a change to the subnet would change the node's families at its next boot")
	}
	if err := o.pair.check(); err != nil {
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
		Spec:                  o.pair.policy.Spec,
		Binary:                o.binary,
		ResolveArgs:           o.pair.args(),
		Environment:           metadataEnvironment(),
		ExternalCloudProvider: o.external,
		Resolve: func(previous nodeip.Pair) (nodeip.Pair, error) {
			source, err := o.pair.source(ctx)
			if err != nil {
				return nil, err
			}
			_, pair, err := o.pair.try(ctx, source, previous)
			return pair, err
		},
	})
	if err != nil {
		return err
	}
	return o.carryOut(ctx, host, plan, stdout, stderr)
}

// metadataEnvironment returns the settings by which install would find IMDS, for the unit to share.
func metadataEnvironment() []string {
	var environment []string
	for _, name := range []string{"AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"} {
		if value := tidy(os.Getenv(name)); value != "" {
			environment = append(environment, name+"="+value)
		}
	}
	return environment
}
