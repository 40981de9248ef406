package faults

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// publicPort is a port of the NLB with that ARN.
type publicPort struct {
	balancer string
	number   int32
}

// portState is what has been seen of one port.
type portState struct {
	// leadsTo holds the Services of its listener's groups. last is the one that it led to last, and giver handed it to that.
	leadsTo     []*member
	last, giver *member
	// givers holds all that have handed it over, and so may take it back.
	givers []*member
	// answers holds the Service that answers each client.
	answers map[netip.Addr]*member
	// toldToWait holds when a Service was first seen to wait for last, of another namespace.
	toldToWait map[*member]time.Time
}

func (h *sharing) port(lb awssim.LoadBalancer, number int32) *portState {
	key := publicPort{lb.ARN, number}
	if h.ports[key] == nil {
		h.ports[key] = &portState{answers: map[netip.Addr]*member{}, toldToWait: map[*member]time.Time{}}
	}
	return h.ports[key]
}

func (h *sharing) holds(m *member, number int32) bool {
	for key, p := range h.ports {
		if key.number == number && slices.Contains(p.leadsTo, m) {
			return true
		}
	}
	return false
}

// behind returns the Service that has a node port. None is ever used twice.
func (h *sharing) behind(nodePort int32) *member { return h.members[(nodePort-30000)/10] }

// sharedName returns the "namespace/NAME" of a shared NLB, or "".
func sharedName(lb awssim.LoadBalancer) string {
	if namespace, name, shared := strings.Cut(lb.Tags[keys.ServiceTag], keys.SharedInfix); shared {
		return namespace + "/" + name
	}
	return ""
}

// judge checks the rules that hold at every write. The write was sent at t.
func (h *sharing) judge(t time.Time) error {
	var errs []error
	since, owners, all := h.horizon(t), map[string]bool{}, h.AWS.LoadBalancers()
	for _, lb := range all {
		owner := lb.Tags[keys.ServiceTag]
		if owners[owner] {
			errs = append(errs, fmt.Errorf("%s has two NLBs", owner))
		}
		owners[owner] = true
		for _, number := range sharedPorts {
			if err := errors.Join(h.judgeHolder(lb, number, since), h.judgeClients(lb, number, since)); err != nil {
				errs = append(errs, fmt.Errorf("port %d of %s: %w", number, owner, err))
			}
		}
	}
	maps.DeleteFunc(h.ports, func(key publicPort, _ *portState) bool {
		return !some(all, func(lb awssim.LoadBalancer) bool { return lb.ARN == key.balancer })
	})
	for _, m := range h.live() {
		if m.hostname != "" && h.staysOn(m, m.nlb, since) && !some(all, func(lb awssim.LoadBalancer) bool { return lb.DNSName == m.hostname }) {
			errs = append(errs, fmt.Errorf("the NLB that %s has published is gone", m))
		}
	}
	return errors.Join(errs...)
}

// staysOn reports whether nothing since t can have taken m off an NLB.
func (h *sharing) staysOn(m *member, nlb string, t time.Time) bool {
	return !m.deleted && (m.hadOwn || every(h.verdictsOn(m, nlb, t), func(v verdict) bool { return v >= inherited }))
}

// keeps reports whether nothing since t can have freed m's port.
func (h *sharing) keeps(m *member, lb awssim.LoadBalancer, number int32, t time.Time) bool {
	return h.staysOn(m, sharedName(lb), t) && every(m.since(t), func(v manifest) bool { return v.asks(number) })
}

