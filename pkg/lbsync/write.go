package lbsync

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// initialPoll is how often a group is read while old nodes wait for new targets to take traffic.
const initialPoll = 3 * time.Second

const anyZone = "all"

// step is what a group's writer does next.
type step struct {
	direction direction
	batch     []Target
	priority  awsapi.Priority
	// clears holds the deregistrations that wait for nothing but this batch.
	clears []Target
	// Without a batch, one of these may be set.
	readQuota   *balancer
	pruneRecord bool
	idleUntil   time.Time
}

// nextStep plans g, updates its Service's status, and returns what the writer should do now.
func (g *group) nextStep() step {
	if g.service.awaitsBind || g.preparing || g.removed {
		return step{}
	}
	defer g.service.refreshStatus()
	now, next := time.Now(), step{priority: awsapi.Membership}
	if g.view.have != nil && !g.beyondReach() && !g.Retired {
		g.refreshPlan()
		switch b := g.balancer; {
		case b.needsQuota():
			b.reading = true
			return step{readQuota: b}
		case b.reading && b.readAt.IsZero():
			g.planned = false
			return step{}
		}
		g.noteProgress()
		if g.plan.awaitsInitial && g.reads.Err == nil {
			g.readBy(g.view.readAt.Add(initialPoll))
		}
		if len(g.plan.deregister) > 0 {
			next.priority = awsapi.Departure
		}
		next.idleUntil = g.plan.recheck
		todo := [...][]Target{register: g.plan.register, deregister: g.plan.deregister}
		order := g.writeOrder()
		if cleared := g.clearedRemovals(); len(cleared) > 0 {
			todo[deregister], order = cleared, [2]direction{deregister, register}
		}
		for _, d := range order {
			batch, due := g.writes[d].batch(todo[d], now)
			if len(batch) > 0 {
				if next.direction, next.batch = d, batch; d == register && len(batch) == len(todo[d]) {
					next.clears = todo[deregister]
				}
				return next
			}
			next.idleUntil = earliest(next.idleUntil, due)
		}
	}
	if g.canPruneRecord() {
		next.pruneRecord, next.idleUntil = !g.pruning.Waiting(now), earliest(next.idleUntil, g.pruning.Due)
	}
	return next
}

// writeOrder adds before it removes, except for pods. One that must wait for its successor is retained
// by the plan, and any other has only seconds left to answer.
func (g *group) writeOrder() [2]direction {
	if g.HoldsPods() {
		return [2]direction{deregister, register}
	}
	return [2]direction{register, deregister}
}

// clearedRemovals returns the planned removals whose additions are made. They go ahead of
// later additions, or nodes that keep joining would keep a dead one in the group.
func (g *group) clearedRemovals() []Target {
	if len(g.plan.register) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(g.cleared), func(t Target) bool {
		_, planned := slices.BinarySearchFunc(g.plan.deregister, t, compareTargets)
		return !planned || g.writes[deregister].refused[t] != nil
	})
}

// noteProgress measures how long g takes to get in step.
func (g *group) noteProgress() {
	if !g.plan.done() {
		g.behindSince = earliest(g.behindSince, time.Now())
		return
	}
	if !g.behindSince.IsZero() {
		g.metrics.delay.Observe(time.Since(g.behindSince).Seconds())
		if g.drifted > 0 && g.cfg.OnRepair != nil {
			g.cfg.OnRepair(g.drifted)
		}
	}
	g.behindSince, g.drifted = time.Time{}, 0
	g.inStep = g.inStep || !g.plan.incomplete
}

// keepWriting carries out g's plan, one call at a time.
func (g *group) keepWriting(ctx context.Context) {
	for ctx.Err() == nil {
		g.mu.Lock()
		next := g.nextStep()
		g.mu.Unlock()
		var err error
		switch {
		case len(next.batch) > 0:
			err = g.writeInTurn(ctx, next.priority)
		case next.readQuota != nil:
			err = next.readQuota.refreshQuota(ctx)
		case next.pruneRecord:
			err = g.pruneRecord(ctx)
		default:
			g.wakeWriter.Wait(ctx, next.idleUntil)
		}
		if err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not sync the targets")
		}
	}
}

