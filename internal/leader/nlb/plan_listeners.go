package nlb

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// listenerAwaits returns what keeps the load balancer from taking l yet, or "".
func (p *planner) listenerAwaits(l listenerSpec) string {
	lb := p.have.loadBalancer()
	switch {
	case lb == nil:
	case l.protocol.carriesUDP() && (lb.addressType != p.want.AddressType || lb.addressType == DualStack && !lb.sourceNAT):
		return switched
	case lb.addressType == IPv4 && slices.ContainsFunc(l.groups, func(g shape) bool { return g.family == lbsync.IPv6 }):
		return switched
	}
	return ""
}

func (p *planner) listeners() {
	warming := map[int32]bool{} // the ports of temporary listeners
	var cold []string
	for _, l := range p.want.listeners {
		p.listener(l, warming)
		cold = append(cold, p.want.coldGroups(p.have, l)...)
	}
	for _, l := range p.have.listeners() {
		if _, wanted := p.want.listener(l.port); l.ours && !wanted {
			// A temporary listener outlasts a move that fails, or its group would have to warm up again.
			awaits := ""
			if slices.Contains(cold, l.group) {
				awaits = listenerMoved
			}
			p.addAfter(awaits, deleteListener{l.port, l.protocol})
			p.due(p.listenerSetting(l.port), "absent", true)
		}
	}
}

func (p *planner) listenerSetting(port int32) drift.Setting {
	return p.lbSetting(fmt.Sprint("the listener on port ", port))
}

func (p *planner) listener(l listenerSpec, warming map[int32]bool) {
	port, groups := l.port.Number, p.want.groupNames(l)
	want, awaits := p.want.forwarding(l, groups[0]), p.listenerAwaits(l)
	have := p.have.listener(port)
	if have != nil && !have.ours {
		p.add(portTaken{port, have.arn})
		return
	}
	right := have != nil && have.forwarding == want && slices.Equal(have.groups(), groups)
	due := p.due(p.listenerSetting(port), fmt.Sprint(want, groups[1:]), right)
	switch {
	case have == nil && !due:
		return
	case have == nil:
		p.addListener(awaits, createListener{port: port, forwarding: want, tags: p.want.tags()})
		if len(groups) > 1 {
			p.addAfter(listenerMade, createRule{port, groups[1], p.want.cluster.Tags(p.want.Service)})
		}
		have = &listener{port: port}
	case due:
		moveAwaits := awaits
		for _, name := range p.want.coldGroups(p.have, l) {
			moveAwaits = cmp.Or(moveAwaits, p.coldness(name, have))
		}
		if moveAwaits != "" {
			for _, name := range slices.DeleteFunc(p.want.coldGroups(p.have, l), have.uses) {
				warming[p.warm(l, name, awaits, warming)] = true
			}
		}
		if p.want.AddressType == DualStack && want.protocol.carriesUDP() && want.protocol != have.protocol {
			p.replace(have, want, moveAwaits)
		} else {
			p.move(have, want, groups[1:], moveAwaits)
		}
	}
	if have.protocol == l.protocol || have.arn == "" {
		p.listenerExtras(l, have, awaits)
	}
}

// coldness returns why traffic cannot yet move from a listener's groups to the group name, or "".
// The move waits even if the old groups read as empty: reads lag, and a first target may arrive at any moment.
func (p *planner) coldness(name string, from *listener) string {
	var current health
	for _, old := range from.groups() {
		h := health{targets: 1, healthy: 1} // of a group that is not ours, assume the best
		if g := p.have.groups[old]; g != nil && g.health != nil {
			h = *g.health
		}
		current.healthy += h.healthy
		current.pending += h.pending
	}
	if g := p.have.groups[name]; g != nil && g.health != nil {
		// Old groups that fail their checks too need not wait for a successor that may never be healthy.
		if h := g.health; h.targets > 0 && h.pending == 0 && (h.healthy > 0 || current.healthy+current.pending == 0) {
			return ""
		}
	}
	return "the targets of group " + name + " are healthy"
}

// warm gives a group a temporary listener, without which AWS checks no target, and returns its port.
func (p *planner) warm(l listenerSpec, group, awaits string, taken map[int32]bool) int32 {
	for _, other := range p.have.listeners() {
		if other.ours && other.group == group {
			return other.port
		}
	}
	const highest, lowest = 65535, 1024
	free := func(port int32) bool {
		_, wanted := p.want.listener(port)
		return !wanted && !taken[port] && p.have.listener(port) == nil
	}
	port := int32(highest)
	for port > lowest && (!free(port) || p.admitted(port)) {
		port--
	}
	if port == lowest {
		for port = highest; !free(port); {
			port--
		}
		p.warnings = append(p.warnings, report.Warn("TemporaryListenerExposed",
			"the NLB's security groups admit every port, so their clients can also reach port %d on port %d while its new target group warms up; narrow the groups in %ssecurity-groups to avoid that",
			l.port.Number, port, keys.AWSPrefix))
	}
	p.addListener(awaits, createListener{port: port, forwarding: p.want.forwarding(l, group), tags: p.want.tags(), temporary: true})
	return port
}

