package scenario

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// operate runs a command as the operator, and checks its exit status, its
// output, and that it wrote nothing to AWS.
func operate(b *bed.Bed, code int, command string, parts ...string) string {
	b.T.Helper()
	result := b.Run(strings.Fields(command)...)
	if err := bed.Contains(result.Stdout+result.Stderr, parts...); result.Code != code || err != nil {
		b.T.Fatalf("node-agent %s: exit %d, want %d; %v\n%s%s", command, result.Code, code, err, result.Stdout, result.Stderr)
	}
	b.T.Logf("$ node-agent %s\n%s%s", command, result.Stdout, result.Stderr)
	b.Must(bed.None(b.AWS.Calls().Writes().Where(func(c awssim.Call) bool { return c.AccessKey == "AKIAOPERATOR" })))
	return result.Stdout
}

// versions changes whenever anything that the agent could write in Kubernetes does.
func versions(b *bed.Bed) (all []string) {
	b.T.Helper()
	for _, resource := range []string{"nodes", "services", "events", "namespaces/kube-system/configmaps"} {
		text, err := b.Kube.CoreV1().RESTClient().Get().AbsPath("/api/v1", resource).SetHeader("Accept", "application/json").DoRaw(b.T.Context())
		b.Must(err)
		var list metav1.PartialObjectMetadataList
		b.Must(json.Unmarshal(text, &list))
		for _, item := range list.Items {
			all = append(all, item.Name+"@"+item.ResourceVersion)
		}
	}
	return all
}

func writeManifest(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "service.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPlanForetellsWhatTheLeaderDoes(t *testing.T) {
	t.Parallel()
	s := newSite(t, bed.Options{})
	plain := s.AddPlainNode("plain")
	s.Annotate("web", keys.TargetGroups, siteBinding)
	s.CreateService(bed.Service("shop", bed.Annotations{keys.AWSPrefix + "scheme": "internet-facing"}, bed.Provisioned))

	before := versions(s.Bed)
	operate(s.Bed, 3, "plan --exit-code", "Service default/shop", "+ load balancer", "+ listener TCP:80",
		"+ targets of web-instances: "+plain.ID, "+ targets of web-addresses: "+plain.IPv4().String())
	operate(s.Bed, 0, "status", "no agent leads", "target group web-instances lacks 1 target")
	s.Must(bed.Equal(versions(s.Bed), before))

	a := s.AddNode("a")
	s.awaitMembers(a, plain)
	s.AwaitCondition("shop", keys.LoadBalancerReady, metav1.ConditionTrue)
	s.AwaitCondition("shop", keys.TargetsSynced, metav1.ConditionTrue)
	operate(s.Bed, 0, "plan --exit-code", "2 Services planned: 0 changes, 0 problems")

	const shop = `apiVersion: v1
kind: Service
metadata:
  name: shop
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    service.beta.kubernetes.io/aws-load-balancer-proxy-protocol: "*"
spec:
  type: LoadBalancer
  ports: [{name: http, port: 80}, {name: https, port: 443}]
`
	out := operate(s.Bed, 0, "plan -f "+writeManifest(t, shop), "+ listener TCP:443", "proxy_protocol_v2.enabled", "are examples here")
	if strings.Contains(out, "+ load balancer") || strings.Contains(out, "targets of") {
		t.Errorf("the manifest leaves the live Service its class and its node port, but the plan does not:\n%s", out)
	}
	operate(s.Bed, 1, "plan -f "+writeManifest(t, strings.Replace(shop, "internet-facing", "internal", 1)), "problem: ", "scheme")
}

