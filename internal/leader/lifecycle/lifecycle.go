// Package lifecycle deletes the Nodes of terminated instances, which an agent on the
// node cannot do for itself.
//
// It deletes a Node that is not Ready once its instance is terminated, and
// keeps the shutdown taint on one whose instance is stopped. It looks only at
// Nodes whose cloud provider the agent is, and a failed call deletes nothing.
package lifecycle

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	nodeutil "k8s.io/component-helpers/node/util"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

const (
	// period is how often the cached Nodes are looked over.
	period = 5 * time.Second
	// EC2 is asked about a Node that is not Ready at earlyInterval during earlyPhase, and then at
	// lateInterval, since an instance can stay stopped for months. The first call also waits one
	// interval, by when most new Nodes have become Ready.
	earlyInterval = 10 * time.Second
	lateInterval  = time.Minute
	earlyPhase    = 5 * time.Minute
)

// Records says which instances EC2 has confirmed, also to an earlier leader.
type Records interface {
	// Confirmed returns the instance that EC2 once confirmed as the Node's.
	Confirmed(node string) (instanceID string, ok bool)
}

// Config is what a [Controller] needs.
type Config struct {
	// Nodes holds *v1.Node. The caller runs it.
	Nodes   cache.SharedIndexInformer
	Client  kubernetes.Interface
	Events  record.EventRecorder
	EC2     ec2.DescribeInstancesAPIClient
	Records Records
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Controller deletes and taints Nodes. Only the leader may run one.
type Controller struct {
	cfg     Config
	deleted prometheus.Counter

	tracked map[types.UID]*notReadyNode
	lastErr string
}

// notReadyNode is what is known of a Node since it was first seen not Ready.
type notReadyNode struct {
	since, lastChecked time.Time
	// missing is the instance that EC2 has not found in any answer since missingSince.
	missing      string
	missingSince time.Time
}

// New returns a Controller, and starts nothing.
func New(cfg Config) *Controller {
	return &Controller{
		cfg: cfg,
		deleted: promauto.With(cfg.Metrics).NewCounter(prometheus.CounterOpts{
			Name: "node_agent_nodes_deleted_total",
			Help: "Nodes that the leader deleted because their instances were gone.",
		}),
	}
}

// Run works until ctx ends, and then returns nil.
func (c *Controller) Run(ctx context.Context) error {
	ctx = klog.NewContext(ctx, klog.FromContext(ctx).WithName("lifecycle"))
	for wake.After(ctx, period) {
		if c.cfg.Nodes.HasSynced() {
			c.sync(ctx)
		}
	}
	return nil
}

func (c *Controller) sync(ctx context.Context) {
	var notReady []*v1.Node
	tracked := map[types.UID]*notReadyNode{}
	now, due := time.Now(), false
	for _, obj := range c.cfg.Nodes.GetStore().List() {
		node, ok := obj.(*v1.Node)
		if !ok || node.Annotations[keys.Managed] != "true" || node.DeletionTimestamp != nil {
			continue
		}
		if _, ready := nodeutil.GetNodeCondition(&node.Status, v1.NodeReady); ready != nil && ready.Status == v1.ConditionTrue {
			c.apply(ctx, node, decision{action: untaint})
			continue
		}
		o := c.tracked[node.UID]
		if o == nil {
			o = &notReadyNode{since: now, lastChecked: now}
		}
		tracked[node.UID] = o
		due = due || o.due(now)
		notReady = append(notReady, node)
	}
	c.tracked = tracked
	if due {
		c.checkInstances(ctx, notReady, now)
	}
}

func (o *notReadyNode) due(now time.Time) bool {
	interval := earlyInterval
	if now.Sub(o.since) > earlyPhase {
		interval = lateInterval
	}
	return now.Sub(o.lastChecked) >= interval
}

// checkInstances asks about all the Nodes together, which costs no more than asking about one.
func (c *Controller) checkInstances(ctx context.Context, nodes []*v1.Node, now time.Time) {
	instances := make([]nodeInstances, len(nodes))
	var ids []string
	for i, node := range nodes {
		confirmed, ok := c.cfg.Records.Confirmed(node.Name)
		if !ok {
			confirmed = ""
		}
		instances[i] = instancesOf(node, confirmed)
		ids = append(ids, instances[i].instances...)
	}
	states, err := describe(ctx, c.cfg.EC2, ids)
	c.logOnce(ctx, err)
	for i, node := range nodes {
		o := c.tracked[node.UID]
		o.lastChecked = now
		c.apply(ctx, node, decide(instances[i], states, o.missingFor(instances[i].current(), states, now)))
	}
}

// missingFor records an answer about an instance, and returns how long it has not been found.
func (o *notReadyNode) missingFor(id string, states map[string]state, now time.Time) time.Duration {
	switch states[id] {
	case unknown:
		return 0
	case notFound:
		if o.missing != id {
			o.missing, o.missingSince = id, now
		}
		return now.Sub(o.missingSince)
	default:
		o.missing = ""
		return 0
	}
}
