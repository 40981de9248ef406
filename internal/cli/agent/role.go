package agent

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// Role is one of the agent's two jobs.
type Role string

// The roles.
const (
	NodeRole   Role = "node"
	LeaderRole Role = "leader"
)

// Roles is the value of --roles.
type Roles []Role

// Has reports whether role is in the list.
func (l Roles) Has(role Role) bool { return slices.Contains(l, role) }

func (l Roles) String() string { return terminal.Join(l, ",") }

const minRestartDelay, maxRestartDelay = time.Second, 30 * time.Second

// runner runs one role, and starts it again if it fails.
type runner struct {
	role Role
	job  func(context.Context, *runner) error
	// metrics is replaced at each restart, because the job's constructors register their metrics again.
	metrics replaceableRegistry
	// readiness gives the role's answer to /readyz.
	readiness atomic.Pointer[func() error]
}

func newRunner(role Role, job func(context.Context, *runner) error) *runner {
	r := &runner{role: role, job: job}
	r.reset(errors.New("starting"))
	return r
}

// reset drops the role's metrics, and makes reason its answer to /readyz.
func (r *runner) reset(reason error) {
	r.metrics.Store(prometheus.NewRegistry())
	r.readyWhen(func() error { return reason })
}

func (r *runner) readyWhen(check func() error) { r.readiness.Store(&check) }

func (r *runner) ready() error { return (*r.readiness.Load())() }

// run does the job until ctx ends. If it is the only role, a failure ends the
// process, and whatever started the agent restarts it. Otherwise the role is
// restarted here, so that the other role is not interrupted.
func (r *runner) run(ctx context.Context, onlyRole bool) error {
	logger := klog.FromContext(ctx).WithName(string(r.role))
	ctx = klog.NewContext(ctx, logger)
	for delay := minRestartDelay; ; delay = min(2*delay, maxRestartDelay) {
		err := r.job(ctx, r)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // being told to stop is no failure
		case onlyRole:
			return err
		case errors.Is(err, ErrNoRegion):
			logger.Info("This role is off", "reason", err.Error())
			r.reset(nil)
			return nil
		}
		logger.Error(err, "The role failed, and will start again", "after", delay)
		r.reset(err)
		if !wake.After(ctx, delay) {
			return nil
		}
	}
}

// replaceableRegistry collects the metrics of whichever registry was stored last, if any.
type replaceableRegistry struct {
	atomic.Pointer[prometheus.Registry]
}

// Describe sends nothing, which tells Prometheus that the set of metrics may change.
func (*replaceableRegistry) Describe(chan<- *prometheus.Desc) {}

func (r *replaceableRegistry) Collect(ch chan<- prometheus.Metric) {
	if current := r.Load(); current != nil {
		current.Collect(ch)
	}
}
