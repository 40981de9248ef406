package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
)

// This file is about the settings that the members of a shared NLB have in common.

// Frame is what a member of a shared NLB is read against.
type Frame struct {
	nlb.Frame
	Owner nlb.Owner
	// Others holds, by the keys of [Stated], what the other members have put in force.
	Others map[string]Statement
	// Neighbours are the other members that hold a port.
	Neighbours []*v1.Service
}

// Statement is a value that a Service gives to a setting of the whole NLB.
type Statement struct{ Value, By string }

// attributePrefix starts the keys of [Stated] that stand for one attribute each.
const attributePrefix = "the attribute "

var (
	// placing are the settings that say where an NLB is.
	placing = awsKeys("name", "scheme", "ip-address-type", "subnets", "eip-allocations", "private-ipv4-addresses", "ipv6-addresses",
		"enable-prefix-for-ipv6-source-nat", "source-nat-ipv6-prefixes", "inbound-sg-rules-on-private-link-traffic")
	// kept are the settings that no NLB shows, so that the records keep them in force.
	kept = []string{keys.DeletionPolicy, keys.Accelerator, keys.AcceleratorAddressType, keys.AcceleratorPreservation}
)

// Stated returns the settings of the whole NLB that a Service names, each in one spelling, and whether all of them can be read.
func Stated(service *v1.Service) (stated map[string]string, readable bool) {
	p := newParser(service, Options{}, true)
	p.read(func(row Annotation) bool {
		isAttribute := row.Scope == Provisioned && row.Suffix == "" && slices.Contains(setAttributes, row.Key)
		return isAttribute || row.Key == aws+"internal" || slices.Contains(placing, row.Key) || slices.Contains(kept, row.Key)
	})
	lb := p.lb
	if len(lb.EIPAllocations) == 0 { // Only Elastic IPs go by the subnets' order.
		slices.Sort(lb.Subnets)
	}
	stated = map[string]string{}
	for key, value := range map[string]string{
		aws + "name":                                     lb.Name,
		aws + "scheme":                                   string(lb.Scheme),
		aws + "ip-address-type":                          string(lb.AddressType),
		aws + "subnets":                                  listed(lb.Subnets),
		aws + "eip-allocations":                          listed(lb.EIPAllocations),
		aws + "private-ipv4-addresses":                   listed(lb.PrivateIPv4),
		aws + "ipv6-addresses":                           listed(lb.IPv6Addresses),
		aws + "enable-prefix-for-ipv6-source-nat":        onOff(lb.SourceNAT),
		aws + "source-nat-ipv6-prefixes":                 listed(lb.SourceNATPrefixes),
		aws + "inbound-sg-rules-on-private-link-traffic": onOff(!lb.Access.PrivateLinkExempt),
		keys.DeletionPolicy:                              map[bool]string{true: "retain", false: "delete"}[lb.Retain],
		keys.Accelerator:                                 fmt.Sprint(p.claim.Accelerates),
		keys.AcceleratorAddressType:                      string(p.ga.AddressType),
		keys.AcceleratorPreservation:                     string(p.ga.Preservation),
	} {
		if value != "" && (p.names(key) || key == aws+"scheme") {
			stated[key] = value
		}
	}
	for key, value := range lb.Attributes {
		stated[attributePrefix+key] = value
	}
	return stated, len(p.problems) == 0
}

func onOff(on bool) string { return map[bool]string{true: "on", false: "off"}[on] }

func listed[T any](list []T) string {
	var texts []string
	for _, item := range list {
		texts = append(texts, fmt.Sprint(item))
	}
	return strings.Join(texts, ",")
}

// InForce returns the annotations that every member has unless it states another value. Once the
// NLB exists, its placement is left as it is, so that one member's mistake stays that member's.
func (f *Frame) InForce() map[string]string {
	settings := map[string]string{}
	if slices.ContainsFunc(f.Neighbours, func(s *v1.Service) bool { return s.Annotations[keys.AcceleratorDNSName] != "" }) {
		settings[keys.Accelerator] = "true" // in case the records are lost
	}
	maps.Copy(settings, f.Kept)
	for key, other := range f.Others {
		if slices.Contains(kept, key) || !f.Exists && slices.Contains(placing, key) {
			settings[key] = other.Value
		}
	}
	if f.Exists {
		settings[aws+"scheme"], settings[aws+"ip-address-type"] = string(f.Scheme), string(f.AddressType)
		settings[aws+"inbound-sg-rules-on-private-link-traffic"] = onOff(!f.PrivateLinkExempt)
	}
	return settings
}

