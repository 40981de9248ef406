package awssim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	gatypes "github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"
)

// checkEndpoint holds the developer guide's rules on which NLB may stand behind
// which accelerator. Only the first two messages are known to be AWS's own.
func (w *world) checkEndpoint(a *GlobalAccelerator, region string, e AcceleratorEndpoint) error {
	inRegion := strings.HasPrefix(e.ARN, "arn:aws:elasticloadbalancing:"+region+":")
	if inRegion && region != w.sim.region {
		return nil
	}
	lb := w.loadBalancers[e.ARN]
	if lb == nil || !inRegion {
		return badArgument("'%s' is not a valid load balancer ARN", e.ARN)
	}
	anySubnet := func(is func(Subnet) bool) bool {
		return slices.ContainsFunc(lb.Zones, func(z Zone) bool { return is(w.subnets[z.Subnet]) })
	}
	hasTLS := slices.ContainsFunc(w.listenersOf(lb), func(l *listener) bool { return l.Protocol == elbtypes.ProtocolEnumTls })
	translates := slices.ContainsFunc(w.listenersOf(lb), func(l *listener) bool {
		return !slices.ContainsFunc(l.groups(), func(arn string) bool { return w.targetGroups[arn].Family != IPv6 })
	})
	for _, rule := range []struct {
		broken bool
		says   string
	}{
		{lb.Internal && !e.Preserve, "ClientIPPreservation must be enabled for internal facing network load balancer"},
		{!w.active(lb), "The load balancer is not active"},
		{anySubnet(func(s Subnet) bool { return len(s.Zone) != len(region)+1 }), "A load balancer in a Local Zone is not supported"},
		{lb.Internal && !w.vpcs[lb.VPC].InternetGateway, "The VPC has no internet gateway"},
		{e.Preserve && len(lb.SecurityGroups) == 0, "ClientIPPreservation needs a load balancer with security groups"},
		{e.Preserve && hasTLS, "ClientIPPreservation is not supported with TLS listeners"},
		// The guide rules this out without saying whether the API refuses it or IPv4 clients just fail.
		{e.Preserve && translates, "ClientIPPreservation is not supported with translation from IPv4 to IPv6"},
		{e.Preserve && anySubnet(func(s Subnet) bool { return s.Owner != "" }), "ClientIPPreservation is not supported in shared subnets"},
		{a.DualStack && !lb.DualStack, "A dual-stack accelerator takes only dual-stack endpoints"},
		{a.DualStack && !e.Preserve, "ClientIPPreservation must be enabled for a dual-stack accelerator"},
		{!a.DualStack && lb.DualStack && e.Preserve, "An IPv4 accelerator does not support ClientIPPreservation for a dual-stack load balancer"},
		{lb.DualStack && len(lb.SecurityGroups) == 0, "A dual-stack load balancer needs security groups"},
	} {
		if rule.broken {
			return badArgument("%s: %s", rule.says, e.ARN)
		}
	}
	return nil
}

// checkSwitch judges an accelerator that has just been given the other address type.
func (w *world) checkSwitch(a *GlobalAccelerator) error {
	for _, l := range a.Listeners {
		for _, g := range l.Groups {
			for _, e := range g.Endpoints {
				if a.DualStack {
					return badArgument("A network load balancer must be removed before the switch to dual-stack: %s", e.ARN)
				}
				if err := w.checkEndpoint(a, g.Region, e); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// endpointHealth calls an NLB healthy only if each of its groups has a healthy target.
func (w *world) endpointHealth(arn string) gatypes.HealthState {
	lb := w.loadBalancers[arn]
	if lb == nil || len(lb.groups) == 0 {
		return gatypes.HealthStateUnhealthy
	}
	for _, group := range lb.groups {
		g := w.targetGroups[group]
		if g == nil || !slices.ContainsFunc(g.present(), func(t Target) bool {
			state, _ := w.healthOf(g, t)
			return state == elbtypes.TargetHealthStateEnumHealthy
		}) {
			return gatypes.HealthStateUnhealthy
		}
	}
	return gatypes.HealthStateHealthy
}

// Behind returns the ARN of the NLB to which the accelerator with the DNS name
// host sends a TCP client, preferring a healthy one. Any other host is returned
// as it is. The NLB sees the client's own address, whatever the preservation.
func (s *Sim) Behind(host string, family Family, port int32) (string, error) {
	if !strings.HasSuffix(host, ".awsglobalaccelerator.com") {
		return host, nil
	}
	w, done := s.read()
	defer done()
	var healthy, deployed string
	for _, a := range w.accelerators.all {
		resolves := host == a.dnsName(false) && family == IPv4 || host == a.dnsName(true) && a.DualStack
		for _, l := range a.Listeners {
			listens := l.Protocol == gatypes.ProtocolTcp && slices.ContainsFunc(l.Ports, func(r [2]int32) bool { return r[0] <= port && port <= r[1] })
			i := slices.IndexFunc(l.Groups, func(g EndpointGroup) bool { return g.Region == s.region })
			if !resolves || !a.Enabled || !listens || i < 0 {
				continue
			}
			for _, e := range l.Groups[i].Endpoints {
				if w.deployed(e.added) {
					deployed = e.ARN
					healthy = choose(w.endpointHealth(e.ARN) == gatypes.HealthStateHealthy, e.ARN, healthy)
				}
			}
		}
	}
	if deployed == "" {
		return "", fmt.Errorf("accelerator %s leads nowhere on %s port %d", host, family, port)
	}
	return cmp.Or(healthy, deployed), nil
}
