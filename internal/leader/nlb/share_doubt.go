package nlb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// A Service that acts on an old view of its own load balancer only repeats a write. On a shared one,
// the port may have changed hands since, and the write would open or close another Service's.
// So a port that a neighbour has a group for is left alone until reads are sure to show all writes to it.

// portShown is the wait for that.
var portShown = polled("AWS is sure to show who has the port")

// mayBeOld reports whether what was observed may lack a write, of the last leader's or of this one's.
func (s *stack) mayBeOld() bool { return s.observed.mayLag || !s.inherited.ShownBy(s.observed.readAt) }

func (s *stack) inDoubt(port int32) bool {
	s.cache.mu.Lock()
	failed := s.cache.failedWrites[port]
	s.cache.mu.Unlock()
	if !s.mayBeOld() && failed.ShownBy(s.observed.readAt) {
		return false
	}
	return slices.ContainsFunc(sortedValues(s.neighbours), func(r Record) bool {
		return slices.ContainsFunc(r.Groups, func(name string) bool { return mayBeFor(name, port) })
	})
}

// mayBeFor reports whether a target group's name is one that is derived for a port.
func mayBeFor(group string, port int32) bool {
	return strings.Contains(group, fmt.Sprint("-", port, "-"))
}

// changing returns step so that it puts ports in doubt if it fails, since it may have taken effect all the same.
func (s *stack) changing(step reconcile.Step, ports ...int32) reconcile.Step {
	do := step.Do
	step.Do = func(ctx context.Context) error {
		err := do(ctx)
		if err != nil {
			s.cache.mu.Lock()
			defer s.cache.mu.Unlock()
			for _, port := range ports {
				s.cache.failedWrites[port] = settle.Now()
			}
		}
		return err
	}
	return step
}

// withoutDoubts leaves out the rules of ports that are in doubt, and with them those for ICMP, which follow the ports'.
func (s *stack) withoutDoubts(p *reconcile.Plan, add []securitygroup.Permission, revoke []securitygroup.Rule) ([]securitygroup.Permission, []securitygroup.Rule) {
	inDoubt := func(w securitygroup.Permission) bool { return !isICMP(w) && s.inDoubt(w.From) }
	if !slices.ContainsFunc(add, inDoubt) && !slices.ContainsFunc(revoke, func(r securitygroup.Rule) bool { return inDoubt(r.Permission) }) {
		return add, revoke
	}
	p.AddAfter(portShown, reconcile.Step{})
	waits := func(w securitygroup.Permission) bool { return isICMP(w) || inDoubt(w) }
	return slices.DeleteFunc(add, waits), slices.DeleteFunc(revoke, func(r securitygroup.Rule) bool { return waits(r.Permission) })
}

// unlessInDoubt calls plan, and has the steps that it adds wait while port is in doubt.
func (p *listenerPlan) unlessInDoubt(port int32, plan func()) {
	before := len(p.plan.Steps)
	if plan(); len(p.plan.Steps) > before && p.inDoubt(port) {
		for i := range p.plan.Steps[before:] {
			p.plan.Steps[before+i].After = portShown
		}
	}
}
