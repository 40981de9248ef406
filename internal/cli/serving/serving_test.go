package serving

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/internal/leader/service"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

func TestNamesAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct{ typed, flag, want string }{
		{"web", "", "/web"},
		{"web", "shop", "shop/web"},
		{"svc/web", "", "/web"},
		{"Service/Web", "shop", "shop/web"},
		{"services/web", "", "/web"},
		{"svc web", "", "/web"},
		{"Service shop/web", "", "shop/web"},
		{"shop/web", "shop", "shop/web"},
		{"\u00a0shop / web\r", "", "shop/web"},
		{"svc/shop/web", "", "shop/web"},
		{"svc", "", "/svc"},
		{"web", "svc", "svc/web"},
		{"shop/web", "blog", "leave one out"},
		{"web blog", "", "one Service"},
		{"web,blog", "", "one Service"},
		{"web.shop.svc", "", "one Service"},
		{"a/b/c", "", "one Service"},
		{"shop/", "", "one Service"},
		{"", "", "one Service"},
		{"\x1b[2J", "", `"\x1b[2J" is not`},
	} {
		name, err := ParseName(strings.Split(c.typed, " "), c.flag)
		if err == nil && name.String() != c.want || err != nil && (strings.Contains(c.want, "/") || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%q with -n %q: got %v, %v; want %s", c.typed, c.flag, name, err, c.want)
		}
	}
}

var web = types.NamespacedName{Namespace: "shop", Name: "web"}

// served returns a provisioned Service that the agent has observed after the edits.
func served(edits ...func(*v1.Service)) *v1.Service {
	s := &v1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: web.Namespace, Name: web.Name},
		Spec: v1.ServiceSpec{
			Type: v1.ServiceTypeLoadBalancer, LoadBalancerClass: new(keys.LoadBalancerClass),
			Ports: []v1.ServicePort{{Protocol: v1.ProtocolTCP, Port: 80, NodePort: 30080}},
		},
	}
	s.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: "nlb.example"}}
	with(keys.TargetsHealthy, metav1.ConditionTrue, "Healthy")(s)
	for _, edit := range edits {
		edit(s)
	}
	s.Status.Conditions = append(s.Status.Conditions, metav1.Condition{Type: keys.Observed, Status: metav1.ConditionTrue, Message: "digest " + service.Digest(s)})
	return s
}

func with(kind string, status metav1.ConditionStatus, reason string) func(*v1.Service) {
	return func(s *v1.Service) {
		s.Status.Conditions = append(s.Status.Conditions, metav1.Condition{Type: kind, Status: status, Reason: reason, Message: "because " + reason})
	}
}

func TestWhatWaitWaitsFor(t *testing.T) {
	noConditions := func(s *v1.Service) { s.Status.Conditions = nil }
	noHostname := func(s *v1.Service) { s.Status.LoadBalancer.Ingress = nil }
	onlyAsking := func(key, value string) func(*v1.Service) {
		return func(s *v1.Service) { s.Spec.LoadBalancerClass, s.Annotations = nil, map[string]string{key: value} }
	}
	edited, unclaimed := served(), served(func(s *v1.Service) { s.Spec.LoadBalancerClass = nil })
	edited.Spec.Ports[0].Port, unclaimed.Status = 81, v1.ServiceStatus{}
	for name, c := range map[string]struct {
		service *v1.Service
		want    string
	}{
		"healthy":                  {served(), ""},
		"strangers":                {served(with(keys.TargetsSynced, metav1.ConditionTrue, "StrayTargets")), ""},
		"another's condition":      {served(with("example.com/Ready", metav1.ConditionFalse, "No")), ""},
		"bound, with no hostname":  {served(noHostname, onlyAsking(keys.TargetGroups, "80=web")), ""},
		"only an accelerator":      {served(noConditions, onlyAsking(keys.Accelerator, "true"), with(keys.AcceleratorReady, metav1.ConditionTrue, "Deployed")), ""},
		"edited":                   {edited, "latest version"},
		"unclaimed":                {unclaimed, "--claim-unclassed"},
		"no target group":          {served(noConditions), "no condition " + keys.TargetsHealthy},
		"no hostname":              {served(noHostname), "no hostname"},
		"refused":                  {served(with(keys.LoadBalancerReady, metav1.ConditionFalse, "InvalidAnnotation")), "because InvalidAnnotation"},
		"an accelerator, not kept": {served(with(keys.AcceleratorReady, metav1.ConditionUnknown, "AcceleratorsDisabled")), "because AcceleratorsDisabled"},
		"released":                 {served(onlyAsking(keys.Managed, "false")), "it was released"},
		"another's class":          {served(func(s *v1.Service) { s.Spec.LoadBalancerClass = new("other") }), `loadBalancerClass is "other"`},
		"being deleted":            {served(func(s *v1.Service) { s.DeletionTimestamp = new(metav1.Now()) }), "being deleted"},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, err := Wait(t.Context(), fake.NewSimpleClientset(c.service), web, time.Minute, func(string) {})
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %q", name, err, c.want)
			}
		})
	}
}

func TestWatchIsQuietUntilSomethingChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kube, reports := fake.NewSimpleClientset(served()), 0
		// Each report begins its look at AWS with the Nodes, so this counts them and ends them there.
		kube.PrependReactor("list", "nodes", func(k8stesting.Action) (bool, runtime.Object, error) {
			reports++
			return true, nil, errors.New("forbidden")
		})
		go func() {
			services := kube.CoreV1().Services(web.Namespace)
			time.Sleep(5 * time.Minute)
			refused := served(with(keys.LoadBalancerReady, metav1.ConditionFalse, "InvalidAnnotation"))
			refused.ResourceVersion = "changed"
			_, updateErr := services.Update(t.Context(), refused, metav1.UpdateOptions{})
			time.Sleep(2 * glancePeriod)
			if err := errors.Join(updateErr, services.Delete(t.Context(), web.Name, metav1.DeleteOptions{})); err != nil {
				t.Error(err)
			}
		}()
		shown := 0
		err := Inspector{Kube: kube}.Watch(t.Context(), served(), func(Report) error { shown++; return nil }, func(err error) { t.Error(err) })
		if shown != 2 || reports < 9 || reports > 12 || !isFinal(err) {
			t.Errorf("it showed %d of %d reports, and ended with %v", shown, reports, err)
		}
	})
}

func TestTreeMarksOnlyTheBrokenBranch(t *testing.T) {
	route := func(port int32, group string, targets diagnosis.Counts) diagnosis.Route {
		return diagnosis.Route{
			LoadBalancer: diagnosis.LoadBalancer{ARN: "arn", DNSName: "nlb.example", Families: []lbsync.Family{lbsync.IPv4}},
			Listeners:    []diagnosis.Listener{{Protocol: "TCP", Port: port}},
			Group:        group, Family: lbsync.IPv4, NodePort: 30000 + port, Targets: targets,
		}
	}
	page := terminal.Page{Colour: true}
	Report{
		Service: "shop/web", State: Broken, Accelerator: "ga.example", Pods: &Pods{1, 2}, Notes: []string{"a\nnote"},
		Routes: []diagnosis.Route{route(80, "http", diagnosis.Counts{Healthy: 2, Strangers: 1}), route(443, "https", diagnosis.Counts{Unhealthy: 2})},
		Findings: []diagnosis.Finding{
			{Severity: diagnosis.Broken, Link: diagnosis.AtTargets, Port: 443, Group: "https", Cause: "shut \x1b[2Jout", Fix: "open it"},
			{Severity: diagnosis.Note, Link: diagnosis.AtTargets, Port: 80, Group: "http", Cause: "a stranger", Fix: "remove it"},
		},
	}.Print(&page)
	var got strings.Builder
	if _, err := page.WriteTo(&got); err != nil {
		t.Fatal(err)
	}
	want := strings.NewReplacer("«", "\x1b[31m", "»", "\x1b[0m").Replace(`Service shop/web: «a link is broken»

accelerator ga.example
└─ load balancer nlb.example (internet-facing, ipv4)
   ├─ listener TCP:80
   │  └─ target group http (ipv4)
   │     └─ targets on node port 30080: 2 healthy, and 1 stranger
   │        └─ pods: 1 of 2 ready
   └─ listener TCP:443
      └─ target group https (ipv4)
         └─ targets on node port 30443: 0 healthy, 2 unhealthy  «<- BROKEN»
            │  port 443: shut \x1b[2Jout
            │  fix: open it
            └─ pods: 1 of 2 ready

note: port 80: a stranger
  fix: remove it
note: a\nnote
`)
	if got.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &got, want)
	}
}
