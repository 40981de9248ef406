package nlb

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"strings"
	"testing"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/google/go-cmp/cmp"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

var prod = keys.Cluster{Name: "prod", UID: "uid", VPC: "vpc"}

// situation is all that a plan is made from.
type situation struct {
	want      *desired
	have      *observed
	vpc       nodesg.View
	drainedAt map[string]time.Time
	contested map[drift.Setting]bool
	bind      BindGroups
}

// steps returns what all kinds plan.
func (s situation) steps() []reconcile.Step {
	s.vpc.Shared = &securitygroup.Group{ID: "sg-shared"}
	all := &stack{aws: &awsapi.Clients{}, desired: s.want, observed: s.have, account: &survey{}, cache: &ownerCache{drainedAt: s.drainedAt}, vpc: s.vpc, bind: s.bind}
	p := reconcile.Plan{Judge: func(setting drift.Setting, _ string, right bool) bool { return !right && !s.contested[setting] }}
	for _, kind := range all.kinds() {
		kind.Plan(&p)
	}
	return p.Steps
}

func desiredOf(spec Spec) *desired {
	d := newDesired(spec, prod)
	d.name, d.subnets = "lb", []subnetMapping{{subnet: "subnet-1"}}
	return d
}

// built returns what a finished sync of d leaves, with every target healthy.
func built(d *desired) *observed {
	own := &securitygroup.Group{ID: "sg-own", Name: d.securityGroupName(), Tags: d.tags()}
	for i, p := range d.ingress() {
		own.Rules = append(own.Rules, securitygroup.Rule{Permission: p, ID: fmt.Sprint("sgr-", i)})
	}
	lb := &loadBalancer{
		name: d.name, status: elbtypes.LoadBalancerStateEnumActive, tags: d.tags(), listeners: map[int32]*listener{},
		placement: placement{addressType: d.AddressType, subnets: d.subnets}, attachedGroups: attachedGroups{securityGroups: []string{"sg-own", "sg-shared"}},
		attributes: merged(loadBalancerDefaults(d.Scheme), d.Attributes),
	}
	have := &observed{balancers: []*loadBalancer{lb}, securityGroup: own, groups: map[string]*targetGroup{}}
	for _, l := range d.listeners {
		groups := l.groupNames
		for i, name := range groups {
			have.groups[name] = &targetGroup{name: name, groupType: l.groups[i], check: d.healthCheck(l), tags: d.tags(), health: &health{targets: 2, healthy: 2}}
		}
		made := &listener{arn: "arn", port: l.port.Number, listenerConfig: d.listenerConfig(l, groups[0]), tags: d.tags(), ours: true}
		if len(groups) > 1 {
			made.rule = &listenerRule{group: groups[1]}
		}
		lb.listeners[made.port] = made
		lb.sourceNAT = lb.sourceNAT || d.AddressType == DualStack && l.protocol.carriesUDP()
	}
	return have
}

// warming gives the wanted groups that are new a temporary listener, and the health h.
func warming(h health) func(*situation) {
	return func(s *situation) {
		port := int32(65535)
		for _, g := range sortedValues(built(s.want).groups) {
			if s.have.groups[g.name] == nil {
				g.health, s.have.groups[g.name] = &h, g
				s.have.loadBalancer().listeners[port] = &listener{arn: "arn", port: port, listenerConfig: listenerConfig{protocol: g.protocol, group: g.name}, ours: true}
				port--
			}
		}
	}
}

