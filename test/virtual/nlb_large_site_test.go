package virtual_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// revokeLast removes a security group's newest rule behind the agent's back.
func (s site) revokeLast(group awssim.SecurityGroup) {
	s.T.Helper()
	rules := group.Ingress()
	s.must(s.AWS.EC2().RevokeSecurityGroupIngress(s.T.Context(), &ec2.RevokeSecurityGroupIngressInput{GroupId: &group.ID, SecurityGroupRuleIds: []string{rules[len(rules)-1].ID}}))
}

// awaitCall waits until AWS has taken a call of that action since the log of calls was last reset.
func (s site) awaitCall(limit time.Duration, action string) {
	s.T.Helper()
	s.Await(limit, func() error {
		if !slices.ContainsFunc(s.AWS.Calls().Action(action), func(c awssim.Call) bool { return c.Code == "" }) {
			return fmt.Errorf("no %s among %v", action, s.AWS.Calls().Counts())
		}
		return nil
	})
	s.AWS.ResetCalls()
}

// With 180 groups the idle reads never catch up, so there is always a queue of them.
func TestEditsAndRepairsDoNotQueueBehindIdleReads(t *testing.T) {
	t.Parallel()
	runOn(t, awssim.Options{Latency: 100 * time.Millisecond, Throttle: true}, func(s site) {
		ports := []change{port(81, v1.ProtocolTCP), port(82, v1.ProtocolTCP), port(83, v1.ProtocolTCP)}
		for i := range 44 {
			s.add(fmt.Sprint("s", i), nil, ports...)
		}
		s.provision(annotations{aws + "attributes": crossZone + "=true"}, append(ports, virtual.Local)...)
		s.Sleep(12 * time.Minute)

		for i, name := range []string{"s3", "web", "s17", "web"} {
			s.Sleep(41 * time.Second) // so that the edit falls at another point of the cycle each time
			s.AWS.ResetCalls()
			s.UpdateService(name, func(svc *v1.Service) { svc.Spec.Ports[0].NodePort = int32(32000 + i) })
			s.awaitCall(2*time.Second, "RegisterTargets")
			s.Sleep(67 * time.Second)
			s.UpdateService(name, func(svc *v1.Service) { svc.Spec.LoadBalancerSourceRanges = []string{fmt.Sprintf("198.51.%d.0/24", i)} })
			s.awaitCall(2*time.Second, "RevokeSecurityGroupIngress")
		}
		s.DeleteService("s30")
		s.awaitCall(2*time.Second, "DeleteLoadBalancer")

		s.Sleep(2 * time.Minute)
		s.revokeLast(s.AWS.SecurityGroup(s.VPC.NodeGroup))
		s.awaitCall(time.Minute, "AuthorizeSecurityGroupIngress")
		s.AWS.SetAttributes(s.nlb("web").ARN, awssim.Attributes{crossZone: "false"})
		s.awaitCall(5*time.Duration(s.Metric("node_agent_resync_period_seconds"))*time.Second, "ModifyLoadBalancerAttributes")
	})
}

func TestWhatCutsTrafficIsRepairedWithinAPeriodAndReported(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil)
		want := s.inventory()
		for _, tc := range []struct {
			event  string
			damage func()
		}{
			{"tcp 30000-32767", func() { s.revokeLast(s.AWS.SecurityGroup(s.VPC.NodeGroup)) }},
			{"from ::/0", func() { s.revokeLast(s.ownGroup()) }},
			{"its security groups", func() {
				s.must(s.AWS.ELB().SetSecurityGroups(s.T.Context(), &elb.SetSecurityGroupsInput{LoadBalancerArn: new(s.nlb("web").ARN), SecurityGroups: []string{s.ownGroup().ID}}))
			}},
			{"its health check", func() {
				s.must(s.AWS.ELB().ModifyTargetGroup(s.T.Context(), &elb.ModifyTargetGroupInput{TargetGroupArn: new(s.group(80).ARN), HealthCheckPort: new("1")}))
			}},
			{"the listener on port 80", func() {
				s.must(s.AWS.ELB().DeleteListener(s.T.Context(), &elb.DeleteListenerInput{ListenerArn: new(s.listener(80).ARN)}))
			}},
		} {
			s.Sleep(time.Minute + 7*time.Second)
			tc.damage()
			s.Sleep(time.Minute)
			s.equal("a period after damage to "+tc.event, s.inventory(), want)
			s.warned("web", "DriftRepaired", tc.event)
		}
	})
}

func TestThousandsOfForeignLoadBalancersAndThrottlingStopNothing(t *testing.T) {
	t.Parallel()
	runOn(t, awssim.Options{Quotas: awssim.Quotas{LoadBalancers: 3000}}, func(s site) {
		for i := range 2000 {
			s.AWS.AddLoadBalancer(awssim.LoadBalancer{Name: fmt.Sprint("theirs-", i), Zones: []awssim.Zone{{Subnet: s.VPC.Private[0].ID}}})
		}
		s.AWS.Inject(awssim.Fault{Fail: awssim.Throttled, Probability: 0.3})
		s.add("web", nil)
		s.awaitCall(10*time.Minute, "CreateListener")
		if s.Sleep(5 * time.Minute); len(s.AWS.Calls().Action("DescribeTags")) > 30 {
			t.Errorf("the tags were read again: %v", s.AWS.Calls().Counts())
		}
	})
}
