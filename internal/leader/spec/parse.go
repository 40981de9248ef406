package spec

import (
	"errors"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Parse reads a Service, as the API server has defaulted it. The NLB has passed
// its Check. Whether AWS allows the accelerator also depends on the one that
// exists, so that check is the caller's.
func Parse(service *v1.Service, options Options) Spec {
	owned, unclaimed := ownsStatus(service, options)
	if !owned && !hasOurKeys(service) {
		return Spec{Warnings: unclaimed}
	}
	d := newDraft(service, options, owned)
	d.warnings = unclaimed
	if d.read(func(row Annotation) bool { return row.Key == keys.Managed }); d.claim.Released {
		return Spec{Claim: Claim{Released: true}}
	}
	d.read(func(row Annotation) bool { return row.Scope == AnyService && row.Key != keys.Managed })
	d.read(d.applies)
	d.checkKeys()
	d.checkFields()
	d.readSpecRanges()
	if d.claim.Provisions {
		d.completeLoadBalancer()
	}

	s := Spec{Claim: d.claim, Warnings: d.warnings, Refused: d.refusal()}
	if s.Refused != nil {
		return s
	}
	s.Auto, s.Groups, s.Policy = d.auto, d.groups, d.policy
	s.Attributes, s.ExplicitAttributes = map[lbsync.Port]map[string]string{}, map[lbsync.Port]map[string]string{}
	for i, port := range d.ports {
		if values := d.groupAttributes(i); values != nil {
			s.Attributes[lbsync.PortOf(port)] = values
			s.ExplicitAttributes[lbsync.PortOf(port)] = overlay(d.explicit[i], d.perPort[i])
		}
	}
	if s.Provisions {
		s.NLB = &d.lb
		for _, w := range append(d.lb.Warnings(), d.lb.UnansweredChecks()...) {
			s.Warnings = append(s.Warnings, report.Warn(w.Reason, "Service %s: %s", d.name(), w.Message))
		}
	}
	if s.Accelerates {
		d.completeAccelerator()
		s.Accelerator = &d.ga
	}
	return s
}

func hasOurKeys(service *v1.Service) bool {
	for key := range service.Annotations {
		if resembles(key, keys.Prefix) {
			return true
		}
	}
	return false
}

// refusal puts the problems in one message, so that they cause one Event.
func (d *draft) refusal() *Refusal {
	refuse := func(condition, reason, message string) *Refusal {
		return &Refusal{report.Refusal{Reason: reason, Message: "Service " + d.name() + ": " + message}, condition}
	}
	if len(d.problems) == 0 {
		if !d.claim.Provisions {
			return nil
		}
		if r, refused := errors.AsType[*report.Refusal](d.lb.Check()); refused {
			return refuse(keys.LoadBalancerReady, r.Reason, r.Message)
		}
		return nil
	}

	const shown = 3
	var messages []string
	for _, p := range d.problems[:min(shown, len(d.problems))] {
		messages = append(messages, p.message)
	}
	if len(d.problems) > shown {
		messages = append(messages, "there is more to mend after these")
	}

	condition := keys.TargetsSynced
	onlyAccelerator := !slices.ContainsFunc(d.problems, func(p problem) bool { return p.scope != Accelerated })
	switch {
	case onlyAccelerator, d.claim.Accelerates && !d.hasGroups():
		condition = keys.AcceleratorReady
	case d.claim.Provisions:
		condition = keys.LoadBalancerReady
	}
	return refuse(condition, ReasonInvalid, strings.Join(messages, ". Also, "))
}
