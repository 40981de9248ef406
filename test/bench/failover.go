package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// replaceLeader ends the leader, waits for the other candidate to take over,
// and starts a new candidate. It returns the seconds until the Lease was taken.
func (f *fleet) replaceLeader(end func(*bed.Agent)) float64 {
	old := f.leader
	f.Eventually("the other candidate is standing by", func() error {
		for _, candidate := range f.candidates {
			if len(candidate.Agent.Requests().Where(isForLease)) == 0 {
				return fmt.Errorf("%s has not asked for the Lease", candidate.Agent)
			}
		}
		return nil
	})
	start := time.Now()
	end(old)
	f.leader = f.AwaitLeader(old)
	taken := f.leader.Requests().Since(start).Where(func(r bed.Request) bool {
		return isForLease(r) && r.Verb == http.MethodPut && r.Status == http.StatusOK
	})
	old.Node.StartAgent()
	return taken[0].Time.Sub(start).Seconds()
}

// firstELBCall returns when the leader first called ELB after start. It does so once its caches are filled.
func (f *fleet) firstELBCall(start time.Time) time.Time {
	return since(start, f.AWS.Calls()).To(awssim.ELB).Where(func(c awssim.Call) bool { return c.AccessKey == f.leader.AccessKey })[0].Arrived
}

func isForLease(r bed.Request) bool { return strings.Contains(r.Path, "/leases") }

// measureFailover deletes a node as the leader ends, so that the next one shows when it is at work.
func measureFailover(f *fleet) {
	for _, way := range []struct {
		name   string
		end    func(*bed.Agent)
		rounds int
		goal   goal
	}{
		{"SIGTERM", (*bed.Agent).Stop, f.size.rounds, atMost(3)},
		{"kill", (*bed.Agent).Kill, 1, atMost(25)},
	} {
		var taken, listed, working []float64
		for range way.rounds {
			leaver := f.takeMember()
			var start time.Time
			taken = append(taken, f.replaceLeader(func(leader *bed.Agent) {
				start = time.Now()
				way.end(leader)
				f.DeleteNode(leaver.name)
			}))
			working = append(working, awaitWrites(f.Bed, start, "DeregisterTargets", leaver.ID, 1))
			listed = append(listed, f.firstELBCall(start).Sub(start).Seconds())
			if f.visitorGroups() <= targetWriteBurst {
				awaitFullBuckets(f.Bed)
			}
		}
		f.report(figure{name: "failover after " + way.name + ": Lease taken", unit: " s", samples: taken, goal: way.goal})
		f.report(figure{name: "failover after " + way.name + ": Nodes listed, and first call to ELB", unit: " s", samples: listed})
		f.report(figure{name: "failover after " + way.name + ": first departure written", unit: " s", samples: working, goal: way.goal})
	}
}
