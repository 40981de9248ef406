package awssim_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

func filter(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

func TestDescribeInstances(t *testing.T) {
	a := newAccount(awssim.Options{PageSize: 1, EmptyPages: true})
	one, two := a.cluster.AddNode(0), a.cluster.AddNode(1)
	a.cluster.AddNode(2)
	ids := []string{one.ID, two.ID, "i-0000000000000dead"}
	wantCode(t, "InvalidInstanceID.NotFound", errOf(a.ec2.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{InstanceIds: ids})))
	wantCode(t, "InvalidParameterValue", errOf(a.ec2.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{Filters: filter("colour", "red")})))

	var got []string
	for pages := ec2.NewDescribeInstancesPaginator(a.ec2, &ec2.DescribeInstancesInput{Filters: filter("instance-id", ids...)}); pages.HasMorePages(); {
		got = append(got, "")
		for _, r := range ok(pages.NextPage(t.Context())).Reservations {
			i, eni := r.Instances[0], r.Instances[0].NetworkInterfaces[0]
			got[len(got)-1] += strings.Join([]string{
				*i.InstanceId, string(i.State.Name), *i.Placement.AvailabilityZone, *i.Tags[0].Key, *i.SecurityGroups[0].GroupName,
				*eni.Groups[0].GroupName, *eni.PrivateIpAddresses[0].PrivateIpAddress, *eni.Ipv6Addresses[0].Ipv6Address,
			}, " ")
		}
	}
	equal(t, []string{
		"",
		one.ID + " running eu-west-1a kubernetes.io/cluster/prod prod-nodes prod-nodes 10.0.64.4 2001:db8:0:a::4",
		two.ID + " running eu-west-1b kubernetes.io/cluster/prod prod-nodes prod-nodes 10.0.128.4 2001:db8:0:b::4",
	}, got)
}

func TestSourceDestCheck(t *testing.T) {
	a := newAccount(awssim.Options{})
	eni := a.cluster.AddNode(0).ENIs[0].ID
	checked := func() bool {
		return *ok(a.ec2.DescribeNetworkInterfaceAttribute(t.Context(),
			&ec2.DescribeNetworkInterfaceAttributeInput{NetworkInterfaceId: &eni, Attribute: "sourceDestCheck"})).SourceDestCheck.Value
	}
	disable := func(id string, dryRun bool) error {
		return errOf(a.ec2.ModifyNetworkInterfaceAttribute(t.Context(), &ec2.ModifyNetworkInterfaceAttributeInput{
			NetworkInterfaceId: &id, DryRun: &dryRun, SourceDestCheck: &types.AttributeBooleanValue{Value: new(false)},
		}))
	}
	wantCode(t, "InvalidNetworkInterfaceID.NotFound", disable("eni-0000000000000dead", false))
	wantCode(t, "DryRunOperation", disable(eni, true))
	equal(t, true, checked())
	wantCode(t, "", disable(eni, false))
	equal(t, false, checked())
}

func TestDescribeNetwork(t *testing.T) {
	a, ctx := newAccount(awssim.Options{}), t.Context()
	subnets := ok(a.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: filter("tag-key", "kubernetes.io/role/e*")})).Subnets
	equal(t, 3, len(subnets))
	s := subnets[1]
	equal(t, "euw1-az2 10.0.2.0/24 2001:db8:0:2::/64 251",
		fmt.Sprint(*s.AvailabilityZoneId, " ", *s.CidrBlock, " ", *s.Ipv6CidrBlockAssociationSet[0].Ipv6CidrBlock, " ", *s.AvailableIpAddressCount))

	gateway := ok(a.ec2.DescribeInternetGateways(ctx, &ec2.DescribeInternetGatewaysInput{Filters: filter("attachment.vpc-id", a.cluster.VPC)})).InternetGateways[0]
	equal(t, a.cluster.VPC, *gateway.Attachments[0].VpcId)
	table := ok(a.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{Filters: filter("association.subnet-id", *s.SubnetId)})).RouteTables[0]
	equal(t, []*string{s.SubnetId, new("::/0"), gateway.InternetGatewayId},
		[]*string{table.Associations[0].SubnetId, table.Routes[1].DestinationIpv6CidrBlock, table.Routes[1].GatewayId})
	equal(t, "availability-zone", *ok(a.ec2.DescribeAvailabilityZones(ctx, &ec2.DescribeAvailabilityZonesInput{})).AvailabilityZones[2].ZoneType)
	equal(t, "2001:db8::/56", *ok(a.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{})).Vpcs[0].Ipv6CidrBlockAssociationSet[0].Ipv6CidrBlock)
}

