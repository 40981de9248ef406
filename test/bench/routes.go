package main

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

const (
	routesRow = "routes"
	podRange  = "10.244.0.0/16"
	// ccmRoutePeriod is how often the CCM's route controller looks at the Nodes, by default.
	ccmRoutePeriod = 10 * time.Second
)

// measureRoutes has Nodes join with a range that something else allotted. It uses one table
// and IPv4, since the CCM can do no more. If ccm is empty it measures the agent.
func measureRoutes(t bed.T, ccm string, results *table) {
	column := small.name
	if ccm != "" {
		column += ", CCM"
	}
	t.Logf("%s: %s", column, routesRow)
	b := bed.New(t, bed.Options{AWS: quietAccount(), Deployment: bed.Chart("nodeAddresses=manage,podNetwork.routes={" + podRange + "}")})
	table := b.VPC.TagRouteTables(b.VPC.Private[0])[0]
	nodes := launch(b, "node", small.nodes+small.rounds)
	join := func(i int) {
		node := nodes[i].object()
		node.Spec.PodCIDR = fmt.Sprintf("10.244.%d.0/24", i)
		_, err := b.Kube.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
		b.Must(err)
	}
	awaitAvailable := func(i int) {
		b.Eventually(nodes[i].name+" has its network", func() error {
			return bed.Equal(slices.ContainsFunc(b.GetNode(nodes[i].name).Status.Conditions, func(c corev1.NodeCondition) bool {
				return c.Type == corev1.NodeNetworkUnavailable && c.Status == corev1.ConditionFalse
			}), true)
		})
	}
	for i := range small.nodes {
		join(i)
	}
	if ccm == "" {
		b.AddPlainNode("leader").StartAgent()
	} else {
		b.StartCCM(ccm, nil, "--controllers=route", "--configure-cloud-routes=true", "--allocate-node-cidrs=true", "--cluster-cidr="+podRange)
	}
	for i := range small.nodes {
		awaitAvailable(i)
	}

	slowDown(b, true)
	var took, made []float64
	for round := range small.rounds {
		// The last join ended with a look of the CCM's, so these pauses spread the joins evenly over its period.
		b.Sleep(ccmRoutePeriod * time.Duration(2*round+1) / time.Duration(2*small.rounds))
		start := time.Now()
		join(small.nodes + round)
		awaitAvailable(small.nodes + round)
		calls := since(start, b.AWS.Calls())
		took, made = append(took, answered(calls.Action("CreateRoute")[0]).Sub(start).Seconds()), append(made, count(calls))
	}
	b.Must(bed.Equal(len(b.AWS.RouteTable(table).Routes), len(nodes)))

	b.Sleep(time.Second)
	start := time.Now()
	b.Sleep(time.Minute)
	idle := since(start, b.AWS.Calls()).To(awssim.EC2)

	lines := []figure{
		{name: "node joins: to its route", unit: " s", samples: took},
		{name: "node joins: AWS calls until its network is available", samples: made},
		{name: "routes: EC2 calls in an idle minute", samples: []float64{count(idle)}},
	}
	if ccm == "" { // EC2 must first confirm the instance.
		lines[0].floor, lines[0].goal = 2*latency.Seconds(), atMost(0.3)
	}
	for _, line := range lines {
		line.size = column
		results.add(line)
	}
}
