package lbsync

import (
	"fmt"
	"slices"
)

// fleet joins the Nodes with the ledger as it is stored, so that no target is
// registered before its record is written. It is kept up a Node at a time, so
// the work of a change does not grow with the cluster.
type fleet struct {
	// filled is true once every Node has been taken in.
	filled  bool
	byName  map[string]*member
	entries map[string]entry // by Node name; some outlive their Node
	// explained lists, for each ID in the ledger, the entries that hold it. Its keys have port 0.
	explained map[Target][]string
	// awaited holds the Nodes for which EC2 or the ledger has yet to answer.
	awaited map[string]bool
	// err is why that takes long.
	err error
	// placements counts the Nodes by what [Config.OnInstances] is about; placed holds each one's.
	placements map[string]int
	placed     map[string]string
}

func newFleet() fleet {
	return fleet{
		byName: map[string]*member{}, entries: map[string]entry{}, explained: map[Target][]string{},
		awaited: map[string]bool{}, placements: map[string]int{}, placed: map[string]string{},
	}
}

func (f *fleet) waiting() bool { return len(f.awaited) > 0 }

// explains reports whether the ledger holds t's ID.
func (f *fleet) explains(t Target) bool { return len(f.explained[t.withoutPort()]) > 0 }

// claimants returns the Nodes that have t's ID now.
func (f *fleet) claimants(t Target) (claimants []*member) {
	for _, name := range f.explained[t.withoutPort()] {
		if m := f.byName[name]; m != nil && m.out != Terminated && m.has(t) {
			claimants = append(claimants, m)
		}
	}
	return claimants
}

// setEntry takes in a Node's entry, which is the zero value if it has none.
func (f *fleet) setEntry(name string, e entry) {
	before := f.entries[name]
	if before.equal(e) {
		return
	}
	for _, t := range before.targets() {
		if f.explained[t] = slices.DeleteFunc(f.explained[t], func(other string) bool { return other == name }); len(f.explained[t]) == 0 {
			delete(f.explained, t)
		}
	}
	for _, t := range e.targets() {
		f.explained[t] = append(f.explained[t], name)
	}
	put(f.entries, name, e, e.Instance != "")
}

// setMember takes in a Node, or with nil its deletion, and reports whether that is a change.
func (f *fleet) setMember(name string, m *member) (changed bool) {
	before := f.byName[name]
	if before == m || before != nil && m != nil && *before == *m {
		return false
	}
	put(f.byName, name, m, m != nil)
	return true
}

// place notes a Node's placement, or with "" that it has none. It reports
// whether that is the first of its kind, or takes away the last of another.
func (f *fleet) place(name, placement string) (changed bool) {
	before := f.placed[name]
	if before == placement {
		return false
	}
	count := func(placement string, by int) {
		if n := f.placements[placement]; placement != "" {
			put(f.placements, placement, n+by, n+by > 0)
			changed = changed || n == 0 || n+by == 0
		}
	}
	count(before, -1)
	count(placement, 1)
	put(f.placed, name, placement, placement != "")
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

// refreshFleet takes in the unsettled Nodes, and has the groups that this bears on planned again.
func (s *Syncer) refreshFleet() {
	f := &s.fleet
	first, wasWaiting, wasFailing := !f.filled, f.waiting(), f.err != nil
	var changed []string
	moved := first
	for name := range s.unsettled {
		e, _ := s.ledger.Get(name)
		f.setEntry(name, e)
		var m *member
		if n := s.nodes[name]; n != nil {
			m = s.memberOf(name, n, e)
		}
		if f.setMember(name, m) {
			changed = append(changed, name)
		}
		moved = f.place(name, s.placementOf(m)) || moved
		put(f.awaited, name, true, s.awaits(m))
	}
	if f.filled, f.err = true, s.ledgerErr; f.err == nil && f.waiting() {
		f.err = s.ec2Err
	}
	if all := first || (f.err != nil) != wasFailing; all || len(changed) > 0 || f.waiting() != wasWaiting {
		for _, g := range s.groups {
			if all || !g.indifferentTo(changed) {
				g.replan()
				s.promote(g)
			}
		}
	}
	// With no instance, the list is complete only if none is awaited.
	if moved = moved || len(f.placements) == 0 && f.waiting() != wasWaiting; moved && s.cfg.OnInstances != nil {
		s.cfg.OnInstances()
	}
}

// awaits reports whether EC2 or the ledger has yet to answer for m.
func (s *Syncer) awaits(m *member) bool {
	if m == nil || m.out != Unconfirmed {
		return false
	}
	id, _, _ := s.confirmed(m.node.claim)
	return id != "" || !s.asked(m.node)
}

// placementOf sums up the zone and security groups that m has in [Syncer.Instances].
func (s *Syncer) placementOf(m *member) string {
	if m == nil {
		return ""
	}
	switch in, asked := s.instanceOf(m); {
	case !asked:
		return "unknown"
	case in.ID == "":
		return ""
	default:
		return fmt.Sprint(in.Zone, in.SecurityGroups)
	}
}
