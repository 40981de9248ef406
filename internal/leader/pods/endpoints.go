package pods

import (
	"net/netip"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// TrimEndpointSlice drops what neither this package nor lbsync reads.
func TrimEndpointSlice(s *discovery.EndpointSlice) {
	for i, e := range s.Endpoints {
		trimmed := discovery.Endpoint{
			Addresses: e.Addresses, NodeName: e.NodeName,
			Conditions: discovery.EndpointConditions{Ready: e.Conditions.Ready, Terminating: e.Conditions.Terminating},
		}
		if ref := e.TargetRef; ref != nil && ref.Kind == "Pod" {
			*ref = v1.ObjectReference{Kind: "Pod", Name: ref.Name}
			trimmed.TargetRef = ref
		}
		s.Endpoints[i] = trimmed
	}
	s.Labels = map[string]string{discovery.LabelServiceName: s.Labels[discovery.LabelServiceName]}
	s.Annotations, s.OwnerReferences, s.ManagedFields = nil, nil, nil
}

// addressOf returns the first, which is the only one that kube-proxy uses. It is not valid in a slice of DNS names.
func addressOf(e *discovery.Endpoint) netip.Addr {
	if len(e.Addresses) == 0 {
		return netip.Addr{}
	}
	addr, _ := netip.ParseAddr(e.Addresses[0])
	return addr.Unmap()
}

func addressesOf(endpointSlices []*discovery.EndpointSlice) (addrs []netip.Addr) {
	for _, slice := range endpointSlices {
		for i := range slice.Endpoints {
			if addr := addressOf(&slice.Endpoints[i]); addr.IsValid() {
				addrs = append(addrs, addr)
			}
		}
	}
	return addrs
}

func nodePortsOf(object *v1.Service) (ports []int32) {
	for _, port := range object.Spec.Ports {
		ports = append(ports, port.NodePort)
	}
	return ports
}

// supplyOf returns the Service's pods. An endpoint that is no Pod of the Service's namespace is left out:
// whoever may write an EndpointSlice could otherwise send a load balancer's clients to any host in the VPC.
func (c *Controller) supplyOf(object *v1.Service, bound lbsync.Service, endpointSlices []*discovery.EndpointSlice) (supply lbsync.Supply) {
	if slices.ContainsFunc(bound.Bindings, func(b lbsync.Binding) bool { return awaitsSlice(object, b.Group.Family, endpointSlices) }) {
		return supply
	}
	gates := []string{keys.TargetHealthyGate}
	for _, b := range bound.Bindings {
		supply.Ports, gates = append(supply.Ports, b.Port), append(gates, lbcGateOf(b.Group))
	}
	for _, slice := range endpointSlices {
		podPorts := portsOf(slice, object, supply.Ports)
		for i := range slice.Endpoints {
			e := &slice.Endpoints[i]
			addr := addressOf(e)
			p := c.pods.holder(object.Namespace, addr, e.TargetRef)
			if p == nil {
				supply.LeftOut = supply.LeftOut || ptr.Deref(e.Conditions.Ready, true)
				continue
			}
			supply.Endpoints = append(supply.Endpoints, lbsync.Endpoint{
				Pod: p.Name, Node: p.node, Addr: addr, SingleStack: len(p.addrs) == 1, Ports: podPorts,
				Role: roleOf(p, e.Conditions, bound.Policy, gates), Location: c.network.locate(p, addr),
			})
		}
	}
	return supply
}

// awaitsSlice reports whether Kubernetes has yet to make, or make again, a Service's EndpointSlice of a
// family. It keeps one even if the selector picks no pod, so the lack of one does not mean that there is none.
func awaitsSlice(object *v1.Service, family lbsync.Family, endpointSlices []*discovery.EndpointSlice) bool {
	return len(object.Spec.Selector) > 0 &&
		slices.ContainsFunc(object.Spec.IPFamilies, func(f v1.IPFamily) bool { return strings.EqualFold(string(f), string(family)) }) &&
		!slices.ContainsFunc(endpointSlices, func(s *discovery.EndpointSlice) bool { return strings.EqualFold(string(s.AddressType), string(family)) })
}

func lbcGateOf(g lbsync.Group) string { return keys.LBCGatePrefix + g.Name() }

func awaitsLocation(e lbsync.Endpoint) bool { return !e.Confirmed && e.Unreachable == "" }

// roleOf goes by the containers of a pod that has one of gates, since such a pod is not ready before it is registered.
func roleOf(p *pod, conditions discovery.EndpointConditions, policy lbsync.Policy, gates []string) lbsync.Role {
	gated := slices.ContainsFunc(p.gates, func(gate string) bool { return slices.Contains(gates, gate) })
	switch {
	case p.terminating() || ptr.Deref(conditions.Terminating, false):
		return lbsync.Terminating
	case policy.StartedPods, ptr.Deref(conditions.Ready, true), gated && p.containersReady:
		return lbsync.Serving
	default:
		return lbsync.Standby
	}
}

// portsOf returns the port that a slice's pods have for each of ports. A slice names it as the
// Service does. Just after a port is renamed, it and the binding may still have the old name.
func portsOf(slice *discovery.EndpointSlice, object *v1.Service, ports []lbsync.Port) map[lbsync.Port]int32 {
	found := map[lbsync.Port]int32{}
	for _, port := range ports {
		names := []string{port.Name}
		if at := slices.IndexFunc(object.Spec.Ports, func(p v1.ServicePort) bool { return p.Port == port.Number && p.Protocol == port.Protocol }); at >= 0 {
			names = append(names, object.Spec.Ports[at].Name)
		}
		for _, name := range names {
			for _, p := range slice.Ports {
				if p.Port != nil && ptr.Deref(p.Name, "") == name && ptr.Deref(p.Protocol, v1.ProtocolTCP) == port.Protocol {
					found[port] = *p.Port
				}
			}
		}
	}
	return found
}
