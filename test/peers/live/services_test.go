//go:build peers

package live

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/dualstack-agent/node-agent/test/bed"
	"github.com/dualstack-agent/node-agent/test/peers"
)

type (
	// annotations are without their prefix, and may hold the placeholders of package peers.
	annotations = map[string]string
	edit        = func(*corev1.Service)
)

// manifest is a LoadBalancer Service of IPv4 with the TCP port 80, until it is edited.
type manifest struct {
	name        string
	annotations annotations
	edits       []edit
}

func service(name string, a annotations, edits ...edit) manifest { return manifest{name, a, edits} }

const (
	publicSubnets  = "${subnet/public-0},${subnet/public-1},${subnet/public-2}"
	privateSubnets = "${subnet/private-0},${subnet/private-1},${subnet/private-2}"
	tlsPolicy      = "ELBSecurityPolicy-TLS13-1-2-2021-06"
)

// ccmServices also get the annotation "type: nlb".
var ccmServices = []manifest{
	service("ccm-plain", nil),
	service("ccm-tls", annotations{"ssl-cert": "${certificate/ccm}", "ssl-ports": "443", "ssl-negotiation-policy": tlsPolicy}, port(443, corev1.ProtocolTCP)),
	service("ccm-udp", nil, only(53, corev1.ProtocolUDP)),
	service("ccm-local", nil, bed.Local),
	service("ccm-ranges", nil, ranges("198.51.100.0/24", "203.0.113.0/24")),
	service("ccm-local-ranges", nil, bed.Local, ranges("198.51.100.0/24")),
	service("ccm-elastic-ips", annotations{"subnets": publicSubnets, "eip-allocations": "${elastic-ip/ccm-0},${elastic-ip/ccm-1},${elastic-ip/ccm-2}"}),
	service("ccm-internal", annotations{"internal": "true"}),
	service("ccm-private-ips", annotations{"internal": "true", "subnets": privateSubnets, "private-ipv4-addresses": "10.0.65.10,10.0.129.10,10.0.193.10"}),
	service("ccm-proxy", annotations{"target-group-attributes": "proxy_protocol_v2.enabled=true,preserve_client_ip.enabled=false"}),
	service("ccm-checks", annotations{
		"healthcheck-protocol": "HTTP", "healthcheck-port": "10256", "healthcheck-path": "/healthz", "healthcheck-interval": "10",
		"healthcheck-healthy-threshold": "2", "healthcheck-unhealthy-threshold": "2",
	}),
	service("ccm-attributes", annotations{
		"cross-zone-load-balancing-enabled": "true", "additional-resource-tags": "team=shop,cost-centre=42",
		"access-log-enabled": "true", "access-log-s3-bucket-name": "logs", "access-log-s3-bucket-prefix": "shop",
	}),
	service("ccm-some-nodes", annotations{"target-node-labels": "pool=edge"}),
	service("ccm-both-families", nil, families(corev1.IPv4Protocol, corev1.IPv6Protocol)),
	// The CCM ignores all of these.
	service("ccm-ignored", annotations{
		"ip-address-type": "dualstack", "proxy-protocol": "*", "scheme": "internal", "healthcheck-timeout": "4", "name": "ignored",
		"attributes": "deletion_protection.enabled=true", "security-groups": "${security-group/office}",
	}),
}

// managedCCMServices are made with NLBSecurityGroupMode=Managed.
var managedCCMServices = []manifest{
	service("ccm-managed-group", nil, ranges("198.51.100.0/24")),
	service("ccm-own-group", annotations{"security-groups": "${security-group/office}"}),
}

// classlessLBCServices are older than the webhook that gives the others the LBC's class.
var classlessLBCServices = []manifest{
	service("lbc-classless", annotations{"type": "external", "nlb-target-type": "instance", "scheme": "internet-facing"}),
	service("lbc-pods-classless", annotations{"type": "nlb-ip", "scheme": "internet-facing"}),
}

