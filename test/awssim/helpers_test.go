package awssim_test

import (
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// account is a Sim with a cluster, and clients that never retry.
type account struct {
	*awssim.Sim
	cluster *awssim.Cluster
	elb     *elb.Client
	ec2     *ec2.Client
}

func newAccount(opts awssim.Options) account {
	sim := awssim.New(opts)
	config := sim.Config("AKIATEST")
	config.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	return account{sim, sim.AddCluster("prod"), elb.NewFromConfig(config), ec2.NewFromConfig(config)}
}

func (a account) group(g awssim.TargetGroup) string {
	return a.cluster.AddBindableGroup("default", g).ARN
}

func (a account) register(t *testing.T, group string, ids ...string) error {
	in := &elb.RegisterTargetsInput{TargetGroupArn: &group}
	for _, id := range ids {
		in.Targets = append(in.Targets, types.TargetDescription{Id: &id, Port: new(int32(30080))})
	}
	return errOf(a.elb.RegisterTargets(t.Context(), in))
}

func forward(group string) []types.Action {
	return []types.Action{{Type: types.ActionTypeEnumForward, TargetGroupArn: &group}}
}

func errOf[T any](_ T, err error) error { return err }

// ok is for calls that a test does not expect to fail.
func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wantCode takes "" for success.
func wantCode(t *testing.T, want string, err error) {
	t.Helper()
	api, isAPI := errors.AsType[smithy.APIError](err)
	if err == nil && want != "" || err != nil && (!isAPI || api.ErrorCode() != want) {
		t.Errorf("got error %v, want code %q", err, want)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
