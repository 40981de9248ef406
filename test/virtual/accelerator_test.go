package virtual_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

func TestAcceleratorForAnotherControllersInternalNLB(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		lb := e.addOthers()
		e.Start()
		first := e.awaitOne()
		e.AwaitCondition(0, "web", keys.AcceleratorReady, metav1.ConditionTrue, "preservation on", "to the internet")
		e.Sleep(20 * time.Minute)
		e.wantMadeOnce()
		e.wantHostname(lb.DNSName)

		e.UpdateService("web", func(s *v1.Service) { s.Status.LoadBalancer.Ingress = nil })
		e.AwaitCondition(time.Second, "web", keys.AcceleratorReady, metav1.ConditionFalse, "Waiting")
		e.wantQuiet(10 * time.Minute)
		lb = e.addOthers()
		if a := e.awaitOne(); a.ARN != first.ARN || a.Listeners[0].Groups[0].Endpoints[0].ARN != lb.ARN {
			t.Errorf("after the NLB was replaced: %+v", a)
		}

		e.Annotate("web", keys.Accelerator, "false")
		e.Await(10*time.Minute, func() error {
			if s := e.Service("web"); len(s.Finalizers)+len(s.Status.Conditions)+len(e.AWS.Accelerators()) > 0 || len(s.Annotations) > 1 {
				return fmt.Errorf("the agent has not let go of %+v", s)
			}
			return nil
		})
		e.wantHostname(lb.DNSName)
		if writes := e.AWS.Calls().Writes(); len(writes) != len(e.writes()) {
			t.Errorf("writes beyond the accelerator:\n%s", writes)
		}
	})
}

func TestAcceleratorStandsInForOwnNLBOnceDeployed(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		e.addOwn(nil)
		e.Start()
		e.AwaitCondition(10*time.Minute, "web", keys.AcceleratorReady, metav1.ConditionFalse, "Deploying")
		e.wantHostname(e.AWS.LoadBalancers()[0].DNSName)
		a := e.awaitOne()
		if e.wantHostname(a.DNSName); !a.DualStack {
			t.Error("the accelerator of a dual-stack NLB is IPv4")
		}
		e.Sleep(5 * time.Minute)
		e.wantMadeOnce()
		e.Start()
		e.wantQuiet(20 * time.Minute)

		e.UpdateService("web", func(s *v1.Service) { s.Spec.Ports = append(s.Spec.Ports, v1.ServicePort{Name: "https", Port: 443}) })
		e.Await(10*time.Minute, func() error {
			e.wantHostname(a.DNSName)
			nlb, err := e.AWS.Behind(a.DNSName, awssim.IPv6, 443)
			if err != nil {
				return err
			}
			return e.AWS.Reach(awssim.Flow{LoadBalancer: nlb, Client: awssim.Client(awssim.IPv6), Port: 443})
		})
		e.awaitOne()

		e.Annotate("web", keys.Accelerator, "ture")
		e.awaitRefusal(`"ture"`)
		e.wantHostname(a.DNSName)
		e.wantQuiet(10 * time.Minute)
	})
}

