package awssim_test

import (
	"fmt"
	"go/token"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/google/go-cmp/cmp"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestSkippingXMLChangesNoAnswer(t *testing.T) {
	read := func(skip bool) (answers []any) {
		synctest.Test(t, func(t *testing.T) { // both accounts are made at the same time
			sim := awssim.New(awssim.Options{SkipReadXML: skip, PageSize: 5})
			cluster := sim.AddCluster("prod")
			lb := cluster.AddCCMNLB("default/web", map[int32]int32{80: 31000}, cluster.AddNode(0))
			ctx, elbClient, ec2Client := t.Context(), elb.NewFromConfig(sim.Config("AKIAAGENT")), ec2.NewFromConfig(sim.Config("AKIAAGENT"))
			keep := func(out any, err error) { answers = append(answers, out, fmt.Sprint(err)) }
			keep(ec2Client.DescribeInstances(ctx, nil))
			keep(ec2Client.DescribeSubnets(ctx, nil))
			keep(ec2Client.DescribeSecurityGroups(ctx, nil))
			keep(ec2Client.DescribeSecurityGroupRules(ctx, nil))
			keep(elbClient.DescribeLoadBalancers(ctx, nil))
			keep(elbClient.DescribeTargetGroups(ctx, nil))
			keep(elbClient.DescribeListeners(ctx, &elb.DescribeListenersInput{LoadBalancerArn: &lb.ARN}))
			keep(elbClient.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &lb.Listeners[0].TargetGroup}))
			keep(elbClient.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{Names: []string{"absent"}}))
			sim.Inject(awssim.Fault{LoseReply: true})
			keep(elbClient.DescribeLoadBalancers(ctx, nil))
			answers = append(answers, sim.Calls().Counts())
		})
		return answers
	}
	unexported := cmp.FilterPath(func(p cmp.Path) bool {
		field, ok := p.Last().(cmp.StructField)
		return ok && !token.IsExported(field.Name())
	}, cmp.Ignore())
	if diff := cmp.Diff(read(false), read(true), unexported); diff != "" {
		t.Error(diff)
	}
}
