package virtual_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// edge is a cluster with one node, whose leader has --global-accelerator.
type edge struct{ *virtual.Cluster }

func runEdge(t *testing.T, test func(edge)) {
	t.Helper()
	timing := awssim.Timing{Provisioning: 10 * time.Second, Registration: 5 * time.Second, Release: 5 * time.Second, Deployment: 20 * time.Second}
	virtual.Run(t, awssim.Options{Timing: timing}, func(c *virtual.Cluster) {
		c.Config.GlobalAccelerator = true
		c.AddNode("a")
		test(edge{c})
	})
}

// addOthers makes the Service "web" as another controller leaves it: with an
// internal NLB, whose target group preserves client addresses.
func (e edge) addOthers(changes ...func(*awssim.LoadBalancer)) awssim.LoadBalancer {
	name := fmt.Sprint("others", len(e.AWS.TargetGroups()))
	group := e.AWS.AddTargetGroup(awssim.TargetGroup{Name: name, VPC: e.VPC.VPC, Attributes: awssim.Attributes{"preserve_client_ip.enabled": "true"}})
	lb := awssim.LoadBalancer{
		Name: name, Internal: true, Zones: []awssim.Zone{{Subnet: e.VPC.Private[0].ID}},
		SecurityGroups: []string{e.VPC.NodeGroup}, Listeners: []awssim.Listener{{Port: 80, TargetGroup: group.ARN}},
	}
	for _, change := range changes {
		change(&lb)
	}
	lb = e.AWS.AddLoadBalancer(lb)
	publish := func(s *v1.Service) {
		s.Spec.Type, s.Spec.LoadBalancerClass = v1.ServiceTypeLoadBalancer, new("service.k8s.aws/nlb")
		s.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: lb.DNSName}}
	}
	if e.Service("web") == nil {
		e.AddService("web", map[string]string{keys.Accelerator: "true"}, publish)
	} else {
		e.UpdateService("web", publish)
	}
	return lb
}

func (e edge) addOwn(annotations map[string]string) {
	all := map[string]string{keys.Accelerator: "true"}
	maps.Copy(all, annotations)
	e.AddService("web", all, virtual.OurClass)
}

// awaitOne waits until "web" is ready, and checks that it has one whole accelerator and tells of it.
func (e edge) awaitOne() awssim.GlobalAccelerator {
	e.T.Helper()
	e.AwaitCondition(20*time.Minute, "web", keys.AcceleratorReady, metav1.ConditionTrue)
	all := e.AWS.Accelerators()
	if len(all) != 1 || !all[0].Deployed || len(all[0].Listeners) != 1 || len(all[0].Listeners[0].Groups[0].Endpoints) != 1 {
		e.T.Fatalf("accelerators: %+v\n%s", all, e.writes())
	}
	a, annotations, message := all[0], e.Service("web").Annotations, e.Condition("web", keys.AcceleratorReady).Message
	addresses := strings.ReplaceAll(strings.Trim(fmt.Sprint(a.Addresses), "[]"), " ", ",")
	if annotations[keys.AcceleratorDNSName] != a.DNSName || annotations[keys.AcceleratorAddresses] != addresses ||
		!strings.Contains(message, a.DNSName) || !strings.Contains(message, a.Addresses[1].String()) {
		e.T.Fatalf("%s at %s is told as %v and %q", a.DNSName, addresses, annotations, message)
	}
	return a
}

func (e edge) awaitRefusal(texts ...string) {
	e.T.Helper()
	e.AwaitCondition(10*time.Minute, "web", keys.AcceleratorReady, metav1.ConditionFalse, texts...)
	e.Sleep(6 * time.Minute) // past the next resync
	e.wantOneWarning(texts[0])
}

func (e edge) wantOneWarning(text string) {
	e.T.Helper()
	if got := slices.DeleteFunc(e.Warnings("web"), func(w string) bool { return !strings.Contains(w, text) }); len(got) != 1 {
		e.T.Fatalf("want one Warning with %q, got %q", text, e.Warnings("web"))
	}
}

