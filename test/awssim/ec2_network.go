package awssim

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func (s Subnet) free() int32 {
	switch {
	case s.FreeAddresses != nil:
		return *s.FreeAddresses
	case s.IPv4.IsValid():
		return 1<<(32-s.IPv4.Bits()) - 5
	default:
		return 0
	}
}

// idFor derives the ID of something that belongs to a VPC or subnet.
func idFor(prefix, owner string) string {
	_, suffix, _ := strings.Cut(owner, "-")
	return prefix + "-" + suffix
}

func (w *world) describeSubnets(in *ec2.DescribeSubnetsInput) (*ec2.DescribeSubnetsOutput, error) {
	list := ec2List{in.SubnetIds, in.Filters, in.NextToken, in.MaxResults, "InvalidSubnetID.NotFound"}
	page, next, err := describe(w, list, w.subnets, func(s Subnet) facts {
		return facts{"subnet-id": {s.ID}, "vpc-id": {s.VPC}, "availability-zone": {s.Zone}, "state": {"available"}}.withTags(s.Tags)
	})
	return &ec2.DescribeSubnetsOutput{NextToken: next, Subnets: convert(page, func(s Subnet) types.Subnet {
		out := types.Subnet{
			SubnetId: &s.ID, VpcId: &s.VPC, OwnerId: new(cmp.Or(s.Owner, Account)), State: types.SubnetStateAvailable,
			AvailabilityZone: &s.Zone, AvailabilityZoneId: new(zoneID(s.Zone)), OutpostArn: optional(s.OutpostARN),
			CidrBlock: optional(lines(s.IPv4)), AvailableIpAddressCount: new(s.free()), Ipv6Native: new(!s.IPv4.IsValid()),
			Tags: s.Tags.forEC2(),
		}
		if s.IPv6.IsValid() {
			out.Ipv6CidrBlockAssociationSet = []types.SubnetIpv6CidrBlockAssociation{{
				Ipv6CidrBlock:      new(s.IPv6.String()),
				Ipv6CidrBlockState: &types.SubnetCidrBlockState{State: types.SubnetCidrBlockStateCodeAssociated},
			}}
		}
		return out
	})}, err
}

func (w *world) describeVpcs(in *ec2.DescribeVpcsInput) (*ec2.DescribeVpcsOutput, error) {
	list := ec2List{in.VpcIds, in.Filters, in.NextToken, in.MaxResults, "InvalidVpcID.NotFound"}
	page, next, err := describe(w, list, w.vpcs, func(v VPC) facts { return facts{"vpc-id": {v.ID}} })
	return &ec2.DescribeVpcsOutput{NextToken: next, Vpcs: convert(page, func(v VPC) types.Vpc {
		out := types.Vpc{VpcId: &v.ID, OwnerId: new(Account), State: types.VpcStateAvailable, CidrBlock: new(lines(first(v.CIDRs)))}
		associated := &types.VpcCidrBlockState{State: types.VpcCidrBlockStateCodeAssociated}
		for _, cidr := range v.CIDRs {
			if cidr.Addr().Is4() {
				out.CidrBlockAssociationSet = append(out.CidrBlockAssociationSet,
					types.VpcCidrBlockAssociation{CidrBlock: new(cidr.String()), CidrBlockState: associated})
			} else {
				out.Ipv6CidrBlockAssociationSet = append(out.Ipv6CidrBlockAssociationSet,
					types.VpcIpv6CidrBlockAssociation{Ipv6CidrBlock: new(cidr.String()), Ipv6CidrBlockState: associated})
			}
		}
		return out
	})}, err
}

func everywhere(family Family) netip.Prefix {
	return netip.PrefixFrom(choose(family == IPv4, netip.IPv4Unspecified(), netip.IPv6Unspecified()), 0)
}

func (w *world) describeInternetGateways(in *ec2.DescribeInternetGatewaysInput) (*ec2.DescribeInternetGatewaysOutput, error) {
	attached := map[string]string{}
	for _, v := range w.vpcs {
		if v.InternetGateway {
			attached[idFor("igw", v.ID)] = v.ID
		}
	}
	list := ec2List{in.InternetGatewayIds, in.Filters, in.NextToken, in.MaxResults, "InvalidInternetGatewayID.NotFound"}
	page, next, err := describe(w, list, attached, func(vpc string) facts {
		return facts{"attachment.vpc-id": {vpc}, "attachment.state": {"available"}}
	})
	return &ec2.DescribeInternetGatewaysOutput{NextToken: next, InternetGateways: convert(page, func(vpc string) types.InternetGateway {
		return types.InternetGateway{
			InternetGatewayId: new(idFor("igw", vpc)),
			Attachments:       []types.InternetGatewayAttachment{{VpcId: &vpc, State: "available"}},
		}
	})}, err
}

func (w *world) describeAvailabilityZones(in *ec2.DescribeAvailabilityZonesInput) (*ec2.DescribeAvailabilityZonesOutput, error) {
	zones := map[string]bool{}
	for _, s := range w.subnets {
		zones[s.Zone] = true
	}
	out := &ec2.DescribeAvailabilityZonesOutput{}
	for _, name := range sortedKeys(zones) {
		kind := choose(len(name) == len(w.sim.region)+1, "availability-zone", "local-zone")
		wanted := (in.ZoneNames == nil || slices.Contains(in.ZoneNames, name)) && (in.ZoneIds == nil || slices.Contains(in.ZoneIds, zoneID(name)))
		for _, f := range in.Filters {
			value, ok := map[string]string{"zone-type": kind, "zone-name": name, "zone-id": zoneID(name), "state": "available"}[*f.Name]
			if !ok {
				return nil, refuse("InvalidParameterValue", "The filter '%s' is invalid", *f.Name)
			}
			wanted = wanted && wildcards(f.Values)(value)
		}
		if wanted {
			out.AvailabilityZones = append(out.AvailabilityZones, types.AvailabilityZone{
				ZoneName: &name, ZoneId: new(zoneID(name)), ZoneType: &kind, RegionName: &w.sim.region, State: types.AvailabilityZoneStateAvailable,
			})
		}
	}
	return out, nil
}

func (l PrefixList) family() Family { return familyOf(first(l.CIDRs).Addr()) }

func (w *world) describeManagedPrefixLists(in *ec2.DescribeManagedPrefixListsInput) (*ec2.DescribeManagedPrefixListsOutput, error) {
	list := ec2List{in.PrefixListIds, in.Filters, in.NextToken, in.MaxResults, "InvalidPrefixListID.NotFound"}
	page, next, err := describe(w, list, w.prefixLists, func(l PrefixList) facts { return facts{"prefix-list-id": {l.ID}} })
	return &ec2.DescribeManagedPrefixListsOutput{NextToken: next, PrefixLists: convert(page, func(l PrefixList) types.ManagedPrefixList {
		return types.ManagedPrefixList{
			PrefixListId: &l.ID, MaxEntries: new(int32(l.MaxEntries)), AddressFamily: new(choose(l.family() == IPv4, "IPv4", "IPv6")),
		}
	})}, err
}
