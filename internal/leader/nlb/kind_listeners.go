package nlb

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// What the steps of listeners wait for.
var (
	listenerMade = polled("the listener has been made")
	listenerGone = polled("the old listener has been deleted")
	// The move itself has a wait that is reported.
	listenerMoved = reconcile.Wait{Until: "the listener has moved", Quiet: true}
)

// listenerKind is the listeners, with their rules, certificates and attributes.
// It is observed in listeners_read.go, and its steps are in listeners_write.go.
//
// A listener moves to a new target group only once that is healthy. AWS checks no
// group that lacks a listener, so the new one first gets a temporary listener.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/target-group-health-checks.html
type listenerKind struct{ *stack }

// PlanDelete has nothing to do, since AWS deletes listeners with their load balancer.
func (listenerKind) PlanDelete(*reconcile.Plan) {}

// listenerPlan is a plan of listeners in the making.
type listenerPlan struct {
	*stack
	plan *reconcile.Plan
	// free counts the listeners that may still be created. Temporary ones get only what
	// the desired ports leave, so that a move which never ends blocks no new port.
	free, freeForTemporary int
	// temporaryPorts are those that this plan has chosen.
	temporaryPorts sets.Set[int32]
}

func (k listenerKind) Plan(plan *reconcile.Plan) {
	d, have := k.desired, k.observed
	missing := slices.DeleteFunc(slices.Clone(d.listeners), func(l listenerSpec) bool { return have.listener(l.port.Number) != nil })
	free := maxListeners - len(have.listeners())
	p := &listenerPlan{stack: k.stack, plan: plan, free: free, freeForTemporary: free - len(missing), temporaryPorts: sets.New[int32]()}
	var next []string
	for _, l := range d.listeners {
		p.planPort(l)
		next = append(next, l.nextGroups(have)...)
	}
	for _, l := range have.listeners() {
		if _, wanted := d.listener(l.port); l.ours && !wanted {
			// A temporary listener outlasts a move that fails, or its group's health checks would have to start again.
			var wait reconcile.Wait
			if slices.Contains(next, l.group) {
				wait = listenerMoved
			}
			p.unlessInDoubt(l.port, func() { plan.AddAfter(wait, k.deleteListener(l)) })
			plan.Dropping(k.listenerSetting(l.port))
		} else if d.shared() {
			p.unlessInDoubt(l.port, func() { p.planForMembers(l) })
		}
	}
}

func (s *stack) listenerSetting(port int32) drift.Setting {
	return s.setting(onPort("the listener", port))
}

func (p *listenerPlan) planPort(l listenerSpec) {
	port := l.port.Number
	if by, refusal := p.obstacle(port); refusal != nil {
		p.plan.Add(reconcile.Blocked(reconcile.Create(onPort("listener", port), "blocked by "+by), refusal))
		return
	}
	p.unlessInDoubt(port, func() { p.planListener(l) })
}

func (p *listenerPlan) planListener(l listenerSpec) {
	port, groups := l.port.Number, l.groupNames
	want, wait := p.desired.listenerConfig(l, groups[0]), p.addressTypeWait(l)
	have := p.observed.listener(port)
	if have != nil && have.incoming {
		p.planTakeOver(l, have, want, wait)
		return
	}
	if have != nil && p.leadsToAnother(have) && p.claimant(have) != have.holder { // Its IPv6 clients have moved to the heir already.
		return
	}
	right := have != nil && have.listenerConfig == want && slices.Equal(have.groups(), groups)
	switch differs := p.plan.Differs(p.listenerSetting(port), fmt.Sprint(want, groups[1:]), right); {
	case have == nil && differs:
		p.addListener(&p.free, wait, p.createListener(port, want))
		planned := &listener{port: port}
		if len(groups) > 1 {
			p.plan.AddAfter(listenerMade, p.createRule(planned, groups[1]))
		}
		p.planExtras(l, planned, cmp.Or(wait, listenerMade))
	case differs:
		p.planMove(l, have, want, wait)
	}
	if have != nil && have.protocol == l.protocol {
		p.planExtras(l, have, wait)
	}
}

