package peers

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/retry"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// This file stands in for the Amazon VPC CNI, the kubelet and the EndpointSlice controller.

// PodPort is the number of a container's port that a Service calls by name.
const PodPort = 8080

// Pod is a running pod whose containers are ready.
type Pod struct {
	Name string `json:"name"`
	// Node counts among the site's nodes, from 0.
	Node      int          `json:"node"`
	Addresses []netip.Addr `json:"addresses"`
	// Gates are its readiness gates, each with its condition unless that has no status yet.
	Gates []corev1.PodCondition `json:"gates,omitempty"`
}

// NewPod returns a pod on a node. Its addresses follow from the number, which is below 4,096 and no other pod's.
func (s *Site) NewPod(name string, node, number int) Pod {
	subnet := s.vpc.Private[node]
	ipv4, ipv6 := subnet.IPv4.Addr().As4(), subnet.IPv6.Addr().As16()
	ipv4[2], ipv4[3] = ipv4[2]+32+byte(number>>8), byte(number)
	ipv6[13], ipv6[14], ipv6[15] = 1, byte(number>>8), byte(number)
	return Pod{Name: name, Node: node, Addresses: []netip.Addr{netip.AddrFrom4(ipv4), netip.AddrFrom16(ipv6)}}
}

// AddPod starts a pod of a Service, with its addresses on its node's ENI. [Site.SyncPods] then makes it an endpoint.
func (s *Site) AddPod(service *corev1.Service, p Pod) {
	s.t.Helper()
	s.aws.UpdateInstance(s.ids[fmt.Sprint("instance/", p.Node)], func(i *awssim.Instance) {
		i.ENIs[0].IPv4, i.ENIs[0].IPv6 = append(i.ENIs[0].IPv4, p.Addresses[0]), append(i.ENIs[0].IPv6, p.Addresses[1])
	})
	pod := PodObject(service, p.Name, s.nodes[p.Node], p.Addresses...)
	for _, gate := range p.Gates {
		pod.Spec.ReadinessGates = append(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: gate.Type})
		if gate.Status != "" {
			pod.Status.Conditions = append(pod.Status.Conditions, gate)
		}
	}
	pods := s.kube.CoreV1().Pods(Namespace)
	created, err := pods.Create(s.t.Context(), pod, metav1.CreateOptions{})
	s.must(err)
	created.Status = pod.Status
	_, err = pods.UpdateStatus(s.t.Context(), created, metav1.UpdateOptions{})
	s.must(err)
}

// PodObject returns a running pod of a Service, whose containers are ready. It has no Ready condition yet.
func PodObject(service *corev1.Service, name, node string, addresses ...netip.Addr) *corev1.Pod {
	container := corev1.Container{Name: "app", Image: "app"}
	for _, port := range service.Spec.Ports {
		if port.TargetPort.Type == intstr.String {
			container.Ports = append(container.Ports, corev1.ContainerPort{Name: port.TargetPort.StrVal, ContainerPort: PodPort, Protocol: port.Protocol})
		}
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Name: name, Labels: service.Spec.Selector},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{container}},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.ContainersReady, Status: corev1.ConditionTrue}}},
	}
	// The first address is of the cluster's first family, which the Service's is taken to be.
	addresses = slices.Clone(addresses)
	if service.Spec.IPFamilies[0] == corev1.IPv6Protocol {
		slices.Reverse(addresses)
	}
	for _, addr := range addresses {
		pod.Status.PodIPs = append(pod.Status.PodIPs, corev1.PodIP{IP: addr.String()})
	}
	pod.Status.PodIP = addresses[0].String()
	return pod
}

