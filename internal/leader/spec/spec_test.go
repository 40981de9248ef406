package spec

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

const sourceRanges = v1.AnnotationLoadBalancerSourceRangesKey

func tlsOf(s Spec) any {
	lb := s.NLB
	return fmt.Sprint(lb.Ports[0].TLS, lb.Ports[1].TLS, len(lb.TLS.Certificates), " ", lb.TLS.Policy, " ", lb.TLS.ALPN, " ", lb.TLS.Backend)
}

func checkOf(s Spec) any { return s.NLB.HealthCheck }

func TestAccepted(t *testing.T) {
	for name, c := range map[string]struct {
		annotations []string
		want        outcome
	}{
		"quotes of an env file":    {[]string{"…-scheme", ` "internet-facing" `}, outcome{schemeOf, "internet-facing"}},
		"copied text":              {[]string{"…-scheme", "\ufeffinternet-facing\u00a0\r\n"}, outcome{schemeOf, "internet-facing"}},
		"trailing comma":           {[]string{"…-ip-address-type", "dualstack,"}, outcome{addressTypeOf, "dualstack"}},
		"empty means unset":        {[]string{"…-scheme", ""}, outcome{schemeOf, "internal"}},
		"scheme wins":              {[]string{"…-internal", "false", "…-scheme", "internal"}, outcome{schemeOf, "internal"}},
		"folded subnets":           {[]string{"…-subnets", "subnet-0A subnet-0b"}, outcome{subnetsOf, `["subnet-0a" "subnet-0b"]`}},
		"quoted subnets":           {[]string{"…-subnets", `"a b", "c"`}, outcome{subnetsOf, `["a b" "c"]`}},
		"folded bindings":          {[]string{keys.TargetGroups, "HTTP = a 443=b"}, outcome{bindingsOf, "[30080=a 30443=b]"}},
		"a binding given twice":    {[]string{keys.TargetGroups, "http=" + webGroupARN + ",80=web"}, outcome{bindingsOf, "[30080=" + webGroupARN + "]"}},
		"an address as a range":    {[]string{sourceRanges, "198.51.100.7 10.1.2.3/8"}, outcome{rangesOf, "[198.51.100.7/32 10.0.0.0/8]"}},
		"a tag with no value":      {[]string{"…-additional-resource-tags", "a,b="}, outcome{func(s Spec) any { return s.NLB.Tags }, "map[a: b:]"}},
		"port over general":        {[]string{"…-proxy-protocol", "*", "…-target-group-attributes.https", "proxy_protocol_v2.enabled=false"}, outcome{attributesOf, "map[proxy_protocol_v2.enabled:true] map[proxy_protocol_v2.enabled:false]"}},
		"proxy protocol by port":   {[]string{"…-proxy-protocol-per-target-group", "443"}, outcome{attributesOf, "map[] map[proxy_protocol_v2.enabled:true]"}},
		"TLS on every port":        {[]string{"…-ssl-cert", certificate + ",\n" + certificate + "2"}, outcome{tlsOf, "true true 2   false"}},
		"TLS in full":              {[]string{"…-ssl-cert", certificate, "…-ssl-ports", "https", "…-ssl-negotiation-policy", "elbsecuritypolicy-2016-08", "…-alpn-policy", "http2only", "…-backend-protocol", "HTTPS"}, outcome{tlsOf, "false true 1 ELBSecurityPolicy-2016-08 HTTP2Only true"}},
		"health check":             {[]string{"…-healthcheck-protocol", "http", "…-healthcheck-port", "https", "…-healthcheck-path", "/Ready\n", "…-healthcheck-success-codes", "200 - 299", "…-healthcheck-interval", "1m", "…-healthcheck-timeout", "5", "…-healthcheck-healthy-threshold", "3", "…-healthcheck-unhealthy-threshold", "4"}, outcome{checkOf, "HTTP 30443/Ready for 200-299 every 60 s, timeout 5 s, 3 to pass, 4 to fail"}},
		"load balancer attributes": {[]string{"…-attributes", "Deletion_Protection.enabled=True", "…-cross-zone-load-balancing-enabled", "yes", "…-access-log-s3-bucket-prefix", "Logs"}, outcome{func(s Spec) any { return s.NLB.Attributes }, "map[access_logs.s3.prefix:Logs deletion_protection.enabled:true load_balancing.cross_zone.enabled:true]"}},
		"listener attributes":      {[]string{"…-listener-attributes.TCP-443", "tcp.idle_timeout.seconds=10m"}, outcome{func(s Spec) any { return s.NLB.Ports[1].ListenerAttributes }, "map[tcp.idle_timeout.seconds:600]"}},
		"any spelling of IPv6":     {[]string{"…-ip-address-type", "dualstack", "…-ipv6-addresses", "[2001:DB8:0::0A]"}, outcome{func(s Spec) any { return s.NLB.IPv6Addresses }, "[2001:db8::a]"}},
		"access":                   {[]string{"…-security-group-prefix-lists", "PL-0a", "…-extra-security-groups", "sg-0b", "…-manage-backend-security-group-rules", "false", "…-inbound-sg-rules-on-private-link-traffic", "off"}, outcome{func(s Spec) any { return s.NLB.Access }, "{[] [pl-0a] [] [sg-0b] true false true}"}},
		"node labels":              {[]string{"…-target-node-labels", "pool = edge,\nzone in (a, b)\ngpu", keys.TargetNodes, "Endpoints"}, outcome{func(s Spec) any { return fmt.Sprint(s.Policy.NodeLabels, s.Policy.EndpointsOnly) }, "gpu,pool=edge,zone in (a,b) true"}},
		"accelerator": {[]string{keys.Accelerator, "true", keys.AcceleratorAddressType, "DUAL_STACK", keys.AcceleratorPreservation, "False", sourceRanges, "10.0.0.0/8"}, outcome{func(s Spec) any {
			return []any{s.Accelerator.AddressType, s.Accelerator.Preservation, s.Accelerator.FiltersClients}
		}, "[dualstack false true]"}},
	} {
		t.Run(name, func(t *testing.T) { c.want.check(t, Parse(web(c.annotations...), Options{})) })
	}
}

