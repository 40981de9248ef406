package nlb

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/internal/report"
)

const (
	deletionProtection = "deletion_protection.enabled"
	// accessLogBucket cannot be emptied again, so it stays when logging is turned off.
	// https://github.com/iann0036/former2/issues/55
	accessLogBucket = "access_logs.s3.bucket"
	// denyGatewayTraffic can be set on a dual-stack load balancer only.
	// https://github.com/aws/aws-cdk/issues/30247
	denyGatewayTraffic = "ipv6.deny_all_igw_traffic"
)

// loadBalancerKind is the load balancer itself, with its security groups and its attributes.
type loadBalancerKind struct{ *stack }

func (k loadBalancerKind) Observe(ctx context.Context) error {
	lb := k.observed.loadBalancer()
	if lb == nil || lb.attributes != nil || len(k.desired.Attributes)+len(k.desired.recorded.Attributes) == 0 {
		return nil
	}
	return k.readBalancerAttributes(ctx, lb)
}

func (s *stack) readBalancerAttributes(ctx context.Context, lb *loadBalancer) error {
	out, err := s.aws.ELB.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: &lb.arn})
	if err != nil {
		return fmt.Errorf("read the attributes of load balancer %s: %w", lb.name, err)
	}
	lb.attributes = awsapi.Map(out.Attributes, func(a elbtypes.LoadBalancerAttribute) (key, value *string) { return a.Key, a.Value })
	return nil
}

// readStatus asks whether a load balancer that was being provisioned is ready.
func (s *stack) readStatus(ctx context.Context) error {
	lb := s.observed.loadBalancer()
	if lb == nil || lb.active() {
		return nil
	}
	out, err := s.aws.ELB.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{LoadBalancerArns: []string{lb.arn}})
	if awsapi.IsNotFound(err) { // too new to be shown; if it is gone, the next survey says so
		return nil
	} else if err != nil {
		return fmt.Errorf("read load balancer %s: %w", lb.name, err)
	}
	for _, in := range out.LoadBalancers {
		now := loadBalancerFrom(in)
		lb.status, lb.statusReason = now.status, now.statusReason
	}
	return nil
}

func (k loadBalancerKind) Plan(p *reconcile.Plan) {
	lb := k.observed.loadBalancer()
	if lb == nil {
		lb = &loadBalancer{placement: k.desiredPlacement(), attachedGroups: attachedGroups{securityGroups: k.desiredSecurityGroups(nil)}}
		p.Add(k.create(lb.placement, lb.securityGroups))
	}
	k.planSecurityGroups(p, lb)
	k.planAttributes(p, lb)
}

// PlanDelete begins with the load balancer, so that nothing is taken from one that has deletion protection.
func (k loadBalancerKind) PlanDelete(p *reconcile.Plan) {
	for _, lb := range k.observed.balancers {
		p.Add(reconcile.Step{
			Change: reconcile.Delete(LoadBalancer.named(lb.name), ""), Essential: true,
			Do: func(ctx context.Context) error { return k.delete(ctx, lb) },
			Then: func() {
				k.observed.balancers = k.observed.balancers[1:]
				k.nodeRules.LoadBalancerDeleted(lb.arn)
			},
		})
	}
	p.Add(k.bindGroups(nil))
	for _, g := range sortedValues(k.observed.groups) {
		p.Add(k.deleteTargetGroup(g))
	}
}

func (k loadBalancerKind) delete(ctx context.Context, lb *loadBalancer) error {
	_, err := k.aws.ELB.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: &lb.arn})
	switch {
	case awsapi.HasCode(err, "OperationNotPermitted"):
		return report.Refuse("DeletionProtected",
			"NLB %s has deletion protection, so it goes on serving; to keep it, annotate the Service with %s=false; to let it go, run: aws elbv2 modify-load-balancer-attributes --load-balancer-arn %s --attributes Key=%s,Value=false",
			lb.name, keys.Managed, lb.arn, deletionProtection)
	case awsapi.HasCode(err, "ResourceInUse"):
		return report.Refuse("LoadBalancerInUse", "NLB %s cannot be deleted while something uses it, usually a VPC endpoint service; detach that (%s)", lb.name, awsapi.Message(err))
	}
	return err
}

