package virtual_test

import (
	"errors"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestTheLastMemberDoubtsANeighboursListener(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("web", 80, nil)
		s.joined("api", 81, nil)
		s.AWS.Inject(awssim.Fault{Stale: 30 * time.Second})
		s.Sleep(2 * time.Minute)
		s.remove("web")
		s.Start()
		s.remove("api")
		s.nothingLeft()
	})
}

func TestTheLastMemberLosesItsRecordAsItLeaves(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("web", 80, nil)
		s.AWS.After(func(c awssim.Call) {
			if c.Action == "DeleteLoadBalancer" {
				s.Kill()
			}
		})
		s.DeleteService("web")
		s.Sleep(2 * time.Minute)
		s.loseRecords()
		s.Start()
		s.AwaitGone(patience, "web")
		s.nothingLeft()
	})
}

func TestAMemberWhoseCreatesFailHoldsUpNoDeletion(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("anchor", 80, nil)
		s.AWS.Inject(awssim.Fault{Action: "CreateTargetGroup", Fail: awssim.Internal})
		s.join("stuck", 81, nil)
		s.join("web", 82, nil)
		s.Sleep(time.Minute)
		s.DeleteService("web")
		for range 6 {
			s.edit("stuck", func(service *v1.Service) { service.Spec.Ports[0].NodePort += 10 })
			s.Sleep(20 * time.Second)
		}
		s.AwaitGone(moment, "web")
	})
}

func TestAWaiterCannotHandOverWhatItDoesNotHold(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("anchor", 80, annotations{keys.SharedWith: "team"})
		s.joined("holder", 443, nil)
		s.join("team/a", 443, annotations{keys.HandOverPorts: "443=b"})
		s.join("team/b", 443, nil)
		s.join("team/c", 443, annotations{keys.HandOverPorts: "443=default/holder"})
		s.Sleep(time.Minute)
		s.remove("holder")
		s.Sleep(10 * time.Minute)
		s.equal("listeners", s.holders(), []string{"80 default/anchor"})
		for _, name := range []string{"team/a", "team/b", "team/c"} {
			s.awaitNotReady(name, "PortTaken")
		}
	})
}

func TestAGuestsPortDoesNotPassOnWhenItsConsentEnds(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("web", 80, annotations{keys.SharedWith: "team"})
		s.joined("team/api", 443, nil)
		s.edit("web", port(443, v1.ProtocolTCP))
		s.Sleep(2 * time.Minute)
		s.edit("web", withAnnotations(annotations{keys.SharedWith: ""}))
		s.awaitNotReady("web", "PortTaken", "last held in the namespace team")
		s.equal("listeners", s.holders(), []string{"80 default/web"})
	})
}

func TestAConsentEndsEvenIfItsServiceIsDeletedNext(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("anchor", 80, nil)
		s.joined("host", 81, annotations{keys.SharedWith: "team"})
		s.joined("team/api", 443, nil)
		s.Stop()
		s.Annotate("host", keys.SharedWith, "")
		s.DeleteService("host")
		s.Start()
		s.awaitHolders("80 default/anchor")
	})
}

func TestARestoreFromBeforeAConsentCutsNoGuestOff(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("anchor", 80, nil)
		backup := s.BackUp()
		s.joined("host", 81, annotations{keys.SharedWith: "team"})
		s.joined("team/api", 443, nil)
		s.remove("host")
		defer s.startStream(s.to(443)).stop()
		nodePort := s.Service("team/api").Spec.Ports[0].NodePort
		s.Restore(backup)
		s.join("team/api", 443, nil, onPort(nodePort))
		s.Start()
		s.awaitReady("team/api")
		s.Sleep(5 * time.Minute)
	})
}

func TestOnlyOneOfTwoLiveNLBsBecomesShared(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil)
		s.add("api", nil, func(service *v1.Service) { service.Spec.Ports[0].Port = 81 })
		s.awaitReady("api")
		mend := s.AWS.Inject(awssim.Fault{Action: "AddTags", Fail: awssim.Internal})
		s.edit("web", annotated(keys.SharedLoadBalancer, "edge"))
		s.edit("api", annotated(keys.SharedLoadBalancer, "edge"))
		mend()
		s.Sleep(5 * time.Minute)
		s.awaitReady("web")
		s.awaitNotReady("api", "NeedsReplacement")
		s.remove("api")
		s.remove("web")
		s.nothingLeft()
	})
}

// A move stops half way, or the leader cannot tell how far it came, and the giver syncs in between.
func TestAnInterruptedMoveMixesNoSourceRanges(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]awssim.Fault{
		"only IPv6 clients have moved": {Action: "ModifyListener", Fail: awssim.Internal},
		"the reply is lost":            {Action: "ModifyListener", LoseReply: true},
		"the tag is missing":           {Action: "AddTags", Fail: awssim.Internal},
	} {
		t.Run(name, func(t *testing.T) {
			runOn(t, brisk(), func(s site) {
				s.joined("web", 80, nil, from("198.51.100.0/24", "192.0.2.0/24", "2001:db8::/32"))
				s.join("heir", 80, annotations{keys.TargetIPFamily: "both"}, from("198.51.100.0/24", "203.0.113.0/24"))
				s.Sleep(2 * time.Minute)
				defer s.startStream(s.to(80)).stop()
				s.keepRangesApart()
				mend := s.AWS.Inject(fault)
				s.Annotate("web", keys.HandOverPorts, "80=heir")
				s.Await(patience, func() error {
					if len(s.AWS.Calls().Action(fault.Action)) == 0 {
						return errors.New("the move has not begun")
					}
					return nil
				})
				s.Sleep(5 * time.Second)
				s.edit("web", withAnnotations(annotations{keys.HandOverPorts: ""}))
				mend()
				s.Start()
				s.awaitHolders("80 default/web")
				s.reaches(s.strangerTo(80))
				s.equal("rules for the heir's IPv6 clients", len(s.theNLB().Listeners[0].Rules), 0)
				s.remove("heir")
			})
		})
	}
}

func TestARefusedGuestLeavesTheAcceleratorToTheOthers(t *testing.T) {
	t.Parallel()
	for name, mistake := range map[string]change{
		"source ranges": from("198.51.100.0/24"),
		"SCTP":          func(service *v1.Service) { service.Spec.Ports[0].Protocol = v1.ProtocolSCTP },
	} {
		t.Run(name, func(t *testing.T) {
			runEdge(t, func(e edge) {
				e.Start()
				e.joined("web", 80, annotations{keys.Accelerator: "true", keys.AcceleratorPreservation: "false", aws + "scheme": "internet-facing", aws + "ip-address-type": "ipv4", keys.SharedWith: "team"})
				e.joined("team/api", 443, nil)
				a := e.awaitOne()
				e.awaitBehind(a.DNSName, 80, 443)
				e.edit("team/api", mistake)
				e.edit("web", port(81, v1.ProtocolTCP))
				e.awaitBehind(a.DNSName, 80, 81, 443)
			})
		})
	}
}
