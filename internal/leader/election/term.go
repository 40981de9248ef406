package election

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"
)

type termKey struct{}

// term is one period as leader. It wraps the elector's lock, and ends the work as soon as the Lease
// is lost or has expired. client-go's elector would notice too late: it keeps trying to renew for
// seconds after it has seen another holder, or after the process was frozen.
type term struct {
	*watchingLock
	end context.CancelFunc

	// deadline is when the work must stop. It is nil until the Lease is won.
	deadline atomic.Pointer[time.Time]
	// replaced is set once another holder has been seen after the Lease was won.
	replaced atomic.Bool
}

// Get implements [resourcelock.Interface].
func (t *term) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	if t.validUntil().IsZero() {
		return t.get(ctx)
	}
	record, raw, err := t.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != t.Identity() {
		t.replaced.Store(true)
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
	// On shutdown the elector releases the Lease if it remembers holding it, whatever it has just
	// read. After the process was frozen, that would take the Lease from the next leader.
	if record.HolderIdentity == "" && t.replaced.Load() {
		return nil
	}
	// The elector renews as often as it polls. Each renewal is sent to every candidate's watch, so
	// those that come sooner than renewPeriod are skipped.
	if record.HolderIdentity == t.Identity() && time.Until(t.validUntil()) > renewDeadline-renewPeriod {
		return nil
	}
	return t.write(ctx, record, t.Interface.Update)
}

// validUntil returns the deadline, or zero if the Lease has not been won.
func (t *term) validUntil() time.Time { return ptr.Deref(t.deadline.Load(), time.Time{}) }

func (t *term) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	deadline := time.Now().Add(renewDeadline)
	if err := send(ctx, record); err != nil || record.HolderIdentity != t.Identity() {
		return err
	}
	t.deadline.Store(&deadline)
	time.AfterFunc(time.Until(deadline), func() {
		if renewed := t.validUntil().After(deadline); !renewed {
			t.end()
		}
	})
	return nil
}

// Held returns [ErrLost] if ctx belongs to a term whose Lease may have expired. Without this check,
// a process that was frozen could send a request before the timer that ends the term has fired.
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
