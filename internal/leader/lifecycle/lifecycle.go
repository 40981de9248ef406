// Package lifecycle ends the Nodes of dead instances, which an agent on the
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
)

const (
	// period is how often the cached Nodes are looked over.
	period = 5 * time.Second
	// A Node that has just turned not Ready is asked about every soon, and after
	// patience every seldom, since a stopped instance can stay so for months.
	// Waiting before the first question spares the call for most Nodes that join.
	soon     = 10 * time.Second
	seldom   = time.Minute
	patience = 5 * time.Minute
)

// Ledger knows which instances EC2 has confirmed, also to an earlier leader.
type Ledger interface {
	// Confirmed returns the instance that EC2 once confirmed as the Node's.
	Confirmed(node string) (instanceID string, ok bool)
}

// Config is what a [Controller] needs.
type Config struct {
	// Nodes holds *v1.Node. The caller runs it.
	Nodes  cache.SharedIndexInformer
	Client kubernetes.Interface
	Events record.EventRecorder
	EC2    ec2.DescribeInstancesAPIClient
	Ledger Ledger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Controller deletes and taints Nodes. Only the leader may run one.
type Controller struct {
	cfg     Config
	deleted prometheus.Counter

	down    map[types.UID]*outage
	lastErr string
}

// outage is what is known of a Node since it was first seen not Ready.
type outage struct {
	since, asked time.Time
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
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			if c.cfg.Nodes.HasSynced() {
				c.sync(ctx)
			}
		}
	}
}

func (c *Controller) sync(ctx context.Context) {
	var suspects []*v1.Node
	down := map[types.UID]*outage{}
	now, due := time.Now(), false
	for _, obj := range c.cfg.Nodes.GetStore().List() {
		node, ok := obj.(*v1.Node)
		if !ok || node.Annotations[keys.Managed] != "true" || node.DeletionTimestamp != nil {
			continue
		}
		if _, ready := nodeutil.GetNodeCondition(&node.Status, v1.NodeReady); ready != nil && ready.Status == v1.ConditionTrue {
			c.apply(ctx, node, verdict{action: untaint})
			continue
		}
		o := c.down[node.UID]
		if o == nil {
			o = &outage{since: now, asked: now}
		}
		down[node.UID] = o
		due = due || o.due(now)
		suspects = append(suspects, node)
	}
	c.down = down
	if due {
		c.examine(ctx, suspects, now)
	}
}

func (o *outage) due(now time.Time) bool {
	interval := soon
	if now.Sub(o.since) > patience {
		interval = seldom
	}
	// Half a period of slack keeps a tick that comes a little early from being skipped.
	return now.Sub(o.asked) >= interval-period/2
}

// examine asks about all the Nodes together, which costs no more than asking about one.
func (c *Controller) examine(ctx context.Context, nodes []*v1.Node, now time.Time) {
	claims := make([]claim, len(nodes))
	var ids []string
	for i, node := range nodes {
		confirmed, ok := c.cfg.Ledger.Confirmed(node.Name)
		if !ok {
			confirmed = ""
		}
		claims[i] = claimOf(node, confirmed)
		ids = append(ids, claims[i].instances...)
	}
	states, err := describe(ctx, c.cfg.EC2, ids)
	c.logOnce(ctx, err)
	for i, node := range nodes {
		o := c.down[node.UID]
		o.asked = now
		c.apply(ctx, node, judge(claims[i], states, o.missingFor(claims[i].own(), states, now)))
	}
}

// missingFor records an answer about an instance, and returns how long it has not been found.
func (o *outage) missingFor(id string, states map[string]state, now time.Time) time.Duration {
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