func TestRefused(t *testing.T) {
	for name, c := range map[string]struct {
		annotations      []string
		condition, cause string
	}{
		"empty groups":           {[]string{keys.TargetGroups, " , "}, keys.TargetsSynced, "it is empty"},
		"empty ranges":           {[]string{sourceRanges, ""}, keys.LoadBalancerReady, "it is empty"},
		"empty accelerator":      {[]string{keys.Accelerator, ""}, keys.AcceleratorReady, "it is empty"},
		"auto among others":      {[]string{keys.TargetGroups, "auto,http=a"}, keys.TargetsSynced, "use it alone"},
		"one group by two names": {[]string{keys.TargetGroups, "http=web,https=" + webGroupARN}, keys.TargetsSynced, "one group for two ports"},
		"unknown port":           {[]string{keys.TargetGroups, "grpc=a"}, keys.TargetsSynced, "use http (80) or https (443)"},
		"TLS without a cert":     {[]string{"…-ssl-ports", "443"}, keys.LoadBalancerReady, "would not be encrypted"},
		"misspelt certificate":   {[]string{"…-ssl-certs", certificate}, keys.LoadBalancerReady, "rename it to " + aws + "ssl-cert"},
		"misspelt ranges":        {[]string{"…-source-ranges", "10.0.0.0/8"}, keys.LoadBalancerReady, "rename it to " + sourceRanges},
		"two annotations differ": {[]string{"…-proxy-protocol", "*", "…-target-group-attributes", "proxy_protocol_v2.enabled=false"}, keys.LoadBalancerReady, "keep one of the two"},
		"one port named twice":   {[]string{"…-target-group-attributes.80", "a=1", "…-target-group-attributes.http", "a=2"}, keys.LoadBalancerReady, "keep one of the two"},
		"labels that match none": {[]string{"…-target-node-labels", "pool=a,pool=b"}, keys.LoadBalancerReady, "pool in (a,b)"},
		"no such listener":       {[]string{"…-listener-attributes.UDP-80", "a=b"}, keys.LoadBalancerReady, "TCP-80 or TCP-443"},
		"part of a second":       {[]string{"…-healthcheck-interval", "10500ms"}, keys.LoadBalancerReady, "whole number"},
		"a tag that ELB refuses": {[]string{"…-additional-resource-tags", "a=$(b)"}, keys.LoadBalancerReady, "use only letters"},
		"too many items":         {[]string{"…-subnets", strings.Repeat("a,", maxItems+1)}, keys.LoadBalancerReady, "too long"},
		"too many bytes":         {[]string{"…-subnets", strings.Repeat("a", maxValueBytes+1)}, keys.LoadBalancerReady, "too long"},
		"what AWS cannot do":     {[]string{"…-eip-allocations", "eipalloc-0a"}, keys.LoadBalancerReady, "takes no Elastic IPs"},
		"two mistakes":           {[]string{"…-scheme", "x", keys.Accelerator, "y"}, keys.LoadBalancerReady, "Also, annotation"},
		"unclear release":        {[]string{keys.Managed, "flase"}, keys.LoadBalancerReady, "true or false"},
	} {
		t.Run(name, func(t *testing.T) {
			got := Parse(web(c.annotations...), Options{})
			wantRefusal(t, got, "Service shop/web", c.cause)
			if got.Refused.Condition != c.condition {
				t.Errorf("refused in %s, want %s", got.Refused.Condition, c.condition)
			}
		})
	}
}

