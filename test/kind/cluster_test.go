//go:build e2e

package kind

import (
	"flag"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
	"sigs.k8s.io/yaml"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

var (
	nodeImage   = flag.String("node-image", "", "kind's node image")
	patchesFile = flag.String("patches", "", "a YAML list of the kubeadm patches that the node image needs")
	agentBinary = flag.String("agent", "", "the agent, for the hosts")
	agentImage  = flag.String("agent-image", "", "tarball of the agent's image")
	podImage    = flag.String("pod-image", "", "tarball of the image of ./pod")
	logsDir     = flag.String("logs", "", "where to put the cluster's logs after a failure")
)

const (
	clusterName  = "node-agent-e2e"
	podImageName = "kind.invalid/pod:1"
)

// cluster is a kind cluster in a simulated VPC.
type cluster struct {
	bed.Cluster
	// lifetime is the test that the cluster lasts for. Cluster.T is the current step.
	lifetime *testing.T

	provider   *kindcluster.Provider
	kubeconfig string
	// outside holds the load balancers and their clients.
	outside container

	// controlPlane's kubelet stays as kind made it, with no cloud provider.
	controlPlane, ipv4First, ipv6First, ipv6Only *node

	// bound is a Service that later steps keep an eye on.
	bound binding
}

func (c *cluster) workers() []*node { return []*node{c.ipv4First, c.ipv6First, c.ipv6Only} }
func (c *cluster) nodes() []*node   { return append(c.workers(), c.controlPlane) }

func newCluster(t *testing.T) *cluster {
	c := startCluster(t, "testdata/cluster.yaml")
	c.attach()
	return c
}

// startCluster makes a cluster from kind's configuration, and does not put it in the account yet.
func startCluster(t *testing.T, config string) *cluster {
	if *nodeImage == "" {
		t.Fatal("run these tests with `make e2e`")
	}
	c := &cluster{
		Cluster:    bed.Cluster{T: t, AWS: awssim.New(awssim.Options{Timing: timing})},
		lifetime:   t,
		provider:   kindcluster.NewProvider(kindcluster.ProviderWithDocker()),
		kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"),
	}
	c.create(config)
	c.loadImages()
	return c
}

// attach puts the cluster in the simulated account.
func (c *cluster) attach() {
	subnet := c.buildNetwork()
	c.controlPlane = c.launch("control-plane", subnet, bed.IPv4, bed.IPv6)
	c.ipv4First = c.launch("worker", subnet, bed.IPv4, bed.IPv6)
	c.ipv6First = c.launch("worker2", subnet, bed.IPv6, bed.IPv4)
	c.ipv6Only = c.launch("worker3", subnet, bed.IPv6)
}

func (c *cluster) create(path string) {
	var config v1alpha4.Cluster
	c.readYAML(path, &config)
	if *patchesFile != "" {
		var patches []string
		c.readYAML(*patchesFile, &patches)
		config.KubeadmConfigPatches = append(config.KubeadmConfigPatches, patches...)
	}

	// Before the clean-up is set, so that a namesake which Create refuses to replace survives.
	if existing, err := c.provider.ListNodes(clusterName); err != nil || len(existing) > 0 {
		c.Must(err)
		c.T.Fatalf("a cluster is in the way: run `kind delete cluster --name %s`", clusterName)
	}
	c.lifetime.Cleanup(c.destroy)
	c.Must(c.provider.Create(clusterName,
		kindcluster.CreateWithV1Alpha4Config(&config),
		kindcluster.CreateWithNodeImage(*nodeImage),
		kindcluster.CreateWithKubeconfigPath(c.kubeconfig),
		kindcluster.CreateWithRetain(true)))

	rest, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig)
	c.Must(err)
	rest.QPS = -1
	c.Kube, err = kubernetes.NewForConfig(rest)
	c.Must(err)
}

func (c *cluster) destroy() {
	t := c.lifetime
	if t.Failed() {
		state, _ := try("", "kubectl", "--kubeconfig", c.kubeconfig, "get", "nodes,pods,services", "--all-namespaces", "--output=wide")
		t.Logf("the cluster's logs are in %s; it held:\n%s", *logsDir, state)
		// It collects what it can, and always fails for want of crictl in our own node image.
		_ = c.provider.CollectLogs(clusterName, *logsDir)
		if err := os.WriteFile(filepath.Join(*logsDir, "aws-calls.log"), []byte(c.AWS.Calls().String()), 0o644); err != nil {
			t.Log(err)
		}
	}
	if err := c.provider.Delete(clusterName, c.kubeconfig); err != nil {
		t.Error(err)
	}
}

func (c *cluster) readYAML(path string, into any) {
	text, err := os.ReadFile(path)
	c.Must(err)
	c.Must(yaml.UnmarshalStrict(text, into))
}

func (c *cluster) loadImages() {
	nodes, err := c.provider.ListNodes(clusterName)
	c.Must(err)
	for _, node := range nodes {
		for _, path := range []string{*agentImage, *podImage} {
			image, err := os.Open(path)
			c.Must(err)
			c.Must(nodeutils.LoadImageArchive(node, image))
			c.Must(image.Close())
		}
	}
}

// buildNetwork makes kind's network a subnet of the VPC, and returns that subnet.
func (c *cluster) buildNetwork() awssim.Subnet {
	const name = clusterName + "-outside"
	c.run("docker", "load", "--input", *podImage)
	c.run("docker", "run", "--detach", "--network=kind", "--name", name, podImageName)
	c.lifetime.Cleanup(func() { c.run("docker", "rm", "--force", name) })
	c.outside = c.inspect(name)

	c.VPC = c.AWS.AddCluster(bed.ClusterName)
	c.RunDataPlane(c.outside.network)
	ranges := []netip.Prefix{c.outside.ipv4.Masked(), c.outside.ipv6.Masked()}
	c.AWS.UpdateVPC(c.VPC.VPC, func(vpc *awssim.VPC) { vpc.CIDRs = append(vpc.CIDRs, ranges...) })
	return c.AWS.AddSubnet(awssim.Subnet{VPC: c.VPC.VPC, IPv4: ranges[0], IPv6: ranges[1]})
}

func (c *cluster) kubectl(args ...string) string {
	c.T.Helper()
	return c.run(append([]string{"kubectl", "--kubeconfig", c.kubeconfig}, args...)...)
}
