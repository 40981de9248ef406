package faults

import (
	"fmt"
	"slices"
	"time"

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
	onNode((*history).toggleLeaving),
	onNode((*history).toggleLeaving),
	onNode(func(h *history, n *node) string {
		n.gone = true
		h.DeleteNode(n.name)
		return "is deleted"
	}),
	onNode(func(h *history, n *node) string {
		n.gone, n.terminated, n.ready = true, true, false
		h.AWS.Terminate(n.ID)
		h.UpdateNode(n.name, n.render)
		return "is terminated"
	}),
	onNode(func(h *history, n *node) string {
		n.gone = true
		h.DeleteNode(n.name)
		h.AWS.Terminate(n.ID)
		return "is replaced: " + h.launch(n.name, true)
	}),
}

func (h *history) liveNodes() []*node { return where(h.nodes, func(n *node) bool { return !n.gone }) }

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
}

func (h *history) addNode() string {
	return h.launch(fmt.Sprint("n", len(h.nodes)), pick(h.random, true, true, true, false))
}

func (h *history) launch(name string, ready bool) string {
	n := &node{name: name, ready: ready, wasReady: ready}
	n.Instance = h.RegisterNode(name, h.VPC.AddNode(len(h.nodes)), n.render)
	h.nodes = append(h.nodes, n)
	return fmt.Sprint("node ", name, " joins as ", n.ID, " ", n.IPv4(), " ", n.IPv6(), ", Ready: ", ready)
}

func (h *history) toggleLeaving(n *node) string {
	n.leaving = !n.leaving
	how := h.random.IntN(3)
	h.UpdateNode(n.name, func(object *v1.Node) {
		switch {
		case !n.leaving:
			delete(object.Labels, v1.LabelNodeExcludeBalancers)
			delete(object.Annotations, keys.Draining)
			object.Spec.Taints = nil
		case how == 0:
			object.Labels[v1.LabelNodeExcludeBalancers] = ""
		case how == 1:
			object.Annotations[keys.Draining] = "spot interruption"
		default:
			object.Spec.Taints = []v1.Taint{{Key: "karpenter.sh/disrupted", Effect: v1.TaintEffectNoSchedule}}
		}
	})
	return fmt.Sprint("is leaving: ", n.leaving)
}

var serviceSteps = []step{
	(*history).addService,
	(*history).addService,
	onService((*history).remove),
	onService((*history).movePods),
	onService((*history).movePods),
	edit(func(_ *history, s *service) { s.local, s.policySince = !s.local, time.Now() }),
	edit(func(_ *history, s *service) { s.endpointsOnly, s.policySince = !s.endpointsOnly, time.Now() }),
	edit(func(h *history, s *service) { s.delay = pick(h.random, "", "10", "120") }),
	edit(func(h *history, s *service) { s.ports[pick(h.random, s.portNumbers()...)] = h.nodePort() }),
	edit(func(h *history, s *service) {
		if s.ports[443] == 0 || s.kind == handedOver {
			s.ports[443] = h.nodePort()
		} else {
			delete(s.ports, 443)
			s.everReleased = true
		}
	}),
	edit((*history).changeLayout),
	edit((*history).changeLayout),
	edit(func(_ *history, s *service) { s.restricted = !s.restricted }),
	edit(toggleAccelerator),
	edit(toggleAccelerator),
	// What a refusal freezes is whatever a leader saw last, which the model
	// cannot know once something has been given up and asked for again.
	edit(func(_ *history, s *service) { s.malformed = !s.everReleased }),
	edit(func(_ *history, s *service) { s.released, s.everReleased = !s.released, true }),
}

func (h *history) liveServices() []*service {
	return where(h.services, func(s *service) bool { return !s.deleted })
}

func onService(change func(*history, *service) string) step {
	return func(h *history) string {
		live := h.liveServices()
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
		return fmt.Sprint("Service ", s, ", released: ", s.released)
	})
}

