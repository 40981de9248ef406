package faults

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// converged says how the account and the cluster differ from the model.
func (h *history) converged() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	errs := []error{h.nodesConverged(), h.hooksConverged(), h.podNetworkConverged(), h.adoptionsConverged(), h.noStrays(), h.noUnusedNodeRule(), h.defaultsConverged(), h.podsConverged()}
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

// noUnusedNodeRule wants the rules for UDP and for kube-proxy's port gone once no target group of the agent's needs them.
func (h *history) noUnusedNodeRule() error {
	for _, r := range h.AWS.SecurityGroup(h.VPC.NodeGroup).Ingress() {
		needs := func(g awssim.TargetGroup) bool {
			carriesUDP := g.Protocol == "UDP" || g.Protocol == "TCP_UDP"
			return g.Tags[keys.ClusterTag] != "" && (r.Protocol == "udp" && carriesUDP || r.Protocol == "tcp" && g.HealthCheck.Port == fmt.Sprint(r.From))
		}
		if optional := r.Protocol == "udp" || r.From == kubeProxyHealthPort; optional && r.Tags[keys.ClusterTag] != "" && !slices.ContainsFunc(h.AWS.TargetGroups(), needs) {
			return fmt.Errorf("the nodes still admit %s %d-%d", r.Protocol, r.From, r.To)
		}
	}
	return nil
}

func sameSet[T cmp.Ordered](what string, got, want []T) error {
	if got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		return fmt.Errorf("the %s are %v, want %v", what, got, want)
	}
	return nil
}

func (h *history) serviceConverged(s *service) error {
	var errs []error
	for _, l := range s.balancer.Listeners {
		// Of two Services that want one group, the one that has it answers for it.
		lentOut := l.Port == httpPort && s.rival != nil && s.rival.active() || s.owner != nil && !s.active()
		if s.kind != provisioned && !lentOut {
			errs = append(errs, h.groupConverged(s, l.Port, h.AWS.TargetGroup(l.TargetGroup)))
		}
	}
	if s.deleted {
		reused := some(h.liveServices(), func(other *service) bool { return other.name == s.name })
		if object := h.Service(s.name); object != nil && !reused {
			errs = append(errs, fmt.Errorf("it is still there, with %v", object.Status.Conditions))
		}
		return errors.Join(errs...)
	}
	if s.waiting && !s.released {
		if got := h.Condition(s.name, keys.TargetsSynced); got.Status != metav1.ConditionFalse || got.Reason != "TargetGroupInUse" {
			return fmt.Errorf("its group is another's, but it has the condition %+v", got)
		}
		return nil
	}
	if s.kind == provisioned && !s.released {
		errs = append(errs, h.balancerConverged(s))
	}
	if len(h.members(s)) > 0 {
		errs = append(errs, h.condition(s, keys.TargetsSynced), h.clientsConverged(s))
	}
	if s.active() {
		errs = append(errs, h.condition(s, keys.Observed), h.conditionsTellTheTruth(s))
	}
	accelerated := s.wantsAccelerator(s.spec)
	// A temporary listener has IPv6 targets only, in front of which AWS gives no accelerator its first endpoint.
	if accelerated && (!h.anyMoveWaits(s) || some(h.ownAccelerators(s), hasEndpoint)) {
		errs = append(errs, h.acceleratorConverged(s), h.condition(s, keys.AcceleratorReady))
	}
	if held, want := slices.Contains(h.Service(s.name).Finalizers, keys.Finalizer), accelerated || !s.released; held != want && s.accelerated == accelerated {
		errs = append(errs, fmt.Errorf("the finalizer is held: %t, want %t", held, want))
	}
	return errors.Join(errs...)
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
	members := h.members(s)
	for _, t := range h.AWS.Targets(g.ARN) {
		n := h.nodeOf(t)
		if n == nil || t.Port != nodePort || slices.Contains(members, n) || !h.tolerated(s, n) {
			got = append(got, t.String())
		}
	}
	if t, ok := h.foreign.shared[g.ARN]; ok {
		want = append(want, t.String())
	}
	if s.opens(port) {
		for _, n := range members {
			want = append(want, targetIn(g, n.Instance, nodePort).String())
		}
	}
	return errors.Join(sameSet("targets of "+g.Name, got, want), h.attributesConverged(s, port, g))
}

