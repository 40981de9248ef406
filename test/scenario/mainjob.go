package scenario

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// MainJob shows the agent's main job on a cluster that runs it. The Nodes, two
// or more, are the dual-stack instances with those names. The Service is
// dual-stack, has the port http, and has pods that will be ready. MainJob deletes it.
func MainJob(c *bed.Cluster, service string, nodes map[string]awssim.Instance) {
	c.T.Helper()
	var leaver string
	for name, instance := range nodes {
		leaver = max(leaver, name)
		c.Must(bed.Equal(c.AwaitInitialized(name).Annotations[keys.InstanceID], instance.ID))
		c.Eventually("the source/destination check of "+name+" is off", func() error {
			return bed.Equal(c.AWS.Instance(instance.ID).ENIs[0].NoSourceDestCheck, true)
		})
	}

	groups := map[int32]bed.Group{
		80: c.CreateGroup(service + "-instances"),
		84: c.CreateGroup(service+"-ipv4", bed.OfAddresses(bed.IPv4)),
		86: c.CreateGroup(service+"-ipv6", bed.OfAddresses(bed.IPv6)),
	}
	host, nodePort := c.CreateLoadBalancer(service, groups), c.GetService(service).Spec.Ports[0].NodePort
	awaitMembers := func(isMember func(node string) bool) {
		c.T.Helper()
		for _, group := range groups {
			var want []awssim.Target
			for name, instance := range nodes {
				if isMember(name) {
					want = append(want, group.Target(instance, nodePort))
				}
			}
			c.AwaitTargets(group, want...)
		}
	}

	c.Annotate(service, keys.TargetGroups, "http="+groups[80].Name+", http="+groups[84].Name+", http="+groups[86].ARN)
	awaitMembers(func(string) bool { return true })
	c.AwaitCondition(service, keys.TargetsSynced, metav1.ConditionTrue)
	c.Must(bed.Equal(c.GetService(service).Finalizers, []string{keys.Finalizer}))
	for port, group := range groups {
		for _, address := range bed.BothFamilies(host, int(port)) {
			c.Must(bed.Equal(c.AwaitAnswer(address).Local.Is6(), group.Family == bed.IPv6))
		}
	}

	c.UpdateNode(leaver, bed.Labelled(corev1.LabelNodeExcludeBalancers, ""))
	awaitMembers(func(node string) bool { return node != leaver })
	c.UpdateNode(leaver, func(n *corev1.Node) { delete(n.Labels, corev1.LabelNodeExcludeBalancers) })
	awaitMembers(func(string) bool { return true })

	c.DeleteService(service)
	for _, group := range groups {
		c.Must(c.HasTargets(group))
	}
}
