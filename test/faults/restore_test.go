package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// backup is a snapshot of etcd, and what the model knows to be in it.
type backup struct {
	objects virtual.Backup
	// horizon is the time before which the records in it have taken in every edit.
	horizon time.Time
	// nodePorts holds those of each Service in it, by port.
	nodePorts map[*service]map[int32]int32
	// recorded holds the bound groups whose record is sure to be in it.
	recorded map[string]*service
}

func (h *history) takeBackup() string {
	b := &backup{objects: h.BackUp(), nodePorts: map[*service]map[int32]int32{}, recorded: map[string]*service{}}
	_, b.horizon = h.stale.horizons(time.Now())
	for _, s := range h.liveServices() {
		b.nodePorts[s] = maps.Clone(s.ports)
		for _, l := range s.balancer.Listeners {
			if s.owner == nil && h.beliefsAt(s, time.Now()).opens(l.Port) && h.holdsOurs(l.TargetGroup) {
				b.recorded[l.TargetGroup] = s
			}
		}
	}
	h.backup = b
	return "etcd is backed up"
}

func (h *history) holdsOurs(group string) bool {
	return some(h.AWS.Targets(group), func(t awssim.Target) bool { return h.nodeOf(t) != nil })
}

// restoreBackup follows docs/operating.md: with the leader stopped, the present manifests are applied
// again. They name no node port, so a port gets the one that it had in the snapshot, or a new one.
func (h *history) restoreBackup() string {
	b := h.backup
	for resource, present := range h.BackUp() {
		if resource.Resource == "nodes" || resource.Resource == "endpointslices" { // kubelets and controllers bring these up to date
			b.objects[resource] = present
		}
	}
	h.Restore(b.objects)
	h.backup, h.freeNodePorts = nil, nil
	h.stale.holdUp(b.horizon)
	for _, n := range h.nodes {
		n.forgotten = !n.ready
		n.registered = n.registered && n.ready
	}
	told := []string{"etcd is restored"}
	for _, s := range h.services {
		former, inBackup := b.nodePorts[s]
		if s.waiting && b.recorded[s.groupsOf(httpPort)[0]] != s.owner {
			s.released = true // with no record of the owner, either might get the group
		}
		for _, l := range s.balancer.Listeners {
			if group := l.TargetGroup; s.kind != provisioned && s.opens(l.Port) {
				h.unrecorded[group] = b.recorded[group] != s || former[l.Port] != s.ports[l.Port]
			}
			if !h.attributesSetAt[l.TargetGroup].Before(b.horizon) {
				h.unrestorable[l.TargetGroup] = true
			}
		}
		for _, port := range s.portNumbers() {
			if former[port] != 0 {
				s.ports[port] = former[port]
			} else if !s.deleted {
				h.moveNodePort(s, port, h.nodePort(s))
			}
		}
		switch {
		case s.deleted && inBackup:
			h.DeleteService(s.name)
		case s.deleted:
			continue
		case inBackup:
			h.UpdateService(s.name, s.render)
		default:
			h.AddService(s.name, nil, s.render)
		}
		told = append(told, fmt.Sprint(s.name, " ", s.ports))
	}
	return strings.Join(told, "; ")
}

// removeStrays does what is left to the operator after a restore. The agent cannot
// tell its targets from another cluster's in a bound group that it has no full record of.
func (h *history) removeStrays() string {
	var removed []awssim.Target
	for _, group := range slices.Sorted(maps.Keys(h.unrecorded)) {
		strays := where(h.AWS.Targets(group), func(t awssim.Target) bool {
			n := h.nodeOf(t)
			return h.unrecorded[group] && n != nil && (n.gone || !some(h.services, func(s *service) bool {
				return s.opens(s.portOf(group)) && s.ports[s.portOf(group)] == t.Port
			}))
		})
		if len(strays) > 0 {
			h.AWS.Deregister(group, strays...)
			removed = append(removed, strays...)
		}
	}
	if len(removed) == 0 {
		return ""
	}
	return fmt.Sprint("the operator deregisters ", removed)
}
