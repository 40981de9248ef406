package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
	"github.com/dualstack-agent/node-agent/internal/leader/hook"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Status is what `node-agent status` prints.
type Status struct {
	Problems []Problem       `json:"problems"`
	Cluster  keys.Cluster    `json:"cluster,omitzero"`
	Leader   Leader          `json:"leader"`
	Nodes    []NodeStatus    `json:"nodes"`
	Services []ServiceStatus `json:"services"`
	// Leftovers are what AWS still has of Services that are gone.
	Leftovers []Leftover `json:"leftovers,omitempty"`
}

// Problem is something that needs a person.
type Problem struct {
	// Object names what has the problem, such as "Service shop/web".
	Object  string `json:"object"`
	Message string `json:"message"`
}

// NodeStatus is one Node. What needs AWS is empty if AWS could not be asked.
type NodeStatus struct {
	Name     string   `json:"name"`
	Instance string   `json:"instance,omitempty"`
	NodeIPs  []string `json:"nodeIPs,omitempty"`
	// Mode is manage or observe, or empty if no agent has published on the Node.
	Mode string `json:"mode,omitempty"`
	// SourceDestCheck is enabled, disabled or mixed, as EC2 has it for the ENIs of the node IPs.
	SourceDestCheck string `json:"sourceDestCheck,omitempty"`
	Member          *bool  `json:"member,omitempty"`
	// Reason says why the Node is not a member.
	Reason string `json:"reason,omitempty"`
	// Hook is set while its instance waits for the lifecycle hook.
	Hook *hook.Wait `json:"lifecycleHook,omitempty"`
	// PodNetwork is set if the agent has --pod-cidrs or --pod-routes.
	PodNetwork *PodNetworkStatus `json:"podNetwork,omitempty"`
}

// ServiceStatus is one of the agent's Services.
type ServiceStatus struct {
	Name string `json:"name"`
	// LoadBalancer and Accelerator are DNS names. If a bound group's load balancer
	// is not in the Service's status, LoadBalancer is the end of its ARN instead.
	LoadBalancer string             `json:"loadBalancer,omitempty"`
	Accelerator  string             `json:"accelerator,omitempty"`
	Shared       *SharedStatus      `json:"shared,omitempty"`
	Conditions   []metav1.Condition `json:"conditions,omitempty"`
	Groups       []GroupStatus      `json:"groups,omitempty"`
}

// Status never fails. What it cannot read, it reports as a problem.
func (c *Cluster) Status(ctx context.Context) Status {
	s := Status{Problems: []Problem{}, Nodes: []NodeStatus{}, Services: []ServiceStatus{}}
	var err error
	if s.Leader, err = c.Leader(ctx); err != nil {
		s.problem("leader", "%v", err)
	} else if !s.Leader.Alive {
		s.problem("leader", "no agent leads, so no target group follows the nodes; `node-agent doctor` looks for the cause")
	}

	overview, err := c.preview(ctx, nil)
	var resources []Resource
	if err = cmp.Or(err, overview.CloudErr); err == nil {
		if resources, err = c.Resources(ctx); awsapi.IsDenied(err) && !c.provisions() {
			err = nil
		}
	}
	if err != nil {
		s.problem("AWS", "%s", awsapi.Message(err))
	}
	if overview.HookErr != nil {
		s.problem("Auto Scaling", "%s", awsapi.Message(overview.HookErr))
	}
	s.Cluster = overview.Cluster

	previews := map[string]controller.ServicePreview{}
	for _, preview := range overview.Services {
		previews[preview.Name.String()] = preview
	}
	health := c.readHealth(ctx, overview.Services)
	for i := range c.Services {
		if service := &c.Services[i]; c.Serves(service) || previews[Name(service)].Involved {
			s.addService(service, previews[Name(service)], health, resources)
		}
	}
	s.Leftovers = c.Leftovers(resources)
	for _, left := range s.Leftovers {
		for _, r := range left.Resources {
			if !left.Retained {
				s.problem("Service "+r.Service, "it is gone, and its %s %s is left in AWS", r.Kind, r.Name)
			}
		}
	}

	states := map[string]lbsync.NodeState{}
	for _, state := range overview.Nodes {
		states[state.Name] = state
	}
	instances, _ := c.Instances() // The preview has reported any error.
	for i, node := range c.Nodes {
		s.addNode(&c.Nodes[i], states[node.Name], instances[node.Name], overview.Hooks)
	}
	if c.Settings.PodNetwork.Any() {
		s.addPodNetwork(c.Nodes, overview.PodNetwork)
	}
	return s
}

