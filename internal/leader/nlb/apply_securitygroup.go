package nlb

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// These actions serve a Service's own group, the shared one, and the nodes'.

type createSecurityGroup struct {
	name, description string
	tags              map[string]string
}

func (a createSecurityGroup) change() report.Change {
	return report.Change{Op: report.Create, Resource: "security group " + a.name}
}

func (a createSecurityGroup) apply(ctx context.Context, r *run) error {
	out, err := r.EC2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		GroupName: &a.name, Description: &a.description, VpcId: &r.Cluster.VPC,
		TagSpecifications: tagSpecification(ec2types.ResourceTypeSecurityGroup, a.tags),
	})
	if err != nil {
		return err
	}
	r.putSecurityGroup(a.name, &securityGroup{id: aws.ToString(out.GroupId), name: a.name, tags: a.tags, justMade: true})
	return nil
}

type editRules struct {
	// group is the name of one of ours, or the ID of a node's.
	group string
	// from is the group as the plan saw it. A newer survey may lack it.
	from   *securityGroup
	add    []permission
	revoke []rule
	tags   map[string]string
}

func (a editRules) change() report.Change {
	return report.Change{Op: report.Update, Resource: "security group " + a.group, Detail: addedAndRemoved(a.add, a.revoke)}
}

func (a editRules) apply(ctx context.Context, r *run) error {
	g := new(*a.from)
	err := a.authorize(ctx, r, g)
	full := awsapi.HasCode(err, "RulesPerSecurityGroupLimitExceeded")
	if len(a.revoke) == 0 || err != nil && !full {
		return err
	}
	if full && !a.fitsAfterRevoking() {
		return err
	}
	if err := a.revokeAll(ctx, r, g); err != nil || !full {
		return err
	}
	return a.authorize(ctx, r, g)
}

// fitsAfterRevoking reports whether the new rules are sure to fit where the old
// ones are. If not, removing those first could leave the group admitting nobody.
func (a editRules) fitsAfterRevoking() bool {
	room := map[bool]int{} // by family, as the quota is
	for _, old := range a.revoke {
		room[isIPv6(old.cidr)]++
	}
	for _, p := range a.add {
		room[isIPv6(p.cidr)]--
		if p.prefixList != "" { // counts as its maximum size
			return false
		}
	}
	return room[true] >= 0 && room[false] >= 0
}

func (a editRules) authorize(ctx context.Context, r *run, g *securityGroup) error {
	if len(a.add) == 0 {
		return nil
	}
	in := &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &g.id, TagSpecifications: tagSpecification(ec2types.ResourceTypeSecurityGroupRule, a.tags)}
	for _, p := range a.add {
		in.IpPermissions = append(in.IpPermissions, p.ipPermission())
	}
	out, err := r.EC2.AuthorizeSecurityGroupIngress(ctx, in)
	if err != nil {
		return err
	}
	g.rules = slices.Clone(g.rules)
	for _, made := range out.SecurityGroupRules {
		g.rules = append(g.rules, ruleFrom(made))
	}
	r.putSecurityGroup(a.group, new(*g))
	return nil
}

func (a editRules) revokeAll(ctx context.Context, r *run, g *securityGroup) error {
	in := &ec2.RevokeSecurityGroupIngressInput{GroupId: &g.id}
	for _, old := range a.revoke {
		in.SecurityGroupRuleIds = append(in.SecurityGroupRuleIds, old.id)
	}
	if _, err := r.EC2.RevokeSecurityGroupIngress(ctx, in); err != nil {
		return err
	}
	g.rules = slices.DeleteFunc(slices.Clone(g.rules), sets.New(a.revoke...).Has)
	r.putSecurityGroup(a.group, new(*g))
	return nil
}

type deleteSecurityGroup struct{ group *securityGroup }

func (a deleteSecurityGroup) change() report.Change {
	return report.Change{Op: report.Delete, Resource: "security group " + a.group.name}
}

func (a deleteSecurityGroup) apply(ctx context.Context, r *run) error {
	g := a.group
	_, err := r.EC2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &g.id})
	if awsapi.HasCode(err, "DependencyViolation") { // for some minutes, by the interfaces of a deleted load balancer
		return fmt.Errorf("%w (if that lasts, find its holder with: aws ec2 describe-network-interfaces --filters Name=group-id,Values=%s)", err, g.id)
	}
	if err != nil && (g.justMade || !awsapi.IsNotFound(err)) {
		return err
	}
	r.putSecurityGroup(g.name, nil)
	r.deleted(SecurityGroup, g.name)
	return nil
}

// securityGroup returns the Service's own group or the shared one by name, or nil.
func (r *run) securityGroup(name string) *securityGroup {
	if name == r.names().securityGroup() {
		return r.have.securityGroup
	}
	return r.shared.lookup(r.surveyor.latest(), name)
}

// putSecurityGroup notes what a write made of a group; nil means that it is gone.
func (r *run) putSecurityGroup(name string, g *securityGroup) {
	if name == r.names().securityGroup() {
		r.have.securityGroup = g
	} else {
		r.shared.wrote(name, g)
	}
}
