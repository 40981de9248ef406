package accelerator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// Sync does what can be done now to give the Service its accelerator, in front
// of the NLB whose DNS name is hostname. After an error it keeps what was made.
//
// If the NLB is the agent's own, planned says how it is meant to be. The address
// type is chosen once, so it must not be chosen for an NLB that is half made.
func (m *Manager) Sync(ctx context.Context, spec Spec, hostname string, planned *Traits) (Result, error) {
	mem := m.memoryOf(spec.Service)
	nlb, err := m.readLoadBalancer(ctx, spec.Service, hostname)
	if err != nil {
		return Result{}, err
	}
	if planned != nil && nlb.pending == "" {
		nlb.traits.TLS = nlb.traits.TLS || planned.TLS
		nlb.traits.IPv6Targets = nlb.traits.IPv6Targets || planned.IPv6Targets
		if nlb.traits.DualStack != planned.DualStack {
			nlb.pending = "NLB " + nlb.name + " has yet to change its address type"
		}
	}
	if nlb.pending != "" {
		return waitFor(nlb, spec, hostname)
	}
	f, err := m.observe(ctx, spec.Service, mem)
	if errors.Is(err, errNotVisible) {
		return Result{State: Deploying, Message: err.Error(), RetryAfter: mem.poll()}, nil
	} else if err != nil {
		return Result{}, err
	}
	result, err := m.converge(ctx, spec, nlb, f.oldest(), mem)
	if refusal, ok := errors.AsType[*report.Refusal](err); ok && refusal.Reason == reasonIPv6Targets && planned != nil && !planned.IPv6Targets {
		// The Service asks for nothing wrong: the listener is temporary, or about to move.
		nlb.pending = "NLB " + nlb.name + " has yet to move a listener, and until then has one with only IPv6 targets"
		return waitFor(nlb, spec, hostname)
	}
	result.Absent = len(f.ours) == 0 && (result.State == Deploying || !mem.looked.Before(m.cfg.Since.Add(createLag)))
	// The agent's own NLB is judged as it will be: a temporary listener may be warming its IPv6 targets.
	if acc := f.oldest(); acc != nil && acc.AddressType == DualStack && cmp.Or(planned, &nlb.traits).IPv6Targets {
		result.Warnings = append(result.Warnings, report.Warn(reasonIPv6Targets,
			"Service %s: accelerator %s stays, but may fail its IPv4 clients: %s", spec.Service, acc.Name, ipv6TargetsAdvice))
	}
	for _, twin := range f.ours[min(1, len(f.ours)):] {
		result.Warnings = append(result.Warnings, report.Warn("DuplicateAccelerator",
			"Service %s: accelerator %s has its tags too, is billed, and is not kept up to date; delete it, or remove those tags", spec.Service, twin.ARN))
	}
	return result, err
}

// waitFor leaves the accelerator, if any, as it is while the NLB is missing.
func waitFor(nlb loadBalancer, spec Spec, hostname string) (Result, error) {
	result := Result{State: Waiting, Message: "Waiting: " + nlb.pending}
	switch {
	case nlb.arn != "":
		result.RetryAfter = 20 * time.Second
	case hostname != "":
		result.RetryAfter = time.Minute
	}
	return result, checkPorts(spec)
}

// observe reads all of the Service's accelerator.
func (m *Manager) observe(ctx context.Context, service string, mem *memory) (found, error) {
	f, err := m.find(ctx, service, mem)
	if err = cmp.Or(err, f.refusal(m.cfg.Cluster, service)); err != nil || len(f.ours) == 0 {
		return f, err
	}
	return f, m.readListeners(ctx, f.ours[0])
}

func (f found) oldest() *accelerator {
	if len(f.ours) == 0 {
		return nil
	}
	return f.ours[0]
}

func (m *Manager) desire(spec Spec, nlb loadBalancer, have *accelerator) (desired, error) {
	var existing AddressType
	if have != nil {
		existing = have.AddressType
	}
	mode, err := Check(spec, nlb.traits, existing)
	return desired{
		Mode:    mode,
		service: spec.Service,
		name:    nameFor(m.cfg.Cluster.Name, spec.Service),
		nlb:     nlb.arn,
		owner:   m.cfg.Cluster.Tags(spec.Service),
		tags:    spec.Tags,
		ports:   map[Protocol][]portRange{TCP: spec.ranges(TCP), UDP: spec.ranges(UDP)},
	}, err
}

