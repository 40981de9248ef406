package lbsync

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// claimRecord is the stored form of a [claimSet], under the key "namespace.name".
type claimRecord struct {
	Addrs []netip.Addr `json:"ips"`
	Ports []int32      `json:"ports"`
}

func claimKey(name types.NamespacedName) string { return name.Namespace + "." + name.Name }

// Owner implements records.Owned.
func (claimRecord) Owner(key string) string { return strings.Replace(key, ".", "/", 1) }

// Valid implements records.Validator.
func (r claimRecord) Valid(key string) bool {
	return strings.Contains(key, ".") && !slices.Contains(r.Addrs, netip.Addr{})
}

// claimSet says which pod targets in a Service's groups are ours: each of addrs on each of ports.
type claimSet struct {
	addrs sets.Set[netip.Addr]
	ports sets.Set[int32]
}

func (c claimSet) any() bool                 { return len(c.addrs) > 0 }
func (c claimSet) hasAddr(a netip.Addr) bool { return c.addrs.Has(a) }
func (c claimSet) has(t Target) bool         { return c.addrs.Has(t.Addr) && c.ports.Has(t.Port) }

func (c claimSet) clone() claimSet { return claimSet{c.addrs.Clone(), c.ports.Clone()} }

func (c claimSet) add(t Target) {
	c.addrs.Insert(t.Addr)
	c.ports.Insert(t.Port)
}

// record returns nil for an empty set.
func (c claimSet) record() *claimRecord {
	if !c.any() {
		return nil
	}
	return &claimRecord{slices.SortedFunc(maps.Keys(c.addrs), netip.Addr.Compare), sets.List(c.ports)}
}

// claims is to pods what the ledger is to Nodes. An address is recorded as soon as its pod has it, so
// that no write to Kubernetes stands between the pod's turning ready and its registration.
type claims struct {
	*common
	registry *registry
	store    records.Store
	wake     wake.Signal

	// flushing is taken before mu. Only dry runs, which flush from several goroutines, wait for it.
	flushing sync.Mutex
	// table is nil while it may not be read, as under the Role of a release that had no pod targets.
	table *records.Table[claimRecord]
	// stored holds only what is surely in the table.
	stored map[types.NamespacedName]claimSet
	// dirty holds the Services whose records may be out of date, with the failures to write them.
	dirty map[types.NamespacedName]*wake.Backoff
}

func newClaims(ctx context.Context, c *common, store records.Store) (*claims, error) {
	cl := &claims{common: c, store: store, wake: wake.NewSignal(), stored: map[types.NamespacedName]claimSet{}, dirty: map[types.NamespacedName]*wake.Backoff{}}
	if err := cl.open(ctx); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	return cl, nil
}

func (c *claims) open(ctx context.Context) error {
	table, err := records.Open[claimRecord](ctx, c.store, keys.PodRecords)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.table = table
	for key, r := range table.All() {
		namespace, name, _ := strings.Cut(key, ".")
		c.stored[types.NamespacedName{Namespace: namespace, Name: name}] = claimSet{sets.New(r.Addrs...), sets.New(r.Ports...)}
	}
	return nil
}

func (c *claims) of(name types.NamespacedName) claimSet { return c.stored[name] }

// lastingErr returns why a Service's pods cannot be recorded.
func (c *claims) lastingErr(name types.NamespacedName) error {
	if retry := c.dirty[name]; retry != nil {
		return retry.Lasting()
	}
	return nil
}

// review has a Service's record brought up to date.
func (c *claims) review(name types.NamespacedName) {
	if c.dirty[name] == nil {
		c.dirty[name] = &wake.Backoff{}
	}
	c.wake.Kick()
}

func (c *claims) reviewIfLacking(svc *service) {
	if c.lacks(svc) {
		c.review(svc.name)
	}
}

// lacks reports whether svc has something to record.
func (c *claims) lacks(svc *service) bool {
	have := c.of(svc.name)
	for t := range svc.targetsToClaim {
		if !have.has(t) {
			return true
		}
	}
	return c.table == nil && slices.ContainsFunc(svc.groups, (*group).HoldsPods)
}

// targetsToClaim yields what the Service's groups may come to hold, and what they have inherited.
func (svc *service) targetsToClaim(yield func(Target) bool) {
	for _, g := range svc.groups {
		if !g.HoldsPods() || g.Unbound {
			continue
		}
		if g.Inheriting {
			for t := range g.view.have {
				if !yield(t) {
					return
				}
			}
		}
		if svc.supply == nil {
			continue
		}
		for i := range svc.supply.Endpoints {
			e := &svc.supply.Endpoints[i]
			if t := (Target{Addr: e.Addr, Port: e.Ports[g.Port]}); t.Port != 0 && e.Unreachable == "" && g.Group.takes(t) && !yield(t) {
				return
			}
		}
	}
}

