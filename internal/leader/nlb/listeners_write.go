package nlb

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// lastPriority lets any rule that somebody adds come before ours.
const lastPriority = 50000

func listenerName(protocol Protocol, port int32) string {
	return fmt.Sprintf("listener %s:%d", protocol, port)
}

func onPort(what string, port int32) string { return fmt.Sprintf("%s on port %d", what, port) }

func (c listenerConfig) String() string {
	text := fmt.Sprintf("%s to %s", c.protocol, c.group)
	if c.protocol == TLS {
		text += fmt.Sprintf(" with %s, policy %s, ALPN %s", c.tls.certificate, c.tls.policy, c.tls.alpn)
	}
	return text
}

// alpnPolicy says "None" only to take a policy away.
func (t tlsConfig) alpnPolicy(before tlsConfig) []string {
	if t.alpn == "" || t.alpn == noALPN && cmp.Or(before.alpn, noALPN) == noALPN {
		return nil
	}
	return []string{t.alpn}
}

// forwardTo names no group if that has yet to be made, as in a step that is only shown.
func (s *stack) forwardTo(group string) []elbtypes.Action {
	return []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: &cmp.Or(s.observed.groups[group], &targetGroup{}).arn}}
}

func (s *stack) createListener(port int32, c listenerConfig) reconcile.Step {
	lb, tags := s.observed.loadBalancer(), s.desired.tags()
	var made elbtypes.Listener
	return s.changing(reconcile.Step{
		Change: reconcile.Create(listenerName(c.protocol, port), c.String()), Parallel: true,
		Do: func(ctx context.Context) error {
			out, err := s.aws.ELB.CreateListener(ctx, &elb.CreateListenerInput{
				LoadBalancerArn: &lb.arn, Port: &port, Protocol: elbtypes.ProtocolEnum(c.protocol), DefaultActions: s.forwardTo(c.group),
				Certificates: certificateList(c.tls.certificate), SslPolicy: optional(c.tls.policy), AlpnPolicy: c.tls.alpnPolicy(tlsConfig{}), Tags: elbTags(tags),
			})
			if err == nil {
				made, err = only(out.Listeners)
			}
			return err
		},
		Then: func() {
			lb.listeners[port] = &listener{
				arn: aws.ToString(made.ListenerArn), port: port, listenerConfig: c, tags: tags, holder: s.desired.owner.Name, ours: true,
				priorities: map[int32]bool{}, certificates: map[string]bool{}, attributes: listenerDefaults(c.protocol),
			}
		},
	}, port)
}

func (s *stack) modifyListener(l *listener, c listenerConfig) reconcile.Step {
	return s.changing(reconcile.Step{
		Change: reconcile.Update(listenerName(c.protocol, l.port), c.String()),
		Do: reconcile.Call(s.aws.ELB.ModifyListener, &elb.ModifyListenerInput{
			ListenerArn: &l.arn, Protocol: elbtypes.ProtocolEnum(c.protocol), DefaultActions: s.forwardTo(c.group),
			Certificates: certificateList(c.tls.certificate), SslPolicy: optional(c.tls.policy), AlpnPolicy: c.tls.alpnPolicy(l.tls),
		}),
		Then: func() {
			if l.listenerConfig = c; c.protocol != TLS {
				l.certificates = map[string]bool{}
			}
		},
	}, l.port)
}

func (s *stack) deleteListener(l *listener) reconcile.Step {
	return reconcile.Step{
		Change: reconcile.Delete(listenerName(l.protocol, l.port), ""),
		Do:     reconcile.Call(s.aws.ELB.DeleteListener, &elb.DeleteListenerInput{ListenerArn: &l.arn}),
		Then:   func() { delete(s.observed.loadBalancer().listeners, l.port) },
	}
}

func (s *stack) createRule(l *listener, group string) reconcile.Step {
	priority := int32(lastPriority)
	for l.priorities[priority] {
		priority--
	}
	ipv6Clients := elbtypes.RuleCondition{Field: new("source-ip"), SourceIpConfig: &elbtypes.SourceIpConditionConfig{IpAddressType: elbtypes.SourceIpAddressTypeEnumIpv6}}
	var made elbtypes.Rule
	return s.changing(reconcile.Step{
		Change: reconcile.Create(onPort("rule", l.port), "IPv6 clients to "+group), Parallel: true,
		Do: func(ctx context.Context) error {
			out, err := s.aws.ELB.CreateRule(ctx, &elb.CreateRuleInput{
				ListenerArn: &l.arn, Priority: &priority, Conditions: []elbtypes.RuleCondition{ipv6Clients}, Actions: s.forwardTo(group), Tags: elbTags(s.desired.tags()),
			})
			if err == nil {
				made, err = only(out.Rules)
			}
			return err
		},
		Then: func() { l.rule = &listenerRule{arn: aws.ToString(made.RuleArn), group: group} },
	}, l.port)
}

func (s *stack) modifyRule(l *listener, group string) reconcile.Step {
	return s.changing(reconcile.Step{
		Change: reconcile.Update(onPort("rule", l.port), "IPv6 clients to "+group),
		Do:     reconcile.Call(s.aws.ELB.ModifyRule, &elb.ModifyRuleInput{RuleArn: &l.rule.arn, Actions: s.forwardTo(group)}),
		Then:   func() { l.rule.group = group },
	}, l.port)
}

func (s *stack) deleteRule(l *listener) reconcile.Step {
	return reconcile.Step{
		Change: reconcile.Delete(onPort("rule", l.port), ""),
		Do:     reconcile.Call(s.aws.ELB.DeleteRule, &elb.DeleteRuleInput{RuleArn: &l.rule.arn}),
		Then:   func() { l.rule = nil },
	}
}

// editCertificates sends one certificate a call, which is all that AWS takes.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/APIReference/API_AddListenerCertificates.html
func (s *stack) editCertificates(l *listener, add, remove []string) reconcile.Step {
	return reconcile.Step{Change: reconcile.Update(onPort("certificates", l.port), report.AddedAndRemoved(add, remove)), Do: func(ctx context.Context) error {
		for _, arn := range add {
			if _, err := s.aws.ELB.AddListenerCertificates(ctx, &elb.AddListenerCertificatesInput{ListenerArn: &l.arn, Certificates: certificateList(arn)}); err != nil {
				return err
			}
			l.certificates[arn] = true
		}
		for _, arn := range remove {
			if _, err := s.aws.ELB.RemoveListenerCertificates(ctx, &elb.RemoveListenerCertificatesInput{ListenerArn: &l.arn, Certificates: certificateList(arn)}); err != nil {
				return err
			}
			delete(l.certificates, arn)
		}
		return nil
	}}
}

func (s *stack) setListenerAttributes(l *listener, set map[string]string) reconcile.Step {
	list := awsapi.Pairs(set, func(key, value *string) elbtypes.ListenerAttribute {
		return elbtypes.ListenerAttribute{Key: key, Value: value}
	})
	return reconcile.Step{
		Change: reconcile.Update(onPort("listener", l.port), assignments(set)), Parallel: true,
		Do:   reconcile.Call(s.aws.ELB.ModifyListenerAttributes, &elb.ModifyListenerAttributesInput{ListenerArn: &l.arn, Attributes: list}),
		Then: func() { l.attributes = merged(l.attributes, set) },
	}
}

func listenerDefaults(protocol Protocol) map[string]string {
	if protocol.hasListenerAttributes() {
		return map[string]string{"tcp.idle_timeout.seconds": "350"}
	}
	return map[string]string{}
}
