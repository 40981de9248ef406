package nlb

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
)

// placementKind is the load balancer's subnets and address type.
type placementKind struct{ *stack }

func (placementKind) Observe(context.Context) error { return nil }

func (placementKind) PlanDelete(*reconcile.Plan) {}

func (k placementKind) Plan(p *reconcile.Plan) {
	d, have, lb := k.desired, k.observed, k.observed.loadBalancer()
	if lb == nil {
		return
	}
	want := k.desiredPlacement()
	sameSubnets := lb.sourceNAT == want.sourceNAT && slices.EqualFunc(lb.subnets, want.subnets, func(have, want subnetMapping) bool {
		return have.subnet == want.subnet && have.ipv6 == cmp.Or(want.ipv6, have.ipv6) && have.natPrefix == cmp.Or(want.natPrefix, have.natPrefix)
	})
	switching := lb.addressType != want.addressType
	if !p.Differs(k.setting("its subnets and address type"), want, sameSubnets && !switching) {
		return
	}
	mustMoveFirst := func(l *listener) bool { return l.ours && have.sendsToIPv6(l) && !d.endsWithSwitch(have, l) }
	var wait reconcile.Wait
	switch {
	case !lb.active():
		wait = provisioned
	case switching && want.addressType == IPv4 && slices.ContainsFunc(have.listeners(), mustMoveFirst):
		wait = polled("the listeners have moved to IPv4 targets")
	}
	for _, l := range have.listeners() {
		if d.endsWithSwitch(have, l) {
			p.AddAfter(wait, k.deleteListener(l))
			p.Warn("PortInterrupted",
				"port %d is interrupted while the NLB switches to %s, since AWS changes the family of a UDP listener's targets only with a new listener", l.port, want.addressType)
		}
	}
	step := k.setSubnets(lb, want)
	if sameSubnets {
		step.Change = reconcile.Update(string(LoadBalancer), "address type "+string(want.addressType))
		step.Do = reconcile.Call(k.aws.ELB.SetIpAddressType, &elb.SetIpAddressTypeInput{LoadBalancerArn: &lb.arn, IpAddressType: elbtypes.IpAddressType(want.addressType)})
	}
	p.AddAfter(wait, step)
}

func (k placementKind) setSubnets(lb *loadBalancer, want placement) reconcile.Step {
	in := &elb.SetSubnetsInput{LoadBalancerArn: &lb.arn, IpAddressType: elbtypes.IpAddressType(want.addressType), SubnetMappings: want.subnetMappings()}
	switch {
	case want.sourceNAT:
		in.EnablePrefixForIpv6SourceNat = elbtypes.EnablePrefixForIpv6SourceNatEnumOn
	case lb.sourceNAT:
		in.EnablePrefixForIpv6SourceNat = elbtypes.EnablePrefixForIpv6SourceNatEnumOff
	}
	return reconcile.Step{Change: reconcile.Update(string(LoadBalancer), want.String()), Do: reconcile.Call(k.aws.ELB.SetSubnets, in), Then: func() { lb.placement = want }}
}

// desiredPlacement has source NAT prefixes wherever a dual-stack load balancer has a UDP listener, as AWS demands.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/APIReference/API_SetSubnets.html
func (s *stack) desiredPlacement() placement {
	d, lb := s.desired, s.observed.loadBalancer()
	want := placement{addressType: d.AddressType, subnets: slices.Clone(d.subnets)}
	hasUDP := lb != nil && lb.sourceNAT && slices.ContainsFunc(s.observed.listeners(), func(l *listener) bool { return l.protocol.carriesUDP() })
	keeps := lb != nil && lb.sourceNAT && d.shared() // Another member may need them.
	wantsUDP := slices.ContainsFunc(d.listeners, func(l listenerSpec) bool { return l.protocol.carriesUDP() })
	want.sourceNAT = want.addressType == DualStack && (d.SourceNAT || len(d.SourceNATPrefixes) > 0 || hasUDP || wantsUDP || keeps)
	if !want.sourceNAT {
		for i := range want.subnets {
			want.subnets[i].natPrefix = netip.Prefix{}
		}
	}
	return want
}

// endsWithSwitch reports whether l cannot live through a switch of the address
// type. UDP goes to IPv4 targets on an ipv4 NLB and to IPv6 ones on a dualstack
// one, so a port that is to gain UDP cannot leave its IPv6 targets beforehand either.
func (d *desired) endsWithSwitch(have *observed, l *listener) bool {
	if !l.ours || have.loadBalancer().addressType == d.AddressType {
		return false
	}
	want, _ := d.listener(l.port)
	return l.protocol.carriesUDP() || want.protocol.carriesUDP() && have.sendsToIPv6(l)
}

func (p placement) String() string {
	var subnets []string
	for _, m := range p.subnets {
		subnets = append(subnets, m.subnet)
	}
	text := fmt.Sprintf("%s in %s", p.addressType, strings.Join(subnets, ", "))
	if p.sourceNAT {
		text += ", with source NAT prefixes"
	}
	return text
}
