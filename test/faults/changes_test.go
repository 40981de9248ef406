package faults

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

var nodeSteps = []step{
	(*history).addNode,
	(*history).addNode,
	onNode(func(h *history, n *node) string {
		n.ready, n.wasReady = !n.ready, true
		h.UpdateNode(n.name, n.render)
		return fmt.Sprint("is Ready: ", n.ready)
	}),
	onNode(func(h *history, n *node) string {
		h.UpdateNode(n.name, func(object *v1.Node) { object.Spec.Unschedulable = true })
		return "is cordoned"
	}),
	onNode((*history).scaleIn),
	onNode((*history).toggleLeaving),
	onNode((*history).toggleLeaving),
	onNode(func(h *history, n *node) string {
		n.gone, n.listed = true, false
		h.DeleteNode(n.name)
		return "is deleted"
	}),
	onNode(func(h *history, n *node) string {
		n.gone, n.ready = true, false
		h.AWS.Terminate(n.ID)
		h.UpdateNode(n.name, n.render)
		return "is terminated"
	}),
	onNode(func(h *history, n *node) string {
		n.gone, n.listed = true, false
		h.DeleteNode(n.name)
		h.AWS.Terminate(n.ID)
		return "is replaced: " + h.launch(n.name, true)
	}),
}

func onNode(change func(*history, *node) string) step {
	return func(h *history) string {
		live := h.liveNodes()
		if len(live) == 0 {
			return h.addNode()
		}
		n := pick(h.random, live...)
		return "node " + n.name + " " + change(h, n)
	}
}

func (n *node) render(object *v1.Node) {
	if virtual.NotReady(object); n.ready {
		virtual.Ready(object)
	}
	delete(object.Labels, v1.LabelNodeExcludeBalancers)
	delete(object.Annotations, keys.Draining)
	object.Spec.Taints = nil
	switch {
	case !n.leaving:
	case n.leavesBy == 0:
		object.Labels[v1.LabelNodeExcludeBalancers] = ""
	case n.leavesBy == 1:
		object.Annotations[keys.Draining] = "spot interruption"
	default:
		object.Spec.Taints = []v1.Taint{{Key: "karpenter.sh/disrupted", Effect: v1.TaintEffectNoSchedule}}
	}
}

func (h *history) addNode() string {
	return h.launch(fmt.Sprint("n", len(h.nodes)), pick(h.random, true, true, true, false))
}

func (h *history) launch(name string, ready bool) string {
	n := &node{name: name, standing: standing{ready: ready, listed: true}, wasReady: ready}
	n.Instance = h.RegisterNode(name, h.VPC.AddNode(len(h.nodes)), n.render)
	h.nodes = append(h.nodes, n)
	h.nodeByID[n.ID], h.nodeByID[n.IPv4().String()], h.nodeByID[n.IPv6().String()] = n, n, n
	return fmt.Sprint("node ", name, " joins as ", n.ID, " ", n.IPv4(), " ", n.IPv6(), ", Ready: ", ready)
}

func (h *history) toggleLeaving(n *node) string {
	if !n.hookOpens.IsZero() {
		return h.scaleIn(n) // which cannot be undone
	}
	n.leaving, n.leavesBy = !n.leaving, h.random.IntN(3)
	h.UpdateNode(n.name, n.render)
	return fmt.Sprint("is leaving: ", n.leaving)
}

var serviceSteps = []step{
	(*history).addService,
	(*history).addService,
	(*history).addRival,
	onService((*history).remove),
	onService((*history).movePods),
	onService((*history).movePods),
	edit(func(_ *history, s *service) { s.local = !s.local }),
	edit(func(_ *history, s *service) { s.endpointsOnly = !s.endpointsOnly }),
	edit(func(h *history, s *service) { s.delay = pick(h.random, "", "10", "120") }),
	edit((*history).changeNodePort),
	edit((*history).changeNodePort),
	edit(func(h *history, s *service) { h.togglePort(s, httpsPort) }),
	edit((*history).toggleUDP),
	edit((*history).changeLayout),
	edit((*history).changeLayout),
	edit(toggleRanges),
	edit(toggleAccelerator),
	edit(toggleAccelerator),
	edit(func(_ *history, s *service) { s.malformed = true }),
	// Of two Services that ask for a free group either may get it, so neither asks a second time.
	edit(func(h *history, s *service) {
		s.released = !s.released || s.owner != nil || s.rival != nil || h.losesAdoptedNLB(s)
	}),
}

func onService(change func(*history, *service) string) step {
	return func(h *history) string {
		live := where(h.liveServices(), func(s *service) bool { return !s.awaitsAdoption })
		if len(live) == 0 {
			return h.addService()
		}
		return change(h, pick(h.random, live...))
	}
}

// edit changes a Service, and mends a malformed annotation on the way.
func edit(change func(*history, *service)) step {
	return onService(func(h *history, s *service) string {
		s.malformed = false
		change(h, s)
		h.UpdateService(s.name, s.render)
		return fmt.Sprint("Service ", s)
	})
}

