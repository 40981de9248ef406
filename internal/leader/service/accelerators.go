package service

import (
	"context"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// orphanPeriods is how many resync periods pass between looks for orphaned accelerators.
const orphanPeriods = 15

// accelerators does the work on Global Accelerators that is no one Service's.
type accelerators struct {
	cfg     Config
	records *accelerator.Records
	manager lazy[accelerator.Manager]
	orphans prometheus.Gauge
}

func newAccelerators(ctx context.Context, cfg Config) (_ *accelerators, err error) {
	a := &accelerators{cfg: cfg, orphans: promauto.With(cfg.Metrics).NewGauge(prometheus.GaugeOpts{
		Name: "node_agent_orphaned_accelerators",
		Help: "Accelerators of this cluster whose Service is gone. They are billed, and the agent does not delete them.",
	})}
	started := settle.Now()
	a.manager.cluster, a.manager.build = cfg.Cluster, func(cluster keys.Cluster) *accelerator.Manager {
		return accelerator.New(accelerator.Config{AWS: cfg.AWS, Cluster: cluster, Engine: cfg.Engine, Records: a.records, Started: started})
	}
	a.records, err = records.Open[accelerator.Record](ctx, cfg.Records, keys.AcceleratorRecords)
	if apierrors.IsForbidden(err) { // under the Role of the first release, which knows of no such ConfigMap
		klog.FromContext(ctx).Info("The Services' conditions stand in for the records of accelerators; apply this release's manifests", "err", err)
		a.records, err = records.InMemory[accelerator.Record](), nil
	}
	return a, err
}

// keepSweeping reports orphans, and forgets Services that have gone. One leaves an orphan if its finalizer is taken off by hand.
func (a *accelerators) keepSweeping(ctx context.Context) {
	for wake.After(ctx, orphanPeriods*a.cfg.ResyncPeriod) {
		if err := a.sweep(ctx); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not look for orphaned accelerators")
		}
	}
}

func (a *accelerators) sweep(ctx context.Context) error {
	gone := map[string]*accelerator.Record{}
	for key := range a.records.All() {
		if !a.cfg.exists(strings.Replace(key, ".", "/", 1)) {
			gone[key] = nil
		}
	}
	if err := a.records.Write(ctx, gone); err != nil || !a.cfg.GlobalAccelerator {
		return err
	}
	manager, err := a.manager.get(ctx)
	if err != nil {
		return err
	}
	manager.ForgetGone(a.cfg.exists)
	idle, _ := awsapi.Background(ctx)
	all, err := manager.List(idle)
	if err != nil {
		return err
	}
	orphans := slices.DeleteFunc(all, func(info accelerator.Info) bool { return info.Retained || a.cfg.exists(info.Service) })
	for _, info := range orphans {
		klog.FromContext(ctx).Info("An accelerator is billed though its Service is gone", "accelerator", info.ARN, "service", info.Service)
	}
	a.orphans.Set(float64(len(orphans)))
	return nil
}