func (h *history) mendAnnotations() string {
	for _, s := range where(h.liveServices(), func(s *service) bool { return s.malformed }) {
		s.malformed = false
		h.UpdateService(s.name, s.render)
	}
	return "malformed annotations are mended"
}

// changeLayout keeps the address type under an accelerator, which AWS ties to it.
func (h *history) changeLayout(s *service) {
	s.layout = pick(h.random, where(layouts, func(l layout) bool { return !s.everAccelerated || l.addressType == s.layout.addressType })...)
}

func toggleAccelerator(_ *history, s *service) {
	s.accelerated, s.everAccelerated = !s.accelerated, true
}

func (h *history) nodePort() int32 {
	h.lastNodePort++
	return 31000 + h.lastNodePort
}

func (h *history) addService() string {
	if len(h.liveServices()) >= 4 {
		return ""
	}
	s := &service{
		name:   fmt.Sprint("s", len(h.services)),
		kind:   pick(h.random, bound, bound, handedOver, provisioned, provisioned, provisioned),
		ports:  map[int32]int32{80: h.nodePort(), 443: h.nodePort()},
		local:  pick(h.random, false, false, true),
		layout: pick(h.random, layouts...),
		scheme: pick(h.random, "internal", "internet-facing"),
	}
	if s.kind != handedOver && pick(h.random, false, true) {
		delete(s.ports, 443)
	}
	if pick(h.random, false, false, true) {
		toggleAccelerator(h, s)
	}
	h.prepareGroups(s)
	// The name of a Service that has gone is used again, as redeploying does.
	if old := first(h.services, func(old *service) bool { return old.deleted && h.Service(old.name) == nil }); old != nil && s.kind != handedOver {
		s.name = old.name
	}
	h.services = append(h.services, s)
	pods := h.movePods(s)
	h.AddService(s.name, nil, s.render, func(object *v1.Service) {
		if s.kind == bound {
			object.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: s.balancer.DNSName}}
		}
	})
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
		s.balancer = h.VPC.AddTerraformNLB("tf-"+s.name,
			awssim.Listener{Port: 80, TargetGroup: h.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{Name: s.name + "-id"}).ARN},
			awssim.Listener{Port: 443, TargetGroup: h.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{
				Name: s.name + "-ip", TargetType: "ip", Family: pick(h.random, awssim.IPv4, awssim.IPv6),
			}).ARN})
	}
	s.groups = map[int32]string{}
	for _, l := range s.balancer.Listeners {
		g := h.AWS.TargetGroup(l.TargetGroup)
		s.groups[l.Port] = []string{g.ARN, g.Name}[h.random.IntN(2)]
		h.AWS.SetAttributes(g.ARN, awssim.Attributes{delayAttribute: foundDelay})
		h.shareGroup(g, s.ports[80])
	}
	h.foreign.protect(s.balancer)
}

func (h *history) movePods(s *service) string {
	s.pods = where(h.liveNodes(), func(*node) bool { return pick(h.random, false, true) })
	var names []string
	for _, n := range s.pods {
		names = append(names, n.name)
	}
	h.SetPods(s.name, names...)
	s.podsSince = time.Now()
	return fmt.Sprint("the pods of ", s.name, " are on ", names)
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
		group := h.groupsOf(s, 80)
		if len(group) == 0 {
			return ""
		}
		ours := where(h.AWS.Targets(group[0]), func(t awssim.Target) bool { return h.nodeOf(t) != nil })
		if len(ours) == 0 {
			return ""
		}
		h.AWS.Deregister(group[0], ours[0])
		h.foreign.deregistered[group[0]] = append(h.foreign.deregistered[group[0]], ours[0])
		h.watchdog.forgetTraffic(s)
		return fmt.Sprint("somebody deregisters ", ours[0], " from ", group[0])
	}),
	onService(func(h *history, s *service) string {
		lb, ok := h.balancerOf(s)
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
