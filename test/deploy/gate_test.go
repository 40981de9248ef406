//go:build linux

package deploy

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

const gatePolicy = "nodeAddresses=manage,readinessGatePolicy.enabled=true"

func TestGatePolicyNeedsItsAPI(t *testing.T) {
	if _, stderr, err := try(t, "", "helm", "template", chart, "--set", gatePolicy); err == nil || !strings.Contains(stderr, "put the gate in the pods' templates") {
		t.Errorf("without the API: got %v, %q", err, stderr)
	}
	const api = "--api-versions=admissionregistration.k8s.io/"
	manifest := render(t, "--set", gatePolicy, api+"v1beta1/MutatingAdmissionPolicy", api+"v1/MutatingAdmissionPolicy", "--show-only=templates/policy-readiness-gate.yaml")
	if strings.Count(manifest, "apiVersion: admissionregistration.k8s.io/v1\n") != 2 {
		t.Errorf("v1 was not preferred:\n%s", manifest)
	}
}

func TestGatePolicy(t *testing.T) {
	type labels = map[string]string
	addService := func(namespace, name string, selector labels, ours bool) {
		services := cluster.Client.CoreV1().Services(namespace)
		s, err := services.Create(t.Context(), &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{Selector: selector, Ports: []corev1.ServicePort{{Port: 80}}},
		}, metav1.CreateOptions{})
		if err == nil && ours {
			s.Status.Conditions = []metav1.Condition{{Type: keys.TargetsSynced, Status: metav1.ConditionFalse, Reason: "NoMembers", LastTransitionTime: metav1.Now()}}
			_, err = services.UpdateStatus(t.Context(), s, metav1.UpdateOptions{})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, namespace := range []string{"shop", "no-services", "left-out"} {
		run(t, "", "kubectl", "create", "namespace", namespace)
	}
	addService("left-out", "web", labels{"app": "web"}, true)
	addService("shop", "by-hand", nil, true)
	addService("shop", "cache", labels{"app": "cache"}, false)
	addService("shop", "web", labels{"app": "web"}, true)
	addService("shop", "web-again", labels{"app": "web"}, true)
	addService("shop", "api", labels{"app": "api", "track": ""}, true)

	run(t, "readinessGatePolicy: {namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [left-out]}]}}",
		"helm", "install", "node-agent", chart, "--create-namespace", "--namespace=gates", "--set", gatePolicy, "--values=-")
	defer run(t, "", "helm", "uninstall", "node-agent", "--namespace=gates")

	ours, other := corev1.PodReadinessGate{ConditionType: "dualstack-agent.io/target-healthy"}, corev1.PodReadinessGate{ConditionType: "example.com/warm"}
	type gates = []corev1.PodReadinessGate
	// A new policy takes a moment to apply, so the pods that get the gate come first.
	deadline := time.Now().Add(time.Minute)
	for _, test := range []struct {
		name, namespace string
		labels          labels
		has, want       gates
	}{
		{"two Services select it", "shop", labels{"app": "web", "version": "2"}, nil, gates{ours}},
		{"it has another gate", "shop", labels{"app": "api", "track": ""}, gates{other}, gates{other, ours}},
		{"it has the gate", "shop", labels{"app": "web"}, gates{ours, other}, gates{ours, other}},
		{"it opts out", "shop", labels{"app": "web", keys.Prefix + "readiness-gate": "False"}, nil, nil},
		{"it lacks a label whose value is empty", "shop", labels{"app": "api"}, nil, nil},
		{"it has no labels", "shop", nil, nil, nil},
		{"its Service is not the agent's", "shop", labels{"app": "cache"}, nil, nil},
		{"its namespace has no Service", "no-services", labels{"app": "web"}, nil, nil},
		{"its namespace is not selected", "left-out", labels{"app": "web"}, nil, nil},
	} {
		for ; ; time.Sleep(100 * time.Millisecond) {
			pod, err := cluster.Client.CoreV1().Pods(test.namespace).Create(t.Context(), &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: "pod", Labels: test.labels},
				Spec:       corev1.PodSpec{ReadinessGates: test.has, Containers: []corev1.Container{{Name: "web", Image: "web"}}},
			}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			if err == nil && slices.Equal(pod.Spec.ReadinessGates, test.want) {
				break
			}
			if time.Now().After(deadline) {
				t.Fatalf("%s: got %v, %v; want %v", test.name, pod.Spec.ReadinessGates, err, test.want)
			}
		}
	}
}
