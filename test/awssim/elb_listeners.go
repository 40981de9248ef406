package awssim

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// Listener is a load balancer's listener.
type Listener struct {
	ARN, LoadBalancer string
	Protocol          types.ProtocolEnum
	Port              int32
	// TargetGroup is the ARN that the default action forwards to.
	TargetGroup string
	// Rules are in the order of their priority.
	Rules []Rule
	// Certificate is the default one; ExtraCertificates are the list for SNI.
	Certificate           string
	ExtraCertificates     []string
	SSLPolicy, ALPNPolicy string
	Attributes            Attributes
	Tags                  Tags
}

type listener struct{ Listener }

func (l *listener) clone() *listener { return &listener{l.view()} }

func (l *listener) view() Listener {
	out := l.Listener
	out.Rules, out.ExtraCertificates = slices.Clone(l.Rules), slices.Clone(l.ExtraCertificates)
	out.Tags, out.Attributes = l.Tags.clone(), maps.Clone(l.Attributes)
	return out
}

func (l *listener) groups() []string {
	return append(convert(l.Rules, func(r Rule) string { return r.TargetGroup }), l.TargetGroup)
}

func (w *world) listener(arn *string) (*listener, error) {
	return find(w, w.listeners, arn, "listener", "ListenerNotFound")
}

func (w *world) listenersOf(lb *loadBalancer) []*listener {
	var out []*listener
	for _, l := range w.listeners {
		if l.LoadBalancer == lb.ARN {
			out = append(out, l)
		}
	}
	slices.SortFunc(out, func(a, b *listener) int { return cmp.Compare(a.Port, b.Port) })
	return out
}

func (w *world) listenerOn(lb *loadBalancer, port int32) *listener {
	for _, l := range w.listeners {
		if l.LoadBalancer == lb.ARN && l.Port == port {
			return l
		}
	}
	return nil
}

// relink notes which groups the load balancer uses now. Health checks start
// afresh for a group that comes into use.
func (w *world) relink(lb *loadBalancer) {
	used := slices.Concat(convert(w.listenersOf(lb), (*listener).groups)...)
	slices.Sort(used)
	for _, arn := range lb.groups {
		if !slices.Contains(used, arn) {
			w.targetGroups[arn].LoadBalancer = ""
		}
	}
	lb.groups = slices.Compact(used)
	for _, arn := range lb.groups {
		if g := w.targetGroups[arn]; g.LoadBalancer == "" {
			g.LoadBalancer, g.usedSince = lb.ARN, time.Now()
			for t, r := range g.targets {
				r.health = &health{}
				g.targets[t] = r
			}
		}
	}
}

// forwardTarget returns the one group that the actions forward to.
func forwardTarget(actions []types.Action) (string, error) {
	if len(actions) != 1 || actions[0].Type != types.ActionTypeEnumForward {
		return "", refuse("InvalidLoadBalancerAction", "A Network Load Balancer takes exactly one action, of type 'forward'")
	}
	arn := aws.ToString(actions[0].TargetGroupArn)
	if config := actions[0].ForwardConfig; config != nil {
		if len(config.TargetGroups) != 1 || arn != "" && arn != aws.ToString(config.TargetGroups[0].TargetGroupArn) {
			return "", invalid("The simulator forwards an action to exactly one target group")
		}
		arn = aws.ToString(config.TargetGroups[0].TargetGroupArn)
	}
	return arn, nil
}

func forwardTo(arn string) []types.Action {
	return []types.Action{{
		Type: types.ActionTypeEnumForward, TargetGroupArn: &arn,
		ForwardConfig: &types.ForwardActionConfig{TargetGroups: []types.TargetGroupTuple{{TargetGroupArn: &arn}}},
	}}
}

// groupProtocols are the protocols of the groups that a listener can forward to.
var groupProtocols = map[types.ProtocolEnum][]types.ProtocolEnum{
	types.ProtocolEnumTcp:    {types.ProtocolEnumTcp, types.ProtocolEnumTcpUdp},
	types.ProtocolEnumTls:    {types.ProtocolEnumTcp, types.ProtocolEnumTls},
	types.ProtocolEnumUdp:    {types.ProtocolEnumUdp, types.ProtocolEnumTcpUdp},
	types.ProtocolEnumTcpUdp: {types.ProtocolEnumTcpUdp},
}

func (lb *loadBalancer) checkFamily(protocol types.ProtocolEnum, g *targetGroup) error {
	switch {
	case g.Family == IPv6 && !lb.DualStack:
		return refuse("InvalidConfigurationRequest", "The IPv6 target group '%s' needs a dualstack load balancer", g.ARN)
	case carriesUDP(protocol) && lb.DualStack && (g.Family != IPv6 || !lb.SourceNAT):
		return refuse("InvalidConfigurationRequest",
			"A UDP listener of a dualstack load balancer needs an IPv6 target group and a prefix for IPv6 source NAT")
	}
	return nil
}

