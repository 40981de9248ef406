package nlb

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
)

// securityGroupKind is the load balancer's own security group, which admits its clients.
type securityGroupKind struct{ *stack }

func (k securityGroupKind) Observe(context.Context) error {
	k.vpc = k.nodeRules.View()
	return nil
}

func (k securityGroupKind) Plan(p *reconcile.Plan) {
	d := k.desired
	if d.usesShared() && k.vpc.Shared == nil { // somebody has deleted it since this run saw to it
		p.Await(reconcile.Wait{Until: "the shared security group has been made"})
	}
	switch g := k.observed.securityGroup; {
	case d.usesOwnGroup() && g == nil:
		p.Add(k.securityGroupEditor().Create(d.cluster.VPC, "Clients of the load balancer of Service "+d.ofWhole().owner.Name, d.wholeTags()))
		k.planRules(p, &securitygroup.Group{}, d.ingress())
	case d.usesOwnGroup():
		k.planRules(p, g, d.ingress())
	case d.shared() && g != nil:
		k.planRules(p, g, nil)
	}
}

func (k securityGroupKind) planRules(p *reconcile.Plan, g *securitygroup.Group, wanted []securitygroup.Permission) {
	d, editor, admitted := k.desired, k.securityGroupEditor(), securitygroup.Permissions(g.Rules)
	mine := func(securitygroup.Rule) bool { return true }
	if d.shared() {
		wanted, mine = k.sharedRules(g, wanted)
	}
	add := slices.DeleteFunc(slices.Clone(wanted), func(w securitygroup.Permission) bool {
		return !p.Differs(w.Setting(editor.Label), "allowed", admitted.Has(w))
	})
	unwanted := admitted.Delete(wanted...)
	revoke := slices.DeleteFunc(slices.Clone(g.Rules), func(r securitygroup.Rule) bool {
		adopted := slices.Contains(d.Adoption.Rules, r.String()) || slices.Contains(k.whole.Adoption.Rules, r.String())
		return !unwanted.Has(r.Permission) || !r.Ours() && !adopted || !mine(r)
	})
	add, revoke = k.withoutDoubts(p, add, revoke)
	var ports []int32
	for _, w := range add {
		ports = append(ports, w.From)
	}
	for _, r := range revoke {
		p.Dropping(r.Setting(editor.Label))
	}
	if len(add)+len(revoke) > 0 {
		step := editor.EditRules(*g, securitygroup.Rules(add), revoke, d.tags())
		step.Essential = d.shared() // A port must not serve under the rules of its last holder.
		p.Add(k.changing(step, ports...))
	}
}

func (k securityGroupKind) PlanDelete(p *reconcile.Plan) {
	if g := k.observed.securityGroup; g != nil {
		p.Add(k.deleteSecurityGroup(g))
	}
}

func (s *stack) securityGroupEditor() securitygroup.Editor {
	name := cmp.Or(s.observed.securityGroup, &securitygroup.Group{Name: s.desired.securityGroupName()}).Name
	return securitygroup.Editor{EC2: s.aws.EC2, Label: name, Changed: func(g *securitygroup.Group) { s.observed.securityGroup = g }}
}

func (s *stack) deleteSecurityGroup(g *securitygroup.Group) reconcile.Step {
	holders := s.vpc.Groups.Holders(g)
	for _, lb := range sortedValues(s.account.balancers) {
		if slices.Contains(lb.securityGroups, g.ID) && s.desired.ofWhole().ownsNamed(lb.name, lb.tags) != keys.Ours {
			holders = append(holders, LoadBalancer.named(lb.name))
		}
	}
	return s.securityGroupEditor().Delete(g, holders)
}

// ingress returns the rules of the load balancer's own security group.
func (s Spec) ingress() []securitygroup.Permission {
	var all []securitygroup.Permission
	for _, source := range s.sources() {
		all = append(all, s.rulesFor(source)...)
	}
	return all
}

// sources returns the clients to admit, each once and with no ports yet.
func (s Spec) sources() []securitygroup.Permission {
	var all []securitygroup.Permission
	add := func(source securitygroup.Permission) {
		if !slices.Contains(all, source) {
			all = append(all, source)
		}
	}
	for _, cidr := range s.sourceRanges() {
		add(securitygroup.Permission{CIDR: cidr.Masked()})
	}
	for _, list := range s.Access.PrefixLists {
		add(securitygroup.Permission{PrefixList: list})
	}
	return all
}

// rulesFor returns the rules that admit one of the sources.
func (s Spec) rulesFor(source securitygroup.Permission) []securitygroup.Permission {
	var all []securitygroup.Permission
	admit := func(protocol securitygroup.Protocol, from, to int32) {
		source.Protocol, source.From, source.To = protocol, from, to
		all = append(all, source)
	}
	for _, p := range s.Ports {
		admit(p.ruleProtocol(), p.Number, p.Number)
	}
	// Without ICMP's "packet too big", a client behind a tunnel hangs on large replies.
	// https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/network_mtu.html#path_mtu_discovery
	switch {
	case s.Access.NoPathMTU || source.PrefixList != "":
	case isIPv4(source.CIDR):
		admit(securitygroup.ICMP, 3, 4)
	default:
		admit(securitygroup.ICMPv6, 2, -1)
	}
	return all
}

func (p Port) ruleProtocol() securitygroup.Protocol {
	return securitygroup.Protocol(strings.ToLower(string(p.Protocol)))
}

// nodePorts returns what the load balancer must reach on each node.
func (s Spec) nodePorts() []securitygroup.Permission {
	if s.podTargets() {
		return s.podPorts()
	}
	var all []securitygroup.Permission
	for _, p := range s.Ports {
		all = append(all, nodesg.NodePort(p.ruleProtocol(), p.NodePort))
	}
	for _, l := range s.listeners() {
		switch port, err := strconv.ParseInt(s.healthCheck(l).Port, 10, 32); {
		case err != nil: // the traffic port
		case int32(port) == s.HealthCheckNodePort:
			all = append(all, nodesg.NodePort(securitygroup.TCP, int32(port)))
		default:
			all = append(all, nodesg.CheckPort(int32(port)))
		}
	}
	return nodesg.Fold(all)
}