// attributesConverged wants what the Service names, and otherwise what the group had at first.
func (h *history) attributesConverged(s *service, port int32, g awssim.TargetGroup) error {
	want := awssim.Attributes{}
	if s.kind == provisioned {
		want[delayAttribute], want[proxyAttribute] = "300", "false"
	} else if !h.unrestorable[g.ARN] {
		want[delayAttribute], want[proxyAttribute] = foundDelay, "false"
	}
	if s.opens(port) && s.delay != "" {
		want[delayAttribute] = s.delay
	}
	if s.opens(port) && s.proxied {
		want[proxyAttribute] = "true"
	}
	for key, value := range want {
		if g.Attributes[key] != value {
			return fmt.Errorf("%s of %s is %s, want %s", key, g.Name, g.Attributes[key], value)
		}
	}
	return nil
}

// shapesConverged compares the groups behind a port with the layout.
func (h *history) shapesConverged(s *service, port int32) error {
	var got []string
	for _, arn := range s.groupsOf(port) {
		g := h.AWS.TargetGroup(arn)
		got = append(got, fmt.Sprint(g.Protocol, " ", g.TargetType, " ", g.Family))
	}
	protocol := string(s.protocols(port)[0])
	if len(s.protocols(port)) > 1 {
		protocol = "TCP_UDP"
	}
	shape := protocol + " " + map[string]string{"instance": "instance", "node-ip": "ip"}[s.layout.targetType] + " "
	want := []string{shape + s.layout.targetFamily}
	if s.layout.targetFamily == "both" {
		want = []string{shape + "ipv4", shape + "ipv6"}
	}
	return sameSet(fmt.Sprint("groups of port ", port), got, want)
}

// moveWaits reports whether a listener is right to stay on its old groups: the new
// ones have no member, or none that can serve while a node that is held in the old ones does.
func (h *history) moveWaits(s *service, port int32) bool {
	groups := s.groupsOf(port)
	if len(groups) == 0 || h.servable(s) || h.shapesConverged(s, port) == nil {
		return false
	}
	return len(h.members(s)) == 0 || some(groups, h.hasHealthyTarget)
}

func (h *history) hasHealthyTarget(group string) bool {
	return slices.Contains(slices.Collect(maps.Values(h.AWS.Health(group))), "healthy")
}

func (h *history) anyMoveWaits(s *service) bool {
	return s.kind == provisioned && some(s.portNumbers(), func(port int32) bool { return h.moveWaits(s, port) })
}

func (h *history) balancerConverged(s *service) error {
	lb := s.balancer
	if lb.ARN == "" || lb.Internal != (s.scheme == "internal") {
		return fmt.Errorf("its load balancer is %+v", lb)
	}
	var errs []error
	if !s.accelerated {
		errs = append(errs, h.publishes(s, lb.DNSName))
	}
	for _, port := range s.portNumbers() {
		for _, arn := range s.groupsOf(port) {
			g := h.AWS.TargetGroup(arn)
			errs = append(errs, h.groupConverged(s, port, g))
			// kube-proxy's ports cannot parse the proxy protocol header.
			if wantsHTTP := s.local && !s.proxied || port == dnsPort; (g.HealthCheck.Protocol == "HTTP") != wantsHTTP {
				errs = append(errs, fmt.Errorf("the health check of %s is %+v", g.Name, g.HealthCheck))
			}
		}
	}
	if h.anyMoveWaits(s) {
		if h.condition(s, keys.LoadBalancerReady) == nil {
			errs = append(errs, errors.New("a listener has yet to move, but the load balancer is said to be ready"))
		}
		return errors.Join(errs...)
	}
	if lb.DualStack != s.layout.dualStack() {
		errs = append(errs, fmt.Errorf("its load balancer is dual-stack: %t", lb.DualStack))
	}
	var ports []int32
	for _, l := range lb.Listeners {
		ports = append(ports, l.Port)
		errs = append(errs, h.shapesConverged(s, l.Port))
	}
	return errors.Join(append(errs, sameSet("listeners", ports, s.portNumbers()), h.condition(s, keys.LoadBalancerReady))...)
}

