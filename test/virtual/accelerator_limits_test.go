package virtual_test

import (
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/cli/iam"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// toIPv6Targets makes another controller's NLB dual-stack, with a listener that has only IPv6 targets.
func (e edge) toIPv6Targets(lb *awssim.LoadBalancer) {
	lb.DualStack = true
	lb.Listeners[0].TargetGroup = e.AWS.AddTargetGroup(awssim.TargetGroup{Name: "six", VPC: e.VPC.VPC, TargetType: "ip", Family: awssim.IPv6}).ARN
}

func TestNewAcceleratorBeforeIPv6TargetsIsRefused(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(edge){
		"asked for":   func(e edge) { e.addOwn(map[string]string{keys.TargetIPFamily: "ipv6"}) },
		"another NLB": func(e edge) { e.addOthers(e.toIPv6Targets) },
		"for UDP": func(e edge) {
			e.addOwn(nil)
			e.UpdateService("web", func(s *v1.Service) { s.Spec.Ports[0].Protocol = v1.ProtocolUDP })
		},
	} {
		t.Run(name, func(t *testing.T) {
			runEdge(t, func(e edge) {
				arrange(e)
				e.Start()
				e.awaitRefusal("IPv6Targets", keys.TargetIPFamily, keys.AcceleratorAddressType)
				if writes := e.AWS.Calls().Writes(); len(writes) > 0 {
					t.Errorf("writes:\n%s", writes)
				}
			})
		})
	}
}

func TestEachFixForIPv6TargetsWorks(t *testing.T) {
	t.Parallel()
	for key, value := range map[string]string{keys.TargetIPFamily: "both", keys.AcceleratorAddressType: "ipv4"} {
		t.Run(key, func(t *testing.T) {
			runEdge(t, func(e edge) {
				e.addOwn(map[string]string{keys.TargetIPFamily: "ipv6", keys.AWSPrefix + "scheme": "internet-facing"})
				e.Start()
				e.awaitRefusal("IPv6Targets")
				e.Annotate("web", key, value)
				e.awaitOne()
				e.warned("web", "IPv6Targets")
			})
		})
	}
}

func TestDeployedAcceleratorBeforeIPv6TargetsStaysWithAWarning(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		e.addOwn(nil)
		e.Start()
		a := e.awaitOne()
		e.Annotate("web", keys.TargetIPFamily, "ipv6")
		e.Sleep(20 * time.Minute)
		e.warned("web", "IPv6Targets")
		e.AwaitCondition(0, "web", keys.LoadBalancerReady, metav1.ConditionTrue)
		e.Start() // as after an upgrade
		e.Sleep(time.Minute)
		e.wantMadeOnce()
		e.wantQuiet(10 * time.Minute)
		e.awaitOne()
		e.wantHostname(a.DNSName)
	})
}

func TestPartitionWithoutAcceleratorsHoldsUpNoDeletion(t *testing.T) {
	t.Parallel()
	for name, flagStays := range map[string]bool{"the flag stays": true, "the flag is taken off": false} {
		t.Run(name, func(t *testing.T) {
			virtual.Run(t, awssim.Options{Region: "cn-north-1"}, func(c *virtual.Cluster) {
				e := edge{site{c}}
				e.Config.GlobalAccelerator = true
				e.AddNode("a")
				e.addOwn(nil)
				e.Start()
				e.awaitRefusal("UnsupportedPartition", "aws-cn")
				e.AwaitCondition(time.Minute, "web", keys.LoadBalancerReady, metav1.ConditionTrue)
				e.Sleep(20 * time.Minute) // past the look for orphans
				if calls := e.AWS.Calls().To(awssim.Accelerator); len(calls) > 0 {
					t.Errorf("calls:\n%s", calls)
				}
				e.Config.GlobalAccelerator = flagStays
				e.Start()
				e.DeleteService("web")
				e.AwaitGone(10*time.Minute, "web")
				e.wantNothingLeft()
			})
		})
	}
}

// withoutAcceleratorRights takes them out of the next leader's policy.
func (e edge) withoutAcceleratorRights() {
	e.ExpectDenials = true
	e.EditPolicy = func(o *iam.Options) {
		o.Features = slices.DeleteFunc(o.Features, func(f iam.Feature) bool { return f == iam.Accelerators })
	}
}

func TestAcceleratorThatWasNeverBegunHoldsUpNoDeletionWithoutTheRights(t *testing.T) {
	t.Parallel()
	for reason, annotations := range map[string]map[string]string{
		"InvalidAnnotation":    {keys.Accelerator: "ture"},
		"ClientIPPreservation": {keys.Accelerator: "true", keys.AcceleratorPreservation: "false"},
		"AccessDenied":         {keys.Accelerator: "true"},
	} {
		t.Run(reason, func(t *testing.T) {
			runEdge(t, func(e edge) {
				e.withoutAcceleratorRights()
				e.AddService("web", map[string]string{}, virtual.OurClass)
				e.Start()
				e.AwaitCondition(10*time.Minute, "web", keys.LoadBalancerReady, metav1.ConditionTrue)
				e.UpdateService("web", func(s *v1.Service) { s.Annotations = annotations })
				e.awaitRefusal(reason)
				e.Start()
				e.wantQuiet(20 * time.Minute)
				e.warned("web", reason)
				e.Start()
				e.DeleteService("web")
				e.AwaitGone(10*time.Minute, "web")
				e.wantNothingLeft()
			})
		})
	}
}

func TestAcceleratorThatMayExistHoldsUpADeletionUntilTheRightsAreBack(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		// The leader that is first allowed to dies in the create, and the next one meets a typing error and no rights.
		e.withoutAcceleratorRights()
		e.addOwn(nil)
		e.Start()
		e.awaitRefusal("AccessDenied")
		e.EditPolicy = nil
		stopKilling := e.AWS.After(func(c awssim.Call) {
			if c.Action == "CreateAccelerator" {
				e.Kill()
			}
		})
		e.Start()
		e.Sleep(5 * time.Minute)
		stopKilling()
		e.wantMadeOnce()

		e.withoutAcceleratorRights()
		e.Annotate("web", keys.Accelerator, "ture")
		e.Start()
		e.awaitRefusal("InvalidAnnotation")
		e.DeleteService("web")
		e.Sleep(20 * time.Minute)
		e.AwaitCondition(0, "web", keys.AcceleratorReady, metav1.ConditionFalse, "AccessDenied")

		e.EditPolicy = nil
		e.Start()
		e.AwaitGone(10*time.Minute, "web")
		e.wantNothingLeft()
	})
}
