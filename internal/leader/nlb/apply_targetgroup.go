package nlb

import (
	"context"
	"fmt"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

type createTargetGroup struct {
	name string
	shape
	// port is only the default for new targets, so a later node port needs no new group.
	port  int32
	check HealthCheck
	tags  map[string]string
}

func (a createTargetGroup) change() report.Change {
	return report.Change{Op: report.Create, Resource: "target group " + a.name, Detail: fmt.Sprintf("%s to %s %s targets", a.protocol, a.family, a.target)}
}

func (a createTargetGroup) apply(ctx context.Context, r *run) error {
	targetType := elbtypes.TargetTypeEnumInstance
	if a.target == lbsync.NodeIPs {
		targetType = elbtypes.TargetTypeEnumIp
	}
	c := a.check
	out, err := r.ELB.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{
		Name: &a.name, VpcId: &r.Cluster.VPC, Port: &a.port, Protocol: elbtypes.ProtocolEnum(a.protocol),
		TargetType: targetType, IpAddressType: elbtypes.TargetGroupIpAddressTypeEnum(a.family), Tags: elbTags(a.tags),
		HealthCheckProtocol: elbtypes.ProtocolEnum(c.Protocol), HealthCheckPort: &c.Port, HealthCheckPath: optional(c.Path), Matcher: c.matcher(),
		HealthCheckIntervalSeconds: &c.IntervalSeconds, HealthCheckTimeoutSeconds: &c.TimeoutSeconds,
		HealthyThresholdCount: &c.HealthyThreshold, UnhealthyThresholdCount: &c.UnhealthyThreshold,
	})
	if err != nil {
		return err
	}
	if len(out.TargetGroups) == 0 {
		return errEmptyAnswer
	}
	g := targetGroupFrom(out.TargetGroups[0])
	g.shape, g.tags = a.shape, a.tags
	r.have.groups[a.name] = g
	return nil
}

type setHealthCheck struct {
	group string
	check HealthCheck
}

func (a setHealthCheck) change() report.Change {
	return report.Change{Op: report.Update, Resource: "target group " + a.group, Detail: "health check " + a.check.String()}
}

func (a setHealthCheck) apply(ctx context.Context, r *run) error {
	g, c := r.have.groups[a.group], a.check
	_, err := r.ELB.ModifyTargetGroup(ctx, &elb.ModifyTargetGroupInput{
		TargetGroupArn:      &g.arn,
		HealthCheckProtocol: elbtypes.ProtocolEnum(c.Protocol), HealthCheckPort: &c.Port, HealthCheckPath: optional(c.Path), Matcher: c.matcher(),
		HealthCheckIntervalSeconds: &c.IntervalSeconds, HealthCheckTimeoutSeconds: &c.TimeoutSeconds,
		HealthyThresholdCount: &c.HealthyThreshold, UnhealthyThresholdCount: &c.UnhealthyThreshold,
	})
	if err == nil {
		g.check = c
	}
	return err
}

// member is a group that should have members.
type member struct {
	group      string
	port       Port
	attributes map[string]string
}

// fillGroups hands the groups to the caller's [Fill].
type fillGroups struct{ groups []member }

func (a fillGroups) change() report.Change {
	var all []string
	for _, m := range a.groups {
		all = append(all, m.group)
	}
	return report.Change{Op: report.Update, Resource: "targets and attributes", Detail: fmt.Sprint(all)}
}

func (a fillGroups) apply(ctx context.Context, r *run) error { return r.fill(ctx, a.existing(r.have)) }

// existing returns those of the groups that have been made.
func (a fillGroups) existing(have *state) []Group {
	var all []Group
	for _, m := range a.groups {
		g, lb := have.groups[m.group], have.loadBalancer()
		if g == nil || lb == nil {
			continue
		}
		all = append(all, Group{Attributes: m.attributes, Binding: lbsync.Binding{
			Group:    lbsync.Group{ARN: g.arn, Type: g.target, Family: g.family, LoadBalancer: lb.arn},
			Port:     lbsync.Port{Name: m.port.Name, Number: m.port.Number, Protocol: v1.Protocol(m.port.Protocol)},
			NodePort: m.port.NodePort, Provisioned: true,
		}})
	}
	return all
}

type deleteTargetGroup struct{ name string }

func (a deleteTargetGroup) change() report.Change {
	return report.Change{Op: report.Delete, Resource: "target group " + a.name}
}

func (a deleteTargetGroup) apply(ctx context.Context, r *run) error {
	_, err := r.ELB.DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: &r.have.groups[a.name].arn})
	if err != nil && !awsapi.IsNotFound(err) {
		return err
	}
	delete(r.drainedAt, r.have.groups[a.name].arn)
	delete(r.have.groups, a.name)
	r.deleted(TargetGroup, a.name)
	return nil
}
