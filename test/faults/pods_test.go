package faults

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// podModel holds the Services with pod targets, and their pods. They share the nodes, the
// leader and the faults with the other Services, and have rules of their own.
type podModel struct {
	kubelets    *virtual.Pods
	podServices []*podService
	pods        []*pod
	// shownHealthy holds the targets that a read of the leader's has found healthy.
	shownHealthy map[groupTarget]bool
}

type groupTarget struct {
	group string
	awssim.Target
}

type podSpec struct{ started, deleted bool }

type podService struct {
	name string
	// family is the value of target-ip-family.
	family string
	// named gives the target port by name, so that it differs from pod to pod.
	named bool
	// bound is the load balancer that Terraform made, if the agent is to make none.
	bound awssim.LoadBalancer
	podSpec
	specs past[podSpec]
}

type phase string

const (
	starting    phase = "starting"
	running     phase = "running"
	terminating phase = "terminating"
	// stranded is a Pod whose node has gone, which Kubernetes has yet to delete.
	stranded phase = "stranded"
	ended    phase = "ended"
)

type pod struct {
	name string
	// service is nil for another tenant's pod.
	service *podService
	node    *node
	addrs   []netip.Addr
	port    int32
	// deaf is a pod that passes its probe, but answers no load balancer.
	gated, deaf bool
	phase       phase
	phases      past[phase]
}

func (s *podService) render(object *v1.Service) {
	virtual.Selecting(s.name)(object)
	if s.named {
		object.Spec.Ports[0].TargetPort = intstr.FromString("http")
	}
	object.Annotations[keys.TargetType], object.Annotations[keys.RegisterPods] = "pod-ip", "ready"
	if s.started {
		object.Annotations[keys.RegisterPods] = "started"
	}
	if s.bound.ARN != "" {
		object.Spec.Type, object.Annotations[keys.TargetGroups] = v1.ServiceTypeClusterIP, s.name
		return
	}
	virtual.OurClass(object)
	object.Spec.AllocateLoadBalancerNodePorts, object.Annotations[keys.TargetIPFamily] = new(false), s.family
}

func (s *podService) owns(tags awssim.Tags) bool {
	return ours(tags) && tags[keys.ServiceTag] == virtual.Namespace+"/"+s.name
}

func (s *podService) has(g awssim.TargetGroup) bool { return g.Name == s.name || s.owns(g.Tags) }

func (p *pod) targetIn(g awssim.TargetGroup) awssim.Target {
	if g.Family == awssim.IPv6 {
		return awssim.Target{ID: p.addrs[1].String(), Port: p.port}
	}
	return awssim.Target{ID: p.addrs[0].String(), Port: p.port}
}

func (m *podModel) livePodServices() []*podService {
	return where(m.podServices, func(s *podService) bool { return !s.deleted })
}

func (m *podModel) livePods() []*pod {
	return where(m.pods, func(p *pod) bool { return p.phase != ended })
}

var podSteps = []step{
	(*history).addPodService,
	(*history).addPod,
	(*history).addPod,
	(*history).addPod,
	onPod((*history).toggleReady),
	onPod((*history).toggleReady),
	onPod((*history).terminate),
	onPod((*history).endPod),
	onPod(func(h *history, p *pod) string { return h.endPod(p) + "; " + h.runPod(p.node, p) }),
	onPod(func(h *history, p *pod) string { return h.endPod(p) + "; " + h.runPod(p.node, p) }),
	func(h *history) string {
		s := pick(h.random, h.livePodServices()...)
		if len(h.livePodServices()) > 1 && pick(h.random, false, true) {
			return h.removePodService(s)
		}
		s.started = !s.started
		h.UpdateService(s.name, s.render)
		return fmt.Sprint("Service ", s.name, " registers started pods: ", s.started)
	},
}

func (h *history) setUpPods() {
	if h.plot.pods {
		h.kubelets, h.shownHealthy = h.RunPods(), map[groupTarget]bool{}
		for _, s := range []step{(*history).addPodService, (*history).addPodService, (*history).addPod, (*history).addPod, (*history).addPod, (*history).addPod} {
			h.do(s)
		}
	}
}

func (h *history) addPodService() string {
	if len(h.livePodServices()) > 2 {
		return ""
	}
	s := &podService{name: fmt.Sprint("p", len(h.podServices)), family: pick(h.random, "ipv4", "ipv6", "both"), named: pick(h.random, false, true)}
	if s.family != "both" && pick(h.random, false, true) {
		h.withinQuotas(func() {
			g := h.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{Name: s.name, TargetType: "ip", Family: awssim.Family(s.family)})
			s.bound = h.VPC.AddTerraformNLB("tf-"+s.name, awssim.Listener{Port: httpPort, TargetGroup: g.ARN})
			h.shareGroup(g, virtual.PodPort)
			h.foreign.protect(s.bound)
		})
	}
	h.podServices = append(h.podServices, s)
	h.AddService(s.name, nil, s.render)
	return fmt.Sprint("new Service ", s.name, " of ", s.family, " pods, bound: ", s.bound.ARN != "", ", named port: ", s.named)
}

