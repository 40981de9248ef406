package lbsync

import (
	"maps"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
	nodeutil "k8s.io/component-helpers/node/util"

	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// nodeTracker owns the Nodes. It watches them, has EC2 confirm the instance and
// addresses that each one claims, stores the result in the ledger, and keeps the
// index from which the groups plan.
type nodeTracker struct {
	*common
	groups                  boundGroups
	ledger                  *records.Table[entry]
	wakeLedger, wakeConfirm wake.Signal

	byName    map[string]*node
	instances map[string]*ec2Instance // by instance ID
	index     nodeIndex
	// dirty holds the Nodes for which the index or the ledger may be out of date.
	// Any code that changes what a member or an entry is made from must add the Node's name.
	dirty map[string]bool
	// unconfirmed holds the Nodes whose claim EC2 may not have confirmed in full.
	unconfirmed map[string]bool
	// staleAt is when to check next whether any instance is due to be described again.
	staleAt time.Time
	// unpruned holds the IDs that the ledger keeps only because a group may still have them as targets.
	unpruned []string
	// ec2Err and ledgerErr are set while a failure outlasts a retry.
	ec2Err, ledgerErr error
}

// boundGroups is all that the nodeTracker knows of the target groups. It calls these with mu held.
type boundGroups interface {
	// membersChanged says that these Nodes have changed. With all, every group must plan again.
	membersChanged(nodes []string, all bool)
	// labelsChanged says that a Node's labels have changed.
	labelsChanged(before, after labels.Set)
	// mayHold reports whether any group may still have t's ID as a target of ours.
	mayHold(t Target) bool
}

func newNodeTracker(c *common, ledger *records.Table[entry]) *nodeTracker {
	nt := &nodeTracker{
		common: c, ledger: ledger, wakeLedger: wake.NewSignal(), wakeConfirm: wake.NewSignal(),
		byName: map[string]*node{}, instances: map[string]*ec2Instance{}, index: newNodeIndex(),
		dirty: map[string]bool{}, unconfirmed: map[string]bool{},
	}
	for name := range ledger.All() {
		nt.dirty[name] = true // Its Node may have been deleted while there was no leader.
	}
	return nt
}

func (nt *nodeTracker) watchNodes() (cache.ResourceEventHandlerRegistration, error) {
	return nt.cfg.Nodes.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    nt.setNode,
		UpdateFunc: func(_, obj any) { nt.setNode(obj) },
		DeleteFunc: func(obj any) {
			if name, err := cache.DeletionHandlingObjectToName(obj); err == nil {
				nt.mu.Lock()
				defer nt.mu.Unlock()
				delete(nt.byName, name.Name)
				delete(nt.unconfirmed, name.Name)
				nt.dirty[name.Name], nt.staleAt = true, time.Now()
				nt.wakeLedger.Kick()
			}
		},
	})
}

// setNode takes in a new or changed Node. It wakes nothing for a change that cannot alter
// membership, such as a heartbeat.
func (nt *nodeTracker) setNode(obj any) {
	object, ok := obj.(*v1.Node)
	if !ok {
		return
	}
	_, condition := nodeutil.GetNodeCondition(&object.Status, v1.NodeReady)
	claim, leaving, ready := claimOf(object), leavingReason(object), condition != nil && condition.Status == v1.ConditionTrue

	nt.mu.Lock()
	defer nt.mu.Unlock()
	n := nt.byName[object.Name]
	fresh := n == nil || n.uid != object.UID
	if fresh {
		n = &node{uid: object.UID}
		nt.byName[object.Name] = n
	}
	recorded, _ := nt.ledger.Get(object.Name)
	restarted := ready && !n.ready && nt.instances[recorded.Instance].stopped()
	newClaim := fresh || claim != n.claim || restarted
	if newClaim {
		n.claimedAt, n.retry, nt.unconfirmed[object.Name] = time.Now(), wake.Backoff{}, true
	}
	if newClaim || leaving != n.leaving || ready != n.ready {
		nt.dirty[object.Name] = true
	}
	if newClaim || leaving != n.leaving || ready && !n.wasReady && !recorded.Ready {
		nt.wakeLedger.Kick()
	}
	before := n.labels
	n.claim, n.leaving, n.labels = claim, leaving, object.Labels
	n.ready, n.wasReady = ready, n.wasReady || ready
	if !fresh && !maps.Equal(before, n.labels) {
		nt.groups.labelsChanged(before, n.labels)
	}
}

// holdsOurNodes reports whether any of the targets is one of the cluster's Nodes, on any port. It
// goes by what the Nodes claim, since EC2 may not have confirmed them yet.
func (nt *nodeTracker) holdsOurNodes(have map[Target]holding) bool {
	if len(have) == 0 {
		return false
	}
	ids := map[Target]bool{}
	for t := range have {
		ids[t.onPort(0)] = true
	}
	nt.mu.Lock()
	defer nt.mu.Unlock()
	for _, n := range nt.byName {
		c := n.claim
		if ids[Target{Instance: c.provided}] || ids[Target{Instance: c.annotated}] || ids[Target{Addr: c.addrs.v4}] || ids[Target{Addr: c.addrs.v6}] {
			return true
		}
	}
	return false
}
