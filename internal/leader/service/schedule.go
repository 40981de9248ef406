package service

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/wake"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// fullResyncPeriods is how many resync periods must pass before a resync looks at
// all of the load balancer too: every fourth one does. What cuts traffic shows
// sooner, in the survey. No survey shows an accelerator, so its Service always looks.
const fullResyncPeriods = 3.5

// scope is how much of AWS a sync looks at.
type scope int

const (
	statusOnly scope = iota
	targetGroups
	everything
)

// serviceState is what one sync of a Service leaves for the next. None of it is needed after a restart.
type serviceState struct {
	// The Controller's lock guards the fields down to verdict.

	// forced asks for a look at everything.
	forced bool
	// A resync reads at the idle pace. hurry lifts that, and abandon ends a resync that an edit has made pointless.
	hurry, abandon func()
	input          healthInput
	verdict        verdict

	// health belongs to the diagnosis that is running, and the rest to the sync that is.
	health healthState

	// seen is the Service as it was at the last look at AWS, and claim the jobs that it then asked for.
	seen  *v1.Service
	claim spec.Claim
	// frame is its shared NLB, as that look found it.
	frame *spec.Frame
	// namedPorts are the numbers that its pods then gave to the target ports of an adopted NLB.
	namedPorts []int32
	// due is the time of the next look, and fullResyncDue that of the next look at everything.
	due, fullResyncDue time.Time
	// unfinished is true if due is for a retry or a wait, not a resync.
	unfinished bool
	// awsRetry backs off after transient errors of AWS, and writeRetry after those in writing the Service.
	awsRetry, writeRetry wake.Backoff
	targetsState         lbsync.State
	// targetsErr is why the last look refused the bound groups, or failed.
	targetsErr error
	// warned holds the Warnings that have had their Event.
	warned sets.Set[report.Warning]

	// attributes holds those of each bound group, by its ARN.
	attributes map[string]*groupAttributes
	// tags holds those of the groups that were accepted, by ARN, until the next look at everything.
	tags map[string]map[string]string
	// balancer is the bound groups' load balancer.
	balancer namedBalancer
}

// sync makes one sync of a Service, and queues the next.
func (c *Controller) sync(ctx context.Context, name types.NamespacedName) {
	service := c.latest(name)
	idleCtx, hurry := awsapi.Background(ctx)
	idleCtx, abandon := context.WithCancel(idleCtx)
	defer abandon()
	c.mu.Lock()
	state := c.states[name]
	if state == nil || service != nil && state.seen != nil && state.seen.UID != service.UID {
		state = &serviceState{}
		c.states[name] = state
	}
	forced := state.forced
	state.forced, state.hurry, state.abandon = false, hurry, abandon
	c.mu.Unlock()

	s := c.newSync(name, service, state)
	if service != nil {
		s.service.save = c.save
	}
	_ = s.acknowledge(ctx) // If this write fails, the next one makes up for it.
	var scope scope
	if scope, s.idle = s.chooseScope(forced); !s.idle {
		s.run(ctx, scope)
	} else if s.run(idleCtx, scope); idleCtx.Err() != nil {
		return // the edit has queued another
	}
	s.reportOutcome()
	err := s.service.flush(ctx)
	if ctx.Err() != nil {
		return
	}
	s.emitWarnings(ctx)
	s.schedule()
	if soon := time.Now().Add(c.cfg.ResyncPeriod / 4); s.awaitsAccelerator && soon.Before(state.due) {
		state.due = soon
	}
	if err != nil {
		klog.FromContext(ctx).Error(err, "Could not update the Service")
		// What the sync found is lost with the write, so the next one looks again.
		state.due, state.unfinished = time.Now().Add(state.writeRetry.Fail(err, c.cfg.ResyncPeriod)), true
	} else if s.scope != statusOnly {
		state.writeRetry = wake.Backoff{}
	}
	if s.involved() || state.unfinished {
		c.toSync.AddAfter(name, time.Until(state.due))
	} else if len(state.warned) == 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.states, name)
	}
}

// chooseScope also reports whether the sync is only a resync, which nobody waits for.
func (s *serviceSync) chooseScope(forced bool) (_ scope, idle bool) {
	state, now := s.state, time.Now()
	targets := s.cfg.Targets.Status(s.name).State
	// A group that has gone may have been replaced, and one that has let go may end a teardown.
	groupWent := targets != state.targetsState && (targets == lbsync.GroupGone || targets == lbsync.Unbound)
	namedPorts := s.namedPorts()
	portsMoved := !slices.Equal(state.namedPorts, namedPorts)
	state.targetsState, state.namedPorts = targets, namedPorts
	switch {
	case forced, groupWent, portsMoved, !s.asksTheSameAs(state.seen), state.unfinished && !now.Before(state.due):
		return everything, false
	case now.Before(state.due):
		return statusOnly, false
	case now.Before(state.fullResyncDue) && !s.spec.Accelerates:
		return targetGroups, true
	default:
		return everything, true
	}
}

// asksTheSameAs compares the Service with an earlier version. What the agent wrote itself does not count.
func (s *serviceSync) asksTheSameAs(before *v1.Service) bool {
	now := s.service.stored
	if before == nil || s.gone || edited(before, now) || s.spec.Claim != s.state.claim {
		return false
	}
	// A peer shows by its finalizer and by the status that it acts on the Service.
	if s.spec.Adopts && !slices.Equal(before.Finalizers, now.Finalizers) {
		return false
	}
	return s.spec.OwnsStatus && !s.spec.Adopts || equality.Semantic.DeepEqual(before.Status.LoadBalancer, now.Status.LoadBalancer)
}

// edited reports whether the Service's owner has changed its spec or its annotations, or has deleted it.
func edited(before, after *v1.Service) bool {
	return !maps.Equal(ownersAnnotations(before), ownersAnnotations(after)) || !equality.Semantic.DeepEqual(before.Spec, after.Spec) ||
		!before.DeletionTimestamp.Equal(after.DeletionTimestamp)
}

// ownersAnnotations leaves out those that the agent writes.
func ownersAnnotations(s *v1.Service) map[string]string {
	annotations := maps.Clone(s.Annotations)
	delete(annotations, keys.AcceleratorDNSName)
	delete(annotations, keys.AcceleratorAddresses)
	return annotations
}

// schedule sets when the Service is next compared with AWS.
func (s *serviceSync) schedule() {
	state, now, period := s.state, time.Now(), s.cfg.ResyncPeriod
	if s.scope == statusOnly && !s.failed {
		return
	}
	wait := period
	if state.seen == nil {
		wait = period/2 + rand.N(period/2) // spreads out the Services of a new leader
	}
	if slices.ContainsFunc(s.problems, func(p report.Refusal) bool { return p.Reason == accessDenied }) {
		state.fullResyncDue = now // Nothing tells of a right that is granted, so each resync tries again.
	} else if s.scope == everything {
		state.fullResyncDue = now.Add(time.Duration(fullResyncPeriods * float64(period)))
	}
	if s.failed {
		s.result.RetryWithin(state.awsRetry.Fail(nil, period))
	} else {
		state.awsRetry = wake.Backoff{}
	}
	if state.unfinished = s.result.RetryAfter > 0; state.unfinished {
		wait = min(s.result.RetryAfter, period)
	}
	state.seen, state.claim, state.due = s.service.stored, s.spec.Claim, now.Add(wait)
}
