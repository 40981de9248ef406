package virtual_test

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/peers"
)

func TestARetainedNLBAndAcceleratorAreTakenUpAgain(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		e.Start()
		e.addOwn(annotations{aws + "scheme": "internet-facing", keys.DeletionPolicy: " Retain"})
		a := e.awaitOne()
		e.equal("format", e.records(keys.LoadBalancerRecords)["format_version"], "2")
		e.remove("web")
		e.Start()
		e.Sleep(20 * time.Minute)
		lb := e.theNLB()
		e.equal("targets", len(e.AWS.Targets(lb.Listeners[0].TargetGroup)), 0)
		e.equal("marks", []string{lb.Tags[keys.RetainedTag], e.AWS.Accelerators()[0].Tags[keys.RetainedTag]}, []string{"true", "true"})
		e.equal("orphans", e.Metric("node_agent_orphaned_resources")+e.Metric("node_agent_orphaned_accelerators"), 0.0)

		// A namesake that asks for no NLB neither takes it nor deletes it.
		e.AddService("web", nil)
		e.wantQuiet(10 * time.Minute)
		e.remove("web")

		e.addOwn(annotations{aws + "scheme": "internet-facing"})
		e.equal("accelerator", e.awaitOne().DNSName, a.DNSName)
		e.equal("NLB", e.theNLB().DNSName, lb.DNSName)
		e.equal("marks", []string{e.theNLB().Tags[keys.RetainedTag], e.AWS.Accelerators()[0].Tags[keys.RetainedTag]}, []string{"", "false"})
		e.reaches(e.to(80))
		e.remove("web")
		e.wantNothingLeft()
	})
}

func TestAPolicyThatCannotBeReadRetains(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil)
		s.edit("web", annotated(keys.DeletionPolicy, "keep"))
		s.awaitNotReady("web", keys.DeletionPolicy, "retain")
		s.remove("web")
		s.equal("mark", s.theNLB().Tags[keys.RetainedTag], "true")
	})
}

func TestAnAdoptedManifestIsAppliedAgain(t *testing.T) {
	t.Parallel()
	for _, recording := range []string{"ccm-ranges", "lbc-plain"} {
		t.Run(recording, func(t *testing.T) {
			onSite(t, func(s site) {
				service := peers.NewSite(t, s.AWS, s.VPC, s.Kube, "a", "b", "c").Load(recording).Service
				name, hostname := service.Name, service.Status.LoadBalancer.Ingress[0].Hostname
				s.Config.PeersOff = keys.Peers()
				s.Start()
				apply := func(a annotations) {
					s.AddService(name, service.Annotations, withAnnotations(a), func(again *v1.Service) {
						again.Spec = *service.Spec.DeepCopy()
						for i := range again.Spec.Ports {
							again.Spec.Ports[i].NodePort = 0
						}
					})
				}
				s.edit(name, annotated(keys.Adopt, "true"), annotated(keys.DeletionPolicy, "retain"))
				s.awaitReady(name)
				s.remove(name)
				s.Sleep(20 * time.Minute)

				apply(annotations{keys.Adopt: "true"})
				s.awaitReady(name)
				s.equal("hostname", s.hostname(name), hostname)
				s.reaches(s.to(service.Spec.Ports[0].Port))
				s.remove(name)
				s.nothingLeft()

				apply(annotations{keys.Adopt: "true", aws + "scheme": ""})
				s.awaitNotReady(name, keys.NotAdoptable, aws+"scheme")
				s.edit(name, annotated(aws+"scheme", "internal"))
				s.awaitReady(name)
				s.reaches(s.to(service.Spec.Ports[0].Port))
				s.remove(name)
				s.nothingLeft()
			})
		})
	}
}
