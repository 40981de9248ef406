package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/pkg/imds"
)

// noticePeriod leaves two of the six seconds in which a node should be out of
// its target groups to the API server and the leader.
const noticePeriod = 4 * time.Second

// Notices is the part of [imds.Client] that a [Drainer] uses.
type Notices interface {
	SpotInterruption(context.Context) (*imds.SpotInterruption, error)
	TargetLifecycleState(context.Context) (imds.LifecycleState, error)
	Rebalance(context.Context) (*imds.Rebalance, error)
}

// DrainerConfig configures a [Drainer].
type DrainerConfig struct {
	Self    *Watcher
	Notices Notices
	// OnRebalance makes a rebalance recommendation count as a notice.
	OnRebalance bool
	Events      *Reporter
	Metrics     prometheus.Registerer
}

// Drainer keeps the draining annotation on the Node for as long as the instance
// has notice. It runs apart from the [Publisher], so that nothing delays it.
type Drainer struct {
	DrainerConfig
	draining prometheus.Gauge
}

// NewDrainer returns a Drainer that has not started.
func NewDrainer(c DrainerConfig) *Drainer {
	return &Drainer{c, promauto.With(c.Metrics).NewGauge(prometheus.GaugeOpts{
		Name: "node_agent_node_draining",
		Help: "1 while the instance has notice of a Spot interruption or of leaving its Auto Scaling group.",
	})}
}

// Run polls for notices until ctx ends.
func (d *Drainer) Run(ctx context.Context) error {
	logger := klog.FromContext(ctx)
	changes := d.Self.Changes(ctx)
	for d.Self.Node() == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-changes:
		}
	}
	ticker := time.NewTicker(noticePeriod)
	defer ticker.Stop()
	failing := false
	for {
		err := d.sync(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			logger.Error(err, "Could not follow termination notices")
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

func (d *Drainer) sync(ctx context.Context) error {
	reason, err := d.reason(ctx)
	node := d.Self.Node()
	if node == nil {
		return err
	}
	current, annotated := node.Annotations[keys.Draining]
	if err != nil && (reason == "" || annotated) {
		// The notice that could not be read may be the one on the Node.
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

// reason returns the most urgent notice, and the errors of those that outrank it.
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
	if !d.OnRebalance {
		return "", err
	}
	rebalance, rebalanceErr := d.Notices.Rebalance(ctx)
	if rebalance != nil {
		return "rebalance recommendation", err
	}
	return "", errors.Join(err, rebalanceErr)
}
