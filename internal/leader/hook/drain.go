package hook

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// drain is how far one Node has got in leaving its target groups.
type drain struct {
	// began is when the Node was first seen to depart. It may have been registered until then, so an
	// earlier read that lacks it proves nothing. No group takes it in later, so one read is then enough.
	began settle.Write
	// targets holds, by a group's ARN, those that the Node may have. It only grows, because a target
	// goes on draining after its group has been unbound or its Node deleted.
	targets map[string]sets.Set[lbsync.Target]
	// clear holds the groups that no longer list the Node.
	clear sets.Set[string]
	// obstacle says what the last read found in the way.
	obstacle string
}

func newDrain(began settle.Write) drain {
	return drain{began: began, targets: map[string]sets.Set[lbsync.Target]{}, clear: sets.New[string]()}
}

func (d *drain) add(targets map[string][]lbsync.Target) {
	for arn, more := range targets {
		d.targets[arn] = d.targets[arn].Union(sets.New(more...))
	}
}

// left returns the groups that may still list the Node, sorted.
func (d *drain) left() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.targets)), d.clear.Has)
}

// listing is a read of one target group.
type listing struct {
	targets []elbtypes.TargetHealthDescription
	err     error
}

// obstacleIn says why the group keeps the Node from ending, or returns "". A target that somebody
// else registered on another port would never go, so it counts only while it drains.
func (d *drain) obstacleIn(arn string, l listing) string {
	name := lbsync.Group{ARN: arn}.Name()
	if l.err != nil && !awsapi.IsNotFound(l.err) {
		return fmt.Sprintf("target group %s cannot be read: %s", name, awsapi.Message(l.err))
	}
	ours := d.targets[arn].UnsortedList()
	for _, listed := range l.targets {
		if listed.Target == nil || listed.TargetHealth == nil {
			continue
		}
		id, draining := aws.ToString(listed.Target.Id), listed.TargetHealth.State == elbtypes.TargetHealthStateEnumDraining
		if addr, err := netip.ParseAddr(id); err == nil {
			id = addr.String()
		}
		if slices.ContainsFunc(ours, func(t lbsync.Target) bool {
			return t.ID() == id && (draining || t.Port == aws.ToInt32(listed.Target.Port))
		}) {
			return fmt.Sprintf("target group %s lists the node as %s", name, listed.TargetHealth.State)
		}
	}
	return ""
}

// readGroups reads, for each instance, the groups that may list it until one does. So a Node that
// drains from a hundred groups costs one read a sync, and Nodes that leave together share it.
func (c *Completer) readGroups(ctx context.Context, instances []*instance) {
	read := map[string]listing{}
	for _, in := range instances {
		for _, arn := range in.drain.left() {
			l, known := read[arn]
			if !known {
				out, err := c.cfg.AWS.ELB.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &arn})
				if ctx.Err() != nil {
					return
				} else if l.err = err; err == nil {
					l.targets = out.TargetHealthDescriptions
				}
				read[arn] = l
			}
			if in.drain.obstacle = in.drain.obstacleIn(arn, l); in.drain.obstacle != "" {
				break
			}
			in.drain.clear.Insert(arn)
		}
	}
}
