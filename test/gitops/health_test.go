// Package gitops runs the health checks in deploy/gitops through the evaluators of Argo CD and Flux.
package gitops

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/runtime/cel"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

const prefix = "dualstack-agent.io/"

// verdict is Argo CD's word for a state.
type verdict string

const (
	healthy     verdict = "Healthy"
	progressing verdict = "Progressing"
	degraded    verdict = "Degraded"
)

var inFlux = map[verdict]status.Status{healthy: status.CurrentStatus, progressing: status.InProgressStatus, degraded: status.FailedStatus}

type change func(*v1.Service)

func service(changes ...change) *v1.Service {
	s := &v1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Spec:       v1.ServiceSpec{Type: v1.ServiceTypeNodePort, ClusterIP: "10.96.0.7"},
	}
	all(changes...)(s)
	return s
}

func all(changes ...change) change {
	return func(s *v1.Service) {
		for _, c := range changes {
			c(s)
		}
	}
}

func loadBalancer(s *v1.Service) { s.Spec.Type = v1.ServiceTypeLoadBalancer }

func class(name string) change {
	return all(loadBalancer, func(s *v1.Service) { s.Spec.LoadBalancerClass = &name })
}

func published(s *v1.Service) {
	s.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: "web.example.com"}}
}

func annotated(key, value string) change {
	return func(s *v1.Service) { metav1.SetMetaDataAnnotation(&s.ObjectMeta, prefix+key, value) }
}

// condition sets one of the agent's, in place of an earlier one.
func condition(name string, is metav1.ConditionStatus, reason string) change {
	return func(s *v1.Service) {
		c := metav1.Condition{Type: prefix + name, Status: is, Reason: reason, Message: "the cause"}
		for i := range s.Status.Conditions {
			if s.Status.Conditions[i].Type == c.Type {
				s.Status.Conditions[i] = c
				return
			}
		}
		s.Status.Conditions = append(s.Status.Conditions, c)
	}
}

func deleted(s *v1.Service) { s.DeletionTimestamp = new(metav1.Now()) }

func foreignCondition(s *v1.Service) {
	s.Status.Conditions = append(s.Status.Conditions, metav1.Condition{Type: "example.com/Ready", Status: "False", Reason: "Broken"})
}

var (
	ours     = class(prefix + "nlb")
	bound    = annotated("target-groups", "web")
	observed = condition("Observed", "True", "Observed")
	pending  = condition("Observed", "False", "Pending")
	refused  = condition("LoadBalancerReady", "False", "InvalidAnnotation")
	made     = all(published, observed, condition("LoadBalancerReady", "True", "Ready"))
	targets  = all(condition("TargetsSynced", "True", "Synced"), condition("TargetsHealthy", "True", "Healthy"))
	serving  = all(ours, made, targets)
)

type example struct {
	service *v1.Service
	want    verdict
}

func agentsServices() map[string]example {
	examples := map[string]example{
		"new, with the class":             {service(ours), progressing},
		"new, bound":                      {service(bound), progressing},
		"new, accelerated":                {service(class("other"), published, annotated("global-accelerator", "true")), progressing},
		"claimed by the flag, pending":    {service(loadBalancer, pending), progressing},
		"claimed by the flag, no health":  {service(loadBalancer, made), progressing},
		"claimed by the flag, serving":    {service(loadBalancer, made, targets), healthy},
		"serving":                         {service(serving), healthy},
		"serving, with a note":            {service(serving, condition("TargetsHealthy", "True", "Strangers")), healthy},
		"serving, with another's trouble": {service(serving, foreignCondition), healthy},
		"bound, no health":                {service(bound, observed, condition("TargetsSynced", "True", "Synced")), progressing},
		"bound, serving":                  {service(bound, observed, targets), healthy},
		"never observed":                  {service(ours, published, targets), progressing},
		"serving, but being deleted":      {service(serving, deleted), progressing},
		"edited":                          {service(serving, pending), progressing},
		"refused":                         {service(ours, observed, refused), degraded},
		"refused, then edited":            {service(ours, refused, pending), progressing},
		"broken while updating": {service(serving,
			condition("LoadBalancerReady", "False", "Updating"), condition("TargetsHealthy", "False", "NoListener")), degraded},
		"only an accelerator": {service(class("other"), published, annotated("global-accelerator", "true"),
			observed, condition("AcceleratorReady", "True", "Deployed")), healthy},
	}
	for _, row := range []struct {
		name    string
		is      metav1.ConditionStatus
		reasons string
		want    verdict
	}{
		{"LoadBalancerReady", "False", "Provisioning Updating Deleting", progressing},
		{"LoadBalancerReady", "False", "AccessDenied", degraded},
		{"TargetsSynced", "False", "NoMembers", progressing},
		{"TargetsSynced", "False", "SyncFailed WaitingForLoadBalancer", degraded},
		{"TargetsHealthy", "Unknown", "Starting Recovering HealthUnreadable", progressing},
		{"TargetsHealthy", "False", "NoReadyPod", progressing},
		{"TargetsHealthy", "False", "NoTargets SecurityGroupBlocks", degraded},
		{"AcceleratorReady", "False", "Waiting Deploying", progressing},
		{"AcceleratorReady", "False", "SettingContested", degraded},
		{"AcceleratorReady", "Unknown", "AcceleratorsDisabled", degraded},
	} {
		for reason := range strings.FieldsSeq(row.reasons) {
			examples[row.name+" "+reason] = example{service(serving, condition(row.name, row.is, reason)), row.want}
		}
	}
	return examples
}

