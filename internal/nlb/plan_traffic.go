package nlb

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/attributes"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// What steps wait for, worded to follow "after" and "until".
const (
	provisioned   = "AWS has provisioned the load balancer"
	draining      = "its connections have drained"
	offIPv6       = "the listeners have moved to IPv4 targets"
	switched      = "the address type has been switched"
	listenerMoved = "the listener has moved"
)

func (d *desired) wantsGroup(name string) bool {
	return slices.ContainsFunc(d.listeners, func(l listenerSpec) bool { return slices.Contains(d.groupNames(l), name) })
}

// retired reports whether a group neither has traffic nor is to have any.
func (d *desired) retired(have *state, name string) bool {
	return !d.wantsGroup(name) && !slices.ContainsFunc(have.listeners(), func(l *listener) bool { return l.uses(name) })
}

// coldGroups returns the groups that l's listener is to move to.
func (d *desired) coldGroups(have *state, l listenerSpec) []string {
	current := have.listener(l.port.Number)
	if current == nil {
		return nil
	}
	return slices.DeleteFunc(d.groupNames(l), current.uses)
}

// targetGroups keeps up the wanted groups, and also those that still serve a wanted port.
func (p *planner) targetGroups() {
	var fill fillGroups
	for _, l := range p.want.listeners {
		check, wanted := p.want.healthCheck(l), p.want.groupNames(l)
		for i, name := range wanted {
			if p.have.groups[name] == nil {
				p.addVital(createTargetGroup{name: name, shape: l.groups[i], port: l.port.NodePort, check: check, tags: p.want.tags()})
			}
			fill.groups = append(fill.groups, member{name, l.port, p.want.groupAttributes(l, l.groups[i])})
		}
		serving := slices.Clone(wanted)
		if current := p.have.listener(l.port.Number); current != nil {
			for _, name := range current.groups() {
				if g := p.have.groups[name]; g != nil && !slices.Contains(serving, name) {
					serving = append(serving, name)
					named := p.want.groupAttributes(l, g.shape)
					if g.protocol != l.groups[0].protocol || current.protocol != l.protocol {
						// Of what was named for another protocol, only this is sure to be valid, and the pods depend on it.
						maps.DeleteFunc(named, func(key, _ string) bool {
							return key != attributes.ProxyProtocol && (key != attributes.PreserveClientIP || g.protocol.carriesUDP())
						})
					}
					fill.groups = append(fill.groups, member{name, l.port, named})
				}
			}
		}
		for _, name := range serving {
			s := drift.Setting{Kind: drift.LoadBalancer, Resource: "target group " + name, Name: "its health check"}
			if g := p.have.groups[name]; g != nil && p.due(s, check, g.check == check) {
				p.add(setHealthCheck{name, check})
			}
		}
	}
	p.addVital(fill)
}

func (p *planner) wantedPlacement() placement {
	want := placement{addressType: p.want.AddressType, subnets: slices.Clone(p.want.subnets)}
	lb := p.have.loadBalancer()
	// AWS keeps the prefix on for as long as a UDP listener exists.
	stillUDP := lb != nil && lb.sourceNAT && slices.ContainsFunc(p.have.listeners(), func(l *listener) bool { return l.protocol.carriesUDP() })
	want.sourceNAT = want.addressType == DualStack && (p.want.SourceNAT || len(p.want.SourceNATPrefixes) > 0 || stillUDP ||
		slices.ContainsFunc(p.want.listeners, func(l listenerSpec) bool { return l.protocol.carriesUDP() }))
	if !want.sourceNAT {
		for i := range want.subnets {
			want.subnets[i].natPrefix = netip.Prefix{}
		}
	}
	return want
}

// placement plans the subnets and the address type.
func (p *planner) placement() {
	lb := p.have.loadBalancer()
	if lb == nil {
		return
	}
	want := p.wantedPlacement()
	sameSubnets := lb.sourceNAT == want.sourceNAT && slices.EqualFunc(lb.subnets, want.subnets, func(have, want mapping) bool {
		return have.subnet == want.subnet && have.ipv6 == cmp.Or(want.ipv6, have.ipv6) && have.natPrefix == cmp.Or(want.natPrefix, have.natPrefix)
	})
	switching := lb.addressType != want.addressType
	if !p.due(p.lbSetting("its subnets and address type"), want, sameSubnets && !switching) {
		return
	}
	awaits := ""
	switch {
	case !lb.active():
		awaits = provisioned
	case switching && want.addressType == IPv4 && slices.ContainsFunc(p.have.listeners(), p.sendsTCPToIPv6):
		awaits = offIPv6
	}
	// UDP goes to IPv4 targets on an ipv4 NLB and to IPv6 ones on a dualstack one, so no UDP listener can live through a switch.
	for _, l := range p.have.listeners() {
		if switching && l.ours && l.protocol.carriesUDP() {
			p.addAfter(awaits, deleteListener{l.port, l.protocol})
			p.warnings = append(p.warnings, report.Warn("PortInterrupted",
				"port %d is interrupted while the NLB switches to %s, since AWS changes the family of a UDP listener's targets only with a new listener", l.port, want.addressType))
		}
	}
	if sameSubnets {
		p.addAfter(awaits, setAddressType{want})
	} else {
		p.addAfter(awaits, setSubnets{want})
	}
}

func (p *planner) sendsTCPToIPv6(l *listener) bool {
	return l.ours && !l.protocol.carriesUDP() && slices.ContainsFunc(l.groups(), func(name string) bool {
		g := p.have.groups[name]
		return g != nil && g.family == lbsync.IPv6
	})
}
