package main

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/host/node"
	"github.com/dualstack-agent/node-agent/internal/host/srcdst"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// runNode does the node role until ctx ends.
func runNode(ctx context.Context, o *runOptions, core corev1client.EventsGetter, self *node.Watcher, a *attempt) error {
	source, err := o.pair.source(ctx)
	if err != nil {
		return err
	}
	recorder, stop := report.StartEvents(ctx, core, o.nodeName)
	defer stop()
	guard := drift.NewGuard(a.metrics)

	keeper := srcdst.NewKeeper(srcdst.Config{
		Default: o.sourceDestCheck,
		Period:  o.eniCheckPeriod,
		Resync:  o.resyncPeriod,
		Connect: func(ctx context.Context, region string) (srcdst.EC2, error) {
			clients, err := awsapi.New(ctx, awsapi.Options{Region: region, Registerer: a.metrics})
			if err != nil {
				return nil, err
			}
			return clients.EC2, nil
		},
		Warn:    node.NewReporter(self, recorder).Warn,
		Guard:   guard,
		Metrics: a.metrics,
	})
	publisher := node.NewPublisher(node.Config{
		Self:    self,
		Source:  source,
		Policy:  o.pair.policy,
		Mode:    o.nodeAddresses,
		Resync:  o.resyncPeriod,
		Events:  node.NewReporter(self, recorder),
		Guard:   guard,
		Metrics: a.metrics,
		Chosen: func(n *corev1.Node, facts node.Facts, pair nodeip.Pair) {
			keeper.SetTarget(srcdst.Target{Region: facts.Instance.Region, ENIs: facts.ENIs(pair), Label: n.Labels[keys.SourceDestCheck]})
		},
	})
	a.readyWhen(publisher.Ready)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return publisher.Run(ctx) })
	if source.Metadata != nil {
		drainer := node.NewDrainer(node.DrainerConfig{
			Self:        self,
			Notices:     source.Metadata,
			OnRebalance: o.drainOnRebalance,
			Events:      node.NewReporter(self, recorder),
			Metrics:     a.metrics,
		})
		group.Go(func() error { return drainer.Run(ctx) })
		group.Go(func() error { return keeper.Run(ctx) })
	}
	return group.Wait()
}
