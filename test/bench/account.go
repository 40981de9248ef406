package main

import (
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// What the simulator adds to each call, and AWS's documented token buckets.
const (
	latency = 100 * time.Millisecond

	targetWriteBurst  = 20
	targetWriteRefill = 4.0 // a second, as are those below
	elbBurst          = 40
	elbRefill         = 10.0
	ec2ReadRefill     = 20.0
)

// quietAccount has no health checks to spend the processor on, and AWS's own draining.
func quietAccount() awssim.Options {
	return awssim.Options{Timing: awssim.Timing{HealthInterval: time.Hour, Draining: 5 * time.Minute}}
}

// slowDown makes the account as it is for measuring. Setting up goes faster without.
func slowDown(b *bed.Bed, throttle bool) {
	b.AWS.Configure(func(o *awssim.Options) { o.Latency, o.Throttle = latency, throttle })
}

// awaitFullBuckets waits until the buckets have made up for the last calls to ELB.
func awaitFullBuckets(b *bed.Bed) {
	const refill = targetWriteBurst/targetWriteRefill*time.Second + 300*time.Millisecond
	for {
		writes := b.AWS.Calls().To(awssim.ELB).Writes()
		if len(writes) == 0 || time.Since(writes[len(writes)-1].Time) > refill {
			return
		}
		b.Sleep(100 * time.Millisecond)
	}
}

// writeFloor is the least time that writes to so many groups can take.
func writeFloor(groups int) float64 {
	return latency.Seconds() + float64(max(0, groups-targetWriteBurst))/targetWriteRefill
}

// tokenWait is how many seconds from t the buckets need for so many target
// writes, after what was spent until then. The departure's own writes do not count.
func tokenWait(calls awssim.Calls, t time.Time, writes int) float64 {
	account, targets := rate.NewLimiter(elbRefill, elbBurst), rate.NewLimiter(targetWriteRefill, targetWriteBurst)
	for _, call := range calls.To(awssim.ELB) {
		if call.Time.After(t) || call.IsThrottled() || call.Action == "DeregisterTargets" {
			continue
		}
		if account.ReserveN(call.Time, 1); call.Action == "RegisterTargets" {
			targets.ReserveN(call.Time, 1)
		}
	}
	return max(0, (float64(writes)-account.TokensAt(t))/elbRefill, (float64(writes)-targets.TokensAt(t))/targetWriteRefill)
}

// since keeps the calls that took effect after t.
func since(t time.Time, calls awssim.Calls) awssim.Calls {
	return calls.Where(func(c awssim.Call) bool { return c.Time.After(t) })
}

// answered is when the caller heard of a call: half the delay follows its effect.
func answered(c awssim.Call) time.Time { return c.Time.Add(latency / 2) }

// awaitWrites waits until action has succeeded for a target since start in
// so many groups, and returns the time that took.
func awaitWrites(b *bed.Bed, start time.Time, action, target string, groups int) float64 {
	var last awssim.Call
	b.Eventually(action+" has reached every group", func() error {
		seen := map[string]bool{}
		for _, last = range since(start, b.AWS.Calls()).Action(action) {
			if last.Code == "" && slices.ContainsFunc(last.Targets(), func(t awssim.Target) bool { return t.ID == target }) {
				if seen[groupOf(last)] = true; len(seen) == groups {
					break
				}
			}
		}
		return bed.Equal(len(seen), groups)
	})
	return answered(last).Sub(start).Seconds()
}

func groupOf(c awssim.Call) string { return c.Params.Get("TargetGroupArn") }

func count[S ~[]E, E any](list S) float64 { return float64(len(list)) }
