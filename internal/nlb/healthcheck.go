package nlb

import (
	"cmp"
	"fmt"
	"strconv"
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
	if c.Protocol == "" && (c.Path != "" || c.SuccessCodes != "") {
		c.Protocol = HTTP
	}
	// kube-proxy's ports speak plain HTTP, and cannot parse a proxy protocol header.
	kubeProxyAnswers := !l.port.proxied() && (c.Protocol == "" || c.Protocol == HTTP)
	if c.Port == "" {
		switch {
		case s.Local && (kubeProxyAnswers || l.protocol == UDP):
			c.Port = strconv.Itoa(int(s.HealthCheckNodePort))
		case l.protocol == UDP:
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

func (s Spec) isKubeProxy(port string) bool { return port == kubeProxyPort || s.isLocalCheck(port) }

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
