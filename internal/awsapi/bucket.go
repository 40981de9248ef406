package awsapi

import "time"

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
	kept         float64   // for target writes and what they wait for
	at           time.Time // tokens accrue from here on
	nextIdle     time.Time // when the next idle read may go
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

// idleGap is the time between two idle reads.
func (b *bucket) idleGap() time.Duration {
	return time.Duration(float64(time.Second) / (b.refill * idleShare))
}
