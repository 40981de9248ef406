package service

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/internal/wake"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

const (
	// healthDelay gathers a burst of changes into one diagnosis, and keeps that out of the way of the writes to the groups.
	healthDelay = time.Second
	// secondLook is how soon the account is read again, while it may not yet show a change.
	secondLook = 5 * time.Second
	// detailPeriods is for how many resync periods the details of a path that works are believed.
	detailPeriods = 15
)

// healthInput is what a Service's sync tells its diagnosis.
type healthInput struct {
	// service is the version that was acted on.
	service *v1.Service
	// nlb is what that version asks of its own NLB, if it has one and is not refused.
	nlb *nlb.Spec
	// changes counts the syncs that acted on an edit or wrote to AWS, and changedAt is the time of the last write.
	changes   int
	changedAt time.Time
	// actedAt is the end of the last of those syncs, and firstAt that of this leader's first.
	actedAt, firstAt     time.Time
	acceleratorUnhealthy bool
}

// verdict is a diagnosis, with the count of changes that it has seen.
type verdict struct {
	diagnosis.Diagnosis
	changes int
}

// healthState is what one diagnosis of a Service leaves for the next.
type healthState struct {
	details diagnosis.Details
	// pods is nil before the first diagnosis. mendedAt is when they last moved, or lastFault was last known to hold.
	pods      sets.Set[string]
	lastFault diagnosis.Reason
	mendedAt  time.Time
	retry     wake.Backoff
}

// HealthChanged has a Service diagnosed soon. It does not block.
func (c *Controller) HealthChanged(name types.NamespacedName) {
	c.toDiagnose.AddAfter(name, healthDelay)
}

// keepDiagnosing looks for what no health check shows, such as a security group that shuts out only the clients.
func (c *Controller) keepDiagnosing(ctx context.Context) {
	period := c.cfg.ResyncPeriod
	// Where NLBs are provisioned, their sweep offers a look at the account sooner than this would take its own.
	for last := time.Now(); wake.After(ctx, period/2) && c.paths.Offered.Wait(ctx, last.Add(period*7/8)); last = time.Now() {
		names := c.cfg.Targets.Services()
		if len(names) > 0 {
			c.paths.Refresh(ctx, last)
		}
		for _, name := range names {
			c.toDiagnose.Add(name)
		}
	}
}

// pathOf returns what is known without a call to AWS.
func (c *Controller) pathOf(name types.NamespacedName, in healthInput) diagnosis.Path {
	p := diagnosis.Path{
		Service: in.service, Targets: c.cfg.Targets.Health(name), Membership: c.cfg.Targets.Status(name),
		AcceleratorUnhealthy: in.acceleratorUnhealthy, JustChanged: time.Since(in.changedAt) < settle.Window,
	}
	if asked := in.nlb; asked != nil {
		p.SourceRanges, p.HasPrefixLists = asked.Access.SourceRanges, len(asked.Access.PrefixLists) > 0
		return p
	}
	ranges := cmp.Or(strings.Join(in.service.Spec.LoadBalancerSourceRanges, ","), in.service.Annotations[v1.AnnotationLoadBalancerSourceRangesKey])
	for text := range strings.SplitSeq(ranges, ",") {
		if prefix, err := netip.ParsePrefix(strings.TrimSpace(text)); err == nil {
			p.SourceRanges = append(p.SourceRanges, prefix)
		}
	}
	return p
}

// diagnose runs apart from the Service's sync, so that its reads hold up no change. The sync publishes the verdict.
func (c *Controller) diagnose(ctx context.Context, name types.NamespacedName) {
	var (
		state  *serviceState
		in     healthInput
		before verdict
	)
	c.signal(name, func(s *serviceState) { state, in, before = s, s.input, s.verdict })
	if in.service == nil {
		return
	}
	h, now := &state.health, time.Now()
	path := c.pathOf(name, in)
	// A new leader says nothing until it has read the groups, or the condition would flicker at each failover.
	if before.changes == 0 && slices.ContainsFunc(path.Targets.Groups, func(g lbsync.GroupHealth) bool { return !g.Read && g.Err == nil }) {
		return
	}
	h.noteMends(&path, before)
	if age := now.Sub(h.details.Began); age < c.cfg.ResyncPeriod/2 || before.Status() == metav1.ConditionTrue && age < detailPeriods*c.cfg.ResyncPeriod {
		path.Details = h.details
	}
	since := in.actedAt
	if since.IsZero() && !c.paths.Lists(path.Targets.Groups) {
		since = in.firstAt // The groups of a new Service may be newer than the look that all Services share.
	}
	if recent := now.Add(-secondLook); h.retry.Failures == 1 {
		since = now
	} else if path.JustChanged && recent.After(since) {
		since = recent
	}
	idle, _ := awsapi.Background(ctx)
	if before.changes != in.changes && len(before.Routes) > 0 {
		idle = ctx // somebody may be waiting for the outcome of an edit
	}
	d := c.paths.Diagnose(idle, &path, since)
	// What was read earlier may be out of date, so a new fault is confirmed before it is told.
	if f := d.Worst(); f.Severity == diagnosis.Broken && f.Link != diagnosis.AtPods && f != before.Worst() {
		d = c.paths.Diagnose(ctx, &path, now)
	}
	if h.details = path.Details; ctx.Err() != nil {
		return
	}
	if path.Err == nil {
		h.retry = wake.Backoff{}
	} else if wait := h.retry.Fail(path.Err, c.cfg.ResyncPeriod); h.retry.Lasting() == nil {
		c.toDiagnose.AddAfter(name, wait)
		return
	}

	doubted := d.Status() == metav1.ConditionUnknown && slices.ContainsFunc(d.Routes, func(r diagnosis.Route) bool { return r.Targets.Healthy > 0 })
	if path.JustChanged && (doubted || now.Sub(in.changedAt) < secondLook) {
		c.toDiagnose.AddAfter(name, secondLook+healthDelay)
	}

	c.signal(name, func(*serviceState) { state.verdict = verdict{d, in.changes} })
	if before.changes != in.changes || !slices.Equal(before.Findings, d.Findings) || len(before.Routes) != len(d.Routes) {
		c.toSync.Add(name)
	}
}

// noteMends tells path of what the health checks may have yet to notice.
func (h *healthState) noteMends(path *diagnosis.Path, before verdict) {
	status, reason := before.Status(), before.Worst().Reason
	if told := meta.FindStatusCondition(path.Service.Status.Conditions, keys.TargetsHealthy); before.changes == 0 && told != nil {
		status, reason = told.Status, diagnosis.Reason(told.Reason) // by the last leader
	}
	pods := sets.New(path.Targets.PodNodes...)
	if status == metav1.ConditionFalse || reason == recovering {
		h.lastFault, h.mendedAt = reason, time.Now()
	} else if status == metav1.ConditionTrue {
		h.lastFault = ""
	}
	if h.pods != nil && !h.pods.IsSuperset(pods) {
		h.mendedAt = time.Now()
	}
	h.pods, path.LastFault, path.JustMended = pods, h.lastFault, time.Since(h.mendedAt) < settle.Window
}
