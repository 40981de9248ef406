package faults

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// grace is how long a call that was right when it was decided may be under way.
const grace = 2 * time.Minute

// justOpened is how long a listener's move may rest on a read from before its group had any target.
const justOpened = 30 * time.Second

// watchdog knows which promises hold now.
type watchdog struct {
	// from says when each promise comes into force. One that lapsed and was
	// renewed has to wait out the grace; one that has lapsed is absent.
	from map[promise]time.Time
	seen map[promise]bool
	// served holds the nodes that could answer each port when it was last tried.
	served map[promise][]servedBy
	// openedAt holds when each port last began to answer.
	openedAt map[promise]time.Time
}

type servedBy struct {
	node     *node
	nodePort int32
}

func (w *watchdog) promise(now map[promise]bool) {
	if w.from == nil {
		w.from, w.seen, w.served = map[promise]time.Time{}, map[promise]bool{}, map[promise][]servedBy{}
		w.openedAt = map[promise]time.Time{}
	}
	for p, holds := range now {
		switch _, held := w.from[p]; {
		case !holds:
			delete(w.from, p)
		case !held && w.seen[p]:
			w.from[p] = time.Now().Add(grace)
		case !held:
			w.from[p], w.seen[p] = time.Now(), true
		}
	}
}

func (w *watchdog) inForce(p promise) bool {
	from, ok := w.from[p]
	return ok && !time.Now().Before(from)
}

func (w *watchdog) forgetTraffic(s *service) {
	maps.DeleteFunc(w.served, func(p promise, _ []servedBy) bool { return p.service == s })
}

