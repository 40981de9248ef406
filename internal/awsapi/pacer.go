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

// targetBurst is how many target writes AWS takes at once. Other calls leave that
// many tokens in the bucket that all ELB calls share, so no backlog delays a node.
const targetBurst = 20

type waiter struct {
	priority        Priority
	mayTakeReserved bool
	// idle is set for a read that nobody waits for.
	idle    *idleJob
	buckets []*bucket
	granted chan struct{}
}

// before reports whether w is served before other. Background reads come last, ordered by when
// their jobs began, so that a job's second read does not go to the back of the queue.
func (w *waiter) before(other *waiter) bool {
	if w.idle != nil {
		return other.idle != nil && w.idle.began.Before(other.idle.began)
	}
	return other.idle != nil || w.priority > other.priority
}

// Pacer delays calls to stay within AWS's documented request rates, so that the agent does not get
// itself throttled. When calls must wait, the most urgent goes first.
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
			p.buckets[name] = &bucket{size: size, refill: refill, tokens: size}
		}
		return p.buckets[name]
	}
	switch {
	case service == ec2.ServiceID && isRead(action):
		return []*bucket{get(action, 100, 20)}
	case service == ec2.ServiceID:
		return []*bucket{get(action, 50, 5)}
	case service != elb.ServiceID:
		return []*bucket{get(service, 10, 5)} // AWS documents no rate for Global Accelerator or Auto Scaling
	}
	all := get("elb", 40, 10)
	all.reserved = targetBurst
	switch {
	case isRead(action):
		return []*bucket{get("elb reads", 40, 10), all}
	case isTargetWrite(action):
		return []*bucket{get("elb targets", targetBurst, 4), all}
	case action == "CreateLoadBalancer", action == "SetSubnets":
		return []*bucket{get("elb heavy writes", 10, 0.2), all}
	default:
		return []*bucket{get("elb writes", 20, 3), all}
	}
}

func isTargetWrite(action string) bool {
	return action == "RegisterTargets" || action == "DeregisterTargets"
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
	return context.WithValue(ctx, reservationKey{}, new(atomic.Bool)), nil
}

func (p *Pacer) wait(ctx context.Context, service, action string) error {
	if used, ok := ctx.Value(reservationKey{}).(*atomic.Bool); ok && !used.Swap(true) {
		return nil
	}
	w := &waiter{priority: priorityOf(ctx), buckets: p.bucketsFor(service, action), granted: make(chan struct{})}
	w.mayTakeReserved = isTargetWrite(action) || w.priority == Departure
	var hurried <-chan struct{}
	if job, _ := ctx.Value(idleKey{}).(*idleJob); job != nil && isRead(action) {
		w.idle, hurried = job, job.hurried
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	p.update(func() { p.enqueue(w) })
	for {
		select {
		case <-w.granted:
			return nil
		case <-ctx.Done():
			p.update(func() { p.dequeue(w) })
			return ctx.Err()
		case <-hurried:
			hurried = nil
			p.update(func() {
				if p.dequeue(w) {
					w.idle = nil
					p.enqueue(w)
				}
			})
		}
	}
}

func (p *Pacer) enqueue(w *waiter) {
	place := slices.IndexFunc(p.waiters, w.before)
	if place < 0 {
		place = len(p.waiters)
	}
	p.waiters = slices.Insert(p.waiters, place, w)
}

// dequeue reports whether w was still waiting.
func (p *Pacer) dequeue(w *waiter) bool {
	place := slices.Index(p.waiters, w)
	if place >= 0 {
		p.waiters = slices.Delete(p.waiters, place, place+1)
	}
	return place >= 0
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
		own := w.buckets[0]
		if w.idle != nil {
			wait = own.nextIdle.Sub(now)
		}
		for _, b := range w.buckets {
			wait = max(wait, b.wait(now, w.mayTakeReserved))
		}
		if wait > 0 {
			next = min(next, wait)
			return false
		}
		for _, b := range w.buckets {
			b.take(now)
		}
		if w.idle != nil {
			own.nextIdle = now.Add(own.idleGap())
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
