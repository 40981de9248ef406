package election

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

type termKey struct{}

// term watches the elector's reads and writes of the Lease. The elector itself
// goes on trying to renew for seconds after it has seen another holder, and
// again after the process was frozen.
type term struct {
	*standby
	end context.CancelFunc

	mu       sync.Mutex
	deadline time.Time // zero until the Lease is won
	timer    *time.Timer
	// succeeded is set once another holder has been seen after the Lease was won.
	succeeded atomic.Bool
}

// Get implements [resourcelock.Interface].
func (t *term) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	if t.validUntil().IsZero() {
		return t.get(ctx)
	}
	record, raw, err := t.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != t.Identity() {
		t.succeeded.Store(true)
		t.end()
	}
	return record, raw, err
}

// Create implements [resourcelock.Interface].
func (t *term) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return t.write(ctx, record, t.Interface.Create)
}

// Update implements [resourcelock.Interface].
func (t *term) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	// The elector releases the Lease if it remembers holding it, whatever it has
	// just read. After a freeze that would take the Lease from the successor.
	if record.HolderIdentity == "" && t.succeeded.Load() {
		return nil
	}
	// The elector renews as often as it polls, and each renewal wakes every candidate.
	if record.HolderIdentity == t.Identity() && time.Until(t.validUntil()) > renewDeadline-renewPeriod {
		return nil
	}
	return t.write(ctx, record, t.Interface.Update)
}

// validUntil returns when the work must stop, or zero if the Lease has not been won.
func (t *term) validUntil() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.deadline
}

func (t *term) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	deadline := time.Now().Add(renewDeadline)
	if err := send(ctx, record); err != nil || record.HolderIdentity != t.Identity() {
		return err
	}
	t.close()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.deadline, t.timer = deadline, time.AfterFunc(time.Until(deadline), t.end)
	return nil
}

func (t *term) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer != nil {
		t.timer.Stop()
	}
}

// Held returns [ErrLost] if ctx is that of a term whose Lease may have run out.
// A process that wakes from a freeze would otherwise send what it had ready
// before any timer could cancel it.
func Held(ctx context.Context) error {
	t, ok := ctx.Value(termKey{}).(*term)
	if !ok {
		return nil
	}
	if time.Now().After(t.validUntil()) {
		t.end()
		return ErrLost
	}
	return nil
}

// Fence makes a transport ask [Held] before each request.
func Fence(next http.RoundTripper) http.RoundTripper { return fence{next} }

type fence struct{ next http.RoundTripper }

func (f fence) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := Held(r.Context()); err != nil {
		return nil, err
	}
	return f.next.RoundTrip(r)
}
