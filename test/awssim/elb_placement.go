package awssim

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// placement is what CreateLoadBalancer, SetSubnets and SetIpAddressType ask for.
type placement struct {
	mappings             []types.SubnetMapping
	dualStack, sourceNAT bool
}

func subnetID(m types.SubnetMapping) string { return aws.ToString(m.SubnetId) }

func (lb *loadBalancer) mappings() []types.SubnetMapping {
	return convert(lb.Zones, func(z Zone) types.SubnetMapping { return z.Mapping })
}

func (lb *loadBalancer) zoneIn(subnet string) (Zone, bool) {
	n := slices.IndexFunc(lb.Zones, func(z Zone) bool { return z.Subnet == subnet })
	if n < 0 {
		return Zone{}, false
	}
	return lb.Zones[n], true
}

// placement reads a request; what it omits stays as it is.
func (lb *loadBalancer) placement(
	subnets []string, mappings []types.SubnetMapping, addressType types.IpAddressType, sourceNAT types.EnablePrefixForIpv6SourceNatEnum,
) (placement, error) {
	if (len(subnets) == 0) == (len(mappings) == 0) {
		return placement{}, invalid("Either subnets or subnet mappings must be specified, but not both")
	}
	if addressType != "" && addressType != types.IpAddressTypeIpv4 && addressType != types.IpAddressTypeDualstack {
		return placement{}, invalid("The IP address type '%s' is not valid for a Network Load Balancer", addressType)
	}
	return placement{
		mappings:  append(convert(subnets, func(id string) types.SubnetMapping { return types.SubnetMapping{SubnetId: &id} }), mappings...),
		dualStack: addressType == types.IpAddressTypeDualstack || addressType == "" && lb.DualStack,
		sourceNAT: sourceNAT == types.EnablePrefixForIpv6SourceNatEnumOn || sourceNAT == "" && lb.SourceNAT,
	}, nil
}

