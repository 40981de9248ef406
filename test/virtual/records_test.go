package virtual_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/election"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func (s site) setRecords(name string, data map[string]string) {
	s.T.Helper()
	api := s.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	_ = api.Delete(s.T.Context(), name, metav1.DeleteOptions{}) // it may not be there
	if data != nil {
		if _, err := api.Create(s.T.Context(), &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}, metav1.CreateOptions{}); err != nil {
			s.T.Fatal(err)
		}
	}
}

// Every later release must pass this test as it stands.
func TestRecordsOfFormat1AreRead(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		g, gone := s.addGroup("web-v4"), s.VPC.AddNode(0)
		_, resource, _ := strings.Cut(g.ARN, "targetgroup/")
		s.AWS.SetAttributes(g.ARN, awssim.Attributes{"deregistration_delay.timeout_seconds": "30"})
		s.AWS.Register(g.ARN, awssim.Target{ID: gone.IPv4().String(), Port: 31000}, s.target("web-v4", "a", 30999), awssim.Target{ID: "10.0.64.200", Port: 31000})
		s.UpdateNode("a", func(n *v1.Node) { n.Status.Conditions = nil })
		s.bind("web", []string{"web-v4"})
		fill := strings.NewReplacer("ARN", g.ARN, "UID", string(s.Service("web").UID), "VPC", s.VPC.VPC,
			"A_ID", s.Instance("a").ID, "A_IP", s.Instance("a").IPv4().String(), "GONE_ID", gone.ID, "GONE_IP", gone.IPv4().String()).Replace
		s.setRecords(keys.ClusterRecords, map[string]string{"format_version": "1", "cluster": fill(`{"name":"prod","vpc":"VPC"}`)})
		s.setRecords(keys.NodeRecords, map[string]string{
			"format_version": "1",
			"a":              fill(`{"id":"A_ID","ips":["A_IP"],"az":"eu-west-1a","ready":true,"former":["10.0.64.200"]}`),
			"gone":           fill(`{"id":"GONE_ID","terminated":true,"former":["GONE_IP"]}`),
		})
		s.setRecords(keys.BindingRecords, map[string]string{
			"format_version": "1",
			strings.ReplaceAll(resource, "/", "."): fill(`{"namespace":"default","service":"web","uid":"UID","group":{"arn":"ARN","type":"node-ip","family":"ipv4"},
				"port":{"name":"http","number":80,"protocol":"TCP"},"nodePort":31000,"formerPorts":[30999],"prefilled":true,
				"found":{"deregistration_delay.timeout_seconds":"45"}}`),
		})
		s.Start()
		s.expect(time.Second, "web-v4", "a b c")
		s.Annotate("web", keys.TargetGroups, "")
		s.expectLetGo()
		s.expect(0, "web-v4", "a b c")
		if got := s.AWS.TargetGroup(g.ARN).Attributes["deregistration_delay.timeout_seconds"]; got != "45" {
			t.Errorf("the attribute went back to %s", got)
		}
	})
}

func TestRecordsOfALaterFormatAreLeftAlone(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.bind("web", []string{"web"})
		s.setRecords(keys.NodeRecords, map[string]string{"format_version": "2"})
		s.Start()
		s.Sleep(time.Second)
		if leading, err := s.Leading(); leading || !strings.Contains(err.Error(), "format 2") {
			t.Errorf("leading: %t, %v", leading, err)
		}
		s.expectNoAWSWrite()
	})
}

func TestLostRecordsAreReportedAndRebuilt(t *testing.T) {
	t.Parallel()
	for _, table := range []string{keys.NodeRecords, keys.BindingRecords} {
		for _, how := range []string{"deleted", "corrupted", "deleted between leaders", "corrupted between leaders"} {
			t.Run(table+" "+how, func(t *testing.T) {
				onSite(t, func(s site) {
					s.serve()
					foreign := awssim.Target{ID: s.VPC.AddNode(0).ID, Port: 31000}
					s.AWS.Register("web", foreign)
					var data map[string]string
					want := len(s.records(table))
					if strings.HasPrefix(how, "corrupted") {
						data = s.records(table)
						for key := range data {
							data[key] = `{"id":`
						}
					}
					if s.setRecords(table, data); strings.HasSuffix(how, "leaders") {
						s.Start()
					}
					s.Sleep(3 * time.Minute)
					s.expectWarning(table, "RecordsDamaged")
					if got := s.records(table); len(got) != want || got["format_version"] != "1" {
						t.Errorf("records: %v", got)
					}
					s.Stop()
					s.DeleteNode("a")
					s.Start()
					s.expect(time.Second, "web", "b c", foreign)
				})
			})
		}
	}
}

func TestNothingIsRegisteredBeforeItIsRecorded(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve()
		s.FailKube(func(k8stesting.Action) error { return errors.New("etcd is down") })
		s.AddNode("d")
		s.DeleteNode("a")
		s.expectAfter(time.Minute, "web", "b c")
		s.FailKube(nil)
		s.expect(time.Minute, "web", "b c d")
		s.Sleep(time.Minute)
		if _, kept := s.records(keys.NodeRecords)["a"]; kept {
			t.Error("the deleted Node was not pruned")
		}
	})
}

func TestDriftIsRepairedAndStaleReadsAreNot(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve()
		s.AWS.Inject(awssim.Fault{Action: "DescribeTargetHealth", Stale: 20 * time.Second})
		for range 12 { // some of these fall just before a read
			s.AWS.ResetCalls()
			s.UpdateNode("a", excluded)
			s.Sleep(35 * time.Second)
			s.UpdateNode("a", func(n *v1.Node) { clear(n.Labels) })
			s.Sleep(35 * time.Second)
			if writes := s.AWS.Calls().Writes(); len(writes) != 2 {
				t.Fatalf("want two writes:\n%s", writes)
			}
		}
		s.AWS.ClearFaults()
		s.AWS.Deregister("web", s.targets("web", "a b")...)
		s.expect(time.Minute+moment, "web", "a b c")
		if got := s.Metric("node_agent_drift_repaired_total"); got != 2 {
			t.Errorf("%v repairs were counted", got)
		}
	})
}

func TestALeaderWithoutAWSGivesUpAfterTwoMinutes(t *testing.T) {
	t.Parallel()
	onSite(t, func(s site) {
		s.serve()
		s.AWS.Inject(awssim.Fault{Fail: awssim.Expired})
		s.AddNode("d")
		s.Sleep(115 * time.Second)
		if leading, err := s.Leading(); !leading {
			t.Fatal(err)
		}
		s.Sleep(15 * time.Second)
		if _, err := s.Leading(); !errors.Is(err, election.ErrUnfit) {
			t.Errorf("the leader ended with %v", err)
		}
		s.expect(0, "web", "a b c")
	})
}