func TestNearestKey(t *testing.T) {
	for key, want := range map[string]string{
		"dualstack-agent.io/targetgroups":                    keys.TargetGroups,
		"dualstack-agent.io/Target-Nodes":                    keys.TargetNodes,
		"dualstack-agnet.io/target-nodes":                    keys.TargetNodes,
		"dualstack-agent.io/ip-address-type":                 "…-ip-address-type",
		"…-target-ip-family":                                 keys.TargetIPFamily,
		"…-target-group-attribute.443":                       "…-target-group-attributes.443",
		"…-target-group-attribute":                           "…-target-group-attributes",
		"…-listener-attributes":                              "…-listener-attributes.<PROTOCOL>-<port>",
		"…-health-check-path":                                "…-healthcheck-path",
		"service.beta.kubernetes.io/aws-loadbalancer-scheme": "…-scheme",
		"service.kubernetes.io/aws-load-balancer-subnets":    "…-subnets",
		"alb.ingress.kubernetes.io/certificate-arn":          "…-ssl-cert",
	} {
		t.Run(key, func(t *testing.T) {
			wantWarning(t, Parse(web(key, "x"), Options{}), ReasonUnknown, "did you mean "+expand(want)+"?")
		})
	}
}

func TestOthersKeysAreLeftInPeace(t *testing.T) {
	foreign := web("…-scheme", "nonsense", "…-quic-enabled-ports", "443", "…-brand-new-feature", "x", keys.TargetGroups, "auto")
	foreign.Spec.LoadBalancerClass = nil
	ours := web("service.beta.kubernetes.io/azure-load-balancer-internal", "true", "service.kubernetes.io/topology-mode", "Auto",
		"external-dns.alpha.kubernetes.io/hostname", "a.example", keys.AcceleratorDNSName, "a.example")
	for _, service := range []*v1.Service{foreign, ours} {
		if got := Parse(service, Options{}); got.Refused != nil || got.Warnings != nil {
			t.Errorf("%v: refusal %v, warnings %v", service.Annotations, got.Refused, got.Warnings)
		}
	}
}

func TestNothingIsIgnoredInSilence(t *testing.T) {
	nodePort := web(keys.TargetNodes, "endpoints")
	nodePort.Spec.Type, nodePort.Spec.LoadBalancerClass = v1.ServiceTypeNodePort, nil
	ranged := web(keys.TargetGroups, "http=a")
	ranged.Spec.LoadBalancerSourceRanges = []string{"10.0.0.0/8"}
	both := web(sourceRanges, "0.0.0.0/0")
	both.Spec.LoadBalancerSourceRanges = []string{" 10.0.0.0/8 "}
	outcome{rangesOf, "[10.0.0.0/8]"}.check(t, Parse(both, Options{}))

	for cause, service := range map[string]*v1.Service{
		"no target group of this Service": nodePort,
		"keeps nobody out":                ranged,
		"wins over it; keep one":          both,
		"does not configure":              web(keys.TargetGroups, "http=a", "…-scheme", "internal"),
		"there is no accelerator":         web(keys.AcceleratorAddressType, "ipv4"),
		"no port terminates TLS":          web("…-alpn-policy", "None"),
		"the NLB is internet-facing":      web("…-internal", "true", "…-scheme", "internet-facing"),
	} {
		t.Run(cause, func(t *testing.T) { wantWarning(t, Parse(service, Options{}), ReasonIgnored, cause) })
	}
}

