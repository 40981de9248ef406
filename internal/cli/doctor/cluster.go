package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/cli/agent"
	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
)

// Agent is an installed workload, and the roles that its flags give it.
type Agent struct {
	inspect.Workload
	Roles agent.Roles
}

type cluster struct {
	*inspect.Cluster
	agents []Agent
	// specs[i] is what Services[i] asks for.
	specs []spec.Spec

	// These belong to [cluster.diagnose].
	diagnosing   sync.Once
	diagnoses    map[string]diagnosis.Diagnosis
	diagnosisErr error
}

// ClusterChecks returns the checks of a cluster and its account.
func ClusterChecks(in *inspect.Cluster, agents []Agent) []Check {
	c := &cluster{Cluster: in, agents: agents}
	for i := range in.Services {
		c.specs = append(c.specs, spec.Parse(&in.Services[i], in.Settings.Options.Options))
	}
	return []Check{
		{"leader", c.checkLeader},
		{"rbac", c.checkRBAC},
		{"waiting-services", c.checkWaiting},
		{"aws-credentials", c.checkCredentials},
		{"aws-permissions", c.withAWS(c.checkPermissions)},
		{"cluster-tags", c.withAWS(c.checkClusterTags)},
		{"subnet-tags", c.withAWS(c.checkSubnets)},
		{"ipv6-subnets", c.withAWS(c.checkIPv6Subnets)},
		{"ipv6-routes", c.withAWS(c.checkIPv6Routes)},
		{"orphans", c.withAWS(c.checkOrphans)},
		{"lifecycle-hook", c.withAWS(c.checkLifecycleHook)},
		{"pod-network", c.withAWS(c.checkPodNetwork)},
		{"service-paths", c.withAWS(c.checkServices)},
		{"rollouts", c.withAWS(c.checkRollouts)},
	}
}

// Unreachable returns the report on a cluster that could not be read.
func Unreachable(err error) Report {
	f := Problem("%v", err).WithFix("use a kubeconfig and a context with which kubectl can list Nodes and Services")
	f.Check = "kubernetes"
	return Report{[]Finding{f}}
}

// withAWS skips a check if AWS cannot be reached at all. The check of credentials
// reports the cause, so the others need not repeat it.
func (c *cluster) withAWS(check func(context.Context, *awsapi.Clients) ([]Finding, error)) func(context.Context) []Finding {
	return func(ctx context.Context) []Finding {
		if _, err := c.Instances(); err != nil && !awsapi.IsDenied(err) {
			return []Finding{Skipped("AWS cannot be asked")}
		}
		aws, _ := c.AWS() // If this failed, reading the instances failed above.
		findings, err := check(ctx, aws)
		if err != nil {
			findings = append(findings, couldNotLook(err))
		}
		return findings
	}
}

func couldNotLook(err error) Finding {
	return Warning("could not look: %s", awsapi.Message(err)).WithFix("mend that, and run this again")
}

// services returns the names of the Services that match.
func (c *cluster) services(match func(*v1.Service, spec.Spec) bool) (names []string) {
	for i := range c.Services {
		if match(&c.Services[i], c.specs[i]) {
			names = append(names, inspect.Name(&c.Services[i]))
		}
	}
	return names
}

// listSome lists the first few names, because a large cluster may have thousands.
func listSome(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
