package nlb

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/keys"
)

// closeDelay is how long a node rule stays after the last node or load balancer that used it has gone.
// It covers the default draining time, and a new leader's first look at the nodes.
const closeDelay = 5 * time.Minute

// shared is what all Services have in common: one security group on every load
// balancer, and the rules on the nodes' groups that admit it.
type shared struct {
	// turn is held from planning a change to the end of applying it.
	turn *semaphore.Weighted
	// unusedSince, which turn guards, holds the groups that have our rules and no node.
	unusedSince map[string]time.Time
	// wanted and portsUnusedSince, which turn guards too, hold the node ports that
	// each Service last asked for, and what our rules admit that nothing uses.
	wanted           map[string][]permission
	portsUnusedSince map[permission]time.Time

	cluster keys.Cluster
	period  time.Duration

	mu sync.Mutex
	// writes overlay a survey that may be too early to show them. The key is the one in the action.
	writes map[string]write
	// gone holds when load balancers were deleted, by ARN, since a survey may still show them.
	gone map[string]time.Time
}

type write struct {
	group *securityGroup // nil if it was deleted
	at    time.Time
}

func newShared(cluster keys.Cluster, period time.Duration) *shared {
	return &shared{
		turn: semaphore.NewWeighted(1), cluster: cluster, period: period,
		unusedSince: map[string]time.Time{}, writes: map[string]write{}, gone: map[string]time.Time{},
		wanted: map[string][]permission{}, portsUnusedSince: map[permission]time.Time{},
	}
}

func (s *shared) name() string { return names{cluster: s.cluster.Name}.sharedGroup() }

func (s *shared) wrote(key string, g *securityGroup) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writes[key] = write{g, time.Now()}
}

// distrust drops what is remembered of a group, which AWS has contradicted.
func (s *shared) distrust(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.writes, key)
}

func (s *shared) letGo(arn string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gone[arn] = time.Now()
}

// view returns the security groups of account, with the writes that it may have missed.
func (s *shared) view(account *survey) firewalls {
	s.mu.Lock()
	defer s.mu.Unlock()
	shown := func(at time.Time) bool { return !account.began.Before(at.Add(s.period)) }
	maps.DeleteFunc(s.writes, func(_ string, w write) bool { return shown(w.at) })
	maps.DeleteFunc(s.gone, func(_ string, at time.Time) bool { return shown(at) })

	f := firewalls{cluster: s.cluster, account: account, groups: maps.Clone(account.securityGroups)}
	if g := groupNamed(f.groups, s.name()); g != nil && s.cluster.Owns(g.tags, "") == keys.Ours {
		f.shared = g
	}
	for key, w := range s.writes {
		if key == s.name() {
			f.shared = w.group
		} else {
			f.groups[key] = w.group
		}
	}
	return f
}

func (s *shared) lookup(account *survey, key string) *securityGroup {
	f := s.view(account)
	if key == s.name() {
		return f.shared
	}
	return f.groups[key]
}

// attached reports whether a load balancer in account has the shared group id. Those of except do not count.
func (s *shared) attached(account *survey, id string, except ...string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, lb := range account.balancers {
		if _, gone := s.gone[lb.arn]; !gone && slices.Contains(lb.securityGroups, id) && !slices.Contains(except, lb.arn) {
			return true
		}
	}
	return false
}

// abandoned returns the groups that have had our rules and no node for closeDelay.
func (s *shared) abandoned(f firewalls, chosen map[string]bool) []string {
	unused := slices.DeleteFunc(f.opened(), func(id string) bool { return chosen[id] })
	maps.DeleteFunc(s.unusedSince, func(id string, _ time.Time) bool { return !slices.Contains(unused, id) })
	for _, id := range unused {
		if s.unusedSince[id].IsZero() {
			s.unusedSince[id] = time.Now()
		}
	}
	return slices.DeleteFunc(unused, func(id string) bool { return time.Since(s.unusedSince[id]) < closeDelay })
}

// openNodePorts lets the Service's load balancer reach the nodes. The Service's
// Record must say Shared by now, which keeps others from removing the group.
func (r *run) openNodePorts(ctx context.Context, nodes Nodes, needed []permission) error {
	if err := r.shared.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.shared.turn.Release(1)
	view := func() firewalls { return r.shared.view(r.surveyor.latest()) }
	if r.want != nil {
		r.shared.want(r.service, needed)
	}
	chosen, warnings := view().nodeGroups(nodes.Instances)
	r.warnings = append(r.warnings, warnings...)
	err := r.converge(ctx, func(contested map[drift.Setting]bool) (plan, error) {
		if f := view(); f.shared != nil || r.want != nil {
			return f.planOpen(chosen, needed, contested), nil
		}
		return plan{}, nil // only a Service makes the shared group
	})
	for id := range chosen {
		if view().groups[id] == nil {
			r.lookAgain(r.ResyncPeriod)
		}
	}
	if err != nil || !nodes.Complete || len(chosen) == 0 {
		return err
	}
	abandoned := r.shared.abandoned(view(), chosen)
	err = r.closeRules(ctx, func(id string, _ rule) bool { return slices.Contains(abandoned, id) })
	for _, id := range abandoned {
		r.Drift.Forget("security group " + id)
	}
	return err
}

// FollowNodes gives the groups of new nodes the rules that the others have. A
// sync does that too, but a Service that is refused has no sync and must still serve.
// It makes no call while the last survey shows nothing to do.
func (m *Manager) FollowNodes(ctx context.Context, nodes Nodes) error {
	if !slices.ContainsFunc(sortedValues(m.Records.All()), func(r Record) bool { return r.Shared }) {
		return nil
	}
	account := m.surveyor.latest()
	if account == nil || !account.knows(nodes.Instances) {
		var err error
		if account, err = m.surveyor.fresh(ctx); err != nil {
			return err
		}
	}
	needed := m.shared.view(account).openPorts()
	if len(needed) == 0 {
		return nil
	}
	r := &run{Manager: m, memory: newMemory()}
	_, err := r.result("", r.openNodePorts(ctx, nodes, needed))
	return err
}

// othersShare reports whether anything but the Service may need the shared group.
func (r *run) othersShare(account *survey, f firewalls, except ...string) bool {
	for key, record := range r.Records.All() {
		if record.Shared && key != RecordKey(r.service) {
			return true
		}
	}
	return f.shared != nil && r.shared.attached(account, f.shared.id, except...)
}

// leaveShared removes the shared group if the Service was the last to need it,
// and calls done unless that is still under way. Both happen in one turn: of
// two Services that go together, the second must see that it is the last.
func (r *run) leaveShared(ctx context.Context, done func() error) error {
	if err := r.shared.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.shared.turn.Release(1)
	view := func() firewalls { return r.shared.view(r.surveyor.latest()) }
	if f := view(); !r.othersShare(r.surveyor.latest(), f) {
		err := r.converge(ctx, func(map[drift.Setting]bool) (plan, error) { return view().planRemove(), nil })
		for _, id := range f.opened() {
			r.Drift.Forget("security group " + id)
		}
		if err != nil || !r.finished() {
			return err
		}
	}
	return done()
}
