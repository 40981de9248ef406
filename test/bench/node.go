package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// imdsLatency delays every reply of the metadata service.
const imdsLatency = time.Millisecond

func measureResolve(f *fleet) {
	n := f.Launch("fifteen-enis", func(i *awssim.Instance) {
		i.ENIs, i.IMDSLatency = slices.Repeat(i.ENIs, 15), imdsLatency
	})
	var samples []float64
	for range 21 {
		start := time.Now()
		result := n.Run("resolve")
		samples = append(samples, 1000*time.Since(start).Seconds())
		f.Must(bed.Equal(result, bed.Result{Stdout: fmt.Sprintf("%s,%s\n", n.IPv4(), n.IPv6())}))
	}
	// The first run reads the binary from disk.
	f.report(figure{name: "resolve with 15 ENIs, whole process", unit: " ms", samples: samples[1:], goal: atMost(50)})
}

func measureStart(f *fleet) {
	var samples []float64
	for i := range 5 {
		n := f.Launch(fmt.Sprint("starter-", i), func(i *awssim.Instance) { i.IMDSLatency = imdsLatency })
		n.Register(bed.Ready(false)) // as before its CNI is up; it joins no group
		agent := n.StartAgent()
		f.AwaitInitialized(n.Name)
		agent.Stop()

		// The last write of the Node is the one that removes the taint.
		writes := agent.Requests().Writes().Where(func(r bed.Request) bool { return strings.Contains(r.Path, "/nodes/") })
		samples = append(samples, writes[len(writes)-1].Time.Sub(agent.Started).Seconds())
		f.DeleteNode(n.Name)
	}
	f.report(figure{name: "agent start to Node initialised", unit: " s", samples: samples, goal: atMost(0.3)})
}
