package nlb

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Adoption is how a load balancer was when it was taken from another controller. Its values stand
// in for the agent's defaults, so an adopted load balancer takes the same path as any other.
// It is stored in the owner's [Record], and the zero value means that nothing was adopted.
type Adoption struct {
	// Peer made the load balancer. With [keys.NoPeer] there was none to adopt, and only Freed is set.
	Peer keys.Peer `json:"peer"`
	// These are ours while they have the peer's tags, even before they have the agent's.
	LoadBalancer  string   `json:"loadBalancer,omitempty"`
	Groups        []string `json:"groups,omitempty"`
	SecurityGroup string   `json:"securityGroup,omitempty"` // an ID
	// Rules are the peer's rules in that group, which have no tags.
	Rules []string `json:"rules,omitempty"`
	// NoSecurityGroups is true of a load balancer that was made without any, and so can never have one.
	NoSecurityGroups bool             `json:"noSecurityGroups,omitempty"`
	NodeRules        nodesg.Inherited `json:"nodeRules,omitzero"`

	Scheme      Scheme                `json:"scheme,omitempty"`
	AddressType AddressType           `json:"addressType,omitempty"`
	SourceNAT   bool                  `json:"sourceNAT,omitempty"`
	Family      lbsync.Family         `json:"family,omitempty"`
	TargetType  lbsync.TargetType     `json:"targetType,omitempty"`
	TLS         TLSConfig             `json:"tls,omitzero"`
	Access      Access                `json:"access,omitzero"`
	Ports       map[int32]AdoptedPort `json:"ports,omitempty"`
	// Tags are the keys that the load balancer had, and that no default tag changes.
	Tags []string `json:"tags,omitempty"`

	// The rest is stored for the caller.

	// Dormant holds the annotations and fields that had no effect, with a hash of each one's value.
	Dormant map[string]string `json:"dormant,omitempty"`
	// Freed holds, for each peer whose finalizer has been taken off, the UID of the Service.
	Freed map[keys.Peer]string `json:"freed,omitempty"`
	// KeepsHostname is set if the Service's status named the load balancer beside an accelerator.
	KeepsHostname bool `json:"keepsHostname,omitempty"`
}

// AdoptedPort is how one listener's target group was.
type AdoptedPort struct {
	// Check has no Port if that was the Service's healthCheckNodePort. What it asks for fits only
	// the traffic policy, the protocol and the proxy protocol that it was made for.
	Check   HealthCheck `json:"check"`
	Local   bool        `json:"local,omitempty"`
	UDP     bool        `json:"udp,omitempty"`
	Proxied bool        `json:"proxied,omitempty"`
	// Attributes are those that traffic depends on, and that a new group for the port must get too.
	Attributes map[string]string `json:"attributes,omitempty"`
}

// Spec returns the Spec of a Service with no annotation at all.
func (a Adoption) Spec() Spec {
	return Spec{Adoption: a, Scheme: a.Scheme, AddressType: a.AddressType, SourceNAT: a.SourceNAT, TargetType: a.TargetType, TLS: a.TLS, Access: a.Access}
}

// Kept describes the live values that a load balancer of the agent's making would not have.
func (a Adoption) Kept() (kept []string) {
	if a.LoadBalancer == "" {
		return nil
	}
	kept = append(kept, fmt.Sprintf("its scheme, %s, its subnets and its attributes", a.Scheme))
	if a.NoSecurityGroups {
		kept = append(kept, "no security group: the nodes' rules say who may connect")
	}
	if a.TLS.Policy != "" && a.TLS.Policy != defaultTLSPolicy {
		kept = append(kept, "the TLS policy "+a.TLS.Policy)
	}
	for _, number := range slices.Sorted(maps.Keys(a.Ports)) {
		check := a.Ports[number].Check
		check.Port = cmp.Or(check.Port, "healthCheckNodePort")
		kept = append(kept, onPort("the health check", number)+": "+check.String())
	}
	return kept
}

