//go:build linux

package deploy

import (
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

const podNetworkValues = "--values=" + root + "/examples/pod-network/values.yaml"

func TestPodNetworkValues(t *testing.T) {
	for template, wanted := range map[string][]string{
		"daemonset": {`"--pod-cidrs=10.244.0.0/16,prefix"`},
		"leader":    {`"--pod-cidrs=10.244.0.0/16,prefix"`, `"--pod-routes=10.244.0.0/16"`, "/uninitialized", "/not-ready", "/network-unavailable", "/control-plane"},
	} {
		manifest := render(t, podNetworkValues, "--show-only=templates/"+template+".yaml")
		for _, want := range wanted {
			if !strings.Contains(manifest, want) {
				t.Errorf("%s lacks %s:\n%s", template, want, manifest)
			}
		}
	}
	for values, want := range map[string]string{
		"leader.split=false":                        "set leader.split=true",
		"leader.hostNetwork=false,region=eu-west-1": "set leader.hostNetwork=true",
		"podNetwork.routes={prefix}":                "/podNetwork/routes",
	} {
		if _, stderr, err := try(t, "", "helm", "template", chart, podNetworkValues, "--set", values); err == nil || !strings.Contains(stderr, want) {
			t.Errorf("--set %s: got %v, %q; want an error with %q", values, err, stderr, want)
		}
	}
}

func TestPodNetworkTokens(t *testing.T) {
	const (
		namespace = "pod-network"
		setRanges = `{"spec":{"podCIDR":"10.1.0.0/24","podCIDRs":["10.1.0.0/24"]}}`
		ready     = `{"type":"Ready","status":"True"}`
		unrouted  = `{"type":"NetworkUnavailable","status":"True","reason":"NoRouteCreated"}`
	)
	run(t, "", "kubectl", "create", "--filename", "testdata/pod-network.yaml")
	defer run(t, "", "kubectl", "delete", "--filename", "testdata/pod-network.yaml")
	run(t, "", "helm", "install", "node-agent", chart, "--create-namespace", "--namespace", namespace, podNetworkValues)
	defer run(t, "", "helm", "uninstall", "node-agent", "--namespace", namespace)

	configMaps := "/api/v1/namespaces/" + namespace + "/configmaps"
	requests := []request{
		patch("give its own Node a range", leader, nodes+"own", setRanges),
		patch("give another Node a range", leader, nodes+"other", setRanges),
		patch("set NetworkUnavailable", leader, nodes+"other/status", `{"status":{"conditions":[%s,%s]}}`, unrouted, ready),
		{"list the Services' ranges", leader, "GET", "/apis/networking.k8s.io/v1/servicecidrs", ""},
		{"look for kube-controller-manager", leader, "GET", "/api/v1/namespaces/kube-system/pods", ""},
		{"record ranges", leader, "POST", configMaps, `{"metadata":{"name":"` + keys.PodRangeRecords + `"}}`},
		{"record routes", leader, "POST", configMaps, `{"metadata":{"name":"` + keys.PodRouteRecords + `"}}`},

		patch("make a Node look dead", nobody, nodes+"other/status", `{"status":{"conditions":[%s]}}`, unrouted),
		patch("set a Node's addresses", nobody, nodes+"other/status", setAddresses),
		patch("accept a foreign range", nobody, nodes+"own", setAnnotation, keys.AdoptRanges),
		patch("cordon", nobody, nodes+"other", `{"spec":{"unschedulable":true}}`),
		patch("taint", nobody, nodes+"other", setTaints, shutdown),
	}
	for account, roles := range map[string]role{"node-agent": annotator | provider, "node-agent-leader": leader} {
		t.Run(account, func(t *testing.T) { checkToken(t, podToken(t, namespace, account), roles, requests) })
	}

	config := rest.CopyConfig(cluster.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: "system:node:own", Groups: []string{"system:nodes", "system:masters"}}
	kubelet := kubernetes.NewForConfigOrDie(config)
	for _, r := range []request{
		patch("set a range", nobody, nodes+"own", setRanges),
		patch("set the older field", nobody, nodes+"own", `{"spec":{"podCIDR":"10.1.0.0/24"}}`),
	} {
		err := r.send(t.Context(), kubelet)
		for deadline := time.Now().Add(time.Minute); err == nil && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
			err = r.send(t.Context(), kubelet)
		}
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "a kubelet may not") {
			t.Errorf("as a kubelet, %s: got %v", r.name, err)
		}
	}
	if err := patch("label", nobody, nodes+"own", setLabel, "pool").send(t.Context(), kubelet); err != nil {
		t.Errorf("as a kubelet, set a label: %v", err)
	}

	config.Impersonate.UserName = "system:node:joining"
	kubelet = kubernetes.NewForConfigOrDie(config)
	for spec, refused := range map[string]bool{`{}`: false, `{"podCIDR":"10.1.0.0/24"}`: true} {
		err := request{method: "POST", path: nodes, body: `{"metadata":{"name":"joining"},"spec":` + spec + `}`}.send(t.Context(), kubelet)
		if (err != nil) != refused || apierrors.IsForbidden(err) != refused {
			t.Errorf("as a kubelet, register with the spec %s: got %v", spec, err)
		}
	}
}
