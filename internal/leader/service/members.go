package service

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"golang.org/x/sync/semaphore"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// This file finds the Services that share an NLB, has them take turns, and wakes those that one's change concerns.

// bySharedOwner indexes the Services by the shared NLB that they name.
const bySharedOwner = "shared"

func sharedOwnerOf(obj any) ([]string, error) {
	if s, ok := obj.(*v1.Service); ok && spec.SharedOwner(s).Shared() {
		return []string{spec.SharedOwner(s).Name}, nil
	}
	return nil, nil
}

func nameOf(s *v1.Service) types.NamespacedName {
	return types.NamespacedName{Namespace: s.Namespace, Name: s.Name}
}

func older(a, b *v1.Service) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(nameOf(a).String(), nameOf(b).String()))
}

func isReady(s *v1.Service) bool {
	return meta.IsStatusConditionTrue(s.Status.Conditions, keys.LoadBalancerReady)
}

// others returns, oldest first, the agent's other Services that name a shared NLB.
func (h sharer) others(owner nlb.Owner) (all []*v1.Service) {
	objects, _ := h.cfg.Services.GetIndexer().ByIndex(bySharedOwner, owner.Name) // fails only for an unknown index
	for _, obj := range objects {
		if s, ok := obj.(*v1.Service); ok && nameOf(s) != h.name && spec.Provisions(s, h.cfg.Options.Options) {
			all = append(all, s)
		}
	}
	slices.SortFunc(all, older)
	return all
}

// hosts returns those of [sharer.others] that may state its settings.
func (h sharer) hosts(owner nlb.Owner) []*v1.Service {
	return slices.DeleteFunc(h.others(owner), func(s *v1.Service) bool {
		return s.DeletionTimestamp != nil || s.Namespace != owner.Namespace()
	})
}

func (h sharer) recordOf(s *v1.Service) nlb.Record {
	r, _ := h.all.records.Get(nlb.ServiceOwner(nameOf(s).String()).RecordKey())
	return r
}

// inTurn calls work while no other member of the Service's shared NLB is being synced. A turn is
// as long as its calls take: whatever a member must wait for, it waits for between turns.
func (h sharer) inTurn(ctx context.Context, work func()) {
	owner := cmp.Or(h.joined(), h.spec.Shares)
	if owner.Name == "" {
		h.state.frame = nil
		work()
		return
	}
	turn := h.all.turnOf(owner)
	if !turn.TryAcquire(1) {
		if !h.idle { // An edit must not wait for resyncs at their slow pace.
			for _, other := range h.others(owner) {
				h.controller.signal(nameOf(other), func(s *serviceState) { s.hurry() })
			}
		}
		if turn.Acquire(ctx, 1) != nil {
			return
		}
	}
	defer turn.Release(1)
	before, _ := h.all.records.Get(owner.RecordKey())
	work()
	after, _ := h.all.records.Get(owner.RecordKey())
	switchesType := slices.ContainsFunc(h.result.Changes, func(c report.Change) bool { return c.Resource == string(nlb.LoadBalancer) })
	h.wakeOthers(owner, switchesType || !reflect.DeepEqual(before, after))
}

func (l *loadBalancers) turnOf(owner nlb.Owner) *semaphore.Weighted {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.turns[owner] == nil {
		l.turns[owner] = semaphore.NewWeighted(1)
	}
	return l.turns[owner]
}

// wakeOthers syncs the members that have a port in common with this one, and those that it may have held up.
func (h sharer) wakeOthers(owner nlb.Owner, all bool) {
	seen := cmp.Or(h.state.seen, &v1.Service{})
	if h.cfg.Engine.DryRun || !all && len(h.result.Changes) == 0 && !edited(seen, h.service.stored) {
		return
	}
	ports := slices.Concat(seen.Spec.Ports, h.service.Spec.Ports)
	for _, other := range h.others(owner) {
		inCommon := slices.ContainsFunc(other.Spec.Ports, func(theirs v1.ServicePort) bool {
			return slices.ContainsFunc(ports, func(own v1.ServicePort) bool { return own.Port == theirs.Port })
		})
		c := meta.FindStatusCondition(other.Status.Conditions, keys.LoadBalancerReady)
		if all || inCommon || c != nil && slices.Contains([]string{nlb.SettingConflict, nlb.GroupOpensOthers, nlb.TooManyListeners}, c.Reason) {
			h.controller.resyncNow(nameOf(other))
		}
	}
}
