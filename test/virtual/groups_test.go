package virtual_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// moment is long enough for the leader to act, and far short of any timer.
const moment = 100 * time.Millisecond

// site is a cluster with the nodes a, b and c, and bound groups.
type site struct{ *virtual.Cluster }

func newSite(c *virtual.Cluster) site {
	for _, name := range []string{"a", "b", "c"} {
		c.AddNode(name, func(n *v1.Node) { n.Labels["name"] = name })
	}
	return site{c}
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

// addGroup makes a bindable group: of addresses if its name ends in -v4 or -v6, else of instances.
func (s site) addGroup(name string) awssim.TargetGroup {
	g := awssim.TargetGroup{Name: name}
	if strings.HasSuffix(name, "-v4") {
		g.TargetType = elbtypes.TargetTypeEnumIp
	} else if strings.HasSuffix(name, "-v6") {
		g.TargetType, g.Family = elbtypes.TargetTypeEnumIp, awssim.IPv6
	}
	return s.VPC.AddBindableGroup(virtual.Namespace, g)
}

// bind makes the groups and a Service on node port 31000 that names them.
func (s site) bind(service string, groups []string, changes ...func(*v1.Service)) {
	var refs []string
	for _, name := range groups {
		if !slices.ContainsFunc(s.AWS.TargetGroups(), func(g awssim.TargetGroup) bool { return g.Name == name }) {
			s.addGroup(name)
		}
		refs = append(refs, "http="+name)
	}
	s.AddService(service, map[string]string{keys.TargetGroups: strings.Join(refs, ",")},
		append([]func(*v1.Service){onPort(31000)}, changes...)...)
}

// serve binds the Service web to the group web, starts a leader, and waits until the two are in step.
func (s site) serve(changes ...func(*v1.Service)) {
	s.T.Helper()
	s.bind("web", []string{"web"}, changes...)
	s.Start()
	s.awaitSynced("web")
}

func onPort(nodePort int32) func(*v1.Service) {
	return func(s *v1.Service) { s.Spec.Ports[0].NodePort = nodePort }
}

func annotated(key, value string) func(*v1.Service) {
	return func(s *v1.Service) { s.Annotations[key] = value }
}

func (s site) awaitSynced(service string) {
	s.T.Helper()
	s.AwaitCondition(10*time.Second, service, keys.TargetsSynced, metav1.ConditionTrue)
}

func (s site) target(group, node string, port int32) awssim.Target {
	in := s.Instance(node)
	switch {
	case strings.HasSuffix(group, "-v4"):
		return awssim.Target{ID: in.IPv4().String(), Port: port}
	case strings.HasSuffix(group, "-v6"):
		return awssim.Target{ID: in.IPv6().String(), Port: port}
	default:
		return awssim.Target{ID: in.ID, Port: port}
	}
}

func (s site) targets(group, nodes string) []awssim.Target {
	var targets []awssim.Target
	for node := range strings.FieldsSeq(nodes) {
		targets = append(targets, s.target(group, node, 31000))
	}
	return targets
}

// expect waits at most limit for a group to hold just these nodes, on port 31000, and the others.
func (s site) expect(limit time.Duration, group, nodes string, others ...awssim.Target) {
	s.T.Helper()
	texts := func(targets []awssim.Target) (texts []string) {
		for _, t := range targets {
			texts = append(texts, t.String())
		}
		return slices.Sorted(slices.Values(texts))
	}
	s.Await(limit, func() error {
		if got, want := texts(s.AWS.Targets(group)), texts(append(s.targets(group, nodes), others...)); !slices.Equal(got, want) {
			return fmt.Errorf("%s holds %v, want %q and %v: %v", group, got, nodes, others, want)
		}
		return nil
	})
}

// expectAfter lets d pass first.
func (s site) expectAfter(d time.Duration, group, nodes string, others ...awssim.Target) {
	s.T.Helper()
	s.Sleep(d)
	s.expect(0, group, nodes, others...)
}

func (s site) expectNoAWSWrite() {
	s.T.Helper()
	if writes := s.AWS.ResetCalls().Writes(); len(writes) > 0 {
		s.T.Errorf("AWS was written to:\n%s", writes)
	}
}

// expectWarning wants just one Warning about the object, which holds each of texts.
func (s site) expectWarning(object string, texts ...string) {
	s.T.Helper()
	s.Sleep(moment)
	got := s.Warnings(object)
	if len(got) != 1 || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(got[0], text) }) {
		s.T.Errorf("Warnings about %s: %q, want one with %q", object, got, texts)
	}
}

func (s site) records(name string) map[string]string {
	s.T.Helper()
	cm, err := s.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(s.T.Context(), name, metav1.GetOptions{})
	if err != nil {
		s.T.Fatal(err)
	}
	return cm.Data
}

func excluded(n *v1.Node) { n.Labels[v1.LabelNodeExcludeBalancers] = "" }

func tainted(key string) func(*v1.Node) {
	return func(n *v1.Node) { n.Spec.Taints = []v1.Taint{{Key: key, Effect: v1.TaintEffectNoSchedule}} }
}
