package faults

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

const (
	// retries is how long the SDK may go on sending a write that failed.
	retries = 10 * time.Second
	// backOff is the longest that the agent waits to try again: one resync period.
	backOff = time.Minute
	// callsPerEdit bounds the calls that one edit of a Service takes in a row.
	callsPerEdit = 30
)

// past holds the values that something has had.
type past[T any] struct {
	values []T
	from   []time.Time
}

func (p *past[T]) record(value T) {
	if len(p.values) == 0 || !reflect.DeepEqual(value, p.values[len(p.values)-1]) {
		p.values, p.from = append(p.values, value), append(p.from, time.Now())
	}
}

// since returns each value that it had at t or later.
func (p *past[T]) since(t time.Time) []T {
	changed, _ := slices.BinarySearchFunc(p.from, t, time.Time.Compare)
	return p.values[max(changed-1, 0):]
}

// steadySince reports whether it has had its present value since before t.
func (p *past[T]) steadySince(t time.Time) bool { return p.from[len(p.from)-1].Before(t) }

// lag says how old the knowledge may be that the leader acts on.
type lag struct {
	// usual is the lag when nothing goes wrong.
	usual time.Duration
	// What held at heldAt may be believed until heldUntil, because of a fault.
	heldAt, heldUntil time.Time
}

// horizon returns the time before which the leader, at t, must know of everything.
func (l *lag) horizon(t time.Time) time.Time {
	if t.Before(l.heldUntil) {
		return earlier(l.heldAt, t.Add(-l.usual))
	}
	return t.Add(-l.usual)
}

// hold notes a fault that has kept the leader back since from, and may do so for d more.
func (l *lag) hold(from time.Time, d time.Duration) {
	l.heldAt = l.horizon(from)
	if until := time.Now().Add(d + l.usual); until.After(l.heldUntil) {
		l.heldUntil = until
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// staleness follows what the faults of this history have really kept from the
// leader. A fault that hits no request excuses nothing.
type staleness struct {
	mu sync.Mutex // the leader's requests to Kubernetes take it, and not the history's
	// watched is the lag of Nodes and pods, which come straight from the leader's caches.
	// accepted is that of Services, whose edits count only after calls to AWS and a write of the records.
	watched, accepted lag
	// unlisted holds the resources whose watch was cut, until the leader has listed them again.
	unlisted map[string]bool
	// failKube decides which requests to Kubernetes fail.
	failKube func(k8stesting.Action) error
}

// setUsualLags goes by what this history's AWS is like: its latency, and the
// time that its token buckets need for so many groups.
func (s *staleness) setUsualLags(aws awssim.Options, groups int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watched.usual = aws.Latency
	s.accepted.usual = 2*time.Second + callsPerEdit*aws.Latency + 2*aws.Timing.Visibility + time.Duration(groups)*time.Second/2
}

// horizons returns those of Nodes and pods, and of Services.
func (s *staleness) horizons(t time.Time) (watched, accepted time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.watched.horizon(t), earlier(s.watched.horizon(t), s.accepted.horizon(t))
}

// holdUp notes that the leader could not get on with its work since from.
func (s *staleness) holdUp(from time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.accepted.hold(from, backOff)
}

// resend notes a write that may arrive again, or late, with the targets that were right at first.
func (s *staleness) resend(c awssim.Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watched.hold(c.Arrived, retries)
}

func (s *staleness) cutWatches() {
	s.mu.Lock()
	s.unlisted = map[string]bool{"nodes": true, "services": true, "endpointslices": true}
	s.mu.Unlock()
	s.tick()
}

// tick carries a stale cache's lag over to the next tick.
func (s *staleness) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unlisted) > 0 {
		s.watched.hold(time.Now(), tick)
		s.accepted.hold(time.Now(), tick)
	}
}

func (s *staleness) setFailKube(fail func(k8stesting.Action) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failKube = fail
}

// kubeRequest sees each of the leader's requests to Kubernetes, and may fail it.
func (s *staleness) kubeRequest(action k8stesting.Action) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failKube != nil {
		err = s.failKube(action)
	}
	switch resource := action.GetResource().Resource; {
	case err != nil && resource != "events":
		s.accepted.hold(time.Now(), backOff)
	case err == nil && action.GetVerb() == "list":
		delete(s.unlisted, resource)
	}
	return err
}

