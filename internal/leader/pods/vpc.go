package pods

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// sharedRange is the one range besides the private ones whose addresses can be targets outside the VPC's subnets.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/load-balancer-target-groups.html#target-type
var sharedRange = netip.MustParsePrefix("100.64.0.0/10")

// trunkTag is on the branch interface of a pod that has security groups of its own. EC2 does not list
// a branch with its instance, so only this tag, which names the instance's trunk interface, ties the two.
// https://docs.aws.amazon.com/eks/latest/userguide/security-groups-for-pods.html
const trunkTag = "vpcresources.k8s.aws/trunk-eni-id"

// vpc is what EC2 has shown of the ways to the nodes.
type vpc struct {
	hosts map[string]host // by Node name
	// routes holds the destinations that some route table sends to an interface, by its ID.
	routes map[string][]netip.Prefix
}

type host struct {
	instance   string
	interfaces []networkInterface
}

type networkInterface struct {
	id string
	// ranges are its addresses and its delegated prefixes.
	ranges []netip.Prefix
	groups []string // sorted
}

// find says how an address on a node is reached, or why it is not. instance is the node's.
func (v vpc) find(at spot, instance string) lbsync.Location {
	holds := func(p netip.Prefix) bool { return p.Contains(at.addr) }
	unreachable := func(format string, args ...any) lbsync.Location {
		return lbsync.Location{Unreachable: fmt.Sprintf(format, args...)}
	}
	h := v.hosts[at.node]
	if instance == "" || h.instance != instance {
		return unreachable("its Node %s is no instance that EC2 has confirmed", at.node)
	}
	for _, nic := range h.interfaces {
		if slices.ContainsFunc(nic.ranges, holds) {
			return lbsync.Location{Confirmed: true, SecurityGroups: nic.groups}
		}
	}
	for _, nic := range h.interfaces {
		switch {
		case !slices.ContainsFunc(v.routes[nic.id], holds):
		case at.addr.Is6():
			return unreachable("only a route leads to its address %s, and AWS takes IPv6 targets only from the VPC's subnets, such as those of a delegated prefix", at.addr)
		case !at.addr.IsPrivate() && !sharedRange.Contains(at.addr):
			return unreachable("only a route leads to its address %s, and AWS takes such targets only from 10/8, 172.16/12, 192.168/16 and 100.64/10", at.addr)
		default:
			return lbsync.Location{Confirmed: true, Routed: true, SecurityGroups: nic.groups}
		}
	}
	return unreachable("its address %s is on no interface of instance %s and no VPC route leads there, as on an overlay network", at.addr, instance)
}

// readInterfaces returns, by instance ID, those of the instances in byNode that EC2 shows.
func readInterfaces(ctx context.Context, clients *awsapi.Clients, byNode map[string]string) (map[string][]networkInterface, error) {
	found, trunks := map[string][]networkInterface{}, map[string]string{}
	ids := sets.List(sets.New(slices.Collect(maps.Values(byNode))...).Delete(""))
	err := awsapi.EachInstance(ctx, clients.EC2, ids, func(in *ec2types.Instance) {
		var interfaces []networkInterface
		for _, eni := range in.NetworkInterfaces {
			interfaces = append(interfaces, interfaceFrom(eni))
			if aws.ToString(eni.InterfaceType) == string(ec2types.NetworkInterfaceTypeTrunk) {
				trunks[aws.ToString(eni.NetworkInterfaceId)] = aws.ToString(in.InstanceId)
			}
		}
		found[aws.ToString(in.InstanceId)] = interfaces
	})
	if err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(trunks)), awsapi.MaxFilterValues) {
		pages := ec2.NewDescribeNetworkInterfacesPaginator(clients.EC2, &ec2.DescribeNetworkInterfacesInput{Filters: awsapi.Filter("tag:"+trunkTag, batch...)})
		err := awsapi.EachPage(ctx, "branch interfaces", pages, func(page *ec2.DescribeNetworkInterfacesOutput) {
			for _, eni := range page.NetworkInterfaces {
				instance := trunks[awsapi.EC2Tags(eni.TagSet)[trunkTag]]
				found[instance] = append(found[instance], branchFrom(eni))
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func branchFrom(eni ec2types.NetworkInterface) networkInterface {
	nic := networkInterface{id: aws.ToString(eni.NetworkInterfaceId)}
	nic.addAddress(eni.PrivateIpAddress)
	for _, a := range eni.Ipv6Addresses {
		nic.addAddress(a.Ipv6Address)
	}
	nic.setGroups(eni.Groups)
	return nic
}

func interfaceFrom(eni ec2types.InstanceNetworkInterface) networkInterface {
	nic := networkInterface{id: aws.ToString(eni.NetworkInterfaceId)}
	for _, a := range eni.PrivateIpAddresses {
		nic.addAddress(a.PrivateIpAddress)
	}
	for _, a := range eni.Ipv6Addresses {
		nic.addAddress(a.Ipv6Address)
	}
	for _, p := range eni.Ipv4Prefixes {
		nic.ranges = append(nic.ranges, awsapi.Prefix(p.Ipv4Prefix))
	}
	for _, p := range eni.Ipv6Prefixes {
		nic.ranges = append(nic.ranges, awsapi.Prefix(p.Ipv6Prefix))
	}
	nic.setGroups(eni.Groups)
	return nic
}

func (nic *networkInterface) addAddress(text *string) {
	if addr := awsapi.Addr(text); addr.IsValid() {
		nic.ranges = append(nic.ranges, netip.PrefixFrom(addr, addr.BitLen()))
	}
}

func (nic *networkInterface) setGroups(groups []ec2types.GroupIdentifier) {
	for _, g := range groups {
		nic.groups = append(nic.groups, aws.ToString(g.GroupId))
	}
	slices.Sort(nic.groups)
}

// readRoutes leaves out default routes: one that leads to a node makes it a NAT instance, not the host of every address.
func readRoutes(ctx context.Context, cfg Config) (map[string][]netip.Prefix, error) {
	cluster, err := cfg.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := awsapi.ReadRouteTables(ctx, cfg.AWS.EC2, cluster.VPC)
	routes := map[string][]netip.Prefix{}
	for _, table := range tables.All {
		for _, r := range table.Routes {
			for _, to := range []netip.Prefix{awsapi.Prefix(r.DestinationCidrBlock), awsapi.Prefix(r.DestinationIpv6CidrBlock)} {
				if eni := aws.ToString(r.NetworkInterfaceId); eni != "" && to.Bits() > 0 && !slices.Contains(routes[eni], to) {
					routes[eni] = append(routes[eni], to)
				}
			}
		}
	}
	return routes, err
}
