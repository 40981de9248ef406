package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/pkg/imds"
)

// noticePeriod is how often IMDS is polled. A node should be out of its target groups six seconds
// after a notice, and this leaves two of them to the API server and the leader.
// https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/spot-instance-termination-notices.html
const noticePeriod = 4 * time.Second

// eventPeriod is how often scheduled events are read. They are announced days ahead, but can be moved or canceled.
const eventPeriod = time.Minute

// Notices is the part of [imds.Client] that a [Drainer] uses.
type Notices interface {
	SpotInterruption(context.Context) (*imds.SpotInterruption, error)
	TargetLifecycleState(context.Context) (imds.LifecycleState, error)
	Rebalance(context.Context) (*imds.Rebalance, error)
	ScheduledEvents(context.Context) ([]imds.ScheduledEvent, error)
}

// DrainerConfig configures a [Drainer].
type DrainerConfig struct {
	Self    *Watcher
	Notices Notices
	// OnRebalance makes a rebalance recommendation count as a notice.
	OnRebalance bool
	// BeforeStop is how long before a scheduled stop or retirement the notice begins. Zero means never.
	BeforeStop time.Duration
	Events     *Reporter
	Metrics    prometheus.Registerer
}

// Drainer keeps the draining annotation on the Node for as long as IMDS has a notice that the
// instance will stop. It runs apart from the [Publisher], so that nothing delays it.
type Drainer struct {
	DrainerConfig
	draining prometheus.Gauge
	// scheduled is as read at scheduledAt.
	scheduled   []imds.ScheduledEvent
	scheduledAt time.Time
}

// NewDrainer returns a Drainer that has not started.
func NewDrainer(c DrainerConfig) *Drainer {
	return &Drainer{DrainerConfig: c, draining: promauto.With(c.Metrics).NewGauge(prometheus.GaugeOpts{
		Name: "node_agent_node_draining",
		Help: "1 while the instance has notice of a Spot interruption or of leaving its Auto Scaling group, or a scheduled stop is near.",
	})}
}

// Run polls for notices until ctx ends.
func (d *Drainer) Run(ctx context.Context) error {
	for changes := d.Self.Changes(ctx); d.Self.Node() == nil; {
		if !changes.Wait(ctx, time.Time{}) {
			return nil
		}
	}
	failing := false
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		err := d.sync(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not follow termination notices")
		}
		failing = err != nil
	}, noticePeriod)
	return nil
}

func (d *Drainer) sync(ctx context.Context) error {
	reason, err := d.reason(ctx)
	node := d.Self.Node()
	if node == nil {
		return err
	}
	current, annotated := node.Annotations[keys.Draining]
	if err != nil && (reason == "" || annotated) {
		// The annotation stays as it is, because it may stand for the notice that could not be
		// read.
		return err
	}
	var value *string
	d.draining.Set(0)
	if reason != "" {
		value = &reason
		d.draining.Set(1)
	}
	if current == reason && annotated == (reason != "") {
		return nil
	}
	if _, err := d.Self.patch(ctx, patch{Metadata: metadataPatch{Annotations: map[string]*string{keys.Draining: value}}}); err != nil {
		return err
	}
	if reason == "" {
		d.Events.Note(ctx, "DrainingEnded", "The instance no longer has notice, so the node may serve load balancers again")
	} else {
		d.Events.Note(ctx, "Draining", "The node leaves its load balancers: "+reason)
	}
	return nil
}

// reason returns the most urgent notice, and any errors in reading the more urgent kinds.
func (d *Drainer) reason(ctx context.Context) (string, error) {
	spot, spotErr := d.Notices.SpotInterruption(ctx)
	if spot != nil {
		return fmt.Sprintf("spot interruption: %s at %s", spot.Action, spot.Time.UTC().Format(time.RFC3339)), nil
	}
	state, stateErr := d.Notices.TargetLifecycleState(ctx)
	err := errors.Join(spotErr, stateErr)
	if state != "" && state != imds.InService {
		return "Auto Scaling target state: " + string(state), err
	}
	stop, stopErr := d.nearStop(ctx)
	if stop != "" {
		return stop, err
	}
	if err = errors.Join(err, stopErr); !d.OnRebalance {
		return "", err
	}
	rebalance, rebalanceErr := d.Notices.Rebalance(ctx)
	if rebalance != nil {
		return "rebalance recommendation", err
	}
	return "", errors.Join(err, rebalanceErr)
}

// nearStop returns the notice of a scheduled stop or retirement that is near. EC2 may act at any time
// after the event's start, so the notice lasts until the event has ended.
func (d *Drainer) nearStop(ctx context.Context) (notice string, err error) {
	if d.BeforeStop == 0 {
		return "", nil
	}
	if time.Since(d.scheduledAt) >= eventPeriod {
		var events []imds.ScheduledEvent
		if events, err = d.Notices.ScheduledEvents(ctx); err == nil {
			d.scheduled, d.scheduledAt = events, time.Now()
		}
	}
	for _, e := range d.scheduled {
		if e.Stops() && time.Until(e.NotBefore) <= d.BeforeStop && (e.NotAfter.IsZero() || time.Now().Before(e.NotAfter)) {
			return fmt.Sprintf("scheduled event: %s at %s", e.Code, e.NotBefore.UTC().Format(time.RFC3339)), nil
		}
	}
	return "", err
}
