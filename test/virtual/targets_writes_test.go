package virtual_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestAnAddressOutsideTheVPCHoldsUpNoOtherTarget(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		cidr := netip.MustParsePrefix("172.20.0.0/16")
		peered := s.AWS.AddSubnet(awssim.Subnet{VPC: s.AWS.AddVPC(awssim.VPC{CIDRs: []netip.Prefix{cidr}}).ID, IPv4: cidr})
		far := s.RegisterNode("far", s.AWS.AddInstance(awssim.Instance{Tags: s.VPC.Tags(), ENIs: []awssim.ENI{{Subnet: peered.ID}}}))
		s.bind("web", []string{"web-v4"})
		s.Start()
		s.expect(moment, "web-v4", "a b c")
		s.AwaitCondition(time.Minute, "web", keys.TargetsSynced, metav1.ConditionFalse, "TargetsRefused", far.IPv4().String(), "outside the VPC")
		s.AddNode("d")
		s.expect(moment, "web-v4", "a b c d")
	})
}

// crowd binds the groups one-v4 and two-v4 to a load balancer in which other
// people's targets leave room for only two nodes in each. It returns those targets.
func (s site) crowd() (others []awssim.Target) {
	lb := s.VPC.AddTerraformNLB("edge",
		awssim.Listener{Port: 80, TargetGroup: s.addGroup("one-v4").ARN}, awssim.Listener{Port: 443, TargetGroup: s.addGroup("two-v4").ARN})
	s.AWS.SetAttributes(lb.ARN, awssim.Attributes{"load_balancing.cross_zone.enabled": "true"})
	for i := range 496 {
		others = append(others, awssim.Target{ID: fmt.Sprintf("192.168.%d.%d", i/250, 1+i%250), Port: 80})
	}
	s.AWS.Register("one-v4", others...)
	s.bind("web", []string{"one-v4", "two-v4"})
	return others
}

func TestGroupsThatWaitForTheQuotaGoOnWhenItNoLongerMatters(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		others := s.crowd()
		s.AWS.Inject(awssim.Fault{Action: "DescribeAccountLimits", Delay: 5 * time.Second})
		s.Start()
		s.Sleep(time.Second)
		s.DeleteNode("c")
		s.expect(10*time.Second, "one-v4", "a b", others...)
		s.expect(moment, "two-v4", "a b")
	})
}

func TestRoomThatOneGroupGainsReachesTheOthers(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		others := s.crowd()
		s.Start()
		s.AwaitCondition(time.Minute, "web", keys.TargetsSynced, metav1.ConditionTrue, "OverQuota")
		s.Sleep(2 * time.Minute)
		s.AWS.Deregister("one-v4", others...)
		s.expect(time.Minute+moment, "one-v4", "a b c")
		s.expect(moment, "two-v4", "a b c")
	})
}

func TestAShortResyncPeriodDoesNotShortenTheDistrustOfReads(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.Config.ResyncPeriod = time.Second
		s.serve()
		s.AWS.ResetCalls()
		s.AWS.Inject(awssim.Fault{Action: "DescribeTargetHealth", Stale: 50 * time.Second})
		s.AddNode("d")
		s.Sleep(10 * time.Second)
		s.DeleteNode("d")
		s.expectAfter(3*time.Minute, "web", "a b c")
		if writes := s.AWS.Calls().Writes(); len(writes) != 2 {
			t.Errorf("want two writes, got %v", writes.Counts())
		}
	})
}

func TestALongResyncPeriodDoesNotLengthenTheDistrustOfReads(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.Config.ResyncPeriod = 24 * time.Hour
		s.serve()
		s.AWS.Inject(awssim.Fault{Action: "DescribeTargetHealth", Stale: 50 * time.Second})
		s.AddNode("d")
		s.expect(moment, "web", "a b c d")
		s.Stop()
		s.DeleteNode("d")
		s.Start() // its first read does not show d
		s.expect(2*time.Minute, "web", "a b c")
		s.awaitPruned(moment, "d")
	})
}

// awaitPruned waits until the ledger has forgotten a Node.
func (s site) awaitPruned(limit time.Duration, node string) {
	s.T.Helper()
	s.Await(limit, func() error {
		if entry, kept := s.records(keys.NodeRecords)[node]; kept {
			return fmt.Errorf("the ledger still has %s: %s", node, entry)
		}
		return nil
	})
}

func TestAGroupThatWasDeletedInAWSDoesNotStopThePruning(t *testing.T) {
	t.Parallel()
	for name, newLeader := range map[string]bool{"same leader": false, "new leader": true} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s site) {
				s.bind("other", []string{"other"})
				s.serve()
				s.AWS.DeleteTargetGroup("other")
				if newLeader {
					s.Start()
				}
				s.DeleteNode("a")
				s.awaitPruned(3*time.Minute, "a")
				s.DeleteNode("b")
				s.awaitPruned(moment, "b")
			})
		})
	}
}

func TestAGroupThatOnlySeemsGoneKeepsItsNodesInTheLedger(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve()
		show := s.AWS.Inject(awssim.Fault{Service: awssim.ELB, Fail: awssim.Code("TargetGroupNotFound")})
		s.DeleteNode("a")
		s.Sleep(20 * time.Second)
		s.AddNode("d")
		s.Sleep(20 * time.Second)
		show()
		s.expect(2*time.Minute, "web", "b c d")
	})
}

func TestANewGroupIsEmptiedThoughAStaleReadDeniesThatItExists(t *testing.T) {
	t.Parallel()
	for name, newLeader := range map[string]bool{"same leader": false, "new leader": true} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s site) {
				s.serve()
				show := s.AWS.Inject(awssim.Fault{Action: "DescribeTargetHealth", Fail: awssim.Code("TargetGroupNotFound")})
				if newLeader {
					s.Start()
				}
				s.Sleep(20 * time.Second)
				s.DeleteService("web")
				s.Sleep(10 * time.Second)
				show()
				s.AwaitGone(2*time.Minute, "web")
				s.expect(0, "web", "")
			})
		})
	}
}