// Retains is as [Retains], for the last Service to leave the NLB.
func (f *Frame) Retains(service *v1.Service, options Options) bool {
	policy, inForce := f.InForce()[keys.DeletionPolicy]
	if _, own := service.Annotations[keys.DeletionPolicy]; own && f.Owner.Namespace() == service.Namespace {
		return Retains(service, options)
	}
	return inForce && policy == "retain" || !inForce && Retains(&v1.Service{}, options)
}

// join gives the Service the settings in force on its shared NLB, and notes the first that it contradicts.
func (p *parser) join() {
	share := &p.lb.Share
	share.Owner, share.Kept = p.claim.Shares, map[string]string{}
	share.Stated, _ = Stated(p.service)
	if p.isGuest() && slices.ContainsFunc(awsKeys("security-groups", "extra-security-groups"), p.names) {
		p.refuse(Provisioned, "a security group applies to every port of %s, so only a Service in its namespace may name one; use source ranges", share.Owner)
	}
	f := p.options.Frame
	if f == nil {
		return
	}
	inForce := f.InForce()
	if _, said := inForce[keys.Accelerator]; !said && p.has(keys.AcceleratorDNSName) {
		inForce[keys.Accelerator] = "true"
	}
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(share.Stated))) {
		switch value, other := share.Stated[key], f.Others[key]; {
		case other.By != "" && other.Value != value:
			p.conflict = fmt.Sprintf("%s is %s here, but on %s Service %s has put %s in force; give both one value, or state it on one of them only",
				key, quote(value), share.Owner, other.By, quote(other.Value))
		case p.isGuest() && cmp.Or(other.Value, inForce[key]) != value:
			p.conflict = fmt.Sprintf("%s is %s here, but that is a setting of all of %s, which only a Service in its namespace may change; remove it", key, quote(value), share.Owner)
		case slices.Contains(kept, key):
			share.Kept[key] = value
		}
		delete(inForce, key)
	}
	p.service = withAnnotations(p.service, overlay(p.service.Annotations, inForce))
	p.claim.Accelerates = p.claim.Accelerates || inForce[keys.Accelerator] == "true"
	if f.Exists {
		p.options.DefaultAnnotations = maps.Clone(p.options.DefaultAnnotations)
		maps.DeleteFunc(p.options.DefaultAnnotations, func(key, _ string) bool { return slices.Contains(placing, key) })
	}
	if a := &p.lb.Adoption; f.NoSecurityGroups && !a.NoSecurityGroups {
		a.NoSecurityGroups, a.NodeRules.Name = true, p.name()
	}
}

// leaveToOthers drops the attributes that the Service has only by default, if another member states them.
func (p *parser) leaveToOthers() {
	maps.DeleteFunc(p.lb.Attributes, func(key, _ string) bool {
		_, own := p.lb.Share.Stated[attributePrefix+key]
		return !own && p.options.Frame.Others[attributePrefix+key].By != ""
	})
}

// shareAccelerator makes the accelerator that of the whole NLB, with the ports of every member.
// Of the others it takes what is in force, or one that is refused would have all refused.
func (p *parser) shareAccelerator() {
	f := p.options.Frame
	p.ga.Service, p.ga.UID, p.ga.Tags = f.Owner.Name, f.Owner.Name, p.options.DefaultTags
	p.ga.FiltersClients = p.ga.FiltersClients || f.OthersRestricted
	for _, other := range f.Neighbours {
		for _, port := range other.Spec.Ports {
			if f.Holders[port.Port] != nameOf(other) {
				continue
			}
			if protocol := f.Protocols[port.Port]; protocol != nlb.UDP {
				p.addAcceleratorPorts([]v1.ServicePort{{Port: port.Port, Protocol: v1.ProtocolTCP}})
			}
			if protocol := f.Protocols[port.Port]; protocol == nlb.UDP || protocol == nlb.TCPUDP {
				p.addAcceleratorPorts([]v1.ServicePort{{Port: port.Port, Protocol: v1.ProtocolUDP}})
			}
		}
	}
}