func (h *history) removePodService(s *podService) string {
	s.deleted = true
	h.DeleteService(s.name)
	return "Service " + s.name + " is deleted"
}

func (h *history) addPod() string {
	live := h.liveNodes()
	if len(live) == 0 {
		return h.addNode()
	}
	return h.runPod(pick(h.random, live...), nil)
}

// runPod gives a new pod the addresses of former, if that is set. It may then be another tenant's.
func (h *history) runPod(n *node, former *pod) string {
	if n.gone {
		return "its node has gone"
	}
	p := &pod{
		name: fmt.Sprint("pod", len(h.pods)), service: pick(h.random, h.livePodServices()...), node: n, port: virtual.PodPort,
		gated: pick(h.random, false, true), deaf: h.random.IntN(8) == 0, phase: pick(h.random, running, running, starting),
	}
	app := p.service.name
	if p.service.named {
		p.port += pick[int32](h.random, 0, 1)
	}
	if former != nil && pick(h.random, false, true) {
		p.service, p.gated, app = nil, false, "another tenant"
	}
	p.addrs = h.kubelets.Add(p.name, app, n.name, func(object *v1.Pod) {
		p.render(object)
		object.Spec.Containers[0].Ports[0].ContainerPort = p.port
		if p.gated {
			virtual.Gated(keys.TargetHealthyGate)(object)
		}
		if former != nil {
			virtual.At(former.addrs...)(object)
		}
	})
	h.pods = append(h.pods, p)
	return fmt.Sprint(p.name, " of ", app, " is ", p.phase, " on ", n.name, " at ", p.addrs, " ", p.port, ", gated: ", p.gated, ", deaf: ", p.deaf)
}

func (p *pod) render(object *v1.Pod) {
	switch p.phase {
	case starting:
		virtual.Starting(object)
	case terminating:
		virtual.Terminating(object)
	default:
		virtual.Started(object)
	}
}

func onPod(change func(*history, *pod) string) step {
	return func(h *history) string {
		live := h.livePods()
		if len(live) == 0 {
			return h.addPod()
		}
		return change(h, pick(h.random, live...))
	}
}

func (h *history) setPhase(p *pod, to phase) string {
	if p.phase == terminating || p.phase == stranded {
		return h.endPod(p)
	}
	p.phase = to
	h.kubelets.Update(p.name, p.render)
	return fmt.Sprint(p.name, " is ", to)
}

func (h *history) toggleReady(p *pod) string {
	if p.phase == starting {
		return h.setPhase(p, running)
	}
	return h.setPhase(p, starting)
}

func (h *history) terminate(p *pod) string { return h.setPhase(p, terminating) }

func (h *history) endPod(p *pod) string {
	p.phase = ended
	h.kubelets.Remove(p.name)
	return p.name + " has gone"
}

// collectPods does what the end of their grace period, or Kubernetes' garbage collector, does.
func (h *history) collectPods() (text string) {
	for _, p := range where(h.pods, func(p *pod) bool { return p.phase == terminating || p.phase == stranded }) {
		text += h.endPod(p) + ". "
	}
	return text
}

// recordPods adds the present to the past of the pods and their Services, and returns what answers now: the pods, and nodes.
func (m *podModel) recordPods(nodes func(awssim.Probe) bool) func(awssim.Probe) bool {
	listening := map[netip.AddrPort]bool{}
	for _, s := range m.podServices {
		s.specs.record(s.podSpec)
	}
	for _, p := range m.pods {
		if p.node.gone && p.phase != ended {
			p.phase = stranded
		}
		p.phases.record(p.phase)
		for _, addr := range p.addrs {
			if !p.deaf && slices.Contains([]phase{running, terminating}, p.phase) {
				listening[netip.AddrPortFrom(addr, uint16(p.port))] = true
			}
		}
	}
	return func(p awssim.Probe) bool { return listening[p.To] || nodes(p) }
}

// mayBelong reports whether p was one to register at since or later.
func (p *pod) mayBelong(since time.Time) bool {
	early := some(p.service.specs.since(since), func(v podSpec) bool { return v.started })
	return some(p.phases.since(since), func(was phase) bool { return was == running || was == stranded || was == starting && early })
}

// belongs reports whether p has been one to register all the time since then.
func (p *pod) belongs(since time.Time) bool {
	specs := p.service.specs.since(since)
	early := every(specs, func(v podSpec) bool { return v.started })
	return p.phases.from[0].Before(since) && !some(specs, func(v podSpec) bool { return v.deleted }) &&
		every(p.phases.since(since), func(was phase) bool { return was == running || was == starting && early })
}
