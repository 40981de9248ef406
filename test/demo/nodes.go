package main

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/test/bed"
)

// boot launches a machine and registers it with the pair that `resolve` gives its kubelet.
func (d *demo) boot(name string) *bed.Node {
	n := d.Launch(name, bed.In(d.VPC.Private[len(d.nodes)%len(d.VPC.Private)]))
	result := n.Run("resolve")
	d.Must(bed.Equal(result, bed.Result{Stdout: fmt.Sprintf("%s,%s\n", n.IPv4(), n.IPv6())}))
	pair := strings.TrimSpace(result.Stdout)
	say("%s$ node-agent resolve  ->  %s", name, pair)
	n.Register(bed.Provided(pair))
	d.nodes = append(d.nodes, n)
	return n
}

func (d *demo) resolvePairs() {
	d.step("Three machines boot, and each resolves the --node-ip for its kubelet")
	for _, name := range []string{"node-a", "node-b", "node-c"} {
		d.boot(name)
	}
}

func (d *demo) initializeNodes() {
	d.step("The agent initialises each Node, and disables its source/destination check")
	for _, n := range d.nodes {
		n.StartAgent()
	}
	for _, n := range d.nodes {
		node := d.AwaitInitialized(n.Name)
		d.Must(bed.Equal(node.Spec.ProviderID, n.ProviderID()))
		d.Must(bed.Equal(node.Status.Addresses[:2], []corev1.NodeAddress{
			{Type: corev1.NodeInternalIP, Address: n.IPv4().String()},
			{Type: corev1.NodeInternalIP, Address: n.IPv6().String()},
		}))
		d.Eventually("the check is off", func() error { return bed.Equal(d.AWS.Instance(n.ID).ENIs[0].NoSourceDestCheck, true) })
		say("%s  %s  both InternalIPs, taint removed, check off", n.Name, node.Spec.ProviderID)
	}
}

func (d *demo) electLeader() {
	d.step("The agents elect a leader")
	say("%s leads", d.AwaitLeader().Node.Name)
}
