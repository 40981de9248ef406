package srcdst

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

const (
	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
	// jitter spreads a fleet that started together over the account's token bucket.
	jitter = 0.2
)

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
	// Resync bounds how long a read that contradicts our own write is distrusted.
	Resync time.Duration
	// Connect is not called until there is a state to keep, so a node that leaves
	// the check alone needs no credentials.
	Connect func(ctx context.Context, region string) (EC2, error)
	// Warn is given all the warnings that hold after each look.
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
	unconfirmed map[string]write
	inSync      prometheus.Gauge

	wake   wake.Signal
	mu     sync.Mutex
	target Target
}

// NewKeeper returns a Keeper that has no target and has not started.
func NewKeeper(c Config) *Keeper {
	k := &Keeper{
		Config:      c,
		unconfirmed: map[string]write{},
		wake:        wake.NewSignal(),
		inSync: promauto.With(c.Metrics).NewGauge(prometheus.GaugeOpts{
			Name: "node_agent_source_dest_check_in_sync",
			Help: "0 if the last look could not give the node's ENIs the source/destination check that was asked for, else 1.",
		}),
	}
	k.inSync.Set(1)
	return k
}

// SetTarget makes the Keeper look at once if target is new. It does not block.
func (k *Keeper) SetTarget(target Target) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if target.Label == k.target.Label && slices.Equal(target.ENIs, k.target.ENIs) {
		return
	}
	k.target = target
	k.wake.Kick()
}

// Run keeps the check until ctx ends.
func (k *Keeper) Run(ctx context.Context) error {
	var next <-chan time.Time
	retry := firstRetry
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-k.wake:
			retry = firstRetry
		case <-next:
		}
		k.mu.Lock()
		target := k.target
		k.mu.Unlock()

		warnings, again := k.look(ctx, target)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // being told to stop is no failure
		}
		k.Warn(ctx, warnings)
		if len(warnings) == 0 {
			k.inSync.Set(1)
		} else {
			k.inSync.Set(0)
		}

		pause := k.Period
		if again {
			pause, retry = min(retry, k.Period), min(2*retry, lastRetry)
		} else {
			retry = firstRetry
		}
		next = time.After(wait.Jitter(pause-time.Duration(float64(pause)*jitter), jitter))
	}
}
