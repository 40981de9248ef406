package lbsync_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// slowELB takes a second to say that a group is empty.
type slowELB struct{ lbsync.ELB }

func (slowELB) DescribeTargetHealth(context.Context, *elb.DescribeTargetHealthInput, ...func(*elb.Options)) (*elb.DescribeTargetHealthOutput, error) {
	time.Sleep(time.Second)
	return &elb.DescribeTargetHealthOutput{}, nil
}

func TestBindReadsNewGroupsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kube := fake.NewClientset()
		factory := informers.NewSharedInformerFactory(kube, 0)
		nodes, endpointSlices := factory.Core().V1().Nodes().Informer(), factory.Discovery().V1().EndpointSlices().Informer()
		syncer, err := lbsync.New(t.Context(), lbsync.Config{
			ELB: slowELB{}, Nodes: nodes, EndpointSlices: endpointSlices, ConfigMaps: kube.CoreV1(), Namespace: "kube-system",
		})
		if err != nil {
			t.Fatal(err)
		}
		var wg sync.WaitGroup
		t.Cleanup(wg.Wait)
		wg.Go(func() { nodes.RunWithContext(t.Context()) })
		wg.Go(func() { endpointSlices.RunWithContext(t.Context()) })

		svc := lbsync.Service{Name: types.NamespacedName{Namespace: "default", Name: "web"}}
		for i := range int32(4) {
			arn := fmt.Sprintf("arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/web/%d", i)
			group := lbsync.Group{ARN: arn, Type: lbsync.Instances, Family: lbsync.IPv4}
			svc.Bindings = append(svc.Bindings, lbsync.Binding{Group: group, NodePort: 30000 + i})
		}
		start := time.Now()
		if err := syncer.Bind(t.Context(), svc); err != nil {
			t.Fatal(err)
		}
		took := time.Since(start)
		if bound, _ := syncer.Bound(svc.Name); len(bound.Bindings) != 4 || took >= 2*time.Second {
			t.Errorf("bound %d groups in %s, want 4 in the time of one read", len(bound.Bindings), took)
		}
	})
}
