package nlb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

const deletionProtection = "deletion_protection.enabled"

// errEmptyAnswer stands for a reply that lacks the resource which it is about.
var errEmptyAnswer = errors.New("AWS's answer is empty")

type createLoadBalancer struct {
	name   string
	scheme Scheme
	placement
	securityGroups []string
	tags           map[string]string
}

func (a createLoadBalancer) change() report.Change {
	return report.Change{Op: report.Create, Resource: "load balancer " + a.name, Detail: fmt.Sprintf("%s, %s", a.scheme, a.placement)}
}

func (a createLoadBalancer) apply(ctx context.Context, r *run) error {
	in := &elb.CreateLoadBalancerInput{
		Name: &a.name, Type: elbtypes.LoadBalancerTypeEnumNetwork, Scheme: elbtypes.LoadBalancerSchemeEnum(a.scheme),
		IpAddressType: elbtypes.IpAddressType(a.addressType), SubnetMappings: a.subnetMappings(),
		SecurityGroups: a.securityGroups, Tags: elbTags(a.tags),
	}
	if a.sourceNAT {
		in.EnablePrefixForIpv6SourceNat = elbtypes.EnablePrefixForIpv6SourceNatEnumOn
	}
	out, err := r.ELB.CreateLoadBalancer(ctx, in)
	if err != nil {
		return err
	}
	if len(out.LoadBalancers) == 0 {
		return errEmptyAnswer
	}
	lb := loadBalancerFrom(out.LoadBalancers[0])
	lb.tags = a.tags
	// A create returns the load balancer of that name whoever made it. Only ours has our own security group.
	if own := r.have.securityGroup; own == nil || !slices.Contains(lb.securityGroups, own.id) {
		tags, err := awsapi.Tags(ctx, r.ELB, lb.arn)
		if err != nil {
			return err
		}
		if r.Cluster.Owns(tags[lb.arn], r.service) != keys.Ours {
			return r.want.nameTaken("load balancer", a.name)
		}
	}
	lb.subnets, lb.listeners, lb.attributes = a.subnets, map[int32]*listener{}, loadBalancerDefaults(a.scheme)
	r.have.balancers = []*loadBalancer{lb}
	return nil
}

func (p placement) String() string {
	var subnets []string
	for _, m := range p.subnets {
		subnets = append(subnets, m.subnet)
	}
	text := fmt.Sprintf("%s in %s", p.addressType, strings.Join(subnets, ", "))
	if p.sourceNAT {
		text += ", with source NAT prefixes"
	}
	return text
}

type setAddressType struct{ placement }

func (a setAddressType) change() report.Change {
	return report.Change{Op: report.Update, Resource: "load balancer", Detail: "address type " + string(a.addressType)}
}

func (a setAddressType) apply(ctx context.Context, r *run) error {
	lb := r.have.loadBalancer()
	_, err := r.ELB.SetIpAddressType(ctx, &elb.SetIpAddressTypeInput{LoadBalancerArn: &lb.arn, IpAddressType: elbtypes.IpAddressType(a.addressType)})
	if err == nil {
		lb.placement = a.placement
	}
	return err
}

type setSubnets struct{ placement }

func (a setSubnets) change() report.Change {
	return report.Change{Op: report.Update, Resource: "load balancer", Detail: a.String()}
}

func (a setSubnets) apply(ctx context.Context, r *run) error {
	lb := r.have.loadBalancer()
	in := &elb.SetSubnetsInput{LoadBalancerArn: &lb.arn, IpAddressType: elbtypes.IpAddressType(a.addressType), SubnetMappings: a.subnetMappings()}
	switch {
	case a.sourceNAT:
		in.EnablePrefixForIpv6SourceNat = elbtypes.EnablePrefixForIpv6SourceNatEnumOn
	case lb.sourceNAT:
		in.EnablePrefixForIpv6SourceNat = elbtypes.EnablePrefixForIpv6SourceNatEnumOff
	}
	_, err := r.ELB.SetSubnets(ctx, in)
	if err == nil {
		lb.placement = a.placement
	}
	return err
}

type setSecurityGroups struct{ firewall }

func (a setSecurityGroups) change() report.Change {
	detail := "security groups " + strings.Join(a.securityGroups, ", ")
	if a.privateLinkExempt {
		detail += ", not applied to PrivateLink"
	}
	return report.Change{Op: report.Update, Resource: "load balancer", Detail: detail}
}

func (a setSecurityGroups) apply(ctx context.Context, r *run) error {
	lb := r.have.loadBalancer()
	enforce := elbtypes.EnforceSecurityGroupInboundRulesOnPrivateLinkTrafficEnumOn
	if a.privateLinkExempt {
		enforce = elbtypes.EnforceSecurityGroupInboundRulesOnPrivateLinkTrafficEnumOff
	}
	_, err := r.ELB.SetSecurityGroups(ctx, &elb.SetSecurityGroupsInput{
		LoadBalancerArn: &lb.arn, SecurityGroups: a.securityGroups, EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic: enforce,
	})
	if err == nil {
		lb.firewall = a.firewall
	}
	return err
}

