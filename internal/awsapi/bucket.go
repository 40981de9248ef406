package awsapi

import "time"

const (
	// idleShare is the part of a bucket's refill rate that background reads may use. The promise is
	// a fifth for the whole cluster, and the agents that do not lead read a little too.
	idleShare = 0.18
	// refillLag delays the refill of a full bucket. AWS's bucket starts to refill only when the
	// first call arrives, which is later than when we sent it.
	refillLag = 150 * time.Millisecond
)

// bucket is our copy of one of the token buckets by which AWS throttles an account.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/userguide/elb-api-throttling.html
// https://docs.aws.amazon.com/ec2/latest/devguide/ec2-api-throttling.html
type bucket struct {
	size, refill float64
	tokens       float64
	reserved     float64   // tokens that only target writes and Departure calls may take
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
func (b *bucket) wait(now time.Time, mayTakeReserved bool) time.Duration {
	b.advance(now)
	lacking := 1 - b.tokens
	if !mayTakeReserved {
		lacking += b.reserved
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
