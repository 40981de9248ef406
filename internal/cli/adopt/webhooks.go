package adopt

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
)

// Webhook is one of the LBC's admission webhooks that refuses requests while the LBC is stopped.
type Webhook struct {
	Name string `json:"name"`
	// Configuration is as kubectl names it: "mutatingwebhookconfiguration/aws-load-balancer-webhook".
	Configuration string `json:"configuration"`
	// Blocks lists requests, such as "create services".
	Blocks []string `json:"blocks"`
	// Unserved is true if no pod is ready behind it, so that it blocks them now.
	Unserved bool `json:"unserved"`
}

func (r *Report) findWebhooks(ctx context.Context, kube kubernetes.Interface) {
	add := func(configuration, name string, policy *admissionv1.FailurePolicyType, rules []admissionv1.RuleWithOperations, backend *admissionv1.ServiceReference) {
		if !ownsWebhook(configuration, name) || ptr.Deref(policy, admissionv1.Fail) != admissionv1.Fail {
			return
		}
		w := Webhook{Name: name, Configuration: configuration, Unserved: backend != nil && r.unserved(ctx, kube, backend)}
		for _, rule := range rules {
			for _, operation := range rule.Operations {
				w.Blocks = append(w.Blocks, strings.ToLower(string(operation))+" "+strings.Join(rule.Resources, ", "))
			}
		}
		r.Webhooks = append(r.Webhooks, w)
	}
	api := kube.AdmissionregistrationV1()
	if list, err := api.MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{}); !r.unread("mutating webhooks", err) {
		for _, c := range list.Items {
			for _, w := range c.Webhooks {
				add("mutatingwebhookconfiguration/"+c.Name, w.Name, w.FailurePolicy, w.Rules, w.ClientConfig.Service)
			}
		}
	}
	if list, err := api.ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{}); !r.unread("validating webhooks", err) {
		for _, c := range list.Items {
			for _, w := range c.Webhooks {
				add("validatingwebhookconfiguration/"+c.Name, w.Name, w.FailurePolicy, w.Rules, w.ClientConfig.Service)
			}
		}
	}
}

// ownsWebhook tells the LBC's webhooks from those of AWS's other controllers.
func ownsWebhook(configuration, name string) bool {
	return strings.HasSuffix(name, ".elbv2.k8s.aws") || strings.HasSuffix(configuration, "aws-load-balancer-webhook")
}

func (r *Report) unserved(ctx context.Context, kube kubernetes.Interface, backend *admissionv1.ServiceReference) bool {
	list, err := kube.DiscoveryV1().EndpointSlices(backend.Namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + backend.Name})
	return !r.unread("the pods behind the webhooks", err) && !slices.ContainsFunc(list.Items, func(slice discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) })
	})
}

// deleteWebhooks returns the command that removes the configurations of webhooks.
func deleteWebhooks(webhooks []Webhook) string {
	var configurations []string
	for _, w := range webhooks {
		configurations = append(configurations, w.Configuration)
	}
	return "kubectl delete " + strings.Join(slices.Compact(configurations), " ")
}
