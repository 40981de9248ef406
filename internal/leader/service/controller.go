// Package service is the one owner of a Service on the leader. It holds the
// finalizer, the status and the order of teardown, and hands the work in AWS to
// lbsync, nlb and accelerator.
//
// schedule.go decides when a Service is synced and how much of AWS is looked at,
// and sync.go is one sync from start to end.
package service

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/leader/peer"
	"github.com/dualstack-agent/node-agent/internal/leader/pods"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/internal/wake"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Options are the flags that bear on Services.
type Options struct {
	spec.Options
	GlobalAccelerator bool
	PeersOff          peer.Off
	ResyncPeriod      time.Duration
}

// Config is what a [Controller] needs.
type Config struct {
	Options

	Kube    corev1.ServicesGetter
	Dynamic dynamic.Interface
	// Services is an informer that the caller starts after [New].
	Services cache.SharedIndexInformer
	Events   record.EventRecorder
	Records  records.Store

	AWS     *awsapi.Clients
	Cluster func(context.Context) (keys.Cluster, error)
	Targets *lbsync.Syncer
	Pods    *pods.Controller
	Engine  reconcile.Engine
	Metrics prometheus.Registerer
}

type queue = workqueue.TypedDelayingInterface[types.NamespacedName]

// Controller keeps every Service that asks for it.
type Controller struct {
	cfg Config
	// services shows our own writes before the watch does.
	services cache.MutationCache
	// toSync holds the Services that are due. edited holds those whose node ports may have changed.
	toSync, edited, toDiagnose queue
	paths                      *diagnosis.Reader
	errors                     *prometheus.CounterVec

	loadBalancers *loadBalancers
	accelerators  *accelerators

	// mu is taken by lbsync's callbacks, so lbsync must not be called under it.
	mu     sync.Mutex
	states map[types.NamespacedName]*serviceState
}

// New returns a Controller. Call [Controller.Run] or, after a preview, [Controller.Close].
func New(ctx context.Context, cfg Config) (_ *Controller, err error) {
	const writeLife = time.Minute
	c := &Controller{
		cfg:      cfg,
		services: cache.NewIntegerResourceVersionMutationCache(klog.FromContext(ctx), cfg.Services.GetStore(), nil, writeLife, false),
		paths:    diagnosis.NewReader(cfg.AWS, cfg.Cluster),
		states:   map[types.NamespacedName]*serviceState{},
		errors: promauto.With(cfg.Metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "node_agent_service_sync_errors_total",
			Help: "Syncs of a Service that failed, by the condition concerned and by kind: refused or transient.",
		}, []string{"condition", "kind"}),
	}
	var opening errgroup.Group
	opening.Go(func() (err error) { c.loadBalancers, err = newLoadBalancers(ctx, cfg, c.paths); return err })
	opening.Go(func() (err error) { c.accelerators, err = newAccelerators(ctx, cfg); return err })
	if err := opening.Wait(); err != nil {
		return nil, err
	}
	c.cfg.Adopted = nlb.Adoptions(c.loadBalancers.records)
	changed := func(obj any) {
		if name, err := cache.DeletionHandlingObjectToName(obj); err == nil {
			c.Wake(name.AsNamespacedName())
		}
	}
	_, err = cfg.Services.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: changed, DeleteFunc: changed, UpdateFunc: func(old, obj any) {
		before, _ := old.(*v1.Service)
		if after, ok := obj.(*v1.Service); ok && edited(before, after) {
			name := types.NamespacedName{Namespace: after.Namespace, Name: after.Name}
			c.signal(name, func(s *serviceState) { s.abandon() })
			c.edited.Add(name)
		}
		changed(obj)
	}})
	if err = cmp.Or(err, cfg.Services.AddIndexers(cache.Indexers{bySharedOwner: sharedOwnerOf})); err != nil {
		return nil, fmt.Errorf("watch Services: %w", err)
	}
	newQueue := workqueue.NewTypedDelayingQueue[types.NamespacedName]
	c.toSync, c.edited, c.toDiagnose = newQueue(), newQueue(), newQueue()
	return c, nil
}

// Close frees a Controller that is not run.
func (c *Controller) Close() {
	c.toSync.ShutDown()
	c.edited.ShutDown()
	c.toDiagnose.ShutDown()
}

// Run works until ctx ends. The informers must have synced.
func (c *Controller) Run(ctx context.Context) error {
	context.AfterFunc(ctx, c.Close)
	for _, name := range c.cfg.Targets.Services() {
		c.Wake(name) // it may have gone while nobody led
	}
	var wg sync.WaitGroup
	wg.Go(func() { work(ctx, c.toSync, c.sync) })
	wg.Go(func() { work(ctx, c.edited, c.followEdit) })
	wg.Go(func() { work(ctx, c.toDiagnose, c.diagnose) })
	wg.Go(func() { c.keepDiagnosing(ctx) })
	wg.Go(func() { c.loadBalancers.keepSweeping(ctx, c.resyncNow) })
	wg.Go(func() { c.loadBalancers.keepFollowingNodes(ctx, c.resyncNow) })
	wg.Go(func() { c.accelerators.keepSweeping(ctx) })
	wg.Go(func() { c.keepForgettingSettings(ctx) })
	wg.Wait()
	return nil
}

// work gives each Service of q a goroutine of its own, so that one which waits for
// a slow token bucket holds up no other. The pacer bounds the load.
func work(ctx context.Context, q queue, do func(context.Context, types.NamespacedName)) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for name, closed := q.Get(); !closed && ctx.Err() == nil; name, closed = q.Get() {
		wg.Go(func() {
			defer q.Done(name)
			do(klog.NewContext(ctx, klog.FromContext(ctx).WithValues("service", name)), name)
		})
	}
}

