package service

import (
	"context"
	"maps"
	"math/rand/v2"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// resourcePeriods is how many resync periods must pass before a resync looks at
// all of the load balancer too: every fourth one does. What cuts traffic shows
// sooner, in the survey. No survey shows an accelerator, so its Service always looks.
const resourcePeriods = 3.5

// depth is how much of AWS a pass looks at.
type depth int

const (
	statusOnly depth = iota
	targetGroups
	everything
)

// memory is what one pass over a Service leaves for the next. None of it is
// needed after a restart.
type memory struct {
	// forced, hurry and abandon are guarded by the Controller's lock; the rest belongs to the pass.
	forced bool
	hurry  func() // ends the idle pacing of a resync that is under way
	// abandon, if set, ends a resync that is under way, since an edit has made it pointless.
	abandon func()

	seen                *v1.Service // as it was at the last look at AWS
	due, resourcesDue   time.Time
	unfinished          bool // due is for a retry or a wait, not a resync
	failures, unwritten int  // passes in a row that met a passing error in AWS, and in writing the Service
	targetsState        lbsync.State

	// targetsErr is why the last look refused the bound groups, or failed.
	targetsErr error
	// attributes are those last accepted, by group ARN.
	attributes map[string]map[string]string
	written    recentWrites
	// tags holds those of accepted groups, until the next look at everything.
	tags map[string]map[string]string
	// balancer is the bound groups' load balancer.
	balancer namedBalancer
	warned   map[report.Warning]bool
}

// sync makes one pass over a Service, and returns when the next is due.
func (c *Controller) sync(ctx context.Context, name types.NamespacedName) (next time.Time) {
	var object *v1.Service
	if obj, exists, _ := c.services.GetByKey(name.String()); exists {
		object, _ = obj.(*v1.Service)
	}
	c.mu.Lock()
	m := c.memory[name]
	if m == nil || object != nil && m.seen != nil && m.seen.UID != object.UID {
		m = &memory{}
		c.memory[name] = m
	}
	idleCtx, hurry := awsapi.Background(ctx)
	idleCtx, abandon := context.WithCancel(idleCtx)
	defer abandon()
	forced := m.forced
	m.forced, m.hurry, m.abandon = false, hurry, abandon
	c.mu.Unlock()

	p := c.newPass(name, object, m)
	if idle := p.chooseDepth(forced); !idle {
		p.run(ctx)
	} else if p.run(idleCtx); idleCtx.Err() != nil {
		return time.Now()
	}
	err := p.flush(ctx)
	if ctx.Err() != nil {
		return time.Time{}
	}
	p.emitWarnings(ctx)
	p.schedule()
	if err != nil {
		klog.FromContext(ctx).Error(err, "Could not update the Service")
		// What the pass found is lost with the write, so the next one looks again.
		m.unwritten++
		m.due, m.unfinished = time.Now().Add(p.backoff(m.unwritten)), true
		return m.due
	}
	m.unwritten = 0
	if !p.involved() && !m.unfinished {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(m.warned) == 0 {
			delete(c.memory, name)
		}
		return time.Time{}
	}
	return m.due
}

// chooseDepth reports whether the pass is only a resync.
func (p *pass) chooseDepth(forced bool) (idle bool) {
	m, now := p.memory, time.Now()
	state := p.cfg.Targets.Status(p.name).State
	// A group that has gone may have been replaced, and one that has let go may end a teardown.
	groupWent := state != m.targetsState && (state == lbsync.GroupGone || state == lbsync.Unbound)
	m.targetsState = state
	switch {
	case forced, groupWent, !p.sameRequest(m.seen), m.unfinished && !now.Before(m.due):
		p.depth = everything
		return false
	case now.Before(m.due):
		p.depth = statusOnly
		return false
	case now.Before(m.resourcesDue) && !p.spec.Accelerates:
		p.depth = targetGroups
	default:
		p.depth = everything
	}
	return true
}

// sameRequest reports whether the Service asks for what it did in before. What
// the agent wrote itself does not count.
func (p *pass) sameRequest(before *v1.Service) bool {
	now := p.stored
	if before == nil || now == nil {
		return false
	}
	return !edited(before, now) && p.spec.Claim == p.parse(before).Claim &&
		(p.spec.OwnsStatus || equality.Semantic.DeepEqual(before.Status.LoadBalancer, now.Status.LoadBalancer))
}

// edited reports whether the Service's owner has changed its spec or its annotations, or has deleted it.
func edited(before, after *v1.Service) bool {
	asked := func(s *v1.Service) map[string]string {
		annotations := maps.Clone(s.Annotations)
		delete(annotations, keys.AcceleratorDNSName)
		delete(annotations, keys.AcceleratorAddresses)
		return annotations
	}
	return !maps.Equal(asked(before), asked(after)) || !equality.Semantic.DeepEqual(before.Spec, after.Spec) ||
		!before.DeletionTimestamp.Equal(after.DeletionTimestamp)
}

// schedule sets when the Service is next compared with AWS.
func (p *pass) schedule() {
	m, now, period := p.memory, time.Now(), p.cfg.ResyncPeriod
	if p.depth == statusOnly && !p.failed {
		return
	}
	wait := period
	if m.seen == nil {
		wait = period/2 + rand.N(period/2) // spreads out the Services of a new leader
	}
	if p.depth == everything {
		m.resourcesDue = now.Add(time.Duration(resourcePeriods * float64(period)))
	}
	if m.failures++; !p.failed {
		m.failures = 0
	} else {
		p.retryAfter(p.backoff(m.failures))
	}
	if m.seen, m.unfinished = p.stored, p.retry > 0; m.unfinished {
		wait = min(p.retry, period)
	}
	m.due = now.Add(wait)
}

func (p *pass) backoff(failures int) time.Duration {
	return min(time.Second/2<<min(failures, 20), p.cfg.ResyncPeriod)
}

// retryAfter has everything looked at again within d, unless that is zero.
func (p *pass) retryAfter(d time.Duration) {
	if d > 0 && (p.retry == 0 || d < p.retry) {
		p.retry = d
	}
}
