package controller

import (
	"context"

	"k8s.io/client-go/tools/record"

	"github.com/dualstack-agent/node-agent/internal/leader/podnet"
	"github.com/dualstack-agent/node-agent/internal/records"
)

func (p *parts) podNetworkConfig(cfg Config, store records.Store, events record.EventRecorder) podnet.Config {
	return podnet.Config{
		Options: cfg.PodNetwork, Kube: cfg.Kube, Nodes: p.informers.nodes, Services: p.informers.services,
		EC2: cfg.AWS.EC2, Cluster: p.identity.cluster, Records: store,
		ResyncPeriod: cfg.ResyncPeriod, Events: events, Drift: cfg.Drift, Metrics: cfg.Metrics,
	}
}

// PreviewPodNetwork is the part of [Preview] for pod ranges and routes.
func PreviewPodNetwork(ctx context.Context, cfg Config) (podnet.Outcome, error) {
	o, err := dryRun(ctx, cfg, func(ctx context.Context, p *parts, o *Overview) { o.PodNetwork = podnet.Preview(ctx, p.podNetwork) })
	return o.PodNetwork, err
}
