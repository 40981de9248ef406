package accelerator_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	ga "github.com/aws/aws-sdk-go-v2/service/globalaccelerator"
	gatypes "github.com/aws/aws-sdk-go-v2/service/globalaccelerator/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

const plain = "TCP[[443 443]] 100%(nlb0 128 true)"

// The check and the simulator are two readings of AWS's rules. Over every NLB
// and annotation, what the first lets through the second must take.
func TestEveryNLBIsServedOrRefusedBeforeAnyWrite(t *testing.T) {
	served := 0
	for bits := range 1 << 6 {
		is := func(bit int) bool { return bits>>bit&1 == 1 }
		run(t, func(w *world) {
			w.sim.Configure(func(o *awssim.Options) { o.Timing.Deployment, o.PageSize = 0, 0 })
			lb := awssim.LoadBalancer{Name: "nlb", Internal: is(0), DualStack: is(1), Zones: w.nlb.Zones}
			if is(2) {
				lb.SecurityGroups = w.nlb.SecurityGroups
			}
			if is(3) {
				group := w.sim.AddTargetGroup(awssim.TargetGroup{Name: "tls", VPC: w.network.VPC})
				lb.Listeners = []awssim.Listener{{Protocol: "TLS", Port: 443, TargetGroup: group.ARN, Certificate: w.sim.AddCertificate()}}
			}
			if is(4) {
				w.sim.UpdateSubnet(lb.Zones[0].Subnet, func(s *awssim.Subnet) { s.Owner = "210987654321" })
			}
			w.sim.UpdateVPC(w.network.VPC, func(v *awssim.VPC) { v.InternetGateway = is(5) || !lb.Internal })
			if !lb.Internal && is(5) {
				return
			}
			w.nlb = w.sim.AddLoadBalancer(lb)
			for _, w.spec.AddressType = range []accelerator.AddressType{"", accelerator.IPv4, accelerator.DualStack} {
				for _, w.spec.Preservation = range []accelerator.Preservation{"", accelerator.PreservationOn, accelerator.PreservationOff} {
					w.spec.Service = fmt.Sprint("shop/web-", w.spec.AddressType, w.spec.Preservation)
					w.begin()
					w.sim.ResetCalls()
					if _, err := w.sync(); err == nil {
						w.wantCalls("CreateEndpointGroup", 1)
						served++
					} else if writes := w.sim.Calls().Writes(); len(writes) > 0 || !strings.Contains(err.Error(), w.spec.Service) {
						w.Errorf("%+v for %+v: %v\n%s", w.spec, lb, err, writes)
					}
				}
			}
		})
	}
	// Internet-facing IPv4: 6 with a security group alone, 4 in each of 7 other cases. Dual-stack with a
	// security group: 7, and 4 in each of 3 other cases. Internal: 4 of either address type.
	if want := 6 + 4*7 + 7 + 4*3 + 2*4; served != want {
		t.Errorf("%d combinations are served, want %d", served, want)
	}
}

func TestPlanForetellsSync(t *testing.T) {
	run(t, func(w *world) {
		for _, hostname := range []string{"", w.nlb.DNSName} {
			changes, err := w.plan(hostname, &accelerator.Traits{})
			if err != nil || len(changes) != 3 {
				w.Fatalf("Plan = %v, %v", changes, err)
			}
		}
		w.wantCalls("*", 0)
		w.settle(plain)
		w.wantCalls("*", 3)

		infos, err := w.manager.List(w.Context())
		if err != nil || len(infos) != 1 || infos[0].Service != "shop/web" || !slices.Equal(infos[0].Addresses, w.only().Addresses) {
			w.Errorf("List = %+v, %v", infos, err)
		}
		if planned := w.planner().Delete(w.Context(), w.spec.Service); planned.Err() != nil || len(planned.Changes) != 4 {
			w.Fatalf("Delete would do %+v", planned)
		}
		w.remove()
		w.wantCalls("*", 7)
	})
}

