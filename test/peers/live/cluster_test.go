//go:build peers

package live

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/dynamic"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
	"github.com/dualstack-agent/node-agent/test/bed/backend"
	"github.com/dualstack-agent/node-agent/test/bed/process"
	"github.com/dualstack-agent/node-agent/test/peers"
)

var (
	ccmBinary = flag.String("ccm", "", "`path` of the AWS cloud controller manager")
	lbcBinary = flag.String("lbc", "", "`path` of the AWS Load Balancer Controller")
)

func TestMain(m *testing.M) { bed.Main(m) }

// tlsPort is the port on which the Services that have a certificate end TLS.
const tlsPort = 443

// cluster has three nodes, and Services that one of the peers has given NLBs.
type cluster struct {
	*bed.Bed
	site     *peers.Site
	nodes    []*bed.Node
	services []string
	peer     *process.Process
	// Node ports and pods are numbered in turn, so that one recording is like the last and the two peers' do not clash.
	lastNodePort int32
	lastPod      int
}

func newCluster(t *testing.T, binary, variable string, firstNumber int) *cluster {
	t.Helper()
	if _, err := os.Stat(binary); err != nil {
		t.Fatalf("%s= must name the controller's binary; docs/testing.md says how to build it: %v", variable, err)
	}
	// Forty groups are checked for real, so the default of ten times a second would take a processor.
	b := bed.New(t, bed.Options{OwnAPIServer: true, AWS: awssim.Options{Timing: awssim.Timing{HealthInterval: time.Second}}})
	c := &cluster{Bed: b, lastNodePort: 31000 + int32(firstNumber), lastPod: firstNumber}
	names := []string{"a", "b", "c"}
	for n, name := range names {
		node := b.Launch(name, bed.In(b.VPC.Private[n]))
		node.Register(bed.InitializedAs(node.Instance))
		c.nodes = append(c.nodes, node)
	}
	c.site = peers.NewSite(t, b.AWS, b.VPC, b.Kube, names...)

	dial := b.Dial
	b.Dial = func(ctx context.Context, address bed.Address) (net.Conn, error) {
		conn, err := dial(ctx, address)
		if err == nil && address.Port == tlsPort {
			conn = tls.Client(conn, &tls.Config{InsecureSkipVerify: true}) // the simulator signs its own certificate
		}
		return conn, err
	}
	return c
}

// underCCM returns a cluster whose Services all serve through NLBs of the CCM, which is still running.
func underCCM(t *testing.T) *cluster {
	t.Helper()
	c := newCluster(t, *ccmBinary, "CCM", 0)
	nlb := func(s *corev1.Service) { s.Annotations[keys.AWSPrefix+"type"] = "nlb" }
	c.startCCM()
	c.create(ccmServices, nlb)
	c.awaitHostnames()
	c.peer.Kill()
	c.startCCM("NLBSecurityGroupMode=Managed")
	c.create(managedCCMServices, nlb)
	c.runPods()
	return c
}

func (c *cluster) startCCM(settings ...string) {
	c.peer = c.StartCCM(*ccmBinary, settings, "--controllers=service-lb-controller")
}

// underLBC is [underCCM] for the LBC.
func underLBC(t *testing.T) *cluster {
	t.Helper()
	c := newCluster(t, *lbcBinary, "LBC", 500)
	_, err := c.Kube.CoreV1().Namespaces().Patch(t.Context(), bed.Namespace, types.MergePatchType,
		fmt.Appendf(nil, `{"metadata":{"labels":{%q:"enabled"}}}`, bed.LBCGateLabel), metav1.PatchOptions{})
	c.Must(err)
	c.create(classlessLBCServices)
	c.peer = c.StartLBC(*lbcBinary)
	c.create(lbcServices)
	c.runPods()
	return c
}

func (c *cluster) create(manifests []manifest, edits ...edit) {
	c.T.Helper()
	for _, m := range manifests {
		service := bed.Service(m.name, bed.Annotations{}, bed.IPv4Only)
		service.Spec.Type, service.Spec.Ports[0].TargetPort = corev1.ServiceTypeLoadBalancer, intstr.FromInt32(peers.PodPort)
		for key, value := range m.annotations {
			service.Annotations[keys.AWSPrefix+key] = c.site.Expand(value)
		}
		for _, edit := range slices.Concat(m.edits, edits) {
			edit(service)
		}
		c.chooseNodePorts(service)
		c.CreateService(service)
		c.services = append(c.services, m.name)
	}
}

func (c *cluster) chooseNodePorts(service *corev1.Service) {
	if service.Spec.AllocateLoadBalancerNodePorts != nil {
		return
	}
	for n, port := range service.Spec.Ports {
		if n == 0 || port.Port != service.Spec.Ports[n-1].Port { // TCP and UDP on one port share theirs
			c.lastNodePort++
		}
		service.Spec.Ports[n].NodePort = c.lastNodePort
	}
	if service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
		c.lastNodePort++
		service.Spec.HealthCheckNodePort = c.lastNodePort
	}
}

