package diagnosis

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// private holds the ranges that no client on the internet comes from, and that nearly every VPC's IPv4 addresses do.
var private = []netip.Prefix{
	netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("172.16.0.0/12"), netip.MustParsePrefix("192.168.0.0/16"),
}

// peer is the other end of a connection, as a rule can name it.
type peer struct {
	family lbsync.Family
	groups []string
	// mayBeIn narrows the ranges of its family that may hold it; nil means any.
	mayBeIn func(netip.Prefix) bool
}

func familyOf(p netip.Prefix) lbsync.Family {
	if p.Addr().Is4() {
		return lbsync.IPv4
	}
	return lbsync.IPv6
}

func mayHoldVPC(p netip.Prefix) bool {
	return p.Addr().Is6() || slices.ContainsFunc(private, p.Overlaps)
}

func mayHoldInternet(p netip.Prefix) bool {
	return !slices.ContainsFunc(private, func(q netip.Prefix) bool { return q.Overlaps(p) && q.Bits() <= p.Bits() })
}

// mayMatch errs on the side of yes: prefix lists are not read, and the peer's address is not known.
func (p peer) mayMatch(rule securitygroup.Permission) bool {
	if rule.CIDR.IsValid() {
		return familyOf(rule.CIDR) == p.family && (p.mayBeIn == nil || p.mayBeIn(rule.CIDR))
	}
	return rule.PrefixList != "" || slices.Contains(p.groups, rule.Group)
}

type direction func(*securitygroup.Group) []securitygroup.Permission

func outbound(g *securitygroup.Group) []securitygroup.Permission { return g.Outbound }

func inbound(g *securitygroup.Group) []securitygroup.Permission {
	return securitygroup.Permissions(g.Rules).UnsortedList()
}

// shutOut reports whether the groups with those IDs are all known, and have no rule that could let p through.
func (e *examination) shutOut(ids []string, rules direction, port securitygroup.Permission, p peer) bool {
	return len(ids) > 0 && !slices.ContainsFunc(ids, func(id string) bool {
		g := e.Account.SecurityGroups[id]
		return g == nil || slices.ContainsFunc(rules(g), func(rule securitygroup.Permission) bool { return rule.Spans(port) && p.mayMatch(rule) })
	})
}

// traffic returns what the group carries, on a port.
func (r *route) traffic(port int32) []securitygroup.Permission {
	tcp, udp := securitygroup.Port(securitygroup.TCP, port), securitygroup.Port(securitygroup.UDP, port)
	var carried []securitygroup.Permission
	for _, p := range r.Service.Spec.Ports {
		switch same := r.health.HoldsNodes() && p.NodePort == r.NodePort || !r.health.HoldsNodes() && p.Port == r.Port.Number; {
		case !same || p.Protocol != r.Port.Protocol && r.group.Protocol != elbtypes.ProtocolEnumTcpUdp:
		case p.Protocol == v1.ProtocolUDP:
			carried = append(carried, udp)
		default:
			carried = append(carried, tcp)
		}
	}
	return carried
}

// examineClients looks at whom the load balancer's own groups let in.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/load-balancer-security-groups.html
func (r *route) examineClients() {
	lb := r.LoadBalancer
	if len(lb.SecurityGroups) == 0 {
		return
	}
	var ports []securitygroup.Permission
	if r.health.Provisioned {
		ports = r.traffic(r.Port.Number)
	} else {
		for _, l := range r.listeners() {
			ports = append(ports, r.traffic(l.Port)...)
		}
	}
	anyGroup := slices.Collect(maps.Keys(r.Account.SecurityGroups))
	for _, port := range ports {
		closed := slices.DeleteFunc(slices.Clone(lb.Families), func(f lbsync.Family) bool {
			return !r.shutOut(lb.SecurityGroups, inbound, port, peer{family: f, groups: anyGroup})
		})
		for _, family := range closed {
			r.found(r.closedToClients(port, family, len(closed) == len(lb.Families)))
		}
	}
}

func (r *route) closedToClients(port securitygroup.Permission, family lbsync.Family, toAll bool) Finding {
	groups := listed(r.LoadBalancer.SecurityGroups)
	f := Finding{
		Reason: SecurityGroupBlocks, Severity: r.brokenIfShown(), Link: AtLoadBalancer,
		Cause: fmt.Sprintf("the load balancer's security groups (%s) admit no %s client to %s %d", groups, family, port.Protocol, port.From),
		Fix:   "add an inbound rule for them",
	}
	stated := slices.ContainsFunc(r.SourceRanges, func(p netip.Prefix) bool { return familyOf(p) == family })
	if len(r.SourceRanges) > 0 && !r.HasPrefixLists && !stated {
		f.Reason, f.Severity = NoClientAdmitted, Note
		f.Cause, f.Fix = "the source ranges admit no "+string(family)+" client", "if that is not meant, add a range of that family"
		if toAll && len(r.LoadBalancer.Families) == 1 {
			f.Severity = Broken
		}
	}
	if r.LoadBalancer.PrivateLinkExempt {
		f.Severity = Note
	}
	return f
}

