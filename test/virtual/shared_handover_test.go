package virtual_test

import (
	"net/netip"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestAPortMovesAndMovesBackWithNoGap(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]annotations{"instances": nil, "both families": {keys.TargetIPFamily: "both"}} {
		t.Run(name, func(t *testing.T) {
			run(t, func(s site) {
				s.joined("old", 443, kind)
				s.join("new", 443, annotations{keys.TargetType: "node-ip"})
				s.awaitNotReady("new", "PortTaken", keys.HandOverPorts+": 443=new")
				listener, overIPv6 := s.theNLB().Listeners[0].ARN, s.to(443)
				overIPv6.Client = awssim.Client(awssim.IPv6)
				defer s.startStream(s.to(443), overIPv6).stop()

				s.edit("old", annotated(keys.HandOverPorts, "443=new"))
				s.awaitNotReady("old", "Updating", "default/new")
				s.awaitReady("new")
				s.equal("answered by the heir", s.answeredBy(s.to(443), s.Service("new")) && s.answeredBy(overIPv6, s.Service("new")), true)
				s.awaitNotReady("old", "drained")
				s.awaitReady("old", "HandedOver", "This Service can be deleted")
				s.Sleep(2 * time.Minute)
				s.quiet()

				s.Start()
				s.edit("old", withAnnotations(annotations{keys.HandOverPorts: ""}))
				s.awaitHolders("443 default/old")
				s.awaitNotReady("new", "PortTaken")
				s.equal("answered by the giver", s.answeredBy(s.to(443), s.Service("old")) && s.answeredBy(overIPv6, s.Service("old")), true)

				s.edit("old", annotated(keys.HandOverPorts, "http = default/new"))
				s.awaitReady("old", "HandedOver")
				s.remove("old")
				s.Sleep(10 * time.Minute)
				s.equal("listeners", s.holders(), []string{"443 default/new"})
				s.equal("the listener", s.theNLB().Listeners[0].ARN, listener)
				s.equal("its giver", s.theNLB().Listeners[0].Tags[keys.HandedOverTag], "")
				s.equal("Warnings", len(s.Warnings("old")), 0)
			})
		})
	}
}

func TestAPortStaysUntilItsHeirIsHealthy(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.joined("old", 443, nil)
		s.join("new", 443, nil)
		sick := s.Service("new").Spec.Ports[0].NodePort
		s.AWS.SetServes(func(p awssim.Probe) bool { return p.Target.Port != sick })
		defer s.startStream(s.to(443)).stop()
		s.edit("old", annotated(keys.HandOverPorts, "443=new"))
		s.Sleep(20 * time.Minute)
		s.AwaitCondition(moment, "new", keys.LoadBalancerReady, metav1.ConditionFalse, "are healthy")
		s.equal("listeners", s.holders(), []string{"443 default/old", "65535 default/new"})
		s.blocked(s.to(65535))

		s.edit("old", port(80, v1.ProtocolTCP), withAnnotations(annotations{keys.HandOverPorts: ""}))
		s.awaitHolders("443 default/old", "80 default/old")
		s.awaitReady("old")
	})
}

func TestTheHeirsSettingsReplaceTheGivers(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		first, extra, second, further := s.AWS.AddCertificate(), s.AWS.AddCertificate(), s.AWS.AddCertificate(), s.AWS.AddCertificate()
		s.joined("old", 443, annotations{aws + "ssl-cert": first + "," + extra, aws + "additional-resource-tags": "team=old"}, from("198.51.100.0/24", "192.0.2.0/24"))
		s.join("new", 443, annotations{aws + "ssl-cert": second + "," + further}, from("198.51.0.0/16", "203.0.113.0/24"))
		defer s.startStream(s.to(443)).stop()
		onlyOld, onlyNew := s.strangerTo(443), s.to(443)
		onlyNew.Client = netip.MustParseAddr("203.0.113.5")
		giver, heir := s.Service("old"), s.Service("new")
		s.AWS.After(func(c awssim.Call) {
			if s.answeredBy(onlyOld, heir) || s.answeredBy(onlyNew, giver) {
				t.Errorf("one Service's ranges open the other's port after %s", c)
			}
		})

		s.edit("old", annotated(keys.HandOverPorts, "443=new"))
		s.must(nil, s.AWS.Reach(onlyOld))
		s.awaitReady("new")
		l := s.theNLB().Listeners[0]
		s.equal("certificates", append([]string{l.Certificate}, l.ExtraCertificates...), []string{second, further})
		s.equal("the giver's tag", l.Tags["team"], "")
		s.reaches(onlyNew)
		s.blocked(onlyOld)
	})
}

func TestDeletingTheGiverWaitsForTheMove(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.joined("old", 443, nil)
		s.join("new", 443, nil)
		defer s.startStream(s.to(443)).stop()
		s.Annotate("old", keys.HandOverPorts, "443=new")
		s.remove("old")
		s.awaitHolders("443 default/new")
	})
}

func TestDeletingTheHeirMovesThePortBack(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.joined("old", 443, nil)
		s.join("new", 443, nil)
		defer s.startStream(s.to(443)).stop()
		s.edit("old", annotated(keys.HandOverPorts, "443=new"))
		s.awaitReady("old", "HandedOver")
		s.remove("new")
		s.awaitHolders("443 default/old")
		s.awaitNotReady("old", "default/new names the shared NLB default/edge")
	})
}

func TestOnlyTheHolderCanHandAPortOver(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("web", 443, annotations{keys.SharedWith: "team"})
		s.join("team/a", 443, annotations{keys.HandOverPorts: "443=b"})
		s.join("team/b", 443, nil)
		s.Sleep(20 * time.Minute)
		s.equal("listeners", s.holders(), []string{"443 default/web"})
		s.awaitNotReady("team/a", "PortTaken")

		// Two that name each other must not pass it to and fro.
		s.edit("team/b", annotated(keys.HandOverPorts, "443=default/web"))
		s.edit("web", annotated(keys.HandOverPorts, "443=team/b"))
		s.Sleep(7 * time.Minute)
		s.quiet()
		s.edit("team/b", withAnnotations(annotations{keys.HandOverPorts: ""}))
		s.awaitHolders("443 team/b")
	})
}
