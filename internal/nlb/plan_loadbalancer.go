package nlb

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/drift"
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

	if set := p.attributeChanges(p.lbSetting, p.want.Attributes, lb.attributes, p.want.recorded.Attributes, loadBalancerDefaults(p.want.Scheme)); len(set) > 0 {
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
		"access_logs.s3.bucket":             "",
		"access_logs.s3.prefix":             "",
		"ipv6.deny_all_igw_traffic":         fmt.Sprint(scheme == Internal),
		"zonal_shift.config.enabled":        "false",
		"dns_record.client_routing_policy":  "any_availability_zone",
	}
}
