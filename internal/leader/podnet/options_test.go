package podnet

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestTermsAsTyped(t *testing.T) {
	const mixed = "10.244.0.0/16,ipv6:prefix"
	for text, want := range map[string]string{
		"":                                   "",
		"prefix":                             "ipv6:prefix",
		"IPv4:Prefix":                        "ipv4:prefix",
		"prefix,prefix":                      "ipv4:prefix,ipv6:prefix",
		"ipv6:prefix,prefix":                 "ipv6:prefix,ipv4:prefix",
		"prefix,ipv4:existing_prefix":        "ipv6:prefix,ipv4:existing-prefix",
		"prefix,10.244.0.0/16":               "ipv6:prefix,10.244.0.0/16",
		"prefix,FD00:10:244::/56":            "ipv4:prefix,fd00:10:244::/56",
		"10.244.0.0/20/26,fd00::/64/112":     "10.244.0.0/20/26,fd00::/64/112",
		"10.244.0.0/16/24,prefix":            mixed,
		" 10.244.0.0/16 , PREFIX,\r\n":       mixed,
		`["10.244.0.0/16", "prefix"]`:        mixed,
		"\ufeff“10.244.0.0/16”;\u00a0prefix": mixed,
	} {
		if got, err := ParseTerms(text); err != nil || got.String() != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestBadTerms(t *testing.T) {
	for text, want := range map[string]string{
		"10.244.0.0/16,10.245.0.0/16": "are both IPv4",
		"ipv6:prefix,fd00::/48":       "are both IPv6",
		"prefix,prefix,prefix":        "give one or two",
		"prefixes":                    "use prefix, existing-prefix",
		"ipv4:10.244.0.0/16":          "use prefix, existing-prefix",
		"10.244.0.0":                  "it is not a range",
		"10.244.1.0/16":               "use 10.244.0.0/16",
		"10.244.0.0/24":               "is a /24 unless",
		"fd00::/64":                   "is a /64 unless",
		"10.244.0.0/16/31":            "at least a /30",
		"10.244.0.0/16/":              "must be smaller",
		"0.0.0.0/0":                   "is reserved",
		"::ffff:10.244.0.0/112":       "is reserved",
	} {
		if _, err := ParseTerms(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestRanges(t *testing.T) {
	if got, err := ParseRanges("{10.244.0.0/16, FD00:0::/48 10.244.0.0/16}"); err != nil || got.String() != "10.244.0.0/16,fd00::/48" {
		t.Errorf("got %q, %v", got, err)
	}
	for text, want := range map[string]string{"10.244.0.0/16,prefix": "needs no route", "::/0": "is reserved", "true": "not a range"} {
		if _, err := ParseRanges(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

// FuzzTerms checks what `plan` relies on when it copies the installed agent's flag.
func FuzzTerms(f *testing.F) {
	f.Add("10.244.0.0/16/26,prefix")
	f.Add("existing-prefix fd00::/48")
	f.Fuzz(func(t *testing.T, text string) {
		terms, err := ParseTerms(text)
		if again, errAgain := ParseTerms(terms.String()); err == nil && (errAgain != nil || !slices.Equal(again, terms)) {
			t.Errorf("%q is printed as %q, which reads as %v, %v", text, terms, again, errAgain)
		}
	})
}

// TestRangeSet compares the search with one that tries every range.
func TestRangeSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, text := range []string{"10.244.0.0/22", "fd00::/118", "255.255.252.0/22"} {
		within := netip.MustParsePrefix(text)
		anyAddr := func() netip.Addr { return addrIn(within, func() byte { return byte(random.Uint32()) }) }
		for range 200 {
			var set rangeSet
			var added []netip.Prefix
			for range random.IntN(30) {
				added = append(added, netip.PrefixFrom(anyAddr(), within.Bits()+1+random.IntN(10)).Masked())
				set.add(added[len(added)-1])
			}
			bits := within.Bits() + 1 + random.IntN(6)
			var free []netip.Prefix
			for a := within.Addr(); within.Contains(a); a = a.Next() {
				if p := netip.PrefixFrom(a, bits); p == p.Masked() && !slices.ContainsFunc(added, p.Overlaps) {
					free = append(free, p)
				}
			}
			got, found := set.free(within, bits, anyAddr())
			if found != (len(free) > 0) || found && (!slices.Contains(free, got) || rangeOf(keyOf(got)) != got) {
				t.Fatalf("a /%d beside %v: got %v, want one of %v", bits, added, got, free)
			}
		}
	}
}
