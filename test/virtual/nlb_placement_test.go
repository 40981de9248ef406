package virtual_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func subnetsOf(lb awssim.LoadBalancer) (ids []string) {
	for _, z := range lb.Zones {
		ids = append(ids, z.Subnet)
	}
	return ids
}

func idsOf(subnets ...awssim.Subnet) (ids []string) {
	for _, s := range subnets {
		ids = append(ids, s.ID)
	}
	return ids
}

func TestDiscoveryOnlyAddsZones(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		public := s.VPC.Public
		s.AWS.UpdateSubnet(public[2].ID, func(n *awssim.Subnet) { n.Tags = nil })
		lb := s.provision(annotations{aws + "scheme": "internet-facing"})
		s.equal("subnets", subnetsOf(lb), idsOf(public[:2]...))
		s.warned("web", "no subnet in "+public[2].Zone)

		s.AWS.UpdateSubnet(public[0].ID, func(n *awssim.Subnet) { n.Tags = nil })
		s.AWS.UpdateSubnet(public[2].ID, func(n *awssim.Subnet) { n.Tags = public[2].Tags })
		s.Sleep(repairTime)
		s.equal("subnets", subnetsOf(s.nlb("web")), idsOf(public...))

		lb = s.update(withAnnotations(annotations{aws + "subnets": public[1].ID}))
		s.equal("subnets", subnetsOf(lb), idsOf(public[1]))
	})
}

func TestDiscoveryByRoutes(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		for _, id := range append(idsOf(s.VPC.Public...), idsOf(s.VPC.Private...)...) {
			s.AWS.UpdateSubnet(id, func(n *awssim.Subnet) { n.Tags = nil })
		}
		s.AWS.AddSubnet(awssim.Subnet{VPC: s.VPC.VPC, Zone: "eu-west-1-ham-1a", Public: true, IPv4: netip.MustParsePrefix("10.0.9.0/24")})
		s.add("inside", nil, ipv4Only)
		s.equal("public subnets", subnetsOf(s.provision(annotations{aws + "scheme": "internet-facing"}, ipv4Only)), idsOf(s.VPC.Public...))
		s.equal("private subnets", subnetsOf(s.nlb("inside")), idsOf(s.VPC.Private...))
	})
}

func TestFixedAddresses(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		eips := []string{s.AWS.AddElasticIP(), s.AWS.AddElasticIP()}
		lb := s.provision(annotations{
			aws + "scheme": "internet-facing", aws + "subnets": strings.Join(idsOf(s.VPC.Public[:2]...), ","), aws + "eip-allocations": strings.Join(eips, ","),
		}, ipv4Only)
		s.equal("Elastic IPs", []string{*lb.Zones[0].Mapping.AllocationId, *lb.Zones[1].Mapping.AllocationId}, eips)

		after := s.update(withAnnotations(annotations{aws + "ip-address-type": "dualstack", aws + "ipv6-addresses": "2001:db8:0:2::99, 2001:db8:0:1::99"}))
		s.equal("addresses", []string{after.Zones[0].IPv4.String(), after.Zones[0].IPv6.String(), after.Zones[1].IPv6.String()},
			[]string{lb.Zones[0].IPv4.String(), "2001:db8:0:1::99", "2001:db8:0:2::99"})

		s.add("inside", annotations{aws + "private-ipv4-addresses": "10.0.64.99,10.0.128.99,10.0.192.99"})
		s.awaitReady("inside")
		s.equal("private address", s.nlb("inside").Zones[1].IPv4.String(), "10.0.128.99")
		s.Sleep(time.Minute)
		s.quiet()

		s.Annotate("web", aws+"eip-allocations", eips[1]+","+eips[0])
		s.awaitNotReady("web", "cannot change the address", "take that subnet out")
		s.noWritesFor(time.Minute)
	})
}

