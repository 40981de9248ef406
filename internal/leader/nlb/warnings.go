package nlb

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Warnings returns what will work less well than the user may think. s must have passed [Spec.Check].
func (s Spec) Warnings() []report.Warning {
	var warnings []report.Warning
	warn := func(applies func(listenerSpec) bool, reason, format string, args ...any) {
		if ports := s.portsWhere(applies); ports != "" {
			warnings = append(warnings, report.Warn(reason, "%s: %s", ports, fmt.Sprintf(format, args...)))
		}
	}
	warn(func(l listenerSpec) bool {
		c := s.healthCheck(l)
		return s.Local && l.port.proxied() && c.Protocol == TCP && c.Port == TrafficPort
	}, "HealthCheckLate",
		"kube-proxy cannot parse proxy protocol, so the health check is TCP on the node port, which under externalTrafficPolicy: Local sees a pod go only after it has exited; have the pods serve an HTTP check behind the header that fails when they start to shut down, and name it in %shealthcheck-path and %[1]shealthcheck-port",
		keys.AWSPrefix)
	warn(func(l listenerSpec) bool {
		c := s.healthCheck(l)
		return s.isKubeProxy(c.Port) && (c.Protocol == HTTPS || c.Protocol == HTTP && l.port.proxied())
	}, "HealthCheckMismatch",
		"every health check will fail, since kube-proxy's port speaks neither TLS nor proxy protocol; remove the %shealthcheck- annotations, or point them at a node port that the pods serve",
		keys.AWSPrefix)
	warn(func(l listenerSpec) bool {
		c := s.healthCheck(l)
		return s.Local && (c.Port == kubeProxyPort || s.isLocalCheck(c.Port) && c.Protocol == TCP)
	}, "HealthCheckMismatch",
		"the health check passes on nodes without a pod, which drop the traffic under externalTrafficPolicy: Local; remove %shealthcheck-protocol and %[1]shealthcheck-port",
		keys.AWSPrefix)
	warn(func(l listenerSpec) bool { return s.ClientIPAffinity && l.protocol == TLS }, "AffinityUnsupported",
		"AWS has no stickiness behind a TLS listener, so sessionAffinity: ClientIP holds only within each node; terminate TLS in the pods instead")
	warn(func(l listenerSpec) bool {
		named := slices.ContainsFunc(s.Ports, func(p Port) bool { return p.Number == l.port.Number && len(p.ListenerAttributes) > 0 })
		return named && !l.protocol.hasListenerAttributes()
	}, "AttributeIgnored",
		"%slistener-attributes is ignored, since AWS fixes the idle timeout of TLS and UDP listeners; remove it, and have the clients send keepalives",
		keys.AWSPrefix)
	if value, named := s.Attributes[denyGatewayTraffic]; named && s.AddressType == IPv4 {
		warnings = append(warnings, report.Warn("AttributeIgnored",
			"%s=%s is ignored, since AWS takes it only on a dualstack NLB and this one is ipv4; remove it from %sattributes", denyGatewayTraffic, value, keys.AWSPrefix))
	}
	if s.AddressType == IPv4 && len(s.Access.PrefixLists) == 0 && !slices.ContainsFunc(s.sourceRanges(), isIPv4) {
		warnings = append(warnings, report.Warn("NoClientAdmitted",
			"the source ranges are all IPv6 and the NLB is ipv4, so no client can reach it; add an IPv4 range, or set %sip-address-type to dualstack", keys.AWSPrefix))
	}
	return warnings
}

// Notes returns, as whole sentences, what is true of a sound load balancer and still surprises
// people. They call for no Event, and are too long for a condition. s must have passed [Spec.Check].
func (s Spec) Notes() []string {
	var notes []string
	for _, f := range []struct {
		targets lbsync.Family
		clients string
	}{{lbsync.IPv4, "IPv6"}, {lbsync.IPv6, "IPv4"}} {
		translated := s.portsWhere(func(l listenerSpec) bool {
			return s.AddressType == DualStack && len(l.groups) == 1 && l.groups[0].family == f.targets && !l.port.proxied()
		})
		if translated != "" {
			notes = append(notes, fmt.Sprintf(
				"On %s, %s clients appear as the NLB's private address, which an allow-list may trust; to see their own, use proxy protocol, or for TCP %s: both on a dual-stack Service.",
				translated, f.clients, keys.TargetIPFamily))
		}
	}
	notes = slices.Concat(notes, s.podNotes(), s.hairpinNotes())
	if s.AddressType == DualStack && len(s.Access.PrefixLists) == 0 && !slices.ContainsFunc(s.sourceRanges(), isIPv6) {
		notes = append(notes, "The source ranges are all IPv4, so no IPv6 client is admitted.")
	}
	return notes
}

// hairpinNotes advises turning preservation off only where AWS allows that, which is on no port that carries UDP.
func (s Spec) hairpinNotes() (notes []string) {
	note := func(cure string, protocols ...Protocol) {
		ports := s.portsWhere(func(l listenerSpec) bool {
			return s.Scheme == Internal && slices.Contains(protocols, l.protocol) && slices.ContainsFunc(l.groups, func(g groupType) bool { return s.preserves(l, g) })
		})
		if ports != "" {
			notes = append(notes, fmt.Sprintf(
				"On %s, a connection from a node hangs when it lands on that same node (hairpin); use the Service's cluster address from inside, %s.", ports, cure))
		}
	}
	annotation := keys.AWSPrefix + "target-group-attributes"
	if slices.ContainsFunc(s.Ports, func(p Port) bool { return p.Protocol == UDP }) {
		annotation += ".<port>"
	}
	note("or set "+attributes.PreserveClientIP+"=false in "+annotation, TCP, TLS)
	note("since AWS always preserves the clients of a port that carries UDP too", TCPUDP)
	return notes
}

func isIPv4(p netip.Prefix) bool { return p.Addr().Is4() }
func isIPv6(p netip.Prefix) bool { return p.Addr().Is6() }

// portsWhere returns "port 80", "ports 80, 443", or "" if no listener matches.
func (s Spec) portsWhere(matches func(listenerSpec) bool) string {
	var numbers []string
	for _, l := range s.listeners() {
		if matches(l) {
			numbers = append(numbers, fmt.Sprint(l.port.Number))
		}
	}
	switch len(numbers) {
	case 0:
		return ""
	case 1:
		return "port " + numbers[0]
	}
	return "ports " + strings.Join(numbers, ", ")
}

// zoneWarnings tells of nodes that the load balancer cannot reach. It names no
// node, so that it stays the same Event as they come and go.
func zoneWarnings(subnets []subnetMapping, nodes []lbsync.Instance) []report.Warning {
	unserved := map[string]bool{}
	for _, n := range nodes {
		if n.Zone != "" && !slices.ContainsFunc(subnets, func(m subnetMapping) bool { return m.zone == n.Zone }) {
			unserved[n.Zone] = true
		}
	}
	if len(unserved) == 0 {
		return nil
	}
	return []report.Warning{report.Warn("ZoneNotServed",
		"the NLB has no subnet in %s, so the nodes there get no traffic from it; tag a subnet there for discovery, or add one to %ssubnets",
		strings.Join(slices.Sorted(maps.Keys(unserved)), ", "), keys.AWSPrefix)}
}
