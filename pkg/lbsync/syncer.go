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
	// maxRetryGap bounds the back-off of calls to EC2 and writes of the records, since every group
	// waits for those.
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
	// Reserve waits until the rate limit allows a write, and returns the context to make it with. The
	// targets to write are chosen after the wait, so changes that arrive meanwhile share one call.
	Reserve func(context.Context) (context.Context, error)
	// Events takes Warnings about Nodes and records.
	Events record.EventRecorder
	// Metrics takes the Syncer's collectors.
	Metrics prometheus.Registerer

	// These must not block, nor call the Syncer.

	// OnStatus is called when a Service's [Syncer.Status] has changed.
	OnStatus func(types.NamespacedName)
	// OnHealth is called when a Service's [Syncer.Health] may have changed in a way that matters.
	// The pods' nodes matter only under [Policy.Local], and OnInstances tells of security groups.
	OnHealth func(types.NamespacedName)
	// OnInstances is called when [Syncer.Instances] has other zones or security groups, or [Syncer.PodPorts] other ports.
	OnInstances func()
	// OnBindings is called when a Service's records have changed.
	OnBindings func(types.NamespacedName)
	// OnRepair is told how many targets were put right after a change by someone else.
	OnRepair func(targets int)
}

// Syncer keeps bound target groups in step with the Nodes. Its methods are
// safe for concurrent use.
type Syncer struct {
	// The work is done by four parts. The nodeTracker knows the Nodes, and the
	// registry knows the bindings. For each binding, a group plans and writes the
	// targets, within the share of AWS's quota that its balancer gives it.
	*common
	nodes    *nodeTracker
	bindings *registry
}

// common is what all the parts of a [Syncer] share.
type common struct {
	cfg     Config
	metrics *metrics
	// handlers are our registrations with the caller's informers.
	handlers []cache.ResourceEventHandlerRegistration

	// mu guards the fields of the nodeTracker, the registry, and every service,
	// group and balancer. It is never held across a call to AWS or Kubernetes.
	//
	// The parts cannot lock apart. A group plans a write from the Nodes and marks
	// it as under way in one step, or the ledger could forget a Node whose target
	// is about to be registered. Groups that share a quota read each other's plans too.
	mu sync.Mutex
}

// New reads the records and returns a Syncer that has started nothing. It
// leaves the groups of a recorded Service alone until [Syncer.Bind] is called for that Service.
func New(ctx context.Context, cfg Config) (*Syncer, error) {
	cfg.ResyncPeriod = cmp.Or(cfg.ResyncPeriod, time.Minute)
	store := records.Store{ConfigMaps: cfg.ConfigMaps, Namespace: cfg.Namespace, Events: cfg.Events, Metrics: cfg.Metrics, ReadOnly: cfg.DryRun}
	ledger, err := records.Open[entry](ctx, store, keys.NodeRecords)
	if err != nil {
		return nil, err
	}
	bindings, err := records.Open[bindingRecord](ctx, store, keys.BindingRecords)
	if err != nil {
		return nil, err
	}
	s := &Syncer{common: &common{cfg: cfg}}
	claims, err := newClaims(ctx, s.common, store)
	if err != nil {
		return nil, err
	}
	s.nodes = newNodeTracker(s.common, ledger)
	s.bindings = newRegistry(s.common, bindings, s.nodes, claims)
	s.nodes.groups, s.metrics = s.bindings, newMetrics(s.bindings)
	if len(s.bindings.groups) > 0 {
		ledger.Expect(ctx)
	}
	nodeHandler, nodesErr := s.nodes.watchNodes()
	podHandler, podsErr := s.bindings.watchPods()
	if err := errors.Join(nodesErr, podsErr); err != nil {
		return nil, fmt.Errorf("watch Nodes and EndpointSlices: %w", err)
	}
	s.handlers = append(s.handlers, nodeHandler, podHandler)
	return s, nil
}

// Run keeps the groups in step until ctx ends.
func (s *Syncer) Run(ctx context.Context) error {
	if err := s.awaitCaches(ctx); err != nil {
		return nil //nolint:nilerr // It fails only when ctx ends, which is how Run is stopped.
	}
	s.nodes.review() // No group may plan before every Node is in the index.
	var wg sync.WaitGroup
	wg.Go(func() { s.nodes.keepLedger(ctx) })
	wg.Go(func() { s.nodes.keepConfirming(ctx) })
	wg.Go(func() { s.bindings.runGroups(ctx) })
	wg.Go(func() { s.bindings.claims.keep(ctx) })
	wg.Go(func() { s.keepRecords(ctx) })
	wg.Wait()
	return nil
}

func (c *common) retryGap() time.Duration { return min(c.cfg.ResyncPeriod, maxRetryGap) }

func (c *common) awaitCaches(ctx context.Context) error {
	for _, h := range c.handlers {
		select {
		case <-h.HasSyncedChecker().Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// keepRecords puts back records that someone deleted or changed.
func (s *Syncer) keepRecords(ctx context.Context) {
	for wake.After(ctx, s.cfg.ResyncPeriod) {
		if err := errors.Join(s.nodes.ledger.Repair(ctx), s.bindings.table.Repair(ctx), s.bindings.claims.repair(ctx)); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not check the records")
		}
	}
}

// earliest returns the earlier time, where zero means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
