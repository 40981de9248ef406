package spec

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// HowToReplace is the way to the agent for a Service whose load balancer cannot be handed over.
const HowToReplace = "copy the Service under a new name with loadBalancerClass: " + keys.LoadBalancerClass + ", and move DNS to its NLB"

// ownsStatus reports whether the agent is to put a load balancer into the Service's status. If it
// is not, but the Service seems meant for the agent, the Warnings say why.
func ownsStatus(service *v1.Service, options Options) (bool, []report.Warning) {
	if service.Spec.Type != v1.ServiceTypeLoadBalancer {
		return false, nil
	}
	if asksToAdopt(service) && hasAdoptableClass(service) {
		return true, nil
	}
	if class := service.Spec.LoadBalancerClass; class != nil {
		if *class != keys.LoadBalancerClass && resembles(*class, keys.Prefix) {
			return false, []report.Warning{report.Warn("UnknownClass",
				"Service %s: spec.loadBalancerClass is %s, which no controller serves; a class cannot be changed, so create the Service again with %s",
				nameOf(service), quote(*class), keys.LoadBalancerClass)}
		}
		return *class == keys.LoadBalancerClass, nil
	}
	if !options.ClaimUnclassed || servedByOtherController(service) {
		return false, nil
	}
	address := foreignAddress(service)
	if address == "" {
		return true, nil
	}
	if groups, binds := service.Annotations[keys.TargetGroups]; binds {
		// The address may be that of the named groups' NLB, which only AWS can tell.
		return !isAuto(groups), nil
	}
	fix := HowToReplace
	if IsNLB(address) {
		fix = "keep that NLB with the annotation " + keys.Adopt + " or " + keys.TargetGroups + ": auto, or " + fix
	}
	return false, []report.Warning{report.Warn("NotClaimed",
		"Service %s: --claim-unclassed leaves it alone, because its status names %s, which the agent did not make and clients may be using; %s",
		nameOf(service), quote(address), fix)}
}

// servedByOtherController reports whether another controller serves a Service that has no class.
func servedByOtherController(service *v1.Service) bool {
	if slices.Contains([]string{"external", "nlbip"}, normalize(service.Annotations[aws+"type"])) {
		return true
	}
	// Once the agent has set its condition, the Service stays the agent's. Otherwise a controller
	// that adds its finalizer later would make the agent delete the NLB.
	return readiness(service) == nil &&
		(slices.Contains(service.Finalizers, keys.CCM.Finalizer()) || slices.Contains(service.Finalizers, keys.LBC.Finalizer()))
}

// readiness returns the condition LoadBalancerReady, unless that says that the NLB is still another controller's.
func readiness(service *v1.Service) *metav1.Condition {
	c := meta.FindStatusCondition(service.Status.Conditions, keys.LoadBalancerReady)
	if c == nil || c.Reason == keys.WaitingForPeer || c.Reason == keys.NotAdoptable {
		return nil
	}
	return c
}

// foreignAddress returns an address in the Service's status that is not that of
// an NLB or accelerator which the agent made for it, or "" if there is none.
func foreignAddress(service *v1.Service) string {
	ready := readiness(service)
	// A Service that was only ever refused has the condition too, but not the finalizer.
	provisioned := ready != nil && (ready.Status == metav1.ConditionTrue || slices.Contains(service.Finalizers, keys.Finalizer))
	givenName := strings.ToLower(single(service.Annotations[aws+"name"]))
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		switch hostname := strings.ToLower(ingress.Hostname); {
		case hostname == "":
			return ingress.IP
		// A Service that was released (managed: "false") has lost its condition, so only the
		// hostname still shows that the agent made the NLB or accelerator.
		case nlb.NamedAfter(nameOf(service), hostname), hostname == service.Annotations[keys.AcceleratorDNSName]:
		case givenName != "" && strings.HasPrefix(hostname, givenName+"-"):
		case !provisioned || IsClassic(hostname):
			return ingress.Hostname
		}
	}
	return ""
}

// IsClassic reports whether a Service's hostname has the form of a Classic load
// balancer's, <name>.<region>.elb.amazonaws.com.
func IsClassic(hostname string) bool {
	return strings.Contains(strings.ToLower(hostname), ".elb.amazonaws.com")
}

// IsNLB reports whether a hostname has the form of an NLB's, <name>.elb.<region>.amazonaws.com.
func IsNLB(hostname string) bool {
	return strings.Contains(strings.ToLower(hostname), ".elb.") && !IsClassic(hostname)
}

// AsksForPodTargets reports whether the Service tells the AWS Load Balancer Controller to register pods.
func AsksForPodTargets(service *v1.Service) bool {
	return normalize(service.Annotations[aws+"nlb-target-type"]) == "ip" || normalize(service.Annotations[aws+"type"]) == "nlbip"
}

func nameOf(service *v1.Service) string { return service.Namespace + "/" + service.Name }
