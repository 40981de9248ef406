package accelerator

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/dualstack-agent/node-agent/internal/report"
)

func tcp(numbers ...int32) []Port {
	var ports []Port
	for _, n := range numbers {
		ports = append(ports, Port{TCP, n})
	}
	return ports
}

func TestCheckDecides(t *testing.T) {
	for _, tc := range []struct {
		name     string
		spec     Spec
		nlb      Traits
		existing AddressType
		want     Mode
	}{
		{name: "internal", nlb: Traits{Internal: true}, want: Mode{IPv4, true}},
		{name: "internet-facing", want: Mode{IPv4, true}},
		{name: "internet-facing, asked off", spec: Spec{Preservation: PreservationOff}, want: Mode{IPv4, false}},
		{name: "TLS", nlb: Traits{TLS: true}, want: Mode{IPv4, false}},
		{name: "no security group", nlb: Traits{NoSecurityGroups: true}, want: Mode{IPv4, false}},
		{name: "shared subnets", nlb: Traits{SharedSubnets: true}, want: Mode{IPv4, false}},
		{name: "dual-stack", nlb: Traits{DualStack: true}, want: Mode{DualStack, true}},
		{name: "dual-stack, internal", nlb: Traits{DualStack: true, Internal: true}, want: Mode{DualStack, true}},
		{name: "dual-stack, TLS", nlb: Traits{DualStack: true, TLS: true}, want: Mode{IPv4, false}},
		{name: "dual-stack, asked off", spec: Spec{Preservation: PreservationOff}, nlb: Traits{DualStack: true}, want: Mode{IPv4, false}},
		{name: "dual-stack, asked for IPv4", spec: Spec{AddressType: IPv4}, nlb: Traits{DualStack: true}, want: Mode{IPv4, false}},
		{name: "a moved default switches nothing", nlb: Traits{DualStack: true}, existing: IPv4, want: Mode{IPv4, false}},
		{name: "the annotation switches", spec: Spec{AddressType: DualStack}, nlb: Traits{DualStack: true}, existing: IPv4, want: Mode{DualStack, true}},
		{name: "source ranges", spec: Spec{FiltersClients: true}, want: Mode{IPv4, true}},
		{name: "consecutive ports are one range", spec: Spec{Ports: tcp(12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1)}, want: Mode{IPv4, true}},
		{name: "ten ranges of each protocol", spec: Spec{Ports: append(tcp(1, 3, 5, 7, 9, 11, 13, 15, 17, 19), Port{UDP, 53})}, want: Mode{IPv4, true}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if tc.spec.Ports == nil {
				tc.spec.Ports = tcp(80)
			}
			if got, err := Check(tc.spec, tc.nlb, tc.existing); err != nil || got != tc.want {
				t.Errorf("Check = %+v, %v; want %+v", got, err, tc.want)
			}
		})
	}
}

