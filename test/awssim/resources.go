package awssim

import (
	"cmp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// AddSecurityGroup makes a group, visible at once, from its Name, VPC, Tags and
// Rules. It also gets AWS's default outbound rules.
func (s *Sim) AddSecurityGroup(g SecurityGroup) string {
	w, done := s.write()
	defer done()
	id := *must(w.createSecurityGroup(&ec2.CreateSecurityGroupInput{
		GroupName: &g.Name, Description: new(cmp.Or(g.Description, g.Name)), VpcId: &g.VPC,
	})).GroupId
	made := w.securityGroups[id]
	made.Tags, made.created = g.Tags.clone(), time.Time{}
	must(0, w.addRules(made, slices.Clone(g.Rules)))
	return id
}

// Allow adds an untagged rule to a security group.
func (s *Sim) Allow(group string, p Permission) { s.AddRule(group, SecurityRule{Permission: p}) }

// AddRule adds a rule, with its description and tags, to a security group.
func (s *Sim) AddRule(group string, r SecurityRule) {
	w, done := s.write()
	defer done()
	must(0, w.addRules(get(w.securityGroups, group), []SecurityRule{r}))
}

// Revoke takes the rule with that ID from a security group.
func (s *Sim) Revoke(group, rule string) {
	w, done := s.write()
	defer done()
	g := get(w.securityGroups, group)
	g.Rules = slices.DeleteFunc(slices.Clone(g.Rules), func(r SecurityRule) bool { return r.ID == rule })
}

// SecurityGroup returns a group by ID.
func (s *Sim) SecurityGroup(id string) SecurityGroup {
	w, done := s.read()
	defer done()
	return get(w.securityGroups, id).clone().SecurityGroup
}

// SecurityGroups returns all groups, oldest first.
func (s *Sim) SecurityGroups() []SecurityGroup {
	w, done := s.read()
	defer done()
	return convert(sortedKeys(w.securityGroups), func(id string) SecurityGroup { return w.securityGroups[id].clone().SecurityGroup })
}

// AddTargetGroup makes a group. It needs a Name and a VPC, and is by default a
// TCP group of IPv4 instances with AWS's health check and attributes.
func (s *Sim) AddTargetGroup(g TargetGroup) TargetGroup {
	w, done := s.write()
	defer done()
	h := g.HealthCheck
	in := &elb.CreateTargetGroupInput{
		Name: &g.Name, VpcId: &g.VPC, Protocol: cmp.Or(g.Protocol, types.ProtocolEnumTcp), Port: new(cmp.Or(g.Port, 80)),
		TargetType: g.TargetType, IpAddressType: types.TargetGroupIpAddressTypeEnum(g.Family), Tags: g.Tags.forELB(),
		HealthCheckProtocol: h.Protocol, HealthCheckPort: optional(h.Port), HealthCheckPath: optional(h.Path),
		HealthCheckIntervalSeconds: optional(h.IntervalSeconds), HealthCheckTimeoutSeconds: optional(h.TimeoutSeconds),
		HealthyThresholdCount: optional(h.HealthyThreshold), UnhealthyThresholdCount: optional(h.UnhealthyThreshold),
	}
	if h.Codes != "" {
		in.Matcher = &types.Matcher{HttpCode: &h.Codes}
	}
	arn := *must(w.createTargetGroup(in)).TargetGroups[0].TargetGroupArn
	w.setAttributes(arn, g.Attributes)
	return w.targetGroups[arn].view()
}

// DeleteTargetGroup deletes a group, and the listeners that use it.
func (s *Sim) DeleteTargetGroup(group string) {
	w, done := s.write()
	defer done()
	g := w.groupCalled(group)
	for _, l := range w.listeners {
		if slices.Contains(l.groups(), g.ARN) {
			must(w.deleteListener(&elb.DeleteListenerInput{ListenerArn: &l.ARN}))
		}
	}
	delete(w.targetGroups, g.ARN)
}

// groupCalled finds a group that a test has named by ARN or name.
func (w *world) groupCalled(name string) *targetGroup {
	if w.targetGroups[name] == nil {
		if g := w.targetGroupNamed(name); g != nil {
			return g
		}
	}
	return get(w.targetGroups, name)
}

// TargetGroup returns a group by ARN or name.
func (s *Sim) TargetGroup(group string) TargetGroup {
	w, done := s.read()
	defer done()
	return w.groupCalled(group).view()
}

// TargetGroups returns all groups, in the order of their names.
func (s *Sim) TargetGroups() []TargetGroup {
	w, done := s.read()
	defer done()
	return convert(sortedKeys(w.targetGroups), func(arn string) TargetGroup { return w.targetGroups[arn].view() })
}

// Targets returns the registered targets of a group, by ARN or name, in order
// and without those that are draining.
func (s *Sim) Targets(group string) []Target {
	w, done := s.read()
	defer done()
	targets := w.groupCalled(group).present()
	slices.SortFunc(targets, compareTargets)
	return targets
}

// Health returns the state of each of a group's targets, draining ones included.
func (s *Sim) Health(group string) map[Target]types.TargetHealthStateEnum {
	w, done := s.read()
	defer done()
	g, states := w.groupCalled(group), map[Target]types.TargetHealthStateEnum{}
	for t, r := range g.targets {
		if !r.gone() {
			states[t], _ = w.healthOf(g, t)
		}
	}
	return states
}

func (t Target) onWire() types.TargetDescription {
	return types.TargetDescription{Id: &t.ID, Port: &t.Port}
}

// Register adds targets to a group, by ARN or name. A private IPv4 address outside
// the VPC, such as 192.168.0.1, makes a good foreign target.
func (s *Sim) Register(group string, targets ...Target) {
	w, done := s.write()
	defer done()
	g := w.groupCalled(group)
	must(w.registerTargets(&elb.RegisterTargetsInput{TargetGroupArn: &g.ARN, Targets: convert(targets, func(t Target) types.TargetDescription {
		d := t.onWire()
		if _, err := w.zoneOf(g, t, ""); err != nil {
			d.AvailabilityZone = new(anyZone)
		}
		return d
	})}))
}

// Deregister starts to drain targets of a group, by ARN or name.
func (s *Sim) Deregister(group string, targets ...Target) {
	w, done := s.write()
	defer done()
	must(w.deregisterTargets(&elb.DeregisterTargetsInput{TargetGroupArn: &w.groupCalled(group).ARN, Targets: convert(targets, Target.onWire)}))
}

// SetAttributes changes some attributes of a target group, load balancer or listener, by ARN.
func (s *Sim) SetAttributes(arn string, attributes Attributes) {
	w, done := s.write()
	defer done()
	w.setAttributes(arn, attributes)
}

func (w *world) setAttributes(arn string, a Attributes) {
	switch {
	case len(a) == 0:
	case w.loadBalancers[arn] != nil:
		must(w.modifyLoadBalancerAttributes(&elb.ModifyLoadBalancerAttributesInput{
			LoadBalancerArn: &arn, Attributes: attributesOnWire[types.LoadBalancerAttribute](a),
		}))
	case w.listeners[arn] != nil:
		must(w.modifyListenerAttributes(&elb.ModifyListenerAttributesInput{
			ListenerArn: &arn, Attributes: attributesOnWire[types.ListenerAttribute](a),
		}))
	default:
		must(w.modifyTargetGroupAttributes(&elb.ModifyTargetGroupAttributesInput{
			TargetGroupArn: &arn, Attributes: attributesOnWire[types.TargetGroupAttribute](a),
		}))
	}
}

// AddLoadBalancer makes a load balancer, active at once, from its Name, Internal,
// DualStack, SourceNAT, the Subnet and Mapping of its Zones, SecurityGroups, Attributes,
// Tags, and its Listeners but for their Rules. A listener's Protocol is TCP by default.
func (s *Sim) AddLoadBalancer(lb LoadBalancer) LoadBalancer {
	w, done := s.write()
	defer done()
	arn := *must(w.createLoadBalancer(&elb.CreateLoadBalancerInput{
		Name: &lb.Name, Type: types.LoadBalancerTypeEnumNetwork, SecurityGroups: lb.SecurityGroups, Tags: lb.Tags.forELB(),
		SubnetMappings: convert(lb.Zones, func(z Zone) types.SubnetMapping {
			z.Mapping.SubnetId = &z.Subnet
			return z.Mapping
		}),
		Scheme:                       choose(lb.Internal, types.LoadBalancerSchemeEnumInternal, ""),
		IpAddressType:                choose(lb.DualStack, types.IpAddressTypeDualstack, ""),
		EnablePrefixForIpv6SourceNat: choose(lb.SourceNAT, types.EnablePrefixForIpv6SourceNatEnumOn, ""),
	})).LoadBalancers[0].LoadBalancerArn
	made := w.loadBalancers[arn]
	made.created = made.created.Add(-w.timing().Provisioning)
	w.setAttributes(arn, lb.Attributes)
	for _, l := range lb.Listeners {
		in := &elb.CreateListenerInput{
			LoadBalancerArn: &arn, Protocol: cmp.Or(l.Protocol, types.ProtocolEnumTcp), Port: &l.Port,
			DefaultActions: forwardTo(w.groupCalled(l.TargetGroup).ARN), Tags: l.Tags.forELB(), SslPolicy: optional(l.SSLPolicy),
		}
		if l.Certificate != "" {
			in.Certificates = []types.Certificate{{CertificateArn: &l.Certificate}}
		}
		if l.ALPNPolicy != "" {
			in.AlpnPolicy = []string{l.ALPNPolicy}
		}
		listener := must(w.createListener(in)).Listeners[0].ListenerArn
		w.setAttributes(*listener, l.Attributes)
		for _, arn := range l.ExtraCertificates {
			must(w.addListenerCertificates(&elb.AddListenerCertificatesInput{ListenerArn: listener, Certificates: []types.Certificate{{CertificateArn: &arn}}}))
		}
	}
	return w.view(made)
}

// LoadBalancer returns a load balancer by ARN, name or DNS name.
func (s *Sim) LoadBalancer(name string) (LoadBalancer, bool) {
	w, done := s.read()
	defer done()
	if lb := w.loadBalancerCalled(name); lb != nil {
		return w.view(lb), true
	}
	return LoadBalancer{}, false
}

// LoadBalancers returns all load balancers, in the order of their names.
func (s *Sim) LoadBalancers() []LoadBalancer {
	w, done := s.read()
	defer done()
	return convert(sortedKeys(w.loadBalancers), func(arn string) LoadBalancer { return w.view(w.loadBalancers[arn]) })
}

// SetEndpointService says whether a VPC endpoint service uses a load balancer,
// which then cannot be deleted.
func (s *Sim) SetEndpointService(arn string, inUse bool) {
	w, done := s.write()
	defer done()
	get(w.loadBalancers, arn).hasEndpointService = inUse
}
