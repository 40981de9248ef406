package podnet

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// assignment is what is known of the calls that asked EC2 for one prefix.
//
// Those calls have no idempotency token, so one that asks for "a prefix" adds another each time that it
// is retried. We choose the prefix ourselves, record it, and ask for it by name, which cannot make two.
type assignment struct {
	// last is the last call that took effect, or may have.
	last settle.Write
	// confirmed is true if EC2 answered that the ENI has the prefix, and rejected if it would not give this one.
	confirmed, rejected bool
}

// assignmentOf allows for the last leader's having asked for a recorded prefix.
func (a *allotter) assignmentOf(p netip.Prefix) assignment {
	if known, ok := a.assignments[p]; ok {
		return assignment{last: known.last, confirmed: known.confirmed}
	}
	return assignment{last: a.start}
}

// assign may run beside other calls of itself.
func (a *allotter) assign(ctx context.Context, r *offered) error {
	ctx, sent := awsapi.Trace(ctx)
	assigned, err := assignPrefix(ctx, a.EC2, r.grant.ENI, r.Prefix)
	if err == nil || sent.MayHaveTakenEffect() {
		r.assignment.last = settle.Now()
	}
	r.assignment.confirmed = slices.Contains(assigned, r.Prefix)
	switch {
	case r.assignment.confirmed:
		logChange(ctx, "Changed AWS", report.Change{Op: report.Create, Resource: "prefix " + r.String(), Detail: "on " + r.grant.ENI})
		return nil
	case err == nil:
		return fmt.Errorf("EC2's answer does not show the new prefix on %s", r.grant.ENI)
	case awsapi.IsDenied(err):
		return report.Refuse("AccessDenied", "the leader may not assign a prefix to %s; attach the policy that `node-agent iam-policy --pod-cidrs %s` prints", r.grant.ENI, a.CIDRs)
	case awsapi.HasCode(err, "PrivateIpAddressLimitExceeded") && !sent.MayHaveTakenEffect():
		return report.Refuse("NoPrefixSlot", "%s has as many %s addresses and prefixes as its instance type allows; free one, or use a larger type", r.grant.ENI, familyOf(r.Prefix))
	}
	r.assignment.rejected = awsapi.IsPermanent(err)
	return fmt.Errorf("assign a prefix to %s: %w", r.grant.ENI, err)
}

func assignPrefix(ctx context.Context, api *ec2.Client, eni string, p netip.Prefix) (assigned []netip.Prefix, _ error) {
	if p.Addr().Is4() {
		out, err := api.AssignPrivateIpAddresses(ctx, &ec2.AssignPrivateIpAddressesInput{NetworkInterfaceId: &eni, Ipv4Prefixes: []string{p.String()}})
		if err != nil {
			return nil, err
		}
		return prefixesOf(ec2types.NetworkInterface{Ipv4Prefixes: out.AssignedIpv4Prefixes}), nil
	}
	out, err := api.AssignIpv6Addresses(ctx, &ec2.AssignIpv6AddressesInput{NetworkInterfaceId: &eni, Ipv6Prefixes: []string{p.String()}})
	if err != nil {
		return nil, err
	}
	for _, text := range out.AssignedIpv6Prefixes {
		assigned = append(assigned, awsapi.Prefix(&text))
	}
	return assigned, nil
}

// noteAssignments keeps what came of an offer's calls. EC2 may reject a prefix because an earlier call of ours
// has assigned it. So we give one up only if the ENI lacked it in a read that was sure to show every such call.
func (a *allotter) noteAssignments(ctx context.Context, o *offer) {
	for _, r := range o.ranges {
		if !r.unassigned {
			continue
		}
		a.assignments[r.Prefix] = r.assignment
		if r.assignment.rejected && r.assignment.last.ShownBy(o.node.verdict.askedAt) && a.grants.Delete(ctx, keyOf(r.Prefix)) == nil {
			delete(a.assignments, r.Prefix)
		}
	}
}

