package nlb

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/settle"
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
}

// Resources lists all that the cluster has in AWS, sorted by Service. It writes nothing.
func (m *Manager) Resources(ctx context.Context) ([]Resource, error) {
	account, err := m.surveyor.since(ctx, m.started)
	if err != nil {
		return nil, err
	}
	return account.resources(m.Cluster), nil
}

// Orphans returns those of resources whose Service does not exist.
func Orphans(resources []Resource, exists func(service string) bool) []Resource {
	return slices.DeleteFunc(slices.Clone(resources), func(r Resource) bool { return r.Service == "" || exists(r.Service) })
}

func (s *survey) resources(cluster keys.Cluster) []Resource {
	var all []Resource
	add := func(r Resource, tags map[string]string) {
		if r.Service = tags[keys.ServiceTag]; cluster.Owns(tags, r.Service) == keys.Ours {
			all = append(all, r)
		}
	}
	for _, lb := range sortedValues(s.balancers) {
		add(Resource{Kind: LoadBalancer, Name: lb.name, ID: lb.arn, Hostname: lb.hostname, State: string(lb.status)}, lb.tags)
	}
	for _, g := range sortedValues(s.groups) {
		add(Resource{Kind: TargetGroup, Name: g.name, ID: g.arn}, g.tags)
	}
	for _, g := range sortedValues(s.securityGroups) {
		add(Resource{Kind: SecurityGroup, Name: g.name, ID: g.id}, g.tags)
	}
	slices.SortStableFunc(all, func(a, b Resource) int { return cmp.Compare(a.Service, b.Service) })
	return all
}

// Sweep reports orphans in the log and a metric, and deletes none. It does
// remove the node rules and the shared security group that no load balancer needs.
// It reports whether the cluster has anything in AWS that is worth another sweep.
func (m *Manager) Sweep(ctx context.Context, exists func(service string) bool) (found bool, err error) {
	account, err := m.surveyor.since(ctx, time.Now().Add(-m.ResyncPeriod/8))
	if err != nil {
		return false, err
	}
	// A survey still shows what has been deleted since, and may lag behind what was just before.
	lately := m.forgetIdle(account, exists)
	resources := account.resources(m.Cluster)
	m.reportOrphans(ctx, Orphans(resources, func(service string) bool { return lately[service] || exists(service) }))
	if account.began.Before(m.started.Add(settle.Window)) {
		return len(resources)+len(m.Records.All()) > 0, nil
	}

	for key := range m.Records.All() {
		service := serviceOfKey(key)
		if !exists(service) && !lately[service] && !slices.ContainsFunc(resources, func(r Resource) bool { return r.Service == service }) {
			if err := m.Records.Delete(ctx, key); err != nil {
				return true, err
			}
		}
	}
	if len(lately) == 0 {
		r := &run{Manager: m, memory: newMemory()}
		_, err = r.result("", r.leaveShared(ctx, func() error { return nil }))
	}
	// The survey is good all the same, and the repairs that follow from it must not wait for this.
	if err := errors.Join(err, m.closeUnusedPorts(ctx)); err != nil && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Could not remove the node rules or the shared security group that no load balancer needs")
	}
	return len(resources)+len(m.Records.All()) > 0, nil
}

// forgetIdle drops the memory of Services that are gone, and returns those that account may be too early for.
func (m *Manager) forgetIdle(account *survey, exists func(string) bool) (lately map[string]bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	lately = map[string]bool{}
	for service, at := range m.touched {
		if account.began.Before(at.Add(settle.Window)) {
			lately[service] = true
		} else {
			delete(m.touched, service)
		}
	}
	maps.DeleteFunc(m.services, func(service string, _ *memory) bool { return !lately[service] && !exists(service) })
	maps.DeleteFunc(m.watches, func(service string, _ func(*survey) bool) bool { return m.services[service] == nil })
	return lately
}

func (m *Manager) touch(service string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.touched[service] = time.Now()
}

func (m *Manager) reportOrphans(ctx context.Context, orphans []Resource) {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts, reported := map[Kind]float64{}, map[string]bool{}
	for _, r := range orphans {
		counts[r.Kind]++
		reported[r.ID] = true
		if !m.reported[r.ID] {
			klog.FromContext(ctx).Info("Found a resource whose Service is gone; delete it in AWS, or create the Service again to take it back",
				"service", r.Service, "kind", r.Kind, "id", r.ID)
		}
	}
	m.reported = reported
	for kind, label := range map[Kind]string{LoadBalancer: "load_balancer", TargetGroup: "target_group", SecurityGroup: "security_group"} {
		m.orphans.WithLabelValues(label).Set(counts[kind])
	}
}
