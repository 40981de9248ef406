//go:build conformance

package conformance

import (
	"cmp"
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/dualstack-agent/node-agent/test/bed"
)

// Moto has no delegated prefixes, so both families come from cluster ranges.
func TestMotoPodRoutes(t *testing.T) {
	const ranges = "{10.244.0.0/16,fd00:10:244::/56}"
	a := newAccountWith(t, bed.Chart("nodeAddresses=manage,leader.split=true,podNetwork.cidrs="+ranges+",podNetwork.routes="+ranges))
	var tables []string
	for range 2 {
		tables = append(tables, *ok(a.ec2.CreateRouteTable(t.Context(), &ec2.CreateRouteTableInput{
			VpcId: &a.vpc, TagSpecifications: tagged(ec2types.ResourceTypeRouteTable, clusterTag, "owned"),
		})).RouteTable.RouteTableId)
	}
	await := func(owners map[string]*bed.Node) {
		t.Helper()
		want := map[string]string{}
		for share, node := range owners {
			want["10.244."+share+".0/24"] = node.ENIs[0].ID
			want[map[string]string{"0": "fd00:10:244::/64", "1": "fd00:10:244:1::/64"}[share]] = node.ENIs[0].ID
		}
		a.Eventually("both tables have the routes", func() error {
			return errors.Join(bed.Equal(a.routes(tables[0]), want), bed.Equal(a.routes(tables[1]), want))
		})
	}

	one := a.addNode("one", 0)
	leader := one.StartLeader()
	await(map[string]*bed.Node{"0": one})
	two := a.addNode("two", 1)
	await(map[string]*bed.Node{"0": one, "1": two})
	a.Must(bed.Equal(a.AwaitInitialized("two").Spec.PodCIDRs, []string{"10.244.1.0/24", "fd00:10:244:1::/64"}))

	// A new leader has only moto's answers to go by. It finds a route gone, and another instance under a name that it knows.
	leader.Stop()
	ok(a.ec2.DeleteRoute(t.Context(), &ec2.DeleteRouteInput{RouteTableId: &tables[0], DestinationCidrBlock: new("10.244.0.0/24")}))
	two.Agent.Stop()
	a.DeleteNode("two")
	two = a.addNode("two", 0)
	leader = one.StartLeader()
	await(map[string]*bed.Node{"0": one, "1": two})

	leader.Stop()
	one.StartLeader()
	a.staysQuiet(4 * resync)
	a.DeleteNode("two")
	await(map[string]*bed.Node{"0": one})
}

// routes returns those of a table that lead to an ENI.
func (a *account) routes(table string) map[string]string {
	routes := map[string]string{}
	for _, r := range ok(a.ec2.DescribeRouteTables(a.T.Context(), &ec2.DescribeRouteTablesInput{RouteTableIds: []string{table}})).RouteTables[0].Routes {
		if r.NetworkInterfaceId != nil {
			routes[cmp.Or(aws.ToString(r.DestinationCidrBlock), aws.ToString(r.DestinationIpv6CidrBlock))] = *r.NetworkInterfaceId
		}
	}
	return routes
}
