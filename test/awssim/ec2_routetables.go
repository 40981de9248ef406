package awssim

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// RouteTable is a VPC's route table. Each VPC has a main one, and each public subnet one of its own.
type RouteTable struct {
	ID, VPC string
	// Subnets are those associated with it. The main table serves all others.
	Subnets []string
	Tags    Tags
	// Routes maps a destination to the ID of an ENI or a transit gateway. It leaves out
	// the local and default routes. A route to an ENI without a running instance is a blackhole.
	Routes map[netip.Prefix]string
}

func (t RouteTable) clone() RouteTable {
	routes := map[netip.Prefix]string{}
	maps.Copy(routes, t.Routes)
	t.Subnets, t.Tags, t.Routes = slices.Clone(t.Subnets), t.Tags.clone(), routes
	return t
}

// AddRouteTable adds a table for private subnets, and returns its ID.
func (s *Sim) AddRouteTable(t RouteTable) string {
	w, done := s.write()
	defer done()
	t.ID, t.VPC = cmp.Or(t.ID, w.ec2ID("rtb")), get(w.vpcs, t.VPC).ID
	w.routeTables[t.ID] = t.clone()
	return t.ID
}

// RouteTable returns a table as it is now.
func (s *Sim) RouteTable(id string) RouteTable {
	w, done := s.read()
	defer done()
	return get(w.allRouteTables(), id).clone()
}

// RouteTableOf returns the ID of the table that a subnet uses.
func (s *Sim) RouteTableOf(subnet string) string {
	w, done := s.read()
	defer done()
	return w.routeTableOf(subnet).ID
}

// UpdateRouteTable changes a table's tags or routes.
func (s *Sim) UpdateRouteTable(id string, change func(*RouteTable)) {
	w, done := s.write()
	defer done()
	t := get(w.allRouteTables(), id).clone()
	change(&t)
	w.routeTables[id] = t
}

// TagRouteTables gives the cluster's tag to the tables of subnets, and returns their IDs.
func (c *Cluster) TagRouteTables(subnets ...Subnet) []string {
	ids := convert(subnets, func(s Subnet) string { return c.sim.RouteTableOf(s.ID) })
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	for _, id := range ids {
		c.sim.UpdateRouteTable(id, func(t *RouteTable) { t.Tags = c.Tags() })
	}
	return ids
}

// allRouteTables adds to the stored tables those that VPCs and public subnets imply.
func (w *world) allRouteTables() map[string]RouteTable {
	tables := map[string]RouteTable{}
	for _, v := range w.vpcs {
		tables[idFor("rtb", v.ID)] = RouteTable{ID: idFor("rtb", v.ID), VPC: v.ID}
	}
	for _, s := range w.subnets {
		if s.Public {
			tables[idFor("rtb", s.ID)] = RouteTable{ID: idFor("rtb", s.ID), VPC: s.VPC, Subnets: []string{s.ID}}
		}
	}
	maps.Copy(tables, w.routeTables)
	return tables
}

func (w *world) routeTableOf(subnet string) RouteTable {
	tables := w.allRouteTables()
	for _, t := range tables {
		if slices.Contains(t.Subnets, subnet) {
			return t
		}
	}
	return tables[idFor("rtb", get(w.subnets, subnet).VPC)]
}

func (t RouteTable) isMain() bool { return t.ID == idFor("rtb", t.VPC) }

// builtInRoutes are a table's default and local routes.
func (w *world) builtInRoutes(t RouteTable) []types.Route {
	routes := []types.Route{route(everywhere(IPv4), types.Route{NatGatewayId: new(idFor("nat", t.VPC))})}
	if s := w.subnets[first(t.Subnets)]; s.Public {
		gateway := types.Route{GatewayId: new(idFor("igw", s.VPC))}
		egressOnly := types.Route{EgressOnlyInternetGatewayId: new(idFor("eigw", s.VPC))}
		routes = []types.Route{route(everywhere(IPv4), gateway), route(everywhere(IPv6), choose(s.EgressOnlyIPv6, egressOnly, gateway))}
	}
	for _, cidr := range w.vpcs[t.VPC].CIDRs {
		routes = append(routes, route(cidr, types.Route{GatewayId: new("local")}))
	}
	return routes
}

func route(to netip.Prefix, via types.Route) types.Route {
	via.State = cmp.Or(via.State, types.RouteStateActive)
	*choose(to.Addr().Is4(), &via.DestinationCidrBlock, &via.DestinationIpv6CidrBlock) = new(to.String())
	return via
}