// otherServices must be judged as each tool judges them without our check.
func otherServices() map[string]*v1.Service {
	return map[string]*v1.Service{
		"plain":                     service(),
		"with another's trouble":    service(foreignCondition),
		"no address yet":            service(loadBalancer),
		"no cluster address":        service(loadBalancer, func(s *v1.Service) { s.Spec.ClusterIP = "" }),
		"being deleted":             service(deleted),
		"of another class":          service(class("other"), published),
		"accelerator turned off":    service(class("other"), published, annotated("global-accelerator", "False")),
		"released":                  service(ours, published, annotated("managed", "false")),
		"released, with no address": service(ours, annotated("managed", "no")),
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// askArgoCD returns what Argo CD prints of a Service's health, given the text of its ConfigMap.
func askArgoCD(t *testing.T, s *v1.Service, configMap []byte) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string][]byte{"service.yaml": must(yaml.Marshal(s))(t), "argocd-cm.yaml": configMap} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), "argocd", "admin", "settings", "resource-overrides", "health", "service.yaml", "--argocd-cm-path", "argocd-cm.yaml")
	cmd.Dir, cmd.Stderr = dir, &log
	cmd.Env = []string{"HOME=" + dir} // so that it finds no cluster
	out, err := cmd.Output()
	if err != nil || !strings.HasPrefix(string(out), "STATUS: ") {
		t.Fatalf("argocd, which `make check-gitops` fetches: %v\n%s%s", err, out, &log)
	}
	return string(out)
}

func TestArgoCD(t *testing.T) {
	withCheck := must(os.ReadFile("../../deploy/gitops/argocd-cm.yaml"))(t)
	without := []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}}")
	for name, e := range agentsServices() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := askArgoCD(t, e.service, withCheck)
			if !strings.HasPrefix(out, "STATUS: "+string(e.want)+"\n") || e.want == degraded && !strings.Contains(out, ": the cause") {
				t.Errorf("got %q, want %s, and the cause if that is Degraded", out, e.want)
			}
		})
	}
	for name, s := range otherServices() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got, want := askArgoCD(t, s, withCheck), askArgoCD(t, s, without); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestFlux(t *testing.T) {
	var patch struct {
		Spec struct {
			Checks []kustomize.CustomHealthCheck `json:"healthCheckExprs"`
		} `json:"spec"`
	}
	if err := yaml.UnmarshalStrict(must(os.ReadFile("../../deploy/gitops/flux.yaml"))(t), &patch); err != nil {
		t.Fatal(err)
	}
	if reader := must(cel.NewStatusReader(patch.Spec.Checks))(t); !reader(nil).Supports(service().GroupVersionKind().GroupKind()) {
		t.Fatal("Flux does not apply the check to Services")
	}
	evaluator := must(cel.NewStatusEvaluator(&patch.Spec.Checks[0].HealthCheckExpressions))(t)

	expect := func(name string, s *v1.Service, want status.Status) {
		if got := must(evaluator.Evaluate(t.Context(), asObject(t, s)))(t).Status; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	for name, e := range agentsServices() {
		expect(name, e.service, inFlux[e.want])
	}
	for name, s := range otherServices() {
		builtIn := must(status.Compute(asObject(t, s)))(t).Status
		if builtIn == status.TerminatingStatus { // An expression cannot say that, and Flux waits for either.
			builtIn = status.InProgressStatus
		}
		expect(name, s, builtIn)
	}
}

func asObject(t *testing.T, s *v1.Service) *unstructured.Unstructured {
	t.Helper()
	return &unstructured.Unstructured{Object: must(runtime.DefaultUnstructuredConverter.ToUnstructured(s))(t)}
}