func TestAcceleratorTeardownOrder(t *testing.T) {
	t.Parallel()
	accelerator := []string{"DeleteEndpointGroup", "DeleteListener", "UpdateAccelerator", "DeleteAccelerator"}
	for name, tc := range map[string]struct {
		act        func(edge)
		deletesNLB bool
	}{
		"false":   {func(e edge) { e.Annotate("web", keys.Accelerator, "false") }, false},
		"removed": {func(e edge) { e.Annotate("web", keys.Accelerator, "") }, false},
		"deleted": {func(e edge) { e.DeleteService("web") }, true},
		"deleted with a typing error": {func(e edge) {
			e.Annotate("web", keys.Accelerator, "ture")
			e.Sleep(time.Minute)
			e.DeleteService("web")
		}, true},
		"another type": {func(e edge) { e.UpdateService("web", func(s *v1.Service) { s.Spec.Type = v1.ServiceTypeClusterIP }) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			runEdge(t, func(e edge) {
				e.addOwn(nil)
				e.Start()
				e.awaitOne()
				nlb := e.AWS.LoadBalancers()[0].DNSName
				e.AWS.ResetCalls()
				e.AWS.Before(func(c awssim.Call) {
					if c.Action != "DeleteEndpointGroup" {
						return
					}
					s := e.Service("web")
					if s.Spec.Type == v1.ServiceTypeLoadBalancer && e.hostname("web") != nlb || s.Annotations[keys.AcceleratorDNSName] != "" {
						t.Errorf("the endpoint group goes while the Service says %v and %v", s.Status.LoadBalancer, s.Annotations)
					}
				})
				tc.act(e)

				// While AWS disables the accelerator, another Service is served at once.
				e.AwaitCondition(2*time.Minute, "web", keys.AcceleratorReady, metav1.ConditionFalse, "Deleting")
				group := e.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{Name: "other"})
				e.AddService("other", map[string]string{keys.TargetGroups: group.Name})
				e.AwaitCondition(2*time.Second, "other", keys.TargetsSynced, metav1.ConditionTrue)

				e.Sleep(4 * time.Minute)
				var got []string
				for _, c := range e.AWS.Calls().Writes() {
					if c.Service == awssim.Accelerator || c.Action == "DeleteLoadBalancer" {
						got = append(got, c.Action)
					}
				}
				want := accelerator
				if tc.deletesNLB {
					want = append(slices.Clone(want), "DeleteLoadBalancer")
					e.wantNothingLeft()
				} else {
					e.wantHostname(nlb)
				}
				if !slices.Equal(got, want) {
					t.Errorf("calls %v, want %v", got, want)
				}
			})
		})
	}
}

func TestImpossibleAcceleratorIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	for says, arrange := range map[string]func(edge){
		`client-ip-preservation is "false"`: func(e edge) { e.addOwn(map[string]string{keys.AcceleratorPreservation: "false"}) },
		"TLS listeners":                     func(e edge) { e.addOwn(map[string]string{keys.AWSPrefix + "ssl-cert": e.AWS.AddCertificate()}) },
		"source ranges": func(e edge) {
			e.addOwn(map[string]string{
				keys.AWSPrefix + "scheme": "internet-facing", keys.AcceleratorPreservation: "false", v1.AnnotationLoadBalancerSourceRangesKey: "198.51.100.0/24",
			})
		},
		"no security group": func(e edge) { e.addOthers(func(lb *awssim.LoadBalancer) { lb.SecurityGroups = nil }) },
		"no internet gateway": func(e edge) {
			e.addOthers()
			e.AWS.UpdateVPC(e.VPC.VPC, func(v *awssim.VPC) { v.InternetGateway = false })
		},
		"11 port ranges": func(e edge) {
			e.addOthers()
			e.UpdateService("web", func(s *v1.Service) {
				for n := range int32(10) {
					s.Spec.Ports = append(s.Spec.Ports, v1.ServicePort{Name: fmt.Sprint("p", n), Port: 100 + 2*n})
				}
			})
		},
	} {
		t.Run(says, func(t *testing.T) {
			runEdge(t, func(e edge) {
				arrange(e)
				e.Start()
				e.awaitRefusal(says)
				e.DeleteService("web")
				e.AwaitGone(time.Second, "web")
				if writes := e.AWS.Calls().Writes(); len(writes) > 0 {
					t.Errorf("writes:\n%s", writes)
				}
			})
		})
	}
}

