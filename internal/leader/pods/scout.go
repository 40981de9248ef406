package pods

import (
	"context"
	"slices"
	"time"

	discovery "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/pager"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

const (
	// The scout reads a pod every scoutGap at most, and scoutTurn of one slice's before it turns to the next.
	scoutGap, scoutTurn = 100 * time.Millisecond, 3
	// roamRest is how long the scout rests for each page of Pods that it has listed.
	roamRest = 10 * time.Second
)

// scout finds the first gated pod of a cluster in which no Service has pod targets. That spares a
// cluster which uses no gate the memory for all its Pods. An endpoint does not show a gate, so the
// scout reads the Pod of each endpoint of our Services that is not ready, once.
type scout struct {
	controller *Controller
	// queue holds the keys of EndpointSlices.
	queue workqueue.TypedInterface[string]
	// ungated holds, by slice, the pods that are not ready and have been read.
	ungated map[string]sets.Set[string]
}

func newScout(c *Controller) *scout {
	return &scout{controller: c, queue: workqueue.NewTyped[string](), ungated: map[string]sets.Set[string]{}}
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

func (s *scout) run(ctx context.Context) {
	toldOfDenial := false
	for key, closed := s.queue.Get(); !closed && ctx.Err() == nil; key, closed = s.queue.Get() {
		err, pause := s.look(ctx, key), time.Second
		if s.queue.Done(key); err == nil {
			continue
		}
		if apierrors.IsForbidden(err) { // The roles of an earlier release serve a cluster that uses no gate.
			if !toldOfDenial {
				klog.FromContext(ctx).Info("No readiness gate opens until the agent may read Pods; apply this release's manifests", "err", err)
			}
			toldOfDenial, pause = true, s.controller.cfg.ResyncPeriod
		}
		s.queue.Add(key)
		wake.After(ctx, pause)
	}
}

// roam looks now and then for a gated pod that no Service of ours selects, which would otherwise wait for ever.
func (s *scout) roam(ctx context.Context) {
	pods := s.controller.pods
	for pages := 0; wake.After(ctx, max(slowPeriods*s.controller.cfg.ResyncPeriod, time.Duration(pages)*roamRest)); {
		pages = 0
		all := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			pages++
			wake.After(ctx, scoutGap)
			return pods.page(ctx, metav1.NamespaceAll, o)
		})
		err := all.EachListItem(ctx, metav1.ListOptions{}, func(obj runtime.Object) error {
			if p := obj.(*pod); p.waits() && slices.Contains(p.shut, keys.TargetHealthyGate) {
				pods.needed.Kick()
			}
			return nil
		})
		if err != nil {
			klog.FromContext(ctx).V(1).Info("Could not look for pods that wait for a readiness gate", "err", err)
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
