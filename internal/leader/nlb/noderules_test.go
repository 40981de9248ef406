package nlb

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

func TestNodeRules(t *testing.T) {
	tagged := map[string]string{"kubernetes.io/cluster/prod": "owned"}
	type group = securitygroup.Group
	open := func(id string, protocol securitygroup.Protocol, from, to int32) []securitygroup.Rule {
		return []securitygroup.Rule{{Permission: securitygroup.Permission{Protocol: protocol, From: from, To: to, Group: "sg-shared"}, ID: id}}
	}
	const tcp, allProtocols = securitygroup.TCP, securitygroup.AllProtocols
	const usual = "add tcp 30000-32767 from sg-shared"
	for name, tc := range map[string]struct {
		spec    Spec
		groups  []group // of one node
		want    string
		warning bool
	}{
		"the only group, untagged": {spec: web(), groups: []group{{ID: "a"}}, want: "a: " + usual},
		"the tagged one":           {spec: web(), groups: []group{{ID: "a"}, {ID: "b", Tags: tagged}}, want: "b: " + usual},
		"the lowest tagged one":    {spec: web(), groups: []group{{ID: "b", Tags: tagged}, {ID: "a", Tags: tagged}}, want: "a: " + usual},
		"the one that has it":      {spec: web(), groups: []group{{ID: "a", Tags: tagged}, {ID: "b", Tags: tagged, Rules: open("r", tcp, 30000, 32767)}}},
		"none tagged":              {spec: web(), groups: []group{{ID: "a"}, {ID: "b"}}, warning: true},
		"somebody else's rule":     {spec: web(overUDP), groups: []group{{ID: "a", Rules: open("", allProtocols, 0, 0)}}},
		"Local adds nothing":       {spec: web(local, port(443, TCP, 30443)), groups: []group{{ID: "a"}}, want: "a: " + usual},
		"UDP and its health check": {spec: web(overUDP), groups: []group{{ID: "a"}},
			want: "a: add tcp 10256 from sg-shared, add udp 30000-32767 from sg-shared"},
		"another range widens the rule": {spec: web(port(81, TCP, 20000)), groups: []group{{ID: "a", Rules: open("r", tcp, 30000, 40000)}},
			want: "a: add tcp 20000-40000 from sg-shared, remove tcp 30000-40000 from sg-shared"},
		"a wide rule is never narrowed": {spec: web(), groups: []group{{ID: "a", Rules: open("r", tcp, 20000, 40000)}}},
	} {
		t.Run(name, func(t *testing.T) {
			survey := &nodesg.Survey{Groups: securitygroup.Groups{"sg-shared": {ID: "sg-shared", Name: "shared", Tags: prod.Tags("")}}}
			var ids []string
			for _, g := range tc.groups {
				survey.Groups[g.ID], ids = &g, append(ids, g.ID)
			}
			run := reconcile.Engine{Drift: drift.NewGuard(nil), DryRun: true}.Begin(&reconcile.History{})
			rules := nodesg.New(nodesg.Config{Cluster: prod, SharedName: "shared", Latest: func() *nodesg.Survey { return survey }})
			rules.Open(t.Context(), run, "web", tc.spec.nodePorts(), nodesg.Nodes{Instances: []lbsync.Instance{{Node: "n", SecurityGroups: [][]string{ids}}}})
			var got []string
			for _, c := range run.Changes {
				got = append(got, strings.TrimPrefix(c.Resource, "security group ")+": "+c.Detail)
			}
			if diff := cmp.Diff(tc.want, strings.Join(got, "\n")); diff != "" {
				t.Error(diff)
			}
			if (len(run.Warnings) > 0) != tc.warning {
				t.Errorf("warnings: %v", run.Warnings)
			}
		})
	}
}
