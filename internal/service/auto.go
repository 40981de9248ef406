package service

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/service/spec"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// namedBalancer saves a look-up: a load balancer keeps its DNS name for life.
type namedBalancer struct{ arn, hostname string }

// groupsOfPublishedNLB reads target-groups: auto. Finding nothing is a refusal,
// so that the groups found earlier stay bound.
func (p *pass) groupsOfPublishedNLB(ctx context.Context) ([]spec.GroupRef, error) {
	const waiting = "WaitingForLoadBalancer"
	hostname := p.published()
	if hostname == "" {
		return nil, p.refuseGroups(waiting, "it waits for a load balancer's hostname in the Service's status; if no controller will put one there, name the groups")
	}
	unknown := p.refuseGroups(waiting, "no load balancer in %s has the DNS name %q from the Service's status; check the region, or name the groups", p.cfg.AWS.Region, hostname)
	if !strings.EqualFold(p.memory.balancer.hostname, hostname) {
		lb, err := awsapi.LoadBalancerByDNSName(ctx, p.cfg.AWS.ELB, hostname)
		if err != nil {
			return nil, err
		} else if lb == nil {
			return nil, unknown
		}
		p.memory.balancer = namedBalancer{arn: aws.ToString(lb.LoadBalancerArn), hostname: hostname}
	}

	var refs []spec.GroupRef
	pages := elb.NewDescribeListenersPaginator(p.cfg.AWS.ELB, &elb.DescribeListenersInput{LoadBalancerArn: aws.String(p.memory.balancer.arn)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if awsapi.IsNotFound(err) {
			return nil, unknown
		} else if err != nil {
			return nil, err
		}
		for _, listener := range page.Listeners {
			refs = append(refs, p.refsOf(listener)...)
		}
	}
	if len(refs) == 0 {
		return nil, p.refuseGroups(waiting, "no listener of %s has the number and protocol of a Service port with a node port; name the groups", hostname)
	}
	return refs, nil
}

// refsOf binds a listener's groups to the Service's port of that number.
func (p *pass) refsOf(listener elbtypes.Listener) []spec.GroupRef {
	var refs []spec.GroupRef
	for _, port := range p.object.Spec.Ports {
		if port.Port != aws.ToInt32(listener.Port) || port.NodePort == 0 || !carries(listener.Protocol, port.Protocol) {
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
