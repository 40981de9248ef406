package doctor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/nlb"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/service/spec"
)

var schemes = []nlb.Scheme{nlb.InternetFacing, nlb.Internal}

// discover returns the subnets, by zone, of a new NLB, and why there are none if so.
func (c *cluster) discover(ctx context.Context, scheme nlb.Scheme, addressType nlb.AddressType) (subnets map[string]string, why string, err error) {
	manager, err := c.LoadBalancers()
	if err != nil {
		return nil, "", err
	}
	if subnets, err = manager.Discover(ctx, scheme, addressType); report.IsRefusal(err) {
		why, _, _ = strings.Cut(err.Error(), ";") // the fix follows
		return nil, why, nil
	}
	return subnets, "", err
}

// levelFor is a problem if a Service relies on discovery for such an NLB, and else a warning.
func (c *cluster) levelFor(scheme nlb.Scheme, addressTypes ...nlb.AddressType) Level {
	relying := c.services(func(_ *v1.Service, s spec.Spec) bool {
		return s.NLB != nil && len(s.NLB.Subnets) == 0 && s.NLB.Scheme == scheme && slices.Contains(addressTypes, s.NLB.AddressType)
	})
	if len(relying) > 0 {
		return LevelProblem
	}
	return LevelWarning
}

func (c *cluster) checkSubnets(ctx context.Context, _ *awsapi.Clients) (findings []Finding, err error) {
	instances, err := c.Instances()
	if err != nil {
		return nil, err
	}
	for _, scheme := range schemes {
		subnets, why, err := c.discover(ctx, scheme, nlb.IPv4)
		if err != nil {
			return findings, err
		}
		var bare []string
		for _, instance := range instances {
			if p := instance.Placement; p != nil && subnets[aws.ToString(p.AvailabilityZone)] == "" {
				bare = append(bare, aws.ToString(p.AvailabilityZone))
			}
		}
		const fix = "for a subnet with free addresses in each zone that has nodes: aws ec2 create-tags --resources <subnet> --tags Key=%s,Value=1"
		switch {
		case why != "":
			findings = append(findings, finding(c.levelFor(scheme, nlb.IPv4, nlb.DualStack), "%s", why).Fixed(fix, scheme.RoleTag()))
		case len(bare) > 0:
			findings = append(findings, Warning("an %s NLB gets no subnet in %s, so the nodes there get no traffic", scheme, some(sortedSet(bare))).Fixed(fix, scheme.RoleTag()))
		default:
			findings = append(findings, OK("an %s NLB gets %s", scheme, some(slices.Sorted(maps.Values(subnets)))))
		}
	}
	return findings, nil
}

func (c *cluster) checkIPv6Subnets(ctx context.Context, _ *awsapi.Clients) (findings []Finding, err error) {
	for _, scheme := range schemes {
		single, _, singleErr := c.discover(ctx, scheme, nlb.IPv4)
		dual, _, dualErr := c.discover(ctx, scheme, nlb.DualStack)
		if err := cmp.Or(singleErr, dualErr); err != nil {
			return findings, err
		}
		maps.DeleteFunc(single, func(zone, _ string) bool { return dual[zone] != "" })
		level := LevelWarning
		if len(dual) == 0 {
			level = c.levelFor(scheme, nlb.DualStack)
		}
		if len(single) > 0 {
			findings = append(findings, finding(level, "a dual-stack %s NLB cannot use %s, for want of an IPv6 range", scheme, some(slices.Sorted(maps.Values(single)))).
				Fixed("aws ec2 associate-subnet-cidr-block --subnet-id <subnet> --ipv6-cidr-block <a /64 of the VPC's range>"))
		}
	}
	return orOK(findings, "no subnet for load balancers lacks IPv6"), nil
}

