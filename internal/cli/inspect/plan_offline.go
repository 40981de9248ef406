package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/cli/manifest"
	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// CheckManifests checks all that needs neither a cluster nor AWS. It assumes a
// dual-stack cluster with IPv4 first.
func CheckManifests(services []*v1.Service, options spec.Options) Plan {
	plan := Plan{Offline: true, Services: []ServicePlan{}}
	for _, service := range services {
		service.Namespace = cmp.Or(service.Namespace, v1.NamespaceDefault)
		manifest.Complete(service, nil, []v1.IPFamily{v1.IPv4Protocol, v1.IPv6Protocol})
		s := spec.Parse(service, options)
		p := ServicePlan{Service: Name(service), Warnings: s.Warnings, Defaults: s.Defaults, Note: describe(s)}
		if s.Refused != nil {
			p.Problems = append(p.Problems, s.Refused.Refusal)
		} else if refusal, refused := errors.AsType[*report.Refusal](checkAccelerator(s)); refused {
			p.Problems = append(p.Problems, *refusal)
		}
		plan.Services = append(plan.Services, p)
	}
	return plan
}

func checkAccelerator(s spec.Spec) error {
	if s.Accelerator == nil {
		return nil
	}
	// Offline we know nothing about another controller's NLB, so we assume that it suits the accelerator.
	traits := cmp.Or(s.Traits(), &accelerator.Traits{DualStack: s.Accelerator.AddressType == accelerator.DualStack})
	_, err := accelerator.Check(*s.Accelerator, *traits, "")
	return err
}

// describe says how a Service was understood.
func describe(s spec.Spec) string {
	var requests []string
	if s.Shares.Shared() {
		requests = append(requests, "its ports on "+s.Shares.String())
	} else if s.NLB != nil {
		requests = append(requests, fmt.Sprintf("an %s %s NLB", s.NLB.Scheme, s.NLB.AddressType))
	}
	if s.Auto {
		requests = append(requests, "its nodes in the groups of the NLB in its status")
	}
	for _, g := range s.Groups {
		requests = append(requests, fmt.Sprintf("port %d in %s", g.Port.Number, lbsync.Group{ARN: g.Group}.Name()))
	}
	if s.Accelerator != nil {
		requests = append(requests, "an accelerator")
	}
	switch {
	case s.Refused != nil:
		return ""
	case len(requests) == 0:
		return notOurs
	}
	return "it asks for " + strings.Join(requests, ", ")
}
