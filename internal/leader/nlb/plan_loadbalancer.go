package nlb

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/drift"
)

const (
	// accessLogBucket cannot be emptied again, so it stays when logging is turned off.
	// https://github.com/iann0036/former2/issues/55
	accessLogBucket = "access_logs.s3.bucket"
	// denyGatewayTraffic can be set on a dual-stack load balancer only.
	// https://github.com/aws/aws-cdk/issues/30247
	denyGatewayTraffic = "ipv6.deny_all_igw_traffic"
)

func (p *planner) lbSetting(name string) drift.Setting {
	return drift.Setting{Kind: drift.LoadBalancer, Resource: "load balancer " + p.want.name, Name: name}
}

func (p *planner) loadBalancer() {
	lb := p.have.loadBalancer()
	if lb == nil {
		lb = &loadBalancer{placement: p.wantedPlacement(), firewall: firewall{securityGroups: p.wantedSecurityGroups(nil)}}
		p.addVital(createLoadBalancer{name: p.want.name, scheme: p.want.Scheme, placement: lb.placement, securityGroups: lb.securityGroups, tags: p.want.tags()})
	}

	want := firewall{p.wantedSecurityGroups(lb.securityGroups), p.want.Access.PrivateLinkExempt}
	if p.due(p.lbSetting("its security groups"), fmt.Sprint(p.wantedSecurityGroups(nil), want.privateLinkExempt),
		slices.Equal(lb.securityGroups, want.securityGroups) && lb.privateLinkExempt == want.privateLinkExempt) {
		// A group that still lacks its rules must not take the place of one that admits the clients.
		awaits := ""
		if g := p.have.securityGroup; p.want.usesOwnGroup() && (g == nil || !slices.Contains(lb.securityGroups, g.id) && len(g.rules) == 0) {
			awaits = "its security group has its rules"
		}
		p.addAfter(awaits, setSecurityGroups{want})
	}

	p.loadBalancerAttributes(lb)
}

// loadBalancerAttributes leaves out what AWS would refuse, since one such value fails the whole call.
func (p *planner) loadBalancerAttributes(lb *loadBalancer) {
	want, defaults := maps.Clone(p.want.Attributes), loadBalancerDefaults(p.want.Scheme)
	if want[accessLogBucket] == "" {
		delete(want, accessLogBucket)
	}
	if lb.addressType != DualStack {
		if value, named := want[denyGatewayTraffic]; named && p.want.AddressType == DualStack {
			p.addAfter(switched, setLoadBalancerAttributes{map[string]string{denyGatewayTraffic: value}})
		}
		delete(want, denyGatewayTraffic)
		delete(defaults, denyGatewayTraffic)
	}
	if set := p.attributeChanges(p.lbSetting, want, lb.attributes, p.want.recorded.Attributes, defaults); len(set) > 0 {
		p.add(setLoadBalancerAttributes{set})
	}
}

// attributeChanges returns what to send: the wanted attributes that differ, and
// the defaults of those that were once named. AWS has no way to unset one.
func (p *planner) attributeChanges(setting func(string) drift.Setting, want, have map[string]string, named []string, defaults map[string]string) map[string]string {
	set := map[string]string{}
	for _, key := range named {
		initial, known := defaults[key]
		if _, still := want[key]; known && !still && have != nil && p.due(setting(key), initial, have[key] == initial) {
			set[key] = initial
		}
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if p.due(setting(key), want[key], have[key] == want[key]) {
			set[key] = want[key]
		}
	}
	return set
}

func loadBalancerDefaults(scheme Scheme) map[string]string {
	return map[string]string{
		deletionProtection:                  "false",
		"load_balancing.cross_zone.enabled": "false",
		"access_logs.s3.enabled":            "false",
		"access_logs.s3.prefix":             "",
		denyGatewayTraffic:                  fmt.Sprint(scheme == Internal),
		"zonal_shift.config.enabled":        "false",
		"dns_record.client_routing_policy":  "any_availability_zone",
	}
}
