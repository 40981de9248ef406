package main

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// peerSetting is one way to run the AWS cloud controller manager.
type peerSetting struct {
	name     string
	workers  int
	throttle bool
	rounds   int
	// speedUp is how many times sooner the agent is to be.
	speedUp float64
}

// With ten workers the CCM empties ELB's buckets, so it is also shown at its best, without them.
var peerSettings = []peerSetting{
	{name: "CCM", workers: 1, throttle: true, rounds: 1, speedUp: 50},
	{name: "CCM, 10 workers", workers: 10, throttle: true, rounds: 1, speedUp: 5},
	{name: "CCM, 10 workers, no buckets", workers: 10, rounds: 2, speedUp: 5},
}

func (s peerSetting) column() string { return small.name + ", " + s.name }

// measurePeer has a node join and leave a small cluster whose NLBs the CCM made.
func measurePeer(t bed.T, binary string, setting peerSetting, results *table) {
	t.Logf("%s", setting.column())
	b := bed.New(t, bed.Options{AWS: quietAccount()})
	register(b, launch(b, "node", small.nodes)...)
	ccm := b.StartCCM(binary, nil, fmt.Sprint("--concurrent-service-syncs=", setting.workers))
	for i := range small.services {
		b.CreateService(bed.Service(fmt.Sprint("service-", i), bed.Annotations{keys.AWSPrefix + "type": "nlb"},
			bed.WithHTTPS, bed.IPv4Only, func(s *corev1.Service) { s.Spec.Type = corev1.ServiceTypeLoadBalancer }))
	}
	for i := range small.services {
		b.AwaitHostname(fmt.Sprint("service-", i))
	}
	b.Eventually("the CCM is idle", func() error { return bed.None(since(time.Now().Add(-2*time.Second), b.AWS.Calls())) })

	slowDown(b, setting.throttle)
	groups := 2 * small.services
	joins, leaves := visit(b, setting.rounds, groups)
	for _, line := range []figure{
		{name: joinTime, unit: " s", samples: each(joins, seconds)},
		{name: leaveTime, unit: " s", samples: each(leaves, seconds)},
		{name: joinCalls, samples: each(joins, allCalls)},
		{name: leaveCalls, samples: each(leaves, allCalls)},
		{name: throttledCalls, samples: each(slices.Concat(joins, leaves), throttled)},
		{name: leaderMemory, unit: " MiB", samples: []float64{anonymousMemory(b, ccm)}},
	} {
		line.size = setting.column()
		results.add(line)
	}
}

// compareWithPeer adds the ratios of the medians, for a join and for a departure.
func (t *table) compareWithPeer() {
	for _, setting := range peerSettings {
		ratios := figure{name: "node change: times sooner than the peer", size: setting.column(), goal: atLeast(setting.speedUp)}
		for _, name := range []string{joinTime, leaveTime} {
			ours, haveOurs := t.find(name, small.name)
			theirs, haveTheirs := t.find(name, setting.column())
			if haveOurs && haveTheirs {
				ratios.samples = append(ratios.samples, theirs.median()/ours.median())
			}
		}
		if len(ratios.samples) > 0 {
			t.add(ratios)
		}
	}
}

// allCalls counts the reads of health too, since the peer's writes wait for them.
func allCalls(c change) float64 { return count(c.calls) + count(c.healthReads) }
