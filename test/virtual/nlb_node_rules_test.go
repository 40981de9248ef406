package virtual_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// closingTime is the five minutes for which an unused node rule stays, and a sweep at each end.
const closingTime = 7 * time.Minute

func checkedOn(port int) annotations { return annotations{aws + "healthcheck-port": fmt.Sprint(port)} }

func TestRulesOfOldHealthCheckPortsGo(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(checkedOn(8000))
		defer s.startStream(s.flow(awssim.IPv4, 80)).stop()
		// Coming back to a port is no drift, however often.
		for _, port := range []int{8001, 8000, 8001, 8000} {
			s.update(withAnnotations(checkedOn(port)))
			s.Sleep(closingTime)
			s.equal("node rules", s.nodeRules(s.VPC.NodeGroup), []string{"tcp 30000-32767", fmt.Sprintf("tcp %d-%[1]d", port)})
		}
		s.equal("repairs", s.Metric("node_agent_drift_repaired_total"), 0.0)
		s.quiet()
	})
}

func TestRulesOfAnUnusedProtocolGo(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil, port(53, v1.ProtocolUDP))
		s.update(withoutLastPort)
		s.Sleep(closingTime)
		s.equal("node rules without UDP", s.nodeRules(s.VPC.NodeGroup), []string{"tcp 30000-32767"})

		s.update(func(service *v1.Service) { service.Spec.Ports[0].Protocol = v1.ProtocolUDP })
		s.Sleep(closingTime)
		s.equal("node rules without TCP", s.nodeRules(s.VPC.NodeGroup), []string{"tcp 10256-10256", "udp 30000-32767"})
		s.reaches(s.udpFlow(awssim.IPv4, 80))
	})
}

func TestRulesStayWhileAnyNLBUsesThem(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(site){
		"released": func(s site) { s.Annotate("web", keys.Managed, "false") },
		"refused":  func(s site) { s.Annotate("web", aws+"healthcheck-port", "nonsense") },
		"orphaned": func(s site) {
			s.Stop()
			s.UpdateService("web", func(service *v1.Service) { service.Finalizers = nil })
			s.DeleteService("web")
			s.Start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			runQuick(t, func(s site) {
				s.add("other", checkedOn(9000))
				lb := s.provision(checkedOn(8000), port(53, v1.ProtocolUDP))
				leave(s)
				s.remove("other")
				s.Sleep(2 * closingTime)
				s.equal("node rules", s.nodeRules(s.VPC.NodeGroup), []string{"tcp 30000-32767", "tcp 8000-8000", "udp 30000-32767"})
				s.reaches(awssim.Flow{LoadBalancer: lb.ARN, Client: awssim.Client(awssim.IPv4), Port: 53, UDP: true})
			})
		})
	}
}

func TestRuleStaysForAGroupThatSomebodyAdded(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		lb := s.provision(checkedOn(8000))
		theirs := s.AWS.AddTargetGroup(awssim.TargetGroup{Name: "theirs", VPC: s.VPC.VPC, Port: 30022})
		s.must(s.AWS.ELB().ModifyTargetGroup(s.T.Context(), &elb.ModifyTargetGroupInput{TargetGroupArn: &theirs.ARN, HealthCheckPort: new("8000")}))
		s.must(s.AWS.ELB().CreateListener(s.T.Context(), &elb.CreateListenerInput{
			LoadBalancerArn: &lb.ARN, Protocol: "TCP", Port: new(int32(22)),
			DefaultActions: []elbtypes.Action{{Type: "forward", TargetGroupArn: &theirs.ARN}},
		}))
		s.update(withAnnotations(checkedOn(8001)))
		s.Sleep(2 * closingTime)
		s.equal("node rules", s.nodeRules(s.VPC.NodeGroup), []string{"tcp 30000-32767", "tcp 8000-8000", "tcp 8001-8001"})
	})
}

func TestRuleStaysForAnNLBThatIsYetToBeMade(t *testing.T) {
	t.Parallel()
	runOn(t, awssim.Options{Quotas: awssim.Quotas{LoadBalancers: 1}}, func(s site) {
		s.provision(nil)
		s.add("late", checkedOn(8000))
		s.awaitNotReady("late", "TooManyLoadBalancers")
		s.Sleep(2 * closingTime)
		s.equal("rules revoked", len(s.AWS.Calls().Action("RevokeSecurityGroupIngress")), 0)
	})
}

func TestGroupIsDeletedWhileOthersLoseTheirRules(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil)
		first, second := s.addSecurityGroup("first", nil), s.addSecurityGroup("second", nil)
		s.addNodeIn("d", first)
		s.addNodeIn("e", second)
		s.Sleep(2 * time.Minute)
		for _, node := range []string{"d", "e"} {
			s.DeleteNode(node)
			s.AWS.Terminate(s.Instance(node).ID)
		}
		// The new Service brings a survey that lacks the second group.
		var once sync.Once
		s.AWS.Before(func(c awssim.Call) {
			if c.Action == "RevokeSecurityGroupIngress" {
				once.Do(func() {
					s.must(s.AWS.EC2().DeleteSecurityGroup(s.T.Context(), &ec2.DeleteSecurityGroupInput{GroupId: &second}))
					s.add("other", nil)
					time.Sleep(2 * time.Second)
				})
			}
		})
		s.Sleep(patience)
		s.equal("rules", s.nodeRules(first), []string(nil))
		s.awaitReady("other")
	})
}
