package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
	"github.com/dualstack-agent/node-agent/internal/leader/election"
)

// These limit the leader's requests to the API server. At client-go's default of
// 5 a second, the record of a new node would wait behind the status of many Services.
const leaderQPS, leaderBurst = 100, 200

// ErrNoRegion means that the flags leave the leader role no way to learn its region.
var ErrNoRegion = errors.New("with --cloud none the leader role needs AWS_REGION; set it, or use --roles node")

// location is where the agent runs. instanceID is empty if IMDS was not asked or did not answer.
type location struct{ region, instanceID string }

// locate asks IMDS only if it has to. When AWS's settings name the region, a leader
// without the node role never asks, and one with the node role tolerates a failure.
func (p *process) locate(ctx context.Context) (location, error) {
	source, err := p.Pair.Source(ctx)
	if err != nil {
		return location{}, err
	}
	cfg, err := awsapi.LoadSettings(ctx)
	switch {
	case err != nil:
		return location{}, err
	case cfg.Region != "" && (source.Metadata == nil || !p.Roles.Has(NodeRole)):
		return location{region: cfg.Region}, nil
	case source.Metadata == nil:
		return location{}, ErrNoRegion
	}
	identity, err := source.Metadata.Identity(ctx)
	if cfg.Region == "" && err != nil {
		return location{}, fmt.Errorf("find the region (AWS_REGION would do instead): %w", err)
	}
	return location{cmp.Or(cfg.Region, identity.Region), identity.InstanceID}, nil
}

// runLeader takes part in the election until ctx ends, and leads whenever it wins.
func (p *process) runLeader(ctx context.Context, r *runner) error {
	here, err := p.locate(ctx)
	if err != nil {
		return err
	}
	r.readyWhen(func() error { return nil })
	leases, err := coordination.NewForConfig(p.kube)
	if err != nil {
		return fmt.Errorf("connect to the API server: %w", err)
	}
	// The name is only for people to read. The UUID is what tells candidates apart.
	hostname, _ := os.Hostname()
	identity := cmp.Or(p.NodeName, hostname) + "_" + string(uuid.NewUUID())
	lease := election.New(leases, p.Leader.Namespace, identity, r.metrics.Load())
	var termMetrics replaceableRegistry
	r.metrics.Load().MustRegister(&termMetrics)
	campaign := func(ctx context.Context) error {
		return lease.Run(ctx, func(ctx context.Context) error {
			termMetrics.Store(prometheus.NewRegistry())
			defer termMetrics.Store(nil)
			return p.lead(ctx, here, termMetrics.Load())
		})
	}

	if p.LeaderNodeSelector.Empty() {
		return campaign(ctx)
	}
	return election.While(ctx, p.self.Changes(ctx), func() bool {
		self := p.self.Node()
		return self != nil && p.LeaderNodeSelector.Matches(labels.Set(self.Labels))
	}, campaign)
}

// lead runs one term. It builds the leader's clients only now, so that followers spend no memory on them.
func (p *process) lead(ctx context.Context, here location, metrics prometheus.Registerer) (err error) {
	growToLeader()
	defer shrinkToFollower()
	cfg := p.Leader
	cfg.ResyncPeriod, cfg.InstanceID, cfg.Metrics = p.ResyncPeriod, here.instanceID, metrics
	if p.Roles.Has(NodeRole) {
		cfg.Candidates = p.LeaderNodeSelector
	}
	// Both clients refuse to send a request once the Lease may have run out.
	fenced := rest.CopyConfig(p.kube)
	fenced.QPS, fenced.Burst = leaderQPS, leaderBurst
	fenced.Wrap(election.Fence)
	if cfg.Kube, err = kubernetes.NewForConfig(fenced); err != nil {
		return fmt.Errorf("connect to the API server: %w", err)
	}
	if cfg.Dynamic, err = dynamic.NewForConfig(fenced); err != nil {
		return fmt.Errorf("connect to the API server: %w", err)
	}
	if cfg.AWS, err = awsapi.New(ctx, awsapi.Options{Region: here.region, Registerer: metrics, Guard: election.Held}); err != nil {
		return err
	}
	return controller.Run(ctx, cfg)
}
