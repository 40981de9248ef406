//go:build e2e

package kind

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
	"github.com/dualstack-agent/node-agent/test/scenario"
)

// These steps send clients through simulated NLBs, the real kube-proxy and to a real pod.

var timing = awssim.Timing{HealthInterval: 500 * time.Millisecond, Draining: time.Second}

// runPod runs the one pod behind all the Services.
func (c *cluster) runPod() {
	c.kubectl("wait", "--for=create", "--timeout=1m", "serviceaccount/default")
	_, err := c.Kube.CoreV1().Pods(bed.Namespace).Create(c.T.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web", Labels: map[string]string{"app": "web"}},
		Spec: corev1.PodSpec{NodeName: c.ipv4First.name, Containers: []corev1.Container{{
			Name: "web", Image: podImageName, Env: []corev1.EnvVar{{Name: "NODE_NAME", Value: c.ipv4First.name}},
		}}},
	}, metav1.CreateOptions{})
	c.Must(err)
	c.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/web")
}

func toThePod(s *corev1.Service) {
	s.Spec.Selector, s.Spec.Ports[0].TargetPort = map[string]string{"app": "web"}, intstr.FromInt(8080)
}

// binding is a Service that has bound a group of each family, behind an NLB that an operator made.
type binding struct {
	ipv4, ipv6 bed.Group
	nodePort   int32
	addresses  []bed.Address
}

func (c *cluster) bind(name string, policy corev1.ServiceExternalTrafficPolicy) binding {
	service := c.CreateService(bed.Service(name, nil, toThePod, func(s *corev1.Service) {
		if policy == corev1.ServiceExternalTrafficPolicyLocal {
			bed.Local(s)
		}
	}))
	var check []func(*awssim.TargetGroup)
	if port := service.Spec.HealthCheckNodePort; port != 0 {
		check = append(check, bed.CheckedAt(port))
	}
	b := binding{
		ipv4:     c.CreateGroup(name+"-ipv4", check...),
		ipv6:     c.CreateGroup(name+"-ipv6", append(check, bed.OfAddresses(bed.IPv6))...),
		nodePort: service.Spec.Ports[0].NodePort,
	}
	host := c.CreateLoadBalancer(name, map[int32]bed.Group{4: b.ipv4, 6: b.ipv6})
	b.addresses = append(bed.BothFamilies(host, 4), bed.BothFamilies(host, 6)...)
	c.Annotate(name, keys.TargetGroups, fmt.Sprintf("http=%s,http=%s", b.ipv4.ARN, b.ipv6.ARN))
	return b
}

// awaitMembers waits until each group holds exactly those of the nodes that have its family.
func (c *cluster) awaitMembers(b binding, nodes ...*node) {
	c.T.Helper()
	var ipv4, ipv6 []awssim.Target
	for _, n := range nodes {
		if ipv6 = append(ipv6, b.ipv6.Target(n.instance, b.nodePort)); n.hasIPv4() {
			ipv4 = append(ipv4, b.ipv4.Target(n.instance, b.nodePort))
		}
	}
	c.AwaitTargets(b.ipv4, ipv4...)
	c.AwaitTargets(b.ipv6, ipv6...)
}

// reachPod checks that the pod answers reliably at the addresses.
func (c *cluster) reachPod(addresses ...bed.Address) {
	c.T.Helper()
	c.StartClient(addresses...).MustNotHaveFailed()
	for _, address := range addresses {
		c.Must(bed.Equal(c.AwaitAnswer(address).Node, c.ipv4First.name))
	}
}

func boundGroupsCarryTraffic(c *cluster) {
	c.runPod()
	c.bound = c.bind("cluster", corev1.ServiceExternalTrafficPolicyCluster)
	local := c.bind("local", corev1.ServiceExternalTrafficPolicyLocal)
	for name, b := range map[string]binding{"cluster": c.bound, "local": local} {
		// kubeadm labels the control plane to be left out.
		c.awaitMembers(b, c.workers()...)
		c.AwaitCondition(name, keys.TargetsSynced, metav1.ConditionTrue)
		c.reachPod(b.addresses...)
		for _, address := range b.addresses {
			c.Must(bed.Equal(c.AwaitAnswer(address).Local.Is6(), address.Port == 6))
		}
	}
}

