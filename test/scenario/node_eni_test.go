package scenario

import (
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// hasCheckDisabled is a check of the source/destination check of each ENI.
func hasCheckDisabled(b *bed.Bed, n *bed.Node, want ...bool) func() error {
	return func() error {
		var disabled []bool
		for _, eni := range b.AWS.Instance(n.ID).ENIs {
			disabled = append(disabled, eni.NoSourceDestCheck)
		}
		return bed.Equal(disabled, want)
	}
}

func TestSourceDestCheckFollowsFlagAndLabel(t *testing.T) {
	b := nodeBed(t, "--eni-check-period=200ms", "--resync-period=1s")
	n := b.Launch("a")
	n.Attach(awssim.ENI{Subnet: b.VPC.Private[0].ID})
	n.Register()
	agent := n.StartAgent()
	b.Eventually("only the ENI with the pair has its check disabled", hasCheckDisabled(b, n, true, false))

	// Until a read has shown the agent's write, it takes the old value for a stale read.
	b.Eventually("the agent has read its write back", func() error {
		calls := b.AWS.Calls().Action("*NetworkInterfaceAttribute")
		return bed.Equal(calls[len(calls)-1].IsWrite(), false)
	})
	n.UpdateInstance(func(i *awssim.Instance) { i.ENIs[0].NoSourceDestCheck = false })
	b.Eventually("drift is repaired", hasCheckDisabled(b, n, true, false))
	b.Eventually("the repair is counted", func() error {
		return bed.Equal(agent.Metric("node_agent_drift_repaired_total", "kind=source_dest_check"), 1)
	})

	b.UpdateNode("a", bed.Labelled(keys.SourceDestCheck, "Enabled"))
	b.Eventually("the label overrides the flag", hasCheckDisabled(b, n, false, false))
	b.UpdateNode("a", bed.Labelled(keys.SourceDestCheck, "off"))
	b.AwaitWarning("a", keys.SourceDestCheck, `"off"`, "use disabled, enabled or unchanged")
	b.Consistently(time.Second, "there were three writes", func() error { return bed.Equal(len(b.AWS.Calls().Writes()), 3) })
}

func TestNoticeTakesTheNodeOutOfItsGroupsUntilItEnds(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{})
	n, other := b.AddNode("a"), b.AddPlainNode("b")
	group := b.CreateGroup("web")
	port := b.CreateService(bed.Service("web", bed.Annotations{keys.TargetGroups: group.ARN})).Spec.Ports[0].NodePort
	b.AwaitTargets(group, group.Targets(port, n, other)...)

	b.AWS.RecommendRebalance(n.ID) // which does not count unless asked for
	b.AWS.InterruptSpot(n.ID, "stop")
	noticed := time.Now()
	b.AwaitTargets(group, group.Targets(port, other)...)
	t.Logf("deregistered %s after the notice", b.AWS.Calls().Action("DeregisterTargets")[0].Time.Sub(noticed))
	b.Must(bed.Contains(b.GetNode("a").Annotations[keys.Draining], "spot interruption: stop at 20"))

	b.AWS.SetMetadata(n.ID, "spot/instance-action", "")
	b.AwaitTargets(group, group.Targets(port, n, other)...)
	b.Must(hasNodeAnnotation(b, "a", keys.Draining, "")())

	n.Agent.Stop()
	n.StartAgent("--drain-on-rebalance")
	b.Eventually("the recommendation counts", hasNodeAnnotation(b, "a", keys.Draining, "rebalance recommendation"))
}
