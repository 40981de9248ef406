package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// The figures that the peer has too.
const (
	joinTime       = "node joins: to last group updated"
	leaveTime      = "node leaves: to last group updated"
	joinCalls      = "node joins: AWS calls"
	leaveCalls     = "node leaves: AWS calls"
	throttledCalls = "node change: throttled calls"
	leaderMemory   = "leader: anonymous memory when idle"
)

// change is what one node's joining or leaving cost.
type change struct {
	start   time.Time
	seconds float64
	// calls leaves out the healthReads.
	calls, healthReads awssim.Calls
	requests           bed.Requests
}

// visit has a node join so many groups and leave them again, each with full buckets.
func visit(b *bed.Bed, rounds, groups int) (joins, leaves []change) {
	for round := range rounds {
		visitor := plainNode{visitorName, b.VPC.AddNode(round)}
		watch := func(action string, cause func()) change {
			awaitFullBuckets(b)
			start := time.Now()
			cause()
			seconds := awaitWrites(b, start, action, visitor.ID, groups)
			awaitFullBuckets(b) // what follows the last write counts too
			calls := since(start, b.AWS.Calls())
			return change{start, seconds, calls.Where(isNoHealthRead), calls.Action(healthRead), b.Requests().Since(start)}
		}
		joins = append(joins, watch("RegisterTargets", func() { register(b, visitor) }))
		leaves = append(leaves, watch("DeregisterTargets", func() { b.DeleteNode(visitor.name) }))
	}
	return joins, leaves
}

// healthRead is what the leader calls for a while after a group has changed, to see its targets turn healthy. No write waits for it.
const healthRead = "DescribeTargetHealth"

func isNoHealthRead(c awssim.Call) bool { return c.Action != healthRead }

func each(changes []change, value func(change) float64) (samples []float64) {
	for _, c := range changes {
		samples = append(samples, value(c))
	}
	return samples
}

func seconds(c change) float64   { return c.seconds }
func calls(c change) float64     { return count(c.calls) }
func throttled(c change) float64 { return count(c.calls.Where(awssim.Call.IsThrottled)) }

func measureChange(f *fleet) {
	groups := f.visitorGroups()
	joins, leaves := visit(f.Bed, f.size.rounds, groups)
	both := slices.Concat(joins, leaves)

	// A join must first be confirmed with EC2.
	joinFloor, leaveFloor := latency.Seconds()+writeFloor(groups), writeFloor(groups)
	goal := func(floor float64) goal { return atMost(max(0.3, 1.15*floor)) }
	f.report(figure{name: joinTime, unit: " s", samples: each(joins, seconds), floor: joinFloor, goal: goal(joinFloor)})
	f.reportStages(joins)
	f.report(figure{name: leaveTime, unit: " s", samples: each(leaves, seconds), floor: leaveFloor, goal: goal(leaveFloor)})
	f.report(figure{name: joinCalls, samples: each(joins, calls), floor: float64(groups + 1), goal: atMost(float64(groups + 1))})
	f.report(figure{name: leaveCalls, samples: each(leaves, calls), floor: float64(groups), goal: atMost(float64(groups))})
	f.report(figure{name: "node change: reads of health meanwhile", samples: each(both, func(c change) float64 { return count(c.healthReads) })})
	f.report(figure{name: "node change: other ELB reads", goal: atMost(0), samples: each(both, func(c change) float64 {
		return count(c.calls.To(awssim.ELB).Reads())
	})})
	f.report(figure{name: throttledCalls, goal: atMost(0), samples: each(both, throttled)})

	writes := figure{name: "node change: Kubernetes writes", samples: each(both, func(c change) float64 { return count(c.requests.Writes()) })}
	if smallest, found := f.results.find(writes.name, small.name); found {
		writes.goal = atMost(smallest.worst())
	}
	f.report(writes)
}

// reportStages says where the time of a join goes, as seen from outside the agent.
func (f *fleet) reportStages(joins []change) {
	names := []string{"until EC2 is asked", "from its answer to the ledger's write", "the API server stores the ledger", "from then to the last write to a group"}
	samples := make([][]float64, len(names))
	for _, c := range joins {
		read, ledger, writes := c.calls.To(awssim.EC2)[0], c.requests.Writes()[0], c.calls.Action("RegisterTargets")
		for i, d := range []time.Duration{
			read.Arrived.Sub(c.start), ledger.Sent.Sub(answered(read)), ledger.Time.Sub(ledger.Sent), writes[len(writes)-1].Arrived.Sub(ledger.Time),
		} {
			samples[i] = append(samples[i], 1000*d.Seconds())
		}
	}
	for i, name := range names {
		f.report(figure{name: "of a join: " + name, unit: " ms", samples: samples[i]})
	}
}

