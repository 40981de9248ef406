package nodeip_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestSpecIsReadAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "auto",
		"' Auto '\n":                 "auto",
		"0.0.0.0":                    "0.0.0.0",
		"[0:0::0]":                   "::",
		`"ipv6","IPV4",`:             "IPv6,IPv4",
		"10.0.1.4\u00a02001:DB8::04": "10.0.1.4,2001:db8::4",
		"10.0.1.4/32":                "10.0.1.4",
		"::/0\n0.0.0.0/0\n":          "::/0,0.0.0.0/0",
		"[2001:db8::]/32":            "2001:db8::/32",
		"::ffff:10.0.1.4,fd00::/8":   "10.0.1.4,fd00::/8",
	} {
		if spec, err := nodeip.ParseSpec(text); err != nil || spec.String() != want {
			t.Errorf("ParseSpec(%q) = %s, %v; want %s", text, spec, err, want)
		}
	}
}

func TestRefusalNamesTheTermAndTheGrammar(t *testing.T) {
	for text, want := range map[string]string{
		"IPv4,eth0":                `term "eth0": not an IP address`,
		"10.0.1.8/24":              "write 10.0.1.8 for the address or 10.0.1.0/24 for the range",
		"10.0.0.0/33":              "0 to 32",
		"10.0.0.0/8,IPv4":          `"10.0.0.0/8" and "IPv4" are both IPv4`,
		"IPv4,::":                  `"::" must stand alone`,
		"IPv4,IPv6,auto":           `"auto" is a third`,
		"169.254.0.0/16":           "link-local",
		"ff02::1":                  "multicast",
		"0.0.0.0/32":               "zero address",
		"\x1b[31m":                 `"\x1b[31m"`,
		strings.Repeat("1", 1<<20): "may have 1024",
	} {
		_, err := nodeip.ParseSpec(text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), nodeip.Grammar) {
			t.Errorf("ParseSpec(%.40q) = %v; want an error with %q and the grammar", text, err, want)
		}
	}
}

func TestWithPrimary(t *testing.T) {
	for text, want := range map[string]string{"IPv6,10.0.2.0/24": "10.0.1.4,IPv6", "IPv4": "10.0.1.4", "IPv6": "10.0.1.4,IPv6"} {
		if got := must(nodeip.ParseSpec(text)).WithPrimary(netip.MustParseAddr("10.0.1.4")).String(); got != want {
			t.Errorf("%s with the primary 10.0.1.4 is %s, want %s", text, got, want)
		}
	}
}

func TestParseSelector(t *testing.T) {
	for text, want := range map[string]string{"ens5\r\n": "ens5", "ENI-0AB1": "eni-0ab1", "02-00-00-00-00-0A": "02:00:00:00:00:0a", "": ""} {
		if got, err := nodeip.ParseSelector(text); err != nil || got.String() != want {
			t.Errorf("ParseSelector(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"eth0 eth1", "02:00:00:00:00", "a/b", "longer-than-any-link"} {
		if got, err := nodeip.ParseSelector(text); err == nil {
			t.Errorf("ParseSelector(%q) = %s, want an error", text, got)
		}
	}
}

// FuzzParseSpec checks that what is accepted reads back the same, and yields
// only pairs that a kubelet would take.
func FuzzParseSpec(f *testing.F) {
	for _, c := range readCases(f) {
		f.Add(c.value)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := nodeip.ParseSpec(text)
		if err != nil {
			return
		}
		if again, err := nodeip.ParseSpec(spec.String()); err != nil || again.String() != spec.String() {
			t.Fatalf("%q gives %s, which reads back as %s, %v", text, spec, again, err)
		}
		pair, err := nodeip.Policy{Spec: spec}.Choose(twoENIs(), nil)
		if err != nil {
			return
		}
		if again, err := nodeip.ParsePair(pair.String()); err != nil || !again.Equal(pair) || !spec.Admits(pair) {
			t.Fatalf("%q chose %s, which is not a pair that it admits: %v", text, pair, err)
		}
	})
}
