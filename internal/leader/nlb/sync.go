package nlb

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// Sync brings an owner's load balancer as close to spec as it can be now.
// The result leaves out [Spec.Warnings], which the caller has without AWS.
func (m *Manager) Sync(ctx context.Context, spec Spec, nodes nodesg.Nodes, bind BindGroups) Result {
	s, run := m.begin(spec, bind)
	result := m.end(s, run.End(m.sync(ctx, run, s, nodes)), Updating)
	result.Open = s.desired.isOpen(s.observed)
	switch {
	case !s.observed.loadBalancer().active():
		result.State = Provisioning
	case result.Done() && len(s.desired.handed) > 0:
		result.State, result.Message = HandedOver, s.desired.handedOver()
	case result.Done():
		result.State, result.Message = Ready, fmt.Sprintf("NLB %s is %s and %s.", result.Hostname, spec.AddressType, s.desired.Scheme)
		if len(spec.Notes()) > 0 {
			result.Message += " `node-agent status` has notes on it."
		}
	}
	return result
}

// Delete removes what was made for an owner. It goes by tags alone, so it works
// whatever has become of the annotations. It calls bind, with no groups, once the load balancer is gone.
func (m *Manager) Delete(ctx context.Context, owner Owner, bind BindGroups) Result {
	s, run := m.begin(m.recordedSpec(owner, Share{}), bind)
	err := m.observeFor(ctx, run, s, request{})
	if err == nil && !m.recallMembership(ctx, run, s) {
		err = m.delete(ctx, run, s)
	}
	return m.endDeletion(s, run.End(err))
}

func (m *Manager) endDeletion(s *stack, outcome reconcile.Result) Result {
	result := m.end(s, outcome, Deleting)
	if result.Done() {
		result.RetryAfter = 0
	}
	return result
}

func (m *Manager) begin(spec Spec, bind BindGroups) (*stack, *reconcile.Run) {
	s := m.newStack(spec, bind)
	return s, m.cfg.Engine.Begin(&s.cache.history)
}

func (m *Manager) newStack(spec Spec, bind BindGroups) *stack {
	d, n := newDesired(spec, m.cfg.Cluster), m.neighbourhoodOf(spec)
	if spec.shared() {
		d.clientsGroup, d.sharedTags = n.whole.Adoption.SecurityGroup, m.cfg.DefaultTags
	}
	c := m.cacheOf(d.ofWhole().owner)
	s := &stack{aws: m.cfg.AWS, desired: d, neighbourhood: n, observed: cmp.Or(c.observed, &observed{}), cache: c, nodeRules: m.nodeRules, bind: bind}
	if s.lastCreate = c.history.LastCreate; !m.cfg.Engine.DryRun {
		s.inherited = m.started
	}
	return s
}

