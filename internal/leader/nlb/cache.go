package nlb

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// ownerCache is what the Manager keeps of an owner between runs. Losing it costs only time.
// The members of a shared load balancer keep only their request, their last create and their test here, and use its cache for the rest.
type ownerCache struct {
	history reconcile.History
	// observed is the state as our own writes left it. Reads may not show those
	// writes yet, so it is kept until a survey begins a full window after the last one.
	observed *observed
	// request is what the last run was asked for.
	request request
	// listenerTags holds the tags of our listeners by ARN, which spares reading them again.
	listenerTags map[string]map[string]string
	// drainedAt holds, by ARN, when each group that has lost its listener may be deleted.
	drainedAt map[string]time.Time

	// mu guards failedWrites, which holds the last for each port. Steps run in parallel.
	mu           sync.Mutex
	failedWrites map[int32]settle.Write

	// The Manager's lock guards the rest, which [Manager.Sweep] reads.

	lastWrite settle.Write
	// changed, if set, tests whether a survey shows a change that the owner must look at.
	changed func(*survey) bool
}

type request struct {
	spec  Spec // zero for a deletion
	nodes string
}

func (m *Manager) cacheOf(owner Owner) *ownerCache {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.owners[owner] == nil {
		m.owners[owner] = &ownerCache{drainedAt: map[string]time.Time{}, failedWrites: map[int32]settle.Write{}}
	}
	return m.owners[owner]
}

// Forget drops what the Manager has in memory of an owner, which it is to leave alone from now on.
func (m *Manager) Forget(owner Owner) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.owners, owner)
}

// observeFor is observe for a run. Anything new that it is asked deserves a new survey.
func (m *Manager) observeFor(ctx context.Context, run *reconcile.Run, s *stack, asked request) error {
	asked.spec.Share.Members, asked.spec.Share.Began = nil, time.Time{}
	own := m.cacheOf(s.desired.owner)
	if err := m.observe(ctx, s, !reflect.DeepEqual(asked, own.request)); err != nil {
		return err
	}
	own.request, run.MayLag = asked, s.observed.mayLag
	if !s.desired.shared() { // The other members have yet to compare theirs.
		s.observed.mayLag = false
	}
	return nil
}

// observe sets s.account and s.observed.
func (m *Manager) observe(ctx context.Context, s *stack, anew bool) (err error) {
	c, d := s.cache, s.desired
	switch anew = anew || c.observed == nil; {
	case c.history.Outdated || anew && !d.shared():
		s.account, err = m.surveyor.fresh(ctx)
	case anew:
		s.account, err = m.surveyor.since(ctx, d.Share.Began)
	default:
		s.account, err = m.surveyor.since(ctx, m.oldestUsefulSurvey(c))
	}
	if err != nil {
		return err
	}
	settled := c.history.LastWrite.ShownBy(s.account.Began)
	if c.observed == nil || c.history.Outdated || settled && !c.observed.readAt.Equal(s.account.Began) {
		names := slices.Concat(m.record(d.owner).resourceNames(), d.resourceNames(), d.adopted, s.whole.resourceNames())
		owners := []Owner{d.owner, d.ofWhole().owner}
		for name, theirs := range s.neighbours { // By name too, since the tags on record may be from before an adoption.
			owners, names = append(owners, ServiceOwner(name)), append(names, theirs.Groups...)
		}
		if s.account, err = m.surveyor.confirmTags(ctx, s.account, names, owners...); err != nil {
			return err
		}
		// On a shared load balancer the tags change with the holder. And a create may have
		// returned a listener that a stale read hid, which keeps the tags that it had.
		if c.keepListenerTags(); d.shared() || c.observed != nil && !m.lastCreate(c).ShownBy(c.observed.readAt) {
			c.listenerTags = nil
		}
		c.observed = s.account.observedOf(d.identity, keys.Ours)
		c.observed.mayLag = !settled
	}
	if c.history.Outdated, s.observed = false, c.observed; d.shared() {
		s.observed.turnTo(d.identity)
		s.judgeListeners()
	}
	for _, g := range s.observed.groups {
		g.health = nil
	}
	return nil
}

// oldestUsefulSurvey lets a recent survey serve, unless a newer one would confirm a write.
func (m *Manager) oldestUsefulSurvey(c *ownerCache) time.Time {
	since := time.Now().Add(-m.cfg.ResyncPeriod)
	for _, write := range []settle.Write{c.history.LastWrite, m.lastCreate(c)} {
		if write.Left() == 0 && write.Settled().After(since) {
			since = write.Settled()
		}
	}
	return since
}

// lastCreate counts the last leader's too, which may have come just before this one started.
func (m *Manager) lastCreate(c *ownerCache) settle.Write {
	return c.history.LastCreate.Later(m.started)
}

func (c *ownerCache) keepListenerTags() {
	if c.observed == nil || c.observed.listeners() == nil {
		return
	}
	c.listenerTags = map[string]map[string]string{}
	for _, l := range c.observed.listeners() {
		if l.holder != "" {
			c.listenerTags[l.arn] = l.tags
		}
	}
}

// mayBeHidden reports whether a recorded resource that was not observed may exist all the same.
func (m *Manager) mayBeHidden(s *stack, name string) bool {
	c := s.cache
	deleted := slices.ContainsFunc([]Kind{LoadBalancer, TargetGroup, SecurityGroup}, func(k Kind) bool { return c.history.Deleted(k.named(name)) })
	return name != "" && !deleted && !m.lastCreateOf(s, name).ShownBy(c.observed.readAt)
}

// lastCreateOf goes by a member's own creates for its groups, or a neighbour that keeps trying one would hold it up for ever.
func (m *Manager) lastCreateOf(s *stack, name string) settle.Write {
	if s.desired.shared() && s.lastCreate == s.cache.history.LastCreate && !slices.Contains(s.whole.resourceNames(), name) {
		return m.lastCreate(m.cacheOf(s.desired.owner))
	}
	return m.lastCreate(s.cache)
}

// proofOf is the wait for a survey that can show what may be hidden.
func (m *Manager) proofOf(s *stack, name string) reconcile.Wait {
	return reconcile.Wait{Until: "AWS shows whether " + name + " was made", Poll: max(m.lastCreateOf(s, name).Later(s.cache.history.LastWrite).Left(), time.Second)}
}
