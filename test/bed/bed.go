// Package bed is the test bed: the built agent on a real API server, on nodes
// that are network namespaces, in a simulated AWS account.
//
// The agent runs with the arguments, ServiceAccount, roles and admission policy
// of the shipped manifests, and with the IAM policy that it prints. Whatever else
// a scenario checks, it fails if Kubernetes or that policy refuses the agent a
// request, if the agent ends by itself, or if the race detector reports on it.
//
// Methods end the test when they cannot do what they are asked.
package bed

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/netns"
)

// ClusterName is in the kubernetes.io/cluster/ tag of instances and subnets.
const ClusterName = "example"

// Cluster is what a scenario may use if it is to run on any cluster. A [Bed]
// is one; the tests on kind fill in another.
type Cluster struct {
	T T
	// Kube is the administrator's client.
	Kube kubernetes.Interface
	AWS  *awssim.Sim
	VPC  *awssim.Cluster

	// Dial connects a client on the internet.
	Dial func(context.Context, Address) (net.Conn, error)
}

// Options configure a bed. The zero value is deploy/daemonset as it is shipped.
type Options struct {
	Deployment Deployment
	// Flags are given to every agent, after those of the manifest.
	Flags []string
	// AWS configures the simulator. Unless it says otherwise, health checks
	// come every 100 ms and targets drain for a second.
	AWS awssim.Options
	// OwnAPIServer is for a scenario that leaves an API server unfit for the
	// next one, such as by changing roles. It costs seconds.
	OwnAPIServer bool
	// NoDataPlane has load balancers forward nothing, and every target pass the
	// health checks that security groups let through. Pods then need no sockets.
	NoDataPlane bool
	// ExpectRefusals lets Kubernetes and the IAM policy refuse requests of the agent.
	ExpectRefusals bool
}

// Bed is a cluster with no nodes yet, and an account with a VPC.
type Bed struct {
	Cluster
	// Router is the namespace of the VPC's router, its load balancers and their clients.
	Router *netns.Namespace
	// These single-stack subnets for nodes are in the first zone.
	IPv4Subnet, IPv6Subnet awssim.Subnet

	options Options
	dir     string
	server  *server
	proxy   *kubeProxy
	awsURL  string
	log     requestLog

	mu      sync.Mutex
	agents  []*Agent
	closers []func()
}

// New makes a bed that lasts until the end of t. Beds are independent, so
// scenarios call t.Parallel first.
func New(t T, options Options) *Bed {
	t.Helper()
	options.Deployment = cmp.Or(options.Deployment, DaemonSet)
	timing := &options.AWS.Timing
	timing.HealthInterval, timing.Draining = cmp.Or(timing.HealthInterval, 100*time.Millisecond), cmp.Or(timing.Draining, time.Second)

	b := &Bed{Cluster: Cluster{T: t, AWS: awssim.New(options.AWS)}, options: options, dir: t.TempDir()}
	if Binary() == "" {
		t.Fatalf("call bed.Main from TestMain, or bed.Enter from main")
	}
	t.Cleanup(b.end)
	b.Must(touchSources())
	b.takeServer()
	b.buildVPC()
	b.buildRouter()
	if !options.NoDataPlane {
		b.RunDataPlane(b.Router)
	}
	b.awsURL = b.serve(nil, b.AWS, nil)
	b.proxy = b.startKubeProxy()
	return b
}

// atEnd has f called when the agents have ended, before what was given to it earlier.
func (b *Bed) atEnd(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closers = append(b.closers, f)
}

func (b *Bed) end() {
	b.endAgents()
	for _, f := range slices.Backward(b.closers) {
		f()
	}
}

// Config returns the administrator's client configuration.
func (b *Bed) Config() *rest.Config { return rest.CopyConfig(b.server.Config) }

func (b *Bed) takeServer() {
	b.T.Helper()
	s, err := idle.take(b.T.Context(), b.options.Deployment)
	b.Must(err)
	b.atEnd(func() {
		if b.options.OwnAPIServer {
			s.stop()
		} else if err := idle.put(context.WithoutCancel(b.T.Context()), s); err != nil {
			b.T.Errorf("empty the API server: %v", err)
		}
	})
	b.server, b.Kube = s, s.Client
	b.Must(s.WriteKubeconfig(b.Kubeconfig(), s.Config.Host, s.Config.BearerToken))
}

func (b *Bed) buildVPC() {
	b.VPC = b.AWS.AddCluster(ClusterName)
	b.IPv4Subnet = b.AWS.AddSubnet(awssim.Subnet{VPC: b.VPC.VPC, IPv4: netip.MustParsePrefix("10.0.16.0/20")})
	b.IPv6Subnet = b.AWS.AddSubnet(awssim.Subnet{VPC: b.VPC.VPC, IPv6: netip.MustParsePrefix("2001:db8:0:10::/64")})
}
