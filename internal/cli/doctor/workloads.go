package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// workload is a Deployment, a StatefulSet or a DaemonSet. Its times are in seconds.
type workload struct {
	kind     string
	meta     *metav1.ObjectMeta
	selector *metav1.LabelSelector
	template *v1.PodTemplateSpec
	minReady int64
	// grace is the pods' grace period, which [workload.review] raises along with its patch.
	grace int64
	// deployment is nil for the other kinds.
	deployment *appsv1.DeploymentSpec

	demands []demand
}

func (w *workload) String() string { return w.kind + " " + w.meta.Namespace + "/" + w.meta.Name }

func listWorkloads(ctx context.Context, kube kubernetes.Interface) (all []*workload, err error) {
	deployments, deploymentsErr := kube.AppsV1().Deployments(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	statefulSets, statefulSetsErr := kube.AppsV1().StatefulSets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	daemonSets, daemonSetsErr := kube.AppsV1().DaemonSets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err := cmp.Or(deploymentsErr, statefulSetsErr, daemonSetsErr); err != nil {
		return nil, fmt.Errorf("list the workloads: %w", err)
	}
	add := func(kind string, meta *metav1.ObjectMeta, selector *metav1.LabelSelector, template *v1.PodTemplateSpec, minReady int32) *workload {
		grace := ptr.Deref(template.Spec.TerminationGracePeriodSeconds, v1.DefaultTerminationGracePeriodSeconds)
		all = append(all, &workload{kind: kind, meta: meta, selector: selector, template: template, minReady: int64(minReady), grace: grace})
		return all[len(all)-1]
	}
	for _, d := range deployments.Items {
		add("Deployment", &d.ObjectMeta, d.Spec.Selector, &d.Spec.Template, d.Spec.MinReadySeconds).deployment = &d.Spec
	}
	for _, s := range statefulSets.Items {
		add("StatefulSet", &s.ObjectMeta, s.Spec.Selector, &s.Spec.Template, s.Spec.MinReadySeconds)
	}
	for _, s := range daemonSets.Items {
		add("DaemonSet", &s.ObjectMeta, s.Spec.Selector, &s.Spec.Template, s.Spec.MinReadySeconds)
	}
	return all, nil
}

// selected returns the workloads whose pods a Service selects.
func selected(workloads []*workload, service *v1.Service) []*workload {
	selector := labels.ValidatedSetSelector(service.Spec.Selector)
	return slices.DeleteFunc(slices.Clone(workloads), func(w *workload) bool {
		return w.meta.Namespace != service.Namespace || !selector.Matches(labels.Set(w.template.Labels))
	})
}

// hasGate also looks at the newest pod, to which an admission policy may have added the gate.
func (w *workload) hasGate(ctx context.Context, kube kubernetes.Interface) (bool, error) {
	gate := v1.PodReadinessGate{ConditionType: keys.TargetHealthyGate}
	if slices.Contains(w.template.Spec.ReadinessGates, gate) {
		return true, nil
	}
	pods, err := kube.CoreV1().Pods(w.meta.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(w.selector)})
	if err != nil {
		return false, fmt.Errorf("list the pods of %s: %w", w, err)
	}
	if len(pods.Items) == 0 {
		return false, nil
	}
	newest := slices.MaxFunc(pods.Items, func(a, b v1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return slices.Contains(newest.Spec.ReadinessGates, gate), nil
}
