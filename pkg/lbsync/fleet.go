package lbsync

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// member is a Node with its recorded identity. It is a member in the user's
// sense only if out is empty.
type member struct {
	name     string
	instance string
	addrs    pair
	zone     string
	ipv6Only bool
	out      Reason
	// leaving is true if out is one of the reasons for which a Node is leaving.
	leaving bool
	// stopped is true while AWS would refuse to register the instance.
	stopped bool
	// node gives the labels, which change without a new fleet.
	node *node
}

// target returns m as a target of g, if it can be one.
func (m *member) target(g Group, port int32) (Target, bool) {
	switch {
	case g.Type == Instances:
		return Target{Instance: m.instance, Port: port}, m.instance != "" && (g.Family == IPv6 || !m.ipv6Only)
	case g.Family == IPv6:
		return Target{Addr: m.addrs.v6, Port: port}, m.addrs.v6.IsValid()
	default:
		return Target{Addr: m.addrs.v4, Port: port}, m.addrs.v4.IsValid()
	}
}

// fleet joins the Nodes with the ledger as it is stored, so that no target is
// registered before its record is written.
type fleet struct {
	byName map[string]*member
	// claimants has a key, with port 0, for each ID that the ledger explains.
	// Its value lists the Nodes that have that ID now.
	claimants map[Target][]*member
	// waiting is true while EC2 or the ledger has yet to answer for a Node.
	waiting bool
	// err is why that takes long.
	err error
}

// refreshFleet has every group planned again if the fleet has changed.
func (s *Syncer) refreshFleet() {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries := s.ledger.All()
	f := fleet{byName: make(map[string]*member, len(s.nodes)), claimants: make(map[Target][]*member, 3*len(entries))}
	for name, n := range s.nodes {
		m := s.memberOf(name, n, entries[name])
		f.byName[name] = m
		if id, _, _ := s.confirmed(n.claim); m.out == Unconfirmed && (id != "" || !s.asked(n)) {
			f.waiting = true
		}
	}
	for name, e := range entries {
		m := f.byName[name]
		for i, id := range slices.Concat(e.current(), e.Former) {
			t := targetOf(id, 0)
			claimants := f.claimants[t]
			if m != nil && !e.Terminated && i <= len(e.Addrs) {
				claimants = append(claimants, m)
			}
			f.claimants[t] = claimants
		}
	}
	if f.err = s.ledgerErr; f.err == nil && f.waiting {
		f.err = s.ec2Err
	}
	same := s.fleet.byName != nil && f.waiting == s.fleet.waiting && (f.err == nil) == (s.fleet.err == nil) &&
		maps.EqualFunc(f.byName, s.fleet.byName, func(a, b *member) bool { return *a == *b })
	s.fleet = f
	if !same {
		for _, g := range s.groups {
			g.replan()
			s.promote(g)
		}
	}
	s.announceInstances()
}

func (s *Syncer) memberOf(name string, n *node, e entry) *member {
	m := &member{name: name, instance: e.Instance, addrs: pairOf(e.Addrs), zone: e.Zone, ipv6Only: e.IPv6Only, node: n}
	m.stopped = s.facts[e.Instance].stopped() && !n.ready
	switch {
	case e.Instance == "" && len(n.claim.instances()) == 0:
		m.out = NoInstance
	case e.Instance == "":
		m.out = Unconfirmed
	case e.Terminated:
		m.out = Terminated
	case n.leaving != "":
		m.out, m.leaving = n.leaving, true
	case !e.Ready:
		m.out = NeverReady
	}
	return m
}

// NodeState is a Node's standing with every Service.
type NodeState struct {
	Name     string
	Instance string
	// Out is empty for a member.
	Out Reason
	// Detail is what EC2 said, if Out is [Unconfirmed].
	Detail string
}

// Nodes returns the standing of each Node, by name.
func (s *Syncer) Nodes() []NodeState {
	s.mu.Lock()
	defer s.mu.Unlock()
	var states []NodeState
	for _, name := range slices.Sorted(maps.Keys(s.fleet.byName)) {
		m := s.fleet.byName[name]
		state := NodeState{Name: name, Instance: m.instance, Out: m.out}
		if m.out == Unconfirmed && m.node.retry.err != nil {
			state.Detail = m.node.retry.err.Error()
		}
		states = append(states, state)
	}
	return states
}

// Confirmed returns the instance that EC2 has once confirmed for a Node, if
// the Node claims no other. The answer outlasts the process.
func (s *Syncer) Confirmed(node string) (instanceID string, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, recorded := s.ledger.Get(node)
	n := s.nodes[node]
	if !recorded || n == nil {
		return "", false
	}
	// The annotation is the newer word, where a new instance took over an old Node.
	claimed := n.claim.instances()
	return e.Instance, len(claimed) > 0 && claimed[len(claimed)-1] == e.Instance
}

// Instances returns the confirmed instances of the Nodes, by Node name. The
// list is complete once EC2 has been asked about each of them.
func (s *Syncer) Instances() (instances []Instance, complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.instances()
}

func (s *Syncer) instances() (instances []Instance, complete bool) {
	complete = s.fleet.byName != nil
	for _, name := range slices.Sorted(maps.Keys(s.fleet.byName)) {
		m := s.fleet.byName[name]
		if m.instance == "" || m.out == Terminated {
			continue
		}
		f := s.facts[m.instance]
		if f == nil || f.state == "" {
			complete = complete && f != nil
			continue
		}
		in := Instance{ID: m.instance, Node: name, Zone: f.zone, VPC: f.vpc}
		for i, nic := range f.interfaces {
			if i == 0 || slices.Contains(nic.addrs, m.addrs.v4) || slices.Contains(nic.addrs, m.addrs.v6) {
				in.SecurityGroups = append(in.SecurityGroups, nic.groups)
			}
		}
		instances = append(instances, in)
	}
	return instances, complete && (len(instances) > 0 || !s.fleet.waiting)
}

func (s *Syncer) announceInstances() {
	if s.cfg.OnInstances == nil {
		return
	}
	instances, complete := s.instances()
	seen := map[string]bool{"": complete}
	for _, in := range instances {
		seen[in.Zone] = true
		for _, groups := range in.SecurityGroups {
			seen[strings.Join(groups, ",")] = true
		}
	}
	if footprint := fmt.Sprint(seen); footprint != s.footprint {
		s.footprint = footprint
		s.cfg.OnInstances()
	}
}
