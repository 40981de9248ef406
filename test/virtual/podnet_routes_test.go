package virtual_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/cli/iam"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

const gateway = "tgw-0123456789abcdef0"

func TestAJoinCostsOneWriteForEachTableAndRange(t *testing.T) {
	t.Parallel()
	onNetSite(t, bothRanges, bothRanges, func(s netSite) {
		a := s.join("a")
		s.Start()
		s.Sleep(10 * time.Second)
		s.AWS.ResetCalls()
		b := s.RegisterNode("b", s.launch(func(i *awssim.Instance) { i.ENIs = append(i.ENIs, awssim.ENI{Subnet: i.ENIs[0].Subnet}) }))
		s.Sleep(10 * time.Second)
		s.equal("calls", s.AWS.Calls().Action("*Route*").Counts(), map[string]int{"CreateRoute": 4})
		s.wantRoutes(routeMap{"10.244.0.0/24": eniOf(a), "fd00:10:244::/64": eniOf(a), "10.244.1.0/24": eniOf(b), "fd00:10:244:1::/64": eniOf(b)})
		s.equal("an untagged table", s.routes(s.AWS.RouteTableOf(s.VPC.Public[1].ID)), routeMap{})
		s.equal("condition", s.unavailable("b"), networkUp)
		s.quiet()

		s.DeleteNode("b")
		s.Sleep(moment)
		s.wantRoutes(routeMap{"10.244.0.0/24": eniOf(a), "fd00:10:244::/64": eniOf(a)})
		s.Stop()
		s.DeleteNode("a")
		s.Start()
		s.Sleep(3 * time.Minute)
		s.wantRoutes(routeMap{})
		s.equal("records", s.records(keys.PodRouteRecords), map[string]string{"format_version": "1"})
		s.equal("Warnings", slices.Concat(s.Warnings("a"), s.Warnings("b"), s.Warnings(keys.Component)), []string(nil))
	})
}

func TestADelegatedPrefixNeedsNoRoute(t *testing.T) {
	t.Parallel()
	onNetSite(t, podsV4+",prefix", podsV4, func(s netSite) {
		s.Start()
		a := s.join("a")
		s.Sleep(time.Second)
		s.wantRoutes(routeMap{"10.244.0.0/24": eniOf(a)})
		s.equal("Warnings", s.Warnings("a"), []string(nil))
	})
}

func TestRouteDriftAndBlackholesAreRepaired(t *testing.T) {
	t.Parallel()
	onNetSite(t, "", podsV4, func(s netSite) {
		a, b, dead := s.join("a", "10.244.0.0/24"), s.join("b", "10.244.1.0/24"), s.launch()
		s.AWS.Terminate(dead.ID)
		s.Start()
		s.Sleep(2 * time.Minute)
		for range 4 { // A route is never left alone as contested.
			s.setRoute(s.tables[0], "10.244.0.0/24", "")
			s.setRoute(s.tables[1], "10.244.1.0/24", eniOf(dead))
			s.Sleep(time.Minute)
			s.wantRoutes(routeMap{"10.244.0.0/24": eniOf(a), "10.244.1.0/24": eniOf(b)})
			s.Sleep(time.Minute)
		}
		s.equal("repairs", s.Metric("node_agent_drift_repaired_total"), 8.0)
		s.equal("condition", s.unavailable("a"), networkUp)

		s.AWS.UpdateInstance(a.ID, func(i *awssim.Instance) { i.State = ec2types.InstanceStateNameStopped })
		s.AWS.Terminate(b.ID)
		s.Sleep(time.Minute)
		s.wantRoutes(routeMap{"10.244.0.0/24": eniOf(a)})
		s.AWS.ResetCalls()
		s.Sleep(5 * time.Minute)
		s.AWS.UpdateInstance(a.ID, func(i *awssim.Instance) { i.State = ec2types.InstanceStateNameRunning })
		s.noWritesFor(time.Minute)
		s.equal("conditions", []string{s.unavailable("a"), s.unavailable("b")}, []string{networkUp, networkDown})

		s.setRoute(s.tables[0], "10.244.0.0/24", eniOf(dead))
		s.DeleteNode("a") // before any resync has seen that
		s.Sleep(moment)
		s.wantRoutes(routeMap{})
	})
}

