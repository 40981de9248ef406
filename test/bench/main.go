// Bench measures the built agent on the test bed, and prints a table.
// docs/performance.md gives the method.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dualstack-agent/node-agent/test/bed"
)

// size is a cluster to measure on. Every Service has two ports, each with a bound group, unless it is provisioned.
type size struct {
	name            string
	nodes, services int
	// endpoints narrows each group to the nodes that run the Service's pods.
	endpoints bool
	// provisioned gives each Service an NLB of the agent's making, with four ports.
	provisioned bool
	// rounds is how often an experiment is repeated.
	rounds int
}

var (
	small  = size{name: "small", nodes: 20, services: 10, rounds: 5}
	medium = size{name: "medium", nodes: 200, services: 100, rounds: 1}
	large  = size{name: "large", nodes: 5000, services: 200, endpoints: true, rounds: 5}
	nlbs   = size{name: "nlbs", nodes: 6, services: 45, provisioned: true, rounds: 8}
)

// row is one experiment, which gives one or more lines of the table.
type row struct {
	name    string
	sizes   []size
	measure func(*fleet)
}

// The rows in the order in which they run. Those that count calls come first,
// under a leader that does not resync; those that leave a backlog come last.
var rows = []row{
	{"resolve", []size{small}, measureResolve},
	{"change", []size{small, medium, large}, measureChange},
	{"heartbeat", []size{small, large}, measureHeartbeat},
	{"burst", []size{small}, measureBurst},
	{"start", []size{small}, measureStart},
	{"idle", []size{small, medium, large}, measureIdle},
	{"failover", []size{small, medium, large}, measureFailover},
	{"backlog", []size{small}, measureBacklog},
	{"services", []size{small}, measureServices},
	{"edit", []size{nlbs}, measureEdit},
	{"drift", []size{nlbs}, measureDrift},
}

func main() {
	sizeNames, rowNames := []string{small.name, medium.name, large.name, nlbs.name, contestSize}, []string{}
	for _, r := range rows {
		rowNames = append(rowNames, r.name)
	}
	rowNames = append(rowNames, routesRow)
	rowNames = append(rowNames, contestRowNames()...)
	flag.Func("sizes", "some of "+strings.Join(sizeNames, ","), narrow(&sizeNames))
	flag.Func("rows", "some of "+strings.Join(rowNames, ",")+"; or none, for the CCM alone", narrow(&rowNames))
	ccm := flag.String("ccm", "", "`path` of an AWS cloud controller manager to measure too")
	lbc := flag.String("lbc", "", "`path` of an AWS Load Balancer Controller to measure too, at the size "+contestSize)
	flag.Parse()

	leave := bed.Enter()
	start, results := time.Now(), &table{}
	var failed atomic.Bool
	run := func(f func(bed.T)) {
		if !failed.Load() && !bed.Run(f) {
			failed.Store(true)
		}
	}
	measure := func(s size) {
		chosen := slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
			return !slices.Contains(rowNames, r.name) || !slices.Contains(r.sizes, s)
		})
		if slices.Contains(sizeNames, s.name) && len(chosen) > 0 {
			run(func(t bed.T) { measureFleet(t, s, chosen, results) })
		}
	}

	for _, s := range []size{small, medium, large, nlbs} {
		measure(s)
	}
	if slices.Contains(sizeNames, contestSize) {
		runContest(contenders(*lbc), rowNames, run, results)
	}
	if *ccm != "" && !slices.Equal(rowNames, []string{routesRow}) {
		for _, setting := range peerSettings {
			run(func(t bed.T) { measurePeer(t, *ccm, setting, results) })
		}
	}
	if slices.Contains(rowNames, routesRow) && slices.Contains(sizeNames, small.name) {
		for _, router := range slices.Compact([]string{"", *ccm}) {
			run(func(t bed.T) { measureRoutes(t, router, results) })
		}
	}
	leave()

	results.compareWithPeer()
	results.compareWithLBC()
	results.print(os.Stdout)
	fmt.Printf("\nAWS was simulated, with %s added to each call. The run took %s.\n", latency, time.Since(start).Round(time.Second))
	if failed.Load() {
		os.Exit(1)
	}
}

func measureFleet(t bed.T, s size, chosen []row, results *table) {
	start := time.Now()
	t.Logf("%s: setting up %d nodes and %d Services", s.name, s.nodes, s.services)
	setUp := newFleet
	if s.provisioned {
		setUp = newProvisionedFleet
	}
	f := setUp(t, s, results)
	for _, r := range chosen {
		t.Logf("%s: %s (at %s)", s.name, r.name, time.Since(start).Round(time.Second))
		r.measure(f)
	}
}

// narrow parses a list of some of the names. An empty one keeps them all.
func narrow(names *[]string) func(string) error {
	return func(list string) error {
		chosen := strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))
		for _, name := range chosen {
			if name != "none" && !slices.Contains(*names, name) {
				return fmt.Errorf("%q is not one of %s", name, strings.Join(*names, ", "))
			}
		}
		if len(chosen) > 0 {
			*names = chosen
		}
		return nil
	}
}
