package nlb

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// readDetails reads what the next plan depends on and the state lacks. For a
// plain load balancer that is one call, for its listeners.
func (r *run) readDetails(ctx context.Context) error {
	lb := r.have.loadBalancer()
	if lb == nil {
		return nil
	}
	if lb.listeners == nil {
		if err := r.readListeners(ctx, lb); err != nil {
			return err
		}
	}
	if lb.attributes == nil && len(r.want.Attributes)+len(r.want.recorded.Attributes) > 0 {
		out, err := r.ELB.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: &lb.arn})
		if err != nil {
			return fmt.Errorf("read the attributes of load balancer %s: %w", lb.name, err)
		}
		lb.attributes = map[string]string{}
		for _, a := range out.Attributes {
			lb.attributes[aws.ToString(a.Key)] = aws.ToString(a.Value)
		}
	}
	for _, l := range r.have.listeners() {
		if !l.ours {
			continue
		}
		for _, read := range []func(context.Context, *listener) error{r.readRules, r.readCertificates, r.readListenerAttributes, r.readHealth} {
			if err := read(ctx, l); err != nil {
				return fmt.Errorf("read %s of load balancer %s: %w", listenerName(l.protocol, l.port), lb.name, err)
			}
		}
	}
	return nil
}

// readStatus asks whether a load balancer that was being provisioned is ready.
func (r *run) readStatus(ctx context.Context) error {
	lb := r.have.loadBalancer()
	if lb == nil || lb.active() {
		return nil
	}
	out, err := r.ELB.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{LoadBalancerArns: []string{lb.arn}})
	if awsapi.IsNotFound(err) { // too new to be shown; if it is gone, the next survey says so
		return nil
	}
	if err != nil {
		return fmt.Errorf("read load balancer %s: %w", lb.name, err)
	}
	for _, in := range out.LoadBalancers {
		now := loadBalancerFrom(in)
		lb.status, lb.statusReason = now.status, now.statusReason
	}
	return nil
}

func (r *run) readListeners(ctx context.Context, lb *loadBalancer) error {
	listeners := map[int32]*listener{}
	var unknown []string
	err := awsapi.EachPage(ctx, "the listeners of "+lb.name, elb.NewDescribeListenersPaginator(r.ELB, &elb.DescribeListenersInput{LoadBalancerArn: &lb.arn, PageSize: aws.Int32(elbPageSize)}),
		func(out *elb.DescribeListenersOutput) {
			for _, in := range out.Listeners {
				l := listenerFrom(in)
				listeners[l.port] = l
				if l.tags, l.ours = r.knownListeners[l.arn]; !l.ours {
					unknown = append(unknown, l.arn)
				}
			}
		})
	if err != nil {
		return err
	}
	tags, gone, err := readTags(ctx, r.ELB, unknown)
	if err != nil {
		return err
	}
	for port, l := range listeners {
		switch {
		case slices.Contains(gone, l.arn):
			delete(listeners, port)
		case !l.ours:
			// The load balancer's tags settle which namesake it is, so a rebuilt cluster need not retag listeners.
			l.tags, l.ours = tags[l.arn], r.Cluster.Owns(tags[l.arn], r.service) != keys.Foreign
		}
	}
	lb.listeners = listeners
	return nil
}

// readRules finds the rule that sends IPv6 clients to one of our groups. There
// can be one only while the port has an IPv6 group beside its default one.
func (r *run) readRules(ctx context.Context, l *listener) error {
	possible := slices.ContainsFunc(sortedValues(r.have.groups), func(g *targetGroup) bool {
		return g.family == lbsync.IPv6 && g.name == r.names().targetGroup(l.port, g.shape)
	}) && slices.ContainsFunc(sortedValues(r.have.groups), func(g *targetGroup) bool { return g.family == lbsync.IPv4 })
	if l.priorities != nil || !possible || r.have.loadBalancer().addressType != DualStack {
		return nil
	}
	priorities := map[int32]bool{}
	err := awsapi.EachPage(ctx, "rules", elb.NewDescribeRulesPaginator(r.ELB, &elb.DescribeRulesInput{ListenerArn: &l.arn}), func(out *elb.DescribeRulesOutput) {
		for _, in := range out.Rules {
			group := forwardedGroup(in.Actions)
			if forIPv6Clients(in) && r.have.groups[group] != nil {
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

func (r *run) readCertificates(ctx context.Context, l *listener) error {
	if l.certificates != nil || l.protocol != TLS || len(r.want.extraCertificates())+len(r.want.recorded.Certificates) == 0 {
		return nil
	}
	certificates := map[string]bool{}
	err := awsapi.EachPage(ctx, "certificates", elb.NewDescribeListenerCertificatesPaginator(r.ELB, &elb.DescribeListenerCertificatesInput{ListenerArn: &l.arn}),
		func(out *elb.DescribeListenerCertificatesOutput) {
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

func (r *run) readListenerAttributes(ctx context.Context, l *listener) error {
	want, _ := r.want.listener(l.port)
	if l.attributes != nil || !l.protocol.hasListenerAttributes() || len(want.port.ListenerAttributes)+len(r.want.recorded.listenerAttributes(l.port)) == 0 {
		return nil
	}
	out, err := r.ELB.DescribeListenerAttributes(ctx, &elb.DescribeListenerAttributesInput{ListenerArn: &l.arn})
	if err != nil {
		return err
	}
	l.attributes = map[string]string{}
	for _, a := range out.Attributes {
		l.attributes[aws.ToString(a.Key)] = aws.ToString(a.Value)
	}
	return nil
}

// readHealth counts the targets on both sides of a move that l waits to make.
func (r *run) readHealth(ctx context.Context, l *listener) error {
	want, wanted := r.want.listener(l.port)
	if !wanted {
		return nil
	}
	cold := r.want.coldGroups(r.have, want)
	if len(cold) == 0 {
		return nil
	}
	for _, name := range append(l.groups(), cold...) {
		g := r.have.groups[name]
		// Without a listener a group has no health to speak of.
		if g == nil || g.health != nil || !slices.ContainsFunc(r.have.listeners(), func(l *listener) bool { return l.uses(name) }) {
			continue
		}
		out, err := r.ELB.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &g.arn})
		if err != nil {
			return err
		}
		g.health = healthFrom(out.TargetHealthDescriptions)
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

// drainedGroups times the groups that have lost their listener, and returns those whose time is up.
// A new leader starts the clock again, which errs on the safe side and needs no record.
func (r *run) drainedGroups(ctx context.Context) (map[string]bool, error) {
	drained := map[string]bool{}
	for _, g := range sortedValues(r.have.groups) {
		if !r.want.retired(r.have, g.name) {
			delete(r.drainedAt, g.arn)
			continue
		}
		if r.drainedAt[g.arn].IsZero() {
			out, err := r.ELB.DescribeTargetGroupAttributes(ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &g.arn})
			if err != nil {
				return nil, fmt.Errorf("read the attributes of target group %s: %w", g.name, err)
			}
			// Even with no delay, the listener's move takes a while to reach the data plane.
			delay := settle.Window
			for _, a := range out.Attributes {
				if seconds, err := strconv.Atoi(aws.ToString(a.Value)); err == nil && aws.ToString(a.Key) == attributes.DeregistrationDelay {
					delay = max(delay, time.Duration(seconds)*time.Second)
				}
			}
			r.drainedAt[g.arn] = time.Now().Add(delay)
		}
		left := time.Until(r.drainedAt[g.arn])
		drained[g.name] = left <= 0
		r.lookAgain(left)
	}
	return drained, nil
}
