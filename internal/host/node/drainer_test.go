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

// withDrainer runs a Drainer in virtual time, on a Node that has these annotations.
func withDrainer(t *testing.T, annotations map[string]string, test func(t *testing.T, sim *awssim.Sim, id string, kube *fake.Clientset, self *Watcher)) {
	// The fake client cannot stream a list.
	featurestesting.SetFeatureDuringTest(t, features.WatchListClient, false)
	synctest.Test(t, func(t *testing.T) {
		sim := awssim.New(awssim.Options{})
		id := sim.AddCluster("example").AddNode(0).ID
		kube := fake.NewClientset(nodeWith(false, annotations))
		self := NewWatcher(kube.CoreV1().Nodes(), "a")
		drainer := NewDrainer(DrainerConfig{
			Self:       self,
			Notices:    imds.New(aws.Config{}, imds.WithTransport(awssim.HTTPClient(sim.IMDS(id)).Transport)),
			BeforeStop: 10 * time.Minute,
			Events:     NewReporter(self, &record.FakeRecorder{}),
		})
		for _, run := range []func(context.Context) error{self.Run, drainer.Run} {
			go func() {
				if err := run(t.Context()); err != nil {
					t.Error(err)
				}
			}()
		}
		test(t, sim, id, kube, self)
	})
}

func TestDrainingBeginsShortlyBeforeAScheduledStop(t *testing.T) {
	withDrainer(t, map[string]string{}, func(t *testing.T, sim *awssim.Sim, id string, _ *fake.Clientset, self *Watcher) {
		// A bubble's clock starts at midnight on 1 January 2000.
		at := func(hour int) time.Time { return time.Date(2000, 1, 1, hour, 0, 0, 0, time.UTC) }
		expect := func(when time.Time, want string) {
			t.Helper()
			time.Sleep(time.Until(when))
			if got := self.Node().Annotations[keys.Draining]; got != want {
				t.Fatalf("at %s the annotation is %q, want %q", when.Format(time.TimeOnly), got, want)
			}
		}
		const stop = "scheduled event: instance-stop at 2000-01-01T01:00:00Z"
		sim.ScheduleEvent(id, "instance-stop", "active", at(1))
		expect(at(1).Add(-10*time.Minute-time.Second), "")
		expect(at(1).Add(-10*time.Minute+5*time.Second), stop)
		expect(at(1).Add(5*time.Minute), stop) // EC2 is late

		sim.SetMetadata(id, "events/maintenance/scheduled", `[{"Code": "instance-stop", "State": "active", "NotBefore": "soon"}]`)
		expect(at(1).Add(10*time.Minute), stop)

		sim.ScheduleEvent(id, "instance-retirement", "active", at(2)) // moved
		expect(at(1).Add(12*time.Minute), "")
		expect(at(2).Add(-5*time.Minute), "scheduled event: instance-retirement at 2000-01-01T02:00:00Z")
		sim.ScheduleEvent(id, "instance-retirement", "canceled", at(2))
		expect(at(2), "")

		sim.ScheduleEvent(id, "system-maintenance", "active", at(2))
		expect(at(2).Add(5*time.Minute), "")

		sim.SetMetadata(id, "events/maintenance/scheduled", `[{"Code": "instance-stop", "State": "completed"},
			{"Code": "instance-stop", "State": "active", "NotBefore": "01 Jan 2000 01:00:00 GMT", "NotAfter": "1 Jan 2000 03:00:00 GMT"}]`)
		expect(at(2).Add(10*time.Minute), stop)
		expect(at(3).Add(5*time.Second), "")
	})
}

func TestDrainingFollowsTheNotices(t *testing.T) {
	withDrainer(t, map[string]string{keys.Draining: "left from before a stop"}, func(t *testing.T, sim *awssim.Sim, id string, kube *fake.Clientset, self *Watcher) {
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
