package nlb

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// This file turns the SDK's types into ours and back.

const noALPN = "None"

func loadBalancerFrom(in elbtypes.LoadBalancer) *loadBalancer {
	lb := &loadBalancer{
		arn: aws.ToString(in.LoadBalancerArn), name: aws.ToString(in.LoadBalancerName), hostname: aws.ToString(in.DNSName),
		scheme: Scheme(in.Scheme), created: aws.ToTime(in.CreatedTime),
		placement: placement{
			addressType: cmp.Or(AddressType(in.IpAddressType), IPv4),
			sourceNAT:   in.EnablePrefixForIpv6SourceNat == elbtypes.EnablePrefixForIpv6SourceNatEnumOn,
		},
		attachedGroups: attachedGroups{
			securityGroups:    slices.Sorted(slices.Values(in.SecurityGroups)),
			privateLinkExempt: aws.ToString(in.EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic) == "off",
		},
	}
	if in.State != nil {
		lb.status, lb.statusReason = in.State.Code, aws.ToString(in.State.Reason)
	}
	for _, zone := range in.AvailabilityZones {
		m := subnetMapping{subnet: aws.ToString(zone.SubnetId), zone: aws.ToString(zone.ZoneName)}
		for _, a := range zone.LoadBalancerAddresses {
			m.eip = cmp.Or(m.eip, aws.ToString(a.AllocationId))
			m.ipv6 = cmp.Or(m.ipv6, awsapi.Addr(a.IPv6Address))
			if lb.scheme == Internal {
				m.ipv4 = cmp.Or(m.ipv4, awsapi.Addr(a.PrivateIPv4Address))
			}
		}
		for _, prefix := range zone.SourceNatIpv6Prefixes {
			m.natPrefix = awsapi.Prefix(&prefix)
		}
		lb.subnets = append(lb.subnets, m)
	}
	slices.SortFunc(lb.subnets, byZone)
	return lb
}

func byZone(a, b subnetMapping) int { return cmp.Compare(a.zone, b.zone) }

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
		listenerConfig: listenerConfig{protocol: Protocol(in.Protocol), group: forwardedGroup(in.DefaultActions)},
	}
	if l.protocol == TLS {
		l.tls = tlsConfig{policy: aws.ToString(in.SslPolicy), alpn: cmp.Or(cmp.Or(in.AlpnPolicy...), noALPN)}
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

// certificateList returns nil for "", which leaves the field out of a request.
func certificateList(arn string) []elbtypes.Certificate {
	if arn == "" {
		return nil
	}
	return []elbtypes.Certificate{{CertificateArn: &arn}}
}

func targetGroupFrom(in elbtypes.TargetGroup) *targetGroup {
	g := &targetGroup{
		arn: aws.ToString(in.TargetGroupArn), name: aws.ToString(in.TargetGroupName), port: aws.ToInt32(in.Port), balancer: cmp.Or(in.LoadBalancerArns...),
		groupType: groupType{protocol: Protocol(in.Protocol), target: lbsync.Instances, family: cmp.Or(lbsync.Family(in.IpAddressType), lbsync.IPv4)},
		check: HealthCheck{
			Protocol: Protocol(in.HealthCheckProtocol), Port: aws.ToString(in.HealthCheckPort),
			IntervalSeconds: aws.ToInt32(in.HealthCheckIntervalSeconds), TimeoutSeconds: aws.ToInt32(in.HealthCheckTimeoutSeconds),
			HealthyThreshold: aws.ToInt32(in.HealthyThresholdCount), UnhealthyThreshold: aws.ToInt32(in.UnhealthyThresholdCount),
		},
	}
	if in.TargetType == elbtypes.TargetTypeEnumIp {
		if g.target = lbsync.NodeIPs; madeForPods(g.name) {
			g.target = lbsync.PodIPs
		}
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

func elbTags(tags map[string]string) []elbtypes.Tag {
	return awsapi.Pairs(tags, func(key, value *string) elbtypes.Tag { return elbtypes.Tag{Key: key, Value: value} })
}
