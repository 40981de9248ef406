package controller

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/internal/leader/hook"
	"github.com/dualstack-agent/node-agent/internal/leader/podnet"
	"github.com/dualstack-agent/node-agent/internal/leader/service"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Overview is what a leader would find and do now.
type Overview struct {
	Cluster keys.Cluster
	// CloudErr is why the cluster or its instances could not be confirmed.
	CloudErr  error
	Nodes     []lbsync.NodeState
	Instances []lbsync.Instance
	// Services holds, by name, those that are the agent's or have a Warning.
	Services []ServicePreview
	// Hooks holds the Nodes whose instances wait for the lifecycle hook, and HookErr why they are not known.
	Hooks      []hook.Wait
	HookErr    error
	PodNetwork podnet.Outcome
}

// ServicePreview is the part of an [Overview] for one Service.
type ServicePreview struct {
	Name types.NamespacedName
	// Object is nil if only the Service's records are left.
	Object *v1.Service
	service.Preview
}

// Preview runs a leader's planners once and writes nothing, whether or not an
// agent is installed. If services is not nil, they are planned in place of the
// cluster's, and need node ports.
func Preview(ctx context.Context, cfg Config, services []*v1.Service) (Overview, error) {
	return dryRun(ctx, cfg, func(ctx context.Context, p *parts, o *Overview) {
		if o.Services = p.preview(ctx, services); services == nil {
			o.Hooks, o.HookErr = p.hooks.Preview(ctx)
			o.PodNetwork = podnet.Preview(ctx, p.podNetwork)
		}
	})
}

// Diagnose says, by "namespace/name", whether clients can reach each of services
// through the target groups that are on record for it. It writes nothing.
func Diagnose(ctx context.Context, cfg Config, services []*v1.Service) (map[string]diagnosis.Diagnosis, error) {
	const concurrentServices = 8
	verdicts := map[string]diagnosis.Diagnosis{}
	o, err := dryRun(ctx, cfg, func(ctx context.Context, p *parts, o *Overview) {
		if o.CloudErr != nil { // Without the instances, the targets cannot be matched to the nodes.
			return
		}
		var mu sync.Mutex
		workqueue.ParallelizeUntil(ctx, concurrentServices, len(services), func(i int) {
			verdict := p.services.Diagnose(ctx, services[i])
			mu.Lock()
			defer mu.Unlock()
			verdicts[services[i].Namespace+"/"+services[i].Name] = verdict
		})
	})
	if err = cmp.Or(err, o.CloudErr); err != nil {
		return nil, err
	}
	return verdicts, nil
}

// Audit says what adopting each LoadBalancer Service would come to. It writes nothing.
func Audit(ctx context.Context, cfg Config) (keys.Cluster, map[types.NamespacedName]service.Audit, error) {
	audits := map[types.NamespacedName]service.Audit{}
	o, err := dryRun(ctx, cfg, func(ctx context.Context, p *parts, o *Overview) {
		for _, obj := range p.informers.services.GetStore().List() {
			if s, ok := obj.(*v1.Service); ok && s.Spec.Type == v1.ServiceTypeLoadBalancer && o.CloudErr == nil {
				audits[types.NamespacedName{Namespace: s.Namespace, Name: s.Name}] = p.services.Audit(ctx, s)
			}
		}
	})
	return o.Cluster, audits, cmp.Or(err, o.CloudErr)
}

// dryRun calls look with a read-only leader that has seen the cluster.
func dryRun(ctx context.Context, cfg Config, look func(context.Context, *parts, *Overview)) (Overview, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	p, err := assemble(ctx, cfg, newInformers(cfg.Kube), nil, true)
	if err != nil {
		return Overview{}, err
	}
	defer p.close()
	for _, informer := range p.informers.all() {
		// A leader would keep trying; a person wants to know.
		_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { stop(err) })
	}
	defer start(ctx, p.informers.all()...)()
	if err := p.informers.wait(ctx); err != nil {
		return Overview{}, err
	}

	var o Overview
	o.Cluster, o.CloudErr = p.identity.cluster(ctx)
	// Observe runs even if the cluster is not known, because it still lists the Nodes.
	o.CloudErr = cmp.Or(o.CloudErr, p.targets.Observe(ctx))
	o.Nodes = p.targets.Nodes()
	o.Instances, _ = p.targets.Instances()
	look(ctx, p, &o)
	return o, context.Cause(ctx)
}

func (p *parts) preview(ctx context.Context, services []*v1.Service) (previews []ServicePreview) {
	objects := map[types.NamespacedName]*v1.Service{}
	if services == nil {
		for _, name := range p.targets.Services() {
			objects[name] = nil
		}
		for _, obj := range p.informers.services.GetStore().List() {
			if s, ok := obj.(*v1.Service); ok {
				services = append(services, s)
			}
		}
	}
	for _, s := range services {
		objects[types.NamespacedName{Namespace: s.Namespace, Name: s.Name}] = s
	}
	for _, name := range slices.SortedFunc(maps.Keys(objects), func(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) }) {
		one := ServicePreview{Name: name, Object: objects[name], Preview: p.services.Preview(ctx, name, objects[name])}
		if one.Involved || len(one.Warnings) > 0 {
			previews = append(previews, one)
		}
	}
	return previews
}

// Identify returns the cluster's identity as a leader would find it, and writes nothing.
func Identify(ctx context.Context, cfg Config) (keys.Cluster, error) {
	o, err := Preview(ctx, cfg, []*v1.Service{})
	return o.Cluster, cmp.Or(err, o.CloudErr)
}
