package nodeip

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Family is an IP address family.
type Family string

// The families, spelled as in Kubernetes.
const (
	IPv4 Family = "IPv4"
	IPv6 Family = "IPv6"
)

// FamilyOf returns the family of addr.
func FamilyOf(addr netip.Addr) Family {
	if addr.Unmap().Is4() {
		return IPv4
	}
	return IPv6
}

// Pair is one address, or two of different families with the primary first.
type Pair []netip.Addr

// ParsePair reads a pair as [ParseSpec] does, but takes only addresses.
func ParsePair(text string) (Pair, error) {
	spec, err := ParseSpec(text)
	if err != nil {
		return nil, err
	}
	pair, ok := spec.Pair()
	if !ok {
		return nil, fmt.Errorf("%q is not one address, or two of different families", text)
	}
	return pair, nil
}

// String returns the pair as the kubelet's --node-ip takes it.
func (p Pair) String() string { return join(p, ",") }

// Equal reports whether both hold the same addresses in the same order.
func (p Pair) Equal(other Pair) bool { return slices.Equal(p, other) }

// Spec returns the Spec that only p satisfies.
func (p Pair) Spec() Spec {
	var spec Spec
	for _, addr := range p {
		spec.terms = append(spec.terms, addressTerm(addr))
	}
	return spec
}

func join[T fmt.Stringer](items []T, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, separator)
}
