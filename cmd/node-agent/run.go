package main

import (
	"context"
	"fmt"
	"net"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/host/node"
)

func newRunCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the agent",
		Long: `Run the agent until it is told to stop.

The node role publishes the node's pair on its own Node, keeps the
source/destination check of its ENI, and marks the Node when the instance is
about to go. The leader role stands for election, and the winner keeps target
groups and load balancers. A failure of one role does not hold up the other.`,
		Example: `  # On every node, in place of a cloud controller manager
  node-agent run --node-addresses manage --source-dest-check disabled

  # The leader as a Deployment of its own
  AWS_REGION=eu-west-1 node-agent run --roles leader`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.complete(); err != nil {
				return err
			}
			return run(cmd.Context(), &o)
		},
	}
	o.addFlags(cmd)
	return cmd
}

func run(ctx context.Context, o *runOptions) error {
	shrinkToFollower()
	kube, err := o.restConfig()
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(kube)
	if err != nil {
		return fmt.Errorf("connect to the API server: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.listenAddress)
	if err != nil {
		return fmt.Errorf("%w; choose another --listen-address", err)
	}
	klog.FromContext(ctx).Info("Starting", "version", thisBuild().Version, "node", o.nodeName, "roles", o.roles.String(), "listenAddress", listener.Addr().String())

	group, ctx := errgroup.WithContext(ctx)
	var self *node.Watcher
	if o.needsOwnNode() {
		self = node.NewWatcher(core.Nodes(), o.nodeName)
		group.Go(func() error { return self.Run(ctx) })
	}
	var roles []*role
	if o.roles.has(nodeRole) {
		roles = append(roles, newRole(nodeRole, func(ctx context.Context, a *attempt) error {
			return runNode(ctx, o, core, self, a)
		}))
	}
	if o.roles.has(leaderRole) {
		roles = append(roles, newRole(leaderRole, func(ctx context.Context, a *attempt) error {
			in := leaderInputs{options: o, kube: kube, metrics: a.metrics, self: self}
			if err := in.locate(ctx); err != nil {
				return err
			}
			a.readyWhen(func() error { return nil })
			return runLeader(ctx, in)
		}))
	}
	for _, r := range roles {
		group.Go(func() error { return r.run(ctx, len(roles) > 1) })
	}
	group.Go(func() error { return serve(ctx, listener, roles) })
	return group.Wait()
}