// clientsConverged wants every connection of every client to reach one of the Service's
// own pods, if any member can answer, and strangers to get as far only if they are admitted.
func (h *history) clientsConverged(s *service) error {
	if !h.servable(s) {
		return nil
	}
	for _, c := range s.clients(s.spec) {
		o := h.try(s, c)
		if len(o.failures) > 0 {
			return fmt.Errorf("%v does not get through: %w", c, errors.Join(o.failures...))
		}
		if s.kind != provisioned {
			continue
		}
		flow := s.flow(c)
		for _, r := range o.answered {
			if s.local && r.To.Addr().Is4() == flow.Client.Is4() && r.Source != flow.Client {
				return fmt.Errorf("the pods see %v as %s", c, r.Source)
			}
		}
		flow.Client = netip.MustParseAddr(map[awssim.Family]string{awssim.IPv4: strangerIPv4, awssim.IPv6: strangerIPv6}[c.family])
		if err := h.AWS.Reach(flow); (err != nil) != s.restricted {
			return errors.Join(fmt.Errorf("the stranger %s reaches port %d: %t", flow.Client, c.port, err == nil), err)
		}
	}
	return nil
}

// conditionsTellTheTruth wants an answer for every client if all conditions are True, and
// TargetsHealthy to be True if the members answer.
func (h *history) conditionsTellTheTruth(s *service) error {
	// An accelerator finds the whole NLB unhealthy if any listener's group is, also one that is not the Service's.
	spoilt := s.accelerated && some(s.balancer.Listeners, func(l awssim.Listener) bool { return !s.opens(l.Port) && !h.hasHealthyTarget(l.TargetGroup) })
	if h.servable(s) && !spoilt {
		return h.condition(s, keys.TargetsHealthy)
	}
	if every(h.Service(s.name).Status.Conditions, func(c metav1.Condition) bool { return c.Status == metav1.ConditionTrue }) {
		for _, c := range s.clients(s.spec) {
			if o := h.try(s, c); len(o.answered) == 0 {
				return fmt.Errorf("all its conditions are True, but %v gets no answer: %w", c, errors.Join(o.failures...))
			}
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

func hasEndpoint(a awssim.GlobalAccelerator) bool {
	return some(a.Listeners, func(l awssim.AcceleratorListener) bool {
		return some(l.Groups, func(g awssim.EndpointGroup) bool { return len(g.Endpoints) > 0 })
	})
}

func (h *history) acceleratorConverged(s *service) error {
	all := h.ownAccelerators(s)
	if len(all) != 1 || !all[0].Enabled || !all[0].Deployed {
		return fmt.Errorf("its accelerators are %+v", all)
	}
	var got, want []string
	for _, l := range all[0].Listeners {
		if len(l.Groups) != 1 || len(l.Groups[0].Endpoints) != 1 || l.Groups[0].Endpoints[0].ARN != s.balancer.ARN {
			return fmt.Errorf("its accelerator has the endpoints %+v", l.Groups)
		}
		for _, r := range l.Ports {
			got = append(got, fmt.Sprint(l.Protocol, r))
		}
	}
	for _, port := range s.portNumbers() {
		for _, protocol := range s.protocols(port) {
			want = append(want, fmt.Sprint(protocol, [2]int32{port, port}))
		}
	}
	hostname := s.balancer.DNSName
	if s.kind == provisioned {
		hostname = all[0].DNSName
	}
	return errors.Join(sameSet("accelerator's ports", got, want), h.publishes(s, hostname))
}

// noStrays looks for resources of ours that no Service needs.
func (h *history) noStrays() error {
	balanced := where(h.services, func(s *service) bool { return s.kind == provisioned && !s.released })
	accelerated := where(h.services, func(s *service) bool { return s.wantsAccelerator(s.spec) })
	var strays []string
	look := func(name string, tags awssim.Tags, users []*service) {
		shared := tags[keys.ServiceTag] == "" && len(users) > 0
		if ours(tags) && !shared && !h.neededForPods(tags) && !slices.ContainsFunc(users, func(s *service) bool { return s.owns(tags) }) {
			strays = append(strays, name)
		}
	}
	for _, lb := range h.AWS.LoadBalancers() {
		look("load balancer "+lb.Name, lb.Tags, balanced)
	}
	for _, g := range h.AWS.TargetGroups() {
		look("target group "+g.Name, g.Tags, where(balanced, func(s *service) bool { return g.LoadBalancer != "" || s.owns(g.Tags) && h.anyMoveWaits(s) }))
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

// noRecordLeft is for the end, when all Services have gone.
func (h *history) noRecordLeft() error {
	var errs []error
	for _, name := range []string{keys.BindingRecords, keys.PodRecords, keys.LoadBalancerRecords, keys.AcceleratorRecords} {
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
