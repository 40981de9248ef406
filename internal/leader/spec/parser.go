package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// parser collects what one Service asks for. The read functions in the annotation table fill it in.
type parser struct {
	service *v1.Service
	options Options
	// ports are the Service's, with the default protocol filled in.
	ports []v1.ServicePort
	// suffix is that of the key being read.
	suffix string

	claim     Claim
	auto      bool
	unmanaged bool
	groups    []GroupRef
	policy    lbsync.Policy
	// attributes has the target group attributes of each of ports.
	attributes []portAttributes
	lb         nlb.Spec
	ga         accelerator.Spec

	// These are for a shared NLB. conflict says what the Service contradicts there.
	invites  []string
	heirs    map[int32]string
	conflict string

	defaults []Default
	problems []problem
	warnings []report.Warning
}

// portAttributes are the target group attributes of one port, by the annotations that set them.
type portAttributes struct {
	// shared come from target-group-attributes and from the two proxy protocol annotations.
	shared map[string]string
	// explicit come from target-group-attributes alone.
	explicit map[string]string
	// own come from target-group-attributes.<port>, and win over the others.
	own map[string]string
}

// problem is one reason to refuse.
type problem struct {
	scope   Scope
	message string
}

func newParser(service *v1.Service, options Options, ownsStatus bool) *parser {
	p := &parser{service: service, options: options, ports: slices.Clone(service.Spec.Ports)}
	p.lb.Attributes = map[string]string{}
	p.policy.Local = service.Spec.ExternalTrafficPolicy == v1.ServiceExternalTrafficPolicyLocal
	for i := range p.ports {
		port := &p.ports[i]
		port.Protocol = cmp.Or(port.Protocol, v1.ProtocolTCP)
		p.attributes = append(p.attributes, portAttributes{shared: map[string]string{}, own: map[string]string{}})
		p.lb.Ports = append(p.lb.Ports, nlb.Port{Name: port.Name, Number: port.Port, Protocol: nlb.Protocol(port.Protocol), NodePort: port.NodePort})
		if port.TargetPort.Type == intstr.Int {
			p.lb.Ports[i].TargetPort = cmp.Or(port.TargetPort.IntVal, port.Port)
		}
	}
	p.claim.Binds, p.claim.Accelerates = p.has(keys.TargetGroups), p.has(keys.Accelerator)
	if p.claim.Adopts = asksToAdopt(service) && service.Spec.Type == v1.ServiceTypeLoadBalancer; p.claim.Adopts && ownsStatus && isAuto(service.Annotations[keys.TargetGroups]) {
		p.claim.Binds = false // Adoption takes those groups, and all else.
	}
	p.claim.OwnsStatus, p.claim.Provisions = ownsStatus, ownsStatus && !p.claim.Binds
	if p.claim.Provisions {
		p.claim.Shares = SharedOwner(service)
	}
	return p
}

func (p *parser) name() string { return nameOf(p.service) }

// read reads, in the table's order, the annotations whose rows pick accepts.
func (p *parser) read(pick func(Annotation) bool) {
	present := slices.Sorted(maps.Keys(p.service.Annotations))
	for _, row := range table {
		if row.read == nil || !pick(row) {
			continue
		}
		for _, key := range present {
			if suffix, ok := row.matches(key); ok {
				p.suffix = suffix
				p.readOne(row, key)
			}
		}
	}
}

func (p *parser) readOne(row Annotation, key string) {
	raw := p.service.Annotations[key]
	var err error
	switch value := tidy(raw); {
	case len(raw) > maxValueBytes || len(assignments(raw)) > maxItems:
		err = fmt.Errorf("it is too long: use at most %d KiB and %d items", maxValueBytes>>10, maxItems)
	case len(items(value)) > 0:
		err = row.read(p, value)
	case row.Guard || strings.HasPrefix(key, keys.Prefix):
		// Helm charts often leave the shared annotations empty to mean "unset", so that is allowed.
		// But if a template failed to fill in one of these, ignoring it would open the load
		// balancer to everyone, or remove target groups or addresses.
		err = errors.New("it is empty: give it a value, or remove the annotation")
	}
	if err != nil {
		// A list's error names the item, which may be the whole value.
		cause := strings.TrimPrefix(err.Error(), quote(tidy(raw))+": ")
		p.refuse(row.refusedScope(), "annotation %s is %s: %v", key, quote(raw), cause)
	}
}

func (p *parser) refuse(scope Scope, format string, args ...any) {
	p.problems = append(p.problems, problem{scope, fmt.Sprintf(format, args...)})
}

