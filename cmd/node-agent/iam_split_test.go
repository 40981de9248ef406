package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dualstack-agent/node-agent/internal/cli/iam"
)

// grantsOf spells out each action that the policies allow, with its resources and conditions.
func grantsOf(t *testing.T, policies ...iam.Policy) []string {
	t.Helper()
	var grants []string
	for _, policy := range policies {
		for _, s := range policy.Statement {
			// One statement names the services of several features' roles.
			services := s.Condition["StringEquals"]["iam:AWSServiceName"]
			if grants = append(grants, services...); len(services) > 0 {
				s.Condition = nil
			}
			for _, action := range s.Action {
				text, err := json.Marshal(iam.Statement{Action: []string{action}, Resource: s.Resource, Condition: s.Condition})
				if err != nil {
					t.Fatal(err)
				}
				grants = append(grants, string(text))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(grants)))
}

func TestSplitPoliciesFitAndGrantTheSame(t *testing.T) {
	longest := " --cluster-name " + strings.Repeat("n", 106) + " --vpc vpc-0123456789abcdef0 --region ap-southeast-2 --account 111122223333"
	for flags, want := range map[string][]iam.Feature{
		"--global-accelerator":         {"accelerators", "bound-groups", "load-balancers", "source-dest-check"},
		"--roles leader":               {"bound-groups", "load-balancers"},
		"--roles leader --adoption":    {"adoption", "bound-groups", "load-balancers"},
		"--roles node":                 {"source-dest-check"},
		"--features source-dest-check": {"leader", "source-dest-check"},
	} {
		var whole iam.Policy
		var split map[iam.Feature]iam.Policy
		_, stdout, _ := operate(t, "iam-policy "+flags+longest, "")
		if err := json.Unmarshal([]byte(stdout), &whole); err != nil {
			t.Fatal(err)
		}
		_, stdout, stderr := operate(t, "iam-policy --split "+flags+longest, "")
		if err := json.Unmarshal([]byte(stdout), &split); err != nil || stderr != "" {
			t.Fatalf("%s: %v, and it said %q", flags, err, stderr)
		}
		if got := slices.Sorted(maps.Keys(split)); !slices.Equal(got, want) {
			t.Errorf("%s: policies for %v, want %v", flags, got, want)
		}
		for feature, policy := range split {
			if policy.Size() > 6144 {
				t.Errorf("%s: the policy for %s has %d characters", flags, feature, policy.Size())
			}
		}
		if got, want := grantsOf(t, slices.Collect(maps.Values(split))...), grantsOf(t, whole); !slices.Equal(got, want) {
			t.Errorf("%s: the parts grant\n%s\nand the whole\n%s", flags, got, want)
		}
	}
}
