// Package service is the one owner of a Service on the leader. It reads the
// annotations, validates load balancer and accelerator together, and holds the
// finalizer, the status and the order of teardown. The work in AWS belongs to
// lbsync, nlb and accelerator.
package service

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Options are the flags that bear on Services.
type Options struct {
	spec.Options
	GlobalAccelerator bool
	ResyncPeriod      time.Duration
}

// Config is what a [Controller] needs.
type Config struct {
	Options

	Kube corev1.ServicesGetter
	// Services is an informer that the caller starts after [New].
	Services cache.SharedIndexInformer
	Events   record.EventRecorder
	Records  records.Store

	AWS     *awsapi.Clients
	Cluster func(context.Context) (keys.Cluster, error)
	Targets *lbsync.Syncer
	Drift   *drift.Guard
	Metrics prometheus.Registerer
}

// Controller keeps every Service that asks for it.
type Controller struct {
	cfg   Config
	queue workqueue.TypedDelayingInterface[types.NamespacedName]
	// services shows our own writes before the watch does.
	services cache.MutationCache
	errors   *prometheus.CounterVec

	loadBalancers
	accelerators *accelerators

	// mu is taken by lbsync's callbacks, so lbsync must not be called under it.
	mu     sync.Mutex
	memory map[types.NamespacedName]*memory
}

// New returns a Controller. Call [Controller.Run] or, after a preview, [Controller.Close].
func New(ctx context.Context, cfg Config) (*Controller, error) {
	const writeLife = time.Minute
	c := &Controller{
		cfg:      cfg,
		services: cache.NewIntegerResourceVersionMutationCache(klog.FromContext(ctx), cfg.Services.GetStore(), nil, writeLife, false),
		memory:   map[types.NamespacedName]*memory{},
		errors: promauto.With(cfg.Metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "node_agent_service_sync_errors_total",
			Help: "Syncs of a Service that failed, by the condition concerned and by kind: refused or transient.",
		}, []string{"condition", "kind"}),
	}
	c.accelerators = newAccelerators(cfg.Metrics)
	if err := c.initLoadBalancers(ctx); err != nil {
		return nil, err
	}
	changed := func(obj any) {
		if name, err := cache.DeletionHandlingObjectToName(obj); err == nil {
			c.Wake(name.AsNamespacedName())
		}
	}
	_, err := cfg.Services.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: changed,
		UpdateFunc: func(old, obj any) {
			before, _ := old.(*v1.Service)
			if after, ok := obj.(*v1.Service); ok && edited(before, after) {
				c.abandonResync(types.NamespacedName{Namespace: after.Namespace, Name: after.Name})
			}
			changed(obj)
		},
		DeleteFunc: changed,
	})
	if err != nil {
		return nil, fmt.Errorf("watch Services: %w", err)
	}
	c.queue = workqueue.NewTypedDelayingQueue[types.NamespacedName]()
	return c, nil
}

// Close frees a Controller that is not run.
func (c *Controller) Close() { c.queue.ShutDown() }

// Run works until ctx ends. The informers must have synced.
//
// Each Service is synced in a goroutine of its own, so that one which waits for
// a slow token bucket holds up no other. The pacers bound the load.
func (c *Controller) Run(ctx context.Context) error {
	var wg sync.WaitGroup
	defer wg.Wait()
	context.AfterFunc(ctx, c.Close)
	wg.Go(func() { c.runLoadBalancers(ctx) })
	wg.Go(func() { c.reportOrphanedAccelerators(ctx) })
	wg.Go(func() { c.keepForgetting(ctx) })
	for _, name := range c.cfg.Targets.Services() {
		c.Wake(name) // it may have gone while nobody led
	}
	for {
		name, closed := c.queue.Get()
		if closed || ctx.Err() != nil {
			return nil
		}
		wg.Go(func() {
			defer c.queue.Done(name)
			ctx := klog.NewContext(ctx, klog.FromContext(ctx).WithValues("service", name))
			if next := c.sync(ctx, name); !next.IsZero() {
				c.queue.AddAfter(name, time.Until(next))
			}
		})
	}
}

// Wake has a Service looked at. Unless the Service has changed, that makes no call to AWS.
func (c *Controller) Wake(name types.NamespacedName) {
	c.mu.Lock()
	if m := c.memory[name]; m != nil && m.hurry != nil {
		m.hurry()
	}
	c.mu.Unlock()
	c.queue.Add(name)
}

func (c *Controller) abandonResync(name types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.memory[name]; m != nil && m.abandon != nil {
		m.abandon()
	}
}

// resyncNow has a Service compared with AWS at once.
func (c *Controller) resyncNow(name types.NamespacedName) {
	c.mu.Lock()
	if m := c.memory[name]; m != nil {
		m.forced = true
	}
	c.mu.Unlock()
	c.Wake(name)
}
