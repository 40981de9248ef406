package virtual_test

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
)

func TestOldGroupDrainsForTheNamedDelayAfterAChangeOfProtocol(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(annotations{aws + "target-group-attributes": "deregistration_delay.timeout_seconds=900"}, ipv4Only)
		s.update(port(80, v1.ProtocolUDP))
		s.Sleep(10 * time.Minute)
		s.equal("groups while the old one drains", len(s.AWS.TargetGroups()), 2)
		s.Sleep(7 * time.Minute)
		s.equal("groups afterwards", len(s.AWS.TargetGroups()), 1)
	})
}
