package lbsync

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
)

// State sums up a Service's groups. Its values are the reasons of the
// TargetsSynced condition.
type State string

// The states, from best to worst.
const (
	// Unbound: the Service has no record.
	Unbound State = ""
	Synced  State = "Synced"
	// StrayTargets: every group is in step, but one also holds targets that look
	// left over, and that the records do not allow the Syncer to remove.
	StrayTargets State = "StrayTargets"
	// OverQuota: every group serves, with a subset of the members.
	OverQuota State = "OverQuota"
	// Pending: a new or changed binding has yet to be carried out.
	Pending   State = "Pending"
	NoMembers State = "NoMembers"
	// TargetPortMissing: the pods lack the target port, so their targets stay as they were.
	TargetPortMissing State = "TargetPortMissing"
	// PodsUnreachable: a pod has an address that no load balancer can reach.
	PodsUnreachable State = "PodsUnreachable"
	TargetsRefused  State = "TargetsRefused"
	Failing         State = "SyncFailed"
	GroupGone       State = "TargetGroupGone"
)

var worstLast = []State{Unbound, Synced, StrayTargets, OverQuota, Pending, NoMembers, TargetPortMissing, PodsUnreachable, TargetsRefused, Failing, GroupGone}

// Status is the state of a Service's groups. It stays the same while nodes come and go, so that a
// node change need not write to every Service.
type Status struct {
	State   State
	Message string
}

// Status returns the state of the Service's worst group.
func (s *Syncer) Status(name types.NamespacedName) Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	if svc := s.bindings.services[name]; svc != nil {
		// The caller may see a state that lasts only until the next plan, and must hear of its end.
		return svc.reportStatus()
	}
	return Status{}
}

func (svc *service) refreshStatus() {
	svc.refreshHealth()
	svc.reportStatus()
}

// reportStatus returns the status, and calls OnStatus if that has changed.
func (svc *service) reportStatus() Status {
	if status := svc.status(); status != svc.reported {
		if svc.reported = status; svc.cfg.OnStatus != nil {
			svc.cfg.OnStatus(svc.name)
		}
	}
	return svc.reported
}

func (svc *service) status() Status {
	var worst Status
	if svc.supply != nil && svc.supply.Err != nil {
		worst = Status{Failing, svc.supply.Err.Error()}
	}
	var names []string
	synced := "These target groups follow the nodes: "
	inUse := slices.ContainsFunc(svc.groups, func(g *group) bool { return !g.Retired })
	for _, g := range svc.groups {
		if g.Retired && inUse {
			continue
		}
		names = append(names, g.Group.Name())
		if g.Unmanaged {
			synced = "These target groups keep their attributes, and their targets are left to others: "
		} else if g.HoldsPods() {
			synced = "These target groups follow the pods: "
		}
		if status := g.status(); slices.Index(worstLast, status.State) > slices.Index(worstLast, worst.State) {
			worst = status
		}
	}
	if worst.State == Synced {
		const shown = 3 // keeps the message to one line
		worst.Message = synced + strings.Join(names[:min(shown, len(names))], ", ")
		if len(names) > shown {
			worst.Message += fmt.Sprintf(" and %d more", len(names)-shown)
		}
	}
	return worst
}

func (g *group) status() Status {
	status := func(state State, format string, args ...any) Status {
		return Status{State: state, Message: "target group " + g.Group.Name() + fmt.Sprintf(format, args...)}
	}
	if g.gone && !g.Unbound && g.reads.Lasting() != nil {
		return status(GroupGone, " no longer exists; make it again, or bind another")
	}
	cannot, recordsErr := "follow the nodes", g.nodes.index.err
	if g.Unmanaged {
		cannot, recordsErr = "be read", nil
	} else if g.HoldsPods() {
		cannot, recordsErr = "follow the pods", g.registry.claims.lastingErr(g.service.name)
	}
	if err := cmp.Or(g.writes[deregister].retry.Lasting(), g.writes[register].retry.Lasting(), g.reads.Lasting(), g.pruning.Lasting(), recordsErr); err != nil {
		return status(Failing, " cannot %s, and the agent keeps trying: %s", cannot, awsapi.Message(err))
	}
	for d, w := range g.writes {
		for _, t := range slices.SortedFunc(maps.Keys(w.refused), compareTargets) {
			if err := w.refused[t].Lasting(); err != nil {
				return status(TargetsRefused, ": AWS refuses to %s %s, and the other targets are in step: %s", direction(d), t, awsapi.Message(err))
			}
		}
	}
	switch p := g.plan; {
	case !g.inStep || g.Unbound:
		return status(Pending, " is being brought in step")
	case p.fault.State != "":
		return status(p.fault.State, "%s", p.fault.Message)
	case g.HoldsPods() && p.capped:
		return status(OverQuota, " holds a subset of the pods, since all of them would pass AWS's quota of targets. Have the quota raised, or set %s to %s", keys.TargetType, NodeIPs)
	case !g.HoldsNodes() && (len(p.strays) == 0 || p.incomplete || g.Inheriting):
		return Status{State: Synced}
	case g.HoldsNodes() && p.members == 0 && p.wanted > 0:
		return status(NoMembers, " has no member, so the nodes that are registered stay, though they are leaving or not selected. %s", countLeftOut(p.leftOut))
	case g.HoldsNodes() && p.members == 0:
		return status(NoMembers, " has no member. %s", countLeftOut(p.leftOut))
	case p.capped:
		return status(OverQuota, " holds a subset of the nodes, since all of them would pass AWS's quota of targets. To choose them, set %s: endpoints or %starget-node-labels",
			keys.TargetNodes, keys.AWSPrefix)
	case len(p.strays) > 0 && !g.nodes.index.waiting(): // They may be those of a Node that EC2 has yet to confirm.
		return status(StrayTargets, " holds targets that the agent has no record of registering, %d in all, so they stay. "+
			"A restore of etcd can leave such targets. If nobody needs them, run: %s", len(p.strays), deregisterCommand(g.Group, p.strays))
	default:
		return Status{State: Synced}
	}
}

// deregisterCommand names only as many targets as a message has room for.
func deregisterCommand(g Group, targets []Target) string {
	const shown = 10
	words := []string{"aws elbv2 deregister-targets --target-group-arn", g.ARN, "--targets"}
	for _, t := range targets[:min(shown, len(targets))] {
		words = append(words, fmt.Sprintf("Id=%s,Port=%d", t.ID(), t.Port))
	}
	return strings.Join(words, " ")
}

func countLeftOut(leftOut map[Reason]int) string {
	if len(leftOut) == 0 {
		return "The cluster has no Node"
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(leftOut)) {
		parts = append(parts, fmt.Sprintf("%d %s", leftOut[reason], reason))
	}
	return "Nodes left out: " + strings.Join(parts, ", ")
}
