package accelerator

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// nlbPoll is how often an NLB that is not ready is looked at.
const nlbPoll = 20 * time.Second

// localZone matches a zone that is named after a city, as us-west-2-lax-1a is.
var localZone = regexp.MustCompile(`-\d+-[a-z]+-\d+[a-z]$`)

// loadBalancer is the NLB behind an accelerator.
type loadBalancer struct {
	arn, name string
	traits    Traits
	// pending, unless zero, says why it cannot be an endpoint yet.
	pending reconcile.Wait
}

// findLoadBalancer returns the NLB with that DNS name. planned, if set, is how it is meant to be.
// A dry run goes by planned alone, and so foresees the accelerator of an NLB that has yet to be made or changed.
func (m *Manager) findLoadBalancer(ctx context.Context, service, hostname string, planned *Traits) (loadBalancer, error) {
	nlb, err := m.readLoadBalancer(ctx, service, hostname)
	t := &nlb.traits
	switch dryRun := m.cfg.Engine.DryRun; {
	case err != nil:
	case dryRun && nlb.arn == "" && planned != nil:
		nlb = loadBalancer{arn: "the new NLB", traits: *planned}
		if planned.Internal && m.cfg.Cluster.VPC != "" {
			t.NoInternetGateway, err = m.lacksGateway(ctx, m.cfg.Cluster.VPC)
		}
	case dryRun && nlb.arn != "":
		if nlb.pending = (reconcile.Wait{}); planned != nil {
			t.DualStack, t.TLS, t.IPv6Targets = planned.DualStack, planned.TLS, planned.IPv6Targets
		}
	case planned != nil && nlb.pending == reconcile.Wait{}:
		t.TLS, t.IPv6Targets = t.TLS || planned.TLS, t.IPv6Targets || planned.IPv6Targets
		if t.DualStack != planned.DualStack {
			nlb.pending = reconcile.Wait{Until: "NLB " + nlb.name + " has changed its address type", Poll: nlbPoll}
		}
	}
	return nlb, err
}

// readLoadBalancer finds the NLB by its DNS name.
func (m *Manager) readLoadBalancer(ctx context.Context, service, hostname string) (loadBalancer, error) {
	if !m.cfg.AWS.HasAccelerators() {
		return loadBalancer{}, report.Refuse("UnsupportedPartition", "Service %s: Global Accelerator does not exist in the partition %s; remove %s",
			service, awsapi.PartitionOf(m.cfg.AWS.Region), keys.Accelerator)
	}
	if hostname == "" {
		return loadBalancer{pending: reconcile.Wait{Until: "the Service has a load balancer", Quiet: true}}, nil
	}
	lb, err := awsapi.LoadBalancerByDNSName(ctx, m.cfg.AWS.ELB, hostname)
	if err != nil {
		return loadBalancer{}, fmt.Errorf("look up load balancer %s: %w", hostname, err)
	}
	if lb == nil {
		missing := fmt.Sprintf("this account has an NLB named %s in %s (a Classic load balancer will not do)", hostname, m.cfg.AWS.Region)
		return loadBalancer{pending: reconcile.Wait{Until: missing, Poll: time.Minute}}, nil
	}
	nlb := loadBalancer{arn: aws.ToString(lb.LoadBalancerArn), name: aws.ToString(lb.LoadBalancerName)}
	parsed, err := arn.Parse(nlb.arn)
	switch {
	case err != nil:
		return nlb, fmt.Errorf("load balancer %s: %w", hostname, err)
	case lb.Type != elbtypes.LoadBalancerTypeEnumNetwork:
		return nlb, report.Refuse("NotAnNLB", "Service %s: load balancer %s is of type %s; give the Service an NLB, or remove %s",
			service, nlb.name, lb.Type, keys.Accelerator)
	}
	if lb.State != nil && (lb.State.Code == elbtypes.LoadBalancerStateEnumProvisioning || lb.State.Code == elbtypes.LoadBalancerStateEnumFailed) {
		nlb.pending = reconcile.Wait{Until: fmt.Sprintf("NLB %s is active; its state is %s", nlb.name, lb.State.Code), Poll: nlbPoll}
	}
	if nlb.traits, err = m.readTraits(ctx, lb, parsed.AccountID); err != nil {
		return nlb, fmt.Errorf("check NLB %s: %w", nlb.name, err)
	}
	return nlb, nil
}

