package service

import (
	"context"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// maxMessage keeps a condition within the API's limit.
const maxMessage = 8192

var conditions = []string{keys.Observed, keys.TargetsSynced, keys.TargetsHealthy, keys.LoadBalancerReady, keys.AcceleratorReady}

type event struct{ kind, reason, message string }

// workingCopy is a Service as one sync wants it to be. [workingCopy.flush] writes what differs.
type workingCopy struct {
	*v1.Service
	// stored is the Service as the API server has it.
	stored *v1.Service
	// events wait, by condition, for the status to be written. A new leader therefore repeats none.
	events map[string]event
	// save does nothing unless it is replaced, as a preview needs.
	save func(context.Context, *workingCopy) error
}

func newWorkingCopy(s *v1.Service) *workingCopy {
	return &workingCopy{Service: s.DeepCopy(), stored: s, events: map[string]event{}, save: func(context.Context, *workingCopy) error { return nil }}
}

func (w *workingCopy) deleting() bool { return w.DeletionTimestamp != nil }

func (w *workingCopy) hasFinalizer() bool { return slices.Contains(w.Finalizers, keys.Finalizer) }

// addFinalizer also writes the Service. Call it before any write to AWS.
func (w *workingCopy) addFinalizer(ctx context.Context) error {
	if !w.hasFinalizer() && !w.deleting() {
		w.Finalizers = append(w.Finalizers, keys.Finalizer)
	}
	return w.flush(ctx)
}

func (w *workingCopy) flush(ctx context.Context) error { return w.save(ctx, w) }

// publish makes hostname the Service's only address, or takes its address away if that is empty.
func (w *workingCopy) publish(hostname string) {
	w.Status.LoadBalancer.Ingress = nil
	if hostname != "" {
		w.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: hostname}}
	}
}

// published returns the hostname in the Service's status, if there is one.
func (w *workingCopy) published() string {
	for _, ingress := range w.Status.LoadBalancer.Ingress {
		if ingress.Hostname != "" {
			return ingress.Hostname
		}
	}
	return ""
}

func (w *workingCopy) condition(kind string) *metav1.Condition {
	return meta.FindStatusCondition(w.Status.Conditions, kind)
}

func (w *workingCopy) hasConditions() bool {
	return slices.ContainsFunc(conditions, func(kind string) bool { return w.condition(kind) != nil })
}

func (w *workingCopy) dropCondition(kind string) {
	meta.RemoveStatusCondition(&w.Status.Conditions, kind)
	delete(w.events, kind)
}

// setCondition also gives an Event of eventKind, unless that is empty or the condition said so already.
func (w *workingCopy) setCondition(kind string, status metav1.ConditionStatus, reason, message, eventKind string) {
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "…"
	}
	meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: w.Generation})
	delete(w.events, kind)
	before := meta.FindStatusCondition(w.stored.Status.Conditions, kind)
	if eventKind != "" && (before == nil || before.Reason != reason || before.Message != message) {
		w.events[kind] = event{eventKind, reason, message}
	}
}

// setReady turns a condition True.
func (w *workingCopy) setReady(kind, reason, message string) {
	w.setCondition(kind, metav1.ConditionTrue, reason, message, v1.EventTypeNormal)
}

// setInProgress turns a condition False while work is under way, with no Event.
func (w *workingCopy) setInProgress(kind, reason, message string) {
	w.setCondition(kind, metav1.ConditionFalse, reason, message, "")
}

// letGo removes the agent's finalizer and conditions.
func letGo(s *v1.Service) {
	s.Finalizers = slices.DeleteFunc(s.Finalizers, func(f string) bool { return f == keys.Finalizer })
	for _, kind := range conditions {
		meta.RemoveStatusCondition(&s.Status.Conditions, kind)
	}
}

// LetGo does to a Service what a leader does under managed: "false", apart from its records.
func LetGo(ctx context.Context, kube corev1.ServicesGetter, s *v1.Service) error {
	after := s.DeepCopy()
	letGo(after)
	_, err := write(ctx, kube, s, after)
	return err
}
