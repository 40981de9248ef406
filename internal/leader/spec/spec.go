// Package spec reads what a Service asks of the agent.
//
// One table of annotations drives parsing, the hint for a misspelt key and the
// reference. [Parse] is pure: it needs neither AWS nor a cluster.
package spec

import (
	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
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

// Options are the flags that bear on what a Service means.
type Options struct {
	ClaimUnclassed bool
	DefaultScheme  nlb.Scheme
	// These come from [AddDefaultTags] and [AddDefaultAnnotations].
	DefaultTags, DefaultAnnotations map[string]string
	// Adopted, if set, returns how the NLB of a Service, "namespace/name", was when it was adopted.
	Adopted func(service string) nlb.Adoption
	// Frame is the Service's shared NLB. Without it, the Service is read as that NLB's first.
	Frame *Frame
}

// Spec is what a Service asks of the agent.
type Spec struct {
	Claim

	// Warnings are set even if the Service is refused. A Service that is not
	// the agent's gets only those about the agent's own prefix and about why it is not claimed.
	Warnings []report.Warning
	// Defaults are the values that come from a flag and not from the Service.
	Defaults []Default
	// Refused is set if the Service's configuration is invalid. The agent then keeps the last valid
	// one, and the fields below mean nothing.
	Refused *Refusal

	// Groups are the bound groups, unless Auto is set.
	Groups []GroupRef
	Auto   bool
	Policy lbsync.Policy
	// PodTargets is true if the groups, bound or provisioned, are to hold pods, and Unmanaged if their targets are left to others.
	PodTargets, Unmanaged bool
	// SharesGroups is true if the targets that another controller left in the groups may be other clusters'.
	SharesGroups bool
	// Attributes are the user's target group attributes by port, with the
	// proxy protocol annotation folded in.
	Attributes map[lbsync.Port]map[string]string
	// ExplicitAttributes are the same without the proxy protocol annotations.
	ExplicitAttributes map[lbsync.Port]map[string]string

	// NLB is set if Claim.Provisions is, and Accelerator if Claim.Accelerates is.
	NLB         *nlb.Spec
	Accelerator *accelerator.Spec

	othersTLS bool
}

// Malformed reports whether an annotation cannot be read, whatever the Service's NLB is like.
func (s Spec) Malformed() bool { return s.Refused != nil && s.Refused.Reason == ReasonInvalid }

// Notes returns the Warnings' messages, and what else is worth knowing of the NLB.
func (s Spec) Notes() (notes []string) {
	for _, warning := range s.Warnings {
		notes = append(notes, warning.Message)
	}
	if s.NLB != nil {
		notes = append(notes, s.NLB.Notes()...)
	}
	return notes
}

// Traits returns those of the NLB that the Service asks for, or nil if that is not the agent's.
func (s Spec) Traits() *accelerator.Traits {
	if s.NLB == nil {
		return nil
	}
	return &accelerator.Traits{
		Internal: s.NLB.Scheme == nlb.Internal, DualStack: s.NLB.AddressType == nlb.DualStack,
		TLS: s.NLB.TerminatesTLS() || s.othersTLS, IPv6Targets: s.NLB.TranslatesIPv4(), NoSecurityGroups: s.NLB.Adoption.NoSecurityGroups,
	}
}

// Claim says which of the agent's jobs a Service asks for. It can be told even
// when the values of the annotations are refused.
type Claim struct {
	// Released is true under managed: "false"; nothing else is then set.
	Released bool
	// Binds is true if the Service has a target-groups annotation.
	Binds bool
	// Adopts is true if the adopt annotation is there and not false.
	Adopts bool
	// OwnsStatus is true for a LoadBalancer Service of the agent's class, or one
	// that it adopts, or takes under --claim-unclassed.
	OwnsStatus bool
	// Provisions is OwnsStatus without Binds.
	Provisions bool
	// Shares owns the shared NLB that such a Service names, if any.
	Shares nlb.Owner
	// Accelerates is true if the accelerator annotation is there and not false.
	Accelerates bool
}

// Any reports whether the Service asks for any job at all.
func (c Claim) Any() bool { return c.Binds || c.Provisions || c.Accelerates }

// Refusal is a refused annotation.
type Refusal struct { //nolint:errname // a result of parsing, not an error that is returned
	report.Refusal
	// Condition is the one that turns False: keys.AcceleratorReady for the
	// accelerator's annotations, else keys.LoadBalancerReady if the Service
	// provisions, else keys.TargetsSynced.
	Condition string
}

// GroupRef binds a port to a target group.
type GroupRef struct {
	Port     lbsync.Port
	NodePort int32
	// Group is an ARN or a name.
	Group string
}