// obstacle returns what keeps the Service from a port, if anything.
func (p *listenerPlan) obstacle(port int32) (by string, refusal error) {
	switch have := p.observed.listener(port); {
	case have == nil:
		return "another Service", p.desired.withheld[port]
	case have.ours || have.incoming:
		return "", nil
	case p.members[have.holder].UID != "":
		return "that of Service " + have.holder, p.desired.takenBy(have.holder, port)
	default:
		return "one that the agent did not make", report.Refuse(PortTaken,
			"the NLB has a listener on port %d without this Service's tags, which the agent leaves alone; use another port, or run: aws elbv2 delete-listener --listener-arn %s", port, have.arn)
	}
}

// addressTypeWait returns what keeps the load balancer from taking l yet, if anything.
func (p *listenerPlan) addressTypeWait(l listenerSpec) reconcile.Wait {
	switch lb := p.observed.loadBalancer(); {
	case lb == nil:
	case l.protocol.carriesUDP() && (lb.addressType != p.desired.AddressType || lb.addressType == DualStack && !lb.sourceNAT):
		return typeSwitched
	case lb.addressType == IPv4 && slices.ContainsFunc(l.groups, func(g groupType) bool { return g.family == lbsync.IPv6 }):
		return typeSwitched
	}
	return reconcile.Wait{}
}

// addListener counts a new listener against left, and has it wait while the load balancer is full.
func (p *listenerPlan) addListener(left *int, wait reconcile.Wait, create reconcile.Step) {
	if *left--; *left < 0 {
		wait = cmp.Or(wait, polled("the load balancer has room for another listener"))
	}
	p.plan.AddAfter(wait, create)
}

// planMove gives a listener that exists other groups or another protocol.
func (p *listenerPlan) planMove(l listenerSpec, have *listener, want listenerConfig, typeWait reconcile.Wait) {
	wait, next := typeWait, l.nextGroups(p.observed)
	for _, name := range next {
		if !p.observed.canTakeOver(name, have) {
			wait = cmp.Or(wait, polled("the targets of group "+name+" are healthy"))
		}
	}
	if wait != (reconcile.Wait{}) {
		for _, name := range slices.DeleteFunc(next, have.uses) {
			p.planTemporaryListener(l, name, typeWait)
		}
	}
	if p.desired.AddressType != DualStack || !want.protocol.carriesUDP() || want.protocol == have.protocol {
		p.planModify(have, want, l.groupNames[1:], wait)
		return
	}
	// ModifyListener cannot give a listener a protocol with UDP on a dual-stack load balancer.
	// https://docs.aws.amazon.com/elasticloadbalancing/latest/APIReference/API_ModifyListener.html
	p.plan.AddAfter(wait, p.deleteListener(have))
	p.plan.AddAfter(listenerGone, p.createListener(have.port, want))
	p.plan.Warn("PortInterrupted",
		"port %d is interrupted once its new targets are healthy, since a dualstack NLB changes from %s to %s only with a new listener: the port's open connections end, and new ones fail until AWS has set that listener up; other ports are not affected",
		have.port, have.protocol, want.protocol)
}

// planModify changes a listener and its rule, in the order that keeps each family on a group that serves it.
func (p *listenerPlan) planModify(have *listener, want listenerConfig, ipv6Group []string, wait reconcile.Wait) {
	keepsRule := have.rule != nil && slices.Contains(ipv6Group, have.rule.group)
	if have.protocol != want.protocol {
		// AWS lets neither the listener nor its rule change first to a protocol that the other cannot take.
		if have.rule != nil && !keepsRule {
			p.plan.AddAfter(wait, p.deleteRule(have))
		}
		p.plan.AddAfter(wait, p.modifyListener(have, want))
		if len(ipv6Group) > 0 && !keepsRule {
			p.plan.AddAfter(listenerMoved, p.createRule(have, ipv6Group[0]))
		}
		return
	}
	switch {
	case len(ipv6Group) == 0 || keepsRule:
	case have.rule == nil:
		p.plan.AddAfter(wait, p.createRule(have, ipv6Group[0]))
	default:
		p.plan.AddAfter(wait, p.modifyRule(have, ipv6Group[0]))
	}
	if have.listenerConfig != want {
		p.plan.AddAfter(wait, p.modifyListener(have, want))
		wait = listenerMoved
	}
	if have.rule != nil && len(ipv6Group) == 0 {
		p.plan.AddAfter(wait, p.deleteRule(have))
	}
}