// judgeHolder checks the right of each Service that a port has come to lead to.
func (h *sharing) judgeHolder(lb awssim.LoadBalancer, number int32, since time.Time) (err error) {
	p := h.port(lb, number)
	before := p.leadsTo
	p.leadsTo = nil
	for _, l := range where(lb.Listeners, func(l awssim.Listener) bool { return l.Port == number }) {
		p.leadsTo = append(p.leadsTo, h.behind(h.AWS.TargetGroup(l.TargetGroup).Port))
		for _, r := range l.Rules {
			p.leadsTo = append(p.leadsTo, h.behind(h.AWS.TargetGroup(r.TargetGroup).Port))
		}
	}
	for _, m := range p.leadsTo {
		if !slices.Contains(before, m) {
			err = errors.Join(err, h.mayTake(m, lb, number, since))
		}
	}
	if p.leadsTo = slices.Compact(p.leadsTo); len(p.leadsTo) == 1 && p.leadsTo[0] != p.last {
		if p.giver = nil; len(before) > 0 && p.last != nil && p.last.heirs[number] == p.leadsTo[0].String() {
			p.giver = p.last
		}
		p.last = p.leadsTo[0]
		clear(p.toldToWait)
	}
	return err
}

func (h *sharing) mayTake(m *member, lb awssim.LoadBalancer, number int32, since time.Time) error {
	p, name := h.port(lb, number), sharedName(lb)
	names := func(giver *member) bool {
		return some(giver.manifests.since(since), func(v manifest) bool { return v.heirs[number] == m.String() })
	}
	told, waited := p.toldToWait[m]
	switch {
	case !some(m.since(since), func(v manifest) bool { return v.asks(number) && (v.nlb == name || m.hadOwn) }):
		return fmt.Errorf("it leads to %s, which does not ask for it", m)
	case every(h.verdictsOn(m, name, since), func(v verdict) bool { return v == barred }):
		return fmt.Errorf("it leads to %s, which has no consent", m)
	case p.last == nil || p.last == m:
	case names(p.last):
		p.givers = append(p.givers, p.last)
	case slices.Contains(p.givers, m) || some(p.givers, names):
	case h.keeps(p.last, lb, number, since):
		return fmt.Errorf("%s has taken it from %s", m, p.last)
	case some(h.members, func(next *member) bool { return next.namespace == p.last.namespace && names(next) }): // It was that one's to hand on.
	case waited && h.keeps(m, lb, number, h.horizon(told)):
		return fmt.Errorf("it has passed by itself from %s to %s", p.last, m)
	}
	return nil
}

// judgeClients checks that nobody has been cut off, or let in against the source ranges of the Service that answers.
func (h *sharing) judgeClients(lb awssim.LoadBalancer, number int32, since time.Time) (err error) {
	p := h.port(lb, number)
	for _, f := range clientsOf(lb, number) {
		had := p.answers[f.Client]
		has, failure := h.answerer(f)
		p.answers[f.Client] = has
		lets := func(v manifest) bool { return v.lets(f.Client) }
		// While a port moves, it admits only the clients that both Services do.
		mayMove := func(m *member) bool {
			return slices.Contains(p.givers, m) || some(m.manifests.since(since), func(v manifest) bool { return v.heirs[number] != "" })
		}
		switch {
		case has == had:
		case has != nil && !some(has.since(since), lets):
			err = errors.Join(err, fmt.Errorf("%s answers %s, whom its source ranges keep out", has, f.Client))
		case has != nil, slices.Contains(strangers, f.Client) && some(h.members, mayMove):
		case h.keeps(had, lb, number, since) && every(had.since(since), lets) && every(p.leadsTo, func(m *member) bool { return h.keeps(m, lb, number, since) }):
			err = errors.Join(err, fmt.Errorf("%s is cut off from %s: %w", f.Client, had, failure))
		}
	}
	return err
}

// answerer returns the Service that answers every connection of a flow, or why there is none.
func (h *sharing) answerer(f awssim.Flow) (*member, error) {
	routes, err := h.AWS.Routes(f)
	for _, r := range routes {
		err = errors.Join(err, r.Err)
	}
	if err != nil {
		return nil, err
	}
	return h.behind(routes[0].Target.Port), nil
}

