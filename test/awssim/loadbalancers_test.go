package awssim_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestLifeOfALoadBalancer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, ctx := newAccount(awssim.Options{Timing: awssim.RealisticTiming()}), t.Context()
		sg := ok(a.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{GroupName: new("web"), Description: new("web"), VpcId: &a.cluster.VPC})).GroupId
		create := &elb.CreateLoadBalancerInput{
			Name: new("web"), Type: "network", Subnets: []string{a.cluster.Public[0].ID}, SecurityGroups: []string{*sg},
			Tags: []types.Tag{{Key: new("owner"), Value: new("first")}},
		}
		wantCode(t, "InvalidSecurityGroup", errOf(a.elb.CreateLoadBalancer(ctx, create)))
		time.Sleep(time.Minute)
		lb := ok(a.elb.CreateLoadBalancer(ctx, create)).LoadBalancers[0]
		equal(t, "provisioning internet-facing", string(lb.State.Code)+" "+string(lb.Scheme))

		// A repeated create returns the first, with the first's tags.
		create.Tags[0].Value = new("second")
		equal(t, lb.DNSName, ok(a.elb.CreateLoadBalancer(ctx, create)).LoadBalancers[0].DNSName)
		equal(t, "first", *ok(a.elb.DescribeTags(ctx, &elb.DescribeTagsInput{ResourceArns: []string{*lb.LoadBalancerArn}})).TagDescriptions[0].Tags[0].Value)
		create.Scheme = "internal"
		wantCode(t, "DuplicateLoadBalancerName", errOf(a.elb.CreateLoadBalancer(ctx, create)))

		group := a.group(awssim.TargetGroup{Name: "web", TargetType: "ip", Family: awssim.IPv6})
		listen := &elb.CreateListenerInput{LoadBalancerArn: lb.LoadBalancerArn, Protocol: "TCP", Port: new(int32(80)), DefaultActions: forward(group)}
		setType := func(to types.IpAddressType) error {
			return errOf(a.elb.SetIpAddressType(ctx, &elb.SetIpAddressTypeInput{LoadBalancerArn: lb.LoadBalancerArn, IpAddressType: to}))
		}
		wantCode(t, "InvalidConfigurationRequest", errOf(a.elb.CreateListener(ctx, listen)))
		wantCode(t, "", setType("dualstack"))
		wantCode(t, "", errOf(a.elb.CreateListener(ctx, listen)))
		wantCode(t, "InvalidConfigurationRequest", setType("ipv4"))

		remove := func() [3]error {
			return [...]error{
				errOf(a.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: lb.LoadBalancerArn})),
				errOf(a.elb.DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: &group})),
				errOf(a.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: sg})),
			}
		}
		a.SetAttributes(*lb.LoadBalancerArn, awssim.Attributes{"deletion_protection.enabled": "true"})
		wantCode(t, "OperationNotPermitted", remove()[0])
		a.SetAttributes(*lb.LoadBalancerArn, awssim.Attributes{"deletion_protection.enabled": "false"})
		for _, want := range [][3]string{{"", "ResourceInUse", "DependencyViolation"}, {}} {
			for n, err := range remove() {
				wantCode(t, want[n], err)
			}
			time.Sleep(time.Minute)
		}
		_, err := a.elb.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{Names: []string{"web"}})
		if _, typed := errors.AsType[*types.LoadBalancerNotFoundException](err); !typed {
			t.Errorf("got %v, want the SDK's LoadBalancerNotFoundException", err)
		}
	})
}

func TestPlacementIsChecked(t *testing.T) {
	a := newAccount(awssim.Options{})
	public, private := a.cluster.Public, a.cluster.Private
	a.UpdateSubnet(public[1].ID, func(s *awssim.Subnet) { s.IPv6 = awssim.Subnet{}.IPv6 })
	a.UpdateSubnet(public[2].ID, func(s *awssim.Subnet) { s.FreeAddresses = new(int32(7)) })
	eip := a.AddElasticIP()
	create := func(name string, mappings ...types.SubnetMapping) error {
		return errOf(a.elb.CreateLoadBalancer(t.Context(), &elb.CreateLoadBalancerInput{
			Name: &name, Type: "network", IpAddressType: "dualstack", SubnetMappings: mappings,
		}))
	}
	good := types.SubnetMapping{SubnetId: &public[0].ID, AllocationId: &eip}
	wantCode(t, "ValidationError", create("internal-web", good))
	wantCode(t, "InvalidConfigurationRequest", create("one-zone-twice", good, types.SubnetMapping{SubnetId: &private[0].ID}))
	wantCode(t, "ValidationError", create("no-ipv6", types.SubnetMapping{SubnetId: &public[1].ID}))
	wantCode(t, "InvalidSubnet", create("full", types.SubnetMapping{SubnetId: &public[2].ID}))
	wantCode(t, "", create("web", good))
	wantCode(t, "ResourceInUse", create("same-address", good))
	wantCode(t, "InvalidConfigurationRequest", errOf(a.elb.SetSubnets(t.Context(), &elb.SetSubnetsInput{
		LoadBalancerArn: &a.LoadBalancers()[0].ARN, Subnets: []string{public[0].ID},
	})))
}

