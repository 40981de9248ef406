// Package peer knows when the cloud controller manager (CCM) and the AWS Load Balancer Controller
// (LBC) act on a Service, and takes away what they keep in Kubernetes for an NLB that is adopted.
package peer

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// The annotations by which the peers choose their Services.
const (
	TypeKey       = keys.AWSPrefix + "type"
	TargetTypeKey = keys.AWSPrefix + "nlb-target-type"
)

// Off holds the peers that, on the operator's word, no longer act on Services. No Lease shows that.
// It is the value of the flag --peers-off.
type Off []keys.Peer

// Has reports whether p is declared off.
func (o Off) Has(p keys.Peer) bool { return slices.Contains(o, p) }

// Set adds the peers of a list.
func (o *Off) Set(list string) error {
	for name := range strings.FieldsFuncSeq(strings.ToLower(list), func(r rune) bool { return strings.ContainsRune(" \t\r\n,;\"'[]", r) }) {
		p := keys.Peer(name)
		if !slices.Contains(keys.Peers(), p) {
			return fmt.Errorf("%q is no peer: use ccm for the cloud controller manager, and lbc for the AWS Load Balancer Controller", name)
		}
		*o = slices.Compact(slices.Sorted(slices.Values(append(*o, p))))
	}
	return nil
}

func (o Off) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]keys.Peer(o)), "[]"), " ", ",")
}

// Type names the flag's value in the help.
func (Off) Type() string { return "peers" }

// Serves reports whether p, if it runs, acts on the Service. The peers compare these annotations
// letter for letter, so this does too.
func Serves(p keys.Peer, s *v1.Service) bool {
	kind, target := s.Annotations[TypeKey], s.Annotations[TargetTypeKey]
	switch {
	case s.Spec.LoadBalancerClass != nil:
		return p == keys.LBC && *s.Spec.LoadBalancerClass == keys.LBCClass
	case p == keys.CCM:
		return kind != "external" && kind != "nlb-ip"
	default:
		return kind == "nlb-ip" || kind == "external" && (target == "ip" || target == "instance")
	}
}

// Obstacle returns a [*report.Refusal] while a peer may still act on the Service, whose NLB was made by maker.
func (o Off) Obstacle(s *v1.Service, maker keys.Peer) error {
	wait := func(format string, args ...any) error {
		return report.Refuse(keys.WaitingForPeer, "Service %s/%s: %s", s.Namespace, s.Name, fmt.Sprintf(format, args...))
	}
	annotate := fmt.Sprintf("kubectl -n %s annotate service %s --overwrite %s=external", s.Namespace, s.Name, TypeKey)
	if _, has := s.Annotations[TargetTypeKey]; has {
		annotate += " " + TargetTypeKey + "-"
	}
	ourClass := s.Spec.LoadBalancerClass != nil && *s.Spec.LoadBalancerClass == keys.LoadBalancerClass
	lbcActs, ccmActs := !o.Has(keys.LBC) && Serves(keys.LBC, s), !o.Has(keys.CCM) && Serves(keys.CCM, s)
	switch {
	// The LBC deletes the NLB of a Service that stops being its own, so no edit frees one.
	case !o.Has(keys.LBC) && maker == keys.LBC && !ourClass, lbcActs && maker != keys.CCM:
		return wait("the agent leaves it alone while the AWS Load Balancer Controller may act on it; stop that controller, or run it with --feature-gates=EnableServiceController=false, and then run the agent with --peers-off=lbc. Until then change neither %s nor %s, since it would delete its NLB",
			TypeKey, TargetTypeKey)
	case lbcActs:
		return wait("the AWS Load Balancer Controller would make a second NLB for it; make this edit, in Git too if the Service is kept there: %s; or turn that controller off, and run the agent with --peers-off=lbc", annotate)
	case ccmActs:
		return wait("the agent leaves it alone while the cloud controller manager may act on it; make this edit, in Git too if the Service is kept there: %s; or turn off that manager's service-lb-controller, and run the agent with --peers-off=ccm", annotate)
	}
	return nil
}
