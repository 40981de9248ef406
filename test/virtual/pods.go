package virtual

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/retry"

	"github.com/dualstack-agent/node-agent/internal/wake"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

const (
	// PodPort is the number of a new pod's port "http".
	PodPort = 8080
	// EndpointLag is how long an EndpointSlice takes to follow its pods.
	EndpointLag = 10 * time.Millisecond

	// graceFinalizer stands for the grace period, which the fake lacks.
	graceFinalizer  = "example.com/grace-period"
	sliceController = "endpointslice-controller.k8s.io"
)

// Pods plays the kubelets, a CNI that takes addresses from delegated prefixes, and the EndpointSlice controller.
type Pods struct {
	cluster *Cluster
	// last holds the address that was last given out, by instance and family.
	last map[string]netip.Prefix
}

// RunPods keeps the EndpointSlices of the Services that have a selector, until the test ends.
func (c *Cluster) RunPods() *Pods {
	p, changed := &Pods{cluster: c, last: map[string]netip.Prefix{}}, wake.NewSignal()
	for _, resource := range []string{"pods", "services"} {
		w, err := c.store.Watch(v1.SchemeGroupVersion.WithResource(resource), metav1.NamespaceAll)
		c.must(err)
		context.AfterFunc(c.ctx, w.Stop)
		go func() {
			for range w.ResultChan() {
				changed.Kick()
			}
		}()
	}
	go func() {
		for changed.Wait(c.ctx, time.Time{}) && wake.After(c.ctx, EndpointLag) {
			if err := p.publish(); err != nil { // A restore of etcd has come between.
				changed.Kick()
			}
		}
	}()
	return p
}

// Selecting has a Service send its ports to [PodPort] of the pods of app.
func Selecting(app string) func(*v1.Service) {
	return func(s *v1.Service) {
		s.Spec.Selector = map[string]string{"app": app}
		for i := range s.Spec.Ports {
			s.Spec.Ports[i].TargetPort = intstr.FromInt32(PodPort)
		}
	}
}

// Started makes a pod's containers ready.
func Started(pod *v1.Pod) { setContainersReady(pod, v1.ConditionTrue) }

// Starting makes them not ready.
func Starting(pod *v1.Pod) { setContainersReady(pod, v1.ConditionFalse) }

func setContainersReady(pod *v1.Pod, status v1.ConditionStatus) {
	others := slices.DeleteFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == v1.ContainersReady })
	pod.Status.Conditions = slices.Insert(others, 0, v1.PodCondition{Type: v1.ContainersReady, Status: status})
}

// Terminating marks a pod as being deleted.
func Terminating(pod *v1.Pod) {
	pod.DeletionTimestamp = cmp.Or(pod.DeletionTimestamp, new(metav1.Now()))
}

// Gated adds a readiness gate.
func Gated(gate string) func(*v1.Pod) {
	return func(pod *v1.Pod) {
		pod.Spec.ReadinessGates = append(pod.Spec.ReadinessGates, v1.PodReadinessGate{ConditionType: v1.PodConditionType(gate)})
	}
}

// At gives a pod these addresses.
func At(addrs ...netip.Addr) func(*v1.Pod) {
	return func(pod *v1.Pod) {
		pod.Status.PodIP, pod.Status.PodIPs = addrs[0].String(), nil
		for _, addr := range addrs {
			pod.Status.PodIPs = append(pod.Status.PodIPs, v1.PodIP{IP: addr.String()})
		}
	}
}

// IsReady works out a pod's condition Ready as the kubelet does.
func IsReady(pod *v1.Pod) bool {
	lacks := func(gate v1.PodReadinessGate) bool {
		return !slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == gate.ConditionType && c.Status == v1.ConditionTrue })
	}
	return !lacks(v1.PodReadinessGate{ConditionType: v1.ContainersReady}) && !slices.ContainsFunc(pod.Spec.ReadinessGates, lacks)
}

// Add runs a dual-stack pod of app whose containers are ready, as changed, and returns its addresses.
func (p *Pods) Add(name, app, node string, changes ...func(*v1.Pod)) (addrs []netip.Addr) {
	p.cluster.T.Helper()
	pod := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name, Labels: map[string]string{"app": app}, Finalizers: []string{graceFinalizer}},
		Spec:       v1.PodSpec{NodeName: node, Containers: []v1.Container{{Ports: []v1.ContainerPort{{Name: "http", ContainerPort: PodPort}}}}},
	}
	Started(pod)
	for _, change := range changes {
		change(pod)
	}
	if pod.Status.PodIP == "" {
		At(p.allocate(node, awssim.IPv4), p.allocate(node, awssim.IPv6))(pod)
	}
	_, err := p.cluster.Kube.CoreV1().Pods(pod.Namespace).Create(p.cluster.ctx, pod, metav1.CreateOptions{})
	p.cluster.must(err)
	for _, ip := range pod.Status.PodIPs {
		addrs = append(addrs, netip.MustParseAddr(ip.IP))
	}
	return addrs
}

func (p *Pods) allocate(node string, family awssim.Family) netip.Addr {
	instance := p.cluster.Instance(node).ID
	key := instance + string(family)
	last := p.last[key]
	if !last.Contains(last.Addr().Next()) {
		last = p.cluster.AWS.AssignPrefix(instance, family)
	}
	p.last[key] = netip.PrefixFrom(last.Addr().Next(), last.Bits())
	return p.last[key].Addr()
}

