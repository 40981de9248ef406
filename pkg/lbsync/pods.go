package lbsync

import (
	"maps"
	"time"

	discovery "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

const byService = "lbsync/service"

// pods is what one node runs of one Service.
type pods struct {
	// readySince is zero while none of them is ready.
	readySince time.Time
	// lostAt is when the last of them went, and zero while there is one.
	lostAt time.Time
}

func serviceOf(obj any) types.NamespacedName {
	if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		obj = tombstone.Obj
	}
	slice, ok := obj.(*discovery.EndpointSlice)
	if !ok {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: slice.Namespace, Name: slice.Labels[discovery.LabelServiceName]}
}

func (s *Syncer) watchPods() error {
	err := s.cfg.EndpointSlices.AddIndexers(cache.Indexers{byService: func(obj any) ([]string, error) {
		return []string{serviceOf(obj).String()}, nil
	}})
	if err != nil {
		return err
	}
	changed := func(obj any) {
		name := serviceOf(obj)
		s.mu.Lock()
		defer s.mu.Unlock()
		if svc := s.services[name]; svc != nil && s.refreshPods(svc) && svc.followsPods() {
			s.replanService(svc)
		}
	}
	handler, err := s.cfg.EndpointSlices.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, obj any) { changed(obj) },
		DeleteFunc: changed,
	})
	if err == nil {
		s.synced = append(s.synced, handler.HasSyncedChecker())
	}
	return err
}

// followsPods reports whether a pod's move can alter the Service's targets now.
func (svc *service) followsPods() bool {
	if svc.policy.EndpointsOnly {
		return true
	}
	for _, g := range svc.groups {
		if svc.policy.Local && (g.plan.holding || g.plan.capped || !g.plan.done()) {
			return true
		}
	}
	return false
}

// refreshPods reads where the Service's pods run, and reports whether that has changed.
func (s *Syncer) refreshPods(svc *service) bool {
	now, ready := time.Now(), map[string]bool{}
	slices, _ := s.cfg.EndpointSlices.GetIndexer().ByIndex(byService, svc.name.String()) // fails only for an unknown index
	for _, obj := range slices {
		if slice, ok := obj.(*discovery.EndpointSlice); ok {
			for _, e := range slice.Endpoints {
				if e.NodeName != nil {
					ready[*e.NodeName] = ready[*e.NodeName] || e.Conditions.Ready == nil || *e.Conditions.Ready
				}
			}
		}
	}
	after := make(map[string]pods, len(ready))
	for name, isReady := range ready {
		switch since := svc.pods[name].readySince; {
		case !isReady:
			after[name] = pods{}
		case since.IsZero():
			after[name] = pods{readySince: now}
		default:
			after[name] = pods{readySince: since}
		}
	}
	for name, before := range svc.pods {
		switch _, runs := ready[name]; {
		case runs:
		case before.lostAt.IsZero():
			after[name] = pods{lostAt: now}
		case now.Sub(before.lostAt) < linger:
			after[name] = before
		}
	}
	changed := !maps.Equal(after, svc.pods)
	svc.pods = after
	return changed
}
