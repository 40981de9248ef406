package nlb

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// defaultTLSPolicy is AWS's recommended one; the API's own default still allows TLS 1.0.
const defaultTLSPolicy = "ELBSecurityPolicy-TLS13-1-2-2021-06"

// listenerSpec is one listener that a Spec asks for.
type listenerSpec struct {
	// port is the Service's; of a TCP and UDP pair, the TCP one with the attributes of both.
	port     Port
	protocol Protocol
	// groups holds the group of the default action, then that of the rule for IPv6 clients, if any.
	groups []groupType
	// groupNames holds the name of each of groups. It is set only in a [desired].
	groupNames []string
}

// groupType is all that is fixed for the life of a target group. Another type needs another group.
type groupType struct {
	protocol Protocol
	target   lbsync.TargetType
	family   lbsync.Family
}

// tlsConfig is how a listener terminates TLS; it is zero for one that does not.
type tlsConfig struct{ certificate, policy, alpn string }

func (p Protocol) carriesUDP() bool { return p == UDP || p == TCPUDP }

// hasListenerAttributes is false where the only one, the idle timeout, is fixed.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/update-idle-timeout.html
func (p Protocol) hasListenerAttributes() bool { return p == TCP || p == TCPUDP }

func (p Port) proxied() bool { return p.Attributes[attributes.ProxyProtocol] == "true" }

// nextGroups returns the groups that the clients of either family are to move to, if l's listener exists.
func (l listenerSpec) nextGroups(have *observed) (next []string) {
	current := have.listener(l.port.Number)
	if current == nil || !current.ours && !current.incoming {
		return nil
	}
	// The first group has the IPv4 clients, and the last the IPv6 ones.
	from, to := current.groups(), l.groupNames
	if from[0] != to[0] {
		next = append(next, to[0])
	}
	if last := to[len(to)-1]; from[len(from)-1] != last {
		next = append(next, last)
	}
	return slices.Compact(next)
}

// listeners returns one listener for each port number, in order.
func (s Spec) listeners() []listenerSpec {
	ports := slices.SortedFunc(slices.Values(s.Ports), func(a, b Port) int {
		return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(a.Protocol, b.Protocol))
	})
	var all []listenerSpec
	for _, p := range ports {
		switch last := len(all) - 1; {
		case last >= 0 && all[last].port.Number == p.Number:
			tcp := &all[last].port
			tcp.Attributes = merged(p.Attributes, tcp.Attributes)
			tcp.ListenerAttributes = merged(p.ListenerAttributes, tcp.ListenerAttributes)
			all[last].protocol = TCPUDP
		case p.TLS:
			all = append(all, listenerSpec{port: p, protocol: TLS})
		default:
			all = append(all, listenerSpec{port: p, protocol: p.Protocol})
		}
	}
	for i := range all {
		all[i].groups, all[i].port.Attributes = s.groupTypes(all[i].protocol), s.Adoption.attributes(all[i])
		if !all[i].protocol.hasListenerAttributes() {
			all[i].port.ListenerAttributes = nil
		}
	}
	return all
}

func (s Spec) groupTypes(listener Protocol) []groupType {
	protocol := listener
	if listener == TLS && !s.TLS.Backend {
		protocol = TCP
	}
	var families []lbsync.Family
	switch {
	case len(s.TargetFamilies) > 0:
		families = slices.Sorted(slices.Values(s.TargetFamilies))
	case s.AddressType == IPv4:
		families = []lbsync.Family{lbsync.IPv4}
	case listener.carriesUDP():
		families = []lbsync.Family{lbsync.IPv6}
	case slices.Contains(s.Families, s.Adoption.Family):
		families = []lbsync.Family{s.Adoption.Family}
	default:
		families = s.Families[:1]
	}
	var groupTypes []groupType
	for _, f := range families {
		groupTypes = append(groupTypes, groupType{protocol: protocol, target: cmp.Or(s.TargetType, usualTarget(f)), family: f})
	}
	return groupTypes
}

// usualTarget avoids an IPv6 group of instances, which needs a primary IPv6 address on each, and that cannot be undone.
func usualTarget(f lbsync.Family) lbsync.TargetType {
	if f == lbsync.IPv6 {
		return lbsync.NodeIPs
	}
	return lbsync.Instances
}

func (s Spec) tlsConfig(l listenerSpec) tlsConfig {
	if l.protocol != TLS {
		return tlsConfig{}
	}
	return tlsConfig{
		certificate: s.TLS.Certificates[0],
		policy:      cmp.Or(s.TLS.Policy, defaultTLSPolicy),
		alpn:        cmp.Or(s.TLS.ALPN, noALPN),
	}
}

// groupAttributes returns what the user named for l, over what the Service's spec implies.
func (s Spec) groupAttributes(l listenerSpec, g groupType) map[string]string {
	implied := map[string]string{}
	// kube-proxy's affinity goes by source address too, so it must see the client's.
	if (s.Local || s.ClientIPAffinity) && !g.protocol.carriesUDP() && g.target != lbsync.PodIPs {
		implied[attributes.PreserveClientIP] = "true"
	}
	if s.ClientIPAffinity && l.protocol != TLS {
		implied[attributes.StickinessEnabled] = "true"
		implied[attributes.StickinessType] = "source_ip"
	}
	return merged(implied, l.port.Attributes)
}

// preserves reports whether the targets of g see the addresses of clients of their own family.
func (s Spec) preserves(l listenerSpec, g groupType) bool {
	if value, set := s.groupAttributes(l, g)[attributes.PreserveClientIP]; set {
		return value == "true"
	}
	return g.target == lbsync.Instances || g.protocol.carriesUDP()
}

// merged returns a new map with the entries of base and over; those of over win.
func merged(base, over map[string]string) map[string]string {
	all := make(map[string]string, len(base)+len(over))
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}