func (s *Site) podsOf(service *corev1.Service) []corev1.Pod {
	s.t.Helper()
	list, err := s.kube.CoreV1().Pods(Namespace).List(s.t.Context(), metav1.ListOptions{LabelSelector: labels.FormatLabels(service.Spec.Selector)})
	s.must(err)
	slices.SortFunc(list.Items, func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return list.Items
}

// SyncPods makes those of a Service's pods Ready whose gates are open, and writes its EndpointSlices. It returns the other pods' names.
func (s *Site) SyncPods(service *corev1.Service) (waiting []string) {
	s.t.Helper()
	var pods []corev1.Pod
	s.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		pods, waiting = s.podsOf(service), nil
		for n := range pods {
			pod := &pods[n]
			if slices.ContainsFunc(pod.Spec.ReadinessGates, func(g corev1.PodReadinessGate) bool { return !IsTrue(pod, g.ConditionType) }) {
				waiting = append(waiting, pod.Name)
			} else if !IsTrue(pod, corev1.PodReady) {
				pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
				if _, err := s.kube.CoreV1().Pods(Namespace).UpdateStatus(s.t.Context(), pod, metav1.UpdateOptions{}); err != nil {
					return err
				}
			}
		}
		return nil
	}))
	api := s.kube.DiscoveryV1().EndpointSlices(Namespace)
	for _, slice := range EndpointSlices(service, pods) {
		_, err := api.Update(s.t.Context(), slice, metav1.UpdateOptions{})
		if apierrors.IsNotFound(err) {
			_, err = api.Create(s.t.Context(), slice, metav1.CreateOptions{})
		}
		s.must(err)
	}
	return waiting
}

// IsTrue reports whether a pod has a condition with the status True.
func IsTrue(pod *corev1.Pod, condition corev1.PodConditionType) bool {
	return conditionOf(pod, condition).Status == corev1.ConditionTrue
}

func conditionOf(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{Type: kind}
}

// EndpointSlices lists pods in a slice for each of a Service's families. The first has the Service's name.
func EndpointSlices(service *corev1.Service, pods []corev1.Pod) (all []*discoveryv1.EndpointSlice) {
	for n, family := range service.Spec.IPFamilies {
		slice := &discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: service.Namespace, Name: service.Name + []string{"", "-second"}[n], Labels: map[string]string{discoveryv1.LabelServiceName: service.Name},
			},
			AddressType: discoveryv1.AddressType(family),
		}
		for _, port := range service.Spec.Ports {
			number := port.TargetPort.IntVal
			if port.TargetPort.Type == intstr.String {
				number = PodPort
			}
			slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{Name: &port.Name, Port: &number, Protocol: &port.Protocol})
		}
		for _, pod := range pods {
			serving, terminating := IsTrue(&pod, corev1.PodReady), pod.DeletionTimestamp != nil
			for _, ip := range pod.Status.PodIPs {
				if netip.MustParseAddr(ip.IP).Is4() == (family == corev1.IPv4Protocol) {
					slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
						Addresses: []string{ip.IP}, NodeName: &pod.Spec.NodeName,
						TargetRef:  &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
						Conditions: discoveryv1.EndpointConditions{Ready: new(serving && !terminating), Serving: &serving, Terminating: &terminating},
					})
				}
			}
		}
		all = append(all, slice)
	}
	return all
}

func (s *Site) capturePods(service *corev1.Service) (all []Pod) {
	s.t.Helper()
	for _, pod := range s.podsOf(service) {
		p := Pod{Name: pod.Name, Node: slices.Index(s.nodes, pod.Spec.NodeName)}
		for _, ip := range pod.Status.PodIPs {
			p.Addresses = append(p.Addresses, netip.MustParseAddr(ip.IP))
		}
		slices.SortFunc(p.Addresses, netip.Addr.Compare)
		for _, gate := range pod.Spec.ReadinessGates {
			condition := conditionOf(&pod, gate.ConditionType)
			condition.LastProbeTime, condition.LastTransitionTime = metav1.Time{}, metav1.Time{}
			p.Gates = append(p.Gates, condition)
		}
		all = append(all, p)
	}
	return all
}
