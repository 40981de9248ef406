package nlb

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// This file turns the SDK's types into ours and back.

const (
	noALPN = "None"

	allProtocols = "-1"
	tcp          = "tcp"
	udp          = "udp"
	icmp         = "icmp"
	icmpv6       = "icmpv6"
)

func loadBalancerFrom(in elbtypes.LoadBalancer) *loadBalancer {
	lb := &loadBalancer{
		arn: aws.ToString(in.LoadBalancerArn), name: aws.ToString(in.LoadBalancerName), hostname: aws.ToString(in.DNSName),
		scheme: Scheme(in.Scheme),
		placement: placement{
			addressType: cmp.Or(AddressType(in.IpAddressType), IPv4),
			sourceNAT:   in.EnablePrefixForIpv6SourceNat == elbtypes.EnablePrefixForIpv6SourceNatEnumOn,
		},
		firewall: firewall{
			securityGroups:    slices.Sorted(slices.Values(in.SecurityGroups)),
			privateLinkExempt: aws.ToString(in.EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic) == "off",
		},
	}
	if in.State != nil {
		lb.status, lb.statusReason = in.State.Code, aws.ToString(in.State.Reason)
	}
	for _, zone := range in.AvailabilityZones {
		m := mapping{subnet: aws.ToString(zone.SubnetId), zone: aws.ToString(zone.ZoneName)}
		for _, a := range zone.LoadBalancerAddresses {
			m.eip = cmp.Or(m.eip, aws.ToString(a.AllocationId))
			m.ipv6 = cmp.Or(m.ipv6, addrFrom(a.IPv6Address))
			if lb.scheme == Internal {
				m.ipv4 = cmp.Or(m.ipv4, addrFrom(a.PrivateIPv4Address))
			}
		}
		for _, prefix := range zone.SourceNatIpv6Prefixes {
			m.natPrefix = prefixFrom(&prefix)
		}
		lb.subnets = append(lb.subnets, m)
	}
	slices.SortFunc(lb.subnets, byZone)
	return lb
}

func byZone(a, b mapping) int { return cmp.Compare(a.zone, b.zone) }

// addrFrom returns the zero address for one that AWS left out.
func addrFrom(text *string) netip.Addr {
	addr, _ := netip.ParseAddr(aws.ToString(text))
	return addr
}

// prefixFrom returns the zero prefix for one that AWS left out.
func prefixFrom(text *string) netip.Prefix {
	prefix, _ := netip.ParsePrefix(aws.ToString(text))
	return prefix.Masked()
}

// optional returns nil for "", which leaves the field out of a request.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (p placement) subnetMappings() []elbtypes.SubnetMapping {
	var all []elbtypes.SubnetMapping
	for _, m := range p.subnets {
		out := elbtypes.SubnetMapping{SubnetId: &m.subnet, AllocationId: optional(m.eip)}
		if m.ipv4.IsValid() {
			out.PrivateIPv4Address = new(m.ipv4.String())
		}
		if m.ipv6.IsValid() {
			out.IPv6Address = new(m.ipv6.String())
		}
		if m.natPrefix.IsValid() {
			out.SourceNatIpv6Prefix = new(m.natPrefix.String())
		}
		all = append(all, out)
	}
	return all
}

func listenerFrom(in elbtypes.Listener) *listener {
	l := &listener{
		arn: aws.ToString(in.ListenerArn), port: aws.ToInt32(in.Port),
		forwarding: forwarding{protocol: Protocol(in.Protocol), group: forwardedGroup(in.DefaultActions)},
	}
	if l.protocol == TLS {
		l.tls = termination{policy: aws.ToString(in.SslPolicy), alpn: cmp.Or(cmp.Or(in.AlpnPolicy...), noALPN)}
		if len(in.Certificates) > 0 {
			l.tls.certificate = aws.ToString(in.Certificates[0].CertificateArn)
		}
	}
	return l
}

// forwardedGroup returns the name of the one group that actions forward to, or "".
func forwardedGroup(actions []elbtypes.Action) string {
	if len(actions) != 1 {
		return ""
	}
	arn := actions[0].TargetGroupArn
	if config := actions[0].ForwardConfig; arn == nil && config != nil && len(config.TargetGroups) == 1 {
		arn = config.TargetGroups[0].TargetGroupArn
	}
	return lbsync.Group{ARN: aws.ToString(arn)}.Name()
}

func forwardTo(g *targetGroup) []elbtypes.Action {
	return []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: &g.arn}}
}

func certificateList(arns ...string) []elbtypes.Certificate {
	var all []elbtypes.Certificate
	for _, arn := range arns {
		all = append(all, elbtypes.Certificate{CertificateArn: &arn})
	}
	return all
}

