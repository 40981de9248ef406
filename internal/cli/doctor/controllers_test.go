package doctor

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/cli/inspect"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
)

func TestOnlyWhatCanBeHandedOverIsToldToBe(t *testing.T) {
	const nlb, classic = "a01-0a.elb.eu-west-1.amazonaws.com", "a01-123.eu-west-1.elb.amazonaws.com"
	ccm, lbc := otherControllers[0], otherControllers[1]
	for name, tc := range map[string]struct {
		gone                 controller
		hostname, targetType string
		freed                bool // of the controller's finalizer
		want                 string
	}{
		"an NLB":                  {gone: ccm, hostname: nlb, want: "node-agent adopt"},
		"an NLB, freed":           {gone: ccm, hostname: nlb, freed: true, want: "node-agent adopt"},
		"a Classic load balancer": {gone: ccm, hostname: classic, want: "under a new name"},
		"an NLB of pods":          {gone: lbc, hostname: nlb, targetType: "ip", want: "node-agent adopt"},
	} {
		t.Run(name, func(t *testing.T) {
			service := v1.Service{
				ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{keys.AWSPrefix + "nlb-target-type": tc.targetType}},
				Spec:       v1.ServiceSpec{Type: v1.ServiceTypeLoadBalancer},
				Status:     v1.ServiceStatus{LoadBalancer: v1.LoadBalancerStatus{Ingress: []v1.LoadBalancerIngress{{Hostname: tc.hostname}}}},
			}
			if !tc.freed {
				service.Finalizers = []string{tc.gone.Finalizer()}
			}
			c := &cluster{Cluster: &inspect.Cluster{Services: []v1.Service{service}}, specs: make([]spec.Spec, 1)}
			if got := c.waitingFor(tc.gone); len(got) != 1 || !strings.Contains(got[0].Fix, tc.want) {
				t.Errorf("got %+v, want one finding whose fix has %q", got, tc.want)
			}
		})
	}
}
