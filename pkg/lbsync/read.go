package lbsync

import (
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
)

// readTargets returns a group's registered targets. One that is draining has
// been deregistered, and one that is unhealthy.draining has not.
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
			targets = append(targets, registration{
				Target:  targetOf(aws.ToString(d.Target.Id), aws.ToInt32(d.Target.Port)),
				initial: h != nil && h.State == elbtypes.TargetHealthStateEnumInitial,
			})
		}
	}
	return targets, nil
}

// firstResync spreads the groups' reads over the period.
func (s *Syncer) firstResync(arn string) time.Time {
	h := fnv.New32a()
	_, _ = h.Write([]byte(arn))
	return time.Now().Add(s.cfg.ResyncPeriod / 256 * time.Duration(1+h.Sum32()%256))
}

// readBy has g read no later than due, and not at the idle pace.
func (g *group) readBy(due time.Time) {
	g.urgentDue = earliest(g.urgentDue, due)
	if !due.After(time.Now()) {
		g.hurryRead()
	}
	g.wakeReader.Kick()
}

// keepReading finds the changes that are made behind our back.
func (s *Syncer) keepReading(ctx context.Context, g *group) {
	for ctx.Err() == nil {
		s.mu.Lock()
		now, due := time.Now(), earliest(g.readDue, g.urgentDue)
		urgent := g.view.have == nil || !g.urgentDue.IsZero() && !g.urgentDue.After(now)
		if now.Before(due) {
			s.mu.Unlock()
			g.wakeReader.Wait(ctx, due)
			continue
		}
		readCtx, abandon := context.WithCancel(ctx)
		switch {
		case !urgent:
			readCtx, g.hurryRead = awsapi.Background(readCtx)
		case g.view.have == nil && s.lostPodNode(g.service):
			readCtx, g.urgentDue = awsapi.WithPriority(readCtx, awsapi.Departure), time.Time{}
		default:
			readCtx, g.urgentDue = awsapi.WithPriority(readCtx, awsapi.Membership), time.Time{}
			g.requeueRead = abandon
		}
		s.mu.Unlock()
		if err := s.read(readCtx, g); err != nil && readCtx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not read the targets")
		}
		abandon()
	}
}

// lostPodNode reports whether a node that runs the Service's pods has gone or
// is leaving. A new leader, which has every group to read, begins with these.
func (s *Syncer) lostPodNode(svc *service) bool {
	if !svc.policy.EndpointsOnly {
		return false // every such group holds the node, and their reads would hold up the writes
	}
	for name := range svc.pods {
		if m := s.fleet.byName[name]; m == nil || m.leaving {
			if _, recorded := s.ledger.Get(name); recorded {
				return true
			}
		}
	}
	return false
}

func (s *Syncer) read(ctx context.Context, g *group) error {
	s.mu.Lock()
	arn := g.Group.ARN
	s.mu.Unlock()
	ctx, sent := awsapi.Trace(ctx)
	targets, err := readTargets(ctx, s.cfg.ELB, arn)

	s.mu.Lock()
	defer s.mu.Unlock()
	now, first := time.Now(), g.view.have == nil
	if g.requeueRead = nil; err != nil && ctx.Err() != nil {
		return err
	} else if err != nil {
		if awsapi.IsNotFound(err) {
			s.noteGone(g, sent.At())
		}
		g.reads.fail(err, s.cfg.ResyncPeriod)
		g.readDue = g.reads.due
		g.wakeWriter.Kick()
		if g.gone && g.Retired {
			return nil
		}
		s.metrics.errors.WithLabelValues("read").Inc()
		return err
	}
	if !first {
		g.readGap = sent.At().Sub(g.view.readAt)
	}
	doubts, trusted := len(g.view.inDoubt()), g.view.trusted()
	drifted, again := g.view.observe(targets, sent.At())
	g.readDue = earliest(now.Add(s.cfg.ResyncPeriod), again)
	if first {
		g.readDue = s.firstResync(arn)
	}
	if !g.view.trusted() {
		// This read may have missed the last leader's writes, and the next resync may be a day away.
		g.readDue = earliest(g.readDue, now.Add(settle.Window))
	}
	if first || len(drifted) > 0 || doubts > 0 || !trusted || g.reads.err != nil || g.gone || g.balancer.crowded || g.plan.warming {
		ours := s.situation(g).ours
		g.drifted += len(slices.DeleteFunc(drifted, func(t Target) bool { return !ours(t) }))
		g.gone, g.surelyGone, g.goneSince, g.reads = false, false, time.Time{}, backoff{}
		g.replan()
	}
	if len(drifted) > 0 || doubts > 0 || !trusted {
		s.mayPrune()
	}
	return nil
}

// noteGone takes in a read, begun at start, that did not find g.
func (s *Syncer) noteGone(g *group, start time.Time) {
	g.gone, g.goneSince = true, earliest(g.goneSince, start)
	if !g.surelyGone && start.Sub(g.goneSince) >= settle.Window {
		g.surelyGone = true
		s.mayPrune()
	}
}
