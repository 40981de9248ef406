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
	nodeByID map[string]*node // by instance ID, and by each address
	services []*service

	lastNodePort int32
	// freeNodePorts were given up by a Service, and may go to any.
	freeNodePorts []int32
}

// standing is what changes in a node's life.
type standing struct {
	ready, leaving bool
	// gone is true once the Node is deleted or the instance terminated. The Node of
	// a terminated instance is listed until the agent has found out.
	gone, listed bool
}

type node struct {
	awssim.Instance
	name string
	standing
	standings past[standing]
	// leavesBy chooses among the ways to say that the node is leaving.
	leavesBy int
	// hookOpens is when its lifecycle hook opens, once it is being scaled in.
	hookOpens time.Time
	// registered is proof that a leader saw it Ready. Without that, a node that
	// was Ready only for a while may or may not have become a member.
	registered, wasReady bool
	// forgotten says that a restore of etcd may have lost the record that it was once Ready.
	forgotten bool
}

func (n *node) member() bool { return !n.gone && !n.leaving && (n.ready || n.registered) }

func (m *model) nodeOf(t awssim.Target) *node { return m.nodeByID[t.ID] }

func first[T any](all []*T, is func(*T) bool) *T {
	if n := slices.IndexFunc(all, is); n >= 0 {
		return all[n]
	}
	return nil
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

func some[T any](all []T, is func(T) bool) bool { return slices.ContainsFunc(all, is) }

func every[T any](all []T, is func(T) bool) bool {
	return !some(all, func(item T) bool { return !is(item) })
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

func (l layout) dualStack() bool { return l.addressType == "dualstack" }

// carriesUDP follows AWS, where a dual-stack NLB sends UDP to IPv6 targets only.
func (l layout) carriesUDP() bool { return !l.dualStack() || l.targetFamily == "ipv6" }

const (
	delayAttribute = "deregistration_delay.timeout_seconds"
	proxyAttribute = "proxy_protocol_v2.enabled"
	// foundDelay is what Terraform set on bound groups.
	foundDelay = "45"
	// admitted holds the addresses of awssim.Client, and the strangers are outside it.
	admitted                   = "198.51.100.0/24,2001:db8:c::/64"
	strangerIPv4, strangerIPv6 = "203.0.113.200", "2001:db8:d::200"

	// Port 53 is UDP. Port 443 is TCP, and with HTTP/3 UDP as well.
	dnsPort, httpPort, httpsPort = 53, 80, 443
)

// spec is what changes in what a Service asks for.
type spec struct {
	ports map[int32]int32 // to node ports
	http3 bool

	local, endpointsOnly bool
	delay                string
	malformed            bool
	// released says that the Service asks for nothing: it is unbound, a ClusterIP or deleted.
	released, deleted bool
	// waiting says that it names a group that another Service has.
	waiting bool

	layout                  layout
	restricted, accelerated bool
}

// active reports whether the Service is to have targets.
func (s spec) active() bool { return !s.released && !s.waiting }

func (s spec) opens(port int32) bool { return s.active() && s.ports[port] != 0 }

func (s spec) portNumbers() []int32 { return slices.Sorted(maps.Keys(s.ports)) }

func (s spec) protocols(port int32) []v1.Protocol {
	switch {
	case port == dnsPort:
		return []v1.Protocol{v1.ProtocolUDP}
	case port == httpsPort && s.http3:
		return []v1.Protocol{v1.ProtocolTCP, v1.ProtocolUDP}
	default:
		return []v1.Protocol{v1.ProtocolTCP}
	}
}

func (s spec) hasUDP() bool { return s.ports[dnsPort] != 0 || s.http3 }

// service is one Service from its creation to its deletion. A later one may have its name.
type service struct {
	name   string
	kind   kind
	scheme string
	origin origin
	// awaitsAdoption is true until the agent has said that the NLB of the origin is ready.
	awaitsAdoption bool
	// proxied says that its pods need the proxy protocol header, and understand nothing else.
	proxied bool
	spec
	// pods holds the names of their Nodes, as an EndpointSlice does.
	pods            []string
	healthCheckPort int32
	everAccelerated bool
	// owner had the group that this Service names; rival is the same tie seen from the owner.
	owner, rival *service

	specs      past[spec]
	placements past[[]string]
	freezes    []freeze

	// groups holds the names or ARNs that a bound Service gives.
	groups map[int32]string
	// balancer is the Service's load balancer as it is now, or the zero value.
	balancer awssim.LoadBalancer
}

func (s *service) key() string { return virtual.Namespace + "/" + s.name }

func (s *service) String() string {
	var object v1.Service
	s.render(&object)
	text := fmt.Sprint(s.name, " ", s.kind, " ", s.ports, " ", object.Spec.ExternalTrafficPolicy, " ", object.Annotations)
	if s.http3 {
		text += ", with HTTP/3"
	}
	if s.released {
		text += ", released"
	}
	return strings.NewReplacer(keys.Prefix, "", keys.AWSPrefix, "").Replace(text)
}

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
		spec.HealthCheckNodePort = s.healthCheckPort
	}
	var binding []string
	for _, port := range s.portNumbers() {
		for _, protocol := range s.protocols(port) {
			name := strings.ToLower(fmt.Sprint(protocol, port))
			spec.Ports = append(spec.Ports, v1.ServicePort{Name: name, Protocol: protocol, Port: port, NodePort: s.ports[port]})
		}
		binding = append(binding, fmt.Sprint(port, "=", s.groups[port]))
	}
	set(keys.TargetNodes, "endpoints", s.endpointsOnly)
	set(keys.AWSPrefix+"target-group-attributes", delayAttribute+"="+s.delay, s.delay != "")
	set(keys.AWSPrefix+"proxy-protocol", "*", s.proxied)
	set(keys.AWSPrefix+"target-node-labels", "=,=", s.malformed)
	set(keys.Accelerator, "true", s.accelerated)

	switch s.kind {
	case bound:
		set(keys.TargetGroups, strings.Join(binding, ","), !s.released)
		object.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: s.balancer.DNSName}}
	case handedOver:
		set(keys.TargetGroups, "auto", !s.released)
		object.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: s.balancer.DNSName}}
	case provisioned:
		virtual.OurClass(object)
		s.origin.render(object)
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