// planTemporaryListener gives a group a listener, if it has none, on a port that no client is admitted to.
func (p *listenerPlan) planTemporaryListener(l listenerSpec, group string, wait reconcile.Wait) {
	if slices.ContainsFunc(p.observed.listeners(), func(other *listener) bool { return other.ours && other.group == group }) {
		return
	}
	const highest, lowest = 65535, 1024
	free := func(port int32) bool {
		_, wanted := p.desired.listener(port)
		return !wanted && !p.temporaryPorts.Has(port) && p.observed.listener(port) == nil
	}
	port := int32(highest)
	for port > lowest && (!free(port) || p.admitsAnyone(port)) {
		port--
	}
	if port == lowest {
		for port = highest; !free(port); {
			port--
		}
		p.plan.Warn("TemporaryListenerExposed",
			"the NLB's security groups admit every port, so their clients can also reach port %d on port %d while its new target group warms up; narrow the groups in %ssecurity-groups to avoid that",
			l.port.Number, port, keys.AWSPrefix)
	}
	p.temporaryPorts.Insert(port)
	create := p.createListener(port, p.desired.listenerConfig(l, group))
	create.Detail += ", only to start its health checks"
	p.addListener(&p.freeForTemporary, wait, create)
}

// admitsAnyone reports whether any of the load balancer's security groups lets somebody reach port.
func (p *listenerPlan) admitsAnyone(port int32) bool {
	return slices.ContainsFunc(p.observed.loadBalancer().securityGroups, func(id string) bool { return admitsPort(p.vpc.Groups[id], port) })
}

// planExtras plans a listener's further certificates and its attributes.
func (p *listenerPlan) planExtras(l listenerSpec, have *listener, wait reconcile.Wait) {
	d := p.desired
	setting := func(name string) drift.Setting { return p.setting(onPort(name, have.port)) }
	formerCertificates, formerAttributes := d.recorded.Certificates, d.recorded.listenerAttributes(have.port)
	if have.incoming {
		formerCertificates, formerAttributes = slices.Sorted(maps.Keys(have.certificates)), slices.Collect(maps.Keys(have.attributes))
	}
	if l.protocol == TLS {
		add := slices.DeleteFunc(slices.Clone(d.extraCertificates()), func(arn string) bool {
			return !p.plan.Differs(setting("certificate "+arn), "present", have.certificates[arn])
		})
		remove := slices.DeleteFunc(slices.Clone(formerCertificates), func(arn string) bool {
			inUse := slices.Contains(d.TLS.Certificates, arn) || arn == have.tls.certificate
			return inUse || !p.plan.Differs(setting("certificate "+arn), "absent", !have.certificates[arn])
		})
		if len(add)+len(remove) > 0 {
			p.plan.AddAfter(wait, p.editCertificates(have, add, remove))
		}
	}
	set := attributeChanges(p.plan, setting, l.port.ListenerAttributes, have.attributes, formerAttributes, listenerDefaults(l.protocol))
	if len(set) > 0 {
		p.plan.AddAfter(wait, p.setListenerAttributes(have, set))
	}
}

// checkListenerLimit refuses a change for which the load balancer cannot have enough listeners.
func (d *desired) checkListenerLimit(have *observed) error {
	used := len(d.listeners)
	for _, l := range have.listeners() {
		if _, wanted := d.listener(l.port); !l.ours && !wanted {
			used++
		}
	}
	if used > maxListeners {
		return report.Refuse(TooManyListeners, "an NLB takes %d listeners, and the Service's %d ports come to %d with the listeners that others added; remove a port, or one of those listeners",
			maxListeners, len(d.listeners), used)
	}
	for _, l := range d.listeners {
		current := have.listener(l.port.Number)
		if current == nil || d.endsWithSwitch(have, current) {
			continue
		}
		if needed := len(slices.DeleteFunc(l.nextGroups(have), current.uses)); used+needed > maxListeners {
			return report.Refuse(TooManyListeners,
				"port %d must move to a new target group, which takes a temporary listener for its health checks, but the NLB uses %d of the %d listeners that AWS allows and the move needs %d more; undo the change, or take ports out of the Service until it is done",
				l.port.Number, used, maxListeners, needed)
		}
	}
	return nil
}
