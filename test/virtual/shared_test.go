package virtual_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

func TestMembersShareOneNLBAndKeepTheirOwnSettings(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		certificate := s.AWS.AddCertificate()
		s.join("plain", 80, nil)
		s.Sleep(time.Second) // The one that states the scheme comes later in the manifest.
		s.join("secure", 443, annotations{aws + "scheme": "internet-facing", aws + "ssl-cert": certificate, aws + "healthcheck-interval": "20"}, from("198.51.100.0/24"))
		s.join("addresses", 8080, annotations{keys.TargetType: "node-ip"})
		for _, name := range []string{"plain", "secure", "addresses"} {
			s.awaitReady(name)
			s.equal("hostname of "+name, s.hostname(name), s.theNLB().DNSName)
			s.equal("Warnings of "+name, s.Warnings(name), []string(nil))
		}
		s.equal("internal", s.theNLB().Internal, false)
		s.equal("listeners", s.holders(), []string{"443 default/secure", "80 default/plain", "8080 default/addresses"})
		var described []string
		for _, l := range s.theNLB().Listeners {
			g := s.AWS.TargetGroup(l.TargetGroup)
			described = append(described, fmt.Sprint(l.Protocol, " ", g.TargetType, " ", g.HealthCheck.IntervalSeconds, "s"))
		}
		slices.Sort(described)
		s.equal("settings", described, []string{"TCP instance 10s", "TCP ip 10s", "TLS instance 20s"})
		s.reaches(s.to(80), s.to(443), s.to(8080), s.strangerTo(80))
		s.blocked(s.strangerTo(443))
		s.Sleep(2 * time.Minute)
		s.quiet()
		s.equal("format", s.records(keys.LoadBalancerRecords)["format_version"], "2")

		stream := s.startStream(s.to(8080))
		s.remove("secure")
		s.remove("plain")
		s.equal("listeners", s.holders(), []string{"8080 default/addresses"})
		s.Sleep(2 * time.Minute)
		s.quiet()
		stream.stop()
		s.remove("addresses")
		s.nothingLeft()
		s.equal("records", s.records(keys.LoadBalancerRecords), map[string]string{"format_version": "1"})
	})
}

func TestSharedNamesArePerNamespace(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("web", 80, nil)
		s.joined("team/web", 80, annotations{keys.SharedLoadBalancer: "edge"})
		if s.hostname("web") == s.hostname("team/web") {
			t.Error("two namespaces got one NLB")
		}
	})
}

func TestGuestsNeedConsent(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.join("team/api", 8443, nil)
		s.awaitNotReady("team/api", "NotInvited", keys.SharedWith)
		s.Sleep(time.Minute)
		s.expectNoAWSWrite()

		s.joined("web", 80, annotations{keys.SharedWith: "team, other"})
		s.joined("mail", 25, nil)
		s.awaitReady("team/api")
		s.equal("hostname", s.hostname("team/api"), s.hostname("web"))
		defer s.startStream(s.to(25)).stop()

		// Neither the deletion of the Service that gave consent nor the loss of its record takes a guest off.
		guest := s.startStream(s.to(8443))
		s.remove("web")
		s.Sleep(10 * time.Minute)
		s.loseRecords()
		s.Start()
		s.Sleep(10 * time.Minute)
		s.awaitReady("team/api")
		s.edit("mail", annotated(keys.SharedWith, "team"))
		guest.stop()

		s.edit("mail", annotated(keys.SharedWith, "other"))
		s.equal("listeners", s.holders(), []string{"25 default/mail"})
		s.awaitNotReady("team/api", "NotInvited")
		s.equal("hostname", s.hostname("team/api"), "")
		s.equal("groups", len(s.AWS.TargetGroups()), 1)
		s.Sleep(2 * time.Minute)
		s.quiet()
		s.remove("team/api")
	})
}

func TestAReleasedGuestStillLosesItsListener(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("web", 80, annotations{keys.SharedWith: "team"})
		s.joined("team/api", 8443, nil)
		s.edit("team/api", annotated(keys.Managed, "false"))
		s.reaches(s.to(8443))
		s.edit("web", withAnnotations(annotations{keys.SharedWith: ""}))
		s.equal("listeners", s.holders(), []string{"80 default/web"})
	})
}