func (h *history) mendAnnotations() string {
	for _, s := range where(h.liveServices(), func(s *service) bool { return s.malformed }) {
		s.malformed = false
		h.UpdateService(s.name, s.render)
	}
	return "malformed annotations are mended"
}

// fits reports whether AWS can give the Service that layout.
func (s *service) fits(l layout) bool {
	// An accelerator is tied to the address type, and cannot be in front of IPv6-only targets.
	return (!s.restricted || s.origin.canRestrict(l)) && (!s.hasUDP() || l.carriesUDP()) && (!s.everAccelerated || l.addressType == s.layout.addressType && l.targetFamily != "ipv6")
}

func (h *history) changeLayout(s *service) {
	if s.kind == provisioned {
		s.layout = pick(h.random, where(layouts, s.fits)...)
	}
}

// Source ranges behind an accelerator need the clients' addresses, which AWS keeps only for an NLB with a security group.
func toggleRanges(_ *history, s *service) {
	s.restricted = !s.restricted && s.origin.canRestrict(s.layout) && (!s.everAccelerated || s.origin.hasSecurityGroup())
}

func toggleAccelerator(_ *history, s *service) {
	// No accelerator can be in front of IPv6-only targets, where a listener that waits to move may still be.
	ipv6Only := some(s.specs.values, func(v spec) bool { return v.layout.targetFamily == "ipv6" }) || s.layout.targetFamily == "ipv6"
	if (s.kind == handedOver || !ipv6Only) && s.owner == nil && s.origin.canAccelerate(s.layout) && (!s.restricted || s.origin.hasSecurityGroup()) {
		s.accelerated, s.everAccelerated = !s.accelerated, true
	}
}

// nodePort prefers one that has just been given up, by this Service or another.
func (h *history) nodePort(s *service) int32 {
	// The CCM opens each of its node ports with a rule, which must be new.
	if last := len(h.freeNodePorts) - 1; last >= 0 && s.kind != handedOver && pick(h.random, true, true, false) {
		port := h.freeNodePorts[last]
		h.freeNodePorts = h.freeNodePorts[:last]
		return port
	}
	h.lastNodePort++
	return 31000 + h.lastNodePort
}

func (h *history) changeNodePort(s *service) {
	port := pick(h.random, s.portNumbers()...)
	former := s.ports[port]
	h.moveNodePort(s, port, h.nodePort(s))
	// The CCM's rule for it stays, and would let strangers past the source ranges of an NLB with no security group.
	if s.kind != handedOver || !h.plot.adoption {
		h.freeNodePorts = append(h.freeNodePorts, former)
	}
}

func (h *history) moveNodePort(s *service, port, nodePort int32) {
	s.ports[port] = nodePort
	if s.kind == handedOver { // the rules for a bound group are its owner's to keep
		rule := awssim.Permission{Protocol: "tcp", From: nodePort, To: nodePort, CIDR: netip.MustParsePrefix("0.0.0.0/0")}
		h.withinQuotas(func() { h.AWS.Allow(h.VPC.NodeGroup, rule) })
	}
}

func (h *history) togglePort(s *service, port int32) {
	switch {
	case s.kind == handedOver || s.owner != nil:
	case s.ports[port] == 0:
		s.ports[port] = h.nodePort(s)
	default:
		h.freeNodePorts = append(h.freeNodePorts, s.ports[port])
		delete(s.ports, port)
		s.http3 = s.http3 && port != httpsPort
	}
}

// toggleUDP adds or removes a UDP port, alone or beside TCP. No health check suits UDP with proxy protocol.
func (h *history) toggleUDP(s *service) {
	if s.kind != provisioned || s.proxied || !s.layout.carriesUDP() {
		return
	}
	if s.ports[httpsPort] != 0 && pick(h.random, false, true) {
		s.http3 = !s.http3
	} else {
		h.togglePort(s, dnsPort)
	}
}

func (h *history) newService(k kind) *service {
	s := &service{
		name: fmt.Sprint("s", len(h.services)), kind: k, scheme: pick(h.random, "internal", "internet-facing"),
		healthCheckPort: 32000 + int32(len(h.services)),
	}
	s.ports, s.local, s.layout = map[int32]int32{httpPort: h.nodePort(s)}, pick(h.random, false, false, true), pick(h.random, layouts...)
	return s
}

func (h *history) hasRoomForService() bool { return len(h.liveServices()) < h.plot.services+2 }

