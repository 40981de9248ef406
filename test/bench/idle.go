package main

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

const (
	// idleWindow is one resync period, so that it holds all that an agent does when idle.
	idleWindow = time.Minute
	// eniCheckPeriod is the default of --eni-check-period.
	eniCheckPeriod = 30 * time.Minute
)

// measureIdle watches a new leader, with the default resync, in a cluster where nothing changes.
func measureIdle(f *fleet) {
	start := time.Now()
	f.replaceLeader((*bed.Agent).Stop)
	stop := watchMemory(f.Bed, f.leader.Process)
	f.Within(5*time.Minute, "the new leader has read every group's targets and tags", func() error {
		calls := since(start, f.AWS.Calls())
		return errors.Join(
			bed.Equal(groupsRead(calls.Action("DescribeTargetHealth")), len(f.groups)),
			bed.Equal(groupsRead(calls.Action("DescribeTags")), len(f.groups)),
		)
	})
	f.Sleep(2 * time.Second)

	idle, candidate := time.Now(), f.standby()
	followerShare, candidateShare := watchProcessor(f.Bed, f.follower.Agent.Process), watchProcessor(f.Bed, candidate.Process)
	f.Sleep(idleWindow)
	f.reportFootprint("follower that may lead", candidate, candidateShare())
	f.reportFootprint("follower that may not lead", f.follower.Agent, followerShare())
	reads := since(idle, f.AWS.Calls()).Reads()

	f.report(figure{name: "new leader, nothing changed: AWS writes", samples: []float64{count(since(start, f.AWS.Calls()).Writes())}, goal: atMost(0)})
	f.report(figure{name: "new leader: peak anonymous memory", unit: " MiB", samples: []float64{stop()}, goal: atMost(120)})
	f.report(figure{name: leaderMemory, unit: " MiB", samples: []float64{anonymousMemory(f.Bed, f.leader.Process)}, goal: atMost(120)})
	f.report(figure{name: "idle: ELB reads a second, by 5 s", samples: rates(idle, reads.To(awssim.ELB)), goal: atMost(elbRefill / 5)})
	f.report(figure{name: "idle: the leader's EC2 reads a second, by 5 s", samples: rates(idle, reads.To(awssim.EC2)), goal: atMost(ec2ReadRefill / 5)})
	f.report(figure{name: "idle: resync period, by its metric", unit: " s", samples: []float64{f.leader.Metric("node_agent_resync_period_seconds")}})
	f.reportFollower(idle)
}

// groupsRead counts the groups that successful calls name.
func groupsRead(calls awssim.Calls) int {
	groups := map[string]bool{}
	for _, call := range calls {
		for _, values := range call.Params {
			if call.Code == "" && strings.Contains(values[0], ":targetgroup/") {
				groups[values[0]] = true
			}
		}
	}
	return len(groups)
}

// rates gives the calls a second in each five seconds of the idle window.
func rates(start time.Time, calls awssim.Calls) []float64 {
	const slot = 5 * time.Second
	samples := make([]float64, idleWindow/slot)
	for _, call := range calls {
		if i := int(call.Time.Sub(start) / slot); i < len(samples) {
			samples[i]++
		}
	}
	for i := range samples {
		samples[i] /= slot.Seconds()
	}
	return samples
}

func (f *fleet) reportFootprint(who string, agent *bed.Agent, share float64) {
	f.report(figure{name: who + ": anonymous memory", unit: " MiB", samples: []float64{anonymousMemory(f.Bed, agent.Process)}, goal: atMost(10)})
	f.report(figure{name: who + ": share of a core", unit: "%", samples: []float64{100 * share}, goal: atMost(0.1)})
}

func (f *fleet) reportFollower(idle time.Time) {
	agent := f.follower.Agent
	// The run is shorter than one period, so this is worked out from the check at the start.
	ownReads := f.AWS.Calls().Reads().Where(func(c awssim.Call) bool { return c.AccessKey == agent.AccessKey })
	f.report(figure{
		name:    "idle: EC2 reads a second of as many followers (computed)",
		samples: []float64{count(ownReads) * float64(f.size.nodes) / eniCheckPeriod.Seconds()}, goal: atMost(ec2ReadRefill / 5),
	})

	isWatch := func(r bed.Request) bool { return r.Verb == "WATCH" }
	watched := map[string]bool{} // a watch that ends is renewed
	for _, watch := range agent.Requests().Where(isWatch) {
		watched[watch.Path+watch.Selector] = true
	}
	f.report(figure{name: "follower that may not lead: watches", samples: []float64{float64(len(watched))}, goal: atMost(1)})
	f.report(figure{
		name:    "follower that may not lead: other requests while idle",
		samples: []float64{count(slices.DeleteFunc(agent.Requests().Since(idle), isWatch))}, goal: atMost(0),
	})
}
