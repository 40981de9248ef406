package lbsync

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/settle"
)

// ConflictError says that another Service has bound a group.
type ConflictError struct {
	Group Group
	Owner types.NamespacedName
	// Unbinding is true if the owner's targets are being taken out, which will free the group.
	Unbinding bool
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("target group %s is bound by Service %s", e.Group.Name(), e.Owner)
}

// Bind records svc's bindings in place of those that it had, and returns; the
// targets follow, as [Syncer.Status] tells. After an error the earlier bindings
// still hold.
//
// A group that is left out loses our targets, unless it is provisioned or held
// our nodes before it was bound.
func (s *Syncer) Bind(ctx context.Context, svc Service) error {
	keepsTargets := func(r bindingRecord) bool {
		return r.Unmanaged || !r.Unbound && !r.Provisioned && r.Prefilled && r.UID == svc.UID
	}
	return s.bindings.rebind(ctx, svc, keepsTargets)
}

// Amend corrects the node ports and the Policy of a Service that is bound, as
// [Service.Amend] does. It makes no AWS call, and does not wait for those of a [Syncer.Bind].
func (s *Syncer) Amend(ctx context.Context, name types.NamespacedName, amend func(*Service)) error {
	return s.bindings.changeRecords(ctx, nil, func() (map[string]*bindingRecord, error) {
		changes := map[string]*bindingRecord{}
		svc, _ := s.bindings.bound(name)
		amend(&svc)
		for _, b := range svc.Bindings {
			changes[b.Group.ARN] = new(s.bindings.groups[b.Group.ARN].rebound(svc, b))
		}
		return changes, nil
	}, func() {})
}

// Unbind takes our targets out of the bound groups of a Service that is being deleted.
func (s *Syncer) Unbind(ctx context.Context, name types.NamespacedName) error {
	return s.bindings.rebind(ctx, Service{Name: name}, func(r bindingRecord) bool { return r.Provisioned || r.Unmanaged })
}

// Evict takes our targets out of one group, whatever it held before, and unbinds it.
func (s *Syncer) Evict(ctx context.Context, arn string) error {
	return s.bindings.changeRecord(ctx, arn, func(r *bindingRecord) { r.Unbound = true })
}

// Forget drops a Service's records, and leaves its groups as they are.
func (s *Syncer) Forget(ctx context.Context, name types.NamespacedName) error {
	return s.bindings.rebind(ctx, Service{Name: name}, func(bindingRecord) bool { return true })
}

// rebind replaces a Service's bindings. For each group that svc no longer names, forget says
// whether to drop the record at once and leave the targets. Otherwise the group is marked as
// Unbound.
func (reg *registry) rebind(ctx context.Context, svc Service, forget func(bindingRecord) bool) error {
	if err := reg.awaitCaches(ctx); err != nil {
		return err
	}
	fresh, err := reg.readNewGroups(ctx, svc)
	if err != nil {
		return err
	}
	defer func() {
		reg.mu.Lock()
		defer reg.mu.Unlock()
		for _, g := range fresh {
			g.preparing = false
			g.wakeWriter.Kick()
		}
	}()
	err = reg.changeRecords(ctx, fresh, func() (map[string]*bindingRecord, error) {
		changes := map[string]*bindingRecord{}
		if svc.Amend != nil {
			svc.Amend(&svc)
		}
		if known := reg.services[svc.Name]; known != nil {
			for _, g := range known.groups {
				if r := g.bindingRecord; forget(r) {
					changes[r.Group.ARN] = nil
				} else {
					r.Retired = r.Retired || r.Provisioned && !r.Unbound
					r.Unbound, r.NodeLabels = true, ""
					changes[r.Group.ARN] = &r
				}
			}
		}
		for _, b := range svc.Bindings {
			g := cmp.Or(reg.groups[b.Group.ARN], fresh[b.Group.ARN])
			if g == nil {
				return nil, fmt.Errorf("target group %s was unbound meanwhile", b.Group.Name())
			}
			if err := g.conflict(svc.Name); err != nil {
				return nil, err
			}
			r := g.rebound(svc, b)
			if g.service == nil && b.HoldsPods() {
				// The controller that filled the group may have written until now, as a last leader may have.
				if r.Inheriting, r.Prefilled = b.Inherits, b.Inherits && len(g.view.have) > 0; b.Inherits {
					g.view.takeover = settle.Now()
				}
			}
			if !r.Valid(recordKey(b.Group.ARN)) {
				return nil, fmt.Errorf("binding of %q: it needs a target group's ARN, a type, a family and, for nodes, a node port", b.Group.ARN)
			}
			changes[b.Group.ARN] = &r
		}
		return changes, nil
	}, func() {
		if known := reg.services[svc.Name]; known != nil && known.awaitsBind {
			known.awaitsBind = false
			known.replan()
		}
	})
	if err == nil && svc.Prepare != nil {
		svc.Prepare(ctx)
	}
	return err
}

