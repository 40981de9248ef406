package lbsync

import (
	"maps"
	"slices"
)

// NodeState says whether a Node can be a target of any Service.
type NodeState struct {
	Name     string
	Instance string
	// Out is empty for a member.
	Out Reason
	// Detail is what EC2 said, if Out is [Unconfirmed].
	Detail string
}

// Nodes returns the state of each Node, sorted by name.
func (s *Syncer) Nodes() []NodeState {
	s.mu.Lock()
	defer s.mu.Unlock()
	var states []NodeState
	for _, name := range slices.Sorted(maps.Keys(s.nodes.index.byName)) {
		m := s.nodes.index.byName[name]
		state := NodeState{Name: name, Instance: m.instance, Out: m.out}
		if m.out == Unconfirmed && m.node.retry.Err != nil {
			state.Detail = m.node.retry.Err.Error()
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
	e, recorded := s.nodes.ledger.Get(node)
	n := s.nodes.byName[node]
	if !recorded || n == nil {
		return "", false
	}
	// If a new instance has taken over an old Node, the providerID is out of date and the annotation
	// is not.
	claimed := n.claim.instances()
	return e.Instance, len(claimed) > 0 && claimed[len(claimed)-1] == e.Instance
}

// Instances returns the confirmed instances of the Nodes, by Node name. The
// list is complete once EC2 has been asked about each of them.
func (s *Syncer) Instances() (instances []Instance, complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	complete = s.nodes.index.filled
	for _, name := range slices.Sorted(maps.Keys(s.nodes.index.byName)) {
		in, asked := s.nodes.instanceOf(s.nodes.index.byName[name])
		if complete = complete && asked; in.ID != "" {
			instances = append(instances, in)
		}
	}
	return instances, complete && (len(instances) > 0 || !s.nodes.index.waiting())
}
