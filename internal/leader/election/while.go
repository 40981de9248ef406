package election

import (
	"context"
	"sync"
)

// While calls run whenever eligible turns true, and cancels it when that turns false. It asks again
// at each signal on changes. An agent that may not lead therefore never reads the Lease.
func While(ctx context.Context, changes <-chan struct{}, eligible func() bool, run func(context.Context) error) error {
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
		campaign, stop := context.WithCancel(ctx)
		var watcher sync.WaitGroup
		watcher.Go(func() {
			until(campaign, false)
			stop()
		})
		err := run(campaign)
		stop()
		watcher.Wait()
		if err != nil {
			return err
		}
	}
	return nil
}
