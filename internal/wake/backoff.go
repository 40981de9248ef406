package wake

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// jitter spreads out the retries of things that failed together.
const jitter = 0.25

// Backoff is the state of something that is tried again after it fails. The
// zero value has not failed, so assign that after a success.
type Backoff struct {
	// Err is the last failure, and Failures counts those in a row.
	Err      error
	Failures int
	// Due is when to try again.
	Due time.Time

	delays wait.Backoff
}

// Fail notes a failure, and returns how long to wait: at most a second the
// first time, then twice as long each time, and never longer than limit.
func (b *Backoff) Fail(err error, limit time.Duration) time.Duration {
	if b.Failures == 0 {
		// The jitter is added to each delay, so both bounds leave room for it.
		less := func(d time.Duration) time.Duration { return time.Duration(float64(d) / (1 + jitter)) }
		b.delays = wait.Backoff{Duration: less(min(time.Second, limit)), Cap: less(limit), Factor: 2, Jitter: jitter, Steps: math.MaxInt}
	}
	delay := b.delays.Step()
	b.Err, b.Due = err, time.Now().Add(delay)
	b.Failures++
	return delay
}

// Waiting reports whether it is too soon to try again.
func (b *Backoff) Waiting(now time.Time) bool { return now.Before(b.Due) }

// Lasting returns the error once it has outlasted a retry, and so is worth reporting.
func (b *Backoff) Lasting() error {
	if b.Failures < 2 {
		return nil
	}
	return b.Err
}