func TestIdleSyncOnlyReads(t *testing.T) {
	run(t, func(w *world) {
		w.sim.Configure(func(o *awssim.Options) { o.PageSize = 0 })
		w.nlb = w.addNLB(awssim.LoadBalancer{Internal: true})
		w.spec.Tags = map[string]string{"team": "edge", "empty": ""}
		if result := w.settle("TCP[[443 443]] 100%(nlb1 128 true)"); !strings.Contains(result.Message, "to the internet") {
			w.Errorf("message: %s", result.Message)
		}
		w.restart()
		w.must(w.drive(w.sync))
		w.wantCalls("*", 3)
		w.sim.ResetCalls()
		w.must(w.sync())
		if calls := w.sim.Calls(); len(calls) != 8 || len(calls.Writes()) > 0 {
			w.Errorf("want eight reads:\n%s", calls)
		}
	})
}

func TestChangesInPlaceAndKeepsWhatOthersSet(t *testing.T) {
	run(t, func(w *world) {
		w.settle(plain)
		w.tune(40, 9, true, w.nlb, w.addNLB(awssim.LoadBalancer{}))
		w.addOtherRegion()
		w.must(w.admin.CreateListener(w.Context(), &ga.CreateListenerInput{
			AcceleratorArn: new(w.only().ARN), Protocol: "TCP", PortRanges: []gatypes.PortRange{{FromPort: new(int32(22)), ToPort: new(int32(22))}},
		}))
		w.must(w.admin.CreateEndpointGroup(w.Context(), &ga.CreateEndpointGroupInput{ListenerArn: &w.only().Listeners[1].ARN, EndpointGroupRegion: new("us-east-1")}))

		w.spec.Preservation = accelerator.PreservationOff
		w.spec.Ports = []accelerator.Port{{Protocol: "TCP", Number: 81}, {Protocol: "TCP", Number: 80}, {Protocol: "UDP", Number: 80}}
		w.settle("TCP[[80 81]] 40%(nlb0 9 false)(nlb1 9 true) 100%(far 128 false) TCP[[22 22]] 100% UDP[[80 80]] 100%(nlb0 128 false)")
		w.spec.Ports = w.spec.Ports[:1]
		w.settle("TCP[[81 81]] 40%(nlb0 9 false)(nlb1 9 true) 100%(far 128 false) TCP[[22 22]] 100%")
		w.spec.Ports[0].Protocol = "UDP"
		w.settle("TCP[[81 81]] 40%(nlb1 9 true) 100%(far 128 false) TCP[[22 22]] 100% UDP[[81 81]] 100%(nlb0 128 false)")
		w.wantCalls("CreateAccelerator", 1)
	})
}

func TestReplacedNLBStaysUntilItsSuccessorIsHealthy(t *testing.T) {
	run(t, func(w *world) {
		w.makeHealthy(w.nlb)
		w.settle(plain)
		w.tune(40, 9, true, w.nlb, w.addNLB(awssim.LoadBalancer{}))
		w.nlb = w.addNLB(awssim.LoadBalancer{})
		w.must(w.drive(w.sync))
		w.shape("TCP[[443 443]] 40%(nlb0 9 true)(nlb1 9 true)(nlb2 9 true)")
		w.restart()
		w.makeHealthy(w.nlb)
		w.settle("TCP[[443 443]] 40%(nlb1 9 true)(nlb2 9 true)")
	})
}

func TestMissingNLBRemovesNothing(t *testing.T) {
	run(t, func(w *world) {
		w.settle(plain)
		heal := w.sim.Inject(awssim.Fault{Service: awssim.ELB, Fail: awssim.Denied})
		if _, err := w.sync(); err == nil {
			w.Error("a denied look-up gave no error")
		}
		heal()
		w.must(w.sim.ELB().DeleteLoadBalancer(w.Context(), &elb.DeleteLoadBalancerInput{LoadBalancerArn: &w.nlb.ARN}))
		for _, w.nlb.DNSName = range []string{w.nlb.DNSName, ""} {
			if result, err := w.sync(); err != nil || result.State != accelerator.Waiting || result.Absent {
				w.Errorf("Sync = %+v, %v", result, err)
			}
		}
		w.wantCalls("*", 3)
		w.nlb = w.addNLB(awssim.LoadBalancer{})
		w.settle("TCP[[443 443]] 100%(nlb1 128 true)")
	})
}

