package lbsync

import (
	"fmt"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// The levels rank targets by how sure they are to take traffic.
const (
	servesNot = iota
	// mayServe is for a target that is not known to be healthy. With no healthy one, an NLB sends to all.
	mayServe
	serves
)

// level ranks t, which need not be registered.
func (in *planInput) level(t Target) int {
	switch held, registered := in.have[t]; {
	case !registered || held.state() == Unused:
		return servesNot
	case held.state() == Healthy:
		return serves
	default:
		return mayServe
	}
}

// successors sums up the members' targets, for those that stay until a member can take over.
type successors struct {
	level int
	// starting is true if one of them has yet to leave the state "initial".
	starting bool
}

func (in *planInput) successorsOf(desired desiredTargets) (s successors) {
	for t, c := range desired.targets {
		if !c.retained {
			s.level, s.starting = max(s.level, in.level(t)), s.starting || in.starting(t)
		}
	}
	return s
}

func (in *planInput) starting(t Target) bool {
	held, registered := in.have[t]
	return registered && held.state() == Initial
}

func (in *planInput) podsKnown() bool { return in.supply.covers(in.binding.Port) }

// roleOf takes nil for an address that no pod has. A Pod can outlive its instance by minutes, while
// EC2 gives its address to another machine.
func (in *planInput) roleOf(e *Endpoint) Role {
	if e == nil || in.index.byName[e.Node] == nil || in.index.byName[e.Node].out == Terminated {
		return Standby
	}
	return e.Role
}

// addPod makes t a desired target. The quota is shared out by the zone of the pod's node.
func (in *planInput) addPod(desired *desiredTargets, t Target, e *Endpoint, retained bool) {
	node := &member{}
	if e != nil && in.index.byName[e.Node] != nil {
		node = in.index.byName[e.Node]
	}
	_, registered := in.have[t]
	desired.targets[t] = candidate{Target: t, member: node, registered: registered, runsPod: true, retained: retained}
	desired.retains = desired.retains || retained
}

// desiredPods is [planInput.desired] for a group of [PodIPs].
func (in *planInput) desiredPods() desiredTargets {
	desired := desiredTargets{targets: map[Target]candidate{}}
	desired.incomplete = !in.unbound && !in.podsKnown()
	if !in.unbound && in.podsKnown() {
		in.addServingPods(&desired)
	}
	desired.members = len(desired.targets)
	others := in.successorsOf(desired)
	for t := range in.mayHave {
		_, wanted := desired.targets[t]
		_, registered := in.have[t]
		switch {
		case !in.ours(t):
			if desired.foreign++; in.binding.Provisioned {
				desired.strays = append(desired.strays, t)
			}
		case !wanted && registered && !in.unbound && in.retainInPodGroup(&desired, t, others):
			in.addPod(&desired, t, in.supply.at(t.Addr), true)
		}
	}
	slices.SortFunc(desired.strays, compareTargets)
	return desired
}

// addServingPods adds the members, and notes what keeps pods out that should be among them.
func (in *planInput) addServingPods(desired *desiredTargets) {
	var ofFamily, withPort, lackFamily int
	var unreachable *Endpoint
	for i := range in.supply.Endpoints {
		e := &in.supply.Endpoints[i]
		t := Target{Addr: e.Addr, Port: e.Ports[in.binding.Port]}
		if in.roleOf(e) != Serving {
			continue
		}
		if !in.binding.Group.takes(t) {
			if e.SingleStack {
				lackFamily++
			}
			continue
		}
		if ofFamily++; t.Port == 0 {
			continue
		}
		withPort++
		if e.Unreachable != "" && (unreachable == nil || e.Addr.Less(unreachable.Addr)) {
			unreachable = e
		}
		if _, registered := in.have[t]; in.ours(t) && (e.Confirmed || registered) {
			in.addPod(desired, t, e, false)
		} else if e.Unreachable == "" {
			desired.incomplete = true
		}
	}
	switch {
	case unreachable != nil:
		desired.fault = Status{PodsUnreachable, fmt.Sprintf(" cannot reach pod %s, since %s; to send to the nodes instead, set %s to %s",
			unreachable.Pod, unreachable.Unreachable, keys.TargetType, NodeIPs)}
	case ofFamily > 0 && withPort == 0:
		desired.fault = Status{TargetPortMissing, fmt.Sprintf(
			" keeps the targets that it has, since no pod has the targetPort of port %d; give a container's port that name, or correct the Service", in.binding.Port.Number)}
	case ofFamily == 0 && lackFamily > 0:
		desired.fault = Status{NoMembers, fmt.Sprintf(
			" is %s, and no pod has an address of that family; make the pods' network dual-stack, or use a group of the other family", in.binding.Group.Family)}
	}
}

// retainInPodGroup reports whether a target of ours stays although it is no member's. It never does
// once its pod has gone, since the address can then pass to another tenant's pod.
func (in *planInput) retainInPodGroup(desired *desiredTargets, t Target, others successors) bool {
	e := in.supply.at(t.Addr)
	switch {
	case in.supply == nil:
		return true
	case in.index.recorded(t) && slices.Contains(in.supply.NodePorts, t.Port): // The group has just turned from nodes to pods.
		isMember := func(m *member) bool { return m.out == "" }
		stays := slices.ContainsFunc(in.index.claimants(t), isMember) && in.outlasts(desired, t, others)
		desired.turning = desired.turning || stays
		return stays
	case !in.podsKnown():
		return in.claims.hasAddr(t.Addr)
	case in.roleOf(e) == Standby:
		return false
	case e.Role == Terminating:
		return in.outlasts(desired, t, others)
	}
	// The pod has another target port now, which may be a mistake.
	next := t.onPort(e.Ports[in.binding.Port])
	if next.Port == 0 {
		return true
	}
	stays := in.outlasts(desired, t, successors{in.level(next), in.starting(next)})
	if stays && in.level(next) == mayServe && !in.starting(next) && desired.fault.State == "" {
		desired.fault = Status{TargetPortMissing, fmt.Sprintf(
			" keeps pods on their former port, since they fail their health check on the targetPort of port %d; have them listen there, or correct the Service", in.binding.Port.Number)}
	}
	return stays
}

// outlasts reports whether t serves better than its successors, and if so has the group read until they catch up.
// One that is not known to be healthy still beats those that are starting: it may have turned healthy since the last read.
func (in *planInput) outlasts(desired *desiredTargets, t Target, others successors) bool {
	better := in.level(t) > others.level || in.level(t) == mayServe && others.level == mayServe && others.starting
	desired.awaitsInitial = desired.awaitsInitial || better && others.starting
	return better
}

// retainFormerPods keeps pods in a group that has turned to nodes, until a node can take over.
func (in *planInput) retainFormerPods(desired *desiredTargets) {
	others := in.successorsOf(*desired)
	for t := range in.have {
		if _, wanted := desired.targets[t]; wanted || !in.claims.has(t) {
			continue
		}
		e := in.supply.at(t.Addr)
		if alive := !in.podsKnown() || in.roleOf(e) != Standby; alive && in.outlasts(desired, t, others) {
			in.addPod(desired, t, e, true)
		}
	}
}