func (m *Manager) end(s *stack, outcome reconcile.Result, state State) Result {
	result := Result{Result: outcome, State: state, Message: "Waiting " + reconcile.Describe(outcome.Waits) + "."}
	if lb := s.observed.loadBalancer(); lb != nil {
		result.Hostname = lb.hostname
	}
	own := m.cacheOf(s.desired.owner)
	if s.cache.history.LastCreate != s.lastCreate {
		own.history.LastCreate = s.cache.history.LastCreate
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s.cache.lastWrite, own.lastWrite = s.cache.history.LastWrite, s.cache.history.LastWrite
	return result
}

func (m *Manager) sync(ctx context.Context, run *reconcile.Run, s *stack, nodes nodesg.Nodes) error {
	if err := m.prepare(ctx, run, s, nodes); err != nil {
		return err
	}
	d, key := s.desired, s.desired.owner.RecordKey()
	if earlier := cmp.Or(s.whole.LoadBalancer, d.recorded.LoadBalancer); s.observed.loadBalancer() == nil && earlier != d.name && m.mayBeHidden(s, earlier) {
		run.Await(m.proofOf(s, earlier))
		return nil
	}
	if err := m.recordWhole(ctx, s); err != nil {
		return err
	}
	sharedTags := slices.Collect(maps.Keys(m.cfg.DefaultTags))
	if err := m.cfg.Records.Put(ctx, key, d.record(s.observed).with(d.recorded).with(Record{SharedTags: sharedTags})); err != nil {
		return err
	}

	defer m.watch(s, nodes)
	// The record now says that the owner needs the shared group, which keeps others from removing it.
	if !m.openNodes(ctx, run, s, nodes) || !run.Apply(ctx, s.kinds()...) {
		return nil
	}
	if d.usesInherited() { // The rules that a listener's move has left without a use go only now.
		m.nodeRules.Admit(ctx, run, d.owner.RecordKey(), d.Adoption.NodeRules, s.nodeNeeds(), nodes)
	}
	m.nodeRules.KeepTags(ctx, run, d.recorded.SharedTags)
	if !s.observed.loadBalancer().active() {
		run.Await(provisioned)
	}
	if s.awaitHandOvers(run); !run.Done() {
		return nil
	}

	// What the Spec no longer names has been undone, so the record can let go of it.
	hidden := slices.DeleteFunc(slices.Clone(d.recorded.Groups), func(name string) bool { return !m.mayBeHidden(s, name) })
	var kept Record
	if !s.inherited.ShownBy(s.observed.readAt) { // But reads may not yet show a setting that the last leader made.
		kept = d.recorded
		kept.Groups, kept.Shared = nil, false
	}
	return m.cfg.Records.Put(ctx, key, d.record(s.observed).with(kept).with(Record{Groups: hidden, SharedTags: sharedTags}))
}

// openNodes lets the load balancer reach its targets, and reports whether the run may go on.
func (m *Manager) openNodes(ctx context.Context, run *reconcile.Run, s *stack, nodes nodesg.Nodes) bool {
	switch d := s.desired; {
	case d.usesShared():
		return m.nodeRules.Open(ctx, run, d.owner.RecordKey(), d.nodePorts(), nodes)
	case d.usesInherited():
		return m.nodeRules.Admit(ctx, run, d.owner.RecordKey(), d.Adoption.NodeRules, s.nodeNeeds(), nodes)
	}
	return true
}

// prepare observes, and refuses before any write whatever can be known to fail.
func (m *Manager) prepare(ctx context.Context, run *reconcile.Run, s *stack, nodes nodesg.Nodes) error {
	d := s.desired
	if err := d.Check(); err != nil {
		return err
	}
	if err := m.observeFor(ctx, run, s, request{d.Spec, nodes.Summary()}); err != nil {
		return err
	}
	if err := s.readStatus(ctx); err != nil {
		return err
	}
	if other := s.elsewhere(); other.Shared() && m.record(d.owner).Membership.Of == "" {
		return WouldMove(other.String(), d.Share.Owner.String())
	}
	d.recorded = s.sparingNeighbours(m.record(d.owner))
	asked := d.Scheme
	if err := d.resolve(s.account, s.observed); err != nil {
		return err
	}
	if d.Scheme != asked {
		run.Warn(report.Warn("SchemeKept", "the Service names no scheme, and the default, %s, applies only to new NLBs, so this one stays %s; say so with %sscheme: %[2]s",
			asked, d.Scheme, keys.AWSPrefix))
	}
	run.Warn(zoneWarnings(d.subnets, nodes.Instances)...)
	if err := (listenerKind{s}).Observe(ctx); err != nil {
		return err
	}
	if !d.shared() {
		return d.checkListenerLimit(s.observed)
	}
	s.vpc, d.recorded.Attributes = m.nodeRules.View(), nil
	s.settlePorts()
	return cmp.Or(d.checkListenerLimit(s.observed), s.checkNeighbours())
}

// delete removes all that was observed.
func (m *Manager) delete(ctx context.Context, run *reconcile.Run, s *stack) error {
	var going []string // A dry run deletes none of them.
	for _, lb := range s.observed.balancers {
		going = append(going, lb.arn)
	}
	// The nodes' rules may name the load balancer's own group, which EC2 keeps until they have gone.
	if !run.Apply(ctx, claimKind{s}) || !run.Delete(ctx, s.balancerKinds()...) || !m.nodeRules.Withdraw(ctx, run, s.desired.Adoption.NodeRules, going) ||
		!m.nodeRules.Withdraw(ctx, run, s.whole.Adoption.NodeRules, going) || !run.Delete(ctx, securityGroupKind{s}) || !run.Done() {
		return nil
	}
	key, record := s.desired.owner.RecordKey(), m.record(s.desired.owner)
	if !m.noneHidden(run, s, record) || !m.noneHidden(run, s, s.whole) || !m.nodeRules.DropTags(ctx, run, record.SharedTags) {
		return nil
	}
	gone := map[string]*Record{key: nil, s.desired.ofWhole().owner.RecordKey(): nil}
	m.nodeRules.Leave(ctx, run, nodesg.Claims{
		Except: going, Others: func() bool { return m.sharedByOthers(key) }, Drop: func() error { return m.cfg.Records.Write(ctx, gone) },
	})
	return nil
}

// noneHidden reports whether all that r names is sure to be gone. If not, it has the run wait.
func (m *Manager) noneHidden(run *reconcile.Run, s *stack, r Record) bool {
	for _, name := range r.resourceNames() {
		if m.mayBeHidden(s, name) {
			run.Await(m.proofOf(s, name))
			break
		}
	}
	return run.Done()
}

// sharedByOthers reports whether a record other than that of key says that its owner needs the shared group.
func (m *Manager) sharedByOthers(key string) bool {
	others := m.cfg.Records.All()
	delete(others, key)
	return slices.ContainsFunc(sortedValues(others), func(r Record) bool { return r.Shared })
}

// FollowNodes gives the security groups of new nodes the rules that the others have.
// It makes no call while the last survey shows nothing to do.
func (m *Manager) FollowNodes(ctx context.Context, nodes nodesg.Nodes) error {
	if !m.sharedByOthers("") {
		return nil
	}
	if m.surveyor.latest() == nil || !m.nodeRules.View().Knows(nodes) {
		if _, err := m.surveyor.fresh(ctx); err != nil {
			return err
		}
	}
	run := m.cfg.Engine.Begin(&reconcile.History{})
	m.nodeRules.FollowNodes(ctx, run, nodes)
	return run.Err()
}