// readStatuses checks the hostnames, and notes who has been told to wait for a port.
func (h *sharing) readStatuses() string {
	since := h.horizon(time.Now())
	for _, m := range h.live() {
		status := h.Service(m.String()).Status
		if !h.staysOn(m, m.nlb, since) {
			m.hostname = ""
			continue
		}
		for _, in := range status.LoadBalancer.Ingress {
			if m.hostname != "" && m.hostname != in.Hostname {
				h.T.Errorf("the hostname of %s has changed from %s to %s", m, m.hostname, in.Hostname)
			}
			m.hostname = in.Hostname
		}
		c := meta.FindStatusCondition(status.Conditions, keys.LoadBalancerReady)
		for key, p := range h.ports {
			_, told := p.toldToWait[m]
			if !told && c != nil && p.last != nil && p.last.namespace != m.namespace && slices.Contains(p.leadsTo, p.last) &&
				every(m.since(since), func(v manifest) bool { return v.asks(key.number) }) &&
				strings.Contains(c.Message, fmt.Sprintf("port %d of the shared NLB %s is held by Service %s;", key.number, m.nlb, p.last)) {
				p.toldToWait[m] = time.Now()
			}
		}
	}
	return ""
}

// stuck reports whether m is refused, or its deletion waits for a port's move.
func (h *sharing) stuck(m *member) bool {
	if h.Service(m.String()) == nil {
		return false
	}
	reason := h.Condition(m.String(), keys.LoadBalancerReady).Reason
	return m.deleted || m.malformed || m.crossZone != "" && reason == "SettingConflict" || m.hadOwn && m.nlb != "" && reason == "NeedsReplacement"
}

// converged returns what is not as the Services ask. One that is stuck excuses only the ports that it has asked for.
func (h *sharing) converged() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	errs := []error{h.judge(time.Now())}
	stuck := where(h.members, h.stuck)
	for _, m := range h.members {
		s := h.Service(m.String())
		var err error
		switch {
		case s == nil:
		case m.deleted && !some(stuck, func(other *member) bool { return !other.deleted && other.nlb == m.nlb && some(m.ports, other.asks) }):
			err = errors.New("it has not gone")
		case !slices.Contains(stuck, m):
			err = h.served(m, s, stuck)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w; its conditions are %v", m, err, s.Status.Conditions))
		}
	}
	return errors.Join(errs...)
}

func (h *sharing) served(m *member, s *v1.Service, stuck []*member) error {
	c, verdict := h.Condition(m.String(), keys.LoadBalancerReady), h.verdictOn(m)
	if verdict == barred || verdict != invited && c.Reason == "NotInvited" {
		if c.Reason != "NotInvited" || len(s.Status.LoadBalancer.Ingress) > 0 || some(sharedPorts, func(n int32) bool { return h.holds(m, n) }) {
			return errors.New("it has no consent, and is not off the NLB")
		}
		return nil
	}
	balancers := where(h.AWS.LoadBalancers(), func(lb awssim.LoadBalancer) bool {
		return m.nlb != "" && sharedName(lb) == m.nlb || m.nlb == "" && lb.Tags[keys.ServiceTag] == m.String()
	})
	if len(balancers) == 0 {
		// A guest makes no NLB, and nobody does while one that is to become the shared one is refused.
		if m.isGuestOf(m.nlb) || some(stuck, func(other *member) bool { return other.hadOwn && other.nlb == m.nlb }) {
			return nil
		}
		return errors.New("it has no NLB")
	}
	lb, complete := balancers[0], true
	for _, number := range m.ports {
		p := h.port(lb, number)
		complete = complete && slices.Equal(p.leadsTo, []*member{m}) && m.heirs[number] == ""
		if some(stuck, func(other *member) bool {
			return other.nlb == m.nlb && some(other.since(time.Now()), func(v manifest) bool { return slices.Contains(v.ports, number) })
		}) {
			complete = false
		} else if err := h.portSettled(m, lb, number, c.Reason+": "+c.Message); err != nil {
			return fmt.Errorf("port %d: %w", number, err)
		}
	}
	if complete && (c.Reason != "Ready" || m.hostname != lb.DNSName && verdict >= inherited) {
		return errors.New("it has all its ports, and is not ready with the NLB's hostname")
	}
	if value := lb.Attributes["load_balancing.cross_zone.enabled"]; m.crossZone != "" && value != m.crossZone {
		return fmt.Errorf("cross-zone load balancing is %s", value)
	}
	return nil
}

