// Package election elects one agent through a Lease, and stops its work the
// moment that the Lease is lost or may have been.
package election

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	renewPeriod   = 2 * time.Second
	// retryPeriod makes a candidate that polls do so every 1 to 2.2 seconds (client-go adds
	// jitter), so that a hand-over takes under 3 seconds.
	retryPeriod = time.Second
	// unfitDelay is how long an agent stays out of the election after [ErrUnfit].
	unfitDelay = time.Minute
	// retryDelay is the same after any other failure. It lets another agent try first.
	retryDelay = 3 * time.Second
)

var (
	// ErrLost is the error of work that outlasted the Lease.
	ErrLost = errors.New("the Lease is no longer held")
	// ErrUnfit marks a failure that will probably last and affects only this agent, such as missing
	// credentials.
	ErrUnfit = errors.New("this agent cannot lead")
)

// Election is one agent's part in choosing the leader.
type Election struct {
	lock    *watchingLock
	leading prometheus.Gauge
}

// New returns an Election on the Lease in namespace. No other process may use identity.
func New(leases coordination.LeasesGetter, namespace, identity string, reg prometheus.Registerer) *Election {
	return &Election{
		lock: &watchingLock{leases: leases.Leases(namespace), Interface: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: keys.Component},
			Client:     leases,
			LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
		}},
		leading: promauto.With(reg).NewGauge(prometheus.GaugeOpts{
			Name: "node_agent_leader",
			Help: "1 while this agent holds the Lease, else 0.",
		}),
	}
}

// Run takes part in the election until ctx ends, and calls lead each time that it wins. The Lease
// is released once lead has returned. If lead fails with [ErrUnfit], the agent stays out of the
// election for a minute.
func (e *Election) Run(ctx context.Context, lead func(context.Context) error) error {
	for ctx.Err() == nil {
		leadErr, err := e.runOnce(ctx, lead)
		if err != nil {
			return err
		}
		if leadErr != nil {
			delay := retryDelay
			if errors.Is(leadErr, ErrUnfit) {
				delay = unfitDelay
			}
			klog.FromContext(ctx).Error(leadErr, "Gave up the Lease", "sitOut", delay)
			wake.After(ctx, delay)
		}
	}
	return nil
}

func (e *Election) runOnce(ctx context.Context, lead func(context.Context) error) (leadErr, err error) {
	// The elector outlives ctx, so that it releases the Lease only after the work has stopped.
	electing, resign := context.WithCancel(context.WithoutCancel(ctx))
	var elector sync.WaitGroup
	defer elector.Wait()
	defer resign()

	work, stop := context.WithCancel(ctx)
	defer stop()
	t := &term{watchingLock: e.lock, end: stop}
	won := make(chan struct{})
	le, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: t, Name: keys.Component, ReleaseOnCancel: true,
		LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(won) },
			OnStoppedLeading: stop,
		},
	})
	if err != nil {
		return nil, err
	}
	elector.Go(func() { le.Run(electing) })

	select {
	case <-work.Done():
		return nil, nil
	case <-won:
	}
	e.leading.Set(1)
	defer e.leading.Set(0)
	if err := lead(context.WithValue(work, termKey{}, t)); work.Err() == nil {
		return err, nil
	}
	return nil, nil
}
