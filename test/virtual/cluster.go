// Package virtual runs the whole leader in virtual time, on client-go's fake
// and the AWS simulator, so that a test can live through hours in milliseconds
// and kill the leader at any call. The SDK is the real one, and the leader has
// only the rights that `node-agent iam-policy` gives it.
package virtual

import (
	"context"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/testr"
	"github.com/prometheus/client_golang/prometheus"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/cli/iam"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// The names of the cluster, of its Services' namespace, and of the leader's credentials.
const (
	ClusterName = "prod"
	Namespace   = "default"
	LeaderKey   = "AKIALEADER"
)

// One of client-go's error handlers sleeps by a time taken outside the bubble.
func init() { utilruntime.ErrorHandlers = utilruntime.ErrorHandlers[:1] } //nolint:reassign // it offers no other way

// Cluster is a Kubernetes cluster in an AWS account. Its methods fail the test on an error.
type Cluster struct {
	T   *testing.T
	AWS *awssim.Sim
	VPC *awssim.Cluster
	// Kube acts as the cluster's users and other controllers do.
	Kube    kubernetes.Interface
	Dynamic dynamic.Interface
	// Config holds the flags for the next [Cluster.Start].
	Config controller.Config
	// EditPolicy changes the options of the next leader's IAM policy, which are otherwise [Cluster.PolicyOptions].
	EditPolicy func(*iam.Options)
	// ExpectDenials lets that policy deny the leader a request. Without it the test then fails.
	ExpectDenials bool

	ctx           context.Context // that of the test
	store, custom *store

	mu         sync.Mutex
	leader     *leader
	failKube   func(k8stesting.Action) error
	kubeWrites []string
	instances  map[string]awssim.Instance // by Node name
	nodePorts  int32
}

type leader struct {
	kill    context.CancelFunc
	done    chan struct{}
	err     error
	metrics *prometheus.Registry
}

// Run calls test, in a bubble of testing/synctest, with a cluster that has no
// Node and no leader yet. VIRTUAL_LOG=1 shows the leader's log.
func Run(t *testing.T, aws awssim.Options, test func(*Cluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		logger := logr.Discard()
		if os.Getenv("VIRTUAL_LOG") != "" {
			logger = testr.NewWithOptions(t, testr.Options{LogTimestamp: true})
		}
		c := &Cluster{
			T: t, AWS: awssim.New(aws),
			ctx:       klog.NewContext(t.Context(), logger),
			store:     &store{ObjectTracker: fake.NewSimpleClientset().Tracker(), cut: make(chan struct{})}, // NewClientset tracks fields, slowly
			custom:    &store{ObjectTracker: newDynamic().Tracker()},
			instances: map[string]awssim.Instance{},
		}
		c.VPC = c.AWS.AddCluster(ClusterName)
		c.Kube = c.store.client(func(k8stesting.Action) error { return nil })
		c.Dynamic = c.custom.dynamicClient(func(k8stesting.Action) error { return nil })
		c.Config.Namespace, c.Config.ResyncPeriod = metav1.NamespaceSystem, time.Minute
		_, err := c.Kube.CoreV1().Namespaces().Create(c.ctx, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}}, metav1.CreateOptions{})
		c.must(err)
		defer c.checkDenials()
		defer c.Stop()
		test(c)
	})
}

func (c *Cluster) must(err error) {
	c.T.Helper()
	if err != nil {
		c.T.Fatal(err)
	}
}

// LeaderConfig returns [Cluster.Config] with new clients, which work until ctx ends.
func (c *Cluster) LeaderConfig(ctx context.Context) controller.Config {
	c.attachPolicy()
	cfg := c.Config
	cfg.Kube, cfg.Dynamic = c.store.client(c.leaderGate(ctx)), c.custom.dynamicClient(c.leaderGate(ctx))
	cfg.AWS = awsapi.FromConfig(c.AWS.Config(LeaderKey), awsapi.Options{Registerer: cfg.Metrics})
	return cfg
}

// Start starts a new leader, after stopping the last one.
func (c *Cluster) Start() {
	c.Stop()
	ctx, kill := context.WithCancel(c.ctx)
	l := &leader{kill: kill, done: make(chan struct{}), metrics: prometheus.NewRegistry()}
	c.Config.Metrics = l.metrics
	cfg := c.LeaderConfig(ctx)
	c.Config.Metrics = nil
	c.mu.Lock()
	c.leader = l
	c.mu.Unlock()
	go func() {
		defer close(l.done)
		l.err = controller.Run(ctx, cfg)
		kill()
	}()
}

func (c *Cluster) current() *leader {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.leader
}

// Kill lets the leader make no further request. It returns at once, so a hook of the simulator may call it.
func (c *Cluster) Kill() {
	if l := c.current(); l != nil {
		l.kill()
	}
}

// Stop kills the leader and waits until it has gone.
func (c *Cluster) Stop() {
	if l := c.current(); l != nil {
		l.kill()
		<-l.done
	}
}

// Leading reports whether a leader runs and, if it has given up, why.
func (c *Cluster) Leading() (bool, error) {
	l := c.current()
	if l == nil {
		return false, nil
	}
	select {
	case <-l.done:
		return false, l.err
	default:
		return true, nil
	}
}

// Metric returns the sum of the leader's counters or gauges of that name.
func (c *Cluster) Metric(name string) float64 {
	families, err := c.current().metrics.Gather()
	c.must(err)
	var sum float64
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == name {
				sum += m.GetCounter().GetValue() + m.GetGauge().GetValue()
			}
		}
	}
	return sum
}

// Sleep lets d pass, and all that is due by then happen.
func (c *Cluster) Sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// Await lets time pass until check returns nil, and fails the test after limit.
func (c *Cluster) Await(limit time.Duration, check func() error) {
	c.T.Helper()
	start := time.Now()
	for step := time.Duration(0); ; step = max(time.Since(start)/20, 50*time.Millisecond) {
		c.Sleep(min(step, limit-time.Since(start)))
		if err := check(); err == nil {
			return
		} else if time.Since(start) >= limit {
			c.T.Fatalf("after %s: %v", limit, err)
		}
	}
}
