package virtual_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// edge is a cluster with one node, whose leader has --global-accelerator.
type edge struct{ site }

func runEdge(t *testing.T, test func(edge)) {
	t.Helper()
	timing := awssim.Timing{Provisioning: 10 * time.Second, Registration: 5 * time.Second, Release: 5 * time.Second, Deployment: 20 * time.Second}
	virtual.Run(t, awssim.Options{Timing: timing}, func(c *virtual.Cluster) {
		c.Config.GlobalAccelerator = true
		c.AddNode("a")
		test(edge{site{c}})
	})
}

// addOthers makes the Service "web" as another controller leaves it: with an
// internal NLB, whose target group preserves client addresses.
func (e edge) addOthers(changes ...func(*awssim.LoadBalancer)) awssim.LoadBalancer {
	name := fmt.Sprint("others", len(e.AWS.TargetGroups()))
	group := e.AWS.AddTargetGroup(awssim.TargetGroup{Name: name, VPC: e.VPC.VPC, Attributes: awssim.Attributes{"preserve_client_ip.enabled": "true"}})
	lb := awssim.LoadBalancer{
		Name: name, Internal: true, Zones: []awssim.Zone{{Subnet: e.VPC.Private[0].ID}},
		SecurityGroups: []string{e.VPC.NodeGroup}, Listeners: []awssim.Listener{{Port: 80, TargetGroup: group.ARN}},
	}
	for _, change := range changes {
		change(&lb)
	}
	lb = e.AWS.AddLoadBalancer(lb)
	publish := func(s *v1.Service) {
		s.Spec.Type, s.Spec.LoadBalancerClass = v1.ServiceTypeLoadBalancer, new("service.k8s.aws/nlb")
		s.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: lb.DNSName}}
	}
	if e.Service("web") == nil {
		e.AddService("web", map[string]string{keys.Accelerator: "true"}, publish)
	} else {
		e.UpdateService("web", publish)
	}
	return lb
}

func (e edge) addOwn(annotations map[string]string) {
	all := map[string]string{keys.Accelerator: "true"}
	maps.Copy(all, annotations)
	e.AddService("web", all, virtual.OurClass)
}

// awaitOne waits until "web" is ready, and checks that it has one whole accelerator and tells of it.
func (e edge) awaitOne() awssim.GlobalAccelerator {
	e.T.Helper()
	e.AwaitCondition(20*time.Minute, "web", keys.AcceleratorReady, metav1.ConditionTrue)
	all := e.AWS.Accelerators()
	if len(all) != 1 || !all[0].Deployed || len(all[0].Listeners) != 1 || len(all[0].Listeners[0].Groups[0].Endpoints) != 1 {
		e.T.Fatalf("accelerators: %+v\n%s", all, e.writes())
	}
	a, annotations, message := all[0], e.Service("web").Annotations, e.Condition("web", keys.AcceleratorReady).Message
	addresses := strings.ReplaceAll(strings.Trim(fmt.Sprint(a.Addresses), "[]"), " ", ",")
	if annotations[keys.AcceleratorDNSName] != a.DNSName || annotations[keys.AcceleratorAddresses] != addresses || !strings.Contains(message, a.DNSName) {
		e.T.Fatalf("%s at %s is told as %v and %q", a.DNSName, addresses, annotations, message)
	}
	return a
}

func (e edge) awaitRefusal(texts ...string) {
	e.T.Helper()
	e.AwaitCondition(10*time.Minute, "web", keys.AcceleratorReady, metav1.ConditionFalse, texts...)
	e.Sleep(6 * time.Minute) // past the next resync
	e.warned("web", texts[0])
}

func (e edge) writes() awssim.Calls { return e.AWS.Calls().To(awssim.Accelerator).Writes() }

// wantMadeOnce checks that AWS took one create and was asked for no delete.
func (e edge) wantMadeOnce() {
	e.T.Helper()
	made := e.writes().Action("CreateAccelerator").Where(func(c awssim.Call) bool { return c.Code == "" })
	if len(made) != 1 || len(e.writes().Action("Delete*")) > 0 {
		e.T.Fatalf("want one create and no delete:\n%s", e.writes())
	}
}

func (e edge) wantNothingLeft() {
	e.T.Helper()
	if accelerators, nlbs := e.AWS.Accelerators(), e.AWS.LoadBalancers(); len(accelerators)+len(nlbs) > 0 {
		e.T.Fatalf("left: %+v, %+v", accelerators, nlbs)
	}
}

func (e edge) wantHostname(want string) {
	e.T.Helper()
	if got := e.hostname("web"); got != want {
		e.T.Fatalf("the status has %q, want %q", got, want)
	}
}

func (e edge) wantQuiet(d time.Duration) {
	e.T.Helper()
	e.AWS.ResetCalls()
	e.KubeWrites()
	e.Sleep(d)
	if aws, kube := e.AWS.Calls().Writes(), e.KubeWrites(); len(aws)+len(kube) > 0 {
		e.T.Fatalf("writes while nothing differs: %v\n%s", kube, aws)
	}
}