func TestForeignRoutesAreLeft(t *testing.T) {
	t.Parallel()
	onNetSite(t, "", podsV4, func(s netSite) {
		s.tables = s.tables[:1]
		s.join("a", "10.244.0.0/24")
		s.join("b", "10.244.1.0/24")
		foreign := routeMap{podsV4: gateway, "10.244.9.0/24": eniOf(s.launch()), "192.168.0.0/24": "eni-gone"}
		for to, target := range foreign {
			s.setRoute(s.tables[0], to, target)
		}
		s.Start()
		s.Sleep(90 * time.Second)

		foreign["10.244.0.0/24"], foreign["10.244.1.0/24"] = gateway, gateway
		s.setRoute(s.tables[0], "10.244.0.0/24", gateway)
		s.setRoute(s.tables[0], "10.244.1.0/24", gateway)
		s.DeleteNode("b") // before any resync has seen that
		s.join("outside", "192.168.0.0/24")
		s.join("wider", "10.0.0.0/8")
		s.Sleep(10 * time.Minute)
		s.wantRoutes(foreign)
		s.warned("a", "RouteConflict", s.tables[0], gateway)
		s.equal("condition", s.unavailable("a"), networkDown)
		s.warned("outside", "PodRangeNotRouted")
		s.warned("wider", "PodRangeNotRouted")
		s.warned(keys.Component, "StrayRoute", "10.244.9.0/24")

		s.setRoute(s.tables[0], "10.244.0.0/24", "")
		s.Sleep(time.Minute)
		s.equal("condition once the route has gone", s.unavailable("a"), networkUp)
	})
}

func TestANodeCannotTakeAnothersRoute(t *testing.T) {
	t.Parallel()
	onNetSite(t, "", podsV4, func(s netSite) {
		s.join("older")
		a := s.join("a", "10.244.0.0/24")
		s.Start()
		s.Sleep(2 * time.Minute)
		s.UpdateNode("older", func(n *v1.Node) { n.Spec.PodCIDRs = []string{"10.244.0.0/24"} })
		s.join("part", "10.244.0.128/25")
		s.Start()
		s.Sleep(5 * time.Minute)
		s.wantRoutes(routeMap{"10.244.0.0/24": eniOf(a)})
		s.equal("conditions", []string{s.unavailable("a"), s.unavailable("older"), s.unavailable("part")}, []string{networkUp, networkDown, networkDown})
	})
}

func TestARangeThatIsReusedAtOnceMoves(t *testing.T) {
	t.Parallel()
	onNetSite(t, "", podsV4, func(s netSite) {
		s.join("a", "10.244.0.0/24")
		s.Start()
		s.Sleep(2 * time.Minute)
		s.Stop()
		s.DeleteNode("a")
		b := s.join("b", "10.244.0.0/24")
		s.AWS.ResetCalls()
		s.Start()
		s.Sleep(time.Second)
		s.wantRoutes(routeMap{"10.244.0.0/24": eniOf(b)})
		s.equal("writes", s.AWS.Calls().Writes().Counts(), map[string]int{"ReplaceRoute": 2})
	})
}