type setLoadBalancerAttributes struct{ set map[string]string }

func (a setLoadBalancerAttributes) change() report.Change {
	return report.Change{Op: report.Update, Resource: "load balancer", Detail: assignments(a.set)}
}

func (a setLoadBalancerAttributes) apply(ctx context.Context, r *run) error {
	lb := r.have.loadBalancer()
	_, err := r.ELB.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{
		LoadBalancerArn: &lb.arn,
		Attributes: pairs(a.set, func(k, v *string) elbtypes.LoadBalancerAttribute {
			return elbtypes.LoadBalancerAttribute{Key: k, Value: v}
		}),
	})
	if err == nil {
		lb.attributes = merged(lb.attributes, a.set)
	}
	return err
}

func assignments(m map[string]string) string {
	return strings.Join(pairs(m, func(k, v *string) string { return *k + "=" + *v }), ", ")
}

type deleteLoadBalancer struct{ name string }

func (a deleteLoadBalancer) change() report.Change {
	return report.Change{Op: report.Delete, Resource: "load balancer " + a.name}
}

func (a deleteLoadBalancer) apply(ctx context.Context, r *run) error {
	lb := r.have.loadBalancer()
	_, err := r.ELB.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: &lb.arn})
	switch {
	case awsapi.HasCode(err, "OperationNotPermitted"):
		return report.Refuse("DeletionProtected",
			"NLB %s has deletion protection, so it goes on serving; to keep it, annotate the Service with %s=false; to let it go, run: aws elbv2 modify-load-balancer-attributes --load-balancer-arn %s --attributes Key=%s,Value=false",
			lb.name, keys.Managed, lb.arn, deletionProtection)
	case awsapi.HasCode(err, "ResourceInUse"):
		return report.Refuse("LoadBalancerInUse", "NLB %s cannot be deleted while something uses it, usually a VPC endpoint service; detach that (%s)", lb.name, awsapi.Message(err))
	case err != nil && !awsapi.IsNotFound(err):
		return err
	}
	r.have.balancers = r.have.balancers[1:]
	r.deleted(LoadBalancer, lb.name)
	r.shared.letGo(lb.arn)
	return nil
}

// tagged identifies a resource whose tags are kept up.
type tagged struct {
	kind     Kind
	name, id string
}

func (t tagged) String() string { return string(t.kind) + " " + t.name }

type editTags struct {
	on     tagged
	set    map[string]string
	remove []string
}

func (a editTags) change() report.Change {
	var parts []string
	if len(a.set) > 0 {
		parts = append(parts, "tag "+assignments(a.set))
	}
	if len(a.remove) > 0 {
		parts = append(parts, "untag "+strings.Join(a.remove, ", "))
	}
	return report.Change{Op: report.Update, Resource: a.on.String(), Detail: strings.Join(parts, "; ")}
}

// apply removes first, which makes room under the limit on tags.
func (a editTags) apply(ctx context.Context, r *run) error {
	ids, onEC2 := []string{a.on.id}, a.on.kind == SecurityGroup
	var err error
	switch {
	case len(a.remove) == 0:
	case onEC2:
		var list []ec2types.Tag
		for _, key := range a.remove {
			list = append(list, ec2types.Tag{Key: &key})
		}
		_, err = r.EC2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: ids, Tags: list})
	default:
		_, err = r.ELB.RemoveTags(ctx, &elb.RemoveTagsInput{ResourceArns: ids, TagKeys: a.remove})
	}
	switch {
	case err != nil || len(a.set) == 0:
	case onEC2:
		_, err = r.EC2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: ec2Tags(a.set)})
	default:
		_, err = r.ELB.AddTags(ctx, &elb.AddTagsInput{ResourceArns: ids, Tags: elbTags(a.set)})
	}
	if err != nil {
		return err
	}
	tags := r.have.tagsOf(a.on)
	*tags = merged(*tags, a.set)
	maps.DeleteFunc(*tags, func(key, _ string) bool { return slices.Contains(a.remove, key) })
	return nil
}

func (s *state) tagsOf(t tagged) *map[string]string {
	switch t.kind {
	case SecurityGroup:
		return &s.securityGroup.tags
	case LoadBalancer:
		return &s.loadBalancer().tags
	case TargetGroup:
		return &s.groups[t.name].tags
	default:
		all := s.listeners()
		return &all[slices.IndexFunc(all, func(l *listener) bool { return l.arn == t.id })].tags
	}
}
