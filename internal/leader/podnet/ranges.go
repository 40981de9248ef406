package podnet

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

func familyOf(p netip.Prefix) v1.IPFamily {
	if p.Addr().Is4() {
		return v1.IPv4Protocol
	}
	return v1.IPv6Protocol
}

// keyOf spells a range in the characters that a ConfigMap's key may have.
func keyOf(p netip.Prefix) string {
	return strings.ReplaceAll(strings.Replace(p.String(), "/", "_", 1), ":", "-")
}

// rangeOf is the inverse of [keyOf]. It returns the zero prefix for any other key.
func rangeOf(key string) netip.Prefix {
	p, _ := netip.ParsePrefix(strings.ReplaceAll(strings.Replace(key, "_", "/", 1), "-", ":"))
	return p
}

// addrIn returns an address of p, whose other bits come from fill.
func addrIn(p netip.Prefix, fill func() byte) netip.Addr {
	bytes := p.Addr().AsSlice()
	for i := range bytes {
		bytes[i] |= fill() & (0xff >> min(max(p.Bits()-8*i, 0), 8))
	}
	addr, _ := netip.AddrFromSlice(bytes)
	return addr
}

func lastAddr(p netip.Prefix) netip.Addr { return addrIn(p, func() byte { return 0xff }) }
func randomAddr(p netip.Prefix) netip.Addr {
	return addrIn(p, func() byte { return byte(rand.Uint32()) })
}

// rangeSet holds sorted ranges, of which no two overlap.
type rangeSet []netip.Prefix

// overlapping returns the bounds of the ranges that overlap p, or twice the place for p if none does.
func (s rangeSet) overlapping(p netip.Prefix) (from, to int) {
	to, _ = slices.BinarySearchFunc(s, p.Addr(), func(r netip.Prefix, a netip.Addr) int { return r.Addr().Compare(a) })
	if from = to; from > 0 && s[from-1].Overlaps(p) {
		from--
	}
	for to < len(s) && s[to].Overlaps(p) {
		to++
	}
	return from, to
}

func (s *rangeSet) add(p netip.Prefix) {
	from, to := s.overlapping(p)
	// Of two ranges that overlap, one holds the other.
	if from == to || (*s)[from].Bits() > p.Bits() {
		*s = slices.Replace(*s, from, to, p)
	}
}

func (s *rangeSet) addAddr(a netip.Addr) {
	if a.IsValid() {
		s.add(netip.PrefixFrom(a, a.BitLen()))
	}
}

// free returns a range of that length within another, which overlaps none in s. It takes the
// first from start on, and else the first of all.
func (s rangeSet) free(within netip.Prefix, bits int, start netip.Addr) (netip.Prefix, bool) {
	for _, a := range []netip.Addr{start, within.Addr()} {
		for within.Contains(a) {
			p := netip.PrefixFrom(a, bits).Masked()
			from, to := s.overlapping(p)
			if from == to {
				return p, true
			}
			if s[from].Bits() < bits {
				p = s[from]
			}
			a = lastAddr(p).Next()
		}
	}
	return netip.Prefix{}, false
}
