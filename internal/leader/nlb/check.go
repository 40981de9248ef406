package nlb

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Limits that AWS does not raise on request.
const (
	maxListeners      = 50
	maxSecurityGroups = 5
	maxTags           = 50
	// maxRules is the most inbound rules of one family that a security group's quota can be raised to.
	// https://docs.aws.amazon.com/vpc/latest/userguide/amazon-vpc-limits.html#vpc-limits-security-groups
	maxRules = 1000
)

// Check returns a [report.Refusal] if AWS cannot do what s asks for, as far as
// that can be known without a look at the account.
func (s Spec) Check() error {
	for _, check := range []func() error{s.checkPorts, s.checkFamilies, s.checkListeners, s.checkAddresses, s.checkAccess, s.checkAdopted, s.checkRuleCount} {
		if err := check(); err != nil {
			return err
		}
	}
	if free := maxTags - len(identity{owner: s.Owner}.ownerTags()); len(s.Tags) > free {
		return unsupported("%sadditional-resource-tags has %d tags, but AWS has room for %d beside the agent's own; remove some",
			keys.AWSPrefix, len(s.Tags), free)
	}
	return nil
}

func unsupported(format string, args ...any) error {
	return report.Refuse("UnsupportedConfiguration", format, args...)
}

func (s Spec) checkPorts() error {
	if len(s.Ports) == 0 {
		return unsupported("spec.ports is empty, so a load balancer would have nothing to listen on; add a port")
	}
	byNumber := map[int32]Port{}
	for i, p := range s.Ports {
		twin, shared := byNumber[p.Number]
		byNumber[p.Number] = p
		switch {
		case p.Protocol != TCP && p.Protocol != UDP:
			return unsupported("port %d is %s, but an NLB carries only TCP and UDP; move that port to a NodePort Service", p.Number, p.Protocol)
		case p.NodePort == 0 && !s.podTargets():
			return unsupported("port %d has no node port to send traffic to; give it a nodePort, or set spec.allocateLoadBalancerNodePorts to true", p.Number)
		case p.TLS && p.Protocol == UDP:
			return unsupported("port %d is UDP, and an NLB terminates TLS on TCP only; name just TCP ports in %sssl-ports", p.Number, keys.AWSPrefix)
		case p.TLS && len(s.TLS.Certificates) == 0:
			return unsupported("port %d is to terminate TLS, but has no certificate; set %sssl-cert", p.Number, keys.AWSPrefix)
		case shared && (p.TLS || twin.TLS):
			return unsupported("port %d is both TLS and UDP, but an NLB has one listener a port; leave it out of %sssl-ports and terminate TLS in the pods, or move UDP to another port",
				p.Number, keys.AWSPrefix)
		case shared && s.podTargets() && p.TargetPort != twin.TargetPort && min(p.TargetPort, twin.TargetPort) > 0:
			return unsupported("port %d has the target ports %d (%s) and %d (%s), but an NLB sends TCP and UDP on one port to the same port of a pod; give both one targetPort",
				p.Number, twin.TargetPort, twin.Protocol, p.TargetPort, p.Protocol)
		case shared && !s.podTargets() && p.NodePort != twin.NodePort:
			// The API server picks one node port for both only when a Service is created, and
			// kubectl apply cannot tell apart two ports of one number.
			namespace, name, _ := strings.Cut(s.Owner.Name, "/")
			return unsupported(`port %d has the node ports %d (%s) and %d (%s), but an NLB sends TCP and UDP on one port to the same node port; set nodePort: %[2]d on both, which on a live Service takes: kubectl -n %[6]s patch service %[7]s --type json -p '[{"op":"replace","path":"/spec/ports/%[8]d/nodePort","value":%[2]d}]'`,
				p.Number, twin.NodePort, twin.Protocol, p.NodePort, p.Protocol, namespace, name, i)
		}
		for key, value := range p.Attributes {
			if other, named := twin.Attributes[key]; named && other != value {
				return unsupported("port %d has %s=%s for %s and %s for %s, but the two share a target group; give them one value",
					p.Number, key, other, twin.Protocol, value, p.Protocol)
			}
		}
	}
	if len(byNumber) > maxListeners {
		return unsupported("the Service has %d ports, but an NLB takes %d listeners; split it into several Services", len(byNumber), maxListeners)
	}
	return nil
}

