package awsapi

import (
	"context"
	"time"
)

type traceKey struct{}

// Sent records what the SDK does not report about the attempts of one call. Read it only after the
// call has returned.
type Sent struct {
	at         time.Time
	unanswered bool
}

// Trace returns a context for one call.
func Trace(ctx context.Context) (context.Context, *Sent) {
	sent := &Sent{at: time.Now()}
	return context.WithValue(ctx, traceKey{}, sent), sent
}

// At is when the last attempt left, after any wait for a token.
func (s *Sent) At() time.Time { return s.at }

// MayHaveTakenEffect reports whether an attempt got no clear answer, even if a later one was rejected.
func (s *Sent) MayHaveTakenEffect() bool { return s.unanswered }
