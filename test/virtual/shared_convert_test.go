package virtual_test

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/peers"
)

func TestALiveNLBBecomesShared(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		hostname := s.provision(annotations{aws + "additional-resource-tags": "team=web"}, from("198.51.100.0/24")).DNSName
		stream := s.startStream(s.to(80))
		s.AWS.ResetCalls()
		s.join("api", 81, nil) // It comes first in the manifest.
		s.Sleep(time.Second)
		s.Annotate("web", keys.SharedLoadBalancer, " Edge ")
		s.awaitReady("api")
		s.Sleep(10 * time.Minute)
		s.equal("hostnames", []string{s.hostname("web"), s.hostname("api")}, []string{hostname, hostname})
		s.equal("creates and deletes", len(s.AWS.Calls().Action("Create*")), 3) // a group, a listener, and the security group's tag
		s.equal("tags", s.theNLB().Tags["team"], "web")
		s.blocked(s.strangerTo(80))
		s.quiet()
		stream.stop()

		// A new Service of the old name does not get the NLB back.
		defer s.startStream(s.to(81)).stop()
		s.remove("web")
		s.add("web", nil)
		s.awaitReady("web")
		if s.hostname("web") == hostname {
			t.Error("a Service that does not share has the shared NLB")
		}
		s.remove("web")
	})
}

func TestAChangeOfNLBIsRefused(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("member", 81, annotations{keys.SharedWith: "team"})
		s.provision(nil)
		s.add("guest", nil, func(service *v1.Service) { service.Namespace = "team" })
		s.awaitReady("team/guest")
		s.Sleep(2 * time.Minute)
		for range 2 {
			s.AWS.ResetCalls()
			for _, move := range [][3]string{{"web", "", "edge"}, {"team/guest", "", "default/none"}, {"member", "edge", "other"}, {"member", "edge", ""}} {
				name, hostname := move[0], s.hostname(move[0])
				s.edit(name, withAnnotations(annotations{keys.SharedLoadBalancer: move[2]}))
				s.awaitNotReady(name, "NeedsReplacement", "make a second Service")
				s.equal("hostname", s.hostname(name), hostname)
				s.edit(name, withAnnotations(annotations{keys.SharedLoadBalancer: move[1]}))
				s.awaitReady(name)
			}
			s.expectNoAWSWrite()
			s.Start()
		}
		s.loseRecords()
		s.Annotate("member", keys.SharedLoadBalancer, "")
		s.Start()
		s.awaitNotReady("member", "NeedsReplacement")
		for _, name := range []string{"member", "web", "team/guest"} {
			s.remove(name)
		}
		s.nothingLeft()
	})
}

func TestAServiceIsRenamedAndKeepsItsAccelerator(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		e.Start()
		e.addOwn(annotations{aws + "scheme": "internet-facing"})
		a := e.awaitOne()
		stream := e.startStream(e.to(80))
		e.AWS.Inject(awssim.Fault{Stale: 20 * time.Second})
		e.edit("web", annotated(keys.SharedLoadBalancer, "edge"), annotated(keys.HandOverPorts, "80=renamed"))
		e.join("renamed", 80, nil)
		e.awaitReady("web", "can be deleted")
		e.remove("web")
		e.AwaitCondition(patience, "renamed", keys.AcceleratorReady, "True")
		e.equal("hostname", e.hostname("renamed"), a.DNSName)
		e.wantMadeOnce()
		stream.stop()
		e.remove("renamed")
		e.wantNothingLeft()
	})
}

func TestAnAdoptedNLBBecomesShared(t *testing.T) {
	t.Parallel()
	for _, recording := range []string{"ccm-ranges", "lbc-ranges"} {
		t.Run(recording, func(t *testing.T) {
			onSite(t, func(s site) {
				rulesBefore := len(s.AWS.SecurityGroup(s.VPC.NodeGroup).Rules)
				service := peers.NewSite(t, s.AWS, s.VPC, s.Kube, "a", "b", "c").Load(recording).Service
				name, number := service.Name, service.Spec.Ports[0].Port
				s.Config.PeersOff = keys.Peers()
				s.Start()
				stream := s.startStream(s.to(number))
				s.edit(name, annotated(keys.Adopt, "true"), annotated(keys.SharedLoadBalancer, "edge"))
				s.joined("api", 7000, nil, ipv4Only)
				s.awaitReady(name)
				s.equal("hostname", s.hostname("api"), service.Status.LoadBalancer.Ingress[0].Hostname)
				s.reaches(s.strangerTo(7000))
				if s.AWS.Reach(s.strangerTo(number)) == nil {
					t.Error("the new member has opened the adopted port")
				}
				s.Sleep(2 * time.Minute)
				s.quiet()

				s.join("heir", number, nil, ipv4Only)
				s.edit(name, annotated(keys.HandOverPorts, "*=heir"))
				s.awaitReady("heir")
				s.remove(name)
				s.reaches(s.strangerTo(number), s.to(7000))
				stream.stop()
				s.remove("heir")
				s.remove("api")
				s.nothingLeft()
				s.equal("the nodes' rules", len(s.AWS.SecurityGroup(s.VPC.NodeGroup).Rules), rulesBefore)
			})
		})
	}
}