func (k loadBalancerKind) create(where placement, securityGroups []string) reconcile.Step {
	d := k.desired
	in := &elb.CreateLoadBalancerInput{
		Name: &d.name, Type: elbtypes.LoadBalancerTypeEnumNetwork, Scheme: elbtypes.LoadBalancerSchemeEnum(d.Scheme),
		IpAddressType: elbtypes.IpAddressType(where.addressType), SubnetMappings: where.subnetMappings(),
		SecurityGroups: securityGroups, Tags: elbTags(d.wholeTags()),
	}
	if where.sourceNAT {
		in.EnablePrefixForIpv6SourceNat = elbtypes.EnablePrefixForIpv6SourceNatEnumOn
	}
	var lb *loadBalancer
	return reconcile.Step{
		Change: reconcile.Create(LoadBalancer.named(d.name), fmt.Sprintf("%s, %s", d.Scheme, where)), Essential: true,
		Do: func(ctx context.Context) error {
			out, err := k.aws.ELB.CreateLoadBalancer(ctx, in)
			if err != nil {
				return k.excuseNewGroups(err, securityGroups)
			}
			made, err := only(out.LoadBalancers)
			if err != nil {
				return err
			}
			lb = loadBalancerFrom(made)
			return k.checkOurs(ctx, lb)
		},
		Then: func() {
			lb.tags, lb.subnets, lb.listeners, lb.attributes = d.wholeTags(), where.subnets, map[int32]*listener{}, loadBalancerDefaults(d.Scheme)
			k.observed.balancers = []*loadBalancer{lb}
		},
	}
}

// checkOurs is needed because a create returns the load balancer of that name, whoever made it.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/APIReference/API_CreateLoadBalancer.html
func (k loadBalancerKind) checkOurs(ctx context.Context, lb *loadBalancer) error {
	if own := k.observed.securityGroup; own != nil && slices.Contains(lb.securityGroups, own.ID) {
		return nil
	}
	tags, err := awsapi.Tags(ctx, k.aws.ELB, lb.arn)
	if err == nil && k.desired.ofWhole().owns(tags[lb.arn]) != keys.Ours {
		return k.desired.nameTaken(LoadBalancer, lb.name)
	}
	return err
}

// excuseNewGroups has a refusal tried again if one of the security groups ids has only
// just been made, as ELB may not know it yet. At any other time the same code means a lasting fault.
func (k loadBalancerKind) excuseNewGroups(err error, ids []string) error {
	isNew := func(g *securitygroup.Group) bool { return g != nil && g.JustMade && slices.Contains(ids, g.ID) }
	if awsapi.HasCode(err, "InvalidConfigurationRequest") && (isNew(k.observed.securityGroup) || isNew(k.vpc.Shared)) {
		return reconcile.NotShownYet(err)
	}
	return err
}

// desiredSecurityGroups keeps those of attached that somebody else put there.
// A group that does not exist yet is given by its name, for `plan` to show.
func (k loadBalancerKind) desiredSecurityGroups(attached []string) []string {
	d := k.desired
	own := cmp.Or(k.observed.securityGroup, &securitygroup.Group{ID: d.securityGroupName()}).ID
	shared := cmp.Or(k.vpc.Shared, &securitygroup.Group{ID: sharedGroupName(d.cluster.Name)}).ID
	ids := sets.New(attached...).Delete(d.recorded.SecurityGroups...).Insert(d.namedGroups...)
	if !d.shared() {
		ids.Delete(own, shared).Insert(d.namedGroups...)
	}
	if d.usesOwnGroup() {
		ids.Insert(own)
	}
	if d.usesShared() {
		ids.Insert(shared)
	}
	if source := d.Adoption.NodeRules.Source; k.vpc.Groups[source] != nil && d.usesInherited() {
		ids.Insert(source)
	}
	return sets.List(ids)
}

