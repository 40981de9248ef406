package scenario

import (
	"slices"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// twoCandidates adds a node whose agent leads, and one whose agent waits its turn.
func (s *site) twoCandidates() (leader, follower *bed.Node) {
	s.T.Helper()
	leader = s.AddNode("a")
	s.AwaitLeader()
	follower = s.AddNode("b")
	s.bind(leader, follower)
	return leader, follower
}

func TestLeaderHandsOverOnSIGTERM(t *testing.T) {
	t.Parallel()
	s := newSite(t, bed.Options{})
	a, b := s.twoCandidates()
	holder := s.LeaseHolder()
	s.AWS.ResetCalls()

	a.Agent.Stop()
	if s.LeaseHolder() == holder {
		t.Fatal("the leader ended without giving up the Lease")
	}
	s.AwaitLeader(a.Agent)
	s.Eventually("the new leader has read both groups", func() error {
		return bed.Equal(len(callsOf(b.Agent, s.AWS.Calls()).Action("DescribeTargetHealth")) >= 2, true)
	})
	s.Consistently(time.Second, "the new leader has nothing to write", func() error { return bed.None(s.AWS.Calls().To(awssim.ELB).Writes()) })
	s.awaitMembers(a, b, s.AddPlainNode("c"))
}

func TestLeaderHandsOverUnderARoleThatMayNotWatchTheLease(t *testing.T) {
	t.Parallel()
	s := newSite(t, bed.Options{ExpectRefusals: true, OwnAPIServer: true})
	roles := s.Kube.RbacV1().Roles(bed.AgentNamespace)
	role, err := roles.Get(t.Context(), "node-agent-leader", metav1.GetOptions{})
	s.Must(err)
	for i, rule := range role.Rules {
		role.Rules[i].Verbs = slices.DeleteFunc(rule.Verbs, func(verb string) bool { return verb == "watch" })
	}
	_, err = roles.Update(t.Context(), role, metav1.UpdateOptions{})
	s.Must(err)

	a, b := s.twoCandidates()
	b.Agent.AwaitLog("Polling the Lease")
	a.Agent.Stop()
	s.awaitMembers(a, b, s.AddPlainNode("c"))
	s.Must(bed.Equal(len(s.Requests().Where(func(r bed.Request) bool { return r.Refusal != "" })), 1))
}

func TestLeaderCutOffFromKubernetesStopsWriting(t *testing.T) {
	t.Parallel()
	s := newSite(t, quickResync())
	a, b := s.twoCandidates()

	reconnect := a.Agent.CutOff()
	s.AwaitLeader(a.Agent)
	s.AWS.ResetCalls()

	// By what the old leader last saw, this would be drift to repair.
	s.UpdateNode("b", bed.Labelled(corev1.LabelNodeExcludeBalancers, "true"))
	s.awaitMembers(a)
	s.keepsMembers(a)
	reconnect()
	s.Must(bed.None(callsOf(a.Agent, s.AWS.Calls()).To(awssim.ELB)))

	// It is still a candidate.
	b.Agent.Stop()
	s.awaitMembers(a, s.AddPlainNode("c"))
}

func TestLeaderFrozenPastItsLeaseDoesNoLastingHarm(t *testing.T) {
	t.Parallel()
	s := newSite(t, quickResync())
	s.addForeignTarget()
	a, b := s.twoCandidates()
	old := s.AddPlainNode("old")
	s.awaitMembers(a, b, old)
	s.RunPods("web", b)
	client := s.startClient()

	a.Agent.Signal(syscall.SIGSTOP)
	s.AwaitLeader(a.Agent)
	holder := s.LeaseHolder()
	s.DeleteNode("old")
	young := s.AddPlainNode("young")
	s.awaitMembers(a, b, young)

	// It wakes with old caches, overdue resyncs, and the belief that it leads.
	a.Agent.Signal(syscall.SIGCONT)
	s.Eventually("the old leader has stepped down", func() error { return bed.Equal(a.Agent.Metric("node_agent_leader"), 0) })
	s.awaitMembers(a, b, young)
	s.AWS.ResetCalls()
	s.keepsMembers(a, b, young)
	s.Must(bed.None(callsOf(a.Agent, s.AWS.Calls()).To(awssim.ELB)))
	s.Must(bed.Equal(s.LeaseHolder(), holder))

	// The records still explain the node that came meanwhile.
	b.Agent.Stop()
	s.DeleteNode("young")
	s.awaitMembers(a, b)
	client.MustNotHaveFailed()
}

func TestDamagedRecordsAreReportedAndRebuilt(t *testing.T) {
	t.Parallel()
	s := newSite(t, quickResync())
	s.addForeignTarget()
	a := s.AddNode("a")
	s.RunPods("web", a)
	s.bind(a)
	client := s.startClient()

	records := s.Kube.CoreV1().ConfigMaps(bed.AgentNamespace)
	remove := func(name string) { s.Must(records.Delete(t.Context(), name, metav1.DeleteOptions{})) }
	corrupt := func(name string) {
		record, err := records.Get(t.Context(), name, metav1.GetOptions{})
		s.Must(err)
		for key, value := range record.Data {
			record.Data[key] = value[:len(value)/2]
		}
		for key, value := range record.BinaryData {
			record.BinaryData[key] = value[:len(value)/2]
		}
		_, err = records.Update(t.Context(), record, metav1.UpdateOptions{})
		s.Must(err)
	}
	names := []string{keys.NodeRecords, keys.BindingRecords}

	for _, c := range []struct {
		node       string
		damage     func(name string)
		whileAlive bool
	}{
		{"deleted-under-the-leader", remove, true},
		{"corrupted-under-the-leader", corrupt, true},
		{"deleted-between-leaders", remove, false},
		{"corrupted-between-leaders", corrupt, false},
	} {
		t.Log(c.node)
		witness := s.AddPlainNode(c.node)
		s.awaitMembers(a, witness)
		reports := map[string]int{}
		if !c.whileAlive {
			a.Agent.Stop()
		}
		for _, name := range names {
			reports[name] = len(s.Warnings(name))
			c.damage(name)
		}
		if !c.whileAlive {
			a.StartAgent()
		}
		for _, name := range names {
			s.Eventually("the damage to "+name+" is reported", func() error { return bed.Equal(len(s.Warnings(name)) > reports[name], true) })
		}
		s.keepsMembers(a, witness)

		// Only whole records let the next leader remove a node that it never saw.
		a.Agent.Stop()
		s.DeleteNode(c.node)
		a.StartAgent()
		s.awaitMembers(a)
	}
	client.MustNotHaveFailed()
}
