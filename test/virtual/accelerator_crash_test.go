package virtual_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestEachCallOfAnAcceleratorsCreateFails(t *testing.T) {
	t.Parallel()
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
	t.Parallel()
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
	t.Parallel()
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
