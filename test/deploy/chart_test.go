//go:build linux

package deploy

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func render(t *testing.T, values ...string) string {
	t.Helper()
	return run(t, "", "helm", slices.Concat([]string{"template", "node-agent", chart, "--namespace=kube-system"}, values)...)
}

func TestVariantsPassLintAndDryRun(t *testing.T) {
	run(t, "", "kubectl", "apply", "--filename=testdata/crds.yaml")
	run(t, "", "kubectl", "wait", "--filename=testdata/crds.yaml", "--for=condition=Established")

	for name, values := range map[string][]string{
		"single":            {"--set=nodeAddresses=manage"},
		"split":             {"--set=nodeAddresses=manage,leader.split=true"},
		"everything split":  {"--values=testdata/everything.yaml"},
		"everything single": {"--values=testdata/everything.yaml", "--set=leader.split=false,admissionPolicy.enabled=true"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "", "helm", slices.Concat([]string{"lint", "--strict", chart}, values)...)
			run(t, render(t, values...), "kubectl", "apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-")
		})
	}
}

func TestRenderedManifestsApply(t *testing.T) {
	for _, dir := range []string{root + "/deploy/daemonset", root + "/deploy/split"} {
		run(t, "", "kubectl", "apply", "--warnings-as-errors", "--kustomize", dir)
		run(t, "", "kubectl", "get", "--namespace=kube-system", "daemonset/node-agent")
		run(t, "", "kubectl", "delete", "--kustomize", dir)
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	for values, want := range map[string]string{
		"clusterName=prod":                                                "'/nodeAddresses': value must be one of 'manage', 'observe'",
		"nodeAddresses=manage,leader.splitt=true":                         "'splitt' not allowed",
		"nodeAddresses=manage,sourceDestCheck=false":                      "/sourceDestCheck",
		"nodeAddresses=manage,apiServer.host=https://api.example.com":     "/apiServer/host",
		"nodeAddresses=manage,apiServer.host=10.0.0.1:6443":               "/apiServer/host",
		"nodeAddresses=manage,loadBalancers.peersOff={alb}":               "/loadBalancers/peersOff",
		"nodeAddresses=manage,node.port=80":                               "/node/port",
		"nodeAddresses=manage,leader.split=true,leader.port=10270":        "leader.port and node.port are both 10270",
		"nodeAddresses=manage,leader.split=true,leader.hostNetwork=false": "set region",
	} {
		if _, stderr, err := try(t, "", "helm", "template", chart, "--set", values); err == nil || !strings.Contains(stderr, want) {
			t.Errorf("--set %s: got %v, %q; want an error with %q", values, err, stderr, want)
		}
	}
}

func TestValuesBecomeFlags(t *testing.T) {
	node := []string{"run", "--listen-address=:20270", "--node-addresses=observe", "--source-dest-check=unchanged", "--node-ip=::"}
	leader := []string{"--cluster-name=prod: #1", "--claim-unclassed", "--default-scheme=internet-facing",
		"--default-tags=cost centre=0042", "--default-tags=team=network",
		"--default-annotations=service.beta.kubernetes.io/aws-load-balancer-attributes=a.b=1,c.d=2", "--peers-off=ccm,lbc", "--global-accelerator",
		"--complete-lifecycle-hook=drain", "--lifecycle-hook-timeout=1h"}
	extra := []string{"--resync-period=2m"}

	for _, test := range []struct {
		template, split string
		want            []string
	}{
		{"daemonset", "true", slices.Concat(node, []string{"--roles=node"}, extra)},
		{"leader", "true", slices.Concat([]string{"run", "--listen-address=:20271", "--roles=leader"}, leader, extra)},
		{"daemonset", "false", slices.Concat(node, []string{"--leader-node-selector=node-role.kubernetes.io/control-plane=,pool=system"}, leader, extra)},
	} {
		var workload struct {
			Spec struct{ Template corev1.PodTemplateSpec }
		}
		manifest := render(t, "--values=testdata/everything.yaml", "--set=leader.split="+test.split, "--show-only=templates/"+test.template+".yaml")
		for document := range strings.SplitSeq(manifest, "\n---\n") {
			if err := yaml.Unmarshal([]byte(document), &workload); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(test.want, workload.Spec.Template.Spec.Containers[0].Args); diff != "" {
			t.Errorf("%s with split=%s (-want +got):\n%s", test.template, test.split, diff)
		}
	}
}
