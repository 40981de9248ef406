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

// groupFinder is the part of a sync that looks up the target groups which a Service
// names or, under target-groups: auto, those of the NLB in its status.
type groupFinder struct{ *serviceSync }

// findAndBind looks up the groups that the Service names, and binds all or none of them.
func (f groupFinder) findAndBind(ctx context.Context) error {
	cluster, err := f.cfg.Cluster(ctx)
	if err != nil {
		return err
	}
	refs := f.spec.Groups
	if f.spec.Auto {
		if refs, err = f.groupsOfPublishedNLB(ctx, cluster); err != nil {
			return err
		}
	}
	described, err := f.describeGroups(ctx, refs)
	if err != nil {
		return err
	}
	tags, err := f.tagsOf(ctx, described)
	if err != nil {
		return err
	}

	var groups []desiredGroup
	handedOver := f.spec.Auto
	for i, ref := range refs {
		g := boundGroup{TargetGroup: described[i], ref: ref, tags: tags[aws.ToString(described[i].TargetGroupArn)], pods: f.spec.PodTargets}
		if at := slices.IndexFunc(groups, func(o desiredGroup) bool { return o.Group == g.identity() }); at >= 0 {
			if groups[at].NodePort != ref.NodePort || ref.NodePort == 0 && groups[at].Port.Number != ref.Port.Number {
				return f.refuseGroups("InvalidAnnotation", "target group %s is named for two ports; give each port a group of its own", groups[at].Group.Name())
			}
			continue
		}
		wanted, err := f.acceptGroup(ctx, cluster, g)
		if err != nil {
			return err
		}
		groups = append(groups, wanted)
		handedOver = handedOver || cluster.PeerService(g.tags) == f.name.String()
	}
	f.state.tags = tags
	// Where the agent owns the status, parsing has warned of every such setting.
	if handedOver && !f.spec.OwnsStatus && !f.spec.Unmanaged {
		f.warnOfEdits(groups)
	}
	hostname, hostnameErr := f.hostnameToPublish(ctx, groups)
	if err := f.bindings().bind(ctx, groups); err != nil {
		return err
	}
	if hostname != "" {
		f.hostname = hostname
		f.service.publish(hostname)
	}
	return hostnameErr
}

// acceptGroup returns how g is to be bound, or why it cannot be.
func (f groupFinder) acceptGroup(ctx context.Context, cluster keys.Cluster, g boundGroup) (desiredGroup, error) {
	wanted := desiredGroup{
		Binding:    lbsync.Binding{Group: g.identity(), Port: g.ref.Port, NodePort: g.ref.NodePort, Unmanaged: f.spec.Unmanaged},
		attributes: f.spec.Attributes[g.ref.Port],
	}
	wanted.proxied = wanted.attributes[attributes.ProxyProtocol] == "true"
	// This comes first, so that nobody is told to tag a group which would then be refused.
	if err := f.checkForPods(ctx, g); err != nil {
		return wanted, err
	}
	if err := g.check(cluster, f.name); err != nil {
		return wanted, f.refuseGroups(err.Reason, "%s", err.Message)
	}
	madeByPeer := cluster.PeerService(g.tags) == f.name.String()
	wanted.Inherits = madeByPeer && g.pods
	if madeByPeer && wanted.HoldsNodes() {
		f.warnOfNodePort(g)
	}
	if madeByPeer || f.spec.Auto {
		if err := f.keepProxyProtocol(ctx, &wanted); err != nil {
			return wanted, err
		}
	}
	if !wanted.Unmanaged {
		f.result.Warn(g.warnings(f.service.Service, wanted.proxied)...)
	}
	return wanted, nil
}

func (f groupFinder) refuseGroups(reason, format string, args ...any) error {
	return report.Refuse(reason, "Service %s: annotation %s is %.200q: %s",
		f.name, keys.TargetGroups, f.service.Annotations[keys.TargetGroups], fmt.Sprintf(format, args...))
}

