package awssim

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// Flow is a client's new connection to a load balancer.
type Flow struct {
	// LoadBalancer is its ARN, name or DNS name.
	LoadBalancer string
	// Client decides the family. See [Client].
	Client netip.Addr
	Port   int32
	UDP    bool
	// Zone is set for a client that goes to the address of one zone, whatever DNS says.
	Zone string
}

// Client is the address of some client outside the VPC.
func Client(family Family) netip.Addr {
	return netip.MustParseAddr(choose(family == IPv4, "198.51.100.7", "2001:db8:c::7"))
}

// Route is one way that a Flow may go.
type Route struct {
	Probe
	// Source is whom the target sees: the client, or the load balancer.
	Source netip.Addr
	// Draining says that the target was deregistered, which the data plane has yet to learn.
	Draining bool
	// Err says why a connection that goes this way fails.
	Err error
}

// Routes returns every target that the load balancer might pick for a flow now,
// or why the flow gets no further than the load balancer.
func (s *Sim) Routes(f Flow) ([]Route, error) {
	w, done := s.read()
	defer done()
	routes, err := w.routes(f)
	for n, r := range routes {
		if r.Err == nil && !w.serves(r.Probe) {
			routes[n].Err = fmt.Errorf("target %s does not serve", r.Target)
		}
	}
	return routes, err
}

// Reach returns nil if a new connection succeeds whichever target it is sent to.
func (s *Sim) Reach(f Flow) error {
	routes, err := s.Routes(f)
	return errors.Join(append(convert(routes, func(r Route) error { return r.Err }), err)...)
}

func (w *world) routes(f Flow) ([]Route, error) {
	lb := w.loadBalancerCalled(f.LoadBalancer)
	if lb == nil {
		return nil, fmt.Errorf("there is no load balancer %s", f.LoadBalancer)
	}
	g, err := w.groupFor(lb, f)
	if err != nil {
		return nil, fmt.Errorf("load balancer %s: %w", lb.Name, err)
	}
	source := lb.Address(g.Family)
	if g.Attributes.on(preserveClientIP) && familyOf(f.Client) == g.Family {
		source = f.Client
	}
	crossZone := g.Attributes.on(crossZoneEnabled) || g.Attributes[crossZoneEnabled] != "false" && lb.Attributes.on(crossZoneEnabled)
	routes := convert(w.eligible(g, choose(crossZone, "", f.Zone)), func(t Target) Route {
		p, err := w.probe(g, t, source, f.protocol(), uint16(t.Port))
		if err == nil && source == p.To.Addr() {
			err = fmt.Errorf("hairpin: target %s sees its own address as the client's", t)
		}
		return Route{Probe: p, Source: source, Draining: !g.targets[t].present(), Err: err}
	})
	if routes == nil {
		return nil, fmt.Errorf("load balancer %s: target group %s has no target in service", lb.Name, g.Name)
	}
	return routes, nil
}

func (f Flow) protocol() string { return choose(f.UDP, "udp", "tcp") }

// groupFor takes a flow through the load balancer's front and its listener's rules.
func (w *world) groupFor(lb *loadBalancer, f Flow) (*targetGroup, error) {
	family, l := familyOf(f.Client), w.listenerOn(lb, f.Port)
	fromOutside := !lb.Internal && !containsAddr(w.vpcs[lb.VPC].CIDRs, f.Client)
	switch {
	case !w.active(lb):
		return nil, errors.New("it is still provisioning")
	case family == IPv6 && !lb.DualStack:
		return nil, errors.New("it has no IPv6 address")
	case fromOutside && slices.ContainsFunc(lb.Zones, func(z Zone) bool {
		subnet := w.subnets[z.Subnet]
		return !subnet.Public || family == IPv6 && subnet.EgressOnlyIPv6
	}):
		return nil, fmt.Errorf("one of its subnets has no %s route from the internet", family)
	case l == nil || f.UDP && !carriesUDP(l.Protocol) || !f.UDP && l.Protocol == types.ProtocolEnumUdp:
		return nil, fmt.Errorf("it has no %s listener on port %d", f.protocol(), f.Port)
	case !w.allows(lb.SecurityGroups, false, peer{addr: f.Client}, f.protocol(), uint16(f.Port)):
		return nil, fmt.Errorf("its security groups admit no %s from %s to port %d", f.protocol(), f.Client, f.Port)
	}
	for _, r := range l.Rules {
		if r.Family == family {
			return w.targetGroups[r.TargetGroup], nil
		}
	}
	return w.targetGroups[l.TargetGroup], nil
}

const crossZoneEnabled = "load_balancing.cross_zone.enabled"

// eligible returns the targets of a zone that get new connections. If zone is empty, zones
// are not told apart, since DNS steers clients away from a zone with no healthy target.
func (w *world) eligible(g *targetGroup, zone string) []Target {
	var healthy, all []Target
	for _, t := range slices.SortedFunc(maps.Keys(g.targets), compareTargets) {
		if zone != "" && g.targets[t].zone != zone {
			continue
		}
		switch state, _ := w.healthOf(g, t); state {
		case types.TargetHealthStateEnumHealthy:
			healthy, all = append(healthy, t), append(all, t)
		case types.TargetHealthStateEnumUnhealthy, types.TargetHealthStateEnumUnhealthyDraining:
			all = append(all, t)
		case types.TargetHealthStateEnumDraining:
			if r := g.targets[t]; r.health.healthy && time.Since(r.left) < w.timing().Deregistration {
				healthy, all = append(healthy, t), append(all, t)
			}
		default:
		}
	}
	if len(healthy) < must(strconv.Atoi(g.Attributes[minimumHealthyCount])) {
		return all // the load balancer fails open
	}
	return healthy
}
