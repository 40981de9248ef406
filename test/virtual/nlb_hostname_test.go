package virtual_test

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestHostnameWaitsForEveryListenerAndThenStays(t *testing.T) {
	t.Parallel()
	for name, others := range map[string]bool{"the default certificate": false, "a further certificate": true} {
		t.Run(name, func(t *testing.T) {
			runQuick(t, func(s site) {
				good := s.AWS.AddCertificate()
				missing := good + "0"
				if others {
					missing = good + "," + missing
				}
				s.add("web", annotations{aws + "ssl-cert": missing, aws + "ssl-ports": "443"}, port(443, v1.ProtocolTCP))
				s.awaitNotReady("web", "CertificateNotFound")
				s.Sleep(10 * time.Minute)
				s.equal("hostname without the TLS listener", s.hostname("web"), "")

				lb := s.update(withAnnotations(annotations{aws + "ssl-cert": good}))
				s.reaches(s.flow(awssim.IPv4, 443))

				s.UpdateService("web", func(service *v1.Service) {
					port(8443, v1.ProtocolTCP)(service)
					withAnnotations(annotations{aws + "ssl-cert": missing, aws + "ssl-ports": "443,8443"})(service)
				})
				s.awaitNotReady("web", "CertificateNotFound")
				s.equal("hostname of a live NLB", s.hostname("web"), lb.DNSName)
			})
		})
	}
}

func TestHostnameWaitsUntilClientsAreAdmitted(t *testing.T) {
	t.Parallel()
	runOn(t, awssim.Options{Quotas: awssim.Quotas{SecurityGroupRules: 3}}, func(s site) {
		s.add("web", nil, from("192.0.2.1/32", "192.0.2.2/32"))
		s.awaitNotReady("web", "RulesPerSecurityGroupLimitExceeded")
		s.equal("hostname", s.hostname("web"), "")
		s.remove("web")
		s.nothingLeft()
	})
}
