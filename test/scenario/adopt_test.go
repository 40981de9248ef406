package scenario

import (
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

func TestAdoptAuditsBeforeAnythingIsInstalled(t *testing.T) {
	t.Parallel()
	s := newPeerSite(t, bed.Options{OwnAPIServer: true}, "ccm-plain", "ccm-ignored", "lbc-plain")
	s.addClassic("classic")
	s.CreateService(bed.Service("internal-only", nil))
	s.Annotate("ccm-plain", typeKey, "external")

	ctx := t.Context()
	_, err := s.Kube.NetworkingV1().Ingresses(bed.Namespace).Create(ctx, &networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Name: "site"},
		Spec: networkingv1.IngressSpec{IngressClassName: new("alb"), DefaultBackend: &networkingv1.IngressBackend{
			Service: &networkingv1.IngressServiceBackend{Name: "internal-only", Port: networkingv1.ServiceBackendPort{Number: 80}},
		}},
	}, metav1.CreateOptions{})
	s.Must(err)
	byHand := s.left["lbc-plain"].Bindings[0].DeepCopy()
	byHand.SetName("by-hand")
	byHand.SetLabels(nil)
	_, err = s.bindings().Create(ctx, byHand, metav1.CreateOptions{})
	s.Must(err)
	_, err = s.Kube.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(ctx, &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "aws-load-balancer-webhook"},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name:         "mservice.elbv2.k8s.aws",
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: bed.AgentNamespace, Name: "stopped"}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"services"}},
			}},
			SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		}},
	}, metav1.CreateOptions{})
	s.Must(err)

	before := versions(s.Bed)
	out := operate(s.Bed, 0, "adopt", s.hostname("ccm-plain"),
		"kubectl -n default annotate service ccm-ignored --overwrite "+typeKey+"=external",
		"without effect until edited: "+keys.AWSPrefix+"proxy-protocol", "keeps: no security group", "~ the agent's tags on 3 resources",
		"EnableServiceController=false", "which is a Classic load balancer",
		"stand in the way now", "mservice.elbv2.k8s.aws blocks: create services",
		"Classic load balancers: default/classic", "Ingresses: default/site", "TargetGroupBindings: default/by-hand\n")
	if strings.Contains(out, "internal-only") || strings.Contains(out, "Could not read") {
		t.Errorf("got:\n%s", out)
	}
	s.Must(bed.Equal(s.verdicts(""), map[string]string{
		"default/ccm-plain": "ccm ready", "default/ccm-ignored": "ccm waiting", "default/lbc-plain": "lbc waiting", "default/classic": "ccm refused",
	}))
	s.Must(bed.Equal(s.verdicts("--peers-off ccm,lbc svc/lbc-plain default/ccm-ignored"), map[string]string{
		"default/ccm-ignored": "ccm ready", "default/lbc-plain": "lbc ready",
	}))

	operate(s.Bed, 1, "adopt absent", "no Service absent")
	operate(s.Bed, 1, "adopt internal-only", "has no load balancer to adopt")
	operate(s.Bed, 1, "adopt -n elsewhere", "correct -n")
	operate(s.Bed, 1, "adopt --apply", "no agent leads")
	s.AWS.Inject(awssim.Fault{AccessKey: "AKIAOPERATOR", Action: "DescribeLoadBalancers", Fail: awssim.Denied})
	operate(s.Bed, 1, "adopt", "unknown: list load balancers", "the audit is incomplete")
	s.Must(bed.Equal(versions(s.Bed), before))
}

func TestAdoptApplyCanBeRunAgain(t *testing.T) {
	t.Parallel()
	s := newPeerSite(t, bed.Options{OwnAPIServer: true}, "ccm-plain", "ccm-tls", "lbc-plain")
	s.addClassic("classic")
	s.Annotate("ccm-plain", typeKey, "external")
	s.lead("--peers-off=lbc")
	s.CreateService(bed.Service("born-here", nil, bed.Provisioned))
	s.CreateService(bed.Service("no-nlb", bed.Annotations{typeKey: "external", keys.AWSPrefix + "scheme": "internet-facing"},
		func(service *corev1.Service) { service.Spec.Type = corev1.ServiceTypeLoadBalancer }))

	operate(s.Bed, 1, "adopt --apply classic", "default/classic: failed", "Classic load balancer")
	operate(s.Bed, 0, "adopt --apply ccm-plain lbc-plain", "default/lbc-plain: adopted, at "+s.hostname("lbc-plain"), "2 Services adopted")
	s.Must(bed.Equal(s.GetService("lbc-plain").Finalizers, []string{keys.Finalizer}))
	bindings, err := s.bindings().List(t.Context(), metav1.ListOptions{})
	s.Must(err)
	s.Must(bed.None(bindings.Items))

	// The CCM still has this one, and the command gives up on it.
	s.Eventually("the command says what the adoption waits for", func() error {
		return bed.Contains(operate(s.Bed, 1, "adopt --apply --timeout 0", "2 Services adopted, 1 pending, 2 skipped"), "ccm-tls: pending: ", typeKey+"=external")
	})
	s.Annotate("ccm-tls", typeKey, "external")
	operate(s.Bed, 0, "adopt --apply -n default --output json", `"state": "skipped"`, s.hostname("ccm-tls"))
	s.Must(bed.Equal(s.verdicts("ccm-tls born-here"), map[string]string{"default/ccm-tls": "node-agent ours", "default/born-here": "node-agent ours"}))
	for _, name := range []string{"classic", "born-here", "no-nlb"} {
		s.Must(bed.Equal(s.GetService(name).Annotations[keys.Adopt], ""))
	}
}

