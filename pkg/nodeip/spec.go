package nodeip

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"
)

// Grammar describes what [ParseSpec] takes.
const Grammar = "auto, 0.0.0.0 or :: alone; or one term, or two of different families with the primary first, " +
	"where a term is IPv4, IPv6, a CIDR or an address"

// maxSpecLength is ten times the longest pair.
const maxSpecLength = 1024

// Spec is a parsed --node-ip value. The zero Spec is "auto".
type Spec struct {
	terms []term // none: each family that the interface has
	// first is the primary family of a Spec with no terms. It is unset for "auto".
	first Family
}

// term asks for one address.
type term struct {
	family Family
	// within is unset for a bare family, and a single IP for an address.
	within netip.Prefix
}

func addressTerm(addr netip.Addr) term {
	return term{FamilyOf(addr), netip.PrefixFrom(addr, addr.BitLen())}
}

func (t term) matches(addr netip.Addr) bool {
	return FamilyOf(addr) == t.family && (!t.within.IsValid() || t.within.Contains(addr))
}

func (t term) String() string {
	switch {
	case t.within.IsSingleIP():
		return t.within.Addr().String()
	case t.within.IsValid():
		return t.within.String()
	default:
		return string(t.family)
	}
}

// ParseSpec reads a --node-ip value; see [Grammar]. Letter case, spaces, quotes,
// brackets around an IPv6 address and a trailing comma make no difference. An
// empty value is "auto". A value may have 1024 bytes.
func ParseSpec(text string) (Spec, error) {
	spec, err := parseSpec(text)
	if err != nil {
		return Spec{}, fmt.Errorf("%w; use %s", err, Grammar)
	}
	return spec, nil
}

func parseSpec(text string) (Spec, error) {
	if len(text) > maxSpecLength {
		return Spec{}, fmt.Errorf("the value has %d bytes, and may have %d", len(text), maxSpecLength)
	}
	words := strings.FieldsFunc(text, func(r rune) bool {
		return r == ',' || r == '"' || r == '\'' || unicode.IsSpace(r)
	})
	if len(words) > 2 {
		return Spec{}, fmt.Errorf("term %q is a third, and a node has at most two addresses", words[2])
	}
	var spec Spec
	for _, word := range words {
		if addr, _ := parseAddr(word); addr.IsUnspecified() || strings.EqualFold(word, "auto") {
			if len(words) > 1 {
				return Spec{}, fmt.Errorf("term %q must stand alone", word)
			}
			if addr.IsValid() {
				spec.first = FamilyOf(addr)
			}
			return spec, nil
		}
		t, err := parseTerm(word)
		if err != nil {
			return Spec{}, fmt.Errorf("term %q: %w", word, err)
		}
		spec.terms = append(spec.terms, t)
	}
	if len(spec.terms) == 2 && spec.terms[0].family == spec.terms[1].family {
		return Spec{}, fmt.Errorf("terms %q and %q are both %s", words[0], words[1], spec.terms[0].family)
	}
	return spec, nil
}

func parseTerm(word string) (term, error) {
	for _, family := range []Family{IPv4, IPv6} {
		if strings.EqualFold(word, string(family)) {
			return term{family: family}, nil
		}
	}
	prefix, err := ParseCIDR(word)
	if err != nil {
		return term{}, err
	}
	// A range that starts at the zero address, such as ::/0, holds good ones too.
	first := prefix.Addr()
	if !first.IsGlobalUnicast() && (!first.IsUnspecified() || prefix.IsSingleIP()) {
		return term{}, errors.New("a loopback, link-local, multicast or zero address cannot be a node's")
	}
	return term{FamilyOf(first), prefix}, nil
}

// ParseCIDR reads a CIDR, or an address as the CIDR that holds only it. It
// refuses 10.0.1.8/24, which may mean the address or its subnet.
func ParseCIDR(text string) (netip.Prefix, error) {
	host, length, isCIDR := strings.Cut(text, "/")
	addr, err := parseAddr(host)
	if err != nil {
		return netip.Prefix{}, err
	}
	if !isCIDR {
		return netip.PrefixFrom(addr, addr.BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(addr.String() + "/" + length)
	if err != nil {
		return netip.Prefix{}, fmt.Errorf("the length of an %s CIDR is 0 to %d", FamilyOf(addr), addr.BitLen())
	}
	if prefix != prefix.Masked() {
		return netip.Prefix{}, fmt.Errorf("write %s for the address or %s for the range", addr, prefix.Masked())
	}
	return prefix, nil
}

func parseAddr(text string) (netip.Addr, error) {
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	addr, err := netip.ParseAddr(text)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("not an IP address (%w)", err)
	}
	if addr.Zone() != "" {
		return netip.Addr{}, errors.New("an address with a zone is local to its link")
	}
	return addr.Unmap(), nil
}

// String returns the canonical spelling, which [ParseSpec] reads back.
func (s Spec) String() string {
	switch {
	case len(s.terms) > 0:
		return join(s.terms, ",")
	case s.first == IPv4:
		return "0.0.0.0"
	case s.first == IPv6:
		return "::"
	default:
		return "auto"
	}
}

// Families returns the families that s requires, primary first. It returns nil
// if s leaves them to the interface.
func (s Spec) Families() []Family {
	var families []Family
	for _, t := range s.terms {
		families = append(families, t.family)
	}
	return families
}

// Pair returns the addresses that s names, if each of its terms is an address.
func (s Spec) Pair() (pair Pair, ok bool) {
	for _, t := range s.terms {
		if !t.within.IsSingleIP() {
			return nil, false
		}
		pair = append(pair, t.within.Addr())
	}
	return pair, len(pair) > 0
}

// WithPrimary returns s with addr as its first term, in place of any term of that family.
func (s Spec) WithPrimary(addr netip.Addr) Spec {
	others := slices.DeleteFunc(slices.Clone(s.terms), func(t term) bool { return t.family == FamilyOf(addr) })
	return Spec{terms: append([]term{addressTerm(addr)}, others...)}
}

// Admits reports whether s could yield pair on some host.
func (s Spec) Admits(pair Pair) bool {
	if len(s.terms) == 0 {
		return len(pair) == 1 || len(pair) == 2 && (s.first == "" || s.first == FamilyOf(pair[0]))
	}
	return slices.EqualFunc(s.terms, pair, term.matches)
}
