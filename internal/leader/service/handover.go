package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// reasonNotApplied is that of a Warning about an edit which an NLB that was handed over does not get.
const reasonNotApplied = "EditNotApplied"

const howToKeepPods = "set " + keys.TargetType + " to " + string(lbsync.PodIPs) + ", or " + keys.ManageTargets + ` to "false" if another controller goes on filling it`

// recordedBindings include those that are being unbound, as their records still hold.
func (f groupFinder) recordedBindings() []lbsync.Binding {
	bound, _ := f.cfg.Targets.Bound(f.name)
	return slices.Concat(bound.Bindings, f.cfg.Targets.Unbinding(f.name))
}

func (f groupFinder) recordedBinding(arn string) (lbsync.Binding, bool) {
	for _, b := range f.recordedBindings() {
		if b.Group.ARN == arn {
			return b, true
		}
	}
	return lbsync.Binding{}, false
}

// checkForPods refuses a group that cannot hold the pods asked for, and to let auto put nodes into a
// group of pod addresses. Such a group that the user named, or that is bound already, gets a Warning instead.
func (f groupFinder) checkForPods(ctx context.Context, g boundGroup) error {
	if unfit := g.checkHoldsPods(f.service.Service); g.pods && unfit != "" {
		return f.refuseGroups("TargetGroupUnfit", "%s", unfit)
	}
	if g.pods || f.spec.Unmanaged || g.TargetType != elbtypes.TargetTypeEnumIp {
		return nil
	}
	name := aws.ToString(g.TargetGroupName)
	_, bound := f.recordedBinding(aws.ToString(g.TargetGroupArn))
	forPods := keys.MadeByLBC(g.tags) || f.spec.Auto && spec.AsksForPodTargets(f.service.Service)
	if bound || !f.spec.Auto {
		if forPods {
			f.warn("GroupOfPods", "target group %s was made for pod addresses, but the agent registers nodes there, and removes no pod that has gone; %s", name, howToKeepPods)
		}
		return nil
	}
	if !forPods {
		out, err := f.cfg.AWS.ELB.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: g.TargetGroupArn})
		if err != nil {
			return fmt.Errorf("target group %s: %w", name, err)
		}
		targets := slices.DeleteFunc(out.TargetHealthDescriptions, func(d elbtypes.TargetHealthDescription) bool {
			return d.Target == nil || d.TargetHealth != nil && d.TargetHealth.State == elbtypes.TargetHealthStateEnumDraining
		})
		onNodePort := func(d elbtypes.TargetHealthDescription) bool { return aws.ToInt32(d.Target.Port) == g.ref.NodePort }
		if len(targets) == 0 || slices.ContainsFunc(targets, onNodePort) {
			return nil
		}
	}
	return f.refuseGroups("TargetGroupUnfit",
		"target group %s is for pod addresses, going by its tags, its targets' ports or the Service's annotations, and the agent would register nodes; %s, or name the group if it is meant for nodes",
		name, howToKeepPods)
}

// keepProxyProtocol stops the proxy protocol annotations from changing a group
// that is handed over. The cloud controller manager ignores them on an NLB, so
// the pods and the health check may not expect the header. Once the agent has
// set the attribute for them, they go on applying.
func (f groupFinder) keepProxyProtocol(ctx context.Context, g *desiredGroup) error {
	const key = attributes.ProxyProtocol
	recorded, _ := f.recordedBinding(g.Group.ARN)
	_, managed := f.cfg.Targets.Found(g.Group.ARN)[key]
	g.HandOver.KeepsProxyProtocol = recorded.HandOver.KeepsProxyProtocol
	explicit, asked := f.spec.ExplicitAttributes[g.Port], g.attributes[key]
	if explicit[key] == asked || managed && !g.HandOver.KeepsProxyProtocol {
		return nil
	}
	have, err := f.bindings().attributesOf(g.Group.ARN).Read(ctx)
	if err != nil {
		return err
	}
	if g.proxied = have[key] == "true"; have[key] != asked {
		g.HandOver.KeepsProxyProtocol = true
		f.warn("ProxyProtocolKept",
			"target group %s keeps %s=%s whatever %sproxy-protocol says, because a hand-over must not change what the pods receive; once they and the health check are ready for it, add %[2]s=%[5]s to %[4]starget-group-attributes",
			g.Group.Name(), key, have[key], keys.AWSPrefix, asked)
	}
	if g.HandOver.KeepsProxyProtocol {
		g.attributes = explicit
	}
	return nil
}

// warnOfEdits tells of each edit since the hand-over that only a provisioned NLB
// could honour. What the Service said then is recorded with one of its groups.
func (f groupFinder) warnOfEdits(groups []desiredGroup) {
	holder := &groups[0]
	for i := range groups {
		if groups[i].Group.ARN < holder.Group.ARN {
			holder = &groups[i]
		}
	}
	var sum string
	for _, b := range f.recordedBindings() {
		if b.Group.LoadBalancer == holder.Group.LoadBalancer {
			sum = cmp.Or(sum, b.HandOver.Settings)
		}
	}
	if sum == "" {
		sum = f.settingsAtHandOver().Sum()
	}
	holder.HandOver.Settings = sum
	for _, edit := range spec.SettingsOf(f.service.Service).Edits(sum) {
		f.warn(reasonNotApplied,
			"Service %s: %s, but of an NLB that was handed over the agent keeps only the target groups; unless the NLB's own controller still acts on the Service, make that change in AWS, or %s",
			f.name, edit, spec.HowToReplace)
	}
}

// settingsAtHandOver takes the NLB to be as the Service says, except in what its
// description shows. The cloud controller manager ignores both of those annotations.
func (f groupFinder) settingsAtHandOver() spec.Settings {
	settings, lb := spec.SettingsOf(f.service.Service), f.state.balancer
	for name, live := range map[string]string{"ip-address-type": string(lb.addressType), "scheme": string(lb.scheme)} {
		if key := keys.AWSPrefix + name; settings[key] != "" && live != "" {
			settings[key] = live
		}
	}
	return settings
}

// warnOfNodePort goes by the group's own port, which other controllers set to the node port that they open.
func (f groupFinder) warnOfNodePort(g boundGroup) {
	if made := aws.ToInt32(g.Port); g.TargetType == elbtypes.TargetTypeEnumInstance && made != g.ref.NodePort {
		f.warn(reasonNotApplied,
			"target group %s was made for the node port %d and now leads to %d, for which the agent adds no rule to the nodes' security groups; add one unless they admit it already, or set nodePort: %[2]d",
			aws.ToString(g.TargetGroupName), made, g.ref.NodePort)
	}
}

// warnOfLeftNLB is for a Service that is being deleted, after which nothing in the cluster names its NLB.
func (f groupFinder) warnOfLeftNLB() {
	if hostname := f.service.published(); f.spec.Auto && hostname != "" && f.service.hasFinalizer() {
		f.warn("LoadBalancerLeft",
			"the agent does not delete the NLB %s of Service %s, since it did not make it; unless the NLB's own controller does, delete it in AWS, or create the Service again with the same node ports to go on using it",
			hostname, f.name)
	}
}