func (e edge) writes() awssim.Calls { return e.AWS.Calls().To(awssim.Accelerator).Writes() }

// wantMadeOnce checks that AWS took one create and was asked for no delete.
func (e edge) wantMadeOnce() {
	e.T.Helper()
	made := e.writes().Action("CreateAccelerator").Where(func(c awssim.Call) bool { return c.Code == "" })
	if len(made) != 1 || len(e.writes().Action("Delete*")) > 0 {
		e.T.Fatalf("want one create and no delete:\n%s", e.writes())
	}
}

func (e edge) wantNothingLeft() {
	e.T.Helper()
	if accelerators, nlbs := e.AWS.Accelerators(), e.AWS.LoadBalancers(); len(accelerators)+len(nlbs) > 0 {
		e.T.Fatalf("left: %+v, %+v", accelerators, nlbs)
	}
}

func (e edge) hostname() string {
	if ingress := e.Service("web").Status.LoadBalancer.Ingress; len(ingress) == 1 {
		return ingress[0].Hostname
	}
	return ""
}

func (e edge) wantHostname(want string) {
	e.T.Helper()
	if got := e.hostname(); got != want {
		e.T.Fatalf("the status has %q, want %q", got, want)
	}
}

func (e edge) wantQuiet(d time.Duration) {
	e.T.Helper()
	e.AWS.ResetCalls()
	e.KubeWrites()
	e.Sleep(d)
	if aws, kube := e.AWS.Calls().Writes(), e.KubeWrites(); len(aws)+len(kube) > 0 {
		e.T.Fatalf("writes while nothing differs: %v\n%s", kube, aws)
	}
}

