package bed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// Namespace holds the Services of a scenario.
const Namespace = metav1.NamespaceDefault

// Annotations are those of a Service.
type Annotations = map[string]string

// Service returns a dual-stack NodePort Service with the port http (80), changed by edits.
func Service(name string, annotations Annotations, edits ...func(*corev1.Service)) *corev1.Service {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name, Annotations: annotations},
		Spec: corev1.ServiceSpec{
			Type:           corev1.ServiceTypeNodePort,
			Selector:       map[string]string{"app": name},
			IPFamilyPolicy: new(corev1.IPFamilyPolicyPreferDualStack),
			Ports:          []corev1.ServicePort{{Name: "http", Port: 80}},
		},
	}
	for _, edit := range edits {
		edit(service)
	}
	return service
}

// Provisioned asks the agent for a load balancer.
func Provisioned(s *corev1.Service) {
	s.Spec.Type, s.Spec.LoadBalancerClass = corev1.ServiceTypeLoadBalancer, new(keys.LoadBalancerClass)
}

// Local sets externalTrafficPolicy: Local. Only a Service of type LoadBalancer
// gets a healthCheckNodePort, so it sets that type too.
func Local(s *corev1.Service) {
	s.Spec.Type, s.Spec.ExternalTrafficPolicy = corev1.ServiceTypeLoadBalancer, corev1.ServiceExternalTrafficPolicyLocal
}

// IPv4Only makes the Service single-stack.
func IPv4Only(s *corev1.Service) {
	s.Spec.IPFamilyPolicy, s.Spec.IPFamilies = new(corev1.IPFamilyPolicySingleStack), []corev1.IPFamily{corev1.IPv4Protocol}
}

// WithHTTPS adds the port https (443).
func WithHTTPS(s *corev1.Service) {
	s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{Name: "https", Port: 443})
}

// CreateService creates a Service and returns it with its node ports.
func (c *Cluster) CreateService(service *corev1.Service) *corev1.Service {
	c.T.Helper()
	service, err := c.Kube.CoreV1().Services(service.Namespace).Create(c.T.Context(), service, metav1.CreateOptions{})
	c.Must(err)
	return service
}

// GetService returns a Service as it is now.
func (c *Cluster) GetService(name string) *corev1.Service {
	c.T.Helper()
	service, err := c.Kube.CoreV1().Services(Namespace).Get(c.T.Context(), name, metav1.GetOptions{})
	c.Must(err)
	return service
}

// UpdateService edits a Service.
func (c *Cluster) UpdateService(name string, edit func(*corev1.Service)) (service *corev1.Service) {
	c.T.Helper()
	c.Must(retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		service = c.GetService(name)
		edit(service)
		service, err = c.Kube.CoreV1().Services(Namespace).Update(c.T.Context(), service, metav1.UpdateOptions{})
		return err
	}))
	return service
}

// Annotate sets an annotation of a Service; an empty value removes it.
func (c *Cluster) Annotate(name, key, value string) {
	c.T.Helper()
	c.UpdateService(name, func(s *corev1.Service) {
		if delete(s.Annotations, key); value != "" {
			metav1.SetMetaDataAnnotation(&s.ObjectMeta, key, value)
		}
	})
}