// Origin returns the DNS name of the NLB behind a Service's accelerator, or "" if there is none.
func (m *Manager) Origin(ctx context.Context, service string) (string, error) {
	f, err := m.find(ctx, service, m.cacheOf(service))
	if err != nil || len(f.ours) == 0 {
		return "", err
	}
	acc := f.oldest()
	if err := m.readListeners(ctx, acc); err != nil {
		return "", err
	}
	ours := parseLedger(acc.tags[LedgerTag])
	for _, l := range acc.listeners {
		for _, e := range l.endpoints() {
			if !ours.has(e) {
				continue
			}
			out, err := m.cfg.AWS.ELB.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{LoadBalancerArns: []string{e.id}})
			if err != nil && !awsapi.IsNotFound(err) {
				return "", fmt.Errorf("look up load balancer %s: %w", e.id, err)
			}
			if err == nil && len(out.LoadBalancers) > 0 {
				return aws.ToString(out.LoadBalancers[0].DNSName), nil
			}
		}
	}
	return "", nil
}

func (m *Manager) readTraits(ctx context.Context, lb *elbtypes.LoadBalancer, account string) (t Traits, err error) {
	t.Internal = lb.Scheme == elbtypes.LoadBalancerSchemeEnumInternal
	t.DualStack = lb.IpAddressType == elbtypes.IpAddressTypeDualstack
	t.NoSecurityGroups = len(lb.SecurityGroups) == 0
	var subnets []string
	for _, zone := range lb.AvailabilityZones {
		t.LocalZone = t.LocalZone || localZone.MatchString(aws.ToString(zone.ZoneName))
		subnets = append(subnets, aws.ToString(zone.SubnetId))
	}
	listeners, err := awsapi.Listeners(ctx, m.cfg.AWS.ELB, aws.ToString(lb.LoadBalancerArn))
	if err != nil {
		return t, err
	}
	t.TLS = slices.ContainsFunc(listeners, func(l elbtypes.Listener) bool { return l.Protocol == elbtypes.ProtocolEnumTls })
	if t.DualStack {
		if t.IPv6Targets, err = m.hasIPv6OnlyListener(ctx, lb.LoadBalancerArn, listeners); err != nil {
			return t, err
		}
	}
	if t.SharedSubnets, err = m.hasSharedSubnet(ctx, subnets, account); err != nil {
		return t, err
	}
	// An internet-facing NLB cannot exist without a gateway, and that of a shared VPC is its owner's.
	if t.Internal && !t.SharedSubnets {
		t.NoInternetGateway, err = m.lacksGateway(ctx, aws.ToString(lb.VpcId))
	}
	return t, err
}

// hasIPv6OnlyListener goes by the default actions. An IPv4 group that none of them uses
// belongs to a rule, which may take the IPv4 clients, and then AWS is left to judge.
func (m *Manager) hasIPv6OnlyListener(ctx context.Context, nlb *string, listeners []elbtypes.Listener) (bool, error) {
	byDefault := map[string]bool{}
	for _, l := range listeners {
		for _, action := range l.DefaultActions {
			byDefault[aws.ToString(action.TargetGroupArn)] = true
		}
	}
	var ipv6ByDefault, ipv4ByRule bool
	groups, err := awsapi.TargetGroups(ctx, m.cfg.AWS.ELB, elb.DescribeTargetGroupsInput{LoadBalancerArn: nlb})
	for _, g := range groups {
		ipv6, isDefault := g.IpAddressType == elbtypes.TargetGroupIpAddressTypeEnumIpv6, byDefault[aws.ToString(g.TargetGroupArn)]
		ipv6ByDefault, ipv4ByRule = ipv6ByDefault || ipv6 && isDefault, ipv4ByRule || !ipv6 && !isDefault
	}
	return ipv6ByDefault && !ipv4ByRule, err
}

func (m *Manager) hasSharedSubnet(ctx context.Context, subnets []string, account string) (bool, error) {
	out, err := m.cfg.AWS.EC2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: subnets})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(out.Subnets, func(s ec2types.Subnet) bool { return s.OwnerId != nil && *s.OwnerId != account }), nil
}

func (m *Manager) lacksGateway(ctx context.Context, vpc string) (bool, error) {
	pages := ec2.NewDescribeInternetGatewaysPaginator(m.cfg.AWS.EC2, &ec2.DescribeInternetGatewaysInput{Filters: awsapi.Filter("attachment.vpc-id", vpc)})
	gateways, err := awsapi.Collect(ctx, "internet gateways", pages, func(out *ec2.DescribeInternetGatewaysOutput) []ec2types.InternetGateway { return out.InternetGateways })
	return len(gateways) == 0, err
}
