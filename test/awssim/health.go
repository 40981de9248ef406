package awssim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// Probe is a connection from a load balancer to a target.
type Probe struct {
	TargetGroup string
	Target      Target
	// Instance holds the address; it is empty for an address outside the simulation.
	Instance string
	// To has the health check's port for a health check.
	To netip.AddrPort
	// UDP is false for TCP, and so for every health check.
	UDP bool
	// HealthCheck is set for a health check, nil for a client's connection.
	HealthCheck *HealthCheck
	// ProxyProtocol says that the connection starts with a version 2 header.
	ProxyProtocol bool
}

// SetServes says which connections succeed once they reach a running instance,
// for health checks and [Sim.Reach] when there is no data plane. By default all
// do. The function runs under the Sim's lock, so it must not use the Sim.
//
// Health is sampled whenever somebody looks: a target changes state once its
// samples have disagreed with that state for as long as the threshold takes.
func (s *Sim) SetServes(serves func(Probe) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serves = serves
}

// SampleHealth looks at every target. Called just before and just after a change
// in what serves, it makes the targets change state exactly when they would in AWS.
func (s *Sim) SampleHealth() {
	w, done := s.read()
	defer done()
	for _, g := range w.targetGroups {
		for t := range g.targets {
			w.healthOf(g, t)
		}
	}
}

// health is the outcome of one target's checks so far.
type health struct {
	checked, healthy bool
	doubted          time.Time // since when checks have disagreed with healthy
	// The data plane's schedule.
	checking  bool
	nextCheck time.Time
}

func (w *world) interval(check HealthCheck) time.Duration {
	return cmp.Or(w.timing().HealthInterval, time.Duration(check.IntervalSeconds)*time.Second)
}

// record takes in one check. The first decides alone, as it does in AWS.
func (w *world) record(h *health, check HealthCheck, passed bool) {
	switch {
	case !h.checked || passed == h.healthy:
		h.checked, h.healthy, h.doubted = true, passed, time.Time{}
	case h.doubted.IsZero():
		h.doubted = time.Now()
	case time.Since(h.doubted) >= time.Duration(choose(passed, check.HealthyThreshold, check.UnhealthyThreshold)-1)*w.interval(check):
		h.healthy, h.doubted = passed, time.Time{}
	}
}

// unchecked gives the state of a target that gets no health checks, or else "".
func (w *world) unchecked(g *targetGroup, t Target) (types.TargetHealthStateEnum, types.TargetHealthReasonEnum) {
	r, ok := g.targets[t]
	lb := w.loadBalancers[g.LoadBalancer]
	switch {
	case !ok || r.gone():
		return types.TargetHealthStateEnumUnused, types.TargetHealthReasonEnumNotRegistered
	case !r.present():
		return types.TargetHealthStateEnumDraining, types.TargetHealthReasonEnumDeregistrationInProgress
	case lb == nil || r.zone != anyZone && !slices.ContainsFunc(lb.Zones, func(z Zone) bool { return z.Name == r.zone }):
		return types.TargetHealthStateEnumUnused, types.TargetHealthReasonEnumNotInUse
	case g.TargetType == types.TargetTypeEnumInstance && w.instances[t.ID].State != ec2types.InstanceStateNameRunning:
		return types.TargetHealthStateEnumUnused, types.TargetHealthReasonEnumInvalidState
	case !w.active(lb) || min(time.Since(r.since), time.Since(g.usedSince)) < w.timing().Registration:
		return types.TargetHealthStateEnumInitial, types.TargetHealthReasonEnumRegistrationInProgress
	default:
		return "", ""
	}
}

func (w *world) healthOf(g *targetGroup, t Target) (types.TargetHealthStateEnum, types.TargetHealthReasonEnum) {
	if state, reason := w.unchecked(g, t); state != "" {
		return state, reason
	}
	h := g.targets[t].health
	// An older copy of the world must not feed today's checks.
	if w.sim.plane == nil && w == w.sim.world {
		p, err := w.healthProbe(g, t)
		w.record(h, g.HealthCheck, err == nil && w.serves(p))
	}
	switch {
	case !h.checked:
		return types.TargetHealthStateEnumInitial, types.TargetHealthReasonEnumInitialHealthChecking
	case h.healthy:
		return types.TargetHealthStateEnumHealthy, ""
	case g.Attributes[unhealthyDraining] != "0":
		return types.TargetHealthStateEnumUnhealthyDraining, types.TargetHealthReasonEnumFailedHealthChecks
	default:
		return types.TargetHealthStateEnumUnhealthy, types.TargetHealthReasonEnumFailedHealthChecks
	}
}

func (w *world) serves(p Probe) bool { return w.sim.serves == nil || w.sim.serves(p) }

func (w *world) healthProbe(g *targetGroup, t Target) (Probe, error) {
	lb := w.loadBalancers[g.LoadBalancer]
	p, err := w.probe(g, t, lb.Address(g.Family), "tcp", g.HealthCheck.portFor(t))
	p.HealthCheck = new(g.HealthCheck)
	return p, err
}

// probe follows a packet from the load balancer to a target, which sees it come
// from source, and says what stops it on the way.
func (w *world) probe(g *targetGroup, t Target, source netip.Addr, protocol string, port uint16) (Probe, error) {
	lb := w.loadBalancers[g.LoadBalancer]
	var addr netip.Addr
	if i, isInstance := w.instances[t.ID]; isInstance {
		addr = i.address(g.Family)
	} else {
		addr, _ = netip.ParseAddr(t.ID) // none for an instance that AWS has forgotten
	}
	i, eni, err := w.nextHopOf(lb, addr)
	p := Probe{TargetGroup: g.ARN, Target: t, Instance: i.ID, To: netip.AddrPortFrom(addr, port), UDP: protocol == "udp", ProxyProtocol: g.Attributes.on(proxyProtocol)}
	groups := eni.SecurityGroups
	switch {
	case err != nil:
		return p, err
	case i.State != ec2types.InstanceStateNameRunning && g.targets[t].zone != anyZone:
		return p, fmt.Errorf("no running instance has the address of target %s", t)
	case !w.allows(lb.SecurityGroups, true, peer{addr, groups}, protocol, port):
		return p, fmt.Errorf("the load balancer's security groups let no %s out to %s", protocol, p.To)
	case !w.allows(groups, false, peer{source, lb.SecurityGroups}, protocol, port):
		return p, fmt.Errorf("the security groups of %s admit no %s from the load balancer to %s", i.ID, protocol, p.To)
	}
	return p, nil
}
