package nodesg

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
)

// The peers know their node rules by these descriptions. Rules that the agent adds for an adopted
// load balancer get the CCM's too, so that it takes them up again after a hand-back.
const (
	clientRule = "kubernetes.io/rule/nlb/client="
	checkRule  = "kubernetes.io/rule/nlb/health="
	mtuRule    = "kubernetes.io/rule/nlb/mtu"
	lbcRule    = "elbv2.k8s.aws/targetGroupBinding=shared"
	// AdoptedRule marks a rule of ours that admits a security group which the LBC made.
	AdoptedRule = keys.Prefix + "rule=adopted"
)

// Inherited says how the nodes admit an adopted load balancer. It cannot have the shared
// group: either it has no security groups, or attaching one would be a change. One of Name and Source is set.
type Inherited struct {
	// Name is in the descriptions of rules that admit clients and health checks by their addresses.
	Name string `json:"name,omitempty"`
	// Ports are the node ports on which the LBC had such rules. It describes all its rules alike.
	Ports []int32 `json:"ports,omitempty"`

	// Source is the load balancer's security group that the LBC's rules admit, and Spare is another of its groups, if any.
	Source string `json:"source,omitempty"`
	Spare  string `json:"spare,omitempty"`
}

// Exists reports whether i is not zero.
func (i Inherited) Exists() bool { return i.Name+i.Source != "" }

// Needs is what an adopted load balancer must reach on the nodes.
type Needs struct {
	// Clients and Checks are for [Inherited.Name]: single ports, with their sources. Idle ones may stay, and are not added.
	Clients, Checks, Idle []securitygroup.Permission
	// Ports are for [Inherited.Source]: single ports. Ranges is what is opened for one that no rule admits.
	Ports, Ranges []securitygroup.Permission
	// Moving is true while a listener has yet to leave a group, whose ports must stay open meanwhile.
	Moving bool
}

// FindInherited returns how the nodes admit a peer's load balancer, and whether any rule does.
func (v View) FindInherited(maker keys.Peer, name string, groups []string, nodePorts []int32) (_ Inherited, hasRules bool) {
	if maker == keys.LBC && len(groups) > 0 {
		var found Inherited
		for _, g := range v.Groups.Sorted() {
			for _, r := range g.Rules {
				// The rules admit the frontend group only if the LBC was told to make no backend group.
				i, better := slices.Index(groups, r.Group), !found.Exists() || keys.IsLBCFrontend(v.tagsOf(found.Source))
				if i >= 0 && better && (r.Description == lbcRule || r.Description == AdoptedRule) {
					found = Inherited{Source: r.Group, Spare: v.spare(slices.Delete(slices.Clone(groups), i, i+1))}
				}
			}
		}
		return found, found.Exists()
	}
	i := Inherited{Name: name}
	if maker == keys.LBC {
		i.Ports = nodePorts
	}
	return i, len(v.groupsWith(i)) > 0
}

func (v View) tagsOf(group string) map[string]string {
	if g := v.Groups[group]; g != nil {
		return g.Tags
	}
	return nil
}

// spare returns the one of groups that only this load balancer has. A group of the user's may be on other things too.
func (v View) spare(groups []string) string {
	if i := slices.IndexFunc(groups, func(id string) bool { return keys.IsLBCFrontend(v.tagsOf(id)) }); i >= 0 {
		return groups[i]
	}
	return ""
}

// owns reports whether r admits by address, and is the load balancer's to remove.
func (i Inherited) owns(r securitygroup.Rule) bool {
	return i.Name != "" && (r.Description == clientRule+i.Name || r.Description == checkRule+i.Name ||
		r.Description == lbcRule && r.Group == "" && r.From == r.To && slices.Contains(i.Ports, r.From))
}

func (v View) groupsWith(i Inherited) (ids []string) {
	for _, g := range v.Groups.Sorted() {
		if slices.ContainsFunc(g.Rules, i.owns) {
			ids = append(ids, g.ID)
		}
	}
	return ids
}

// Admitted returns what the rules of i admit of clients, on any node.
func (v View) Admitted(i Inherited) (all []securitygroup.Permission) {
	for _, id := range v.groupsWith(i) {
		for _, r := range v.Groups[id].Rules {
			if i.owns(r) && !strings.HasPrefix(r.Description, checkRule) {
				all = append(all, r.Permission)
			}
		}
	}
	return all
}

// unusedAdopted is as [View.unused], for our rules that admit a group of the LBC's. No survey shows the ports of pods, so their rules stay.
func (v View) unusedAdopted(wanted []securitygroup.Permission) sets.Set[securitygroup.Permission] {
	unused := sets.New[securitygroup.Permission]()
	for _, g := range v.Groups {
		for _, r := range g.Rules {
			uses := func(lb LoadBalancer) bool { return lb.HasPods || overlapsAny(r.Permission, lb.Reaches) }
			if r.Description == AdoptedRule && !overlapsAny(r.Permission, wanted) && !slices.ContainsFunc(v.carriersOf(r.Group), uses) && r.Ours() {
				unused.Insert(r.Permission)
			}
		}
	}
	return unused
}

// Differences describes what [Manager.Admit] would admit anew, or no longer, on the groups that have rules of i.
func (v View) Differences(i Inherited, needs Needs) (differences []string) {
	for _, id := range v.groupsWith(i) {
		g := v.Groups[id]
		add, revoke := i.byAddress(g, needs, true)
		add = slices.DeleteFunc(add, func(r securitygroup.Rule) bool { return covered(g.Rules, r.Permission) })
		for _, r := range add {
			differences = append(differences, securitygroup.Resource(id)+" lacks "+r.String())
		}
		for _, r := range revoke {
			differences = append(differences, securitygroup.Resource(id)+" admits "+r.String())
		}
	}
	return differences
}

// Admit keeps the node rules of an adopted load balancer. It reports whether the run may go on.
func (m *Manager) Admit(ctx context.Context, run *reconcile.Run, owner string, i Inherited, needs Needs, nodes Nodes) bool {
	return m.inTurn(ctx, run, func() bool {
		if i.Source != "" {
			m.want(owner, needs.Ports)
		}
		groups, warnings := m.View().nodeGroups(nodes, i)
		run.Warn(warnings...)
		return run.Apply(ctx, &inheritedKind{rulesKind: rulesKind{manager: m, groups: groups}, Inherited: i, needs: needs})
	})
}

// WatchInherited is as [Manager.Watch], for the rules of [Manager.Admit].
func (m *Manager) WatchInherited(i Inherited, needs Needs, nodes Nodes) (lacksRule func() bool) {
	groups, _ := m.View().nodeGroups(nodes, i)
	return watch(func(p *reconcile.Plan) {
		(&inheritedKind{rulesKind: rulesKind{manager: m, view: m.View(), groups: groups}, Inherited: i, needs: needs}).Plan(p)
	})
}

// Withdraw removes the rules that only this load balancer needed, and the LBC's backend group once
// nothing has it. The load balancers with the ARNs in except do not count.
func (m *Manager) Withdraw(ctx context.Context, run *reconcile.Run, i Inherited, except []string) bool {
	return !i.Exists() || m.inTurn(ctx, run, func() bool {
		return run.Delete(ctx, &inheritedKind{rulesKind: rulesKind{manager: m}, Inherited: i, except: except})
	})
}
