package service

import (
	"context"
	"time"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

const (
	forgetEvery = 10 * time.Minute
	// A setting that is still kept is looked at every few resync periods, or
	// more seldom on a large site. One that has gone unseen for both of these is not.
	unseenPeriods = 10
	unseenTime    = 2 * time.Hour
)

// keepForgetting drops, until ctx ends, what is remembered of Services and
// resources that have gone. Not all of them go through a teardown: a Service
// can be released or lose its finalizer, and AWS deletes listeners with their NLB.
func (c *Controller) keepForgetting(ctx context.Context) {
	for wake.After(ctx, forgetEvery) {
		c.cfg.Drift.ForgetUnseen(max(unseenTime, unseenPeriods*c.cfg.ResyncPeriod),
			drift.Attribute, drift.LoadBalancer, drift.SecurityGroup, drift.Accelerator)

		c.accelerators.mu.Lock()
		manager := c.accelerators.manager
		c.accelerators.mu.Unlock()
		if manager != nil {
			manager.ForgetGone(func(service string) bool {
				_, exists, _ := c.services.GetByKey(service)
				return exists
			})
		}
	}
}
