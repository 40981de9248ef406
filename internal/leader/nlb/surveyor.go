package nlb

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
)

// surveyor lets Services that need a survey at about the same time share one.
type surveyor struct {
	read func(context.Context) (*survey, error)
	// turn is held during a read.
	turn *semaphore.Weighted

	mu      sync.Mutex
	started int
	newest  *survey
}

// since returns a survey that began at t or later.
func (s *surveyor) since(ctx context.Context, t time.Time) (*survey, error) {
	return s.get(ctx, func(have *survey) bool { return !have.began.Before(t) })
}

// fresh returns a survey that began after this call did.
func (s *surveyor) fresh(ctx context.Context) (*survey, error) {
	s.mu.Lock()
	before := s.started
	s.mu.Unlock()
	return s.get(ctx, func(have *survey) bool { return have.serial > before })
}

// latest returns the newest survey, or nil before the first.
func (s *surveyor) latest() *survey {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.newest
}

func (s *surveyor) get(ctx context.Context, serves func(*survey) bool) (*survey, error) {
	if have := s.latest(); have != nil && serves(have) {
		return have, nil
	}
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.turn.Release(1)
	if have := s.latest(); have != nil && serves(have) {
		return have, nil
	}

	s.mu.Lock()
	s.started++
	serial := s.started
	s.mu.Unlock()
	// An edit may come to wait for this survey, so it must not queue behind idle reads.
	next, err := s.read(awsapi.Foreground(ctx))
	if err != nil {
		return nil, err
	}
	next.serial = serial
	s.mu.Lock()
	defer s.mu.Unlock()
	s.newest = next
	return next, nil
}
