package service

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// patch is a strategic merge patch that can name only what the agent owns. One
// computed from two whole Services would set a list that became empty to null,
// and so drop a finalizer or a condition that someone else had just added.
type patch struct {
	Metadata struct {
		UID         types.UID          `json:"uid,omitempty"`
		Annotations map[string]*string `json:"annotations,omitempty"`
		Add         []string           `json:"finalizers,omitempty"`
		Remove      []string           `json:"$deleteFromPrimitiveList/finalizers,omitempty"`
	} `json:"metadata"`
	Status struct {
		Conditions   []conditionPatch `json:"conditions,omitempty"`
		LoadBalancer *ingressPatch    `json:"loadBalancer,omitempty"`
	} `json:"status,omitzero"`
}

type conditionPatch struct {
	Type      string `json:"type"`
	Directive string `json:"$patch,omitempty"`
	*metav1.Condition
}

type ingressPatch struct {
	Ingress []v1.LoadBalancerIngress `json:"ingress"`
}

func statusPatch(before, after *v1.Service) (p patch) {
	for _, kind := range conditions {
		was, is := meta.FindStatusCondition(before.Status.Conditions, kind), meta.FindStatusCondition(after.Status.Conditions, kind)
		if is == nil && was != nil {
			p.Status.Conditions = append(p.Status.Conditions, conditionPatch{Type: kind, Directive: "delete"})
		} else if !equality.Semantic.DeepEqual(was, is) {
			p.Status.Conditions = append(p.Status.Conditions, conditionPatch{Type: kind, Condition: is})
		}
	}
	if !equality.Semantic.DeepEqual(before.Status.LoadBalancer, after.Status.LoadBalancer) {
		p.Status.LoadBalancer = &ingressPatch{after.Status.LoadBalancer.Ingress}
	}
	return p
}

func metadataPatch(before, after *v1.Service) (p patch) {
	if slices.Contains(after.Finalizers, keys.Finalizer) && !slices.Contains(before.Finalizers, keys.Finalizer) {
		p.Metadata.Add = []string{keys.Finalizer}
	}
	for _, finalizer := range before.Finalizers {
		if !slices.Contains(after.Finalizers, finalizer) {
			p.Metadata.Remove = append(p.Metadata.Remove, finalizer)
		}
	}
	annotations := map[string]*string{}
	for _, key := range []string{keys.AcceleratorDNSName, keys.AcceleratorAddresses} {
		if value := after.Annotations[key]; value == "" && before.Annotations[key] != "" {
			annotations[key] = nil
		} else if value != before.Annotations[key] {
			annotations[key] = &value
		}
	}
	if len(annotations) > 0 {
		p.Metadata.Annotations = annotations
	}
	return p
}

// save writes what a sync has changed of its Service, if anything, and then the Events about that.
func (c *Controller) save(ctx context.Context, w *workingCopy) error {
	latest, err := write(ctx, c.cfg.Kube, w.stored, w.Service)
	if latest != nil {
		c.services.Mutation(latest)
	}
	if apierrors.IsNotFound(err) && !w.hasFinalizer() {
		return nil // it has gone, and we were letting go
	} else if err != nil {
		return err
	}
	// The sync goes on with the Service that it began with; a newer one gets a sync of its own.
	w.stored = w.DeepCopy()
	for _, kind := range slices.Sorted(maps.Keys(w.events)) {
		c.emit(ctx, w.stored, w.events[kind])
	}
	clear(w.events)
	return nil
}

func (c *Controller) emit(ctx context.Context, service *v1.Service, e event) {
	klog.FromContext(ctx).Info("Service event", "type", e.kind, "reason", e.reason, "message", e.message)
	c.cfg.Events.Event(service, e.kind, e.reason, e.message)
}

// write patches the status and the metadata, where they differ. The finalizer
// goes on first and comes off last.
func write(ctx context.Context, kube corev1.ServicesGetter, before, after *v1.Service) (latest *v1.Service, err error) {
	patches := []patch{statusPatch(before, after), metadataPatch(before, after)}
	if slices.Contains(after.Finalizers, keys.Finalizer) {
		slices.Reverse(patches)
	}
	for _, p := range patches {
		if reflect.ValueOf(p).IsZero() {
			continue
		}
		var subresource []string
		if !reflect.ValueOf(p.Status).IsZero() {
			subresource = []string{"status"}
		}
		p.Metadata.UID = after.UID // fails the patch on a namesake that has replaced the Service
		body, err := json.Marshal(p)
		if err != nil {
			return latest, err
		}
		patched, err := kube.Services(after.Namespace).Patch(ctx, after.Name, types.StrategicMergePatchType, body,
			metav1.PatchOptions{FieldManager: keys.Component}, subresource...)
		if err != nil {
			return latest, fmt.Errorf("patch Service %s/%s: %w", after.Namespace, after.Name, err)
		}
		latest = patched
	}
	return latest, nil
}
