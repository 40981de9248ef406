package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/dualstack-agent/node-agent/internal/cli/agent"
	"github.com/dualstack-agent/node-agent/internal/cli/doctor"
	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

var errNoKubeconfig = errors.New("there is no kubeconfig: give --kubeconfig, or set KUBECONFIG")

// clusterOptions are the flags of the commands that look at a cluster from outside.
type clusterOptions struct {
	kubeconfig, context, namespace string
	settings                       inspect.Settings
	output                         outputFormat

	// agents is filled in by open.
	agents []doctor.Agent
}

// leaderFlags are those of run that decide what a leader does.
var leaderFlags = []string{"cluster-name", "claim-unclassed", "default-scheme", "default-tags", "default-annotations", "global-accelerator",
	"peers-off", "complete-lifecycle-hook", "lifecycle-hook-timeout", "pod-cidrs", "pod-routes"}

func (o *clusterOptions) addFlags(cmd *cobra.Command) {
	const installed = " (default: the installed agent's)"
	flags := cmd.Flags()
	o.addKubeconfigFlags(cmd)
	flags.StringVar(&o.namespace, "namespace", "", "the agent's namespace, not a Service's (default $POD_NAMESPACE, else kube-system)")
	flags.StringVar(&o.settings.ClusterName, "cluster-name", "", "as for run"+installed)
	flags.BoolVar(&o.settings.ClaimUnclassed, "claim-unclassed", false, "as for run"+installed)
	flags.BoolVar(&o.settings.GlobalAccelerator, "global-accelerator", false, "as for run"+installed)
	flags.Var(&o.settings.PeersOff, "peers-off", "as for run"+installed)
	choiceVar(cmd, &o.settings.DefaultScheme, "default-scheme", "", "as for run"+installed, nlb.Internal, nlb.InternetFacing)
	addDefaultFlags(cmd, &o.settings.Options.Options, "as for run"+installed, "as for run"+installed)
	addHookFlags(cmd, &o.settings.Hook, "as for run"+installed, "as for run, unless the installed agent has another")
	addPodNetworkFlags(cmd, &o.settings.PodNetwork, "as for run"+installed, "as for run"+installed)
	o.output.addFlag(cmd)
}

func (o *clusterOptions) addKubeconfigFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "path of a kubeconfig (default: as for kubectl)")
	flags.StringVar(&o.context, "context", "", "context in the kubeconfig (default: the current one)")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		config, _ := o.loader().RawConfig() // With no kubeconfig there is nothing to offer.
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	}))
}

func (o *clusterOptions) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = o.kubeconfig, nil
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: o.context})
}

func (o *clusterOptions) connect() (kubernetes.Interface, error) {
	config, err := o.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errNoKubeconfig
	} else if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.UserAgent = keys.Component + "/" + thisBuild().Version
	config.QPS, config.Burst, config.Timeout = 100, 200, time.Minute
	return kubernetes.NewForConfig(config)
}

// open reads the cluster.
func (o *clusterOptions) open(cmd *cobra.Command) (*inspect.Cluster, error) {
	kube, err := o.connect()
	if err != nil {
		return nil, err
	}
	// Some callers may not list workloads, such as the leader's own ServiceAccount.
	if err := o.readSettings(cmd, kube); apierrors.IsForbidden(err) {
		cmd.PrintErrln("node-agent: the installed agent's flags cannot be read, so only this command's count:", terminal.Escape(err.Error()))
	} else if err != nil {
		return nil, err
	}
	return inspect.Open(cmd.Context(), kube, o.namespace, o.settings)
}

// readSettings gives each of leaderFlags that cmd was not given the installed agent's value.
func (o *clusterOptions) readSettings(cmd *cobra.Command, kube kubernetes.Interface) error {
	o.namespace = agentNamespace(o.namespace)
	err := o.copyInstalledFlags(cmd.Context(), kube, cmd.Flags())
	o.settings.ClusterName = tidy(o.settings.ClusterName)
	return err
}

func (o *clusterOptions) copyInstalledFlags(ctx context.Context, kube kubernetes.Interface, own *pflag.FlagSet) error {
	workloads, err := inspect.Workloads(ctx, kube, o.namespace)
	if err != nil {
		return err
	}
	for _, workload := range workloads {
		roles, flags := runFlagsOf(workload)
		o.agents = append(o.agents, doctor.Agent{Workload: workload, Roles: roles})
		for _, name := range leaderFlags {
			if f := flags.Lookup(name); f.Changed && !own.Changed(name) && roles.Has(agent.LeaderRole) {
				err = cmp.Or(err, own.Set(name, f.Value.String()))
			}
		}
	}
	return err
}

// runFlagsOf reads a workload's flags as run would. It ignores errors, because the
// workload may run another release, and its own log reports a flag that is wrong.
func runFlagsOf(workload inspect.Workload) (agent.Roles, *pflag.FlagSet) {
	var options agent.Options
	cmd := &cobra.Command{}
	addRunFlags(cmd, &options)
	flags := cmd.Flags()
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	_ = setFromEnvironment(flags, func(name string) string { return workload.Environment[name] })
	_ = flags.Parse(workload.Args)
	return options.Roles, flags
}
