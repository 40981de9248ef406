package awssim

import (
	"maps"
	"math/big"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// slotsPerFamily is how many addresses and prefixes of one family an ENI of a large instance holds.
const slotsPerFamily = 10

// xenFamilies are the instance families that came before Nitro.
var xenFamilies = []string{"c1", "c3", "c4", "d2", "g3", "h1", "i2", "i3", "m1", "m2", "m3", "m4", "p2", "p3", "r3", "r4", "t1", "t2", "x1", "x1e"}

func isNitro(instanceType string) bool {
	family, size, _ := strings.Cut(instanceType, ".")
	return size == "metal" || !slices.Contains(xenFamilies, family)
}

func prefixBits(family Family) int { return choose(family == IPv4, 28, 80) }

// AssignPrefix delegates a free /28 or /80 to an instance's primary ENI, as a CNI would.
func (s *Sim) AssignPrefix(instanceID string, family Family) netip.Prefix {
	w, done := s.write()
	defer done()
	return must(w.assignPrefixes(&get(w.instances, instanceID).ENIs[0].ID, family, nil, new(int32(1))))[0]
}

func (w *world) assignIPv4(in *ec2.AssignPrivateIpAddressesInput) (*ec2.AssignPrivateIpAddressesOutput, error) {
	assigned, err := w.assignPrefixes(in.NetworkInterfaceId, IPv4, in.Ipv4Prefixes, in.Ipv4PrefixCount)
	return &ec2.AssignPrivateIpAddressesOutput{NetworkInterfaceId: in.NetworkInterfaceId, AssignedIpv4Prefixes: convert(assigned, ipv4Specification)}, err
}

func (w *world) assignIPv6(in *ec2.AssignIpv6AddressesInput) (*ec2.AssignIpv6AddressesOutput, error) {
	assigned, err := w.assignPrefixes(in.NetworkInterfaceId, IPv6, in.Ipv6Prefixes, in.Ipv6PrefixCount)
	return &ec2.AssignIpv6AddressesOutput{NetworkInterfaceId: in.NetworkInterfaceId, AssignedIpv6Prefixes: convert(assigned, netip.Prefix.String)}, err
}

// assignPrefixes has no idempotency token, so each call with a count adds more. AWS does not
// document its answer to a prefix that the ENI has already; here that is refused like any other in use.
// https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/ec2-prefix-eni.html
func (w *world) assignPrefixes(eni *string, family Family, named []string, count *int32) ([]netip.Prefix, error) {
	i, e, err := w.eni(eni)
	if err != nil {
		return nil, err
	}
	within := choose(family == IPv4, w.subnets[e.Subnet].IPv4, w.subnets[e.Subnet].IPv6)
	slots := len(choose(family == IPv4, e.IPv4, e.IPv6)) + len(e.PrefixesOf(family)) + len(named) + int(aws.ToInt32(count))
	switch {
	case (named == nil) == (count == nil):
		return nil, refuse("InvalidParameterCombination", "Specify either prefixes or a count of prefixes")
	case !isNitro(i.Type):
		return nil, refuse("InvalidParameterValue", "The instance type %s does not support prefixes", i.Type)
	case !within.IsValid():
		return nil, refuse("InvalidParameterValue", "The subnet %s has no %s CIDR block", e.Subnet, family)
	case slots > slotsPerFamily:
		return nil, refuse("PrivateIpAddressLimitExceeded", "Number of private addresses will exceed limit.")
	}
	var assigned []netip.Prefix
	for _, text := range named {
		p, err := netip.ParsePrefix(text)
		switch {
		case err != nil || p != p.Masked() || p.Bits() != prefixBits(family) || !within.Contains(p.Addr()):
			return nil, refuse("InvalidParameterValue", "The prefix %s is not a /%d within the subnet %s", text, prefixBits(family), e.Subnet)
		case !w.prefixFree(within, p) || slices.Contains(assigned, p):
			return nil, refuse("InvalidParameterValue", "The prefix %s overlaps with addresses that are reserved or in use", text)
		}
		assigned = append(assigned, p)
	}
	for p := netip.PrefixFrom(within.Addr(), prefixBits(family)); len(assigned) < int(aws.ToInt32(count)); p = following(p) {
		if !within.Contains(p.Addr()) {
			return nil, refuse("InsufficientCidrBlocks", "The specified subnet does not have enough free cidr blocks to satisfy the request.")
		}
		if w.prefixFree(within, p) {
			assigned = append(assigned, p)
		}
	}
	e.Prefixes = append(e.Prefixes, assigned...)
	w.putInstance(i)
	return assigned, nil
}

// following returns the next prefix of the same length.
func following(p netip.Prefix) netip.Prefix {
	bytes := p.Addr().AsSlice()
	n := new(big.Int).Lsh(big.NewInt(1), uint(p.Addr().BitLen()-p.Bits()))
	addr, _ := netip.AddrFromSlice(n.Add(n, new(big.Int).SetBytes(bytes)).FillBytes(bytes))
	return netip.PrefixFrom(addr, p.Bits())
}

// prefixFree also rules out the first and last of the subnet, which hold the addresses that AWS reserves.
func (w *world) prefixFree(subnet, p netip.Prefix) bool {
	return p.Addr() != subnet.Addr() && subnet.Contains(following(p).Addr()) && w.prefixOwners[p] == "" &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(w.addressOwners)), p.Contains)
}

