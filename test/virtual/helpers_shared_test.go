package virtual_test

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// join creates a member of default/edge on one port. name may be "namespace/name".
func (s site) join(name string, number int32, a annotations, changes ...change) {
	s.T.Helper()
	all := annotations{keys.SharedLoadBalancer: "edge"}
	namespace, short, isGuest := strings.Cut(name, "/")
	if isGuest {
		name, all[keys.SharedLoadBalancer] = short, "default/edge"
		changes = append(changes, func(service *v1.Service) { service.Namespace = namespace })
	}
	maps.Copy(all, a)
	s.add(name, all, append([]change{func(service *v1.Service) { service.Spec.Ports[0].Port = number }}, changes...)...)
}

// joined is [site.join], and waits until the Service is ready.
func (s site) joined(name string, number int32, a annotations, changes ...change) {
	s.T.Helper()
	s.join(name, number, a, changes...)
	s.awaitReady(name)
}

func (s site) edit(name string, changes ...change) {
	s.T.Helper()
	s.UpdateService(name, func(service *v1.Service) {
		for _, change := range changes {
			change(service)
		}
	})
	s.Sleep(10 * time.Second)
}

// theNLB returns the account's only load balancer.
func (s site) theNLB() awssim.LoadBalancer {
	s.T.Helper()
	all := s.AWS.LoadBalancers()
	if len(all) != 1 {
		s.T.Fatalf("there are %d load balancers:\n%s", len(all), s.AWS.Calls().Writes())
	}
	return all[0]
}

func (s site) to(number int32) awssim.Flow {
	s.T.Helper()
	return awssim.Flow{LoadBalancer: s.theNLB().DNSName, Client: awssim.Client(awssim.IPv4), Port: number}
}

func (s site) strangerTo(number int32) awssim.Flow {
	s.T.Helper()
	f := s.to(number)
	f.Client = netip.MustParseAddr("192.0.2.9")
	return f
}

func (s site) otherStrangerTo(number int32) awssim.Flow {
	s.T.Helper()
	f := s.to(number)
	f.Client = netip.MustParseAddr("203.0.113.5")
	return f
}

// holders returns each listener as "443 default/web". The Service is that of its tags, and must be that of its group too.
func (s site) holders() (all []string) {
	s.T.Helper()
	for _, l := range s.theNLB().Listeners {
		holder := l.Tags[keys.ServiceTag]
		if of := s.AWS.TargetGroup(l.TargetGroup).Tags[keys.ServiceTag]; of != holder {
			holder += " but leads to " + of
		}
		all = append(all, fmt.Sprint(l.Port, " ", holder))
	}
	slices.Sort(all)
	return all
}

func (s site) awaitHolders(want ...string) {
	s.T.Helper()
	s.Await(patience, func() error {
		if got := s.holders(); !slices.Equal(got, want) {
			return fmt.Errorf("the listeners are %q, want %q", got, want)
		}
		return nil
	})
}

// answeredBy reports whether a flow gets through, and only to the node port of that Service.
func (s site) answeredBy(f awssim.Flow, service *v1.Service) bool {
	routes, err := s.AWS.Routes(f)
	return err == nil && len(routes) > 0 && !slices.ContainsFunc(routes, func(r awssim.Route) bool { return r.Target.Port != service.Spec.Ports[0].NodePort })
}

// loseRecords stops the leader, and deletes the records of the load balancers and the accelerators.
func (s site) loseRecords() {
	s.T.Helper()
	s.Stop()
	for _, name := range []string{keys.LoadBalancerRecords, keys.AcceleratorRecords} {
		_ = s.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Delete(s.T.Context(), name, metav1.DeleteOptions{}) // It need not exist.
	}
}

func (s site) deleteListener(l awssim.Listener) {
	s.T.Helper()
	s.must(s.AWS.ELB().DeleteListener(s.T.Context(), &elb.DeleteListenerInput{ListenerArn: &l.ARN}))
}
