package main

import (
	"cmp"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dualstack-agent/node-agent/internal/cli/agent"
	"github.com/dualstack-agent/node-agent/internal/host/node"
	"github.com/dualstack-agent/node-agent/internal/host/resolve"
	"github.com/dualstack-agent/node-agent/internal/host/srcdst"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

func newRunCommand() *cobra.Command {
	o := &agent.Options{Version: thisBuild().Version}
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
			if err := completeRunFlags(o); err != nil {
				return err
			}
			return agent.Run(cmd.Context(), o)
		},
	}
	addRunFlags(cmd, o)
	return cmd
}

func addRunFlags(cmd *cobra.Command, o *agent.Options) {
	o.NodeAddresses, o.SourceDestCheck = node.Observe, srcdst.Unchanged
	o.LeaderNodeSelector, o.Leader.DefaultScheme = labels.Everything(), nlb.Internal

	flags := cmd.Flags()
	flags.StringVar(&o.NodeName, "node-name", "", "name of its own Node (default $NODE_NAME)")
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "path of a kubeconfig (default $KUBECONFIG, else the pod's service account)")
	flags.StringVar(&o.APIServer, "api-server", "", "address of the API server, for a node whose kube-proxy does not run yet")
	flags.StringVar(&o.Leader.Namespace, "namespace", "", "namespace of the Lease and the records (default $POD_NAMESPACE, else kube-system)")
	flags.StringVar(&o.ListenAddress, "listen-address", ":10270", "address of /healthz, /readyz and /metrics")
	rolesVar(cmd, &o.Roles, "what to do: node, leader or both")
	flags.DurationVar(&o.ResyncPeriod, "resync-period", time.Minute,
		"how soon changes made behind its back in target groups are repaired, and how often IMDS is read again; other resources take five periods")

	addPairFlags(cmd, &o.Pair)
	choiceVar(cmd, &o.NodeAddresses, "node-addresses", "",
		"observe only annotates the Node; manage is also the cloud provider of one that is uninitialized or annotated "+keys.Managed,
		node.Observe, node.Manage)
	choiceVar(cmd, &o.SourceDestCheck, "source-dest-check", "",
		"source/destination check of the ENIs that hold the node IPs; the Node's label "+keys.SourceDestCheck+" overrides it",
		srcdst.Unchanged, srcdst.Disabled, srcdst.Enabled)
	flags.DurationVar(&o.ENICheckPeriod, "eni-check-period", 30*time.Minute, "how often the source/destination check is read again, with jitter")
	flags.BoolVar(&o.DrainOnRebalance, "drain-on-rebalance", false, "also leave the load balancers on a Spot rebalance recommendation")
	flags.DurationVar(&o.DrainBeforeStop, "drain-before-scheduled-stop", 10*time.Minute,
		"how long before a stop or retirement that EC2 has scheduled to leave the load balancers; 0 means never")

	flags.StringVar(&o.Leader.ClusterName, "cluster-name", "", "name of the cluster in AWS tags (default: the recorded one, else the instance's only kubernetes.io/cluster/<name> tag)")
	parsedVar(cmd, &o.LeaderNodeSelector, "leader-node-selector", "selector", "label selector of the Nodes that may lead (default: every node)",
		func(text string) (labels.Selector, error) { return labels.Parse(strings.TrimSuffix(text, ",")) })
	flags.BoolVar(&o.Leader.ClaimUnclassed, "claim-unclassed", false, "also provision load balancers for Services with no loadBalancerClass")
	choiceVar(cmd, &o.Leader.DefaultScheme, "default-scheme", "", "scheme of the new load balancers of Services that name none", nlb.Internal, nlb.InternetFacing)
	addDefaultFlags(cmd, &o.Leader.Options.Options,
		"tags for all that the agent makes in AWS, unless a Service gives the key another value; may be repeated",
		"annotations for the load balancers and accelerators of Services that have no value of their own; may be repeated")
	flags.Var(&o.Leader.PeersOff, "peers-off", "controllers that no longer act on Services, so that their NLBs can be adopted: ccm, lbc or both")
	flags.BoolVar(&o.Leader.GlobalAccelerator, "global-accelerator", false, "honour the Global Accelerator annotations")
	addHookFlags(cmd, &o.Leader.Hook, "Auto Scaling termination hook to complete once a node has drained from every target group; no other tool may use it",
		"how long an instance may wait for that hook")
	addPodNetworkFlags(cmd, &o.Leader.PodNetwork,
		"give Nodes their spec.podCIDRs: for each family, primary first, a cluster range, prefix or existing-prefix; the node role then keeps the uninitialized taint until they are there",
		"the cluster's pod ranges; keep a route to each Node's share of them in every route table that is tagged for the cluster")
}

// completeRunFlags fills in the defaults that come from the environment, and refuses bad values.
func completeRunFlags(o *agent.Options) error {
	// The kubelet names the Node after the host, in lower case.
	o.NodeName = strings.ToLower(cmp.Or(tidy(o.NodeName), tidy(os.Getenv("NODE_NAME"))))
	o.Leader.Namespace = agentNamespace(o.Leader.Namespace)
	o.Leader.ClusterName, o.ListenAddress, o.APIServer = tidy(o.Leader.ClusterName), tidy(o.ListenAddress), tidy(o.APIServer)

	if o.NodeName == "" && o.NeedsOwnNode() {
		return usagef("the agent does not know its own Node: give --node-name, or set NODE_NAME from the pod's spec.nodeName")
	}
	if problems := validation.IsDNS1123Subdomain(o.NodeName); o.NodeName != "" && len(problems) > 0 {
		return usagef("--node-name %q cannot name a Node: %s", o.NodeName, problems[0])
	}
	if problems := validation.IsDNS1123Label(o.Leader.Namespace); len(problems) > 0 {
		return usagef("--namespace %q cannot name a namespace: %s", o.Leader.Namespace, problems[0])
	}
	if _, _, err := net.SplitHostPort(o.ListenAddress); err != nil {
		return usagef("--listen-address %q: %w; use :PORT, HOST:PORT or [IPv6]:PORT", o.ListenAddress, err)
	}
	if o.ResyncPeriod < minPeriod {
		return usagef("--resync-period %s is too short; use %s or more", o.ResyncPeriod, minPeriod)
	}
	if o.ENICheckPeriod < minPeriod {
		return usagef("--eni-check-period %s is too short; use %s or more", o.ENICheckPeriod, minPeriod)
	}
	if o.DrainBeforeStop < 0 {
		return usagef("--drain-before-scheduled-stop %s is negative; say how long before, such as 10m, or 0 for never", o.DrainBeforeStop)
	}
	if o.Pair.Cloud == resolve.NoCloud && o.SourceDestCheck != srcdst.Unchanged {
		return usagef("--source-dest-check %s needs an ENI, and --cloud none knows of none; use --source-dest-check unchanged", o.SourceDestCheck)
	}
	return checkPairFlags(o.Pair)
}

// minPeriod is the shortest period that a flag may give. A shorter one would make a busy loop.
const minPeriod = 100 * time.Millisecond

// agentNamespace returns the namespace that --namespace or the environment names.
func agentNamespace(flag string) string {
	return strings.ToLower(cmp.Or(tidy(flag), tidy(os.Getenv("POD_NAMESPACE")), metav1.NamespaceSystem))
}
