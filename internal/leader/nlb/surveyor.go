package nlb

import (
	"context"
	"sync/atomic"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/sync/semaphore"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
)

// surveyor lets owners that need a survey at about the same time share one.
type surveyor struct {
	aws     *awsapi.Clients
	cluster keys.Cluster
	tags    *tagCache
	show    func(time.Time, []elbtypes.LoadBalancer, []elbtypes.TargetGroup, securitygroup.Groups)
	// once makes the first survey serve every request. Nothing changes during a dry run.
	once bool

	// turn is held during a read.
	turn *semaphore.Weighted
	// begun counts the reads that have begun, and finished is that count at the start of newest.
	begun, finished atomic.Int64
	newest          atomic.Pointer[survey]
}

func newSurveyor(cfg Config) *surveyor {
	return &surveyor{
		aws: cfg.AWS, cluster: cfg.Cluster, show: cfg.OnSurvey, once: cfg.Engine.DryRun, turn: semaphore.NewWeighted(1),
		tags: &tagCache{api: cfg.AWS.ELB, entries: map[string]tagEntry{}},
	}
}

// latest returns the newest survey, or nil before the first.
func (s *surveyor) latest() *survey { return s.newest.Load() }

// since returns a survey that began at t or later.
func (s *surveyor) since(ctx context.Context, t time.Time) (*survey, error) {
	return s.get(ctx, func() bool { return !s.latest().Began.Before(t) })
}

// fresh returns a survey that began after this call did.
func (s *surveyor) fresh(ctx context.Context) (*survey, error) {
	before := s.begun.Load()
	return s.get(ctx, func() bool { return s.finished.Load() > before })
}

func (s *surveyor) get(ctx context.Context, newEnough func() bool) (*survey, error) {
	serves := func() bool { return s.latest() != nil && (s.once || newEnough()) }
	if serves() {
		return s.latest(), nil
	}
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.turn.Release(1)
	if serves() {
		return s.latest(), nil
	}
	serial := s.begun.Add(1)
	// An edit may come to wait for this survey, so it must not queue behind idle reads.
	next, err := s.read(awsapi.Foreground(ctx))
	if err == nil {
		s.newest.Store(next)
		s.finished.Store(serial)
	}
	return next, err
}
