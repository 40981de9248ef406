package diagnosis

import (
	"fmt"
	"slices"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// This file is for the routes that pass no node port: to pods, or to targets that others register.

func (r *route) countDirect(t lbsync.TargetHealth) {
	r.count(t)
	if at, known := slices.BinarySearch(r.TargetPorts, t.Port); !known {
		r.TargetPorts = slices.Insert(r.TargetPorts, at, t.Port)
	}
}

// hasDirectTargets is [route.hasTargets] for such a route.
func (r *route) hasDirectTargets() bool {
	f := Finding{Reason: NoTargets, Severity: Broken, Link: AtTargets}
	switch state := r.Membership.State; {
	case r.noReadyPod() && len(r.healthy) == 0: // That explains it, and has been said.
		return false
	case len(r.expected) > 0:
		return true
	case r.Unmanaged:
		f.Cause, f.Fix = "target group "+r.Group+" is empty", "look at the controller that fills it, or remove "+keys.ManageTargets
	case state == lbsync.PodsUnreachable:
		f.Reason, f.Link, f.Cause = PodsUnreachable, AtPods, r.Membership.Message
	case (!r.health.InStep || r.health.PodNodeJoining) && state != lbsync.TargetsRefused && state != lbsync.Failing:
		r.wait("the targets are being registered")
		return false
	case state == lbsync.Synced:
		f.Link, f.Cause = AtPods, "no ready endpoint is a Pod of the Service's namespace with an "+string(r.Family)+" address and that port"
		f.Fix = "pod targets take no other endpoint, so correct the EndpointSlices, or use node targets"
	default:
		f.Cause, f.Fix = "target group "+r.Group+" has no pod", "the condition TargetsSynced says why"
	}
	r.found(f)
	return false
}

// misfitDirectCheck is [route.misfitCheck] for such a route.
func (r *route) misfitDirectCheck(proxied bool) (_ Finding, found bool) {
	f := Finding{Reason: CheckUnanswered, Severity: r.brokenIfShown(), Link: AtTargetGroup, Likely: true}
	switch {
	case r.group.Check.Port == 0 && r.group.Protocol == elbtypes.ProtocolEnumUdp:
		f.Cause, f.Fix = fmt.Sprintf("the health check is %s, where the pods likely serve only UDP", r.Check), r.howToChangeCheck()+" so that it uses a TCP port of the pods"
	case r.group.Check.Port != 0 && !slices.Contains(r.TargetPorts, r.Check.Port):
		f.Cause, f.Fix = fmt.Sprintf("the health check is %s, where likely no target listens", r.Check), r.howToChangeCheck()+" so that it uses the traffic port"
	case proxied:
		return r.proxiedCheck(), true
	default:
		return f, false
	}
	return f, true
}

// examineRoutedPods looks for what passes its health check and still gets no client. AWS keeps a client's
// address only for a target inside the VPC's subnets, and always keeps it for UDP.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/edit-target-group-attributes.html#client-ip-preservation
func (r *route) examineRoutedPods() {
	if !slices.ContainsFunc(r.healthy, func(t lbsync.TargetHealth) bool { return t.Routed }) || r.attribute(GroupAttributes, r.ARN, attributes.PreserveClientIP) != "true" {
		return
	}
	r.found(Finding{
		Reason: PodsUnreachable, Severity: r.brokenIfShown(), Link: AtPods, Likely: true,
		Cause: "clients likely fail, since only routes lead to the pods, and AWS does not support " + attributes.PreserveClientIP + " or UDP for targets outside the VPC's subnets",
		Fix:   "turn that attribute off, give the pods addresses from a delegated prefix, or set " + keys.TargetType + " to " + string(lbsync.NodeIPs),
	})
}
