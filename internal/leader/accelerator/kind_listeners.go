package accelerator

import (
	"slices"

	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
)

// listenersOf sorts out the agent's listeners of a protocol: the one to keep,
// and the rest. Listeners take no tags, so one is the agent's if it leads to
// its NLB, is on its ports, or leads nowhere, as after a crash.
func (k *kind) listenersOf(listeners []listener, protocol Protocol) (keep *listener, spare []listener) {
	var onPorts, others []listener
	for _, l := range listeners {
		switch {
		case l.protocol != protocol:
		case overlap(l.ranges, k.want.ports[protocol]):
			onPorts = append(onPorts, l)
		case slices.ContainsFunc(l.endpoints(), k.ours.has), len(l.endpoints()) == 0 && len(l.elsewhere) == 0:
			others = append(others, l)
		}
	}
	all := slices.Concat(onPorts, others)
	if len(all) == 0 || len(k.want.ports[protocol]) == 0 {
		return nil, all
	}
	i := max(0, slices.IndexFunc(all, func(l listener) bool { return slices.ContainsFunc(l.endpoints(), k.ours.has) }))
	kept := all[i]
	return &kept, slices.Delete(all, i, i+1)
}

func overlap(a, b []portRange) bool {
	return slices.ContainsFunc(a, func(x portRange) bool {
		return slices.ContainsFunc(b, func(y portRange) bool { return x.from <= y.to && y.from <= x.to })
	})
}

func (k *kind) planListeners(p *reconcile.Plan, listeners []listener) {
	for _, protocol := range protocols {
		l, spare := k.listenersOf(listeners, protocol)
		if ports := k.want.ports[protocol]; !k.contested[listenerSetting(protocol)] {
			// A port must be free before another listener can take it.
			for _, s := range spare {
				k.planDropListener(p, s)
			}
			switch {
			case len(ports) == 0:
			case l == nil:
				p.Add(k.createListener(protocol, ports))
				l = &listener{protocol: protocol, arn: k.createdListeners[protocol]}
			case !slices.Equal(l.ranges, ports):
				p.Add(k.setPorts(*l, ports))
			}
		}
		if l != nil && !k.contested[endpointSetting(protocol)] {
			k.planEndpoint(p, *l)
		}
	}
}

// planDropListener keeps a listener that also serves somebody else's endpoints.
func (k *kind) planDropListener(p *reconcile.Plan, l listener) {
	ours := slices.DeleteFunc(slices.Clone(l.endpoints()), func(e endpoint) bool { return !k.ours.has(e) })
	switch {
	case len(ours) == len(l.endpoints()):
		k.planDeleteListener(p, l)
	case len(ours) > 0:
		p.Add(k.removeEndpoints(l, ours))
	}
}

// planDeleteListener deletes a listener's group in this region, and then the listener unless another region uses it.
func (k *kind) planDeleteListener(p *reconcile.Plan, l listener) {
	if l.group != nil {
		p.Add(k.deleteGroup(l))
	}
	if len(l.elsewhere) == 0 {
		p.Add(k.deleteListener(l))
	}
}

func (k *kind) planEndpoint(p *reconcile.Plan, l listener) {
	want := endpoint{id: k.want.nlb, preserve: k.want.Preserve, weight: k.ours.weight(l.protocol)}
	have := l.endpoints()
	if i := slices.IndexFunc(have, k.ours.has); i >= 0 {
		want.weight = have[i].weight
	}
	switch i := slices.IndexFunc(have, k.isDesired); {
	case l.group == nil:
		p.Add(k.createGroup(l, want))
	case i < 0:
		p.Add(k.addEndpoint(l, want))
	case have[i].preserve != want.preserve:
		have = slices.Clone(have)
		have[i].preserve = want.preserve
		// AWS resolves every endpoint that an update lists, and a replaced NLB may be gone.
		p.Add(k.setEndpoints(l, slices.DeleteFunc(have, k.isRetired), preservation(want.preserve)))
	}
}

func (k *kind) isDesired(e endpoint) bool { return e.id == k.want.nlb }
func (k *kind) isRetired(e endpoint) bool { return k.ours.has(e) && !k.isDesired(e) }

// planRetiredEndpoints takes out a replaced NLB once its successor can do its work.
func (k *kind) planRetiredEndpoints(p *reconcile.Plan, listeners []listener) {
	for _, protocol := range protocols {
		l, _ := k.listenersOf(listeners, protocol)
		if l == nil || !slices.ContainsFunc(l.endpoints(), k.isRetired) {
			continue
		}
		retired := slices.DeleteFunc(slices.Clone(l.endpoints()), func(e endpoint) bool { return !k.isRetired(e) })
		successor := slices.IndexFunc(l.endpoints(), k.isDesired)
		deployed := len(p.Steps) == 0 && k.have.Deployed && successor >= 0
		serving := slices.ContainsFunc(retired, endpoint.healthy)
		if !deployed || serving && !l.endpoints()[successor].healthy() {
			p.Await(reconcile.Wait{Until: "the new NLB is deployed and healthy, before the replaced one is taken out"})
		}
		p.Add(k.removeEndpoints(*l, retired))
	}
}
