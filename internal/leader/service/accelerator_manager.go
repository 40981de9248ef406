package service

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// orphanPeriods is how many resync periods pass between looks for orphans.
const orphanPeriods = 15

// accelerators is the Controller's state for Global Accelerators.
type accelerators struct {
	since   time.Time
	orphans prometheus.Gauge

	mu      sync.Mutex
	manager *accelerator.Manager
}

func newAccelerators(reg prometheus.Registerer) *accelerators {
	return &accelerators{since: time.Now(), orphans: promauto.With(reg).NewGauge(prometheus.GaugeOpts{
		Name: "node_agent_orphaned_accelerators",
		Help: "Accelerators of this cluster whose Service is gone. They are billed, and the agent does not delete them.",
	})}
}

// acceleratorManager makes the Manager once the cluster's identity is known.
func (c *Controller) acceleratorManager(ctx context.Context) (*accelerator.Manager, error) {
	cluster, err := c.cfg.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	a := c.accelerators
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.manager == nil {
		a.manager = accelerator.New(accelerator.Config{
			AWS: c.cfg.AWS, Cluster: cluster, Drift: c.cfg.Drift, Since: a.since,
		})
	}
	return a.manager, nil
}

// reportOrphanedAccelerators runs until ctx ends. A Service leaves an orphan if its finalizer is taken off by hand.
func (c *Controller) reportOrphanedAccelerators(ctx context.Context) {
	for c.cfg.GlobalAccelerator && wake.After(ctx, orphanPeriods*c.cfg.ResyncPeriod) {
		if err := c.countOrphanedAccelerators(ctx); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not look for orphaned accelerators")
		}
	}
}

func (c *Controller) countOrphanedAccelerators(ctx context.Context) error {
	manager, err := c.acceleratorManager(ctx)
	if err != nil {
		return err
	}
	idle, _ := awsapi.Background(ctx)
	all, err := manager.List(idle)
	if err != nil {
		return err
	}
	orphans := 0
	for _, a := range all {
		if _, exists, _ := c.services.GetByKey(a.Service); !exists {
			orphans++
			klog.FromContext(ctx).Info("An accelerator is billed though its Service is gone", "accelerator", a.ARN, "service", a.Service)
		}
	}
	c.accelerators.orphans.Set(float64(orphans))
	return nil
}
