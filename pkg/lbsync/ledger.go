package lbsync

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// entry is the ledger's record of a Node, under the Node's name. Its keys are
// short because 5,000 of them must fit one ConfigMap.
type entry struct {
	// Instance, Addrs and Zone are as EC2 confirmed them.
	Instance string       `json:"id"`
	Addrs    []netip.Addr `json:"ips,omitempty"`
	Zone     string       `json:"az,omitempty"`
	// IPv6Only is set if the primary ENI has no IPv4 address, whatever the Node's pair.
	IPv6Only bool `json:"v6only,omitempty"`
	// Ready is set once the Node has been Ready.
	Ready      bool `json:"ready,omitempty"`
	Terminated bool `json:"terminated,omitempty"`
	// Former holds the instances and addresses that the Node no longer has and a group may still hold.
	Former []string `json:"former,omitempty"`
}

// Valid implements records.Validator.
func (e entry) Valid(string) bool {
	return instanceID.MatchString(e.Instance) && !slices.Contains(e.Addrs, netip.Addr{})
}

// answers reports whether c holds nothing that e has not confirmed.
func (e entry) answers(c claim) bool {
	return slices.Equal(c.instances(), []string{e.Instance}) && (e.Terminated || pairOf(e.Addrs) == c.addrs)
}

// current returns the IDs under which the Node can be a target.
func (e entry) current() []string {
	ids := []string{e.Instance}
	for _, a := range e.Addrs {
		ids = append(ids, a.String())
	}
	return ids
}

// become gives e another identity, and keeps the one that it had as Former.
func (e entry) become(instance string, addrs []netip.Addr) entry {
	before := slices.Concat(e.Former, e.current())
	e.Instance, e.Addrs = instance, addrs
	e.Former = slices.DeleteFunc(before, func(id string) bool { return id == "" || slices.Contains(e.current(), id) })
	return e
}

// targetOf is the inverse of [Target.ID].
func targetOf(id string, port int32) Target {
	if a, err := netip.ParseAddr(id); err == nil {
		return Target{Addr: a.Unmap(), Port: port}
	}
	return Target{Instance: id, Port: port}
}

// keepLedger carries each change of a Node through the ledger to the groups.
func (s *Syncer) keepLedger(ctx context.Context) {
	var retry backoff
	for next := time.Now(); s.wakeLedger.Wait(ctx, next); next = retry.due {
		s.wakeConfirm.Kick()
		s.refreshFleet() // a departure need not wait for the write
		changed, err := s.writeLedger(ctx)
		if !changed && retry.err == nil {
			continue
		}
		if err == nil {
			retry = backoff{}
		} else if ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not write the ledger of nodes")
			retry.fail(err, s.settle)
		}
		s.mu.Lock()
		if s.ledgerErr = retry.lasting(); err == nil {
			s.mayPrune()
		}
		s.mu.Unlock()
		s.refreshFleet()
	}
}

func (s *Syncer) writeLedger(ctx context.Context) (changed bool, err error) {
	s.mu.Lock()
	changes := s.planLedger()
	s.mu.Unlock()
	return len(changes) > 0, s.ledger.Write(ctx, changes)
}

// mayPrune wakes the ledger once every group has let go of an ID that it waits
// to forget. Unlike the ledger's own pass, its work does not grow with the fleet.
func (s *Syncer) mayPrune() {
	if slices.ContainsFunc(s.unpruned, s.released) {
		s.wakeLedger.Kick()
	}
}

// planLedger returns the entries to write, and nil for those to prune.
func (s *Syncer) planLedger() map[string]*entry {
	changes, entries := map[string]*entry{}, s.ledger.All()
	s.unpruned = nil
	held := func(id string) bool {
		if s.released(id) {
			return false
		}
		s.unpruned = append(s.unpruned, id)
		return true
	}
	for name, n := range s.nodes {
		before := entries[name]
		after := s.entryFor(name, n, before)
		after.Former = slices.DeleteFunc(slices.Clone(after.Former), func(id string) bool {
			return slices.Contains(before.Former, id) && s.released(id)
		})
		s.unpruned = append(s.unpruned, after.Former...)
		if !after.equal(before) {
			changes[name] = &after
		}
	}
	for name, e := range entries {
		// The fleet must know that the Node went, or a group could be about to register it.
		gone := s.nodes[name] == nil && s.fleet.byName[name] == nil
		if gone && !slices.ContainsFunc(slices.Concat(e.current(), e.Former), held) {
			changes[name] = nil
		}
	}
	return changes
}

func (e entry) equal(o entry) bool {
	return e.Instance == o.Instance && e.Zone == o.Zone && e.IPv6Only == o.IPv6Only && e.Ready == o.Ready && e.Terminated == o.Terminated &&
		slices.Equal(e.Addrs, o.Addrs) && slices.Equal(e.Former, o.Former)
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
// another Node has it now, or every group has let go of it.
func (s *Syncer) released(id string) bool {
	t := targetOf(id, 0)
	if len(s.fleet.claimants[t]) > 0 {
		return true
	}
	for _, g := range s.groups {
		if !g.takes(t) {
			continue
		}
		for _, t.Port = range g.ports() {
			if !g.view.surelyLacks(t) {
				return false
			}
		}
	}
	return true
}
