package service

import (
	"context"
	"errors"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

// retain leaves the Service's NLB in AWS with none of our targets, and reports whether that is done.
// The targets go first, since another Service may be given their node ports.
func (l loadBalancerSync) retain(ctx context.Context) (done bool) {
	manager, err := l.all.manager.get(ctx)
	bound, recorded := l.cfg.Targets.Bound(l.name)
	for _, binding := range bound.Bindings {
		err = errors.Join(err, l.cfg.Targets.Evict(ctx, binding.Group.ARN))
	}
	if l.fail(ctx, keys.LoadBalancerReady, err); err != nil {
		return false
	}
	if recorded && !l.cfg.Engine.DryRun {
		l.service.setInProgress(keys.LoadBalancerReady, string(nlb.Deleting), "Taking the targets out of the NLB, which is retained")
		return false // lbsync wakes the Service
	}
	l.all.stopFollowingNodes(l.name)
	result := manager.Retain(ctx, l.owner())
	if l.report(ctx, result, result.Err()); result.Done() {
		l.warn("Retained", "the NLB %s stays in AWS, and is billed; a new Service %s takes it up again, and `node-agent status` says how to delete it", result.Hostname, l.name)
		l.service.publish("")
		l.service.dropCondition(keys.LoadBalancerReady)
	}
	return result.Done()
}

// retain is as [acceleratorSync.delete], but only marks the accelerator.
func (a acceleratorSync) retain(ctx context.Context) (done bool) {
	if a.mayExist() && a.cfg.GlobalAccelerator {
		manager, err := a.all.manager.get(ctx)
		if a.fail(ctx, keys.AcceleratorReady, err); err != nil {
			return false
		}
		result := manager.Retain(ctx, a.owner())
		a.collect(result)
		if a.fail(ctx, keys.AcceleratorReady, result.Err()); !result.Done() {
			return false
		}
	}
	err := a.forget(ctx)
	if a.fail(ctx, keys.AcceleratorReady, err); err == nil {
		a.withdraw("")
		a.service.dropCondition(keys.AcceleratorReady)
	}
	return err == nil
}
