package podnet

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// table is a route table that is tagged for the cluster, as last read and as our writes have left it.
type table struct {
	id     string
	routes map[netip.Prefix]hop
	// blocked holds the refusals that every write of one kind would get. They last until the next read.
	blocked map[writeKind]error
}

type writeKind struct {
	op     report.Op
	family v1.IPFamily
}

// hop is where a route leads. The zero value stands for no route.
type hop struct {
	// target is the ID of an ENI or of a gateway.
	target, instance string
	blackhole        bool
	// written is set while the hop is known from our own write, and not from a read.
	written settle.Write
}

// routeTables is what the router knows of a VPC's tables.
type routeTables struct {
	tagged []*table
	// bySubnet holds the ID of each subnet's table, with the main table's under "".
	bySubnet map[string]string
	readAt   time.Time
	// rereadAt is set if the last read disagreed with a write that had not settled.
	rereadAt time.Time
}

// read leaves ts as it was if it fails.
func (ts *routeTables) read(ctx context.Context, api *ec2.Client, cluster keys.Cluster) error {
	next := routeTables{bySubnet: map[string]string{}, readAt: time.Now()}
	tables, err := awsapi.ReadRouteTables(ctx, api, cluster.VPC)
	if err != nil {
		return err
	}
	for _, described := range tables.All {
		for _, a := range described.Associations {
			if aws.ToBool(a.Main) || a.SubnetId != nil {
				next.bySubnet[aws.ToString(a.SubnetId)] = aws.ToString(described.RouteTableId)
			}
		}
		if slices.Contains(keys.TaggedClusters(awsapi.EC2Tags(described.Tags)), cluster.Name) {
			next.tagged = append(next.tagged, tableOf(described))
		}
	}
	slices.SortFunc(next.tagged, func(a, b *table) int { return strings.Compare(a.id, b.id) })
	for _, t := range next.tagged {
		for to, h := range cmp.Or(ts.find(t.id), &table{}).routes {
			if h.written.ShownBy(next.readAt) {
				continue
			}
			if t.routes[to].target != h.target && h.written.Settled().After(next.rereadAt) {
				next.rereadAt = h.written.Settled()
			}
			t.routes[to] = h
		}
	}
	*ts = next
	return nil
}

func (ts *routeTables) find(id string) *table {
	if i := slices.IndexFunc(ts.tagged, func(t *table) bool { return t.id == id }); i >= 0 {
		return ts.tagged[i]
	}
	return nil
}

func tableOf(described ec2types.RouteTable) *table {
	t := &table{id: aws.ToString(described.RouteTableId), routes: map[netip.Prefix]hop{}, blocked: map[writeKind]error{}}
	for _, r := range described.Routes {
		to := awsapi.Prefix(cmp.Or(r.DestinationCidrBlock, r.DestinationIpv6CidrBlock))
		// A route that a gateway propagates yields to one of ours with the same destination.
		// https://docs.aws.amazon.com/vpc/latest/userguide/route-tables-priority.html
		if !to.IsValid() || r.Origin == ec2types.RouteOriginEnableVgwRoutePropagation {
			continue
		}
		target := cmp.Or(r.NetworkInterfaceId, r.InstanceId, r.GatewayId, r.NatGatewayId, r.TransitGatewayId, r.VpcPeeringConnectionId, new("another target"))
		t.routes[to] = hop{target: *target, instance: aws.ToString(r.InstanceId), blackhole: r.State == ec2types.RouteStateBlackhole}
	}
	return t
}

// write is one change of one route.
type write struct {
	op    report.Op
	table *table
	to    netip.Prefix
	// eni and node are empty for a deletion.
	eni  string
	node *node
}

// slot identifies a route, which has no ID.
type slot struct {
	table string
	to    netip.Prefix
}

func (w write) slot() slot      { return slot{w.table.id, w.to} }
func (w write) kind() writeKind { return writeKind{w.op, familyOf(w.to)} }

func (w write) change() report.Change {
	c := report.Change{Op: w.op, Resource: "route " + w.to.String() + " in " + w.table.id}
	if w.node != nil {
		c.Detail = "to " + w.eni + " of Node " + w.node.name
	}
	return c
}

// send names the ENI, since EC2 takes an instance as the target only if it has just one.
func (w write) send(ctx context.Context, api *ec2.Client) (err error) {
	var v4, v6 *string
	if w.to.Addr().Is4() {
		v4 = new(w.to.String())
	} else {
		v6 = new(w.to.String())
	}
	switch w.op {
	case report.Create:
		_, err = api.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: &w.table.id, DestinationCidrBlock: v4, DestinationIpv6CidrBlock: v6, NetworkInterfaceId: &w.eni})
	case report.Update:
		_, err = api.ReplaceRoute(ctx, &ec2.ReplaceRouteInput{RouteTableId: &w.table.id, DestinationCidrBlock: v4, DestinationIpv6CidrBlock: v6, NetworkInterfaceId: &w.eni})
	case report.Delete:
		_, err = api.DeleteRoute(ctx, &ec2.DeleteRouteInput{RouteTableId: &w.table.id, DestinationCidrBlock: v4, DestinationIpv6CidrBlock: v6})
		if awsapi.IsNotFound(err) {
			return nil
		}
	}
	return err
}

// refusal returns an error if err would meet every other write of its kind to the table too.
func (w write) refusal(err error) error {
	switch family := familyOf(w.to); {
	case awsapi.IsDenied(err):
		return report.Refuse("AccessDenied", "the leader may not %s routes in %s; attach the policy that `node-agent iam-policy --pod-routes RANGES` prints", w.op, w.table.id)
	case awsapi.HasCode(err, "RouteLimitExceeded"):
		count := 0
		for to, h := range w.table.routes {
			if familyOf(to) == family && h.target != "" {
				count++
			}
		}
		return report.Refuse("RouteTableFull", "route table %s is full, with %d %s routes; raise the quota \"Routes per route table\" from its default of 500 to at most 1,000, "+
			"or use --pod-cidrs prefix, which needs no routes", w.table.id, count, family)
	}
	return nil
}
