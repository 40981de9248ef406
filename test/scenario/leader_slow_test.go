//go:build slow

package scenario

import (
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

func TestSlowLeaderThatCannotReachAWSSitsOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, quickResync())
	a, b := s.twoCandidates()
	holder := s.LeaseHolder()

	mend := s.AWS.Inject(awssim.Fault{AccessKey: a.Agent.AccessKey, Fail: awssim.Expired})
	c := s.AddPlainNode("c")
	s.Consistently(110*time.Second, "the leader is patient", func() error { return bed.Equal(s.LeaseHolder(), holder) })
	s.AwaitLeader(a.Agent)
	gaveUp := time.Now()
	s.awaitMembers(a, b, c)

	mend()
	b.Agent.Stop()
	s.Consistently(45*time.Second-time.Since(gaveUp), "it sits out", func() error { return bed.Equal(s.LeaseHolder(), "") })
	s.DeleteNode("c")
	s.awaitMembers(a, b)
}

func TestSlowLeavingNodeGoesAMinuteAfterItsLocalPodIsReplaced(t *testing.T) {
	t.Parallel()
	s := newSite(t, bed.Options{}, bed.Local)
	a, b := s.AddNode("a"), s.AddPlainNode("b")
	s.RunPods("web", b)
	s.bind(a, b)
	client := s.startClient()

	s.UpdateNode("b", bed.Tainted(karpenterTaint))
	s.RunPods("web", a, b)
	s.Consistently(50*time.Second, "both nodes are members", func() error { return s.hasMembers(a, b) })
	s.awaitMembers(a)
	client.MustNotHaveFailed()
}
