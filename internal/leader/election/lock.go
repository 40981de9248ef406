package election

import (
	"bytes"
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// renewalTimeout is how long the holder may go without renewing before candidates start to poll.
const renewalTimeout = renewPeriod + retryPeriod

// watchingLock makes client-go's elector wait on a watch of the Lease, where it would poll. A Lease
// that is released is then taken at once, and not at the next poll. The elector still decides, from
// a real read, whether the Lease is free.
// https://kubernetes.io/docs/concepts/architecture/leases/#leader-election
type watchingLock struct {
	resourcelock.Interface
	leases coordination.LeaseInterface

	// seen is the record as last read.
	seen []byte
	// forbidden is set if the Role lacks the verb watch. The elector then polls as usual.
	forbidden bool
}

// get is the elector's read while it does not hold the Lease.
func (s *watchingLock) get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := s.Get(ctx)
	heldByAnother := err == nil && record.HolderIdentity != "" && record.HolderIdentity != s.Identity()
	if heldByAnother && !bytes.Equal(raw, s.seen) && !s.forbidden && s.waitForRelease(ctx) {
		record, raw, err = s.Get(ctx)
	}
	s.seen = raw
	return record, raw, err
}

// waitForRelease waits until the Lease is released or its holder stops renewing it, and reports
// whether it should be read again.
func (s *watchingLock) waitForRelease(ctx context.Context) bool {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	overdue := time.AfterFunc(renewalTimeout, stop)
	defer overdue.Stop()
	changes, err := s.leases.Watch(watching, metav1.ListOptions{
		FieldSelector: metav1.ObjectNameField + "=" + keys.Component, ResourceVersion: "0",
	})
	if s.forbidden = apierrors.IsForbidden(err); s.forbidden {
		klog.FromContext(ctx).Info("Polling the Lease, which delays a hand-over by up to 2 s; grant the verb watch on it to avoid that")
	}
	if err != nil {
		return false
	}
	defer changes.Stop()
	for {
		select {
		case <-watching.Done():
			return ctx.Err() == nil
		case event := <-changes.ResultChan():
			// A deleted Lease is not free: its holder keeps leading, and creates it again at the
			// next renewal.
			lease, ok := event.Object.(*coordinationv1.Lease)
			if !ok || ptr.Deref(lease.Spec.HolderIdentity, "") == "" {
				return ctx.Err() == nil
			}
			overdue.Reset(renewalTimeout)
		}
	}
}