// describe shows a plan with a group's groupType in place of its name.
func describe(steps []reconcile.Step, specs ...*desired) string {
	var aliases []string
	for _, d := range specs {
		aliases = append(aliases, d.securityGroupName(), "own")
		for _, l := range d.listeners {
			for i, name := range l.groupNames {
				aliases = append(aliases, name, fmt.Sprintf("%d/%s/%s/%s", l.port.Number, l.groups[i].protocol, l.groups[i].target, l.groups[i].family))
			}
		}
	}
	var lines []string
	for _, s := range steps {
		line := fmt.Sprintf("%s %s", s.Op, s.Resource)
		switch {
		case s.Internal:
			continue
		case strings.HasPrefix(line, "create target group"), strings.HasPrefix(line, "create load balancer"):
		default:
			line = strings.TrimSuffix(line+": "+s.Detail, ": ")
		}
		if s.After != (reconcile.Wait{}) {
			line = "(" + line + ")"
		}
		lines = append(lines, line)
	}
	return strings.NewReplacer(aliases...).Replace(strings.Join(lines, "\n"))
}

// In want, a step that must wait is in parentheses.
func TestPlanSync(t *testing.T) {
	tags := func(m map[string]string) edit { return func(s *Spec) { s.Tags = m } }
	attrs := func(m map[string]string) edit { return func(s *Spec) { s.Attributes = m } }
	ipv6Targets := func(s *Spec) { both(s); s.TargetFamilies = s.TargetFamilies[1:] }
	healthy, pending, failing := health{targets: 2, healthy: 1}, health{targets: 2, healthy: 1, pending: 1}, health{targets: 2}
	const oldGroup = "80/TCP/instance/ipv4"

	for name, tc := range map[string]struct {
		from, to Spec
		then     []func(*situation)
		want     string
	}{
		"nothing differs": {from: web(both, overTLS, local), to: web(both, overTLS, local)},
		"a new node port": {from: web(), to: web(func(s *Spec) { s.Ports[0].NodePort++ })},
		"from nothing": {from: web(), to: web(dualStackNLB), then: []func(*situation){func(s *situation) { s.have = &observed{} }}, want: `
			create security group own
			update security group own: add tcp 80 from 0.0.0.0/0, add icmp type 3 from 0.0.0.0/0, add tcp 80 from ::/0, add icmpv6 type 2 from ::/0
			create load balancer lb
			create target group 80/TCP/instance/ipv4
			create listener TCP:80: TCP to 80/TCP/instance/ipv4`},
		"a port replaces another": {from: web(), to: web(func(s *Spec) { s.Ports[0].Number = 81 }), want: `
			update security group own: add tcp 81 from 0.0.0.0/0, remove tcp 80 from 0.0.0.0/0
			create target group 81/TCP/instance/ipv4
			create listener TCP:81: TCP to 81/TCP/instance/ipv4
			delete listener TCP:80
			(delete target group 80/TCP/instance/ipv4)`},
		"another traffic policy": {from: web(), to: web(local), want: `
			update target group 80/TCP/instance/ipv4: health check HTTP 31000/healthz for 200-399 every 10 s, timeout 5 s, 2 to pass, 2 to fail`},
		"IPv4 ranges do not open IPv6": {from: web(ranges("10.0.0.0/8")), to: web(ranges("10.0.0.0/8"), dualStackNLB), want: `
			update load balancer: address type dualstack`},
		"no switch while provisioning": {from: web(ranges("10.0.0.0/8")), to: web(ranges("10.0.0.0/8"), dualStackNLB),
			then: []func(*situation){func(s *situation) { s.have.loadBalancer().status = elbtypes.LoadBalancerStateEnumProvisioning }},
			want: `(update load balancer: address type dualstack)`},

		"a new target type is warmed first": {from: web(), to: web(nodeIPs), want: `
			create target group 80/TCP/node-ip/ipv4
			create listener TCP:65535: TCP to 80/TCP/node-ip/ipv4, only to start its health checks
			(update listener TCP:80: TCP to 80/TCP/node-ip/ipv4)
			(delete target group 80/TCP/instance/ipv4)`},
		"on a port that nothing admits": {from: web(), to: web(nodeIPs), then: []func(*situation){func(s *situation) {
			s.vpc.Groups = securitygroup.Groups{"sg-own": {Rules: []securitygroup.Rule{{Permission: securitygroup.Permission{Protocol: securitygroup.UDP, From: 60000, To: 65535}}}}}
		}}, want: `
			create target group 80/TCP/node-ip/ipv4
			create listener TCP:59999: TCP to 80/TCP/node-ip/ipv4, only to start its health checks
			(update listener TCP:80: TCP to 80/TCP/node-ip/ipv4)
			(delete target group 80/TCP/instance/ipv4)`},
		"no move while a target is pending": {from: web(), to: web(nodeIPs), then: []func(*situation){warming(pending)}, want: `
			(update listener TCP:80: TCP to 80/TCP/node-ip/ipv4)
			(delete listener TCP:65535)
			(delete target group 80/TCP/instance/ipv4)`},
		"no move to a failing group": {from: web(), to: web(nodeIPs), then: []func(*situation){warming(failing)}, want: `
			(update listener TCP:80: TCP to 80/TCP/node-ip/ipv4)
			(delete listener TCP:65535)
			(delete target group 80/TCP/instance/ipv4)`},
		"unless the old one fails too": {from: web(), to: web(nodeIPs), then: []func(*situation){func(s *situation) {
			for _, g := range s.have.groups {
				g.health = &failing
			}
		}, warming(failing)}, want: `
			update listener TCP:80: TCP to 80/TCP/node-ip/ipv4
			(delete listener TCP:65535)
			(delete target group 80/TCP/instance/ipv4)`},
		"an old group that reads as empty may have its first target by now": {from: web(), to: web(nodeIPs), then: []func(*situation){func(s *situation) {
			for _, g := range s.have.groups {
				g.health = &health{}
			}
		}, warming(health{})}, want: `
			(update listener TCP:80: TCP to 80/TCP/node-ip/ipv4)
			(delete listener TCP:65535)
			(delete target group 80/TCP/instance/ipv4)`},
		"the move": {from: web(), to: web(nodeIPs), then: []func(*situation){warming(healthy)}, want: `
			update listener TCP:80: TCP to 80/TCP/node-ip/ipv4
			(delete listener TCP:65535)
			(delete target group 80/TCP/instance/ipv4)`},
		"a drained group goes": {from: web(nodeIPs), to: web(nodeIPs), then: []func(*situation){func(s *situation) {
			s.have.groups[oldGroup], s.drainedAt = &targetGroup{arn: "old", name: oldGroup}, map[string]time.Time{"old": time.Now()}
		}}, want: `delete target group 80/TCP/instance/ipv4`},
		"TLS needs no new group": {from: web(), to: web(overTLS), want: `
			update listener TLS:80: TLS to 80/TCP/instance/ipv4 with cert-a, policy ELBSecurityPolicy-TLS13-1-2-2021-06, ALPN None`},

		"to both: the rule before the default": {from: web(ipv6Targets), to: web(both), then: []func(*situation){warming(healthy)}, want: `
			create rule on port 80: IPv6 clients to 80/TCP/node-ip/ipv6
			update listener TCP:80: TCP to 80/TCP/instance/ipv4
			(delete listener TCP:65535)`},
		"from both: the default before the rule": {from: web(both), to: web(ipv6Targets), want: `
			update listener TCP:80: TCP to 80/TCP/node-ip/ipv6
			(delete rule on port 80)
			(delete target group 80/TCP/instance/ipv4)`},
		"to ipv4 only once off IPv6 targets": {from: web(both, ranges("10.0.0.0/8")), to: web(ranges("10.0.0.0/8")), want: `
			(update load balancer: address type ipv4)
			delete rule on port 80
			(delete target group 80/TCP/node-ip/ipv6)`},
		"UDP joins a dual-stack port with a new listener": {from: web(ipv6Targets, ranges("::/0")), to: web(ipv6Targets, ranges("::/0"), port(80, UDP, 30080)),
			then: []func(*situation){warming(healthy), func(s *situation) { s.have.loadBalancer().sourceNAT = true }}, want: `
			update security group own: add udp 80 from ::/0
			delete listener TCP:80
			(create listener TCP_UDP:80: TCP_UDP to 80/TCP_UDP/node-ip/ipv6)
			(delete listener TCP_UDP:65535)
			(delete target group 80/TCP/node-ip/ipv6)`},
		"UDP cannot live through a switch": {from: web(overUDP, ranges("10.0.0.0/8")), to: web(overUDP, ranges("10.0.0.0/8"), dualStackNLB, dualStackService), want: `
			create target group 80/UDP/node-ip/ipv6
			delete listener UDP:80
			update load balancer: dualstack in subnet-1, with source NAT prefixes
			(create listener UDP:65535: UDP to 80/UDP/node-ip/ipv6, only to start its health checks)
			(update listener UDP:80: UDP to 80/UDP/node-ip/ipv6)
			(delete target group 80/UDP/instance/ipv4)`},

		"what others added stays": {from: web(), to: web(), then: []func(*situation){func(s *situation) {
			lb := s.have.loadBalancer()
			lb.tags["theirs"], lb.attributes[deletionProtection] = "x", "true"
			lb.securityGroups = append(lb.securityGroups, "sg-theirs")
			lb.listeners[22] = &listener{port: 22, listenerConfig: listenerConfig{protocol: TCP, group: "theirs"}}
			theirs := securitygroup.Permission{Protocol: securitygroup.TCP, From: 22, To: 22, CIDR: netip.MustParsePrefix("10.0.0.0/8")}
			s.have.securityGroup.Rules = append(s.have.securityGroup.Rules, securitygroup.Rule{Permission: theirs})
		}}},
		"what is no longer named is undone": {from: web(tags(map[string]string{"a": "1"}), attrs(map[string]string{deletionProtection: "true"})), to: web(), want: `
			update load balancer: deletion_protection.enabled=false
			update security group own: untag a
			update load balancer lb: untag a
			update target group 80/TCP/instance/ipv4: untag a
			update listener 80 of lb: untag a`},
		"one contested setting is left alone": {from: web(), to: web(attrs(map[string]string{"a": "1", "b": "2"})), then: []func(*situation){func(s *situation) {
			s.contested = map[drift.Setting]bool{{Kind: drift.LoadBalancer, Resource: "load balancer lb", Name: "a"}: true}
		}}, want: `update load balancer: b=2`},
		"own groups replace ours": {from: web(), to: web(func(s *Spec) { s.Access.SecurityGroups = []string{"sg-user"} }),
			then: []func(*situation){func(s *situation) { s.want.namedGroups = []string{"sg-user"} }}, want: `
			update load balancer: security groups sg-shared, sg-user
			(delete security group own)`},
	} {
		t.Run(name, func(t *testing.T) {
			before := desiredOf(tc.from)
			s := situation{want: desiredOf(tc.to), have: built(before)}
			s.want.recorded = before.record(s.have)
			for _, f := range tc.then {
				f(&s)
			}
			got := describe(s.steps(), before, s.want)
			if diff := cmp.Diff(strings.ReplaceAll(strings.TrimSpace(tc.want), "\t", ""), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOldGroupKeepsItsMembersUntilTheMove(t *testing.T) {
	want, have := desiredOf(web(nodeIPs)), built(desiredOf(web()))
	maps.Copy(have.groups, built(want).groups)
	filled := func() (types []lbsync.TargetType) {
		bind := func(_ context.Context, groups []Group) error {
			for _, g := range groups {
				types = append(types, g.Group.Type)
			}
			return nil
		}
		for _, s := range (situation{want: want, have: have, bind: bind}).steps() {
			if s.Internal {
				_ = s.Do(t.Context())
			}
		}
		return types
	}
	if diff := cmp.Diff([]lbsync.TargetType{lbsync.NodeIPs, lbsync.Instances}, filled()); diff != "" {
		t.Errorf("before the move: %s", diff)
	}
	have.loadBalancer().listeners = built(want).loadBalancer().listeners
	if diff := cmp.Diff([]lbsync.TargetType{lbsync.NodeIPs}, filled()); diff != "" {
		t.Errorf("after the move: %s", diff)
	}
}