func TestTheCCMsRoutesAreAdoptedWithNoWrite(t *testing.T) {
	t.Parallel()
	onNetSite(t, "", podsV4, func(s netSite) {
		a := s.join("a", "10.244.0.0/24")
		s.UpdateNode("a", func(n *v1.Node) {
			virtual.SetCondition(n, v1.NodeCondition{Type: v1.NodeNetworkUnavailable, Status: v1.ConditionFalse, Reason: "RouteCreated", Message: "the CCM's"})
		})
		for _, table := range s.tables {
			s.setRoute(table, "10.244.0.0/24", eniOf(a))
		}
		s.Start()
		s.noWritesFor(10 * time.Minute)
		s.equal("a Node was written", slices.Contains(s.KubeWrites(), "patch nodes"), false)
		s.DeleteNode("a")
		s.Sleep(moment)
		s.wantRoutes(routeMap{})
	})
}

func TestAFullTableStopsNoOther(t *testing.T) {
	t.Parallel()
	onNetSite(t, bothRanges, bothRanges, func(s netSite) {
		s.AWS.Configure(func(o *awssim.Options) { o.Quotas.RoutesPerTable = 4 })
		s.setRoute(s.tables[0], "192.168.0.0/24", gateway)
		s.join("a")
		s.Start()
		s.Sleep(2 * time.Minute)
		s.join("b")
		s.Sleep(10 * time.Minute)
		s.warned("b", "RouteTableFull", s.tables[0], "4 IPv4 routes", "Routes per route table", "--pod-cidrs prefix")
		s.equal("routes", []int{len(s.routes(s.tables[0])), len(s.routes(s.tables[1]))}, []int{4, 4})
		s.equal("conditions", []string{s.unavailable("a"), s.unavailable("b")}, []string{networkUp, networkDown})
		outcome, err := controller.PreviewPodNetwork(s.T.Context(), s.LeaderConfig(s.T.Context()))
		s.must(outcome, err)
		s.equal("a preview knows", strings.Contains(fmt.Sprint(outcome.Problems), "Node b: route table "+s.tables[0]+" is full"), true)

		s.DeleteNode("a")
		s.Sleep(moment)
		s.equal("condition once there is room", s.unavailable("b"), networkUp)
	})
}

func TestNetworkUnavailableOfACNIStays(t *testing.T) {
	t.Parallel()
	onNetSite(t, "", podsV4, func(s netSite) {
		set := func(status v1.ConditionStatus, reason string) {
			s.UpdateNode("a", func(n *v1.Node) {
				virtual.SetCondition(n, v1.NodeCondition{Type: v1.NodeNetworkUnavailable, Status: status, Reason: reason})
			})
			s.Sleep(5 * time.Minute)
		}
		s.join("a", "10.244.0.0/24")
		s.Start()
		set(v1.ConditionTrue, "CalicoIsDown")
		s.equal("condition", s.unavailable("a"), "True CalicoIsDown")
		s.setRoute(s.tables[0], "10.244.0.0/24", gateway)
		s.Sleep(2 * time.Minute)
		s.equal("condition without a route", s.unavailable("a"), "True CalicoIsDown")
		set(v1.ConditionFalse, "CalicoIsUp")
		s.equal("condition that hides the lack of a route", s.unavailable("a"), networkDown)
		s.setRoute(s.tables[0], "10.244.0.0/24", "")
		s.Sleep(2 * time.Minute)
		set(v1.ConditionFalse, "CalicoIsUp")
		s.equal("condition that is true", s.unavailable("a"), "False CalicoIsUp")
	})
}

// Tainting every Node would be far worse than what these faults do.
func TestWorkingNodesStayAvailable(t *testing.T) {
	t.Parallel()
	onNetSite(t, podsV4, podsV4, func(s netSite) {
		for i := range 80 {
			s.RegisterNode(fmt.Sprint("n", i), s.launch())
		}
		s.Start()
		s.Sleep(2 * time.Minute)
		s.KubeWrites()
		third := s.VPC.TagRouteTables(s.VPC.Public[1])[0]
		s.Sleep(2 * time.Minute)
		s.equal("routes of a table that is tagged later", len(s.routes(third)), 80)

		for _, action := range []string{"DescribeInstances", "DescribeRouteTables"} {
			remove := s.AWS.Inject(awssim.Fault{Action: action, Fail: awssim.Internal})
			s.Start()
			s.Sleep(90 * time.Second)
			remove()
		}
		for _, table := range append(s.tables, third) {
			s.AWS.UpdateRouteTable(table, func(t *awssim.RouteTable) { t.Tags = nil })
		}
		s.Sleep(5 * time.Minute)
		s.equal("a Node was written", slices.Contains(s.KubeWrites(), "patch nodes"), false)
		s.warned(keys.Component, "NoRouteTable", "kubernetes.io/cluster/prod")
		s.join("new")
		s.equal("condition of a new Node", s.unavailable("new"), networkDown)
	})
}

