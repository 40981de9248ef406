package lbsync

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/records"
)

// keepLedger carries each change of a Node through the ledger to the groups.
func (s *Syncer) keepLedger(ctx context.Context) {
	var retry backoff
	for next := time.Now(); s.wakeLedger.Wait(ctx, next); next = retry.due {
		s.wakeConfirm.Kick()
		changes := s.review()
		if len(changes) == 0 && retry.err == nil {
			continue
		}
		err := s.storeEntries(ctx, changes)
		if err == nil {
			retry = backoff{}
		} else if ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not write the ledger of nodes")
			retry.fail(err, s.retryGap())
		}
		s.mu.Lock()
		s.ledgerErr = retry.lasting()
		if s.refreshFleet(); err == nil {
			s.mayPrune()
		}
		s.mu.Unlock()
	}
}

// storeEntries writes as much as there is room for. New Nodes that do not fit
// must hold up neither the pruning that makes room, nor the Nodes that are recorded.
func (s *Syncer) storeEntries(ctx context.Context, changes map[string]*entry) error {
	err := s.ledger.Write(ctx, changes)
	if !records.IsFull(err) {
		return err
	}
	pruned, amended := map[string]*entry{}, map[string]*entry{}
	for name, e := range changes {
		if _, recorded := s.ledger.Get(name); e == nil {
			pruned[name] = nil
		} else if recorded {
			amended[name] = e
		}
	}
	return cmp.Or(s.ledger.Amend(ctx, pruned), s.ledger.Amend(ctx, amended), s.ledger.Write(ctx, changes))
}

// review brings the fleet up to date, so that a departure need not wait for the
// ledger, and returns the entries to write, with nil for those to prune.
func (s *Syncer) review() map[string]*entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refreshFleet()
	changes := map[string]*entry{}
	s.unpruned = nil
	for name := range s.unsettled {
		before, recorded := s.ledger.Get(name)
		after, waiting := s.nextEntry(name, before)
		switch s.unpruned = append(s.unpruned, waiting...); {
		case after == nil && recorded, after != nil && !after.equal(before):
			changes[name] = after
		case len(waiting) == 0:
			delete(s.unsettled, name)
		}
	}
	return changes
}

// nextEntry returns a Node's entry, or nil for none, and the IDs in it that wait for a group to let go.
func (s *Syncer) nextEntry(name string, before entry) (after *entry, waiting []string) {
	if n := s.nodes[name]; n != nil {
		e := s.entryFor(name, n, before)
		e.Former = slices.DeleteFunc(slices.Clone(e.Former), func(id string) bool { return slices.Contains(before.Former, id) && s.released(id) })
		return &e, e.Former
	}
	ids := slices.Concat(before.current(), before.Former)
	if held := slices.IndexFunc(ids, func(id string) bool { return id != "" && !s.released(id) }); held >= 0 {
		return &before, ids[held : held+1]
	}
	return nil, nil
}

// mayPrune wakes the ledger once every group has let go of an ID that it waits to forget.
func (s *Syncer) mayPrune() {
	if slices.ContainsFunc(s.unpruned, s.released) {
		s.wakeLedger.Kick()
	}
}

// entryFor keeps the recorded identity until EC2 confirms another.
func (s *Syncer) entryFor(name string, n *node, e entry) entry {
	id, addrs, err := s.confirmed(n.claim)
	switch {
	case id == e.Instance && e.Terminated: // a stale read
	case id != "":
		if id != e.Instance {
			// The Ready of the last instance says nothing of this one.
			e.Ready, n.wasReady = false, n.ready || e.Instance == "" && n.wasReady
		}
		if !n.claim.published && !s.asked(n) && addrs != n.claim.addrs && id == e.Instance {
			addrs = pairOf(e.Addrs) // these facts are older than the claim
		}
		e = e.become(id, addrs.list())
		e.Zone, e.IPv6Only, e.Terminated = s.facts[id].zone, s.facts[id].ipv6Only(), false
	case s.facts[e.Instance].terminated():
		e = e.become(e.Instance, nil) // its addresses can go to another machine
		e.Terminated = true
	}
	// Nor does the Ready of a successor that EC2 has yet to confirm say anything of the last.
	e.Ready = e.Instance != "" && (e.Ready || n.wasReady && slices.Contains(n.claim.instances(), e.Instance))

	switch {
	case id != "" && len(n.claim.instances()) > 1:
		s.warnNode(name, n, "InstanceMismatch", fmt.Sprintf(
			"spec.providerID names %s but the annotation %s names %s; %s counts, since EC2 confirms it. Delete the Node so that its kubelet registers it anew",
			n.claim.provided, keys.InstanceID, n.claim.annotated, id))
	case err != nil && n.retry.lasting() != nil && !e.answers(n.claim):
		s.warnNode(name, n, "InstanceNotConfirmed", fmt.Sprintf(
			"%s, so the Node's claim is not used for target groups; check its providerID, its annotations and the instance's cluster tag",
			strings.ReplaceAll(err.Error(), "\n", " and ")))
	}
	return e
}

func (s *Syncer) warnNode(name string, n *node, reason, message string) {
	if n.warned != message && s.cfg.Events != nil {
		s.cfg.Events.Event(&v1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: name, UID: n.uid}, v1.EventTypeWarning, reason, message)
	}
	n.warned = message
}

// released reports whether the ledger may forget one of a Node's IDs: either
// another Node has it now, or every group that still exists has let go of it.
func (s *Syncer) released(id string) bool {
	t := targetOf(id, 0)
	if len(s.fleet.claimants(t)) > 0 {
		return true
	}
	for _, g := range s.groups {
		if g.surelyGone || !g.takes(t) {
			continue
		}
		for _, t.Port = range g.ownPorts() {
			if !g.view.surelyLacks(t) {
				return false
			}
		}
	}
	return true
}