// Get returns a pod of [Namespace].
func (p *Pods) Get(name string) *v1.Pod {
	p.cluster.T.Helper()
	pod, err := p.cluster.Kube.CoreV1().Pods(Namespace).Get(p.cluster.ctx, name, metav1.GetOptions{})
	p.cluster.must(err)
	return pod
}

// Update changes a pod.
func (p *Pods) Update(name string, change func(*v1.Pod)) {
	p.cluster.T.Helper()
	p.cluster.must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod := p.Get(name)
		change(pod)
		_, err := p.cluster.Kube.CoreV1().Pods(Namespace).Update(p.cluster.ctx, pod, metav1.UpdateOptions{})
		return err
	}))
}

// Remove ends a pod at once.
func (p *Pods) Remove(name string) {
	p.cluster.T.Helper()
	p.Update(name, func(pod *v1.Pod) { Terminating(pod); pod.Finalizers = nil })
}

func (p *Pods) publish() error {
	ctx, kube := p.cluster.ctx, p.cluster.Kube
	services, servicesErr := kube.CoreV1().Services("").List(ctx, metav1.ListOptions{})
	pods, podsErr := kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	have, slicesErr := kube.DiscoveryV1().EndpointSlices("").List(ctx, metav1.ListOptions{LabelSelector: discovery.LabelManagedBy + "=" + sliceController})
	if err := cmp.Or(servicesErr, podsErr, slicesErr); err != nil {
		return err
	}
	slices.SortFunc(pods.Items, func(a, b v1.Pod) int { return strings.Compare(a.Name, b.Name) })
	want := map[string]*discovery.EndpointSlice{}
	for _, s := range services.Items {
		for _, pod := range pods.Items {
			if pod.Namespace == s.Namespace && len(s.Spec.Selector) > 0 && labels.SelectorFromSet(s.Spec.Selector).Matches(labels.Set(pod.Labels)) {
				addEndpoints(want, &s, &pod)
			}
		}
		for _, family := range s.Spec.IPFamilies {
			if len(s.Spec.Selector) > 0 {
				sliceIn(want, &s, family, 0, nil) // There is one even with no pod.
			}
		}
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(want)) {
		slice, err := want[name], error(nil)
		api := kube.DiscoveryV1().EndpointSlices(slice.Namespace)
		if at := slices.IndexFunc(have.Items, func(old discovery.EndpointSlice) bool { return old.Name == name }); at < 0 {
			_, err = api.Create(ctx, slice, metav1.CreateOptions{})
		} else if !reflect.DeepEqual(slice.Endpoints, have.Items[at].Endpoints) {
			_, err = api.Update(ctx, slice, metav1.UpdateOptions{})
		}
		errs = append(errs, err)
	}
	for _, old := range have.Items {
		if want[old.Name] == nil {
			errs = append(errs, kube.DiscoveryV1().EndpointSlices(old.Namespace).Delete(ctx, old.Name, metav1.DeleteOptions{}))
		}
	}
	return cmp.Or(errs...)
}

// addEndpoints puts a pod into the slice for each family and its set of ports.
func addEndpoints(byName map[string]*discovery.EndpointSlice, s *v1.Service, pod *v1.Pod) {
	var ports []discovery.EndpointPort
	hash := fnv.New32a()
	for _, port := range s.Spec.Ports {
		number, named := cmp.Or(port.TargetPort.IntVal, port.Port), pod.Spec.Containers[0].Ports
		if port.TargetPort.Type == intstr.String {
			at := slices.IndexFunc(named, func(p v1.ContainerPort) bool { return p.Name == port.TargetPort.StrVal })
			if at < 0 {
				continue
			}
			number = named[at].ContainerPort
		}
		ports = append(ports, discovery.EndpointPort{Name: &port.Name, Protocol: &port.Protocol, Port: &number})
		fmt.Fprint(hash, port.Name, port.Protocol, number)
	}
	for _, ip := range pod.Status.PodIPs {
		family := v1.IPv4Protocol
		if netip.MustParseAddr(ip.IP).Is6() {
			family = v1.IPv6Protocol
		}
		if !slices.Contains(s.Spec.IPFamilies, family) {
			continue
		}
		slice, terminating := sliceIn(byName, s, family, hash.Sum32(), ports), pod.DeletionTimestamp != nil
		slice.Endpoints = append(slice.Endpoints, discovery.Endpoint{
			Addresses: []string{ip.IP}, NodeName: &pod.Spec.NodeName, TargetRef: &v1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name},
			Conditions: discovery.EndpointConditions{Ready: new(IsReady(pod) && !terminating), Terminating: &terminating},
		})
	}
}

func sliceIn(byName map[string]*discovery.EndpointSlice, s *v1.Service, family v1.IPFamily, hash uint32, ports []discovery.EndpointPort) *discovery.EndpointSlice {
	name := fmt.Sprint(s.Namespace, "-", s.Name, "-", family, "-", hash)
	byName[name] = cmp.Or(byName[name], &discovery.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.Namespace, Name: name, Labels: map[string]string{discovery.LabelServiceName: s.Name, discovery.LabelManagedBy: sliceController},
		},
		AddressType: discovery.AddressType(family), Ports: ports,
	})
	return byName[name]
}
