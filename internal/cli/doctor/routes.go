package doctor

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

// checkIPv6Routes looks for public subnets that do not route ::/0 to an internet gateway.
// AWS creates a dual-stack NLB in them without complaint, and IPv6 clients then time out.
// https://docs.aws.amazon.com/vpc/latest/userguide/egress-only-internet-gateway.html
func (c *cluster) checkIPv6Routes(ctx context.Context, clients *awsapi.Clients) (findings []Finding, err error) {
	discovered, _, err := c.discover(ctx, nlb.InternetFacing, nlb.DualStack)
	if err != nil {
		return nil, err
	}
	identity, _ := c.Identity() // If this failed, discovery failed above.
	inUse, err := c.publicDualStackSubnets(ctx, clients.ELB)
	if err != nil {
		return nil, err
	}
	subnets := sortedSet(slices.Concat(inUse, slices.Collect(maps.Values(discovered))))
	if len(subnets) == 0 {
		return []Finding{Skipped("no subnet suits an internet-facing dual-stack NLB")}, nil
	}
	tables, err := awsapi.ReadRouteTables(ctx, clients.EC2, identity.VPC)
	if err != nil {
		return nil, err
	}
	for _, subnet := range subnets {
		table := tables.Of(subnet)
		i := slices.IndexFunc(table.Routes, func(r ec2types.Route) bool { return aws.ToString(r.DestinationIpv6CidrBlock) == "::/0" })
		verb := "create"
		if i >= 0 {
			// A route to a VPC endpoint counts too, since that is how a firewall is put before the gateway.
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
			WithFix("aws ec2 %s-route --route-table-id %s --destination-ipv6-cidr-block ::/0 --gateway-id <internet gateway>", verb, aws.ToString(table.RouteTableId)))
	}
	return orOK(findings, "IPv6 clients can reach %s", listSome(subnets)), nil
}

// publicDualStackSubnets returns the subnets of the internet-facing dual-stack load balancers that Services have.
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
	all, err := awsapi.LoadBalancers(ctx, api)
	for _, lb := range all {
		if hostnames[aws.ToString(lb.DNSName)] && lb.Scheme == elbtypes.LoadBalancerSchemeEnumInternetFacing && lb.IpAddressType == elbtypes.IpAddressTypeDualstack {
			for _, zone := range lb.AvailabilityZones {
				subnets = append(subnets, aws.ToString(zone.SubnetId))
			}
		}
	}
	return subnets, err
}
