package nlb

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
)

func (d *desired) wantsGroup(name string) bool {
	if d.groups == nil {
		d.groups = sets.New[string]()
		for _, l := range d.listeners {
			d.groups.Insert(d.groupNames(l)...)
		}
	}
	return d.groups.Has(name)
}

// retired reports whether a group neither has traffic nor is to have any.
func (d *desired) retired(have *state, name string) bool {
	return !d.wantsGroup(name) && !slices.ContainsFunc(have.listeners(), func(l *listener) bool { return l.uses(name) })
}

// coldGroups returns the groups that the clients of either family on l's listener are to move to.
func (d *desired) coldGroups(have *state, l listenerSpec) (cold []string) {
	current := have.listener(l.port.Number)
	if current == nil {
		return nil
	}
	// The first group has the IPv4 clients, and the last the IPv6 ones.
	from, to := current.groups(), d.groupNames(l)
	if from[0] != to[0] {
		cold = append(cold, to[0])
	}
	if last := to[len(to)-1]; from[len(from)-1] != last {
		cold = append(cold, last)
	}
	return slices.Compact(cold)
}

// targetGroups keeps up the wanted groups, and also those that still serve a wanted port.
func (p *planner) targetGroups() {
	var fill fillGroups
	for _, l := range p.want.listeners {
		check, wanted := p.want.healthCheck(l), p.want.groupNames(l)
		for i, name := range wanted {
			if p.have.groups[name] == nil {
				p.addVital(createTargetGroup{name: name, shape: l.groups[i], port: l.port.NodePort, check: check, tags: p.want.tags()})
			}
			fill.groups = append(fill.groups, member{name, l.port, p.want.groupAttributes(l, l.groups[i])})
		}
		serving := slices.Clone(wanted)
		if current := p.have.listener(l.port.Number); current != nil {
			for _, name := range current.groups() {
				if g := p.have.groups[name]; g != nil && !slices.Contains(serving, name) {
					serving = append(serving, name)
					fill.groups = append(fill.groups, member{name, l.port, p.want.outgoingAttributes(l, current, g)})
				}
			}
		}
		for _, name := range serving {
			s := drift.Setting{Kind: drift.LoadBalancer, Resource: "target group " + name, Name: "its health check"}
			if g := p.have.groups[name]; g != nil && p.due(s, check, g.check == check) {
				p.add(setHealthCheck{name, check})
			}
		}
	}
	p.addVital(fill)
}

// outgoingAttributes returns the attributes of a group that serves until its listener moves.
func (d *desired) outgoingAttributes(l listenerSpec, current *listener, g *targetGroup) map[string]string {
	named := d.groupAttributes(l, g.shape)
	if g.protocol != l.groups[0].protocol || current.protocol != l.protocol {
		// Of what was named for another protocol, only these are sure to be valid, and the pods depend on them.
		maps.DeleteFunc(named, func(key, _ string) bool {
			return key != attributes.ProxyProtocol && (key != attributes.PreserveClientIP || g.protocol.carriesUDP())
		})
	}
	return named
}
