// Demo shows the built agent at work on the test bed, and checks each step.
package main

import (
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/dualstack-agent/node-agent/test/bed"
)

// demo is the cluster, and what one step leaves for the next.
type demo struct {
	*bed.Bed
	nodes []*bed.Node
	steps int

	// These are of the Service "web".
	groups   []bed.Group
	nodePort int32
	host     string
}

func main() {
	keep := flag.Bool("keep", false, "leave the cluster up until interrupted")
	flag.Parse()

	leave := bed.Enter()
	passed := bed.Run(func(t bed.T) {
		start := time.Now()
		d := &demo{}
		d.step("Start etcd, kube-apiserver and a simulated AWS account, with no route out")
		d.Bed = bed.New(t, bed.Options{Flags: []string{"--global-accelerator"}})
		say("deploy/daemonset is applied: the agent will run with its roles and admission policy")
		say("AWS judges each of its calls by the policy that `node-agent iam-policy` prints")

		d.resolvePairs()
		d.initializeNodes()
		d.electLeader()
		d.bindGroups()
		d.changeNodes()
		d.provisionLoadBalancer()
		d.addAccelerator()
		d.adoptLoadBalancer()
		fmt.Printf("\nAll %d steps passed in %s.\n", d.steps, time.Since(start).Round(time.Second))
		if *keep {
			d.stayUp()
		}
	})
	leave()
	if !passed {
		os.Exit(1)
	}
}

func (d *demo) step(title string) {
	d.steps++
	fmt.Printf("\n%d. %s\n", d.steps, title)
}

func say(format string, args ...any) { fmt.Printf("   "+format+"\n", args...) }
