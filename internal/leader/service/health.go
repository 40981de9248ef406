package service

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/internal/wake"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

const (
	// healthDelay gathers a burst of changes into one diagnosis, and keeps that out of the way of the writes to the groups.
	healthDelay = time.Second
	// detailPeriods is for how many resync periods the details of a path that works are believed.
	detailPeriods = 15
	// recovering is the reason of an Unknown that follows a False, so that any leader knows that a recovery is still to be told.
	recovering = "Recovering"
)

// healthInput is what a Service's sync tells its diagnosis.
type healthInput struct {
	// service is the version that was acted on.
	service *v1.Service
	// changes counts the syncs that acted on an edit or wrote to AWS, and changedAt is the time of the last write.
	changes   int
	changedAt time.Time
	// actedAt is the end of the last of those syncs.
	actedAt              time.Time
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
	// pods is nil before the first diagnosis. mendedAt is when they last moved, or a fault was last known.
	pods     sets.Set[string]
	mendedAt time.Time
	retry    wake.Backoff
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
		Service: in.service, Targets: c.cfg.Targets.Health(name),
		AcceleratorUnhealthy: in.acceleratorUnhealthy, JustChanged: time.Since(in.changedAt) < settle.Window,
	}
	if asked := spec.Parse(in.service, c.cfg.Options.Options).NLB; asked != nil {
		p.SourceRanges, p.HasPrefixLists = asked.Access.SourceRanges, len(asked.Access.PrefixLists) > 0
		return p
	}
	for _, text := range in.service.Spec.LoadBalancerSourceRanges {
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
	h.noteMends(path.Targets, before.Worst())
	path.JustMended, path.Details = now.Sub(h.mendedAt) < settle.Window, h.details
	if age := now.Sub(h.details.Began); age > detailPeriods*c.cfg.ResyncPeriod || before.Status() != metav1.ConditionTrue && age > c.cfg.ResyncPeriod/2 {
		path.Details = diagnosis.Details{}
	}
	since := in.actedAt
	if h.retry.Failures == 1 {
		since = h.retry.Due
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

	c.signal(name, func(*serviceState) { state.verdict = verdict{d, in.changes} })
	if before.changes != in.changes || !slices.Equal(before.Findings, d.Findings) || len(before.Routes) != len(d.Routes) {
		c.toSync.Add(name)
	}
}

// noteMends keeps the time of the last thing that the health checks may have yet to notice.
func (h *healthState) noteMends(targets lbsync.Health, last diagnosis.Finding) {
	pods := sets.New(targets.PodNodes...)
	explained := last.Severity == diagnosis.Broken && !last.Likely && last.Reason != diagnosis.AcceleratorUnhealthy && last.Reason != diagnosis.ZoneWithoutTargets
	if explained || h.pods != nil && !h.pods.IsSuperset(pods) {
		h.mendedAt = time.Now()
	}
	h.pods = pods
}

// reportHealth hands the diagnosis what this sync did, and publishes its last verdict. It
// reports whether that verdict knows of all that was done.
func (s *serviceSync) reportHealth() (current bool) {
	var last verdict
	s.controller.signal(s.name, func(state *serviceState) {
		if s.scope != statusOnly {
			state.input.update(s)
		}
		last, current = state.verdict, state.verdict.changes == state.input.changes
	})
	if !current || s.scope != statusOnly && s.spec.Accelerates {
		s.controller.toDiagnose.Add(s.name)
	}
	bound, _ := s.cfg.Targets.Bound(s.name)
	switch {
	case len(bound.Bindings) == 0, current && len(last.Routes) == 0:
		s.service.dropCondition(keys.TargetsHealthy)
	case current && last.changes > 0:
		s.publishHealth(last.Diagnosis)
	case s.service.condition(keys.TargetsHealthy) == nil:
		s.service.setCondition(keys.TargetsHealthy, metav1.ConditionUnknown, string(diagnosis.Starting), "Health checks are starting", "")
	}
	return current
}

func (in *healthInput) update(s *serviceSync) {
	wrote := len(s.result.Changes) > 0
	if wrote {
		in.changedAt = time.Now()
	}
	// A new leader has no reason to distrust the look at the account that it shares among its Services.
	if wrote || in.service != nil && edited(in.service, s.service.stored) {
		in.actedAt = time.Now()
	}
	if wrote || in.service == nil || edited(in.service, s.service.stored) {
		in.changes++
	}
	if in.service = s.service.stored; s.scope == everything {
		in.acceleratorUnhealthy = s.acceleratorUnhealthy
	}
}

// publishHealth sets TargetsHealthy. It has one Event for a fall, and one for the recovery.
func (s *serviceSync) publishHealth(d diagnosis.Diagnosis) {
	const kind = keys.TargetsHealthy
	before := *cmp.Or(s.service.condition(kind), &metav1.Condition{})
	wasDown := before.Status == metav1.ConditionFalse || before.Reason == recovering
	status, worst := d.Status(), d.Worst()
	reason, message, event := string(worst.Reason), worst.String(), ""
	switch status {
	case metav1.ConditionFalse:
		if !wasDown {
			event = v1.EventTypeWarning
		}
	case metav1.ConditionUnknown:
		if wasDown {
			reason = recovering
		}
		if before.Reason == reason {
			return
		}
	default:
		if wasDown {
			event = v1.EventTypeNormal
		}
		reason, message = healthyMessage(d)
		// Counts that merely move write nothing.
		_, notesBefore, _ := strings.Cut(before.Message, notesFollow)
		if _, notes, _ := strings.Cut(message, notesFollow); before.Status == status && notesBefore == notes {
			return
		}
	}
	s.service.setCondition(kind, status, reason, message, event)
}

const notesFollow = "; note: "

// healthyMessage is one short line, unless there are strangers to remove.
func healthyMessage(d diagnosis.Diagnosis) (reason, message string) {
	var healthy, expected int
	for _, r := range d.Routes {
		healthy += r.Targets.Healthy
		expected += r.Targets.Healthy + r.Targets.Unhealthy + r.Targets.Initial
	}
	message = fmt.Sprintf("Every port has a healthy target (%d of %d targets when this was written)", healthy, expected)
	if at := slices.IndexFunc(d.Findings, func(f diagnosis.Finding) bool { return f.Reason == diagnosis.Strangers }); at >= 0 {
		return string(diagnosis.Strangers), message + notesFollow + d.Findings[at].String()
	}
	if len(d.Findings) > 0 {
		message += notesFollow + "see node-agent status about " + string(d.Worst().Reason)
	}
	return string(d.Worst().Reason), message
}
