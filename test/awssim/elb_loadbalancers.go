package awssim

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// LoadBalancer is a Network Load Balancer.
type LoadBalancer struct {
	ARN, Name, DNSName, VPC string
	Internal, DualStack     bool
	// SourceNAT is EnablePrefixForIpv6SourceNat.
	SourceNAT      bool
	Zones          []Zone
	SecurityGroups []string
	Attributes     Attributes
	Tags           Tags
	// Active and Listeners, in the order of their ports, are filled in on reading.
	Active    bool
	Listeners []Listener
}

// Zone is a load balancer's presence in one subnet. Its addresses are the
// private ones, and are also where the data plane listens.
type Zone struct {
	Name, Subnet string
	IPv4, IPv6   netip.Addr
	// Mapping holds what the caller asked for.
	Mapping types.SubnetMapping
}

// Address is the first zone's address of a family.
func (lb LoadBalancer) Address(family Family) netip.Addr { return first(lb.Zones).address(family) }

func (z Zone) address(family Family) netip.Addr {
	if family == IPv6 {
		return z.IPv6
	}
	return z.IPv4
}

type loadBalancer struct {
	LoadBalancer
	created            time.Time
	groups             []string // the ARNs that its listeners and rules use
	privateLinkRules   string
	hasEndpointService bool
}

func (lb *loadBalancer) clone() *loadBalancer { return new(*lb) }

func (w *world) active(lb *loadBalancer) bool {
	return time.Since(lb.created) >= w.timing().Provisioning
}

func (w *world) view(lb *loadBalancer) LoadBalancer {
	out := lb.LoadBalancer
	out.Zones, out.SecurityGroups = slices.Clone(lb.Zones), slices.Clone(lb.SecurityGroups)
	out.Tags, out.Attributes = lb.Tags.clone(), maps.Clone(lb.Attributes)
	out.Active, out.Listeners = w.active(lb), convert(w.listenersOf(lb), (*listener).view)
	return out
}

func (w *world) loadBalancer(arn *string) (*loadBalancer, error) {
	return find(w, w.loadBalancers, arn, "loadbalancer", "LoadBalancerNotFound")
}

// loadBalancerCalled finds one by ARN, name or DNS name.
func (w *world) loadBalancerCalled(name string) *loadBalancer {
	for _, lb := range w.loadBalancers {
		if lb.ARN == name || lb.Name == name || lb.DNSName == name {
			return lb
		}
	}
	return nil
}