func measureHeartbeat(f *fleet) {
	const metric, beats = "node_agent_target_plans_total", 200
	before := f.leader.Metric(metric)
	if before == 0 {
		f.T.Fatalf("the leader has no metric %s", metric)
	}
	for i := range beats {
		f.UpdateNodeStatus(f.others[i%len(f.others)].name, func(n *corev1.Node) {
			n.Status.Conditions[0].LastHeartbeatTime = metav1.NewTime(time.Now().Add(time.Duration(i) * time.Second))
			metav1.SetMetaDataAnnotation(&n.ObjectMeta, "nodes.example.com/beat", time.Now().String())
		})
	}
	f.Sleep(time.Second)
	f.report(figure{name: "200 heartbeats: groups planned", samples: []float64{f.leader.Metric(metric) - before}, goal: atMost(0)})
}

func measureBurst(f *fleet) {
	const nodes, within = 100, 5 * time.Second
	joiners := launch(f.Bed, "burst", nodes)
	awaitFullBuckets(f.Bed)
	start := time.Now()
	var last time.Time
	for i, n := range joiners {
		f.Sleep(time.Until(start.Add(within * time.Duration(i) / nodes)))
		last = time.Now()
		register(f.Bed, n)
	}
	allIn := 0.0
	for _, n := range joiners {
		allIn = max(allIn, awaitWrites(f.Bed, start, "RegisterTargets", n.ID, len(f.groups)))
	}
	writes := map[string]float64{}
	for _, call := range since(start, f.AWS.Calls()).Action("RegisterTargets") {
		writes[groupOf(call)]++
	}
	f.report(figure{name: "100 nodes join in 5 s: writes per group", samples: slices.Collect(maps.Values(writes)), goal: atMost(3)})
	f.report(figure{
		name: "100 nodes join in 5 s: last node to all in", unit: " s",
		samples: []float64{allIn - last.Sub(start).Seconds()}, floor: 2 * latency.Seconds(), goal: atMost(5.5),
	})
}

// measureBacklog deletes a node while the leader has more to read, fill and provision than the buckets allow.
func measureBacklog(f *fleet) {
	const servicesOfEachKind, nodeLabels = 30, keys.AWSPrefix + "target-node-labels"
	awaitFullBuckets(f.Bed)
	began := time.Now()
	for i := range servicesOfEachKind {
		// The node that leaves is in none of these groups, so that its writes are known.
		name, others := fmt.Sprint("backlog-", i), candidateLabel+"=true"
		f.CreateService(bed.Service(name+"-provisioned", bed.Annotations{nodeLabels: others}, bed.Provisioned))
		f.CreateService(bed.Service(name, bed.Annotations{
			nodeLabels: others, keys.TargetGroups: "http=" + f.CreateGroup(name+"-a").ARN + ",http=" + f.CreateGroup(name+"-b").ARN,
		}))
	}
	// Reads slow the filling of the groups down to about the refill rate, so the writes that drain the bucket come from a new member.
	f.Eventually("the first groups are filled", func() error {
		return bed.Equal(len(since(began, f.AWS.Calls()).Action("RegisterTargets")) >= len(f.groups), true)
	})
	register(f.Bed, launch(f.Bed, "backlog", 1)...)
	f.Eventually("the backlog has drained a bucket", func() error {
		return bed.Equal(tokenWait(f.AWS.Calls(), time.Now(), len(f.groups)) > 1.5, true)
	})

	leaver := f.takeMember()
	start := time.Now()
	f.DeleteNode(leaver.name)
	took := awaitWrites(f.Bed, start, "DeregisterTargets", leaver.ID, len(f.groups))

	// Calls that were on their way cannot be overtaken. Others may use tokens that the departure cannot.
	underWay := start.Add(latency)
	floor := latency.Seconds() + tokenWait(f.AWS.Calls(), underWay, len(f.groups))
	f.report(figure{name: "departure behind a backlog: to last group updated", unit: " s", samples: []float64{took}, floor: floor, goal: atMost(1.15 * floor)})
}
