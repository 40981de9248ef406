package lbsync

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// group is a bound target group. It has a reader (read.go) and a writer
// (write.go) of its own, so that trouble with one group holds up no other.
type group struct {
	*common
	registry *registry
	nodes    *nodeTracker
	arn      string // never changes, so it may be read without the lock

	// The registry sets these.
	bindingRecord
	service  *service
	balancer *balancer
	// preparing holds the writer back until [Service.Prepare] has returned.
	preparing bool
	// stop ends the reader and the writer, and removed is true once they should end.
	stop    context.CancelFunc
	removed bool

	view  view
	tally tally
	// gone is true while AWS says that the group does not exist. It can say so of a
	// new group too, so surelyGone is set only a [settle.Window] after goneSince.
	gone, surelyGone bool
	goneSince        settle.Write
	// existed is when the agent first knew of the group. deleted is true if it is gone
	// by the answer to a write, or to a read that cannot be from before that time.
	existed settle.Write
	deleted bool

	// The reader's state.
	wakeReader wake.Signal
	reads      wake.Backoff
	// readDue is when the next resync is due, and urgentDue when a read is due that something waits for.
	readDue, urgentDue time.Time
	// readGap is the time between the last two reads, for a metric.
	readGap time.Duration
	// hurryRead makes a resync that is waiting for its turn urgent.
	hurryRead func()
	// resyncWaits is true while there is such a resync.
	resyncWaits bool
	// earlyDue is when the next early read is due, or zero. They back off from changedAt.
	earlyDue, changedAt time.Time

	// The writer's state.
	wakeWriter wake.Signal
	desired    *desiredTargets // nil when it is out of date
	plan       plan
	planned    bool
	writes     [2]writeState // by direction
	pruning    wake.Backoff
	// cleared holds, sorted, the deregistrations whose turn has come, since the registrations that were planned with them are made.
	cleared []Target
	// inStep is true once the group has matched its plan since its binding last changed.
	inStep bool
	// behindSince is when the group fell behind its plan, and drifted counts the
	// targets that someone else has changed since then. Both are for metrics.
	behindSince time.Time
	drifted     int

	// requeue and requeueRead are set while the writer or the reader waits for the
	// rate limiter. They end that wait, so that it can start again with a higher priority.
	requeue, requeueRead func()
}

// ownPorts returns the ports on which a recorded node is a target of ours. In a
// provisioned group that is any port: after a restore of etcd, the record lacks
// the node ports that the Service has had since the snapshot.
func (g *group) ownPorts() []int32 {
	if g.Provisioned && !g.Unmanaged {
		return append(g.ports(), g.view.ports...)
	}
	return g.ports()
}

func (reg *registry) newGroup(arn string) *group {
	return &group{
		common: reg.common, registry: reg, nodes: reg.nodes, arn: arn, existed: settle.Now(),
		view:       view{writes: map[Target]write{}, routed: sets.New[netip.Addr]()},
		writes:     [2]writeState{{refused: map[Target]*wake.Backoff{}}, {refused: map[Target]*wake.Backoff{}}},
		wakeReader: wake.NewSignal(), wakeWriter: wake.NewSignal(),
		hurryRead: func() {},
	}
}

// beyondReach reports whether no write to g is worth trying. Unbinding drops the record that
// explains our targets, so it does not take a stale read's word that the group is gone.
func (g *group) beyondReach() bool { return g.gone && (g.deleted || g.Provisioned || !g.Unbound) }

// planInput gathers what decides g's targets.
func (g *group) planInput() *planInput {
	return &planInput{
		now: time.Now(), index: &g.nodes.index,
		policy: g.service.policy, pods: g.service.pods, lingerUntil: g.service.lingerUntil,
		binding: g.Binding, ports: g.ownPorts(), unbound: g.Unbound, have: g.view.have, inDoubt: g.view.inDoubt(),
		supply: g.service.supply, claims: g.registry.claims.of(g.service.name),
	}
}

// currentDesired returns g's desired targets. They are cached, because the other groups of the
// load balancer need them to work out their shares of the quota.
func (g *group) currentDesired() *desiredTargets {
	if g.desired.outOfDate() {
		g.desired = new(g.planInput().desired())
	}
	return g.desired
}

// refreshPlan brings g.plan up to date.
func (g *group) refreshPlan() {
	g.metrics.plans.Inc()
	in := g.planInput()
	if g.desired.outOfDate() {
		g.desired = new(in.desired())
	}
	g.plan, g.planned = in.plan(*g.desired, g.balancer.shareOf(g)), true
}

// replan has g's writer work out the desired targets again.
func (g *group) replan() {
	g.desired = nil
	g.wakeWriter.Kick()
}

// unaffectedBy reports whether a change of these Nodes cannot alter g's targets. That is so if g
// holds exactly the nodes that run its Service's pods, and these are not among them. It spares a
// large cluster from planning every group for every Node that joins.
// To a group of pods only their own nodes matter.
func (g *group) unaffectedBy(nodes []string) bool {
	if g.hasLeftovers() { // Pruning them waits until EC2 has confirmed every Node.
		return false
	}
	if !g.HoldsNodes() {
		return g.desired != nil && (g.service.supply == nil || !g.service.supply.nodes.HasAny(nodes...))
	}
	p := g.plan
	atRest := g.inStep && p.done()
	onlyMembers := p.members > 0 && p.wanted == p.members && len(g.view.have) == p.members && !p.capped
	return g.service.policy.EndpointsOnly && atRest && onlyMembers && g.desired != nil &&
		!slices.ContainsFunc(nodes, func(name string) bool { _, hasPods := g.service.pods[name]; return hasPods })
}

// raisePriority moves g ahead in the rate limiter's queue if it now has a target to deregister. A
// departed one loses traffic for as long as it is registered, so departures go first.
func (g *group) raisePriority() {
	if g.requeueRead != nil && g.view.have == nil && g.lostPodNode() {
		g.requeueRead()
	}
	if g.requeue == nil {
		return
	}
	if g.refreshPlan(); len(g.plan.deregister) > 0 {
		g.requeue()
	}
}
