package virtual_test

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

const (
	// registration is how long a new target stays "initial" on a [podSite].
	registration = 30 * time.Second
	// lookUp is long enough for EC2 to confirm a new address.
	lookUp = time.Second
)

// podSite is a site with a leader and with pods.
type podSite struct {
	site
	pods *virtual.Pods
	// addrs holds each pod's, IPv4 first.
	addrs map[string][]netip.Addr
}

func withPods(t *testing.T, test func(podSite)) {
	t.Helper()
	runOn(t, awssim.Options{Timing: awssim.Timing{Registration: registration, Deregistration: 10 * time.Second}}, func(s site) {
		test(podSite{s, s.RunPods(), map[string][]netip.Addr{}})
	})
}

var (
	toPods    = annotated(keys.TargetType, "pod-ip")
	selectWeb = virtual.Selecting("web")
	gated     = virtual.Gated(keys.TargetHealthyGate)
)

func clusterIP(s *v1.Service) { s.Spec.Type = v1.ServiceTypeClusterIP }

func targetPort(port string) change {
	return func(s *v1.Service) { s.Spec.Ports[0].TargetPort = intstr.Parse(port) }
}

func listening(port int32) func(*v1.Pod) {
	return func(pod *v1.Pod) { pod.Spec.Containers[0].Ports[0].ContainerPort = port }
}

// pod runs a pod of the app web on the node that its name starts with.
func (s podSite) pod(name string, changes ...func(*v1.Pod)) {
	s.T.Helper()
	s.addrs[name] = s.pods.Add(name, "web", name[:1], changes...)
}

// front makes a bindable group behind port 80 of an NLB that someone else made.
func (s podSite) front(group string) awssim.Flow {
	lb := s.VPC.AddTerraformNLB("front-"+group, awssim.Listener{Port: 80, TargetGroup: s.addGroup(group).ARN})
	return awssim.Flow{LoadBalancer: lb.ARN, Client: awssim.Client(awssim.IPv4), Port: 80}
}

// servePods binds the ClusterIP Service web to the group web-v4, and waits until its pods a1 and b1 serve.
func (s podSite) servePods(changes ...change) awssim.Flow {
	s.T.Helper()
	flow := s.front("web-v4")
	s.pod("a1")
	s.pod("b1")
	s.bind("web", []string{"web-v4"}, append([]change{clusterIP, selectWeb, toPods}, changes...)...)
	s.holds(lookUp, "web-v4", "a1 b1")
	s.Sleep(3 * time.Minute)
	return flow
}

// podTarget takes "a1", or "a1:9090" for another port than the usual.
func (s podSite) podTarget(family awssim.Family, pod string) awssim.Target {
	name, port, other := strings.Cut(pod, ":")
	t := awssim.Target{ID: s.addrs[name][0].String(), Port: virtual.PodPort}
	if family == awssim.IPv6 {
		t.ID = s.addrs[name][len(s.addrs[name])-1].String()
	}
	if other {
		t.Port = intstr.Parse(port).IntVal
	}
	return t
}

// holds waits at most limit for a group to hold just these pods, and the others.
func (s podSite) holds(limit time.Duration, group, pods string, others ...awssim.Target) {
	s.T.Helper()
	for pod := range strings.FieldsSeq(pods) {
		others = append(others, s.podTarget(s.AWS.TargetGroup(group).Family, pod))
	}
	s.expect(limit, group, "", others...)
}

func (s podSite) stillHolds(after time.Duration, group, pods string, others ...awssim.Target) {
	s.T.Helper()
	s.Sleep(after)
	s.holds(0, group, pods, others...)
}

// deaf has these addresses answer on no port, and all others on every port.
func (s podSite) deaf(addrs ...netip.Addr) {
	s.AWS.SampleHealth()
	s.AWS.SetServes(func(p awssim.Probe) bool { return !slices.Contains(addrs, p.To.Addr()) })
	s.AWS.SampleHealth()
}

// answerAsPods has only the pods that exist now answer, on their containers' ports, and every node port.
func (s podSite) answerAsPods() {
	open := map[netip.AddrPort]bool{}
	for name := range maps.Keys(s.addrs) {
		for _, addr := range s.addrs[name] {
			open[netip.AddrPortFrom(addr, uint16(s.pods.Get(name).Spec.Containers[0].Ports[0].ContainerPort))] = true
		}
	}
	s.AWS.SetServes(func(p awssim.Probe) bool { return open[p.To] || p.To.Port() >= 30000 })
}

func (s podSite) awaitReadyPod(limit time.Duration, name string) {
	s.T.Helper()
	s.Await(limit, func() error {
		if pod := s.pods.Get(name); !virtual.IsReady(pod) {
			return fmt.Errorf("pod %s is not Ready: %+v %q", name, pod.Status.Conditions, s.Warnings(name))
		}
		return nil
	})
}

func (s podSite) stillUnready(after time.Duration, name string) {
	s.T.Helper()
	if s.Sleep(after); virtual.IsReady(s.pods.Get(name)) {
		s.T.Fatalf("pod %s is Ready: %+v", name, s.pods.Get(name).Status.Conditions)
	}
}

// servedFor checks every second that each connection of a flow gets through.
func (s podSite) servedFor(d time.Duration, flow awssim.Flow) {
	s.T.Helper()
	for start := time.Now(); time.Since(start) < d; s.Sleep(time.Second) {
		if err := s.AWS.Reach(flow); err != nil {
			s.T.Fatalf("after %s: %v", time.Since(start), err)
		}
	}
}
