package nlb

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

const (
	kubeProxyPort = "10256"
	kubeProxyPath = "/healthz"

	// A third of AWS's interval, and its lowest thresholds: a node joins or drops out in 20 s.
	defaultInterval  = 10
	defaultTimeout   = 5
	defaultThreshold = 2
)

// healthCheck returns the check of l's groups, with every field that applies to it set.
func (s Spec) healthCheck(l listenerSpec) HealthCheck {
	c := s.HealthCheck
	if c.Protocol == "" && (c.Path != "" || c.SuccessCodes != "") && s.Adoption.Ports[l.port.Number].Check.Protocol != HTTPS {
		c.Protocol = HTTP
	}
	c = s.Adoption.check(c, l, s)
	// kube-proxy's ports speak plain HTTP, and cannot parse a proxy protocol header.
	kubeProxyAnswers := !l.port.proxied() && (c.Protocol == "" || c.Protocol == HTTP)
	if c.Port == "" {
		switch {
		case s.Local && (kubeProxyAnswers || l.protocol == UDP):
			c.Port = strconv.Itoa(int(s.HealthCheckNodePort))
		case l.protocol == UDP && !s.podTargets():
			c.Port = kubeProxyPort
		default:
			c.Port = TrafficPort
		}
	}
	path := "/"
	if s.isKubeProxy(c.Port) && kubeProxyAnswers {
		c.Protocol, path = HTTP, kubeProxyPath
	}
	c.Protocol = cmp.Or(c.Protocol, TCP)
	if c.Protocol == TCP {
		c.Path, c.SuccessCodes = "", ""
	} else {
		c.Path, c.SuccessCodes = cmp.Or(c.Path, path), cmp.Or(c.SuccessCodes, "200-399")
	}
	c.IntervalSeconds = cmp.Or(c.IntervalSeconds, max(defaultInterval, c.TimeoutSeconds+1))
	c.TimeoutSeconds = cmp.Or(c.TimeoutSeconds, min(defaultTimeout, c.IntervalSeconds-1))
	c.HealthyThreshold = cmp.Or(c.HealthyThreshold, defaultThreshold)
	c.UnhealthyThreshold = cmp.Or(c.UnhealthyThreshold, defaultThreshold)
	return c
}

// UnansweredChecks warns of health checks of a port on which the nodes may not listen.
func (s Spec) UnansweredChecks() []report.Warning {
	const (
		reason = "HealthCheckUnanswered"
		effect = "every target fails its check, and the NLB then sends clients to dead nodes too"
	)
	if s.podTargets() {
		return s.unansweredPodChecks()
	}
	port := s.HealthCheck.Port
	if port == "" {
		ports := s.portsWhere(func(l listenerSpec) bool { return s.healthCheck(l).Port == kubeProxyPort })
		if ports == "" {
			return nil
		}
		return []report.Warning{report.Warn(reason,
			"%s: UDP cannot be checked, so the health check asks kube-proxy on port %s, which k3s and RKE2 bind to loopback and Cilium does not serve by default; there %s; set %shealthcheck-port to a TCP node port, or to %[2]s if the nodes do answer on it",
			ports, kubeProxyPort, effect, keys.AWSPrefix)}
	}
	isNodePort := slices.ContainsFunc(s.Ports, func(p Port) bool { return p.Protocol == TCP && strconv.Itoa(int(p.NodePort)) == port })
	if isNodePort || port == TrafficPort || s.isKubeProxy(port) {
		return nil
	}
	fix := "add that port to the Service over TCP, and give its name in the annotation"
	for _, p := range s.Ports {
		if p.Protocol == TCP && strconv.Itoa(int(p.Number)) == port {
			fix = fmt.Sprintf("for the Service's port %d, give its name or its node port, %d", p.Number, p.NodePort)
		}
	}
	return []report.Warning{report.Warn(reason,
		"%shealthcheck-port means port %s of each node, not of the pods, and that is no TCP node port of the Service; unless something else listens there, %s; %s",
		keys.AWSPrefix, port, effect, fix)}
}

func (s Spec) isKubeProxy(port string) bool {
	return port == kubeProxyPort && !s.podTargets() || s.isLocalCheck(port)
}

func (s Spec) isLocalCheck(port string) bool {
	return s.Local && port == strconv.Itoa(int(s.HealthCheckNodePort))
}

func (c HealthCheck) String() string {
	target := c.Port + c.Path
	if c.SuccessCodes != "" {
		target += " for " + c.SuccessCodes
	}
	return fmt.Sprintf("%s %s every %d s, timeout %d s, %d to pass, %d to fail",
		c.Protocol, target, c.IntervalSeconds, c.TimeoutSeconds, c.HealthyThreshold, c.UnhealthyThreshold)
}