func (w *world) checkPlacement(lb *loadBalancer, want placement) error {
	if want.sourceNAT && !want.dualStack {
		return refuse("InvalidConfigurationRequest", "A prefix for IPv6 source NAT needs the IP address type 'dualstack'")
	}
	zones := map[string]bool{}
	for _, m := range want.mappings {
		subnet, ok := w.subnets[subnetID(m)]
		_, attached := lb.zoneIn(subnet.ID)
		switch {
		case !ok:
			return refuse("SubnetNotFound", "The subnet ID '%s' is not valid", subnetID(m))
		case subnet.VPC != lb.VPC:
			return refuse("InvalidConfigurationRequest", "All subnets must belong to the same VPC")
		case zones[subnet.Zone]:
			return refuse("InvalidConfigurationRequest", "A load balancer cannot be attached to multiple subnets in the same Availability Zone")
		case !attached && slices.ContainsFunc(lb.Zones, func(z Zone) bool { return z.Name == subnet.Zone }):
			// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/availability-zones.html
			return invalid("Subnet '%s' is in an Availability Zone in which the load balancer has another subnet", subnet.ID)
		case !subnet.IPv4.IsValid():
			return refuse("InvalidSubnet", "Subnet '%s' has no IPv4 CIDR block", subnet.ID)
		case want.dualStack && !subnet.IPv6.IsValid():
			return invalid("You must specify subnets with an associated IPv6 CIDR block: '%s' has none", subnet.ID)
		case !attached && subnet.free() < 8:
			return refuse("InvalidSubnet", "Not enough IP space available in %s. ELB requires at least 8 free IP addresses in each subnet.", subnet.ID)
		case !attached && !lb.Internal && !w.vpcs[lb.VPC].InternetGateway:
			return refuse("InvalidSubnet", "VPC %s has no internet gateway", lb.VPC)
		}
		zones[subnet.Zone] = true
		if err := w.checkAddresses(lb, want, m); err != nil {
			return err
		}
	}
	next := lb.clone()
	next.DualStack, next.SourceNAT = want.dualStack, want.sourceNAT
	for _, l := range w.listenersOf(lb) {
		if len(l.Rules) > 0 && !want.dualStack {
			return refuse("InvalidConfigurationRequest", "Listener rules need the IP address type 'dualstack'")
		}
		for _, arn := range l.groups() {
			if err := next.checkFamily(l.Protocol, w.targetGroups[arn]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *world) checkAddresses(lb *loadBalancer, want placement, m types.SubnetMapping) error {
	subnet := w.subnets[subnetID(m)]
	old, attached := lb.zoneIn(subnet.ID)
	switch {
	case m.AllocationId != nil && lb.Internal:
		return refuse("InvalidConfigurationRequest", "Elastic IPs are not supported for load balancers with scheme 'internal'")
	case m.PrivateIPv4Address != nil && !lb.Internal:
		return refuse("InvalidConfigurationRequest", "Private IPv4 addresses can be chosen only for scheme 'internal'")
	case m.IPv6Address != nil && !want.dualStack, m.SourceNatIpv6Prefix != nil && !want.sourceNAT:
		return refuse("InvalidConfigurationRequest", "The IPv6 settings of subnet '%s' do not fit the load balancer", subnet.ID)
	case attached && (aws.ToString(m.AllocationId) != aws.ToString(old.Mapping.AllocationId) ||
		differs(m.PrivateIPv4Address, old.IPv4) || old.IPv6.IsValid() && differs(m.IPv6Address, old.IPv6)):
		return refuse("InvalidConfigurationRequest", "The addresses in subnet '%s' cannot be changed while it is attached", subnet.ID)
	}
	if id := m.AllocationId; id != nil {
		addr, ok := w.elasticIPs[*id]
		if !ok {
			return refuse("AllocationIdNotFound", "The allocation ID '%s' was not found", *id)
		}
		if owner := w.addressOwners[addr]; owner != "" && !attached {
			return refuse("ResourceInUse", "The allocation ID '%s' is not available for use", *id)
		}
	}
	for text, prefix := range map[*string]netip.Prefix{m.PrivateIPv4Address: subnet.IPv4, m.IPv6Address: subnet.IPv6} {
		if text == nil {
			continue
		}
		addr, _ := netip.ParseAddr(*text) // no prefix contains the zero address
		if owner := w.ownerOf(addr); !prefix.Contains(addr) || owner != "" && owner != lb.ARN {
			return refuse("InvalidConfigurationRequest", "The address '%s' is not available in subnet '%s'", *text, subnet.ID)
		}
	}
	return nil
}

func differs(text *string, addr netip.Addr) bool {
	parsed, _ := netip.ParseAddr(aws.ToString(text)) // a malformed one differs
	return text != nil && parsed != addr
}

// place moves the load balancer to a placement that has been checked.
func (w *world) place(lb *loadBalancer, want placement) {
	addresses := func(z Zone) []netip.Addr {
		all := []netip.Addr{z.IPv4, z.IPv6, w.elasticIPs[aws.ToString(z.Mapping.AllocationId)]}
		return slices.DeleteFunc(all, func(a netip.Addr) bool { return !a.IsValid() })
	}
	address := func(subnet string, family Family, asked *string, held netip.Addr) netip.Addr {
		switch {
		case held.IsValid():
			return held
		case asked != nil:
			return netip.MustParseAddr(*asked)
		default:
			return w.allocate(subnet, family, lb.ARN)
		}
	}
	var zones []Zone
	for _, m := range want.mappings {
		old, _ := lb.zoneIn(subnetID(m))
		z := Zone{Name: w.subnets[subnetID(m)].Zone, Subnet: subnetID(m), Mapping: m}
		z.Mapping.PrivateIPv4Address = cmp.Or(m.PrivateIPv4Address, old.Mapping.PrivateIPv4Address)
		z.IPv4 = address(z.Subnet, IPv4, m.PrivateIPv4Address, old.IPv4)
		if want.dualStack {
			z.IPv6 = address(z.Subnet, IPv6, m.IPv6Address, old.IPv6)
			if cmp.Or(m.IPv6Address, old.Mapping.IPv6Address) != nil {
				z.Mapping.IPv6Address = addrOnWire(z.IPv6)
			}
		}
		zones = append(zones, z)
	}
	for _, addr := range slices.Concat(convert(lb.Zones, addresses)...) {
		delete(w.addressOwners, addr)
	}
	for _, addr := range slices.Concat(convert(zones, addresses)...) {
		w.addressOwners[addr] = lb.ARN
	}
	slices.SortFunc(zones, func(a, b Zone) int { return cmp.Compare(a.Name, b.Name) })
	lb.Zones, lb.DualStack, lb.SourceNAT = zones, want.dualStack, want.sourceNAT
}

func (w *world) sourceNATPrefix(z Zone) string {
	if asked := aws.ToString(z.Mapping.SourceNatIpv6Prefix); asked != "" && asked != "auto_assigned" {
		return asked
	}
	bytes := w.subnets[z.Subnet].IPv6.Masked().Addr().As16()
	bytes[8], bytes[9] = 0xff, z.IPv6.As16()[15]
	return netip.PrefixFrom(netip.AddrFrom16(bytes), 80).String()
}

func (w *world) setSubnets(in *elb.SetSubnetsInput) (*elb.SetSubnetsOutput, error) {
	lb, err := w.loadBalancer(in.LoadBalancerArn)
	if err != nil {
		return nil, err
	}
	want, err := lb.placement(in.Subnets, in.SubnetMappings, in.IpAddressType, in.EnablePrefixForIpv6SourceNat)
	if err != nil {
		return nil, err
	}
	if err := w.checkPlacement(lb, want); err != nil {
		return nil, err
	}
	w.place(lb, want)
	now := w.loadBalancerOnWire(lb)
	return &elb.SetSubnetsOutput{
		AvailabilityZones: now.AvailabilityZones, IpAddressType: now.IpAddressType, EnablePrefixForIpv6SourceNat: now.EnablePrefixForIpv6SourceNat,
	}, nil
}

func (w *world) setIPAddressType(in *elb.SetIpAddressTypeInput) (*elb.SetIpAddressTypeOutput, error) {
	lb, err := w.loadBalancer(in.LoadBalancerArn)
	if err != nil {
		return nil, err
	}
	_, err = w.setSubnets(&elb.SetSubnetsInput{
		LoadBalancerArn: &lb.ARN,
		IpAddressType:   in.IpAddressType,
		SubnetMappings: convert(lb.mappings(), func(m types.SubnetMapping) types.SubnetMapping {
			m.IPv6Address = nil // kept if the load balancer stays dual-stack
			return m
		}),
	})
	return &elb.SetIpAddressTypeOutput{IpAddressType: in.IpAddressType}, err
}
