package nlb

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// This file says which member of a shared load balancer has which port.
//
// A listener's tags name its holder. A port changes hands in the sync of the Service that is to get
// it: that moves the listener as it would to a new group of its own, and writes its tag last.
// Until the listener has moved, the holder goes on keeping it.

// PortTaken is the reason of a refusal of one port. The Service's other ports are served.
const PortTaken = "PortTaken"

func (n neighbourhood) wants(service string, port int32) bool {
	return slices.Contains(n.members[service].Ports, port)
}

// heirOf returns the Service that is to get a port from holder, if one is ready to. One that
// hands the same port on is not, or a ring of Services would pass it round for ever.
func (n neighbourhood) heirOf(holder string, port int32) string {
	if heir := n.members[holder].Heirs[port]; n.wants(heir, port) && n.members[heir].Heirs[port] == "" {
		return heir
	}
	return ""
}

// claimant returns the Service that should hold l: its holder's heir, or the
// Service that handed it over and has changed its mind, or else its holder.
func (n neighbourhood) claimant(l *listener) string {
	if heir := n.heirOf(l.holder, l.port); heir != "" {
		return heir
	}
	for name, giver := range n.members {
		recalled := giver.Heirs[l.port] != l.holder && !giver.Unreadable
		if giver.UID == l.tags[keys.HandedOverTag] && n.wants(name, l.port) && (recalled || !n.wants(l.holder, l.port)) {
			return name
		}
	}
	return l.holder
}

// judgeListeners says whose each listener is, from where this run's owner stands.
func (s *stack) judgeListeners() {
	d := s.desired
	for _, l := range s.observed.listeners() {
		// The load balancer's tags settle which cluster of this name it is in, so a rebuilt cluster need not retag listeners.
		if l.holder = ""; l.tags[keys.ClusterTag] == d.cluster.Name {
			l.holder = l.tags[keys.ServiceTag]
		} else if d.adopted != nil && d.isPeers(l.tags) {
			l.holder = d.owner.Name
		}
		claimant, held := s.claimant(l), l.holder == d.owner.Name
		next := s.observed.others[l.group]
		l.ours = held && (claimant == l.holder || next == nil || next.tags[keys.ServiceTag] != claimant)
		l.incoming = !held && claimant == d.owner.Name
	}
}

// settlePorts takes the ports that have been handed over out of what is desired, and notes those that the Service must wait for.
func (s *stack) settlePorts() {
	d, me := s.desired, s.desired.owner.Name
	d.membership = Membership{Of: d.Share.Owner.Name, Stated: d.Share.Stated, Restricted: d.Restricted(), Waits: map[int32]string{}}
	d.handed, d.withheld = map[int32]string{}, map[int32]error{}
	for _, want := range d.listeners {
		port := want.port.Number
		switch l, heir := s.observed.listener(port), s.members[me].Heirs[port]; {
		case l == nil:
			if namespace, refusal := s.withhold(port); refusal != nil {
				d.membership.Waits[port], d.withheld[port] = namespace, refusal
				continue
			}
			if s.heirOf(me, port) != "" {
				d.handed[port] = heir
			}
			fallthrough
		case l.ours:
			d.membership.Holds = append(d.membership.Holds, port)
		case l.incoming:
		case heir != "" && (l.holder == me || l.tags[keys.HandedOverTag] == s.members[me].UID):
			d.handed[port] = heir
		case l.holder != "":
			// The listener may go in this very run, with its holder's consent.
			d.membership.Waits[port], d.withheld[port] = namespaceOf(l.holder), d.takenBy(l.holder, port)
			if l.holder == heir { // as after a restore that gave this Service another UID
				d.handed[port] = heir
			}
		}
	}
	d.Ports = slices.DeleteFunc(slices.Clone(d.Ports), func(p Port) bool { return d.handed[p.Number] != "" })
	d.listeners = slices.DeleteFunc(d.listeners, func(l listenerSpec) bool { return d.handed[l.port.Number] != "" })
}

// withhold refuses a port that has no listener and is still not this Service's to take. It also returns the namespace that it is kept for.
func (s *stack) withhold(port int32) (namespace string, refusal error) {
	d, me := s.desired, s.desired.owner.Name
	others := slices.Sorted(maps.Keys(s.neighbours))
	holds := func(other string) bool { return slices.Contains(s.neighbours[other].Membership.Holds, port) }
	if slices.Contains(d.recorded.Membership.Holds, port) || slices.ContainsFunc(others, func(other string) bool { return holds(other) && s.heirOf(other, port) == me }) {
		return "", nil
	}
	for _, other := range others {
		namespace := namespaceOf(other)
		isNext := s.neighbours[other].Membership.Waits[port] == namespace && namespace != namespaceOf(me)
		if s.wants(other, port) && (isNext || holds(other)) {
			return namespace, d.takenBy(other, port)
		}
	}
	if from := d.recorded.Membership.Waits[port]; from != "" && from != namespaceOf(me) {
		return from, report.Refuse(PortTaken,
			"port %d of %s was last held in the namespace %s, and does not pass to another by itself, since its clients may still come; to take it, remove the port from this Service and add it again",
			port, d.Share.Owner, from)
	}
	return "", nil
}