// admitted reports whether any of the load balancer's security groups lets somebody reach port.
func (p *planner) admitted(port int32) bool {
	for _, id := range p.have.loadBalancer().securityGroups {
		if g := p.securityGroups[id]; g != nil && slices.ContainsFunc(g.rules, func(r rule) bool {
			return r.spans(permission{protocol: tcp, from: port, to: port}) || r.spans(permission{protocol: udp, from: port, to: port})
		}) {
			return true
		}
	}
	return false
}

// replace makes a listener anew, since ModifyListener cannot give one a protocol with UDP on a dual-stack load balancer.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/APIReference/API_ModifyListener.html
func (p *planner) replace(have *listener, want forwarding, awaits string) {
	p.addAfter(awaits, deleteListener{have.port, have.protocol})
	p.addAfter(listenerGone, createListener{port: have.port, forwarding: want, tags: p.want.tags()})
	p.warnings = append(p.warnings, report.Warn("PortInterrupted",
		"port %d is interrupted once its new targets are healthy, since a dualstack NLB changes from %s to %s only with a new listener: the port's open connections end, and new ones fail until AWS has set that listener up; other ports are not affected",
		have.port, have.protocol, want.protocol))
}

// move changes a listener and its rule, in the order that keeps each family on a group that serves it.
func (p *planner) move(have *listener, want forwarding, ipv6Group []string, awaits string) {
	modify := modifyListener{port: have.port, forwarding: want, hadALPN: have.tls.alpn != "" && have.tls.alpn != noALPN}
	keepsRule := have.rule != nil && slices.Contains(ipv6Group, have.rule.group)
	if have.protocol != want.protocol {
		// AWS lets neither the listener nor its rule change first to a protocol that the other cannot take.
		if have.rule != nil && !keepsRule {
			p.addAfter(awaits, deleteRule{have.port})
		}
		p.addAfter(awaits, modify)
		if len(ipv6Group) > 0 && !keepsRule {
			p.addAfter(listenerMoved, createRule{have.port, ipv6Group[0], p.want.cluster.Tags(p.want.Service)})
		}
		return
	}
	switch {
	case len(ipv6Group) == 0 || keepsRule:
	case have.rule == nil:
		p.addAfter(awaits, createRule{have.port, ipv6Group[0], p.want.cluster.Tags(p.want.Service)})
	default:
		p.addAfter(awaits, modifyRule{have.port, ipv6Group[0]})
	}
	if have.forwarding != want {
		p.addAfter(awaits, modify)
		awaits = listenerMoved
	}
	if have.rule != nil && len(ipv6Group) == 0 {
		p.addAfter(awaits, deleteRule{have.port})
	}
}

// listenerExtras plans a listener's further certificates and its attributes.
func (p *planner) listenerExtras(l listenerSpec, have *listener, awaits string) {
	if have.arn == "" {
		awaits = cmp.Or(awaits, listenerMade)
	}
	setting := func(name string) drift.Setting { return p.lbSetting(onPort(name, have.port)) }
	if l.protocol == TLS {
		edit := editCertificates{port: have.port}
		for _, arn := range p.want.extraCertificates() {
			if p.due(setting("certificate "+arn), "present", have.certificates[arn]) {
				edit.add = append(edit.add, arn)
			}
		}
		for _, arn := range p.want.recorded.Certificates {
			if !slices.Contains(p.want.TLS.Certificates, arn) && arn != have.tls.certificate && p.due(setting("certificate "+arn), "absent", !have.certificates[arn]) {
				edit.remove = append(edit.remove, arn)
			}
		}
		if len(edit.add)+len(edit.remove) > 0 {
			p.addAfter(awaits, edit)
		}
	}
	if set := p.attributeChanges(setting, l.port.ListenerAttributes, have.attributes, p.want.recorded.listenerAttributes(have.port), listenerDefaults(l.protocol)); len(set) > 0 {
		p.addAfter(awaits, setListenerAttributes{have.port, set})
	}
}

func listenerDefaults(protocol Protocol) map[string]string {
	if protocol == TCP || protocol == TCPUDP {
		return map[string]string{"tcp.idle_timeout.seconds": "350"}
	}
	return map[string]string{}
}
