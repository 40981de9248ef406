package spec

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

func withDefaults(t *testing.T, tags, annotations string) (o Options) {
	t.Helper()
	var err error
	if o.DefaultTags, err = AddDefaultTags(nil, tags); err != nil {
		t.Fatal(err)
	}
	if o.DefaultAnnotations, err = AddDefaultAnnotations(nil, expand(annotations)); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestDefaults(t *testing.T) {
	const policy = "ELBSecurityPolicy-2016-08"
	lbAttributes := func(s Spec) any { return s.NLB.Attributes }
	access := func(s Spec) any { return fmt.Sprint(s.NLB.Access.SourceRanges, s.NLB.Access.PrefixLists) }
	udp := web("…-healthcheck-port", "http")
	udp.Spec.Ports[1].Protocol = v1.ProtocolUDP
	ranged := web()
	ranged.Spec.LoadBalancerSourceRanges = []string{"192.0.2.0/24"}

	for name, c := range map[string]struct {
		defaults string
		service  *v1.Service
		want     outcome
	}{
		"applies":                     {"ip-address-type=dualstack", web(), outcome{addressTypeOf, "dualstack"}},
		"the Service wins":            {"ip-address-type=dualstack", web("…-ip-address-type", "ipv4"), outcome{addressTypeOf, "ipv4"}},
		"empty is no value":           {"ip-address-type=dualstack", web("…-ip-address-type", ""), outcome{addressTypeOf, "dualstack"}},
		"scheme":                      {"scheme=internet-facing", web(), outcome{func(s Spec) any { return fmt.Sprint(s.NLB.Scheme, " ", s.NLB.SchemeIsDefault) }, "internet-facing true"}},
		"the older key for a scheme":  {"scheme=internet-facing", web("…-internal", "true"), outcome{schemeOf, "internal"}},
		"TLS policy":                  {"ssl-negotiation-policy=" + policy, web("…-ssl-cert", certificate), outcome{tlsOf, "true true 1 " + policy + "  false"}},
		"TLS policy without TLS":      {"ssl-negotiation-policy=" + policy + ",ssl-ports=443", web(), outcome{tlsOf, "false false 0   false"}},
		"certificate for some ports":  {"ssl-cert=" + certificate + ",ssl-ports=443,8443", web(), outcome{tlsOf, "false true 1   false"}},
		"certificate for other ports": {"ssl-cert=" + certificate + ",ssl-ports=8443", web(), outcome{tlsOf, "false false 0   false"}},
		"certificate and own ports":   {"ssl-cert=" + certificate + ",ssl-ports=8443", web("…-ssl-ports", "http"), outcome{tlsOf, "true false 1   false"}},
		"attributes one by one": {"attributes=deletion_protection.enabled=true,load_balancing.cross_zone.enabled=true", web("…-cross-zone-load-balancing-enabled", "false"),
			outcome{lbAttributes, "map[deletion_protection.enabled:true load_balancing.cross_zone.enabled:false]"}},
		"own attribute over a port's default": {"target-group-attributes.443=slow.x=1,deregistration_delay.timeout_seconds=5,target-group-attributes.8443=a.b=c",
			web("…-target-group-attributes", "deregistration_delay.timeout_seconds=60"),
			outcome{attributesOf, "map[deregistration_delay.timeout_seconds:60] map[deregistration_delay.timeout_seconds:60 slow.x:1]"}},
		"proxy protocol by port": {"proxy-protocol=*", web("…-proxy-protocol-per-target-group", "443"), outcome{attributesOf, "map[] map[proxy_protocol_v2.enabled:true]"}},
		"what UDP rules out":     {"target-group-attributes=preserve_client_ip.enabled=false", udp, outcome{attributesOf, "map[preserve_client_ip.enabled:false] map[]"}},
		"listener attributes": {"listener-attributes.TCP-443=tcp.idle_timeout.seconds=600,listener-attributes.TCP-22=tcp.idle_timeout.seconds=60", web(),
			outcome{func(s Spec) any { return s.NLB.Ports[1].ListenerAttributes }, "map[tcp.idle_timeout.seconds:600]"}},
		"access":                        {"source-ranges=10.0.0.0/8,2001:db8::/32,security-group-prefix-lists=pl-0a", web(), outcome{access, "[10.0.0.0/8 2001:db8::/32] [pl-0a]"}},
		"own access is never widened":   {"source-ranges=10.0.0.0/8,security-group-prefix-lists=pl-0a", ranged, outcome{access, "[192.0.2.0/24] []"}},
		"nor is an own prefix list":     {"source-ranges=10.0.0.0/8", web("…-security-group-prefix-lists", "pl-0b"), outcome{access, "[] [pl-0b]"}},
		"bound groups are not affected": {"proxy-protocol=*,target-node-labels=a=b", web(keys.TargetGroups, "http=web"), outcome{func(s Spec) any { return len(s.Attributes) + len(s.Defaults) }, "0"}},
	} {
		t.Run(name, func(t *testing.T) {
			before := maps.Clone(c.service.Annotations)
			s := Parse(c.service, withDefaults(t, "", c.defaults))
			if c.want.check(t, s); len(s.Warnings) > 0 {
				t.Errorf("Warnings: %v", s.Warnings)
			}
			if !maps.Equal(before, c.service.Annotations) {
				t.Errorf("the Service was changed: %v", c.service.Annotations)
			}
		})
	}
}

func TestDefaultsSayWhereTheyCameFrom(t *testing.T) {
	options := withDefaults(t, "team=platform,env=prod", "cross-zone-load-balancing-enabled=true,healthcheck-interval=20,ip-address-type=dualstack")
	service := web("…-additional-resource-tags", "team=shop", "…-ip-address-type", "ipv4", keys.Accelerator, "true")
	s := Parse(service, options)
	want := expand("[{--default-annotations load_balancing.cross_zone.enabled true} {--default-annotations …-healthcheck-interval 20} {--default-tags env prod}]")
	if got := fmt.Sprint(s.Defaults); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := fmt.Sprint(s.NLB.Tags, s.Accelerator.Tags); got != "map[env:prod team:shop] map[env:prod team:shop]" {
		t.Errorf("tags: %s", got)
	}
	if own := Parse(service, options.WithoutDefaults()); len(own.Defaults) > 0 || len(own.NLB.Tags) != 1 {
		t.Errorf("without defaults: %v, %v", own.Defaults, own.NLB.Tags)
	}
}

func TestDefaultsHideNoMistake(t *testing.T) {
	options := withDefaults(t, "", "source-ranges=10.0.0.0/8,healthcheck-timeout=20")
	for want, service := range map[string]*v1.Service{
		"it is empty":  web(sourceRanges, ""),
		"rename it to": web(strings.TrimSuffix(sourceRanges, "s"), "192.0.2.0/24"),
		"healthcheck-timeout comes from --default-annotations": web("…-healthcheck-interval", "5"),
	} {
		if refused := Parse(service, options).Refused; refused == nil || !strings.Contains(refused.Message, want) {
			t.Errorf("got %v, want a refusal with %q", refused, want)
		}
	}
}

func TestDefaultAnnotationsAsTyped(t *testing.T) {
	want := expand("…-attributes=a.b=1,c.d=2,…-target-node-labels=name=a,type=b")
	for _, values := range [][]string{
		{want},
		{"…-attributes=a.b=1,c.d=2", "target-node-labels=name=a,type=b", "", "attributes=a.b=1,c.d=2"},
		{"\ufeff---\r\n# Für alle\r\n…-attributes: \"a.b=1,c.d=2\"\r\n\r\n…-target-node-labels: 'name=a,type=b'\r\n"},
		{`"…-target-node-labels = name=a, type=b; …-attributes=a.b=1, c.d=2,"`},
		{"aws-load-balancer-attributes=a.b=1\nc.d=2 …-target-node-labels=name=a,type=b"},
	} {
		var have map[string]string
		for _, value := range values {
			var err error
			if have, err = AddDefaultAnnotations(have, expand(value)); err != nil {
				t.Fatalf("%q: %v", values, err)
			}
		}
		if got := JoinPairs(have); got != want {
			t.Errorf("%q: got %s, want %s", values, got, want)
		}
	}
}

func TestBadDefaults(t *testing.T) {
	for text, want := range map[string]string{
		"name=web":                                             "names and addresses cannot be defaults",
		"…-eip-allocations=eipalloc-0a":                        "names and addresses cannot be defaults",
		"global-accelerator=true":                              "put that annotation on the Services",
		"additional-resource-tags=a=b":                         "--default-tags",
		"…-ssl-negotiation-polcy=x":                            "did you mean …-ssl-negotiation-policy",
		"attributes=a.b=c,…-shceme=x":                          "did you mean …-scheme",
		"…-disable-nlb-sg=true":                                "not supported",
		"scheme":                                               "no value",
		"scheme=public":                                        "use internal or internet-facing",
		"scheme=internal,scheme=other":                         "given twice",
		"ssl-ports=70000":                                      "is not a port",
		"listener-attributes.443=a.b=c":                        "such as .TCP-443",
		"target-group-attributes.web=nokey":                    "has no value",
		"healthcheck-timeout=30,healthcheck-interval=10":       "longer than the interval",
		"listener-attributes.TLS-1=tcp.idle_timeout.seconds=1": "60 to 6000",
	} {
		if _, err := AddDefaultAnnotations(nil, expand(text)); err == nil || !strings.Contains(err.Error(), expand(want)) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	for text, want := range map[string]string{
		"team: shop":           "write key=value",
		"a=b;c=d":              "use only letters",
		"a=b,a=c":              "given twice",
		keys.ServiceTag + "=x": "ownership tag",
	} {
		if _, err := AddDefaultTags(nil, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