func (m *Manager) converge(ctx context.Context, spec Spec, nlb loadBalancer, have *accelerator, mem *memory) (Result, error) {
	want, err := m.desire(spec, nlb, have)
	if err != nil {
		return Result{}, err
	}
	mem.aim(fmt.Sprint(mem.generation, want))
	result := Result{State: Deploying, Message: "Deploying accelerator " + want.name}
	var arn string
	if have != nil {
		arn, result.Message = have.ARN, "Deploying "+have.describe()
		// A stale address type would have the endpoints taken out once more.
		if have.AddressType != want.AddressType && m.wroteLately(mem, setAddressType{want.AddressType}.change()) {
			result.RetryAfter = mem.poll()
			return result, nil
		}
	}

	var harmful *report.Warning
	result.Warnings, harmful = m.contest(&want, have)
	var steps []step
	if !want.contested[existenceSetting] && !want.contested[addressTypeSetting] {
		if steps, err = plan(want, have); err != nil {
			return Result{Warnings: result.Warnings}, err
		}
	}
	waitingFor, err := m.applier(mem, arn, spec.UID).run(ctx, steps)
	switch {
	case err != nil:
		return Result{Warnings: result.Warnings}, err
	case harmful != nil:
		result.State, result.Message = Contested, harmful.Message
	case have == nil && mem.arn == "":
		result.State, result.Message = Waiting, "Waiting: making sure that no earlier attempt made an accelerator"
		result.RetryAfter = max(time.Until(mem.unseenUntil), time.Second)
	case len(steps) > 0 || !have.Deployed:
		if waitingFor != "" {
			result.Message += ": " + waitingFor
		}
		result.RetryAfter = mem.poll()
	default:
		result.State, result.Accelerator, result.Message = Ready, &have.Info, readyMessage(have, nlb, want.Mode)
		// What looks right so soon after a write may be a read from before it.
		if len(mem.written) > 0 {
			result.RetryAfter = max(settle.Window-time.Since(mem.wrote), 0)
		}
	}
	return result, nil
}

func (i Info) describe() string { return fmt.Sprintf("%s (%s)", i.DNSName, i.JoinAddresses(", ")) }

// JoinAddresses returns the static addresses as text, IPv4 first.
func (i Info) JoinAddresses(separator string) string {
	addresses := make([]string, len(i.Addresses))
	for n, addr := range i.Addresses {
		addresses[n] = addr.String()
	}
	return strings.Join(addresses, separator)
}

func readyMessage(acc *accelerator, nlb loadBalancer, mode Mode) string {
	message := fmt.Sprintf("%s leads to NLB %s, with %s", acc.describe(), nlb.name, preservation(mode.Preserve))
	if nlb.traits.Internal {
		message += ". The NLB is internal, and the accelerator opens it to the internet, as far as its security groups admit clients"
	}
	return message
}

// Plan returns what [Manager.Sync] would change, and only reads. If the NLB is
// about to be made or changed, planned says how it will be; hostname may then be empty.
func (m *Manager) Plan(ctx context.Context, spec Spec, hostname string, planned *Traits) ([]report.Change, error) {
	nlb, err := m.readLoadBalancer(ctx, spec.Service, hostname)
	switch {
	case err != nil:
		return nil, err
	case nlb.arn == "" && planned == nil:
		return nil, checkPorts(spec)
	case nlb.arn == "":
		nlb.arn, nlb.traits = "the new NLB", *planned
		if planned.Internal && m.cfg.Cluster.VPC != "" {
			if nlb.traits.NoInternetGateway, err = m.lacksGateway(ctx, m.cfg.Cluster.VPC); err != nil {
				return nil, fmt.Errorf("look for an internet gateway: %w", err)
			}
		}
	case planned != nil:
		nlb.traits.DualStack, nlb.traits.TLS, nlb.traits.IPv6Targets = planned.DualStack, planned.TLS, planned.IPv6Targets
	}
	f, err := m.observe(ctx, spec.Service, &memory{})
	if err != nil {
		return nil, err
	}
	want, err := m.desire(spec, nlb, f.oldest())
	if err != nil {
		return nil, err
	}
	steps, err := plan(want, f.oldest())
	return changes(steps), err
}
