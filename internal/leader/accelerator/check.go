package accelerator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// maxPortRanges is how many ranges a listener takes.
const maxPortRanges = 10

// Traits is what decides which accelerators AWS allows in front of an NLB. The
// NLB need not exist yet. What is not known, as without access to AWS, is left false.
type Traits struct {
	Internal  bool
	DualStack bool
	// TLS is set if any listener terminates TLS.
	TLS bool
	// IPv6Targets is set if any listener has no others, so that the NLB translates its IPv4 clients.
	IPv6Targets bool
	// NoSecurityGroups is never set for an NLB that the agent made.
	NoSecurityGroups bool
	// SharedSubnets is set if another account owns one of the subnets.
	SharedSubnets bool
	// LocalZone is set if one of the subnets is in a Local Zone.
	LocalZone bool
	// NoInternetGateway is set if the VPC has none attached.
	NoInternetGateway bool
}

// Mode is a [Spec] with its defaults decided.
type Mode struct {
	AddressType AddressType
	Preserve    bool
}

// Check decides spec's defaults for an NLB with the given traits, or returns a
// [*report.Refusal] for what AWS would refuse only after the accelerator is made and billed.
//
// existing is the address type of the accelerator that the Service already has,
// if any. It outranks the default, because a switch interrupts traffic.
func Check(spec Spec, nlb Traits, existing AddressType) (Mode, error) {
	if err := cmp.Or(checkPorts(spec), checkPlacement(spec, nlb)); err != nil {
		return Mode{}, err
	}
	c := choice{spec: spec, nlb: nlb, addressType: cmp.Or(spec.AddressType, existing)}
	if c.addressType == "" {
		c.addressType = IPv4
		// An internal dual-stack NLB works with no IPv4 accelerator, so a
		// refusal must not send the user there.
		if nlb.DualStack && (nlb.Internal || spec.Preservation != PreservationOff && nlb.obstacle() == nil) {
			c.addressType = DualStack
		}
	}
	mode, err := c.mode()
	// One that is deployed may be serving its IPv6 clients, so it only gets a Warning.
	if err == nil && mode.AddressType == DualStack && nlb.IPv6Targets && existing != DualStack {
		return Mode{}, report.Refuse(reasonIPv6Targets, "Service %s: %s", spec.Service, ipv6TargetsFix)
	}
	return mode, err
}

const (
	reasonIPv6Targets = "IPv6Targets"
	// https://docs.aws.amazon.com/global-accelerator/latest/dg/about-endpoints.sipp-caveats.html
	ipv6TargetsFix = "its NLB has a port with only IPv6 targets, as every UDP port of a dualstack NLB is; " +
		"AWS cannot preserve the addresses of IPv4 clients there, and a dual-stack accelerator must; " +
		"give the TCP ports IPv4 targets (" + keys.TargetIPFamily + ": both), or make the NLB ipv4, " +
		"or in front of an internet-facing NLB set " + keys.AcceleratorAddressType + " to ipv4"
)

func checkPorts(spec Spec) error {
	if len(spec.Ports) == 0 {
		return report.Refuse("NoPorts", "Service %s has no port for an accelerator to listen on; add one, or remove %s", spec.Service, keys.Accelerator)
	}
	for _, port := range spec.Ports {
		if !slices.Contains(protocols[:], port.Protocol) {
			return report.Refuse("UnsupportedProtocol",
				"Service %s: port %d is %s, and an accelerator carries only TCP and UDP; move that port to another Service",
				spec.Service, port.Number, port.Protocol)
		}
	}
	for _, protocol := range protocols {
		if ranges := spec.ranges(protocol); len(ranges) > maxPortRanges {
			return report.Refuse("TooManyPortRanges",
				"Service %s: its %s ports make %d port ranges (%s), and an accelerator's listener takes %d; number the ports consecutively, or move some to another Service",
				spec.Service, protocol, len(ranges), formatRanges(ranges), maxPortRanges)
		}
	}
	return nil
}

