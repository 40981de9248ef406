package scenario

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/dualstack-agent/node-agent/internal/cli/doctor"
	"github.com/dualstack-agent/node-agent/internal/cli/serving"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// kubeconfigOf returns the setting for a user who may only get and watch one Service, in a context with that namespace.
func kubeconfigOf(t *testing.T, b *bed.Bed, service, namespace string) string {
	t.Helper()
	user, ctx := metav1.ObjectMeta{GenerateName: "pipeline-"}, context.WithoutCancel(t.Context())
	roles, bindings := b.Kube.RbacV1().Roles(bed.Namespace), b.Kube.RbacV1().RoleBindings(bed.Namespace)
	role, err := roles.Create(ctx, &rbacv1.Role{ObjectMeta: user, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"services"}, ResourceNames: []string{service}, Verbs: []string{"get", "watch"}},
	}}, metav1.CreateOptions{})
	b.Must(err)
	binding, err := bindings.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: user, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: role.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role.Name}},
	}, metav1.CreateOptions{})
	b.Must(err)
	t.Cleanup(func() {
		b.Must(roles.Delete(ctx, role.Name, metav1.DeleteOptions{}))
		b.Must(bindings.Delete(ctx, binding.Name, metav1.DeleteOptions{}))
	})

	config, err := clientcmd.LoadFromFile(b.Kubeconfig())
	b.Must(err)
	current := config.Contexts[config.CurrentContext]
	current.Namespace, config.AuthInfos[current.AuthInfo].Impersonate = namespace, role.Name
	path := filepath.Join(t.TempDir(), "kubeconfig")
	b.Must(clientcmd.WriteToFile(*config, path))
	return "KUBECONFIG=" + path
}

func TestStatusAndWaitFollowOneService(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{})
	pipeline := kubeconfigOf(t, b, "shop", bed.Namespace)
	a := b.AddNode("a")
	b.CreateService(bed.Service("shop", nil, bed.Provisioned))
	b.RunPods("shop", a)
	out := operate(b, 0, pipeline+" wait svc/shop")
	hostname := b.AwaitHostname("shop")
	b.Must(bed.Equal(out, "Service default/shop serves clients at "+hostname+"\n"))
	b.Must(bed.None(b.AWS.Calls().Where(func(c awssim.Call) bool { return c.AccessKey == "AKIAOPERATOR" })))

	group := b.AWS.TargetGroups()[0]
	b.AWS.Register(group.ARN, awssim.Target{ID: b.Launch("stranger").ID, Port: 8080})
	operate(b, 0, "status service/shop -n default", "clients can be served", "load balancer "+hostname, "listener TCP:80", "target group "+group.Name,
		"1 healthy, and 1 stranger", "pods: 1 of 1 ready", "deregister-targets --target-group-arn "+group.ARN, "note: On port 80")
	operate(b, 0, pipeline+" status shop", "clients can be served", hostname, "TargetsHealthy: True", "could not read the pods", "list the Nodes")

	// A refusal leaves the NLB as it was, and wait does not take the conditions from before the edit.
	b.Annotate("shop", keys.AWSPrefix+"scheme", "\x1b[2Jpublic")
	operate(b, 1, pipeline+" wait shop --timeout 0", "still waits")
	b.AwaitCondition("shop", keys.LoadBalancerReady, metav1.ConditionFalse)
	operate(b, 1, pipeline+" wait shop --timeout 200ms", "after 200ms", "use internal or internet-facing")
	out = operate(b, 0, "status default/shop", "a link is broken", "ipv6)  <- BROKEN", `"\x1b[2Jpublic"`, "1 healthy")
	b.Must(bed.Equal(strings.Contains(out, "\x1b"), false))
	b.Annotate("shop", keys.AWSPrefix+"scheme", "")
	operate(b, 0, pipeline+" wait shop")

	ctx, stop := context.WithTimeout(t.Context(), bed.Patience)
	defer stop()
	watch := exec.CommandContext(ctx, bed.Binary(), "status", "shop", "--watch")
	watch.Env = b.OperatorEnv()
	stdout, err := watch.StdoutPipe()
	b.Must(err)
	b.Must(watch.Start())
	lines := bufio.NewScanner(stdout)
	awaitLine := func(part string) {
		t.Helper()
		for !strings.Contains(lines.Text(), part) {
			if !lines.Scan() {
				t.Fatalf("the watch never printed %q", part)
			}
		}
	}
	awaitLine("pods: 1 of 1 ready")
	b.RunPods("shop")
	awaitLine("pods: 0 of 0 ready  <- BROKEN")
	b.Must(watch.Process.Signal(os.Interrupt))
	b.Must(watch.Wait())

	var report serving.Report
	b.Must(json.Unmarshal([]byte(operate(b, 0, "status shop -o json")), &report))
	b.Must(bed.Equal([]string{string(report.State), string(report.Findings[0].Reason), report.Routes[0].ARN}, []string{"broken", "NoReadyPod", group.ARN}))
	b.AwaitCondition("shop", keys.TargetsHealthy, metav1.ConditionFalse)
	b.AwaitCondition("shop", keys.TargetsSynced, metav1.ConditionTrue, "no record")
	d := diagnose(t, b, 0, "")
	d.has("service-paths", doctor.LevelWarning, "default/shop", "deregister-targets")
	d.has("service-paths", doctor.LevelWarning, "default/shop", "no ready pod")
	for _, once := range []string{"no ready pod", "deregister-targets"} {
		b.Must(bed.Equal(strings.Count(fmt.Sprint(d.Findings), once), 1))
	}

	b.AWS.Inject(awssim.Fault{AccessKey: "AKIAOPERATOR", Fail: awssim.Denied})
	operate(b, 0, "status shop", hostname, "pods: 0 of 0 ready  <- BROKEN", "could not read the path in AWS", "UnauthorizedOperation")
}