func TestAcceleratorForAnotherControllersInternalNLB(t *testing.T) {
	runEdge(t, func(e edge) {
		lb := e.addOthers()
		e.Start()
		first := e.awaitOne()
		e.AwaitCondition(0, "web", keys.AcceleratorReady, metav1.ConditionTrue, "preservation on", "opens it to the internet")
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
					if s.Spec.Type == v1.ServiceTypeLoadBalancer && e.hostname() != nlb || s.Annotations[keys.AcceleratorDNSName] != "" {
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
	t.Run("from the start", func(t *testing.T) {
		runEdge(t, func(e edge) {
			e.Config.GlobalAccelerator = false
			e.addOwn(nil)
			e.Start()
			e.AwaitCondition(10*time.Minute, "web", keys.LoadBalancerReady, metav1.ConditionTrue)
			e.Sleep(10 * time.Minute)
			e.wantOneWarning("--global-accelerator")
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

func TestEachCallOfAnAcceleratorsCreateFails(t *testing.T) {
	actions := []string{"DescribeLoadBalancers", "DescribeListeners", "DescribeSubnets", "DescribeInternetGateways"}
	runEdge(t, func(e edge) {
		e.addOthers()
		e.Start()
		e.awaitOne()
		actions = append(actions, slices.Sorted(maps.Keys(e.AWS.Calls().To(awssim.Accelerator).Counts()))...)
	})
	if len(actions) < 12 {
		t.Fatalf("a create makes only these calls: %v", actions)
	}
	// The SDK tries three times, so that is what it takes for the agent to see one passing failure.
	for _, action := range actions {
		for name, fault := range map[string]awssim.Fault{
			"once":            {Fail: awssim.Internal, Times: 3},
			"refused once":    {Fail: awssim.Code("InvalidArgumentException"), Times: 1},
			"reply lost once": {LoseReply: true, Times: 3},
			"for good":        {Fail: awssim.Denied},
		} {
			if fault.LoseReply && !strings.HasPrefix(action, "Create") {
				continue // a read has no effect to lose
			}
			t.Run(action+" "+name, func(t *testing.T) {
				runEdge(t, func(e edge) {
					fault.Action = action
					heal := e.AWS.Inject(fault)
					e.addOthers()
					e.Start()
					if fault.Times == 0 {
						e.awaitRefusal("AccessDenied", action)
						heal()
						if leading, _ := e.Leading(); !leading { // it gives way once every call has failed for minutes
							e.Start()
						}
					}
					e.awaitOne()
					if !fault.LoseReply {
						e.wantMadeOnce()
					} else if deletes := e.writes().Action("Delete*"); len(deletes) > 0 {
						t.Errorf("deletes:\n%s", deletes)
					}
				})
			})
		}
	}
}

// killAt has the leader killed at its nth request, after one to AWS or before a
// write to Kubernetes, and reports whether that came to pass within d.
func (e edge) killAt(n int32, d time.Duration, act func()) bool {
	var count atomic.Int32
	step := func() {
		if count.Add(1) == n {
			e.Kill()
		}
	}
	defer e.AWS.After(func(c awssim.Call) {
		if c.Service == awssim.Accelerator {
			step()
		}
	})()
	e.FailKube(func(a k8stesting.Action) error {
		if a.Matches("patch", "services") {
			step()
		}
		return nil
	})
	defer e.FailKube(nil)
	act()
	for start := time.Now(); count.Load() < n && time.Since(start) < d; {
		e.Sleep(time.Second)
	}
	return count.Load() >= n
}

func TestLeaderKilledAfterEachCallOfAnAcceleratorsCreate(t *testing.T) {
	for _, then := range []string{"kept", "turned off"} {
		for n, killed := int32(1), true; killed; n++ {
			t.Run(fmt.Sprint(then, " ", n), func(t *testing.T) {
				killed = false
				runEdge(t, func(e edge) {
					e.AWS.Configure(func(o *awssim.Options) { o.Timing.Deployment = 2 * time.Second })
					e.addOthers()
					if killed = e.killAt(n, 10*time.Second, func() {
						e.AWS.Inject(awssim.Fault{Service: awssim.Accelerator, Action: "ListAccelerators", Stale: 45 * time.Second})
						e.Start()
					}); !killed && n < 10 {
						t.Fatalf("a create makes only %d requests", n)
					}
					if e.Stop(); then == "kept" {
						e.Start()
						e.awaitOne()
						e.wantMadeOnce()
						return
					}
					e.Annotate("web", keys.Accelerator, "")
					e.Start()
					e.Sleep(3 * time.Minute)
					if left, s := e.AWS.Accelerators(), e.Service("web"); len(left)+len(s.Finalizers)+len(s.Annotations) > 0 {
						t.Errorf("left: %+v of %+v", left, s.ObjectMeta)
					}
				})
			})
		}
	}
}

func TestLeaderKilledAfterEachCallOfAnAcceleratorsDelete(t *testing.T) {
	for n, killed := int32(1), true; killed; n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			killed = false
			runEdge(t, func(e edge) {
				e.AWS.Configure(func(o *awssim.Options) { o.Timing = awssim.Timing{Deployment: 2 * time.Second} })
				e.addOwn(nil)
				e.Start()
				e.awaitOne()
				e.AWS.Inject(awssim.Fault{Service: awssim.Accelerator, Action: "ListAccelerators", Stale: 45 * time.Second})
				e.AWS.Before(func(c awssim.Call) {
					if c.Action == "DeleteLoadBalancer" && len(e.AWS.Accelerators()) > 0 {
						t.Error("the NLB goes before its accelerator")
					}
				})
				if killed = e.killAt(n, 20*time.Second, func() { e.DeleteService("web") }); !killed && n < 10 {
					t.Fatalf("a delete makes only %d requests", n)
				}
				e.Start()
				e.AwaitGone(10*time.Minute, "web")
				e.wantNothingLeft()
			})
		})
	}
}
