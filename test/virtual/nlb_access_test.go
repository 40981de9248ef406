package virtual_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

func from(cidrs ...string) change {
	return func(s *v1.Service) { s.Spec.LoadBalancerSourceRanges = cidrs }
}

func (s site) flowFrom(client string) awssim.Flow {
	return awssim.Flow{LoadBalancer: s.hostname("web"), Client: netip.MustParseAddr(client), Port: 80}
}

func TestSourceRanges(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(nil, from("198.51.100.9/24"))
		s.reaches(s.flowFrom("198.51.100.7"))
		s.blocked(s.flowFrom("203.0.113.7"))
		s.blocked(s.flow(awssim.IPv6, 80))
		s.expectNotes("no IPv6 client is admitted")
		s.quiet()

		list := s.AWS.AddPrefixList(awssim.PrefixList{CIDRs: []netip.Prefix{netip.MustParsePrefix("203.0.113.0/24")}, MaxEntries: 5})
		s.AWS.Allow(s.ownGroup().ID, awssim.Permission{Protocol: "tcp", From: 80, To: 80, CIDR: netip.MustParsePrefix("192.0.2.0/24")})
		s.update(from("2001:db8:c::/48"), withAnnotations(annotations{aws + "security-group-prefix-lists": list}))
		s.reaches(s.flow(awssim.IPv6, 80), s.flowFrom("203.0.113.7"), s.flowFrom("192.0.2.7"))
		s.blocked(s.flowFrom("198.51.100.7"))
		s.Sleep(time.Minute)
		s.quiet()
	})
}

func TestRangesAreSwappedInAFullGroup(t *testing.T) {
	t.Parallel()
	runOn(t, awssim.Options{Quotas: awssim.Quotas{SecurityGroupRules: 4}}, func(s site) {
		s.provision(nil, from("192.0.2.1/32", "192.0.2.2/32"))
		s.update(from("192.0.2.3/32", "192.0.2.4/32"))
		s.reaches(s.flowFrom("192.0.2.4"))
		s.blocked(s.flowFrom("192.0.2.1"))

		s.UpdateService("web", from("192.0.2.5/32", "192.0.2.6/32", "192.0.2.7/32"))
		s.awaitNotReady("web", "RulesPerSecurityGroupLimitExceeded")
		s.reaches(s.flowFrom("192.0.2.4"))
	})
}

func TestOwnSecurityGroups(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		mine := s.addSecurityGroup("mine", nil)
		s.AWS.Allow(mine, awssim.Permission{Protocol: "tcp", From: 80, To: 80, CIDR: netip.MustParsePrefix("198.51.100.0/24")})
		s.provision(nil)
		stream := s.startStream(s.flowFrom("198.51.100.7"))

		s.update(withAnnotations(annotations{aws + "security-groups": "mine"}))
		s.blocked(s.flowFrom("203.0.113.7"))
		s.equal("security groups: the nodes', the user's and the shared one", len(s.AWS.SecurityGroups()), 3)

		lb := s.update(withAnnotations(annotations{aws + "security-groups": ""}))
		s.reaches(s.flowFrom("203.0.113.7"))
		s.equal("attached groups", len(lb.SecurityGroups), 2)
		stream.stop()

		s.update(withAnnotations(annotations{aws + "manage-backend-security-group-rules": "false"}))
		s.Sleep(15 * time.Minute)
		s.equal("node rules", s.nodeRules(s.VPC.NodeGroup), []string(nil))
		s.remove("web")
		s.nothingLeft()
		s.equal("the user's rules", len(s.AWS.SecurityGroup(mine).Ingress()), 1)
	})
}

