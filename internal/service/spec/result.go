// Package spec reads what a Service asks of the agent.
//
// One table of annotations drives parsing, the hint for a misspelt key and the
// reference. [Parse] is pure: it needs neither AWS nor a cluster.
package spec

import (
	"errors"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/accelerator"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/nlb"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// The reasons of this package's refusals and warnings.
const (
	ReasonInvalid     = "InvalidAnnotation"
	ReasonUnknown     = "UnknownAnnotation"
	ReasonUnsupported = "UnsupportedAnnotation"
	ReasonIgnored     = "IgnoredAnnotation"
)

// The finalizers of the cloud controller manager and of the AWS Load Balancer Controller.
const (
	CCMFinalizer = "service.kubernetes.io/load-balancer-cleanup"
	LBCFinalizer = "service.k8s.aws/resources"
)

// Options are the flags that decide what a Service means.
type Options struct {
	ClaimUnclassed bool
	// DefaultScheme is internal if left empty.
	DefaultScheme nlb.Scheme
}

// Spec is what a Service asks for.
type Spec struct {
	// Released is set by managed: "false". All else is then zero.
	Released bool

	// Binds, Provisions and Accelerated say what the agent is asked to do.
	// Binds and Provisions exclude each other, and hold even for a refused Service.
	Binds, Provisions, Accelerated bool
	// OurClass is set for a LoadBalancer Service of the agent's class.
	OurClass bool

	// Warnings hold for a refused Service too, and for one that asks for nothing.
	Warnings []report.Warning

	// Refusal, if set, is a [*report.Refusal] that freezes the Service's whole
	// configuration. The fields below RefusedCondition are then zero.
	Refusal error
	// RefusedCondition is the type of the condition that the refusal makes False.
	RefusedCondition string

	// Auto is target-groups: auto, which leaves Bindings empty.
	Auto     bool
	Bindings []Binding
	Policy   lbsync.Policy
	// Attributes holds the target group attributes that are named for each port.
	Attributes map[lbsync.Port]map[string]string
	// LoadBalancer is set if Provisions is, and has passed its Check.
	LoadBalancer *nlb.Spec
	// Accelerator is set if Accelerated is. Whether AWS allows it depends on the
	// NLB and on the accelerator that exists, so [accelerator.Check] is the caller's.
	Accelerator *accelerator.Spec
}

// Binding names an existing target group for a port, which has a node port.
type Binding struct {
	Port v1.ServicePort
	// Group is an ARN or a name.
	Group string
}

// Concerns reports whether the Service asks for anything, rightly or wrongly.
func (s Spec) Concerns() bool { return s.Binds || s.Provisions || s.Accelerated || s.Refusal != nil }

// Parse reads a Service, as the API server has defaulted it.
func Parse(service *v1.Service, options Options) Spec {
	d := newDraft(service, options)
	if d.read(func(row Annotation) bool { return row.Key == keys.Managed }); d.released {
		return Spec{Released: true}
	}
	d.read(func(row Annotation) bool { return row.Scope == AnyService && row.Key != keys.Managed })
	d.read(d.applies)
	d.checkKeys()
	if d.provisions || d.accelerated {
		d.readSpecRanges()
	}
	if d.provisions {
		d.completeLoadBalancer()
	}
	if d.binds && hasOurClass(service) && len(service.Spec.LoadBalancerSourceRanges) > 0 {
		d.warn(ReasonIgnored, "spec.loadBalancerSourceRanges keeps nobody out, because %s binds groups whose load balancer the agent does not configure; put the ranges in that load balancer's security group", keys.TargetGroups)
	}

	s := Spec{Binds: d.binds, Provisions: d.provisions, Accelerated: d.accelerated, OurClass: hasOurClass(service), Warnings: d.warnings}
	if s.RefusedCondition, s.Refusal = d.refusal(); s.Refusal != nil {
		return s
	}
	s.Auto, s.Bindings, s.Policy = d.auto, d.bindings, d.policy
	s.Attributes = map[lbsync.Port]map[string]string{}
	for i, port := range d.ports {
		if values := d.groupAttributes(i); values != nil {
			s.Attributes[lbsync.PortOf(port)] = values
		}
	}
	if d.provisions {
		s.LoadBalancer = &d.lb
		for _, w := range d.lb.Warnings() {
			s.Warnings = append(s.Warnings, report.Warn(w.Reason, "Service %s: %s", d.name(), w.Message))
		}
	}
	if d.accelerated {
		d.completeAccelerator()
		s.Accelerator = &d.ga
	}
	return s
}

// refusal puts the problems in one message, so that they cause one Event.
func (d *draft) refusal() (condition string, err error) {
	if len(d.problems) == 0 {
		if !d.provisions {
			return "", nil
		}
		if refusal, refused := errors.AsType[*report.Refusal](d.lb.Check()); refused {
			return keys.LoadBalancerReady, report.Refuse(refusal.Reason, "Service %s: %s", d.name(), refusal.Message)
		}
		return "", nil
	}

	const shown = 3
	var messages []string
	for _, p := range d.problems[:min(shown, len(d.problems))] {
		messages = append(messages, p.message)
	}
	if len(d.problems) > shown {
		messages = append(messages, "there is more to mend after these")
	}
	err = report.Refuse(ReasonInvalid, "Service %s: %s", d.name(), strings.Join(messages, ". Also, "))

	onlyAccelerator := !slices.ContainsFunc(d.problems, func(p problem) bool { return p.scope != Accelerated })
	switch {
	case onlyAccelerator, d.accelerated && !d.binds && !d.provisions:
		return keys.AcceleratorReady, err
	case d.provisions:
		return keys.LoadBalancerReady, err
	default:
		return keys.TargetsSynced, err
	}
}
