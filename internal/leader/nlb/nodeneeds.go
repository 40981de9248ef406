package nlb

import (
	"net/netip"
	"slices"
	"strconv"

	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// nodeNeeds returns what an adopted load balancer must reach on the nodes, for the groups that
// it should have and for those that a listener has yet to leave.
func (s *stack) nodeNeeds() nodesg.Needs {
	d := s.desired
	var own []securitygroup.Permission // the ranges of its subnets
	for _, n := range s.account.subnets {
		if slices.ContainsFunc(d.subnets, func(m subnetMapping) bool { return m.subnet == n.id }) {
			for _, cidr := range append([]netip.Prefix{n.ipv4}, n.ipv6...) {
				own = append(own, securitygroup.Permission{CIDR: cidr})
			}
		}
	}
	needs := nodesg.Needs{Ranges: d.nodePorts(), Moving: s.draining()}
	for _, l := range d.listeners {
		traffic, check := d.portsOnNode(l)
		needs.Ports = slices.Concat(needs.Ports, traffic, check)
		groups := slices.Clone(l.groups)
		for _, g := range s.observed.groupsServing(l) {
			if groups = append(groups, g.groupType); !slices.Contains(l.groupNames, g.name) {
				needs.Moving = true
			}
		}
		for _, g := range groups {
			// Clients that are translated or not preserved come from the load balancer's addresses, as its checks do.
			fromItself, preserved := check, d.preserves(l, g)
			if !preserved || d.AddressType == DualStack && len(l.groups) == 1 {
				fromItself = slices.Concat(check, traffic)
			}
			needs.Checks = append(needs.Checks, admit(own, g.family, fromItself)...)
			if clients := admit(d.sources(), g.family, traffic); preserved {
				needs.Clients = append(needs.Clients, clients...)
			} else {
				needs.Idle = append(needs.Idle, clients...)
			}
		}
	}
	return needs
}

// portsOnNode returns the single ports to which l's clients and its health checks go.
func (s Spec) portsOnNode(l listenerSpec) (traffic, check []securitygroup.Permission) {
	for _, p := range s.Ports {
		if p.Number != l.port.Number {
			continue
		}
		numbers := []int32{p.NodePort}
		if s.podTargets() {
			numbers = append([]int32{p.TargetPort}, p.NamedPorts...)
		}
		for _, number := range slices.DeleteFunc(numbers, func(n int32) bool { return n == 0 }) {
			traffic, check = append(traffic, securitygroup.Port(p.ruleProtocol(), number)), append(check, securitygroup.Port(securitygroup.TCP, number))
		}
	}
	if port, err := strconv.ParseInt(s.healthCheck(l).Port, 10, 32); err == nil {
		check = []securitygroup.Permission{securitygroup.Port(securitygroup.TCP, int32(port))}
	}
	return traffic, check
}

// admit returns each of ports from each of the sources that may be of family.
func admit(sources []securitygroup.Permission, family lbsync.Family, ports []securitygroup.Permission) (all []securitygroup.Permission) {
	for _, source := range sources {
		for _, port := range ports {
			if port.CIDR, port.PrefixList = source.CIDR, source.PrefixList; source.PrefixList != "" || isIPv6(source.CIDR) == (family == lbsync.IPv6) {
				all = append(all, port)
			}
		}
	}
	return all
}
