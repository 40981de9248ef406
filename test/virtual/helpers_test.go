package virtual_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

const (
	aws = keys.AWSPrefix
	// moment is long enough for the leader to act, and far short of any timer.
	moment = 100 * time.Millisecond
	// patience is longer than any change takes, draining included.
	patience = 20 * time.Minute
	// repairTime is the five resync periods within which drift is repaired.
	repairTime = 5 * time.Minute
)

type (
	annotations = map[string]string
	change      = func(*v1.Service)
)

// site is a cluster with the helpers of these tests.
type site struct{ *virtual.Cluster }

// newSite adds the nodes a, b and c, one in each zone.
func newSite(c *virtual.Cluster) site {
	for _, name := range []string{"a", "b", "c"} {
		c.AddNode(name, func(n *v1.Node) { n.Labels["name"] = name })
	}
	return site{c}
}

// onSite leaves it to the test to start a leader.
func onSite(t *testing.T, test func(site)) {
	t.Helper()
	virtual.Run(t, awssim.Options{}, func(c *virtual.Cluster) { test(newSite(c)) })
}

// run starts a leader, and has AWS take as long as it really does.
func run(t *testing.T, test func(site)) {
	t.Helper()
	runOn(t, awssim.Options{Timing: awssim.RealisticTiming()}, test)
}

// runQuick starts a leader, and has AWS do everything at once, which saves the polling.
func runQuick(t *testing.T, test func(site)) {
	t.Helper()
	runOn(t, awssim.Options{}, test)
}

func runOn(t *testing.T, options awssim.Options, test func(site)) {
	t.Helper()
	virtual.Run(t, options, func(c *virtual.Cluster) {
		s := newSite(c)
		c.Sleep(options.Timing.Visibility)
		c.Start()
		test(s)
	})
}

// addNodes adds n0, n1 and so on, each after gap, and returns their names.
func (s site) addNodes(count int, gap time.Duration) string {
	names := make([]string, count)
	for i := range names {
		s.Sleep(gap)
		names[i] = fmt.Sprint("n", i)
		s.AddNode(names[i])
	}
	return strings.Join(names, " ")
}

// addNodeIn registers a node in the first zone whose interface has the given security groups.
func (s site) addNodeIn(name string, groups ...string) {
	s.T.Helper()
	instance := s.AWS.AddInstance(awssim.Instance{Tags: s.VPC.Tags(), ENIs: []awssim.ENI{{Subnet: s.VPC.Private[0].ID, SecurityGroups: groups}}})
	s.Sleep(5 * time.Second)
	s.RegisterNode(name, instance)
}

func excluded(n *v1.Node) { n.Labels[v1.LabelNodeExcludeBalancers] = "" }

func tainted(key string) func(*v1.Node) {
	return func(n *v1.Node) { n.Spec.Taints = []v1.Taint{{Key: key, Effect: v1.TaintEffectNoSchedule}} }
}

func ipv4Only(s *v1.Service) { s.Spec.IPFamilies = []v1.IPFamily{v1.IPv4Protocol} }

func port(number int32, protocol v1.Protocol) change {
	return func(s *v1.Service) {
		p := v1.ServicePort{Name: strings.ToLower(fmt.Sprint(protocol, number)), Port: number, Protocol: protocol}
		for _, twin := range s.Spec.Ports {
			if twin.Port == number {
				p.NodePort = twin.NodePort
			}
		}
		s.Spec.Ports = append(s.Spec.Ports, p)
	}
}

func onPort(nodePort int32) func(*v1.Service) {
	return func(s *v1.Service) { s.Spec.Ports[0].NodePort = nodePort }
}

func annotated(key, value string) func(*v1.Service) {
	return func(s *v1.Service) { s.Annotations[key] = value }
}

func withAnnotations(a annotations) change {
	return func(s *v1.Service) {
		maps.Copy(s.Annotations, a)
		maps.DeleteFunc(s.Annotations, func(_, value string) bool { return value == "" })
	}
}

// hostname returns the one name in a Service's status, or "".
func (s site) hostname(name string) string {
	s.T.Helper()
	ingress := s.Service(name).Status.LoadBalancer.Ingress
	if len(ingress) == 0 {
		return ""
	}
	if len(ingress) > 1 {
		s.T.Fatalf("the status of %s has several entries: %+v", name, ingress)
	}
	return ingress[0].Hostname
}

func (s site) records(name string) map[string]string {
	s.T.Helper()
	cm, err := s.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(s.T.Context(), name, metav1.GetOptions{})
	if err != nil {
		s.T.Fatal(err)
	}
	return cm.Data
}

func (s site) equal(what string, got, want any) {
	s.T.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.T.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (s site) must(_ any, err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// warned checks that exactly one Warning of the Service has all of texts.
func (s site) warned(name string, texts ...string) {
	s.T.Helper()
	all := s.Warnings(name)
	matching := slices.DeleteFunc(slices.Clone(all), func(w string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(w, text) })
	})
	if len(matching) != 1 {
		s.T.Errorf("want one Warning with %q, got: %q", texts, all)
	}
}

// otherWarnings leaves out the Warning that a bound group has no listener, since most tests give it none.
func (s site) otherWarnings(object string) []string {
	return slices.DeleteFunc(s.Warnings(object), func(w string) bool { return strings.HasPrefix(w, string(diagnosis.NoListener)+":") })
}

// expectWarning wants just one of [site.otherWarnings], which holds each of texts.
func (s site) expectWarning(object string, texts ...string) {
	s.T.Helper()
	s.Sleep(moment)
	got := s.otherWarnings(object)
	if len(got) != 1 || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(got[0], text) }) {
		s.T.Errorf("Warnings about %s: %q, want one with %q", object, got, texts)
	}
}

func (s site) expectNoAWSWrite() {
	s.T.Helper()
	if writes := s.AWS.ResetCalls().Writes(); len(writes) > 0 {
		s.T.Errorf("AWS was written to:\n%s", writes)
	}
}

// noWritesFor lets d pass, and checks that AWS has had no write since the log of calls was last reset.
func (s site) noWritesFor(d time.Duration) {
	s.T.Helper()
	s.Sleep(d)
	if writes := s.AWS.Calls().Writes(); len(writes) > 0 {
		s.T.Errorf("AWS was written to:\n%s", writes)
	}
}

// quiet checks that the leader has nothing left to write, to AWS or Kubernetes.
func (s site) quiet() {
	s.T.Helper()
	s.AWS.ResetCalls()
	s.KubeWrites()
	s.noWritesFor(6 * time.Minute)
	s.equal("writes to Kubernetes", s.KubeWrites(), []string(nil))
}
