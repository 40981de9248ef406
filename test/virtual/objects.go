package virtual

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// AddNode launches an instance, in the next of three zones, and registers it
// as a Ready Node that the agent has initialised.
func (c *Cluster) AddNode(name string, changes ...func(*v1.Node)) awssim.Instance {
	c.T.Helper()
	return c.RegisterNode(name, c.VPC.AddNode(len(c.instances)), changes...)
}

// RegisterNode is [Cluster.AddNode] for an instance that exists.
func (c *Cluster) RegisterNode(name string, in awssim.Instance, changes ...func(*v1.Node)) awssim.Instance {
	c.T.Helper()
	var ips []string
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}, Spec: v1.NodeSpec{ProviderID: in.ProviderID()}}
	for _, a := range slices.Concat(in.ENIs[0].IPv4[:min(1, len(in.ENIs[0].IPv4))], in.ENIs[0].IPv6[:min(1, len(in.ENIs[0].IPv6))]) {
		ips = append(ips, a.String())
		node.Status.Addresses = append(node.Status.Addresses, v1.NodeAddress{Type: v1.NodeInternalIP, Address: a.String()})
	}
	node.Annotations = map[string]string{keys.InstanceID: in.ID, keys.NodeIPs: strings.Join(ips, ","), keys.Managed: "true"}
	Ready(node)
	for _, change := range changes {
		change(node)
	}
	c.instances[name] = in
	_, err := c.Kube.CoreV1().Nodes().Create(c.ctx, node, metav1.CreateOptions{})
	c.must(err)
	return in
}

// Instance returns the instance that a Node was last registered with.
func (c *Cluster) Instance(node string) awssim.Instance { return c.instances[node] }

// Ready makes a Node Ready.
func Ready(n *v1.Node) {
	SetCondition(n, v1.NodeCondition{Type: v1.NodeReady, Status: v1.ConditionTrue, LastHeartbeatTime: metav1.Now()})
}

// NotReady makes a Node not Ready.
func NotReady(n *v1.Node) {
	SetCondition(n, v1.NodeCondition{Type: v1.NodeReady, Status: v1.ConditionFalse, LastHeartbeatTime: metav1.Now()})
}

// SetCondition leaves a Node's other conditions as they are.
func SetCondition(n *v1.Node, c v1.NodeCondition) {
	others := slices.DeleteFunc(n.Status.Conditions, func(old v1.NodeCondition) bool { return old.Type == c.Type })
	n.Status.Conditions = append([]v1.NodeCondition{c}, others...)
}

// UpdateNode changes a Node.
func (c *Cluster) UpdateNode(name string, change func(*v1.Node)) {
	c.T.Helper()
	c.must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := c.Kube.CoreV1().Nodes().Get(c.ctx, name, metav1.GetOptions{})
		if err == nil {
			if node.Labels == nil {
				node.Labels = map[string]string{}
			}
			change(node)
			_, err = c.Kube.CoreV1().Nodes().Update(c.ctx, node, metav1.UpdateOptions{})
		}
		return err
	}))
}

// DeleteNode deletes a Node, and leaves its instance running.
func (c *Cluster) DeleteNode(name string) {
	c.T.Helper()
	c.must(c.Kube.CoreV1().Nodes().Delete(c.ctx, name, metav1.DeleteOptions{}))
}

// AddService creates a dual-stack NodePort Service with the TCP port http (80), as changed.
func (c *Cluster) AddService(name string, annotations map[string]string, changes ...func(*v1.Service)) *v1.Service {
	c.T.Helper()
	s := &v1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name, Annotations: map[string]string{}},
		Spec: v1.ServiceSpec{
			Type: v1.ServiceTypeNodePort, Ports: []v1.ServicePort{{Name: "http", Port: 80}},
			IPFamilies: []v1.IPFamily{v1.IPv4Protocol, v1.IPv6Protocol},
		},
	}
	maps.Copy(s.Annotations, annotations)
	for _, change := range changes {
		change(s)
	}
	c.allocate(s)
	s, err := c.Kube.CoreV1().Services(s.Namespace).Create(c.ctx, s, metav1.CreateOptions{})
	c.must(err)
	return s
}

// OurClass makes a Service a LoadBalancer of the agent's class.
func OurClass(s *v1.Service) {
	s.Spec.Type, s.Spec.LoadBalancerClass = v1.ServiceTypeLoadBalancer, new(keys.LoadBalancerClass)
}

// Local sets externalTrafficPolicy: Local.
func Local(s *v1.Service) { s.Spec.ExternalTrafficPolicy = v1.ServiceExternalTrafficPolicyLocal }

