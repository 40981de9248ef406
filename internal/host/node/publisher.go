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
	// syncGap folds a burst of netlink messages into few reads.
	syncGap = 50 * time.Millisecond
	// metadataLag is how long IMDS may take to list what the kernel has already.
	metadataLag = 5 * time.Second

	// listPatience is how long the first list may take before the Node counts as absent.
	listPatience = time.Second

	firstRetry = 250 * time.Millisecond
	lastRetry  = 15 * time.Second
)

// Config configures a [Publisher].
type Config struct {
	Self   *Watcher
	Source Source
	// Policy chooses the pair of a Node whose kubelet provides none.
	Policy nodeip.Policy
	Mode   Mode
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
	tenure   tenure
	problem  atomic.Pointer[error]

	absent      spell // of the Node
	saidWaiting bool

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
	due := time.Now() // of the next full read
	retry := firstRetry
	sooner := func(d time.Duration) bool {
		at := time.Now().Add(d)
		if !at.Before(due) {
			return false
		}
		due = at
		return true
	}
	for {
		if now := time.Now(); !now.Before(due) {
			p.observer.expire()
			due = now.Add(wait.Jitter(p.Resync*9/10, 0.1))
		}
		again, err := p.sync(ctx)
		if ctx.Err() != nil {
			return
		}
		p.record(ctx, err)
		if err == nil {
			retry = firstRetry
		} else if sooner(retry) {
			retry = min(2*retry, lastRetry)
		}
		if again > 0 {
			sooner(again)
		}

		select {
		case <-ctx.Done():
			return
		case <-nodeChanges:
		case <-time.After(time.Until(due)):
		case <-hostChanges:
			select {
			case <-nodeChanges:
			case <-time.After(syncGap):
			}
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
	absent := p.absent.length(errors.Is(err, errNoNode))
	p.saidWaiting = p.saidWaiting && absent > 0
	switch {
	case err == nil:
		p.syncs.WithLabelValues("success").Inc()
		logger.V(2).Info("The Node is up to date")
	case errors.Is(err, errNoNode):
		if !p.saidWaiting && absent >= listPatience {
			p.saidWaiting = true
			logger.Info("Waiting for the Node to be registered")
		}
	default:
		p.syncs.WithLabelValues("error").Inc()
		if fmt.Sprint(before) != err.Error() {
			logger.Error(err, "Could not sync the Node")
		}
	}
}