// afterCall checks the rules that hold at every moment.
func (h *history) afterCall(c awssim.Call) {
	if !c.IsWrite() {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := errors.Join(h.foreign.trespass(c), h.foreignIntact()); err != nil {
		h.T.Errorf("touched what is not ours: %v: %s", err, c)
	}
	if c.Code == "" {
		if err := h.judge(c); err != nil {
			h.T.Errorf("%v: %s", err, c)
		}
		h.checkTraffic()
	}
	if h.fuse--; h.fuse == 0 {
		h.note("the leader is killed")
		h.Kill()
	}
}

func (h *history) judge(c awssim.Call) error {
	switch c.Action {
	case "RegisterTargets":
		for _, t := range c.Targets() {
			n := h.nodeOf(t)
			if n == nil || !n.wasReady {
				return fmt.Errorf("registered %s, which was never a Ready Node", t)
			}
			n.registered = true
		}
		h.watchdog.promise(h.promises())
	case "DeregisterTargets":
		return h.judgeDeregistration(c)
	case "CreateLoadBalancer", "CreateAccelerator":
		for _, s := range h.services {
			if balancers, accelerators := len(h.ownBalancers(s)), len(h.ownAccelerators(s)); balancers > 1 || accelerators > 1 {
				return fmt.Errorf("doubled: %s has %d load balancers and %d accelerators", s.name, balancers, accelerators)
			}
		}
	}
	return nil
}

// judgeDeregistration lets a promised node lose only a target on a former node port,
// and that only once the new one is in, somebody else has taken that out again, or AWS
// has failed to take it. A former port serves nobody, and may have gone to another Service.
func (h *history) judgeDeregistration(c awssim.Call) error {
	rest := h.AWS.Targets(c.TargetGroup())
	tries := h.AWS.Calls().Where(func(o awssim.Call) bool { return o.Action == "RegisterTargets" && o.TargetGroup() == c.TargetGroup() })
	refused := len(tries) > 0 && (tries[len(tries)-1].Code != "" || tries[len(tries)-1].Lost)
	for _, s := range h.liveServices() {
		for port, nodePort := range s.ports {
			if !slices.Contains(h.groupsOf(s, port), c.TargetGroup()) {
				continue
			}
			for _, t := range c.Targets() {
				n := h.nodeOf(t)
				undone := slices.Contains(h.foreign.deregistered[c.TargetGroup()], awssim.Target{ID: t.ID, Port: nodePort})
				moved := t.Port != nodePort && (refused || undone || slices.ContainsFunc(rest, func(other awssim.Target) bool { return other.ID == t.ID }))
				if n != nil && h.watchdog.inForce(promise{s, port, n}) && !moved && (t.Port == nodePort || n.member()) {
					return fmt.Errorf("deregistered a serving member: node %s from port %d of %s", n.name, port, s.name)
				}
			}
		}
	}
	return nil
}

// checkTraffic fails if a port that answered no longer does, although a node that
// served it is still promised, or if a promised accelerator has gone or is disabled.
func (h *history) checkTraffic() {
	w := &h.watchdog
	for _, s := range h.liveServices() {
		lb, _ := h.balancerOf(s)
		for port, nodePort := range s.ports {
			// The simulator checks a target's health only when somebody looks, so look at the IPv6 clients' group too.
			_, _ = h.AWS.Routes(awssim.Flow{LoadBalancer: lb.ARN, Client: awssim.Client(awssim.IPv6), Port: port})
			routes, err := h.AWS.Routes(awssim.Flow{LoadBalancer: lb.ARN, Client: awssim.Client(awssim.IPv4), Port: port})
			var now []servedBy
			for _, r := range routes {
				// A draining target still answers for a while, but promises nothing.
				if n := h.nodeOf(r.Target); n != nil && r.Err == nil && slices.Contains(h.AWS.Targets(r.TargetGroup), r.Target) {
					now = append(now, servedBy{n, r.Target.Port})
				}
				err = errors.Join(err, r.Err)
			}
			p := promise{s, port, nil}
			if w.served[p] == nil {
				w.openedAt[p] = time.Now()
			}
			if now == nil && w.inForce(p) && time.Since(w.openedAt[p]) >= justOpened && slices.ContainsFunc(w.served[p], func(by servedBy) bool {
				return by.nodePort == nodePort && w.inForce(promise{s, port, by.node})
			}) {
				h.T.Errorf("cut off port %d of %s at %s: %v", port, s.name, time.Now().Format("15:04:05.000"), err)
			}
			w.served[p] = now
		}

		p := promise{service: s}
		if slices.ContainsFunc(h.ownAccelerators(s), func(a awssim.GlobalAccelerator) bool { return a.Enabled }) {
			w.served[p] = []servedBy{}
			continue
		}
		if w.served[p] != nil && w.inForce(p) {
			h.T.Errorf("took away the accelerator of %s at %s", s.name, time.Now().Format("15:04:05.000"))
		}
		delete(w.served, p)
	}
}

func ours(tags awssim.Tags) bool { return tags[keys.ClusterTag] == virtual.ClusterName }

func (s *service) owns(tags awssim.Tags) bool { return ours(tags) && tags[keys.ServiceTag] == s.key() }

func (h *history) ownBalancers(s *service) []awssim.LoadBalancer {
	return where(h.AWS.LoadBalancers(), func(lb awssim.LoadBalancer) bool { return s.owns(lb.Tags) })
}

func (h *history) ownAccelerators(s *service) []awssim.GlobalAccelerator {
	return where(h.AWS.Accelerators(), func(a awssim.GlobalAccelerator) bool { return s.owns(a.Tags) })
}

func (h *history) balancerOf(s *service) (awssim.LoadBalancer, bool) {
	if s.kind != provisioned {
		return s.balancer, true
	}
	if all := h.ownBalancers(s); len(all) > 0 {
		return all[0], true
	}
	return awssim.LoadBalancer{}, false
}

// groupsOf returns the groups behind a port, the default one first.
func (h *history) groupsOf(s *service, port int32) (groups []string) {
	lb, _ := h.balancerOf(s)
	for _, l := range lb.Listeners {
		if l.Port == port {
			groups = append(groups, l.TargetGroup)
			for _, r := range l.Rules {
				groups = append(groups, r.TargetGroup)
			}
		}
	}
	return slices.Compact(groups)
}
