package main

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

func (d *demo) bindGroups() {
	d.step("A Service binds two target groups that Terraform made")
	d.groups = []bed.Group{d.CreateGroup("web-v4"), d.CreateGroup("web-v6", bed.OfAddresses(bed.IPv6))}
	d.host = d.CreateLoadBalancer("web", map[int32]bed.Group{80: d.groups[0], 8080: d.groups[1]})
	annotations := bed.Annotations{keys.TargetGroups: "http=web-v4,http=web-v6"}
	sayAnnotations(annotations)
	d.nodePort = d.CreateService(bed.Service("web", annotations)).Spec.Ports[0].NodePort
	d.RunPods("web", d.nodes...)
	d.awaitMembers()
	d.AwaitCondition("web", keys.TargetsSynced, metav1.ConditionTrue)
	for _, group := range d.groups {
		say("%s: %v", group.Name, d.AWS.Targets(group.ARN))
	}

	d.step("A client of each family gets an answer through the load balancer")
	for _, address := range d.addresses() {
		answer := d.AwaitAnswer(address)
		d.Must(bed.Equal(answer.Local.Is6(), address.Family == bed.IPv6))
		say("%s -> NLB -> %s: answered by the pod on %s", awssim.Client(address.Family), answer.Local, answer.Node)
	}
}

func (d *demo) addresses() []bed.Address {
	return []bed.Address{{Family: bed.IPv4, Host: d.host, Port: 80}, {Family: bed.IPv6, Host: d.host, Port: 8080}}
}

func (d *demo) awaitMembers() {
	for _, group := range d.groups {
		d.AwaitTargets(group, group.Targets(d.nodePort, d.nodes...)...)
	}
}

func (d *demo) changeNodes() {
	client := d.StartClient(d.addresses()...)
	leader := d.AwaitLeader()
	sayCost := func(what string) {
		d.awaitMembers()
		calls := d.AWS.ResetCalls().To(awssim.ELB).Writes()
		d.Must(bed.Equal(len(calls), len(d.groups)))
		say("%s both groups, at the cost of %d calls of %s", what, len(calls), calls[0].Action)
	}

	d.step("A node is added")
	d.AWS.ResetCalls()
	d.boot("node-d").StartAgent()
	sayCost("node-d is in")

	d.step("A node is removed")
	leaver := d.remove(func(n *bed.Node) bool { return n != leader.Node })
	sayCost(leaver.Name + " has left")

	d.step("The leader is killed, and its Node deleted while nobody leads")
	killed := time.Now()
	d.remove(func(n *bed.Node) bool { return n == leader.Node })
	next := d.AwaitLeader(leader)
	say("%s leads, %s later", next.Node.Name, time.Since(killed).Round(time.Second))
	sayCost(leader.Node.Name + " has left")
	say("through the last three steps a client made %d connections, and none failed", client.MustNotHaveFailed())
}

// remove kills the agent of the first node that matches, and deletes the Node.
func (d *demo) remove(matches func(*bed.Node) bool) *bed.Node {
	i := slices.IndexFunc(d.nodes, matches)
	n := d.nodes[i]
	n.Agent.Kill()
	d.nodes = slices.Delete(d.nodes, i, i+1)
	d.RunPods("web", d.nodes...)
	d.DeleteNode(n.Name)
	return n
}

func sayAnnotations(annotations bed.Annotations) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		say("%s: %q", key, annotations[key])
	}
}
