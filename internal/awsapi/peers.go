package awsapi

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// PeerNLBs returns the NLBs that other controllers made for the cluster's
// Services, by "namespace/name" and in the order of their ARNs.
func PeerNLBs(ctx context.Context, api *elb.Client, cluster keys.Cluster) (map[string][]elbtypes.LoadBalancer, error) {
	all, err := LoadBalancers(ctx, api)
	if err != nil {
		return nil, err
	}
	byARN := map[string]elbtypes.LoadBalancer{}
	for _, lb := range all {
		if lb.Type == elbtypes.LoadBalancerTypeEnumNetwork && aws.ToString(lb.VpcId) == cluster.VPC {
			byARN[aws.ToString(lb.LoadBalancerArn)] = lb
		}
	}
	arns := slices.Sorted(maps.Keys(byARN))
	tags, err := Tags(ctx, api, arns...)
	if err != nil {
		return nil, err
	}
	byService := map[string][]elbtypes.LoadBalancer{}
	for _, arn := range arns {
		if service := cluster.PeerService(tags[arn]); service != "" {
			byService[service] = append(byService[service], byARN[arn])
		}
	}
	return byService, nil
}