// conflict returns a [*ConflictError] if g belongs to another Service than claimant.
func (g *group) conflict(claimant types.NamespacedName) error {
	if g.service == nil || g.service.name == claimant {
		return nil
	}
	return &ConflictError{Group: g.Group, Owner: g.service.name, Unbinding: g.Unbound}
}

// readNewGroups reads, all at once, the groups of svc that have no record yet. A record must say
// whether its group held our nodes before our first write.
func (reg *registry) readNewGroups(ctx context.Context, svc Service) (map[string]*group, error) {
	var wg sync.WaitGroup
	fresh, errs := map[string]*group{}, make([]error, len(svc.Bindings))
	reg.mu.Lock()
	for i, b := range svc.Bindings {
		if reg.groups[b.Group.ARN] == nil {
			g := reg.newGroup(b.Group.ARN)
			fresh[g.arn] = g
			wg.Go(func() { errs[i] = g.readBeforeBinding(ctx) })
		}
	}
	reg.mu.Unlock()
	wg.Wait()
	return fresh, cmp.Or(errs...)
}

// readBeforeBinding needs no lock for g, which no other goroutine knows yet.
func (g *group) readBeforeBinding(ctx context.Context) error {
	start := time.Now()
	targets, err := readTargets(ctx, g.cfg.ELB, g.arn)
	if err != nil {
		return fmt.Errorf("target group %s: %w", Group{ARN: g.arn}.Name(), err)
	}
	g.view.observe(targets, start)
	g.readDue, g.preparing = g.firstResync(), true
	g.Prefilled = g.nodes.holdsOurNodes(g.view.have)
	return nil
}

// Bound returns a Service as it was last bound, without the groups that are being unbound. It
// reports false if the Service has no record.
func (s *Syncer) Bound(name types.NamespacedName) (Service, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bindings.bound(name)
}

func (reg *registry) bound(name types.NamespacedName) (Service, bool) {
	svc := reg.services[name]
	if svc == nil {
		return Service{Name: name}, false
	}
	bound := Service{Name: name, UID: svc.uid, Policy: svc.policy}
	for _, g := range svc.groups {
		if !g.Unbound {
			bound.Bindings = append(bound.Bindings, g.Binding)
		}
	}
	return bound, true
}

// Unbinding returns a Service's former bindings from which our targets have yet to be taken out.
func (s *Syncer) Unbinding(name types.NamespacedName) (bindings []Binding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if svc := s.bindings.services[name]; svc != nil {
		for _, g := range svc.groups {
			if g.Unbound && !g.Retired && !g.gone {
				bindings = append(bindings, g.Binding)
			}
		}
	}
	return bindings
}

// Services lists the Services that have records.
func (s *Syncer) Services() []types.NamespacedName {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Keys(s.bindings.services), func(a, b types.NamespacedName) int { return cmp.Compare(a.String(), b.String()) })
}

// Found returns what [Syncer.SetFound] last stored for a group.
func (s *Syncer) Found(arn string) map[string]string {
	r, _ := s.bindings.table.Get(recordKey(arn))
	return maps.Clone(r.Found)
}

// SetFound stores, in a bound group's record, the values that attributes had
// before the caller changed them.
func (s *Syncer) SetFound(ctx context.Context, arn string, attributes map[string]string) error {
	return s.bindings.changeRecord(ctx, arn, func(r *bindingRecord) { r.Found = maps.Clone(attributes) })
}
