package bed

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/test/bed/controlplane"
	"github.com/dualstack-agent/node-agent/test/bed/process"
)

// The access keys of the AWS cloud controller manager and the AWS Load Balancer Controller.
const (
	CCMKey = "AKIACCM"
	LBCKey = "AKIALBC"
)

// LBCGateLabel is the label that, set to "enabled" on a namespace, has the LBC's webhook give new pods its readiness gates.
const LBCGateLabel = "elbv2.k8s.aws/pod-readiness-gate-inject"

const lbcWebhooks = "aws-load-balancer-webhook"

// StartCCM runs the AWS cloud controller manager until the test ends. The settings are more lines of its cloud configuration.
func (b *Bed) StartCCM(binary string, settings []string, flags ...string) *process.Process {
	b.T.Helper()
	config := filepath.Join(b.T.TempDir(), "cloud.conf")
	b.Must(os.WriteFile(config, fmt.Appendf(nil, "[Global]\nRegion=%s\nVPC=%s\nSubnetID=%s\nKubernetesClusterID=%s\n%s\n",
		b.AWS.Region(), b.VPC.VPC, b.VPC.Private[0].ID, ClusterName, strings.Join(settings, "\n")), 0o600))
	return b.startPeer(binary, CCMKey, slices.Concat([]string{
		"--cloud-provider=aws", "--cloud-config=" + config, "--cluster-name=" + ClusterName,
		"--leader-elect=false", "--configure-cloud-routes=false", "--secure-port=0",
	}, flags))
}

// StartLBC runs the AWS Load Balancer Controller until the test ends, and waits until its webhooks
// answer. They outlive it, as they do in a real cluster, so the bed needs [Options.OwnAPIServer].
func (b *Bed) StartLBC(binary string, flags ...string) *process.Process {
	b.T.Helper()
	b.InstallLBCKinds()
	certificates := b.T.TempDir()
	b.Must(os.WriteFile(filepath.Join(certificates, "tls.crt"), b.server.Certificate, 0o600))
	b.Must(os.WriteFile(filepath.Join(certificates, "tls.key"), b.server.Key, 0o600))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	b.Must(err)
	b.Must(free.Close())

	lbc := b.startPeer(binary, LBCKey, slices.Concat([]string{
		"--cluster-name=" + ClusterName, "--aws-region=" + b.AWS.Region(), "--aws-vpc-id=" + b.VPC.VPC,
		"--enable-leader-election=false", "--metrics-bind-addr=0", "--health-probe-bind-addr=0",
		"--webhook-cert-dir=" + certificates, fmt.Sprint("--webhook-bind-port=", free.Addr().(*net.TCPAddr).Port),
	}, flags))
	b.RemoveLBCWebhooks()
	b.installLBCWebhooks("https://" + free.Addr().String())
	b.Eventually("the LBC's webhook gives a Service its class", func() error {
		if !lbc.Running() {
			b.T.Fatalf("the LBC ended with %d", lbc.ExitCode())
		}
		probe := Service("probe", nil, func(s *corev1.Service) { s.Spec.Type = corev1.ServiceTypeLoadBalancer })
		probe, err := b.Kube.CoreV1().Services(Namespace).Create(b.T.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil {
			return err
		}
		return Equal(probe.Spec.LoadBalancerClass != nil, true)
	})
	return lbc
}

func (b *Bed) startPeer(binary, accessKey string, args []string) *process.Process {
	b.T.Helper()
	cmd := exec.Command(binary, append(args, "--kubeconfig="+b.Kubeconfig())...)
	cmd.Env = append(b.OperatorEnv(), "AWS_ACCESS_KEY_ID="+accessKey)
	peer, err := process.Start(cmd, filepath.Join(b.T.TempDir(), "peer.log"))
	b.Must(err)
	b.T.Cleanup(func() {
		peer.Kill()
		if b.T.Failed() {
			b.T.Logf("--- end of the log of %s\n%s", filepath.Base(binary), peer.Tail(15))
		}
	})
	return peer
}

// kindWithoutSchema takes a kind, its plural and its scope.
const kindWithoutSchema = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.elbv2.k8s.aws}
spec:
  group: elbv2.k8s.aws
  names: {kind: %[1]s, plural: %[2]s}
  scope: %[3]s
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

