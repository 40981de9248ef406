package scenario

import (
	"errors"
	"net/netip"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/dualstack-agent/node-agent/internal/cli/doctor"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// The commands are given no flag for the pod network: they take the installed leader's.
func TestPodNetwork(t *testing.T) {
	t.Parallel()
	options := quickResync()
	options.Deployment = bed.Chart("nodeAddresses=manage,leader.split=true,podNetwork.cidrs={10.244.0.0/16/26,prefix},podNetwork.routes={10.244.0.0/16}")
	b := bed.New(t, options)
	table := b.VPC.TagRouteTables(b.VPC.Private[0])[0]
	n := b.Launch("a", bed.In(b.VPC.Private[0]))
	n.Register(func(node *corev1.Node) {
		node.Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")}
	})
	n.StartAgent()
	b.Eventually("the node's agent has done its part", func() error { return bed.Equal(b.GetNode("a").Spec.ProviderID, n.ProviderID()) })
	b.Consistently(time.Second, "the Node is tainted until it has its ranges", func() error { return bed.Equal(len(b.GetNode("a").Spec.Taints) > 0, true) })
	operate(b, 0, "plan", "+ IPv6 prefix of "+n.ENIs[0].ID, "~ Node a: podCIDRs 10.244.0.0/26, the new /80", "+ route 10.244.0.0/26 in "+table, "3 changes")

	leader := n.StartLeader()
	prefix := b.AwaitInitialized("a").Spec.PodCIDRs[1]
	b.Eventually("the ranges lead to the node", func() error {
		byRoute, routeErr := b.AWS.NextHop(b.VPC.Private[0].ID, netip.MustParseAddr("10.244.0.2"))
		byPrefix, prefixErr := b.AWS.NextHop(b.VPC.Private[0].ID, netip.MustParsePrefix(prefix).Addr().Next())
		return errors.Join(routeErr, prefixErr, bed.Equal([]string{byRoute, byPrefix}, []string{n.ID, n.ID}), bed.Equal(len(b.GetNode("a").Status.Conditions), 2))
	})
	operate(b, 0, "plan", "0 changes")
	operate(b, 0, "status", "No problems", "10.244.0.0/26,"+prefix, " available")
	report := diagnose(t, b, 0, "")
	report.has("rbac", doctor.LevelOK, "node-agent-leader")
	report.has("pod-network", doctor.LevelWarning, "maxPods to 61")
	report.has("pod-network", doctor.LevelWarning, "no security group rule", "10.244.0.0/16")

	leader.Stop()
	b.AWS.UpdateRouteTable(table, func(t *awssim.RouteTable) { t.Routes[netip.MustParsePrefix("10.244.0.0/26")] = "tgw-0123456789abcdef0" })
	b.AWS.Allow(b.VPC.NodeGroup, awssim.Permission{Protocol: "-1", CIDR: netip.MustParsePrefix("10.0.0.0/8")})
	n.StartLeader()
	b.AwaitWarning("a", "leads to tgw-")
	operate(b, 1, "plan", "problem: Node a: the route to its pod range")
	operate(b, 0, "status", "Node a: the route to its pod range", "unavailable: NoRouteCreated")
	report = diagnose(t, b, 1, "")
	report.has("pod-network", doctor.LevelProblem, "Node a", table, "delete that route")
	for _, f := range report.Findings {
		if bed.Contains(f.Message, "no security group rule") == nil {
			t.Errorf("although a rule admits the range: %+v", f)
		}
	}
}

func TestAdoptGivesTheStepsForRoutes(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{})
	n := b.AddPlainNode("a", func(node *corev1.Node) { node.Spec.PodCIDR = "10.244.0.0/24" })
	table := b.AWS.RouteTableOf(n.ENIs[0].Subnet)
	b.AWS.UpdateRouteTable(table, func(t *awssim.RouteTable) { t.Routes[netip.MustParsePrefix("10.244.0.0/24")] = n.ENIs[0].ID })
	operate(b, 0, "adopt", "routes to pods: a in "+table, "1. attach the policy", "2. give "+table+" the tag kubernetes.io/cluster/"+bed.ClusterName,
		"3. run the agent with --pod-routes", "4. give the CCM --configure-cloud-routes=false", "5. only then tag any other route table")

	b.AWS.UpdateRouteTable(table, func(t *awssim.RouteTable) { t.Tags = b.VPC.Tags() })
	operate(b, 0, "adopt", "2. run the agent with --pod-routes")
	operate(b, 0, "plan --pod-routes 10.244.0.0/16", "0 changes")
}
