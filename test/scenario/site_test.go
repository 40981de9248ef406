package scenario

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// resync is the period of scenarios that wait for a resync, or for none to do harm.
const resync = 2 * time.Second

func quickResync() bed.Options {
	return bed.Options{Flags: []string{"--resync-period=" + resync.String()}}
}

// foreignTarget is a machine outside the VPC that somebody else registered.
var foreignTarget = awssim.Target{ID: "192.168.0.1", Port: 8080}

// site is the Service "web" behind an NLB that Terraform made: port 80 leads to
// a group of instances, and port 81 to a group of IPv4 addresses.
type site struct {
	*bed.Bed
	instances, addresses bed.Group
	nodePort             int32
	host                 string
}

const siteBinding = "http=web-instances, http=web-addresses"

// newSite makes a site whose Service is not bound yet.
func newSite(t *testing.T, options bed.Options, edits ...func(*corev1.Service)) *site {
	t.Helper()
	s := &site{Bed: bed.New(t, options)}
	service := s.CreateService(bed.Service("web", nil, edits...))
	s.nodePort = service.Spec.Ports[0].NodePort
	var check []func(*awssim.TargetGroup)
	if port := service.Spec.HealthCheckNodePort; port != 0 {
		check = append(check, bed.CheckedAt(port))
	}
	s.instances = s.CreateGroup("web-instances", check...)
	s.addresses = s.CreateGroup("web-addresses", append(check, bed.OfAddresses(bed.IPv4))...)
	s.host = s.CreateLoadBalancer("web", map[int32]bed.Group{80: s.instances, 81: s.addresses})
	return s
}

// bind annotates the Service, and waits until its groups hold the nodes.
func (s *site) bind(nodes ...*bed.Node) {
	s.T.Helper()
	s.Annotate("web", keys.TargetGroups, siteBinding)
	s.awaitMembers(nodes...)
	s.AwaitCondition("web", keys.TargetsSynced, metav1.ConditionTrue)
}

// awaitHealthy waits until the leader has nothing more to say in a Service's status.
func (s *site) awaitHealthy(name string) {
	s.T.Helper()
	s.AwaitCondition(name, keys.TargetsHealthy, metav1.ConditionTrue)
	s.AwaitCondition(name, keys.Observed, metav1.ConditionTrue)
}

// hasMembers checks that both groups hold the nodes, and nothing else but the foreign target.
func (s *site) hasMembers(nodes ...*bed.Node) error {
	for _, group := range []bed.Group{s.instances, s.addresses} {
		want := group.Targets(s.nodePort, nodes...)
		if slices.Contains(s.AWS.Targets(group.ARN), foreignTarget) {
			want = append(want, foreignTarget)
		}
		if err := s.HasTargets(group, want...); err != nil {
			return err
		}
	}
	return nil
}

func (s *site) awaitMembers(nodes ...*bed.Node) {
	s.T.Helper()
	s.Eventually("the groups hold the members", func() error { return s.hasMembers(nodes...) })
}

// keepsMembers checks that the groups hold the nodes for longer than a resync.
func (s *site) keepsMembers(nodes ...*bed.Node) {
	s.T.Helper()
	s.Consistently(resync*3/2, "the groups hold the members", func() error { return s.hasMembers(nodes...) })
}

// addForeignTarget has somebody else register a target, which must be there at the end.
func (s *site) addForeignTarget() {
	s.AWS.Register(s.addresses.ARN, foreignTarget)
	s.T.Cleanup(func() {
		if !slices.Contains(s.AWS.Targets(s.addresses.ARN), foreignTarget) {
			s.T.Errorf("the foreign target was removed")
		}
	})
}

// startClient keeps asking both ports, one in each family.
func (s *site) startClient() *bed.SteadyClient {
	s.T.Helper()
	return s.StartClient(bed.Address{Family: bed.IPv6, Host: s.host, Port: 80}, bed.Address{Family: bed.IPv4, Host: s.host, Port: 81})
}

// callsOf keeps the calls that one agent made.
func callsOf(agent *bed.Agent, calls awssim.Calls) awssim.Calls {
	return calls.Where(func(c awssim.Call) bool { return c.AccessKey == agent.AccessKey })
}
