package nlb

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

func TestNodeRules(t *testing.T) {
	tagged := map[string]string{"kubernetes.io/cluster/prod": "owned"}
	open := func(id, protocol string, from, to int32) []rule {
		return []rule{{permission{protocol: protocol, from: from, to: to, group: "sg-shared"}, id}}
	}
	const usual = "add tcp 30000-32767 from sg-shared"
	for name, tc := range map[string]struct {
		spec    Spec
		groups  []securityGroup // of one node
		want    string
		warning bool
	}{
		"the only group, untagged": {spec: web(), groups: []securityGroup{{id: "a"}}, want: "a: " + usual},
		"the tagged one":           {spec: web(), groups: []securityGroup{{id: "a"}, {id: "b", tags: tagged}}, want: "b: " + usual},
		"the lowest tagged one":    {spec: web(), groups: []securityGroup{{id: "b", tags: tagged}, {id: "a", tags: tagged}}, want: "a: " + usual},
		"the one that has it":      {spec: web(), groups: []securityGroup{{id: "a", tags: tagged}, {id: "b", tags: tagged, rules: open("r", tcp, 30000, 32767)}}},
		"none tagged":              {spec: web(), groups: []securityGroup{{id: "a"}, {id: "b"}}, warning: true},
		"somebody else's rule":     {spec: web(overUDP), groups: []securityGroup{{id: "a", rules: open("", allProtocols, 0, 0)}}},
		"Local adds nothing":       {spec: web(local, port(443, TCP, 30443)), groups: []securityGroup{{id: "a"}}, want: "a: " + usual},
		"UDP and its health check": {spec: web(overUDP), groups: []securityGroup{{id: "a"}},
			want: "a: add tcp 10256 from sg-shared, add udp 30000-32767 from sg-shared"},
		"another range widens the rule": {spec: web(port(81, TCP, 20000)), groups: []securityGroup{{id: "a", rules: open("r", tcp, 30000, 40000)}},
			want: "a: add tcp 20000-40000 from sg-shared, remove tcp 30000-40000 from sg-shared"},
		"a wide rule is never narrowed": {spec: web(), groups: []securityGroup{{id: "a", rules: open("r", tcp, 20000, 40000)}}},
	} {
		t.Run(name, func(t *testing.T) {
			f := firewalls{cluster: prod, groups: map[string]*securityGroup{}, shared: &securityGroup{id: "sg-shared"}}
			var ids []string
			for _, g := range tc.groups {
				f.groups[g.id], ids = &g, append(ids, g.id)
			}
			chosen, warnings := f.nodeGroups([]lbsync.Instance{{Node: "n", SecurityGroups: [][]string{ids}}})
			p := f.planOpen(chosen, tc.spec.nodePorts(), nil)
			var got []string
			for _, c := range p.changes() {
				got = append(got, strings.TrimPrefix(c.Resource, "security group ")+": "+c.Detail)
			}
			if diff := cmp.Diff(tc.want, strings.Join(got, "\n")); diff != "" {
				t.Error(diff)
			}
			if (len(warnings) > 0) != tc.warning {
				t.Errorf("warnings: %v", warnings)
			}
		})
	}
}
