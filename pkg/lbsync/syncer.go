package lbsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

const (
	// maxRetryGap bounds the back-off of what holds up every group: EC2 and the records.
	maxRetryGap = 30 * time.Second
	// slowPeriods is how many resync periods pass between reads of what seldom changes.
	slowPeriods = 5
)

// ELB is the part of the SDK's client that a [Syncer] uses.
type ELB interface {
	DescribeTargetHealth(context.Context, *elb.DescribeTargetHealthInput, ...func(*elb.Options)) (*elb.DescribeTargetHealthOutput, error)
	RegisterTargets(context.Context, *elb.RegisterTargetsInput, ...func(*elb.Options)) (*elb.RegisterTargetsOutput, error)
	DeregisterTargets(context.Context, *elb.DeregisterTargetsInput, ...func(*elb.Options)) (*elb.DeregisterTargetsOutput, error)
	// The last two are called only for a load balancer with over 500 targets.
	DescribeLoadBalancerAttributes(context.Context, *elb.DescribeLoadBalancerAttributesInput, ...func(*elb.Options)) (*elb.DescribeLoadBalancerAttributesOutput, error)
	elb.DescribeAccountLimitsAPIClient
}

// Config is what a [Syncer] needs.
type Config struct {
	ELB ELB
	EC2 ec2.DescribeInstancesAPIClient
	// ClusterName is compared with instances' kubernetes.io/cluster tags. No
	// new node is confirmed while it fails.
	ClusterName func(context.Context) (string, error)

	// Nodes and EndpointSlices are informers that the caller runs. That of the
	// EndpointSlices must not start before [New] has returned.
	Nodes, EndpointSlices cache.SharedIndexInformer
	// ConfigMaps and Namespace say where the records are kept.
	ConfigMaps corev1.ConfigMapsGetter
	Namespace  string

	// The rest is optional.

	// ResyncPeriod is how often each group is read; the default is a minute.
	ResyncPeriod time.Duration
	// DryRun keeps changes to the records in memory, for [Syncer.Observe].
	DryRun bool
	// Reserve waits until a write may be made, under the context that it
	// returns. The batch is chosen afterwards, so that a wait merges changes.
	Reserve func(context.Context) (context.Context, error)
	// Events takes Warnings about Nodes and records.
	Events record.EventRecorder
	// Metrics takes the Syncer's collectors.
	Metrics prometheus.Registerer

	// These must not block, nor call the Syncer.

	// OnStatus is called when a Service's [Syncer.Status] has changed.
	OnStatus func(types.NamespacedName)
	// OnInstances is called when [Syncer.Instances] has other zones or security groups.
	OnInstances func()
	// OnRepair is told how many targets were put right after a change by someone else.
	OnRepair func(targets int)
}

// Syncer keeps bound target groups in step with the Nodes. Its methods are
// safe for concurrent use.
type Syncer struct {
	cfg      Config
	ledger   *records.Table[entry]
	bindings *records.Table[bindingRecord]
	metrics  *metrics
	synced   []cache.DoneChecker

	// recordTurn is held across each change of the bindings' records.
	recordTurn                         *semaphore.Weighted
	wakeLedger, wakeConfirm, wakeStart wake.Signal

	mu    sync.Mutex // guards all below, and all that it points to
	nodes map[string]*node
	facts map[string]*facts // by instance ID
	fleet fleet
	// unsettled holds the Nodes that the fleet or the ledger may be behind on.
	// Whoever changes what decides a member or an entry adds its name.
	unsettled map[string]bool
	// unconfirmed holds the Nodes whose claim EC2 may not have borne out in full.
	unconfirmed map[string]bool
	staleAt     time.Time // when next to look over all facts
	unpruned    []string  // IDs that the ledger keeps only until every group has let go
	ec2Err      error
	ledgerErr   error
	services    map[types.NamespacedName]*service
	groups      map[string]*group    // by ARN
	balancers   map[string]*balancer // by ARN
}

// New reads the records and returns a Syncer that has started nothing. A
// recorded binding stays dormant until [Syncer.Bind] is called for its Service.
func New(ctx context.Context, cfg Config) (*Syncer, error) {
	cfg.ResyncPeriod = cmp.Or(cfg.ResyncPeriod, time.Minute)
	s := &Syncer{
		cfg:        cfg,
		recordTurn: semaphore.NewWeighted(1),
		wakeLedger: wake.NewSignal(), wakeConfirm: wake.NewSignal(), wakeStart: wake.NewSignal(),
		nodes:       map[string]*node{},
		facts:       map[string]*facts{},
		fleet:       newFleet(),
		unsettled:   map[string]bool{},
		unconfirmed: map[string]bool{},
		services:    map[types.NamespacedName]*service{},
		groups:      map[string]*group{},
		balancers:   map[string]*balancer{},
	}
	store := records.Store{ConfigMaps: cfg.ConfigMaps, Namespace: cfg.Namespace, Events: cfg.Events, Metrics: cfg.Metrics, ReadOnly: cfg.DryRun}
	var err error
	if s.ledger, err = records.Open[entry](ctx, store, keys.NodeRecords); err != nil {
		return nil, err
	}
	if s.bindings, err = records.Open[bindingRecord](ctx, store, keys.BindingRecords); err != nil {
		return nil, err
	}
	for name := range s.ledger.All() {
		s.unsettled[name] = true
	}
	s.metrics = newMetrics(s)
	if s.restoreBindings(); len(s.groups) > 0 {
		s.ledger.Expect(ctx)
	}
	if err := errors.Join(s.watchNodes(), s.watchPods()); err != nil {
		return nil, fmt.Errorf("watch Nodes and EndpointSlices: %w", err)
	}
	return s, nil
}

// Run keeps the groups in step until ctx ends.
func (s *Syncer) Run(ctx context.Context) error {
	if err := s.awaitCaches(ctx); err != nil {
		return nil
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	s.mu.Lock()
	s.refreshFleet()
	s.mu.Unlock()
	wg.Go(func() { s.keepLedger(ctx) })
	wg.Go(func() { s.keepConfirming(ctx) })
	wg.Go(func() { s.keepRecords(ctx) })
	for ctx.Err() == nil {
		s.mu.Lock()
		for _, g := range s.groups {
			if g.stop == nil {
				ctx, stop := context.WithCancel(klog.NewContext(ctx, klog.FromContext(ctx).WithValues("targetGroup", g.Group.Name())))
				g.stop = stop
				wg.Go(func() { s.keepReading(ctx, g) })
				wg.Go(func() { s.keepWriting(ctx, g) })
			}
		}
		s.mu.Unlock()
		s.wakeStart.Wait(ctx, time.Time{})
	}
	return nil
}

func (s *Syncer) retryGap() time.Duration { return min(s.cfg.ResyncPeriod, maxRetryGap) }

func (s *Syncer) awaitCaches(ctx context.Context) error {
	for _, c := range s.synced {
		select {
		case <-c.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// keepRecords puts back records that someone deleted or changed.
func (s *Syncer) keepRecords(ctx context.Context) {
	for wake.After(ctx, s.cfg.ResyncPeriod) {
		if err := errors.Join(s.ledger.Repair(ctx), s.bindings.Repair(ctx)); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not check the records")
		}
	}
}
