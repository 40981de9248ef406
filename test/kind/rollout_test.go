//go:build e2e

package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vishvananda/netlink"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/dualstack-agent/node-agent/internal/cli/doctor"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// speedUp divides AWS's delays and the waits of the documented templates alike, so that a rollout takes seconds.
const speedUp = 10

var rolloutTiming = awssim.Timing{
	Registration:   time.Minute / speedUp,
	Deregistration: time.Minute / speedUp,
	Draining:       5 * time.Minute / speedUp,
	HealthInterval: 10 * time.Second / speedUp,
}

// heldFor is how long a slow client keeps each connection open, so that one is open when its target turns unhealthy.
const heldFor = 15 * time.Second / speedUp

// workload is a Deployment behind an NLB.
type workload struct {
	name      string
	plain     bool
	addresses []bed.Address
	clients   []*bed.SteadyClient
}

// rolloutsDropNoConnection rolls the examples side by side with plain copies, which must drop
// connections. Each rollout moves all pods to another node, which is the hard case under Local.
func rolloutsDropNoConnection(c *cluster) {
	nodes := []*node{c.ipv4First, c.ipv6First}
	c.givePodsVPCAddresses(nodes)
	c.AWS.Configure(func(o *awssim.Options) { o.Timing = rolloutTiming })
	defer c.AWS.Configure(func(o *awssim.Options) { o.Timing = timing })

	var workloads []*workload
	for _, example := range []string{"rollout-pods", "rollout-local"} {
		workloads = append(workloads, c.deploy(example, false, nodes[0]), c.deploy(example, true, nodes[0]))
	}
	var rolling atomic.Bool // Until then the slow clients hurry, to save time.
	slow := c.Cluster
	slow.Dial = func(ctx context.Context, address bed.Address) (net.Conn, error) {
		conn, err := c.Dial(ctx, address)
		if rolling.Load() {
			time.Sleep(heldFor)
		}
		return conn, err
	}
	for _, w := range workloads {
		w.addresses = bed.BothFamilies(c.AwaitHostname(w.name), 80)
		c.AwaitCondition(w.name, keys.TargetsHealthy, metav1.ConditionTrue)
		c.awaitRollout(w)
		w.clients = append(w.clients, c.StartClient(w.addresses...))
		if !w.plain {
			w.clients = append(w.clients, slow.StartClient(w.addresses[0]))
		}
	}

	rolling.Store(true)
	for round := 1; round <= 3; round++ {
		start, to := time.Now(), nodes[round%2]
		for _, w := range workloads {
			c.kubectl("patch", "deployment", w.name, "--patch",
				fmt.Sprintf(`{"spec": {"template": {"metadata": {"annotations": {"round": "%d"}}, "spec": {"nodeName": %q}}}}`, round, to.name))
		}
		for _, w := range workloads {
			c.awaitRollout(w)
		}
		c.Within(2*time.Minute, "the old pods have gone", func() error {
			pods, err := c.Kube.CoreV1().Pods(bed.Namespace).List(c.T.Context(), metav1.ListOptions{LabelSelector: "app notin (web)"})
			return errors.Join(err, bed.Equal(len(pods.Items), 2*len(workloads)))
		})
		c.T.Logf("rollout %d took %s", round, time.Since(start).Round(time.Second))
	}

	var stopping sync.WaitGroup
	for _, w := range workloads {
		for _, client := range w.clients {
			stopping.Go(func() {
				answered, failures := client.Stop()
				c.T.Logf("%s: %d of %d connections failed", w.name, len(failures), answered+len(failures))
				if w.plain && len(failures) == 0 {
					c.T.Errorf("%s dropped no connection, so the test proves nothing of the template", w.name)
				} else if !w.plain && len(failures) > 0 {
					c.T.Errorf("%s dropped connections: %v", w.name, errors.Join(failures[:min(len(failures), 5)]...))
				}
			})
		}
	}
	stopping.Wait()
	if c.T.Failed() {
		return // The logs of the cluster show the pods as they are.
	}
	c.tryDoctorsPatches(workloads)
	for _, w := range workloads {
		c.Must(bed.Equal(c.AwaitAnswer(w.addresses[0]).Node, nodes[1].name))
		c.kubectl("delete", "--wait=false", "deployment/"+w.name, "service/"+w.name)
	}
	c.AWS.Configure(func(o *awssim.Options) { o.Timing = timing })
	for _, w := range workloads {
		c.kubectl("wait", "--for=delete", "--timeout=2m", "service/"+w.name)
	}
}

