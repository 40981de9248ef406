package virtual_test

import (
	"sync"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// stream opens a connection of each flow every two seconds, and after every write to AWS.
type stream struct{ stop func() }

func (s site) startStream(flows ...awssim.Flow) stream {
	s.T.Helper()
	s.reaches(flows...)
	var report sync.Once
	connect := func() {
		for _, f := range flows {
			if err := s.AWS.Reach(f); err != nil {
				report.Do(func() {
					s.T.Errorf("a connection failed at %s: %v\n%s", time.Now().Format(time.TimeOnly), err, s.AWS.Calls().Writes())
				})
			}
		}
	}
	unhook := s.AWS.After(func(c awssim.Call) {
		if c.IsWrite() {
			connect()
		}
	})
	done := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(2 * time.Second):
				connect()
			}
		}
	})
	stop := sync.OnceFunc(func() {
		unhook()
		close(done)
		wg.Wait()
	})
	s.T.Cleanup(stop)
	return stream{stop}
}

func TestChangesFailNoConnection(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		first := s.provision(annotations{aws + "ip-address-type": "ipv4"})
		defer s.startStream(s.flow(awssim.IPv4, 80)).stop()
		// A temporary listener must never be a way in.
		s.AWS.After(func(awssim.Call) {
			for _, l := range s.AWS.LoadBalancers()[0].Listeners {
				if l.Port > 443 {
					s.blocked(awssim.Flow{LoadBalancer: first.DNSName, Client: awssim.Client(awssim.IPv4), Port: l.Port})
				}
			}
		})

		s.update(port(443, v1.ProtocolTCP))
		defer s.startStream(s.flow(awssim.IPv4, 443)).stop()

		old := s.group(80).ARN
		s.update(withAnnotations(annotations{keys.TargetType: "node-ip"}))
		s.equal("target type", string(s.group(80).TargetType), "ip")
		s.equal("listeners", len(s.nlb("web").Listeners), 2)
		s.Sleep(4 * time.Minute)
		s.equal("targets of the draining group", len(s.AWS.Targets(old)), 3)
		s.Sleep(90 * time.Second)
		s.equal("groups", len(s.AWS.TargetGroups()), 2)

		s.update(withAnnotations(annotations{aws + "ip-address-type": "dualstack"}))
		ipv6 := s.startStream(s.flow(awssim.IPv6, 80))
		defer ipv6.stop()
		for _, family := range []string{"both", "ipv6", "both"} {
			s.update(withAnnotations(annotations{keys.TargetIPFamily: family}))
			s.equal("rules under "+family, len(s.listener(80).Rules) == 1, family == "both")
		}
		s.update(withAnnotations(annotations{keys.TargetType: ""}), virtual.Local)
		s.update(withAnnotations(annotations{keys.TargetIPFamily: "ipv6"}))
		ipv6.stop()

		last := s.update(withAnnotations(annotations{aws + "ip-address-type": "ipv4", keys.TargetIPFamily: ""}))
		s.equal("name and address type", []any{last.DNSName, last.DualStack}, []any{first.DNSName, false})
		s.Sleep(8 * time.Minute)
		s.equal("groups", len(s.AWS.TargetGroups()), 2)
		s.equal("Warnings", s.Warnings("web"), []string(nil))
		s.equal("repairs", s.Metric("node_agent_drift_repaired_total"), 0.0)
		s.quiet()
	})
}

func TestNewNodePortKeepsTheGroup(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(nil)
		before := s.group(80).ARN
		s.update(func(service *v1.Service) { service.Spec.Ports[0].NodePort = 31234 })
		s.Sleep(5 * time.Minute)
		s.equal("group", s.group(80).ARN, before)
		s.equal("targets", len(s.AWS.Targets(before)), 3)
		for _, target := range s.AWS.Targets(before) {
			s.equal("port", target.Port, int32(31234))
		}
	})
}

func TestListenerStaysUntilTheNewGroupIsHealthy(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(nil)
		old := s.group(80).ARN
		s.AWS.SetServes(func(p awssim.Probe) bool { return p.TargetGroup == old })
		defer s.startStream(s.flow(awssim.IPv4, 80)).stop()
		s.Annotate("web", keys.TargetIPFamily, "ipv6")
		s.Sleep(10 * time.Minute)
		s.awaitNotReady("web", "Updating", "are healthy")

		s.AddNode("d")
		s.Sleep(10 * time.Second)
		s.equal("targets of the group that serves", len(s.AWS.Targets(old)), 4)

		s.update(withAnnotations(annotations{keys.TargetIPFamily: ""}))
		s.Sleep(6 * time.Minute)
		s.equal("groups and listeners", []int{len(s.AWS.TargetGroups()), len(s.nlb("web").Listeners)}, []int{1, 1})
		s.equal("group", s.group(80).ARN, old)
	})
}