// ownerOf returns the instance or load balancer that has an address, alone or within a prefix.
func (w *world) ownerOf(addr netip.Addr) string {
	if owner := w.addressOwners[addr]; owner != "" {
		return owner
	}
	return w.prefixOwners[netip.PrefixFrom(addr, prefixBits(familyOf(addr))).Masked()]
}

// PrefixesOf returns the ENI's prefixes of one family.
func (e ENI) PrefixesOf(family Family) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(e.Prefixes), func(p netip.Prefix) bool { return familyOf(p.Addr()) != family })
}

func (e ENI) holds(addr netip.Addr) bool {
	return slices.Contains(e.IPv4, addr) || slices.Contains(e.IPv6, addr) || containsAddr(e.Prefixes, addr)
}

func ipv4Specification(p netip.Prefix) types.Ipv4PrefixSpecification {
	return types.Ipv4PrefixSpecification{Ipv4Prefix: new(p.String())}
}

// describeNetworkInterfaces lists those of instances. The simulator's load balancers have none.
func (w *world) describeNetworkInterfaces(in *ec2.DescribeNetworkInterfacesInput) (*ec2.DescribeNetworkInterfacesOutput, error) {
	visible := map[string]ENI{}
	for id, owner := range w.eniOwners {
		if i := w.instances[owner]; w.known(i.launched) {
			visible[id] = i.ENIs[i.deviceIndex(id)]
		}
	}
	list := ec2List{in.NetworkInterfaceIds, in.Filters, in.NextToken, in.MaxResults, "InvalidNetworkInterfaceID.NotFound"}
	page, next, err := describe(w, list, visible, func(e ENI) facts {
		return facts{
			"network-interface-id": {e.ID}, "subnet-id": {e.Subnet}, "vpc-id": {w.subnets[e.Subnet].VPC}, "attachment.instance-id": {w.eniOwners[e.ID]},
			"addresses.private-ip-address": convert(e.IPv4, netip.Addr.String), "ipv6-addresses.ipv6-address": convert(e.IPv6, netip.Addr.String),
		}.withTags(w.tagsOfENI(e))
	})
	return &ec2.DescribeNetworkInterfacesOutput{NextToken: next, NetworkInterfaces: convert(page, w.interfaceOnWire)}, err
}

func (w *world) tagsOfENI(e ENI) Tags {
	enis := w.instances[w.eniOwners[e.ID]].ENIs
	if trunk := slices.IndexFunc(enis, func(e ENI) bool { return e.Trunk }); e.Branch && trunk >= 0 {
		return Tags{"vpcresources.k8s.aws/trunk-eni-id": enis[trunk].ID}
	}
	return nil
}

func (i Instance) deviceIndex(eni string) int {
	return slices.IndexFunc(i.ENIs, func(e ENI) bool { return e.ID == eni })
}

func (w *world) interfaceOnWire(e ENI) types.NetworkInterface {
	i, subnet := w.instances[w.eniOwners[e.ID]], w.subnets[e.Subnet]
	return types.NetworkInterface{
		NetworkInterfaceId: &e.ID, MacAddress: &e.MAC, SubnetId: &e.Subnet, VpcId: &subnet.VPC, AvailabilityZone: &subnet.Zone,
		Status: types.NetworkInterfaceStatusInUse, SourceDestCheck: new(!e.NoSourceDestCheck), Groups: convert(e.SecurityGroups, w.groupIdentifier),
		Attachment:       choose(e.Branch, nil, &types.NetworkInterfaceAttachment{InstanceId: &i.ID, DeviceIndex: new(int32(i.deviceIndex(e.ID))), Status: types.AttachmentStatusAttached}),
		TagSet:           w.tagsOfENI(e).forEC2(),
		PrivateIpAddress: addrOnWire(first(e.IPv4)),
		PrivateIpAddresses: convert(e.IPv4, func(a netip.Addr) types.NetworkInterfacePrivateIpAddress {
			return types.NetworkInterfacePrivateIpAddress{PrivateIpAddress: addrOnWire(a), Primary: new(a == e.IPv4[0])}
		}),
		Ipv6Addresses: convert(e.IPv6, func(a netip.Addr) types.NetworkInterfaceIpv6Address {
			return types.NetworkInterfaceIpv6Address{Ipv6Address: addrOnWire(a)}
		}),
		Ipv4Prefixes: convert(e.PrefixesOf(IPv4), ipv4Specification),
		Ipv6Prefixes: convert(e.PrefixesOf(IPv6), func(p netip.Prefix) types.Ipv6PrefixSpecification {
			return types.Ipv6PrefixSpecification{Ipv6Prefix: new(p.String())}
		}),
	}
}

// describeInstanceTypes knows any type that it is asked about. Bare metal has no hypervisor.
func (w *world) describeInstanceTypes(in *ec2.DescribeInstanceTypesInput) (*ec2.DescribeInstanceTypesOutput, error) {
	return &ec2.DescribeInstanceTypesOutput{InstanceTypes: convert(in.InstanceTypes, func(t types.InstanceType) types.InstanceTypeInfo {
		info := types.InstanceTypeInfo{InstanceType: t, BareMetal: new(strings.Contains(string(t), ".metal"))}
		if !*info.BareMetal {
			info.Hypervisor = choose(isNitro(string(t)), types.InstanceTypeHypervisorNitro, types.InstanceTypeHypervisorXen)
		}
		return info
	})}, nil
}
