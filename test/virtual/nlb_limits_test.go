package virtual_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// portsUpTo gives a Service so many TCP ports, from 80 on.
func portsUpTo(count int32) change {
	return func(s *v1.Service) {
		for n := int32(1); n < count; n++ {
			port(80+n, v1.ProtocolTCP)(s)
		}
	}
}

func addresses(count int) change {
	var cidrs []string
	for n := range count {
		cidrs = append(cidrs, fmt.Sprintf("192.0.2.%d/32", n))
	}
	return from(cidrs...)
}

func (s site) noRefusedCalls() {
	s.T.Helper()
	s.equal("refused writes", s.AWS.Calls().Writes().Where(func(c awssim.Call) bool { return c.Code != "" }).Counts(), map[string]int{})
}

func TestMoveWithNoRoomForAListenerIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil, ipv4Only, portsUpTo(50))
		s.AWS.ResetCalls()
		s.Annotate("web", keys.TargetType, "node-ip")
		s.Sleep(2 * time.Minute)
		s.equal("writes", s.AWS.Calls().Writes().Counts(), map[string]int{})
		s.warned("web", "TooManyListeners", "port 80", "temporary listener")

		s.update(withAnnotations(annotations{keys.TargetType: ""}), func(service *v1.Service) { service.Spec.Ports[49].Port = 8080 })
		s.reaches(s.flow(awssim.IPv4, 8080))
		s.noRefusedCalls()
	})
}

func TestMovesTakeTurnsWhereListenersAreShort(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil, ipv4Only, portsUpTo(30))
		s.AWS.ResetCalls()
		s.Annotate("web", keys.TargetType, "node-ip")
		s.Await(patience, func() error {
			if slices.ContainsFunc(s.nlb("web").Listeners, func(l awssim.Listener) bool {
				return l.Port > 109 || s.AWS.TargetGroup(l.TargetGroup).TargetType != "ip"
			}) {
				return errors.New("the move is not over")
			}
			return nil
		})
		s.noRefusedCalls()
	})
}

func TestRulesThatCanNeverFitAreRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.add("web", nil, portsUpTo(50), addresses(250))
		s.awaitNotReady("web", "12750", "IPv4", "1000")
		s.noWritesFor(time.Minute)
	})
}

func TestAsManyRulesAsAWSEverAllows(t *testing.T) {
	t.Parallel()
	runOn(t, awssim.Options{Quotas: awssim.Quotas{SecurityGroupRules: 1000}}, func(s site) {
		s.provision(nil, ipv4Only, portsUpTo(3), addresses(250))
		s.equal("rules", len(s.ownGroup().Ingress()), 1000)
	})
}
