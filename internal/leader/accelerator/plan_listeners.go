package accelerator

import "slices"

// listenersOf sorts out the agent's listeners of a protocol: the one to keep,
// and the rest. Listeners take no tags, so one is the agent's if it leads to
// its NLB, is on its ports, or leads nowhere, as after a crash.
func (p *planner) listenersOf(protocol Protocol) (keep *listener, spare []listener) {
	var onPorts, others []listener
	for _, l := range p.have.listeners {
		switch {
		case l.protocol != protocol:
		case overlap(l.ranges, p.want.ports[protocol]):
			onPorts = append(onPorts, l)
		case slices.ContainsFunc(l.endpoints(), p.ours.has), len(l.endpoints()) == 0 && len(l.elsewhere) == 0:
			others = append(others, l)
		}
	}
	all := slices.Concat(onPorts, others)
	if len(all) == 0 || len(p.want.ports[protocol]) == 0 {
		return nil, all
	}
	i := max(0, slices.IndexFunc(all, func(l listener) bool { return slices.ContainsFunc(l.endpoints(), p.ours.has) }))
	kept := all[i]
	return &kept, slices.Delete(all, i, i+1)
}

func overlap(a, b []portRange) bool {
	return slices.ContainsFunc(a, func(x portRange) bool {
		return slices.ContainsFunc(b, func(y portRange) bool { return x.from <= y.to && y.from <= x.to })
	})
}

func (p *planner) planProtocol(protocol Protocol) {
	l, spare := p.listenersOf(protocol)
	ports := p.want.ports[protocol]
	if p.want.contested[listenerSetting(protocol)] {
		if l != nil {
			p.planEndpoint(*l)
		}
		return
	}
	// A port must be free before another listener can take it.
	for _, s := range spare {
		p.dropListener(s)
	}
	switch {
	case len(ports) == 0:
		return
	case l == nil:
		p.add(createListener{protocol, ports})
		l = &listener{protocol: protocol}
	case !slices.Equal(l.ranges, ports):
		p.add(setPorts{*l, ports})
	}
	p.planEndpoint(*l)
}

// dropListener leaves standing a listener that also serves somebody else's endpoints.
func (p *planner) dropListener(l listener) {
	ours := slices.DeleteFunc(slices.Clone(l.endpoints()), func(e endpoint) bool { return !p.ours.has(e) })
	switch {
	case len(ours) == len(l.endpoints()):
		p.add(dismantle(l)...)
	case len(ours) > 0:
		p.add(removeEndpoints{l.protocol, l.group.arn, ours})
	}
}

func (p *planner) planEndpoint(l listener) {
	if p.want.contested[endpointSetting(l.protocol)] {
		return
	}
	want := endpoint{id: p.want.nlb, preserve: p.want.Preserve, weight: p.ours.weight(l.protocol)}
	have := l.endpoints()
	if i := slices.IndexFunc(have, p.ours.has); i >= 0 {
		want.weight = have[i].weight
	}
	switch i := slices.IndexFunc(have, p.isWanted); {
	case l.group == nil:
		p.add(createGroup{l.protocol, l.arn, want})
	case i < 0:
		p.add(addEndpoint{l.protocol, l.group.arn, want})
	case have[i].preserve != want.preserve:
		g := *l.group
		g.endpoints = slices.Clone(have)
		g.endpoints[i].preserve = want.preserve
		// AWS resolves every endpoint that an update lists, and a replaced NLB may be gone.
		g.endpoints = slices.DeleteFunc(g.endpoints, p.isRetired)
		p.add(setPreservation{l.protocol, g, want.preserve})
	}
}

func (p *planner) isWanted(e endpoint) bool  { return e.id == p.want.nlb }
func (p *planner) isRetired(e endpoint) bool { return p.ours.has(e) && !p.isWanted(e) }

// retireEndpoints takes out a replaced NLB once its successor can do its work.
func (p *planner) retireEndpoints() {
	for _, protocol := range protocols {
		l, _ := p.listenersOf(protocol)
		if l == nil {
			continue
		}
		retired := slices.DeleteFunc(slices.Clone(l.endpoints()), func(e endpoint) bool { return !p.isRetired(e) })
		if len(retired) == 0 {
			continue
		}
		i := slices.IndexFunc(l.endpoints(), p.isWanted)
		serving := slices.ContainsFunc(retired, func(e endpoint) bool { return e.healthy })
		if len(p.steps) > 0 || !p.have.Deployed || i < 0 || serving && !l.endpoints()[i].healthy {
			p.add(wait{"the replaced NLB stays an endpoint until the new one is deployed and healthy"})
		}
		p.add(removeEndpoints{protocol, l.group.arn, retired})
	}
}
