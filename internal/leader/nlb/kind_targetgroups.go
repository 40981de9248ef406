package nlb

import (
	"context"
	"fmt"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// targetGroupKind is the target groups and their health checks.
type targetGroupKind struct{ *stack }

func (targetGroupKind) Observe(context.Context) error { return nil }

// Plan keeps up the desired groups, and also those that still serve a desired port.
func (k targetGroupKind) Plan(p *reconcile.Plan) {
	for _, l := range k.desired.listeners {
		check := k.desired.healthCheck(l)
		for i, name := range l.groupNames {
			if k.observed.groups[name] == nil {
				p.Add(k.create(name, l.groups[i], k.desired.groupPort(l.port), check))
			}
		}
		for _, g := range k.observed.groupsServing(l) {
			setting := drift.Setting{Kind: drift.LoadBalancer, Resource: TargetGroup.named(g.name), Name: "its health check"}
			// A check of the nodes would fail on pods, and the other way round, so a group that the port is leaving keeps its own.
			if (g.target == lbsync.PodIPs) == k.desired.podTargets() && p.Differs(setting, check, g.check == check) {
				p.Add(k.setHealthCheck(g, check))
			}
		}
	}
}

// PlanDelete leaves the groups to [loadBalancerKind.PlanDelete]: AWS keeps a group for as long as a listener uses it.
func (targetGroupKind) PlanDelete(*reconcile.Plan) {}

// create takes port only as the default for new targets, so a later node port needs no new group.
func (k targetGroupKind) create(name string, t groupType, port int32, c HealthCheck) reconcile.Step {
	tags := k.desired.tags()
	in := &elb.CreateTargetGroupInput{
		Name: &name, VpcId: &k.desired.cluster.VPC, Port: &port, Protocol: elbtypes.ProtocolEnum(t.protocol),
		TargetType: elbtypes.TargetTypeEnumInstance, IpAddressType: elbtypes.TargetGroupIpAddressTypeEnum(t.family), Tags: elbTags(tags),
		HealthCheckProtocol: elbtypes.ProtocolEnum(c.Protocol), HealthCheckPort: &c.Port, HealthCheckPath: optional(c.Path), Matcher: c.matcher(),
		HealthCheckIntervalSeconds: &c.IntervalSeconds, HealthCheckTimeoutSeconds: &c.TimeoutSeconds,
		HealthyThresholdCount: &c.HealthyThreshold, UnhealthyThresholdCount: &c.UnhealthyThreshold,
	}
	if t.target != lbsync.Instances {
		in.TargetType = elbtypes.TargetTypeEnumIp
	}
	var made elbtypes.TargetGroup
	return reconcile.Step{
		Change:    reconcile.Create(TargetGroup.named(name), fmt.Sprintf("%s to %s %s targets", t.protocol, t.family, t.target)),
		Essential: true, Parallel: true,
		Do: func(ctx context.Context) error {
			out, err := k.aws.ELB.CreateTargetGroup(ctx, in)
			if err == nil {
				made, err = only(out.TargetGroups)
			}
			return err
		},
		Then: func() {
			g := targetGroupFrom(made)
			g.groupType, g.tags, k.observed.groups[name] = t, tags, g
		},
	}
}

func (k targetGroupKind) setHealthCheck(g *targetGroup, c HealthCheck) reconcile.Step {
	return reconcile.Step{
		Change: reconcile.Update(TargetGroup.named(g.name), "health check "+c.String()), Parallel: true,
		Do: reconcile.Call(k.aws.ELB.ModifyTargetGroup, &elb.ModifyTargetGroupInput{
			TargetGroupArn:      &g.arn,
			HealthCheckProtocol: elbtypes.ProtocolEnum(c.Protocol), HealthCheckPort: &c.Port, HealthCheckPath: optional(c.Path), Matcher: c.matcher(),
			HealthCheckIntervalSeconds: &c.IntervalSeconds, HealthCheckTimeoutSeconds: &c.TimeoutSeconds,
			HealthyThresholdCount: &c.HealthyThreshold, UnhealthyThresholdCount: &c.UnhealthyThreshold,
		}),
		Then: func() { g.check = c },
	}
}

func (s *stack) deleteTargetGroup(g *targetGroup) reconcile.Step {
	return reconcile.Step{
		Change: reconcile.Delete(TargetGroup.named(g.name), ""), Parallel: true,
		Do: reconcile.Call(s.aws.ELB.DeleteTargetGroup, &elb.DeleteTargetGroupInput{TargetGroupArn: &g.arn}),
		Then: func() {
			delete(s.observed.groups, g.name)
			delete(s.cache.drainedAt, g.arn)
		},
	}
}