func TestTagsAndAttributesComeAndGo(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		const crossZone, routing, idle = "load_balancing.cross_zone.enabled", "dns_record.client_routing_policy", "tcp.idle_timeout.seconds"
		named := annotations{
			aws + "additional-resource-tags": "team=edge", aws + "cross-zone-load-balancing-enabled": "true",
			aws + "attributes": routing + "=availability_zone_affinity", aws + "listener-attributes.TCP-80": idle + "=600",
		}
		lb := s.provision(named, withAnnotations(annotations{aws + "name": "shop"}))
		settings := func() []string {
			lb := s.nlb("web")
			return []string{
				lb.Tags["team"] + s.listener(80).Tags["team"] + s.group(80).Tags["team"] + s.ownGroup().Tags["team"],
				lb.Attributes[crossZone], lb.Attributes[routing], s.listener(80).Attributes[idle],
			}
		}
		s.equal("name", lb.Name, "shop")
		s.equal("settings", settings(), []string{"edgeedgeedgeedge", "true", "availability_zone_affinity", "600"})
		s.quiet()

		s.AWS.SetAttributes(lb.ARN, awssim.Attributes{"zonal_shift.config.enabled": "true"})
		lb.Tags["theirs"] = "x"
		s.AWS.SetTags(lb.ARN, lb.Tags)
		s.Stop()
		s.UpdateService("web", func(service *v1.Service) { clear(service.Annotations) })
		s.Start()
		s.Sleep(2 * time.Minute)
		s.equal("settings", settings(), []string{"", "false", "any_availability_zone", "350"})
		s.equal("what others set", s.nlb("web").Tags["theirs"]+s.nlb("web").Attributes["zonal_shift.config.enabled"], "xtrue")
		s.quiet()
	})
}

func TestLiveNLBIsNeverReplaced(t *testing.T) {
	t.Parallel()
	for key, value := range (annotations{"scheme": "internet-facing", "name": "other"}) {
		t.Run(key, func(t *testing.T) {
			runQuick(t, func(s site) {
				lb := s.provision(nil)
				s.AWS.ResetCalls()
				s.Annotate("web", aws+key, value)
				s.awaitNotReady("web", aws+key, value, "second Service")
				s.noWritesFor(10 * time.Minute)
				s.warned("web", "NeedsReplacement")
				s.equal("hostname", s.hostname("web"), lb.DNSName)

				s.AddNode("d")
				s.Sleep(5 * time.Second)
				s.equal("targets", len(s.AWS.Targets(s.group(80).ARN)), 4)
				s.update(withAnnotations(annotations{aws + key: ""}))
			})
		})
	}
}

func TestNLBOfTheWantedNameIsNeverAdopted(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		theirs := s.VPC.AddTerraformNLB("shop")
		s.add("web", annotations{aws + "name": "shop", aws + "scheme": "internet-facing"})
		s.awaitNotReady("web", "NameTaken", "shop", "choose another name")
		s.remove("web")
		s.noWritesFor(10 * time.Minute)
		s.equal("load balancers", s.AWS.LoadBalancers()[0].ARN, theirs.ARN)
	})
}

// AWS answers a create with the load balancer of that name and those settings, whoever made it.
func TestNLBThatAppearsJustBeforeTheCreateIsNeverAdopted(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		group := s.addSecurityGroup("mine", nil)
		s.AWS.Before(func(c awssim.Call) {
			if c.Action == "CreateLoadBalancer" {
				s.AWS.AddLoadBalancer(awssim.LoadBalancer{Name: "shop", Internal: true, Zones: []awssim.Zone{{Subnet: s.VPC.Private[0].ID}}, SecurityGroups: []string{group}})
			}
		})
		s.add("web", annotations{
			aws + "name": "shop", aws + "subnets": s.VPC.Private[0].ID, aws + "security-groups": group, aws + "manage-backend-security-group-rules": "false",
		}, ipv4Only)
		s.awaitNotReady("web", "NameTaken")
		s.remove("web")
		s.equal("writes", s.AWS.Calls().Writes().Counts(), map[string]int{"CreateLoadBalancer": 1})
	})
}

func TestNamesakeClusterIsRefusedUntilRetagged(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		lb := s.provision(nil)
		uid := lb.Tags[keys.ClusterUIDTag]
		s.Stop()
		var resources []string
		for _, g := range s.AWS.SecurityGroups() {
			if g.Tags[keys.ClusterUIDTag] == uid {
				resources = append(resources, g.ID)
			}
		}
		resources = append(resources, lb.ARN, s.group(80).ARN)
		s.tag(keys.ClusterUIDTag, "the-old-cluster", resources...)
		s.AWS.ResetCalls()
		s.Start()
		s.awaitNotReady("web", append(resources, "aws elbv2 add-tags", "aws ec2 create-tags", "Value="+uid)...)
		s.noWritesFor(10 * time.Minute)

		s.tag(keys.ClusterUIDTag, uid, resources...)
		s.awaitReady("web")
		s.noWritesFor(time.Minute)
		s.remove("web")
		s.nothingLeft()
	})
}
