package lbsync

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// Departure is a Node whose instance may be about to end.
type Departure struct {
	Node *v1.Node
	// Instance is the one that EC2 has confirmed.
	Instance string
	// Targets holds, by a group's ARN, those of ours that the Node can have there. It need not have them.
	Targets map[string][]Target
}

// Departures returns, in no order, the Nodes that are draining, tainted for removal or being deleted.
// A Node that is only excluded by its label, as a control plane is, is not among them.
func (s *Syncer) Departures() (departures []Departure) {
	for _, obj := range s.cfg.Nodes.GetStore().List() {
		n, ok := obj.(*v1.Node)
		if !ok || slices.Contains([]Reason{"", Excluded}, leavingReason(n)) && n.Annotations[keys.Draining] == "" {
			continue
		}
		if instance, confirmed := s.Confirmed(n.Name); confirmed {
			departures = append(departures, Departure{n, instance, s.targetsOf(n.Name)})
		}
	}
	return departures
}

func (s *Syncer) targetsOf(node string) map[string][]Target {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, _ := s.nodes.ledger.Get(node)
	ids, targets := e.targets(), map[string][]Target{}
	for arn, g := range s.bindings.groups {
		for _, id := range ids {
			if g.Retired || !g.Group.takes(id) {
				continue
			}
			for _, port := range g.ownPorts() {
				targets[arn] = append(targets[arn], id.onPort(port))
			}
		}
	}
	return targets
}
