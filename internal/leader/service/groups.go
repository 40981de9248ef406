package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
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
		if refs, err = p.groupsOfPublishedNLB(ctx, cluster); err != nil {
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
	handedOver := p.spec.Auto
	for i, ref := range refs {
		g := boundGroup{TargetGroup: described[i], ref: ref, tags: tags[aws.ToString(described[i].TargetGroupArn)]}
		if at := slices.IndexFunc(groups, func(o wantedGroup) bool { return o.Group == g.identity() }); at >= 0 {
			if groups[at].NodePort != ref.NodePort {
				return p.refuseGroups("InvalidAnnotation", "target group %s is named for two ports; give each port a group of its own", groups[at].Group.Name())
			}
			continue
		}
		wanted, err := p.acceptGroup(ctx, cluster, g)
		if err != nil {
			return err
		}
		groups = append(groups, wanted)
		handedOver = handedOver || cluster.PeerService(g.tags) == p.name.String()
	}
	p.memory.tags = tags
	// Where the agent owns the status, parsing has warned of every such setting.
	if handedOver && !p.spec.OwnsStatus {
		p.warnOfEdits(groups)
	}
	hostname, hostnameErr := p.hostnameToPublish(ctx, groups)
	if err := p.bind(ctx, groups); err != nil {
		return err
	}
	if hostname != "" {
		p.hostname = hostname
		p.publish(hostname)
	}
	return hostnameErr
}

// acceptGroup returns how g is to be bound, or why it cannot be.
func (p *pass) acceptGroup(ctx context.Context, cluster keys.Cluster, g boundGroup) (wantedGroup, error) {
	wanted := wantedGroup{
		Binding:    lbsync.Binding{Group: g.identity(), Port: g.ref.Port, NodePort: g.ref.NodePort},
		attributes: p.spec.Attributes[g.ref.Port],
	}
	wanted.proxied = wanted.attributes[attributes.ProxyProtocol] == "true"
	// This comes first, so that nobody is told to tag a group which would then be refused.
	if err := p.checkForPods(ctx, g); err != nil {
		return wanted, err
	}
	if err := g.check(cluster, p.name); err != nil {
		return wanted, p.refuseGroups(err.Reason, "%s", err.Message)
	}
	madeByPeer := cluster.PeerService(g.tags) == p.name.String()
	if madeByPeer {
		p.warnOfNodePort(g)
	}
	if madeByPeer || p.spec.Auto {
		if err := p.keepProxyProtocol(ctx, &wanted); err != nil {
			return wanted, err
		}
	}
	p.warn(g.advice(p.object, wanted.proxied)...)
	return wanted, nil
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
		return nil, p.explainForeignARN(ctx, err, keys.TargetGroups, arns)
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

// hostnameToPublish returns that of the groups' load balancer, or "" if the
// Service's status is to stay as it is. It notes in groups if that is because the
// Service has no class, and came with another load balancer in its status.
func (p *pass) hostnameToPublish(ctx context.Context, groups []wantedGroup) (string, error) {
	ingress := p.object.Status.LoadBalancer.Ingress
	switch {
	case !p.spec.OwnsStatus, p.spec.Auto && len(ingress) > 0:
		return "", nil
	case p.spec.Auto:
		return p.memory.balancer.hostname, nil
	}
	hostname, err := p.hostnameOf(ctx, groups)
	recorded := p.recordedBindings()
	neverPublished := len(recorded) == 0 || slices.ContainsFunc(recorded, func(b lbsync.Binding) bool { return b.HandOver.KeepsStatus })
	foreign := len(ingress) > 0 && (hostname == "" || !strings.EqualFold(hostname, p.published()))
	if p.object.Spec.LoadBalancerClass != nil || !neverPublished || !foreign {
		return hostname, err
	}
	for i := range groups {
		groups[i].HandOver.KeepsStatus = true
	}
	if hostname != "" {
		p.warn(report.Warn("NotClaimed",
			"the status of Service %s goes on naming %q, which clients may be using; once they have moved to %s, empty status.loadBalancer, and the agent will publish that",
			p.name, cmp.Or(ingress[0].Hostname, ingress[0].IP), hostname))
	}
	return "", err
}

// hostnameOf returns the DNS name of the groups' load balancer, if they have one.
func (p *pass) hostnameOf(ctx context.Context, groups []wantedGroup) (string, error) {
	at := slices.IndexFunc(groups, func(g wantedGroup) bool { return g.Group.LoadBalancer != "" })
	if at < 0 {
		p.warn(report.Warn("NoLoadBalancer", "no listener uses the target groups of Service %s, so there is no hostname for its status; point a listener at one", p.name))
		return "", nil
	}
	if arn := groups[at].Group.LoadBalancer; p.memory.balancer.arn != arn {
		out, err := p.cfg.AWS.ELB.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{LoadBalancerArns: []string{arn}})
		if err != nil || len(out.LoadBalancers) == 0 {
			return "", err
		}
		p.memory.balancer = balancerOf(out.LoadBalancers[0])
	}
	return p.memory.balancer.hostname, nil
}
