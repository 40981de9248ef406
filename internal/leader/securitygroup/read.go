package securitygroup

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
)

const pageSize = 1000

// List returns the groups of a VPC, without telling which rules are the agent's.
func List(ctx context.Context, api *ec2.Client, vpc string) (Groups, error) {
	groups := Groups{}
	inVPC := &ec2.DescribeSecurityGroupsInput{Filters: awsapi.Filter("vpc-id", vpc), MaxResults: aws.Int32(pageSize)}
	err := awsapi.EachPage(ctx, "security groups", ec2.NewDescribeSecurityGroupsPaginator(api, inVPC), func(out *ec2.DescribeSecurityGroupsOutput) {
		for _, in := range out.SecurityGroups {
			groups[aws.ToString(in.GroupId)] = groupFrom(in)
		}
	})
	return groups, err
}

// Read returns the groups of the cluster's VPC.
func Read(ctx context.Context, api *ec2.Client, cluster keys.Cluster) (Groups, error) {
	groups, err := List(ctx, api, cluster.VPC)
	if err != nil || !slices.ContainsFunc(groups.Sorted(), func(g *Group) bool { return g.Tags[keys.ClusterTag] == cluster.Name }) {
		return groups, err
	}

	// Only this call shows the tags and IDs of rules.
	ours := map[string][]Rule{} // by the ID of their group
	tagged := &ec2.DescribeSecurityGroupRulesInput{Filters: awsapi.Filter("tag:"+keys.ClusterTag, cluster.Name), MaxResults: aws.Int32(pageSize)}
	err = awsapi.EachPage(ctx, "security group rules", ec2.NewDescribeSecurityGroupRulesPaginator(api, tagged), func(out *ec2.DescribeSecurityGroupRulesOutput) {
		for _, in := range out.SecurityGroupRules {
			if id := aws.ToString(in.GroupId); !aws.ToBool(in.IsEgress) && awsapi.EC2Tags(in.Tags)[keys.ClusterTag] == cluster.Name {
				ours[id] = append(ours[id], ruleFrom(in))
			}
		}
	})
	for id, g := range groups {
		known := Permissions(ours[id])
		g.Rules = append(slices.DeleteFunc(g.Rules, func(r Rule) bool { return known.Has(r.Permission) }), ours[id]...)
	}
	return groups, err
}

func groupFrom(in ec2types.SecurityGroup) *Group {
	g := &Group{ID: aws.ToString(in.GroupId), Name: aws.ToString(in.GroupName), Tags: awsapi.EC2Tags(in.Tags)}
	g.Rules = rulesFrom(in.IpPermissions)
	for _, r := range rulesFrom(in.IpPermissionsEgress) {
		g.Outbound = append(g.Outbound, r.Permission)
	}
	return g
}

func rulesFrom(in []ec2types.IpPermission) (all []Rule) {
	for _, p := range in {
		add := func(source Permission, description *string) {
			all = append(all, Rule{Permission: source.withPorts(p.IpProtocol, p.FromPort, p.ToPort), Description: aws.ToString(description)})
		}
		for _, r := range p.IpRanges {
			add(Permission{CIDR: awsapi.Prefix(r.CidrIp)}, r.Description)
		}
		for _, r := range p.Ipv6Ranges {
			add(Permission{CIDR: awsapi.Prefix(r.CidrIpv6)}, r.Description)
		}
		for _, list := range p.PrefixListIds {
			add(Permission{PrefixList: aws.ToString(list.PrefixListId)}, list.Description)
		}
		for _, pair := range p.UserIdGroupPairs {
			add(Permission{Group: aws.ToString(pair.GroupId)}, pair.Description)
		}
	}
	return all
}

func ruleFrom(in ec2types.SecurityGroupRule) Rule {
	source := Permission{CIDR: cmp.Or(awsapi.Prefix(in.CidrIpv4), awsapi.Prefix(in.CidrIpv6)), PrefixList: aws.ToString(in.PrefixListId)}
	if in.ReferencedGroupInfo != nil {
		source.Group = aws.ToString(in.ReferencedGroupInfo.GroupId)
	}
	return Rule{ID: aws.ToString(in.SecurityGroupRuleId), Permission: source.withPorts(in.IpProtocol, in.FromPort, in.ToPort), Description: aws.ToString(in.Description)}
}

func (p Permission) withPorts(protocol *string, from, to *int32) Permission {
	p.Protocol, p.From, p.To = Protocol(aws.ToString(protocol)), aws.ToInt32(from), aws.ToInt32(to)
	if p.Protocol == "58" { // EC2 knows ICMPv6 by number as well as by name
		p.Protocol = ICMPv6
	}
	return p
}