func TestStatusOfBoundGroupsShowsWhatIsLive(t *testing.T) {
	t.Parallel()
	s := newSite(t, bed.Options{Flags: []string{"--global-accelerator"}})
	a := s.AddNode("a")
	s.RunPods("web", a)
	s.bind(a)
	s.CreateService(bed.Service("shop", bed.Annotations{keys.Accelerator: "true"}, bed.Provisioned))
	s.RunPods("shop", a)
	operate(s.Bed, 0, "wait web")
	operate(s.Bed, 0, "wait shop", ".awsglobalaccelerator.com")
	operate(s.Bed, 0, "status shop --global-accelerator", "clients can be served", "accelerator "+s.AwaitHostname("shop")+"\n└─ load balancer ")

	// With no leader, an edit is not acted on.
	a.Agent.Stop()
	s.CreateGroup("next")
	s.Annotate("web", keys.TargetGroups, "http=next")
	out := operate(s.Bed, 0, "status web", "default/web: waiting", s.host, "listener TCP:80", "web-instances", "listener TCP:81", "web-addresses", "latest version", "no agent leads")
	s.Must(bed.Equal(strings.Contains(out, "group next"), false))
	s.Must(bed.Equal(strings.Contains(operate(s.Bed, 0, "status -n elsewhere", "no agent leads"), "default/"), false))
}

func TestABadServiceGetsOneLine(t *testing.T) {
	t.Parallel()
	b := bed.New(t, bed.Options{})
	elsewhere := kubeconfigOf(t, b, "plain", "shop")
	b.CreateService(bed.Service("plain", nil))
	for _, command := range []string{"status", "wait"} {
		for _, c := range []struct{ environment, args, want string }{
			{"", "absent", "there is no Service absent in the namespace default"},
			{"", "svc plain", "the agent does not keep Service default/plain"},
			{elsewhere, "plain", "cannot read Service shop/plain"},
			{"KUBECONFIG=" + os.DevNull, "plain", "there is no kubeconfig"},
		} {
			result := b.Run(strings.Fields(c.environment + " " + command + " " + c.args)...)
			if result.Code != 1 || result.Stdout != "" || strings.Count(result.Stderr, "\n") != 1 || !strings.Contains(result.Stderr, c.want) {
				t.Errorf("%s %s: got %+v, want one line with %q", command, c.args, result, c.want)
			}
		}
	}
	operate(b, 1, "status absent --namespace shop", "with -n", "--namespace is the agent's")
	operate(b, 2, "wait plain --namespace default", "give the Service's with -n")
	operate(b, 2, "status --watch", "name it")
	operate(b, 2, "status shop/web -n blog", "leave one out")
}
