// Package agent is the process that `node-agent run` starts. It runs the node
// role and the leader role side by side, and serves their probes and metrics.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/host/node"
	"github.com/dualstack-agent/node-agent/internal/host/resolve"
	"github.com/dualstack-agent/node-agent/internal/host/srcdst"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
)

// Options are the flags of `node-agent run`.
type Options struct {
	// Version is that of the binary.
	Version       string
	NodeName      string
	Kubeconfig    string
	APIServer     string
	ListenAddress string
	Roles         Roles
	ResyncPeriod  time.Duration

	// These are for the node role.
	Pair             resolve.Options
	NodeAddresses    node.Mode
	SourceDestCheck  srcdst.State
	ENICheckPeriod   time.Duration
	DrainOnRebalance bool
	DrainBeforeStop  time.Duration

	// Leader has the leader's flags. Its clients are added when the agent is elected.
	Leader             controller.Config
	LeaderNodeSelector labels.Selector
}

// NeedsOwnNode reports whether the agent has to watch the Node that it runs on.
func (o *Options) NeedsOwnNode() bool {
	return o.Roles.Has(NodeRole) || !o.LeaderNodeSelector.Empty()
}

// process is what the two roles share.
type process struct {
	*Options
	kube *rest.Config
	core corev1client.CoreV1Interface
	// self watches the agent's own Node. It is nil unless [Options.NeedsOwnNode].
	self *node.Watcher
}

// Run runs the agent until ctx ends.
func Run(ctx context.Context, o *Options) error {
	shrinkToFollower()
	kube, err := o.restConfig()
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(kube)
	if err != nil {
		return fmt.Errorf("connect to the API server: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.ListenAddress)
	if err != nil {
		return fmt.Errorf("%w; choose another --listen-address", err)
	}
	klog.FromContext(ctx).Info("Starting", "version", o.Version, "node", o.NodeName, "roles", o.Roles.String(), "listenAddress", listener.Addr().String())

	p := &process{Options: o, kube: kube, core: core}
	group, ctx := errgroup.WithContext(ctx)
	if o.NeedsOwnNode() {
		p.self = node.NewWatcher(core.Nodes(), o.NodeName)
		group.Go(func() error { return p.self.Run(ctx) })
	}
	var runners []*runner
	if o.Roles.Has(NodeRole) {
		runners = append(runners, newRunner(NodeRole, p.runNode))
	}
	if o.Roles.Has(LeaderRole) {
		runners = append(runners, newRunner(LeaderRole, p.runLeader))
	}
	for _, r := range runners {
		group.Go(func() error { return r.run(ctx, len(runners) == 1) })
	}
	group.Go(func() error { return serve(ctx, listener, newHandler(o.Version, runners)) })
	return group.Wait()
}

// restConfig finds the API server. It asks for protobuf, which costs both sides less than JSON.
func (o *Options) restConfig() (*rest.Config, error) {
	load := rest.InClusterConfig
	if o.Kubeconfig != "" || os.Getenv(clientcmd.RecommendedConfigPathEnvVar) != "" {
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		rules.ExplicitPath = o.Kubeconfig
		load = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig
	}
	config, err := load()
	if err != nil {
		return nil, fmt.Errorf("find the API server (outside a pod, give --kubeconfig): %w", err)
	}
	config.Host = cmp.Or(o.APIServer, config.Host)
	config.ContentType = "application/vnd.kubernetes.protobuf"
	config.AcceptContentTypes = config.ContentType + ",application/json"
	config.UserAgent = keys.Component + "/" + o.Version
	return config, nil
}