func (h *history) addService() string {
	if !h.hasRoomForService() {
		return ""
	}
	k := pick(h.random, bound, bound, handedOver, provisioned, provisioned, provisioned)
	if h.plot.wide && len(h.services)%10 != 0 {
		k = provisioned
	}
	s := h.newService(k)
	if h.plot.wide && k == provisioned {
		s.ports[8080] = h.nodePort(s)
	}
	if s.kind == handedOver || h.plot.wide || pick(h.random, false, true) {
		s.ports[httpsPort] = h.nodePort(s)
	}
	s.proxied = s.kind != handedOver && h.random.IntN(5) == 0
	if pick(h.random, false, true) {
		h.toggleUDP(s)
	}
	if h.random.IntN(h.plot.services+1) == 0 {
		toggleAccelerator(h, s)
	}
	h.withinQuotas(func() { h.prepareGroups(s) })
	// The name of a Service that has gone is used again, as redeploying does, unless a restore will bring that back.
	old := first(h.services, func(old *service) bool { return old.deleted && h.Service(old.name) == nil })
	if old != nil && s.kind != handedOver && h.backup == nil {
		s.name = old.name
	}
	return h.create(s)
}

// addRival adds a Service that names a group which another has, beyond doubt.
func (h *history) addRival() string {
	owner := first(h.liveServices(), func(s *service) bool {
		return s.kind == bound && s.owner == nil && s.rival == nil && h.beliefsAt(s, time.Now()).opens(httpPort) &&
			h.holdsOurs(s.groupsOf(httpPort)[0]) && !h.unrecorded[s.groupsOf(httpPort)[0]]
	})
	if owner == nil || !h.hasRoomForService() {
		return ""
	}
	s := h.newService(bound)
	s.owner, owner.rival, s.groups, s.delay = owner, s, owner.groups, pick(h.random, "", "20")
	s.balancer = owner.balancer
	s.balancer.Listeners = owner.balancer.Listeners[:1]
	return h.create(s) + "; it wants a group of " + owner.name
}

func (h *history) create(s *service, changes ...func(*v1.Service)) string {
	h.services = append(h.services, s)
	pods := h.movePods(s)
	h.AddService(s.name, nil, append(changes, s.render)...)
	return fmt.Sprint("new Service ", s, "; ", pods)
}

// prepareGroups plays Terraform or the CCM. Each group gets a foreign target on
// the very port that our nodes use.
func (h *history) prepareGroups(s *service) {
	switch s.kind {
	case provisioned:
		return
	case handedOver:
		s.balancer = h.VPC.AddCCMNLB(s.key(), s.ports)
	case bound:
		family := awssim.IPv4
		if s.layout.targetFamily == "ipv6" {
			family = awssim.IPv6
		}
		s.balancer = h.VPC.AddTerraformNLB("tf-"+s.name,
			awssim.Listener{Port: 80, TargetGroup: h.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{Name: s.name + "-id"}).ARN},
			awssim.Listener{Port: 443, TargetGroup: h.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{
				Name: s.name + "-ip", TargetType: "ip", Family: family,
			}).ARN})
	}
	s.groups = map[int32]string{}
	for _, l := range s.balancer.Listeners {
		g := h.AWS.TargetGroup(l.TargetGroup)
		s.groups[l.Port] = []string{g.ARN, g.Name}[h.random.IntN(2)]
		h.AWS.SetAttributes(g.ARN, awssim.Attributes{delayAttribute: foundDelay})
		h.shareGroup(g, s.ports[httpPort])
		// The CCM checks the first node port by its number. Its successor is warned to change that.
		_, err := h.AWS.ELB().ModifyTargetGroup(h.T.Context(), &elb.ModifyTargetGroupInput{TargetGroupArn: &g.ARN, HealthCheckPort: new("traffic-port")})
		h.check(err)
	}
	h.foreign.protect(s.balancer)
}

func (h *history) movePods(s *service) string {
	s.pods = nil
	for _, n := range h.liveNodes() {
		if pick(h.random, false, true, true) {
			s.pods = append(s.pods, n.name)
		}
	}
	h.SetPods(s.name, s.pods...)
	return fmt.Sprint("the pods of ", s.name, " are on ", s.pods)
}

func (h *history) remove(s *service) string {
	if s.deleted {
		return ""
	}
	s.deleted, s.released = true, true
	h.DeleteService(s.name)
	return "Service " + s.name + " is deleted"
}

// otherSteps are what other people do in the account.
var otherSteps = []step{
	onService(func(h *history, s *service) string {
		group := s.groupsOf(httpPort)
		if len(group) == 0 {
			return ""
		}
		ours := where(h.AWS.Targets(group[0]), func(t awssim.Target) bool { return h.nodeOf(t) != nil })
		if len(ours) == 0 {
			return ""
		}
		h.AWS.Deregister(group[0], ours[0])
		h.foreign.deregistered[group[0]] = append(h.foreign.deregistered[group[0]], ours[0])
		return fmt.Sprint("somebody deregisters ", ours[0], " from ", group[0])
	}),
	onService(func(h *history, s *service) string {
		lb, ok := h.AWS.LoadBalancer(s.balancer.ARN)
		if !ok || s.kind != provisioned {
			return ""
		}
		lb.Tags["cost-centre"] = "7"
		h.AWS.SetTags(lb.ARN, lb.Tags)
		if !slices.Contains(h.foreign.tagged, lb.ARN) {
			h.foreign.tagged = append(h.foreign.tagged, lb.ARN)
		}
		return "somebody tags the load balancer of " + s.name
	}),
}
