package upgrade

import (
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/test/virtual"
)

const (
	ours = "dualstack-agent.io/"
	aws  = "service.beta.kubernetes.io/aws-load-balancer-"
)

type annotations = map[string]string

// script is what the users do in the first two phases of a story. In the third they delete every Service.
type script struct{ create, change func(account) }

// scripts are the stories to record. A change makes nothing new in AWS but
// targets, since two leaders would give the new things different IDs. Its
// edits come at once, so the outcome must not depend on which is seen first.
var scripts = map[string]script{
	"bound-groups": {
		create: func(a account) {
			a.AddService("web", annotations{
				ours + "target-groups":          "http=web-instances,http=" + a.ids["web-ipv4"] + ",https=web-ipv6",
				aws + "target-group-attributes": "deregistration_delay.timeout_seconds=30",
				aws + "proxy-protocol":          "*",
			}, ports(tcp("http", 80), tcp("https", 443)))
			a.AddService("local", annotations{
				ours + "target-groups": "local", ours + "target-nodes": "endpoints", aws + "target-node-labels": "pool=web",
			}, virtual.Local)
			a.SetPods("local", "a", "b")
		},
		change: func(a account) {
			a.replaceNode()
			// Only the records say what the attributes were before, and that the old targets are ours.
			a.Annotate("web", aws+"target-group-attributes", "")
			a.UpdateService("web", func(s *v1.Service) { s.Spec.Ports[0].NodePort = 31500 })
			a.SetPods("local", "a", "d")
		},
	},

	"from-ccm": {
		create: func(a account) {
			a.AddService("ccm-plain", annotations{aws + "type": "nlb", ours + "target-groups": "auto"}, a.publishedByCCM(31080))
			a.AddService("ccm-proxy", annotations{aws + "type": "nlb", ours + "target-groups": "auto", aws + "proxy-protocol": "*"}, a.publishedByCCM(31081))
		},
		change: account.replaceNode,
	},

	"one-load-balancer": {
		create: func(a account) { a.AddService("shop", nil, virtual.OurClass) },
		change: account.replaceNode,
	},

	"load-balancers": {
		create: func(a account) {
			a.AddService("tls", annotations{
				aws + "scheme":                 "internet-facing",
				aws + "ssl-cert":               a.ids["certificate"] + "," + a.ids["second certificate"],
				aws + "ssl-ports":              "https",
				aws + "ssl-negotiation-policy": "ELBSecurityPolicy-TLS13-1-2-2021-06",
				aws + "alpn-policy":            "HTTP2Preferred",
				aws + "backend-protocol":       "ssl",
			}, virtual.OurClass, ports(tcp("http", 80), tcp("https", 443)), func(s *v1.Service) {
				s.Spec.LoadBalancerSourceRanges = []string{"198.51.100.0/24", "2001:db8:ffff::/48"}
			})
			a.AddService("dns", nil, virtual.OurClass, ports(
				v1.ServicePort{Name: "dns-tcp", Port: 53, NodePort: 31053}, v1.ServicePort{Name: "dns-udp", Port: 53, NodePort: 31053, Protocol: v1.ProtocolUDP},
				udp("syslog", 514)))
			a.AddService("both-families", annotations{ours + "target-ip-family": "both", aws + "scheme": "internet-facing"}, virtual.OurClass, virtual.Local)
			a.SetPods("both-families", "a", "c")
			a.AddService("ipv6-first-with-a-name-too-long-for-aws", annotations{aws + "proxy-protocol": "*"}, virtual.OurClass, families(v1.IPv6Protocol, v1.IPv4Protocol))
			a.AddService("settings", annotations{
				ours + "target-type":                "node-ip",
				aws + "name":                        "named-by-hand",
				aws + "scheme":                      "internet-facing",
				aws + "subnets":                     a.ids["public subnet 0"],
				aws + "eip-allocations":             a.ids["elastic IP"],
				aws + "additional-resource-tags":    "team=shop,cost-centre=42",
				aws + "attributes":                  "load_balancing.cross_zone.enabled=true,dns_record.client_routing_policy=availability_zone_affinity",
				aws + "listener-attributes.TCP-80":  "tcp.idle_timeout.seconds=600",
				aws + "target-group-attributes":     "deregistration_delay.timeout_seconds=30",
				aws + "security-group-prefix-lists": a.ids["prefix list"],
				aws + "extra-security-groups":       "office",
				aws + "healthcheck-protocol":        "HTTP",
				aws + "healthcheck-path":            "/ready",
				aws + "healthcheck-interval":        "15",
			}, virtual.OurClass, families(v1.IPv4Protocol))
		},
		change: func(a account) {
			a.replaceNode()
			// Only the records say that the Services, and not somebody else, asked for what is dropped here.
			a.Annotate("tls", aws+"ssl-cert", a.ids["certificate"])
			a.Annotate("settings", aws+"additional-resource-tags", "team=shop")
			a.Annotate("settings", aws+"attributes", "load_balancing.cross_zone.enabled=true")
			a.Annotate("settings", aws+"listener-attributes.TCP-80", "")
			a.Annotate("settings", aws+"target-group-attributes", "")
			a.Annotate("settings", aws+"extra-security-groups", "")
			a.SetPods("both-families", "a", "d")
		},
	},

	"released": {
		create: func(a account) {
			a.AddService("kept", nil, virtual.OurClass, virtual.Local, ports(tcp("http", 80), udp("syslog", 514)))
			a.SetPods("kept", "a")
		},
		change: func(a account) { a.Annotate("kept", ours+"managed", "false") },
	},

	"accelerator": {
		create: func(a account) {
			a.AddService("edge", annotations{ours + "global-accelerator": "true", aws + "additional-resource-tags": "team=edge"}, virtual.OurClass)
		},
		change: account.replaceNode,
	},

	"accelerator-options": {
		create: func(a account) {
			a.AddService("game", annotations{
				ours + "global-accelerator":                        "true",
				ours + "global-accelerator-ip-address-type":        "ipv4",
				ours + "global-accelerator-client-ip-preservation": "false",
				aws + "scheme": "internet-facing",
			}, virtual.OurClass, families(v1.IPv4Protocol), ports(tcp("lobby", 7000), udp("play", 7001)))
			a.AddService("ccm-plain", annotations{aws + "type": "nlb", ours + "global-accelerator": "true"}, a.publishedByCCM(31080))
		},
		change: func(a account) {
			a.replaceNode()
			a.Annotate("game", ours+"global-accelerator", "")
		},
	},
}

func tcp(name string, port int32) v1.ServicePort { return v1.ServicePort{Name: name, Port: port} }

func udp(name string, port int32) v1.ServicePort {
	return v1.ServicePort{Name: name, Port: port, Protocol: v1.ProtocolUDP}
}

func ports(ports ...v1.ServicePort) func(*v1.Service) {
	return func(s *v1.Service) { s.Spec.Ports = ports }
}

func families(families ...v1.IPFamily) func(*v1.Service) {
	return func(s *v1.Service) { s.Spec.IPFamilies = families }
}

func (a account) publishedByCCM(nodePort int32) func(*v1.Service) {
	return func(s *v1.Service) {
		s.Spec.Type, s.Spec.Ports[0].NodePort, s.Spec.IPFamilies = v1.ServiceTypeLoadBalancer, nodePort, []v1.IPFamily{v1.IPv4Protocol}
		s.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: a.ids[s.Name+" hostname"]}}
	}
}
