package virtual_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

const sourceRanges = "service.beta.kubernetes.io/load-balancer-source-ranges"

func https(s *v1.Service) {
	s.Spec.Ports = append(s.Spec.Ports, v1.ServicePort{Name: "https", Port: 443})
}

// Each row gives one annotation as people type it, and what AWS must then show.
// $A and $B stand for the IDs of two subnets.
func TestAnnotationsAsTyped(t *testing.T) {
	t.Parallel()
	dualStack := func(s site) any { return s.nlb("web").DualStack }
	internal := func(s site) any { return s.nlb("web").Internal }
	twoSubnets := func(s site) any { return slices.Equal(subnetsOf(s.nlb("web")), idsOf(s.VPC.Public[:2]...)) }
	attribute := func(keys ...string) func(site) any {
		return func(s site) any {
			var values []string
			for _, key := range keys {
				values = append(values, s.group(80).Attributes[key], s.group(443).Attributes[key])
			}
			return strings.Join(values, " ")
		}
	}
	proxy := attribute(attributes.ProxyProtocol)
	hint := func(s site) any {
		s.warned("web", aws+"ip-address-type")
		return dualStack(s)
	}
	for _, tc := range []struct {
		a    annotations
		got  func(site) any
		want any
	}{
		{annotations{aws + "ip-address-type": "DualStack\n"}, dualStack, true},
		{annotations{aws + "ip-address-type": "dual-stack"}, dualStack, true},
		{annotations{aws + "ip-address-type": "IPv4"}, dualStack, false},
		{annotations{aws + "ip-adress-type": "dualstack"}, hint, false}, //nolint:misspell // on purpose
		{annotations{"alb.ingress.kubernetes.io/ip-address-type": "dualstack"}, hint, false},
		{annotations{aws + "scheme": "Internet-Facing"}, internal, false},
		{annotations{aws + "internal": "True"}, internal, true},
		{annotations{aws + "internal": "0.0.0.0/0"}, internal, true},
		{annotations{aws + "internal": "false"}, internal, false},
		{annotations{aws + "internal": "false", aws + "scheme": "internal"}, internal, true},
		{annotations{aws + "subnets": "$A, $B,\n"}, twoSubnets, true},
		{annotations{aws + "subnets": "$A\n$B\n"}, twoSubnets, true},
		{annotations{aws + "subnets": "public a,public b"}, twoSubnets, true},
		{annotations{aws + "proxy-protocol": "*"}, proxy, "true true"},
		{annotations{aws + "proxy-protocol": "true"}, proxy, "true true"},
		{annotations{aws + "target-group-attributes": "proxy_protocol_v2.enabled = True ,\nderegistration_delay.timeout_seconds=30,\n"},
			attribute(attributes.ProxyProtocol, attributes.DeregistrationDelay), "true true 30 30"},
		{annotations{aws + "target-group-attributes": "proxy_protocol_v2.enabled=true\npreserve_client_ip.enabled=false\n"},
			attribute(attributes.ProxyProtocol, attributes.PreserveClientIP), "true true false false"},
		{annotations{aws + "target-group-attributes": "proxy_protocol_v2.enabled=true", aws + "target-group-attributes.443": "proxy_protocol_v2.enabled=false"},
			proxy, "true false"},
		{annotations{aws + "additional-resource-tags": "team=edge, cost centre=a=b"},
			func(s site) any { return s.nlb("web").Tags["team"] + " " + s.group(80).Tags["cost centre"] }, "edge a=b"},
		{annotations{aws + "healthcheck-interval": "10s"}, func(s site) any { return s.group(80).HealthCheck.IntervalSeconds }, int32(10)},
		{annotations{aws + "healthcheck-interval": "25s"}, func(s site) any { return s.group(80).HealthCheck.IntervalSeconds }, int32(25)},
		{annotations{sourceRanges: "198.51.100.0/24, 2001:DB8::/32"}, func(s site) any {
			var cidrs []string
			for _, r := range s.ownGroup().Ingress() {
				cidrs = append(cidrs, r.CIDR.String())
			}
			slices.Sort(cidrs)
			return slices.Compact(cidrs)
		}, []string{"198.51.100.0/24", "2001:db8::/32"}},
	} {
		t.Run("", func(t *testing.T) {
			t.Logf("%q", tc.a)
			runQuick(t, func(s site) {
				s.tag("Name", "public a", s.VPC.Public[0].ID)
				s.tag("Name", "public b", s.VPC.Public[1].ID)
				for key, value := range tc.a {
					tc.a[key] = strings.NewReplacer("$A", s.VPC.Public[0].ID, "$B", s.VPC.Public[1].ID).Replace(value)
				}
				s.add("web", tc.a, https, ipv4Only)
				s.awaitReady("web")
				s.equal("in AWS", tc.got(s), tc.want)
			})
		})
	}
}

func TestRefusedAnnotationLeavesAWSAsItWas(t *testing.T) {
	t.Parallel()
	const groupAttributes = aws + "target-group-attributes"
	runQuick(t, func(s site) {
		s.provision(nil, https)
		for _, row := range [][3]string{
			{aws + "ip-address-type", "ipv6", "dualstack"},
			{aws + "ip-address-type", "dualstack-without-public-ipv4", "dualstack"},
			{aws + "scheme", "public", "internet-facing"},
			{groupAttributes + ".8443", "proxy_protocol_v2.enabled=true", "port"},
			{groupAttributes, "proxy_protocol_v2.enabled", "value"},
			{groupAttributes, "proxy_protocol_v2.enabled=maybe", "true or false"},
			{groupAttributes, "proxy_protocol_v2.enabled=true,proxy_protocol_v2.enabled=false", "twice"},
			{groupAttributes, "deregistration_delay.timeout_seconds=4000", "3600"},
			{aws + "additional-resource-tags", "dualstack-agent.io/cluster=other", "ownership"},
			{aws + "additional-resource-tags", "elbv2.k8s.aws/cluster=other", "ownership"},
			{aws + "nlb-target-type", "alb", "instance"},
			{sourceRanges, "198.51.100.0/24,nonsense", "nonsense"},
		} {
			key, value, fix := row[0], row[1], row[2]
			s.Start() // or client-go would combine the Events of many rows
			events := len(s.Warnings("web"))
			s.AWS.ResetCalls()
			s.Annotate("web", key, value)
			s.awaitNotReady("web", key, value, fix)
			s.noWritesFor(2 * time.Minute)
			s.equal("Warnings for "+value, len(s.Warnings("web"))-events, 1)
			s.update(withAnnotations(annotations{key: ""}))
		}
		s.reaches(s.flow(awssim.IPv4, 443))
	})
}

func TestUnknownAttributeIsLeftToAWS(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil)
		s.Annotate("web", aws+"target-group-attributes", "some_new.key=1")
		s.awaitNotReady("web", "RefusedByAWS", "some_new.key")
		s.Sleep(10 * time.Minute)
		s.warned("web", "some_new.key")
		s.reaches(s.flow(awssim.IPv4, 80))
		s.update(withAnnotations(annotations{aws + "target-group-attributes": ""}))
	})
}
