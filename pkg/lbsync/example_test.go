package lbsync_test

import (
	"context"
	"fmt"
	"log"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	discoveryinformers "k8s.io/client-go/informers/discovery/v1"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"

	"github.com/dualstack-agent/node-agent/pkg/lbsync"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// This runs on a simulated account and a fake cluster of one node. A real
// program passes the SDK's and client-go's own clients.
func Example() {
	aws := awssim.New(awssim.Options{})
	vpc := aws.AddCluster("prod")
	group := vpc.AddBindableGroup("default", awssim.TargetGroup{Name: "web"})
	kube := fake.NewClientset(&v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "a"},
		Spec:       v1.NodeSpec{ProviderID: vpc.AddNode(0).ProviderID()},
		Status:     v1.NodeStatus{Conditions: []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue}}},
	})

	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	nodes := coreinformers.NewNodeInformer(kube, 0, cache.Indexers{})
	slices := discoveryinformers.NewEndpointSliceInformer(kube, "", 0, cache.Indexers{})
	changed := make(chan struct{}, 1)
	syncer, err := lbsync.New(ctx, lbsync.Config{
		ELB: aws.ELB(), EC2: aws.EC2(),
		ClusterName:    func(context.Context) (string, error) { return "prod", nil },
		Nodes:          nodes,
		EndpointSlices: slices,
		ConfigMaps:     kube.CoreV1(), Namespace: "kube-system",
		OnStatus: func(types.NamespacedName) {
			select {
			case changed <- struct{}{}:
			default:
			}
		},
	})
	if err != nil {
		log.Print(err)
		return
	}
	go nodes.RunWithContext(ctx)
	go slices.RunWithContext(ctx)
	go func() { _ = syncer.Run(ctx) }()

	web := types.NamespacedName{Namespace: "default", Name: "web"}
	err = syncer.Bind(ctx, lbsync.Service{Name: web, Bindings: []lbsync.Binding{{
		Group:    lbsync.Group{ARN: group.ARN, Type: lbsync.Instances, Family: lbsync.IPv4},
		NodePort: 30080,
	}}})
	for err == nil && syncer.Status(web).State == lbsync.Pending {
		select {
		case <-changed:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	fmt.Println(syncer.Status(web).Message, err)
	fmt.Println(len(aws.Targets("web")), "target")
	// Output:
	// These target groups follow the nodes: web <nil>
	// 1 target
}