func TestAddressTypeSwitchesOnlyWhenAsked(t *testing.T) {
	run(t, func(w *world) {
		w.settle(plain)
		addresses := w.only().Addresses
		w.tune(40, 9, true, w.nlb)
		w.must(w.sim.ELB().SetIpAddressType(w.Context(), &elb.SetIpAddressTypeInput{LoadBalancerArn: &w.nlb.ARN, IpAddressType: "dualstack"}))
		w.settle("TCP[[443 443]] 40%(nlb0 9 false)")
		w.wantCalls("UpdateAccelerator", 0)

		// A new leader for every round: the weight has to be kept in AWS.
		w.spec.AddressType = accelerator.DualStack
		w.must(w.drive(func() (accelerator.Result, error) {
			w.restart()
			time.Sleep(time.Minute)
			return w.sync()
		}))
		w.settle("TCP[[443 443]] 40%(nlb0 9 true)")
		if a := w.only(); !a.DualStack || !slices.Equal(a.Addresses[:2], addresses) || strings.Contains(a.Tags[accelerator.LedgerTag], "=") {
			w.Errorf("after the switch: %+v", a)
		}

		heal := w.sim.Inject(awssim.Fault{Service: awssim.Accelerator, Stale: 50 * time.Second})
		w.spec.AddressType = accelerator.IPv4
		w.settle("TCP[[443 443]] 40%(nlb0 9 false)")
		w.wantCalls("UpdateAccelerator", 2)
		w.wantCalls("RemoveEndpoints", 2)
		heal()

		w.addOtherRegion()
		w.spec.AddressType = accelerator.DualStack
		w.refused(w.sync, "the agent did not add")
		w.wantCalls("RemoveEndpoints", 2)
	})
}

func TestDriftIsRepairedButNotFoughtOver(t *testing.T) {
	disable := func(w *world) {
		w.must(w.admin.UpdateAccelerator(w.Context(), &ga.UpdateAcceleratorInput{AcceleratorArn: new(w.only().ARN), Enabled: new(false)}))
	}
	dropGroup := func(w *world) {
		w.must(w.admin.DeleteEndpointGroup(w.Context(), &ga.DeleteEndpointGroupInput{EndpointGroupArn: &w.only().Listeners[0].Groups[0].ARN}))
	}
	dropListener := func(w *world) {
		dropGroup(w)
		w.must(w.admin.DeleteListener(w.Context(), &ga.DeleteListenerInput{ListenerArn: &w.only().Listeners[0].ARN}))
	}
	for name, undo := range map[string]func(*world){
		"disabled":         disable,
		"preservation":     func(w *world) { w.tune(100, 128, false, w.nlb) },
		"endpoint removed": func(w *world) { w.tune(100, 128, false) },
		"group deleted":    dropGroup,
		"listener deleted": dropListener,
		"ports": func(w *world) {
			w.must(w.admin.UpdateListener(w.Context(), &ga.UpdateListenerInput{
				ListenerArn: &w.only().Listeners[0].ARN, PortRanges: []gatypes.PortRange{{FromPort: new(int32(1)), ToPort: new(int32(9))}},
			}))
		},
		"accelerator deleted": func(w *world) {
			dropListener(w)
			disable(w)
			w.must(w.admin.DeleteAccelerator(w.Context(), &ga.DeleteAcceleratorInput{AcceleratorArn: new(w.only().ARN)}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.sim.Configure(func(o *awssim.Options) { o.Timing.Deployment = 0 })
				w.settle(plain)
				for range 2 {
					undo(w)
					w.settle(plain)
				}
				undo(w)
				w.sim.ResetCalls()
				if result, err := w.drive(w.sync); err != nil || result.State != accelerator.Contested || len(result.Warnings) == 0 {
					w.Errorf("Sync = %+v, %v", result, err)
				}
				w.wantCalls("*", 0)
				time.Sleep(time.Hour)
				w.settle(plain)
			})
		})
	}
}

func TestARefusedTagHoldsUpNoOtherChange(t *testing.T) {
	run(t, func(w *world) {
		w.settle(plain)
		w.spec.Tags, w.spec.Ports[0].Number = map[string]string{"aws:reserved": "x"}, 80
		if _, err := w.drive(w.sync); err == nil {
			w.Error("the tag was not refused")
		}
		w.shape("TCP[[80 80]] 100%(nlb0 128 true)")
		w.spec.Tags = map[string]string{"team": "edge"}
		if w.settle("TCP[[80 80]] 100%(nlb0 128 true)"); w.only().Tags["team"] != "edge" {
			w.Errorf("tags: %v", w.only().Tags)
		}
	})
}

