package awssim_test

import (
	"strings"
	"testing"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

func policyOf(statements ...string) awssim.Policy {
	return awssim.ParsePolicy([]byte(`{"Version": "2012-10-17", "Statement": [` + strings.Join(statements, ",") + `]}`))
}

func TestConditionsOfAPolicy(t *testing.T) {
	// Each row says whether the key is allowed when it is "a/b", "c" and absent.
	for condition, want := range map[string][3]bool{
		`"StringEquals": {"key": ["x", "a/b"]}`:                          {true, false, false},
		`"StringEqualsIfExists": {"key": ["a/b"]}`:                       {true, false, true},
		`"ArnLike": {"key": ["a*"]}`:                                     {true, false, false},
		`"ArnLikeIfExists": {"key": ["*/*c"]}`:                           {false, false, true},
		`"Null": {"key": ["false"]}`:                                     {true, true, false},
		`"Null": {"key": ["true"]}`:                                      {false, false, true},
		`"Null": {"key": ["false"]}, "StringEquals": {"key": ["c", ""]}`: {false, true, false},
	} {
		policy := policyOf(`{"Sid": "S", "Effect": "Allow", "Action": ["s:Do"], "Resource": ["thing/*"], "Condition": {` + condition + `}}`)
		for i, context := range []map[string]string{{"key": "a/b"}, {"key": "c"}, nil} {
			allows := func(action, resource string) bool {
				return len(policy.Allowing(awssim.Request{Action: action, Resource: resource, Context: context})) > 0
			}
			if allows("s:Do", "thing/1/2") != want[i] || allows("s:Do", "other/1") || allows("s:Undo", "thing/1") {
				t.Errorf("%s misjudges %v", condition, context)
			}
		}
	}
}

func TestELBUsesItsCallersRights(t *testing.T) {
	const register = `{"Sid": "Register", "Effect": "Allow", "Action": ["elasticloadbalancing:RegisterTargets"], "Resource": ["*"],
		"Condition": {"StringEquals": {"aws:ResourceTag/team": ["edge"]}}}`
	const read = `{"Sid": "Read", "Effect": "Allow", "Resource": ["*"],
		"Action": ["ec2:DescribeInstances", "ec2:DescribeInternetGateways", "ec2:DescribeSubnets", "ec2:DescribeVpcs"]}`
	a := newAccount(awssim.Options{})
	ours, theirs := a.group(awssim.TargetGroup{Name: "ours", Tags: awssim.Tags{"team": "edge"}}), a.group(awssim.TargetGroup{Name: "theirs"})
	client, node := elb.NewFromConfig(a.Config("role")), a.cluster.AddNode(0)
	registerIn := func(group string) error {
		return errOf(client.RegisterTargets(t.Context(), &elb.RegisterTargetsInput{TargetGroupArn: &group, Targets: []types.TargetDescription{{Id: &node.ID}}}))
	}

	a.Attach("role", policyOf(register))
	wantCode(t, "AccessDenied", registerIn(ours))
	equal(t, "ec2:DescribeInstances", a.Denials()[0].Action)
	equal(t, 0, len(a.Targets(ours)))

	a.Attach("role", policyOf(register, read))
	wantCode(t, "", registerIn(ours))
	wantCode(t, "AccessDenied", registerIn(theirs))
}