// putListener checks a new or changed listener as a whole, and stores it.
func (w *world) putListener(l *listener) error {
	lb := w.loadBalancers[l.LoadBalancer]
	if !validPort(l.Port) {
		return invalid("Listener port '%d' is not valid", l.Port)
	}
	if groupProtocols[l.Protocol] == nil {
		return refuse("UnsupportedProtocol", "Listener protocol '%s' is not supported", l.Protocol)
	}
	if other := w.listenerOn(lb, l.Port); other != nil && other.ARN != l.ARN {
		return refuse("DuplicateListener", "A listener already exists on this port for this load balancer '%s'", lb.ARN)
	}
	if err := w.checkTLS(lb, l); err != nil {
		return err
	}
	for _, arn := range l.groups() {
		g, err := w.targetGroup(&arn)
		switch {
		case err != nil:
			return err
		case g.VPC != lb.VPC:
			return refuse("InvalidConfigurationRequest", "Target group '%s' is in another VPC than the load balancer", arn)
		case g.LoadBalancer != "" && g.LoadBalancer != lb.ARN:
			return refuse("TargetGroupAssociationLimit", "Target group '%s' cannot be associated with more than one load balancer", arn)
		case !slices.Contains(groupProtocols[l.Protocol], g.Protocol):
			return refuse("IncompatibleProtocols", "The listener and target group '%s' have incompatible protocols", arn)
		}
		if err := lb.checkFamily(l.Protocol, g); err != nil {
			return err
		}
		if g.LoadBalancer == "" {
			if err := w.checkTargetQuota(lb, g); err != nil {
				return err
			}
		}
	}
	w.listeners[l.ARN] = l
	w.relink(lb)
	return nil
}

func (w *world) checkTLS(lb *loadBalancer, l *listener) error {
	if l.Protocol != types.ProtocolEnumTls {
		if l.Certificate != "" || l.SSLPolicy != "" || l.ALPNPolicy != "" || len(l.ExtraCertificates) > 0 {
			return invalid("A certificate, SSL policy or ALPN policy cannot be specified for %s listeners", l.Protocol)
		}
		return nil
	}
	switch {
	case l.Certificate == "":
		return invalid("A certificate must be specified for TLS listeners")
	case !strings.HasPrefix(l.SSLPolicy, "ELBSecurityPolicy-"):
		return refuse("SSLPolicyNotFound", "SSL policy '%s' not found", l.SSLPolicy)
	case !oneOf("", "HTTP1Only", "HTTP2Only", "HTTP2Optional", "HTTP2Preferred", "None")(l.ALPNPolicy):
		return refuse("ALPNPolicyNotFound", "ALPN policy '%s' is not supported", l.ALPNPolicy)
	}
	for _, arn := range append([]string{l.Certificate}, l.ExtraCertificates...) {
		if !w.certificates[arn] {
			return refuse("CertificateNotFound", "Certificate '%s' not found", arn)
		}
	}
	extra := len(l.ExtraCertificates)
	for _, other := range w.listenersOf(lb) {
		if other.ARN != l.ARN {
			extra += len(other.ExtraCertificates)
		}
	}
	if extra > w.quotas().Certificates {
		return refuse("TooManyCertificates", "The quota for the number of certificates per load balancer has been reached")
	}
	return nil
}

// with applies the fields that a request sets.
func (l *listener) with(in *elb.ModifyListenerInput) (*listener, error) {
	next := l.clone()
	next.Port = *cmp.Or(in.Port, &l.Port)
	if in.Protocol != "" && in.Protocol != l.Protocol {
		next.Protocol = in.Protocol
		next.Certificate, next.ExtraCertificates, next.SSLPolicy, next.ALPNPolicy = "", nil, "", ""
		next.Attributes = listenerAttributes(next.Listener).defaults()
	}
	if len(in.Certificates) > 1 || len(in.AlpnPolicy) > 1 || first(in.Certificates).IsDefault != nil {
		return nil, invalid("Specify one certificate, without IsDefault, and one ALPN policy")
	}
	next.Certificate = cmp.Or(aws.ToString(first(in.Certificates).CertificateArn), next.Certificate)
	next.ALPNPolicy = cmp.Or(first(in.AlpnPolicy), next.ALPNPolicy)
	next.SSLPolicy = cmp.Or(aws.ToString(in.SslPolicy), next.SSLPolicy)
	if next.Protocol == types.ProtocolEnumTls {
		next.SSLPolicy = cmp.Or(next.SSLPolicy, "ELBSecurityPolicy-2016-08")
	}
	var err error
	if in.DefaultActions != nil {
		next.TargetGroup, err = forwardTarget(in.DefaultActions)
	}
	return next, err
}