func TestSecurityGroupRules(t *testing.T) {
	a, ctx := newAccount(awssim.Options{Quotas: awssim.Quotas{SecurityGroupRules: 3}}), t.Context()
	create := &ec2.CreateSecurityGroupInput{GroupName: new("web"), Description: new("a & b"), VpcId: &a.cluster.VPC}
	id := ok(a.ec2.CreateSecurityGroup(ctx, create)).GroupId
	wantCode(t, "InvalidGroup.Duplicate", errOf(a.ec2.CreateSecurityGroup(ctx, create)))
	port := func(p types.IpPermission) []types.IpPermission {
		p.IpProtocol, p.FromPort, p.ToPort = new("6"), new(int32(80)), new(int32(80))
		return []types.IpPermission{p}
	}
	allow := func(p types.IpPermission) error {
		return errOf(a.ec2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{
			GroupId: id, IpPermissions: port(p),
			TagSpecifications: []types.TagSpecification{{ResourceType: "security-group-rule", Tags: []types.Tag{{Key: new("owner"), Value: new("me")}}}},
		}))
	}
	list := a.AddPrefixList(awssim.PrefixList{CIDRs: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}, MaxEntries: 2})
	wantCode(t, "", allow(types.IpPermission{
		IpRanges: []types.IpRange{{CidrIp: new("10.1.2.3/8")}}, UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: &a.cluster.NodeGroup}},
	}))
	wantCode(t, "InvalidPermission.Duplicate", allow(types.IpPermission{IpRanges: []types.IpRange{{CidrIp: new("11.0.0.0/8")}, {CidrIp: new("10.0.0.0/8")}}}))
	wantCode(t, "InvalidParameterValue", allow(types.IpPermission{IpRanges: []types.IpRange{{CidrIp: new("::/0")}}}))
	wantCode(t, "RulesPerSecurityGroupLimitExceeded", allow(types.IpPermission{PrefixListIds: []types.PrefixListId{{PrefixListId: &list}}}))
	wantCode(t, "DependencyViolation", errOf(a.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &a.cluster.NodeGroup})))

	g := ok(a.ec2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: filter("group-name", "web")})).SecurityGroups[0]
	p := g.IpPermissions[0]
	equal(t, []string{"a & b", "tcp", "10.0.0.0/8", a.cluster.NodeGroup, "::/0"},
		[]string{*g.Description, *p.IpProtocol, *p.IpRanges[0].CidrIp, *p.UserIdGroupPairs[0].GroupId, *g.IpPermissionsEgress[0].Ipv6Ranges[0].CidrIpv6})

	rules := ok(a.ec2.DescribeSecurityGroupRules(ctx, &ec2.DescribeSecurityGroupRulesInput{Filters: filter("tag:owner", "me")})).SecurityGroupRules
	equal(t, []string{"10.0.0.0/8", a.cluster.NodeGroup}, []string{aws.ToString(rules[0].CidrIpv4), *rules[1].ReferencedGroupInfo.GroupId})
	ok(a.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: id, SecurityGroupRuleIds: []string{*rules[0].SecurityGroupRuleId}}))
	wantCode(t, "InvalidPermission.NotFound", errOf(a.ec2.RevokeSecurityGroupIngress(ctx,
		&ec2.RevokeSecurityGroupIngressInput{GroupId: id, IpPermissions: port(types.IpPermission{IpRanges: p.IpRanges})})))
	ok(a.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{*id}, Tags: []types.Tag{{Key: new("team"), Value: new("a")}}}))
	equal(t, awssim.Tags{"team": "a"}, a.SecurityGroup(*id).Tags)
}

func TestSecurityGroupsFilterTraffic(t *testing.T) {
	a := newAccount(awssim.Options{})
	group := a.group(awssim.TargetGroup{Name: "web"})
	node := a.cluster.AddNode(0)
	wantCode(t, "", a.register(t, group, node.ID))
	front := a.AddSecurityGroup(awssim.SecurityGroup{Name: "front", VPC: a.cluster.VPC})
	a.AddLoadBalancer(awssim.LoadBalancer{
		Name: "web", DualStack: true, Zones: []awssim.Zone{{Subnet: a.cluster.Public[0].ID}}, SecurityGroups: []string{front},
		Listeners: []awssim.Listener{{Port: 80, TargetGroup: group}},
	})
	reach := func(client netip.Addr, want string) {
		t.Helper()
		if got := fmt.Sprint(a.Reach(awssim.Flow{LoadBalancer: "web", Client: client, Port: 80})); !strings.Contains(got, want) {
			t.Errorf("from %s: got %s, want %s", client, got, want)
		}
	}
	reach(awssim.Client(awssim.IPv4), "its security groups admit no tcp")
	a.Allow(front, awssim.Permission{Protocol: "tcp", From: 80, To: 80, CIDR: netip.MustParsePrefix("0.0.0.0/0")})
	reach(awssim.Client(awssim.IPv4), "the security groups of "+node.ID)
	a.Allow(a.cluster.NodeGroup, awssim.Permission{Protocol: "tcp", From: 30000, To: 32767, Group: front})
	reach(awssim.Client(awssim.IPv4), "<nil>")
	reach(awssim.Client(awssim.IPv6), "its security groups admit no tcp")
	reach(node.IPv4(), "hairpin")
}
