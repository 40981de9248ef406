package faults

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// converged says how the account and the cluster differ from the model.
func (h *history) converged() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	errs := []error{h.nodesConverged(), h.noStrays()}
	for _, s := range h.services {
		if err := h.serviceConverged(s); err != nil {
			errs = append(errs, fmt.Errorf("Service %s: %w", s, err))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("not converged: %w", err)
	}
	return nil
}

func (h *history) nodesConverged() error {
	list, err := h.Kube.CoreV1().Nodes().List(h.T.Context(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	var got, want []string
	for _, object := range list.Items {
		got = append(got, object.Name)
	}
	for _, n := range h.liveNodes() {
		want = append(want, n.name)
	}
	return sameSet("Nodes", got, want)
}

func sameSet[T cmp.Ordered](what string, got, want []T) error {
	if got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		return fmt.Errorf("the %s are %v, want %v", what, got, want)
	}
	return nil
}

func (h *history) serviceConverged(s *service) error {
	var errs []error
	if s.kind != provisioned {
		for _, l := range s.balancer.Listeners {
			errs = append(errs, h.groupConverged(s, l.Port, h.AWS.TargetGroup(l.TargetGroup)))
		}
	}
	if s.deleted {
		reused := slices.ContainsFunc(h.liveServices(), func(other *service) bool { return other.name == s.name })
		if object := h.Service(s.name); object != nil && !reused {
			errs = append(errs, fmt.Errorf("it is still there, with %v", object.Status.Conditions))
		}
		return errors.Join(errs...)
	}
	if s.kind == provisioned && !s.released && !h.awaitsMembers(s) {
		errs = append(errs, h.balancerConverged(s), h.condition(s, keys.LoadBalancerReady))
	}
	if len(h.members(s)) > 0 {
		errs = append(errs, h.condition(s, keys.TargetsSynced))
	}
	accelerated := h.promises()[promise{service: s}]
	if accelerated {
		errs = append(errs, h.acceleratorConverged(s), h.condition(s, keys.AcceleratorReady))
	}
	if held, want := slices.Contains(h.Service(s.name).Finalizers, keys.Finalizer), accelerated || !s.released; held != want && s.accelerated == accelerated {
		errs = append(errs, fmt.Errorf("the finalizer is held: %t, want %t", held, want))
	}
	return errors.Join(errs...)
}

// awaitsMembers reports whether a change rightly waits: a listener moves only to a healthy group.
func (h *history) awaitsMembers(s *service) bool {
	return len(h.members(s)) == 0 && strings.Contains(h.Condition(s.name, keys.LoadBalancerReady).Message, "are healthy")
}

func (h *history) condition(s *service, kind string) error {
	if got := h.Condition(s.name, kind); got.Status != metav1.ConditionTrue {
		return fmt.Errorf("%s is %q: %s: %s", kind, got.Status, got.Reason, got.Message)
	}
	return nil
}

func (h *history) groupConverged(s *service, port int32, g awssim.TargetGroup) error {
	var got, want []string
	nodePort := s.ports[port]
	for _, t := range h.AWS.Targets(g.ARN) {
		n := h.nodeOf(t)
		if n == nil || t.Port != nodePort || slices.Contains(h.members(s), n) || !h.tolerated(s, n) {
			got = append(got, t.String())
		}
	}
	if t, ok := h.foreign.shared[g.ARN]; ok {
		want = append(want, t.String())
	}
	if nodePort == 0 || s.released {
		return sameSet("targets of the released "+g.Name, got, want)
	}
	for _, n := range h.members(s) {
		want = append(want, targetIn(g, n.Instance, nodePort).String())
	}
	delay := cmp.Or(s.delay, foundDelay)
	if s.kind == provisioned {
		delay = cmp.Or(s.delay, "300")
	}
	// Unbinding leaves attributes as they are, so a second binding finds the first's.
	if g.Attributes[delayAttribute] != delay && (s.delay != "" || !s.everReleased) {
		return fmt.Errorf("%s of %s is %s, want %s", delayAttribute, g.Name, g.Attributes[delayAttribute], delay)
	}
	return sameSet("targets of "+g.Name, got, want)
}

func (h *history) balancerConverged(s *service) error {
	lb, ok := h.balancerOf(s)
	if !ok || lb.DualStack != (s.layout.addressType == "dualstack") || lb.Internal != (s.scheme == "internal") {
		return fmt.Errorf("its load balancer is %+v", lb)
	}
	var ports []int32
	for _, l := range lb.Listeners {
		ports = append(ports, l.Port)
	}
	errs := []error{sameSet("listeners", ports, s.portNumbers())}
	for _, port := range s.portNumbers() {
		var got []string
		for _, arn := range h.groupsOf(s, port) {
			g := h.AWS.TargetGroup(arn)
			got = append(got, fmt.Sprint(g.TargetType, " ", g.Family))
			errs = append(errs, h.groupConverged(s, port, g))
			if wantsHTTP := s.local; (g.HealthCheck.Protocol == "HTTP") != wantsHTTP {
				errs = append(errs, fmt.Errorf("the health check of %s is %+v", g.Name, g.HealthCheck))
			}
		}
		targetType := map[string]string{"instance": "instance", "node-ip": "ip"}[s.layout.targetType]
		want := []string{targetType + " " + s.layout.targetFamily}
		if s.layout.targetFamily == "both" {
			want = []string{"ip ipv4", "ip ipv6"}
		}
		errs = append(errs, sameSet(fmt.Sprint("groups of port ", port), got, want), h.accessConverged(s, lb, port))
	}
	if !s.accelerated {
		errs = append(errs, h.publishes(s, lb.DNSName))
	}
	return errors.Join(errs...)
}

func (h *history) accessConverged(s *service, lb awssim.LoadBalancer, port int32) error {
	if len(h.members(s)) == 0 {
		return nil
	}
	for client, want := range map[netip.Addr]bool{
		awssim.Client(awssim.IPv4):    true,
		awssim.Client(awssim.IPv6):    lb.DualStack,
		netip.MustParseAddr(stranger): !s.restricted,
	} {
		if err := h.AWS.Reach(awssim.Flow{LoadBalancer: lb.ARN, Client: client, Port: port}); (err == nil) != want {
			return errors.Join(fmt.Errorf("%s reaches port %d: %t", client, port, err == nil), err)
		}
	}
	return nil
}

func (h *history) publishes(s *service, hostname string) error {
	var got []string
	for _, ingress := range h.Service(s.name).Status.LoadBalancer.Ingress {
		got = append(got, ingress.Hostname)
	}
	return sameSet("hostnames in the status", got, []string{hostname})
}

func (h *history) acceleratorConverged(s *service) error {
	all := h.ownAccelerators(s)
	if len(all) != 1 || !all[0].Enabled || !all[0].Deployed || len(all[0].Listeners) != 1 || len(all[0].Listeners[0].Groups) != 1 {
		return fmt.Errorf("its accelerators are %+v", all)
	}
	lb, _ := h.balancerOf(s)
	var ports []int32
	var endpoints []string
	for _, r := range all[0].Listeners[0].Ports {
		ports = append(ports, r[0])
	}
	for _, e := range all[0].Listeners[0].Groups[0].Endpoints {
		endpoints = append(endpoints, e.ARN)
	}
	hostname := lb.DNSName
	if s.kind == provisioned {
		hostname = all[0].DNSName
	}
	return errors.Join(sameSet("accelerator's ports", ports, s.portNumbers()), sameSet("endpoints", endpoints, []string{lb.ARN}), h.publishes(s, hostname))
}

// noStrays looks for resources of ours that no Service needs.
func (h *history) noStrays() error {
	balanced := where(h.services, func(s *service) bool { return s.kind == provisioned && !s.released })
	accelerated := where(h.services, func(s *service) bool { return h.promises()[promise{service: s}] })
	var strays []string
	look := func(name string, tags awssim.Tags, users []*service) {
		shared := tags[keys.ServiceTag] == "" && len(users) > 0
		if ours(tags) && !shared && !slices.ContainsFunc(users, func(s *service) bool { return s.owns(tags) }) {
			strays = append(strays, name)
		}
	}
	for _, lb := range h.AWS.LoadBalancers() {
		look("load balancer "+lb.Name, lb.Tags, balanced)
	}
	for _, g := range h.AWS.TargetGroups() {
		look("target group "+g.Name, g.Tags, where(balanced, func(*service) bool { return g.LoadBalancer != "" }))
	}
	for _, g := range h.AWS.SecurityGroups() {
		look("security group "+g.Name, g.Tags, balanced)
		for _, r := range g.Rules {
			look("rule "+r.ID+" of "+g.Name, r.Tags, balanced)
		}
	}
	for _, a := range h.AWS.Accelerators() {
		look("accelerator "+a.Name, a.Tags, accelerated)
	}
	return sameSet("leaked resources", strays, nil)
}

// nothingLeft is for the end, when all Services have gone.
func (h *history) nothingLeft() error {
	errs := []error{h.converged()}
	for _, name := range []string{keys.BindingRecords, keys.LoadBalancerRecords} {
		table, err := h.Kube.CoreV1().ConfigMaps(h.Config.Namespace).Get(h.T.Context(), name, metav1.GetOptions{})
		if err != nil {
			continue // never made
		}
		if delete(table.Data, "format_version"); len(table.Data) > 0 {
			errs = append(errs, fmt.Errorf("leaked records in %s: %v", name, table.Data))
		}
	}
	return errors.Join(errs...)
}
