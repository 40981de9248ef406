package bed

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// This file stands in for the kubelet and the EndpointSlice controller.

var uninitialized = corev1.Taint{Key: cloudproviderapi.TaintExternalCloudProvider, Value: "true", Effect: corev1.TaintEffectNoSchedule}

// Register creates the Node, Ready, as a kubelet with --cloud-provider=external
// does, after any edits.
func (n *Node) Register(edits ...func(*corev1.Node)) {
	n.bed.T.Helper()
	node := NodeObject(n.Name)
	for _, edit := range edits {
		edit(node)
	}
	_, err := n.bed.Kube.CoreV1().Nodes().Create(n.bed.T.Context(), node, metav1.CreateOptions{})
	n.bed.Must(err)
}

// NodeObject returns a Ready Node that waits for its cloud provider.
func NodeObject(name string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{uninitialized}},
		Status: corev1.NodeStatus{
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: name}},
			Conditions: readyCondition(true),
		},
	}
}

// Provided is an edit for a kubelet that was started with --node-ip=pair.
func Provided(pair string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, cloudproviderapi.AnnotationAlphaProvidedIPAddr, pair)
	}
}

// InitializedAs is an edit that leaves a Node as a cloud controller manager would.
func InitializedAs(instance awssim.Instance) func(*corev1.Node) {
	return func(node *corev1.Node) {
		node.Spec.ProviderID, node.Spec.Taints = instance.ProviderID(), nil
		node.Labels[corev1.LabelTopologyZone] = instance.Zone
		for _, addr := range []netip.Addr{instance.IPv4(), instance.IPv6()} {
			if addr.IsValid() {
				node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: addr.String()})
			}
		}
	}
}

// Ready is an edit that sets a Node's Ready condition.
func Ready(ready bool) func(*corev1.Node) {
	return func(node *corev1.Node) {
		others := slices.DeleteFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
		node.Status.Conditions = slices.Concat(others, readyCondition(ready))
	}
}

// Tainted is an edit that adds a NoSchedule taint.
func Tainted(key string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
}

// Labelled is an edit that sets a label.
func Labelled(key, value string) func(*corev1.Node) {
	return func(node *corev1.Node) { metav1.SetMetaDataLabel(&node.ObjectMeta, key, value) }
}

func readyCondition(ready bool) []corev1.NodeCondition {
	status := corev1.ConditionFalse
	if ready {
		status = corev1.ConditionTrue
	}
	return []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status, LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now()}}
}

// RunPods makes one ready pod on each of the nodes the only pods of a Service.
func (b *Bed) RunPods(service string, nodes ...*Node) {
	b.T.Helper()
	var endpoints []discoveryv1.Endpoint
	for _, node := range nodes {
		endpoints = append(endpoints, Endpoint(node.Name))
	}
	b.SetEndpoints(service, endpoints...)
}

// Endpoint returns a ready pod on a node.
func Endpoint(node string) discoveryv1.Endpoint {
	return discoveryv1.Endpoint{NodeName: &node, Conditions: discoveryv1.EndpointConditions{Ready: new(true), Serving: new(true), Terminating: new(false)}}
}

// SetEndpoints writes a Service's EndpointSlices, one for each of its families,
// and waits until kube-proxy has seen them. It makes up the pods' addresses.
func (b *Bed) SetEndpoints(name string, endpoints ...discoveryv1.Endpoint) {
	b.T.Helper()
	client := b.Kube.DiscoveryV1().EndpointSlices(Namespace)
	for _, family := range b.GetService(name).Spec.IPFamilies {
		slice := &discoveryv1.EndpointSlice{
			ObjectMeta:  metav1.ObjectMeta{Name: name + "-" + strings.ToLower(string(family)), Labels: map[string]string{discoveryv1.LabelServiceName: name}},
			AddressType: discoveryv1.AddressType(family),
			Endpoints:   slices.Clone(endpoints),
		}
		addr := netip.MustParseAddr(map[corev1.IPFamily]string{corev1.IPv4Protocol: "100.64.0.0", corev1.IPv6Protocol: "fd00:64::"}[family])
		for i := range slice.Endpoints {
			addr = addr.Next()
			slice.Endpoints[i].Addresses = []string{addr.String()}
		}
		written, err := client.Update(b.T.Context(), slice, metav1.UpdateOptions{})
		if apierrors.IsNotFound(err) {
			written, err = client.Create(b.T.Context(), slice, metav1.CreateOptions{})
		}
		b.Must(err)
		b.Eventually("kube-proxy has seen the pods of "+name, func() error { return Equal(b.proxy.sees(written), true) })
	}
}
