package faults

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// rationing is how long the agent keeps to the number of targets at which AWS refused one.
const rationing = time.Hour

// watchdog is what the checks remember from one call to the next.
type watchdog struct {
	sights map[*service]sight
	timers []*time.Timer
	// enabled holds the Services that had an accelerator in service after the last write.
	enabled map[*service]bool
	// inUseSince holds when a listener of each group was first seen.
	inUseSince map[string]time.Time
	// refused holds the groups whose last registration failed.
	refused map[string]bool

	// fullAt holds when AWS last refused a target of each load balancer for its quota.
	fullAt map[string]time.Time
	// noRoomForRules holds the security groups whose last new rules were over the quota.
	noRoomForRules map[string]bool
	// unrecorded holds the bound groups of which a restore has lost the record, or the node port.
	unrecorded map[string]bool

	lastChangeInAWS time.Time
	// attributesSetAt and unrestorable are by group; see [history.noteAttributes].
	attributesSetAt map[string]time.Time
	unrestorable    map[string]bool
}

func newWatchdog() watchdog {
	return watchdog{
		sights: map[*service]sight{}, enabled: map[*service]bool{}, inUseSince: map[string]time.Time{}, refused: map[string]bool{},
		fullAt: map[string]time.Time{}, noRoomForRules: map[string]bool{}, unrecorded: map[string]bool{},
		attributesSetAt: map[string]time.Time{}, unrestorable: map[string]bool{},
	}
}

// afterCall checks the rules that hold at every moment.
func (h *history) afterCall(c awssim.Call) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.noteStaleness(c)
	h.noteAttributes(c)
	h.notePodHealth(c)
	if !c.IsWrite() {
		return
	}
	if err := errors.Join(h.foreign.trespass(c), h.foreignIntact()); err != nil {
		h.T.Errorf("touched what is not ours: %v: %s", err, c)
	}
	if err := h.judgePodNetwork(); err != nil {
		h.T.Errorf("%v: %s", err, c)
	}
	h.noteRefusal(c)
	if c.Code == "" {
		if err := errors.Join(h.judge(c), h.judgeAdoption(c)); err != nil {
			h.T.Errorf("%v: %s", err, c)
		}
		for _, s := range h.services {
			if was := s.balancer; bearsOn(c, s) {
				if c.TargetGroup() == "" {
					now, _ := h.AWS.LoadBalancer(was.ARN)
					h.setBalancer(s, now)
				}
				h.lookAfter(c, s, was)
			}
		}
	}
	if group := c.TargetGroup(); c.Action == "RegisterTargets" && c.Code == "" {
		h.foreign.deregistered[group] = where(h.foreign.deregistered[group], func(t awssim.Target) bool { return !slices.Contains(c.Targets(), t) })
	}
	if h.fuse--; h.fuse == 0 {
		h.note("the leader is killed")
		h.killLeader()
	}
}

func (h *history) setBalancer(s *service, lb awssim.LoadBalancer) {
	for _, port := range s.portNumbers() {
		had := s.groupsOf(port)
		for _, group := range (&service{balancer: lb}).groupsOf(port) {
			if !slices.Contains(had, group) {
				h.inUseSince[group] = time.Now()
			}
		}
	}
	s.balancer = lb
}

func (h *history) noteRefusal(c awssim.Call) {
	switch c.Action {
	case "RegisterTargets":
		h.refused[c.TargetGroup()] = c.Code != "" || c.Lost
		if overQuota(c) {
			h.fullAt[h.AWS.TargetGroup(c.TargetGroup()).LoadBalancer] = c.Time
		}
	case "AuthorizeSecurityGroupIngress":
		h.noRoomForRules[c.Params.Get("GroupId")] = overQuota(c)
	}
}

// rationed reports whether the Service's groups may hold only some of their members.
func (h *history) rationed(s *service) bool {
	return time.Since(h.fullAt[s.balancer.ARN]) < rationing+slowResync
}

// noteAttributes marks a bound group whose attributes the agent cannot give back: it
// was shown its own values as the ones that it found, or was denied the call after the Service let go.
func (h *history) noteAttributes(c awssim.Call) {
	group := c.TargetGroup()
	switch {
	case c.Action != "DescribeTargetGroupAttributes" && c.Action != "ModifyTargetGroupAttributes":
	case c.Code == awssim.Denied(c).Code:
		h.unrestorable[group] = h.unrestorable[group] || some(h.services, func(s *service) bool {
			port := s.portOf(group)
			return port != 0 && !s.waiting && !h.beliefsAt(s, c.Arrived).opens(port)
		})
	case c.Code != "":
	case c.IsWrite():
		h.attributesSetAt[group] = c.Time
	case time.Since(h.attributesSetAt[group]) < h.readLag():
		h.unrestorable[group] = true
	}
}

func (h *history) judge(c awssim.Call) error {
	if s := h.podServiceOf(c); s != nil {
		return h.judgePodWrite(c, s)
	}
	switch {
	case c.Action == "RegisterTargets":
		return h.judgeRegistration(c)
	case c.Action == "DeregisterTargets":
		return h.judgeDeregistration(c)
	case c.Action == "CompleteLifecycleAction":
		return h.judgeCompletion(c)
	case c.Action == "CreateLoadBalancer":
		return h.findBalancers()
	case c.Service == awssim.Accelerator:
		return h.judgeAccelerators(c)
	}
	return nil
}