func (h *sharing) portSettled(m *member, lb awssim.LoadBalancer, number int32, condition string) error {
	p := h.port(lb, number)
	heirIsReady := some(h.live(), func(heir *member) bool {
		return heir.String() == m.heirs[number] && heir.nlb == m.nlb && heir.asks(number) && heir.heirs[number] == "" && h.verdictOn(heir) == invited
	})
	switch {
	case len(p.leadsTo) > 1:
		return fmt.Errorf("it leads to %v", p.leadsTo)
	case len(p.leadsTo) == 0:
		if strings.HasPrefix(condition, "PortTaken") && some(h.members, func(other *member) bool {
			return other.namespace != m.namespace && some(other.manifests.values, func(v manifest) bool { return v.asks(number) })
		}) {
			return nil // It was freed in another namespace.
		}
		return errors.New("it has no listener")
	case p.last != m && !p.last.asks(number):
		return fmt.Errorf("it still leads to %s", p.last)
	case p.last != m && p.giver == m && m.heirs[number] == "" && every(m.manifests.values, func(v manifest) bool { return v.asks(number) }) && h.staysOn(m, m.nlb, m.manifests.from[0].Add(time.Nanosecond)) && p.last.heirs[number] == "":
		return fmt.Errorf("it has not come back from %s", p.last)
	case p.last != m && m.heirs[number] == "" && !strings.HasPrefix(condition, "PortTaken"):
		return fmt.Errorf("the condition does not say that %s holds it", p.last)
	case p.last != m:
		return nil
	case heirIsReady:
		return fmt.Errorf("it has not passed to %s", m.heirs[number])
	}
	for _, f := range clientsOf(lb, number) {
		if answers := p.answers[f.Client] == m; answers != m.lets(f.Client) {
			return fmt.Errorf("%s is answered: %t", f.Client, answers)
		}
	}
	return nil
}

// nothingSpare returns the listeners, groups and rules that no Service asks for.
func (h *sharing) nothingSpare() (err error) {
	for _, lb := range h.AWS.LoadBalancers() {
		for _, l := range lb.Listeners {
			if m := h.behind(h.AWS.TargetGroup(l.TargetGroup).Port); !m.asks(l.Port) {
				err = errors.Join(err, fmt.Errorf("%s has a spare listener on port %d of %s", m, l.Port, lb.Name))
			}
		}
		for _, id := range lb.SecurityGroups {
			for _, r := range h.AWS.SecurityGroup(id).Ingress() {
				if slices.Contains(sharedPorts, r.From) && !some(lb.Listeners, func(l awssim.Listener) bool { return l.Port == r.From }) {
					err = errors.Join(err, fmt.Errorf("%s has the spare rule %v", lb.Name, r.Permission))
				}
			}
		}
	}
	for _, g := range h.AWS.TargetGroups() {
		if m := h.behind(g.Port); !m.asks(sharedPorts[g.Port%10]) || h.verdictOn(m) == barred {
			err = errors.Join(err, fmt.Errorf("%s has the spare group %s", m, g.Name))
		}
	}
	return err
}

func (h *sharing) nothingLeft() (err error) {
	for _, g := range h.AWS.SecurityGroups() {
		if g.Tags[keys.ClusterTag] != "" || some(g.Ingress(), func(r awssim.SecurityRule) bool { return r.Tags[keys.ClusterTag] != "" }) {
			err = errors.Join(err, fmt.Errorf("security group %s is left, or has a rule that is", g.Name))
		}
	}
	if balancers, groups := h.AWS.LoadBalancers(), h.AWS.TargetGroups(); len(balancers)+len(groups) > 0 {
		err = errors.Join(err, fmt.Errorf("%d load balancers and %d target groups are left", len(balancers), len(groups)))
	}
	return err
}
