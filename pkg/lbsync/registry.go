package lbsync

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// registry owns the bindings: their records, and the Services and groups that follow those records.
type registry struct {
	*common
	nodes  *nodeTracker
	claims *claims
	table  *records.Table[bindingRecord]
	// turn guards the table. It is held from working out a change of the records
	// until the groups follow it, and is taken before mu.
	turn      *semaphore.Weighted
	wakeStart wake.Signal
	// earlyReads limits the early reads of all groups together.
	earlyReads *rate.Limiter
	// polled holds the ARNs that were last given to [Syncer.Poll].
	polled sets.Set[string]

	services  map[types.NamespacedName]*service
	groups    map[string]*group // by ARN
	balancers balancers
}

// newRegistry takes over the records that an earlier leader left in table.
func newRegistry(c *common, table *records.Table[bindingRecord], nodes *nodeTracker, claims *claims) *registry {
	reg := &registry{
		common: c, nodes: nodes, claims: claims, table: table, turn: semaphore.NewWeighted(1), wakeStart: wake.NewSignal(),
		services: map[types.NamespacedName]*service{}, groups: map[string]*group{}, balancers: balancers{},
		earlyReads: rate.NewLimiter(earlyReadRate, earlyReadBurst),
	}
	claims.registry = reg
	now := time.Now()
	for _, r := range table.All() {
		g := reg.newGroup(r.Group.ARN)
		g.view.takeover, g.readDue = settle.Now(), now
		reg.setGroup(g, r)
		g.service.awaitsBind = true
		if r.EndpointsOnly {
			g.service.lingerUntil = now.Add(linger)
		}
	}
	return reg
}

// runGroups runs a reader and a writer for each group, until the group is removed or ctx ends.
func (reg *registry) runGroups(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for reg.wakeStart.Wait(ctx, time.Time{}) {
		reg.mu.Lock()
		for _, g := range reg.groups {
			if g.stop == nil {
				ctx, stop := context.WithCancel(klog.NewContext(ctx, klog.FromContext(ctx).WithValues("targetGroup", g.Group.Name())))
				g.stop = stop
				wg.Go(func() { g.keepReading(ctx) })
				wg.Go(func() { g.keepWriting(ctx) })
			}
		}
		reg.mu.Unlock()
	}
}

// changeRecords stores the records that plan returns, by ARN and with nil for one to delete. Only
// after that do the groups follow them, and it calls then. Both functions are called with mu held.
// Groups that have no record yet are taken from fresh.
func (reg *registry) changeRecords(ctx context.Context, fresh map[string]*group, plan func() (map[string]*bindingRecord, error), then func()) error {
	if err := reg.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer reg.turn.Release(1)
	reg.mu.Lock()
	changes, err := plan()
	reg.mu.Unlock()
	if err != nil {
		return err
	}
	if err := reg.storeBindings(ctx, changes); err != nil {
		return err
	}

	reg.mu.Lock()
	defer reg.mu.Unlock()
	touched := map[*service]bool{}
	for arn, r := range changes {
		g := cmp.Or(reg.groups[arn], fresh[arn])
		if r == nil {
			reg.removeGroup(g)
		} else {
			reg.setGroup(g, *r)
		}
		touched[g.service] = true
	}
	then()
	for svc := range touched {
		if len(svc.groups) == 0 {
			delete(reg.services, svc.name)
		}
		if len(svc.groups) == 0 && reg.claims.of(svc.name).any() || reg.claims.lacks(svc) {
			reg.claims.review(svc.name)
		}
		svc.refreshStatus()
		if reg.cfg.OnBindings != nil {
			reg.cfg.OnBindings(svc.name)
		}
	}
	return nil
}