func (p *parser) warn(reason, format string, args ...any) {
	p.warnings = append(p.warnings, report.Warn(reason, "Service %s: %s", p.name(), fmt.Sprintf(format, args...)))
}

// applies reports whether a row has an effect on this Service.
func (p *parser) applies(row Annotation) bool {
	switch row.Scope {
	case AnyGroup:
		return p.hasGroups()
	case Provisioned:
		// These also bear on an accelerator, even if another controller made the NLB.
		shared := row.Key == keys.DeletionPolicy || row.Key == v1.AnnotationLoadBalancerSourceRangesKey || row.Key == aws+"additional-resource-tags"
		return p.claim.Provisions || p.claim.Accelerates && shared
	case Accelerated:
		return p.claim.Accelerates
	default:
		return false
	}
}

// completeLoadBalancer adds what the Service's spec says, and the defaults that depend on it.
func (p *parser) completeLoadBalancer() {
	service := p.service.Spec
	p.lb.Owner = nlb.ServiceOwner(p.name())
	p.checkDefaultScheme()
	p.lb.SchemeIsDefault = p.lb.Scheme == ""
	p.lb.Scheme = cmp.Or(p.lb.Scheme, p.options.DefaultScheme, nlb.Internal)
	if !p.podTargets() { // Their traffic passes no node port.
		p.lb.Local, p.lb.HealthCheckNodePort = p.policy.Local, service.HealthCheckNodePort
	}
	p.lb.ClientIPAffinity = service.SessionAffinity == v1.ServiceAffinityClientIP
	for _, family := range service.IPFamilies {
		p.lb.Families = append(p.lb.Families, lbsync.Family(strings.ToLower(string(family))))
	}
	if len(p.lb.Families) == 0 {
		p.lb.Families = []lbsync.Family{lbsync.IPv4}
	}
	if p.lb.AddressType == "" {
		p.lb.AddressType = nlb.IPv4
		if slices.Contains(p.lb.Families, lbsync.IPv6) {
			p.lb.AddressType = nlb.DualStack
		}
	}
	for i := range p.lb.Ports {
		p.lb.Ports[i].Attributes = p.groupAttributes(i)
	}
	if len(p.problems) == 0 && !p.lb.TerminatesTLS() && (p.lb.TLS.Policy != p.lb.Adoption.TLS.Policy || p.lb.TLS.ALPN != p.lb.Adoption.TLS.ALPN) {
		p.warn(ReasonIgnored, "the TLS and ALPN policies are ignored, because no port terminates TLS; add %sssl-cert, or remove them", aws)
	}
}

// readSpecRanges lets spec.loadBalancerSourceRanges win over its annotation.
func (p *parser) readSpecRanges() {
	list := p.service.Spec.LoadBalancerSourceRanges
	if len(list) > 0 && p.claim.Binds && p.claim.OwnsStatus {
		p.warn(ReasonIgnored, "spec.loadBalancerSourceRanges keeps nobody out, because %s binds groups whose load balancer the agent does not configure; put the ranges in that load balancer's security group", keys.TargetGroups)
	}
	if len(list) == 0 || !p.claim.Provisions && !p.claim.Accelerates {
		return
	}
	ranges, err := each(list, func(s string) (netip.Prefix, error) { return cidr(tidy(s)) })
	if err != nil {
		p.refuse(Provisioned, "spec.loadBalancerSourceRanges has %v", err)
		return
	}
	if annotated := p.lb.Access.SourceRanges; len(annotated) > 0 && p.has(v1.AnnotationLoadBalancerSourceRangesKey) && !slices.Equal(annotated, ranges) {
		p.warn(ReasonIgnored, "annotation %s is ignored, because spec.loadBalancerSourceRanges wins over it; keep one of the two", v1.AnnotationLoadBalancerSourceRangesKey)
	}
	p.lb.Access.SourceRanges = ranges
}

// readAccelerator counts a value that it cannot parse as true, so that a typo never deletes an
// accelerator.
func (p *parser) readAccelerator(value string) error {
	on, err := boolean(value)
	p.claim.Accelerates = on || err != nil
	return err
}

func (p *parser) completeAccelerator() {
	p.ga.Service, p.ga.UID = p.name(), string(p.service.UID)
	p.ga.FiltersClients, p.ga.Tags = p.lb.Restricted(), p.lb.Tags
	if p.addAcceleratorPorts(p.ports); p.options.Frame != nil {
		p.shareAccelerator()
	}
}

func (p *parser) addAcceleratorPorts(ports []v1.ServicePort) {
	for _, port := range ports {
		p.ga.Ports = append(p.ga.Ports, accelerator.Port{Protocol: accelerator.Protocol(port.Protocol), Number: port.Port})
	}
}