// allocate fills in and drops what the API server does.
func (c *Cluster) allocate(s *v1.Service) {
	next := func() int32 { c.nodePorts++; return 30000 + c.nodePorts }
	for i := range s.Spec.Ports {
		p := &s.Spec.Ports[i]
		p.Protocol = cmp.Or(p.Protocol, v1.ProtocolTCP)
		if s.Spec.Type == v1.ServiceTypeClusterIP {
			p.NodePort = 0
		} else if allocates := s.Spec.AllocateLoadBalancerNodePorts; p.NodePort == 0 && (allocates == nil || *allocates) {
			p.NodePort = next()
		}
	}
	balanced := s.Spec.Type == v1.ServiceTypeLoadBalancer
	if !balanced {
		s.Spec.LoadBalancerClass, s.Status.LoadBalancer = nil, v1.LoadBalancerStatus{}
	}
	if !balanced || s.Spec.ExternalTrafficPolicy != v1.ServiceExternalTrafficPolicyLocal {
		s.Spec.HealthCheckNodePort = 0
	} else if s.Spec.HealthCheckNodePort == 0 {
		s.Spec.HealthCheckNodePort = next()
	}
}

// Service returns a Service, or nil if it has gone. One outside [Namespace] is named "namespace/name".
func (c *Cluster) Service(name string) *v1.Service {
	c.T.Helper()
	namespace, name := path.Split(name)
	s, err := c.Kube.CoreV1().Services(cmp.Or(strings.TrimSuffix(namespace, "/"), Namespace)).Get(c.ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	c.must(err)
	return s
}

// UpdateService changes a Service, its status too.
func (c *Cluster) UpdateService(name string, change func(*v1.Service)) {
	c.T.Helper()
	c.must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		s := c.Service(name)
		if s.Annotations == nil {
			s.Annotations = map[string]string{}
		}
		change(s)
		c.allocate(s)
		_, err := c.Kube.CoreV1().Services(s.Namespace).Update(c.ctx, s, metav1.UpdateOptions{})
		return err
	}))
}

// Annotate sets an annotation of a Service; an empty value removes it.
func (c *Cluster) Annotate(name, key, value string) {
	c.T.Helper()
	c.UpdateService(name, func(s *v1.Service) {
		if s.Annotations[key] = value; value == "" {
			delete(s.Annotations, key)
		}
	})
}

// DeleteService asks for a Service's deletion.
func (c *Cluster) DeleteService(name string) {
	c.T.Helper()
	namespace, name := path.Split(name)
	c.must(c.Kube.CoreV1().Services(cmp.Or(strings.TrimSuffix(namespace, "/"), Namespace)).Delete(c.ctx, name, metav1.DeleteOptions{}))
}

// AwaitGone waits until a Service no longer exists.
func (c *Cluster) AwaitGone(limit time.Duration, name string) {
	c.T.Helper()
	c.Await(limit, func() error {
		if s := c.Service(name); s != nil {
			return fmt.Errorf("the Service %s is still there, with %v", name, s.Status.Conditions)
		}
		return nil
	})
}

// Condition returns a Service's condition, or the zero one.
func (c *Cluster) Condition(name, kind string) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(c.Service(name).Status.Conditions, kind), &metav1.Condition{})
}

// AwaitCondition waits until a condition has that status, and each of texts in "Reason: message".
func (c *Cluster) AwaitCondition(limit time.Duration, name, kind string, status metav1.ConditionStatus, texts ...string) {
	c.T.Helper()
	c.Await(limit, func() error {
		got := c.Condition(name, kind)
		text := got.Reason + ": " + got.Message
		if got.Status != status || slices.ContainsFunc(texts, func(want string) bool { return !strings.Contains(text, want) }) {
			return fmt.Errorf("%s of %s is %q (%s), want %s with %q", kind, name, got.Status, text, status, texts)
		}
		return nil
	})
}

// SetPods gives a Service one ready pod on each of nodes, and no other.
func (c *Cluster) SetPods(service string, nodes ...string) {
	c.T.Helper()
	slice := &discovery.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: Namespace, Name: service, Labels: map[string]string{discovery.LabelServiceName: service}},
		AddressType: discovery.AddressTypeIPv4,
	}
	for _, node := range nodes {
		slice.Endpoints = append(slice.Endpoints, discovery.Endpoint{NodeName: &node, Conditions: discovery.EndpointConditions{Ready: new(true)}})
	}
	api := c.Kube.DiscoveryV1().EndpointSlices(Namespace)
	_, err := api.Update(c.ctx, slice, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = api.Create(c.ctx, slice, metav1.CreateOptions{})
	}
	c.must(err)
}