// checkInstanceType refuses one that is neither Nitro nor bare metal.
// https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/ec2-prefix-eni.html
func (a *allotter) checkInstanceType(ctx context.Context, in *instance) error {
	if _, known := a.takesPrefix[in.kind]; !known {
		out, err := a.EC2.DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []ec2types.InstanceType{in.kind}})
		if err != nil {
			return fmt.Errorf("look up the instance type %s: %w", in.kind, err)
		}
		a.takesPrefix[in.kind] = !slices.ContainsFunc(out.InstanceTypes, func(t ec2types.InstanceTypeInfo) bool { return t.Hypervisor == ec2types.InstanceTypeHypervisorXen })
	}
	if !a.takesPrefix[in.kind] {
		return report.Refuse("NoPrefixSupport", "instance %s is a %s, and only Nitro instances take prefixes; use a newer type, or a cluster range in --pod-cidrs", in.id, in.kind)
	}
	return nil
}

type subnetFamily struct {
	id     string
	family v1.IPFamily
}

// freePrefix draws at random, so that it seldom picks one that others are taking at the same moment.
func (c *chooser) freePrefix(ctx context.Context, e eni, t Term) (netip.Prefix, error) {
	key := subnetFamily{e.subnet, t.Family}
	if _, known := c.subnets[key]; !known {
		if err := c.readSubnet(ctx, key); err != nil {
			return netip.Prefix{}, err
		}
	}
	within := c.subnets[key]
	if !within.IsValid() {
		return netip.Prefix{}, report.Refuse("NoSubnetRange", "%s has no %s range to take a prefix from; give it one, or launch the node in another subnet", e.subnet, t.Family)
	}
	for _, p := range e.prefixes {
		c.taken.add(p)
	}
	r, found := c.taken.free(within, t.NodeBits, randomAddr(within))
	if !found {
		return r, report.Refuse("SubnetExhausted", "%s (%s) has no aligned /%d with all its addresses free; use a larger subnet, or keep part of it free with a CIDR reservation",
			e.subnet, within, t.NodeBits)
	}
	return r, nil
}

// readSubnet finds a subnet's range, and adds to taken what is in use there.
func (c *chooser) readSubnet(ctx context.Context, key subnetFamily) error {
	out, err := c.EC2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: []string{key.id}})
	if err != nil {
		return fmt.Errorf("read %s: %w", key.id, err)
	}
	var within netip.Prefix
	for _, subnet := range out.Subnets {
		if key.family == v1.IPv4Protocol {
			within = awsapi.Prefix(subnet.CidrBlock)
			continue
		}
		for _, a := range subnet.Ipv6CidrBlockAssociationSet {
			if a.Ipv6CidrBlockState != nil && a.Ipv6CidrBlockState.State == ec2types.SubnetCidrBlockStateCodeAssociated {
				within = awsapi.Prefix(a.Ipv6CidrBlock)
			}
		}
	}
	// An IPv6 subnet has at least 65,536 prefixes, so another try now and then costs less than listing its ENIs.
	if key.family == v1.IPv4Protocol {
		err = eachENI(ctx, c.EC2, awsapi.Filter("subnet-id", key.id), func(e ec2types.NetworkInterface) {
			for _, a := range e.PrivateIpAddresses {
				c.taken.addAddr(awsapi.Addr(a.PrivateIpAddress))
			}
			for _, p := range prefixesOf(e) {
				c.taken.add(p)
			}
		})
		if err != nil {
			return err
		}
	}
	if c.subnets[key] = within; within.IsValid() { // AWS reserves addresses at both ends.
		c.taken.addAddr(within.Addr())
		c.taken.addAddr(lastAddr(within))
	}
	return nil
}

func eachENI(ctx context.Context, api *ec2.Client, filters []ec2types.Filter, found func(ec2types.NetworkInterface)) error {
	pages := ec2.NewDescribeNetworkInterfacesPaginator(api, &ec2.DescribeNetworkInterfacesInput{Filters: filters, MaxResults: new(int32(1000))})
	return awsapi.EachPage(ctx, "network interfaces", pages, func(out *ec2.DescribeNetworkInterfacesOutput) {
		for _, e := range out.NetworkInterfaces {
			found(e)
		}
	})
}

func prefixesOf(e ec2types.NetworkInterface) (prefixes []netip.Prefix) {
	for _, p := range e.Ipv4Prefixes {
		prefixes = append(prefixes, awsapi.Prefix(p.Ipv4Prefix))
	}
	for _, p := range e.Ipv6Prefixes {
		prefixes = append(prefixes, awsapi.Prefix(p.Ipv6Prefix))
	}
	return prefixes
}
