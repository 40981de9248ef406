package service

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// loadBalancers does the work on provisioned NLBs that is no one Service's.
type loadBalancers struct {
	cfg          Config
	records      *nlb.Records
	manager      lazy[nlb.Manager]
	nodesChanged wake.Signal
	// used is true if a Service has been synced since the last sweep.
	used atomic.Bool

	mu sync.Mutex
	// nodesSeen holds the summary of the nodes at each Service's last sync.
	nodesSeen map[types.NamespacedName]string
	// turns holds a lock for each shared NLB.
	turns map[nlb.Owner]*semaphore.Weighted
}

func newLoadBalancers(ctx context.Context, cfg Config, paths *diagnosis.Reader) (_ *loadBalancers, err error) {
	l := &loadBalancers{cfg: cfg, nodesChanged: wake.NewSignal(), nodesSeen: map[types.NamespacedName]string{}, turns: map[nlb.Owner]*semaphore.Weighted{}}
	l.manager.cluster, l.manager.build = cfg.Cluster, func(cluster keys.Cluster) *nlb.Manager {
		return nlb.New(nlb.Config{
			AWS: cfg.AWS, Cluster: cluster, Engine: cfg.Engine, Records: l.records, ResyncPeriod: cfg.ResyncPeriod, Metrics: cfg.Metrics,
			DefaultTags: cfg.DefaultTags, OnSurvey: paths.Offer,
		})
	}
	l.records, err = records.Open[nlb.Record](ctx, cfg.Records, keys.LoadBalancerRecords)
	return l, err
}

func (l *loadBalancers) nodes() (nodes nodesg.Nodes) {
	nodes.Instances, nodes.Complete = l.cfg.Targets.Instances()
	return l.cfg.Pods.Reach(nodes)
}

// nodesFor returns the nodes, and has the Service synced again once they differ.
func (l *loadBalancers) nodesFor(name types.NamespacedName) nodesg.Nodes {
	l.used.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	nodes := l.nodes()
	l.nodesSeen[name] = nodes.Summary()
	return nodes
}

func (l *loadBalancers) stopFollowingNodes(name types.NamespacedName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.nodesSeen, name)
}

// keepFollowingNodes syncs the Services that last saw other zones or security groups than the nodes now have.
func (l *loadBalancers) keepFollowingNodes(ctx context.Context, resync func(types.NamespacedName)) {
	for l.nodesChanged.Wait(ctx, time.Time{}) {
		nodes := l.nodes()
		summary := nodes.Summary()
		l.mu.Lock()
		maps.DeleteFunc(l.nodesSeen, func(name types.NamespacedName, _ string) bool { return !l.cfg.exists(name.String()) })
		for name, seen := range l.nodesSeen {
			if seen != summary {
				resync(name)
			}
		}
		l.mu.Unlock()
		if len(l.records.All()) == 0 {
			continue
		}
		manager, err := l.manager.get(ctx)
		if err == nil {
			err = manager.FollowNodes(ctx, nodes)
		}
		if err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not bring the rules on the nodes' security groups up to date")
		}
	}
}

// keepSweeping looks for damage and for orphans. A cluster that provisions nothing is looked at once a term.
func (l *loadBalancers) keepSweeping(ctx context.Context, resync func(types.NamespacedName)) {
	logger := klog.FromContext(ctx)
	// It comes round sooner than a period, which leaves the rest of that for a repair.
	for due := true; wake.After(ctx, l.cfg.ResyncPeriod*3/4); {
		recorded := len(l.records.All()) > 0
		if due = l.used.Swap(false) || recorded || due; !due {
			continue
		}
		if err := l.records.Repair(ctx); err != nil {
			logger.Error(err, "Could not check the records of the load balancers")
		}
		var changed []nlb.Owner
		manager, err := l.manager.get(ctx)
		if err == nil {
			changed, due, err = manager.Sweep(ctx, func(owner nlb.Owner) bool { return l.cfg.exists(owner.Name) })
		}
		switch {
		case err == nil:
			for _, owner := range changed {
				name, _ := cache.ParseObjectName(owner.Name)
				resync(name.AsNamespacedName())
			}
			l.nodesChanged.Kick() // tries again whatever failed, and closes groups that have no node left
		case ctx.Err() != nil:
		case recorded:
			logger.Error(err, "Could not look for orphaned load balancers")
		default: // the agent may well lack the rights for a feature that the cluster does not use
			logger.V(1).Info("Could not look for orphaned load balancers", "err", err)
			due = !awsapi.IsDenied(err)
		}
	}
}
