package virtual_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

const crossZone = "load_balancing.cross_zone.enabled"

func TestDriftIsRepaired(t *testing.T) {
	t.Parallel()
	revokeLast := func(s site, group awssim.SecurityGroup) {
		rules := group.Ingress()
		s.must(s.AWS.EC2().RevokeSecurityGroupIngress(s.T.Context(), &ec2.RevokeSecurityGroupIngressInput{GroupId: &group.ID, SecurityGroupRuleIds: []string{rules[len(rules)-1].ID}}))
	}
	runQuick(t, func(s site) {
		s.provision(annotations{keys.TargetIPFamily: "both", aws + "additional-resource-tags": "team=edge", aws + "attributes": crossZone + "=true"})
		want := s.inventory()
		for _, tc := range []struct {
			what   string
			damage func()
		}{
			{"a client rule", func() { revokeLast(s, s.ownGroup()) }},
			{"a node rule", func() { revokeLast(s, s.AWS.SecurityGroup(s.VPC.NodeGroup)) }},
			{"an attribute", func() { s.AWS.SetAttributes(s.nlb("web").ARN, awssim.Attributes{crossZone: "false"}) }},
			{"a tag", func() { s.tag("team", "other", s.group(80).ARN) }},
			{"the security groups", func() {
				s.must(s.AWS.ELB().SetSecurityGroups(s.T.Context(), &elb.SetSecurityGroupsInput{LoadBalancerArn: new(s.nlb("web").ARN), SecurityGroups: []string{s.ownGroup().ID}}))
			}},
			{"the health check", func() {
				s.must(s.AWS.ELB().ModifyTargetGroup(s.T.Context(), &elb.ModifyTargetGroupInput{TargetGroupArn: new(s.group(80).ARN), HealthCheckPort: new("1")}))
			}},
			{"the listener's rule", func() {
				s.must(s.AWS.ELB().DeleteRule(s.T.Context(), &elb.DeleteRuleInput{RuleArn: &s.listener(80).Rules[0].ARN}))
			}},
			{"the listener", func() {
				s.must(s.AWS.ELB().DeleteListener(s.T.Context(), &elb.DeleteListenerInput{ListenerArn: new(s.listener(80).ARN)}))
			}},
			{"a target group", func() { s.AWS.DeleteTargetGroup(s.group(80).ARN) }},
			{"the load balancer", func() {
				s.must(s.AWS.ELB().DeleteLoadBalancer(s.T.Context(), &elb.DeleteLoadBalancerInput{LoadBalancerArn: new(s.nlb("web").ARN)}))
			}},
		} {
			s.Sleep(time.Minute + 7*time.Second) // so that the damage falls at another point of the cycle each time
			repairs := s.Metric("node_agent_drift_repaired_total")
			tc.damage()
			s.Sleep(repairTime)
			s.equal("after damage to "+tc.what, s.inventory(), want)
			s.equal("repair of "+tc.what+" counted", s.Metric("node_agent_drift_repaired_total") > repairs, true)
		}
		s.reaches(s.flow(awssim.IPv4, 80), s.flow(awssim.IPv6, 80))
	})
}

func TestContestedSettingIsLeftAlone(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		lb := s.provision(annotations{aws + "attributes": crossZone + "=true"})
		undo := func() { s.AWS.SetAttributes(lb.ARN, awssim.Attributes{crossZone: "false"}) }
		truce := s.AWS.After(func(c awssim.Call) {
			if c.Action == "ModifyLoadBalancerAttributes" {
				undo()
			}
		})
		s.AWS.ResetCalls()
		undo()
		s.Sleep(30 * time.Minute)
		s.equal("tries", len(s.AWS.Calls().Action("ModifyLoadBalancerAttributes")), 2)
		s.warned("web", "SettingContested", crossZone)
		s.equal("listeners", len(s.update(port(443, v1.ProtocolTCP)).Listeners), 2)

		truce()
		s.Sleep(45 * time.Minute)
		s.equal("after the hourly try", s.nlb("web").Attributes[crossZone], "true")
	})
}

func TestForeignListenerStays(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		lb := s.provision(nil)
		theirs := s.AWS.AddTargetGroup(awssim.TargetGroup{Name: "theirs", VPC: s.VPC.VPC})
		s.must(s.AWS.ELB().CreateListener(s.T.Context(), &elb.CreateListenerInput{
			LoadBalancerArn: &lb.ARN, Protocol: "TCP", Port: new(int32(22)), DefaultActions: []elbtypes.Action{{Type: "forward", TargetGroupArn: &theirs.ARN}},
		}))
		s.quiet()
		s.UpdateService("web", func(service *v1.Service) { port(22, v1.ProtocolTCP)(service); port(443, v1.ProtocolTCP)(service) })
		s.awaitNotReady("web", "PortTaken", "port 22")
		s.equal("their listener's group", s.group(22).ARN, theirs.ARN)
		s.reaches(s.flow(awssim.IPv4, 443))
	})
}
