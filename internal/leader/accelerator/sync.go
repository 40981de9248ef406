package accelerator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// Sync does what can be done now to give the Service its accelerator, in front
// of the NLB whose DNS name is hostname. After an error it keeps what was made.
//
// If the NLB is the agent's own, planned says how it is meant to be. The address
// type is chosen once, so it must not be chosen for an NLB that is half made.
func (m *Manager) Sync(ctx context.Context, spec Spec, hostname string, planned *Traits) Result {
	c := m.cacheOf(spec.Service)
	run := m.cfg.Engine.Begin(&c.history)
	result, err := m.sync(ctx, run, c, spec, hostname, planned)
	result.Result = run.End(err)
	return result
}

func (m *Manager) sync(ctx context.Context, run *reconcile.Run, c *serviceCache, spec Spec, hostname string, planned *Traits) (Result, error) {
	nlb, err := m.findLoadBalancer(ctx, spec.Service, hostname, planned)
	if err != nil {
		return Result{}, err
	}
	if nlb.pending != (reconcile.Wait{}) {
		return waitFor(run, nlb.pending), checkPorts(spec)
	}
	f, err := m.find(ctx, spec.Service, c)
	if err = cmp.Or(err, f.refusal(m.cfg.Cluster, spec.Service)); err == nil && len(f.ours) > 0 {
		err = m.readListeners(ctx, f.ours[0])
	}
	if err != nil {
		return Result{State: Deploying, Message: "AWS does not show the accelerator yet"}, err
	}

	have := f.oldest()
	// The agent's own NLB is judged as it will be: a temporary listener may be warming its IPv6 targets.
	if have != nil && have.AddressType == DualStack && cmp.Or(planned, &nlb.traits).IPv6Targets {
		run.Warn(report.Warn(reasonIPv6Targets, "Service %s: accelerator %s stays, but may fail its IPv4 clients: %s", spec.Service, have.Name, ipv6TargetsFix))
	}
	for _, twin := range f.ours[min(1, len(f.ours)):] {
		run.Warn(report.Warn("DuplicateAccelerator",
			"Service %s: accelerator %s has its tags too, is billed, and is not kept up to date; delete it, or remove those tags", spec.Service, twin.ARN))
	}
	// The Service asks for nothing wrong if the listener that has only IPv6 targets is temporary, or
	// about to move. Until it has gone, AWS takes the NLB as no dual-stack accelerator's first endpoint.
	passing := planned != nil && !planned.IPv6Targets && nlb.traits.IPv6Targets
	moved := reconcile.Wait{Until: "NLB " + nlb.name + " has moved a listener that has only IPv6 targets", Poll: nlbPoll}
	hasEndpoint := func(l listener) bool { return len(l.endpoints()) > 0 }
	if passing && have != nil && have.AddressType == DualStack && !slices.ContainsFunc(have.listeners, hasEndpoint) {
		return waitFor(run, moved), nil
	}
	result, err := m.converge(ctx, run, c, spec, nlb, have)
	if refusal, ok := errors.AsType[*report.Refusal](err); ok && refusal.Reason == reasonIPv6Targets && passing {
		return waitFor(run, moved), nil
	}
	result.Absent = have == nil && (result.State == Deploying || m.cfg.Started.ShownBy(c.readAt))
	return result, err
}

// waitFor leaves the accelerator, if any, as it is while its NLB is not ready.
func waitFor(run *reconcile.Run, wait reconcile.Wait) Result {
	run.Await(wait)
	return Result{State: Waiting, Message: "Waiting until " + wait.Until}
}

func (m *Manager) converge(ctx context.Context, run *reconcile.Run, c *serviceCache, spec Spec, nlb loadBalancer, have *accelerator) (Result, error) {
	mode, err := Check(spec, nlb.traits, cmp.Or(have, &accelerator{}).AddressType)
	want := desired{
		Mode: mode, service: spec.Service, uid: spec.UID, name: nameFor(m.cfg.Cluster.Name, spec.Service), nlb: nlb.arn,
		owner: m.cfg.Cluster.Tags(spec.Service), tags: spec.Tags, ports: map[Protocol][]portRange{TCP: spec.ranges(TCP), UDP: spec.ranges(UDP)},
	}
	result := Result{State: Deploying, Message: "Deploying accelerator " + want.name}
	if err = cmp.Or(err, checkSwitch(want, have)); err == nil && have != nil {
		result.Message, err = "Deploying "+have.describe(), m.noteMayExist(ctx, want)
	}
	if err != nil {
		return Result{}, err
	}
	c.aimAt(&want)
	run.MayLag = !c.lastAttempt.ShownBy(c.readAt)
	k := &kind{writer: m.newWriter(c, have), want: want, have: have}
	switch run.Apply(ctx, k); {
	case len(run.Errors) > 0:
		return Result{}, nil
	case k.harmful != nil:
		return Result{State: Contested, Message: k.harmful.Message}, nil
	case k.arn == "":
		return Result{State: Waiting, Message: "Waiting " + reconcile.Describe(run.Waits)}, nil
	case !run.Done():
		result.Message += ": waiting " + reconcile.Describe(run.Waits)
	case len(run.Changes) > 0 || !have.Deployed:
		run.Await(reconcile.Wait{Until: "AWS has deployed it"})
	default:
		result.State, result.Accelerator, result.Unhealthy = Ready, &have.Info, have.findsUnhealthy(nlb.arn)
		result.Message = fmt.Sprintf("%s leads to NLB %s, with %s", have.DNSName, nlb.name, preservation(mode.Preserve))
		if nlb.traits.Internal {
			result.Message = fmt.Sprintf("%s opens internal NLB %s to the internet, with %s", have.DNSName, nlb.name, preservation(mode.Preserve))
		}
	}
	return result, nil
}

// Delete does what can be done now to delete the accelerator of a Service,
// "namespace/name". It is done when the result's State is [Deleted].
func (m *Manager) Delete(ctx context.Context, service string) Result {
	c := m.cacheOf(service)
	run := m.cfg.Engine.Begin(&c.history)
	outcome := run.End(m.delete(ctx, run, c, service))
	if !outcome.Done() {
		return Result{Result: outcome, State: Deleting, Message: "Deleting the accelerator: waiting " + reconcile.Describe(outcome.Waits)}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.services[service] = &serviceCache{generation: c.generation + 1, used: c.used}
	m.cfg.Engine.Drift.Forget(resource(service))
	return Result{Result: reconcile.Result{Changes: outcome.Changes}, State: Deleted}
}

func (m *Manager) delete(ctx context.Context, run *reconcile.Run, c *serviceCache, service string) error {
	c.aimAt(nil)
	f, err := m.find(ctx, service, c)
	switch {
	case awsapi.IsDenied(err) && m.noneMade(service) && c.arn == "":
		return nil // an agent that was never allowed to make one must not hold the Service for it
	case err != nil:
		return err
	case len(f.ours) == 0 && !m.lastCreate(service, c).ShownBy(c.readAt):
		run.Await(reconcile.Wait{Until: "it is certain that no earlier attempt left one"})
	}
	for _, have := range f.ours {
		if err := m.readListeners(ctx, have); err != nil {
			return err
		}
		if !run.Delete(ctx, &kind{writer: m.newWriter(c, have), have: have}) {
			return nil
		}
		if err := have.checkOnlyThisRegion(); err != nil {
			return err
		}
		c.written = settle.Writes[report.Change, bool]{} // the next one has steps that read the same
	}
	return nil
}
