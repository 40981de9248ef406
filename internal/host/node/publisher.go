package node

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/wake"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

const (
	// syncGap is the pause after a netlink message, so that a burst of them causes few reads.
	syncGap = 50 * time.Millisecond
	// metadataLag is how long IMDS may take to list an address that the kernel has already.
	metadataLag = 5 * time.Second
	// firstListTimeout is how long the first list may take before the Node is logged as absent.
	firstListTimeout = time.Second
	maxRetryDelay    = 15 * time.Second
)

// Config configures a [Publisher].
type Config struct {
	Self   *Watcher
	Source Source
	// Policy chooses the pair of a Node whose kubelet provides none.
	Policy nodeip.Policy
	Mode   Mode
	// AwaitPodCIDRs keeps the uninitialized taint until the leader has given the Node its pod ranges.
	AwaitPodCIDRs bool
	// Resync is how often everything is read again.
	Resync  time.Duration
	Events  *Reporter
	Guard   *drift.Guard
	Metrics prometheus.Registerer
	// Chosen is called, and must not block, whenever a sync has a pair.
	Chosen func(node *corev1.Node, facts Facts, pair nodeip.Pair)
}

// Publisher keeps what the host knows about itself on its Node.
type Publisher struct {
	Config
	observer observer
	history  history
	problem  atomic.Pointer[error]

	absent        stopwatch // of the Node
	loggedWaiting bool

	syncs   *prometheus.CounterVec
	managed prometheus.Gauge
}

// NewPublisher returns a Publisher that has not started.
func NewPublisher(c Config) *Publisher {
	p := &Publisher{
		Config:   c,
		observer: observer{source: c.Source},
		syncs: promauto.With(c.Metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "node_agent_node_syncs_total",
			Help: "Comparisons of the agent's own Node with its host, by outcome: success or error.",
		}, []string{"outcome"}),
		managed: promauto.With(c.Metrics).NewGauge(prometheus.GaugeOpts{
			Name: "node_agent_node_managed",
			Help: "1 if the agent keeps its Node's status.addresses, 0 if it only annotates the Node or has given way.",
		}),
	}
	p.problem.Store(new(errors.New("the Node has not been synced yet")))
	return p
}

// Ready returns nil if the last sync left the Node as it should be.
func (p *Publisher) Ready() error { return *p.problem.Load() }

// Run publishes until ctx ends. It fails only if it cannot watch the host.
func (p *Publisher) Run(ctx context.Context) error {
	hostChanges := wake.NewSignal()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return nodeip.Watch(ctx, func() {
			p.observer.linksStale.Store(true)
			hostChanges.Kick()
		})
	})
	group.Go(func() error {
		p.loop(ctx, hostChanges)
		return nil
	})
	return group.Wait()
}

func (p *Publisher) loop(ctx context.Context, hostChanges <-chan struct{}) {
	nodeChanges := p.Self.Changes(ctx)
	var nextFullRead time.Time
	var backoff wake.Backoff
	for {
		if now := time.Now(); !now.Before(nextFullRead) {
			p.observer.expire()
			nextFullRead = now.Add(wait.Jitter(p.Resync*9/10, 0.1))
		}
		rereadAfter, err := p.sync(ctx)
		if ctx.Err() != nil {
			return
		}
		p.record(ctx, err)
		untilFullRead := time.Until(nextFullRead)
		if err == nil {
			backoff = wake.Backoff{}
		} else {
			// A sync that an event caused before the retry was due does not lengthen the delay.
			if !backoff.Waiting(time.Now()) {
				backoff.Fail(err, maxRetryDelay)
			}
			untilFullRead = min(untilFullRead, time.Until(backoff.Due))
		}
		if rereadAfter > 0 {
			untilFullRead = min(untilFullRead, rereadAfter)
		}
		nextFullRead = time.Now().Add(untilFullRead)

		select {
		case <-ctx.Done():
			return
		case <-nodeChanges:
		case <-time.After(untilFullRead):
		case <-hostChanges:
			nodeChanges.Wait(ctx, time.Now().Add(syncGap))
		}
	}
}

var errNoNode = errors.New("not registered yet, or the API server cannot be reached")

// record counts a sync, and logs its error unless the last one had the same.
func (p *Publisher) record(ctx context.Context, err error) {
	logger := klog.FromContext(ctx)
	if apierrors.IsConflict(err) {
		logger.V(2).Info("The Node changed under a write, which is planned again")
		return
	}
	before := *p.problem.Swap(&err)
	absent := p.absent.elapsed(errors.Is(err, errNoNode))
	p.loggedWaiting = p.loggedWaiting && absent > 0
	switch {
	case err == nil:
		p.syncs.WithLabelValues("success").Inc()
		logger.V(2).Info("The Node is up to date")
	case errors.Is(err, errNoNode):
		if !p.loggedWaiting && absent >= firstListTimeout {
			p.loggedWaiting = true
			logger.Info("Waiting for the Node to be registered")
		}
	default:
		p.syncs.WithLabelValues("error").Inc()
		if fmt.Sprint(before) != err.Error() {
			logger.Error(err, "Could not sync the Node")
		}
	}
}