func provisionedLoadBalancersCarryTraffic(c *cluster) {
	c.CreateService(bed.Service("ipv4-pod", bed.Annotations{
		keys.AWSPrefix + "scheme": "internet-facing", keys.AWSPrefix + "ip-address-type": "dualstack",
	}, toThePod, bed.Provisioned, bed.IPv4Only))
	c.CreateService(bed.Service("both", bed.Annotations{
		keys.AWSPrefix + "scheme": "internet-facing", keys.TargetIPFamily: "both",
	}, toThePod, bed.Provisioned, bed.Local))

	c.reachPod(bed.BothFamilies(c.AwaitHostname("ipv4-pod"), 80)...)

	// Under Local, with a group for each family, the pod sees every client's own address.
	// The host name comes earlier, while IPv6 clients still go to the IPv4 group.
	c.AwaitCondition("both", keys.LoadBalancerReady, metav1.ConditionTrue)
	addresses := bed.BothFamilies(c.AwaitHostname("both"), 80)
	c.reachPod(addresses...)
	for _, address := range addresses {
		c.Must(bed.Equal(c.AwaitAnswer(address).Peer, awssim.Client(address.Family)))
	}
}

func rollingUpdateDeregistersNothing(c *cluster) {
	leader := c.LeaseHolder()
	client := c.StartClient(c.bound.addresses...)
	c.AWS.ResetCalls()

	c.kubectl("rollout", "restart", "--namespace", bed.AgentNamespace, "daemonset/node-agent")
	c.awaitAgents()
	c.Eventually("a new pod leads and has read the groups", func() error {
		if holder := c.LeaseHolder(); holder == "" || holder == leader {
			return fmt.Errorf("the Lease is held by %q", holder)
		}
		return bed.Contains(c.AWS.Calls().Action("DescribeTargetHealth").String(), c.bound.ipv4.ARN, c.bound.ipv6.ARN)
	})
	c.Consistently(3*time.Second, "nothing was written to AWS", func() error { return bed.None(c.AWS.Calls().Writes()) })
	c.T.Logf("%d connections, of which none failed", client.MustNotHaveFailed())
}

func spotNoticeDrainsTheNode(c *cluster) {
	n := c.ipv6First
	client := c.StartClient(c.bound.addresses...)

	notice := time.Now()
	c.AWS.InterruptSpot(n.instance.ID, "stop")
	c.awaitMembers(c.bound, c.ipv4First, c.ipv6Only)
	c.T.Logf("out of its groups %s after the notice", time.Since(notice).Round(100*time.Millisecond))
	c.Must(bed.Contains(strings.ToLower(c.GetNode(n.name).Annotations[keys.Draining]), "spot"))

	c.AWS.SetMetadata(n.instance.ID, "spot/instance-action", "")
	c.awaitMembers(c.bound, c.workers()...)
	client.MustNotHaveFailed()
}

func splitDoesTheMainJob(c *cluster) {
	client := c.StartClient(c.bound.addresses...)
	c.kubectl("apply", "--kustomize", "../../deploy/split")
	c.awaitAgents()
	c.kubectl("rollout", "status", "--timeout=3m", "--namespace", bed.AgentNamespace, "deployment/node-agent-leader")
	client.MustNotHaveFailed()

	// The DaemonSet has lost its right to Services, so what follows is the Deployment's work.
	if _, err := try("", "kubectl", "--kubeconfig", c.kubeconfig, "get", "services",
		"--as=system:serviceaccount:kube-system:node-agent"); err == nil || !strings.Contains(err.Error(), "Forbidden") {
		c.T.Fatalf("listing Services as the DaemonSet: got %v, want Forbidden", err)
	}

	// The main job is written for dual-stack Nodes, so this one leaves meanwhile, and comes back as a new Node.
	n := c.ipv6Only
	n.run("systemctl stop kubelet")
	c.DeleteNode(n.name)
	c.awaitMembers(c.bound, c.ipv4First, c.ipv6First)

	c.CreateService(bed.Service("split", nil, toThePod))
	scenario.MainJob(&c.Cluster, "split", map[string]awssim.Instance{
		c.ipv4First.name: c.ipv4First.instance,
		c.ipv6First.name: c.ipv6First.instance,
	})

	n.run("systemctl start kubelet")
	c.kubectl("wait", "--for=create", "--timeout=2m", "node/"+n.name)
	c.Eventually(n.name+" is initialized", n.isInitialized)
	c.awaitMembers(c.bound, c.workers()...)
}
