package main

import (
	"slices"
	"sync"
	"time"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// quickRows share a small cluster, of which each contender has one.
var quickRows = []struct {
	name    string
	measure func(*arena)
}{
	{"join", measureJoin},
	{"pod", measurePod},
	{"hostname", measureHostname},
	{"gate", measureGates},
}

// These two have clusters of their own.
const hundredRow, podsRow = "hundred", "pods"

func contestRowNames() (names []string) {
	for _, r := range quickRows {
		names = append(names, r.name)
	}
	return append(names, hundredRow, podsRow)
}

// runContest measures the chosen rows. The hundred Services spend eight minutes waiting for
// tokens, so they run beside the rest, which begins with the row that a busy processor does not skew.
func runContest(all []contender, chosen []string, run func(func(bed.T)), results *table) {
	var background sync.WaitGroup
	defer background.Wait()
	enter := func(t bed.T, c contender) *arena {
		a := newArena(t, small.nodes, results)
		a.contender = c
		a.start()
		return a
	}
	if slices.Contains(chosen, hundredRow) {
		for _, c := range all {
			background.Go(func() { run(func(t bed.T) { measureHundred(enter(t, c)) }) })
		}
	}
	if slices.Contains(chosen, podsRow) {
		for _, pods := range []int{fewPods, manyPods} {
			run(func(t bed.T) { measurePods(t, all, pods, results) })
		}
		results.addGrowth(all)
	}
	quick := func(c contender) {
		run(func(t bed.T) {
			start, entered := time.Now(), sync.OnceValue(func() *arena { return enter(t, c) })
			for _, r := range quickRows {
				if slices.Contains(chosen, r.name) {
					t.Logf("%s: %s (at %s)", c.name, r.name, time.Since(start).Round(time.Second))
					r.measure(entered())
				}
			}
		})
	}
	quick(all[0])
	for i, c := range all[1:] { // The LBC mostly waits for AWS, so its two runs overlap, out of step.
		background.Go(func() {
			time.Sleep(time.Duration(i) * overlapAfter)
			quick(c)
		})
	}
}

const overlapAfter = 30 * time.Second

// prepare has AWS answer at once while a row sets up, and returns when the contender has nothing left to do.
func (a *arena) prepare(setUp func()) {
	a.AWS.Configure(func(o *awssim.Options) { o.Latency, o.Throttle = 0, false })
	setUp()
	// The agent opens no gate of a Service before it has first diagnosed it.
	awaitBound(a.Bed, keys.Observed)
	a.awaitIdle(2 * time.Second)
	slowDown(a.Bed, true)
	awaitFullBuckets(a.Bed)
}

const contestJoinTime = "node joins 20 groups: to last group updated"

func measureJoin(a *arena) {
	const rounds = 3
	a.prepare(func() {
		workloads := a.addWorkloads("nodes", small.services, false, bed.WithHTTPS)
		a.bind(workloads...)
		a.awaitTargets(small.nodes, workloads...)
	})
	groups := 2 * small.services
	joins, _ := visit(a.Bed, rounds, groups)
	a.report(figure{name: contestJoinTime, unit: " s", samples: each(joins, seconds), floor: latency.Seconds() + writeFloor(groups)})
	a.report(figure{name: "node joins 20 groups: AWS calls on the way", samples: each(joins, callsOnTheWay), goal: atMost(float64(groups + 1))})
	a.report(figure{name: "node joins 20 groups: AWS calls, with the next 5 s", samples: each(joins, allCalls)})
}

// onTheWay returns the writes, and the reads that one of them can have waited for.
func (c change) onTheWay() awssim.Calls {
	writes := c.calls.Writes()
	return slices.Concat(c.calls, c.healthReads).Where(func(call awssim.Call) bool {
		return call.IsWrite() || call.Arrived.After(c.start) && answered(call).Before(writes[len(writes)-1].Arrived)
	})
}

func callsOnTheWay(c change) float64 { return count(c.onTheWay()) }
