package lbsync

import (
	"cmp"
	"context"
	"hash/fnv"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// readTargets returns a group's registered targets. AWS still lists a target that was
// deregistered, as "draining". One that is "unhealthy.draining" has only failed its health checks,
// and is still registered.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/APIReference/API_TargetHealth.html
func readTargets(ctx context.Context, api ELB, arn string) ([]registration, error) {
	out, err := api.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &arn})
	if err != nil {
		return nil, err
	}
	var targets []registration
	for _, d := range out.TargetHealthDescriptions {
		h := d.TargetHealth
		absent := h != nil && (h.State == elbtypes.TargetHealthStateEnumDraining || h.Reason == elbtypes.TargetHealthReasonEnumNotRegistered)
		if d.Target != nil && !absent {
			targets = append(targets, registration{targetOf(aws.ToString(d.Target.Id), aws.ToInt32(d.Target.Port)), verdictOf(h), aws.ToString(d.Target.AvailabilityZone) == anyZone})
		}
	}
	return targets, nil
}

// firstResync returns a time within the next period that depends on the ARN, so that the groups
// are not all read at once.
func (g *group) firstResync() time.Time {
	h := fnv.New32a()
	_, _ = h.Write([]byte(g.arn))
	return time.Now().Add(g.cfg.ResyncPeriod / 256 * time.Duration(1+h.Sum32()%256))
}

// readBy has g read no later than due, without the slow pacing of a resync.
func (g *group) readBy(due time.Time) {
	g.urgentDue = earliest(g.urgentDue, due)
	if !due.After(time.Now()) {
		g.hurryRead()
	}
	g.wakeReader.Kick()
}

// keepReading reads g once each resync period, to find changes that others have made, and sooner
// when asked to.
func (g *group) keepReading(ctx context.Context) {
	for ctx.Err() == nil {
		g.mu.Lock()
		now, due := time.Now(), earliest(g.readDue, g.urgentDue)
		urgent := g.view.have == nil || !g.urgentDue.IsZero() && !g.urgentDue.After(now)
		poll, early := g.nextPoll(), false
		if !poll.IsZero() {
			due = earliest(due, poll)
			early = !urgent && !now.Before(due)
		} else if !urgent && !g.earlyDue.IsZero() && !now.Before(earliest(due, g.earlyDue)) {
			early, g.earlyDue = g.registry.earlyReads.Allow(), g.nextEarlyRead()
		}
		if now.Before(due) && !early {
			if !urgent && poll.IsZero() { // A first read that has failed waits out its back-off, and takes no early read.
				due = earliest(due, g.earlyDue)
			}
			g.mu.Unlock()
			g.wakeReader.Wait(ctx, due)
			continue
		}
		readCtx, abandon := context.WithCancel(ctx)
		switch {
		case early: // It goes ahead of the resyncs, and behind all that concerns membership.
		case !urgent:
			readCtx, g.hurryRead = awsapi.Background(readCtx)
			g.resyncWaits = true
		case g.view.have == nil && g.lostPodNode():
			readCtx, g.urgentDue = awsapi.WithPriority(readCtx, awsapi.Departure), time.Time{}
		default:
			readCtx, g.urgentDue = awsapi.WithPriority(readCtx, awsapi.Membership), time.Time{}
			g.requeueRead = abandon
		}
		g.mu.Unlock()
		if err := g.read(readCtx); err != nil && readCtx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not read the targets")
		}
		abandon()
	}
}

// lostPodNode reports whether a node that runs the Service's pods has gone or is leaving. A new
// leader has every group to read, and begins with those for which this is true.
func (g *group) lostPodNode() bool {
	if !g.HoldsNodes() || !g.service.policy.EndpointsOnly {
		return false // Every such group holds every node, and reading them all first would delay the writes.
	}
	for name := range g.service.pods {
		if m := g.nodes.index.byName[name]; m == nil || m.leaving {
			if _, recorded := g.nodes.ledger.Get(name); recorded {
				return true
			}
		}
	}
	return false
}

// read brings g's view up to date, and has g planned again if that may change its plan.
func (g *group) read(ctx context.Context) error {
	ctx, sent := awsapi.Trace(ctx)
	targets, err := readTargets(ctx, g.cfg.ELB, g.arn)

	g.mu.Lock()
	defer g.mu.Unlock()
	defer g.service.refreshHealth()
	now, first := time.Now(), g.view.have == nil
	if g.requeueRead, g.resyncWaits = nil, false; err != nil && ctx.Err() != nil {
		return err
	} else if err != nil {
		if awsapi.IsNotFound(err) {
			g.noteGone(sent.At())
		}
		g.reads.Fail(err, g.cfg.ResyncPeriod)
		g.readDue, g.earlyDue = g.reads.Due, time.Time{}
		g.wakeWriter.Kick()
		if g.gone && g.Retired {
			return nil
		}
		g.metrics.errors.WithLabelValues("read").Inc()
		return err
	}
	if !first {
		g.readGap = sent.At().Sub(g.view.readAt)
	}
	hadDoubts, wasTrusted := len(g.view.inDoubt()) > 0, g.view.trusted()
	changes := g.view.changes
	drifted, again := g.view.observe(targets, sent.At())
	changed := g.view.changes != changes
	if changed && g.awaitsHealth() {
		g.changedAt = now
	}
	g.earlyDue = g.nextEarlyRead()
	g.readDue = earliest(now.Add(g.cfg.ResyncPeriod), again)
	if first {
		g.readDue = g.firstResync()
	}
	if !g.view.trusted() {
		// This read may have missed the last leader's writes, and the next resync may be a day away.
		g.readDue = earliest(g.readDue, settle.Now().Settled())
	}
	learntMore := len(drifted) > 0 || hadDoubts || !wasTrusted
	if learntMore || g.reads.Err != nil || g.gone || g.balancer.nearQuota || g.plan.awaitsInitial || changed && g.plan.retains {
		ours := g.planInput().ours
		g.drifted += len(slices.DeleteFunc(drifted, func(t Target) bool { return !ours(t) }))
		g.gone, g.surelyGone, g.deleted, g.goneSince, g.reads = false, false, false, settle.Write{}, wake.Backoff{}
		g.replan()
	}
	if learntMore {
		g.nodes.wakeIfPrunable()
	}
	if g.Inheriting {
		g.registry.claims.reviewIfLacking(g.service)
	}
	return nil
}

// noteGone takes in a read, begun at start, that did not find g.
func (g *group) noteGone(start time.Time) {
	g.gone, g.goneSince = true, cmp.Or(g.goneSince, settle.Now())
	g.deleted = g.deleted || g.existed.ShownBy(start)
	if !g.surelyGone && g.goneSince.ShownBy(start) {
		g.surelyGone = true
		g.nodes.wakeIfPrunable()
	}
}
