package controller

import (
	"context"
	"sync"

	"k8s.io/client-go/tools/record"
)

// Lead runs the parts that keep Services until ctx ends, and returns them for inspection.
func Lead(ctx context.Context, cfg Config) (*parts, error) {
	caches := newInformers(cfg.Kube)
	p, err := assemble(ctx, cfg, caches, &record.FakeRecorder{}, false)
	if err != nil {
		return nil, err
	}
	defer p.close()
	defer start(ctx, caches.nodes, caches.services, caches.endpointSlices)()
	if err := caches.wait(ctx); err != nil {
		return nil, err
	}
	var wg sync.WaitGroup
	wg.Go(func() { _ = p.targets.Run(ctx) })
	wg.Go(func() { _ = p.services.Run(ctx) })
	wg.Go(func() { _ = p.pods.Run(ctx) })
	wg.Wait()
	return p, nil
}
