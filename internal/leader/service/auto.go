package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/aws/aws-sdk-go-v2/aws"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

const reasonWaiting = "WaitingForLoadBalancer"

// namedBalancer saves a look-up: a load balancer keeps its DNS name for life.
type namedBalancer struct {
	arn, hostname string
	// scheme and addressType are as they were at the look-up.
	scheme      elbtypes.LoadBalancerSchemeEnum
	addressType elbtypes.IpAddressType
}

func balancerOf(lb elbtypes.LoadBalancer) namedBalancer {
	return namedBalancer{arn: aws.ToString(lb.LoadBalancerArn), hostname: aws.ToString(lb.DNSName), scheme: lb.Scheme, addressType: lb.IpAddressType}
}

// groupsOfPublishedNLB reads target-groups: auto. Finding nothing is a refusal,
// so that the groups found earlier stay bound.
func (f groupFinder) groupsOfPublishedNLB(ctx context.Context, cluster keys.Cluster) ([]spec.GroupRef, error) {
	hostname, err := f.hostnameForAuto(ctx, cluster)
	if err != nil {
		return nil, err
	}
	unknown := f.refuseGroups(reasonWaiting, "no load balancer in %s has the DNS name %q from the Service's status; check the region, or name the groups", f.cfg.AWS.Region, hostname)
	if !strings.EqualFold(f.state.balancer.hostname, strings.TrimSuffix(hostname, ".")) {
		lb, err := awsapi.LoadBalancerByDNSName(ctx, f.cfg.AWS.ELB, hostname)
		switch {
		case err != nil:
			return nil, err
		case lb == nil && spec.IsClassic(hostname):
			return nil, f.refuseGroups("ClassicLoadBalancer", "%q in the Service's status is a Classic load balancer, which has no target groups; remove the annotation, %s", hostname, spec.HowToReplace)
		case lb == nil:
			return nil, unknown
		}
		f.state.balancer = balancerOf(*lb)
	}

	listeners, err := awsapi.Listeners(ctx, f.cfg.AWS.ELB, f.state.balancer.arn)
	if awsapi.IsNotFound(err) {
		return nil, unknown
	} else if err != nil {
		return nil, err
	}
	var refs []spec.GroupRef
	for _, listener := range listeners {
		refs = append(refs, f.refsOf(listener)...)
	}
	if len(refs) == 0 {
		return nil, f.refuseGroups(reasonWaiting, "no listener of %s has the number and protocol of a Service port with a node port; name the groups", hostname)
	}
	f.warnOfUnmatchedPorts(refs)
	return refs, nil
}

// hostnameForAuto returns the one in the Service's status. A Service that was
// deleted and made again has none, but the tags of its NLB still name it.
func (f groupFinder) hostnameForAuto(ctx context.Context, cluster keys.Cluster) (string, error) {
	if hostname := f.service.published(); hostname != "" {
		return hostname, nil
	}
	if f.service.Spec.Type != v1.ServiceTypeLoadBalancer {
		return "", f.refuseGroups(reasonWaiting, "only a Service of type LoadBalancer has a load balancer in its status, and this is a %s; name the groups", f.service.Spec.Type)
	}
	nlbs, err := awsapi.PeerNLBs(ctx, f.cfg.AWS.ELB, cluster)
	if err != nil {
		return "", err
	}
	var left []string
	for _, lb := range nlbs[f.name.String()] {
		left = append(left, aws.ToString(lb.DNSName))
	}
	const waits = "it waits for a load balancer's hostname in the Service's status"
	switch {
	case len(left) == 0:
		return "", f.refuseGroups(reasonWaiting, waits+"; if no controller will put one there, name the groups")
	case len(left) == 1 && f.spec.OwnsStatus:
		return left[0], nil
	}
	patch := fmt.Sprintf(`{"status":{"loadBalancer":{"ingress":[{"hostname":%q}]}}}`, left[0])
	return "", f.refuseGroups(reasonWaiting, waits+". Another controller made %s for a Service of this name; if none will publish it, run: %s", strings.Join(left, " and "),
		shellescape.QuoteCommand([]string{"kubectl", "patch", "service", f.name.Name, "--namespace", f.name.Namespace, "--subresource=status", "--type=merge", "--patch", patch}))
}

// warnOfUnmatchedPorts tells where the Service's ports and the NLB's listeners have parted.
func (f groupFinder) warnOfUnmatchedPorts(refs []spec.GroupRef) {
	ports := f.service.Spec.Ports
	for _, port := range ports {
		if !slices.ContainsFunc(refs, func(ref spec.GroupRef) bool { return ref.Port == lbsync.PortOf(port) }) {
			f.warn(reasonNotApplied,
				"Service %s: port %d/%s has no listener or no node port, and the agent adds no listener to an NLB that was handed over; add one in AWS with a target group of its own, or %s",
				f.name, port.Port, port.Protocol, spec.HowToReplace)
		}
	}
	bound, _ := f.cfg.Targets.Bound(f.name)
	for _, b := range bound.Bindings {
		if b.HoldsNodes() && !slices.ContainsFunc(ports, func(port v1.ServicePort) bool { return port.Port == b.Port.Number && port.Protocol == b.Port.Protocol }) {
			f.warn(reasonNotApplied,
				"Service %s no longer has port %d/%s, but the agent removes no listener from an NLB that was handed over; delete it in AWS, since another Service may be given the node port %d",
				f.name, b.Port.Number, b.Port.Protocol, b.NodePort)
		}
	}
}

// refsOf binds a listener's groups to the Service's port of that number.
func (f groupFinder) refsOf(listener elbtypes.Listener) []spec.GroupRef {
	var refs []spec.GroupRef
	for _, port := range f.service.Spec.Ports {
		if port.Port != aws.ToInt32(listener.Port) || port.NodePort == 0 && !f.spec.PodTargets && !f.spec.Unmanaged || !carries(listener.Protocol, port.Protocol) {
			continue
		}
		add := func(arn *string) {
			if arn != nil {
				refs = append(refs, spec.GroupRef{Port: lbsync.PortOf(port), NodePort: port.NodePort, Group: *arn})
			}
		}
		for _, action := range listener.DefaultActions {
			add(action.TargetGroupArn)
			if action.ForwardConfig != nil {
				for _, g := range action.ForwardConfig.TargetGroups {
					add(g.TargetGroupArn)
				}
			}
		}
	}
	return refs
}
