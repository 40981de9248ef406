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

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// draft is a Service being read. The table's readers fill it.
type draft struct {
	service *v1.Service
	options Options
	// ports are the Service's, with the default protocol filled in.
	ports []v1.ServicePort
	// suffix is that of the key being read.
	suffix string

	claim  Claim
	auto   bool
	groups []GroupRef
	policy lbsync.Policy
	// general and perPort hold target group attributes, by index of port.
	general, perPort []map[string]string
	// explicit is general without what the proxy protocol annotations add.
	explicit []map[string]string
	lb       nlb.Spec
	ga       accelerator.Spec

	problems []problem
	warnings []report.Warning
}

// problem is one reason to refuse.
type problem struct {
	scope   Scope
	message string
}

func newDraft(service *v1.Service, options Options, ownsStatus bool) *draft {
	d := &draft{service: service, options: options, ports: slices.Clone(service.Spec.Ports)}
	d.lb.Attributes = map[string]string{}
	d.policy.Local = service.Spec.ExternalTrafficPolicy == v1.ServiceExternalTrafficPolicyLocal
	for i := range d.ports {
		port := &d.ports[i]
		port.Protocol = cmp.Or(port.Protocol, v1.ProtocolTCP)
		d.general, d.perPort = append(d.general, map[string]string{}), append(d.perPort, map[string]string{})
		d.explicit = append(d.explicit, map[string]string{})
		d.lb.Ports = append(d.lb.Ports, nlb.Port{Name: port.Name, Number: port.Port, Protocol: nlb.Protocol(port.Protocol), NodePort: port.NodePort})
	}
	d.claim.Binds, d.claim.Accelerates = d.has(keys.TargetGroups), d.has(keys.Accelerator)
	d.claim.OwnsStatus, d.claim.Provisions = ownsStatus, ownsStatus && !d.claim.Binds
	return d
}

func (d *draft) name() string { return nameOf(d.service) }

// read reads, in the table's order, the annotations whose rows pick accepts.
func (d *draft) read(pick func(Annotation) bool) {
	present := slices.Sorted(maps.Keys(d.service.Annotations))
	for _, row := range table {
		if row.read == nil || !pick(row) {
			continue
		}
		for _, key := range present {
			if suffix, ok := row.matches(key); ok {
				d.suffix = suffix
				d.readOne(row, key)
			}
		}
	}
}

func (d *draft) readOne(row Annotation, key string) {
	raw := d.service.Annotations[key]
	var err error
	switch value := tidy(raw); {
	case len(raw) > maxValueBytes || len(settings(raw)) > maxItems:
		err = fmt.Errorf("it is too long: use at most %d KiB and %d items", maxValueBytes>>10, maxItems)
	case len(items(value)) > 0:
		err = row.read(d, value)
	case row.Guard || strings.HasPrefix(key, keys.Prefix):
		// Charts leave other keys empty to mean "unset". Here a value that failed
		// to render would open a load balancer, or take groups or addresses away.
		err = errors.New("it is empty: give it a value, or remove the annotation")
	}
	if err != nil {
		// A list's error names the item, which may be the whole value.
		cause := strings.TrimPrefix(err.Error(), quote(tidy(raw))+": ")
		d.refuse(row.concerns(), "annotation %s is %s: %v", key, quote(raw), cause)
	}
}

func (d *draft) refuse(scope Scope, format string, args ...any) {
	d.problems = append(d.problems, problem{scope, fmt.Sprintf(format, args...)})
}

func (d *draft) warn(reason, format string, args ...any) {
	d.warnings = append(d.warnings, report.Warn(reason, "Service %s: %s", d.name(), fmt.Sprintf(format, args...)))
}

// applies reports whether a row has an effect on this Service.
func (d *draft) applies(row Annotation) bool {
	switch row.Scope {
	case AnyGroup:
		return d.hasGroups()
	case Provisioned:
		// An accelerator takes these two from a Service whose NLB is another's.
		shared := row.Key == v1.AnnotationLoadBalancerSourceRangesKey || row.Key == aws+"additional-resource-tags"
		return d.claim.Provisions || d.claim.Accelerates && shared
	case Accelerated:
		return d.claim.Accelerates
	default:
		return false
	}
}

// completeLoadBalancer adds what the Service's spec says, and the defaults that depend on it.
func (d *draft) completeLoadBalancer() {
	service := d.service.Spec
	d.lb.Service = d.name()
	d.checkDefaultScheme()
	d.lb.Scheme = cmp.Or(d.lb.Scheme, d.options.DefaultScheme, nlb.Internal)
	d.lb.Local, d.lb.HealthCheckNodePort = d.policy.Local, service.HealthCheckNodePort
	d.lb.ClientIPAffinity = service.SessionAffinity == v1.ServiceAffinityClientIP
	for _, family := range service.IPFamilies {
		d.lb.Families = append(d.lb.Families, lbsync.Family(strings.ToLower(string(family))))
	}
	if len(d.lb.Families) == 0 {
		d.lb.Families = []lbsync.Family{lbsync.IPv4}
	}
	if d.lb.AddressType == "" {
		d.lb.AddressType = nlb.IPv4
		if slices.Contains(d.lb.Families, lbsync.IPv6) {
			d.lb.AddressType = nlb.DualStack
		}
	}
	for i := range d.lb.Ports {
		d.lb.Ports[i].Attributes = d.groupAttributes(i)
	}
	if len(d.problems) == 0 && !d.lb.TerminatesTLS() && (d.lb.TLS.Policy != "" || d.lb.TLS.ALPN != "") {
		d.warn(ReasonIgnored, "the TLS and ALPN policies are ignored, because no port terminates TLS; add %sssl-cert, or remove them", aws)
	}
}

// readSpecRanges lets spec.loadBalancerSourceRanges win over its annotation.
func (d *draft) readSpecRanges() {
	list := d.service.Spec.LoadBalancerSourceRanges
	if len(list) > 0 && d.claim.Binds && d.claim.OwnsStatus {
		d.warn(ReasonIgnored, "spec.loadBalancerSourceRanges keeps nobody out, because %s binds groups whose load balancer the agent does not configure; put the ranges in that load balancer's security group", keys.TargetGroups)
	}
	if len(list) == 0 || !d.claim.Provisions && !d.claim.Accelerates {
		return
	}
	ranges, err := each(list, func(s string) (netip.Prefix, error) { return cidr(tidy(s)) })
	if err != nil {
		d.refuse(Provisioned, "spec.loadBalancerSourceRanges has %v", err)
		return
	}
	if annotated := d.lb.Access.SourceRanges; len(annotated) > 0 && !slices.Equal(annotated, ranges) {
		d.warn(ReasonIgnored, "annotation %s is ignored, because spec.loadBalancerSourceRanges wins over it; keep one of the two", v1.AnnotationLoadBalancerSourceRangesKey)
	}
	d.lb.Access.SourceRanges = ranges
}

// readAccelerator takes what it cannot read for a wish to keep the accelerator.
func (d *draft) readAccelerator(value string) error {
	on, err := boolean(value)
	d.claim.Accelerates = on || err != nil
	return err
}

func (d *draft) completeAccelerator() {
	d.ga.Service, d.ga.UID = d.name(), string(d.service.UID)
	d.ga.FiltersClients, d.ga.Tags = d.lb.Restricted(), d.lb.Tags
	for _, port := range d.ports {
		d.ga.Ports = append(d.ga.Ports, accelerator.Port{Protocol: accelerator.Protocol(port.Protocol), Number: port.Port})
	}
}
