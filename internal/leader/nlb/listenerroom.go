package nlb

import (
	"slices"

	"github.com/dualstack-agent/node-agent/internal/report"
)

// spareListeners returns how many listeners are left for warming new groups,
// beside those of the Service's ports and those that others have added.
func (d *desired) spareListeners(have *state) int {
	spare := maxListeners - len(d.listeners)
	for _, l := range have.listeners() {
		if _, wanted := d.listener(l.port); !l.ours && !wanted {
			spare--
		}
	}
	return spare
}

// checkListenerRoom refuses a change for which the load balancer cannot have enough listeners.
func (d *desired) checkListenerRoom(have *state) error {
	spare := d.spareListeners(have)
	if spare < 0 {
		return report.Refuse("TooManyListeners", "an NLB takes %d listeners, and the Service's %d ports come to %d with the listeners that others added; remove a port, or one of those listeners",
			maxListeners, len(d.listeners), maxListeners-spare)
	}
	for _, l := range d.listeners {
		current := have.listener(l.port.Number)
		if current == nil || !current.ours || d.endsWithSwitch(have, current) {
			continue
		}
		if needed := len(slices.DeleteFunc(d.coldGroups(have, l), current.uses)); needed > spare {
			return report.Refuse("TooManyListeners",
				"port %d must move to a new target group, which takes a temporary listener for its health checks, but the NLB uses %d of the %d listeners that AWS allows and the move needs %d more; undo the change, or take ports out of the Service until it is done",
				l.port.Number, maxListeners-spare, maxListeners, needed)
		}
	}
	return nil
}

// room counts the listeners that a plan may still create. Temporary ones get only
// what the Service's own ports leave, so a move that never ends blocks no new port.
type room struct{ lasting, temporary int }

func (p *planner) listenerRoom() room {
	free := maxListeners - len(p.have.listeners())
	missing := slices.DeleteFunc(slices.Clone(p.want.listeners), func(l listenerSpec) bool { return p.have.listener(l.port.Number) != nil })
	return room{lasting: free, temporary: free - len(missing)}
}

// addListener plans a new listener, which waits while the load balancer is full.
func (p *planner) addListener(awaits string, a createListener) {
	left := &p.room.lasting
	if a.temporary {
		left = &p.room.temporary
	}
	if *left--; *left < 0 && awaits == "" {
		awaits = "the load balancer has room for another listener"
	}
	p.addAfter(awaits, a)
}
