package virtual_test

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

var stride = flag.Int("stride", 10, "try a mishap at one call in so many; make test-crashes tries every one")

// stage is a part of a Service's life.
type stage struct {
	name  string
	begin func(site)
	// over reports whether the stage has made its last write.
	over func(site) bool
	// serves lists the ports on which no connection may fail meanwhile.
	serves []int32
}

func life() []stage {
	settled := func(groups int) func(site) bool {
		return func(s site) bool {
			return s.Condition("web", keys.LoadBalancerReady).Reason == "Ready" && len(s.AWS.TargetGroups()) == groups &&
				s.Condition("web", keys.TargetsSynced).Status == "True"
		}
	}
	return []stage{
		{"create", func(s site) {
			s.add("web", annotations{
				aws + "ip-address-type": "ipv4", aws + "additional-resource-tags": "old=1", aws + "cross-zone-load-balancing-enabled": "true",
				aws + "target-group-attributes": "deregistration_delay.timeout_seconds=10",
			}, from("198.51.100.0/24"))
		}, settled(1), nil},
		{"change", func(s site) {
			s.UpdateService("web", func(service *v1.Service) {
				withAnnotations(annotations{
					aws + "ip-address-type": "dualstack", aws + "additional-resource-tags": "new=1", aws + "cross-zone-load-balancing-enabled": "",
					keys.TargetType: "node-ip", keys.TargetIPFamily: "both",
				})(service)
				from("198.51.100.0/25", "2001:db8::/32")(service)
				virtual.Local(service)
			})
		}, func(s site) bool { return settled(2)(s) && len(s.listener(80).Rules) == 1 }, []int32{80}},
		{"delete", func(s site) { s.DeleteService("web") }, func(s site) bool { return s.Service("web") == nil }, nil},
	}
}

// brisk has all of AWS's delays, each short enough to be polled about once.
func brisk() awssim.Options {
	return awssim.Options{Timing: awssim.Timing{Provisioning: 5 * time.Second, Registration: 5 * time.Second, Release: 2 * time.Second, Visibility: time.Second}}
}

// finish waits for the end of a stage, and starts a new leader whenever there is none.
func (s site) finish(st stage) {
	s.T.Helper()
	s.Await(patience, func() error {
		if leading, _ := s.Leading(); !leading {
			s.Start()
		} else if st.over(s) {
			return nil
		}
		return fmt.Errorf("the %s is not over: %v", st.name, s.Service("web"))
	})
}

// atEachCall lives through the stages once for each n, with mishap at the nth
// call of every stage, and checks that each ends as it does undisturbed.
func atEachCall(t *testing.T, life []stage, counts func(awssim.Call) bool, mishap func(s site, n int, hit *atomic.Bool) (unhook func())) {
	t.Helper()
	var want [][]string
	var calls []int
	runOn(t, brisk(), func(s site) {
		for _, st := range life {
			s.AWS.ResetCalls()
			st.begin(s)
			s.finish(st)
			want, calls = append(want, s.inventoryOfAnyRun()), append(calls, len(s.AWS.Calls().Where(counts)))
		}
		s.nothingLeft()
	})
	t.Logf("calls of each stage: %v", calls)
	last := slices.Max(calls)
	if *stride > 1 && len(life) > 3 { // A long life costs more, and its late calls are mostly polls.
		last = min(last, 3**stride)
	}
	for n := (*stride + 1) / 2; n <= last; n += *stride {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			runOn(t, brisk(), func(s site) {
				defer func() {
					if t.Failed() {
						t.Logf("the writes:\n%s", s.AWS.Calls().Writes())
					}
				}()
				for i, st := range life {
					var flows []awssim.Flow
					for _, number := range st.serves {
						flows = append(flows, s.to(number))
					}
					stop := s.startStream(flows...).stop
					var hit atomic.Bool
					catchUp, unhook := s.AWS.Inject(awssim.Fault{Stale: 5 * time.Second}), mishap(s, n, &hit)
					st.begin(s)
					s.finish(st)
					unhook()
					s.Sleep(6 * time.Second)
					catchUp()
					stop()
					s.finish(st)
					s.equal("resources after the "+st.name, s.inventoryOfAnyRun(), want[i])
					// Background calls make a run differ from the first by a few, and polling by more.
					if !hit.Load() && n < calls[i]*2/3-2 {
						s.T.Errorf("the %s made no call number %d", st.name, n)
					}
				}
			})
		})
	}
}

