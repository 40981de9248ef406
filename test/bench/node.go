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
	timed := func(command string) (bed.Result, float64) {
		start := time.Now()
		result := n.Run(command)
		return result, 1000 * time.Since(start).Seconds()
	}
	timed("resolve") // reads the binary from disk
	var whole, starting []float64
	for range 20 {
		result, took := timed("resolve")
		f.Must(bed.Equal(result, bed.Result{Stdout: fmt.Sprintf("%s,%s\n", n.IPv4(), n.IPv6())}))
		_, bare := timed("version")
		whole, starting = append(whole, took), append(starting, bare)
	}
	f.report(figure{name: "resolve with 15 ENIs, whole process", unit: " ms", samples: whole, goal: atMost(50)})
	f.report(figure{name: "of that: starting the binary, as in `version`", unit: " ms", samples: starting})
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
