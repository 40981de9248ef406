package awssim

import (
	"errors"
	"net"
)

// openFlow is a client's connection to a target.
type openFlow struct {
	Probe
	client, target net.Conn
	// wasHealthy is false for as long as the connection has only been let through because the group fails open.
	wasHealthy bool
}

// track notes a connection until forget is called.
func (d *dataPlane) track(p Probe, client, target net.Conn) (forget func()) {
	f := &openFlow{Probe: p, client: client, target: target}
	w, done := d.sim.read()
	defer done()
	if g := w.targetGroups[p.TargetGroup]; g != nil && g.targets[p.Target].health != nil {
		f.wasHealthy = g.targets[p.Target].health.healthy
	}
	d.flows[f] = true
	return func() {
		_, done := d.sim.read()
		defer done()
		delete(d.flows, f)
	}
}

// terminateFlows closes the connections of targets that have turned unhealthy or have finished
// draining, where the group's attributes ask for that.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/edit-target-group-attributes.html
func (d *dataPlane) terminateFlows() {
	w, done := d.sim.read()
	defer done()
	for f := range d.flows {
		g := w.targetGroups[f.TargetGroup]
		if g == nil {
			continue
		}
		r, known := g.targets[f.Target]
		var cut bool
		switch {
		case !known || r.gone():
			cut = g.Attributes.on(terminateAfterDrain)
		case r.health.healthy:
			f.wasHealthy = true
		case r.present():
			cut = f.wasHealthy && r.health.checked && g.Attributes.on(terminateUnhealthy)
		}
		if cut {
			_ = errors.Join(f.client.Close(), f.target.Close()) // either may have closed already
		}
	}
}
