package release

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/leader/peer"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// HandBack is how an adopted NLB returns to the controller that made it.
type HandBack struct {
	Service string    `json:"service"`
	To      keys.Peer `json:"to"`
	// Obstacle says why that controller cannot take the NLB up. The Service is then released like any other.
	Obstacle string `json:"obstacle,omitempty"`
	// Annotations are set so that the controller serves the Service. [keys.Adopt] is removed with them.
	Annotations map[string]string `json:"annotations,omitempty"`
	Warnings    []string          `json:"warnings,omitempty"`
}

// handBack returns nil unless the Service has an adopted NLB. One that is being deleted is not handed
// back, since its controller would then delete what the command says stays.
func handBack(s *v1.Service, record nlb.Record, bindings []lbsync.Binding) *HandBack {
	adoption := record.Adoption
	if s == nil || s.DeletionTimestamp != nil || s.Spec.Type != v1.ServiceTypeLoadBalancer || adoption.LoadBalancer == "" {
		return nil
	}
	h := &HandBack{Service: inspect.Name(s), To: adoption.Peer}
	switch class := s.Spec.LoadBalancerClass; {
	case record.Membership.Of != "":
		h.Obstacle = "the NLB is now shared, and that controller would delete the other Services' listeners"
	case class != nil && !peer.Serves(h.To, s):
		h.Obstacle = "it ignores a Service of the class " + *class
	case h.To == keys.CCM:
		h.toCCM(s, adoption, bindings)
	default:
		h.toLBC(s, adoption, bindings)
	}
	return h
}

func (h *HandBack) toCCM(s *v1.Service, adoption nlb.Adoption, bindings []lbsync.Binding) {
	switch {
	// The CCM finds an NLB by its name, which is "a" and as much of the Service's UID as fits.
	case !strings.HasPrefix("a"+strings.ReplaceAll(string(s.UID), "-", ""), adoption.LoadBalancer):
		h.Obstacle = "it finds an NLB by the UID of the Service, which has been created again since; unless " + peer.TypeKey + " is external, it makes a second NLB"
	case slices.ContainsFunc(bindings, func(b lbsync.Binding) bool { return b.Group.Type != lbsync.Instances }):
		h.Obstacle = "it can fill only groups of instances, and the NLB now has groups of addresses"
	case s.Annotations[peer.TypeKey] != "nlb":
		h.Annotations = map[string]string{peer.TypeKey: "nlb"}
	}
}

func (h *HandBack) toLBC(s *v1.Service, adoption nlb.Adoption, bindings []lbsync.Binding) {
	if !peer.Serves(keys.LBC, s) {
		h.Annotations = map[string]string{peer.TypeKey: "external", peer.TargetTypeKey: "instance"}
		if adoption.TargetType == lbsync.PodIPs {
			h.Annotations[peer.TargetTypeKey] = "ip"
		}
	}
	// The LBC replaces an NLB whose scheme is not the one named. The agent refuses such an edit, which leaves it on the Service.
	const scheme, internal = keys.AWSPrefix + "scheme", keys.AWSPrefix + "internal"
	named, hasScheme := s.Annotations[scheme]
	if legacy, has := s.Annotations[internal]; hasScheme && named != string(adoption.Scheme) || !hasScheme && has && legacy != fmt.Sprint(adoption.Scheme == nlb.Internal) {
		if h.Annotations == nil {
			h.Annotations = map[string]string{}
		}
		h.Annotations[scheme] = string(adoption.Scheme)
	}
	for _, b := range bindings {
		if !slices.Contains(adoption.Groups, b.Group.Name()) {
			h.Warnings = append(h.Warnings, fmt.Sprintf("it replaces the agent's target group of port %d, which cuts that port off until the new targets are healthy; afterwards run: %s",
				b.Port.Number, inspect.DeleteCommand(inspect.Resource{Kind: nlb.TargetGroup, ID: b.Group.ARN})))
		}
	}
}

// edits returns the annotations that release a Service, for a merge patch. h may be nil.
func (h *HandBack) edits() map[string]any {
	edits := map[string]any{keys.Managed: "false"}
	if h != nil && h.Obstacle == "" {
		edits[keys.Adopt] = nil
		for key, value := range h.Annotations {
			edits[key] = value
		}
	}
	return edits
}

func (h *HandBack) print(page *terminal.Page) {
	if h.Obstacle != "" {
		page.Line("  warning: %s cannot take its NLB up again: %s", h.To.Title(), h.Obstacle)
		page.Line("  To give it to the agent again, run: node-agent adopt --apply %s", h.Service)
		return
	}
	page.Line("  Its NLB goes back to %s. Make these edits in Git too, if the Service is kept there:", h.To.Title())
	edits := h.edits()
	for _, key := range slices.Sorted(maps.Keys(edits)) {
		if edits[key] == nil {
			page.Line("    - %s", key)
		} else {
			page.Line("    + %s: %q", key, edits[key])
		}
	}
	for _, warning := range h.Warnings {
		page.Line("  warning: %s", warning)
	}
}
