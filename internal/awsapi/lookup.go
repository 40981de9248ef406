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

// LoadBalancerByDNSName returns the load balancer with that name, or nil. The
// name is compared, not parsed: its form is not promised.
func LoadBalancerByDNSName(ctx context.Context, api elb.DescribeLoadBalancersAPIClient, name string) (*elbtypes.LoadBalancer, error) {
	name = strings.TrimSuffix(name, ".")
	pages := elb.NewDescribeLoadBalancersPaginator(api, &elb.DescribeLoadBalancersInput{PageSize: aws.Int32(maxPage)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, lb := range page.LoadBalancers {
			if strings.EqualFold(aws.ToString(lb.DNSName), name) {
				return &lb, nil
			}
		}
	}
	return nil, nil //nolint:nilnil // absence is an answer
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
			tags := make(map[string]string, len(d.Tags))
			for _, t := range d.Tags {
				tags[aws.ToString(t.Key)] = aws.ToString(t.Value)
			}
			all[aws.ToString(d.ResourceArn)] = tags
		}
	}
	return all, nil
}

// EC2Tags returns EC2's list of tags as a map.
func EC2Tags(list []ec2types.Tag) map[string]string {
	tags := make(map[string]string, len(list))
	for _, t := range list {
		tags[aws.ToString(t.Key)] = aws.ToString(t.Value)
	}
	return tags
}

// EachInstance calls found for each of ids that EC2 knows. It asks by filter,
// since asking by ID fails whole on an unknown one. After an error, an
// instance that was not seen may still exist.
func EachInstance(ctx context.Context, api ec2.DescribeInstancesAPIClient, ids []string, found func(*ec2types.Instance)) error {
	for batch := range slices.Chunk(ids, MaxFilterValues) {
		pages := ec2.NewDescribeInstancesPaginator(api, &ec2.DescribeInstancesInput{
			Filters: []ec2types.Filter{{Name: aws.String("instance-id"), Values: batch}},
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return err
			}
			for _, r := range page.Reservations {
				for i := range r.Instances {
					found(&r.Instances[i])
				}
			}
		}
	}
	return nil
}
