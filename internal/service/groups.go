package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/service/spec"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// maxGroupsPerCall is what DescribeTargetGroups takes.
const maxGroupsPerCall = 20

// bindGroups looks up the groups that the Service names, and binds all or none of them.
func (p *pass) bindGroups(ctx context.Context) error {
	cluster, err := p.cfg.Cluster(ctx)
	if err != nil {
		return err
	}
	refs := p.spec.Groups
	if p.spec.Auto {
		if refs, err = p.groupsOfPublishedNLB(ctx); err != nil {
			return err
		}
	}
	described, err := p.describeGroups(ctx, refs)
	if err != nil {
		return err
	}
	tags, err := p.tagsOf(ctx, described)
	if err != nil {
		return err
	}

	var groups []wantedGroup
	for i, ref := range refs {
		g := boundGroup{TargetGroup: described[i], ref: ref, tags: tags[aws.ToString(described[i].TargetGroupArn)], attributes: p.spec.Attributes[ref.Port]}
		binding := lbsync.Binding{Group: g.identity(), Port: ref.Port, NodePort: ref.NodePort}
		if err := g.check(cluster, p.name); err != nil {
			return p.refuseGroups(err.Reason, "%s", err.Message)
		}
		if at := slices.IndexFunc(groups, func(o wantedGroup) bool { return o.Group == binding.Group }); at >= 0 {
			if groups[at].NodePort != binding.NodePort {
				return p.refuseGroups("InvalidAnnotation", "target group %s is named for two ports; give each port a group of its own", binding.Group.Name())
			}
			continue
		}
		groups = append(groups, wantedGroup{Binding: binding, attributes: g.attributes})
		p.warn(g.advice(p.object)...)
	}
	p.memory.tags = tags
	if err := p.bind(ctx, groups); err != nil {
		return err
	}
	if p.spec.OwnsStatus && !p.spec.Auto {
		return p.publishNLBOf(ctx, groups)
	}
	return nil
}

func (p *pass) refuseGroups(reason, format string, args ...any) error {
	return report.Refuse(reason, "Service %s: annotation %s is %.200q: %s",
		p.name, keys.TargetGroups, p.object.Annotations[keys.TargetGroups], fmt.Sprintf(format, args...))
}

// describeGroups returns the group of each of refs.
func (p *pass) describeGroups(ctx context.Context, refs []spec.GroupRef) ([]elbtypes.TargetGroup, error) {
	var names, arns []string
	for _, ref := range refs {
		if strings.HasPrefix(ref.Group, "arn:") {
			arns = append(arns, ref.Group)
		} else {
			names = append(names, ref.Group)
		}
	}
	byName, err := p.describeEach(ctx, names, func(in *elb.DescribeTargetGroupsInput, names []string) { in.Names = names })
	if err != nil {
		return nil, err
	}
	byARN, err := p.describeEach(ctx, arns, func(in *elb.DescribeTargetGroupsInput, arns []string) { in.TargetGroupArns = arns })
	if err != nil {
		return nil, err
	}
	found := slices.Concat(byName, byARN)
	groups := make([]elbtypes.TargetGroup, len(refs))
	for i, ref := range refs {
		at := slices.IndexFunc(found, func(g elbtypes.TargetGroup) bool {
			return aws.ToString(g.TargetGroupArn) == ref.Group || strings.EqualFold(aws.ToString(g.TargetGroupName), ref.Group)
		})
		if at < 0 {
			return nil, p.refuseGroups("TargetGroupNotFound", "there is no target group %q in %s; make it, or correct the name", ref.Group, p.cfg.AWS.Region)
		}
		groups[i] = found[at]
	}
	return groups, nil
}

// describeEach returns those of ids that exist. One unknown group fails a whole
// call, so it then asks for each alone.
func (p *pass) describeEach(ctx context.Context, ids []string, ask func(*elb.DescribeTargetGroupsInput, []string)) ([]elbtypes.TargetGroup, error) {
	var found []elbtypes.TargetGroup
	batches := slices.Collect(slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), maxGroupsPerCall))
	for ; len(batches) > 0; batches = batches[1:] {
		var in elb.DescribeTargetGroupsInput
		ask(&in, batches[0])
		for pages := elb.NewDescribeTargetGroupsPaginator(p.cfg.AWS.ELB, &in); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if awsapi.IsNotFound(err) {
				if len(batches[0]) > 1 {
					batches = slices.AppendSeq(batches, slices.Chunk(batches[0], 1))
				}
				break
			} else if err != nil {
				return nil, err
			}
			found = append(found, page.TargetGroups...)
		}
	}
	return found, nil
}

// tagsOf spares most resyncs the read, for groups that were accepted before.
func (p *pass) tagsOf(ctx context.Context, groups []elbtypes.TargetGroup) (map[string]map[string]string, error) {
	var arns []string
	for _, g := range groups {
		arns = append(arns, aws.ToString(g.TargetGroupArn))
	}
	known := p.memory.tags
	p.memory.tags = nil
	if p.depth != everything && !slices.ContainsFunc(arns, func(arn string) bool { return known[arn] == nil }) {
		return known, nil
	}
	return awsapi.Tags(ctx, p.cfg.AWS.ELB, slices.Compact(slices.Sorted(slices.Values(arns)))...)
}

// publishNLBOf puts the name of the groups' load balancer into the Service's status.
func (p *pass) publishNLBOf(ctx context.Context, groups []wantedGroup) error {
	at := slices.IndexFunc(groups, func(g wantedGroup) bool { return g.Group.LoadBalancer != "" })
	if at < 0 {
		p.warn(report.Warn("NoLoadBalancer", "no listener uses the target groups of Service %s, so there is no hostname for its status; point a listener at one", p.name))
		return nil
	}
	if arn := groups[at].Group.LoadBalancer; p.memory.balancer.arn != arn {
		out, err := p.cfg.AWS.ELB.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{LoadBalancerArns: []string{arn}})
		if err != nil || len(out.LoadBalancers) == 0 {
			return err
		}
		p.memory.balancer = namedBalancer{arn: arn, hostname: aws.ToString(out.LoadBalancers[0].DNSName)}
	}
	p.hostname = p.memory.balancer.hostname
	p.publish(p.hostname)
	return nil
}
