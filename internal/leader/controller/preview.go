package controller

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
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
}

// ServicePreview is the part of an [Overview] for one Service.
type ServicePreview struct {
	Name types.NamespacedName
	// Object is nil if only the Service's records are left.
	Object *v1.Service
	service.Preview
	// Diagnosis is set only by [Diagnose].
	Diagnosis diagnosis.Diagnosis
}

// Preview runs a leader's planners once and writes nothing, whether or not an
// agent is installed. If services is not nil, they are planned in place of the
// cluster's, and need node ports.
func Preview(ctx context.Context, cfg Config, services []*v1.Service) (Overview, error) {
	return preview(ctx, cfg, services, false)
}

// Diagnose is a [Preview] that also says whether clients can reach each Service.
func Diagnose(ctx context.Context, cfg Config, services []*v1.Service) (Overview, error) {
	return preview(ctx, cfg, services, true)
}

func preview(ctx context.Context, cfg Config, services []*v1.Service, diagnose bool) (Overview, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	p, err := assemble(ctx, cfg, newInformers(cfg.Kube), nil, true)
	if err != nil {
		return Overview{}, err
	}
	defer p.services.Close()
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
		if diagnose && one.Involved && one.Object != nil {
			one.Diagnosis = p.services.Diagnose(ctx, one.Object, one.Preview)
		}
		if one.Involved || len(one.Warnings) > 0 {
			o.Services = append(o.Services, one)
		}
	}
	return o, context.Cause(ctx)
}

// Identify returns the cluster's identity as a leader would find it, and writes nothing.
func Identify(ctx context.Context, cfg Config) (keys.Cluster, error) {
	o, err := Preview(ctx, cfg, []*v1.Service{})
	return o.Cluster, cmp.Or(err, o.CloudErr)
}
