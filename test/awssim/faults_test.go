package awssim_test

import (
	"context"
	"errors"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestFailuresAreSpeltAsEachServiceDoes(t *testing.T) {
	for _, row := range []struct {
		fail     awssim.Failure
		elb, ec2 string
	}{
		{awssim.Denied, "AccessDenied", "UnauthorizedOperation"},
		{awssim.Throttled, "Throttling", "RequestLimitExceeded"},
		{awssim.Expired, "ExpiredToken", "RequestExpired"},
		{awssim.Internal, "InternalFailure", "InternalError"},
	} {
		a := newAccount(awssim.Options{})
		a.Inject(awssim.Fault{Action: "Describe*", Fail: row.fail, Times: 2})
		wantCode(t, "", errOf(a.EC2().DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{})))
		wantCode(t, row.elb, errOf(a.elb.DescribeTargetGroups(t.Context(), &elb.DescribeTargetGroupsInput{})))
		wantCode(t, row.ec2, errOf(a.ec2.DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{})))
		wantCode(t, "", errOf(a.ec2.DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{})))
		equal(t, map[string]int{"DescribeTargetGroups": 1, "DescribeSubnets": 2}, a.Calls().Counts())
	}
}

func TestLostReplyTakesEffect(t *testing.T) {
	for _, overSocket := range []bool{false, true} {
		a := newAccount(awssim.Options{})
		if overSocket {
			server := httptest.NewServer(a)
			t.Cleanup(server.Close)
			a.elb = elb.New(a.elb.Options(), func(o *elb.Options) { o.BaseEndpoint, o.HTTPClient = &server.URL, server.Client() })
		}
		node, group := a.cluster.AddNode(0), a.group(awssim.TargetGroup{Name: "web"})
		a.Inject(awssim.Fault{Mentions: node.ID, LoseReply: true})
		if a.register(t, group, node.ID) == nil {
			t.Error("the reply arrived")
		}
		equal(t, []awssim.Target{{ID: node.ID, Port: 30080}}, a.Targets(group))
		equal(t, a.Targets(group), a.Calls().Writes()[0].Targets())
	}
}

func TestHooksCanKillTheCaller(t *testing.T) {
	a := newAccount(awssim.Options{})
	for want, install := range []func(func(awssim.Call)) func(){a.Before, a.After} {
		ctx, kill := context.WithCancel(t.Context())
		remove := install(func(awssim.Call) { kill() })
		_, err := a.elb.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{Name: new("web"), VpcId: &a.cluster.VPC, Protocol: "TCP", Port: new(int32(80))})
		remove()
		equal(t, true, errors.Is(err, context.Canceled))
		equal(t, want, len(a.TargetGroups()))
	}
}

func TestStaleReadsAndSmallPages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(awssim.Options{PageSize: 1})
		names := func() (names []string) {
			for pages := elb.NewDescribeTargetGroupsPaginator(a.elb, nil); pages.HasMorePages(); {
				for _, g := range ok(pages.NextPage(t.Context())).TargetGroups {
					names = append(names, *g.TargetGroupName)
				}
			}
			return names
		}
		a.Inject(awssim.Fault{Stale: 10 * time.Second})
		a.group(awssim.TargetGroup{Name: "a"})
		time.Sleep(5 * time.Second)
		a.group(awssim.TargetGroup{Name: "b"})
		for _, want := range [][]string{nil, {"a"}, {"a", "b"}} {
			equal(t, want, names())
			time.Sleep(5 * time.Second)
		}
		equal(t, 4, len(a.Calls()))
	})
}

func TestRegistrationBucket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(awssim.Options{Throttle: true})
		node, group := a.cluster.AddNode(0), a.group(awssim.TargetGroup{Name: "web"})
		for _, want := range []int{20, 4} {
			passed := 0
			for a.register(t, group, node.ID) == nil {
				passed++
			}
			equal(t, want, passed)
			time.Sleep(time.Second)
		}
		equal(t, 2, len(a.Calls().Where(awssim.Call.IsThrottled)))
	})
}
