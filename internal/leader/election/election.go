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
	// retryPeriod has a candidate that polls do so every 1 to 2.2 s, so a hand-over takes under 3 s.
	retryPeriod = time.Second
	// sitOut is how long an unfit agent leaves the Lease to others.
	sitOut = time.Minute
	// pause follows any other failure, and lets another agent try first.
	pause = 3 * time.Second
)

var (
	// ErrLost is the error of work that outlasted the Lease.
	ErrLost = errors.New("the Lease is no longer held")
	// ErrUnfit marks a failure that is likely this agent's alone, and to last.
	ErrUnfit = errors.New("this agent cannot lead")
)

// Election is one agent's part in choosing the leader.
type Election struct {
	lock    *standby
	leading prometheus.Gauge
}

// New returns an Election on the Lease in namespace. No other process may use identity.
func New(leases coordination.LeasesGetter, namespace, identity string, reg prometheus.Registerer) *Election {
	return &Election{
		lock: &standby{leases: leases.Leases(namespace), Interface: &resourcelock.LeaseLock{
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

// Run stands for election until ctx ends, and calls lead for each term. The
// Lease is handed over once lead has returned. If lead gives up with
// [ErrUnfit], the agent sits out for a minute.
func (e *Election) Run(ctx context.Context, lead func(context.Context) error) error {
	for ctx.Err() == nil {
		gaveUp, err := e.standOnce(ctx, lead)
		if err != nil {
			return err
		}
		if gaveUp != nil {
			rest := pause
			if errors.Is(gaveUp, ErrUnfit) {
				rest = sitOut
			}
			klog.FromContext(ctx).Error(gaveUp, "Gave up the Lease", "sitOut", rest)
			wake.After(ctx, rest)
		}
	}
	return nil
}

func (e *Election) standOnce(ctx context.Context, lead func(context.Context) error) (gaveUp, err error) {
	// The elector outlives ctx, so that it releases the Lease only after the work has stopped.
	electing, resign := context.WithCancel(context.WithoutCancel(ctx))
	var elector sync.WaitGroup
	defer elector.Wait()
	defer resign()

	work, stop := context.WithCancel(ctx)
	defer stop()
	t := &term{standby: e.lock, end: stop}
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
	defer t.close()
	if err := lead(context.WithValue(work, termKey{}, t)); work.Err() == nil {
		return err, nil
	}
	return nil, nil
}
