package nodesg

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Nodes are the cluster's nodes.
type Nodes struct {
	Instances []lbsync.Instance
	// Complete is false while some are not known yet. No rule is removed then.
	Complete bool
	// PodPorts are those on which the cluster's load balancers have pods. They follow the pods, and no Service's sync.
	PodPorts []securitygroup.Permission
	// PodBalancers are the ARNs of those load balancers.
	PodBalancers []string
}

// Summary sums up all that load balancers depend on in n: the zones, and the sets
// of security groups. While it stays the same, no Service needs a sync.
func (n Nodes) Summary() string {
	seen := sets.New[string]()
	for _, in := range n.Instances {
		seen.Insert(in.Zone)
		for _, groups := range in.SecurityGroups {
			seen.Insert(strings.Join(groups, "+"))
		}
	}
	return strings.Join(sets.List(seen), " ")
}

// View is the latest survey, with the agent's writes that it may have missed.
type View struct {
	Groups securitygroup.Groups
	// Shared is nil if there is no shared group.
	Shared *securitygroup.Group

	cluster keys.Cluster
	began   time.Time
	// carriers are those of balancers that have the shared group.
	balancers, carriers []LoadBalancer
}

// View returns the security groups as they are believed to be.
func (m *Manager) View() View {
	m.mu.Lock()
	defer m.mu.Unlock()
	survey := m.cfg.Latest()
	v := View{Groups: maps.Clone(survey.Groups), cluster: m.cfg.Cluster, began: survey.Began}
	if g := v.Groups.Named(m.cfg.SharedName); g != nil && v.cluster.Owns(g.Tags, "") == keys.Ours {
		v.Shared = g
	}
	revoked := m.revoked.MissedBy(survey.Began)
	for label, g := range m.written.MissedBy(survey.Began) {
		switch {
		case label == m.cfg.SharedName:
			v.Shared = g
		case g == nil:
			delete(v.Groups, label)
		default:
			v.Groups[label] = withOthersRules(g, v.Groups[label], revoked)
		}
	}
	deleted := m.deleted.MissedBy(survey.Began)
	v.balancers = slices.DeleteFunc(slices.Clone(survey.LoadBalancers), func(lb LoadBalancer) bool { return deleted[lb.ARN] })
	if v.Shared != nil {
		v.carriers = v.carriersOf(v.Shared.ID)
	}
	return v
}

// withOthersRules returns a group as our writes left it, with the rules that a peer has added since, as surveyed shows them.
func withOthersRules(written, surveyed *securitygroup.Group, revoked map[groupRule]bool) *securitygroup.Group {
	if surveyed == nil {
		return written
	}
	g, known := new(*written), securitygroup.Permissions(written.Rules)
	g.Rules = append(slices.Clone(g.Rules), slices.DeleteFunc(slices.Clone(surveyed.Rules), func(r securitygroup.Rule) bool {
		return r.Ours() || known.Has(r.Permission) || revoked[groupRule{g.ID, r.Permission}]
	})...)
	return g
}

func (v View) carriersOf(group string) []LoadBalancer {
	return slices.DeleteFunc(slices.Clone(v.balancers), func(lb LoadBalancer) bool { return !slices.Contains(lb.SecurityGroups, group) })
}

// Knows reports whether v has all the security groups of nodes.
func (v View) Knows(nodes Nodes) bool {
	return !slices.ContainsFunc(nodes.Instances, func(n lbsync.Instance) bool {
		return slices.ContainsFunc(slices.Concat(n.SecurityGroups...), func(id string) bool { return v.Groups[id] == nil })
	})
}

// knowsPods reports whether nodes has the pods of every load balancer with the shared group. It lacks
// those of one that was released, which may then need any rule for a single port, on any interface.
func (v View) knowsPods(nodes Nodes) bool {
	return !slices.ContainsFunc(v.carriers, func(lb LoadBalancer) bool { return lb.HasPods && !slices.Contains(nodes.PodBalancers, lb.ARN) })
}

// fromShared returns the rules of g that admit the shared group, whoever made them.
func (v View) fromShared(g *securitygroup.Group) []securitygroup.Rule {
	return slices.DeleteFunc(slices.Clone(g.Rules), func(r securitygroup.Rule) bool { return v.Shared == nil || r.Group != v.Shared.ID })
}