func TestNeverASecondAccelerator(t *testing.T) {
	for name, between := range map[string]func(*world){
		"same leader":               func(*world) {},
		"same leader, new spec":     func(w *world) { w.spec.Tags = map[string]string{"team": "edge"} },
		"new leader":                (*world).restart,
		"new leader, new spec":      func(w *world) { w.restart(); w.spec.Tags = map[string]string{"team": "edge"} },
		"new leader, new Service":   func(w *world) { w.restart(); w.spec.UID = "uid-web-2" },
		"new leader, told it's new": func(w *world) { w.restart(); w.begin() },
		"new leader, renamed": func(w *world) {
			w.restart()
			w.spec.UID = "uid-web-2"
			w.must(w.admin.UpdateAccelerator(w.Context(), &ga.UpdateAcceleratorInput{AcceleratorArn: new(w.only().ARN), Name: new("mine")}))
		},
	} {
		for _, deleted := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", deleted ", deleted), func(t *testing.T) {
				run(t, func(w *world) {
					w.sim.Inject(awssim.Fault{Service: awssim.Accelerator, Stale: 55 * time.Second})
					w.sim.Inject(awssim.Fault{Action: "CreateAccelerator", LoseReply: true, Times: 3})
					if _, err := w.sync(); err == nil {
						w.Fatal("the create's replies were not lost")
					}
					between(w)
					if !deleted || strings.Contains(name, "told") {
						w.settle(plain)
					}
					w.remove()
					if left := w.sim.Accelerators(); len(left) > 0 {
						w.Errorf("left: %+v", left)
					}
					w.wantCalls("DeleteAccelerator", 1)
				})
			})
		}
	}
}

func TestTurnedOffAndOnAgain(t *testing.T) {
	run(t, func(w *world) {
		w.settle(plain)
		w.must(w.delete())
		w.settle(plain)
		w.wantCalls("CreateAccelerator", 1)

		// The simulator answers a token that was used before with the deleted accelerator.
		for _, between := range []func(){func() {}, w.restart} {
			w.remove()
			between()
			w.settle(plain)
		}
	})
}

func TestOthersAcceleratorsAreLeftAlone(t *testing.T) {
	run(t, func(w *world) {
		w.settle(plain)
		w.cluster.UID = "uid-2"
		w.restart()
		w.refused(w.sync, "--tags Key=dualstack-agent.io/cluster-uid,Value=uid-2")
		w.remove()

		arn := w.only().ARN
		w.must(w.admin.UntagResource(w.Context(), &ga.UntagResourceInput{ResourceArn: &arn, TagKeys: []string{keys.ClusterTag}}))
		w.refused(w.sync, "lacks its tags")
		w.remove()
		w.wantCalls("*", 3)

		w.must(w.admin.TagResource(w.Context(), &ga.TagResourceInput{ResourceArn: &arn, Tags: []gatypes.Tag{
			{Key: new(keys.ClusterTag), Value: new("prod")}, {Key: new(keys.ClusterUIDTag), Value: new("uid-2")},
		}}))
		w.settle(plain)

		w.sim.Inject(awssim.Fault{Mentions: arn, Fail: awssim.Denied})
		w.restart()
		w.spec.Service = "shop/other"
		if result, err := w.drive(w.sync); err != nil || result.State != accelerator.Ready {
			w.Errorf("beside an accelerator that cannot be read: %+v, %v", result, err)
		}
	})
}

func TestAnotherRegionsGroupHoldsUpDeletion(t *testing.T) {
	run(t, func(w *world) {
		w.settle(plain)
		w.addOtherRegion()
		w.refused(w.delete, "delete-endpoint-group")
		w.shape("TCP[[443 443]] 100%(far 128 false)")
		w.must(w.admin.DeleteEndpointGroup(w.Context(), &ga.DeleteEndpointGroupInput{EndpointGroupArn: &w.only().Listeners[0].Groups[0].ARN}))
		w.remove()
		w.wantCalls("DeleteAccelerator", 1)
	})
}
