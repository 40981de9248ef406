package awssim

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// SecurityGroup is a security group with its rules of both directions.
type SecurityGroup struct {
	ID, Name, Description, VPC string
	Rules                      []SecurityRule
	Tags                       Tags
}

// Ingress returns the inbound rules.
func (g SecurityGroup) Ingress() []SecurityRule {
	return slices.DeleteFunc(slices.Clone(g.Rules), func(r SecurityRule) bool { return r.Egress })
}

type securityGroup struct {
	SecurityGroup
	created   time.Time
	heldUntil time.Time // by a load balancer that had it
}

func (g *securityGroup) clone() *securityGroup {
	out := *g
	out.Rules, out.Tags = slices.Clone(g.Rules), g.Tags.clone()
	return &out
}

func (w *world) securityGroup(id *string) (*securityGroup, error) {
	g := w.securityGroups[aws.ToString(id)]
	if g == nil || !w.known(g.created) {
		return nil, refuse("InvalidGroup.NotFound", "The security group '%s' does not exist", aws.ToString(id))
	}
	return g, nil
}

// ec2Text is what the names and descriptions of groups and rules may hold.
var ec2Text = regexp.MustCompile(`^[a-zA-Z0-9 ._\-:/()#,@\[\]+=&;{}!$*]{0,255}$`)

func specifiedTags(specs []types.TagSpecification, kind types.ResourceType) (Tags, error) {
	if len(specs) == 0 {
		return Tags{}, nil
	}
	if len(specs) > 1 || specs[0].ResourceType != kind || len(specs[0].Tags) == 0 {
		return nil, refuse("InvalidParameterValue", "This call takes one tag specification, of type '%s' and with at least one tag", kind)
	}
	return Tags{}.plusEC2(specs[0].Tags)
}

func (w *world) createSecurityGroup(in *ec2.CreateSecurityGroupInput) (*ec2.CreateSecurityGroupOutput, error) {
	g := &securityGroup{created: time.Now(), SecurityGroup: SecurityGroup{
		Name: aws.ToString(in.GroupName), Description: aws.ToString(in.Description), VPC: aws.ToString(in.VpcId),
	}}
	vpc, ok := w.vpcs[g.VPC]
	switch {
	case !ok:
		return nil, refuse("InvalidVpcID.NotFound", "The vpc ID '%s' does not exist", g.VPC)
	case g.Name == "" || g.Description == "" || strings.HasPrefix(g.Name, "sg-") || !ec2Text.MatchString(g.Name) || !ec2Text.MatchString(g.Description):
		return nil, refuse("InvalidParameterValue", "Invalid security group name '%s' or description '%s'", g.Name, g.Description)
	}
	for _, other := range w.securityGroups {
		if other.VPC == g.VPC && strings.EqualFold(other.Name, g.Name) {
			return nil, refuse("InvalidGroup.Duplicate", "The security group '%s' already exists for VPC '%s'", g.Name, g.VPC)
		}
	}
	var err error
	if g.Tags, err = specifiedTags(in.TagSpecifications, types.ResourceTypeSecurityGroup); err != nil {
		return nil, err
	}
	g.ID = w.ec2ID("sg")
	for _, family := range []Family{IPv4, IPv6} {
		if slices.ContainsFunc(vpc.CIDRs, everywhere(family).Overlaps) {
			g.Rules = append(g.Rules, SecurityRule{
				ID: w.ec2ID("sgr"), Permission: Permission{Egress: true, Protocol: anyProtocol, From: -1, To: -1, CIDR: everywhere(family)},
			})
		}
	}
	w.securityGroups[g.ID] = g
	return &ec2.CreateSecurityGroupOutput{GroupId: &g.ID, Tags: g.Tags.forEC2()}, nil
}

func (w *world) deleteSecurityGroup(in *ec2.DeleteSecurityGroupInput) (*ec2.DeleteSecurityGroupOutput, error) {
	g, err := w.securityGroup(in.GroupId)
	if err != nil {
		return nil, err
	}
	if w.inUse(g) {
		return nil, refuse("DependencyViolation", "resource %s has a dependent object", g.ID)
	}
	delete(w.securityGroups, g.ID)
	return &ec2.DeleteSecurityGroupOutput{Return: new(true), GroupId: &g.ID}, nil
}

func (w *world) inUse(g *securityGroup) bool {
	for _, lb := range w.loadBalancers {
		if slices.Contains(lb.SecurityGroups, g.ID) {
			return true
		}
	}
	for _, other := range w.securityGroups {
		if other != g && slices.ContainsFunc(other.Rules, func(r SecurityRule) bool { return r.Group == g.ID }) {
			return true
		}
	}
	for _, i := range w.instances {
		if i.State != types.InstanceStateNameTerminated &&
			slices.ContainsFunc(i.ENIs, func(e ENI) bool { return slices.Contains(e.SecurityGroups, g.ID) }) {
			return true
		}
	}
	return time.Now().Before(g.heldUntil)
}

