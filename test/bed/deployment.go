package bed

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// Deployment is one of the shipped ways to deploy: a folder of deploy/, or a [Chart].
type Deployment string

// The shipped deployments.
const (
	DaemonSet Deployment = "daemonset"
	Split     Deployment = "split"
)

// Chart is the chart with values as for `helm --set`. It needs helm.
func Chart(values string) Deployment { return Deployment("--set=" + values) }

// AgentNamespace is where the shipped manifests put the agent.
const AgentNamespace = metav1.NamespaceSystem

func (d Deployment) manifests() ([]byte, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(string(d), "--set=") {
		helm := exec.Command("helm", "template", filepath.Join(root, "deploy", "chart"), "--namespace="+AgentNamespace, string(d))
		helm.Stderr = os.Stderr
		return helm.Output()
	}
	dir := filepath.Join(root, "deploy", string(d))
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files [][]byte
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".yaml" || entry.Name() == "kustomization.yaml" {
			continue
		}
		file, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return bytes.Join(files, []byte("\n---\n")), nil
}

func (b *Bed) daemonSet() *appsv1.DaemonSet {
	set, err := b.Kube.AppsV1().DaemonSets(AgentNamespace).Get(b.T.Context(), keys.Component, metav1.GetOptions{})
	b.Must(err)
	return set
}

func (b *Bed) leaderDeployment() *appsv1.Deployment {
	deployment, err := b.Kube.AppsV1().Deployments(AgentNamespace).Get(b.T.Context(), keys.Component+"-leader", metav1.GetOptions{})
	b.Must(err)
	return deployment
}

// createPod does what a workload's controller and the scheduler would.
func (b *Bed) createPod(workload string, template corev1.PodTemplateSpec, node string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.GenerateName, pod.Spec.NodeName = workload+"-", node
	pod, err := b.Kube.CoreV1().Pods(AgentNamespace).Create(b.T.Context(), pod, metav1.CreateOptions{})
	b.Must(err)
	return pod
}

// environment is what the kubelet would give the pod's container.
func environment(pod *corev1.Pod) ([]string, error) {
	fields := map[string]string{"spec.nodeName": pod.Spec.NodeName, "metadata.namespace": pod.Namespace, "metadata.name": pod.Name}
	var env []string
	for _, variable := range pod.Spec.Containers[0].Env {
		if from := variable.ValueFrom; from != nil {
			if from.FieldRef == nil || fields[from.FieldRef.FieldPath] == "" {
				return nil, fmt.Errorf("the bed cannot fill in %s from %v", variable.Name, from)
			}
			variable.Value = fields[from.FieldRef.FieldPath]
		}
		env = append(env, variable.Name+"="+variable.Value)
	}
	return env, nil
}

// awaitPolicy waits until the admission policy, which the API server loads in
// the background, refuses what the agent has no business doing.
func (b *Bed) awaitPolicy(token, node string) {
	config := rest.AnonymousClientConfig(b.server.Config)
	config.BearerToken = token
	client, err := kubernetes.NewForConfig(config)
	b.Must(err)
	// A patch of a Node that is not registered yet would never reach admission.
	nodes := b.Kube.CoreV1().Nodes()
	if _, err := nodes.Get(b.T.Context(), node, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		_, err := nodes.Create(b.T.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, metav1.CreateOptions{})
		b.Must(err)
		defer func() { b.Must(nodes.Delete(b.T.Context(), node, metav1.DeleteOptions{})) }()
	}
	b.Eventually("the admission policy is in force", func() error {
		_, err := client.CoreV1().Nodes().Patch(b.T.Context(), node, types.MergePatchType,
			[]byte(`{"metadata":{"labels":{"not-the-agents":"label"}}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil {
			return errors.New("the agent may set any label on its Node")
		}
		return Contains(err.Error(), "ValidatingAdmissionPolicy")
	})
	b.server.policyInForce.Store(true)
}
