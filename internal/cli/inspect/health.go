package inspect

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// GroupStatus counts one target group's targets. Those that others registered count too.
type GroupStatus struct {
	Name     string      `json:"name"`
	ARN      string      `json:"arn"`
	Port     lbsync.Port `json:"port"`
	NodePort int32       `json:"nodePort"`
	// Pods and Unmanaged say why NodePort is 0: the targets are pods, or are left to others.
	Pods      bool `json:"pods,omitempty"`
	Unmanaged bool `json:"unmanaged,omitempty"`
	Healthy   int  `json:"healthy"`
	Unhealthy int  `json:"unhealthy"`
	// Missing counts the targets that should be registered and are not.
	Missing int `json:"missing"`
	// Other counts the rest by AWS's state: initial, draining, unused or unavailable.
	Other map[elbtypes.TargetHealthStateEnum]int `json:"other,omitempty"`
	// Error is set if the group could not be read, and the counts mean nothing.
	Error string `json:"error,omitempty"`
}

// ports returns the Service's port and where it leads.
func (g GroupStatus) ports() string {
	switch {
	case g.Pods:
		return fmt.Sprint(g.Port.Number, ":pods")
	case g.Unmanaged:
		return fmt.Sprint(g.Port.Number, ":unmanaged")
	default:
		return fmt.Sprint(g.Port.Number, ":", g.NodePort)
	}
}

type groupHealth struct {
	out *elb.DescribeTargetHealthOutput
	err error
}

// readHealth returns the health of the groups' targets, by ARN.
func (c *Cluster) readHealth(ctx context.Context, services []controller.ServicePreview) map[string]groupHealth {
	const concurrentReads = 8
	var reads errgroup.Group
	reads.SetLimit(concurrentReads)
	health := map[string]groupHealth{}
	var mu sync.Mutex
	for _, service := range services {
		for _, plan := range service.Groups {
			reads.Go(func() error {
				aws, _ := c.AWS() // If this failed, the preview would have no groups.
				out, err := aws.ELB.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &plan.Group.ARN})
				mu.Lock()
				defer mu.Unlock()
				health[plan.Group.ARN] = groupHealth{out, err}
				return nil
			})
		}
	}
	_ = reads.Wait() // Each error is kept with its group.
	return health
}

// groupStatus counts a group's targets, and says what is wrong with the group, if anything.
func groupStatus(plan lbsync.GroupPlan, health groupHealth, policy v1.ServiceExternalTrafficPolicy) (g GroupStatus, problem string) {
	g = GroupStatus{
		Name: plan.Group.Name(), ARN: plan.Group.ARN, Port: plan.Port, NodePort: plan.NodePort, Pods: plan.HoldsPods(), Unmanaged: plan.Unmanaged,
		Missing: len(plan.Register), Other: map[elbtypes.TargetHealthStateEnum]int{},
	}
	if err := cmp.Or(plan.Err, health.err); err != nil {
		g.Error = awsapi.Message(err)
		return g, "cannot be read: " + g.Error
	}
	for _, target := range health.out.TargetHealthDescriptions {
		switch state := cmp.Or(target.TargetHealth, &elbtypes.TargetHealth{State: elbtypes.TargetHealthStateEnumUnavailable}).State; state {
		case elbtypes.TargetHealthStateEnumHealthy:
			g.Healthy++
		case elbtypes.TargetHealthStateEnumUnhealthy, elbtypes.TargetHealthStateEnumUnhealthyDraining:
			g.Unhealthy++
		default:
			g.Other[state]++
		}
	}
	unused := g.Other[elbtypes.TargetHealthStateEnumUnused]
	switch {
	case g.Missing > 0:
		problem = fmt.Sprintf("lacks %s; `node-agent plan` names them", terminal.Count(g.Missing, "target"))
	case unused > 0:
		problem = fmt.Sprintf("has %s: no listener uses the group, the load balancer has no subnet in their zone, or they are stopped", terminal.Count(unused, "unused target"))
	case g.Healthy+g.Other[elbtypes.TargetHealthStateEnumInitial] == 0:
		problem = "has no healthy target"
	case g.Unhealthy > 0 && (policy != v1.ServiceExternalTrafficPolicyLocal || g.Pods): // Under Local, nodes with no pod fail on purpose.
		problem = "has " + terminal.Count(g.Unhealthy, "unhealthy target")
	}
	return g, problem
}