func TestRouteWarnings(t *testing.T) {
	t.Parallel()
	onNetSite(t, "", bothRanges+",2001:db8::/48", func(s netSite) {
		private := s.AWS.AddRouteTable(awssim.RouteTable{VPC: s.VPC.VPC, Subnets: []string{s.VPC.Private[0].ID}})
		a := s.AddNode("a", func(n *v1.Node) { n.Spec.PodCIDRs = []string{"10.244.0.0/24", "fd00:10:244::/64"} })
		slow := s.AddNode("slow", func(n *v1.Node) { n.Spec.PodCIDRs = []string{"10.244.1.0/24"} })
		s.Start()
		s.Sleep(10 * time.Second)
		s.AWS.UpdateInstance(slow.ID, func(i *awssim.Instance) { i.ENIs[0].NoSourceDestCheck = true })
		s.Sleep(10 * time.Minute)
		s.expectWarning("a", "SourceDestCheckOn", eniOf(a), "--source-dest-check disabled")
		s.equal("Warnings of a node whose agent turned the check off", s.Warnings("slow"), []string(nil))
		s.warned(keys.Component, "RouteTableNotTagged", private)
		s.warned(keys.Component, "PodRangeOverlaps", "--pod-routes: 2001:db8::/48")
		s.equal("routes of the other ranges", len(s.routes(s.tables[0])), 3)
	})
}

func TestRoutesUnderTheOldPolicy(t *testing.T) {
	t.Parallel()
	onNetSite(t, "", podsV4, func(s netSite) {
		s.ExpectDenials = true
		s.EditPolicy = func(o *iam.Options) { o.Features = []iam.Feature{iam.BoundGroups} }
		s.join("a", "10.244.0.0/24")
		s.Start()
		s.Sleep(10 * time.Minute)
		s.warned("a", "AccessDenied", "iam-policy --pod-routes")
		s.equal("leading", isLeading(s), true)
	})
}

func TestPodNetworkPreview(t *testing.T) {
	t.Parallel()
	onNetSite(t, podsV4+",prefix", podsV4, func(s netSite) {
		eni := eniOf(s.join("a"))
		preview := func() (lines []string) {
			overview, err := controller.Preview(s.T.Context(), s.LeaderConfig(s.T.Context()), nil)
			s.must(overview, err)
			s.equal("findings", len(overview.PodNetwork.Problems)+len(overview.PodNetwork.Warnings), 0)
			for _, c := range overview.PodNetwork.Changes {
				lines = append(lines, fmt.Sprint(c.Op, " ", c.Resource, ": ", c.Detail))
			}
			return lines
		}
		s.equal("plan", preview(), []string{
			"create IPv6 prefix of " + eni + ": for Node a",
			"update Node a: podCIDRs 10.244.0.0/24, the new /80",
			"create route 10.244.0.0/24 in " + s.tables[0] + ": to " + eni + " of Node a",
			"create route 10.244.0.0/24 in " + s.tables[1] + ": to " + eni + " of Node a",
		})
		s.expectNoAWSWrite()
		s.equal("writes to Kubernetes", s.KubeWrites(), []string(nil))
		s.Start()
		s.Sleep(time.Second)
		s.equal("plan afterwards", preview(), []string(nil))
	})
}