func (d *desired) takenBy(holder string, port int32) error {
	return report.Refuse(PortTaken, "port %d of %s is held by Service %s; use another port, or have that Service hand it over with %s: %[1]d=%[5]s",
		port, d.Share.Owner, holder, keys.HandOverPorts, strings.TrimPrefix(d.owner.Name, namespaceOf(holder)+"/"))
}

// leadsToAnother reports whether any of l's clients go to another Service's group.
func (s *stack) leadsToAnother(l *listener) bool {
	return slices.ContainsFunc(l.groups(), func(name string) bool {
		return s.observed.others[name] != nil || l.incoming && s.observed.groups[name] == nil
	})
}

// readyToTake reports whether l is another member's, and its clients can now move to this one's groups.
func (s *stack) readyToTake(l *listener) bool {
	want, wanted := s.desired.listener(l.port)
	return l.incoming && wanted && !slices.ContainsFunc(want.nextGroups(s.observed), func(name string) bool { return !s.observed.canTakeOver(name, l) })
}

// planTakeOver moves another member's listener, leaves nothing of that member's on it, and then makes it this one's.
func (p *listenerPlan) planTakeOver(l listenerSpec, have *listener, want listenerConfig, wait reconcile.Wait) {
	d := p.desired
	if have.listenerConfig != want || !slices.Equal(have.groups(), l.groupNames) {
		lacking := slices.DeleteFunc(slices.Clone(d.extraCertificates()), func(arn string) bool { return have.certificates[arn] })
		if len(lacking) > 0 && have.protocol == TLS && l.protocol == TLS && p.readyToTake(have) {
			step := p.editCertificates(have, lacking, nil)
			step.Essential = true
			p.plan.Add(step)
		}
		p.planMove(l, have, want, wait)
		return
	}
	planned := len(p.plan.Steps)
	if p.planExtras(l, have, wait); len(p.plan.Steps) > planned {
		return
	}
	// A port that goes back has no giver, or it would return to the heir.
	edit := reconcile.TagEdit{Set: merged(d.ownerTags(), map[string]string{keys.HandedOverTag: ""}), Remove: p.neighbours[have.holder].Tags}
	if p.heirOf(have.holder, have.port) != "" {
		edit.Set[keys.HandedOverTag] = p.members[have.holder].UID
	}
	p.plan.Add(p.taggedListener(have).edit(edit))
}

// planForMembers plans what a listener needs because the load balancer is shared.
func (p *listenerPlan) planForMembers(l *listener) {
	giver, handed := l.tags[keys.HandedOverTag]
	mayReturn := func(m Member) bool { return m.UID == giver && slices.Contains(m.Ports, l.port) }
	switch {
	case l.ours && handed && !slices.ContainsFunc(sortedValues(p.members), mayReturn):
		p.plan.Add(p.taggedListener(l).edit(reconcile.TagEdit{Remove: []string{keys.HandedOverTag}}))
	// Its Service does this too, unless it is released or refused.
	case !l.ours && l.holder != "" && !p.desired.Share.invites(p.whole.Guests, p.claimant(l)):
		p.plan.Add(p.deleteListener(l))
	}
}

// awaitHandOvers keeps a Service that hands ports over from being ready until it is no longer needed for them.
func (s *stack) awaitHandOvers(run *reconcile.Run) {
	d := s.desired
	for _, l := range d.listeners {
		port := l.port.Number
		switch heir := s.members[d.owner.Name].Heirs[port]; {
		case heir == "":
		case s.heirOf(d.owner.Name, port) == "":
			run.Await(polled(fmt.Sprintf("Service %s names %s, has port %d and does not hand it on", heir, d.Share.Owner, port)))
		default:
			run.Await(takenOver(heir, port))
		}
	}
	if s.draining() {
		run.Await(polled("the connections that it had before the hand-over have drained"))
	}
}

func takenOver(heir string, port int32) reconcile.Wait {
	return polled(fmt.Sprintf("the targets of Service %s are healthy, and it has taken port %d", heir, port))
}

// draining reports whether the groups of a port that was handed over may still have connections.
func (s *stack) draining() bool {
	d := s.desired
	return len(d.handed) > 0 && slices.ContainsFunc(sortedValues(s.observed.groups), func(g *targetGroup) bool { return !d.wantsGroup(g.name) })
}

// handedOver words the end of the Service's hand-overs.
func (d *desired) handedOver() string {
	var parts []string
	for _, port := range slices.Sorted(maps.Keys(d.handed)) {
		parts = append(parts, fmt.Sprintf("Port %d has passed to Service %s.", port, d.handed[port]))
	}
	if len(d.listeners) == 0 {
		return strings.Join(parts, " ") + " This Service can be deleted."
	}
	return strings.Join(parts, " ") + " That port can be taken out of this Service, together with " + keys.HandOverPorts + "."
}