func (w *world) visibleSecurityGroups() map[string]*securityGroup {
	visible := maps.Clone(w.securityGroups)
	maps.DeleteFunc(visible, func(_ string, g *securityGroup) bool { return !w.known(g.created) })
	return visible
}

func (w *world) describeSecurityGroups(in *ec2.DescribeSecurityGroupsInput) (*ec2.DescribeSecurityGroupsOutput, error) {
	if in.GroupNames != nil {
		return nil, refuse("VPCIdNotSpecified", "No default VPC for this user")
	}
	list := ec2List{in.GroupIds, in.Filters, in.NextToken, in.MaxResults, "InvalidGroup.NotFound"}
	page, next, err := describe(w, list, w.visibleSecurityGroups(), func(g *securityGroup) facts {
		return facts{
			"group-id": {g.ID}, "group-name": {g.Name}, "vpc-id": {g.VPC},
			"ip-permission.group-id": convert(g.Ingress(), func(r SecurityRule) string { return r.Group }),
		}.withTags(g.Tags)
	})
	return &ec2.DescribeSecurityGroupsOutput{NextToken: next, SecurityGroups: convert(page, func(g *securityGroup) types.SecurityGroup {
		return types.SecurityGroup{
			GroupId: &g.ID, GroupName: &g.Name, Description: &g.Description, VpcId: &g.VPC, OwnerId: new(Account), Tags: g.Tags.forEC2(),
			IpPermissions: g.permissions(false), IpPermissionsEgress: g.permissions(true),
		}
	})}, err
}

// permissions merges the rules of one protocol and port range, as EC2 does.
func (g *securityGroup) permissions(egress bool) []types.IpPermission {
	var out []types.IpPermission
	index := map[Permission]int{}
	for _, r := range g.Rules {
		if r.Egress != egress {
			continue
		}
		key := Permission{Protocol: r.Protocol, From: r.From, To: r.To}
		if _, ok := index[key]; !ok {
			index[key] = len(out)
			p := types.IpPermission{IpProtocol: &r.Protocol}
			if r.Protocol != anyProtocol {
				p.FromPort, p.ToPort = &r.From, &r.To
			}
			out = append(out, p)
		}
		switch p, text := &out[index[key]], optional(r.Description); {
		case r.Group != "":
			p.UserIdGroupPairs = append(p.UserIdGroupPairs, types.UserIdGroupPair{GroupId: &r.Group, UserId: new(Account), Description: text})
		case r.PrefixList != "":
			p.PrefixListIds = append(p.PrefixListIds, types.PrefixListId{PrefixListId: &r.PrefixList, Description: text})
		case r.CIDR.Addr().Is4():
			p.IpRanges = append(p.IpRanges, types.IpRange{CidrIp: new(r.CIDR.String()), Description: text})
		default:
			p.Ipv6Ranges = append(p.Ipv6Ranges, types.Ipv6Range{CidrIpv6: new(r.CIDR.String()), Description: text})
		}
	}
	return out
}

// retag replaces the tags of security groups, their rules, subnets or instances.
func (w *world) retag(ids []string, change func(Tags) (Tags, error)) (err error) {
	for _, id := range ids {
		apply := func(tags *Tags) {
			var next Tags
			if next, err = change(*tags); err == nil {
				*tags = next
			}
		}
		if s, ok := w.subnets[id]; ok {
			apply(&s.Tags)
			w.subnets[id] = s
		} else if i, ok := w.instances[id]; ok {
			apply(&i.Tags)
			w.instances[id] = i
		} else if r, ok := w.securityRules()[id]; ok {
			apply(&r.Tags)
		} else {
			var g *securityGroup
			if g, err = w.securityGroup(&id); err == nil {
				apply(&g.Tags)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *world) createTags(in *ec2.CreateTagsInput) (*ec2.CreateTagsOutput, error) {
	return &ec2.CreateTagsOutput{}, w.retag(in.Resources, func(t Tags) (Tags, error) { return t.plusEC2(in.Tags) })
}

func (w *world) deleteTags(in *ec2.DeleteTagsInput) (*ec2.DeleteTagsOutput, error) {
	return &ec2.DeleteTagsOutput{}, w.retag(in.Resources, func(t Tags) (Tags, error) {
		if len(in.Tags) == 0 { // as in EC2, naming no tag deletes all
			return Tags{}, nil
		}
		t = t.clone()
		for _, tag := range in.Tags {
			if key := aws.ToString(tag.Key); tag.Value == nil || *tag.Value == t[key] {
				delete(t, key)
			}
		}
		return t, nil
	})
}
