package agent

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/host/node"
	"github.com/dualstack-agent/node-agent/internal/host/srcdst"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// runNode does the node role until ctx ends.
func (p *process) runNode(ctx context.Context, r *runner) error {
	source, err := p.Pair.Source(ctx)
	if err != nil {
		return err
	}
	recorder, stop := report.StartEvents(ctx, p.core, p.NodeName)
	defer stop()
	metrics := r.metrics.Load()
	guard := drift.NewGuard(metrics)

	keeper := srcdst.NewKeeper(srcdst.Config{
		Default: p.SourceDestCheck,
		Period:  p.ENICheckPeriod,
		Connect: func(ctx context.Context, region string) (srcdst.EC2, error) {
			clients, err := awsapi.New(ctx, awsapi.Options{Region: region, Registerer: metrics})
			if err != nil {
				return nil, err
			}
			return clients.EC2, nil
		},
		Warn:    node.NewReporter(p.self, recorder).Warn,
		Guard:   guard,
		Metrics: metrics,
	})
	publisher := node.NewPublisher(node.Config{
		Self:          p.self,
		Source:        source,
		Policy:        p.Pair.Policy,
		Mode:          p.NodeAddresses,
		AwaitPodCIDRs: len(p.Leader.PodNetwork.CIDRs) > 0,
		Resync:        p.ResyncPeriod,
		Events:        node.NewReporter(p.self, recorder),
		Guard:         guard,
		Metrics:       metrics,
		Chosen: func(n *corev1.Node, facts node.Facts, pair nodeip.Pair) {
			keeper.SetTarget(srcdst.Target{Region: facts.Instance.Region, ENIs: facts.ENIs(pair), Label: n.Labels[keys.SourceDestCheck]})
		},
	})
	r.readyWhen(publisher.Ready)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return publisher.Run(ctx) })
	if source.Metadata != nil {
		drainer := node.NewDrainer(node.DrainerConfig{
			Self:        p.self,
			Notices:     source.Metadata,
			OnRebalance: p.DrainOnRebalance,
			BeforeStop:  p.DrainBeforeStop,
			Events:      node.NewReporter(p.self, recorder),
			Metrics:     metrics,
		})
		group.Go(func() error { return drainer.Run(ctx) })
		group.Go(func() error { return keeper.Run(ctx) })
	}
	return group.Wait()
}
