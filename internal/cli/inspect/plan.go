package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/cli/manifest"
	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
	"github.com/dualstack-agent/node-agent/internal/leader/hook"
	"github.com/dualstack-agent/node-agent/internal/leader/podnet"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Plan is what the leader would change.
type Plan struct {
	// Offline is set if only the annotations were checked.
	Offline  bool          `json:"offline"`
	Services []ServicePlan `json:"services"`
	// Hooks holds the Nodes whose instances wait for the lifecycle hook.
	Hooks      []hook.Wait    `json:"lifecycleHooks,omitempty"`
	PodNetwork podnet.Outcome `json:"podNetwork,omitzero"`
}

// ServicePlan is the part of a [Plan] for one Service.
type ServicePlan struct {
	Service string `json:"service"`
	// Note is what else the reader should know.
	Note string `json:"note,omitempty"`
	// Problems are refusals and failed reads.
	Problems []report.Refusal `json:"problems,omitempty"`
	Warnings []report.Warning `json:"warnings,omitempty"`
	Changes  []report.Change  `json:"changes,omitempty"`
	// Defaults are the values that come from the leader's flags. All others are the Service's own, or built in.
	Defaults []spec.Default `json:"defaults,omitempty"`
}

const notOurs = "it asks the agent for nothing"

// Plan previews the whole cluster.
func (c *Cluster) Plan(ctx context.Context) (Plan, error) {
	overview, err := c.preview(ctx, nil)
	plan := Plan{Services: []ServicePlan{}, Hooks: overview.Hooks, PodNetwork: overview.PodNetwork}
	for _, s := range overview.Services {
		plan.Services = append(plan.Services, planOf(s))
	}
	return plan, cmp.Or(err, overview.CloudErr, overview.HookErr)
}

// PlanManifests previews Services from files as if they had been applied.
// A Service that names no namespace goes into namespace, as with kubectl.
func (c *Cluster) PlanManifests(ctx context.Context, services []*v1.Service, namespace string) (Plan, error) {
	plan := Plan{Services: []ServicePlan{}}
	families, examplePorts := c.families(ctx), map[string]bool{}
	for _, s := range services {
		s.Namespace = cmp.Or(s.Namespace, namespace)
		if _, twice := examplePorts[Name(s)]; twice {
			return plan, fmt.Errorf("the files hold Service %q twice: leave out the one that would not be applied", Name(s))
		}
		examplePorts[Name(s)] = manifest.Complete(s, c.Service(Name(s)), families)
	}
	overview, err := c.preview(ctx, append([]*v1.Service{}, services...))
	for _, s := range services {
		p := ServicePlan{Service: Name(s), Note: notOurs}
		if i := slices.IndexFunc(overview.Services, func(o controller.ServicePreview) bool { return o.Object == s }); i >= 0 {
			p = planOf(overview.Services[i])
		}
		if examplePorts[p.Service] && len(p.Changes) > 0 {
			p.Note = "node ports that the manifest leaves to Kubernetes are examples here"
		}
		if changesClass(c.Service(p.Service), s) {
			p.Problems = append(p.Problems, report.Refusal{Reason: "ImmutableClass",
				Message: "Kubernetes will refuse this manifest: spec.loadBalancerClass of a LoadBalancer Service cannot be set or changed; give the new Service another name"})
		}
		plan.Services = append(plan.Services, p)
	}
	return plan, cmp.Or(err, overview.CloudErr)
}

func changesClass(live, next *v1.Service) bool {
	return live != nil && live.Spec.Type == v1.ServiceTypeLoadBalancer && next.Spec.Type == v1.ServiceTypeLoadBalancer &&
		!ptr.Equal(live.Spec.LoadBalancerClass, next.Spec.LoadBalancerClass)
}

// families returns the IP families that the cluster gives to Services, the primary one first.
func (c *Cluster) families(ctx context.Context) (families []v1.IPFamily) {
	if ranges, err := c.Kube.NetworkingV1().ServiceCIDRs().Get(ctx, "kubernetes", metav1.GetOptions{}); err == nil {
		for _, cidr := range ranges.Spec.CIDRs {
			families = append(families, v1.IPFamily("IPv"+netutils.IPFamilyOfCIDRString(cidr)))
		}
		return families
	}
	// Before Kubernetes 1.33 there is no ServiceCIDR, so we infer the families from the Services.
	if api := c.Service("default/kubernetes"); api != nil {
		families = slices.Clone(api.Spec.IPFamilies)
	}
	for _, family := range []v1.IPFamily{v1.IPv4Protocol, v1.IPv6Protocol} {
		inUse := slices.ContainsFunc(c.Services, func(s v1.Service) bool { return slices.Contains(s.Spec.IPFamilies, family) })
		if len(families) == 0 || inUse && !slices.Contains(families, family) {
			families = append(families, family)
		}
	}
	return families
}

func planOf(s controller.ServicePreview) ServicePlan {
	p := ServicePlan{Service: s.Name.String(), Problems: s.Problems, Warnings: s.Warnings, Changes: s.Changes, Defaults: s.Defaults}
	switch {
	case s.Object == nil:
		p.Note = "it is gone, and only its records are left"
	case s.Object.DeletionTimestamp != nil:
		p.Note = "it is being deleted"
	case !s.Involved:
		p.Note = notOurs
	}
	if state := s.Targets.State; state == lbsync.NoMembers || state == lbsync.OverQuota || state == lbsync.StrayTargets {
		p.Warnings = append(p.Warnings, report.Warning{Reason: string(state), Message: s.Targets.Message})
	}
	for _, g := range s.Groups {
		if g.Err != nil {
			p.Problems = append(p.Problems, report.Refusal{Reason: string(lbsync.Failing), Message: "target group " + g.Group.Name() + ": " + awsapi.Message(g.Err)})
		}
		add := func(op report.Op, targets []lbsync.Target) {
			if len(targets) > 0 {
				p.Changes = append(p.Changes, report.Change{Op: op, Resource: "targets of " + g.Group.Name(), Detail: terminal.Join(targets, ", ")})
			}
		}
		add(report.Create, g.Register)
		add(report.Delete, g.Deregister)
	}
	return p
}
