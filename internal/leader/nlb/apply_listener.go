package nlb

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/report"
)

func listenerName(protocol Protocol, port int32) string {
	return fmt.Sprintf("listener %s:%d", protocol, port)
}

func onPort(what string, port int32) string { return fmt.Sprintf("%s on port %d", what, port) }

func (f forwarding) String() string {
	text := fmt.Sprintf("%s to %s", f.protocol, f.group)
	if f.protocol == TLS {
		text += fmt.Sprintf(" with %s, policy %s, ALPN %s", f.tls.certificate, f.tls.policy, f.tls.alpn)
	}
	return text
}

func (t termination) certificates() []elbtypes.Certificate {
	if t.certificate == "" {
		return nil
	}
	return certificateList(t.certificate)
}

// alpnPolicy says "None" only to take a policy away.
func (t termination) alpnPolicy(hadOne bool) []string {
	if t.alpn == "" || t.alpn == noALPN && !hadOne {
		return nil
	}
	return []string{t.alpn}
}

type createListener struct {
	port int32
	forwarding
	tags      map[string]string
	temporary bool
}

func (a createListener) change() report.Change {
	detail := a.String()
	if a.temporary {
		detail += ", only to start its health checks"
	}
	return report.Change{Op: report.Create, Resource: listenerName(a.protocol, a.port), Detail: detail}
}

func (a createListener) apply(ctx context.Context, r *run) error {
	lb := r.have.loadBalancer()
	out, err := r.ELB.CreateListener(ctx, &elb.CreateListenerInput{
		LoadBalancerArn: &lb.arn, Port: &a.port, Protocol: elbtypes.ProtocolEnum(a.protocol), DefaultActions: forwardTo(r.have.groups[a.group]),
		Certificates: a.tls.certificates(), SslPolicy: optional(a.tls.policy), AlpnPolicy: a.tls.alpnPolicy(false), Tags: elbTags(a.tags),
	})
	if err != nil {
		return err
	}
	if len(out.Listeners) == 0 {
		return errEmptyAnswer
	}
	lb.listeners[a.port] = &listener{
		arn: aws.ToString(out.Listeners[0].ListenerArn), port: a.port, forwarding: a.forwarding, tags: a.tags, ours: true,
		priorities: map[int32]bool{}, certificates: map[string]bool{}, attributes: listenerDefaults(a.protocol),
	}
	return nil
}

type modifyListener struct {
	port int32
	forwarding
	hadALPN bool
}

func (a modifyListener) change() report.Change {
	return report.Change{Op: report.Update, Resource: listenerName(a.protocol, a.port), Detail: a.String()}
}

func (a modifyListener) apply(ctx context.Context, r *run) error {
	l := r.have.listener(a.port)
	_, err := r.ELB.ModifyListener(ctx, &elb.ModifyListenerInput{
		ListenerArn: &l.arn, Protocol: elbtypes.ProtocolEnum(a.protocol), DefaultActions: forwardTo(r.have.groups[a.group]),
		Certificates: a.tls.certificates(), SslPolicy: optional(a.tls.policy), AlpnPolicy: a.tls.alpnPolicy(a.hadALPN),
	})
	if err != nil {
		return err
	}
	if a.protocol != TLS {
		l.certificates = map[string]bool{}
	}
	l.forwarding = a.forwarding
	return nil
}

type deleteListener struct {
	port     int32
	protocol Protocol
}

func (a deleteListener) change() report.Change {
	return report.Change{Op: report.Delete, Resource: listenerName(a.protocol, a.port)}
}

func (a deleteListener) apply(ctx context.Context, r *run) error {
	_, err := r.ELB.DeleteListener(ctx, &elb.DeleteListenerInput{ListenerArn: &r.have.listener(a.port).arn})
	if err != nil && !awsapi.IsNotFound(err) {
		return err
	}
	delete(r.have.loadBalancer().listeners, a.port)
	return nil
}

// portTaken stands in for a listener whose port somebody else's has. It fails without holding up the other ports.
type portTaken struct {
	port int32
	arn  string
}

func (a portTaken) change() report.Change {
	return report.Change{Op: report.Create, Resource: onPort("listener", a.port), Detail: "blocked by one that the agent did not make"}
}

func (a portTaken) apply(context.Context, *run) error {
	return report.Refuse("PortTaken", "the NLB has a listener on port %d without this Service's tags, which the agent leaves alone; use another port, or run: aws elbv2 delete-listener --listener-arn %s",
		a.port, a.arn)
}

type editCertificates struct {
	port        int32
	add, remove []string
}

func (a editCertificates) change() report.Change {
	return report.Change{Op: report.Update, Resource: onPort("certificates", a.port), Detail: addedAndRemoved(a.add, a.remove)}
}

// apply sends one certificate a call, which is all that AWS takes.
func (a editCertificates) apply(ctx context.Context, r *run) error {
	l := r.have.listener(a.port)
	for _, arn := range a.add {
		if _, err := r.ELB.AddListenerCertificates(ctx, &elb.AddListenerCertificatesInput{ListenerArn: &l.arn, Certificates: certificateList(arn)}); err != nil {
			return err
		}
		l.certificates[arn] = true
	}
	for _, arn := range a.remove {
		if _, err := r.ELB.RemoveListenerCertificates(ctx, &elb.RemoveListenerCertificatesInput{ListenerArn: &l.arn, Certificates: certificateList(arn)}); err != nil {
			return err
		}
		delete(l.certificates, arn)
	}
	return nil
}

func addedAndRemoved[A, R any](added []A, removed []R) string {
	var parts []string
	for _, a := range added {
		parts = append(parts, fmt.Sprint("add ", a))
	}
	for _, r := range removed {
		parts = append(parts, fmt.Sprint("remove ", r))
	}
	return strings.Join(parts, ", ")
}

type setListenerAttributes struct {
	port int32
	set  map[string]string
}

func (a setListenerAttributes) change() report.Change {
	return report.Change{Op: report.Update, Resource: onPort("listener", a.port), Detail: assignments(a.set)}
}

func (a setListenerAttributes) apply(ctx context.Context, r *run) error {
	l := r.have.listener(a.port)
	_, err := r.ELB.ModifyListenerAttributes(ctx, &elb.ModifyListenerAttributesInput{
		ListenerArn: &l.arn,
		Attributes:  pairs(a.set, func(k, v *string) elbtypes.ListenerAttribute { return elbtypes.ListenerAttribute{Key: k, Value: v} }),
	})
	if err == nil {
		l.attributes = merged(l.attributes, a.set)
	}
	return err
}
