package lbsync

import (
	"fmt"
	"slices"
)

// nodeIndex joins the Nodes with the ledger, for the groups to plan from. It holds only entries
// that have been stored, so that no target is registered before its record is written. It is
// updated a Node at a time, so the work of a change does not grow with the cluster.
type nodeIndex struct {
	// filled is true once every Node has been taken in.
	filled  bool
	byName  map[string]*member
	entries map[string]entry // by Node name; some outlive their Node
	// namesByID lists the Nodes whose entries hold an instance ID or address. Its keys have port 0.
	namesByID map[Target][]string
	// awaited holds the new Nodes that EC2 has not been asked about, or whose entry is not stored yet.
	awaited map[string]bool
	// err is the lasting failure, of EC2 or of the ledger, that keeps the index from being up to date.
	err error
	// A placement is a zone with a set of security groups. placed holds each Node's, and placements
	// counts the Nodes in each, so that [Config.OnInstances] is called only when one appears or
	// disappears.
	placements map[string]int
	placed     map[string]string
}

func newNodeIndex() nodeIndex {
	return nodeIndex{
		byName: map[string]*member{}, entries: map[string]entry{}, namesByID: map[Target][]string{},
		awaited: map[string]bool{}, placements: map[string]int{}, placed: map[string]string{},
	}
}

func (x *nodeIndex) waiting() bool { return len(x.awaited) > 0 }

// recorded reports whether the ledger holds t's ID.
func (x *nodeIndex) recorded(t Target) bool { return len(x.namesByID[t.onPort(0)]) > 0 }

// claimants returns the Nodes that have t's ID now.
func (x *nodeIndex) claimants(t Target) (claimants []*member) {
	for _, name := range x.namesByID[t.onPort(0)] {
		if m := x.byName[name]; m != nil && m.out != Terminated && m.has(t) {
			claimants = append(claimants, m)
		}
	}
	return claimants
}

// setEntry takes in a Node's entry, which is the zero value if it has none.
func (x *nodeIndex) setEntry(name string, e entry) {
	before := x.entries[name]
	if before.equal(e) {
		return
	}
	for _, t := range before.targets() {
		if x.namesByID[t] = slices.DeleteFunc(x.namesByID[t], func(other string) bool { return other == name }); len(x.namesByID[t]) == 0 {
			delete(x.namesByID, t)
		}
	}
	for _, t := range e.targets() {
		x.namesByID[t] = append(x.namesByID[t], name)
	}
	put(x.entries, name, e, e.Instance != "")
}

// setMember takes in a Node, or with nil its deletion, and reports whether that is a change.
func (x *nodeIndex) setMember(name string, m *member) (changed bool) {
	before := x.byName[name]
	if before == m || before != nil && m != nil && *before == *m {
		return false
	}
	put(x.byName, name, m, m != nil)
	return true
}

// place notes a Node's placement, or with "" that it has none. It reports whether a placement has
// gained its first Node or lost its last.
func (x *nodeIndex) place(name, placement string) (changed bool) {
	before := x.placed[name]
	if before == placement {
		return false
	}
	count := func(placement string, by int) {
		if n := x.placements[placement]; placement != "" {
			put(x.placements, placement, n+by, n+by > 0)
			changed = changed || n == 0 || n+by == 0
		}
	}
	count(before, -1)
	count(placement, 1)
	put(x.placed, name, placement, placement != "")
	return changed
}

// put sets a key, or deletes it unless keep is true.
func put[V any](m map[string]V, key string, value V, keep bool) {
	if keep {
		m[key] = value
	} else {
		delete(m, key)
	}
}

// refreshIndex updates the index for the dirty Nodes, and tells the groups what has changed.
func (nt *nodeTracker) refreshIndex() {
	x := &nt.index
	first, wasWaiting, wasFailing := !x.filled, x.waiting(), x.err != nil
	var changed []string
	moved := first
	for name := range nt.dirty {
		e, _ := nt.ledger.Get(name)
		x.setEntry(name, e)
		m := nt.memberOf(name, e)
		if x.setMember(name, m) {
			changed = append(changed, name)
		}
		moved = x.place(name, nt.placementOf(m)) || moved
		put(x.awaited, name, true, nt.awaits(m))
	}
	if x.filled, x.err = true, nt.ledgerErr; x.err == nil && x.waiting() {
		x.err = nt.ec2Err
	}
	if all := first || (x.err != nil) != wasFailing; all || len(changed) > 0 || x.waiting() != wasWaiting {
		nt.groups.membersChanged(changed, all)
	}
	// If there is no instance, [Syncer.Instances] is complete only while no Node is awaited, so that
	// is a change too.
	if moved = moved || len(x.placements) == 0 && x.waiting() != wasWaiting; moved && nt.cfg.OnInstances != nil {
		nt.cfg.OnInstances()
	}
}

// awaits reports whether m is unconfirmed only because EC2 has yet to be asked, or its entry has
// yet to be stored.
func (nt *nodeTracker) awaits(m *member) bool {
	if m == nil || m.out != Unconfirmed {
		return false
	}
	id, _, _ := nt.confirmed(m.node.claim)
	return id != "" || !nt.asked(m.node)
}

// placementOf sums up the zone and security groups that m has in [Syncer.Instances].
func (nt *nodeTracker) placementOf(m *member) string {
	if m == nil {
		return ""
	}
	switch in, asked := nt.instanceOf(m); {
	case !asked:
		return "unknown"
	case in.ID == "":
		return ""
	default:
		return fmt.Sprint(in.Zone, in.SecurityGroups)
	}
}

// instanceOf returns the zero value if m has no living instance that EC2 shows.
// It reports false if that is only because EC2 has yet to be asked.
func (nt *nodeTracker) instanceOf(m *member) (_ Instance, asked bool) {
	if m.instance == "" || m.out == Terminated {
		return Instance{}, true
	}
	seen := nt.instances[m.instance]
	if seen == nil || seen.state == "" {
		return Instance{}, seen != nil
	}
	in := Instance{ID: m.instance, Node: m.name, Zone: seen.zone, VPC: seen.vpc}
	for i, nic := range seen.interfaces {
		if i == 0 || slices.Contains(nic.addrs, m.addrs.v4) || slices.Contains(nic.addrs, m.addrs.v6) {
			in.SecurityGroups = append(in.SecurityGroups, nic.groups)
		}
	}
	return in, true
}