func (w *world) routeTableOnWire(t RouteTable) types.RouteTable {
	out := types.RouteTable{RouteTableId: &t.ID, VpcId: &t.VPC, OwnerId: new(Account), Tags: t.Tags.forEC2(), Routes: w.builtInRoutes(t)}
	if t.isMain() {
		out.Associations = []types.RouteTableAssociation{{RouteTableId: &t.ID, Main: new(true)}}
	}
	for _, subnet := range t.Subnets {
		out.Associations = append(out.Associations, types.RouteTableAssociation{RouteTableId: &t.ID, Main: new(false), SubnetId: &subnet})
	}
	for _, to := range slices.SortedFunc(maps.Keys(t.Routes), netip.Prefix.Compare) {
		target := t.Routes[to]
		via := types.Route{Origin: types.RouteOriginCreateRoute, TransitGatewayId: &target}
		if i := w.instances[w.eniOwners[target]]; strings.HasPrefix(target, "eni-") {
			via = types.Route{Origin: via.Origin, NetworkInterfaceId: &target, InstanceId: optional(i.ID)}
			via.State = choose(i.State == types.InstanceStateNameRunning, types.RouteStateActive, types.RouteStateBlackhole)
		}
		out.Routes = append(out.Routes, route(to, via))
	}
	return out
}

func (w *world) describeRouteTables(in *ec2.DescribeRouteTablesInput) (*ec2.DescribeRouteTablesOutput, error) {
	list := ec2List{in.RouteTableIds, in.Filters, in.NextToken, in.MaxResults, "InvalidRouteTableID.NotFound"}
	page, next, err := describe(w, list, w.allRouteTables(), func(t RouteTable) facts {
		return facts{
			"route-table-id": {t.ID}, "vpc-id": {t.VPC}, "association.main": {strconv.FormatBool(t.isMain())}, "association.subnet-id": t.Subnets,
		}.withTags(t.Tags)
	})
	return &ec2.DescribeRouteTablesOutput{NextToken: next, RouteTables: convert(page, w.routeTableOnWire)}, err
}

// routeToEdit returns a copy of a table, and the canonical form of a destination.
func (w *world) routeToEdit(table, ipv4, ipv6 *string) (RouteTable, netip.Prefix, error) {
	t, exists := w.allRouteTables()[aws.ToString(table)]
	to, err := netip.ParsePrefix(aws.ToString(cmp.Or(ipv4, ipv6)))
	switch {
	case !exists:
		return t, to, refuse("InvalidRouteTableID.NotFound", "The routeTable ID '%s' does not exist", aws.ToString(table))
	case (ipv4 == nil) == (ipv6 == nil):
		return t, to, refuse("InvalidParameterCombination", "Exactly one destination must be specified")
	case err != nil || to.Addr().Is4() != (ipv4 != nil):
		return t, to, refuse("InvalidParameterValue", "Value (%s) for the destination is not a valid CIDR block.", *cmp.Or(ipv4, ipv6))
	}
	return t.clone(), to.Masked(), nil
}

// routeTarget returns the ENI that a call names, itself or by its instance.
func (w *world) routeTarget(t RouteTable, eni, instance *string) (string, error) {
	if (eni == nil) == (instance == nil) {
		return "", refuse("InvalidParameterCombination", "The simulator takes exactly one of NetworkInterfaceId and InstanceId")
	}
	if instance != nil {
		switch i, ok := w.instances[*instance]; {
		case !ok || !w.known(i.launched):
			return "", refuse("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", *instance)
		case len(i.ENIs) > 1:
			return "", refuse("InvalidInstanceID", "There are multiple interfaces attached to instance '%s'. Please specify an interface ID for the operation instead.", i.ID)
		default:
			eni = &i.ENIs[0].ID
		}
	}
	_, e, err := w.eni(eni)
	if err != nil {
		return "", err
	}
	if w.subnets[e.Subnet].VPC != t.VPC {
		return "", refuse("InvalidParameterValue", "route table %s and interface %s belong to different networks", t.ID, e.ID)
	}
	return e.ID, nil
}

