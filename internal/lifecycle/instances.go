package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"
	"k8s.io/klog/v2"
)

// maxFilterValues is what one DescribeInstances takes.
const maxFilterValues = 200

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
	for batch := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), maxFilterValues) {
		found, err := describeBatch(ctx, client, batch)
		errs = append(errs, err)
		maps.Copy(states, found)
	}
	return states, errors.Join(errs...)
}

func describeBatch(ctx context.Context, client ec2.DescribeInstancesAPIClient, ids []string) (map[string]state, error) {
	states := make(map[string]state, len(ids))
	for _, id := range ids {
		states[id] = notFound
	}
	// Unlike InstanceIds, a filter does not fail the call over one unknown ID.
	pages := ec2.NewDescribeInstancesPaginator(client, &ec2.DescribeInstancesInput{
		Filters: []ec2types.Filter{{Name: aws.String("instance-id"), Values: ids}},
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("describe %d instances: %w", len(ids), err)
		}
		for _, reservation := range page.Reservations {
			for _, instance := range reservation.Instances {
				states[aws.ToString(instance.InstanceId)] = stateOf(instance.State)
			}
		}
	}
	return states, nil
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
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		kind = api.ErrorCode()
	} else if err != nil {
		kind = "no answer"
	}
	if kind != "" && kind != c.lastErr && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Cannot tell whether the instances of Nodes that are not Ready still exist, so the Nodes stay")
	}
	c.lastErr = kind
}
