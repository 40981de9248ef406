package lifecycle_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/record"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/lifecycle"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

type world struct {
	*testing.T
	sim       *awssim.Sim
	cluster   *awssim.Cluster
	kube      *fake.Clientset
	events    *record.FakeRecorder
	confirmed sync.Map
}

func (w *world) Confirmed(node string) (string, bool) {
	value, _ := w.confirmed.Load(node)
	id, ok := value.(string)
	return id, ok
}

func run(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, sim: awssim.New(awssim.Options{}), kube: fake.NewSimpleClientset(), events: record.NewFakeRecorder(1000)}
		w.cluster = w.sim.AddCluster("prod")
		nodes := coreinformers.NewNodeInformer(w.kube, 0, nil)
		controller := lifecycle.New(lifecycle.Config{Nodes: nodes, Client: w.kube, Events: w.events, EC2: ec2.NewFromConfig(w.sim.Config("agent")), Records: w})

		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		running.Go(func() { nodes.RunWithContext(ctx) })
		running.Go(func() {
			if err := controller.Run(ctx); err != nil {
				t.Error(err)
			}
		})
		synctest.Wait()
		test(w)
	})
}

// add makes a managed, confirmed Node that is not Ready, and returns its instance.
func (w *world) add(name string) string {
	instance := w.cluster.AddNode(0)
	w.confirmed.Store(name, instance.ID)
	_, err := w.kube.CoreV1().Nodes().Create(w.Context(), &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(instance.ID), ResourceVersion: "7", Annotations: map[string]string{keys.Managed: "true"}},
		Spec:       v1.NodeSpec{ProviderID: instance.ProviderID(), Taints: []v1.Taint{{Key: "dedicated"}}},
	}, metav1.CreateOptions{})
	if err != nil {
		w.Fatal(err)
	}
	synctest.Wait()
	return instance.ID
}

func (w *world) edit(name string, change func(*v1.Node)) {
	node, err := w.kube.CoreV1().Nodes().Get(w.Context(), name, metav1.GetOptions{})
	if err == nil {
		change(node)
		_, err = w.kube.CoreV1().Nodes().Update(w.Context(), node, metav1.UpdateOptions{})
	}
	if err != nil {
		w.Fatal(err)
	}
}

func ready(node *v1.Node) {
	node.Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue}}
}

// after lets time pass, and checks which Nodes are left; a * marks the shutdown taint.
func (w *world) after(d time.Duration, want ...string) {
	w.Helper()
	time.Sleep(d)
	synctest.Wait()
	list, err := w.kube.CoreV1().Nodes().List(w.Context(), metav1.ListOptions{})
	if err != nil {
		w.Fatal(err)
	}
	var got []string
	for _, node := range list.Items {
		if node.Spec.Taints[0].Key != "dedicated" {
			w.Errorf("Node %s lost its own taint", node.Name)
		}
		if slices.ContainsFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.Key == cloudproviderapi.TaintNodeShutdown }) {
			node.Name += "*"
		}
		got = append(got, node.Name)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		w.Fatalf("Nodes after %s: %q, want %q", d, got, want)
	}
}

func TestDeletesOnlyManagedNodesThatAreDownAndTerminated(t *testing.T) {
	run(t, func(w *world) {
		w.add("running")
		for _, name := range []string{"dead", "ready", "unmanaged"} {
			w.sim.Terminate(w.add(name))
		}
		w.edit("ready", ready)
		w.edit("unmanaged", func(n *v1.Node) { n.Annotations = nil })
		w.after(15*time.Second, "ready", "running", "unmanaged")
		w.after(time.Hour, "ready", "running", "unmanaged")

		if event := <-w.events.Events; !strings.Contains(event, "DeletingNode") || !strings.Contains(event, "is terminated") || len(w.events.Events) > 0 {
			w.Errorf("Event %q, and %d more", event, len(w.events.Events))
		}
		for _, action := range w.kube.Actions() {
			if deletion, ok := action.(k8stesting.DeleteAction); ok {
				if p := deletion.GetDeleteOptions().Preconditions; p == nil || *p.UID == "" || *p.ResourceVersion != "7" {
					w.Errorf("the deletion is not tied to the Node that was judged: %v", p)
				}
			}
		}
	})
}

func TestNotFoundCountsOnlyWhenLongAndOfAConfirmedInstance(t *testing.T) {
	run(t, func(w *world) {
		w.sim.RemoveInstance(w.add("gone"))
		w.sim.RemoveInstance(w.add("elsewhere"))
		w.confirmed.Delete("elsewhere")
		flickers := w.sim.Instance(w.add("flickers"))
		w.sim.RemoveInstance(flickers.ID)
		w.after(8*time.Minute, "elsewhere", "flickers", "gone")

		w.sim.AddInstance(flickers)
		w.after(time.Minute, "elsewhere", "flickers", "gone")
		w.sim.RemoveInstance(flickers.ID)
		w.after(3*time.Minute, "elsewhere", "flickers")
		w.after(time.Hour, "elsewhere")
	})
}

func TestShutdownTaintIsKeptUntilReady(t *testing.T) {
	run(t, func(w *world) {
		id := w.add("a")
		w.sim.UpdateInstance(id, func(i *awssim.Instance) { i.State = "stopped" })
		w.after(15*time.Second, "a*")
		w.edit("a", func(n *v1.Node) { n.Spec.Taints = n.Spec.Taints[:1] })
		w.after(10*time.Minute, "a*")

		w.kube.ClearActions()
		w.sim.ResetCalls()
		time.Sleep(time.Hour)
		if writes, reads := len(w.kube.Actions()), len(w.sim.Calls()); writes > 0 || reads > 60 {
			w.Errorf("an idle hour took %d calls to Kubernetes and %d to EC2", writes, reads)
		}

		w.sim.UpdateInstance(id, func(i *awssim.Instance) { i.State = "running" })
		w.after(2*time.Minute, "a*")
		w.edit("a", ready)
		w.after(5*time.Second, "a")
	})
}

func TestAnErrorDeletesNothing(t *testing.T) {
	for name, failure := range map[string]awssim.Failure{
		"denied": awssim.Denied, "throttled": awssim.Throttled, "expired": awssim.Expired, "500": awssim.Internal,
		"not found as an error": awssim.Code("InvalidInstanceID.NotFound"),
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				heal := w.sim.Inject(awssim.Fault{Fail: failure})
				w.sim.Terminate(w.add("terminated"))
				w.sim.RemoveInstance(w.add("gone"))
				w.after(20*time.Minute, "gone", "terminated")
				heal()
				w.after(2*time.Minute, "gone")
			})
		})
	}
}

func TestAHalfReadListDeletesNothing(t *testing.T) {
	run(t, func(w *world) {
		w.sim.Configure(func(o *awssim.Options) { o.PageSize = 1 })
		w.sim.Inject(awssim.Fault{Mentions: "after:", Fail: awssim.Denied})
		w.add("a")
		w.add("b")
		w.after(30*time.Minute, "a", "b")
	})
}

func TestAsksAboutManyInstancesAtOnce(t *testing.T) {
	run(t, func(w *world) {
		w.add("joins")
		w.after(6*time.Second, "joins")
		w.edit("joins", ready)
		w.after(time.Hour, "joins")
		for n := range 90 {
			w.sim.Terminate(w.add(fmt.Sprint("n", n)))
		}
		w.after(15*time.Second, "joins")
		if calls := w.sim.Calls(); len(calls) != 1 {
			w.Errorf("%d calls to EC2, want one", len(calls))
		}
	})
}