// deploy applies an example, with its waits shortened or, if plain, without any of them.
func (c *cluster) deploy(example string, plain bool, on *node) *workload {
	w := &workload{name: example, plain: plain}
	if plain {
		w.name += "-plain"
	}
	text, err := os.ReadFile("../../examples/" + example + ".yaml")
	c.Must(err)
	first, second, _ := strings.Cut(strings.ReplaceAll(string(text), example, w.name), "\n---\n")
	var service corev1.Service
	var deployment appsv1.Deployment
	c.Must(errors.Join(yaml.UnmarshalStrict([]byte(first), &service), yaml.UnmarshalStrict([]byte(second), &deployment)))

	service.Namespace, service.Annotations[keys.AWSPrefix+"ip-address-type"] = bed.Namespace, "dualstack"
	pod := &deployment.Spec.Template.Spec
	web := &pod.Containers[0]
	pod.NodeName, web.Image, web.ReadinessProbe.PeriodSeconds = on.name, podImageName, 10/speedUp
	web.Env = []corev1.EnvVar{{Name: "NODE_NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}}}}
	deployment.Spec.MinReadySeconds /= speedUp
	*pod.TerminationGracePeriodSeconds /= speedUp
	web.Lifecycle.PreStop.Sleep.Seconds /= speedUp
	if plain {
		delete(service.Annotations, keys.AWSPrefix+"target-group-attributes")
		deployment.Spec.MinReadySeconds, pod.ReadinessGates, web.Lifecycle = 0, nil, nil
	}
	c.CreateService(&service)
	_, err = c.Kube.AppsV1().Deployments(bed.Namespace).Create(c.T.Context(), &deployment, metav1.CreateOptions{})
	c.Must(err)
	return w
}

// tryDoctorsPatches gives the commands that doctor prints for the plain workloads to a real shell and kubectl.
func (c *cluster) tryDoctorsPatches(workloads []*workload) {
	const asAdmin = "export KUBECONFIG=/etc/kubernetes/admin.conf; "
	var report doctor.Report
	c.Must(json.Unmarshal([]byte(c.controlPlane.run(asAdmin+"node-agent doctor --output json || true")), &report))
	var patched strings.Builder
	for _, f := range report.Findings {
		if f.Check == "rollouts" && strings.Contains(f.Message, "-plain") {
			patched.WriteString(c.controlPlane.run(asAdmin+"%s --dry-run=server", f.Fix))
		}
	}
	for _, w := range workloads {
		if w.plain {
			c.Must(bed.Contains(patched.String(), "deployment.apps/"+w.name+" patched"))
		}
	}
}

func (c *cluster) awaitRollout(w *workload) {
	c.T.Helper()
	c.kubectl("rollout", "status", "--timeout=2m", "deployment/"+w.name)
}

// givePodsVPCAddresses makes the nodes' IPv4 pod ranges what the VPC CNI would with prefix delegation
// and a subnet for pods: prefixes of a second ENI. The load balancers get a route to them.
func (c *cluster) givePodsVPCAddresses(nodes []*node) {
	for _, n := range nodes {
		pods := netip.MustParsePrefix(c.GetNode(n.name).Spec.PodCIDRs[0])
		c.AWS.UpdateVPC(c.VPC.VPC, func(vpc *awssim.VPC) { vpc.CIDRs = append(vpc.CIDRs, pods) })
		subnet := c.AWS.AddSubnet(awssim.Subnet{VPC: c.VPC.VPC, IPv4: pods})
		last := pods.Addr().As4()
		last[3] = 250
		eni := awssim.ENI{Subnet: subnet.ID, IPv4: []netip.Addr{netip.AddrFrom4(last)}, SecurityGroups: []string{c.VPC.NodeGroup}}
		for first := pods.Addr().As4(); first[3] < 240; first[3] += 16 {
			eni.Prefixes = append(eni.Prefixes, netip.PrefixFrom(netip.AddrFrom4(first), 28))
		}
		c.AWS.UpdateInstance(n.instance.ID, func(i *awssim.Instance) { i.ENIs = append(i.ENIs, eni) })
		c.Must(c.outside.network.Netlink.RouteReplace(&netlink.Route{
			Dst: &net.IPNet{IP: pods.Addr().AsSlice(), Mask: net.CIDRMask(pods.Bits(), 32)}, Gw: n.ipv4.Addr().AsSlice(),
		}))
	}
}