// everHad reports whether port 80, whose group a rival may get, ever had that node port.
func (s *service) everHad(nodePort int32) bool {
	return some(s.specs.values, func(v spec) bool { return v.ports[httpPort] == nodePort })
}

func (s *service) runsOn(n *node) bool { return slices.Contains(s.pods, n.name) }

// wantsAccelerator takes one of the Service's specs.
func (s *service) wantsAccelerator(v spec) bool {
	return v.accelerated && !v.deleted && (s.kind != provisioned || !v.released)
}

// families returns those in which the load balancer has addresses under one of the Service's specs.
func (s *service) families(v spec) []awssim.Family {
	if s.kind == bound || s.kind == provisioned && v.layout.dualStack() {
		return []awssim.Family{awssim.IPv4, awssim.IPv6}
	}
	return []awssim.Family{awssim.IPv4}
}

func (s *service) listener(port int32) (awssim.Listener, bool) {
	if i := slices.IndexFunc(s.balancer.Listeners, func(l awssim.Listener) bool { return l.Port == port }); i >= 0 {
		return s.balancer.Listeners[i], true
	}
	return awssim.Listener{}, false
}

// groupsOf returns the groups behind a port, the default one first.
func (s *service) groupsOf(port int32) []string {
	l, ok := s.listener(port)
	if !ok {
		return nil
	}
	groups := []string{l.TargetGroup}
	for _, r := range l.Rules {
		groups = append(groups, r.TargetGroup)
	}
	return slices.Compact(groups)
}

// portOf returns the port whose listener uses a group, or 0.
func (s *service) portOf(group string) int32 {
	for _, l := range s.balancer.Listeners {
		if l.TargetGroup == group || some(l.Rules, func(r awssim.Rule) bool { return r.TargetGroup == group }) {
			return l.Port
		}
	}
	return 0
}

// members are the nodes that must be in the Service's groups.
func (m *model) members(s *service) []*node {
	return where(m.nodes, func(n *node) bool { return s.active() && n.member() && (!s.endpointsOnly || s.runsOn(n)) })
}

// answering returns the nodes on whose node ports kube-proxy reaches a pod of the Service.
func (m *model) answering(s *service) []*node {
	live := m.liveNodes()
	if s.local || !some(live, s.runsOn) {
		return where(live, s.runsOn)
	}
	return live
}

// servable reports whether a member can answer the Service's clients.
func (m *model) servable(s *service) bool {
	answering := m.answering(s)
	return some(m.members(s), func(n *node) bool { return slices.Contains(answering, n) })
}

// tolerated reports whether a node that is no certain member may be in the Service's groups.
func (m *model) tolerated(s *service, n *node) bool {
	members := m.members(s)
	cutOff := len(members) == 0 || s.local && !some(members, s.runsOn)
	return s.active() && !n.gone && n.wasReady && (cutOff || !n.leaving && !n.member())
}

func (m *model) liveNodes() []*node { return where(m.nodes, func(n *node) bool { return !n.gone }) }

func (m *model) liveServices() []*service {
	return where(m.services, func(s *service) bool { return !s.deleted })
}

// record adds the present to each thing's past.
func (m *model) record() {
	for _, n := range m.nodes {
		n.standings.record(n.standing)
	}
	for _, s := range m.services {
		s.waiting = s.owner != nil && !s.owner.released
		now := s.spec
		now.ports = maps.Clone(s.ports)
		s.specs.record(now)
		s.placements.record(s.pods)
	}
}