func TestListenersFitTheirGroups(t *testing.T) {
	a := newAccount(awssim.Options{})
	taken, tcp := a.group(awssim.TargetGroup{Name: "taken"}), a.group(awssim.TargetGroup{Name: "tcp"})
	a.cluster.AddTerraformNLB("other", awssim.Listener{Port: 80, TargetGroup: taken})
	lb := a.cluster.AddTerraformNLB("web")
	listen := func(protocol types.ProtocolEnum, port int32, group string, certificates ...types.Certificate) error {
		return errOf(a.elb.CreateListener(t.Context(), &elb.CreateListenerInput{
			LoadBalancerArn: &lb.ARN, Protocol: protocol, Port: &port, DefaultActions: forward(group), Certificates: certificates,
		}))
	}
	udp6 := a.group(awssim.TargetGroup{Name: "udp6", Protocol: "UDP", TargetType: "ip", Family: awssim.IPv6})
	wantCode(t, "TargetGroupAssociationLimit", listen("TCP", 80, taken))
	wantCode(t, "IncompatibleProtocols", listen("UDP", 53, tcp))
	wantCode(t, "InvalidConfigurationRequest", listen("UDP", 53, a.group(awssim.TargetGroup{Name: "udp4", Protocol: "UDP"})))
	wantCode(t, "", listen("UDP", 53, udp6))
	wantCode(t, "", listen("UDP", 53, udp6))
	wantCode(t, "DuplicateListener", listen("TCP", 53, tcp))
	wantCode(t, "ValidationError", listen("TLS", 443, tcp))
	wantCode(t, "CertificateNotFound", listen("TLS", 443, tcp, types.Certificate{CertificateArn: new("arn:aws:acm:::certificate/none")}))
	wantCode(t, "", listen("TLS", 443, tcp, types.Certificate{CertificateArn: new(a.AddCertificate())}))

	listeners := ok(a.elb.DescribeListeners(t.Context(), &elb.DescribeListenersInput{LoadBalancerArn: &lb.ARN})).Listeners
	equal(t, 2, len(listeners))
	ok(a.elb.AddListenerCertificates(t.Context(), &elb.AddListenerCertificatesInput{
		ListenerArn: listeners[1].ListenerArn, Certificates: []types.Certificate{{CertificateArn: new(a.AddCertificate())}},
	}))
	equal(t, 2, len(ok(a.elb.DescribeListenerCertificates(t.Context(), &elb.DescribeListenerCertificatesInput{ListenerArn: listeners[1].ListenerArn})).Certificates))
}

func TestRulesKeepEachClientInItsFamily(t *testing.T) {
	a := newAccount(awssim.Options{})
	node := a.cluster.AddNode(0)
	v4 := a.group(awssim.TargetGroup{Name: "v4"})
	v6 := a.group(awssim.TargetGroup{Name: "v6", TargetType: "ip", Family: awssim.IPv6, Attributes: awssim.Attributes{"preserve_client_ip.enabled": "true"}})
	wantCode(t, "", errors.Join(a.register(t, v4, node.ID), a.register(t, v6, node.IPv6().String())))
	lb := a.cluster.AddTerraformNLB("web", awssim.Listener{Port: 80, TargetGroup: v4})
	seenAs := func(family awssim.Family) string {
		return ok(a.Routes(awssim.Flow{LoadBalancer: lb.DNSName, Client: awssim.Client(family), Port: 80}))[0].Source.String()
	}
	equal(t, lb.Address(awssim.IPv4).String(), seenAs(awssim.IPv6))

	rule := &elb.CreateRuleInput{
		ListenerArn: &lb.Listeners[0].ARN, Priority: new(int32(1)), Actions: forward(v6),
		Conditions: []types.RuleCondition{{Field: new("source-ip"), SourceIpConfig: &types.SourceIpConditionConfig{IpAddressType: "ipv6"}}},
	}
	ok(a.elb.CreateRule(t.Context(), rule))
	wantCode(t, "PriorityInUse", errOf(a.elb.CreateRule(t.Context(), rule)))
	equal(t, awssim.Client(awssim.IPv4).String(), seenAs(awssim.IPv4))
	equal(t, awssim.Client(awssim.IPv6).String(), seenAs(awssim.IPv6))

	rules := ok(a.elb.DescribeRules(t.Context(), &elb.DescribeRulesInput{ListenerArn: rule.ListenerArn})).Rules
	equal(t, "ipv6", rules[0].Conditions[0].SourceIpConfig.IpAddressType)
	wantCode(t, "OperationNotPermitted", errOf(a.elb.DeleteRule(t.Context(), &elb.DeleteRuleInput{RuleArn: rules[1].RuleArn})))
	wantCode(t, "", errOf(a.elb.DeleteRule(t.Context(), &elb.DeleteRuleInput{RuleArn: rules[0].RuleArn})))
	equal(t, "", a.TargetGroup(v6).LoadBalancer)
}
