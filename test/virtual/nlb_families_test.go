package virtual_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

func TestOneAnnotationBringsIPv6ClientsToAnIPv4Cluster(t *testing.T) {
	t.Parallel()
	virtual.Run(t, awssim.Options{Timing: awssim.RealisticTiming(), Throttle: true, PageSize: 2, EmptyPages: true}, func(c *virtual.Cluster) {
		s := site{c}
		subnet := s.AWS.AddSubnet(awssim.Subnet{VPC: s.VPC.VPC, IPv4: netip.MustParsePrefix("10.0.9.0/24")})
		s.RegisterNode("a", s.AWS.AddInstance(awssim.Instance{Tags: s.VPC.Tags(), ENIs: []awssim.ENI{{Subnet: subnet.ID, SecurityGroups: []string{s.VPC.NodeGroup}}}}))
		s.Sleep(5 * time.Second)
		s.Start()

		lb := s.provision(annotations{aws + "ip-address-type": "dualstack"}, ipv4Only)
		s.reaches(s.flow(awssim.IPv4, 80), s.flow(awssim.IPv6, 80))
		s.equal("internal", lb.Internal, true)
		s.equal("targets", s.AWS.Targets(s.group(80).ARN), []awssim.Target{{ID: s.Instance("a").ID, Port: 30001}})
		for _, tags := range []awssim.Tags{lb.Tags, s.listener(80).Tags, s.group(80).Tags, s.ownGroup().Tags, s.ownGroup().Ingress()[0].Tags} {
			s.equal("ownership", []any{tags[keys.ClusterTag], tags[keys.ServiceTag], tags[keys.ClusterUIDTag] != ""}, []any{"prod", "default/web", true})
		}
		s.expectNotes("IPv6 clients appear as the NLB's private address", "both", "hairpin")
		s.equal("Warnings", s.Warnings("web"), []string(nil))
		s.quiet()

		s.AWS.ResetCalls()
		s.Start()
		s.noWritesFor(6 * time.Minute)
		s.equal("a new leader's writes to Kubernetes", s.KubeWrites(), []string(nil))

		s.remove("web")
		s.nothingLeft()
		s.equal("Warnings", s.Warnings("web"), []string(nil))
	})
}

func TestClientsMoveToTheOtherFamilysGroupOnlyOnceItIsHealthy(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(annotations{keys.TargetIPFamily: "both"})
		ipv4Group, ipv6Group := s.listener(80).TargetGroup, s.listener(80).Rules[0].TargetGroup
		allow := s.AWS.Inject(awssim.Fault{Action: "RegisterTargets", Fail: awssim.Denied})
		s.AWS.Deregister(ipv6Group, s.AWS.Targets(ipv6Group)...)
		s.Annotate("web", keys.TargetIPFamily, "ipv6")
		s.Sleep(3 * time.Minute)
		s.equal("the group of IPv4 clients", s.listener(80).TargetGroup, ipv4Group)
		s.reaches(s.flow(awssim.IPv4, 80))

		allow()
		s.awaitReady("web")
		s.equal("the group of IPv4 clients", s.listener(80).TargetGroup, ipv6Group)
		s.reaches(s.flow(awssim.IPv4, 80), s.flow(awssim.IPv6, 80))
	})
}

func TestFamiliesFollowTheService(t *testing.T) {
	t.Parallel()
	const v4, v6 = v1.IPv4Protocol, v1.IPv6Protocol
	for name, tc := range map[string]struct {
		families  []v1.IPFamily
		a         annotations
		dualStack bool
		group     string
	}{
		"IPv4 only":              {[]v1.IPFamily{v4}, nil, false, "instance ipv4"},
		"IPv4 first":             {[]v1.IPFamily{v4, v6}, nil, true, "instance ipv4"},
		"IPv6 first":             {[]v1.IPFamily{v6, v4}, nil, true, "ip ipv6"},
		"IPv6 only":              {[]v1.IPFamily{v6}, nil, true, "ip ipv6"},
		"IPv6 first, ipv4 NLB":   {[]v1.IPFamily{v6, v4}, annotations{aws + "ip-address-type": "ipv4"}, false, "instance ipv4"},
		"IPv6 targets by choice": {[]v1.IPFamily{v4, v6}, annotations{keys.TargetIPFamily: "ipv6"}, true, "ip ipv6"},
	} {
		t.Run(name, func(t *testing.T) {
			runQuick(t, func(s site) {
				lb := s.provision(tc.a, func(service *v1.Service) { service.Spec.IPFamilies = tc.families })
				s.equal("dualstack", lb.DualStack, tc.dualStack)
				s.equal("group", string(s.group(80).TargetType)+" "+string(s.group(80).Family), tc.group)
				if s.reaches(s.flow(awssim.IPv4, 80)); tc.dualStack {
					s.reaches(s.flow(awssim.IPv6, 80))
				}
			})
		})
	}
}

func TestBothShowsEveryClientsOwnAddress(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.SetPods("web", "a")
		s.provision(annotations{keys.TargetIPFamily: "both"}, virtual.Local)
		s.equal("IPv4 client seen", s.seesClient(s.flow(awssim.IPv4, 80)), true)
		s.equal("IPv6 client seen", s.seesClient(s.flow(awssim.IPv6, 80)), true)
		s.equal("talk of translation", strings.Contains(s.notes(), "private address"), false)
		s.Start()
		s.quiet()
	})
}

func TestLocalPreservesClientsWhateverTheTargetType(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(annotations{keys.TargetType: "node-ip"})
		s.equal("seen under Cluster", s.seesClient(s.flow(awssim.IPv4, 80)), false)
		before := s.group(80).ARN

		s.update(virtual.Local)
		s.equal("seen under Local", s.seesClient(s.flow(awssim.IPv4, 80)), true)
		check := s.group(80).HealthCheck
		s.equal("health check", []string{string(check.Protocol), check.Port, check.Path}, []string{"HTTP", "30002", "/healthz"})
		s.equal("group", s.group(80).ARN, before)

		s.update(func(service *v1.Service) { service.Spec.ExternalTrafficPolicy = v1.ServiceExternalTrafficPolicyCluster })
		s.equal("seen under Cluster again", s.seesClient(s.flow(awssim.IPv4, 80)), false)
		s.equal("health check", string(s.group(80).HealthCheck.Protocol)+" "+s.group(80).HealthCheck.Port, "TCP traffic-port")
		s.Sleep(2 * time.Minute)
		s.quiet()
	})
}
