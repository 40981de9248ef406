package awssim

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// Target is an instance ID or a canonical address, and a port.
type Target struct {
	ID   string
	Port int32
}

func (t Target) String() string { return net.JoinHostPort(t.ID, strconv.Itoa(int(t.Port))) }

func compareTargets(a, b Target) int {
	return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Port, b.Port))
}

// anyZone is the zone of an address outside the VPC.
const anyZone = "all"

type registration struct {
	zone  string
	since time.Time
	// left is when the target was deregistered, drained when it is gone.
	left, drained time.Time
	// health is shared with older copies of the world.
	health *health
}

func (r registration) present() bool { return r.left.IsZero() }
func (r registration) gone() bool    { return !r.present() && !time.Now().Before(r.drained) }

func (g *targetGroup) targetOf(d types.TargetDescription) Target {
	t := Target{aws.ToString(d.Id), *cmp.Or(d.Port, &g.Port)}
	if addr, err := netip.ParseAddr(t.ID); err == nil {
		t.ID = addr.String()
	}
	return t
}

// privateRanges may be registered although they are outside the VPC.
var privateRanges = convert([]string{"10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"}, netip.MustParsePrefix)

// zoneOfInstance returns the zone of an instance that may be registered.
func (w *world) zoneOfInstance(g *targetGroup, id string) (string, error) {
	i, ok := w.instances[id]
	if !ok || !w.known(i.launched) || i.State != ec2types.InstanceStateNameRunning ||
		w.subnets[i.ENIs[0].Subnet].VPC != g.VPC || !i.address(g.Family).IsValid() {
		return "", refuse("InvalidTarget", "The following targets are not valid: '%s'", id)
	}
	return i.Zone, nil
}

// zoneOfAddress returns the zone of an address that may be registered. To ELB,
// an address is inside the VPC only if one of its subnets holds it.
func (w *world) zoneOfAddress(g *targetGroup, id, claimed string) (string, error) {
	addr, err := netip.ParseAddr(id)
	if err != nil || familyOf(addr) != g.Family {
		return "", invalid("The IP address '%s' is not a valid %s address", id, g.Family)
	}
	switch subnet, inside := w.subnetOf(g.VPC, addr); {
	case inside && claimed != "" && claimed != subnet.Zone:
		return "", invalid("The IP address '%s' is inside the VPC, so its Availability Zone cannot be '%s'", id, claimed)
	case inside:
		return subnet.Zone, nil
	case claimed != anyZone:
		return "", invalid("The IP address '%s' is outside the VPC, so it needs an Availability Zone", id)
	case !containsAddr(privateRanges, addr):
		return "", invalid("The IP address '%s' is in no subnet of the VPC and in no private range", id)
	default:
		return anyZone, nil
	}
}

func (w *world) zoneOf(g *targetGroup, t Target, claimed string) (string, error) {
	if g.TargetType == types.TargetTypeEnumInstance {
		return w.zoneOfInstance(g, t.ID)
	}
	return w.zoneOfAddress(g, t.ID, claimed)
}

// address is where a group of instances sends this one's traffic.
func (i Instance) address(family Family) netip.Addr {
	switch {
	case family == IPv4:
		return i.IPv4()
	case i.ENIs[0].PrimaryIPv6:
		return i.IPv6()
	default:
		return netip.Addr{}
	}
}

