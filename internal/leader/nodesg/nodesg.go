// Package nodesg lets the cluster's load balancers reach the node ports.
//
// Every load balancer carries one shared security group, and each of the nodes'
// security groups gets rules that admit it. So the number of rules does not grow
// with the number of Services. A rule goes again once no load balancer that
// carries the shared group uses its ports, whoever owns that load balancer now.
package nodesg

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// closeDelay is how long a rule stays after the last node or load balancer that used it has gone.
// It covers the default draining time, the lag of AWS's reads, and a new leader's first look at the nodes.
const closeDelay = 5 * time.Minute

// Survey is what the account looked like. It is never changed.
type Survey struct {
	Began         time.Time
	Groups        securitygroup.Groups
	LoadBalancers []LoadBalancer
}

// LoadBalancer is any load balancer of the account.
type LoadBalancer struct {
	ARN            string
	SecurityGroups []string
	// Reaches holds the ports that it reaches on its targets. See [PortsReached].
	Reaches []securitygroup.Permission
	// HasPods is true if it sends to pods, whose ports and interfaces no survey shows.
	HasPods bool
}

// Config is what a [Manager] works with.
type Config struct {
	EC2     *ec2.Client
	Cluster keys.Cluster
	// SharedName is the name of the shared group.
	SharedName string
	// DefaultTags go on the shared group, and on each rule when it is made.
	DefaultTags map[string]string
	// Latest returns the newest survey. There must be one before any method is called.
	Latest func() *Survey
}

// Manager keeps the shared group and the node rules. It is safe for concurrent use.
type Manager struct {
	cfg Config

	// turn is held from planning a change to the end of applying it. It guards the next four.
	turn *semaphore.Weighted
	// wanted holds the ports that each owner last asked for. No survey shows them until the owner has listeners.
	wanted      map[string][]securitygroup.Permission
	followed    Nodes // as last given to [Manager.FollowNodes]
	emptyGroups unusedSince[string]
	unusedPorts unusedSince[securitygroup.Permission]

	mu sync.Mutex
	// written holds groups as our writes left them: the shared one by name, and the nodes' by ID.
	written settle.Writes[string, *securitygroup.Group]
	// revoked holds the rules that those writes took away.
	revoked settle.Writes[groupRule, bool]
	// deleted holds the ARNs of the load balancers that the agent has deleted.
	deleted settle.Writes[string, bool]
}

type groupRule struct {
	group string
	securitygroup.Permission
}

// New returns a Manager. It makes no call.
func New(cfg Config) *Manager {
	return &Manager{
		cfg: cfg, turn: semaphore.NewWeighted(1), wanted: map[string][]securitygroup.Permission{},
		emptyGroups: unusedSince[string]{}, unusedPorts: unusedSince[securitygroup.Permission]{},
	}
}

// LoadBalancerDeleted tells m of a deletion that the next surveys may not show.
func (m *Manager) LoadBalancerDeleted(arn string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.deleted.Put(arn, true)
}

// inTurn calls change while no other change of the shared group or the rules is under way.
func (m *Manager) inTurn(ctx context.Context, run *reconcile.Run, change func() bool) bool {
	if err := m.turn.Acquire(ctx, 1); err != nil {
		run.Fail(err)
		return false
	}
	defer m.turn.Release(1)
	return change()
}

// Open makes the shared group, and lets it reach ports on the nodes for owner.
// It reports whether the run may go on.
func (m *Manager) Open(ctx context.Context, run *reconcile.Run, owner string, ports []securitygroup.Permission, nodes Nodes) bool {
	return m.inTurn(ctx, run, func() bool {
		m.want(owner, ports)
		return m.open(ctx, run, ports, nodes)
	})
}

func (m *Manager) want(owner string, ports []securitygroup.Permission) {
	m.wanted[owner] = ports
	maps.DeleteFunc(m.unusedPorts, func(p securitygroup.Permission, _ time.Time) bool { return overlapsAny(p, ports) })
}

// FollowNodes gives the groups of new nodes the rules that the other nodes have, and opens the pods' ports.
// [Manager.Open] does that too, but is not called for a Service that is refused, which must still serve.
func (m *Manager) FollowNodes(ctx context.Context, run *reconcile.Run, nodes Nodes) {
	m.inTurn(ctx, run, func() bool {
		view := m.View()
		ports := view.openPorts()
		if m.followed = nodes; view.Shared != nil {
			ports = Fold(append(ports, nodes.PodPorts...))
		}
		return len(ports) > 0 && m.open(ctx, run, ports, nodes)
	})
}

