package election_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/dualstack-agent/node-agent/internal/leader/election"
)

// server holds one Lease, and refuses stale writes, which client-go's fake does not.
type server struct {
	coordination.LeaseInterface

	mu    sync.Mutex
	lease *coordinationv1.Lease
	down  atomic.Bool
	reads atomic.Int32

	forbidsWatches bool
	watches        []*watch.RaceFreeFakeWatcher
}

func (s *server) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reads.Add(1); s.forbidsWatches {
		return nil, apierrors.NewForbidden(coordinationv1.Resource("leases"), "", errors.New("no such verb in the Role"))
	}
	w := watch.NewRaceFreeFake()
	w.Add(s.lease.DeepCopy())
	s.watches = append(s.watches, w)
	return w, nil
}

func (s *server) Leases(string) coordination.LeaseInterface { return s }

func (s *server) Get(context.Context, string, metav1.GetOptions) (*coordinationv1.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reads.Add(1); s.lease == nil {
		return nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), "")
	}
	return s.lease.DeepCopy(), nil
}

func (s *server) Create(ctx context.Context, l *coordinationv1.Lease, _ metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return s.Update(ctx, l, metav1.UpdateOptions{})
}

func (s *server) Update(_ context.Context, l *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down.Load() {
		return nil, apierrors.NewServiceUnavailable("down")
	}
	if s.lease != nil && l.ResourceVersion != s.lease.ResourceVersion {
		return nil, apierrors.NewConflict(coordinationv1.Resource("leases"), "", errors.New("stale"))
	}
	s.lease = l.DeepCopy()
	s.lease.ResourceVersion += "1"
	for _, w := range s.watches {
		w.Modify(s.lease.DeepCopy())
	}
	return s.lease.DeepCopy(), nil
}

// candidate stands until the test ends or stop is called.
type candidate struct {
	leading atomic.Bool
	stop    context.CancelFunc
	giveUp  chan error
}

func stand(t *testing.T, s *server, name string) *candidate {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	c := &candidate{stop: stop, giveUp: make(chan error)}
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	wg.Go(func() {
		err := election.New(s, "kube-system", name, nil).Run(ctx, func(ctx context.Context) error {
			c.leading.Store(true)
			defer c.leading.Store(false)
			select {
			case <-ctx.Done():
				return nil
			case err := <-c.giveUp:
				return err
			}
		})
		if err != nil {
			t.Error(err)
		}
	})
	synctest.Wait()
	return c
}

func (c *candidate) expect(t *testing.T, after time.Duration, leading bool) {
	t.Helper()
	time.Sleep(after)
	synctest.Wait()
	if c.leading.Load() != leading {
		t.Fatalf("after %s, leading is %t", after, !leading)
	}
}

func TestAStoppedLeaderHandsOverAtOnceToACandidateThatDoesNotPoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		a, b, c := stand(t, s, "a"), stand(t, s, "b"), stand(t, s, "c")
		s.reads.Store(0)
		if b.expect(t, time.Minute, false); s.reads.Load() > 0 {
			t.Errorf("the candidates made %d requests while the holder renewed", s.reads.Load())
		}
		a.stop()
		if synctest.Wait(); b.leading.Load() == c.leading.Load() {
			t.Fatalf("b leads: %t, and so does c", b.leading.Load())
		}
		// The loser goes back to its watch.
		if c.leading.Load() {
			b, c = c, b
		}
		c.expect(t, time.Minute, false)
		b.stop()
		c.expect(t, 0, true)
	})
}

func TestDeletingTheLeaseMakesNoSecondLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		a, b := stand(t, s, "a"), stand(t, s, "b")
		b.expect(t, time.Minute, false)
		s.mu.Lock()
		for _, w := range s.watches {
			w.Delete(s.lease)
		}
		s.lease = nil
		s.mu.Unlock()
		b.expect(t, 0, false)
		a.expect(t, time.Minute, true)
	})
}

func TestACandidateThatMayNotWatchPolls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{forbidsWatches: true}
		a, b := stand(t, s, "a"), stand(t, s, "b")
		s.reads.Store(0)
		if b.expect(t, time.Minute, false); s.reads.Load() > 60 {
			t.Errorf("the candidate made %d requests in a minute", s.reads.Load())
		}
		a.stop()
		b.expect(t, 2200*time.Millisecond, true)
	})
}

func TestASilentHolderKeepsTheLeaseForItsDurationAndLittleMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		a, b := stand(t, s, "a"), stand(t, s, "b")
		b.expect(t, time.Minute, false)
		s.down.Store(true) // so that it cannot give the Lease up
		a.stop()
		synctest.Wait()
		s.down.Store(false)
		b.expect(t, 15*time.Second, false)
		b.expect(t, 5200*time.Millisecond, true)
	})
}

func TestWorkStopsWhenTheLeaseIsTakenOrCannotBeRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		a := stand(t, s, "a")
		s.down.Store(true)
		a.expect(t, 10*time.Second, false)
		s.down.Store(false)
		a.expect(t, 20*time.Second, true)

		lease, _ := s.Get(t.Context(), "", metav1.GetOptions{})
		lease.Spec.HolderIdentity = new("b")
		if _, err := s.Update(t.Context(), lease, metav1.UpdateOptions{}); err != nil {
			t.Fatal(err)
		}
		a.expect(t, 2*time.Second, false)
	})
}

func TestAnUnfitLeaderSitsOutForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := stand(t, &server{}, "a")
		a.giveUp <- election.ErrUnfit
		a.expect(t, 59*time.Second, false)
		a.expect(t, 2*time.Second, true)
		a.giveUp <- errors.New("the API server did not answer")
		a.expect(t, 4*time.Second, true)
	})
}

func TestAnAgentThatMayNotLeadNeverReadsTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, changes := &server{}, make(chan struct{})
		var eligible atomic.Bool
		go func() {
			_ = election.While(t.Context(), changes, eligible.Load, func(ctx context.Context) error {
				return election.New(s, "kube-system", "a", nil).Run(ctx, func(ctx context.Context) error { <-ctx.Done(); return nil })
			})
		}()
		for _, may := range []bool{false, true, false} {
			synctest.Wait()
			s.reads.Store(0)
			eligible.Store(may)
			changes <- struct{}{}
			if synctest.Wait(); !may {
				s.reads.Store(0) // it reads the Lease to give it up
			}
			if time.Sleep(time.Minute); (s.reads.Load() > 0) != may {
				t.Errorf("eligible %t: %d reads", may, s.reads.Load())
			}
		}
	})
}
