package accelerator

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// Spec is the accelerator that a Service asks for.
type Spec struct {
	// Service is "namespace/name".
	Service string
	// UID is the Service's.
	UID string

	AddressType  AddressType
	Preservation Preservation
	// Ports are the Service's. They reach the NLB unchanged.
	Ports []Port
	// FiltersClients is set if the Service has source ranges that keep some clients out.
	FiltersClients bool
	// Tags are put on the accelerator beside the ownership tags.
	Tags map[string]string
}

// AddressType says which families an accelerator has addresses of. The zero
// value leaves the choice to [Check].
type AddressType string

// The address types, as the annotation spells them.
const (
	IPv4      AddressType = "ipv4"
	DualStack AddressType = "dualstack"
)

// Preservation says whether the NLB sees clients' addresses or the
// accelerator's. It is a setting of the accelerator's endpoint, and has nothing
// to do with a target group's preserve_client_ip.enabled. The zero value leaves
// the choice to [Check].
type Preservation string

// The settings of client IP preservation, as the annotation spells them.
const (
	PreservationOn  Preservation = "true"
	PreservationOff Preservation = "false"
)

// Protocol is a port's protocol, spelled as in a Service.
type Protocol string

// The protocols that an accelerator carries.
const (
	TCP Protocol = "TCP"
	UDP Protocol = "UDP"
)

var protocols = [...]Protocol{TCP, UDP}

// Port is a port of a Service.
type Port struct {
	Protocol Protocol
	Number   int32
}

// portRange includes both of its ends.
type portRange struct{ from, to int32 }

func (r portRange) String() string {
	if r.from == r.to {
		return strconv.Itoa(int(r.from))
	}
	return fmt.Sprintf("%d-%d", r.from, r.to)
}

// ranges returns the fewest ranges that hold exactly the ports of one protocol.
func (s Spec) ranges(protocol Protocol) []portRange {
	var ranges []portRange
	for _, port := range s.Ports {
		if port.Protocol == protocol {
			ranges = append(ranges, portRange{port.Number, port.Number})
		}
	}
	return mergeRanges(ranges)
}

// mergeRanges gives a set of ports its one spelling, so that sets can be compared.
func mergeRanges(ranges []portRange) []portRange {
	var merged []portRange
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b portRange) int { return cmp.Compare(a.from, b.from) }) {
		if last := len(merged) - 1; last >= 0 && r.from <= merged[last].to+1 {
			merged[last].to = max(merged[last].to, r.to)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}
