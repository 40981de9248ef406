package nlb

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/report"
)

const (
	sourceIPCondition = "source-ip"
	// lastPriority lets any rule that somebody adds come before ours.
	lastPriority = 50000
)

type createRule struct {
	port  int32
	group string
	tags  map[string]string
}

func (a createRule) change() report.Change {
	return report.Change{Op: report.Create, Resource: onPort("rule", a.port), Detail: "IPv6 clients to " + a.group}
}

func (a createRule) apply(ctx context.Context, r *run) error {
	l := r.have.listener(a.port)
	priority := int32(lastPriority)
	for l.priorities[priority] {
		priority--
	}
	out, err := r.ELB.CreateRule(ctx, &elb.CreateRuleInput{
		ListenerArn: &l.arn, Priority: &priority, Actions: forwardTo(r.have.groups[a.group]), Tags: elbTags(a.tags),
		Conditions: []elbtypes.RuleCondition{{
			Field:          new(sourceIPCondition),
			SourceIpConfig: &elbtypes.SourceIpConditionConfig{IpAddressType: elbtypes.SourceIpAddressTypeEnumIpv6},
		}},
	})
	if err != nil {
		return err
	}
	if len(out.Rules) == 0 {
		return errEmptyAnswer
	}
	l.rule = &listenerRule{arn: aws.ToString(out.Rules[0].RuleArn), group: a.group}
	return nil
}

type modifyRule struct {
	port  int32
	group string
}

func (a modifyRule) change() report.Change {
	return report.Change{Op: report.Update, Resource: onPort("rule", a.port), Detail: "IPv6 clients to " + a.group}
}

func (a modifyRule) apply(ctx context.Context, r *run) error {
	rule := r.have.listener(a.port).rule
	_, err := r.ELB.ModifyRule(ctx, &elb.ModifyRuleInput{RuleArn: &rule.arn, Actions: forwardTo(r.have.groups[a.group])})
	if err == nil {
		rule.group = a.group
	}
	return err
}

type deleteRule struct{ port int32 }

func (a deleteRule) change() report.Change {
	return report.Change{Op: report.Delete, Resource: onPort("rule", a.port)}
}

func (a deleteRule) apply(ctx context.Context, r *run) error {
	l := r.have.listener(a.port)
	_, err := r.ELB.DeleteRule(ctx, &elb.DeleteRuleInput{RuleArn: &l.rule.arn})
	if err != nil && !awsapi.IsNotFound(err) {
		return err
	}
	l.rule = nil
	return nil
}
