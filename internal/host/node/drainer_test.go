package node

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"k8s.io/client-go/features"
	featurestesting "k8s.io/client-go/features/testing"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/record"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/pkg/imds"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestDrainingFollowsTheNotices(t *testing.T) {
	// The fake client cannot stream a list.
	featurestesting.SetFeatureDuringTest(t, features.WatchListClient, false)
	synctest.Test(t, func(t *testing.T) {
		sim := awssim.New(awssim.Options{})
		id := sim.AddCluster("example").AddNode(0).ID
		kube := fake.NewClientset(nodeWith(false, map[string]string{keys.Draining: "left from before a stop"}))
		self := NewWatcher(kube.CoreV1().Nodes(), "a")
		drainer := NewDrainer(DrainerConfig{
			Self:    self,
			Notices: imds.New(aws.Config{}, imds.WithTransport(awssim.HTTPClient(sim.IMDS(id)).Transport)),
			Events:  NewReporter(self, &record.FakeRecorder{}),
		})
		for _, run := range []func(context.Context) error{self.Run, drainer.Run} {
			go func() {
				if err := run(t.Context()); err != nil {
					t.Error(err)
				}
			}()
		}
		const spot = "spot/instance-action"
		imdsStatus := func(status int) { sim.UpdateInstance(id, func(i *awssim.Instance) { i.IMDSStatus = status }) }

		writes, last := 0, "left from before a stop"
		for _, step := range []struct {
			name   string
			change func()
			want   string
		}{
			{"no notice", func() {}, ""},
			{"in service", func() { sim.SetLifecycleState(id, "InService") }, ""},
			{"a recommendation, not asked for", func() { sim.RecommendRebalance(id) }, ""},
			{"an unreadable notice", func() { sim.SetMetadata(id, spot, "{") }, ""},
			{"hides no other", func() { sim.SetLifecycleState(id, "Terminated") }, "Auto Scaling target state: Terminated"},
			{"an interruption", func() { sim.SetMetadata(id, spot, `{"action":"stop","time":"2030-01-02T03:04:05Z"}`) }, "spot interruption: stop at 2030-01-02T03:04:05Z"},
			{"IMDS fails", func() {
				imdsStatus(http.StatusForbidden)
				sim.SetMetadata(id, spot, "")
				sim.SetLifecycleState(id, "InService")
			}, "spot interruption: stop at 2030-01-02T03:04:05Z"},
			{"IMDS is back", func() { imdsStatus(0) }, ""},
		} {
			step.change()
			time.Sleep(5 * time.Second)
			if got, annotated := self.Node().Annotations[keys.Draining]; got != step.want || annotated != (got != "") {
				t.Fatalf("%s: the annotation is %q (%t), want %q", step.name, got, annotated, step.want)
			}
			if step.want != last {
				writes, last = writes+1, step.want
			}
			time.Sleep(time.Minute)
		}
		for _, action := range kube.Actions() {
			if action.GetVerb() == "patch" {
				writes--
			}
		}
		if writes != 0 {
			t.Errorf("%d writes more than changes", -writes)
		}
	})
}
