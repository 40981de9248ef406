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
func (d *draft) checkFields() {
	if !d.hasGroups() || d.othersLoadBalancer() {
		return
	}
	service := d.service.Spec
	fixAddresses := "set fixed addresses where the load balancer is defined"
	if d.claim.Provisions {
		fixAddresses = "use " + aws + "eip-allocations, or " + aws + "private-ipv4-addresses on an internal NLB"
	}
	if service.LoadBalancerIP != "" {
		d.warn(ReasonIgnored, "spec.loadBalancerIP is %s and is ignored, because an NLB has an address in each zone; %s, and remove the field",
			quote(service.LoadBalancerIP), fixAddresses)
	}
	if d.claim.Binds {
		d.checkBoundAffinity()
		return
	}
	if len(service.ExternalIPs) > 0 {
		d.warn(ReasonIgnored, "spec.externalIPs has %s, which only the nodes answer on, not the NLB; to give the NLB fixed addresses, %s",
			quote(service.ExternalIPs[0]), fixAddresses)
	}
	if config := service.SessionAffinityConfig; config != nil && config.ClientIP != nil {
		if timeout := config.ClientIP.TimeoutSeconds; timeout != nil && *timeout != v1.DefaultClientIPServiceAffinitySeconds {
			d.warn(ReasonIgnored, "spec.sessionAffinityConfig.clientIP.timeoutSeconds is %d, which holds only within each node, because an NLB's stickiness has no timeout to set; remove it unless that is enough", *timeout)
		}
	}
}

func (d *draft) checkBoundAffinity() {
	unnamed := func(port int) bool {
		_, named := d.groupAttributes(port)[attributes.StickinessEnabled]
		bound := slices.ContainsFunc(d.groups, func(g GroupRef) bool { return g.Port == lbsync.PortOf(d.ports[port]) })
		return !named && (bound || d.auto)
	}
	if d.service.Spec.SessionAffinity == v1.ServiceAffinityClientIP && slices.ContainsFunc(d.everyPort(), unnamed) {
		d.warn(ReasonIgnored, "spec.sessionAffinity: ClientIP holds only within each node unless the groups that %s binds are sticky; add %s=true to %starget-group-attributes",
			keys.TargetGroups, attributes.StickinessEnabled, aws)
	}
}

// checkDefaultScheme warns where a manifest that was written for the cloud
// controller manager gets the other scheme here. An NLB's scheme is fixed, so
// there is no use in saying it again once the NLB is published.
func (d *draft) checkDefaultScheme() {
	forCCM := fold(d.service.Annotations[aws+"type"]) == "nlb" || d.service.Spec.LoadBalancerClass == nil
	published := len(d.service.Status.LoadBalancer.Ingress) > 0
	if d.lb.Scheme == "" && d.options.DefaultScheme != nlb.InternetFacing && forCCM && !published && len(d.problems) == 0 {
		d.warn("InternalByDefault", "it names no scheme, so its NLB is internal, where the cloud controller manager would have made an internet-facing one; for that, create the Service again with %sscheme: internet-facing", aws)
	}
}
