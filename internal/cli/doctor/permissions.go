package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	ga "github.com/aws/aws-sdk-go-v2/service/globalaccelerator"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
)

func (c *cluster) checkCredentials(ctx context.Context) []Finding {
	aws, err := c.AWS()
	if err != nil {
		return []Finding{Problem("%v", err).WithFix("set AWS_REGION or AWS_PROFILE, as for the aws command")}
	}
	if region := c.NodesRegion(); region != "" && region != aws.Region {
		return []Finding{Problem("the AWS settings name the region %s, but the Nodes are in %s", aws.Region, region).WithFix("set AWS_REGION=%s", region)}
	}
	// A denial is no problem here, since it proves that AWS accepted the credentials.
	if _, err := aws.ELB.DescribeAccountLimits(ctx, &elb.DescribeAccountLimitsInput{}); err != nil && !awsapi.IsDenied(err) {
		return []Finding{Problem("AWS cannot be asked: %s", awsapi.Message(err)).
			WithFix("log in again, or set AWS_PROFILE; from an IPv6-only subnet, set AWS_USE_DUALSTACK_ENDPOINT=true")}
	}
	return []Finding{OK("AWS takes this command's credentials in %s", aws.Region)}
}

func errorOf[T any](_ T, err error) error { return err }

// checkPermissions tries this command's credentials. They are the agent's only if the command
// runs in its pod or under its role. ELB has no dry runs, so its writes cannot be tried.
func (c *cluster) checkPermissions(ctx context.Context, aws *awsapi.Clients) ([]Finding, error) {
	tried := c.tryReads(ctx, aws)
	maps.Copy(tried, c.tryDryRuns(ctx, aws.EC2))

	var denied []string
	var failed error
	for _, action := range slices.Sorted(maps.Keys(tried)) {
		switch err := tried[action]; {
		case awsapi.IsDenied(err):
			denied = append(denied, action)
		case err != nil && !awsapi.IsRejected(err):
			failed = errors.Join(failed, err)
		}
	}
	if len(denied) > 0 {
		return []Finding{Problem("this command's credentials are denied %s", listSome(denied)).
			WithFix("if they are the agent's, attach the policy that `node-agent iam-policy` prints; to try the agent's, run this in the leader's pod or under its role")}, failed
	}
	if failed != nil {
		return nil, failed
	}
	return []Finding{OK("this command's credentials pass %d reads and dry runs; writes to load balancers have no dry run", len(tried))}, nil
}

// tryReads returns the error, or nil, of each IAM action that only reads.
func (c *cluster) tryReads(ctx context.Context, aws *awsapi.Clients) map[string]error {
	few := new(int32(5))
	groups, err := aws.ELB.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{PageSize: few})
	tried := map[string]error{
		"elasticloadbalancing:DescribeTargetGroups":  err,
		"elasticloadbalancing:DescribeLoadBalancers": errorOf(aws.ELB.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{PageSize: few})),
		"elasticloadbalancing:DescribeAccountLimits": errorOf(aws.ELB.DescribeAccountLimits(ctx, &elb.DescribeAccountLimitsInput{})),

		"ec2:DescribeInstances":          errorOf(aws.EC2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{MaxResults: few})),
		"ec2:DescribeRouteTables":        errorOf(aws.EC2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{MaxResults: few})),
		"ec2:DescribeSecurityGroupRules": errorOf(aws.EC2.DescribeSecurityGroupRules(ctx, &ec2.DescribeSecurityGroupRulesInput{MaxResults: few})),
		"ec2:DescribeSecurityGroups":     errorOf(aws.EC2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{MaxResults: few})),
		"ec2:DescribeSubnets":            errorOf(aws.EC2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{MaxResults: few})),
	}
	if err == nil && len(groups.TargetGroups) > 0 {
		arn := groups.TargetGroups[0].TargetGroupArn
		tried["elasticloadbalancing:DescribeTags"] = errorOf(awsapi.Tags(ctx, aws.ELB, *arn))
		tried["elasticloadbalancing:DescribeTargetHealth"] = errorOf(aws.ELB.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: arn}))
		tried["elasticloadbalancing:DescribeTargetGroupAttributes"] = errorOf(aws.ELB.DescribeTargetGroupAttributes(ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: arn}))
	}
	if c.UsesAccelerators() && aws.HasAccelerators() {
		tried["globalaccelerator:ListAccelerators"] = errorOf(aws.Accelerator.ListAccelerators(ctx, &ga.ListAcceleratorsInput{MaxResults: few}))
	}
	return tried
}

// tryDryRuns returns the error of a dry run of each of EC2's other actions. It sends the
// tags and resources that the agent would, because a policy's conditions look at them.
func (c *cluster) tryDryRuns(ctx context.Context, api *ec2.Client) map[string]error {
	dry := new(true)
	// The agent never calls these four, or GetSecurityGroupsForVpc. ELB calls them with the agent's
	// rights, so without them a registration or a create is denied.
	// https://docs.aws.amazon.com/elasticloadbalancing/latest/userguide/elb-api-permissions.html
	tried := map[string]error{
		"ec2:DescribeAccountAttributes": errorOf(api.DescribeAccountAttributes(ctx, &ec2.DescribeAccountAttributesInput{DryRun: dry})),
		"ec2:DescribeAddresses":         errorOf(api.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{DryRun: dry})),
		"ec2:DescribeInternetGateways":  errorOf(api.DescribeInternetGateways(ctx, &ec2.DescribeInternetGatewaysInput{DryRun: dry})),
		"ec2:DescribeVpcs":              errorOf(api.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{DryRun: dry})),
	}
	if identity, err := c.Identity(); err == nil {
		tried["ec2:GetSecurityGroupsForVpc"] = errorOf(api.GetSecurityGroupsForVpc(ctx, &ec2.GetSecurityGroupsForVpcInput{DryRun: dry, VpcId: &identity.VPC}))
		tried["ec2:CreateSecurityGroup"] = errorOf(api.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
			DryRun: dry, GroupName: new("node-agent-doctor"), Description: new("A dry run"), VpcId: &identity.VPC,
			TagSpecifications: []ec2types.TagSpecification{{
				ResourceType: ec2types.ResourceTypeSecurityGroup, Tags: []ec2types.Tag{{Key: new(keys.ClusterTag), Value: &identity.Name}},
			}},
		}))
	}
	instances, _ := c.Instances() // tryReads reports a failure of the same call.
	for _, name := range slices.Sorted(maps.Keys(instances)) {
		if enis := instances[name].NetworkInterfaces; len(enis) > 0 {
			tried["ec2:ModifyNetworkInterfaceAttribute"] = errorOf(api.ModifyNetworkInterfaceAttribute(ctx, &ec2.ModifyNetworkInterfaceAttributeInput{
				DryRun: dry, NetworkInterfaceId: enis[0].NetworkInterfaceId, SourceDestCheck: &ec2types.AttributeBooleanValue{Value: enis[0].SourceDestCheck},
			}))
			break
		}
	}
	return tried
}
