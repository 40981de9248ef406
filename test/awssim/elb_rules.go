package awssim

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// Rule is a listener rule, which sends the clients of one family to a group.
type Rule struct {
	ARN         string
	Priority    int32
	Family      Family
	TargetGroup string
	Tags        Tags
}

func (l *listener) ruleARN(id string) string {
	return strings.Replace(l.ARN, ":listener/", ":listener-rule/", 1) + "/" + id
}

func (l *listener) defaultRule() Rule {
	return Rule{ARN: l.ruleARN("ffffffffffffffff"), TargetGroup: l.TargetGroup}
}

func (w *world) rule(arn *string) (*listener, *Rule, error) {
	id := aws.ToString(arn)
	if l := w.listeners[strings.Replace(path.Dir(id), ":listener-rule/", ":listener/", 1)]; l != nil {
		if n := slices.IndexFunc(l.Rules, func(r Rule) bool { return r.ARN == id }); n >= 0 {
			return l, &l.Rules[n], nil
		}
		if r := l.defaultRule(); r.ARN == id {
			return l, &r, nil
		}
	}
	return nil, nil, refuse("RuleNotFound", "Rule '%s' was not found", id)
}

// with applies the fields that a request sets.
func (r Rule) with(conditions []types.RuleCondition, actions []types.Action) (_ Rule, err error) {
	if conditions != nil {
		c := first(conditions)
		if len(conditions) != 1 || aws.ToString(c.Field) != "source-ip" || c.SourceIpConfig == nil || c.SourceIpConfig.Values != nil {
			return r, invalid("A Network Load Balancer's rule takes one 'source-ip' condition, with an IP address type")
		}
		r.Family = Family(c.SourceIpConfig.IpAddressType)
	}
	if r.Family != IPv4 && r.Family != IPv6 {
		return r, invalid("The condition's IP address type must be 'ipv4' or 'ipv6'")
	}
	if actions != nil {
		r.TargetGroup, err = forwardTarget(actions)
	}
	return r, err
}

// withoutRule returns a copy of the listener.
func (l *listener) withoutRule(arn string) *listener {
	next := l.clone()
	next.Rules = slices.DeleteFunc(next.Rules, func(r Rule) bool { return r.ARN == arn })
	return next
}

func (w *world) putRule(l *listener, r Rule) error {
	l = l.withoutRule(r.ARN)
	switch {
	case !w.loadBalancers[l.LoadBalancer].DualStack:
		return refuse("InvalidConfigurationRequest", "Listener rules need the IP address type 'dualstack'")
	case r.Priority < 1 || r.Priority > 50000:
		return invalid("The priority must be 1 to 50000")
	case slices.ContainsFunc(l.Rules, func(other Rule) bool { return other.Priority == r.Priority }):
		return refuse("PriorityInUse", "Priority '%d' is currently in use", r.Priority)
	}
	l.Rules = append(l.Rules, r)
	slices.SortFunc(l.Rules, func(a, b Rule) int { return cmp.Compare(a.Priority, b.Priority) })
	return w.putListener(l)
}

func (w *world) createRule(in *elb.CreateRuleInput) (*elb.CreateRuleOutput, error) {
	l, err := w.listener(in.ListenerArn)
	if err != nil {
		return nil, err
	}
	r, err := Rule{ARN: l.ruleARN(w.hexID(16)), Priority: aws.ToInt32(in.Priority)}.with(in.Conditions, in.Actions)
	if err != nil {
		return nil, err
	}
	if r.Tags, err = r.Tags.plusELB(in.Tags); err != nil {
		return nil, err
	}
	return &elb.CreateRuleOutput{Rules: []types.Rule{r.onWire()}}, w.putRule(l, r)
}

// changeableRule refuses the default rule.
func (w *world) changeableRule(arn *string) (*listener, *Rule, error) {
	l, r, err := w.rule(arn)
	if err == nil && r.Priority == 0 {
		err = refuse("OperationNotPermitted", "Default rule '%s' cannot be modified or deleted", r.ARN)
	}
	return l, r, err
}

func (w *world) modifyRule(in *elb.ModifyRuleInput) (*elb.ModifyRuleOutput, error) {
	l, old, err := w.changeableRule(in.RuleArn)
	if err != nil {
		return nil, err
	}
	r, err := old.with(in.Conditions, in.Actions)
	if err != nil {
		return nil, err
	}
	return &elb.ModifyRuleOutput{Rules: []types.Rule{r.onWire()}}, w.putRule(l, r)
}

func (w *world) deleteRule(in *elb.DeleteRuleInput) (*elb.DeleteRuleOutput, error) {
	l, r, err := w.changeableRule(in.RuleArn)
	if err != nil {
		return nil, err
	}
	return &elb.DeleteRuleOutput{}, w.putListener(l.withoutRule(r.ARN))
}

func (w *world) describeRules(in *elb.DescribeRulesInput) (*elb.DescribeRulesOutput, error) {
	if (in.ListenerArn == nil) == (len(in.RuleArns) == 0) {
		return nil, invalid("You must specify either rule ARNs or a listener ARN")
	}
	arns := in.RuleArns
	if in.ListenerArn != nil {
		l, err := w.listener(in.ListenerArn)
		if err != nil {
			return nil, err
		}
		arns = append(convert(l.Rules, func(r Rule) string { return r.ARN }), l.defaultRule().ARN)
	}
	arns, next, err := w.elbPage(arns, in.Marker, in.PageSize)
	out := &elb.DescribeRulesOutput{NextMarker: next}
	for _, arn := range arns {
		_, r, err := w.rule(&arn)
		if err != nil {
			return nil, err
		}
		out.Rules = append(out.Rules, r.onWire())
	}
	return out, err
}

func (r Rule) onWire() types.Rule {
	out := types.Rule{RuleArn: &r.ARN, IsDefault: new(r.Priority == 0), Priority: new("default"), Actions: forwardTo(r.TargetGroup)}
	if r.Priority != 0 {
		out.Priority = new(strconv.Itoa(int(r.Priority)))
		out.Conditions = []types.RuleCondition{{
			Field:          new("source-ip"),
			SourceIpConfig: &types.SourceIpConditionConfig{IpAddressType: types.SourceIpAddressTypeEnum(r.Family)},
		}}
	}
	return out
}
