package attributes

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCheck(t *testing.T) {
	for _, tc := range [][3]string{
		{"Proxy_Protocol_V2.enabled", "True", "proxy_protocol_v2.enabled=true"},
		{DeregistrationDelay, "030s", "deregistration_delay.timeout_seconds=30"},
		{"some_new.key", "MixedCase", "some_new.key=MixedCase"},
		{ProxyProtocol, "maybe", "it must be true or false"},
		{ProxyProtocol, "", "it has no value"},
		{DeregistrationDelay, "3601", "it is out of range: it must be a whole number from 0 to 3600"},
	} {
		key, value, err := Check(tc[0], tc[1])
		got := key + "=" + value
		if err != nil {
			got = err.Error()
		}
		if got != tc[2] {
			t.Errorf("Check(%q, %q) gives %q, want %q", tc[0], tc[1], got, tc[2])
		}
	}
}

func TestPlan(t *testing.T) {
	delay := func(value string) map[string]string { return map[string]string{DeregistrationDelay: value} }
	none := map[string]string{}
	for name, tc := range map[string]struct {
		state State
		want  Plan
	}{
		"never named":           {State{Have: delay("45")}, Plan{none, none, none}},
		"first named":           {State{Want: delay("30"), Have: delay("45")}, Plan{delay("45"), delay("30"), delay("45")}},
		"right already":         {State{Want: delay("30"), Found: delay("45"), Have: delay("30")}, Plan{delay("45"), none, delay("45")}},
		"drifted":               {State{Want: delay("30"), Found: delay("45"), Have: delay("1")}, Plan{delay("45"), delay("30"), delay("45")}},
		"taken out, bound":      {State{Found: delay("45"), Have: delay("30")}, Plan{delay("45"), delay("45"), none}},
		"taken out, our own":    {State{Found: delay("45"), Have: delay("30"), Provisioned: true}, Plan{delay("45"), delay("300"), none}},
		"taken out, was absent": {State{Found: map[string]string{"new": ""}}, Plan{map[string]string{"new": ""}, none, none}},
	} {
		if diff := cmp.Diff(tc.want, tc.state.Plan()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