func checkPlacement(spec Spec, nlb Traits) error {
	switch {
	case nlb.LocalZone:
		return report.Refuse("LocalZone",
			"Service %s: its NLB has a subnet in a Local Zone, which an accelerator cannot reach; name subnets of the region's own zones in %ssubnets",
			spec.Service, keys.AWSPrefix)
	case nlb.Internal && nlb.NoInternetGateway:
		return report.Refuse("NoInternetGateway",
			"Service %s: the VPC of its internal NLB has no internet gateway, which an accelerator needs; attach one (no route to it is needed)",
			spec.Service)
	}
	return nil
}

// A cause is one side of a conflict over client IP preservation.
type cause struct{ what, fix string }

// obstacle returns what keeps any accelerator from preserving addresses to the NLB.
func (t Traits) obstacle() *cause {
	switch {
	case t.NoSecurityGroups:
		return &cause{"the NLB has no security group", "replace the NLB by one that is created with a security group"}
	case t.TLS:
		return &cause{"the NLB has TLS listeners", "remove " + keys.AWSPrefix + "ssl-cert and terminate TLS in the pods"}
	case t.SharedSubnets:
		return &cause{"the NLB is in subnets shared by another account", "move the NLB to subnets of its own account"}
	}
	return nil
}

// choice is a spec whose address type is settled.
type choice struct {
	spec        Spec
	nlb         Traits
	addressType AddressType
}

func (c choice) mode() (Mode, error) {
	switch {
	case c.addressType == DualStack && !c.nlb.DualStack:
		return Mode{}, report.Refuse("AddressTypeMismatch",
			"Service %s: a dual-stack accelerator needs a dual-stack NLB, and this one is IPv4; set %sip-address-type to dualstack, or %s",
			c.spec.Service, keys.AWSPrefix, switchTo(IPv4))
	case c.nlb.DualStack && c.nlb.NoSecurityGroups:
		return Mode{}, report.Refuse("NoSecurityGroup",
			"Service %s: its NLB is dual-stack and has no security group, which every accelerator needs of a dual-stack NLB, whatever its client IP preservation; replace the NLB by one that is created with a security group",
			c.spec.Service)
	}
	need, bar := c.needsPreservation(), c.barsPreservation()
	if need != nil && bar != nil {
		return Mode{}, report.Refuse("ClientIPPreservation",
			"Service %s: client IP preservation must be on because %s, and cannot be on because %s; %s, or %s. "+
				"This is the preservation of the accelerator's endpoint (%s), not the target group's preserve_client_ip.enabled",
			c.spec.Service, need.what, bar.what, bar.fix, need.fix, keys.AcceleratorPreservation)
	}
	return Mode{AddressType: c.addressType, Preserve: bar == nil}, nil
}

func (c choice) needsPreservation() *cause {
	switch {
	case c.nlb.Internal:
		return &cause{"the NLB is internal", "use an NLB whose " + keys.AWSPrefix + "scheme is internet-facing"}
	case c.addressType == DualStack:
		return &cause{"the accelerator is dual-stack", switchTo(IPv4)}
	case c.spec.FiltersClients:
		return &cause{"the Service has source ranges, which would see the accelerator's addresses and not the clients'", "remove the source ranges (loadBalancerSourceRanges)"}
	case c.spec.Preservation == PreservationOn:
		return &cause{keys.AcceleratorPreservation + ` is "true"`, "remove that annotation"}
	}
	return nil
}

func (c choice) barsPreservation() *cause {
	if obstacle := c.nlb.obstacle(); obstacle != nil {
		return obstacle
	}
	switch {
	case c.spec.Preservation == PreservationOff:
		return &cause{keys.AcceleratorPreservation + ` is "false"`, "remove that annotation"}
	case c.addressType == IPv4 && c.nlb.DualStack:
		return &cause{"the accelerator is IPv4 and the NLB dual-stack", switchTo(DualStack)}
	}
	return nil
}

func switchTo(t AddressType) string {
	return fmt.Sprintf("set %s to %s (which interrupts the traffic of an existing accelerator)", keys.AcceleratorAddressType, t)
}

func formatRanges(ranges []portRange) string {
	texts := make([]string, len(ranges))
	for i, r := range ranges {
		texts[i] = r.String()
	}
	return strings.Join(texts, ",")
}
