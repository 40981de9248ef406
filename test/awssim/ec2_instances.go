package awssim

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func (w *world) describeInstances(in *ec2.DescribeInstancesInput) (*ec2.DescribeInstancesOutput, error) {
	// Narrowing by ID first keeps the usual call cheap in a large fleet.
	ids := in.InstanceIds
	for _, f := range in.Filters {
		if aws.ToString(f.Name) == "instance-id" && ids == nil {
			ids = f.Values
		}
	}
	if ids == nil {
		ids = slices.Collect(maps.Keys(w.instances))
	}
	visible := map[string]Instance{}
	for _, id := range ids {
		if i, ok := w.instances[id]; ok && w.known(i.launched) {
			visible[id] = i
		}
	}
	list := ec2List{in.InstanceIds, in.Filters, in.NextToken, in.MaxResults, "InvalidInstanceID.NotFound"}
	page, next, err := describe(w, list, visible, func(i Instance) facts {
		return facts{
			"instance-id":         {i.ID},
			"instance-state-name": {string(i.State)},
			"private-dns-name":    {i.Hostname},
			"private-ip-address":  {i.IPv4().String()},
			"vpc-id":              {w.subnets[i.ENIs[0].Subnet].VPC},
		}.withTags(i.Tags)
	})
	return &ec2.DescribeInstancesOutput{NextToken: next, Reservations: convert(page, func(i Instance) types.Reservation {
		return types.Reservation{OwnerId: new(Account), Instances: []types.Instance{w.instanceOnWire(i)}}
	})}, err
}

func (w *world) instanceOnWire(i Instance) types.Instance {
	out := types.Instance{
		InstanceId:   &i.ID,
		InstanceType: types.InstanceType(i.Type),
		LaunchTime:   &i.launched,
		State:        &types.InstanceState{Name: i.State},
		Placement:    &types.Placement{AvailabilityZone: &i.Zone},
		Tags:         i.Tags.forEC2(),
	}
	if i.State == types.InstanceStateNameTerminated {
		return out
	}
	for n, e := range i.ENIs {
		if e.Branch {
			continue
		}
		eni := types.InstanceNetworkInterface{
			InterfaceType:      new(choose(e.Trunk, "trunk", "interface")),
			NetworkInterfaceId: &e.ID,
			MacAddress:         &e.MAC,
			SubnetId:           &e.Subnet,
			VpcId:              new(w.subnets[e.Subnet].VPC),
			Status:             types.NetworkInterfaceStatusInUse,
			SourceDestCheck:    new(!e.NoSourceDestCheck),
			PrivateIpAddress:   addrOnWire(first(e.IPv4)),
			Groups:             convert(e.SecurityGroups, w.groupIdentifier),
			Attachment: &types.InstanceNetworkInterfaceAttachment{
				DeviceIndex: new(int32(n)), NetworkCardIndex: new(int32(0)), Status: types.AttachmentStatusAttached,
			},
		}
		for n, addr := range e.IPv4 {
			eni.PrivateIpAddresses = append(eni.PrivateIpAddresses,
				types.InstancePrivateIpAddress{PrivateIpAddress: addrOnWire(addr), Primary: new(n == 0)})
		}
		for n, addr := range e.IPv6 {
			eni.Ipv6Addresses = append(eni.Ipv6Addresses,
				types.InstanceIpv6Address{Ipv6Address: addrOnWire(addr), IsPrimaryIpv6: new(n == 0 && e.PrimaryIPv6)})
		}
		for _, p := range e.PrefixesOf(IPv4) {
			eni.Ipv4Prefixes = append(eni.Ipv4Prefixes, types.InstanceIpv4Prefix{Ipv4Prefix: new(p.String())})
		}
		for _, p := range e.PrefixesOf(IPv6) {
			eni.Ipv6Prefixes = append(eni.Ipv6Prefixes, types.InstanceIpv6Prefix{Ipv6Prefix: new(p.String())})
		}
		out.NetworkInterfaces = append(out.NetworkInterfaces, eni)
	}
	primary := out.NetworkInterfaces[0]
	out.SubnetId, out.VpcId, out.SecurityGroups = primary.SubnetId, primary.VpcId, primary.Groups
	out.PrivateIpAddress, out.SourceDestCheck = primary.PrivateIpAddress, primary.SourceDestCheck
	out.PrivateDnsName, out.PublicIpAddress = &i.Hostname, addrOnWire(i.ENIs[0].PublicIPv4)
	if i.ENIs[0].PrimaryIPv6 {
		out.Ipv6Address = addrOnWire(i.IPv6())
	}
	slices.Reverse(out.NetworkInterfaces) // EC2 promises no order
	return out
}