// checkIPv6Routes finds the fault that nothing else shows: AWS makes the NLB, and IPv6 clients time out.
func (c *cluster) checkIPv6Routes(ctx context.Context, clients *awsapi.Clients) (findings []Finding, err error) {
	discovered, _, err := c.discover(ctx, nlb.InternetFacing, nlb.DualStack)
	if err != nil {
		return nil, err
	}
	identity, _ := c.Identity() // discovery has used it
	inUse, err := c.publicDualStackSubnets(ctx, clients.ELB)
	if err != nil {
		return nil, err
	}
	subnets := sortedSet(slices.Concat(inUse, slices.Collect(maps.Values(discovered))))
	if len(subnets) == 0 {
		return []Finding{Skipped("no subnet suits an internet-facing dual-stack NLB")}, nil
	}
	tables, err := routeTables(ctx, clients.EC2, identity.VPC)
	if err != nil {
		return nil, err
	}
	for _, subnet := range subnets {
		table := cmp.Or(tables[subnet], tables[mainTable], &ec2types.RouteTable{})
		i := slices.IndexFunc(table.Routes, func(r ec2types.Route) bool { return aws.ToString(r.DestinationIpv6CidrBlock) == "::/0" })
		verb := "create"
		if i >= 0 {
			// A VPC endpoint is a firewall's, on the way to the gateway.
			kind, _, _ := strings.Cut(aws.ToString(table.Routes[i].GatewayId), "-")
			if (kind == "igw" || kind == "vpce") && table.Routes[i].State != ec2types.RouteStateBlackhole {
				continue
			}
			verb = "replace"
		}
		level := LevelWarning
		if slices.Contains(inUse, subnet) {
			level = LevelProblem
		}
		findings = append(findings, finding(level, "%s does not route ::/0 to an internet gateway (an egress-only one does not do), so IPv6 clients cannot reach an NLB there", subnet).
			Fixed("aws ec2 %s-route --route-table-id %s --destination-ipv6-cidr-block ::/0 --gateway-id <internet gateway>", verb, aws.ToString(table.RouteTableId)))
	}
	return orOK(findings, "IPv6 clients can reach %s", some(subnets)), nil
}

// publicDualStackSubnets returns those of the internet-facing dual-stack load balancers that Services have.
func (c *cluster) publicDualStackSubnets(ctx context.Context, api *elb.Client) (subnets []string, err error) {
	resources, err := c.Resources(ctx)
	if err != nil {
		return nil, err
	}
	hostnames := map[string]bool{}
	for _, r := range resources {
		hostnames[r.Hostname] = true
	}
	for _, service := range c.Services {
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			hostnames[ingress.Hostname] = true
		}
	}
	for pages := elb.NewDescribeLoadBalancersPaginator(api, &elb.DescribeLoadBalancersInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, lb := range page.LoadBalancers {
			if hostnames[aws.ToString(lb.DNSName)] && lb.Scheme == elbtypes.LoadBalancerSchemeEnumInternetFacing && lb.IpAddressType == elbtypes.IpAddressTypeDualstack {
				for _, zone := range lb.AvailabilityZones {
					subnets = append(subnets, aws.ToString(zone.SubnetId))
				}
			}
		}
	}
	return subnets, nil
}

// mainTable is the key of the route table that serves subnets with none of their own.
const mainTable = ""

func routeTables(ctx context.Context, api *ec2.Client, vpc string) (map[string]*ec2types.RouteTable, error) {
	bySubnet := map[string]*ec2types.RouteTable{}
	inVPC := &ec2.DescribeRouteTablesInput{Filters: []ec2types.Filter{{Name: new("vpc-id"), Values: []string{vpc}}}}
	for pages := ec2.NewDescribeRouteTablesPaginator(api, inVPC); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, table := range page.RouteTables {
			for _, association := range table.Associations {
				if aws.ToBool(association.Main) || association.SubnetId != nil {
					bySubnet[aws.ToString(association.SubnetId)] = &table
				}
			}
		}
	}
	return bySubnet, nil
}
