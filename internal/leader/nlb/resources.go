package nlb

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// Kind is a kind of AWS resource.
type Kind string

// The kinds of resource.
const (
	LoadBalancer  Kind = "load balancer"
	Listener      Kind = "listener"
	TargetGroup   Kind = "target group"
	SecurityGroup Kind = "security group"
)

// named is how plans and messages refer to a resource.
func (k Kind) named(name string) string { return string(k) + " " + name }

// Resource is something in AWS that carries the cluster's tags. Listeners and
// rules are not listed, since they go with what holds them.
type Resource struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// ID is an ARN, or a security group's ID.
	ID string `json:"id"`
	// Service is "namespace/name", or empty for the security group that all load balancers share.
	Service string `json:"service,omitempty"`
	// Hostname and State are a load balancer's.
	Hostname string `json:"hostname,omitempty"`
	State    string `json:"state,omitempty"`
	// Retained is true of all that a Service had whose load balancer was to outlive it.
	Retained bool `json:"retained,omitempty"`
	// AdoptedFrom is the controller that made it, unless the agent did.
	AdoptedFrom keys.Peer `json:"adoptedFrom,omitempty"`
}

// Resources lists all that the cluster has in AWS, sorted by Service. It writes nothing.
func (m *Manager) Resources(ctx context.Context) ([]Resource, error) {
	account, err := m.surveyor.since(ctx, time.Time{})
	if err != nil {
		return nil, err
	}
	return account.resources(m.cfg.Cluster), nil
}

// Orphans returns those of resources whose Service does not exist, and that were not meant to outlive it.
func Orphans(resources []Resource, exists func(service string) bool) []Resource {
	return slices.DeleteFunc(slices.Clone(resources), func(r Resource) bool { return r.Service == "" || r.Retained || exists(r.Service) })
}

func (s *survey) resources(cluster keys.Cluster) []Resource {
	var all []Resource
	retained := map[string]bool{} // by Service; only the load balancer, which comes first, has the tag
	add := func(r Resource, tags map[string]string) {
		if r.Service = tags[keys.ServiceTag]; cluster.Owns(tags, r.Service) == keys.Ours {
			if maker := keys.MakerOf(tags); maker != keys.NoPeer {
				r.AdoptedFrom = maker
			}
			retained[r.Service] = retained[r.Service] || tags[keys.RetainedTag] == "true"
			r.Retained = retained[r.Service]
			all = append(all, r)
		}
	}
	for _, lb := range sortedValues(s.balancers) {
		add(Resource{Kind: LoadBalancer, Name: lb.name, ID: lb.arn, Hostname: lb.hostname, State: string(lb.status)}, lb.tags)
	}
	for _, g := range sortedValues(s.groups) {
		add(Resource{Kind: TargetGroup, Name: g.name, ID: g.arn}, g.tags)
	}
	for _, g := range s.Groups.Sorted() {
		add(Resource{Kind: SecurityGroup, Name: g.Name, ID: g.ID}, g.Tags)
	}
	slices.SortStableFunc(all, func(a, b Resource) int { return cmp.Compare(a.Service, b.Service) })
	return all
}