// describeGroups returns the group of each of refs.
func (f groupFinder) describeGroups(ctx context.Context, refs []spec.GroupRef) ([]elbtypes.TargetGroup, error) {
	var names, arns []string
	for _, ref := range refs {
		if strings.HasPrefix(ref.Group, "arn:") {
			arns = append(arns, ref.Group)
		} else {
			names = append(names, ref.Group)
		}
	}
	byName, err := f.describeEach(ctx, names, func(in *elb.DescribeTargetGroupsInput, names []string) { in.Names = names })
	if err != nil {
		return nil, err
	}
	byARN, err := f.describeEach(ctx, arns, func(in *elb.DescribeTargetGroupsInput, arns []string) { in.TargetGroupArns = arns })
	if err != nil {
		return nil, f.explainForeignARN(ctx, err, keys.TargetGroups, arns)
	}
	found := slices.Concat(byName, byARN)
	groups := make([]elbtypes.TargetGroup, len(refs))
	for i, ref := range refs {
		at := slices.IndexFunc(found, func(g elbtypes.TargetGroup) bool {
			return aws.ToString(g.TargetGroupArn) == ref.Group || strings.EqualFold(aws.ToString(g.TargetGroupName), ref.Group)
		})
		if at < 0 {
			return nil, f.refuseGroups("TargetGroupNotFound", "there is no target group %q in %s; make it, or correct the name", ref.Group, f.cfg.AWS.Region)
		}
		groups[i] = found[at]
	}
	return groups, nil
}

// describeEach returns those of ids that exist. One unknown group fails a whole
// call, so it then asks for each alone.
func (f groupFinder) describeEach(ctx context.Context, ids []string, ask func(*elb.DescribeTargetGroupsInput, []string)) ([]elbtypes.TargetGroup, error) {
	var found []elbtypes.TargetGroup
	batches := slices.Collect(slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), maxGroupsPerCall))
	for ; len(batches) > 0; batches = batches[1:] {
		var in elb.DescribeTargetGroupsInput
		ask(&in, batches[0])
		switch groups, err := awsapi.TargetGroups(ctx, f.cfg.AWS.ELB, in); {
		case err == nil:
			found = append(found, groups...)
		case !awsapi.IsNotFound(err):
			return nil, err
		case len(batches[0]) > 1:
			batches = slices.AppendSeq(batches, slices.Chunk(batches[0], 1))
		}
	}
	return found, nil
}

// tagsOf spares most resyncs the read, for groups that were accepted before.
func (f groupFinder) tagsOf(ctx context.Context, groups []elbtypes.TargetGroup) (map[string]map[string]string, error) {
	var arns []string
	for _, g := range groups {
		arns = append(arns, aws.ToString(g.TargetGroupArn))
	}
	known := f.state.tags
	f.state.tags = nil
	if f.scope != everything && !slices.ContainsFunc(arns, func(arn string) bool { return known[arn] == nil }) {
		return known, nil
	}
	return awsapi.Tags(ctx, f.cfg.AWS.ELB, slices.Compact(slices.Sorted(slices.Values(arns)))...)
}

// hostnameToPublish returns that of the groups' load balancer, or "" if the
// Service's status is to stay as it is. It notes in groups if that is because the
// Service has no class, and came with another load balancer in its status.
func (f groupFinder) hostnameToPublish(ctx context.Context, groups []desiredGroup) (string, error) {
	ingress := f.service.Status.LoadBalancer.Ingress
	switch {
	case !f.spec.OwnsStatus, f.spec.Auto && len(ingress) > 0:
		return "", nil
	case f.spec.Auto:
		return f.state.balancer.hostname, nil
	}
	hostname, err := f.hostnameOf(ctx, groups)
	recorded := f.recordedBindings()
	neverPublished := len(recorded) == 0 || slices.ContainsFunc(recorded, func(b lbsync.Binding) bool { return b.HandOver.KeepsStatus })
	foreign := len(ingress) > 0 && (hostname == "" || !strings.EqualFold(hostname, f.service.published()))
	if f.service.Spec.LoadBalancerClass != nil || !neverPublished || !foreign {
		return hostname, err
	}
	for i := range groups {
		groups[i].HandOver.KeepsStatus = true
	}
	if hostname != "" {
		f.warn("NotClaimed",
			"the status of Service %s goes on naming %q, which clients may be using; once they have moved to %s, empty status.loadBalancer, and the agent will publish that",
			f.name, cmp.Or(ingress[0].Hostname, ingress[0].IP), hostname)
	}
	return "", err
}

// hostnameOf returns the DNS name of the groups' load balancer, if they have one.
func (f groupFinder) hostnameOf(ctx context.Context, groups []desiredGroup) (string, error) {
	at := slices.IndexFunc(groups, func(g desiredGroup) bool { return g.Group.LoadBalancer != "" })
	if at < 0 {
		f.warn("NoLoadBalancer", "no listener uses the target groups of Service %s, so there is no hostname for its status; point a listener at one", f.name)
		return "", nil
	}
	if arn := groups[at].Group.LoadBalancer; f.state.balancer.arn != arn {
		out, err := f.cfg.AWS.ELB.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{LoadBalancerArns: []string{arn}})
		if err != nil || len(out.LoadBalancers) == 0 {
			return "", err
		}
		f.state.balancer = balancerOf(out.LoadBalancers[0])
	}
	return f.state.balancer.hostname, nil
}
