package awssim

import (
	"maps"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// Attributes are those of a load balancer, listener or target group.
type Attributes map[string]string

func (a Attributes) on(key string) bool { return a[key] == "true" }

// schema gives each key's default and the values that it takes.
type schema map[string]struct {
	initial string
	valid   func(string) bool
}

func oneOf(values ...string) func(string) bool {
	return func(v string) bool { return slices.Contains(values, v) }
}

func between(low, high int, others ...string) func(string) bool {
	return func(v string) bool {
		n, err := strconv.Atoi(v)
		return err == nil && n >= low && n <= high || slices.Contains(others, v)
	}
}

func boolean(v string) bool { return v == "true" || v == "false" }
func anyText(v string) bool { return len(v) <= 1024 }

const (
	proxyProtocol        = "proxy_protocol_v2.enabled"
	preserveClientIP     = "preserve_client_ip.enabled"
	terminateUnhealthy   = "target_health_state.unhealthy.connection_termination.enabled"
	unhealthyDraining    = "target_health_state.unhealthy.draining_interval_seconds"
	terminateAfterDrain  = "deregistration_delay.connection_termination.enabled"
	minimumHealthyCount  = "target_group_health.unhealthy_state_routing.minimum_healthy_targets.count"
	denyIGWTraffic       = "ipv6.deny_all_igw_traffic"
	secondaryIPsOfSubnet = "secondary_ips.auto_assigned.per_subnet"
)

func targetGroupAttributes(g TargetGroup) schema {
	udp := carriesUDP(g.Protocol)
	return schema{
		"deregistration_delay.timeout_seconds": {"300", between(0, 3600)},
		"stickiness.enabled":                   {"false", func(v string) bool { return v == "false" || v == "true" && g.Protocol != types.ProtocolEnumTls }},
		"stickiness.type":                      {"source_ip", oneOf("source_ip")},
		"load_balancing.cross_zone.enabled":    {"use_load_balancer_configuration", oneOf("true", "false", "use_load_balancer_configuration")},

		"target_group_health.dns_failover.minimum_healthy_targets.count":                 {"1", between(1, 1000, "off")},
		"target_group_health.dns_failover.minimum_healthy_targets.percentage":            {"off", between(1, 100, "off")},
		"target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage": {"off", between(1, 100, "off")},

		minimumHealthyCount: {"1", between(1, 1000)},
		proxyProtocol:       {"false", boolean},
		preserveClientIP: {
			strconv.FormatBool(udp || g.TargetType != types.TargetTypeEnumIp),
			func(v string) bool { return v == "true" || v == "false" && !udp },
		},
		terminateAfterDrain: {strconv.FormatBool(udp), boolean},
		terminateUnhealthy:  {strconv.FormatBool(!udp), func(v string) bool { return v == "false" || v == "true" && !udp }},
		unhealthyDraining:   {"0", between(0, 360000)},
	}
}

func loadBalancerAttributes(lb LoadBalancer) schema {
	return schema{
		"deletion_protection.enabled":       {"false", boolean},
		"load_balancing.cross_zone.enabled": {"false", boolean},
		"access_logs.s3.enabled":            {"false", boolean},
		"access_logs.s3.bucket":             {"", func(v string) bool { return v != "" && anyText(v) }},
		"access_logs.s3.prefix":             {"", anyText},
		denyIGWTraffic:                      {strconv.FormatBool(lb.Internal), boolean},
		"zonal_shift.config.enabled":        {"false", boolean},
		"dns_record.client_routing_policy": {
			"any_availability_zone",
			oneOf("any_availability_zone", "availability_zone_affinity", "partial_availability_zone_affinity"),
		},
		secondaryIPsOfSubnet: {"0", between(0, 7)},
	}
}

func listenerAttributes(l Listener) schema {
	if l.Protocol == types.ProtocolEnumTcp || l.Protocol == types.ProtocolEnumTcpUdp {
		return schema{"tcp.idle_timeout.seconds": {"350", between(60, 6000)}}
	}
	return nil
}

func (s schema) defaults() Attributes {
	out := Attributes{}
	for key, entry := range s {
		out[key] = entry.initial
	}
	return out
}

// attribute has the shape of all three of the SDK's attribute types.
type attribute interface {
	types.TargetGroupAttribute | types.LoadBalancerAttribute | types.ListenerAttribute
}

// modified returns a copy with the changes, or refuses them all.
func modified[A attribute](current Attributes, s schema, changes []A) (Attributes, error) {
	if len(changes) == 0 {
		return nil, invalid("At least one attribute must be specified")
	}
	out := maps.Clone(current)
	for _, change := range changes {
		a := types.TargetGroupAttribute(change)
		key, value := aws.ToString(a.Key), aws.ToString(a.Value)
		entry, ok := s[key]
		if !ok {
			return nil, invalid("Attribute key '%s' is not recognized", key)
		}
		if !entry.valid(value) {
			return nil, invalid("The value '%s' is not valid for attribute '%s'", value, key)
		}
		out[key] = value
	}
	return out, nil
}

func attributesOnWire[A attribute](a Attributes) []A {
	return convert(sortedKeys(a), func(key string) A { return A(types.TargetGroupAttribute{Key: &key, Value: new(a[key])}) })
}

func (w *world) describeTargetGroupAttributes(in *elb.DescribeTargetGroupAttributesInput) (*elb.DescribeTargetGroupAttributesOutput, error) {
	g, err := w.targetGroup(in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	return &elb.DescribeTargetGroupAttributesOutput{Attributes: attributesOnWire[types.TargetGroupAttribute](g.Attributes)}, nil
}

func (w *world) modifyTargetGroupAttributes(in *elb.ModifyTargetGroupAttributesInput) (*elb.ModifyTargetGroupAttributesOutput, error) {
	g, err := w.targetGroup(in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	next, err := modified(g.Attributes, targetGroupAttributes(g.TargetGroup), in.Attributes)
	if err != nil {
		return nil, err
	}
	if next.on(terminateUnhealthy) && next[unhealthyDraining] != "0" {
		return nil, refuse("InvalidConfigurationRequest", "'%s' can only be set while '%s' is false", unhealthyDraining, terminateUnhealthy)
	}
	g.Attributes = next
	return &elb.ModifyTargetGroupAttributesOutput{Attributes: attributesOnWire[types.TargetGroupAttribute](next)}, nil
}

func (w *world) describeLoadBalancerAttributes(in *elb.DescribeLoadBalancerAttributesInput) (*elb.DescribeLoadBalancerAttributesOutput, error) {
	lb, err := w.loadBalancer(in.LoadBalancerArn)
	if err != nil {
		return nil, err
	}
	return &elb.DescribeLoadBalancerAttributesOutput{Attributes: attributesOnWire[types.LoadBalancerAttribute](lb.Attributes)}, nil
}

func (w *world) modifyLoadBalancerAttributes(in *elb.ModifyLoadBalancerAttributesInput) (*elb.ModifyLoadBalancerAttributesOutput, error) {
	lb, err := w.loadBalancer(in.LoadBalancerArn)
	if err != nil {
		return nil, err
	}
	next, err := modified(lb.Attributes, loadBalancerAttributes(lb.LoadBalancer), in.Attributes)
	switch {
	case err != nil:
		return nil, err
	case !lb.DualStack && slices.ContainsFunc(in.Attributes, func(a types.LoadBalancerAttribute) bool { return aws.ToString(a.Key) == denyIGWTraffic }):
		// https://github.com/aws/aws-cdk/issues/30247
		return nil, invalid("Load balancer attribute key '%s' is not supported on load balancers with IP address type 'ipv4'", denyIGWTraffic)
	case next.on("access_logs.s3.enabled") && next["access_logs.s3.bucket"] == "":
		return nil, invalid("The value of 'access_logs.s3.bucket' cannot be empty while access logs are enabled")
	case next[secondaryIPsOfSubnet] < lb.Attributes[secondaryIPsOfSubnet]:
		return nil, refuse("InvalidConfigurationRequest", "'%s' cannot be decreased", secondaryIPsOfSubnet)
	}
	lb.Attributes = next
	return &elb.ModifyLoadBalancerAttributesOutput{Attributes: attributesOnWire[types.LoadBalancerAttribute](next)}, nil
}

func (w *world) describeListenerAttributes(in *elb.DescribeListenerAttributesInput) (*elb.DescribeListenerAttributesOutput, error) {
	l, err := w.listener(in.ListenerArn)
	if err != nil {
		return nil, err
	}
	if l.Protocol == types.ProtocolEnumTls {
		return nil, invalid("Listener attributes are not supported for TLS listeners")
	}
	return &elb.DescribeListenerAttributesOutput{Attributes: attributesOnWire[types.ListenerAttribute](l.Attributes)}, nil
}

func (w *world) modifyListenerAttributes(in *elb.ModifyListenerAttributesInput) (*elb.ModifyListenerAttributesOutput, error) {
	l, err := w.listener(in.ListenerArn)
	if err != nil {
		return nil, err
	}
	next, err := modified(l.Attributes, listenerAttributes(l.Listener), in.Attributes)
	if err != nil {
		return nil, err
	}
	l.Attributes = next
	return &elb.ModifyListenerAttributesOutput{Attributes: attributesOnWire[types.ListenerAttribute](next)}, nil
}
