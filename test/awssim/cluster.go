package awssim

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// Cluster is the network that a cluster's installer leaves behind: a VPC of
// 10.0.0.0/16 and 2001:db8::/56 with an internet gateway, a public and a private
// dual-stack subnet in each of three zones, and a security group for the nodes.
type Cluster struct {
	Name, VPC string
	// Public are 10.0.1.0/24 to 10.0.3.0/24 and 2001:db8:0:1::/64 to …:3::/64.
	Public []Subnet
	// Private are 10.0.64.0/18, 10.0.128.0/18, 10.0.192.0/18 and 2001:db8:0:a::/64
	// to …:c::/64. They hold the nodes.
	Private []Subnet
	// NodeGroup is the nodes' security group. It admits only its own members.
	NodeGroup string

	sim       *Sim
	openGroup func() string
}

// AddCluster makes a Cluster.
func (s *Sim) AddCluster(name string) *Cluster {
	c := &Cluster{sim: s, Name: name, VPC: s.AddVPC(VPC{InternetGateway: true}).ID}
	for n := range 3 {
		zone := s.region + string(rune('a'+n))
		c.Public = append(c.Public, s.AddSubnet(Subnet{
			VPC: c.VPC, Zone: zone, Public: true, Tags: c.Tags("kubernetes.io/role/elb", "1"),
			IPv4: netip.MustParsePrefix(fmt.Sprintf("10.0.%d.0/24", n+1)),
			IPv6: netip.MustParsePrefix(fmt.Sprintf("2001:db8:0:%x::/64", n+1)),
		}))
		c.Private = append(c.Private, s.AddSubnet(Subnet{
			VPC: c.VPC, Zone: zone, Tags: c.Tags("kubernetes.io/role/internal-elb", "1"),
			IPv4: netip.MustParsePrefix(fmt.Sprintf("10.0.%d.0/18", 64*(n+1))),
			IPv6: netip.MustParsePrefix(fmt.Sprintf("2001:db8:0:%x::/64", n+10)),
		}))
	}
	c.NodeGroup = s.AddSecurityGroup(SecurityGroup{Name: name + "-nodes", VPC: c.VPC, Tags: c.Tags()})
	s.Allow(c.NodeGroup, Permission{Protocol: anyProtocol, From: -1, To: -1, Group: c.NodeGroup})
	c.openGroup = sync.OnceValue(func() string {
		id := s.AddSecurityGroup(SecurityGroup{Name: name + "-terraform-nlb", VPC: c.VPC})
		for _, family := range []Family{IPv4, IPv6} {
			s.Allow(id, Permission{Protocol: anyProtocol, From: -1, To: -1, CIDR: everywhere(family)})
		}
		s.Allow(c.NodeGroup, Permission{Protocol: anyProtocol, From: -1, To: -1, Group: id})
		return id
	})
	return c
}

// Tags returns the cluster's tag, and more from pairs of key and value.
func (c *Cluster) Tags(pairs ...string) Tags {
	tags := Tags{"kubernetes.io/cluster/" + c.Name: "owned"}
	for n := 0; n < len(pairs); n += 2 {
		tags[pairs[n]] = pairs[n+1]
	}
	return tags
}

// AddNode launches a dual-stack instance of the cluster in zone n modulo 3.
func (c *Cluster) AddNode(n int) Instance {
	return c.sim.AddInstance(Instance{
		Tags: c.Tags(),
		ENIs: []ENI{{Subnet: c.Private[n%len(c.Private)].ID, SecurityGroups: []string{c.NodeGroup}}},
	})
}

// AddBindableGroup makes a target group as Terraform would, with the two tags
// that let the Services of a namespace bind it.
func (c *Cluster) AddBindableGroup(namespace string, g TargetGroup) TargetGroup {
	tags := c.Tags("dualstack-agent.io/namespace", namespace)
	maps.Copy(tags, g.Tags)
	g.VPC, g.Tags = c.VPC, tags
	return c.sim.AddTargetGroup(g)
}

func (c *Cluster) publicZones() []Zone {
	return convert(c.Public, func(s Subnet) Zone { return Zone{Subnet: s.ID} })
}

// AddTerraformNLB makes an internet-facing dual-stack load balancer in the public
// subnets, with a security group that admits everyone and that the nodes admit.
func (c *Cluster) AddTerraformNLB(name string, listeners ...Listener) LoadBalancer {
	return c.sim.AddLoadBalancer(LoadBalancer{
		Name: name, DualStack: true, SourceNAT: true, Zones: c.publicZones(), SecurityGroups: []string{c.openGroup()}, Listeners: listeners,
	})
}

// AddCCMNLB makes what the cloud controller manager does for the Service
// "namespace/name": an IPv4 load balancer with no security group, a group of the
// nodes for each port, and rules that open the node ports to everyone.
func (c *Cluster) AddCCMNLB(service string, nodePorts map[int32]int32, nodes ...Instance) LoadBalancer {
	tags := c.Tags("kubernetes.io/service-name", service)
	digest := sha256.Sum256([]byte(service))
	lb := LoadBalancer{Name: fmt.Sprintf("a%x", digest[:15]), Zones: c.publicZones(), Tags: tags}
	for _, port := range slices.Sorted(maps.Keys(nodePorts)) {
		nodePort := nodePorts[port]
		g := c.sim.AddTargetGroup(TargetGroup{
			Name: fmt.Sprintf("k8s-%x-%d", digest[:5], port), VPC: c.VPC, Port: nodePort, Tags: tags,
			HealthCheck: HealthCheck{Protocol: types.ProtocolEnumTcp, Port: strconv.Itoa(int(nodePort)), HealthyThreshold: 3, UnhealthyThreshold: 3},
		})
		if len(nodes) > 0 {
			c.sim.Register(g.ARN, convert(nodes, func(i Instance) Target { return Target{i.ID, nodePort} })...)
		}
		c.sim.Allow(c.NodeGroup, Permission{Protocol: "tcp", From: nodePort, To: nodePort, CIDR: everywhere(IPv4)})
		lb.Listeners = append(lb.Listeners, Listener{Port: port, TargetGroup: g.ARN})
	}
	return c.sim.AddLoadBalancer(lb)
}
