package scenario

import (
	"cmp"
	"encoding/json"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/dualstack-agent/node-agent/internal/cli/adopt"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/bed"
	"github.com/dualstack-agent/node-agent/test/peers"
)

const typeKey = keys.AWSPrefix + "type"

// peerSite is a cluster of three nodes with no agent yet, and with Services as the other controllers left them.
type peerSite struct {
	*bed.Bed
	*peers.Site
	// first is the node on which an agent is started.
	first *bed.Node
	left  map[string]peers.Recording
}

func newPeerSite(t *testing.T, options bed.Options, recordings ...string) *peerSite {
	t.Helper()
	options.NoDataPlane = true
	s := &peerSite{Bed: bed.New(t, options), left: map[string]peers.Recording{}}
	for i, name := range []string{"a", "b", "c"} {
		node := s.Launch(name, bed.In(s.VPC.Private[i]))
		node.Register(bed.InitializedAs(node.Instance))
		s.first = cmp.Or(s.first, node)
	}
	s.Site = peers.NewSite(t, s.AWS, s.VPC, s.Kube, "a", "b", "c")
	if options.OwnAPIServer {
		s.InstallLBCKinds()
	}
	for _, name := range recordings {
		s.left[name] = s.Load(name)
		for _, binding := range s.left[name].Bindings {
			if options.OwnAPIServer {
				_, err := s.bindings().Create(t.Context(), binding, metav1.CreateOptions{})
				s.Must(err)
			}
		}
	}
	return s
}

func (s *peerSite) bindings() dynamic.ResourceInterface {
	return dynamic.NewForConfigOrDie(s.Config()).Resource(peers.Bindings).Namespace(bed.Namespace)
}

func (s *peerSite) lead(flags ...string) {
	s.first.StartAgent(flags...)
	s.AwaitLeader()
}

// adoptFromCCM has the cloud controller manager let go of Services, and adopts them.
func (s *peerSite) adoptFromCCM(names ...string) {
	s.T.Helper()
	for _, name := range names {
		s.Annotate(name, typeKey, "external")
		operate(s.Bed, 0, "adopt --apply "+name, "1 Service adopted")
	}
}

func (s *peerSite) hostname(name string) string { return s.left[name].AWS.LoadBalancer.DNSName }

// verdicts returns each Service's owner and verdict, as `adopt --output json` gives them.
func (s *peerSite) verdicts(flags string) map[string]string {
	s.T.Helper()
	var report adopt.Report
	s.Must(json.Unmarshal([]byte(operate(s.Bed, 0, "adopt --output json "+flags)), &report))
	verdicts := map[string]string{}
	for _, service := range report.Services {
		verdicts[service.Name] = string(service.Owner) + " " + string(service.Verdict)
	}
	return verdicts
}

// addClassic adds a Service for which the cloud controller manager has made a Classic load balancer.
func (s *peerSite) addClassic(name string) {
	service := s.CreateService(bed.Service(name, nil, func(service *corev1.Service) {
		service.Spec.Type, service.Finalizers = corev1.ServiceTypeLoadBalancer, []string{keys.CCM.Finalizer()}
	}))
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: "a1-2.eu-west-1.elb.amazonaws.com"}}
	_, err := s.Kube.CoreV1().Services(bed.Namespace).UpdateStatus(s.T.Context(), service, metav1.UpdateOptions{})
	s.Must(err)
}

func (s *peerSite) hasOurFinalizer(name string) bool {
	return slices.Contains(s.GetService(name).Finalizers, keys.Finalizer)
}
