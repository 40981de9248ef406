package peers

import (
	"fmt"
	"net/netip"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// Flows returns a flow to each of a Service's ports, in each family of its load balancer, from clients that every recorded Service admits.
func (s *Site) Flows(service *corev1.Service) []awssim.Flow {
	s.t.Helper()
	return s.flowsFrom(service, awssim.Client(awssim.IPv4), awssim.Client(awssim.IPv6))
}

// Strangers is [Site.Flows] from clients that no recorded source range holds.
func (s *Site) Strangers(service *corev1.Service) []awssim.Flow {
	s.t.Helper()
	return s.flowsFrom(service, netip.MustParseAddr("192.0.2.9"), netip.MustParseAddr("2001:db8:bad::9"))
}

func (s *Site) flowsFrom(service *corev1.Service, clients ...netip.Addr) (flows []awssim.Flow) {
	s.t.Helper()
	lb := s.LoadBalancer(service)
	for _, port := range service.Spec.Ports {
		for _, client := range clients {
			if client.Is4() || lb.DualStack {
				flows = append(flows, awssim.Flow{LoadBalancer: lb.DNSName, Client: client, Port: port.Port, UDP: port.Protocol == corev1.ProtocolUDP})
			}
		}
	}
	return flows
}

// Watch checks, after each write to AWS, that the Services' clients still get through and that
// strangers who are kept out now still are. The result ends that, and returns what went wrong.
func (s *Site) Watch(services ...*corev1.Service) (stop func() []string) {
	s.t.Helper()
	admitted := map[awssim.Flow]bool{}
	for _, service := range services {
		for _, flow := range s.Flows(service) {
			admitted[flow] = true
		}
		for _, flow := range s.Strangers(service) {
			admitted[flow] = s.aws.Reach(flow) == nil
		}
	}
	var (
		mu       sync.Mutex
		problems []string
	)
	check := func(when string) {
		mu.Lock()
		defer mu.Unlock()
		for flow, want := range admitted {
			if err := s.aws.Reach(flow); (err == nil) != want {
				problems = append(problems, fmt.Sprintf("%s, %+v gets through: %t (%v)", when, flow, err == nil, err))
				delete(admitted, flow)
			}
		}
	}
	check("at first")
	remove := s.aws.After(func(c awssim.Call) {
		if c.IsWrite() {
			check("after " + c.String())
		}
	})
	return func() []string {
		remove()
		check("in the end")
		mu.Lock()
		defer mu.Unlock()
		return problems
	}
}