func (m *Manager) open(ctx context.Context, run *reconcile.Run, ports []securitygroup.Permission, nodes Nodes) bool {
	view := m.View()
	groups, warnings := view.nodeGroups(nodes, Inherited{})
	run.Warn(warnings...)
	kind := &rulesKind{manager: m, groups: groups, ports: ports, makesShared: true}
	if slices.ContainsFunc(groups, func(id string) bool { return view.Groups[id] == nil }) {
		run.RetryWithin(settle.Window) // it may be too new to be listed
	}
	if nodes.Complete && len(groups) > 0 && view.knowsPods(nodes) {
		empty := m.emptyGroups.overdue(view.groupsWithRules().Delete(groups...), time.Now())
		kind.unwanted = func(group string, _ securitygroup.Rule) bool { return empty.Has(group) }
	}
	return run.Apply(ctx, kind)
}

// Watch returns a test of whether the latest survey lacks a rule that [Manager.Open] has made. It makes no call.
func (m *Manager) Watch(ports []securitygroup.Permission, nodes Nodes) (lacksRule func() bool) {
	groups, _ := m.View().nodeGroups(nodes, Inherited{})
	return watch(func(p *reconcile.Plan) {
		(&rulesKind{manager: m, view: m.View(), groups: groups, ports: ports, makesShared: true}).Plan(p)
	})
}

func watch(plan func(*reconcile.Plan)) (lacksRule func() bool) {
	lacksRule = func() bool {
		var p reconcile.Plan
		plan(&p)
		return len(p.Steps) > 0
	}
	if lacksRule() { // The run has failed, and has a retry of its own.
		return func() bool { return false }
	}
	return lacksRule
}

// CloseUnused removes the rules that no survey has shown a use for in a while.
// stillWants tells whether an owner that once called [Manager.Open] still counts.
func (m *Manager) CloseUnused(ctx context.Context, run *reconcile.Run, stillWants func(owner string) bool) {
	m.inTurn(ctx, run, func() bool {
		maps.DeleteFunc(m.wanted, func(owner string, _ []securitygroup.Permission) bool { return !stillWants(owner) })
		view := m.View()
		wanted := slices.Concat(append(slices.Collect(maps.Values(m.wanted)), m.followed.PodPorts)...)
		overdue := m.unusedPorts.overdue(view.unused(wanted).Union(view.unusedAdopted(wanted)), view.began)
		if !view.knowsPods(m.followed) {
			maps.DeleteFunc(overdue, func(p securitygroup.Permission, _ sets.Empty) bool { return p.From == p.To })
		}
		return run.Apply(ctx, &rulesKind{
			manager: m, unusedAdopted: overdue, unwanted: func(_ string, r securitygroup.Rule) bool { return overdue.Has(r.Permission) },
		})
	})
}

// Claims is what the caller of [Manager.Leave] knows of who needs the shared group.
type Claims struct {
	// Others reports whether another owner has the group, or is about to get it.
	Others func() bool
	// Except holds the ARNs of load balancers that do not count.
	Except []string
	// Drop, if set, withdraws the caller's own claim.
	Drop func() error
}

// Leave removes the shared group and its rules unless something still needs them,
// and then drops the caller's claim. Both happen in one turn: of two owners that
// go together, the second must see that it is the last.
func (m *Manager) Leave(ctx context.Context, run *reconcile.Run, claims Claims) {
	m.inTurn(ctx, run, func() bool {
		carried := slices.ContainsFunc(m.View().carriers, func(lb LoadBalancer) bool { return !slices.Contains(claims.Except, lb.ARN) })
		if !carried && !claims.Others() {
			run.Delete(ctx, &rulesKind{manager: m})
		}
		if run.Done() && claims.Drop != nil {
			run.Fail(claims.Drop())
		}
		return true
	})
}

// unusedSince holds when each of some things was first seen to be unused.
type unusedSince[K comparable] map[K]time.Time

// overdue takes in what was unused at a time, and returns what had then been so for closeDelay.
func (u unusedSince[K]) overdue(unused sets.Set[K], at time.Time) sets.Set[K] {
	maps.DeleteFunc(u, func(key K, _ time.Time) bool { return !unused.Has(key) })
	overdue := sets.New[K]()
	for key := range unused {
		if since, known := u[key]; !known {
			u[key] = time.Now()
		} else if at.Sub(since) >= closeDelay {
			overdue.Insert(key)
		}
	}
	return overdue
}
