package nlb

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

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
	mustMoveFirst := func(l *listener) bool { return l.ours && p.have.sendsToIPv6(l) && !p.want.endsWithSwitch(p.have, l) }
	awaits := ""
	switch {
	case !lb.active():
		awaits = provisioned
	case switching && want.addressType == IPv4 && slices.ContainsFunc(p.have.listeners(), mustMoveFirst):
		awaits = offIPv6
	}
	for _, l := range p.have.listeners() {
		if p.want.endsWithSwitch(p.have, l) {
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

// endsWithSwitch reports whether l cannot live through a switch of the address
// type. UDP goes to IPv4 targets on an ipv4 NLB and to IPv6 ones on a dualstack
// one, so a port that is to gain UDP cannot leave its IPv6 targets beforehand either.
func (d *desired) endsWithSwitch(have *state, l *listener) bool {
	if !l.ours || have.loadBalancer().addressType == d.AddressType {
		return false
	}
	want, _ := d.listener(l.port)
	return l.protocol.carriesUDP() || want.protocol.carriesUDP() && have.sendsToIPv6(l)
}

func (s *state) sendsToIPv6(l *listener) bool {
	return slices.ContainsFunc(l.groups(), func(name string) bool {
		g := s.groups[name]
		return g != nil && g.family == lbsync.IPv6
	})
}
