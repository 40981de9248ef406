package securitygroup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// Editor makes the steps that change one group.
type Editor struct {
	EC2 *ec2.Client
	// Label is the group's name or ID, as plans show it.
	Label string
	// Changed is told what each write has made of the group; nil means that it is gone.
	Changed func(*Group)
}

// Create returns the step that makes a group named Label.
func (e Editor) Create(vpc, description string, tags map[string]string) reconcile.Step {
	return reconcile.Step{Change: reconcile.Create(Resource(e.Label), ""), Essential: true, Do: func(ctx context.Context) error {
		out, err := e.EC2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
			GroupName: &e.Label, Description: &description, VpcId: &vpc, TagSpecifications: tagged(ec2types.ResourceTypeSecurityGroup, tags),
		})
		if err == nil {
			e.Changed(&Group{ID: aws.ToString(out.GroupId), Name: e.Label, Tags: tags, JustMade: true})
		}
		return err
	}}
}

// Delete returns the step that deletes g or, if it has holders, refuses to.
func (e Editor) Delete(g *Group, holders []string) reconcile.Step {
	if held := strings.Join(holders, ", and "); held != "" {
		return reconcile.Blocked(reconcile.Delete(Resource(e.Label), "blocked by "+held), report.Refuse("SecurityGroupInUse",
			"security group %s (%s) cannot be deleted while it is named by %s, which the agent leaves alone; take %[1]s out of there", g.ID, g.Name, held))
	}
	return reconcile.Step{Change: reconcile.Delete(Resource(e.Label), ""), Then: func() { e.Changed(nil) }, Do: func(ctx context.Context) error {
		_, err := e.EC2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &g.ID})
		switch {
		case awsapi.HasCode(err, "DependencyViolation"): // for some minutes, by the interfaces of a deleted load balancer
			return fmt.Errorf("%w (if that lasts, find its holder with: aws ec2 describe-network-interfaces --filters Name=group-id,Values=%s)", err, g.ID)
		case awsapi.IsNotFound(err) && g.JustMade:
			return reconcile.NotShownYet(err)
		}
		return err
	}}
}

// EditRules returns the step that gives g the rules add, with tags, and then takes away revoke.
func (e Editor) EditRules(g Group, add, revoke []Rule, tags map[string]string) reconcile.Step {
	return reconcile.Step{Change: reconcile.Update(Resource(e.Label), report.AddedAndRemoved(add, revoke)), Do: func(ctx context.Context) error {
		err := e.authorize(ctx, &g, add, tags)
		switch {
		case err == nil:
			return e.revoke(ctx, &g, revoke)
		case !awsapi.HasCode(err, "RulesPerSecurityGroupLimitExceeded") || !fitInPlaceOf(add, revoke):
			return err
		}
		if err := e.revoke(ctx, &g, revoke); err != nil {
			return err
		}
		return e.authorize(ctx, &g, add, tags)
	}}
}

// fitInPlaceOf reports whether new rules are sure to fit where the old ones are.
// If not, removing those first could leave the group admitting nobody. The quota
// is for each family, and a prefix list counts as its maximum size.
// https://docs.aws.amazon.com/vpc/latest/userguide/amazon-vpc-limits.html#vpc-limits-security-groups
func fitInPlaceOf(add, old []Rule) bool {
	freed := map[bool]int{} // by whether they are IPv6
	for _, r := range old {
		freed[r.CIDR.Addr().Is6()]++
	}
	for _, p := range add {
		if freed[p.CIDR.Addr().Is6()]--; p.PrefixList != "" {
			return false
		}
	}
	return freed[true] >= 0 && freed[false] >= 0
}

func (e Editor) authorize(ctx context.Context, g *Group, add []Rule, tags map[string]string) error {
	if len(add) == 0 {
		return nil
	}
	in := &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &g.ID, TagSpecifications: tagged(ec2types.ResourceTypeSecurityGroupRule, tags)}
	for _, p := range add {
		in.IpPermissions = append(in.IpPermissions, p.inAWS())
	}
	out, err := e.EC2.AuthorizeSecurityGroupIngress(ctx, in)
	if err != nil {
		return err
	}
	g.Rules = slices.Clone(g.Rules)
	for _, made := range out.SecurityGroupRules {
		g.Rules = append(g.Rules, ruleFrom(made))
	}
	e.Changed(new(*g))
	return nil
}

func (e Editor) revoke(ctx context.Context, g *Group, rules []Rule) error {
	// The IDs of a peer's rules are not known, and one call takes either IDs or permissions. The first rule goes first.
	oursFirst := len(rules) > 0 && rules[0].Ours()
	for _, byID := range []bool{oursFirst, !oursFirst} {
		some := slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r.Ours() != byID })
		if len(some) == 0 {
			continue
		}
		in := &ec2.RevokeSecurityGroupIngressInput{GroupId: &g.ID}
		for _, r := range some {
			if byID {
				in.SecurityGroupRuleIds = append(in.SecurityGroupRuleIds, r.ID)
			} else {
				in.IpPermissions = append(in.IpPermissions, Rule{Permission: r.Permission}.inAWS())
			}
		}
		if _, err := e.EC2.RevokeSecurityGroupIngress(ctx, in); err != nil {
			return err
		}
		g.Rules = slices.DeleteFunc(slices.Clone(g.Rules), sets.New(some...).Has)
		e.Changed(new(*g))
	}
	return nil
}

func (r Rule) inAWS() ec2types.IpPermission {
	var description *string
	if r.Description != "" {
		description = &r.Description
	}
	out := ec2types.IpPermission{IpProtocol: new(string(r.Protocol)), FromPort: &r.From, ToPort: &r.To}
	switch {
	case r.Group != "":
		out.UserIdGroupPairs = []ec2types.UserIdGroupPair{{GroupId: &r.Group, Description: description}}
	case r.PrefixList != "":
		out.PrefixListIds = []ec2types.PrefixListId{{PrefixListId: &r.PrefixList, Description: description}}
	case r.CIDR.Addr().Is4():
		out.IpRanges = []ec2types.IpRange{{CidrIp: new(r.CIDR.String()), Description: description}}
	default:
		out.Ipv6Ranges = []ec2types.Ipv6Range{{CidrIpv6: new(r.CIDR.String()), Description: description}}
	}
	return out
}

func tagged(kind ec2types.ResourceType, tags map[string]string) []ec2types.TagSpecification {
	return []ec2types.TagSpecification{{ResourceType: kind, Tags: awsapi.EC2TagList(tags)}}
}
