package faults

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/peers"
)

// origin is the recording from which a Service starts, with its one port 80. The zero value is none.
// Once it is adopted, the model takes it for any provisioned Service.
type origin struct {
	recording   string
	scheme      string
	addressType string
	local       bool
}

var origins = []origin{
	{"ccm-plain", "internet-facing", "ipv4", false},
	{"ccm-local", "internet-facing", "ipv4", true},
	{"ccm-internal", "internal", "ipv4", false},
	{"lbc-internal", "internal", "ipv4", false},
	{"lbc-local", "internet-facing", "ipv4", true},
	{"lbc-dualstack", "internet-facing", "dualstack", false},
}

func (o origin) byCCM() bool { return strings.HasPrefix(o.recording, "ccm-") }

func (o origin) hasSecurityGroup() bool { return !o.byCCM() }

// render makes a Service of the agent's class one that a peer was given first.
func (o origin) render(object *v1.Service) {
	if o.recording == "" {
		return
	}
	object.Annotations[keys.Adopt], object.Spec.LoadBalancerClass = "true", new(keys.LBCClass)
	if o.byCCM() {
		object.Annotations[keys.AWSPrefix+"type"], object.Spec.LoadBalancerClass = "nlb", nil
	}
}

// canRestrict is false where source ranges would be rules on the nodes, which must then see the clients' addresses.
func (o origin) canRestrict(l layout) bool { return !o.byCCM() || l == layouts[0] }

// canAccelerate is false where an accelerator needs the security group that the CCM's NLBs lack.
func (o origin) canAccelerate(l layout) bool {
	return !o.byCCM() || o.scheme != "internal" && !l.dualStack()
}

// losesAdoptedNLB reports whether a ClusterIP's adopted NLB may be half deleted. The agent refuses to replace that.
func (h *history) losesAdoptedNLB(s *service) bool {
	return s.origin.recording != "" && slices.Contains(h.Service(s.name).Finalizers, keys.Finalizer)
}

func (h *history) addAdoptable() string {
	if !h.hasRoomForService() {
		return ""
	}
	s := h.newService(provisioned)
	s.origin, s.awaitsAdoption = pick(h.random, origins...), true
	s.scheme, s.local, s.layout = s.origin.scheme, s.origin.local, layout{s.origin.addressType, "instance", "ipv4"}
	h.lastNodePort++ // The CCM's rule for it must be new.
	s.ports[httpPort] = 31000 + h.lastNodePort

	object := &v1.Service{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
	s.render(object)
	var made peers.Recording
	h.withinQuotas(func() { made = peers.LoadFor(h.T, h.AWS, h.VPC, s.origin.recording, object) })
	s.balancer = made.AWS.LoadBalancer
	for _, n := range h.members(s) {
		h.withinQuotas(func() { h.AWS.Register(s.groupsOf(httpPort)[0], awssim.Target{ID: n.ID, Port: s.ports[httpPort]}) })
	}
	for _, binding := range made.Bindings {
		_, err := h.Dynamic.Resource(peers.Bindings).Namespace(peers.Namespace).Create(h.T.Context(), binding, metav1.CreateOptions{})
		h.check(err)
	}
	return h.create(s, func(object *v1.Service) {
		object.Finalizers, object.Status = made.Service.Finalizers, made.Service.Status
	}) + "; it was made as " + s.origin.recording
}

// noteAdoptions ends the wait of the Services whose targets the agent has taken on. Until then
// nobody edits them, and their peer takes out the nodes that go.
func (h *history) noteAdoptions() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range where(h.services, func(s *service) bool { return s.awaitsAdoption }) {
		group := s.groupsOf(httpPort)[0]
		for _, t := range h.AWS.Targets(group) {
			if h.nodeOf(t).gone {
				h.AWS.Deregister(group, t)
			}
		}
		if h.condition(s, keys.LoadBalancerReady) == nil {
			s.awaitsAdoption, h.inUseSince[group] = false, time.Now()
			h.note(s.name + " is adopted")
		}
	}
}

// judgeAdoption lets a write to what a peer made change only tags and targets, until somebody edits its Service.
func (h *history) judgeAdoption(c awssim.Call) error {
	for _, s := range h.services {
		if s.origin.recording == "" || len(s.specs.values) > 1 || h.plot.defaults && c.Action == "RemoveTags" {
			continue
		}
		_, id, _ := strings.Cut(s.balancer.ARN, ":loadbalancer/")
		named := slices.ContainsFunc(slices.Concat([]string{id}, s.groupsOf(httpPort)), c.Mentions) || slices.Contains(s.balancer.SecurityGroups, c.Params.Get("GroupId"))
		if named && !slices.Contains([]string{"AddTags", "RegisterTargets", "DeregisterTargets"}, c.Action) {
			return fmt.Errorf("changed the adopted NLB of %s, which nobody has edited", s.name)
		}
	}
	return nil
}

// adoptionsConverged wants nothing of a peer's in Kubernetes, and nothing in AWS that only a Service which has gone needed.
func (h *history) adoptionsConverged() error {
	bindings, err := h.Dynamic.Resource(peers.Bindings).List(h.T.Context(), metav1.ListOptions{})
	h.check(err)
	var errs []error
	for _, binding := range bindings.Items {
		errs = append(errs, fmt.Errorf("the TargetGroupBinding %s is left", binding.GetName()))
	}
	for _, s := range h.liveServices() {
		if held := where(h.Service(s.name).Finalizers, func(f string) bool { return f != keys.Finalizer }); len(held) > 0 || s.awaitsAdoption {
			errs = append(errs, fmt.Errorf("%s is not adopted, and has the finalizers %v", s.name, held))
		}
	}
	if some(h.services, func(s *service) bool { return s.origin.recording != "" && !s.released }) {
		return errors.Join(errs...)
	}
	for _, r := range h.AWS.SecurityGroup(h.VPC.NodeGroup).Ingress() {
		if r.Description != "" {
			errs = append(errs, fmt.Errorf("leaked the node rule %+v", r))
		}
	}
	for _, g := range h.AWS.SecurityGroups() {
		if keys.MadeByLBC(g.Tags) {
			errs = append(errs, fmt.Errorf("leaked the LBC's security group %s", g.Name))
		}
	}
	return errors.Join(errs...)
}