func targetGroupFrom(in elbtypes.TargetGroup) *targetGroup {
	g := &targetGroup{
		arn: aws.ToString(in.TargetGroupArn), name: aws.ToString(in.TargetGroupName),
		shape: shape{protocol: Protocol(in.Protocol), target: lbsync.Instances, family: cmp.Or(lbsync.Family(in.IpAddressType), lbsync.IPv4)},
		check: HealthCheck{
			Protocol: Protocol(in.HealthCheckProtocol), Port: aws.ToString(in.HealthCheckPort),
			IntervalSeconds: aws.ToInt32(in.HealthCheckIntervalSeconds), TimeoutSeconds: aws.ToInt32(in.HealthCheckTimeoutSeconds),
			HealthyThreshold: aws.ToInt32(in.HealthyThresholdCount), UnhealthyThreshold: aws.ToInt32(in.UnhealthyThresholdCount),
		},
	}
	if in.TargetType == elbtypes.TargetTypeEnumIp {
		g.target = lbsync.NodeIPs
	}
	// A check that was once HTTP may keep a path and codes that no longer apply.
	if g.check.Protocol != TCP {
		g.check.Path = aws.ToString(in.HealthCheckPath)
		if in.Matcher != nil {
			g.check.SuccessCodes = aws.ToString(in.Matcher.HttpCode)
		}
	}
	return g
}

func (c HealthCheck) matcher() *elbtypes.Matcher {
	if c.SuccessCodes == "" {
		return nil
	}
	return &elbtypes.Matcher{HttpCode: &c.SuccessCodes}
}

func securityGroupFrom(in ec2types.SecurityGroup) *securityGroup {
	g := &securityGroup{id: aws.ToString(in.GroupId), name: aws.ToString(in.GroupName), tags: awsapi.EC2Tags(in.Tags)}
	for _, p := range in.IpPermissions {
		add := func(source permission) {
			g.rules = append(g.rules, rule{permission: source.on(p.IpProtocol, p.FromPort, p.ToPort)})
		}
		for _, r := range p.IpRanges {
			add(permission{cidr: prefixFrom(r.CidrIp)})
		}
		for _, r := range p.Ipv6Ranges {
			add(permission{cidr: prefixFrom(r.CidrIpv6)})
		}
		for _, list := range p.PrefixListIds {
			add(permission{prefixList: aws.ToString(list.PrefixListId)})
		}
		for _, pair := range p.UserIdGroupPairs {
			add(permission{group: aws.ToString(pair.GroupId)})
		}
	}
	for _, p := range in.IpPermissionsEgress {
		for _, pair := range p.UserIdGroupPairs {
			g.outboundTo = append(g.outboundTo, aws.ToString(pair.GroupId))
		}
	}
	return g
}

func ruleFrom(in ec2types.SecurityGroupRule) rule {
	source := permission{cidr: cmp.Or(prefixFrom(in.CidrIpv4), prefixFrom(in.CidrIpv6)), prefixList: aws.ToString(in.PrefixListId)}
	if in.ReferencedGroupInfo != nil {
		source.group = aws.ToString(in.ReferencedGroupInfo.GroupId)
	}
	return rule{id: aws.ToString(in.SecurityGroupRuleId), permission: source.on(in.IpProtocol, in.FromPort, in.ToPort)}
}

func (p permission) on(protocol *string, from, to *int32) permission {
	p.protocol, p.from, p.to = aws.ToString(protocol), aws.ToInt32(from), aws.ToInt32(to)
	if p.protocol == "58" { // EC2 knows ICMPv6 by number as well as by name
		p.protocol = icmpv6
	}
	return p
}

func (p permission) ipPermission() ec2types.IpPermission {
	out := ec2types.IpPermission{IpProtocol: &p.protocol, FromPort: &p.from, ToPort: &p.to}
	switch {
	case p.group != "":
		out.UserIdGroupPairs = []ec2types.UserIdGroupPair{{GroupId: &p.group}}
	case p.prefixList != "":
		out.PrefixListIds = []ec2types.PrefixListId{{PrefixListId: &p.prefixList}}
	case isIPv4(p.cidr):
		out.IpRanges = []ec2types.IpRange{{CidrIp: new(p.cidr.String())}}
	default:
		out.Ipv6Ranges = []ec2types.Ipv6Range{{CidrIpv6: new(p.cidr.String())}}
	}
	return out
}

// pairs turns m into one of the SDK's lists of keys and values, sorted.
func pairs[T any](m map[string]string, pair func(key, value *string) T) []T {
	var all []T
	for _, key := range slices.Sorted(maps.Keys(m)) {
		all = append(all, pair(&key, new(m[key])))
	}
	return all
}

func elbTags(tags map[string]string) []elbtypes.Tag {
	return pairs(tags, func(k, v *string) elbtypes.Tag { return elbtypes.Tag{Key: k, Value: v} })
}

func ec2Tags(tags map[string]string) []ec2types.Tag {
	return pairs(tags, func(k, v *string) ec2types.Tag { return ec2types.Tag{Key: k, Value: v} })
}

func tagSpecification(kind ec2types.ResourceType, tags map[string]string) []ec2types.TagSpecification {
	return []ec2types.TagSpecification{{ResourceType: kind, Tags: ec2Tags(tags)}}
}
