package nlb

import (
	"context"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Preview is what [Manager.Sync] would do.
type Preview struct {
	Changes  []report.Change
	Warnings []report.Warning
	// Groups are those that exist already and would be handed to [Fill].
	Groups []Group
	// Hostname is empty if there is no load balancer yet.
	Hostname string
}

// Plan runs the planners of [Manager.Sync], and writes nothing.
func (m *Manager) Plan(ctx context.Context, spec Spec, nodes []lbsync.Instance) (Preview, error) {
	account, err := m.surveyor.since(ctx, m.started)
	if err != nil {
		return Preview{}, err
	}
	if err := spec.Check(); err != nil {
		return Preview{}, err
	}
	r := &run{Manager: m, memory: newMemory(), service: spec.Service, account: account}
	r.have = account.stateOf(m.Cluster, spec.Service, keys.Ours)
	if r.want, err = resolve(spec, m.Cluster, account, r.have, m.record(spec.Service)); err != nil {
		return Preview{}, err
	}
	if err := r.checkRoom(ctx); err != nil {
		return Preview{}, err
	}
	preview := Preview{Warnings: zoneWarnings(r.want.subnets, nodes)}
	if spec.usesShared() {
		f := m.shared.view(account)
		chosen, warnings := f.nodeGroups(nodes)
		opening := f.planOpen(chosen, spec.nodePorts(), nil)
		preview.Changes, preview.Warnings = opening.changes(), append(preview.Warnings, warnings...)
	}
	p, err := r.plan(ctx, nil)
	if err != nil {
		return Preview{}, err
	}
	preview.Changes, preview.Warnings = unique(append(preview.Changes, p.changes()...)), append(preview.Warnings, p.warnings...)
	for _, s := range p.steps {
		if fill, ok := s.action.(fillGroups); ok {
			preview.Groups = fill.existing(r.have)
		}
	}
	if lb := r.have.loadBalancer(); lb != nil {
		preview.Hostname = lb.hostname
	}
	return preview, nil
}

// PlanDelete returns what [Manager.Delete] would do, and writes nothing.
func (m *Manager) PlanDelete(ctx context.Context, service string) ([]report.Change, error) {
	account, err := m.surveyor.since(ctx, m.started)
	if err != nil {
		return nil, err
	}
	have := account.stateOf(m.Cluster, service, keys.Ours)
	f := m.shared.view(account)
	p := planDelete(have, f)
	var own []string
	for _, lb := range have.balancers {
		own = append(own, lb.arn)
	}
	r := &run{Manager: m, service: service}
	if len(p.changes()) > 0 && !r.othersShare(account, f, own...) {
		p.steps = append(p.steps, f.planRemove().steps...)
	}
	return p.changes(), nil
}

// Discover returns the subnets that a new load balancer would get, by zone, or
// the refusal that its Service would. It writes nothing.
func (m *Manager) Discover(ctx context.Context, scheme Scheme, addressType AddressType) (map[string]string, error) {
	account, err := m.surveyor.since(ctx, m.started)
	if err != nil {
		return nil, err
	}
	chosen, err := Spec{Scheme: scheme, AddressType: addressType}.discoverSubnets(m.Cluster.Name, account.subnets, nil)
	byZone := map[string]string{}
	for _, n := range chosen {
		byZone[n.zone] = n.id
	}
	return byZone, err
}
