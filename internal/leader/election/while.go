package election

import (
	"context"
	"sync"
)

// While calls stand whenever eligible turns true, and cancels it when that
// turns false. It asks again at each signal on changes. An agent that may not
// lead so never reads the Lease.
func While(ctx context.Context, changes <-chan struct{}, eligible func() bool, stand func(context.Context) error) error {
	until := func(ctx context.Context, want bool) bool {
		for eligible() != want {
			select {
			case <-changes:
			case <-ctx.Done():
				return false
			}
		}
		return ctx.Err() == nil
	}
	for until(ctx, true) {
		standing, stop := context.WithCancel(ctx)
		var watcher sync.WaitGroup
		watcher.Go(func() {
			until(standing, false)
			stop()
		})
		err := stand(standing)
		stop()
		watcher.Wait()
		if err != nil {
			return err
		}
	}
	return nil
}