// Wake has a Service looked at. Unless the Service has changed, that makes no call to AWS.
func (c *Controller) Wake(name types.NamespacedName) {
	c.signal(name, func(s *serviceState) { s.hurry() })
	c.toSync.Add(name)
}

// resyncNow has a Service compared with AWS at once.
func (c *Controller) resyncNow(name types.NamespacedName) {
	c.signal(name, func(s *serviceState) { s.forced = true })
	c.Wake(name)
}

// signal tells the Service's sync something, if it has had one.
func (c *Controller) signal(name types.NamespacedName, tell func(*serviceState)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.states[name]; s != nil {
		tell(s)
	}
}

// InstancesChanged says that the nodes have other zones or security groups. It does not block.
func (c *Controller) InstancesChanged() { c.loadBalancers.nodesChanged.Kick() }

// latest returns the Service as it is now, or nil if it is gone.
func (c *Controller) latest(name types.NamespacedName) *v1.Service {
	obj, _, _ := c.services.GetByKey(name.String())
	service, _ := obj.(*v1.Service)
	return service
}

// exists reports whether there is a Service "namespace/name", or one that names the shared NLB of that owner.
func (cfg Config) exists(service string) bool {
	_, exists, _ := cfg.Services.GetStore().GetByKey(service)
	members, _ := cfg.Services.GetIndexer().IndexKeys(bySharedOwner, service)
	return exists || len(members) > 0
}

// keepForgettingSettings has the drift guard drop what is no longer kept. Not all of it goes through
// a teardown: a Service can be released or lose its finalizer, and AWS deletes listeners with their NLB.
func (c *Controller) keepForgettingSettings(ctx context.Context) {
	// A setting that is still kept is looked at every few resync periods, or more seldom on a large site.
	unseenFor := max(2*time.Hour, 10*c.cfg.ResyncPeriod)
	for wake.After(ctx, 10*time.Minute) {
		c.cfg.Engine.Drift.ForgetUnseen(unseenFor, drift.Attribute, drift.LoadBalancer, drift.SecurityGroup, drift.Accelerator)
	}
}

// Preview is what the leader would do about a Service.
type Preview struct {
	// Involved is false for a Service that is not the agent's; it can still have Warnings.
	Involved bool
	// Problems are the refusals, and the reads that failed.
	Problems []report.Refusal
	Warnings []report.Warning
	Defaults []spec.Default
	// Changes are those to AWS, apart from the targets, which are in Groups.
	Changes []report.Change
	Groups  []lbsync.GroupPlan
	Targets lbsync.Status
}

// Preview makes the leader's own sync of service, which is nil if only its records are left.
// The Controller's engine must be a dry run and its records read-only; it then writes nothing.
func (c *Controller) Preview(ctx context.Context, name types.NamespacedName, service *v1.Service) Preview {
	s := c.newSync(name, service, &serviceState{})
	involved := s.involved()
	s.run(klog.NewContext(ctx, logr.Discard()), everything)
	if service != nil {
		c.cfg.Pods.Preview(ctx, service)
	}
	return Preview{
		Involved: involved, Problems: s.problems, Warnings: s.result.Warnings, Defaults: s.spec.Defaults, Changes: s.result.Changes,
		Groups: c.cfg.Targets.Preview(ctx, name), Targets: c.cfg.Targets.Status(name),
	}
}

// Diagnose gives the leader's own verdict on a Service as it is live. Like [Controller.Preview], it needs a dry run.
func (c *Controller) Diagnose(ctx context.Context, service *v1.Service) diagnosis.Diagnosis {
	name := types.NamespacedName{Namespace: service.Namespace, Name: service.Name}
	c.cfg.Pods.Preview(ctx, service)
	c.cfg.Targets.Preview(ctx, name) // reads the groups' health
	s := c.newSync(name, service, &serviceState{})
	path := c.pathOf(name, healthInput{service: service, nlb: s.spec.NLB})
	// Only a sync reads the accelerator or a shared NLB. It comes after the path is taken, since it binds the groups that are asked for.
	if s.spec.Accelerates || s.spec.Shares.Shared() {
		s.run(klog.NewContext(ctx, logr.Discard()), everything)
		path.AcceleratorUnhealthy = s.acceleratorUnhealthy
	}
	// Only the leader knows what has just happened, and it says so by leaving the condition Unknown.
	if healthy := meta.FindStatusCondition(service.Status.Conditions, keys.TargetsHealthy); healthy != nil && healthy.Status == metav1.ConditionUnknown {
		path.JustChanged = time.Since(healthy.LastTransitionTime.Time) < settle.Window
	}
	path.Thorough = true
	verdict := c.paths.Diagnose(ctx, &path, time.Time{})
	verdict.Notes = s.spec.Notes()
	return verdict
}

// lazy makes a manager at its first use, since that needs the cluster's identity.
type lazy[Manager any] struct {
	cluster func(context.Context) (keys.Cluster, error)
	build   func(keys.Cluster) *Manager

	once  sync.Once
	built atomic.Pointer[Manager]
}

func (l *lazy[Manager]) get(ctx context.Context) (*Manager, error) {
	cluster, err := l.cluster(ctx)
	if err != nil {
		return nil, err
	}
	l.once.Do(func() { l.built.Store(l.build(cluster)) })
	return l.built.Load(), nil
}
