//go:build peers

package live

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodeutil "k8s.io/component-helpers/node/util"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// TestTakeOverRoutes follows the steps in docs/pod-network.md.
func TestTakeOverRoutes(t *testing.T) {
	const pods = "10.244.0.0/16"
	b := bed.New(t, bed.Options{
		Deployment: bed.Chart("nodeAddresses=observe,sourceDestCheck=unchanged,podNetwork.routes={" + pods + "}"), Flags: []string{"--resync-period=2s"},
	})
	tables, want := b.VPC.TagRouteTables(b.VPC.Private[0]), map[netip.Prefix]string{}
	awaitRoutes := func() {
		t.Helper()
		for _, table := range tables {
			b.Eventually(table+" has the routes", func() error { return bed.Equal(b.AWS.RouteTable(table).Routes, want) })
		}
	}
	join := func(name string) *bed.Node {
		t.Helper()
		share := fmt.Sprintf("10.244.%d.0/24", len(want))
		n := b.AddPlainNode(name, func(node *corev1.Node) { node.Spec.PodCIDR = share })
		want[netip.MustParsePrefix(share)] = n.ENIs[0].ID
		awaitRoutes()
		b.Eventually(name+" has its network", func() error {
			_, c := nodeutil.GetNodeCondition(&b.GetNode(name).Status, corev1.NodeNetworkUnavailable)
			return bed.Equal(c != nil && c.Status == corev1.ConditionFalse, true)
		})
		return n
	}
	ccm := b.StartCCM(*ccmBinary, nil,
		"--controllers=route", "--configure-cloud-routes=true", "--allocate-node-cidrs=true", "--cluster-cidr="+pods, "--route-reconciliation-period=1s")
	a := join("a")
	join("b")

	b.AWS.ResetCalls()
	agent := a.StartAgent()
	b.Eventually("the agent has read the tables thrice", func() error {
		return bed.Equal(len(b.AWS.Calls().Action("DescribeRouteTables").Where(func(c awssim.Call) bool { return c.AccessKey == agent.AccessKey })) >= 3, true)
	})
	b.Must(bed.None(b.AWS.Calls().Writes()))

	// While both route, either may be first, and neither undoes the other's work.
	join("c")
	b.Sleep(3 * time.Second)
	b.AWS.ResetCalls()
	b.Consistently(4*time.Second, "nothing is written", func() error { return bed.None(b.AWS.Calls().Writes()) })

	ccm.Kill()
	tables = append(tables, b.VPC.TagRouteTables(b.VPC.Public[0])...)
	join("d")
	b.DeleteNode("b")
	delete(want, netip.MustParsePrefix("10.244.1.0/24"))
	awaitRoutes()
}
