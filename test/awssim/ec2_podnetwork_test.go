package awssim_test

import (
	"net/netip"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestPrefixes(t *testing.T) {
	a := newAccount(awssim.Options{})
	node := a.cluster.AddNode(0)
	eni := &node.ENIs[0].ID
	assign := func(prefix string) error {
		return errOf(a.ec2.AssignPrivateIpAddresses(t.Context(), &ec2.AssignPrivateIpAddressesInput{NetworkInterfaceId: eni, Ipv4Prefixes: []string{prefix}}))
	}
	wantCode(t, "", assign("10.0.64.16/28"))
	for _, bad := range []string{"10.0.64.16/28", "10.0.64.0/28", "10.0.127.240/28", "10.0.64.32/27", "10.0.128.16/28"} {
		wantCode(t, "InvalidParameterValue", assign(bad))
	}
	for _, want := range []string{"2001:db8:0:a:1::/80", "2001:db8:0:a:2::/80"} {
		out := ok(a.ec2.AssignIpv6Addresses(t.Context(), &ec2.AssignIpv6AddressesInput{NetworkInterfaceId: eni, Ipv6PrefixCount: new(int32(1))}))
		equal(t, []string{want}, out.AssignedIpv6Prefixes)
	}

	listed := ok(a.ec2.DescribeNetworkInterfaces(t.Context(), &ec2.DescribeNetworkInterfacesInput{Filters: filter("subnet-id", node.ENIs[0].Subnet)})).NetworkInterfaces[0]
	attached := ok(a.ec2.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{})).Reservations[0].Instances[0].NetworkInterfaces[0]
	equal(t, []string{"10.0.64.16/28", "10.0.64.16/28", "2001:db8:0:a:2::/80", "2001:db8:0:a:2::/80"},
		[]string{*listed.Ipv4Prefixes[0].Ipv4Prefix, *attached.Ipv4Prefixes[0].Ipv4Prefix, *listed.Ipv6Prefixes[1].Ipv6Prefix, *attached.Ipv6Prefixes[1].Ipv6Prefix})
	equal(t, node.ID, ok(a.NextHop(a.cluster.Public[1].ID, netip.MustParseAddr("10.0.64.20"))))

	a.UpdateInstance(node.ID, func(i *awssim.Instance) { i.Type = "t2.large" })
	wantCode(t, "InvalidParameterValue", assign("10.0.64.32/28"))
	info := ok(a.ec2.DescribeInstanceTypes(t.Context(), &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{"t2.large"}}))
	equal(t, types.InstanceTypeHypervisorXen, info.InstanceTypes[0].Hypervisor)
}

func TestRouteTables(t *testing.T) {
	a := newAccount(awssim.Options{Quotas: awssim.Quotas{RoutesPerTable: 3}})
	node, subnet := a.cluster.AddNode(0), a.cluster.Private[1]
	table, eni, to := &a.cluster.TagRouteTables(subnet)[0], &node.ENIs[0].ID, new("10.244.1.0/24")
	create := func(to string) error {
		return errOf(a.ec2.CreateRoute(t.Context(), &ec2.CreateRouteInput{RouteTableId: table, DestinationCidrBlock: &to, InstanceId: &node.ID}))
	}
	last := func() []string {
		routes := ok(a.ec2.DescribeRouteTables(t.Context(), &ec2.DescribeRouteTablesInput{Filters: filter("tag-key", "kubernetes.io/cluster/prod")})).RouteTables[0].Routes
		r := routes[len(routes)-1]
		return []string{*r.DestinationCidrBlock, *r.NetworkInterfaceId, aws.ToString(r.InstanceId), string(r.State)}
	}
	wantCode(t, "InvalidParameterValue", errOf(a.ec2.ReplaceRoute(t.Context(), &ec2.ReplaceRouteInput{RouteTableId: table, DestinationCidrBlock: to, NetworkInterfaceId: eni})))
	wantCode(t, "InvalidParameterValue", create("10.0.64.16/28"))
	wantCode(t, "", create(*to))
	wantCode(t, "RouteAlreadyExists", create(*to))
	wantCode(t, "RouteLimitExceeded", create("10.244.2.0/24"))
	equal(t, []string{*to, *eni, node.ID, "active"}, last())

	pod := netip.MustParseAddr("10.244.1.7")
	if _, err := a.NextHop(subnet.ID, pod); err == nil {
		t.Error("a packet passed the source/destination check")
	}
	ok(a.ec2.ModifyInstanceAttribute(t.Context(), &ec2.ModifyInstanceAttributeInput{InstanceId: &node.ID, SourceDestCheck: &types.AttributeBooleanValue{Value: new(false)}}))
	equal(t, node.ID, ok(a.NextHop(subnet.ID, pod)))

	a.Terminate(node.ID)
	equal(t, []string{*to, *eni, "", "blackhole"}, last())
	for _, code := range []string{"", "InvalidRoute.NotFound"} {
		wantCode(t, code, errOf(a.ec2.DeleteRoute(t.Context(), &ec2.DeleteRouteInput{RouteTableId: table, DestinationCidrBlock: to})))
	}
}
