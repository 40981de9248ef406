package scenario

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

func runMainJob(b *bed.Bed, first, second *bed.Node) {
	b.T.Helper()
	b.CreateService(bed.Service("web", nil))
	b.RunPods("web", first)
	MainJob(&b.Cluster, "web", map[string]awssim.Instance{first.Name: first.Instance, second.Name: second.Instance})
	for _, agent := range b.Agents() {
		for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
			_, err := agent.Get(path)
			b.Must(err)
		}
	}
}

// watchesOnlyItsNode checks that an agent runs no cluster-wide informer.
func watchesOnlyItsNode(agent *bed.Agent) error {
	return bed.None(agent.Requests().Where(func(r bed.Request) bool {
		return r.Verb == "WATCH" && r.Selector != "metadata.name="+agent.Node.Name && !strings.Contains(r.Path, "/leases")
	}))
}

func TestMainJob(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{})
	first := b.AddNode("a")
	b.AwaitLeader()
	second := b.AddNode("b")
	runMainJob(b, first, second)

	b.Must(watchesOnlyItsNode(second.Agent))
	b.Must(bed.None(callsOf(second.Agent, b.AWS.Calls()).To(awssim.ELB)))
}

func TestMainJobWithSplitDeployment(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{Deployment: bed.Split})
	first, second := b.AddNode("a"), b.AddNode("b")
	leader := first.StartLeader()
	runMainJob(b, first, second)

	b.Must(bed.Equal(b.AwaitLeader().Name, leader.Name))
	for _, agent := range []*bed.Agent{first.Agent, second.Agent} {
		b.Must(watchesOnlyItsNode(agent))
		b.Must(bed.None(agent.Requests().Where(func(r bed.Request) bool { return strings.Contains(r.Path, "/leases") })))
		b.Must(bed.None(callsOf(agent, b.AWS.Calls()).To(awssim.ELB)))
	}
}

func TestNodeChangeCostsOneWritePerGroup(t *testing.T) {
	t.Parallel()
	// No resync falls within the count.
	s := newSite(t, bed.Options{Flags: []string{"--resync-period=24h"}})
	a := s.AddNode("a")
	s.bind(a)
	s.awaitHealthy("web")
	s.Eventually("the node's own calls are over", func() error { return bed.Equal(s.AWS.Instance(a.ID).ENIs[0].NoSourceDestCheck, true) })
	cost := func(change func()) map[string]int {
		s.Sleep(time.Second)
		s.AWS.ResetCalls()
		change()
		s.Sleep(time.Second)
		counts := s.AWS.Calls().Counts()
		delete(counts, "DescribeTargetHealth") // The groups are new, and so are read at growing intervals, whatever the nodes do.
		return counts
	}

	s.Must(bed.Equal(cost(func() { s.awaitMembers(a, s.AddPlainNode("b")) }), map[string]int{"DescribeInstances": 1, "RegisterTargets": 2}))
	s.Must(bed.Equal(cost(func() {
		s.DeleteNode("b")
		s.awaitMembers(a)
	}), map[string]int{"DeregisterTargets": 2}))
}

func TestIdleAgentsWriteNothingButTheLease(t *testing.T) {
	t.Parallel()
	s := newSite(t, quickResync())
	a, b := s.AddNode("a"), s.AddNode("b")
	s.bind(a, b)
	s.awaitHealthy("web")
	s.Sleep(resync) // for the last Events

	start := time.Now()
	s.AWS.ResetCalls()
	s.UpdateNodeStatus("a", func(n *corev1.Node) { n.Status.Conditions[0].LastHeartbeatTime = metav1.Now() })
	s.Eventually("each group has been read in three resyncs", func() error {
		return bed.Equal(len(s.AWS.Calls().Action("DescribeTargetHealth")) >= 2*3, true)
	})
	s.Must(bed.None(s.AWS.Calls().Writes()))
	s.Must(bed.None(s.Requests().Since(start).Writes()))
}

func TestNodeDeletedWhileNoAgentRanLeavesItsGroups(t *testing.T) {
	t.Parallel()
	s := newSite(t, bed.Options{})
	s.addForeignTarget()
	a, b := s.AddNode("a"), s.AddPlainNode("b")
	s.bind(a, b)

	a.Agent.Stop()
	s.DeleteNode("b")
	a.StartAgent()
	s.awaitMembers(a)
}
