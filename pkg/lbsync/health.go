package lbsync

import (
	"maps"
	"slices"
	"unique"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
)

// HealthState is what the load balancer makes of a registered target.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/APIReference/API_TargetHealth.html
type HealthState string

// The health states.
const (
	Healthy HealthState = "healthy"
	// Unhealthy includes AWS's "unhealthy.draining" and "unavailable".
	Unhealthy HealthState = "unhealthy"
	// Initial includes a target that we have registered and no read has shown yet.
	Initial HealthState = "initial"
	// Unused: no listener uses the group, the load balancer lacks the target's zone, or the instance is stopped.
	Unused HealthState = "unused"
)

// TargetHealth is the health of one target.
type TargetHealth struct {
	Target
	State HealthState
	// Reason is AWS's code, such as Target.NotInUse.
	Reason string
	// Node and Zone are empty if no Node is known to have the target.
	Node string
	Zone string
	// SecurityGroups are those of the interface that takes the traffic, or nil if they are unknown.
	SecurityGroups []string
	// Routed is as in [Location].
	Routed bool
	// Stranger is true if no record explains the target.
	Stranger bool
}

// GroupHealth is the health of one group's targets, as last read.
type GroupHealth struct {
	Binding
	// Read is false until the first read.
	Read bool
	// Err is why reads keep failing.
	Err error
	// InStep is true if nothing is waiting to be registered after a change of the binding.
	InStep bool
	// PodNodeJoining is true if a ready pod, or a node with one, is waiting to be registered.
	PodNodeJoining bool
	// Targets are sorted. Those that are draining are left out.
	Targets []TargetHealth
	// LeftOut is set if the group has no member. It counts the Nodes by the reason.
	LeftOut map[Reason]int
}

// Health is what the Syncer knows of a Service's targets and pods.
type Health struct {
	// Groups leaves out those that are unbound or retired.
	Groups []GroupHealth
	// PodsKnown is false while the Service has no EndpointSlice at all.
	PodsKnown bool
	// PodNodes are the nodes with a ready pod, sorted.
	PodNodes []string
	// ReadyPods is true if any endpoint is ready, even one that names no node, or any pod that was supplied is [Serving].
	ReadyPods bool
}

// Health returns a Service's health from the last reads, and makes no call to AWS. In a dry run,
// call [Syncer.Preview] first.
func (s *Syncer) Health(name types.NamespacedName) Health {
	var h Health
	s.mu.Lock()
	if svc := s.bindings.services[name]; svc != nil {
		h = Health{PodsKnown: svc.podsKnown, PodNodes: svc.podNodes(), ReadyPods: svc.hasReadyPods()}
		for _, g := range svc.groups {
			if !g.Unbound {
				h.Groups = append(h.Groups, g.health())
			}
		}
	}
	s.mu.Unlock()
	for _, g := range h.Groups {
		slices.SortFunc(g.Targets, func(a, b TargetHealth) int { return compareTargets(a.Target, b.Target) })
	}
	return h
}

func (g *group) health() GroupHealth {
	h := GroupHealth{Binding: g.Binding, Read: g.view.have != nil, Err: g.reads.Lasting(), InStep: g.inStep}
	if g.cfg.DryRun { // It reads only once, and registers nothing.
		h.Err, h.InStep = g.reads.Err, g.inStep && len(g.plan.register) == 0
	}
	if g.planned {
		h.LeftOut = maps.Clone(g.plan.leftOut)
		hasPod := func(m *member) bool { return !g.service.pods[m.name].readySince.IsZero() }
		h.PodNodeJoining = slices.ContainsFunc(g.plan.register, func(t Target) bool { return slices.ContainsFunc(g.nodes.index.claimants(t), hasPod) })
		if g.HoldsPods() {
			h.PodNodeJoining = len(g.plan.register) > 0 || g.plan.incomplete
		}
	}
	ours := g.planInput().ours
	h.Targets = slices.Grow(h.Targets, len(g.view.have))
	for t, held := range g.view.have {
		target := TargetHealth{Target: t, State: held.state(), Reason: held.verdict.Value().reason, Stranger: !ours(t)}
		if claimants := g.nodes.index.claimants(t); len(claimants) > 0 {
			m := claimants[0]
			target.Node, target.Zone, target.SecurityGroups = m.name, m.zone, g.nodes.instances[m.instance].groupsFor(t)
		} else if e := g.service.supply.at(t.Addr); e != nil {
			target.Node, target.SecurityGroups, target.Routed = e.Node, e.SecurityGroups, e.Routed
			if m := g.nodes.index.byName[e.Node]; m != nil && !e.Routed {
				target.Zone = m.zone
			}
		}
		h.Targets = append(h.Targets, target)
	}
	return h
}

// verdict is AWS's word on a target. A million targets share a handful of them, so each holds a handle.
type verdict struct {
	state  HealthState
	reason string
}

var justRegistered = unique.Make(verdict{Initial, string(elbtypes.TargetHealthReasonEnumRegistrationInProgress)})

func verdictOf(h *elbtypes.TargetHealth) unique.Handle[verdict] {
	v := verdict{state: Unhealthy}
	if h != nil {
		v.reason = string(h.Reason)
		if state := HealthState(h.State); state == Healthy || state == Initial || state == Unused {
			v.state = state
		}
	}
	return unique.Make(v)
}

// healthMark sums up a group's [GroupHealth] without going through its targets.
type healthMark struct {
	binding            Binding
	read, inStep       bool
	err, leftOut       string
	changes, strangers int
}

// refreshHealth calls [Config.OnHealth] if the health of one of the Service's groups has changed.
func (svc *service) refreshHealth() {
	var marks []healthMark
	for _, g := range svc.groups {
		if g.Unbound {
			continue
		}
		mark := healthMark{binding: g.Binding, read: g.view.have != nil, inStep: g.inStep, changes: g.view.changes, strangers: g.plan.foreign}
		if err := g.reads.Lasting(); err != nil {
			mark.err = awsapi.Message(err)
		}
		if g.planned && g.plan.leftOut != nil {
			mark.leftOut = countLeftOut(g.plan.leftOut)
		}
		marks = append(marks, mark)
	}
	if !slices.Equal(marks, svc.marks) {
		svc.marks = marks
		svc.reportHealth()
	}
}

func (svc *service) reportHealth() {
	if svc.cfg.OnHealth != nil {
		svc.cfg.OnHealth(svc.name)
	}
}

// tally counts a group's targets. It holds for as long as changes and foreign stay the same.
type tally struct {
	ours             map[HealthState]int
	strangers        int
	changes, foreign int
}

// currentTally is cached, so that a scrape of the metrics does not go through every target.
func (g *group) currentTally() tally {
	if g.tally.ours == nil || g.tally.changes != g.view.changes || g.tally.foreign != g.plan.foreign {
		g.tally = tally{ours: map[HealthState]int{}, changes: g.view.changes, foreign: g.plan.foreign}
		ours := g.planInput().ours
		for t, held := range g.view.have {
			if ours(t) {
				g.tally.ours[held.state()]++
			} else {
				g.tally.strangers++
			}
		}
	}
	return g.tally
}