func (s Spec) checkFamilies() error {
	for _, f := range s.TargetFamilies {
		if !slices.Contains(s.Families, f) {
			return unsupported("%s asks for %s targets, but spec.ipFamilies is %v, so no node port answers on that family; make the Service dual-stack (ipFamilyPolicy: RequireDualStack) or remove the annotation",
				keys.TargetIPFamily, f, s.Families)
		}
	}
	if s.AddressType == IPv4 && (slices.Contains(s.TargetFamilies, lbsync.IPv6) || !slices.Contains(s.Families, lbsync.IPv4)) {
		return unsupported("%sip-address-type is ipv4, but such an NLB cannot reach the IPv6 targets that spec.ipFamilies or %s asks for; set it to dualstack, or use IPv4 targets",
			keys.AWSPrefix, keys.TargetIPFamily)
	}
	udp := slices.IndexFunc(s.Ports, func(p Port) bool { return p.Protocol == UDP })
	if udp < 0 || s.AddressType != DualStack {
		return nil
	}
	const rule = "port %d is UDP, which a dualstack NLB sends to IPv6 targets only, "
	switch {
	case !slices.Contains(s.Families, lbsync.IPv6):
		return unsupported(rule+"and the Service has no IPv6; make it dual-stack (ipFamilyPolicy: RequireDualStack), set %sip-address-type to ipv4, or move the UDP ports to a Service of their own",
			s.Ports[udp].Number, keys.AWSPrefix)
	case slices.Contains(s.TargetFamilies, lbsync.IPv4):
		return unsupported(rule+"and %s asks for IPv4 ones; set it to ipv6 or remove it, or move the UDP ports to a Service of their own",
			s.Ports[udp].Number, keys.TargetIPFamily)
	}
	return nil
}

func (s Spec) checkListeners() error {
	for _, l := range s.listeners() {
		p, check := l.port, s.healthCheck(l)
		switch {
		case l.protocol.carriesUDP() && p.Attributes[attributes.PreserveClientIP] == "false":
			return unsupported("port %d has %s=false, but AWS always preserves the clients of UDP; set it for the TCP ports only, with %starget-group-attributes.<port>",
				p.Number, attributes.PreserveClientIP, keys.AWSPrefix)
		case l.protocol == TLS && p.Attributes[attributes.StickinessEnabled] == "true":
			return unsupported("port %d has %s=true, but AWS has no stickiness behind a TLS listener; remove it for that port, or terminate TLS in the pods",
				p.Number, attributes.StickinessEnabled)
		case l.protocol == UDP && s.Local && p.proxied() && s.HealthCheck.Port == "":
			return unsupported("port %d is UDP with proxy protocol under externalTrafficPolicy: Local, for which no health check works: kube-proxy cannot parse the header, and UDP cannot be checked; use externalTrafficPolicy: Cluster, or point %shealthcheck-port at a TCP node port that the pods serve",
				p.Number, keys.AWSPrefix)
		case l.protocol == UDP && s.HealthCheck.Port == TrafficPort && !s.podTargets():
			return unsupported("port %d is UDP, so a %s health check of its node port would always fail; set %shealthcheck-port to a TCP port, or remove it",
				p.Number, check.Protocol, keys.AWSPrefix)
		case check.TimeoutSeconds > check.IntervalSeconds:
			return unsupported("%shealthcheck-timeout is %d s, longer than the interval of %d s; shorten it, or raise %shealthcheck-interval",
				keys.AWSPrefix, check.TimeoutSeconds, check.IntervalSeconds, keys.AWSPrefix)
		}
	}
	return nil
}

