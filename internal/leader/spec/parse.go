package spec

import (
	"errors"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Parse reads a Service, as the API server has defaulted it. It checks the NLB, but not the
// accelerator: what AWS allows there depends on the accelerator that exists, so the caller must
// check it.
func Parse(service *v1.Service, options Options) Spec {
	owned, unclaimed := ownsStatus(service, options)
	if !owned && !hasOurKeys(service) {
		return Spec{Warnings: unclaimed}
	}
	p := newParser(service, options, owned)
	p.warnings = unclaimed
	if p.read(func(row Annotation) bool { return row.Key == keys.Managed }); p.claim.Released {
		return Spec{Claim: Claim{Released: true}}
	}
	p.read(func(row Annotation) bool { return row.Scope == AnyService && row.Key != keys.Managed })
	if p.claim.Provisions && options.Adopted != nil {
		p.startFrom(options.Adopted(p.name()))
	}
	if options.Frame != nil && options.Frame.Owner != p.claim.Shares {
		p.options.Frame = nil
	}
	if p.claim.Shares.Shared() {
		p.join()
	}
	if p.readWithDefaults(); p.options.Frame != nil {
		p.leaveToOthers()
	}
	p.checkKeys()
	p.checkTargetKeys()
	p.checkFields()
	p.readSpecRanges()
	if p.claim.Provisions {
		p.completeLoadBalancer()
	}

	s := Spec{Claim: p.claim, Warnings: p.warnings, Defaults: p.defaults, Refused: p.refusal()}
	if s.Refused != nil {
		return s
	}
	s.Auto, s.Groups, s.Policy = p.auto, p.groups, p.policy
	s.PodTargets, s.Unmanaged, s.SharesGroups = p.podTargets(), p.unmanaged, p.sharesGroups()
	s.Attributes, s.ExplicitAttributes = map[lbsync.Port]map[string]string{}, map[lbsync.Port]map[string]string{}
	for i, port := range p.ports {
		if values := p.groupAttributes(i); values != nil {
			s.Attributes[lbsync.PortOf(port)] = values
			s.ExplicitAttributes[lbsync.PortOf(port)] = overlay(p.attributes[i].explicit, p.attributes[i].own)
		}
	}
	if s.Provisions {
		s.NLB, s.othersTLS = &p.lb, p.options.Frame != nil && p.options.Frame.OthersTLS
		for _, w := range append(p.lb.Warnings(), p.lb.UnansweredChecks()...) {
			s.Warnings = append(s.Warnings, report.Warn(w.Reason, "Service %s: %s", p.name(), w.Message))
		}
	}
	if s.Accelerates {
		p.completeAccelerator()
		s.Accelerator = &p.ga
	}
	return s
}

// Provisions returns [Claim.Provisions] at less cost.
func Provisions(service *v1.Service, options Options) bool {
	owned, _ := ownsStatus(service, options)
	return newParser(service, options, owned).claim.Provisions && !Released(service)
}

// Released returns [Claim.Released] at less cost.
func Released(service *v1.Service) bool {
	if _, stated := service.Annotations[keys.Managed]; !stated {
		return false
	}
	p := newParser(service, Options{}, false)
	p.read(func(row Annotation) bool { return row.Key == keys.Managed })
	return p.claim.Released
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
func (p *parser) refusal() *Refusal {
	refuse := func(condition, reason, message string) *Refusal {
		return &Refusal{report.Refusal{Reason: reason, Message: "Service " + p.name() + ": " + p.blameDefaults(message)}, condition}
	}
	if len(p.problems) == 0 {
		if p.conflict != "" {
			return refuse(keys.LoadBalancerReady, nlb.SettingConflict, p.conflict)
		}
		if p.claim.Provisions {
			if r, refused := errors.AsType[*report.Refusal](p.lb.Check()); refused {
				return refuse(keys.LoadBalancerReady, r.Reason, r.Message)
			}
		}
		return nil
	}

	const shown = 3
	var messages []string
	for _, one := range p.problems[:min(shown, len(p.problems))] {
		messages = append(messages, one.message)
	}
	if len(p.problems) > shown {
		messages = append(messages, "there is more to mend after these")
	}

	condition := keys.TargetsSynced
	onlyAccelerator := !slices.ContainsFunc(p.problems, func(one problem) bool { return one.scope != Accelerated })
	switch {
	case onlyAccelerator, p.claim.Accelerates && !p.hasGroups():
		condition = keys.AcceleratorReady
	case p.claim.Provisions:
		condition = keys.LoadBalancerReady
	}
	return refuse(condition, ReasonInvalid, strings.Join(messages, ". Also, "))
}