func TestStatusPutsProblemsFirst(t *testing.T) {
	t.Parallel()
	// No resync may repair what the test breaks.
	s := newSite(t, bed.Options{Flags: []string{"--global-accelerator", "--resync-period=1h"}})
	a, excluded := s.AddNode("a"), s.AddPlainNode("excluded", bed.Labelled(corev1.LabelNodeExcludeBalancers, ""))
	s.RunPods("web", a)
	s.bind(a)
	s.CreateService(bed.Service("shop", bed.Annotations{keys.Accelerator: "true"}, bed.Provisioned))
	s.RunPods("shop", a)
	s.AwaitCondition("shop", keys.AcceleratorReady, metav1.ConditionTrue)
	s.Eventually("every target is healthy", func() error {
		return bed.Contains(s.Run("status", "--global-accelerator").Stdout, "No problems.")
	})
	out := operate(s.Bed, 0, "status --global-accelerator", "Leader:  a_", "Cluster: "+bed.ClusterName)
	s.Must(bed.Contains(strings.Join(strings.Fields(out), " "),
		"a "+a.ID+" "+a.IPv4().String()+","+a.IPv6().String()+" manage disabled yes",
		"excluded "+excluded.ID, "enabled no: excluded by label",
		".amazonaws.com "+s.AWS.Accelerators()[0].DNSName))

	s.AWS.Register(s.addresses.ARN, foreignTarget)
	s.AWS.Deregister(s.instances.ARN, s.instances.Targets(s.nodePort, a)...)
	s.Annotate("shop", keys.AWSPrefix+"scheme", "\x1b[2Jpublic")
	s.AwaitCondition("shop", keys.LoadBalancerReady, metav1.ConditionFalse)
	s.Eventually("the foreign target is unhealthy", func() error { return bed.Equal(s.AWS.Health(s.addresses.ARN)[foreignTarget], "unhealthy") })
	out = operate(s.Bed, 0, "status --global-accelerator", `is "\x1b[2Jpublic": use internal or internet-facing`, "web-instances lacks 1 target", "web-addresses has 1 unhealthy target")
	if !strings.HasPrefix(out, "3 problems:\n") || strings.Contains(out, "\x1b") {
		t.Errorf("got %q", out)
	}

	type group struct{ Healthy, Unhealthy, Missing int }
	var status struct {
		Services []struct{ Groups []group }
	}
	s.Must(json.Unmarshal([]byte(operate(s.Bed, 0, "status --output json")), &status))
	s.Must(bed.Equal(status.Services[1].Groups, []group{{Healthy: 1, Unhealthy: 1}, {Missing: 1}}))

	// Without AWS it still shows what Kubernetes knows.
	s.AWS.Inject(awssim.Fault{AccessKey: "AKIAOPERATOR", Fail: awssim.Denied})
	operate(s.Bed, 0, "status", "AWS: ", "UnauthorizedOperation", a.Instance.IPv6().String(), "default/web", "use internal or internet-facing")
}

func TestReleaseChangesNothingInAWS(t *testing.T) {
	t.Parallel()
	s := newSite(t, bed.Options{})
	a := s.AddNode("a")
	s.bind(a)
	for _, name := range []string{"shop", "blog"} {
		s.CreateService(bed.Service(name, nil, bed.Provisioned))
		s.AwaitCondition(name, keys.LoadBalancerReady, metav1.ConditionTrue)
		s.AwaitCondition(name, keys.TargetsSynced, metav1.ConditionTrue)
	}
	for _, name := range []string{"web", "shop", "blog"} {
		s.awaitHealthy(name)
	}
	s.CreateService(bed.Service("bystander", nil))
	hostname := s.AwaitHostname("shop")
	shop, _ := s.AWS.LoadBalancer(hostname)
	s.AWS.ResetCalls()

	before := versions(s.Bed)
	operate(s.Bed, 0, "__complete release default/", "default/shop\n")
	operate(s.Bed, 0, "release --all --dry-run", "Would release default/shop", shop.ARN)
	operate(s.Bed, 1, "release shop nonsense", `no Service "nonsense"`)
	operate(s.Bed, 1, "release shop --namespace default", "give --namespace kube-system")
	s.Must(bed.Equal(versions(s.Bed), before))

	wantReleased := func(name string) {
		t.Helper()
		service := s.GetService(name)
		s.Must(bed.Equal(service.Annotations[keys.Managed], "false"))
		s.Must(bed.None(service.Finalizers))
		s.Must(bed.None(service.Status.Conditions))
	}
	operate(s.Bed, 0, "release default/shop", "Released default/shop", shop.ARN, "target group", "security group")
	wantReleased("shop")
	s.Must(bed.Equal(s.AwaitHostname("shop"), hostname))

	// With no agent, and a deletion that hangs for want of one.
	a.Agent.Stop()
	s.Must(s.Kube.CoreV1().Services(bed.Namespace).Delete(t.Context(), "web", metav1.DeleteOptions{}))
	operate(s.Bed, 0, "release --all", "Released default/blog", "Released default/web", s.instances.ARN, "(shared)")
	wantReleased("blog")
	s.Must(bed.Equal(len(s.GetService("bystander").Annotations), 0))
	for _, name := range []string{keys.BindingRecords, keys.LoadBalancerRecords} {
		records, err := s.Kube.CoreV1().ConfigMaps(bed.AgentNamespace).Get(t.Context(), name, metav1.GetOptions{})
		s.Must(err)
		s.Must(bed.Equal(slices.Collect(maps.Values(records.Data)), []string{"1"})) // the format's version
	}

	// A later agent takes back a Service whose annotation is removed, and leaves the rest.
	a.StartAgent()
	s.Annotate("shop", keys.Managed, "")
	s.AwaitCondition("shop", keys.LoadBalancerReady, metav1.ConditionTrue)
	s.Must(s.hasMembers(a))
	s.Must(bed.None(s.AWS.Calls().To(awssim.ELB).Writes()))
}
