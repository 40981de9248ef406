//go:build linux

package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// TestTokens installs the chart in each way, and makes every request with the token of every kind of pod.
func TestTokens(t *testing.T) {
	run(t, "", "kubectl", "apply", "--filename=testdata/crds.yaml")
	run(t, "", "kubectl", "wait", "--filename=testdata/crds.yaml", "--for=condition=Established")
	run(t, "", "kubectl", "create", "--filename", "testdata/objects.yaml")
	run(t, "", "kubectl", "patch", "pod", "gated", "--subresource=status", "--type=merge", "--patch", fmt.Sprintf(setConditions, gatedPodConditions))

	for _, install := range []struct {
		namespace, values string
		accounts          map[string]role
	}{
		{"single", "nodeAddresses=manage", map[string]role{"node-agent": annotator | provider | leader}},
		{"single-observe", "nodeAddresses=observe", map[string]role{"node-agent": annotator | leader}},
		{"split", "nodeAddresses=manage,leader.split=true", map[string]role{"node-agent": annotator | provider, "node-agent-leader": leader}},
		{"split-observe", "nodeAddresses=observe,leader.split=true", map[string]role{"node-agent": annotator, "node-agent-leader": leader}},
	} {
		t.Run(install.namespace, func(t *testing.T) {
			run(t, "", "helm", "install", "node-agent", chart, "--create-namespace", "--namespace", install.namespace, "--set", install.values)
			defer run(t, "", "helm", "uninstall", "node-agent", "--namespace", install.namespace)

			requests := slices.Concat(ownNodeRequests(), otherNodeRequests(), serviceRequests(), podRequests(), adoptionRequests(t),
				namespaceRequests(install.namespace), eventRequests())
			for account, roles := range install.accounts {
				t.Run(account, func(t *testing.T) {
					checkToken(t, podToken(t, install.namespace, account), roles, requests)
				})
			}
			t.Run("unbound", func(t *testing.T) {
				token := run(t, "", "kubectl", "create", "token", "node-agent", "--namespace", install.namespace)
				checkToken(t, strings.TrimSpace(token), install.accounts["node-agent"]&leader, requests)
			})
		})
	}
}

// checkToken checks that the token can make the requests of its roles and no other.
func checkToken(t *testing.T, token string, roles role, requests []request) {
	config := rest.CopyConfig(cluster.Config)
	config.BearerToken = token
	client := kubernetes.NewForConfigOrDie(config)

	// New roles and policies take a moment to apply. Refusals come first: once they
	// hold, the policies are in force for the requests that must pass.
	deadline := time.Now().Add(time.Minute)
	settle := func(r request, wanted func(error) bool) error {
		for {
			if err := r.send(t.Context(), client); wanted(err) || time.Now().After(deadline) {
				return err
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	succeeded := func(err error) bool { return err == nil }
	if err := settle(request{method: "GET", path: nodes}, succeeded); err != nil {
		t.Fatalf("list Nodes: %v", err)
	}
	for _, r := range requests {
		if r.roles&roles != 0 {
			continue
		}
		// A policy that fails to evaluate also refuses, but as Invalid.
		if err := settle(r, apierrors.IsForbidden); !apierrors.IsForbidden(err) {
			t.Errorf("%s: got %v, want Forbidden", r.name, err)
		}
	}
	for _, r := range requests {
		if r.roles&roles == 0 {
			continue
		}
		if err := settle(r, succeeded); err != nil {
			t.Errorf("%s: %v", r.name, err)
		}
	}
}

// send makes the request as a dry run, which passes through authorization and admission.
func (r request) send(ctx context.Context, client kubernetes.Interface) error {
	call := client.CoreV1().RESTClient().Verb(r.method).AbsPath(r.path).Body([]byte(r.body))
	switch r.method {
	case "GET":
		return call.Do(ctx).Error()
	case "PATCH":
		call.SetHeader("Content-Type", string(types.MergePatchType))
	default:
		call.SetHeader("Content-Type", "application/json")
	}
	return call.Param("dryRun", metav1.DryRunAll).Do(ctx).Error()
}

// podToken returns the token of a pod on the Node "own".
func podToken(t *testing.T, namespace, account string) string {
	pod, err := cluster.Client.CoreV1().Pods(namespace).Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: account},
		Spec: corev1.PodSpec{
			NodeName:           "own",
			ServiceAccountName: account,
			Containers:         []corev1.Container{{Name: "agent", Image: "agent"}},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	token, err := cluster.PodToken(t.Context(), pod)
	if err != nil {
		t.Fatal(err)
	}
	return token
}
