package nlb

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// takeBaseline fills the Candidate's Adoption with the live values.
func (c *Candidate) takeBaseline() {
	a, have, lb := &c.Adoption, c.stack.observed, c.stack.observed.loadBalancer()
	a.Scheme, a.AddressType, a.SourceNAT = lb.scheme, lb.addressType, lb.sourceNAT
	a.Tags, a.Ports = slices.Sorted(maps.Keys(lb.tags)), map[int32]AdoptedPort{}
	var listenerPorts, nodePorts []int32
	for _, l := range have.listeners() {
		if !l.ours {
			continue
		}
		g := have.groups[l.group]
		if a.Family = g.family; g.target != usualTarget(g.family) {
			a.TargetType = g.target
		}
		if l.protocol == TLS {
			a.TLS = TLSConfig{Policy: l.tls.policy, ALPN: l.tls.alpn, Backend: g.protocol == TLS}
		}
		a.Ports[l.port] = adoptedPort(g, c.attributes[g.name])
		listenerPorts, nodePorts = append(listenerPorts, l.port), append(nodePorts, g.port)
	}
	c.takeAccess(listenerPorts, nodePorts)
}

func adoptedPort(g *targetGroup, live map[string]string) AdoptedPort {
	p := AdoptedPort{Check: g.check, UDP: g.protocol == UDP, Proxied: live[attributes.ProxyProtocol] == "true", Attributes: map[string]string{}}
	for key, usual := range map[string]string{attributes.ProxyProtocol: "false", attributes.DeregistrationDelay: "300"} {
		if value := live[key]; value != "" && value != usual {
			p.Attributes[key] = value
		}
	}
	// AWS's default for this one depends on the type of the group, and the agent's on the traffic policy.
	if value := live[attributes.PreserveClientIP]; value == "false" || value == "true" && g.target != lbsync.Instances && !g.protocol.carriesUDP() {
		p.Attributes[attributes.PreserveClientIP] = value
	}
	return p
}

func (c *Candidate) takeAccess(listenerPorts, nodePorts []int32) {
	a, have, vpc := &c.Adoption, c.stack.observed, c.stack.vpc
	lb := have.loadBalancer()
	checked := slices.Clone(nodePorts)
	for _, g := range have.groups {
		if port, err := strconv.ParseInt(g.check.Port, 10, 32); err == nil {
			checked = append(checked, int32(port))
		}
	}
	var hasRules bool
	a.NodeRules, hasRules = vpc.FindInherited(a.Peer, lb.name, lb.securityGroups, slices.Compact(slices.Sorted(slices.Values(checked))))
	a.NoSecurityGroups = len(lb.securityGroups) == 0
	// The shared group is there if the agent has adopted this load balancer before, and was then told to keep the nodes' rules.
	a.Access = Access{NoNodeRules: !hasRules && (vpc.Shared == nil || !slices.Contains(lb.securityGroups, vpc.Shared.ID)), PrivateLinkExempt: lb.privateLinkExempt}

	var sources []securitygroup.Permission
	switch own := have.securityGroup; {
	case own != nil:
		admitted := securitygroup.Permissions(own.Rules)
		sources = admittedOnAll(admitted.UnsortedList(), listenerPorts)
		a.Access.NoPathMTU = slices.ContainsFunc(sources, func(source securitygroup.Permission) bool { return !admitted.HasAll(Spec{}.rulesFor(source)...) })
	case a.NoSecurityGroups:
		sources = admittedOnAll(vpc.Admitted(a.NodeRules), nodePorts)
	default:
		a.Access.SecurityGroups = slices.DeleteFunc(slices.Clone(lb.securityGroups), func(id string) bool {
			return len(lb.securityGroups) > 1 && (id == a.NodeRules.Source || vpc.Shared != nil && id == vpc.Shared.ID)
		})
	}
	for _, source := range sources {
		if source.CIDR.IsValid() {
			a.Access.SourceRanges = append(a.Access.SourceRanges, source.CIDR)
		} else {
			a.Access.PrefixLists = append(a.Access.PrefixLists, source.PrefixList)
		}
	}
	slices.SortFunc(a.Access.SourceRanges, netip.Prefix.Compare)
	slices.Sort(a.Access.PrefixLists)
	if !a.Spec().Restricted() {
		a.Access.SourceRanges, a.Access.PrefixLists = nil, nil // so that IPv6 clients are admitted too once it is dual-stack
	}
}

// admittedOnAll returns the ranges and prefix lists that have a rule for each of ports.
func admittedOnAll(rules []securitygroup.Permission, ports []int32) (sources []securitygroup.Permission) {
	for _, r := range rules {
		source := securitygroup.Permission{CIDR: r.CIDR, PrefixList: r.PrefixList}
		lacks := func(port int32) bool {
			return !slices.ContainsFunc(rules, func(r securitygroup.Permission) bool {
				return r.CIDR == source.CIDR && r.PrefixList == source.PrefixList && r.From == port && r.To == port
			})
		}
		if r.Group == "" && !slices.Contains(sources, source) && !slices.ContainsFunc(ports, lacks) {
			sources = append(sources, source)
		}
	}
	return sources
}

// Under tells the Candidate of the Service's traffic policy, for which its health checks were made.
func (c *Candidate) Under(local bool, healthCheckNodePort int32) {
	for number, p := range c.Adoption.Ports {
		if p.Local = local; p.Check.Port == strconv.Itoa(int(healthCheckNodePort)) {
			p.Check.Port = "" // A Service that is made again gets another.
		}
		c.Adoption.Ports[number] = p
	}
}

// Settle returns the Adoption to record. spec is the Service's under the Candidate's Adoption,
// and named is the same with no adoption. What the Service names is left out of the live values,
// so that removing an annotation undoes it, as on any load balancer.
func (c *Candidate) Settle(spec, named Spec) Adoption {
	a := c.Adoption
	if own := c.stack.observed.securityGroup; own != nil {
		for _, rule := range spec.ingress() {
			a.Rules = append(a.Rules, rule.String())
		}
	}
	if len(named.Access.SourceRanges) > 0 {
		a.Access.SourceRanges = nil
	}
	if len(named.Access.PrefixLists) > 0 {
		a.Access.PrefixLists = nil
	}
	if len(named.Access.SecurityGroups) > 0 {
		a.Access.SecurityGroups = nil
	}
	a.Ports = maps.Clone(a.Ports)
	for _, port := range spec.Ports {
		if p, adopted := a.Ports[port.Number]; adopted {
			p.Attributes = maps.Clone(p.Attributes)
			// A load balancer with no security group must remember that its clients were hidden before.
			maps.DeleteFunc(p.Attributes, func(key, _ string) bool {
				return port.Attributes[key] != "" && (key != attributes.PreserveClientIP || !a.NoSecurityGroups)
			})
			a.Ports[port.Number] = p
		}
	}
	a.Tags = slices.DeleteFunc(slices.Clone(a.Tags), keys.IsOwnershipTag)
	return a
}
