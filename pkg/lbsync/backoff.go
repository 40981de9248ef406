package lbsync

import "time"

// earliest returns the earlier time, where zero means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// backoff is the state of something that is tried again after failing. The
// zero value has not failed.
type backoff struct {
	err      error
	failures int
	due      time.Time
}

// fail doubles the wait, from a second up to limit.
func (b *backoff) fail(err error, limit time.Duration) {
	b.err = err
	b.due = time.Now().Add(min(time.Second<<min(b.failures, 20), limit))
	b.failures++
}

func (b *backoff) waiting(now time.Time) bool { return now.Before(b.due) }

// lasting returns the error once it has outlasted a retry, and so is worth reporting.
func (b *backoff) lasting() error {
	if b.failures < 2 {
		return nil
	}
	return b.err
}