// InNamespace leaves out the Services of other namespaces, unless namespace is empty.
func (s Status) InNamespace(namespace string) Status {
	elsewhere := func(name string) bool { return namespace != "" && !strings.HasPrefix(name, namespace+"/") }
	s.Services = slices.DeleteFunc(s.Services, func(service ServiceStatus) bool { return elsewhere(service.Name) })
	s.Leftovers = slices.DeleteFunc(s.Leftovers, func(left Leftover) bool { return elsewhere(left.Service) })
	s.Problems = slices.DeleteFunc(s.Problems, func(p Problem) bool {
		name, isService := strings.CutPrefix(p.Object, "Service ")
		return isService && elsewhere(name)
	})
	return s
}

// provisions reports whether the agent is likely to have made anything. Only then is it a
// problem that we may not look, because a policy for bound groups alone may not allow those reads.
func (c *Cluster) provisions() bool {
	return c.UsesAccelerators() || slices.ContainsFunc(c.Services, func(s v1.Service) bool {
		return meta.FindStatusCondition(s.Status.Conditions, keys.LoadBalancerReady) != nil
	})
}

func (s *Status) problem(object, format string, args ...any) {
	if p := (Problem{object, fmt.Sprintf(format, args...)}); !slices.Contains(s.Problems, p) {
		s.Problems = append(s.Problems, p)
	}
}

func (s *Status) addService(service *v1.Service, preview controller.ServicePreview, health map[string]groupHealth, resources []Resource) {
	status := ServiceStatus{Name: Name(service), Accelerator: service.Annotations[keys.AcceleratorDNSName], Shared: sharedStatus(service)}
	object := "Service " + status.Name
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		if ingress.Hostname != status.Accelerator {
			status.LoadBalancer = ingress.Hostname
		}
	}
	for _, r := range resources {
		// A Service that its shared NLB does not serve has no hostname.
		own := r.Service == status.Name || r.Service == spec.SharedOwner(service).Name && len(service.Status.LoadBalancer.Ingress) > 0
		if own && r.Kind == nlb.LoadBalancer {
			status.LoadBalancer = r.Hostname
		} else if own && r.Kind == KindAccelerator {
			status.Accelerator = r.Hostname
		}
	}

	for _, condition := range service.Status.Conditions {
		if !strings.HasPrefix(condition.Type, keys.Prefix) {
			continue
		}
		status.Conditions = append(status.Conditions, condition)
		if condition.Type == keys.TargetsHealthy || condition.Type == keys.Observed {
			continue
		}
		if condition.Status != metav1.ConditionTrue || condition.Reason == string(lbsync.StrayTargets) {
			s.problem(object, "%s", WithoutServiceName(status.Name, condition.Message))
		}
	}
	for _, refusal := range preview.Problems {
		s.problem(object, "%s", WithoutServiceName(status.Name, refusal.Message))
	}
	beforeGroups := len(s.Problems)
	for _, plan := range preview.Groups {
		if _, id, found := strings.Cut(plan.Group.LoadBalancer, ":loadbalancer/"); found {
			status.LoadBalancer = cmp.Or(status.LoadBalancer, id)
		}
		group, problem := groupStatus(plan, health[plan.Group.ARN], service.Spec.ExternalTrafficPolicy)
		if status.Groups = append(status.Groups, group); problem != "" {
			s.problem(object, "target group %s %s", group.Name, problem)
		}
	}
	// Clients can fail although the counts look well, as behind a security group that shuts them out.
	if healthy := meta.FindStatusCondition(status.Conditions, keys.TargetsHealthy); healthy != nil && healthy.Status == metav1.ConditionFalse && len(s.Problems) == beforeGroups {
		s.problem(object, "%s", healthy.Message)
	}
	s.Services = append(s.Services, status)
}