// inventoryOfAnyRun leaves out the UIDs in tags, which depend on how often the leader has written to Kubernetes.
func (s site) inventoryOfAnyRun() []string {
	return strings.Split(regexp.MustCompile(`uid-\d+`).ReplaceAllString(strings.Join(s.inventory(), "\n"), "UID"), "\n")
}

func nth(n int, counts func(awssim.Call) bool, hit *atomic.Bool, then func(awssim.Call)) func(awssim.Call) {
	var seen atomic.Int32
	return func(c awssim.Call) {
		if counts(c) && int(seen.Add(1)) == n {
			hit.Store(true)
			then(c)
		}
	}
}

func TestKillAfterEachCall(t *testing.T) {
	t.Parallel()
	killAfterEachCall(t, life())
}

func killAfterEachCall(t *testing.T, life []stage) {
	t.Helper()
	all := func(awssim.Call) bool { return true }
	atEachCall(t, life, all, func(s site, n int, hit *atomic.Bool) func() {
		return s.AWS.After(nth(n, all, hit, func(awssim.Call) { s.Kill() }))
	})
}

func TestEachWritesReplyLost(t *testing.T) {
	t.Parallel()
	loseEachWritesReply(t, life())
}

func loseEachWritesReply(t *testing.T, life []stage) {
	t.Helper()
	atEachCall(t, life, awssim.Call.IsWrite, func(s site, n int, hit *atomic.Bool) func() {
		return s.AWS.Before(nth(n, awssim.Call.IsWrite, hit, func(c awssim.Call) {
			s.AWS.Inject(awssim.Fault{Action: c.Action, LoseReply: true, Times: 3}) // as often as the SDK tries
		}))
	})
}

// The next leader cannot see what the last one made a moment ago, and must not conclude that there is nothing.
func TestDeleteRightAfterEachCreateCall(t *testing.T) {
	t.Parallel()
	for n, hit := 1, true; hit; n += min(*stride, 2) {
		hit = false
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			runQuick(t, func(s site) {
				var killed atomic.Bool
				s.AWS.Inject(awssim.Fault{Stale: 30 * time.Second})
				s.AWS.After(nth(n, awssim.Call.IsWrite, &killed, func(awssim.Call) { s.Kill() }))
				s.add("web", nil)
				s.Sleep(5 * time.Second)
				hit = killed.Load()
				s.Stop()
				s.DeleteService("web")
				s.Start()
				s.finish(life()[2])
				s.nothingLeft()
			})
		})
	}
}

func TestFailedReadRemovesNothing(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		s.provision(nil)
		hostname := s.hostname("web")
		s.AWS.ResetCalls()
		for _, action := range []string{"DescribeLoadBalancers", "DescribeTargetGroups", "DescribeTags", "DescribeListeners", "DescribeSecurityGroup*", "DescribeSubnets", "DescribeInstances"} {
			mend := s.AWS.Inject(awssim.Fault{Action: action, Fail: awssim.Denied})
			s.Start()
			s.noWritesFor(7 * time.Minute)
			s.equal("hostname", s.hostname("web"), hostname)
			mend()
		}
		s.awaitReady("web")
	})
}

func TestPermanentErrorKeepsWhatWasMade(t *testing.T) {
	t.Parallel()
	runQuick(t, func(s site) {
		mend := s.AWS.Inject(awssim.Fault{Action: "CreateListener", Fail: awssim.Denied})
		s.add("web", nil)
		s.awaitNotReady("web", "AccessDenied", "CreateListener")
		s.Sleep(20 * time.Minute)
		s.warned("web", "AccessDenied")
		mend()
		s.awaitReady("web")
		s.equal("creates and deletes", []int{len(s.AWS.Calls().Action("CreateLoadBalancer")), len(s.AWS.Calls().Action("Delete*"))}, []int{1, 0})
	})
}
