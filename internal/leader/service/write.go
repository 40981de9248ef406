package service

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// publish makes hostname the Service's only address, or takes its address away if that is empty.
func (p *pass) publish(hostname string) {
	p.object.Status.LoadBalancer.Ingress = nil
	if hostname != "" {
		p.object.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: hostname}}
	}
}

// published returns the hostname in the Service's status, if there is one.
func (p *pass) published() string {
	for _, ingress := range p.object.Status.LoadBalancer.Ingress {
		if ingress.Hostname != "" {
			return ingress.Hostname
		}
	}
	return ""
}

// flush writes what the pass has changed of the Service, if anything.
func (p *pass) flush(ctx context.Context) error {
	if p.preview != nil || p.object == nil {
		return nil
	}
	latest, err := write(ctx, p.cfg.Kube, p.stored, p.object)
	if latest != nil {
		p.services.Mutation(latest)
	}
	if apierrors.IsNotFound(err) && !p.holdsFinalizer() {
		return nil // it has gone, and we were letting go
	} else if err != nil {
		return err
	}
	// The pass goes on with the Service that it began with; a newer one gets a pass of its own.
	p.stored = p.object.DeepCopy()
	for _, kind := range slices.Sorted(maps.Keys(p.events)) {
		p.emit(ctx, p.events[kind])
	}
	clear(p.events)
	return nil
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
