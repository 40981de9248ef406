package spec

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

func TestSharingAsTyped(t *testing.T) {
	home := web().Namespace
	for want, spellings := range map[string][][3]string{
		home + "/edge [a b] map[443:" + home + "/next]": {
			{"edge", "a,b", "443=next"},
			{` "Edge" `, "A\r\nb,\n", "HTTPS = Next,"},
			{"\ufeff" + home + " / edge,", "a b a", "443=next\n443=" + home + "/next"},
			{"edge", `"a", "b"`, `"443=next"`},
		},
		home + "/edge [a] map[80:a/next 443:a/next]": {{"edge", "a", "*=a/next"}, {"edge", "a", "80=a/next 443=a/next"}},
	} {
		for _, typed := range spellings {
			service := web(keys.SharedLoadBalancer, typed[0], keys.SharedWith, typed[1], keys.HandOverPorts, typed[2])
			s, member := Parse(service, Options{}), MemberOf(service)
			if got := fmt.Sprint(s.Shares.SharedName(), " ", member.Invites, " ", member.Heirs); got != want || s.Refused != nil {
				t.Errorf("%q is read as %s (%v), want %s", typed, got, s.Refused, want)
			}
		}
	}
}

func TestSharingRefused(t *testing.T) {
	for _, c := range [][3]string{
		{keys.SharedLoadBalancer, "", "it is empty"},
		{keys.SharedLoadBalancer, "a/b/c", "use NAME or namespace/NAME"},
		{keys.SharedLoadBalancer, "edge, other", "use NAME or namespace/NAME"},
		{keys.SharedLoadBalancer, "my.edge", "use NAME or namespace/NAME"},
		{keys.SharedWith, "*", "name each one"},
		{keys.HandOverPorts, "next", "write <port>=<Service>"},
		{keys.HandOverPorts, "8443=next", "no such port"},
		{keys.HandOverPorts, "443=" + web().Name, "this very Service"},
		{keys.HandOverPorts, "443=a,https=b", "two heirs"},
	} {
		service := web(keys.SharedLoadBalancer, "edge", c[0], c[1])
		if s := Parse(service, Options{}); !s.Malformed() || !strings.Contains(s.Refused.Message, c[2]) {
			t.Errorf("%s=%q: got %v, want a refusal with %q", c[0], c[1], s.Refused, c[2])
		}
		if member := MemberOf(service); len(member.Heirs)+len(member.Invites) > 0 {
			t.Errorf("%s=%q has an effect on the other members: %+v", c[0], c[1], member)
		}
	}
	if s := Parse(web(keys.Prefix+"shared-loadbalancer", "edge"), Options{}); !s.Malformed() {
		t.Error("a misspelt key would get the Service an NLB of its own")
	}
}

func TestOneSettingInTwoSpellingsIsNoContradiction(t *testing.T) {
	one, _ := Stated(web("…-internal", "false", "…-subnets", "subnet-0B subnet-0a", "…-cross-zone-load-balancing-enabled", "yes", keys.Accelerator, "False"))
	other, _ := Stated(web("…-scheme", "Internet-Facing", "…-subnets", "subnet-0a,subnet-0b", "…-attributes", "load_balancing.cross_zone.enabled=true", keys.Accelerator, "no"))
	if !maps.Equal(one, other) || len(one) != 4 {
		t.Errorf("%v and %v are not the same four settings", one, other)
	}
}
