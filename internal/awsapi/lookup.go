package awsapi

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

const (
	// MaxFilterValues is how many instances one DescribeInstances asks about.
	MaxFilterValues = 200
	maxTagARNs      = 20
	maxPage         = 400
)

// LoadBalancers returns all those of the region.
func LoadBalancers(ctx context.Context, api elb.DescribeLoadBalancersAPIClient) ([]elbtypes.LoadBalancer, error) {
	pages := elb.NewDescribeLoadBalancersPaginator(api, &elb.DescribeLoadBalancersInput{PageSize: aws.Int32(maxPage)})
	return Collect(ctx, "load balancers", pages, func(out *elb.DescribeLoadBalancersOutput) []elbtypes.LoadBalancer { return out.LoadBalancers })
}

// LoadBalancerByDNSName returns the load balancer with that DNS name, or nil. It lists them all,
// because AWS cannot look one up by DNS name and does not promise that name's form.
func LoadBalancerByDNSName(ctx context.Context, api elb.DescribeLoadBalancersAPIClient, name string) (*elbtypes.LoadBalancer, error) {
	all, err := LoadBalancers(ctx, api)
	for _, lb := range all {
		if strings.EqualFold(aws.ToString(lb.DNSName), strings.TrimSuffix(name, ".")) {
			return &lb, nil
		}
	}
	return nil, err
}

// Listeners returns those of a load balancer.
func Listeners(ctx context.Context, api elb.DescribeListenersAPIClient, loadBalancer string) ([]elbtypes.Listener, error) {
	pages := elb.NewDescribeListenersPaginator(api, &elb.DescribeListenersInput{LoadBalancerArn: &loadBalancer, PageSize: aws.Int32(maxPage)})
	return Collect(ctx, "listeners", pages, func(out *elb.DescribeListenersOutput) []elbtypes.Listener { return out.Listeners })
}

// TargetGroups returns those that in selects. One unknown name or ARN fails it.
func TargetGroups(ctx context.Context, api elb.DescribeTargetGroupsAPIClient, in elb.DescribeTargetGroupsInput) ([]elbtypes.TargetGroup, error) {
	pages := elb.NewDescribeTargetGroupsPaginator(api, &in)
	return Collect(ctx, "target groups", pages, func(out *elb.DescribeTargetGroupsOutput) []elbtypes.TargetGroup { return out.TargetGroups })
}

// TagReader is the part of the ELB client that [Tags] uses.
type TagReader interface {
	DescribeTags(context.Context, *elb.DescribeTagsInput, ...func(*elb.Options)) (*elb.DescribeTagsOutput, error)
}

// Tags returns the tags of ELB resources by ARN. One unknown ARN fails it.
func Tags(ctx context.Context, api TagReader, arns ...string) (map[string]map[string]string, error) {
	all := make(map[string]map[string]string, len(arns))
	for batch := range slices.Chunk(arns, maxTagARNs) {
		out, err := api.DescribeTags(ctx, &elb.DescribeTagsInput{ResourceArns: batch})
		if err != nil {
			return nil, err
		}
		for _, d := range out.TagDescriptions {
			all[aws.ToString(d.ResourceArn)] = Map(d.Tags, func(t elbtypes.Tag) (key, value *string) { return t.Key, t.Value })
		}
	}
	return all, nil
}

// EachInstance calls found for each of ids that EC2 knows. It asks by filter,
// since asking by ID fails whole on an unknown one. After an error, an
// instance that was not seen may still exist.
func EachInstance(ctx context.Context, api ec2.DescribeInstancesAPIClient, ids []string, found func(*ec2types.Instance)) error {
	for batch := range slices.Chunk(ids, MaxFilterValues) {
		pages := ec2.NewDescribeInstancesPaginator(api, &ec2.DescribeInstancesInput{Filters: Filter("instance-id", batch...)})
		err := EachPage(ctx, "instances", pages, func(page *ec2.DescribeInstancesOutput) {
			for _, r := range page.Reservations {
				for i := range r.Instances {
					found(&r.Instances[i])
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
