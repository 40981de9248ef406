package peer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/dualstack-agent/node-agent/internal/report"
)

// Bindings is the LBC's TargetGroupBinding resource.
var Bindings = schema.GroupVersionResource{Group: "elbv2.k8s.aws", Version: "v1beta1", Resource: "targetgroupbindings"}

const bindingFinalizer = "elbv2.k8s.aws/resources"

// RemoveBindings deletes the TargetGroupBindings that the LBC made for a Service, and leaves their targets registered.
func RemoveBindings(ctx context.Context, client dynamic.Interface, service types.NamespacedName) error {
	api := client.Resource(Bindings).Namespace(service.Namespace)
	stack := labels.Set{"service.k8s.aws/stack-namespace": service.Namespace, "service.k8s.aws/stack-name": service.Name}
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		list, err := api.List(ctx, metav1.ListOptions{LabelSelector: stack.String()})
		if err != nil {
			return unlessGone(err) // the LBC's definitions have been removed
		}
		for i := range list.Items {
			if err := unlessGone(removeBinding(ctx, api, &list.Items[i])); err != nil {
				return err
			}
		}
		return nil
	})
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "webhook"): // The API server has no code for this.
		return errors.Join(report.Refuse("PeerWebhook",
			"a webhook of the AWS Load Balancer Controller keeps the TargetGroupBindings of Service %s from being removed; if that controller has gone, run: kubectl delete mutatingwebhookconfiguration,validatingwebhookconfiguration aws-load-balancer-webhook", service), err)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("remove the TargetGroupBindings of Service %s, which needs this release's RBAC rules: %w", service, err)
	}
	return fmt.Errorf("remove the TargetGroupBindings of Service %s: %w", service, err)
}

// removeBinding deletes only the version that has no finalizer. An LBC that is kept for Ingresses
// puts the finalizer back at once, and deregisters every target if it sees the deletion.
func removeBinding(ctx context.Context, api dynamic.ResourceInterface, binding *unstructured.Unstructured) (err error) {
	if finalizers := binding.GetFinalizers(); slices.Contains(finalizers, bindingFinalizer) {
		binding.SetFinalizers(slices.DeleteFunc(finalizers, func(f string) bool { return f == bindingFinalizer }))
		if binding, err = api.Update(ctx, binding, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return api.Delete(ctx, binding.GetName(), *metav1.NewRVDeletionPrecondition(binding.GetResourceVersion()))
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
