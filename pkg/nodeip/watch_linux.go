package nodeip

import (
	"context"
	"fmt"
	"time"

	"github.com/vishvananda/netlink"
)

const resubscribePause = 50 * time.Millisecond

// Watch calls changed whenever [ReadLinks] may give other addresses than before,
// until ctx ends. That includes once at the start, and after the kernel dropped
// messages, so a caller that reads the links on each call misses no change.
// Watch returns an error only if it cannot subscribe.
func Watch(ctx context.Context, changed func()) error {
	for {
		if err := watchUntilOverflow(ctx, changed); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(resubscribePause):
		}
	}
}

func watchUntilOverflow(ctx context.Context, changed func()) error {
	ctx, unsubscribe := context.WithCancel(ctx)
	defer unsubscribe()
	updates := make(chan netlink.AddrUpdate)
	if err := netlink.AddrSubscribe(updates, ctx.Done()); err != nil {
		return fmt.Errorf("subscribe to the host's addresses: %w", err)
	}
	changed()
	// The library closes the channel on any error, and when ctx ends.
	for update := range updates {
		if isRelevant(update.LinkAddress.IP) {
			changed()
		}
	}
	return nil
}