func TestAGuestChangesNothingOfTheWhole(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.Config.GlobalAccelerator = true
		s.Start()
		s.joined("web", 80, annotations{keys.SharedWith: "team", aws + "scheme": "internet-facing"})
		s.joined("team/api", 8443, annotations{aws + "internal": "false"}) // It may say what is so.
		s.Sleep(2 * time.Minute)
		s.AWS.ResetCalls()
		for key, value := range (annotations{
			aws + "ip-address-type": "ipv4", aws + "cross-zone-load-balancing-enabled": "true", aws + "subnets": s.VPC.Public[0].ID,
			keys.Accelerator: "true", keys.DeletionPolicy: "retain", keys.SharedWith: "friends", aws + "extra-security-groups": s.VPC.NodeGroup,
		}) {
			s.edit("team/api", annotated(key, value))
			s.awaitNotReady("team/api", "namespace")
			s.edit("team/api", withAnnotations(annotations{key: ""}))
			s.awaitReady("team/api")
		}
		s.expectNoAWSWrite()
	})
}

func TestAContradictionIsRefusedByName(t *testing.T) {
	t.Parallel()
	const crossZone = "load_balancing.cross_zone.enabled"
	run(t, func(s site) {
		s.joined("web", 80, annotations{aws + "cross-zone-load-balancing-enabled": "true"})
		s.joined("api", 81, annotations{aws + "attributes": crossZone + "=True, zonal_shift.config.enabled=true"})
		s.joined("silent", 82, nil)
		defer s.startStream(s.to(80), s.to(81), s.to(82)).stop()

		s.edit("api", annotated(aws+"attributes", crossZone+"=false"))
		s.awaitNotReady("api", "SettingConflict", "default/web", crossZone)
		s.join("late", 83, annotations{aws + "scheme": "internet-facing"})
		s.awaitNotReady("late", "NeedsReplacement")
		for range 2 {
			s.Sleep(10 * time.Minute)
			s.equal("in force", s.theNLB().Attributes[crossZone], "true")
			s.awaitReady("web")
			s.loseRecords()
			s.Start()
		}
		s.Sleep(2 * time.Minute)

		s.edit("web", withAnnotations(annotations{aws + "cross-zone-load-balancing-enabled": ""}))
		s.equal("once nobody states the old value", s.theNLB().Attributes[crossZone], "false")
		s.equal("what nobody states any more", s.theNLB().Attributes["zonal_shift.config.enabled"], "true")
		s.remove("late")
	})
}

func TestAnAddressTypeThatWouldBreakANeighbourIsRefused(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("web", 80, annotations{aws + "ip-address-type": "ipv4"})
		s.joined("dns", 53, nil, func(service *v1.Service) { service.Spec.Ports[0].Protocol = v1.ProtocolUDP })
		s.joined("api", 81, nil)
		defer s.startStream(s.to(80), s.to(81)).stop()
		s.edit("web", annotated(aws+"ip-address-type", "dualstack"))
		s.awaitNotReady("web", "SettingConflict", "default/dns", "UDP")

		s.remove("dns")
		s.awaitReady("web")
		overIPv6 := s.to(81)
		overIPv6.Client = awssim.Client(awssim.IPv6)
		s.Sleep(10 * time.Second)
		s.must(nil, s.AWS.Reach(overIPv6))
	})
}

func TestAFreedPortStaysInItsNamespace(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.joined("anchor", 80, annotations{keys.SharedWith: "team"})
		s.joined("holder", 443, nil)
		defer s.startStream(s.to(80)).stop()
		s.join("team/rival", 443, nil, port(8443, v1.ProtocolTCP))
		s.join("next", 443, nil)
		for _, name := range []string{"team/rival", "next"} {
			s.awaitNotReady(name, "PortTaken", "default/holder")
		}
		s.reaches(s.to(8443))

		backup := s.BackUp()
		s.Restore(backup)
		s.Start()
		s.Sleep(5 * time.Minute)
		s.equal("listeners", s.holders(), []string{"443 default/holder", "80 default/anchor", "8443 team/rival"})

		s.remove("holder")
		s.awaitHolders("443 default/next", "80 default/anchor", "8443 team/rival")
		s.remove("next")
		s.Start()
		s.Sleep(20 * time.Minute)
		s.equal("listeners", s.holders(), []string{"80 default/anchor", "8443 team/rival"})
		s.awaitNotReady("team/rival", "PortTaken", "remove the port from this Service and add it again")

		s.edit("team/rival", func(service *v1.Service) { service.Spec.Ports = service.Spec.Ports[1:] })
		s.edit("team/rival", port(443, v1.ProtocolTCP))
		s.awaitHolders("443 team/rival", "80 default/anchor", "8443 team/rival")
	})
}