func (c *cluster) awaitHostnames() {
	c.T.Helper()
	for _, name := range c.services {
		c.Eventually("Service "+name+" has a hostname", func() error {
			if len(c.GetService(name).Status.LoadBalancer.Ingress) == 0 {
				return fmt.Errorf("its Warnings are %q", c.Warnings(name))
			}
			return nil
		})
	}
}

// runPods gives each Service a pod on the first two nodes, once the LBC has the bindings whose
// gates they are to get. It returns when every client gets through and the peer is idle.
func (c *cluster) runPods() {
	c.T.Helper()
	c.awaitHostnames()
	for _, name := range c.services {
		c.addPod(name, 0)
		c.addPod(name, 1)
	}
	for _, name := range c.services {
		c.awaitPodsReady(name)
		c.awaitServing(name)
	}
	c.awaitIdle()
}

func hasPodTargets(service string) bool { return strings.HasPrefix(service, "lbc-pods") }

// addPod starts a pod. Only where it is a target does it listen, since kube-proxy's stand-in answers for the others.
func (c *cluster) addPod(service string, node int, gates ...corev1.PodCondition) {
	c.T.Helper()
	c.lastPod++
	pod := c.site.NewPod(fmt.Sprint(service, "-", c.lastPod), node, c.lastPod)
	pod.Gates = gates
	if host := c.nodes[node]; hasPodTargets(service) {
		for _, addr := range pod.Addresses {
			host.AddAddress(0, addr)
			listener, err := host.Host.Listen("tcp", netip.AddrPortFrom(addr, peers.PodPort).String())
			c.Must(err)
			c.T.Cleanup(func() { listener.Close() })
			go func() { _ = backend.Serve(listener, func() string { return host.Name }) }()
		}
	}
	c.site.AddPod(c.GetService(service), pod)
}

func (c *cluster) awaitPodsReady(service string) {
	c.T.Helper()
	c.Eventually("the pods of "+service+" are Ready", func() error { return bed.None(c.site.SyncPods(c.GetService(service))) })
}

// awaitServing waits until clients get through on every port, whichever target they are sent to.
func (c *cluster) awaitServing(name string) {
	c.T.Helper()
	c.Eventually(name+" serves", func() (err error) {
		service := c.GetService(name)
		for _, flow := range c.site.Flows(service) {
			err = errors.Join(err, c.AWS.Reach(flow))
		}
		for _, address := range c.addresses(service) {
			_, failure := c.Get(address)
			err = errors.Join(err, failure)
		}
		return err
	})
}

// addresses returns where a Service takes TCP.
func (c *cluster) addresses(service *corev1.Service) (all []bed.Address) {
	for _, flow := range c.site.Flows(service) {
		if family := map[bool]awssim.Family{true: bed.IPv4, false: bed.IPv6}[flow.Client.Is4()]; !flow.UDP {
			all = append(all, bed.Address{Family: family, Host: flow.LoadBalancer, Port: int(flow.Port)})
		}
	}
	return all
}

func (c *cluster) awaitIdle() {
	c.T.Helper()
	c.Eventually("AWS gets no more writes", func() error {
		return bed.None(c.AWS.Calls().Writes().Where(func(call awssim.Call) bool { return time.Since(call.Time) < 3*time.Second }))
	})
}

func (c *cluster) bindings() []unstructured.Unstructured {
	c.T.Helper()
	client, err := dynamic.NewForConfig(c.Config())
	c.Must(err)
	list, err := client.Resource(peers.Bindings).List(c.T.Context(), metav1.ListOptions{})
	c.Must(err)
	return list.Items
}

// TestRecord has each peer make its Services. With RECORD_PEERS=1 it rewrites the recordings.
func TestRecord(t *testing.T) {
	t.Run("CCM", func(t *testing.T) { underCCM(t).record("ccm-*", nil) })
	t.Run("LBC", func(t *testing.T) {
		c := underLBC(t)
		c.record("lbc-*", c.bindings())
	})
}

func (c *cluster) record(pattern string, bindings []unstructured.Unstructured) {
	c.T.Helper()
	// The peers make some calls to learn that a thing is missing. These codes mean that the simulator lacks something.
	c.Must(bed.None(c.AWS.Calls().Where(func(call awssim.Call) bool {
		return slices.Contains([]string{"InvalidAction", "UnknownParameter", "InvalidParameterValue", "ValidationError"}, call.Code)
	})))
	if os.Getenv("RECORD_PEERS") == "" {
		c.Must(bed.Equal(peers.Recorded(pattern), slices.Sorted(slices.Values(c.services))))
		return
	}
	const header = "# Written by `make record-peers`. Do not edit.\n"
	for _, name := range c.services {
		c.Must(os.WriteFile(filepath.Join("..", "recordings", name+".yaml"), append([]byte(header), c.site.Capture(name, bindings)...), 0o644))
	}
}