// ourRules yields each node rule that the agent made, with the ID of its group.
func (v View) ourRules(yield func(string, securitygroup.Rule) bool) {
	for id, g := range v.Groups {
		for _, r := range v.fromShared(g) {
			if r.Ours() && !yield(id, r) {
				return
			}
		}
	}
}

func (v View) groupsWithRules() sets.Set[string] { return sets.KeySet(maps.Collect(v.ourRules)) }

// openPorts returns all that our rules admit on any node.
func (v View) openPorts() []securitygroup.Permission {
	var all []securitygroup.Permission
	for _, r := range v.ourRules {
		r.Group = "" // With its source, a port would not fold with the same port of a pod.
		all = append(all, r.Permission)
	}
	return Fold(all)
}

// unused returns what our rules admit that is not wanted, and that no load balancer with the shared group reaches.
func (v View) unused(wanted []securitygroup.Permission) sets.Set[securitygroup.Permission] {
	for _, lb := range v.carriers {
		wanted = append(wanted, lb.Reaches...)
	}
	unused := sets.New[securitygroup.Permission]()
	for _, r := range v.ourRules {
		if !overlapsAny(r.Permission, wanted) {
			unused.Insert(r.Permission)
		}
	}
	return unused
}

// nodeGroups returns, sorted, the IDs of the groups that take the rules. It warns of nodes that have no such group.
//
// Until a new leader knows the nodes, it goes by the groups that have rules already, for i or else for the
// shared group. Otherwise an edit could move a health check or the clients to a port that is not open yet.
func (v View) nodeGroups(nodes Nodes, i Inherited) (ids []string, warnings []report.Warning) {
	if !nodes.Complete && len(nodes.Instances) == 0 {
		return v.groupsOpenTo(i), nil
	}
	chosen, seen := sets.New[string](), sets.New[string]()
	for _, n := range nodes.Instances {
		for _, ids := range n.SecurityGroups {
			list := strings.Join(ids, ", ")
			if seen.Has(list) || len(ids) == 0 || n.VPC != "" && n.VPC != v.cluster.VPC {
				continue
			}
			seen.Insert(list)
			if id := v.choose(ids); id != "" {
				chosen.Insert(id)
				continue
			}
			warnings = append(warnings, report.Warn("NodeSecurityGroupUnknown",
				"node %s, like any other with the security groups %s, gets no rule that admits the NLB, since none of them is tagged for the cluster; run: aws ec2 create-tags --resources %s --tags Key=%s,Value=shared",
				n.Node, list, ids[0], keys.KubernetesClusterTagPrefix+v.cluster.Name))
		}
	}
	return sets.List(chosen), warnings
}

func (v View) groupsOpenTo(i Inherited) (ids []string) {
	if !i.Exists() {
		return sets.List(v.groupsWithRules())
	}
	admitsSource := func(r securitygroup.Rule) bool {
		return r.Description == AdoptedRule && slices.Contains([]string{i.Source, i.Spare}, r.Group)
	}
	for _, g := range v.Groups.Sorted() {
		if slices.ContainsFunc(g.Rules, i.owns) || slices.ContainsFunc(g.Rules, admitsSource) {
			ids = append(ids, g.ID)
		}
	}
	return ids
}

// choose returns the one of an interface's groups that takes the rules, or "". It
// prefers a group that is tagged for the cluster, and then one that has such rules already.
func (v View) choose(ids []string) string {
	if len(ids) == 1 {
		return ids[0]
	}
	var tagged, open []string
	for _, id := range slices.Sorted(slices.Values(ids)) {
		g := v.Groups[id]
		if g == nil {
			continue
		}
		isTagged, isOpen := slices.Contains(keys.TaggedClusters(g.Tags), v.cluster.Name), len(v.fromShared(g)) > 0
		switch {
		case isTagged && isOpen:
			return id
		case isTagged:
			tagged = append(tagged, id)
		case isOpen:
			open = append(open, id)
		}
	}
	return cmp.Or(append(tagged, open...)...)
}
