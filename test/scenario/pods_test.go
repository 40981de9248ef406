package scenario

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// The pod is on its host's network, where the bed's kube-proxy answers for it.
func TestAGatedPodTargetUnderTheChartsRoles(t *testing.T) {
	t.Parallel()
	const port = 10256
	b := bed.New(t, bed.Options{})
	a := b.AddNode("a")
	addr, pods := a.IPv4().String(), b.Kube.CoreV1().Pods(bed.Namespace)
	pod, err := pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"app": "shop"}},
		Spec: corev1.PodSpec{
			NodeName: a.Name, HostNetwork: true, Containers: []corev1.Container{{Name: "shop", Image: "shop"}},
			ReadinessGates: []corev1.PodReadinessGate{{ConditionType: keys.TargetHealthyGate}},
		},
	}, metav1.CreateOptions{})
	b.Must(err)
	pod.Status.PodIP, pod.Status.Conditions = addr, []corev1.PodCondition{{Type: corev1.ContainersReady, Status: corev1.ConditionTrue}}
	_, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	b.Must(err)
	_, err = b.Kube.DiscoveryV1().EndpointSlices(bed.Namespace).Create(t.Context(), &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: "shop", Labels: map[string]string{discoveryv1.LabelServiceName: "shop"}},
		AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(port))}},
		Endpoints: []discoveryv1.Endpoint{{Addresses: []string{addr}, NodeName: &a.Name, Conditions: discoveryv1.EndpointConditions{Ready: new(false)}}},
	}, metav1.CreateOptions{})
	b.Must(err)

	b.CreateService(bed.Service("shop", bed.Annotations{keys.TargetType: "pod-ip"}, bed.Provisioned, bed.IPv4Only))
	b.Eventually("the gate is open, and the kubelet's condition stays", func() error {
		pod, err := pods.Get(t.Context(), "shop", metav1.GetOptions{})
		b.Must(err)
		reasons := map[corev1.PodConditionType]string{}
		for _, c := range pod.Status.Conditions {
			reasons[c.Type] = string(c.Status) + c.Reason
		}
		return bed.Equal(reasons, map[corev1.PodConditionType]string{corev1.ContainersReady: "True", keys.TargetHealthyGate: "TrueTargetsReady"})
	})
	operate(b, 0, "wait shop")
	operate(b, 0, "status shop", "clients can be served", "pod targets on port 10256: 1 healthy")
	operate(b, 0, "status", "80:pods")

	a.Agent.Stop()
	b.Must(pods.Delete(t.Context(), "shop", metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
	operate(b, 0, "plan", "targets of "+b.AWS.TargetGroups()[0].Name, addr+":10256")
}
