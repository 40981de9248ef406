package nodesg

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
)

// rulesKind is the [reconcile.Kind] of the shared group and the node rules.
type rulesKind struct {
	manager *Manager
	view    View
	// ports are to be open on the groups with these IDs.
	groups []string
	ports  []securitygroup.Permission
	// makesShared has the shared group made even with no port to open, since a named one is known only from its pods.
	makesShared bool
	// unwanted, if set, picks those of our rules that are to go.
	unwanted func(group string, r securitygroup.Rule) bool
	// unusedAdopted goes with them, of the rules that admit a group of the LBC's.
	unusedAdopted sets.Set[securitygroup.Permission]
}

func (k *rulesKind) Observe(context.Context) error {
	k.view = k.manager.View()
	return nil
}

func (k *rulesKind) Plan(p *reconcile.Plan) {
	cfg := k.manager.cfg
	source := cfg.SharedName // stands for the ID until there is one
	if k.view.Shared != nil {
		source = k.view.Shared.ID
	} else if k.makesShared {
		p.Add(k.editor(source).Create(cfg.Cluster.VPC, "Marks the load balancers that may reach the node ports of a cluster", cfg.tags()))
	}
	for _, id := range k.groups {
		if g := k.view.Groups[id]; g != nil { // otherwise it went with its instances, or is too new to be listed
			k.planOpen(p, g, source)
		}
	}
	if k.unwanted != nil {
		k.planClose(p, k.unwanted)
	}
}

// planOpen may widen a rule but never narrows one, since it knows of one owner only.
func (k *rulesKind) planOpen(p *reconcile.Plan, g *securitygroup.Group, source string) {
	have := k.view.fromShared(g)
	var add []securitygroup.Permission
	var revoke []securitygroup.Rule
	for _, need := range k.ports {
		need.Group = source
		if !p.Differs(need.Setting(g.ID), "allowed", slices.ContainsFunc(have, func(r securitygroup.Rule) bool { return r.Spans(need) })) {
			continue
		}
		for _, r := range have {
			if r.Ours() && merges(r.Permission, need) {
				need, revoke = Fold([]securitygroup.Permission{need, r.Permission})[0], append(revoke, r)
			}
		}
		add = append(add, need)
	}
	if len(add) > 0 {
		p.Add(k.editRules(g, securitygroup.Rules(add), revoke))
	}
}

func (k *rulesKind) planClose(p *reconcile.Plan, unwanted func(string, securitygroup.Rule) bool) {
	for _, g := range k.view.Groups.Sorted() {
		revoke := slices.DeleteFunc(k.view.fromShared(g), func(r securitygroup.Rule) bool { return !r.Ours() || !unwanted(g.ID, r) })
		for _, r := range g.Rules {
			if r.Description == AdoptedRule && k.unusedAdopted.Has(r.Permission) {
				revoke = append(revoke, r)
			}
		}
		for _, r := range revoke {
			p.Dropping(r.Setting(g.ID))
		}
		if len(revoke) > 0 {
			p.Add(k.editRules(g, nil, revoke))
		}
	}
}

// PlanDelete removes the rules first, since EC2 keeps a group that a rule refers to.
func (k *rulesKind) PlanDelete(p *reconcile.Plan) {
	if shared := k.view.Shared; shared != nil {
		k.planClose(p, func(string, securitygroup.Rule) bool { return true })
		for i := range p.Steps {
			p.Steps[i].Essential = true
		}
		p.Add(k.editor(shared.Name).Delete(shared, k.view.Groups.Holders(shared)))
	}
}

func (k *rulesKind) editor(label string) securitygroup.Editor {
	m := k.manager
	return securitygroup.Editor{EC2: m.cfg.EC2, Label: label, Changed: func(g *securitygroup.Group) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.written.Put(label, g)
	}}
}

// editRules returns a step that also drops our copy of g if AWS shows it to be wrong.
func (k *rulesKind) editRules(g *securitygroup.Group, add, revoke []securitygroup.Rule) reconcile.Step {
	m := k.manager
	step := k.editor(g.ID).EditRules(*g, add, revoke, m.cfg.tags())
	edit := step.Do
	step.Do = func(ctx context.Context) error {
		m.noteRevoked(g.ID, revoke) // before the write, so that no view falls between the two
		err := edit(ctx)
		if reconcile.IsDuplicate(err) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.written.Forget(g.ID)
		}
		return err
	}
	return step
}

func (m *Manager) noteRevoked(group string, rules []securitygroup.Rule) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range rules {
		m.revoked.Put(groupRule{group, r.Permission}, true)
	}
}
