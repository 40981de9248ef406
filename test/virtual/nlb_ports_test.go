package virtual_test

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

func TestTCPAndUDP(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		before := s.provision(annotations{aws + "ip-address-type": "ipv4"}, func(service *v1.Service) { service.Spec.Ports[0].NodePort = 30080 },
			port(80, v1.ProtocolUDP), port(53, v1.ProtocolUDP))
		s.equal("protocols", []string{string(s.listener(53).Protocol), string(s.listener(80).Protocol)}, []string{"UDP", "TCP_UDP"})
		s.reaches(s.flow(awssim.IPv4, 80), s.udpFlow(awssim.IPv4, 80), s.udpFlow(awssim.IPv4, 53))
		s.equal("node rules", s.nodeRules(s.VPC.NodeGroup), []string{"tcp 10256-10256", "tcp 30000-32767", "udp 30000-32767"})

		lb := s.update(withAnnotations(annotations{aws + "ip-address-type": "dualstack"}))
		s.equal("name and source NAT", []any{lb.DNSName, lb.SourceNAT}, []any{before.DNSName, true})
		s.reaches(s.flow(awssim.IPv6, 80), s.udpFlow(awssim.IPv6, 80), s.udpFlow(awssim.IPv6, 53), s.udpFlow(awssim.IPv4, 53))
		s.warned("web", "PortInterrupted", "port 53")

		s.Sleep(10 * time.Minute)
		lb = s.update(withAnnotations(annotations{aws + "ip-address-type": "ipv4"}))
		s.equal("name and address type", []any{lb.DNSName, lb.DualStack}, []any{before.DNSName, false})
		s.reaches(s.udpFlow(awssim.IPv4, 53))
		s.Sleep(10 * time.Minute)
		s.equal("groups", len(s.AWS.TargetGroups()), 2)
		s.quiet()
	})
}

func TestTLSBackendUnderBothFamilies(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(annotations{keys.TargetIPFamily: "both"})
		defer s.startStream(s.flow(awssim.IPv4, 80), s.flow(awssim.IPv6, 80)).stop()
		s.update(withAnnotations(annotations{aws + "ssl-cert": s.AWS.AddCertificate(), aws + "backend-protocol": "ssl"}))
		s.equal("the rule's group", string(s.AWS.TargetGroup(s.listener(80).Rules[0].TargetGroup).Protocol), "TLS")
		s.update(withAnnotations(annotations{aws + "ssl-cert": "", aws + "backend-protocol": ""}))
		s.equal("the rule's group", string(s.AWS.TargetGroup(s.listener(80).Rules[0].TargetGroup).Protocol), "TCP")
	})
}

func TestUDPJoinsAndLeavesADualStackNLB(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(nil)
		s.update(port(53, v1.ProtocolUDP))
		s.reaches(s.udpFlow(awssim.IPv6, 53), s.udpFlow(awssim.IPv4, 53))
		s.equal("families", []awssim.Family{s.group(80).Family, s.group(53).Family}, []awssim.Family{awssim.IPv4, awssim.IPv6})
		lb := s.update(func(service *v1.Service) { service.Spec.Ports = service.Spec.Ports[:1] })
		s.equal("source NAT", lb.SourceNAT, false)
	})
}

func TestImpossibleCombinationCreatesNothing(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.add("web", annotations{aws + "ip-address-type": "dualstack"}, ipv4Only, port(53, v1.ProtocolUDP))
		s.awaitNotReady("web", "port 53 is UDP", "RequireDualStack", "ipv4")
		s.noWritesFor(10 * time.Minute)
		s.warned("web", "port 53 is UDP")
		s.AWS.Inject(awssim.Fault{Fail: awssim.Denied})
		s.remove("web")
	})
}