// judgeRegistration allows only a Node that was Ready, on a node port that the group's Service may be believed to have.
func (h *history) judgeRegistration(c awssim.Call) error {
	group := c.TargetGroup()
	users := where(h.services, func(s *service) bool { return s.portOf(group) != 0 })
	for _, t := range c.Targets() {
		n := h.nodeOf(t)
		if n == nil || !n.wasReady {
			return fmt.Errorf("registered %s, which was never a Ready Node", t)
		}
		n.registered = !n.forgotten
		if len(users) > 0 && !some(users, func(s *service) bool {
			return some(h.beliefsAt(s, c.Arrived).specs, func(v spec) bool {
				nodePort, served := v.ports[s.portOf(group)]
				// A listener that is temporary, or about to go, is on none of the Service's ports.
				return !v.waiting && (nodePort == t.Port || !served && s.kind == provisioned)
			})
		}) {
			return fmt.Errorf("registered %s, which is not on the node port of the group's Service", t)
		}
	}
	return nil
}

// judgeDeregistration lets a node that belongs in a group lose only a target on a former node port,
// and that only once the new one is in, somebody else has taken that out again, or AWS
// has failed to take it. A former port serves nobody, and may have gone to another Service.
func (h *history) judgeDeregistration(c awssim.Call) error {
	group := c.TargetGroup()
	rest := slices.Concat(h.AWS.Targets(group), h.foreign.deregistered[group])
	for _, s := range h.liveServices() {
		port := s.portOf(group)
		if port == 0 || h.rationed(s) {
			continue
		}
		b := h.beliefsAt(s, c.Arrived)
		for _, t := range c.Targets() {
			n := h.nodeOf(t)
			if n == nil || !b.opens(port) || !b.keeps(n, h.nodes) || s.owner != nil && s.owner.everHad(t.Port) {
				continue
			}
			moved := h.refused[group] || !n.member() || some(rest, func(other awssim.Target) bool { return other.ID == t.ID })
			if b.sureOfNodePort(port, t.Port) || !moved {
				return fmt.Errorf("deregistered a serving member: node %s from port %d of %s", n.name, port, s.name)
			}
		}
	}
	return nil
}

// findBalancers gives each provisioned Service the load balancer that has its tags.
func (h *history) findBalancers() error {
	all := h.AWS.LoadBalancers()
	for _, s := range where(h.services, func(s *service) bool { return s.kind == provisioned }) {
		switch own := where(all, func(lb awssim.LoadBalancer) bool { return s.owns(lb.Tags) }); {
		case len(own) > 1:
			return fmt.Errorf("doubled: %s has %d load balancers", s.name, len(own))
		case len(own) == 1 && own[0].ARN != s.balancer.ARN:
			h.setBalancer(s, own[0])
		}
	}
	return nil
}

func (h *history) judgeAccelerators(c awssim.Call) error {
	all := h.AWS.Accelerators()
	for _, s := range h.services {
		own := where(all, func(a awssim.GlobalAccelerator) bool { return s.owns(a.Tags) })
		was := h.enabled[s]
		h.enabled[s] = some(own, func(a awssim.GlobalAccelerator) bool { return a.Enabled })
		switch {
		case len(own) > 1:
			return fmt.Errorf("doubled: %s has %d accelerators", s.name, len(own))
		case was && !h.enabled[s] && every(h.beliefsAt(s, c.Arrived).specs, s.wantsAccelerator):
			return fmt.Errorf("took away the accelerator of %s", s.name)
		}
	}
	return nil
}

// overdue says which targets are missing or left over, although the leader must have known for long enough.
func (h *history) overdue() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, since := h.stale.horizons(time.Now())
	for _, s := range h.liveServices() {
		// A rival's turn comes only when the owner has let go, which has waits of its own.
		if !s.active() || s.malformed || s.awaitsAdoption || s.owner != nil || h.rationed(s) || !s.specs.steadySince(since) {
			continue
		}
		for _, port := range s.portNumbers() {
			for _, group := range s.groupsOf(port) {
				if err := h.overdueIn(s, port, group, since); err != nil {
					return fmt.Errorf("overdue since %s: port %d of %s %w", since.Format(clockFormat), port, s.name, err)
				}
			}
		}
	}
	return h.podsOverdue(since)
}

func (h *history) overdueIn(s *service, port int32, group string, since time.Time) error {
	if !h.inUseSince[group].Before(since) {
		return nil
	}
	targets := h.AWS.Targets(group)
	held := map[*node]bool{}
	for _, t := range slices.Concat(targets, h.foreign.deregistered[group]) {
		held[h.nodeOf(t)] = held[h.nodeOf(t)] || t.Port == s.ports[port]
	}
	for _, t := range targets {
		if n := h.nodeOf(t); n != nil && !h.unrecorded[group] && (t.Port != s.ports[port] || !n.listed && n.standings.steadySince(since)) {
			return fmt.Errorf("still has the target %s", t)
		}
	}
	for _, n := range h.members(s) {
		if !held[n] && n.standings.steadySince(since) && (!s.endpointsOnly || s.placements.steadySince(since)) {
			return fmt.Errorf("lacks node %s", n.name)
		}
	}
	return nil
}

func ours(tags awssim.Tags) bool { return tags[keys.ClusterTag] == virtual.ClusterName }

func (s *service) owns(tags awssim.Tags) bool { return ours(tags) && tags[keys.ServiceTag] == s.key() }

func (h *history) ownAccelerators(s *service) []awssim.GlobalAccelerator {
	return where(h.AWS.Accelerators(), func(a awssim.GlobalAccelerator) bool { return s.owns(a.Tags) })
}