func TestReleaseHandsAdoptedNLBsBack(t *testing.T) {
	t.Parallel()
	s := newPeerSite(t, bed.Options{}, "ccm-plain", "lbc-classless", "lbc-plain")
	s.lead("--peers-off=lbc")
	s.Annotate("ccm-plain", typeKey, "external")
	operate(s.Bed, 0, "adopt --apply", "3 Services adopted")

	// With the LBC off, these edits are harmless. With it on again, the first would orphan the NLB, and the second replace it.
	s.Annotate("lbc-classless", keys.AWSPrefix+"nlb-target-type", "")
	s.UpdateService("lbc-plain", bed.WithHTTPS)
	s.Eventually("the new port has a listener", func() error {
		lb, _ := s.AWS.LoadBalancer(s.hostname("lbc-plain"))
		return bed.Equal(len(lb.Listeners), 2)
	})
	operate(s.Bed, 0, "adopt --apply lbc-plain lbc-classless")
	s.Annotate("lbc-plain", keys.AWSPrefix+"scheme", "internal")
	s.AwaitCondition("lbc-plain", keys.LoadBalancerReady, metav1.ConditionFalse)
	s.AWS.ResetCalls()

	operate(s.Bed, 0, "release --all --dry-run", "+ "+typeKey+`: "nlb"`, "- "+keys.Adopt, "target group of port 443", "take lbc out of")
	s.Must(bed.Equal(s.GetService("ccm-plain").Annotations[typeKey], "external"))
	operate(s.Bed, 0, "release --all", "goes back to")
	for name, was := range s.left {
		was.Service.Annotations[keys.Managed] = "false"
		s.Must(bed.Equal(s.GetService(name).Annotations, was.Service.Annotations))
		s.Must(bed.Equal(s.hasOurFinalizer(name), false))
		s.Must(bed.Equal(s.AwaitHostname(name), s.hostname(name)))
	}
	s.Must(bed.None(s.AWS.Calls().Writes()))

	// A released Service is adopted again only if it is named.
	s.Annotate("ccm-plain", typeKey, "external")
	operate(s.Bed, 0, "adopt --apply", "0 Services adopted, 0 pending, 3 skipped", "it was released")
	operate(s.Bed, 0, "adopt --apply ccm-plain lbc-classless", "2 Services adopted")
	s.Must(bed.Equal(s.hasOurFinalizer("ccm-plain"), true))
}

func TestRetainedNLBIsListedAndTakenUpAgain(t *testing.T) {
	t.Parallel()
	s := newPeerSite(t, bed.Options{}, "ccm-plain")
	s.lead("--peers-off=ccm")
	s.Annotate("ccm-plain", keys.DeletionPolicy, "retain")
	s.adoptFromCCM("ccm-plain")
	manifest := s.GetService("ccm-plain")
	s.DeleteService("ccm-plain")

	left := s.left["ccm-plain"].AWS
	operate(s.Bed, 0, "status", "No problems.", "Retained, of Service default/ccm-plain", s.hostname("ccm-plain"),
		"aws elbv2 delete-load-balancer --load-balancer-arn "+left.LoadBalancer.ARN+"\n    aws elbv2 delete-target-group --target-group-arn "+left.TargetGroups[0].ARN)
	if out := operate(s.Bed, 0, "status -n elsewhere"); strings.Contains(out, "Retained") {
		t.Errorf("got:\n%s", out)
	}
	if out := s.Run("doctor").Stdout; !strings.Contains(out, "is retained and billed") || strings.Contains(out, "made the NLB") || strings.Contains(out, "was made for") {
		t.Errorf("got:\n%s", out)
	}

	s.CreateService(bed.Service("ccm-plain", manifest.Annotations, bed.IPv4Only, func(service *corev1.Service) { service.Spec.Type = corev1.ServiceTypeLoadBalancer }))
	s.Must(bed.Equal(s.AwaitHostname("ccm-plain"), s.hostname("ccm-plain")))
	s.AwaitCondition("ccm-plain", keys.LoadBalancerReady, metav1.ConditionTrue)

	// The CCM would not find the NLB of a Service with another UID, and so must not be given it.
	operate(s.Bed, 0, "release ccm-plain", "cannot take its NLB up again", "created again")
	s.Must(bed.Equal(s.GetService("ccm-plain").Annotations[typeKey], "external"))

	// A released Service that is deleted leaves orphans, which are a problem.
	s.DeleteService("ccm-plain")
	operate(s.Bed, 0, "status", "it is gone, and its load balancer", "Orphaned, of Service default/ccm-plain", "--load-balancer-arn "+left.LoadBalancer.ARN)
	operate(s.Bed, 0, "status --output json", `"retained": false`, `"commands": [`)
}
