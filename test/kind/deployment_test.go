//go:build e2e

package kind

import (
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// These steps are about the shipped manifests on real kubelets.

// configureAgents points the pods at the API server and at the simulator.
func (c *cluster) configureAgents() {
	settings := []string{"create", "configmap", "node-agent-env", "--namespace", bed.AgentNamespace,
		"--from-literal=KUBERNETES_SERVICE_HOST=" + c.controlPlane.name, "--from-literal=KUBERNETES_SERVICE_PORT=6443"}
	for _, variable := range awsEnvironment {
		settings = append(settings, "--from-literal="+variable)
	}
	c.kubectl(settings...)
}

func daemonSetInitializesNodes(c *cluster) {
	c.Must(bed.Equal(c.kubectl("get", "daemonsets,deployments", "--all-namespaces", "--output=name"), ""))
	c.configureAgents()
	c.kubectl("apply", "--kustomize", "../../deploy/daemonset")
	c.awaitAgents()

	for _, n := range c.workers() {
		c.Eventually(n.name+" is initialized", n.isInitialized)
	}
	for _, n := range c.nodes() {
		c.Eventually(n.name+" has its source/destination check off", func() error {
			return bed.Equal(c.AWS.Instance(n.instance.ID).ENIs[0].NoSourceDestCheck, true)
		})
	}

	// Its kubelet has no cloud provider, so the agent only annotates it.
	node := c.AwaitInitialized(c.controlPlane.name)
	c.Must(bed.Equal(node.Annotations[keys.InstanceID], c.controlPlane.instance.ID))
	c.Must(bed.Equal(node.Annotations[keys.Managed], ""))
	c.Must(bed.Contains(node.Spec.ProviderID, "kind://"))
}

func (n *node) isInitialized() error {
	node := n.cluster.GetNode(n.name)
	var internal []string
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			internal = append(internal, address.Address)
		}
	}
	pair := strings.Join(n.pair, ",")
	return errors.Join(
		bed.Equal(isUninitialized(node), false),
		bed.Equal(internal, n.pair),
		bed.Equal(node.Annotations[cloudproviderapi.AnnotationAlphaProvidedIPAddr], pair),
		bed.Equal(node.Annotations[keys.NodeIPs], pair),
		bed.Equal(node.Spec.ProviderID, n.instance.ProviderID()),
		bed.Equal(node.Labels[corev1.LabelTopologyZone], n.instance.Zone))
}

func (c *cluster) awaitAgents() {
	c.T.Helper()
	c.kubectl("rollout", "status", "--timeout=3m", "--namespace", bed.AgentNamespace, "daemonset/node-agent")
}

// hostNetworkPodsGetThePair also gives the cluster the kube-proxy and the pod network that the later steps need.
func hostNetworkPodsGetThePair(c *cluster) {
	c.controlPlane.run(`sed '/addon\/kube-proxy/d' /kind/kubeadm.conf >/kind/proxy.conf
		kubeadm init phase addon kube-proxy --config /kind/proxy.conf`)
	for _, n := range c.nodes() {
		n.connectPods()
	}
	c.kubectl("rollout", "status", "--timeout=3m", "--namespace=kube-system", "daemonset/kube-proxy")
	c.kubectl("wait", "--for=condition=Ready", "--timeout=3m", "nodes", "--all")

	for _, n := range c.nodes() {
		c.Must(bed.Equal(c.kubectl("get", "pods", "--namespace=kube-system", "--selector=k8s-app=kube-proxy",
			"--field-selector=spec.nodeName="+n.name, "--output=jsonpath={.items[*].status.podIPs[*].ip}"), strings.Join(n.pair, " ")))
	}
}

// policiesTypeCheck needs the controller manager, which a bare API server lacks.
func policiesTypeCheck(c *cluster) {
	c.Eventually("the policies have passed the type check", func() error {
		policies, err := c.Kube.AdmissionregistrationV1().ValidatingAdmissionPolicies().List(c.T.Context(), metav1.ListOptions{})
		errs := []error{err, bed.Equal(len(policies.Items), 7)}
		for _, policy := range policies.Items {
			errs = append(errs, bed.Equal(policy.Status.ObservedGeneration, policy.Generation))
			if checked := policy.Status.TypeChecking; checked != nil {
				errs = append(errs, bed.None(checked.ExpressionWarnings))
			}
		}
		return errors.Join(errs...)
	})
}
