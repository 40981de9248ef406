package lbsync

import "time"

// After a change, a group is read ahead of its resync, so that [Syncer.Health] soon shows the result.
const (
	// firstEarlyRead is how long after the change the first read comes. The gaps then double.
	firstEarlyRead = 3 * time.Second
	// awaitingGap bounds the gaps for up to [maxInitial], while the group awaits its first healthy target.
	awaitingGap = 10 * time.Second
	// All groups together get earlyReadRate such reads a second, after a burst. Without that bound,
	// pods that keep moving could use up the account's rate limit.
	earlyReadRate, earlyReadBurst = 1, 8
)

// readEarly starts g's early reads, or starts their back-off again.
func (g *group) readEarly() {
	g.changedAt = time.Now()
	g.earlyDue = earliest(g.earlyDue, g.nextEarlyRead())
	if g.resyncWaits && g.registry.earlyReads.Allow() {
		g.resyncWaits = false
		g.hurryRead()
	}
	g.wakeReader.Kick()
}

// nextEarlyRead returns zero once the next step of the back-off is the resync period.
func (g *group) nextEarlyRead() time.Time {
	age := time.Since(g.changedAt)
	gap := max(age, firstEarlyRead)
	if g.awaitsHealth() {
		gap = min(gap, awaitingGap+max(age-maxInitial, 0))
	}
	if g.changedAt.IsZero() || g.Unbound || 2*gap >= g.cfg.ResyncPeriod {
		return time.Time{}
	}
	return time.Now().Add(gap)
}

// awaitsHealth reports whether g has no healthy target, but may have one at any moment. A
// provisioned group's targets are unused until its listener is made.
func (g *group) awaitsHealth() bool {
	n := g.currentTally().ours
	return n[Healthy] == 0 && (n[Initial] > 0 || n[Unused] > 0 && g.Provisioned || n[Unhealthy] > 0 && g.service.readyPods)
}
