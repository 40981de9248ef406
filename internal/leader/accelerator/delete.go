package accelerator

import (
	"context"
	"errors"
	"time"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// Delete does what can be done now to delete the accelerator of a Service,
// "namespace/name". It is done when the result's State is [Deleted].
func (m *Manager) Delete(ctx context.Context, service string) (Result, error) {
	mem := m.memoryOf(service)
	mem.aim("deletion")
	deleting := func(why string) (Result, error) {
		return Result{State: Deleting, Message: "Deleting the accelerator: " + why, RetryAfter: mem.poll()}, nil
	}
	f, err := m.find(ctx, service, mem)
	switch {
	case errors.Is(err, errNotVisible), err == nil && len(f.ours) == 0 && mem.looked.Before(mem.unseenUntil):
		return deleting("making sure that no earlier attempt left one")
	case awsapi.IsDenied(err) && m.NoneMade(service):
		// An agent that was never allowed to make one must not hold the Service for it.
	case err != nil:
		return Result{}, err
	}
	for _, acc := range f.ours {
		err := m.readListeners(ctx, acc)
		if awsapi.IsNotFound(err) {
			return deleting("AWS still lists what is gone")
		} else if err != nil {
			return Result{}, err
		}
		steps, refusal := planDeletion(acc)
		waitingFor, err := m.applier(mem, acc.ARN, "").run(ctx, steps)
		switch {
		case err != nil:
			return Result{}, err
		case waitingFor != "":
			return deleting(waitingFor)
		case refusal != nil:
			return Result{}, refusal
		}
		mem.written = map[report.Change]time.Time{}
	}
	*mem = memory{generation: mem.generation + 1, wrote: mem.wrote}
	m.cfg.Drift.Forget(resource(service))
	return Result{State: Deleted}, nil
}

// NoneMade reports whether it is certain that no leader has asked AWS for the Service's accelerator. See [Manager.Begin].
func (m *Manager) NoneMade(service string) bool {
	mem := m.memoryOf(service)
	return mem.isNew && mem.arn == ""
}

// PlanDelete returns what [Manager.Delete] would change, and only reads.
func (m *Manager) PlanDelete(ctx context.Context, service string) ([]report.Change, error) {
	f, err := m.search(ctx, service)
	if err != nil {
		return nil, err
	}
	var all []report.Change
	for _, acc := range f.ours {
		if err := m.readListeners(ctx, acc); err != nil {
			return nil, err
		}
		steps, refusal := planDeletion(acc)
		if all = append(all, changes(steps)...); refusal != nil {
			return all, refusal
		}
	}
	return all, nil
}

// planDeletion returns the steps in the order that AWS demands. Another region's
// endpoint group is not the agent's to delete: the steps then only take this
// region out, and come with a refusal.
func planDeletion(acc *accelerator) (steps []step, refusal error) {
	for _, l := range acc.listeners {
		steps = append(steps, dismantle(l)...)
		if len(l.elsewhere) > 0 {
			refusal = report.Refuse("ForeignEndpointGroup",
				"Service %s: accelerator %s also serves another region, so it is not deleted; to keep it, annotate the Service with %s=false, and otherwise run: "+
					"aws globalaccelerator delete-endpoint-group --region us-west-2 --endpoint-group-arn %s",
				acc.Service, acc.Name, keys.Managed, l.elsewhere[0].arn)
		}
	}
	if refusal != nil {
		return steps, refusal
	}
	if acc.Enabled {
		steps = append(steps, setEnabled{false})
	}
	if len(steps) > 0 || !acc.Deployed {
		steps = append(steps, wait{"AWS is disabling it"})
	}
	return append(steps, deleteAccelerator{acc.Name}), nil
}

// dismantle deletes a listener's group in this region, and then the listener unless another region uses it.
func dismantle(l listener) []step {
	var steps []step
	if l.group != nil {
		steps = append(steps, deleteGroup{l.protocol, l.group.arn})
	}
	if len(l.elsewhere) == 0 {
		steps = append(steps, deleteListener{l})
	}
	return steps
}
