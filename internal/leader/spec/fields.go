package spec

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// checkFields warns of the fields of the Service's spec that ask something of
// its load balancer which the agent does not do.
func (p *parser) checkFields() {
	if !p.hasGroups() || p.hasOthersLoadBalancer() {
		return
	}
	service := p.service.Spec
	fixAddresses := "set fixed addresses where the load balancer is defined"
	if p.claim.Provisions {
		fixAddresses = "use " + aws + "eip-allocations, or " + aws + "private-ipv4-addresses on an internal NLB"
	}
	if service.LoadBalancerIP != "" {
		p.warn(ReasonIgnored, "spec.loadBalancerIP is %s and is ignored, because an NLB has an address in each zone; %s, and remove the field",
			quote(service.LoadBalancerIP), fixAddresses)
	}
	if p.claim.Binds {
		p.checkBoundAffinity()
		return
	}
	if len(service.ExternalIPs) > 0 {
		p.warn(ReasonIgnored, "spec.externalIPs has %s, which only the nodes answer on, not the NLB; to give the NLB fixed addresses, %s",
			quote(service.ExternalIPs[0]), fixAddresses)
	}
	if config := service.SessionAffinityConfig; config != nil && config.ClientIP != nil {
		if timeout := config.ClientIP.TimeoutSeconds; timeout != nil && *timeout != v1.DefaultClientIPServiceAffinitySeconds {
			p.warn(ReasonIgnored, "spec.sessionAffinityConfig.clientIP.timeoutSeconds is %d, which holds only within each node, because an NLB's stickiness has no timeout to set; remove it unless that is enough", *timeout)
		}
	}
}

func (p *parser) checkBoundAffinity() {
	unnamed := func(port int) bool {
		_, named := p.groupAttributes(port)[attributes.StickinessEnabled]
		bound := slices.ContainsFunc(p.groups, func(g GroupRef) bool { return g.Port == lbsync.PortOf(p.ports[port]) })
		return !named && (bound || p.auto)
	}
	if p.service.Spec.SessionAffinity == v1.ServiceAffinityClientIP && slices.ContainsFunc(p.everyPort(), unnamed) {
		p.warn(ReasonIgnored, "spec.sessionAffinity: ClientIP holds only within each node unless the groups that %s binds are sticky; add %s=true to %starget-group-attributes",
			keys.TargetGroups, attributes.StickinessEnabled, aws)
	}
}

// checkDefaultScheme warns if a manifest seems written for the cloud controller manager, whose NLBs
// are internet-facing by default, and gets an internal one here. An NLB's scheme cannot change, so
// the warning stops once the NLB is in the Service's status.
func (p *parser) checkDefaultScheme() {
	forCCM := normalize(p.service.Annotations[aws+"type"]) == "nlb" || p.service.Spec.LoadBalancerClass == nil
	published := len(p.service.Status.LoadBalancer.Ingress) > 0
	if p.lb.Scheme == "" && p.options.DefaultScheme != nlb.InternetFacing && forCCM && !published && len(p.problems) == 0 {
		p.warn("InternalByDefault", "it names no scheme, so its NLB is internal, where the cloud controller manager would have made an internet-facing one; for that, create the Service again with %sscheme: internet-facing", aws)
	}
}
