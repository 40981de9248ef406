package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/cli/agent"
	"github.com/dualstack-agent/node-agent/internal/cli/iam"
	"github.com/dualstack-agent/node-agent/internal/leader/podnet"
)

type iamPolicyOptions struct {
	iam.Options
	roles             agent.Roles
	features          string
	adoption          bool
	globalAccelerator bool
	hook              string
	podNetwork        podnet.Options
	split             bool
}

func newIAMPolicyCommand() *cobra.Command {
	var o iamPolicyOptions
	cmd := &cobra.Command{
		Use:   "iam-policy",
		Short: "Print the least IAM policy for the chosen roles and features",
		Long: `Print the least IAM policy for the chosen roles and features.

The node role has the feature source-dest-check. The leader role has
bound-groups, load-balancers, adoption, accelerators, lifecycle-hook, pod-ranges,
pod-prefixes and pod-routes. Writes are confined by tags, and each name that you
give narrows them further. The command calls nothing.`,
		Example: `  # One DaemonSet that does everything but accelerators
  node-agent iam-policy --cluster-name prod --vpc vpc-0123456789abcdef0

  # The nodes' and the leader's policies of a split deployment
  node-agent iam-policy --roles node
  node-agent iam-policy --roles leader --cluster-name prod --global-accelerator

  # Managed policies, one for each feature
  node-agent iam-policy --cluster-name prod --global-accelerator --split | jq '."load-balancers"'

  # A leader in China that only fills groups which Terraform made
  node-agent iam-policy --roles leader --features bound-groups --region cn-north-1`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.complete(); err != nil {
				return usageError{err}
			}
			if o.Leader && o.Cluster == "" {
				cmd.PrintErrln("node-agent: without --cluster-name, this policy also covers other clusters' agents' resources in the account")
			}
			if o.split {
				return writeJSON(cmd.OutOrStdout(), iam.Split(o.Options))
			}
			policy := iam.New(o.Options)
			if size := policy.Size(); size > iam.MaxManagedSize {
				cmd.PrintErrf("node-agent: with %d characters of the %d allowed, this is too long for a managed policy: "+
					"attach it inline with `aws iam put-role-policy`, or print one for each feature with --split\n", size, iam.MaxManagedSize)
			}
			return writeJSON(cmd.OutOrStdout(), policy)
		},
	}
	flags := cmd.Flags()
	rolesVar(cmd, &o.roles, "whose policy: node, leader or both")
	flags.StringVar(&o.features, "features", "", "list of source-dest-check, bound-groups, load-balancers, adoption, accelerators, lifecycle-hook, pod-ranges, pod-prefixes, pod-routes (default: those of the first three that the roles have)")
	flags.BoolVar(&o.adoption, "adoption", false, "add the feature adoption, for the NLBs that other controllers made")
	flags.BoolVar(&o.globalAccelerator, "global-accelerator", false, "add the feature accelerators")
	hookNameVar(cmd, &o.hook, "add the feature lifecycle-hook")
	addPodNetworkFlags(cmd, &o.podNetwork, "add the feature pod-ranges and, for the term prefix, pod-prefixes", "add the feature pod-routes")
	flags.BoolVar(&o.split, "split", false, "print an object with one policy for each feature, each small enough to be a managed policy")
	flags.StringVar(&o.Cluster, "cluster-name", "", "confine writes to resources that are tagged for this cluster")
	flags.StringVar(&o.VPC, "vpc", "", "confine security groups, prefixes and routes to this VPC")
	flags.StringVar(&o.Region, "region", "", "confine writes to this region")
	flags.StringVar(&o.Account, "account", "", "confine writes to this account")
	flags.StringVar(&o.Partition, "partition", "", "partition of the ARNs, such as aws-cn or aws-us-gov (default: that of --region, else aws)")
	output := "json"
	choiceVar(cmd, &output, "output", "o", "form of the result", "json")
	completeWith(cmd, "roles", "node", "leader", "node,leader")
	completeWith(cmd, "features", string(iam.SourceDestCheck), string(iam.BoundGroups), string(iam.LoadBalancers), string(iam.Adoption), string(iam.Accelerators), string(iam.LifecycleHook),
		string(iam.PodRanges), string(iam.PodPrefixes), string(iam.PodRoutes))
	completeWith(cmd, "partition", awsapi.Partitions()...)
	return cmd
}

func (o *iamPolicyOptions) complete() error {
	lower := func(s string) string { return strings.ToLower(tidy(s)) }
	o.Cluster, o.VPC, o.Region, o.Partition = tidy(o.Cluster), lower(o.VPC), lower(o.Region), lower(o.Partition)
	// The console shows an account as 1111-2222-3333.
	o.Account = strings.ReplaceAll(tidy(o.Account), "-", "")
	if err := o.CompleteNames(); err != nil {
		return err
	}
	for _, item := range listItems(o.features) {
		feature, err := oneOf(item, iam.Features()...)
		if err != nil {
			return fmt.Errorf("--features %q: %w", item, err)
		}
		o.Features = append(o.Features, feature)
	}
	added := iam.PodNetworkFeatures(o.podNetwork)
	if o.adoption {
		added = append(added, iam.Adoption)
	}
	if o.globalAccelerator {
		added = append(added, iam.Accelerators)
	}
	if o.hook != "" {
		added = append(added, iam.LifecycleHook)
	}
	return o.CompleteFeatures(o.roles, added...)
}
