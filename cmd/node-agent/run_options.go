package main

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/dualstack-agent/node-agent/internal/host/node"
	"github.com/dualstack-agent/node-agent/internal/host/srcdst"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

// runOptions are the flags of run.
type runOptions struct {
	nodeName      string
	kubeconfig    string
	apiServer     string
	namespace     string
	listenAddress string
	roles         roleList
	resyncPeriod  time.Duration

	// The node role's.
	pair             pairOptions
	nodeAddresses    node.Mode
	sourceDestCheck  srcdst.State
	eniCheckPeriod   time.Duration
	drainOnRebalance bool

	// The leader role's.
	clusterName        string
	leaderNodeSelector labels.Selector
	claimUnclassed     bool
	defaultScheme      nlb.Scheme
	globalAccelerator  bool
}

func (o *runOptions) addFlags(cmd *cobra.Command) {
	o.roles = roleList{nodeRole, leaderRole}
	o.nodeAddresses, o.sourceDestCheck = node.Observe, srcdst.Unchanged
	o.leaderNodeSelector, o.defaultScheme = labels.Everything(), nlb.Internal

	flags := cmd.Flags()
	flags.StringVar(&o.nodeName, "node-name", "", "name of its own Node (default $NODE_NAME)")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "path of a kubeconfig (default $KUBECONFIG, else the pod's service account)")
	flags.StringVar(&o.apiServer, "api-server", "", "address of the API server, for a node whose kube-proxy does not run yet")
	flags.StringVar(&o.namespace, "namespace", "", "namespace of the Lease and the records (default $POD_NAMESPACE, else kube-system)")
	flags.StringVar(&o.listenAddress, "listen-address", ":10270", "address of /healthz, /readyz and /metrics")
	flags.Var(&o.roles, "roles", "what to do: node, leader or both")
	flags.DurationVar(&o.resyncPeriod, "resync-period", time.Minute,
		"how soon changes made behind its back in target groups are repaired, and how often IMDS is read again; other resources take five periods")

	o.pair.addFlags(cmd)
	choiceVar(cmd, &o.nodeAddresses, "node-addresses", "",
		"observe only annotates the Node; manage is also the cloud provider of one that is uninitialized or annotated "+keys.Managed,
		node.Observe, node.Manage)
	choiceVar(cmd, &o.sourceDestCheck, "source-dest-check", "",
		"source/destination check of the ENIs that hold the node IPs; the Node's label "+keys.SourceDestCheck+" overrides it",
		srcdst.Unchanged, srcdst.Disabled, srcdst.Enabled)
	flags.DurationVar(&o.eniCheckPeriod, "eni-check-period", 30*time.Minute, "how often the source/destination check is read again, with jitter")
	flags.BoolVar(&o.drainOnRebalance, "drain-on-rebalance", false, "also leave the load balancers on a Spot rebalance recommendation")

	flags.StringVar(&o.clusterName, "cluster-name", "", "name of the cluster in AWS tags (default: the recorded one, else the instance's only kubernetes.io/cluster/<name> tag)")
	parsedVar(cmd, &o.leaderNodeSelector, "leader-node-selector", "selector", "label selector of the Nodes that may lead (default: every node)",
		func(text string) (labels.Selector, error) { return labels.Parse(strings.TrimSuffix(text, ",")) })
	flags.BoolVar(&o.claimUnclassed, "claim-unclassed", false, "also provision load balancers for Services with no loadBalancerClass")
	choiceVar(cmd, &o.defaultScheme, "default-scheme", "", "scheme of the load balancers of Services that name none", nlb.Internal, nlb.InternetFacing)
	flags.BoolVar(&o.globalAccelerator, "global-accelerator", false, "honour the Global Accelerator annotations")
}

// complete fills in the defaults that come from the environment, and refuses bad values.
func (o *runOptions) complete() error {
	// The kubelet, too, turns the host's name to lower case.
	o.nodeName = strings.ToLower(cmp.Or(tidy(o.nodeName), tidy(os.Getenv("NODE_NAME"))))
	o.namespace = strings.ToLower(cmp.Or(tidy(o.namespace), tidy(os.Getenv("POD_NAMESPACE")), metav1.NamespaceSystem))
	o.clusterName, o.listenAddress, o.apiServer = tidy(o.clusterName), tidy(o.listenAddress), tidy(o.apiServer)

	if o.nodeName == "" && o.needsOwnNode() {
		return usagef("the agent does not know its own Node: give --node-name, or set NODE_NAME from the pod's spec.nodeName")
	}
	if problems := validation.IsDNS1123Subdomain(o.nodeName); o.nodeName != "" && len(problems) > 0 {
		return usagef("--node-name %q cannot name a Node: %s", o.nodeName, problems[0])
	}
	if problems := validation.IsDNS1123Label(o.namespace); len(problems) > 0 {
		return usagef("--namespace %q cannot name a namespace: %s", o.namespace, problems[0])
	}
	if _, _, err := net.SplitHostPort(o.listenAddress); err != nil {
		return usagef("--listen-address %q: %w; use :PORT, HOST:PORT or [IPv6]:PORT", o.listenAddress, err)
	}
	if o.resyncPeriod < minPeriod {
		return usagef("--resync-period %s is too short; use %s or more", o.resyncPeriod, minPeriod)
	}
	if o.eniCheckPeriod < minPeriod {
		return usagef("--eni-check-period %s is too short; use %s or more", o.eniCheckPeriod, minPeriod)
	}
	if o.pair.cloud == cloudNone && o.sourceDestCheck != srcdst.Unchanged {
		return usagef("--source-dest-check %s needs an ENI, and --cloud none knows of none; use --source-dest-check unchanged", o.sourceDestCheck)
	}
	return o.pair.check()
}

// minPeriod catches a period that would make a busy loop.
const minPeriod = 100 * time.Millisecond

func (o *runOptions) needsOwnNode() bool {
	return o.roles.has(nodeRole) || !o.leaderNodeSelector.Empty()
}

// restConfig returns the way to the API server. Protobuf costs both sides less than JSON.
func (o *runOptions) restConfig() (*rest.Config, error) {
	load := rest.InClusterConfig
	if o.kubeconfig != "" || os.Getenv(clientcmd.RecommendedConfigPathEnvVar) != "" {
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		rules.ExplicitPath = o.kubeconfig
		load = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig
	}
	config, err := load()
	if err != nil {
		return nil, fmt.Errorf("find the API server (outside a pod, give --kubeconfig): %w", err)
	}
	config.Host = cmp.Or(o.apiServer, config.Host)
	config.ContentType = "application/vnd.kubernetes.protobuf"
	config.AcceptContentTypes = config.ContentType + ",application/json"
	config.UserAgent = keys.Component + "/" + thisBuild().Version
	return config, nil
}
