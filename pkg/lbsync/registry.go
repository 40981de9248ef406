package lbsync

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// changeRecords stores the records, by ARN, that plan returns, and only then
// lets the groups follow them. It calls plan and then under the lock.
func (s *Syncer) changeRecords(ctx context.Context, fresh map[string]*group, plan func() (map[string]*bindingRecord, error), then func()) error {
	if err := s.recordTurn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.recordTurn.Release(1)
	s.mu.Lock()
	changes, err := plan()
	s.mu.Unlock()
	if err != nil {
		return err
	}
	if err := s.storeBindings(ctx, changes); err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	touched := map[*service]bool{}
	for arn, r := range changes {
		g := cmp.Or(s.groups[arn], fresh[arn])
		if r == nil {
			s.removeGroup(g)
		} else {
			s.setGroup(g, *r)
		}
		touched[g.service] = true
	}
	then()
	for svc := range touched {
		if len(svc.groups) == 0 {
			delete(s.services, svc.name)
		}
		s.refreshStatus(svc)
	}
	return nil
}

// storeBindings holds a Service to its share of the room only when it asks for
// more. It can always follow a node port, and always leave.
func (s *Syncer) storeBindings(ctx context.Context, byARN map[string]*bindingRecord) error {
	changes, write := make(map[string]*bindingRecord, len(byARN)), s.bindings.Amend
	for arn, r := range byARN {
		changes[recordKey(arn)] = r
		before, stored := s.bindings.Get(recordKey(arn))
		if r != nil && (!stored || len(r.NodeLabels) > len(before.NodeLabels) || len(r.Found) > len(before.Found)) {
			write = s.bindings.Write
		}
	}
	err := write(ctx, changes)
	if !records.IsFull(err) {
		return err
	}
	// Unbound may live in memory alone. The stored record still explains the
	// targets, and the next leader's caller will unbind the group again.
	maps.DeleteFunc(changes, func(_ string, r *bindingRecord) bool { return r != nil && r.Unbound })
	return write(ctx, changes)
}

// setGroup makes g follow r.
func (s *Syncer) setGroup(g *group, r bindingRecord) {
	svc := s.services[r.serviceName()]
	if svc == nil {
		svc = &service{name: r.serviceName()}
		s.services[svc.name] = svc
		s.refreshPods(svc)
	}
	old := g.bindingRecord
	changed := g.service == nil || old.Binding != r.Binding || old.Unbound != r.Unbound ||
		old.Local != r.Local || old.EndpointsOnly != r.EndpointsOnly || old.NodeLabels != r.NodeLabels
	g.bindingRecord = r
	if !r.Unbound || svc.uid == "" {
		svc.uid = r.UID
	}
	if g.service == nil {
		g.service, s.groups[r.Group.ARN] = svc, g
		svc.groups = append(svc.groups, g)
		slices.SortFunc(svc.groups, func(a, b *group) int { return cmp.Compare(a.Group.ARN, b.Group.ARN) })
		s.wakeStart.Kick()
	}
	if changed {
		if !r.Unbound {
			svc.policy = r.policy()
		}
		g.inStep, g.planned = false, false
		s.join(g)
		s.replanService(svc)
	}
}

func (s *Syncer) removeGroup(g *group) {
	g.service.groups = slices.DeleteFunc(g.service.groups, func(o *group) bool { return o == g })
	delete(s.groups, g.Group.ARN)
	s.leave(g)
	if g.stop != nil {
		g.stop()
	}
	s.mayPrune()
}

// restoreBindings takes over the records of an earlier leader.
func (s *Syncer) restoreBindings() {
	now := time.Now()
	for _, r := range s.bindings.All() {
		g := newGroup(r)
		g.view.trustFrom, g.readDue = now.Add(settle.Window), now
		s.setGroup(g, r)
		g.service.dormant = true
		if r.EndpointsOnly {
			g.service.blindUntil = now.Add(linger)
		}
	}
}

func (s *Syncer) changeRecord(ctx context.Context, arn string, change func(*bindingRecord)) error {
	return s.changeRecords(ctx, nil, func() (map[string]*bindingRecord, error) {
		g := s.groups[arn]
		if g == nil {
			return nil, errors.New("target group " + arn + " is not bound")
		}
		r := g.bindingRecord
		change(&r)
		return map[string]*bindingRecord{arn: &r}, nil
	}, func() {})
}
