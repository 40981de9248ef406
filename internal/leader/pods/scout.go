package pods

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	discovery "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

const (
	// scoutDelay lets most pods of Services that are not ours turn ready before they cost a request.
	scoutDelay = 30 * time.Second
	// The scout reads a pod every scoutGap at most, and scoutTurn of one slice's before it turns to the next.
	scoutGap, scoutTurn = 100 * time.Millisecond, 3
)

// scout finds the first gated pod of a cluster in which no Service has pod targets. An endpoint does
// not show a gate, so the scout reads the Pod of each endpoint that is not ready, once. That spares a
// cluster which uses no gate the memory for all its Pods.
type scout struct {
	controller *Controller
	// queue holds the keys of EndpointSlices.
	queue workqueue.TypedDelayingInterface[string]
	done  atomic.Bool
	// ungated holds, by slice, the pods that are not ready and have been read.
	ungated map[string]sets.Set[string]
}

func newScout(c *Controller) *scout {
	return &scout{controller: c, queue: workqueue.NewTypedDelayingQueue[string](), ungated: map[string]sets.Set[string]{}}
}

func unreadyPods(slice *discovery.EndpointSlice) sets.Set[string] {
	names := sets.New[string]()
	for _, e := range slice.Endpoints {
		if e.TargetRef != nil && !ptr.Deref(e.Conditions.Ready, true) && !ptr.Deref(e.Conditions.Terminating, false) {
			names.Insert(e.TargetRef.Name)
		}
	}
	return names
}

func (s *scout) consider(slice *discovery.EndpointSlice) {
	switch key := cache.MetaObjectToName(slice).String(); {
	case s.done.Load():
	case s.controller.isBound(serviceOf(slice)):
		s.queue.Add(key)
	default:
		s.queue.AddAfter(key, scoutDelay)
	}
}

// stop is for when the Pods are watched.
func (s *scout) stop() {
	s.done.Store(true)
	s.queue.ShutDown()
}

func (s *scout) run(ctx context.Context) {
	toldOfDenial := false
	for key, closed := s.queue.Get(); !closed && !s.done.Load() && ctx.Err() == nil; key, closed = s.queue.Get() {
		err := s.look(ctx, key)
		s.queue.Done(key)
		if err == nil {
			continue
		}
		s.queue.AddAfter(key, time.Second)
		if apierrors.IsForbidden(err) { // The roles of an earlier release serve a cluster that uses no gate.
			if !toldOfDenial {
				klog.FromContext(ctx).Info("No readiness gate opens until the agent may read Pods; apply this release's manifests", "err", err)
			}
			toldOfDenial = true
			wake.After(ctx, s.controller.cfg.ResyncPeriod)
		}
	}
}

func (s *scout) look(ctx context.Context, key string) error {
	obj, exists, _ := s.controller.cfg.EndpointSlices.GetStore().GetByKey(key)
	var unready sets.Set[string]
	if exists {
		unready = unreadyPods(obj.(*discovery.EndpointSlice))
	}
	if len(unready) == 0 {
		delete(s.ungated, key)
		return nil
	}
	s.ungated[key] = s.ungated[key].Intersection(unready)
	for i, name := range sets.List(unready.Difference(s.ungated[key])) {
		if i == scoutTurn {
			s.queue.Add(key)
			return nil
		}
		p, err := s.controller.cfg.Kube.CoreV1().Pods(obj.(*discovery.EndpointSlice).Namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil && slices.Contains(newPod(p).gates, keys.TargetHealthyGate) {
			s.controller.pods.needed.Kick()
			return nil
		}
		if wake.After(ctx, scoutGap); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		s.ungated[key].Insert(name)
	}
	return nil
}
