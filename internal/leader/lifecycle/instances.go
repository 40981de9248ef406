package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
)

// state is what EC2 said of an instance.
type state int

const (
	// unknown is the zero value, so an instance whose call failed has it.
	unknown state = iota
	notFound
	alive
	stopped
	terminated
)

// describe returns the states that it learnt, also when some of its calls failed.
func describe(ctx context.Context, client ec2.DescribeInstancesAPIClient, ids []string) (map[string]state, error) {
	states := map[string]state{}
	var errs []error
	for batch := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), awsapi.MaxFilterValues) {
		found := map[string]state{}
		for _, id := range batch {
			found[id] = notFound
		}
		err := awsapi.EachInstance(ctx, client, batch, func(i *ec2types.Instance) { found[aws.ToString(i.InstanceId)] = stateOf(i.State) })
		if err != nil {
			errs = append(errs, fmt.Errorf("describe %d instances: %w", len(batch), err))
			continue
		}
		maps.Copy(states, found)
	}
	return states, errors.Join(errs...)
}

func stateOf(s *ec2types.InstanceState) state {
	if s == nil {
		return unknown
	}
	switch s.Name {
	case ec2types.InstanceStateNameTerminated:
		return terminated
	case ec2types.InstanceStateNameStopped:
		return stopped
	default:
		return alive
	}
}

// logOnce logs a failure of EC2 when it begins, and not at each repeat.
func (c *Controller) logOnce(ctx context.Context, err error) {
	var kind string
	if err != nil {
		kind = cmp.Or(awsapi.Code(err), "no answer")
	}
	if kind != "" && kind != c.lastErr && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Cannot tell whether the instances of Nodes that are not Ready still exist, so the Nodes stay")
	}
	c.lastErr = kind
}