// distinctWays returns one of targets for each set of security groups and port that they have.
func distinctWays(targets []lbsync.TargetHealth) []lbsync.TargetHealth {
	compare := func(a, b lbsync.TargetHealth) int {
		return cmp.Or(slices.Compare(a.SecurityGroups, b.SecurityGroups), cmp.Compare(a.Port, b.Port))
	}
	return slices.CompactFunc(slices.SortedFunc(slices.Values(targets), compare), func(a, b lbsync.TargetHealth) bool { return compare(a, b) == 0 })
}

// blocked looks at both ends of the way from the load balancer to the nodes that have nodeGroups.
func (r *route) blocked(what string, port securitygroup.Permission, nodeGroups []string, sourceIn func(netip.Prefix) bool) (_ Finding, found bool) {
	lb := r.LoadBalancer
	f := Finding{Reason: SecurityGroupBlocks, Severity: r.brokenIfShown()}
	switch {
	case lb.ARN == "" || nodeGroups == nil:
		return f, false
	case r.shutOut(lb.SecurityGroups, outbound, port, peer{family: r.Family, groups: nodeGroups}):
		f.Link, f.Fix = AtLoadBalancer, fmt.Sprintf("add an outbound rule for %s %d to %s", port.Protocol, port.From, nodeGroups[0])
		f.Cause = fmt.Sprintf("the load balancer's security groups (%s) do not let %s out to %s %d", listed(lb.SecurityGroups), what, port.Protocol, port.From)
	case r.shutOut(nodeGroups, inbound, port, peer{r.Family, lb.SecurityGroups, sourceIn}):
		source := "the load balancer's subnets and, if it preserves their addresses, the clients"
		if len(lb.SecurityGroups) > 0 {
			source = lb.SecurityGroups[0]
		}
		f.Link, f.Fix = AtTargets, fmt.Sprintf("add an inbound rule for %s %d from %s", port.Protocol, port.From, source)
		f.Cause = fmt.Sprintf("the nodes' security groups (%s) shut out %s on %s %d", listed(nodeGroups), what, port.Protocol, port.From)
	default:
		return f, false
	}
	return f, true
}

func (r *route) checkPort(t lbsync.TargetHealth) securitygroup.Permission {
	return securitygroup.Port(securitygroup.TCP, cmp.Or(r.Check.Port, t.Port))
}

// blockedCheck looks for a security group that keeps the health check from one of failing.
func (r *route) blockedCheck(failing []lbsync.TargetHealth) (_ Finding, found bool) {
	const what = "the health check"
	for _, t := range distinctWays(failing) {
		groups := t.SecurityGroups
		if f, is := r.blocked(what, r.checkPort(t), groups, nil); is {
			return f, true
		}
		if f, is := r.blocked(what, r.checkPort(t), groups, mayHoldVPC); is {
			f.Likely, f.Cause = true, "likely "+f.Cause+", which they open to public addresses only"
			return f, true
		}
	}
	return Finding{}, false
}

// examineTraffic looks for a security group that lets the check through to a target, but not the clients.
func (r *route) examineTraffic() {
	for _, t := range distinctWays(r.healthy) {
		groups := t.SecurityGroups
		if _, is := r.blocked("", r.checkPort(t), groups, nil); is {
			continue // The check passes all the same, so these are not the groups that decide, or they have only just changed.
		}
		for _, port := range r.traffic(t.Port) {
			if f, is := r.blocked("the traffic", port, groups, nil); is {
				r.found(f)
			} else if f, is := r.blocked("the traffic", port, groups, mayHoldInternet); is && r.preservesInternetClients() {
				f.Cause += ": it keeps the clients' own addresses, and they admit private ones only"
				r.found(f)
			}
		}
	}
}

// preservesInternetClients reports whether the nodes see public addresses, unless the Service says that its clients have none.
func (r *route) preservesInternetClients() bool {
	expected := len(r.SourceRanges) == 0 || slices.ContainsFunc(r.SourceRanges, mayHoldInternet)
	return !r.LoadBalancer.Internal && expected && r.attribute(GroupAttributes, r.ARN, attributes.PreserveClientIP) == "true"
}
