package diagnosis

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

const crossZone = "load_balancing.cross_zone.enabled"

func zonesOf(targets []lbsync.TargetHealth) sets.Set[string] {
	zones := sets.New[string]()
	for _, t := range targets {
		zones.Insert(t.Zone)
	}
	return zones
}

// reachesZones reports whether the load balancer has the zone of any target that should serve.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/network-load-balancers.html#availability-zones
func (r *route) reachesZones() bool {
	zones := zonesOf(r.expected)
	unserved := zones.Clone().Delete(r.LoadBalancer.Zones...).Delete("")
	if r.LoadBalancer.ARN == "" || unserved.Len() == 0 {
		return true
	}
	f := Finding{
		Reason: ZoneNotServed, Severity: Note, Link: AtLoadBalancer,
		Cause: "the load balancer has no subnet in " + listed(sets.List(unserved)) + ", so the targets there get no traffic",
		Fix:   r.either("tag a subnet there for discovery, or add one to "+keys.AWSPrefix+"subnets", "add a subnet there to load balancer "+r.LoadBalancer.Name),
	}
	if unserved.Equal(zones) {
		f.Severity = r.brokenIfShown()
	}
	r.found(f)
	return f.Severity == Note
}

// examineEmptyZones is for a group that has a healthy target. AWS takes a zone that
// has none out of DNS, so only clients that go by address or by a cached answer fail.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/load-balancer-target-groups.html#target-group-health
func (r *route) examineEmptyZones() {
	if !r.LoadBalancer.ElasticIPs && !r.Thorough {
		return // It is only a note then, which would come and go as pods move.
	}
	live := zonesOf(r.healthy)
	empty := sets.New(r.LoadBalancer.Zones...).Difference(live)
	if empty.Len() == 0 || live.Has("") || r.Targets.Initial > 0 || !r.staysInZone() {
		return
	}
	f := Finding{
		Reason: ZoneWithoutTargets, Severity: Note, Link: AtLoadBalancer,
		Cause: "cross-zone is off and no target is healthy in " + listed(sets.List(empty)) + ", so clients of the addresses there fail",
		Fix:   "run a node and a pod there, or " + r.either("set "+keys.AWSPrefix+"attributes to ", "set the load balancer's attribute ") + crossZone + "=true",
	}
	if r.LoadBalancer.ElasticIPs {
		f.Severity = waitingIf(r.JustChanged || r.checksLag(ZoneWithoutTargets))
	}
	r.found(f)
}

// staysInZone reports whether cross-zone is known to be off. The group's setting overrides the load balancer's.
func (r *route) staysInZone() bool {
	if own := r.attribute(GroupAttributes, r.ARN, crossZone); own != "use_load_balancer_configuration" {
		return own == "false"
	}
	return r.attribute(LoadBalancerAttributes, r.LoadBalancer.ARN, crossZone) == "false"
}
