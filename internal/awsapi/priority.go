package awsapi

import (
	"context"
	"sync"
	"time"
)

// Priority orders the calls that wait for a token. The default is [Normal].
type Priority int

// The priorities, lowest first.
const (
	Normal Priority = iota
	// Membership is for registering targets, and the reads that precede it.
	Membership
	// Departure is for deregistering targets.
	Departure
)

type (
	priorityKey    struct{}
	idleKey        struct{}
	reservationKey struct{}
)

// WithPriority sets the priority of the calls made under the returned context.
func WithPriority(ctx context.Context, p Priority) context.Context {
	return context.WithValue(ctx, priorityKey{}, p)
}

func priorityOf(ctx context.Context) Priority {
	p, _ := ctx.Value(priorityKey{}).(Priority)
	return p
}

// Background marks the reads made under the returned context as ones that nobody waits for.
// Together they take under a fifth of a bucket's refill rate, evenly spaced. Call hurry to lift
// that limit when somebody starts to wait for the result.
func Background(ctx context.Context) (_ context.Context, hurry func()) {
	job := &idleJob{began: time.Now(), hurried: make(chan struct{})}
	return context.WithValue(ctx, idleKey{}, job), sync.OnceFunc(func() { close(job.hurried) })
}

// Foreground undoes [Background], for reads that others may come to wait for.
func Foreground(ctx context.Context) context.Context {
	return context.WithValue(ctx, idleKey{}, (*idleJob)(nil))
}

// idleJob is the reads that are made under one [Background] context.
type idleJob struct {
	began   time.Time
	hurried chan struct{}
}
