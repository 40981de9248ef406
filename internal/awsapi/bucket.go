package awsapi

import (
	"context"
	"time"
)

const (
	// idleShare is under a fifth, to leave room for the followers' reads.
	idleShare = 0.18
	// refillLag allows for a burst reaching AWS later than the call after it:
	// AWS's bucket starts to refill only when the first call arrives.
	refillLag = 150 * time.Millisecond
)

// bucket mirrors one of AWS's token buckets.
type bucket struct {
	size, refill float64
	tokens       float64
	kept         float64       // for target writes and what they wait for
	at           time.Time     // tokens accrue from here on
	idleTurn     chan struct{} // held by the idle read that is next
	lastIdle     time.Time     // guarded by idleTurn
}

func (b *bucket) advance(now time.Time) {
	if now.After(b.at) {
		b.tokens = min(b.size, b.tokens+now.Sub(b.at).Seconds()*b.refill)
		b.at = now
	}
}

// wait returns how long it is until b has a token for a call.
func (b *bucket) wait(now time.Time, mayTakeKept bool) time.Duration {
	b.advance(now)
	lacking := 1 - b.tokens
	if !mayTakeKept {
		lacking += b.kept
	}
	if lacking <= 0 {
		return 0
	}
	return b.at.Sub(now) + time.Duration(lacking/b.refill*float64(time.Second)) + time.Microsecond
}

func (b *bucket) take(now time.Time) {
	if b.tokens >= b.size {
		b.at = now.Add(refillLag)
	}
	b.tokens--
}

// waitIdle spaces the idle reads of b, first come first served. Call done once
// the read has its token: reads that piled up behind a backlog would leave together.
func (b *bucket) waitIdle(ctx context.Context, hurried <-chan struct{}) (done func()) {
	select {
	case b.idleTurn <- struct{}{}:
	case <-hurried:
		return func() {}
	case <-ctx.Done():
		return func() {}
	}
	gap := time.Duration(float64(time.Second) / (b.refill * idleShare))
	select {
	case <-time.After(time.Until(b.lastIdle.Add(gap))):
	case <-hurried:
	case <-ctx.Done():
	}
	return func() {
		b.lastIdle = time.Now()
		<-b.idleTurn
	}
}
