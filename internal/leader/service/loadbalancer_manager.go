package service

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// loadBalancers is the Controller's state for provisioned NLBs.
type loadBalancers struct {
	nlbRecords   *nlb.Records
	nodesChanged wake.Signal

	nlbMu sync.Mutex
	// nlbs is made at first use, since it needs the cluster's identity.
	nlbs *nlb.Manager
	// footprints holds that of the nodes at each Service's last sync.
	footprints map[types.NamespacedName]string
	// nlbUsed is true if a Service has been synced since the last sweep.
	nlbUsed bool
}

func (c *Controller) initLoadBalancers(ctx context.Context) (err error) {
	c.nodesChanged, c.footprints = wake.NewSignal(), map[types.NamespacedName]string{}
	c.nlbRecords, err = records.Open[nlb.Record](ctx, c.cfg.Records, keys.LoadBalancerRecords)
	return err
}

func (c *Controller) nlbManager(ctx context.Context) (*nlb.Manager, error) {
	cluster, err := c.cfg.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	c.nlbMu.Lock()
	defer c.nlbMu.Unlock()
	if c.nlbs == nil {
		c.nlbs = nlb.New(nlb.Config{
			ELB: c.cfg.AWS.ELB, EC2: c.cfg.AWS.EC2, Cluster: cluster, Records: c.nlbRecords,
			Drift: c.cfg.Drift, ResyncPeriod: c.cfg.ResyncPeriod, Metrics: c.cfg.Metrics,
		})
	}
	return c.nlbs, nil
}

// InstancesChanged says that the nodes have other zones or security groups. It does not block.
func (c *Controller) InstancesChanged() { c.nodesChanged.Kick() }

// runLoadBalancers does, until ctx ends, the work that is no one Service's.
func (c *Controller) runLoadBalancers(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { c.sweepLoadBalancers(ctx) })
	for c.nodesChanged.Wait(ctx, time.Time{}) {
		c.followNodes(ctx)
	}
}

// followNodes syncs the Services that last saw other zones or security groups than the nodes now have.
func (c *Controller) followNodes(ctx context.Context) {
	var nodes nlb.Nodes
	nodes.Instances, nodes.Complete = c.cfg.Targets.Instances()
	footprint := nlb.Footprint(nodes.Instances)
	var outdated []types.NamespacedName
	c.nlbMu.Lock()
	for name, seen := range c.footprints {
		if seen != footprint {
			outdated = append(outdated, name)
		}
	}
	c.nlbMu.Unlock()
	for _, name := range outdated {
		c.resyncNow(name)
	}
	if len(c.nlbRecords.All()) == 0 {
		return
	}
	nlbs, err := c.nlbManager(ctx)
	if err == nil {
		err = nlbs.FollowNodes(ctx, nodes)
	}
	if err != nil && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Could not bring the rules on the nodes' security groups up to date")
	}
}

// sweepLoadBalancers looks for damage and for orphans. A cluster that provisions nothing is looked at once a term.
func (c *Controller) sweepLoadBalancers(ctx context.Context) {
	logger := klog.FromContext(ctx)
	exists := func(service string) bool {
		_, exists, _ := c.cfg.Services.GetStore().GetByKey(service)
		return exists
	}
	due := true
	// Sooner than a period, which leaves the rest of it for a repair.
	for wake.After(ctx, c.cfg.ResyncPeriod*3/4) {
		inUse := len(c.nlbRecords.All()) > 0
		c.nlbMu.Lock()
		due = due || inUse || c.nlbUsed
		c.nlbUsed = false
		maps.DeleteFunc(c.footprints, func(name types.NamespacedName, _ string) bool { return !exists(name.String()) })
		c.nlbMu.Unlock()
		if !due {
			continue
		}
		if err := c.nlbRecords.Repair(ctx); err != nil {
			logger.Error(err, "Could not check the records of the load balancers")
		}
		nlbs, err := c.nlbManager(ctx)
		if err == nil {
			due, err = nlbs.Sweep(ctx, exists)
		}
		switch {
		case err == nil:
			for _, service := range nlbs.Changed() {
				name, _ := cache.ParseObjectName(service)
				c.resyncNow(name.AsNamespacedName())
			}
			c.InstancesChanged() // tries again whatever failed, and closes groups that have no node left
		case ctx.Err() != nil:
		case inUse:
			logger.Error(err, "Could not look for orphaned load balancers")
		default: // the agent may well lack the rights for a feature that the cluster does not use
			logger.V(1).Info("Could not look for orphaned load balancers", "err", err)
			due = !awsapi.IsDenied(err)
		}
	}
}