func (s Spec) checkAddresses() error {
	switch {
	case len(s.EIPAllocations) > 0 && s.Scheme == Internal:
		return unsupported("%seip-allocations is set, but an internal NLB takes no Elastic IPs; set %[1]sscheme to internet-facing, or use %[1]sprivate-ipv4-addresses", keys.AWSPrefix)
	case len(s.PrivateIPv4) > 0 && s.Scheme != Internal:
		return unsupported("%sprivate-ipv4-addresses is set, but only an internal NLB takes them; set %[1]sscheme to internal, or use %[1]seip-allocations", keys.AWSPrefix)
	case len(s.IPv6Addresses) > 0 && s.AddressType != DualStack:
		return unsupported("%sipv6-addresses is set, but the NLB is ipv4; set %[1]sip-address-type to dualstack", keys.AWSPrefix)
	case (s.SourceNAT || len(s.SourceNATPrefixes) > 0) && s.AddressType != DualStack:
		return unsupported("an IPv6 source NAT prefix is asked for, but the NLB is ipv4; set %sip-address-type to dualstack, or remove %[1]senable-prefix-for-ipv6-source-nat and %[1]ssource-nat-ipv6-prefixes", keys.AWSPrefix)
	case len(s.Subnets) > 0:
		return s.checkAddressCounts(len(s.Subnets))
	}
	return nil
}

// addressList is one of the annotations that have an entry for each subnet.
type addressList struct {
	key    string
	length int
}

func (s Spec) addressLists() []addressList {
	return slices.DeleteFunc([]addressList{
		{"eip-allocations", len(s.EIPAllocations)},
		{"private-ipv4-addresses", len(s.PrivateIPv4)},
		{"ipv6-addresses", len(s.IPv6Addresses)},
		{"source-nat-ipv6-prefixes", len(s.SourceNATPrefixes)},
	}, func(l addressList) bool { return l.length == 0 })
}

func (s Spec) checkAddressCounts(subnets int) error {
	for _, l := range s.addressLists() {
		if l.length != subnets {
			return unsupported("%s%s lists %d, but the NLB has %d subnets; give one for each, or choose the subnets with %[1]ssubnets",
				keys.AWSPrefix, l.key, l.length, subnets)
		}
	}
	return nil
}

func (s Spec) checkAccess() error {
	a := s.Access
	narrow := slices.ContainsFunc(a.SourceRanges, func(p netip.Prefix) bool { return p.Bits() > 0 })
	if len(a.SecurityGroups) > 0 && (narrow || len(a.PrefixLists) > 0) {
		return unsupported("%ssecurity-groups replaces the group that would hold the source ranges and prefix lists, so they would keep nobody out; put them in your own group and remove them here, or use %[1]sextra-security-groups",
			keys.AWSPrefix)
	}
	groups := max(1, len(a.SecurityGroups)) + len(a.ExtraSecurityGroups)
	if !a.NoNodeRules {
		groups++
	}
	if groups > maxSecurityGroups {
		return unsupported("%ssecurity-groups and %[1]sextra-security-groups make %d groups with the agent's own, but an NLB takes %d; name fewer",
			keys.AWSPrefix, groups, maxSecurityGroups)
	}
	return nil
}

// checkRuleCount refuses what fits under no quota. Whether less fits under the account's is for EC2 to say.
func (s Spec) checkRuleCount() error {
	if !s.usesOwnGroup() {
		return nil
	}
	var ipv4, ipv6, lists int
	for _, source := range s.sources() {
		switch count := len(s.rulesFor(source)); {
		case source.PrefixList != "": // of either family
			lists += count
		case isIPv4(source.CIDR):
			ipv4 += count
		default:
			ipv6 += count
		}
	}
	if max(ipv4, ipv6) <= maxRules && ipv4+ipv6+lists <= 2*maxRules {
		return nil
	}
	return unsupported("on %d ports the source ranges take %d IPv4 and %d IPv6 rules, and the prefix lists %d, but a security group holds 60 of each family by default and %d at most; use fewer sources, split the ports among several Services, or name a group of your own in %ssecurity-groups",
		len(s.Ports), ipv4, ipv6, lists, maxRules, keys.AWSPrefix)
}
