package diagnosis

import (
	"fmt"
	"slices"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// kubeProxyPort is where kube-proxy answers /healthz for the node as a whole.
const kubeProxyPort = 10256

// examineHealth is for a group that has targets which should serve.
func (r *route) examineHealth() {
	switch counts := r.Targets; {
	case counts.Healthy > 0:
		r.examineTraffic()
		r.examineRoutedPods()
		r.examineBlindCheck()
		r.examineEmptyZones()
		if blocked, is := r.blockedCheck(inState(r.expected, lbsync.Unhealthy)); is && !blocked.Likely {
			blocked.Severity = Note
			r.found(blocked)
		}
	case counts.Initial > 0, !r.health.InStep && counts.Unhealthy == 0:
		r.wait("health checks are starting")
	case counts.Unhealthy == 0:
		r.explainUnused()
	default:
		r.explainFailedChecks()
	}
}

func inState(targets []lbsync.TargetHealth, state lbsync.HealthState) []lbsync.TargetHealth {
	return slices.DeleteFunc(slices.Clone(targets), func(t lbsync.TargetHealth) bool { return t.State != state })
}

// explainUnused is for targets that AWS does not use, although the Account shows their zone and a listener.
func (r *route) explainUnused() {
	stopped := func(t lbsync.TargetHealth) bool {
		return t.Reason == string(elbtypes.TargetHealthReasonEnumInvalidState)
	}
	if !slices.ContainsFunc(r.expected, stopped) {
		r.wait("health checks have yet to start")
		return
	}
	r.found(Finding{
		Reason: NoTargets, Severity: Broken, Link: AtTargets,
		Cause: "the instances in target group " + r.Group + " are stopped or terminated", Fix: "start them, or add a node",
	})
}

// explainFailedChecks gives the one best reason why no target passes.
func (r *route) explainFailedChecks() {
	failing := inState(r.expected, lbsync.Unhealthy)
	blocked, isBlocked := r.blockedCheck(failing)
	misfit, isMisfit := r.misfitCheck()
	switch {
	case isBlocked && (!blocked.Likely || !isMisfit):
		r.found(blocked)
	case isMisfit && (!misfit.Likely || !r.checksLag(misfit.Reason)):
		r.found(misfit)
	case r.JustChanged || r.checksLag(TargetsUnhealthy):
		r.wait("health checks have yet to pass")
	default:
		check := "health check"
		if r.listed {
			check += " (" + r.Check.String() + ")"
		}
		orElse, target := ", or kube-proxy is down", "node"
		if !r.health.HoldsNodes() {
			orElse, target = "", "target"
		}
		r.found(Finding{
			Reason: TargetsUnhealthy, Severity: Broken, Link: AtTargets, Likely: true,
			Cause: fmt.Sprintf("every target fails its %s with %s, likely because the pods do not answer on their targetPort%s", check, failing[0].Reason, orElse),
			Fix:   "try that port on a " + target + " from inside the VPC; if it answers, look at network ACLs and NetworkPolicies",
		})
	}
}

func (r *route) checksKubeProxy() bool {
	return r.Check.Port == kubeProxyPort || r.Check.Port == r.Service.Spec.HealthCheckNodePort
}

func (r *route) howToChangeCheck() string {
	return r.either("change or remove the annotations "+keys.AWSPrefix+"healthcheck-*", "change the check of target group "+r.Group)
}

// misfitCheck looks for a check that the nodes cannot answer.
func (r *route) misfitCheck() (_ Finding, found bool) {
	if !r.listed {
		return Finding{}, false
	}
	f := Finding{Reason: CheckUnreadable, Severity: r.brokenIfShown(), Link: AtTargetGroup}
	isNodePort := slices.ContainsFunc(r.Service.Spec.Ports, func(p v1.ServicePort) bool { return p.NodePort == r.Check.Port && p.Protocol == v1.ProtocolTCP })
	// The header goes with the checks too, and only a TCP check does not mind.
	// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/edit-target-group-attributes.html#proxy-protocol
	proxied := r.Check.Protocol != elbtypes.ProtocolEnumTcp && r.attribute(GroupAttributes, r.ARN, attributes.ProxyProtocol) == "true"
	switch {
	case !r.health.HoldsNodes():
		return r.misfitDirectCheck(proxied)
	case r.checksKubeProxy() && proxied:
		f.Cause = fmt.Sprintf("proxy protocol is sent with the health check (%s), and kube-proxy cannot read it", r.Check)
		f.Fix = r.howToChangeCheck() + " so that it is TCP on the node port, or turn proxy protocol off"
	case r.checksKubeProxy() && r.Check.Protocol == elbtypes.ProtocolEnumHttps:
		f.Cause, f.Fix = fmt.Sprintf("the health check is %s, and kube-proxy speaks no TLS", r.Check), r.howToChangeCheck()+" so that it is HTTP"
	case r.Check.Port == kubeProxyPort:
		f.Reason, f.Likely = CheckUnanswered, true
		f.Cause = fmt.Sprintf("the health check is %s, where likely no node listens: k3s and RKE2 bind it to loopback, and Cilium does not serve it by default", r.Check)
		f.Fix = "have the nodes serve that port, or " + r.howToChangeCheck() + " so that it uses a TCP node port"
	case !isNodePort && !r.checksKubeProxy():
		f.Reason, f.Likely = CheckUnanswered, true
		f.Cause = fmt.Sprintf("the health check is %s, which is no TCP node port of the Service, so likely no node listens there", r.Check)
		f.Fix = r.howToChangeCheck() + " so that it uses a TCP node port"
	case proxied:
		return r.proxiedCheck(), true
	default:
		return f, false
	}
	return f, true
}

func (r *route) proxiedCheck() Finding {
	return Finding{
		Reason: CheckUnreadable, Severity: r.brokenIfShown(), Link: AtTargetGroup, Likely: true,
		Cause: fmt.Sprintf("proxy protocol is sent with the health check (%s), and likely the pods cannot read it", r.Check),
		Fix:   "have the pods accept proxy protocol version 2 on that port, or " + r.howToChangeCheck() + " so that it is TCP",
	}
}

// examineBlindCheck looks for a check that passes on nodes which drop the traffic.
func (r *route) examineBlindCheck() {
	blind := r.Check.Port == kubeProxyPort || r.checksKubeProxy() && r.Check.Protocol == elbtypes.ProtocolEnumTcp
	withoutPod := func(t lbsync.TargetHealth) bool { return !r.podNodes.Has(t.Node) }
	switch {
	case !r.onlyPodNodesServe() || !slices.ContainsFunc(r.healthy, withoutPod):
	case r.listed && blind:
		fit := "TCP on the node port"
		if port := r.Service.Spec.HealthCheckNodePort; port != 0 {
			fit = fmt.Sprint("HTTP /healthz on port ", port)
		}
		r.found(Finding{
			Reason: CheckIgnoresPods, Severity: r.brokenIfShown(), Link: AtTargetGroup,
			Cause: fmt.Sprintf("the health check (%s) passes on nodes without a pod, which drop the traffic under externalTrafficPolicy: Local", r.Check),
			Fix:   r.howToChangeCheck() + " so that it is " + fit,
		})
	case r.JustChanged: // as after a switch to Local
		r.wait("nodes without a pod drop the traffic, and have yet to fail their health check")
	}
}
