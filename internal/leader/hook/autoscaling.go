package hook

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// maxInstanceIDs is how many instances one DescribeAutoScalingInstances may name.
const maxInstanceIDs = 50

// Member is an instance of an Auto Scaling group.
type Member struct {
	Group string
	State types.LifecycleState
}

// waits reports whether termination hooks hold the instance, on its way to its end or back to a warm
// pool. IMDS announces the end minutes earlier, while the group drains load balancers of its own.
func (m Member) waits() bool {
	return m.State == types.LifecycleStateTerminatingWait || m.State == types.LifecycleStateWarmedPendingWait
}

// Members returns, by ID, those of the instances that are in an Auto Scaling group.
func Members(ctx context.Context, clients *awsapi.Clients, ids []string) (map[string]Member, error) {
	members := map[string]Member{}
	for batch := range slices.Chunk(ids, maxInstanceIDs) {
		pages := autoscaling.NewDescribeAutoScalingInstancesPaginator(clients.AutoScaling, &autoscaling.DescribeAutoScalingInstancesInput{InstanceIds: batch})
		err := awsapi.EachPage(ctx, "Auto Scaling's instances", pages, func(page *autoscaling.DescribeAutoScalingInstancesOutput) {
			for _, i := range page.AutoScalingInstances {
				members[aws.ToString(i.InstanceId)] = Member{aws.ToString(i.AutoScalingGroupName), types.LifecycleState(aws.ToString(i.LifecycleState))}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}

// Timeouts are those of a hook: for one heartbeat, and for all of them together.
type Timeouts struct{ Heartbeat, Global time.Duration }

// Describe reads a group's termination hook. The error is a refusal if the group has none of that name.
func Describe(ctx context.Context, clients *awsapi.Clients, group, name string) (Timeouts, error) {
	out, err := clients.AutoScaling.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &group})
	if err != nil {
		return Timeouts{}, err
	}
	for _, h := range out.LifecycleHooks {
		if aws.ToString(h.LifecycleHookName) == name && aws.ToString(h.LifecycleTransition) == "autoscaling:EC2_INSTANCE_TERMINATING" {
			seconds := func(n *int32) time.Duration { return time.Duration(aws.ToInt32(n)) * time.Second }
			return Timeouts{seconds(h.HeartbeatTimeout), seconds(h.GlobalTimeout)}, nil
		}
	}
	return Timeouts{}, report.Refuse("LifecycleHookMissing",
		"Auto Scaling group %q has no termination hook %s, so its instances do not wait until they have drained; add it, or correct --complete-lifecycle-hook", group, name)
}

// findWaiting asks Auto Scaling about the instances, and notes those that have begun or ceased to wait.
func (c *Completer) findWaiting(ctx context.Context) error {
	var ids []string
	for id, in := range c.instances {
		if !in.done {
			ids = append(ids, id)
		}
	}
	began := time.Now()
	members, err := Members(ctx, c.cfg.AWS, ids)
	if err != nil {
		return fmt.Errorf("ask which instances wait: %w", err)
	}
	for _, id := range ids {
		switch in, m := c.instances[id], members[id]; {
		case m.waits() && !in.waits():
			in.group, in.waitingSince = m.Group, time.Now()
		case in.waits() && m.State == types.LifecycleStateTerminatingProceed:
			in.done = true
		case in.waits() && m.State == "": // It has ended, unless the read is older than the one that showed it.
			in.done = began.Sub(in.waitingSince) >= settle.Window
		}
	}
	return nil
}
