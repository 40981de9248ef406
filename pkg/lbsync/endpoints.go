package lbsync

import (
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Role is what a pod can do for its Service.
type Role int

// The roles, from least to most.
const (
	// Standby is a pod that is not to be registered yet, or not any more.
	Standby Role = iota
	// Terminating is a pod that is shutting down, and may still answer.
	Terminating
	// Serving is a pod that belongs in the Service's groups.
	Serving
)

// Endpoint is one address of one of a Service's pods.
type Endpoint struct {
	Pod, Node string
	Addr      netip.Addr
	// SingleStack is true if the pod has no address of the other family.
	SingleStack bool
	// Ports holds the pod's port for each [Binding.Port] that it has one for.
	Ports map[Port]int32
	Role  Role
	Location
}

// Location says how a load balancer reaches an address. An address that is not Confirmed is never
// registered, but keeps a target that it has.
type Location struct {
	// Confirmed is true if EC2 has shown that the address leads to the pod's node.
	Confirmed bool
	// Routed is true if only a route leads there, so that the address is in no subnet of the VPC.
	Routed bool
	// SecurityGroups are those of the interface that takes the traffic.
	SecurityGroups []string
	// Unreachable says why the address is not Confirmed, or is empty while that is too soon to tell.
	Unreachable string
}

// Supply is what the caller knows of a Service's pods.
type Supply struct {
	// Ports are those of the bindings for which Endpoints were worked out, and none while the pods
	// cannot be listed. The pods in any other binding's group stay as they are.
	Ports     []Port
	Endpoints []Endpoint
	// LeftOut is true if a ready endpoint is not among Endpoints, since it is no pod of the Service's.
	LeftOut bool
	// NodePorts are the Service's. In a group that has turned to pods, nodes may stay on these until a pod serves.
	NodePorts []int32
	// Err is a lasting failure of the caller's, for [Syncer.Status] to show.
	Err error
}

// supply is a [Supply] with its indexes.
type supply struct {
	Supply
	byPod map[string][]*Endpoint
	// byAddr holds the endpoint with the highest role, since pods on a host's network share its address.
	byAddr map[netip.Addr]*Endpoint
	nodes  sets.Set[string]
}

// Supply gives the Syncer the pods of a Service that is bound, in place of those that it had. The
// caller must not change them afterwards.
func (s *Syncer) Supply(name types.NamespacedName, pods Supply) {
	indexed := supply{pods, make(map[string][]*Endpoint, len(pods.Endpoints)), make(map[netip.Addr]*Endpoint, len(pods.Endpoints)), sets.New[string]()}
	for i := range pods.Endpoints {
		e := &pods.Endpoints[i]
		indexed.byPod[e.Pod] = append(indexed.byPod[e.Pod], e)
		indexed.nodes.Insert(e.Node)
		if other := indexed.byAddr[e.Addr]; other == nil || other.Role < e.Role {
			indexed.byAddr[e.Addr] = e
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	svc := s.bindings.services[name]
	if svc == nil {
		return
	}
	hadReadyPods := svc.hasReadyPods()
	if svc.supply = &indexed; len(pods.Ports)+len(pods.NodePorts) == 0 && pods.Err == nil {
		svc.supply = nil
	}
	s.bindings.claims.reviewIfLacking(svc)
	svc.replan()
	svc.refreshStatus()
	if svc.hasReadyPods() != hadReadyPods {
		svc.reportHealth()
	}
}

// NeedsPods reports whether a Service's targets depend on [Syncer.Supply]: it has a group of
// [PodIPs], or pods may be left in a group that has turned to nodes.
func (s *Syncer) NeedsPods(name types.NamespacedName) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if svc := s.bindings.services[name]; svc != nil {
		for _, g := range svc.groups {
			if !g.Unbound && (g.HoldsPods() || g.Group.Type == NodeIPs && s.bindings.claims.of(name).any()) {
				return true
			}
		}
	}
	return false
}

// hasReadyPods counts a pod that waits only for its readiness gate. With no group of nodes it goes by
// the supply alone, since the EndpointSlices show a ready pod a moment before the plans can.
func (svc *service) hasReadyPods() bool {
	if svc.supply == nil || len(svc.supply.Ports) == 0 {
		return svc.readyPods
	}
	return svc.supply.LeftOut || svc.readyPods && slices.ContainsFunc(svc.groups, (*group).HoldsNodes) ||
		slices.ContainsFunc(svc.supply.Endpoints, func(e Endpoint) bool { return e.Role == Serving })
}

// at returns the endpoint with that address, or nil.
func (s *supply) at(addr netip.Addr) *Endpoint {
	if s == nil {
		return nil
	}
	return s.byAddr[addr]
}

func (s *supply) covers(port Port) bool { return s != nil && slices.Contains(s.Ports, port) }