func (w *world) createRoute(in *ec2.CreateRouteInput) (*ec2.CreateRouteOutput, error) {
	t, to, err := w.routeToEdit(in.RouteTableId, in.DestinationCidrBlock, in.DestinationIpv6CidrBlock)
	if err != nil {
		return nil, err
	}
	eni, err := w.routeTarget(t, in.NetworkInterfaceId, in.InstanceId)
	if err != nil {
		return nil, err
	}
	exists, ofFamily := false, 0
	for _, r := range w.routeTableOnWire(t).Routes {
		if destination := choose(to.Addr().Is4(), r.DestinationCidrBlock, r.DestinationIpv6CidrBlock); destination != nil {
			exists, ofFamily = exists || *destination == to.String(), ofFamily+1
		}
	}
	subnet, _ := w.subnetOf(t.VPC, to.Addr())
	insideVPC := slices.ContainsFunc(w.vpcs[t.VPC].CIDRs, func(p netip.Prefix) bool { return p.Overlaps(to) && p.Bits() < to.Bits() })
	switch {
	case exists:
		return nil, refuse("RouteAlreadyExists", "The route identified by %s already exists.", to)
	case insideVPC && to != subnet.IPv4 && to != subnet.IPv6:
		return nil, refuse("InvalidParameterValue", "Route destination doesn't match any subnet CIDR blocks.")
	case ofFamily >= w.quotas().RoutesPerTable:
		return nil, refuse("RouteLimitExceeded", "The maximum number of routes has been reached.")
	}
	t.Routes[to] = eni
	w.routeTables[t.ID] = t
	return &ec2.CreateRouteOutput{Return: new(true)}, nil
}

func (w *world) replaceRoute(in *ec2.ReplaceRouteInput) (*ec2.ReplaceRouteOutput, error) {
	t, to, err := w.routeToEdit(in.RouteTableId, in.DestinationCidrBlock, in.DestinationIpv6CidrBlock)
	if err != nil {
		return nil, err
	}
	if t.Routes[to] == "" {
		return nil, refuse("InvalidParameterValue", "There is no route defined for '%s' in the route table. Use CreateRoute instead.", to)
	}
	if t.Routes[to], err = w.routeTarget(t, in.NetworkInterfaceId, in.InstanceId); err != nil {
		return nil, err
	}
	w.routeTables[t.ID] = t
	return &ec2.ReplaceRouteOutput{}, nil
}

func (w *world) deleteRoute(in *ec2.DeleteRouteInput) (*ec2.DeleteRouteOutput, error) {
	t, to, err := w.routeToEdit(in.RouteTableId, in.DestinationCidrBlock, in.DestinationIpv6CidrBlock)
	if err != nil {
		return nil, err
	}
	if t.Routes[to] == "" {
		return nil, refuse("InvalidRoute.NotFound", "no route with destination-cidr-block %s in route table %s", to, t.ID)
	}
	delete(t.Routes, to)
	w.routeTables[t.ID] = t
	return &ec2.DeleteRouteOutput{}, nil
}

// NextHop returns the instance to which the VPC takes a packet from a subnet: the one that has the
// address or its prefix, or else the target of the most specific route. It leaves out security groups.
func (s *Sim) NextHop(fromSubnet string, to netip.Addr) (instanceID string, err error) {
	w, done := s.read()
	defer done()
	i, _, err := w.nextHop(fromSubnet, to)
	if err == nil && i.State != types.InstanceStateNameRunning {
		err = fmt.Errorf("no running instance has %s, and %s has no route to it", to, w.routeTableOf(fromSubnet).ID)
	}
	return i.ID, err
}

// nextHop returns no instance and no error for an address that leaves the simulation.
func (w *world) nextHop(fromSubnet string, to netip.Addr) (Instance, ENI, error) {
	i := w.instances[w.ownerOf(to)]
	if n := slices.IndexFunc(i.ENIs, func(e ENI) bool { return e.holds(to) }); n >= 0 {
		return i, i.ENIs[n], nil
	}
	var best netip.Prefix
	t := w.routeTableOf(fromSubnet)
	for destination := range t.Routes {
		if destination.Contains(to) && destination.Bits() > best.Bits() {
			best = destination
		}
	}
	eni := t.Routes[best]
	switch i = w.instances[w.eniOwners[eni]]; {
	case !strings.HasPrefix(eni, "eni-"):
		return Instance{}, ENI{}, nil
	case i.State != types.InstanceStateNameRunning:
		return i, ENI{}, fmt.Errorf("the route to %s in %s is a blackhole", best, t.ID)
	case !i.ENIs[i.deviceIndex(eni)].NoSourceDestCheck:
		return i, ENI{}, fmt.Errorf("the source/destination check of %s drops packets to %s", eni, to)
	}
	return i, i.ENIs[i.deviceIndex(eni)], nil
}

// nextHopOf is nextHop from every zone of a load balancer, which must agree.
func (w *world) nextHopOf(lb *loadBalancer, to netip.Addr) (i Instance, e ENI, err error) {
	for n, zone := range lb.Zones {
		before := e.ID
		if i, e, err = w.nextHop(zone.Subnet, to); err != nil {
			return i, e, err
		}
		if n > 0 && e.ID != before {
			return i, e, fmt.Errorf("the route tables of the load balancer's subnets disagree on %s", to)
		}
	}
	return i, e, nil
}
