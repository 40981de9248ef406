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