func (k loadBalancerKind) planSecurityGroups(p *reconcile.Plan, lb *loadBalancer) {
	want := attachedGroups{k.desiredSecurityGroups(lb.securityGroups), k.desired.Access.PrivateLinkExempt}
	right := slices.Equal(lb.securityGroups, want.securityGroups) && lb.privateLinkExempt == want.privateLinkExempt
	if !p.Differs(k.setting("its security groups"), fmt.Sprint(k.desiredSecurityGroups(nil), want.privateLinkExempt), right) {
		return
	}
	// A group that still lacks its rules must not take the place of one that admits the clients.
	var wait reconcile.Wait
	if g := k.observed.securityGroup; k.desired.usesOwnGroup() && (g == nil || !slices.Contains(lb.securityGroups, g.ID) && len(g.Rules) == 0) {
		wait = polled("its security group has its rules")
	}
	p.AddAfter(wait, k.setSecurityGroups(lb, want))
}

func (k loadBalancerKind) setSecurityGroups(lb *loadBalancer, want attachedGroups) reconcile.Step {
	detail, enforce := "security groups "+strings.Join(want.securityGroups, ", "), elbtypes.EnforceSecurityGroupInboundRulesOnPrivateLinkTrafficEnumOn
	if want.privateLinkExempt {
		detail, enforce = detail+", not applied to PrivateLink", elbtypes.EnforceSecurityGroupInboundRulesOnPrivateLinkTrafficEnumOff
	}
	set := reconcile.Call(k.aws.ELB.SetSecurityGroups, &elb.SetSecurityGroupsInput{
		LoadBalancerArn: &lb.arn, SecurityGroups: want.securityGroups, EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic: enforce,
	})
	return reconcile.Step{
		Change: reconcile.Update(string(LoadBalancer), detail),
		Do:     func(ctx context.Context) error { return k.excuseNewGroups(set(ctx), want.securityGroups) },
		Then:   func() { lb.attachedGroups = want },
	}
}

// planAttributes leaves out what AWS would refuse, since one such value fails the whole call.
func (k loadBalancerKind) planAttributes(p *reconcile.Plan, lb *loadBalancer) {
	want, defaults := maps.Clone(k.desired.Attributes), loadBalancerDefaults(k.desired.Scheme)
	if want[accessLogBucket] == "" {
		delete(want, accessLogBucket)
	}
	if lb.addressType != DualStack {
		if value, named := want[denyGatewayTraffic]; named && k.desired.AddressType == DualStack {
			p.AddAfter(typeSwitched, k.setAttributes(lb, map[string]string{denyGatewayTraffic: value}))
		}
		delete(want, denyGatewayTraffic)
		delete(defaults, denyGatewayTraffic)
	}
	if set := attributeChanges(p, k.setting, want, lb.attributes, k.desired.recorded.Attributes, defaults); len(set) > 0 {
		p.Add(k.setAttributes(lb, set))
	}
}

func (k loadBalancerKind) setAttributes(lb *loadBalancer, set map[string]string) reconcile.Step {
	list := awsapi.Pairs(set, func(key, value *string) elbtypes.LoadBalancerAttribute {
		return elbtypes.LoadBalancerAttribute{Key: key, Value: value}
	})
	return reconcile.Step{
		Change: reconcile.Update(string(LoadBalancer), assignments(set)),
		Do:     reconcile.Call(k.aws.ELB.ModifyLoadBalancerAttributes, &elb.ModifyLoadBalancerAttributesInput{LoadBalancerArn: &lb.arn, Attributes: list}),
		Then:   func() { lb.attributes = merged(lb.attributes, set) },
	}
}

func loadBalancerDefaults(scheme Scheme) map[string]string {
	return map[string]string{
		deletionProtection:                  "false",
		"load_balancing.cross_zone.enabled": "false",
		"access_logs.s3.enabled":            "false",
		"access_logs.s3.prefix":             "",
		denyGatewayTraffic:                  fmt.Sprint(scheme == Internal),
		"zonal_shift.config.enabled":        "false",
		"dns_record.client_routing_policy":  "any_availability_zone",
	}
}
