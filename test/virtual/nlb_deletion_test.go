package virtual_test

import (
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestDeletionRemovesAll(t *testing.T) {
	t.Parallel()
	for name, before := range map[string]func(site){
		"malformed annotations": func(s site) {
			s.Annotate("web", aws+"scheme", "nonsense")
			s.awaitNotReady("web", "nonsense")
		},
		"in the middle of a move": func(s site) {
			s.Annotate("web", keys.TargetType, "node-ip")
			s.awaitNotReady("web", "are healthy")
		},
		"lost records": func(s site) {
			s.Stop()
			for _, name := range []string{keys.LoadBalancerRecords, keys.BindingRecords, keys.NodeRecords} {
				s.must(nil, s.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Delete(s.T.Context(), name, metav1.DeleteOptions{}))
			}
			s.DeleteService("web")
			s.Start()
		},
		"a load balancer deleted by hand": func(s site) {
			s.must(s.AWS.ELB().DeleteLoadBalancer(s.T.Context(), &elb.DeleteLoadBalancerInput{LoadBalancerArn: new(s.nlb("web").ARN)}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(s site) {
				s.provision(annotations{keys.TargetIPFamily: "both"})
				before(s)
				s.remove("web")
				s.nothingLeft()
			})
		})
	}
}

func TestChangeOfTypeRemovesAll(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		s.provision(nil)
		s.UpdateService("web", func(service *v1.Service) {
			service.Spec.Type, service.Annotations[aws+"scheme"] = v1.ServiceTypeClusterIP, "nonsense"
		})
		s.Sleep(3 * time.Minute)
		s.nothingLeft()
		service := s.Service("web")
		s.equal("finalizers and conditions", len(service.Finalizers)+len(service.Status.Conditions), 0)
	})
}

func TestDeletionProtection(t *testing.T) {
	t.Parallel()
	run(t, func(s site) {
		lb := s.provision(annotations{aws + "attributes": "deletion_protection.enabled=true"})
		stream := s.startStream(s.flow(awssim.IPv4, 80))
		s.DeleteService("web")
		s.awaitNotReady("web", "DeletionProtected", "modify-load-balancer-attributes", lb.ARN)
		s.AddNode("d")
		s.Sleep(10 * time.Minute)
		s.warned("web", "DeletionProtected")
		s.equal("targets", len(s.AWS.Targets(s.group(80).ARN)), 4)
		stream.stop()

		s.AWS.SetAttributes(lb.ARN, awssim.Attributes{"deletion_protection.enabled": "false"})
		s.AwaitGone(patience, "web")
		s.nothingLeft()
	})
}

func TestEndpointServiceHoldsDeletion(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		lb := s.provision(nil)
		s.AWS.SetEndpointService(lb.ARN, true)
		s.DeleteService("web")
		s.awaitNotReady("web", "endpoint service")
		s.AWS.SetEndpointService(lb.ARN, false)
		s.AwaitGone(patience, "web")
		s.nothingLeft()
	})
}

func TestOrphansAreReportedAndKept(t *testing.T) {
	t.Parallel()
	const metric = "node_agent_orphaned_resources"
	runQuick(t, func(s site) {
		s.add("other", nil)
		lb := s.provision(nil)
		s.Stop()
		s.UpdateService("web", func(service *v1.Service) { service.Finalizers = nil })
		s.DeleteService("web")
		s.AWS.ResetCalls()
		s.Start()
		s.noWritesFor(12 * time.Minute)
		s.equal("orphans", s.Metric(metric), 3.0)

		s.remove("other")
		s.Sleep(12 * time.Minute)
		s.equal("orphans", s.Metric(metric), 3.0)
		s.reaches(awssim.Flow{LoadBalancer: lb.ARN, Client: awssim.Client(awssim.IPv4), Port: 80})

		s.equal("the NLB of a Service of that name", s.provision(nil).ARN, lb.ARN)
		s.Sleep(6 * time.Minute)
		s.equal("orphans", s.Metric(metric), 0.0)
	})
}

func TestReleasedNLBKeepsServing(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil)
		flow := s.flow(awssim.IPv4, 80)
		s.AWS.ResetCalls()
		s.Annotate("web", keys.Managed, "false")
		s.Sleep(time.Second)
		s.remove("web")
		s.noWritesFor(patience)
		s.reaches(flow)
	})
}
