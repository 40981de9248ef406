package lbsync

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
)

// warmingPoll is how often a group is read while old nodes wait for new ones to take traffic.
const warmingPoll = 3 * time.Second

// step is what a group's writer does next.
type step struct {
	direction direction
	batch     []Target
	priority  awsapi.Priority
	// Without a batch, one of these may be set.
	readQuota *balancer
	tidy      bool
	idleUntil time.Time
}

// nextStep plans g and reports what that changes in its Service's status.
func (s *Syncer) nextStep(g *group) step {
	if g.service.dormant || g.preparing || s.groups[g.Group.ARN] != g {
		return step{}
	}
	defer s.refreshStatus(g.service)
	now, next := time.Now(), step{priority: awsapi.Membership}
	if g.view.have != nil && !g.gone && !g.Retired {
		s.planGroup(g)
		switch b := g.balancer; {
		case s.needsQuota(b):
			b.reading = true
			return step{readQuota: b}
		case b.reading && b.readAt.IsZero():
			g.planned = false
			return step{}
		}
		s.noteProgress(g)
		if g.plan.warming && g.reads.err == nil {
			g.readBy(g.view.readAt.Add(warmingPoll))
		}
		if len(g.plan.deregister) > 0 {
			next.priority = awsapi.Departure
		}
		next.idleUntil = g.plan.recheck
		for d, todo := range [][]Target{register: g.plan.register, deregister: g.plan.deregister} {
			batch, due := g.writes[d].batch(todo, now)
			if len(batch) > 0 {
				next.direction, next.batch = direction(d), batch
				return next
			}
			next.idleUntil = earliest(next.idleUntil, due)
		}
	}
	if s.canTidy(g) {
		next.tidy, next.idleUntil = !g.tidying.waiting(now), earliest(next.idleUntil, g.tidying.due)
	}
	return next
}

// noteProgress measures how long g takes to get in step.
func (s *Syncer) noteProgress(g *group) {
	if !g.plan.done() {
		g.behindSince = earliest(g.behindSince, time.Now())
		return
	}
	if !g.behindSince.IsZero() {
		s.metrics.delay.Observe(time.Since(g.behindSince).Seconds())
		if g.drifted > 0 && s.cfg.OnRepair != nil {
			s.cfg.OnRepair(g.drifted)
		}
	}
	g.behindSince, g.drifted = time.Time{}, 0
	g.inStep = g.inStep || !s.fleet.waiting() || g.plan.members > 0
}

// keepWriting carries out g's plan, one call at a time.
func (s *Syncer) keepWriting(ctx context.Context, g *group) {
	for ctx.Err() == nil {
		s.mu.Lock()
		next := s.nextStep(g)
		s.mu.Unlock()
		var err error
		switch {
		case len(next.batch) > 0:
			err = s.writeInTurn(ctx, g, next.priority)
		case next.readQuota != nil:
			err = s.refreshQuota(ctx, next.readQuota)
		case next.tidy:
			err = s.tidy(ctx, g)
		default:
			g.wakeWriter.Wait(ctx, next.idleUntil)
		}
		if err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not sync the targets")
		}
	}
}

// writeInTurn waits for a token, and then sends whatever is due by that time.
func (s *Syncer) writeInTurn(ctx context.Context, g *group, priority awsapi.Priority) error {
	ctx = awsapi.WithPriority(ctx, priority)
	if s.cfg.Reserve != nil {
		waitCtx, abandon := context.WithCancel(ctx)
		defer abandon()
		if priority < awsapi.Departure {
			s.mu.Lock()
			g.requeue = abandon
			s.mu.Unlock()
		}
		var err error
		ctx, err = s.cfg.Reserve(waitCtx)
		s.mu.Lock()
		g.requeue = nil
		s.mu.Unlock()
		if waitCtx.Err() != nil {
			return nil // to queue again, further ahead
		} else if err != nil {
			return err
		}
	}

	s.mu.Lock()
	next, arn := s.nextStep(g), g.Group.ARN
	if next.readQuota != nil {
		s.mu.Unlock()
		return s.refreshQuota(ctx, next.readQuota)
	}
	undo := g.view.begin(next.batch)
	s.mu.Unlock()
	if len(next.batch) == 0 {
		return nil
	}
	ctx, sent := awsapi.Trace(ctx)
	err := s.send(ctx, arn, next)

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil:
		g.view.end(next.batch, [...]outcome{register: added, deregister: removed}[next.direction])
		klog.FromContext(ctx).Info("Changed targets", "service", g.service.name, "action", next.direction.String(), "targets", ids(next.batch))
	case awsapi.IsRejected(err) && !sent.MayHaveTakenEffect():
		undo()
	default:
		g.view.end(next.batch, unknown)
	}
	s.noteWrite(g, next, err)
	return err
}

func (s *Syncer) send(ctx context.Context, arn string, next step) error {
	targets := make([]elbtypes.TargetDescription, len(next.batch))
	for i, t := range next.batch {
		targets[i] = elbtypes.TargetDescription{Id: aws.String(t.ID()), Port: aws.Int32(t.Port)}
	}
	var err error
	if next.direction == register {
		_, err = s.cfg.ELB.RegisterTargets(ctx, &elb.RegisterTargetsInput{TargetGroupArn: &arn, Targets: targets})
	} else {
		_, err = s.cfg.ELB.DeregisterTargets(ctx, &elb.DeregisterTargetsInput{TargetGroupArn: &arn, Targets: targets})
	}
	return err
}

// noteWrite decides what follows from a write's result.
func (s *Syncer) noteWrite(g *group, sent step, err error) {
	w := &g.writes[sent.direction]
	g.wish = nil
	if sent.direction == deregister {
		s.mayPrune()
		g.balancer.wakeIfCrowded()
	}
	if err == nil {
		w.backoff = backoff{}
		return
	}
	s.metrics.errors.WithLabelValues(sent.direction.String()).Inc()
	// For an address that is in no subnet of the group's VPC, the code is ValidationError.
	invalid := awsapi.HasCode(err, "InvalidTarget", "ValidationError", "TooManyRegistrationsForTargetId")
	full := awsapi.HasCode(err, "TooManyTargets")
	if invalid && sent.direction == deregister {
		g.readBy(time.Now()) // they may be gone already
	}
	switch {
	case (invalid || full) && len(sent.batch) > 1:
		w.suspects = sent.batch
	case invalid:
		t := sent.batch[0]
		if w.bad[t] == nil {
			if w.bad == nil {
				w.bad = map[Target]*backoff{}
			}
			w.bad[t] = &backoff{}
		}
		w.bad[t].fail(err, slowPeriods*s.cfg.ResyncPeriod)
		s.doubtInstance(t)
	case awsapi.IsNotFound(err):
		g.gone = true
		g.readBy(time.Now().Add(time.Second))
	default:
		g.balancer.refused = g.balancer.refused || full && !g.balancer.makingRoom()
		w.fail(err, s.cfg.ResyncPeriod)
	}
}

// doubtInstance has EC2 asked about the instance behind a target that AWS
// refused, unless it was just now: a Node can outlive its instance.
func (s *Syncer) doubtInstance(t Target) {
	if f := s.facts[t.Instance]; f != nil && time.Since(f.askedAt) > s.retryGap() {
		f.askedAt, s.staleAt = time.Time{}, time.Now()
		s.wakeConfirm.Kick()
	}
}

func ids(targets []Target) []string {
	texts := make([]string, len(targets))
	for i, t := range targets {
		texts[i] = t.String()
	}
	return texts
}
