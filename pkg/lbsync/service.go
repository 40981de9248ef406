package lbsync

import (
	"cmp"
	"maps"
	"slices"
	"time"

	discovery "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

const byService = "lbsync/service"

// service is a Service that has records.
type service struct {
	*common
	name   types.NamespacedName
	uid    types.UID
	policy Policy
	groups []*group // by ARN
	// awaitsBind is true from a new leader's start until Bind is called for the Service. Until then
	// nothing is written, since the Service may have changed after the last leader recorded it.
	awaitsBind  bool
	pods        map[string]pods // by Node name
	lingerUntil time.Time
	// supply is nil unless [Syncer.Supply] has been called.
	supply *supply
	// podsKnown and readyPods are as in [Health].
	podsKnown, readyPods bool
	// reported is the status of which [Config.OnStatus] was last told.
	reported Status
	// marks sum up the groups as they were when [Config.OnHealth] was last called for them.
	marks []healthMark
}

// replan has the Service's groups planned again, and wakes the groups that share a quota with
// them.
func (svc *service) replan() {
	for _, g := range svc.groups {
		g.replan()
		g.raisePriority()
		g.balancer.wakeIfNearQuota()
	}
}

// pods sums up the pods of one Service on one node.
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

func (reg *registry) watchPods() (cache.ResourceEventHandlerRegistration, error) {
	err := reg.cfg.EndpointSlices.AddIndexers(cache.Indexers{byService: func(obj any) ([]string, error) {
		return []string{serviceOf(obj).String()}, nil
	}})
	if err != nil {
		return nil, err
	}
	changed := func(obj any) {
		name := serviceOf(obj)
		reg.mu.Lock()
		defer reg.mu.Unlock()
		if svc := reg.services[name]; svc != nil {
			svc.podsChanged()
		}
	}
	return reg.cfg.EndpointSlices.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, obj any) { changed(obj) },
		DeleteFunc: changed,
	})
}

// podsChanged takes in a change of one of the Service's EndpointSlices.
func (svc *service) podsChanged() {
	known, ready, nodes := svc.podsKnown, svc.readyPods, svc.podNodes()
	if svc.refreshPods() && svc.followsPods() {
		svc.replan()
	}
	nodesMatter := svc.policy.Local && slices.ContainsFunc(svc.groups, (*group).HoldsNodes)
	if known != svc.podsKnown || ready != svc.readyPods || nodesMatter && !slices.Equal(nodes, svc.podNodes()) {
		svc.reportHealth()
		for _, g := range svc.groups {
			g.readEarly()
		}
	}
}

// podNodes returns the nodes with a ready pod, sorted.
func (svc *service) podNodes() (names []string) {
	for name, p := range svc.pods {
		if !p.readySince.IsZero() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// followsPods reports whether a pod's move can alter the Service's targets now.
func (svc *service) followsPods() bool {
	dependsOnPods := func(g *group) bool { return g.plan.retainsLeaving || g.plan.capped || !g.plan.done() }
	return svc.policy.EndpointsOnly || svc.policy.Local && slices.ContainsFunc(svc.groups, dependsOnPods)
}

// refreshPods reads where the Service's pods run, and reports whether that has changed.
func (svc *service) refreshPods() bool {
	now, ready := time.Now(), map[string]bool{}
	objects, _ := svc.cfg.EndpointSlices.GetIndexer().ByIndex(byService, svc.name.String()) // fails only for an unknown index
	svc.podsKnown, svc.readyPods = len(objects) > 0, false
	for _, obj := range objects {
		if slice, ok := obj.(*discovery.EndpointSlice); ok {
			for _, e := range slice.Endpoints {
				isReady := e.Conditions.Ready == nil || *e.Conditions.Ready
				svc.readyPods = svc.readyPods || isReady
				if e.NodeName != nil {
					ready[*e.NodeName] = ready[*e.NodeName] || isReady
				}
			}
		}
	}
	after := make(map[string]pods, len(ready))
	for name, isReady := range ready {
		var p pods
		if isReady {
			p.readySince = cmp.Or(svc.pods[name].readySince, now)
		}
		after[name] = p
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