// keep writes new claims at once. It drops old ones only now and then, which spares a rollout half of its writes.
func (c *claims) keep(ctx context.Context) {
	var retryAt time.Time
	for pruneAt := time.Now().Add(settle.Window); c.wake.Wait(ctx, earliest(retryAt, pruneAt)); {
		if !time.Now().Before(pruneAt) {
			pruneAt = time.Now().Add(settle.Window)
			c.pruneAll()
		}
		var err error
		if retryAt, err = c.flush(ctx); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not record the pods' addresses")
		}
	}
}

// pruneAll forgets what no pod has and no group can still hold. Memory forgets before the table
// does, so an address that comes back meanwhile waits to be recorded again.
func (c *claims) pruneAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, have := range c.stored {
		needed := claimSet{}.clone()
		if svc := c.registry.services[name]; svc != nil && !svc.addNeededClaims(needed) {
			continue
		}
		if kept := (claimSet{have.addrs.Intersection(needed.addrs), have.ports.Intersection(needed.ports)}); len(kept.addrs) < len(have.addrs) || len(kept.ports) < len(have.ports) {
			c.set(name, kept)
			c.review(name)
		}
	}
}

// addNeededClaims reports false if it cannot be told yet what the groups hold.
func (svc *service) addNeededClaims(needed claimSet) bool {
	for t := range svc.targetsToClaim {
		needed.add(t)
	}
	for _, g := range svc.groups {
		if g.surelyGone || g.Unmanaged || g.Group.Type == Instances {
			continue
		}
		if !g.view.trusted() || g.HoldsPods() && !g.Unbound && !svc.supply.covers(g.Port) {
			return false
		}
		for t := range g.view.have {
			needed.add(t)
		}
		for t, w := range g.view.writes {
			if w.outcome != removed {
				needed.add(t)
			}
		}
	}
	return true
}

func (c *claims) set(name types.NamespacedName, to claimSet) {
	before := c.stored[name]
	if c.stored[name] = to; !to.any() {
		delete(c.stored, name)
	}
	if !before.ports.Equal(to.ports) && c.cfg.OnInstances != nil {
		c.cfg.OnInstances()
	}
	if svc := c.registry.services[name]; svc != nil {
		svc.replan()
	}
}

// flush writes the records that are due, and returns when to try again those that have failed.
func (c *claims) flush(ctx context.Context) (retryAt time.Time, err error) {
	c.flushing.Lock()
	defer c.flushing.Unlock()
	c.mu.Lock()
	closed := c.table == nil && len(c.dirty) > 0
	c.mu.Unlock()
	if closed {
		err = c.open(ctx)
	}
	next, errs := c.dueRecords(), map[types.NamespacedName]error{}
	changes := map[string]*claimRecord{}
	for name, set := range next {
		changes[claimKey(name)] = set.record()
	}
	if err == nil && len(changes) > 0 {
		err = c.table.Write(ctx, changes)
	}
	for name, set := range next {
		if errs[name] = err; records.IsFull(err) && len(next) > 1 { // One Service that has no room holds up no other.
			errs[name] = c.table.Write(ctx, map[string]*claimRecord{claimKey(name): set.record()})
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for name, set := range next {
		svc := c.registry.services[name]
		if errs[name] != nil {
			c.dirty[name].Fail(errs[name], c.retryGap())
		} else {
			delete(c.dirty, name)
			if c.set(name, set); svc == nil && set.any() || svc != nil && c.lacks(svc) {
				c.review(name) // It has changed meanwhile.
			}
		}
		if svc != nil {
			svc.refreshStatus()
		}
	}
	for _, retry := range c.dirty {
		retryAt = earliest(retryAt, retry.Due)
	}
	return retryAt, cmp.Or(slices.Collect(maps.Values(errs))...)
}

// dueRecords returns what each dirty Service should have on record.
func (c *claims) dueRecords() map[types.NamespacedName]claimSet {
	c.mu.Lock()
	defer c.mu.Unlock()
	next, now := map[types.NamespacedName]claimSet{}, time.Now()
	for name, retry := range c.dirty {
		svc := c.registry.services[name]
		switch {
		case c.table == nil && (svc == nil || !c.lacks(svc)):
			delete(c.dirty, name)
		case retry.Waiting(now):
		case svc == nil:
			delete(c.stored, name) // before the table does, as in [claims.pruneAll]
			next[name] = claimSet{}
		default:
			next[name] = c.of(name).clone()
			for t := range svc.targetsToClaim {
				next[name].add(t)
			}
		}
	}
	return next
}

func (c *claims) repair(ctx context.Context) error {
	c.mu.Lock()
	table, inUse := c.table, len(c.stored) > 0
	c.mu.Unlock()
	if !inUse {
		return nil
	}
	return table.Repair(ctx)
}

// PodPorts returns the ports on which groups have pods or are about to, for each Service that has a
// binding with [Binding.OpensPorts].
func (s *Syncer) PodPorts() map[types.NamespacedName][]int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	ports := map[types.NamespacedName][]int32{}
	for name, svc := range s.bindings.services {
		if slices.ContainsFunc(svc.groups, func(g *group) bool { return g.OpensPorts }) {
			ports[name] = sets.List(s.bindings.claims.of(name).ports)
		}
	}
	return ports
}
