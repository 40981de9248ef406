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

// silence is how long a holder may go without renewing before a candidate starts to poll.
const silence = renewPeriod + retryPeriod

// standby holds back the elector's polls for as long as a watch shows the holder
// renewing. A Lease that is given up is so taken at once, and not at the next poll.
// The elector alone still decides, from a real read, whether the Lease is free.
type standby struct {
	resourcelock.Interface
	leases coordination.LeaseInterface

	// seen is the record as last read.
	seen []byte
	// forbidden is set under a Role without the verb watch, which leaves the polls as they are.
	forbidden bool
}

// get is the elector's read while it does not hold the Lease.
func (s *standby) get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := s.Get(ctx)
	heldByAnother := err == nil && record.HolderIdentity != "" && record.HolderIdentity != s.Identity()
	if heldByAnother && !bytes.Equal(raw, s.seen) && !s.forbidden && s.follow(ctx) {
		record, raw, err = s.Get(ctx)
	}
	s.seen = raw
	return record, raw, err
}

// follow waits until the Lease is free or its holder silent, and reports whether it should be read again.
func (s *standby) follow(ctx context.Context) bool {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	silent := time.AfterFunc(silence, stop)
	defer silent.Stop()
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
			// A deletion frees nothing: the holder works on, and makes the Lease again at its next renewal.
			lease, ok := event.Object.(*coordinationv1.Lease)
			if !ok || ptr.Deref(lease.Spec.HolderIdentity, "") == "" {
				return ctx.Err() == nil
			}
			silent.Reset(silence)
		}
	}
}
