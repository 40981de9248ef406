// Package controller puts the leader together: its informers, the cluster's
// identity, and the parts that work on Services, target groups and Nodes. The
// binary, the operator's commands and the tests in virtual time all use it.
package controller

import (
	"context"
	"fmt"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/leader/election"
	"github.com/dualstack-agent/node-agent/internal/leader/hook"
	"github.com/dualstack-agent/node-agent/internal/leader/lifecycle"
	"github.com/dualstack-agent/node-agent/internal/leader/podnet"
	"github.com/dualstack-agent/node-agent/internal/leader/pods"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/service"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/wake"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// maxOutage is for how long every AWS call may fail before another agent gets to try.
const maxOutage = 2 * time.Minute

// Config is what the leader needs for one term.
type Config struct {
	service.Options

	Kube      kubernetes.Interface
	Dynamic   dynamic.Interface
	AWS       *awsapi.Clients
	Namespace string
	// ClusterName is the flag, if set.
	ClusterName string
	// InstanceID is that of the leader's own host, if known.
	InstanceID string
	// Candidates matches the Nodes whose agents may lead; it is nil if the leader runs apart from them.
	Candidates labels.Selector
	// Hook names the Auto Scaling lifecycle hook to complete, if any.
	Hook hook.Options
	// PodNetwork says where Nodes' pod ranges come from, and which of them are routed.
	PodNetwork podnet.Options
	// Metrics and Drift may be nil.
	Metrics prometheus.Registerer
	Drift   *drift.Guard
}

// parts are the leader's parts, wired together.
type parts struct {
	informers  informers
	identity   *identity
	targets    *lbsync.Syncer
	pods       *pods.Controller
	services   *service.Controller
	hooks      *hook.Completer
	podNetwork podnet.Config
}

func assemble(ctx context.Context, cfg Config, caches informers, events record.EventRecorder, readOnly bool) (*parts, error) {
	if cfg.Drift == nil {
		cfg.Drift = drift.NewGuard(cfg.Metrics)
	}
	store := records.Store{ConfigMaps: cfg.Kube.CoreV1(), Namespace: cfg.Namespace, Events: events, Metrics: cfg.Metrics, ReadOnly: readOnly}
	p := &parts{informers: caches}
	var err error
	if p.identity, err = newIdentity(ctx, cfg, store, p.informers.nodes); err != nil {
		return nil, err
	}
	p.targets, err = lbsync.New(ctx, lbsync.Config{
		ELB: cfg.AWS.ELB, EC2: cfg.AWS.EC2, Reserve: cfg.AWS.Pacer.ReserveTargetWrite,
		ClusterName: p.identity.name,
		Nodes:       p.informers.nodes, EndpointSlices: p.informers.endpointSlices,
		ConfigMaps: store.ConfigMaps, Namespace: store.Namespace, DryRun: readOnly,
		ResyncPeriod: cfg.ResyncPeriod, Events: events, Metrics: cfg.Metrics,
		OnStatus: func(name types.NamespacedName) {
			p.services.Wake(name)
			p.services.HealthChanged(name)
			p.pods.HealthChanged()
		},
		OnHealth:    func(name types.NamespacedName) { p.services.HealthChanged(name); p.pods.HealthChanged() },
		OnBindings:  func(name types.NamespacedName) { p.pods.BindingsChanged(name) },
		OnInstances: func() { p.services.InstancesChanged() },
		OnRepair:    func(n int) { cfg.Drift.Repaired(drift.Target, n) },
	})
	if err != nil {
		return nil, err
	}
	p.podNetwork = p.podNetworkConfig(cfg, store, events)
	p.hooks = hook.New(hook.Config{Options: cfg.Hook, AWS: cfg.AWS, Departures: p.targets.Departures, Events: events, Metrics: cfg.Metrics})
	p.pods, err = pods.New(pods.Config{
		Kube: cfg.Kube, Services: p.informers.services, EndpointSlices: p.informers.endpointSlices, Events: events,
		AWS: cfg.AWS, Cluster: p.identity.cluster, Targets: p.targets, ResyncPeriod: cfg.ResyncPeriod,
		OnReach: func() { p.services.InstancesChanged() },
	})
	if err != nil {
		return nil, err
	}
	p.services, err = service.New(ctx, service.Config{
		Options: cfg.Options,
		Kube:    cfg.Kube.CoreV1(), Dynamic: cfg.Dynamic, Services: p.informers.services, Events: events, Records: store,
		AWS: cfg.AWS, Cluster: p.identity.cluster, Targets: p.targets, Pods: p.pods, Engine: reconcile.Engine{Drift: cfg.Drift, DryRun: readOnly}, Metrics: cfg.Metrics,
	})
	if err != nil {
		p.pods.Close()
	}
	return p, err
}

func (p *parts) close() {
	p.services.Close()
	p.pods.Close()
}

// Run leads until ctx ends. It returns early, with an error, if it cannot do
// the work, so that another agent may try.
func Run(ctx context.Context, cfg Config) error {
	caches := newInformers(cfg.Kube)
	// Listing the Nodes is most of a hand-over, so it does not wait for the records.
	defer start(ctx, caches.nodes)()
	group, ctx := errgroup.WithContext(ctx)
	events, stop := report.StartEvents(ctx, cfg.Kube.CoreV1(), "")
	defer stop()

	p, err := assemble(ctx, cfg, caches, events, false)
	if err != nil {
		return err
	}
	defer p.close()
	defer start(ctx, caches.services, caches.endpointSlices)()
	group.Go(func() error { return watchOutage(ctx, cfg.AWS) })
	if p.informers.wait(ctx) == nil {
		nodes := lifecycle.New(lifecycle.Config{
			Nodes: p.informers.nodes, Client: cfg.Kube, Events: events, EC2: cfg.AWS.EC2, Records: p.targets, Metrics: cfg.Metrics,
		})
		idle, _ := awsapi.Background(ctx)
		group.Go(func() error { return p.targets.Run(ctx) })
		group.Go(func() error { return p.pods.Run(ctx) })
		group.Go(func() error { return p.services.Run(ctx) })
		group.Go(func() error { return nodes.Run(idle) })
		group.Go(func() error { return p.hooks.Run(ctx) })
		group.Go(func() error { podnet.Run(ctx, p.podNetwork); return nil })
		group.Go(func() error { p.identity.keep(ctx, cfg.ResyncPeriod); return nil })
		group.Go(func() error { warnOfCandidates(ctx, cfg, p.informers.nodes, events); return nil })
	}
	return group.Wait()
}

// watchOutage fails once every AWS call has failed for [maxOutage].
func watchOutage(ctx context.Context, aws *awsapi.Clients) error {
	for wake.After(ctx, time.Second) {
		if aws.FailingFor() < maxOutage {
			continue
		}
		// In a quiet cluster, one action that is denied can be all that was called.
		_ = awsapi.EachInstance(ctx, aws.EC2, []string{"i-00000000000000000"}, func(*ec2types.Instance) {})
		if aws.FailingFor() >= maxOutage && ctx.Err() == nil {
			return fmt.Errorf("%w: every AWS call has failed for %s; check its credentials and its route to AWS", election.ErrUnfit, maxOutage)
		}
	}
	return nil
}
