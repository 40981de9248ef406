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
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// keepLedger writes each change of a Node to the ledger, and then passes it on to the groups.
func (nt *nodeTracker) keepLedger(ctx context.Context) {
	var retry wake.Backoff
	for next := time.Now(); nt.wakeLedger.Wait(ctx, next); next = retry.Due {
		nt.wakeConfirm.Kick()
		changes := nt.review()
		if len(changes) == 0 && retry.Err == nil {
			continue
		}
		err := nt.storeEntries(ctx, changes)
		if err == nil {
			retry = wake.Backoff{}
		} else if ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not write the ledger of nodes")
			retry.Fail(err, nt.retryGap())
		}
		nt.mu.Lock()
		nt.ledgerErr = retry.Lasting()
		if nt.refreshIndex(); err == nil {
			nt.wakeIfPrunable()
		}
		nt.mu.Unlock()
	}
}

// storeEntries writes changes to the ledger. If the ConfigMap is full, it writes the deletions and
// the changes to existing entries first, so that new Nodes that do not fit hold up neither.
func (nt *nodeTracker) storeEntries(ctx context.Context, changes map[string]*entry) error {
	err := nt.ledger.Write(ctx, changes)
	if !records.IsFull(err) {
		return err
	}
	pruned, amended := map[string]*entry{}, map[string]*entry{}
	for name, e := range changes {
		if _, recorded := nt.ledger.Get(name); e == nil {
			pruned[name] = nil
		} else if recorded {
			amended[name] = e
		}
	}
	return cmp.Or(nt.ledger.Amend(ctx, pruned), nt.ledger.Amend(ctx, amended), nt.ledger.Write(ctx, changes))
}

// review returns the entries to write, with nil for those to delete. It first brings the index up
// to date, so that a departing Node leaves its groups without waiting for that write.
func (nt *nodeTracker) review() map[string]*entry {
	nt.mu.Lock()
	defer nt.mu.Unlock()
	nt.refreshIndex()
	changes := map[string]*entry{}
	nt.unpruned = nil
	for name := range nt.dirty {
		before, recorded := nt.ledger.Get(name)
		after, waiting := nt.nextEntry(name, before)
		switch nt.unpruned = append(nt.unpruned, waiting...); {
		case after == nil && recorded, after != nil && !after.equal(before):
			changes[name] = after
		case len(waiting) == 0:
			delete(nt.dirty, name)
		}
	}
	return changes
}

// nextEntry returns the entry that a Node should have, or nil for none. It also returns IDs that
// stay in the entry only because a group may still hold them.
func (nt *nodeTracker) nextEntry(name string, before entry) (after *entry, waiting []string) {
	if n := nt.byName[name]; n != nil {
		e := nt.entryFor(name, n, before)
		e.Former = slices.DeleteFunc(slices.Clone(e.Former), func(id string) bool { return slices.Contains(before.Former, id) && nt.released(id) })
		return &e, e.Former
	}
	ids := slices.Concat(before.current(), before.Former)
	if held := slices.IndexFunc(ids, func(id string) bool { return id != "" && !nt.released(id) }); held >= 0 {
		return &before, ids[held : held+1]
	}
	return nil, nil
}

// wakeIfPrunable wakes the ledger if it can now forget an ID that a group was holding.
func (nt *nodeTracker) wakeIfPrunable() {
	if slices.ContainsFunc(nt.unpruned, nt.released) {
		nt.wakeLedger.Kick()
	}
}

// entryFor returns e, the Node's entry, brought up to date. The recorded instance and addresses
// stay until EC2 confirms others.
func (nt *nodeTracker) entryFor(name string, n *node, e entry) entry {
	id, addrs, err := nt.confirmed(n.claim)
	switch {
	case id == e.Instance && e.Terminated: // Termination is final, so the read was stale.
	case id != "":
		// The entry's Ready belongs to the last instance, so the new one must become Ready itself.
		if id != e.Instance {
			// The Ready of the last instance says nothing of this one.
			e.Ready, n.wasReady = false, n.ready || e.Instance == "" && n.wasReady
		}
		if !n.claim.published && !nt.asked(n) && addrs != n.claim.addrs && id == e.Instance {
			addrs = pairOf(e.Addrs) // EC2's answer is older than the claim.
		}
		e = e.become(id, addrs.list())
		e.Zone, e.IPv6Only, e.Terminated = nt.instances[id].zone, nt.instances[id].ipv6Only(), false
	case nt.instances[e.Instance].terminated():
		e = e.become(e.Instance, nil) // its addresses can go to another machine
		e.Terminated = true
	}
	// If the Node now claims another instance, its being Ready says nothing of the recorded one.
	e.Ready = e.Instance != "" && (e.Ready || n.wasReady && slices.Contains(n.claim.instances(), e.Instance))

	switch {
	case id != "" && len(n.claim.instances()) > 1:
		nt.warnNode(name, n, "InstanceMismatch", fmt.Sprintf(
			"spec.providerID names %s but the annotation %s names %s; %s counts, since EC2 confirms it. Delete the Node so that its kubelet registers it anew",
			n.claim.provided, keys.InstanceID, n.claim.annotated, id))
	case err != nil && n.retry.Lasting() != nil && !e.confirms(n.claim):
		nt.warnNode(name, n, "InstanceNotConfirmed", fmt.Sprintf(
			"%s, so the Node's claim is not used for target groups; check its providerID, its annotations and the instance's cluster tag",
			strings.ReplaceAll(err.Error(), "\n", " and ")))
	}
	return e
}

func (nt *nodeTracker) warnNode(name string, n *node, reason, message string) {
	if n.warned != message && nt.cfg.Events != nil {
		nt.cfg.Events.Event(&v1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: name, UID: n.uid}, v1.EventTypeWarning, reason, message)
	}
	n.warned = message
}

// released reports whether the ledger may forget one of a Node's IDs. It may if another Node has
// that ID now, or if no group can still hold it as a target.
func (nt *nodeTracker) released(id string) bool {
	t := targetOf(id, 0)
	return len(nt.index.claimants(t)) > 0 || !nt.groups.mayHold(t)
}