// injected reports whether a call met one of the history's faults.
func (h *history) injected(c awssim.Call) bool {
	if c.Lost || c.Time.Sub(c.Arrived) > h.options.Latency {
		return true
	}
	return c.Code != "" && (overQuota(c) || some([]awssim.Failure{awssim.Throttled, awssim.Internal, awssim.Expired, awssim.Denied},
		func(fail awssim.Failure) bool { return fail(c).Code == c.Code }))
}

func overQuota(c awssim.Call) bool {
	return strings.HasPrefix(c.Code, "TooMany") || strings.Contains(c.Code, "LimitExceeded") && !c.IsThrottled()
}

// noteStaleness takes in what a call to AWS has kept from the leader.
func (h *history) noteStaleness(c awssim.Call) {
	misread := !c.IsWrite() && h.readLag() > 0 && time.Since(h.lastChangeInAWS) < h.readLag()
	if c.IsWrite() && c.Code == "" {
		h.lastChangeInAWS = c.Time
	}
	if misread || h.injected(c) {
		h.stale.holdUp(c.Arrived)
	}
	if c.IsWrite() && h.injected(c) {
		h.stale.resend(c)
	}
}

// freeze runs from the horizon at which a Service was malformed until it was mended.
type freeze struct{ from, until time.Time }

func (h *history) noteFreezes() {
	_, horizon := h.stale.horizons(time.Now())
	for _, s := range h.services {
		last := len(s.freezes) - 1
		switch frozen := last >= 0 && s.freezes[last].until.IsZero(); {
		case s.malformed && !frozen:
			s.freezes = append(s.freezes, freeze{from: horizon})
		case !s.malformed && frozen:
			s.freezes[last].until = time.Now()
		}
	}
}

// beliefs are all the states of a Service that the leader may be acting on. Each
// kind of object has a watch of its own, so any one of each may go with any other.
type beliefs struct {
	specs      []spec
	placements [][]string
	// nodesSince is the horizon of the Nodes.
	nodesSince time.Time
}

// beliefsAt returns the beliefs about s behind a call that was sent at t.
func (h *history) beliefsAt(s *service, t time.Time) beliefs {
	watched, accepted := h.stale.horizons(t)
	// A refusal freezes whatever the leader had accepted before it.
	for _, f := range slices.Backward(s.freezes) {
		if f.from.Before(accepted) && (f.until.IsZero() || !f.until.Before(accepted)) {
			accepted = f.from
		}
	}
	return beliefs{specs: s.specs.since(accepted), placements: s.placements.since(watched), nodesSince: watched}
}

func (b beliefs) opens(port int32) bool {
	return every(b.specs, func(v spec) bool { return v.opens(port) })
}

func (b beliefs) sureOfNodePort(port, nodePort int32) bool {
	return every(b.specs, func(v spec) bool { return v.ports[port] == nodePort })
}

func (b beliefs) surelyRunsOn(n *node) bool {
	return every(b.placements, func(pods []string) bool { return slices.Contains(pods, n.name) })
}

func (b beliefs) mayRunOn(n *node) bool {
	return some(b.placements, func(pods []string) bool { return slices.Contains(pods, n.name) })
}

// keeps reports whether n belongs in the Service's groups under every belief:
// as a member, or as a leaving node without which the Service would be cut off.
func (b beliefs) keeps(n *node, all []*node) bool {
	standings := n.standings.since(b.nodesSince)
	mayFollowPods := some(b.specs, func(v spec) bool { return v.endpointsOnly })
	switch {
	case n.gone || mayFollowPods && !b.surelyRunsOn(n):
		return false
	case !some(standings, func(s standing) bool { return s.leaving }):
		return n.member()
	case !n.registered:
		return false
	}
	mayStay := where(all, func(other *node) bool {
		return other != n && other.wasReady && some(other.standings.since(b.nodesSince), func(s standing) bool { return s.listed && !s.leaving })
	})
	return every(b.specs, func(v spec) bool {
		if v.local {
			return b.surelyRunsOn(n) && !some(mayStay, b.mayRunOn)
		}
		return len(mayStay) == 0 || every(b.specs, func(v spec) bool { return v.endpointsOnly }) && !some(mayStay, b.mayRunOn)
	})
}