func TestCheckRefuses(t *testing.T) {
	const which = "not the target group's preserve_client_ip.enabled"
	for _, tc := range []struct {
		name     string
		spec     Spec
		nlb      Traits
		existing AddressType
		says     []string
	}{
		{name: "internal, asked off", spec: Spec{Preservation: PreservationOff}, nlb: Traits{Internal: true},
			says: []string{"internal", `client-ip-preservation is "false"`, "remove that annotation", which}},
		{name: "internal, no security group", nlb: Traits{Internal: true, NoSecurityGroups: true}, says: []string{"no security group", "replace the NLB", which}},
		{name: "internal, TLS", nlb: Traits{Internal: true, TLS: true}, says: []string{"TLS listeners", "ssl-cert", which}},
		{name: "internal, shared subnets", nlb: Traits{Internal: true, SharedSubnets: true}, says: []string{"shared", which}},
		{name: "internal, dual-stack, TLS", nlb: Traits{Internal: true, DualStack: true, TLS: true}, says: []string{"TLS listeners", which}},
		{name: "internal NLB turns dual-stack", nlb: Traits{Internal: true, DualStack: true}, existing: IPv4, says: []string{"ip-address-type to dualstack", "interrupts"}},
		{name: "dual-stack before an IPv4 NLB", spec: Spec{AddressType: DualStack}, says: []string{"needs a dual-stack NLB", "to ipv4"}},
		{name: "NLB turns IPv4", existing: DualStack, says: []string{"needs a dual-stack NLB"}},
		{name: "dual-stack, TLS", spec: Spec{AddressType: DualStack}, nlb: Traits{DualStack: true, TLS: true}, says: []string{"TLS listeners", "to ipv4"}},
		{name: "dual-stack NLB, no security group", nlb: Traits{DualStack: true, NoSecurityGroups: true}, says: []string{"no security group"}},
		{name: "asked on, TLS", spec: Spec{Preservation: PreservationOn}, nlb: Traits{TLS: true}, says: []string{`is "true"`, which}},
		{name: "source ranges, asked off", spec: Spec{FiltersClients: true, Preservation: PreservationOff}, says: []string{"source ranges", which}},
		{name: "source ranges, TLS", spec: Spec{FiltersClients: true}, nlb: Traits{TLS: true}, says: []string{"source ranges", "TLS listeners"}},
		{name: "no gateway", nlb: Traits{Internal: true, NoInternetGateway: true}, says: []string{"internet gateway", "attach one"}},
		{name: "Local Zone", nlb: Traits{LocalZone: true}, says: []string{"Local Zone"}},
		{name: "SCTP", spec: Spec{Ports: []Port{{"SCTP", 9}}}, says: []string{"port 9 is SCTP"}},
		{name: "no ports", spec: Spec{Ports: []Port{}}, says: []string{"no port"}},
		{name: "eleven ranges", spec: Spec{Ports: tcp(1, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22)}, says: []string{"11 port ranges (1-2,4,"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if tc.spec.Service = "shop/web"; tc.spec.Ports == nil {
				tc.spec.Ports = tcp(80)
			}
			_, err := Check(tc.spec, tc.nlb, tc.existing)
			refusal, ok := errors.AsType[*report.Refusal](err)
			if !ok {
				t.Fatalf("Check = %v, want a refusal", err)
			}
			for _, text := range append(tc.says, "shop/web") {
				if !strings.Contains(refusal.Message, text) {
					t.Errorf("the refusal lacks %q: %s", text, refusal.Message)
				}
			}
		})
	}
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]{0,62}[A-Za-z0-9]$`)
	long := strings.Repeat("x", 63)
	seen := map[string]bool{}
	for _, in := range [][2]string{{"prod", "a-b/c"}, {"prod", "a/b-c"}, {"prod-a", "b/c"}, {"_é .", "a/b"}, {long, "a/b"}, {long, "a/c"}} {
		name := nameFor(in[0], in[1])
		if !valid.MatchString(name) || seen[name] {
			t.Errorf("nameFor(%q) = %q, which is invalid or taken", in, name)
		}
		seen[name] = true
	}
}

func TestLocalZone(t *testing.T) {
	for zone, want := range map[string]bool{"us-west-2a": false, "ap-southeast-2c": false, "us-gov-west-1a": false, "us-west-2-lax-1a": true} {
		if got := localZone.MatchString(zone); got != want {
			t.Errorf("%s is a Local Zone: %t, want %t", zone, got, want)
		}
	}
}

// FuzzLedger holds that a tag which somebody edited is read without harm, and then stays as it is.
func FuzzLedger(f *testing.F) {
	for _, seed := range []string{"", "50dc6c495c0c9188", "b a a TCP=0 UDP=255", " TCP=256 UDP=-1 = x=y\n", "TCP=128"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		l := parseLedger(text)
		if again := parseLedger(l.String()); again.String() != l.String() {
			t.Errorf("%q is written as %q and then as %q", text, l, again)
		}
		if weight := l.weight(TCP); weight < 0 || weight > 255 {
			t.Errorf("%q gives the weight %d", text, weight)
		}
	})
}