// InstallLBCKinds has the API server store the two kinds that the LBC watches. It needs [Options.OwnAPIServer].
func (b *Bed) InstallLBCKinds() {
	b.T.Helper()
	if !b.options.OwnAPIServer {
		b.T.Fatalf("the LBC's kinds would stay for the next scenario: set Options.OwnAPIServer")
	}
	b.Must(controlplane.Apply(b.T.Context(), b.Config(), fmt.Appendf(nil, kindWithoutSchema, "TargetGroupBinding", "targetgroupbindings", "Namespaced")))
	b.Must(controlplane.Apply(b.T.Context(), b.Config(), fmt.Appendf(nil, kindWithoutSchema, "IngressClassParams", "ingressclassparams", "Cluster")))
	b.Eventually("the LBC's kinds are served", func() error {
		served, err := b.Kube.Discovery().ServerResourcesForGroupVersion("elbv2.k8s.aws/v1beta1")
		if err != nil {
			return err
		}
		return Equal(len(served.APIResources), 4) // each with its status
	})
}

// installLBCWebhooks registers those of the LBC's webhooks that bear on Services, their pods and their bindings.
func (b *Bed) installLBCWebhooks(url string) {
	b.T.Helper()
	hook := func(name, path, group, version, resource string, operations ...admissionv1.OperationType) admissionv1.MutatingWebhook {
		return admissionv1.MutatingWebhook{
			Name:         name + ".elbv2.k8s.aws",
			ClientConfig: admissionv1.WebhookClientConfig{URL: new(url + path), CABundle: b.server.Certificate},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: operations, Rule: admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{version}, Resources: []string{resource}},
			}},
			SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		}
	}
	binding := func(name, verb string) admissionv1.MutatingWebhook {
		return hook(name, "/"+verb+"-elbv2-k8s-aws-v1beta1-targetgroupbinding", "elbv2.k8s.aws", "v1beta1", "targetgroupbindings", admissionv1.Create, admissionv1.Update)
	}
	pods := hook("mpod", "/mutate-v1-pod", "", "v1", "pods", admissionv1.Create)
	pods.FailurePolicy, pods.NamespaceSelector = new(admissionv1.Ignore), &metav1.LabelSelector{MatchLabels: map[string]string{LBCGateLabel: "enabled"}}

	ctx, api, name := b.T.Context(), b.Kube.AdmissionregistrationV1(), metav1.ObjectMeta{Name: lbcWebhooks}
	v := binding("vtargetgroupbinding", "validate")
	_, err := api.ValidatingWebhookConfigurations().Create(ctx, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: name, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: v.Name, ClientConfig: v.ClientConfig, Rules: v.Rules, SideEffects: v.SideEffects, AdmissionReviewVersions: v.AdmissionReviewVersions,
	}}}, metav1.CreateOptions{})
	b.Must(err)
	_, err = api.MutatingWebhookConfigurations().Create(ctx, &admissionv1.MutatingWebhookConfiguration{ObjectMeta: name, Webhooks: []admissionv1.MutatingWebhook{
		pods, hook("mservice", "/mutate-v1-service", "", "v1", "services", admissionv1.Create), binding("mtargetgroupbinding", "mutate"),
	}}, metav1.CreateOptions{})
	b.Must(err)
}

// RemoveLBCWebhooks deletes the LBC's webhook configurations, as uninstalling its chart does.
func (b *Bed) RemoveLBCWebhooks() {
	b.T.Helper()
	api := b.Kube.AdmissionregistrationV1()
	for _, err := range []error{
		api.MutatingWebhookConfigurations().Delete(b.T.Context(), lbcWebhooks, metav1.DeleteOptions{}),
		api.ValidatingWebhookConfigurations().Delete(b.T.Context(), lbcWebhooks, metav1.DeleteOptions{}),
	} {
		if !apierrors.IsNotFound(err) {
			b.Must(err)
		}
	}
}
