package nlb

import (
	"slices"

	"github.com/dualstack-agent/node-agent/internal/drift"
)

func (p *planner) ownSecurityGroup() {
	if !p.want.usesOwnGroup() {
		return
	}
	g := p.have.securityGroup
	if g == nil {
		g = &securityGroup{name: p.want.names.securityGroup()}
		p.addVital(createSecurityGroup{name: g.name, description: "Clients of the load balancer of Service " + p.want.Service, tags: p.want.tags()})
	}
	wanted, admitted := p.want.ingress(), permissionsOf(g.rules)
	edit := editRules{group: g.name, from: g, tags: p.want.cluster.Tags(p.want.Service)}
	for _, w := range wanted {
		if p.due(ruleSetting(g.name, w), "allowed", admitted.Has(w)) {
			edit.add = append(edit.add, w)
		}
	}
	unwanted := admitted.Delete(wanted...)
	for _, r := range g.rules {
		if r.ours() && unwanted.Has(r.permission) {
			edit.revoke = append(edit.revoke, r)
			// Noted so that the rule's absence is not taken for drift if it is wanted again.
			p.due(ruleSetting(g.name, r.permission), "absent", true)
		}
	}
	if len(edit.add)+len(edit.revoke) > 0 {
		p.add(edit)
	}
}

func ruleSetting(group string, p permission) drift.Setting {
	return drift.Setting{Kind: drift.SecurityGroup, Resource: "security group " + group, Name: "the rule " + p.String()}
}

// wantedSecurityGroups keeps those of attached that somebody else put there.
// It gives a group that does not exist yet by its name, for display.
func (p *planner) wantedSecurityGroups(attached []string) []string {
	own := p.want.names.securityGroup()
	if p.have.securityGroup != nil {
		own = p.have.securityGroup.id
	}
	shared := p.sharedGroup
	if shared == "" {
		shared = p.want.names.sharedGroup()
	}
	ids := slices.DeleteFunc(slices.Clone(attached), func(id string) bool {
		return id == own || id == shared || slices.Contains(p.want.recorded.SecurityGroups, id)
	})
	ids = append(ids, p.want.namedGroups...)
	if p.want.usesOwnGroup() {
		ids = append(ids, own)
	}
	if p.want.usesShared() {
		ids = append(ids, shared)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