func TestOwnNLBIsNotChangedInAWayThatBreaksItsAccelerator(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		const addressType = keys.AWSPrefix + "ip-address-type"
		e.addOwn(map[string]string{addressType: "ipv4"})
		e.Start()
		before := e.awaitOne()
		e.Annotate("web", addressType, "dualstack")
		e.awaitRefusal("the accelerator is IPv4 and the NLB dual-stack")
		e.AddNode("b")
		e.Sleep(time.Minute)
		if e.AWS.LoadBalancers()[0].DualStack || len(e.AWS.Targets(e.AWS.TargetGroups()[0].ARN)) != 2 {
			t.Fatal("the NLB must stay as it is, and go on following the nodes")
		}

		for _, to := range []string{"dualstack", "ipv4"} {
			e.UpdateService("web", func(s *v1.Service) { s.Annotations[addressType], s.Annotations[keys.AcceleratorAddressType] = to, to })
			e.Sleep(time.Minute)
			a := e.awaitOne()
			if e.wantHostname(a.DNSName); a.DualStack != (to == "dualstack") || !slices.Equal(a.Addresses[:2], before.Addresses) {
				t.Errorf("after the switch to %s: %+v", to, a)
			}
		}
		e.wantMadeOnce()
	})
}

func TestAcceleratorIsChosenForTheNLBAsItWillBe(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		heal := e.AWS.Inject(awssim.Fault{Service: awssim.ELB, Action: "CreateListener", Fail: awssim.Denied})
		e.addOwn(map[string]string{keys.AWSPrefix + "scheme": "internet-facing", keys.AWSPrefix + "ssl-cert": e.AWS.AddCertificate()})
		e.Start()
		e.Sleep(10 * time.Minute)
		heal()
		e.AwaitCondition(10*time.Minute, "web", keys.LoadBalancerReady, metav1.ConditionTrue)
		if e.awaitOne().DualStack {
			t.Error("a dual-stack accelerator was made while the TLS listener was missing")
		}
	})
}

func TestAcceleratorFlagOff(t *testing.T) {
	t.Parallel()
	t.Run("from the start", func(t *testing.T) {
		runEdge(t, func(e edge) {
			e.Config.GlobalAccelerator = false
			e.addOwn(nil)
			e.Start()
			e.AwaitCondition(10*time.Minute, "web", keys.LoadBalancerReady, metav1.ConditionTrue)
			e.Sleep(10 * time.Minute)
			e.warned("web", "--global-accelerator")
			e.Annotate("web", keys.Accelerator, "ture")
			e.Sleep(time.Second)
			e.DeleteService("web")
			e.AwaitGone(10*time.Minute, "web")
			if calls := e.AWS.Calls().To(awssim.Accelerator); len(calls) > 0 {
				t.Errorf("calls:\n%s", calls)
			}
		})
	})
	t.Run("later", func(t *testing.T) {
		runEdge(t, func(e edge) {
			e.addOwn(nil)
			e.Start()
			a := e.awaitOne()
			e.Config.GlobalAccelerator = false
			e.Start()
			e.AwaitCondition(time.Minute, "web", keys.AcceleratorReady, metav1.ConditionUnknown, "--global-accelerator")
			e.wantQuiet(10 * time.Minute)
			e.wantHostname(a.DNSName)

			e.DeleteService("web")
			e.awaitRefusal("cannot delete while it runs without --global-accelerator", "node-agent release")
			if writes := e.AWS.Calls().Writes(); len(writes) > 0 {
				t.Errorf("writes:\n%s", writes)
			}
			e.Config.GlobalAccelerator = true
			e.Start()
			e.AwaitGone(10*time.Minute, "web")
			e.wantNothingLeft()
		})
	})
}

func TestAcceleratorThatWasNeverAllowedHoldsUpNoDeletion(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		e.AWS.Inject(awssim.Fault{Service: awssim.Accelerator, Fail: awssim.Denied})
		e.addOwn(nil)
		e.Start()
		e.awaitRefusal("AccessDenied")
		e.DeleteService("web")
		e.AwaitGone(10*time.Minute, "web")
		e.wantNothingLeft()
	})
}

func TestOrphanedAcceleratorIsReportedAndKept(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		e.addOthers()
		e.Start()
		e.awaitOne()
		e.Stop()
		e.UpdateService("web", func(s *v1.Service) { s.Finalizers = nil })
		e.DeleteService("web")
		e.Start()
		e.Sleep(20 * time.Minute)
		if e.wantMadeOnce(); e.Metric("node_agent_orphaned_accelerators") != 1 {
			t.Error("the orphan is not counted")
		}
	})
}
