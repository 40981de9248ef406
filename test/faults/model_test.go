package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// model is what the cluster's users have asked for. Nothing is taken out of it:
// what was deleted is marked so.
type model struct {
	nodes    []*node
	services []*service
	// lastNodePort only grows, so of two node ports the higher is the newer.
	lastNodePort int32
}

type node struct {
	awssim.Instance
	name           string
	ready, leaving bool
	gone           bool // its Node was deleted, or its instance terminated
	terminated     bool
	// registered is proof that a leader saw it Ready. Without that, a node that
	// was Ready only for a while may or may not have become a member.
	registered, wasReady bool
}

func (n *node) member() bool { return !n.gone && !n.leaving && (n.ready || n.registered) }

func (n *node) is(t awssim.Target) bool {
	return t.ID == n.ID || t.ID == n.IPv4().String() || t.ID == n.IPv6().String()
}

func (m *model) nodeOf(t awssim.Target) *node {
	return first(m.nodes, func(n *node) bool { return n.is(t) })
}

func first[T any](all []*T, is func(*T) bool) *T {
	if n := slices.IndexFunc(all, is); n >= 0 {
		return all[n]
	}
	return nil
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

type kind string

const (
	bound       kind = "bound"       // to groups that Terraform made
	handedOver  kind = "handed over" // by the CCM, with target-groups: auto
	provisioned kind = "provisioned"
)

// layout is the address type and target type of a provisioned load balancer.
type layout struct {
	addressType, targetType, targetFamily string
}

var layouts = []layout{
	{"ipv4", "instance", "ipv4"}, {"ipv4", "node-ip", "ipv4"},
	{"dualstack", "instance", "ipv4"}, {"dualstack", "node-ip", "ipv4"},
	{"dualstack", "node-ip", "ipv6"}, {"dualstack", "node-ip", "both"},
}

const (
	delayAttribute = "deregistration_delay.timeout_seconds"
	// foundDelay is what Terraform set on bound groups.
	foundDelay = "45"
	// admitted holds awssim.Client's IPv4 address, and stranger is outside it.
	admitted, stranger = "198.51.100.0/24,2001:db8:c::/64", "203.0.113.200"
)

// service is one Service from its creation to its deletion. A later one may have its name.
type service struct {
	name  string
	kind  kind
	ports map[int32]int32 // to node ports
	pods  []*node
	// groups and balancer are somebody else's, unless the Service is provisioned.
	groups   map[int32]string
	balancer awssim.LoadBalancer

	local, endpointsOnly bool
	// policySince is when either of those last changed, and podsSince when the pods moved.
	policySince, podsSince time.Time
	delay                  string
	malformed              bool
	// released says that the Service asks for nothing: it is unbound, a ClusterIP or deleted.
	released, everReleased, deleted bool

	layout                       layout
	scheme                       string
	restricted                   bool
	accelerated, everAccelerated bool
}

func (s *service) key() string { return virtual.Namespace + "/" + s.name }

func (s *service) String() string {
	var object v1.Service
	s.render(&object)
	text := fmt.Sprint(s.name, " ", s.kind, " ", s.ports, " ", object.Spec.ExternalTrafficPolicy, " ", object.Annotations)
	return strings.NewReplacer(keys.Prefix, "", keys.AWSPrefix, "").Replace(text)
}

func (s *service) portNumbers() []int32 { return slices.Sorted(maps.Keys(s.ports)) }

// render writes what the Service's owner decides.
func (s *service) render(object *v1.Service) {
	if object.Annotations == nil {
		object.Annotations = map[string]string{}
	}
	set := func(key, value string, on bool) {
		if delete(object.Annotations, key); on {
			object.Annotations[key] = value
		}
	}
	spec := &object.Spec
	spec.Type, spec.ExternalTrafficPolicy, spec.Ports = v1.ServiceTypeLoadBalancer, v1.ServiceExternalTrafficPolicyCluster, nil
	if s.local {
		virtual.Local(object)
	}
	var binding []string
	for _, port := range s.portNumbers() {
		spec.Ports = append(spec.Ports, v1.ServicePort{Name: fmt.Sprint("p", port), Port: port, NodePort: s.ports[port]})
		binding = append(binding, fmt.Sprint(port, "=", s.groups[port]))
	}
	set(keys.TargetNodes, "endpoints", s.endpointsOnly)
	set(keys.AWSPrefix+"target-group-attributes", delayAttribute+"="+s.delay, s.delay != "")
	set(keys.AWSPrefix+"target-node-labels", "=,=", s.malformed)
	set(keys.Accelerator, "true", s.accelerated)

	switch s.kind {
	case bound:
		set(keys.TargetGroups, strings.Join(binding, ","), !s.released)
	case handedOver:
		set(keys.TargetGroups, "auto", !s.released)
		object.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: s.balancer.DNSName}}
	case provisioned:
		virtual.OurClass(object)
		set(keys.AWSPrefix+"scheme", s.scheme, true)
		set(keys.AWSPrefix+"ip-address-type", s.layout.addressType, true)
		set(keys.TargetType, s.layout.targetType, true)
		set(keys.TargetIPFamily, s.layout.targetFamily, true)
		set(v1.AnnotationLoadBalancerSourceRangesKey, admitted, s.restricted)
		if s.released {
			spec.Type, spec.ExternalTrafficPolicy = v1.ServiceTypeClusterIP, ""
		}
	}
}

