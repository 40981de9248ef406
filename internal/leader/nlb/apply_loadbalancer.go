package nlb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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
		return r.markIfGroupIsNew(err, a.securityGroups)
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
	return r.markIfGroupIsNew(err, a.securityGroups)
}

// newGroupError is a refusal that may only mean that ELB has yet to learn of a security group.
type newGroupError struct{ error }

func (e newGroupError) Unwrap() error { return e.error }

// markIfGroupIsNew returns err as a [newGroupError] if one of the security groups
// ids has only just been made. At any other time the same code means a lasting fault.
func (r *run) markIfGroupIsNew(err error, ids []string) error {
	if !awsapi.HasCode(err, "InvalidConfigurationRequest") {
		return err
	}
	for _, name := range []string{r.names().securityGroup(), r.names().sharedGroup()} {
		if g := r.securityGroup(name); g != nil && g.justMade && slices.Contains(ids, g.id) {
			return newGroupError{err}
		}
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