// storeBindings writes records to the ConfigMap. A Service's share of the space there is checked
// only when it asks for more, so that it can always follow a new node port, and always be unbound.
func (reg *registry) storeBindings(ctx context.Context, byARN map[string]*bindingRecord) error {
	changes, write := make(map[string]*bindingRecord, len(byARN)), reg.table.Amend
	for arn, r := range byARN {
		changes[recordKey(arn)] = r
		before, stored := reg.table.Get(recordKey(arn))
		if r != nil && (!stored || len(r.NodeLabels) > len(before.NodeLabels) || len(r.Found) > len(before.Found)) {
			write = reg.table.Write
		}
	}
	err := write(ctx, changes)
	if !records.IsFull(err) {
		return err
	}
	// If there is no space even to mark a record as Unbound, that mark is kept in memory alone. The
	// stored record still shows which targets are ours, and the next leader's caller will unbind the
	// group again.
	maps.DeleteFunc(changes, func(_ string, r *bindingRecord) bool { return r != nil && r.Unbound })
	return write(ctx, changes)
}

// setGroup makes g follow r.
func (reg *registry) setGroup(g *group, r bindingRecord) {
	svc := reg.services[r.serviceName()]
	if svc == nil {
		svc = &service{common: reg.common, name: r.serviceName()}
		reg.services[svc.name] = svc
		svc.refreshPods()
	}
	old := g.bindingRecord
	changed := g.service == nil || old.Binding != r.Binding || old.Unbound != r.Unbound ||
		old.Local != r.Local || old.EndpointsOnly != r.EndpointsOnly || old.NodeLabels != r.NodeLabels || old.StartedPods != r.StartedPods
	g.bindingRecord = r
	if !r.Unbound || svc.uid == "" {
		svc.uid = r.UID
	}
	if g.service == nil {
		g.service, reg.groups[r.Group.ARN] = svc, g
		svc.groups = append(svc.groups, g)
		slices.SortFunc(svc.groups, func(a, b *group) int { return cmp.Compare(a.Group.ARN, b.Group.ARN) })
		reg.wakeStart.Kick()
	}
	if changed {
		if !r.Unbound {
			svc.policy = r.policy()
		}
		g.inStep, g.planned = false, false
		reg.balancers.join(g)
		svc.replan()
		if g.view.have != nil { // A new leader has yet to read it anyway.
			g.readEarly()
		}
	}
}

func (reg *registry) removeGroup(g *group) {
	g.service.groups = slices.DeleteFunc(g.service.groups, func(o *group) bool { return o == g })
	delete(reg.groups, g.Group.ARN)
	g.removed = true
	reg.balancers.leave(g)
	if g.stop != nil {
		g.stop()
	}
	reg.nodes.wakeIfPrunable()
}

func (reg *registry) changeRecord(ctx context.Context, arn string, change func(*bindingRecord)) error {
	return reg.changeRecords(ctx, nil, func() (map[string]*bindingRecord, error) {
		g := reg.groups[arn]
		if g == nil {
			return nil, errors.New("target group " + arn + " is not bound")
		}
		r := g.bindingRecord
		change(&r)
		return map[string]*bindingRecord{arn: &r}, nil
	}, func() {})
}

// labelsChanged has each Service planned again whose selector matches one of the sets and not the
// other.
func (reg *registry) labelsChanged(before, after labels.Set) {
	for _, svc := range reg.services {
		if selector := svc.policy.NodeLabels; selector != nil && selector.Matches(before) != selector.Matches(after) {
			svc.replan()
		}
	}
}

func (reg *registry) membersChanged(nodes []string, all bool) {
	for _, g := range reg.groups {
		if all || !g.unaffectedBy(nodes) {
			g.replan()
			g.raisePriority()
		}
	}
}

func (reg *registry) mayHold(t Target) bool {
	for _, g := range reg.groups {
		mayBeOn := func(port int32) bool { return !g.view.surelyLacks(t.onPort(port)) }
		if !g.surelyGone && g.Group.takes(t) && slices.ContainsFunc(g.ownPorts(), mayBeOn) {
			return true
		}
	}
	return false
}