// runsOn goes by the Node's name, as an EndpointSlice does.
func (s *service) runsOn(n *node) bool {
	return slices.ContainsFunc(s.pods, func(pod *node) bool { return pod.name == n.name })
}

// members are the nodes that must be in the Service's groups.
func (m *model) members(s *service) []*node {
	return where(m.nodes, func(n *node) bool { return !s.released && n.member() && (!s.endpointsOnly || s.runsOn(n)) })
}

// indispensable reports whether a leaving node must stay, if it is registered,
// because the Service would be cut off without it.
func (m *model) indispensable(s *service, n *node) bool {
	staying := where(m.nodes, func(n *node) bool { return (!n.gone || n.terminated) && !n.leaving })
	// A leader may see the node leave before it has taken in the policy that would keep it.
	if s.released || n.gone || !n.leaving || !n.registered || time.Since(s.policySince) < grace {
		return false
	}
	if s.local {
		return s.runsOn(n) && !slices.ContainsFunc(staying, s.runsOn)
	}
	return !s.endpointsOnly && len(staying) == 0
}

// tolerated reports whether a node that is no certain member may be in the Service's groups.
func (m *model) tolerated(s *service, n *node) bool {
	members := m.members(s)
	cutOff := len(members) == 0 || s.local && !slices.ContainsFunc(members, s.runsOn)
	return !s.released && !n.gone && n.wasReady && (cutOff || !n.leaving && !n.member())
}

// promise is something that the agent must not take away: a node from behind a
// port, or with no node the port itself. Port 0 is the accelerator.
type promise struct {
	service *service
	port    int32
	node    *node
}

func (m *model) promises() map[promise]bool {
	all := map[promise]bool{}
	for _, s := range m.services {
		all[promise{service: s}] = s.accelerated && !s.deleted && (s.kind != provisioned || !s.released)
		members := m.members(s)
		// The two come by different watches, so a leader may see the new policy with the old pods.
		if s.endpointsOnly && time.Since(s.policySince) < grace && s.podsSince.Sub(s.policySince).Abs() < grace {
			members = nil
		}
		for _, port := range []int32{80, 443} {
			open := s.ports[port] != 0 && !s.released
			all[promise{s, port, nil}] = open
			for _, n := range m.nodes {
				all[promise{s, port, n}] = open && (slices.Contains(members, n) || m.indispensable(s, n))
			}
		}
	}
	return all
}
