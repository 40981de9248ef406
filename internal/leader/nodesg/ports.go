package nodesg

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
)

// Kubernetes' default range of node ports. One rule opens all of it, however many Services there are.
const firstNodePort, lastNodePort = 30000, 32767

// NodePort returns the range that is opened for a node port. In a cluster with
// another range than the default, it reaches as far as that port.
func NodePort(protocol securitygroup.Protocol, port int32) securitygroup.Permission {
	return securitygroup.Permission{Protocol: protocol, From: min(port, firstNodePort), To: max(port, lastNodePort)}
}

// CheckPort returns what is opened for a health check of a port that need not be a node port.
func CheckPort(port int32) securitygroup.Permission {
	if firstNodePort <= port && port <= lastNodePort {
		return NodePort(securitygroup.TCP, port)
	}
	return securitygroup.Port(securitygroup.TCP, port)
}

// Fold sorts ports, and merges their ranges into one for each protocol.
func Fold(ports []securitygroup.Permission) []securitygroup.Permission {
	var folded []securitygroup.Permission
	for _, p := range ports {
		i := slices.IndexFunc(folded, func(q securitygroup.Permission) bool { return q == p || merges(p, q) })
		if i < 0 {
			folded = append(folded, p)
		} else {
			folded[i].From, folded[i].To = min(folded[i].From, p.From), max(folded[i].To, p.To)
		}
	}
	slices.SortFunc(folded, func(a, b securitygroup.Permission) int {
		return cmp.Or(cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.From, b.From))
	})
	return folded
}

// merges reports whether p and q are both ranges of one protocol's node ports.
func merges(p, q securitygroup.Permission) bool {
	return p.Protocol == q.Protocol && p.From < p.To && q.From < q.To
}

func overlapsAny(p securitygroup.Permission, others []securitygroup.Permission) bool {
	return slices.ContainsFunc(others, func(q securitygroup.Permission) bool {
		return p.Protocol == q.Protocol && p.From <= q.To && q.From <= p.To
	})
}

// PortsReached returns the ports that a load balancer reaches on the targets of
// a group. No list shows the targets' ports, so any node port counts as one.
func PortsReached(in elbtypes.TargetGroup) []securitygroup.Permission {
	protocols := []securitygroup.Protocol{securitygroup.TCP}
	switch in.Protocol {
	case elbtypes.ProtocolEnumUdp, elbtypes.ProtocolEnumQuic:
		protocols = []securitygroup.Protocol{securitygroup.UDP}
	case elbtypes.ProtocolEnumTcpUdp, elbtypes.ProtocolEnumTcpQuic:
		protocols = append(protocols, securitygroup.UDP)
	}
	var all []securitygroup.Permission
	if check, err := strconv.ParseInt(aws.ToString(in.HealthCheckPort), 10, 32); err == nil {
		all = append(all, securitygroup.Port(securitygroup.TCP, int32(check)))
	} else { // the traffic port, which is checked over TCP whatever it carries
		protocols = append(protocols, securitygroup.TCP)
	}
	for _, protocol := range protocols {
		all = append(all, NodePort(protocol, firstNodePort), securitygroup.Port(protocol, aws.ToInt32(in.Port)))
	}
	return all
}
