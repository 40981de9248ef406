package nlb

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Observe reads the listeners and what the plan needs of each. For a plain load balancer that is one call.
func (k listenerKind) Observe(ctx context.Context) error {
	lb := k.observed.loadBalancer()
	if lb == nil || k.desired.deleting() {
		return nil
	}
	if err := k.observeList(ctx); err != nil {
		return err
	}
	for _, l := range k.observed.listeners() {
		if !l.ours && !l.incoming {
			continue
		}
		err := k.readRules(ctx, l)
		if err == nil {
			k.desired.keepGroupsOf(l, k.observed)
			err = cmp.Or(k.readExtras(ctx, l), k.readHealth(ctx, l))
		}
		if err != nil {
			return fmt.Errorf("read %s of load balancer %s: %w", listenerName(l.protocol, l.port), lb.name, err)
		}
	}
	return nil
}

// observeList reads the listeners, without what takes a call for each.
func (k listenerKind) observeList(ctx context.Context) error {
	if lb := k.observed.loadBalancer(); lb != nil && lb.listeners == nil {
		if err := k.readListeners(ctx, lb); err != nil {
			return err
		}
	}
	k.judgeListeners()
	return nil
}

func (k listenerKind) readListeners(ctx context.Context, lb *loadBalancer) error {
	listed, err := awsapi.Listeners(ctx, k.aws.ELB, lb.arn)
	if err != nil {
		return err
	}
	var unknown []string
	for _, in := range listed {
		if arn := aws.ToString(in.ListenerArn); k.cache.listenerTags[arn] == nil {
			unknown = append(unknown, arn)
		}
	}
	tags, err := readTags(ctx, k.aws.ELB, unknown)
	if err != nil {
		return err
	}
	maps.Copy(tags, k.cache.listenerTags)
	lb.listeners = map[int32]*listener{}
	for _, in := range listed {
		if own, exists := tags[aws.ToString(in.ListenerArn)]; exists {
			l := listenerFrom(in)
			l.tags, lb.listeners[l.port] = own, l
		}
	}
	return nil
}

// readRules finds the rule that sends IPv6 clients to one of our groups. There
// can be one only while the port has an IPv6 group beside its default one.
func (k listenerKind) readRules(ctx context.Context, l *listener) error {
	if l.priorities != nil || k.observed.loadBalancer().addressType != DualStack {
		return nil
	}
	var hasIPv4, hasIPv6 bool
	for _, g := range k.observed.groups {
		hasIPv4 = hasIPv4 || g.family == lbsync.IPv4
		hasIPv6 = hasIPv6 || g.family == lbsync.IPv6 && (!isDerived(g.name) || g.name == k.desired.targetGroupName(l.port, g.groupType))
	}
	// A move between two members that stopped half way can have left one to the other's group.
	neighbours := slices.ContainsFunc(sortedValues(k.observed.others), func(g *targetGroup) bool {
		return g.family == lbsync.IPv6 && mayBeFor(g.name, l.port) && g.balancer == k.observed.loadBalancer().arn
	})
	if (!hasIPv4 || !hasIPv6) && !l.incoming && !neighbours {
		return nil
	}
	priorities := map[int32]bool{}
	err := awsapi.EachPage(ctx, "rules", elb.NewDescribeRulesPaginator(k.aws.ELB, &elb.DescribeRulesInput{ListenerArn: &l.arn}), func(out *elb.DescribeRulesOutput) {
		for _, in := range out.Rules {
			if group := forwardedGroup(in.Actions); forIPv6Clients(in) && cmp.Or(k.observed.groups[group], k.observed.others[group]) != nil {
				l.rule = &listenerRule{arn: aws.ToString(in.RuleArn), group: group}
			} else if priority, err := strconv.ParseInt(aws.ToString(in.Priority), 10, 32); err == nil {
				priorities[int32(priority)] = true
			}
		}
	})
	if err == nil {
		l.priorities = priorities
	}
	return err
}

func forIPv6Clients(in elbtypes.Rule) bool {
	return len(in.Conditions) == 1 && in.Conditions[0].SourceIpConfig != nil &&
		in.Conditions[0].SourceIpConfig.IpAddressType == elbtypes.SourceIpAddressTypeEnumIpv6
}

// readExtras reads a listener's further certificates and its attributes, if the Service names any or once did, or another may have.
func (k listenerKind) readExtras(ctx context.Context, l *listener) (err error) {
	d := k.desired
	if l.incoming || len(d.extraCertificates())+len(d.recorded.Certificates) > 0 {
		err = k.readCertificates(ctx, l)
	}
	if want, _ := d.listener(l.port); err == nil && (l.incoming || len(want.port.ListenerAttributes)+len(d.recorded.listenerAttributes(l.port)) > 0) {
		err = k.readAttributes(ctx, l)
	}
	return err
}

func (k listenerKind) readCertificates(ctx context.Context, l *listener) error {
	if l.certificates != nil || l.protocol != TLS {
		return nil
	}
	certificates := map[string]bool{}
	pages := elb.NewDescribeListenerCertificatesPaginator(k.aws.ELB, &elb.DescribeListenerCertificatesInput{ListenerArn: &l.arn})
	err := awsapi.EachPage(ctx, "certificates", pages, func(out *elb.DescribeListenerCertificatesOutput) {
		for _, c := range out.Certificates {
			if !aws.ToBool(c.IsDefault) {
				certificates[aws.ToString(c.CertificateArn)] = true
			}
		}
	})
	if err == nil {
		l.certificates = certificates
	}
	return err
}

func (k listenerKind) readAttributes(ctx context.Context, l *listener) error {
	if l.attributes != nil || !l.protocol.hasListenerAttributes() {
		return nil
	}
	out, err := k.aws.ELB.DescribeListenerAttributes(ctx, &elb.DescribeListenerAttributesInput{ListenerArn: &l.arn})
	if err == nil {
		l.attributes = awsapi.Map(out.Attributes, func(a elbtypes.ListenerAttribute) (key, value *string) { return a.Key, a.Value })
	}
	return err
}

// readHealth counts the targets on both sides of a move that l waits to make.
func (k listenerKind) readHealth(ctx context.Context, l *listener) error {
	want, wanted := k.desired.listener(l.port)
	if !wanted || len(want.nextGroups(k.observed)) == 0 {
		return nil
	}
	for _, name := range append(l.groups(), want.nextGroups(k.observed)...) {
		// Without a listener a group has no health to speak of.
		if g := k.observed.groups[name]; g != nil && g.health == nil && k.observed.forwardsTo(name) {
			out, err := k.aws.ELB.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &g.arn})
			if err != nil {
				return err
			}
			g.health = healthFrom(out.TargetHealthDescriptions)
		}
	}
	return nil
}

func healthFrom(targets []elbtypes.TargetHealthDescription) *health {
	var h health
	judged := false
	for _, t := range targets {
		if t.TargetHealth == nil || t.TargetHealth.State == elbtypes.TargetHealthStateEnumDraining {
			continue
		}
		h.targets++
		switch t.TargetHealth.State {
		case elbtypes.TargetHealthStateEnumHealthy:
			h.healthy++
			judged = true
		case elbtypes.TargetHealthStateEnumInitial:
			h.pending++
		case elbtypes.TargetHealthStateEnumUnused: // for good in a zone without a subnet; otherwise checks have yet to start
		default:
			judged = true
		}
	}
	if !judged {
		h.pending = h.targets
	}
	return &h
}
