package nlb

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// AWS has one target type for node and pod addresses, so only its name shows which a group was made for.
const (
	podsInName    = "-pods"
	lbcNamePrefix = "k8s-"
)

// madeForPods is for a group of addresses. The cloud controller manager makes no such group, so
// one with its prefix is the AWS Load Balancer Controller's.
func madeForPods(name string) bool {
	return strings.HasPrefix(name, lbcNamePrefix) || isDerived(name) && strings.HasSuffix(name[:max(len(name)-hashLength, 0)], podsInName+"-")
}

func (g *targetGroup) holdsPods() bool { return g.target == lbsync.PodIPs }

func (s Spec) podTargets() bool { return s.TargetType == lbsync.PodIPs }

// groupPort is the port of a new group. It is only a default, since every target is registered with its own.
func (s Spec) groupPort(p Port) int32 {
	if s.podTargets() {
		return cmp.Or(p.TargetPort, p.Number)
	}
	return p.NodePort
}

// podPorts is [Spec.nodePorts] for pods. It lacks the named ones, which come with [nodesg.Nodes].
func (s Spec) podPorts() []securitygroup.Permission {
	var all []securitygroup.Permission
	for _, p := range s.Ports {
		if p.TargetPort != 0 {
			all = append(all, securitygroup.Port(p.ruleProtocol(), p.TargetPort))
		}
	}
	if port, err := strconv.ParseInt(s.HealthCheck.Port, 10, 32); err == nil {
		all = append(all, securitygroup.Port(securitygroup.TCP, int32(port)))
	}
	return nodesg.Fold(all)
}

func (s Spec) unansweredPodChecks() []report.Warning {
	ports := s.portsWhere(func(l listenerSpec) bool { return l.protocol == UDP && s.healthCheck(l).Port == TrafficPort })
	if ports == "" {
		return nil
	}
	return []report.Warning{report.Warn("HealthCheckUnanswered",
		"%s: UDP cannot be checked, so the health check tries TCP on the same port of each pod; unless they listen there, every target fails its check and no readiness gate opens; set %shealthcheck-port to a TCP port of the pods",
		ports, keys.AWSPrefix)}
}

func (s Spec) podNotes() []string {
	ports := s.portsWhere(func(l listenerSpec) bool { return s.podTargets() && !s.preserves(l, l.groups[0]) && !l.port.proxied() })
	if ports == "" {
		return nil
	}
	return []string{fmt.Sprintf("On %s, the pods see the NLB's address and not the client's, whatever externalTrafficPolicy says; to change that, use proxy protocol, or set %s=true in %starget-group-attributes.",
		ports, attributes.PreserveClientIP, keys.AWSPrefix)}
}
