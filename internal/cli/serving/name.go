package serving

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
)

// kinds are kubectl's words for a Service.
var kinds = []string{"svc", "service", "services"}

// ParseName reads "web", "svc/web", "svc web" or "shop/web". namespace is that of a flag, if
// any. The result has no namespace if neither names one.
func ParseName(words []string, namespace string) (types.NamespacedName, error) {
	typed := strings.Join(words, " ")
	parts := strings.Split(strings.ToLower(typed), "/")
	if fields := strings.Fields(parts[0]); len(fields) == 2 && slices.Contains(kinds, fields[0]) {
		parts = append(fields, parts[1:]...)
	}
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	if len(parts) > 1 && slices.Contains(kinds, parts[0]) {
		parts = parts[1:]
	}
	if len(parts) > 2 || slices.ContainsFunc(parts, isNoLabel) {
		return types.NamespacedName{}, fmt.Errorf("%q is not the name of one Service: write web, svc/web or shop/web", typed)
	}
	name := types.NamespacedName{Namespace: namespace, Name: parts[len(parts)-1]}
	if len(parts) == 2 {
		name.Namespace = parts[0]
	}
	if name.Namespace != cmp.Or(namespace, name.Namespace) {
		return name, fmt.Errorf("%q is in the namespace %s, but -n says %s: leave one out", typed, name.Namespace, namespace)
	}
	return name, nil
}

// ParseNamespace reads the name of a namespace, which may be empty.
func ParseNamespace(typed string) (string, error) {
	namespace := strings.ToLower(typed)
	if namespace != "" && isNoLabel(namespace) {
		return "", fmt.Errorf("%q is not the name of a namespace: use letters, digits and hyphens", typed)
	}
	return namespace, nil
}

func isNoLabel(text string) bool { return len(validation.IsDNS1123Label(text)) > 0 }

// Get reads a Service, and words a failure as one line.
func Get(ctx context.Context, kube kubernetes.Interface, name types.NamespacedName) (*v1.Service, error) {
	service, err := kube.CoreV1().Services(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, finalError{fmt.Errorf("there is no Service %s in the namespace %s: name another with -n, or as namespace/name", name.Name, name.Namespace)}
	case err != nil:
		return nil, fmt.Errorf("cannot read Service %s: %w", name, err)
	}
	return service, nil
}

// finalError is one that waiting does not cure.
type finalError struct{ error }

// isFinal reports whether it is of no use to read the Service again after err.
func isFinal(err error) bool {
	_, final := errors.AsType[finalError](err)
	return final || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)
}

// notOurs says why the agent leaves a Service alone.
func notOurs(service *v1.Service, asked spec.Spec) error {
	cause := "it has neither loadBalancerClass: " + keys.LoadBalancerClass + " nor the annotation " + keys.TargetGroups
	switch class := service.Spec.LoadBalancerClass; {
	case asked.Released:
		cause = "it was released; remove the annotation " + keys.Managed + " to hand it back"
	case class != nil && *class != keys.LoadBalancerClass:
		cause = fmt.Sprintf("its loadBalancerClass is %q, and it lacks the annotation %s", *class, keys.TargetGroups)
	case len(asked.Warnings) > 0:
		cause = asked.Warnings[0].Message
	}
	return finalError{fmt.Errorf("the agent does not keep Service %s/%s: %s", service.Namespace, service.Name, cause)}
}
