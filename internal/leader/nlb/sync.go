package nlb

import (
	"context"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Nodes are the cluster's nodes, which decide the rules on their security groups.
type Nodes struct {
	Instances []lbsync.Instance
	// Complete is false while some are not known yet. No rule is removed then.
	Complete bool
}

// Sync brings a Service's load balancer as close to spec as it can be now.
// The result leaves out [Spec.Warnings], which the caller has without AWS.
func (m *Manager) Sync(ctx context.Context, spec Spec, nodes Nodes, fill Fill) (Result, error) {
	r := &run{Manager: m, memory: m.memoryOf(spec.Service), service: spec.Service, fill: fill}
	result, err := r.result(ReasonUpdating, r.sync(ctx, spec, nodes))
	result.Open = r.want != nil && r.want.isOpen(r.have)
	switch {
	case !result.Active:
		result.Reason = ReasonProvisioning
	case result.Done:
		result.Reason = ReasonReady
		result.Message = strings.Join(append([]string{"NLB " + result.Hostname + " is " + string(spec.AddressType) + " and " + string(spec.Scheme) + "."}, spec.notes()...), " ")
	}
	return result, err
}

func (r *run) sync(ctx context.Context, spec Spec, nodes Nodes) error {
	if err := r.prepare(ctx, spec, nodes.Instances); err != nil {
		return err
	}
	recorded := r.want.recorded
	if r.have.loadBalancer() == nil && recorded.LoadBalancer != r.want.name && r.mayBeHidden(recorded.LoadBalancer) {
		r.awaitProof(recorded.LoadBalancer)
		return nil
	}
	if err := r.Records.Put(ctx, RecordKey(r.service), r.want.record(r.have).with(recorded)); err != nil {
		return err
	}

	defer r.watch(nodes)
	if r.want.usesShared() {
		if err := r.openNodePorts(ctx, nodes, spec.nodePorts()); err != nil {
			return err
		}
	}
	err := r.converge(ctx, func(contested map[drift.Setting]bool) (plan, error) { return r.plan(ctx, contested) })
	if err != nil {
		return err
	}
	if !r.have.loadBalancer().active() {
		r.awaiting = append(r.awaiting, provisioned)
		r.lookAgain(min(pollInterval, r.ResyncPeriod))
	}
	if !r.finished() {
		return nil
	}

	// What the Service no longer names has been undone, so the record can let go of it.
	record := r.want.record(r.have)
	hidden := slices.DeleteFunc(slices.Clone(recorded.Groups), func(name string) bool { return !r.mayBeHidden(name) })
	return r.Records.Put(ctx, RecordKey(r.service), record.with(Record{Groups: hidden}))
}

// prepare sets r.have and r.want, and refuses whatever can be known to fail.
func (r *run) prepare(ctx context.Context, spec Spec, nodes []lbsync.Instance) (err error) {
	if err := spec.Check(); err != nil {
		return err
	}
	if err := r.observe(ctx, request{spec, Footprint(nodes)}); err != nil {
		return err
	}
	if err := r.readStatus(ctx); err != nil {
		return err
	}
	if r.want, err = resolve(spec, r.Cluster, r.account, r.have, r.record(r.service)); err != nil {
		return err
	}
	r.warnings = append(r.warnings, zoneWarnings(r.want.subnets, nodes)...)
	return r.checkRoom(ctx)
}

func (r *run) checkRoom(ctx context.Context) error {
	if err := r.readDetails(ctx); err != nil {
		return err
	}
	return r.want.checkListenerRoom(r.have)
}

func (r *run) plan(ctx context.Context, contested map[drift.Setting]bool) (plan, error) {
	if err := r.readDetails(ctx); err != nil {
		return plan{}, err
	}
	drained, err := r.drainedGroups(ctx)
	if err != nil {
		return plan{}, err
	}
	f := r.shared.view(r.surveyor.latest())
	around := surroundings{securityGroups: f.groups, holders: f.holders(r.have.securityGroup), drained: drained}
	switch {
	case f.shared != nil:
		around.sharedGroup = f.shared.id
	case r.fill != nil && r.want.usesShared(): // deleted since this sync saw to it
		r.stall("the shared security group has been made")
		return plan{}, errStopped
	}
	return planSync(r.want, r.have, around, contested), nil
}

// Delete removes what was made for service, which is "namespace/name". It goes
// by tags alone, so it works whatever has become of the Service's annotations.
// It calls fill, with no groups, once the load balancer is gone.
func (m *Manager) Delete(ctx context.Context, service string, fill Fill) (Result, error) {
	r := &run{Manager: m, memory: m.memoryOf(service), service: service, fill: fill}
	result, err := r.result(ReasonDeleting, r.delete(ctx))
	if result.Done {
		result.RetryAfter = 0
	}
	return result, err
}

func (r *run) delete(ctx context.Context) error {
	if err := r.observe(ctx, request{}); err != nil {
		return err
	}
	err := r.converge(ctx, func(map[drift.Setting]bool) (plan, error) {
		return planDelete(r.have, r.shared.view(r.surveyor.latest())), nil
	})
	if err != nil || !r.finished() {
		return err
	}
	record := r.record(r.service)
	expected := append([]string{record.LoadBalancer}, record.Groups...)
	if i := slices.IndexFunc(expected, r.mayBeHidden); i >= 0 {
		r.awaitProof(expected[i])
		return nil
	}
	return r.leaveShared(ctx, func() error { return r.Records.Delete(ctx, RecordKey(r.service)) })
}