// These are the keys of the cloud controller manager and the AWS Load Balancer Controller.
func TestEveryKeyOfOtherControllersIsKnown(t *testing.T) {
	for name := range strings.FieldsSeq(`type internal subnets eip-allocations private-ipv4-addresses security-groups
		additional-resource-tags cross-zone-load-balancing-enabled access-log-enabled access-log-s3-bucket-name
		access-log-s3-bucket-prefix ssl-cert ssl-ports ssl-negotiation-policy backend-protocol proxy-protocol
		target-group-attributes target-node-labels healthcheck-protocol healthcheck-port healthcheck-path
		healthcheck-interval healthcheck-timeout healthcheck-healthy-threshold healthcheck-unhealthy-threshold
		name scheme ip-address-type ipv6-addresses nlb-target-type attributes listener-attributes.TCP-80 alpn-policy
		healthcheck-success-codes security-group-prefix-lists manage-backend-security-group-rules
		inbound-sg-rules-on-private-link-traffic proxy-protocol-per-target-group enable-prefix-for-ipv6-source-nat
		source-nat-ipv6-prefixes enable-tcp-udp-listener enable-icmp-for-path-mtu-discovery multi-cluster-target-group
		minimum-load-balancer-capacity disable-nlb-sg quic-enabled-ports extra-security-groups
		connection-draining-enabled connection-draining-timeout connection-idle-timeout access-log-emit-interval`) {
		t.Run(name, func(t *testing.T) {
			got := Parse(web(aws+name, "?!"), Options{})
			switch row, known := lookup(aws + name); {
			case !known:
				t.Error("not in the table")
			case row.Scope == Unsupported:
				wantWarning(t, got, ReasonUnsupported, name)
			case reflect.DeepEqual(got, Parse(web(), Options{})):
				t.Error("its value is neither used nor refused")
			}
		})
	}
}

func TestWhoseService(t *testing.T) {
	unclassed := func(s *v1.Service) { s.Spec.LoadBalancerClass = nil }
	for name, c := range map[string]struct {
		change      func(*v1.Service)
		claim, want bool
	}{
		"our class":          {func(*v1.Service) {}, false, true},
		"another class":      {func(s *v1.Service) { s.Spec.LoadBalancerClass = new("service.k8s.aws/nlb") }, true, false},
		"no class":           {unclassed, false, false},
		"claimed":            {unclassed, true, true},
		"not a LoadBalancer": {func(s *v1.Service) { unclassed(s); s.Spec.Type = v1.ServiceTypeNodePort }, true, false},
		"the CCM's":          {func(s *v1.Service) { unclassed(s); s.Finalizers = []string{keys.CCM.Finalizer()} }, true, false},
		"the LBC's":          {func(s *v1.Service) { unclassed(s); s.Annotations[aws+"type"] = "External" }, true, false},
		"bound":              {func(s *v1.Service) { s.Annotations[keys.TargetGroups] = "nonsense" }, false, false},
		"released":           {func(s *v1.Service) { s.Annotations[keys.Managed] = "False\n" }, false, false},
		"ours before the CCM came": {func(s *v1.Service) {
			unclassed(s)
			s.Finalizers, s.Status.Conditions = []string{keys.Finalizer, keys.CCM.Finalizer()}, []metav1.Condition{{Type: keys.LoadBalancerReady}}
		}, true, true},
	} {
		service := web()
		c.change(service)
		if got := Parse(service, Options{ClaimUnclassed: c.claim}); got.Provisions != c.want {
			t.Errorf("%s: Provisions is %t", name, got.Provisions)
		}
	}
}

func TestTCPAndUDPOnOneNumber(t *testing.T) {
	dns := web(keys.TargetGroups, "dns")
	dns.Spec.Ports = []v1.ServicePort{{Name: "tcp", Port: 53, NodePort: 30053}, {Name: "udp", Port: 53, NodePort: 30053, Protocol: v1.ProtocolUDP}}
	outcome{bindingsOf, "[30053=dns]"}.check(t, Parse(dns, Options{}))
	dns.Spec.Ports[1].NodePort++
	wantRefusal(t, Parse(dns, Options{}), "name one, as in tcp=dns")
}

func FuzzParse(f *testing.F) {
	for _, row := range readCases(f) {
		f.Add(expand(row[0]), expand(row[1]))
	}
	for _, row := range table {
		f.Add(row.spelling("a.TCP-80"), "\x1b[2J='a\",=\n")
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		parse := func(value string) Spec {
			service := web(keys.Accelerator, "true")
			service.Annotations[key] = value
			return Parse(service, Options{})
		}
		got := parse(value)
		if !reflect.DeepEqual(got, parse(value)) {
			t.Error("two readings differ")
		}
		if block := parse(" " + value + "\r\n"); len(value) < maxValueBytes-3 && (got.Refused == nil) != (block.Refused == nil) {
			t.Errorf("space around the value matters: %v, then %v", got.Refused, block.Refused)
		}
		// The API server lets no control character into a key.
		if got.Refused != nil && !strings.ContainsFunc(key, unicode.IsControl) && strings.ContainsFunc(got.Refused.Error(), unicode.IsControl) {
			t.Errorf("the refusal holds a control character: %q", got.Refused)
		}
	})
}