var lbcServices = []manifest{
	service("lbc-plain", public(nil)),
	service("lbc-tls", public(annotations{
		"ssl-cert": "${certificate/lbc},${certificate/lbc-second}", "ssl-ports": "443", "ssl-negotiation-policy": tlsPolicy, "alpn-policy": "HTTP2Optional",
	}), port(443, corev1.ProtocolTCP)),
	service("lbc-udp", public(nil), port(53, corev1.ProtocolUDP)),
	service("lbc-tcp-udp", public(annotations{"enable-tcp-udp-listener": "true"}), port(80, corev1.ProtocolUDP)),
	service("lbc-local", public(nil), bed.Local),
	service("lbc-ranges", public(nil), ranges("198.51.100.0/24", "203.0.113.0/24")),
	service("lbc-prefix-list", public(annotations{"security-group-prefix-lists": "${prefix-list/office}"})),
	service("lbc-elastic-ips", public(annotations{"subnets": publicSubnets, "eip-allocations": "${elastic-ip/lbc-0},${elastic-ip/lbc-1},${elastic-ip/lbc-2}"})),
	service("lbc-internal", nil),
	service("lbc-private-ips", annotations{"subnets": privateSubnets, "private-ipv4-addresses": "10.0.65.11,10.0.129.11,10.0.193.11"}),
	service("lbc-dualstack", public(annotations{"ip-address-type": "dualstack"})),
	service("lbc-ipv6-nodes", public(annotations{"ip-address-type": "dualstack"}), families(corev1.IPv4Protocol, corev1.IPv6Protocol)),
	service("lbc-own-group", public(annotations{"security-groups": "${security-group/office}", "manage-backend-security-group-rules": "true"})),
	service("lbc-no-group", public(annotations{"disable-nlb-sg": "true"}), ranges("198.51.100.0/24")),
	service("lbc-proxy", public(annotations{"proxy-protocol": "*"})),
	service("lbc-attributes", public(annotations{
		"name": "shop", "additional-resource-tags": "team=shop,cost-centre=42", "target-node-labels": "pool=edge",
		"attributes":                 "load_balancing.cross_zone.enabled=true,dns_record.client_routing_policy=availability_zone_affinity",
		"target-group-attributes":    "deregistration_delay.timeout_seconds=30,stickiness.enabled=true",
		"listener-attributes.TCP-80": "tcp.idle_timeout.seconds=600",
		"healthcheck-protocol":       "HTTP", "healthcheck-port": "10256", "healthcheck-path": "/healthz", "healthcheck-timeout": "5",
	})),
	service("lbc-pods", public(annotations{"nlb-target-type": "ip"})),
	service("lbc-pods-named-port", public(annotations{"nlb-target-type": "ip"}), func(s *corev1.Service) {
		s.Spec.Ports[0].TargetPort, s.Spec.AllocateLoadBalancerNodePorts = intstr.FromString("web"), new(false)
	}),
	service("lbc-pods-ipv6", public(annotations{"nlb-target-type": "ip", "ip-address-type": "dualstack"}), families(corev1.IPv6Protocol)),
}

func public(a annotations) annotations {
	if a == nil {
		a = annotations{}
	}
	a["scheme"] = "internet-facing"
	return a
}

func port(number int32, protocol corev1.Protocol) edit {
	return func(s *corev1.Service) {
		s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{
			Name: strings.ToLower(fmt.Sprint(protocol, "-", number)), Port: number, Protocol: protocol, TargetPort: intstr.FromInt32(peers.PodPort),
		})
	}
}

func only(number int32, protocol corev1.Protocol) edit {
	return func(s *corev1.Service) {
		s.Spec.Ports = nil
		port(number, protocol)(s)
	}
}

func ranges(cidrs ...string) edit {
	return func(s *corev1.Service) { s.Spec.LoadBalancerSourceRanges = cidrs }
}

func families(all ...corev1.IPFamily) edit {
	return func(s *corev1.Service) {
		if s.Spec.IPFamilies = all; len(all) > 1 {
			s.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
		}
	}
}
