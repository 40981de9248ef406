package srcdst

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// maxRetryDelay bounds the wait after a failed call.
const maxRetryDelay = 5 * time.Minute

// EC2 is the part of the SDK's client that a [Keeper] uses.
type EC2 interface {
	DescribeNetworkInterfaceAttribute(context.Context, *ec2.DescribeNetworkInterfaceAttributeInput, ...func(*ec2.Options)) (*ec2.DescribeNetworkInterfaceAttributeOutput, error)
	ModifyNetworkInterfaceAttribute(context.Context, *ec2.ModifyNetworkInterfaceAttributeInput, ...func(*ec2.Options)) (*ec2.ModifyNetworkInterfaceAttributeOutput, error)
}

// Config configures a [Keeper].
type Config struct {
	// Default serves for a Node without the label.
	Default State
	// Period is about how often the check is read again.
	Period time.Duration
	// Connect is not called until there is a state to keep, so a node that leaves
	// the check alone needs no credentials.
	Connect func(ctx context.Context, region string) (EC2, error)
	// Warn is given the current warnings after each sync.
	Warn    func(context.Context, []report.Warning)
	Guard   *drift.Guard
	Metrics prometheus.Registerer
}

// Target is what a [Keeper] looks after.
type Target struct {
	Region string
	ENIs   []string
	// Label is the value of the Node's label, or empty.
	Label string
}

// Keeper keeps the check of a [Target]'s ENIs.
type Keeper struct {
	Config
	ec2 EC2
	// unconfirmed holds, by ENI, the write that no read has shown yet.
	unconfirmed settle.Writes[string, State]
	inSync      prometheus.Gauge

	wake   wake.Signal
	target atomic.Pointer[Target]
}

// NewKeeper returns a Keeper that has no target and has not started.
func NewKeeper(c Config) *Keeper {
	k := &Keeper{
		Config: c,
		wake:   wake.NewSignal(),
		inSync: promauto.With(c.Metrics).NewGauge(prometheus.GaugeOpts{
			Name: "node_agent_source_dest_check_in_sync",
			Help: "0 if the last look could not give the node's ENIs the source/destination check that was asked for, else 1.",
		}),
	}
	k.inSync.Set(1)
	return k
}

// SetTarget makes the Keeper sync at once if target is new. It does not block.
func (k *Keeper) SetTarget(target Target) {
	if old := k.target.Swap(&target); old == nil || target.Label != old.Label || !slices.Equal(target.ENIs, old.ENIs) {
		k.wake.Kick()
	}
}

// Run keeps the check until ctx ends.
func (k *Keeper) Run(ctx context.Context) error {
	var next time.Time
	var backoff wake.Backoff
	for k.wake.Wait(ctx, next) {
		if time.Now().Before(next) {
			backoff = wake.Backoff{} // the target is new
		}
		warnings, err := k.syncENIs(ctx, *k.target.Load())
		if ctx.Err() != nil {
			break
		}
		k.Warn(ctx, warnings)
		if len(warnings) == 0 {
			k.inSync.Set(1)
		} else {
			k.inSync.Set(0)
		}

		if err != nil {
			next = time.Now().Add(backoff.Fail(err, min(k.Period, maxRetryDelay)))
			continue
		}
		backoff = wake.Backoff{}
		// The jitter keeps nodes that started together from all calling EC2 at once.
		next = time.Now().Add(wait.Jitter(k.Period*8/10, 0.2))
	}
	return nil //nolint:nilerr // The loop ends only with ctx, which is how the Keeper is stopped.
}