func (w *world) createLoadBalancer(in *elb.CreateLoadBalancerInput) (*elb.CreateLoadBalancerOutput, error) {
	lb := &loadBalancer{created: time.Now(), LoadBalancer: LoadBalancer{
		Name:           aws.ToString(in.Name),
		Internal:       in.Scheme == types.LoadBalancerSchemeEnumInternal,
		SecurityGroups: in.SecurityGroups,
	}}
	switch {
	case !elbName.MatchString(lb.Name) || strings.HasPrefix(lb.Name, "internal-"):
		return nil, invalid("The load balancer name '%s' must be 1 to 32 letters, digits and inner hyphens, and not begin with 'internal-'", lb.Name)
	case in.Type != types.LoadBalancerTypeEnumNetwork:
		return nil, invalid("The simulator makes load balancers of type 'network' only")
	case in.Scheme != "" && !slices.Contains(in.Scheme.Values(), in.Scheme):
		return nil, refuse("InvalidScheme", "The scheme '%s' is not valid", in.Scheme)
	}
	var err error
	if lb.Tags, err = lb.Tags.plusELB(in.Tags); err != nil {
		return nil, err
	}
	want, err := lb.placement(in.Subnets, in.SubnetMappings, in.IpAddressType, in.EnablePrefixForIpv6SourceNat)
	if err != nil {
		return nil, err
	}
	if old := w.loadBalancerCalled(lb.Name); old != nil {
		if old.Internal != lb.Internal || old.DualStack != want.dualStack || !sameSet(old.SecurityGroups, lb.SecurityGroups) ||
			!sameSet(convert(old.mappings(), subnetID), convert(want.mappings, subnetID)) {
			return nil, refuse("DuplicateLoadBalancerName", "A load balancer with the same name '%s' exists, but with different settings", lb.Name)
		}
		return &elb.CreateLoadBalancerOutput{LoadBalancers: []types.LoadBalancer{w.loadBalancerOnWire(old)}}, nil
	}
	if len(w.loadBalancers) >= w.quotas().LoadBalancers {
		return nil, refuse("TooManyLoadBalancers", "The quota for the number of load balancers has been reached")
	}
	lb.VPC = w.subnets[subnetID(want.mappings[0])].VPC
	if err := w.checkPlacement(lb, want); err != nil {
		return nil, err
	}
	if err := w.checkSecurityGroups(lb.VPC, lb.SecurityGroups); err != nil {
		return nil, err
	}
	id := w.hexID(16)
	lb.ARN = w.elbARN("loadbalancer/net/" + lb.Name + "/" + id)
	lb.DNSName = lb.Name + "-" + id + ".elb." + w.sim.region + ".amazonaws.com"
	lb.Attributes = loadBalancerAttributes(lb.LoadBalancer).defaults()
	w.place(lb, want)
	w.loadBalancers[lb.ARN] = lb
	return &elb.CreateLoadBalancerOutput{LoadBalancers: []types.LoadBalancer{w.loadBalancerOnWire(lb)}}, nil
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func (w *world) checkSecurityGroups(vpc string, ids []string) error {
	if len(ids) > 5 {
		return refuse("InvalidConfigurationRequest", "A load balancer can have at most 5 security groups")
	}
	for _, id := range ids {
		// ELB learns of a new group later than EC2 does. AWS does not document which
		// of the two codes it gives until then, so a caller meets one after the other.
		switch g, err := w.securityGroup(&id); {
		case err != nil:
			return refuse("InvalidSecurityGroup", "The security group '%s' does not exist", id)
		case g.VPC != vpc || !w.known(g.created.Add(w.timing().Visibility)):
			return refuse("InvalidConfigurationRequest", "One or more security groups are invalid")
		}
	}
	return nil
}

func (w *world) setSecurityGroups(in *elb.SetSecurityGroupsInput) (*elb.SetSecurityGroupsOutput, error) {
	lb, err := w.loadBalancer(in.LoadBalancerArn)
	if err != nil {
		return nil, err
	}
	if len(lb.SecurityGroups) == 0 || len(in.SecurityGroups) == 0 {
		return nil, refuse("InvalidConfigurationRequest", "Whether a Network Load Balancer has security groups is fixed when it is created")
	}
	if err := w.checkSecurityGroups(lb.VPC, in.SecurityGroups); err != nil {
		return nil, err
	}
	w.holdSecurityGroups(lb)
	lb.SecurityGroups = in.SecurityGroups
	if enforce := in.EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic; enforce != "" {
		lb.privateLinkRules = string(enforce)
	}
	return &elb.SetSecurityGroupsOutput{SecurityGroupIds: in.SecurityGroups}, nil
}

// holdSecurityGroups stands for the load balancer's ENIs, which let go late.
func (w *world) holdSecurityGroups(lb *loadBalancer) {
	for _, id := range lb.SecurityGroups {
		w.securityGroups[id].heldUntil = time.Now().Add(w.timing().Release)
	}
}

func (w *world) deleteLoadBalancer(in *elb.DeleteLoadBalancerInput) (*elb.DeleteLoadBalancerOutput, error) {
	lb := w.loadBalancers[aws.ToString(in.LoadBalancerArn)]
	switch {
	case lb == nil:
		return &elb.DeleteLoadBalancerOutput{}, nil
	case lb.Attributes.on("deletion_protection.enabled"):
		return nil, refuse("OperationNotPermitted", "Load balancer '%s' cannot be deleted because deletion protection is enabled", lb.ARN)
	case lb.hasEndpointService:
		return nil, refuse("ResourceInUse", "Load balancer '%s' cannot be deleted because it is currently associated with another service", lb.ARN)
	}
	for _, arn := range lb.groups {
		w.targetGroups[arn].heldUntil = time.Now().Add(w.timing().Release)
	}
	w.holdSecurityGroups(lb)
	maps.DeleteFunc(w.listeners, func(_ string, l *listener) bool { return l.LoadBalancer == lb.ARN })
	w.relink(lb)
	w.place(lb, placement{})
	delete(w.loadBalancers, lb.ARN)
	return &elb.DeleteLoadBalancerOutput{}, nil
}

func (w *world) describeLoadBalancers(in *elb.DescribeLoadBalancersInput) (*elb.DescribeLoadBalancersOutput, error) {
	if err := checkSelectors(len(in.LoadBalancerArns), len(in.Names)); err != nil {
		return nil, err
	}
	if len(in.LoadBalancerArns)+len(in.Names) > 20 {
		return nil, invalid("You can specify at most 20 load balancers")
	}
	var arns []string
	for _, arn := range in.LoadBalancerArns {
		if _, err := w.loadBalancer(&arn); err != nil {
			return nil, err
		}
		arns = append(arns, arn)
	}
	for _, name := range in.Names {
		if !elbName.MatchString(name) {
			return nil, invalid("The load balancer name '%s' is not valid", name)
		}
		lb := w.loadBalancerCalled(name)
		if lb == nil {
			return nil, refuse("LoadBalancerNotFound", "Load balancers '[%s]' not found", name)
		}
		arns = append(arns, lb.ARN)
	}
	if arns == nil {
		arns = sortedKeys(w.loadBalancers)
	}
	arns, next, err := w.elbPage(arns, in.Marker, in.PageSize)
	return &elb.DescribeLoadBalancersOutput{
		NextMarker:    next,
		LoadBalancers: convert(arns, func(arn string) types.LoadBalancer { return w.loadBalancerOnWire(w.loadBalancers[arn]) }),
	}, err
}

func (w *world) loadBalancerOnWire(lb *loadBalancer) types.LoadBalancer {
	out := types.LoadBalancer{
		LoadBalancerArn: &lb.ARN, LoadBalancerName: &lb.Name, DNSName: &lb.DNSName, VpcId: &lb.VPC,
		CanonicalHostedZoneId: new("Z2IFOLAFXWLO4F"), CreatedTime: &lb.created,
		Type:                         types.LoadBalancerTypeEnumNetwork,
		Scheme:                       choose(lb.Internal, types.LoadBalancerSchemeEnumInternal, types.LoadBalancerSchemeEnumInternetFacing),
		IpAddressType:                choose(lb.DualStack, types.IpAddressTypeDualstack, types.IpAddressTypeIpv4),
		EnablePrefixForIpv6SourceNat: choose(lb.SourceNAT, types.EnablePrefixForIpv6SourceNatEnumOn, types.EnablePrefixForIpv6SourceNatEnumOff),
		State:                        &types.LoadBalancerState{Code: choose(w.active(lb), types.LoadBalancerStateEnumActive, types.LoadBalancerStateEnumProvisioning)},
		SecurityGroups:               lb.SecurityGroups,

		EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic: optional(lb.privateLinkRules),
	}
	for _, z := range lb.Zones {
		zone := types.AvailabilityZone{ZoneName: &z.Name, SubnetId: &z.Subnet}
		// Only the addresses that the caller chose are listed.
		address := types.LoadBalancerAddress{
			AllocationId: z.Mapping.AllocationId, IpAddress: addrOnWire(w.elasticIPs[aws.ToString(z.Mapping.AllocationId)]),
			PrivateIPv4Address: z.Mapping.PrivateIPv4Address, IPv6Address: z.Mapping.IPv6Address,
		}
		if address != (types.LoadBalancerAddress{}) {
			zone.LoadBalancerAddresses = []types.LoadBalancerAddress{address}
		}
		if lb.SourceNAT {
			zone.SourceNatIpv6Prefixes = []string{w.sourceNATPrefix(z)}
		}
		out.AvailabilityZones = append(out.AvailabilityZones, zone)
	}
	return out
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