// check returns named, the health check that the Service names for l, with the live values for the rest.
func (a Adoption) check(named HealthCheck, l listenerSpec, s Spec) HealthCheck {
	was, adopted := a.Ports[l.port.Number]
	if !adopted {
		return named
	}
	c, live := named, was.Check
	live.Port = cmp.Or(live.Port, fmt.Sprint(s.HealthCheckNodePort))
	fits := was.Local == s.Local && was.UDP == (l.protocol == UDP) && was.Proxied == l.port.proxied() && (s.TargetType == lbsync.PodIPs) == (a.TargetType == lbsync.PodIPs)
	if fits && cmp.Or(c.Protocol, live.Protocol) == live.Protocol && cmp.Or(c.Port, live.Port) == live.Port {
		c.Protocol, c.Port = live.Protocol, live.Port
		c.Path, c.SuccessCodes = cmp.Or(c.Path, live.Path), cmp.Or(c.SuccessCodes, live.SuccessCodes)
	}
	if cmp.Or(c.TimeoutSeconds, live.TimeoutSeconds) <= cmp.Or(c.IntervalSeconds, live.IntervalSeconds) {
		c.IntervalSeconds, c.TimeoutSeconds = cmp.Or(c.IntervalSeconds, live.IntervalSeconds), cmp.Or(c.TimeoutSeconds, live.TimeoutSeconds)
	}
	c.HealthyThreshold, c.UnhealthyThreshold = cmp.Or(c.HealthyThreshold, live.HealthyThreshold), cmp.Or(c.UnhealthyThreshold, live.UnhealthyThreshold)
	return c
}

// attributes returns those that the Service names for l, over the live ones.
func (a Adoption) attributes(l listenerSpec) map[string]string {
	live := maps.Clone(a.Ports[l.port.Number].Attributes)
	if len(live) == 0 {
		return l.port.Attributes
	}
	if l.protocol.carriesUDP() {
		delete(live, attributes.PreserveClientIP)
	}
	return merged(live, l.port.Attributes)
}

// checkAdopted refuses what the security groups of an adopted load balancer, or the lack of any, rule out.
func (s Spec) checkAdopted() error {
	a, access := s.Adoption, s.Access
	const replace = "or make a second Service of the class " + keys.LoadBalancerClass + ", move the clients to it, and delete this one"
	switch {
	case len(access.SecurityGroups) > 0 && a.SecurityGroup != "" && a.SecurityGroup == a.NodeRules.Source:
		return unsupported("%ssecurity-groups would replace security group %s, by which the nodes admit the adopted NLB; use %[1]sextra-security-groups, %[3]s",
			keys.AWSPrefix, a.SecurityGroup, replace)
	case !a.NoSecurityGroups:
		return nil
	case len(access.SecurityGroups)+len(access.ExtraSecurityGroups) > 0 || access.PrivateLinkExempt:
		return unsupported("the adopted NLB was made without a security group, and AWS cannot add one; remove %ssecurity-groups, %[1]sextra-security-groups and %[1]sinbound-sg-rules-on-private-link-traffic, %s",
			keys.AWSPrefix, replace)
	case !s.Restricted():
		return nil
	case s.shared() && s.podTargets():
		return unsupported("%s has no security group, so source ranges are rules on the pods' ports, which another Service's rules would open; use node targets, %s", s.Share.Owner, replace)
	case access.NoNodeRules && !a.Access.NoNodeRules, access.NoNodeRules && !slices.Equal(access.SourceRanges, a.Access.SourceRanges) && len(a.NodeRules.Name) == 0:
		return unsupported("the adopted NLB has no security group, so only the nodes' rules can hold its source ranges; remove %smanage-backend-security-group-rules, or the ranges", keys.AWSPrefix)
	}
	const bypass = "the adopted NLB has no security group, so its source ranges are rules on the nodes, and %s would arrive there from the NLB's own address and bypass them; %s, " + replace
	if s.AddressType == DualStack && a.AddressType != DualStack {
		return unsupported(bypass, "on a dualstack NLB, translated clients", "set "+keys.AWSPrefix+"ip-address-type to ipv4, or admit every client of both families")
	}
	hides := func(l listenerSpec) bool {
		hidBefore := a.Ports[l.port.Number].Attributes[attributes.PreserveClientIP] == "false" || a.TargetType == lbsync.PodIPs
		return !hidBefore && !s.preserves(l, l.groups[0])
	}
	if ports := s.portsWhere(hides); ports != "" {
		return unsupported(bypass, "the clients of "+ports, "set "+attributes.PreserveClientIP+"=true in "+keys.AWSPrefix+"target-group-attributes")
	}
	return nil
}
