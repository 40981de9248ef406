package awsapi

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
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

// wait returns how long it is until b holds a token.
func (b *bucket) wait(now time.Time) time.Duration {
	b.advance(now)
	if b.tokens >= 1 {
		return 0
	}
	return b.at.Sub(now) + time.Duration((1-b.tokens)/b.refill*float64(time.Second)) + time.Microsecond
}

func (b *bucket) take(now time.Time) {
	if b.tokens >= b.size {
		b.at = now.Add(refillLag)
	}
	b.tokens--
}

type waiter struct {
	priority Priority
	buckets  []*bucket
	granted  chan struct{}
}

// Pacer spends AWS's documented token buckets, so that the agent alone is
// never throttled and the most urgent call goes first.
type Pacer struct {
	mu      sync.Mutex
	buckets map[string]*bucket
	waiters []*waiter // most urgent first, then oldest
	timer   *time.Timer
}

// bucketsFor returns the buckets that a call draws on, its own first.
func (p *Pacer) bucketsFor(service, action string) []*bucket {
	p.mu.Lock()
	defer p.mu.Unlock()
	get := func(name string, size, refill float64) *bucket {
		if p.buckets[name] == nil {
			p.buckets[name] = &bucket{size: size, refill: refill, tokens: size, idleTurn: make(chan struct{}, 1)}
		}
		return p.buckets[name]
	}
	switch {
	case service == ec2.ServiceID && isRead(action):
		return []*bucket{get(action, 100, 20)}
	case service == ec2.ServiceID:
		return []*bucket{get(action, 50, 5)}
	case service != elb.ServiceID:
		return []*bucket{get(service, 10, 5)} // AWS documents no rate for Global Accelerator
	}
	all := get("elb", 40, 10)
	switch {
	case isRead(action):
		return []*bucket{get("elb reads", 40, 10), all}
	case action == "RegisterTargets", action == "DeregisterTargets":
		return []*bucket{get("elb targets", 20, 4), all}
	case action == "CreateLoadBalancer", action == "SetSubnets":
		return []*bucket{get("elb heavy writes", 10, 0.2), all}
	default:
		return []*bucket{get("elb writes", 20, 3), all}
	}
}

func isRead(action string) bool {
	return strings.HasPrefix(action, "Describe") || strings.HasPrefix(action, "List") || strings.HasPrefix(action, "Get")
}

// ReserveTargetWrite waits for the turn of one RegisterTargets or
// DeregisterTargets, which must then be made under the returned context. A
// caller can so choose its batch at the last moment.
func (p *Pacer) ReserveTargetWrite(ctx context.Context) (context.Context, error) {
	if err := p.wait(ctx, elb.ServiceID, "RegisterTargets"); err != nil {
		return nil, err
	}
	return context.WithValue(ctx, ticketKey{}, new(atomic.Bool)), nil
}

func (p *Pacer) wait(ctx context.Context, service, action string) error {
	if used, ok := ctx.Value(ticketKey{}).(*atomic.Bool); ok && !used.Swap(true) {
		return nil
	}
	w := &waiter{priority: priorityOf(ctx), buckets: p.bucketsFor(service, action), granted: make(chan struct{})}
	if hurried, ok := ctx.Value(idleKey{}).(chan struct{}); ok && isRead(action) {
		defer w.buckets[0].waitIdle(ctx, hurried)()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	p.update(func() {
		behind := slices.IndexFunc(p.waiters, func(o *waiter) bool { return o.priority < w.priority })
		if behind < 0 {
			behind = len(p.waiters)
		}
		p.waiters = slices.Insert(p.waiters, behind, w)
	})
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
		p.update(func() { p.waiters = slices.DeleteFunc(p.waiters, func(o *waiter) bool { return o == w }) })
		return ctx.Err()
	}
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

// throttled empties a call's buckets: someone else, or the last leader, has spent one of them.
func (p *Pacer) throttled(service, action string) {
	buckets := p.bucketsFor(service, action)
	p.update(func() {
		for _, b := range buckets {
			b.advance(time.Now())
			b.tokens = 0
		}
	})
}

// update makes a change under the lock, then hands out what tokens there are.
func (p *Pacer) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	now, next := time.Now(), time.Hour
	p.waiters = slices.DeleteFunc(p.waiters, func(w *waiter) bool {
		var wait time.Duration
		for _, b := range w.buckets {
			wait = max(wait, b.wait(now))
		}
		if wait > 0 {
			next = min(next, wait)
			return false
		}
		for _, b := range w.buckets {
			b.take(now)
		}
		close(w.granted)
		return true
	})
	if p.timer != nil {
		p.timer.Stop()
	}
	if len(p.waiters) > 0 {
		p.timer = time.AfterFunc(next, func() { p.update(func() {}) })
	}
}
