package nlb

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
)

type subnet struct {
	id, zone string
	tags     map[string]string
	ipv4     netip.Prefix
	ipv6     []netip.Prefix
	free     int32
	// edge is true on an Outpost and in a Local or Wavelength Zone.
	edge bool
	// public is true with a route to an internet gateway. It is read only if discovery can need it.
	public bool
}

// RoleTag returns the tag that offers a subnet to load balancers of a scheme.
func (s Scheme) RoleTag() string {
	if s == Internal {
		return "kubernetes.io/role/internal-elb"
	}
	return "kubernetes.io/role/elb"
}

func (s Scheme) offered(n subnet) bool {
	value, tagged := n.tags[s.RoleTag()]
	return tagged && (value == "" || value == "1")
}

func subnetFrom(in ec2types.Subnet) subnet {
	n := subnet{
		id: aws.ToString(in.SubnetId), zone: aws.ToString(in.AvailabilityZone), tags: awsapi.EC2Tags(in.Tags),
		ipv4: awsapi.Prefix(in.CidrBlock), free: aws.ToInt32(in.AvailableIpAddressCount),
	}
	for _, block := range in.Ipv6CidrBlockAssociationSet {
		// Only a state that we know rules a block out; past that, ELB is the judge.
		state := block.Ipv6CidrBlockState
		if state == nil || state.State == ec2types.SubnetCidrBlockStateCodeAssociated || !slices.Contains(state.State.Values(), state.State) {
			n.ipv6 = append(n.ipv6, awsapi.Prefix(block.Ipv6CidrBlock))
		}
	}
	// A region's own zones have one number in their name (us-east-1a); the others have more (us-east-1-bos-1a).
	numbers := strings.FieldsFunc(n.zone, func(r rune) bool { return r < '0' || r > '9' })
	n.edge = len(numbers) > 1 || aws.ToString(in.OutpostArn) != ""
	return n
}

// readSubnets returns those of vpc, by ID.
func readSubnets(ctx context.Context, api *ec2.Client, vpc string) (subnets []subnet, err error) {
	pages := ec2.NewDescribeSubnetsPaginator(api, &ec2.DescribeSubnetsInput{Filters: awsapi.Filter("vpc-id", vpc)})
	err = awsapi.EachPage(ctx, "subnets", pages, func(out *ec2.DescribeSubnetsOutput) {
		for _, in := range out.Subnets {
			subnets = append(subnets, subnetFrom(in))
		}
	})
	slices.SortFunc(subnets, func(a, b subnet) int { return cmp.Compare(a.id, b.id) })
	if err != nil || slices.ContainsFunc(subnets, Internal.offered) && slices.ContainsFunc(subnets, InternetFacing.offered) {
		return subnets, err
	}

	tables, err := awsapi.ReadRouteTables(ctx, api, vpc)
	for i, n := range subnets {
		subnets[i].public = slices.ContainsFunc(tables.Of(n.id).Routes, func(r ec2types.Route) bool {
			return strings.HasPrefix(aws.ToString(r.GatewayId), "igw-")
		})
	}
	return subnets, err
}

// Discover returns the subnets that a new load balancer would get, by zone, or
// the refusal that its Service would. It writes nothing.
func (m *Manager) Discover(ctx context.Context, scheme Scheme, addressType AddressType) (map[string]string, error) {
	account, err := m.surveyor.since(ctx, time.Time{})
	if err != nil {
		return nil, err
	}
	chosen, err := Spec{Scheme: scheme, AddressType: addressType}.discoverSubnets(m.cfg.Cluster.Name, account.subnets, nil)
	byZone := map[string]string{}
	for _, n := range chosen {
		byZone[n.zone] = n.id
	}
	return byZone, err
}
