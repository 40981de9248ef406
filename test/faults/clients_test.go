package faults

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// healthLag is how long the slowest health check takes to see a change: five checks, 30 s apart.
const healthLag = 150 * time.Second

// outcome is what becomes of a client's new connections.
type outcome struct {
	// answered holds the routes that end at a pod of the Service, and failures says why the others do not.
	answered []awssim.Route
	failures []error
}

// lasting returns the answered routes that are not about to close.
func (o outcome) lasting() []awssim.Route {
	return where(o.answered, func(r awssim.Route) bool { return !r.Draining })
}

func (h *history) try(s *service, c client) (o outcome) {
	routes, err := h.AWS.Routes(s.flow(c))
	if err != nil {
		o.failures = append(o.failures, err)
	}
	for _, r := range routes {
		switch other := h.proxy.backendOf(r.Probe).service; {
		case r.Err != nil:
			o.failures = append(o.failures, r.Err)
		case other != s:
			o.failures = append(o.failures, fmt.Errorf("target %s leads to Service %s", r.Target, other.name))
		default:
			o.answered = append(o.answered, r)
		}
	}
	return o
}

// sight is what each of a Service's clients saw at one time.
type sight struct {
	at       time.Time
	outcomes map[client]outcome
}

func (h *history) look(s *service) sight {
	seen := sight{time.Now(), map[client]outcome{}}
	if s.active() && s.balancer.ARN != "" {
		for _, c := range s.clients(s.spec) {
			seen.outcomes[c] = h.try(s, c)
		}
	}
	return seen
}

// bearsOn reports whether a write can change what the Service's clients see.
func bearsOn(c awssim.Call, s *service) bool {
	if c.Service == awssim.EC2 {
		return strings.HasPrefix(c.Action, "Revoke")
	}
	_, id, exists := strings.Cut(s.balancer.ARN, ":loadbalancer/")
	return c.Service == awssim.ELB && exists && (s.portOf(c.TargetGroup()) != 0 || c.TargetGroup() == "" && c.Mentions(id))
}

// lookBefore sees what the clients get just before a write, so that a change is laid to the write and to no step.
func (h *history) lookBefore(c awssim.Call) {
	if !c.IsWrite() {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.services {
		// Another write of this instant may have taken effect, and is yet to be judged.
		if bearsOn(c, s) && !h.sights[s].at.Equal(time.Now()) {
			h.sights[s] = h.look(s)
		}
	}
}

// lookAfter fails the history if a write took an answer away from a client.
func (h *history) lookAfter(call awssim.Call, s *service, was awssim.LoadBalancer) {
	before, after := h.sights[s], h.look(s)
	h.sights[s] = after
	if h.noRoomForRules[call.Params.Get("GroupId")] { // in a full group the old rules have to go first
		return
	}
	for c, had := range before.outcomes {
		has := after.outcomes[c]
		cutOff := len(had.lasting()) > 0 && len(has.lasting()) == 0
		marred := len(had.failures) == 0 && len(has.failures) > 0
		if !cutOff && !marred {
			continue
		}
		b := h.beliefsAt(s, call.Arrived)
		if !every(b.specs, func(v spec) bool { return s.isFor(c, v) }) || needsNewListener(call, was, c.port, b) {
			continue
		}
		// While things change, only a node that is sure to belong is promised to the client.
		promised := some(had.lasting(), func(r awssim.Route) bool {
			return b.sureOfNodePort(c.port, r.Target.Port) && b.keeps(h.nodeOf(r.Target), h.nodes)
		})
		switch steady := h.steady(s, call.Arrived); {
		case cutOff && len(has.answered) > 0 && (promised || steady):
			h.lookAfterDraining(call, s, c)
		case cutOff && (promised || steady):
			h.T.Errorf("cut off %v of %s: %v: %s", c, s.name, errors.Join(has.failures...), call)
		case steady:
			h.T.Errorf("made connections fail for %v of %s: %v: %s", c, s.name, errors.Join(has.failures...), call)
		}
	}
}

// lookAfterDraining is for a client that only deregistered targets answer. Their successors must be ready in time.
func (h *history) lookAfterDraining(call awssim.Call, s *service, c client) {
	steps := h.steps
	h.timers = append(h.timers, time.AfterFunc(h.options.Timing.Deregistration, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if o := h.try(s, c); h.steps == steps && len(o.answered) == 0 {
			h.T.Errorf("cut off %v of %s once its targets had drained: %v: %s", c, s.name, errors.Join(o.failures...), call)
		}
	}))
}

// needsNewListener reports whether a call is one of the two interruptions that AWS forces: no UDP listener lives
// through a switch of the address type, and no listener of a dual-stack NLB can take up UDP.
func needsNewListener(call awssim.Call, lb awssim.LoadBalancer, port int32, b beliefs) bool {
	i := slices.IndexFunc(lb.Listeners, func(l awssim.Listener) bool { return l.Port == port })
	if call.Action != "DeleteListener" || i < 0 {
		return false
	}
	return some(b.specs, func(v spec) bool {
		if lb.Listeners[i].Protocol == "TCP" {
			return lb.DualStack && slices.Contains(v.protocols(port), v1.ProtocolUDP)
		}
		return v.layout.dualStack() != lb.DualStack
	})
}

// steady reports whether the leader and the health checks have had time to learn of every change that bears on s.
func (h *history) steady(s *service, t time.Time) bool {
	watched, since := h.stale.horizons(t)
	since = since.Add(-healthLag)
	for _, l := range s.balancer.Listeners {
		if some(s.groupsOf(l.Port), func(group string) bool { return len(h.foreign.deregistered[group]) > 0 || h.unrecorded[group] }) {
			return false
		}
	}
	sameRouting := func(v spec) bool {
		return v.local == s.local && v.endpointsOnly == s.endpointsOnly && sameNodePorts(v, s.spec)
	}
	undetected := func(n *node) bool { return n.gone && (n.listed || !n.standings.steadySince(watched)) }
	return every(s.specs.since(since), sameRouting) && every(h.beliefsAt(s, t).specs, sameRouting) &&
		s.placements.steadySince(since) && !some(h.nodes, undetected) && !h.rationed(s)
}

func sameNodePorts(a, b spec) bool {
	return every(a.portNumbers(), func(port int32) bool { return b.ports[port] == 0 || a.ports[port] == b.ports[port] })
}