func (w *world) createListener(in *elb.CreateListenerInput) (*elb.CreateListenerOutput, error) {
	lb, err := w.loadBalancer(in.LoadBalancerArn)
	if err != nil {
		return nil, err
	}
	l, err := (&listener{Listener{LoadBalancer: lb.ARN}}).with(&elb.ModifyListenerInput{
		Protocol: in.Protocol, Port: in.Port, DefaultActions: in.DefaultActions,
		Certificates: in.Certificates, SslPolicy: in.SslPolicy, AlpnPolicy: in.AlpnPolicy,
	})
	if err != nil {
		return nil, err
	}
	if l.Tags, err = l.Tags.plusELB(in.Tags); err != nil {
		return nil, err
	}
	if old := w.listenerOn(lb, l.Port); old != nil && old.Protocol == l.Protocol && old.TargetGroup == l.TargetGroup &&
		old.Certificate == l.Certificate && old.SSLPolicy == l.SSLPolicy && old.ALPNPolicy == l.ALPNPolicy {
		return &elb.CreateListenerOutput{Listeners: []types.Listener{old.onWire()}}, nil
	}
	if len(w.listenersOf(lb)) >= w.quotas().Listeners {
		return nil, refuse("TooManyListeners", "The quota for the number of listeners per load balancer has been reached")
	}
	l.ARN = strings.Replace(lb.ARN, ":loadbalancer/", ":listener/", 1) + "/" + w.hexID(16)
	return &elb.CreateListenerOutput{Listeners: []types.Listener{l.onWire()}}, w.putListener(l)
}

func (w *world) modifyListener(in *elb.ModifyListenerInput) (*elb.ModifyListenerOutput, error) {
	l, err := w.listener(in.ListenerArn)
	if err != nil {
		return nil, err
	}
	// The SDK says so on ModifyListenerInput.Protocol. It names no error code.
	if in.Protocol != l.Protocol && carriesUDP(in.Protocol) && w.loadBalancers[l.LoadBalancer].DualStack {
		return nil, invalid("The protocol of a dualstack load balancer's listener cannot be changed to %s", in.Protocol)
	}
	if l, err = l.with(in); err != nil {
		return nil, err
	}
	return &elb.ModifyListenerOutput{Listeners: []types.Listener{l.onWire()}}, w.putListener(l)
}

func (w *world) deleteListener(in *elb.DeleteListenerInput) (*elb.DeleteListenerOutput, error) {
	l, err := w.listener(in.ListenerArn)
	if err != nil {
		return nil, err
	}
	delete(w.listeners, l.ARN)
	w.relink(w.loadBalancers[l.LoadBalancer])
	return &elb.DeleteListenerOutput{}, nil
}

func (w *world) describeListeners(in *elb.DescribeListenersInput) (*elb.DescribeListenersOutput, error) {
	if (in.LoadBalancerArn == nil) == (len(in.ListenerArns) == 0) {
		return nil, invalid("You must specify either listener ARNs or a load balancer ARN")
	}
	arns := in.ListenerArns
	for _, arn := range arns {
		if _, err := w.listener(&arn); err != nil {
			return nil, err
		}
	}
	if in.LoadBalancerArn != nil {
		lb, err := w.loadBalancer(in.LoadBalancerArn)
		if err != nil {
			return nil, err
		}
		arns = convert(w.listenersOf(lb), func(l *listener) string { return l.ARN })
	}
	arns, next, err := w.elbPage(arns, in.Marker, in.PageSize)
	return &elb.DescribeListenersOutput{
		NextMarker: next,
		Listeners:  convert(arns, func(arn string) types.Listener { return w.listeners[arn].onWire() }),
	}, err
}

func (l *listener) onWire() types.Listener {
	out := types.Listener{
		ListenerArn: &l.ARN, LoadBalancerArn: &l.LoadBalancer, Protocol: l.Protocol, Port: &l.Port,
		DefaultActions: forwardTo(l.TargetGroup), SslPolicy: optional(l.SSLPolicy),
	}
	if l.Certificate != "" {
		out.Certificates = []types.Certificate{{CertificateArn: &l.Certificate}}
	}
	if l.ALPNPolicy != "" {
		out.AlpnPolicy = []string{l.ALPNPolicy}
	}
	return out
}
