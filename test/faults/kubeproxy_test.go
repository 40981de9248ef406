package faults

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

const kubeProxyHealthPort = 10256

// kubeProxy is what the nodes answer. It is never changed, so the simulator may read it without the history's lock.
type kubeProxy struct {
	running map[string]bool // by instance
	ports   map[nodePort]backend
}

type nodePort struct {
	number int32
	udp    bool
}

// backend is what is behind a node port.
type backend struct {
	service *service
	// instances are those on which the port reaches a pod.
	instances map[string]bool
	proxied   bool
	// healthCheck marks a healthCheckNodePort, where kube-proxy itself answers.
	healthCheck bool
}

func (m *model) kubeProxy() kubeProxy {
	instances := func(nodes []*node) map[string]bool {
		set := map[string]bool{}
		for _, n := range nodes {
			set[n.ID] = true
		}
		return set
	}
	k := kubeProxy{running: instances(m.liveNodes()), ports: map[nodePort]backend{}}
	for _, s := range m.liveServices() {
		if s.released && s.kind == provisioned { // a ClusterIP
			continue
		}
		b := backend{service: s, instances: instances(m.answering(s)), proxied: s.proxied}
		for port, number := range s.ports {
			for _, protocol := range s.protocols(port) {
				k.ports[nodePort{number, protocol == v1.ProtocolUDP}] = b
			}
		}
		if s.local {
			k.ports[nodePort{number: s.healthCheckPort}] = backend{instances: b.instances, healthCheck: true}
		}
	}
	return k
}

func (k kubeProxy) backendOf(p awssim.Probe) backend {
	return k.ports[nodePort{int32(p.To.Port()), p.UDP}]
}

func (k kubeProxy) serves(p awssim.Probe) bool {
	b := k.backendOf(p)
	connectsOnly := p.HealthCheck != nil && p.HealthCheck.Protocol == "TCP"
	switch isKubeProxy := p.To.Port() == kubeProxyHealthPort; {
	case !k.running[p.Instance]:
		return false
	case connectsOnly:
		return isKubeProxy || b.healthCheck || b.instances[p.Instance]
	default:
		return (isKubeProxy || b.instances[p.Instance]) && p.ProxyProtocol == b.proxied
	}
}

// client is whoever opens one kind of connection to a Service.
type client struct {
	port     int32
	protocol v1.Protocol
	family   awssim.Family
}

// clients returns those that one of the Service's specs is meant for.
func (s *service) clients(v spec) (all []client) {
	for _, port := range v.portNumbers() {
		for _, protocol := range v.protocols(port) {
			for _, family := range s.families(v) {
				all = append(all, client{port, protocol, family})
			}
		}
	}
	return all
}

func (s *service) isFor(c client, v spec) bool {
	return v.opens(c.port) && slices.Contains(v.protocols(c.port), c.protocol) && slices.Contains(s.families(v), c.family)
}

func (s *service) flow(c client) awssim.Flow {
	return awssim.Flow{LoadBalancer: s.balancer.ARN, Client: awssim.Client(c.family), Port: c.port, UDP: c.protocol == v1.ProtocolUDP}
}