func TestManyServicesShareOneRuleWhichGoesWithTheLast(t *testing.T) {
	t.Parallel()
	const services = 6
	runOn(t, awssim.Options{Timing: awssim.RealisticTiming(), Throttle: true, Latency: 100 * time.Millisecond}, func(s site) {
		for n := range services {
			s.add(fmt.Sprint("web", n), nil)
		}
		for n := range services {
			s.awaitReady(fmt.Sprint("web", n))
		}
		s.equal("node rules", s.nodeRules(s.VPC.NodeGroup), []string{"tcp 30000-32767"})
		s.equal("creates of security groups", len(s.AWS.Calls().Action("CreateSecurityGroup")), services+1)
		s.equal("throttled calls", len(s.AWS.Calls().Where(awssim.Call.IsThrottled)), 0)

		// An idle load balancer costs one read of its own every four periods, and a share of the survey.
		s.Sleep(2 * time.Minute)
		s.AWS.ResetCalls()
		s.Sleep(12 * time.Minute)
		counts := s.AWS.Calls().Counts()
		s.T.Log("idle calls in 12 minutes:", counts)
		if counts["DescribeListeners"] > 3*services || counts["DescribeLoadBalancers"] > 16 {
			s.T.Errorf("too many idle reads: %v", counts)
		}

		s.remove("web0")
		s.equal("node rules", s.nodeRules(s.VPC.NodeGroup), []string{"tcp 30000-32767"})
		for n := 1; n < services; n++ {
			s.DeleteService(fmt.Sprint("web", n))
		}
		for n := 1; n < services; n++ {
			s.AwaitGone(patience, fmt.Sprint("web", n))
		}
		s.nothingLeft()
	})
}

func TestServiceArrivesWhileTheLastOneLeaves(t *testing.T) {
	t.Parallel()
	for _, after := range []string{"DeleteLoadBalancer", "RevokeSecurityGroupIngress", "DeleteSecurityGroup"} {
		t.Run(after, func(t *testing.T) {
			run(t, func(s site) {
				s.add("old", nil)
				s.awaitReady("old")
				s.AWS.Inject(awssim.Fault{Stale: 20 * time.Second})
				s.AWS.After(func(c awssim.Call) {
					if c.Action == after && c.Code == "" && s.Service("web") == nil {
						s.add("web", nil)
					}
				})
				s.remove("old")
				s.awaitReady("web")
				s.reaches(s.flow(awssim.IPv4, 80))
			})
		})
	}
}

func TestNodeRulesFollowTheNodes(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(nil)
		s.Sleep(2 * time.Minute)
		s.AWS.ResetCalls()
		s.awaitCall(time.Minute, "DescribeSubnets") // so that the next survey falls outside the count
		s.AddNode("alike")
		s.Sleep(10 * time.Second)
		calls := s.AWS.Calls().Counts()
		delete(calls, "DescribeInstances")
		delete(calls, "DescribeTargetHealth")
		s.equal("calls for a node that brings nothing new", calls, map[string]int{"RegisterTargets": 1})

		plain, other, tagged := s.addSecurityGroup("plain", nil), s.addSecurityGroup("other", nil), s.addSecurityGroup("tagged", s.VPC.Tags())
		s.addNodeIn("lost", plain, other)
		s.addNodeIn("pool", plain, tagged)
		s.Sleep(5 * time.Second)
		s.equal("rules", [][]string{s.nodeRules(plain), s.nodeRules(other), s.nodeRules(tagged)}, [][]string{nil, nil, {"tcp 30000-32767"}})
		s.warned("web", "node lost", "aws ec2 create-tags")
		s.awaitReady("web")

		s.DeleteNode("pool")
		s.Sleep(4 * time.Minute)
		s.equal("rules while the node drains", len(s.nodeRules(tagged)), 1)
		s.Sleep(7 * time.Minute)
		s.equal("rules afterwards", s.nodeRules(tagged), []string(nil))
		s.equal("rules of the other nodes", len(s.nodeRules(s.VPC.NodeGroup)), 1)
	})
}

func TestNewNodesAreReachedWhileTheServiceIsRefused(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(nil)
		s.Annotate("web", aws+"scheme", "public")
		s.awaitNotReady("web", "public")
		s.Start()
		pool := s.addSecurityGroup("pool", nil)
		s.addNodeIn("d", pool)
		s.Sleep(5 * time.Second)
		s.equal("rules", s.nodeRules(pool), []string{"tcp 30000-32767"})
		s.equal("targets", len(s.AWS.Targets(s.group(80).ARN)), 4)
	})
}

func TestFullNodeGroupHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	runOn(t, awssim.Options{Quotas: awssim.Quotas{SecurityGroupRules: 2}}, func(s site) {
		full := s.addSecurityGroup("full", nil)
		for port := range int32(2) {
			s.AWS.Allow(full, awssim.Permission{Protocol: "tcp", From: port, To: port, CIDR: netip.MustParsePrefix("10.0.0.0/8")})
		}
		s.addNodeIn("d", full)
		s.add("web", nil)
		s.awaitNotReady("web", full, "RulesPerSecurityGroupLimitExceeded")
		s.reaches(s.flow(awssim.IPv4, 80))
	})
}
