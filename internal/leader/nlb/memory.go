package nlb

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// memory is what the Manager keeps of a Service between calls. Losing it costs only time.
type memory struct {
	// have is believed over any survey that began within the consistency window of wroteAt.
	have    *state
	wroteAt time.Time
	// createdAt is when a create was last tried. Whatever its answer, it may have worked.
	createdAt time.Time
	// removed holds the names of the resources that this leader deleted.
	removed map[string]bool

	// asked is what the last call was about. Anything new deserves a new survey.
	asked request
	// contradicted is set when AWS's answer to a write shows that have is wrong.
	contradicted bool
	// stalls counts the calls in a row that AWS has made wait.
	stalls int

	// knownListeners holds the tags of our listeners by ARN, which spares reading them again.
	knownListeners map[string]map[string]string
	// drainedAt holds when each retired group may be deleted, by ARN.
	drainedAt map[string]time.Time
}

type request struct {
	spec      Spec // zero for a deletion
	footprint string
}

func newMemory() *memory {
	return &memory{removed: map[string]bool{}, drainedAt: map[string]time.Time{}}
}

func (m *Manager) memoryOf(service string) *memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.services[service] == nil {
		m.services[service] = newMemory()
	}
	return m.services[service]
}

// observe sets r.account and r.have.
func (r *run) observe(ctx context.Context, asked request) (err error) {
	if r.have == nil || r.contradicted || !reflect.DeepEqual(asked, r.asked) {
		r.account, err = r.surveyor.fresh(ctx)
	} else {
		// A recent survey serves, unless there is a write to confirm.
		now := time.Now()
		since := now.Add(-r.ResyncPeriod)
		for _, settled := range []time.Time{r.wroteAt.Add(settle.Window), r.absenceCountsFrom()} {
			if settled.After(since) && !settled.After(now) {
				since = settled
			}
		}
		r.account, err = r.surveyor.since(ctx, since)
	}
	if err != nil {
		return err
	}

	if r.have != nil && r.have.loadBalancer() != nil && r.have.loadBalancer().listeners != nil {
		r.knownListeners = map[string]map[string]string{}
		for _, l := range r.have.listeners() {
			if l.ours {
				r.knownListeners[l.arn] = l.tags
			}
		}
	}
	early := r.account.began.Before(r.wroteAt.Add(settle.Window))
	if r.have == nil || r.contradicted || !early && !r.have.readAt.Equal(r.account.began) {
		record := r.record(r.service)
		names := slices.Concat(record.Groups, []string{record.LoadBalancer}, asked.spec.resourceNames(r.names()))
		if r.account, err = r.confirmTags(ctx, r.account, r.service, names); err != nil {
			return err
		}
		r.have = r.account.stateOf(r.Cluster, r.service, keys.Ours)
		r.mayLag = early
	}
	r.asked, r.contradicted = asked, false
	for _, g := range r.have.groups {
		g.health = nil
	}
	return nil
}

// resourceNames returns the names of the load balancer and the target groups that s asks for.
func (s Spec) resourceNames(derived names) []string {
	all := []string{s.Name, derived.loadBalancer()}
	for _, l := range s.listeners() {
		for _, g := range l.groups {
			all = append(all, derived.targetGroup(l.port.Number, g))
		}
	}
	return all
}

// absenceCountsFrom returns when a survey must have begun to prove that a
// recorded resource does not exist. The last leader may have made it just before this one started.
func (r *run) absenceCountsFrom() time.Time {
	if r.createdAt.After(r.started) {
		return r.createdAt.Add(settle.Window)
	}
	return r.started.Add(settle.Window)
}

// mayBeHidden reports whether a recorded resource that the state lacks may exist all the same.
func (r *run) mayBeHidden(name string) bool {
	return name != "" && !r.removed[name] && r.have.readAt.Before(r.absenceCountsFrom())
}

// awaitProof asks to come back when a survey can show what may be hidden.
func (r *run) awaitProof(name string) {
	r.awaiting = append(r.awaiting, "AWS shows whether "+name+" was made")
	r.lookAgain(max(time.Until(r.absenceCountsFrom()), time.Until(r.wroteAt.Add(settle.Window)), time.Second))
}