func (w *world) groupIdentifier(id string) types.GroupIdentifier {
	out := types.GroupIdentifier{GroupId: &id}
	if g := w.securityGroups[id]; g != nil {
		out.GroupName = &g.Name
	}
	return out
}

func addrOnWire(addr netip.Addr) *string {
	if !addr.IsValid() {
		return nil
	}
	return new(addr.String())
}

// eni returns a copy of the instance that has an ENI, and the ENI within that copy.
func (w *world) eni(id *string) (Instance, *ENI, error) {
	i, ok := w.instances[w.eniOwners[aws.ToString(id)]]
	if !ok || !w.known(i.launched) {
		return i, nil, refuse("InvalidNetworkInterfaceID.NotFound", "The networkInterface ID '%s' does not exist", aws.ToString(id))
	}
	i = i.clone()
	return i, &i.ENIs[i.deviceIndex(*id)], nil
}

func (w *world) describeNetworkInterfaceAttribute(in *ec2.DescribeNetworkInterfaceAttributeInput) (*ec2.DescribeNetworkInterfaceAttributeOutput, error) {
	_, e, err := w.eni(in.NetworkInterfaceId)
	if err != nil {
		return nil, err
	}
	out := &ec2.DescribeNetworkInterfaceAttributeOutput{NetworkInterfaceId: &e.ID}
	switch in.Attribute {
	case types.NetworkInterfaceAttributeSourceDestCheck:
		out.SourceDestCheck = &types.AttributeBooleanValue{Value: new(!e.NoSourceDestCheck)}
	case types.NetworkInterfaceAttributeGroupSet:
		out.Groups = convert(e.SecurityGroups, w.groupIdentifier)
	default:
		return nil, refuse("InvalidParameterValue", "Value (%s) for parameter attribute is invalid.", in.Attribute)
	}
	return out, nil
}

func (w *world) modifyNetworkInterfaceAttribute(in *ec2.ModifyNetworkInterfaceAttributeInput) (*ec2.ModifyNetworkInterfaceAttributeOutput, error) {
	i, e, err := w.eni(in.NetworkInterfaceId)
	switch {
	case err != nil:
		return nil, err
	case (in.SourceDestCheck == nil) == (in.Groups == nil):
		return nil, refuse("InvalidParameterCombination", "Exactly one attribute can be modified at a time")
	case in.Groups != nil:
		e.SecurityGroups = in.Groups
	default:
		e.NoSourceDestCheck = !aws.ToBool(in.SourceDestCheck.Value)
	}
	w.instances[i.ID] = i
	return &ec2.ModifyNetworkInterfaceAttributeOutput{}, nil
}

// modifyInstanceAttribute is how the cloud controller manager turns off the source/destination check.
func (w *world) modifyInstanceAttribute(in *ec2.ModifyInstanceAttributeInput) (*ec2.ModifyInstanceAttributeOutput, error) {
	i, ok := w.instances[aws.ToString(in.InstanceId)]
	switch {
	case !ok || !w.known(i.launched):
		return nil, refuse("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", aws.ToString(in.InstanceId))
	case len(i.ENIs) > 1:
		return nil, refuse("InvalidInstanceID", "There are multiple interfaces attached to instance '%s'.", i.ID)
	}
	_, err := w.modifyNetworkInterfaceAttribute(&ec2.ModifyNetworkInterfaceAttributeInput{
		NetworkInterfaceId: &i.ENIs[0].ID, SourceDestCheck: in.SourceDestCheck, Groups: in.Groups,
	})
	return &ec2.ModifyInstanceAttributeOutput{}, err
}