func (w *world) registerTargets(in *elb.RegisterTargetsInput) (*elb.RegisterTargetsOutput, error) {
	g, err := w.targetGroup(in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	if len(in.Targets) == 0 {
		return nil, invalid("At least one target must be specified")
	}
	next := g.clone()
	maps.DeleteFunc(next.targets, func(_ Target, r registration) bool { return r.gone() })
	for _, d := range in.Targets {
		t := g.targetOf(d)
		if !validPort(t.Port) {
			return nil, invalid("Port '%d' is not valid", t.Port)
		}
		zone, err := w.zoneOf(g, t, aws.ToString(d.AvailabilityZone))
		if err != nil {
			return nil, err
		}
		if r, ok := next.targets[t]; !ok || !r.present() {
			next.targets[t] = registration{zone: zone, since: time.Now(), health: &health{}}
		}
	}
	if len(next.present()) > w.quotas().TargetsPerGroup {
		return nil, refuse("TooManyTargets", "Target group '%s' cannot have more than %d targets", g.ARN, w.quotas().TargetsPerGroup)
	}
	if lb := w.loadBalancers[g.LoadBalancer]; lb != nil {
		if err := w.checkTargetQuota(lb, next); err != nil {
			return nil, err
		}
	}
	g.targets = next.targets
	return &elb.RegisterTargetsOutput{}, nil
}

// checkTargetQuota counts a load balancer's targets as they would be with the
// given group, which is new to it or replaces the one of that ARN.
func (w *world) checkTargetQuota(lb *loadBalancer, changed *targetGroup) error {
	groups := []*targetGroup{changed}
	for _, arn := range lb.groups {
		if arn != changed.ARN {
			groups = append(groups, w.targetGroups[arn])
		}
	}
	total, everywhere, fullest, byZone := 0, 0, 0, map[string]int{}
	for _, g := range groups {
		crossZone := lb.crossZone(g)
		for _, r := range g.targets {
			if !r.present() {
				continue
			}
			total++
			if crossZone || r.zone == anyZone {
				everywhere++
			} else {
				byZone[r.zone]++
				fullest = max(fullest, byZone[r.zone])
			}
		}
	}
	if total > w.quotas().TargetsPerLoadBalancer || everywhere+fullest > w.quotas().TargetsPerZone {
		return refuse("TooManyTargets", "The quota for the number of targets of load balancer '%s' has been reached", lb.ARN)
	}
	return nil
}

func (lb *loadBalancer) crossZone(g *targetGroup) bool {
	const key = "load_balancing.cross_zone.enabled"
	return g.Attributes.on(key) || g.Attributes[key] != "false" && lb.Attributes.on(key)
}

func (g *targetGroup) present() []Target {
	var out []Target
	for t, r := range g.targets {
		if r.present() {
			out = append(out, t)
		}
	}
	return out
}

func (w *world) deregisterTargets(in *elb.DeregisterTargetsInput) (*elb.DeregisterTargetsOutput, error) {
	g, err := w.targetGroup(in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	if len(in.Targets) == 0 {
		return nil, invalid("At least one target must be specified")
	}
	for _, d := range in.Targets {
		id := aws.ToString(d.Id)
		if _, err := netip.ParseAddr(id); (err == nil) != (g.TargetType == types.TargetTypeEnumIp) {
			return nil, refuse("InvalidTarget", "The following targets are not valid: '%s'", id)
		}
	}
	seconds := must(strconv.Atoi(g.Attributes["deregistration_delay.timeout_seconds"]))
	delay := cmp.Or(w.timing().Draining, time.Duration(seconds)*time.Second)
	for _, d := range in.Targets {
		t := g.targetOf(d)
		if r, ok := g.targets[t]; ok && r.present() {
			r.left, r.drained = time.Now(), time.Now().Add(delay)
			g.targets[t] = r
		}
	}
	return &elb.DeregisterTargetsOutput{}, nil
}

func (w *world) describeTargetHealth(in *elb.DescribeTargetHealthInput) (*elb.DescribeTargetHealthOutput, error) {
	g, err := w.targetGroup(in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	targets := convert(in.Targets, g.targetOf)
	if targets == nil {
		targets = slices.SortedFunc(maps.Keys(g.targets), compareTargets)
		targets = slices.DeleteFunc(targets, func(t Target) bool { return g.targets[t].gone() })
	}
	return &elb.DescribeTargetHealthOutput{TargetHealthDescriptions: convert(targets, func(t Target) types.TargetHealthDescription {
		state, reason := w.healthOf(g, t)
		d := types.TargetHealthDescription{
			Target:          &types.TargetDescription{Id: &t.ID, Port: &t.Port},
			HealthCheckPort: new(strconv.Itoa(int(g.HealthCheck.portFor(t)))),
			TargetHealth:    &types.TargetHealth{State: state, Reason: reason},
		}
		if g.TargetType == types.TargetTypeEnumIp {
			d.Target.AvailabilityZone = optional(g.targets[t].zone)
		}
		return d
	})}, nil
}

func (w *world) describeAccountLimits(*elb.DescribeAccountLimitsInput) (*elb.DescribeAccountLimitsOutput, error) {
	q := w.quotas()
	limits := map[string]int{
		"network-load-balancers":                                  q.LoadBalancers,
		"listeners-per-network-load-balancer":                     q.Listeners,
		"certificates-per-network-load-balancer":                  q.Certificates,
		"target-groups":                                           q.TargetGroups,
		"targets-per-target-group":                                q.TargetsPerGroup,
		"targets-per-availability-zone-per-network-load-balancer": q.TargetsPerZone,
		"targets-per-network-load-balancer":                       q.TargetsPerLoadBalancer,
	}
	return &elb.DescribeAccountLimitsOutput{Limits: convert(sortedKeys(limits), func(name string) types.Limit {
		return types.Limit{Name: &name, Max: new(strconv.Itoa(limits[name]))}
	})}, nil
}
