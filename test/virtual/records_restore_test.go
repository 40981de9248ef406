package virtual_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// moveAndRestore takes the Service web from the node port 31000 to 31001, and
// then restores etcd to the time before.
func (s site) moveAndRestore(meanwhile func()) {
	backup := s.BackUp()
	s.UpdateService("web", onPort(31001))
	s.Sleep(10 * time.Minute)
	meanwhile()
	s.Restore(backup)
	s.Start()
}

// provisionOneGroup gives the Service web an NLB, and returns the name of its one group.
func (s site) provisionOneGroup() string {
	s.AddService("web", nil, virtual.OurClass, ipv4Only, onPort(31000))
	s.Start()
	s.AwaitCondition(time.Minute, "web", keys.LoadBalancerReady, metav1.ConditionTrue)
	return s.AWS.TargetGroups()[0].Name
}

func TestAfterARestoreOurOwnGroupsLoseTheOtherNodePort(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		group := s.provisionOneGroup()
		s.moveAndRestore(func() {
			s.AWS.After(func(awssim.Call) {
				if len(s.AWS.Targets(group)) == 0 {
					t.Error("the group was empty")
				}
			})
		})
		s.expect(time.Second, group, "a b c")
		s.Sleep(5 * time.Minute)
		s.AwaitCondition(0, "web", keys.TargetsSynced, metav1.ConditionTrue, "Synced")
	})
}

func TestAfterARestoreATargetThatNothingExplainsIsReported(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		group := s.provisionOneGroup()
		s.moveAndRestore(func() {
			s.AddNode("d")
			s.Sleep(time.Minute)
		})
		stray := s.target(group, "d", 31001)
		s.expectAfter(5*time.Minute, group, "a b c", stray)
		s.AwaitCondition(0, "web", keys.TargetsSynced, metav1.ConditionTrue, "StrayTargets")
		s.expectWarning("web", "aws elbv2 deregister-targets", "Id="+stray.ID+",Port=31001")

		s.RegisterNode("d", s.Instance("d"))
		s.expect(time.Second, group, "a b c d")
		s.AwaitCondition(moment, "web", keys.TargetsSynced, metav1.ConditionTrue, "Synced")
	})
}

func TestAfterARestoreABoundGroupsOtherNodePortIsReported(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve()
		theirs := awssim.Target{ID: s.VPC.AddNode(0).ID, Port: 32000}
		s.AWS.Register("web", theirs)
		s.moveAndRestore(func() {})
		strays := []awssim.Target{s.target("web", "a", 31001), s.target("web", "b", 31001), s.target("web", "c", 31001)}
		s.expectAfter(5*time.Minute, "web", "a b c", append(strays, theirs)...)
		s.expectWarning("web", "StrayTargets", "3 in all", "Id="+strays[0].ID+",Port=31001")

		s.AWS.Deregister("web", strays...)
		s.AwaitCondition(time.Minute+moment, "web", keys.TargetsSynced, metav1.ConditionTrue, "Synced")
	})
}

func TestAfterARestoreAServiceThatIsMadeAgainGetsItsLoadBalancerBack(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		backup := s.BackUp()
		group := s.provisionOneGroup()
		hostname := s.Service("web").Status.LoadBalancer.Ingress[0].Hostname
		s.Restore(backup)
		s.Start()
		s.Sleep(10 * time.Minute)
		s.AddService("web", nil, virtual.OurClass, ipv4Only, onPort(31001))
		s.expect(time.Minute, group, "", s.target(group, "a", 31001), s.target(group, "b", 31001), s.target(group, "c", 31001))
		if got := s.Service("web").Status.LoadBalancer.Ingress; len(got) != 1 || got[0].Hostname != hostname {
			t.Errorf("the Service has %v, and had %s", got, hostname)
		}
	})
}