func TestTLS(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		first, second, third := s.AWS.AddCertificate(), s.AWS.AddCertificate(), s.AWS.AddCertificate()
		const policy = "ELBSecurityPolicy-TLS13-1-3-2021-06"
		s.provision(annotations{
			aws + "ssl-cert": first + "," + second, aws + "ssl-ports": "443", aws + "ssl-negotiation-policy": policy, aws + "alpn-policy": "HTTP2Preferred",
		}, port(443, v1.ProtocolTCP))
		tls := func() []any {
			l := s.listener(443)
			return []any{string(l.Protocol), l.Certificate, l.ExtraCertificates, l.SSLPolicy, l.ALPNPolicy, string(s.group(443).Protocol)}
		}
		s.equal("listener", tls(), []any{"TLS", first, []string{second}, policy, "HTTP2Preferred", "TCP"})
		s.equal("the other listener", string(s.listener(80).Protocol), "TCP")
		s.quiet()

		stream := s.startStream(s.flow(awssim.IPv4, 443))
		s.update(withAnnotations(annotations{
			aws + "ssl-cert": second + "," + third, aws + "ssl-negotiation-policy": "", aws + "alpn-policy": "", aws + "backend-protocol": "ssl",
		}))
		stream.stop()
		s.equal("listener", tls(), []any{"TLS", second, []string{second, third}, "ELBSecurityPolicy-TLS13-1-2-2021-06", "None", "TLS"})
		s.Sleep(10 * time.Minute)
		s.quiet()

		s.Annotate("web", aws+"ssl-cert", second+"0")
		s.awaitNotReady("web", "CertificateNotFound")
		s.reaches(s.flow(awssim.IPv4, 443))
	})
}

func TestSessionAffinity(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil, func(service *v1.Service) { service.Spec.SessionAffinity = v1.ServiceAffinityClientIP })
		got := s.group(80).Attributes
		s.equal("stickiness", got[attributes.StickinessEnabled]+" "+got[attributes.StickinessType], "true source_ip")
		s.update(func(service *v1.Service) { service.Spec.SessionAffinity = v1.ServiceAffinityNone })
		s.equal("stickiness", s.group(80).Attributes[attributes.StickinessEnabled], "false")
	})
}

func TestProxyProtocolComesBeforeTrafficAndWithACheckThatWorks(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.AWS.SetServes(func(p awssim.Probe) bool {
			return !p.ProxyProtocol || p.HealthCheck == nil || p.HealthCheck.Protocol == "TCP"
		})
		s.AWS.Before(func(c awssim.Call) {
			if c.Action == "CreateListener" {
				group := c.Params.Get("DefaultActions.member.1.TargetGroupArn")
				s.equal("proxy protocol before the listener", s.AWS.TargetGroup(group).Attributes[attributes.ProxyProtocol], "true")
			}
		})
		s.provision(annotations{aws + "proxy-protocol": "*"}, virtual.Local)
		s.equal("targets", len(s.AWS.Health(s.group(80).ARN)), 3)
		for target, state := range s.AWS.Health(s.group(80).ARN) {
			s.equal("health of "+target.ID, string(state), "healthy")
		}
		s.warned("web", "only after it has exited", "healthcheck-path")
	})
}

func TestHealthCheckAnnotations(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(annotations{
			aws + "healthcheck-protocol": "https", aws + "healthcheck-port": "8443", aws + "healthcheck-path": "/up", aws + "healthcheck-success-codes": "204",
			aws + "healthcheck-interval": "20", aws + "healthcheck-timeout": "7", aws + "healthcheck-healthy-threshold": "3", aws + "healthcheck-unhealthy-threshold": "4",
		})
		s.equal("health check", s.group(80).HealthCheck, awssim.HealthCheck{
			Protocol: "HTTPS", Port: "8443", Path: "/up", Codes: "204", IntervalSeconds: 20, TimeoutSeconds: 7, HealthyThreshold: 3, UnhealthyThreshold: 4,
		})
		s.equal("node rules", s.nodeRules(s.VPC.NodeGroup), []string{"tcp 30000-32767", "tcp 8443-8443"})
		s.quiet()
	})
}