// writeInTurn waits for the rate limiter, and then sends whatever is due by that time.
func (g *group) writeInTurn(ctx context.Context, priority awsapi.Priority) error {
	ctx = awsapi.WithPriority(ctx, priority)
	if g.cfg.Reserve != nil {
		waitCtx, abandon := context.WithCancel(ctx)
		defer abandon()
		if priority < awsapi.Departure {
			g.mu.Lock()
			g.requeue = abandon
			g.mu.Unlock()
		}
		var err error
		ctx, err = g.cfg.Reserve(waitCtx)
		g.mu.Lock()
		g.requeue = nil
		g.mu.Unlock()
		if waitCtx.Err() != nil {
			return nil // The writer will wait again with a higher priority.
		} else if err != nil {
			return err
		}
	}

	g.mu.Lock()
	next := g.nextStep()
	if next.readQuota != nil {
		g.mu.Unlock()
		return next.readQuota.refreshQuota(ctx)
	}
	undo, targets := g.view.begin(next.batch), g.describe(next)
	g.mu.Unlock()
	if len(next.batch) == 0 {
		return nil
	}
	ctx, sent := awsapi.Trace(ctx)
	err := g.send(ctx, next.direction, targets)

	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case err == nil:
		g.view.end(next.batch, [...]outcome{register: added, deregister: removed}[next.direction])
		klog.FromContext(ctx).Info("Changed targets", "service", g.service.name, "action", next.direction.String(), "targets", ids(next.batch))
	case awsapi.IsRejected(err) && !sent.MayHaveTakenEffect():
		undo()
	default:
		g.view.end(next.batch, unknown)
	}
	g.noteWrite(next, err)
	return err
}

// describe puts a batch in AWS's form. An address that is in no subnet of the VPC needs the zone "all".
// https://docs.aws.amazon.com/elasticloadbalancing/latest/APIReference/API_TargetDescription.html
func (g *group) describe(next step) []elbtypes.TargetDescription {
	targets := make([]elbtypes.TargetDescription, len(next.batch))
	for i, t := range next.batch {
		targets[i] = elbtypes.TargetDescription{Id: aws.String(t.ID()), Port: aws.Int32(t.Port)}
		if e := g.service.supply.at(t.Addr); e != nil && e.Routed {
			g.view.routed.Insert(t.Addr)
		}
		if g.view.routed.Has(t.Addr) {
			targets[i].AvailabilityZone = aws.String(anyZone)
		}
	}
	return targets
}

func (g *group) send(ctx context.Context, d direction, targets []elbtypes.TargetDescription) (err error) {
	if d == register {
		_, err = g.cfg.ELB.RegisterTargets(ctx, &elb.RegisterTargetsInput{TargetGroupArn: &g.arn, Targets: targets})
	} else {
		_, err = g.cfg.ELB.DeregisterTargets(ctx, &elb.DeregisterTargetsInput{TargetGroupArn: &g.arn, Targets: targets})
	}
	return err
}

// noteWrite decides from a write's result what to retry, and when.
func (g *group) noteWrite(sent step, err error) {
	w := &g.writes[sent.direction]
	g.desired, g.cleared = nil, nil
	if sent.direction == deregister {
		g.nodes.wakeIfPrunable()
		g.balancer.wakeIfNearQuota()
	}
	if err == nil {
		w.retry, g.cleared = wake.Backoff{}, sent.clears
		// A leaving node must not be let go for a target that turns out to be unused.
		if sent.direction == register && (g.plan.retainsLeaving || g.awaitsHealth()) {
			g.readEarly()
		}
		return
	}
	g.metrics.errors.WithLabelValues(sent.direction.String()).Inc()
	// For an address that is in no subnet of the group's VPC, the code is ValidationError.
	invalid := awsapi.HasCode(err, "InvalidTarget", "ValidationError", "TooManyRegistrationsForTargetId")
	full := awsapi.HasCode(err, "TooManyTargets")
	if invalid && sent.direction == deregister {
		g.readBy(time.Now()) // Someone else may have deregistered them already.
	}
	switch {
	case (invalid || full) && len(sent.batch) > 1:
		w.refusedBatch = sent.batch
	case invalid:
		t := sent.batch[0]
		if w.refused[t] == nil {
			w.refused[t] = &wake.Backoff{}
		}
		w.refused[t].Fail(err, slowPeriods*g.cfg.ResyncPeriod)
		g.nodes.recheckInstance(t)
	case awsapi.IsNotFound(err):
		g.gone, g.deleted = true, true
		g.readBy(time.Now().Add(time.Second))
	default:
		g.balancer.refused = g.balancer.refused || full && !g.balancer.deregistering()
		w.retry.Fail(err, g.cfg.ResyncPeriod)
	}
}

func ids(targets []Target) []string {
	texts := make([]string, len(targets))
	for i, t := range targets {
		texts[i] = t.String()
	}
	return texts
}