func TestAListenerThatSomebodyDeletesStaysItsHolders(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("holder", 443, nil)
		s.join("next", 443, nil)
		s.awaitNotReady("next", "PortTaken")
		s.edit("holder", annotated(aws+"healthcheck-interval", "often")) // It cannot repair anything now.
		s.deleteListener(s.theNLB().Listeners[0])
		s.Sleep(20 * time.Minute)
		s.equal("listeners", s.holders(), []string(nil))
		s.edit("holder", withAnnotations(annotations{aws + "healthcheck-interval": ""}))
		s.awaitHolders("443 default/holder")
	})
}

func TestASecurityGroupThatOpensANeighboursPortIsRefused(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		wide := s.addSecurityGroup("wide", nil)
		s.AWS.Allow(wide, awssim.Permission{Protocol: "tcp", From: 400, To: 500, CIDR: netip.MustParsePrefix("0.0.0.0/0")})
		s.joined("private", 443, nil, from("198.51.100.0/24"))
		s.join("open", 444, annotations{aws + "security-groups": "wide"})
		s.awaitNotReady("open", "GroupOpensOthers", wide, "default/private")
		s.blocked(s.strangerTo(443))

		s.edit("private", func(service *v1.Service) { service.Spec.Ports[0].Port = 8443 })
		s.awaitReady("open")
		s.reaches(s.strangerTo(444), s.to(8443))
		s.join("late", 445, nil, from("198.51.100.0/24"))
		s.awaitNotReady("late", "GroupOpensOthers", wide)

		s.remove("open")
		s.awaitReady("late")
		s.reaches(s.to(445))
		s.blocked(s.strangerTo(445))
	})
}

func TestAStuckMemberHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		missing := "arn:aws:acm:" + s.AWS.Region() + ":" + awssim.Account + ":certificate/none"
		s.join("broken", 443, annotations{aws + "ssl-cert": missing, aws + "attributes": "no.such.attribute=1"})
		s.awaitNotReady("broken", "no.such.attribute")
		s.join("typo", 444, annotations{aws + "healthcheck-interval": "often"})
		s.joined("web", 80, nil)
		s.reaches(s.to(80))
		s.remove("web")
		s.remove("typo")
		s.remove("broken")
		s.nothingLeft()
	})
}

func TestFiftyMembers(t *testing.T) {
	t.Parallel()
	converge := func(s site, members int) (reads int) {
		for n := range members {
			s.join(fmt.Sprint("s", n), int32(8000+n), annotations{aws + "ip-address-type": "ipv4"})
		}
		for n := range members {
			s.awaitReady(fmt.Sprint("s", n))
		}
		return len(s.AWS.Calls()) - len(s.AWS.Calls().Writes())
	}
	options := awssim.Options{Timing: brisk().Timing, Latency: 100 * time.Millisecond, Throttle: true, SkipReadXML: true}
	var few int
	runOn(t, options, func(s site) { few = converge(s, 10) })
	runOn(t, options, func(s site) {
		many := converge(s, 50)
		if t.Logf("reads for 10 members: %d; for 50: %d", few, many); many > 6*few {
			t.Error("the reads grow faster than the members")
		}
		s.Sleep(2 * time.Minute)

		s.AWS.ResetCalls()
		s.join("extra", 9000, nil)
		s.awaitNotReady("extra", "TooManyListeners")
		s.expectNoAWSWrite()
		s.Sleep(3 * time.Minute)

		s.KubeWrites()
		versions := func() (all []string) {
			for n := 1; n < 50; n++ {
				all = append(all, s.Service(fmt.Sprint("s", n)).ResourceVersion)
			}
			return all
		}
		before := versions()
		s.edit("s0", annotated(aws+"healthcheck-interval", "20"), from("198.51.100.0/24"))
		s.Sleep(3 * time.Minute)
		s.equal("the other Services", versions(), before)
		var writes []string
		for _, c := range s.AWS.Calls().Writes() {
			if writes = append(writes, c.Action); c.Action == "ModifyTargetGroup" && !c.Mentions("na-s0-8000") {
				t.Errorf("another's group was changed: %s", c)
			}
		}
		s.equal("writes", writes, []string{"AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress", "ModifyTargetGroup"})
		s.blocked(s.strangerTo(8000))
		s.reaches(s.strangerTo(8001))

		s.remove("s1")
		s.awaitReady("extra")
	})
}

