package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/wake"
)

const (
	firstRestart = time.Second
	lastRestart  = 30 * time.Second
)

// role runs one of the agent's jobs, and starts it again if it fails.
type role struct {
	name    roleName
	job     func(context.Context, *attempt) error
	current atomic.Pointer[attempt]
}

// attempt is one run of a role's job.
type attempt struct {
	// metrics is the attempt's own, so that constructors can register again.
	metrics *prometheus.Registry
	check   atomic.Pointer[func() error]
}

func newRole(name roleName, job func(context.Context, *attempt) error) *role {
	r := &role{name: name, job: job}
	r.current.Store(newAttempt(errors.New("starting")))
	return r
}

// newAttempt returns an attempt that is not ready, for that reason.
func newAttempt(reason error) *attempt {
	a := &attempt{metrics: prometheus.NewRegistry()}
	a.readyWhen(func() error { return reason })
	return a
}

// readyWhen makes check the answer to /readyz.
func (a *attempt) readyWhen(check func() error) { a.check.Store(&check) }

func (r *role) ready() error { return (*r.current.Load().check.Load())() }

// Gather makes a role a [prometheus.Gatherer].
func (r *role) Gather() ([]*dto.MetricFamily, error) { return r.current.Load().metrics.Gather() }

// run does the job until ctx ends. A role that has company never ends the
// process; one that is alone leaves restarts to whatever started the agent.
func (r *role) run(ctx context.Context, company bool) error {
	logger := klog.FromContext(ctx).WithName(string(r.name))
	ctx = klog.NewContext(ctx, logger)
	for pause := firstRestart; ; pause = min(2*pause, lastRestart) {
		err := r.job(ctx, r.current.Load())
		if ctx.Err() != nil {
			return nil //nolint:nilerr // being told to stop is no failure
		}
		if !company {
			return err
		}
		if _, hopeless := errors.AsType[usageError](err); hopeless {
			logger.Info("This role is off", "reason", err.Error())
			r.current.Store(newAttempt(nil))
			return nil
		}
		logger.Error(err, "The role failed, and will start again", "after", pause)
		r.current.Store(newAttempt(err))
		if !wake.After(ctx, pause) {
			return nil
		}
	}
}