// DeleteService deletes a Service and waits until its finalizers have let it go.
func (c *Cluster) DeleteService(name string) {
	c.T.Helper()
	services := c.Kube.CoreV1().Services(Namespace)
	c.Must(services.Delete(c.T.Context(), name, metav1.DeleteOptions{}))
	c.Eventually("Service "+name+" is gone", func() error {
		service, err := services.Get(c.T.Context(), name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(err, fmt.Errorf("finalizers %v, conditions %v", service.Finalizers, service.Status.Conditions))
	})
}

// AwaitCondition waits until a Service's condition has a status, and a message with each of the parts.
func (c *Cluster) AwaitCondition(service, conditionType string, status metav1.ConditionStatus, parts ...string) (found metav1.Condition) {
	c.T.Helper()
	c.Eventually(fmt.Sprintf("Service %s has %s=%s", service, conditionType, status), func() error {
		conditions := c.GetService(service).Status.Conditions
		if !meta.IsStatusConditionPresentAndEqual(conditions, conditionType, status) {
			return fmt.Errorf("its conditions are %v", conditions)
		}
		found = *meta.FindStatusCondition(conditions, conditionType)
		return Contains(found.Message, parts...)
	})
	return found
}

// AwaitHostname waits until a Service's status names its load balancer, and returns the name.
func (c *Cluster) AwaitHostname(name string) (hostname string) {
	c.T.Helper()
	c.Eventually("Service "+name+" has a hostname", func() error {
		status := c.GetService(name).Status
		if len(status.LoadBalancer.Ingress) == 0 {
			return fmt.Errorf("its conditions are %v", status.Conditions)
		}
		hostname = status.LoadBalancer.Ingress[0].Hostname
		return nil
	})
	return hostname
}

// GetNode returns a Node as it is now.
func (c *Cluster) GetNode(name string) *corev1.Node {
	c.T.Helper()
	node, err := c.Kube.CoreV1().Nodes().Get(c.T.Context(), name, metav1.GetOptions{})
	c.Must(err)
	return node
}

// UpdateNode edits a Node's metadata and spec.
func (c *Cluster) UpdateNode(name string, edit func(*corev1.Node)) {
	c.T.Helper()
	c.updateNode(name, edit, c.Kube.CoreV1().Nodes().Update)
}

// UpdateNodeStatus edits a Node's status.
func (c *Cluster) UpdateNodeStatus(name string, edit func(*corev1.Node)) {
	c.T.Helper()
	c.updateNode(name, edit, c.Kube.CoreV1().Nodes().UpdateStatus)
}

func (c *Cluster) updateNode(name string, edit func(*corev1.Node), update func(context.Context, *corev1.Node, metav1.UpdateOptions) (*corev1.Node, error)) {
	c.T.Helper()
	c.Must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node := c.GetNode(name)
		edit(node)
		_, err := update(c.T.Context(), node, metav1.UpdateOptions{})
		return err
	}))
}

// DeleteNode deletes a Node.
func (c *Cluster) DeleteNode(name string) {
	c.T.Helper()
	c.Must(c.Kube.CoreV1().Nodes().Delete(c.T.Context(), name, metav1.DeleteOptions{}))
}

// AwaitInitialized waits until the agent has published a Node's pair and the
// uninitialized taint is gone.
func (c *Cluster) AwaitInitialized(name string) (node *corev1.Node) {
	c.T.Helper()
	c.Eventually("Node "+name+" is initialized", func() error {
		node = c.GetNode(name)
		if node.Annotations[keys.NodeIPs] == "" || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&uninitialized) }) {
			return fmt.Errorf("annotations %v, taints %v", node.Annotations, node.Spec.Taints)
		}
		return nil
	})
	return node
}

// Warnings returns the messages of the Warning Events about the objects with a
// name. One that was repeated is there as often as it was sent.
func (c *Cluster) Warnings(name string) (messages []string) {
	c.T.Helper()
	events, err := c.Kube.CoreV1().Events(corev1.NamespaceAll).List(c.T.Context(),
		metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.name=" + name})
	c.Must(err)
	for _, event := range events.Items {
		if event.Series != nil {
			event.Count = event.Series.Count
		}
		messages = append(messages, slices.Repeat([]string{event.Message}, max(1, int(event.Count)))...)
	}
	return messages
}

// AwaitWarning waits for a Warning Event about the named object that has each of the parts.
func (c *Cluster) AwaitWarning(name string, parts ...string) {
	c.T.Helper()
	c.Eventually(fmt.Sprintf("%s has a Warning with %q", name, parts), func() error {
		warnings := c.Warnings(name)
		if !slices.ContainsFunc(warnings, func(message string) bool { return Contains(message, parts...) == nil }) {
			return fmt.Errorf("its Warnings are: %s", strings.Join(warnings, " | "))
		}
		return nil
	})
}

// LeaseHolder returns the identity of the leader, or "" if there is none.
func (c *Cluster) LeaseHolder() string {
	c.T.Helper()
	lease, err := c.Kube.CoordinationV1().Leases(AgentNamespace).Get(c.T.Context(), keys.Component, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return ""
	}
	c.Must(err)
	return ptr.Deref(lease.Spec.HolderIdentity, "")
}