func TestAFullSecurityGroupRefusesOnlyTheNewcomer(t *testing.T) {
	t.Parallel()
	runOn(t, awssim.Options{Quotas: awssim.Quotas{SecurityGroupRules: 4}}, func(s site) {
		s.joined("web", 80, nil)
		s.join("picky", 81, nil, from("10.1.0.0/16", "10.2.0.0/16"))
		s.awaitNotReady("picky", "RulesPerSecurityGroupLimitExceeded")
		s.equal("groups", len(s.AWS.TargetGroups()), 1)
		s.joined("api", 82, nil)
		s.reaches(s.to(80), s.to(82))
	})
}

func TestARetainedSharedNLBIsTakenUpAgain(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.joined("web", 80, annotations{keys.DeletionPolicy: "retain"})
		s.joined("api", 81, nil)
		hostname := s.hostname("web")
		s.remove("web")
		s.remove("api")
		s.Sleep(20 * time.Minute)
		s.equal("mark", s.theNLB().Tags[keys.RetainedTag], "true")
		s.equal("listeners and groups", len(s.holders())+len(s.AWS.TargetGroups()), 0)
		s.equal("orphans", s.Metric("node_agent_orphaned_resources"), 0.0)

		s.joined("other", 82, annotations{keys.DeletionPolicy: "delete"})
		s.equal("hostname", s.hostname("other"), hostname)
		s.equal("mark", s.theNLB().Tags[keys.RetainedTag], "")
		s.reaches(s.to(82))
		s.remove("other")
		s.nothingLeft()
	})
}

func TestMembersLeaveNothingAfterTheirRecordsAreLost(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("web", 80, nil)
		s.joined("api", 81, nil)
		s.loseRecords()
		s.DeleteService("web")
		s.DeleteService("api")
		s.Start()
		s.AwaitGone(patience, "web")
		s.AwaitGone(patience, "api")
		s.nothingLeft()
	})
}

func TestPlanOfAMember(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.joined("web", 80, nil)
		s.Stop()
		s.join("api", 81, nil, port(80, v1.ProtocolTCP))
		s.AWS.ResetCalls()
		o, err := controller.Preview(s.T.Context(), s.LeaderConfig(s.T.Context()), nil)
		s.must(nil, err)
		var steps []string
		for _, c := range o.Services[0].Changes {
			steps = append(steps, fmt.Sprint(c.Op, " ", c.Resource, ": ", c.Detail))
		}
		plan := strings.Join(steps, "\n")
		if strings.Contains(plan, "create load balancer") || !strings.Contains(plan, "create listener TCP:81") || !strings.Contains(plan, "blocked by that of Service default/web") {
			t.Errorf("the plan of api is:\n%s", plan)
		}
		s.equal("changes of web", len(o.Services[1].Changes), 0)
		s.expectNoAWSWrite()
	})
}

func TestMembersShareOneAccelerator(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		e.Start()
		e.joined("web", 80, annotations{keys.Accelerator: "true", aws + "scheme": "internet-facing"})
		e.joined("api", 8080, nil, virtual.Local)
		a := e.awaitOne()
		e.awaitBehind(a.DNSName, 80, 8080)
		e.AwaitCondition(patience, "api", keys.AcceleratorReady, "True")
		e.equal("hostnames", []string{e.hostname("web"), e.hostname("api")}, []string{a.DNSName, a.DNSName})

		// A dual-stack accelerator cannot stand in front of a TLS listener.
		e.join("secure", 443, annotations{aws + "ssl-cert": e.AWS.AddCertificate()})
		e.AwaitCondition(patience, "secure", keys.AcceleratorReady, "False", "TLS")
		e.remove("secure")

		e.remove("web")
		e.loseRecords()
		e.Start()
		e.Sleep(10 * time.Minute)
		e.awaitBehind(a.DNSName, 8080)
		if _, err := e.AWS.Behind(a.DNSName, awssim.IPv4, 80); err == nil {
			t.Error("the accelerator still has the port of the member that left")
		}
		e.wantMadeOnce()
		e.wantQuiet(10 * time.Minute)
		e.remove("api")
		e.wantNothingLeft()
	})
}

func (e edge) awaitBehind(host string, ports ...int32) {
	e.T.Helper()
	for _, number := range ports {
		e.Await(patience, func() error { _, err := e.AWS.Behind(host, awssim.IPv4, number); return err })
	}
}
