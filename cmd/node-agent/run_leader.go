package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/host/node"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
	"github.com/dualstack-agent/node-agent/internal/leader/election"
	"github.com/dualstack-agent/node-agent/internal/leader/service"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
)

// The leader's share of the API server. client-go's default of 5 requests a
// second would queue a node's record behind the status of many Services.
const leaderQPS, leaderBurst = 100, 200

// leaderInputs are what the leader role starts from.
type leaderInputs struct {
	options *runOptions
	kube    *rest.Config
	// metrics is new for each call of runLeader.
	metrics prometheus.Registerer
	region  string
	// instanceID is that of this host, or empty if IMDS was not asked or did not answer.
	instanceID string
	// self follows the agent's own Node. It is nil if the leader role runs alone
	// and --leader-node-selector is empty.
	self *node.Watcher
}

// locate finds the region and the instance. Given a region, a leader that runs
// alone leaves IMDS alone, and one beside the node role can do without it.
func (in *leaderInputs) locate(ctx context.Context) error {
	source, err := in.options.pair.source(ctx)
	if err != nil {
		return err
	}
	cfg, err := awsapi.LoadSettings(ctx)
	if err != nil {
		return err
	}
	in.region = cfg.Region
	if in.region != "" && (source.Metadata == nil || !in.options.roles.has(nodeRole)) {
		return nil
	}
	if source.Metadata == nil {
		return usagef("with --cloud none the leader role needs AWS_REGION; set it, or use --roles node")
	}
	identity, err := source.Metadata.Identity(ctx)
	if in.region == "" && err != nil {
		return fmt.Errorf("find the region (AWS_REGION would do instead): %w", err)
	}
	in.region, in.instanceID = cmp.Or(in.region, identity.Region), identity.InstanceID
	return nil
}

// runLeader does the leader role until ctx ends.
func runLeader(ctx context.Context, in leaderInputs) error {
	leases, err := coordination.NewForConfig(in.kube)
	if err != nil {
		return fmt.Errorf("connect to the API server: %w", err)
	}
	name := in.options.nodeName
	if name == "" {
		name, _ = os.Hostname() // only for people to read; the UUID tells holders apart
	}
	lease := election.New(leases, in.options.namespace, name+"_"+string(uuid.NewUUID()), in.metrics)
	var metrics termMetrics
	in.metrics.MustRegister(&metrics)
	stand := func(ctx context.Context) error {
		return lease.Run(ctx, func(ctx context.Context) error {
			reg := prometheus.NewRegistry()
			metrics.Store(reg)
			defer metrics.Store(nil)
			return lead(ctx, in, reg)
		})
	}

	selector := in.options.leaderNodeSelector
	if selector == nil || selector.Empty() {
		return stand(ctx)
	}
	return election.While(ctx, in.self.Changes(ctx), func() bool {
		self := in.self.Node()
		return self != nil && selector.Matches(labels.Set(self.Labels))
	}, stand)
}

// lead builds its clients only now, so that a follower pays for none of them.
func lead(ctx context.Context, in leaderInputs, reg prometheus.Registerer) error {
	defer growToLeader()()
	fenced := rest.CopyConfig(in.kube)
	fenced.QPS, fenced.Burst = leaderQPS, leaderBurst
	fenced.Wrap(election.Fence)
	kube, err := kubernetes.NewForConfig(fenced)
	if err != nil {
		return fmt.Errorf("connect to the API server: %w", err)
	}
	aws, err := awsapi.New(ctx, awsapi.Options{Region: in.region, Registerer: reg, Guard: election.Held})
	if err != nil {
		return err
	}
	o := in.options
	cfg := controller.Config{
		Options: service.Options{
			Options:           spec.Options{ClaimUnclassed: o.claimUnclassed, DefaultScheme: o.defaultScheme},
			GlobalAccelerator: o.globalAccelerator,
			ResyncPeriod:      o.resyncPeriod,
		},
		Kube: kube, AWS: aws, Metrics: reg,
		Namespace: o.namespace, ClusterName: o.clusterName, InstanceID: in.instanceID,
	}
	if o.roles.has(nodeRole) {
		if cfg.Candidates = o.leaderNodeSelector; cfg.Candidates == nil {
			cfg.Candidates = labels.Everything()
		}
	}
	return controller.Run(ctx, cfg)
}

// termMetrics serves the metrics of the current term of leadership, if there is one.
type termMetrics struct {
	atomic.Pointer[prometheus.Registry]
}

// Describe names nothing, as the metrics come and go.
func (*termMetrics) Describe(chan<- *prometheus.Desc) {}

func (m *termMetrics) Collect(ch chan<- prometheus.Metric) {
	if reg := m.Load(); reg != nil {
		reg.Collect(ch)
	}
}
