package iam

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/cli/agent"
)

// Options choose a policy. Each name that is given narrows it.
type Options struct {
	// Leader grants what any leader needs, whatever its features.
	Leader   bool
	Features []Feature

	Partition, Region, Account string
	Cluster, VPC               string
}

// CompleteNames fills in the partition. It refuses a malformed name, since IAM
// would read * and ? in it as wildcards, and ${…} as a variable.
// https://docs.aws.amazon.com/IAM/latest/UserGuide/reference_policies_variables.html
func (o *Options) CompleteNames() error {
	for _, name := range []struct{ flag, value, pattern, fix string }{
		{"cluster-name", o.Cluster, `[\p{L}\p{N} _.:/=+@-]{1,106}`, "use the name in the tag kubernetes.io/cluster/<name>"},
		{"vpc", o.VPC, `vpc-[0-9a-f]+`, "use an ID such as vpc-0123456789abcdef0"},
		{"region", o.Region, `[a-z]+(-[a-z]+)+-\d+`, "use a region such as eu-west-1"},
		{"account", o.Account, `\d{12}`, "use the account's 12 digits"},
		{"partition", o.Partition, `aws(-[a-z]+)*`, "use a partition such as aws, aws-cn or aws-us-gov"},
	} {
		if name.value != "" && !regexp.MustCompile(`^(`+name.pattern+`)$`).MatchString(name.value) {
			return fmt.Errorf("--%s %q: %s", name.flag, name.value, name.fix)
		}
	}
	ofRegion := awsapi.PartitionOf(o.Region)
	o.Partition = cmp.Or(o.Partition, ofRegion)
	if o.Region != "" && o.Partition != ofRegion && slices.Contains(awsapi.Partitions(), o.Partition) {
		return fmt.Errorf("--region %s is in the partition %s, not %s: leave out --partition", o.Region, ofRegion, o.Partition)
	}
	return nil
}

// CompleteFeatures gives the roles their default features if none was chosen, adds
// others, and refuses a feature that the roles or the partition cannot have.
func (o *Options) CompleteFeatures(roles agent.Roles, added ...Feature) error {
	o.Leader = roles.Has(agent.LeaderRole)
	if len(o.Features) == 0 {
		o.Features = slices.DeleteFunc(Features(), func(f Feature) bool {
			return !slices.Contains([]Feature{SourceDestCheck, BoundGroups, LoadBalancers}, f) || !roles.Has(f.role())
		})
	}
	o.Features = append(o.Features, added...)
	for _, feature := range o.Features {
		if !roles.Has(feature.role()) {
			return fmt.Errorf("the feature %s is the %s role's, and --roles is %s: add the role, or leave out the feature", feature, feature.role(), roles)
		}
		if feature == Accelerators && o.Partition != awsapi.Commercial {
			return fmt.Errorf("the partition %s has no Global Accelerator: leave out that feature", o.Partition)
		}
	}
	switch adopts := slices.Contains(o.Features, Adoption); {
	case adopts && o.Cluster == "":
		return fmt.Errorf("the feature %s needs --cluster-name, since only that name confines it to what was made for your cluster", Adoption)
	case adopts && !slices.Contains(o.Features, LoadBalancers):
		return fmt.Errorf("the feature %s adds to %s: list that too in --features", Adoption, LoadBalancers)
	}
	return nil
}
