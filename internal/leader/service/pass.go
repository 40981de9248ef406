package service

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// pass is one look at one Service.
type pass struct {
	*Controller
	name   types.NamespacedName
	memory *memory
	depth  depth
	// stored is the Service as the API server has it, and object as the pass
	// wants it; [pass.flush] writes the difference. Both are nil if it is gone.
	stored, object *v1.Service
	spec           spec.Spec
	// preview, if set, takes the changes in place of AWS and Kubernetes.
	preview *Preview

	// hostname is the DNS name of the NLB, if it is the agent's own or a bound group's and is known.
	hostname string
	warnings []report.Warning
	// events wait, by condition, for the status to be written.
	events map[string]event
	failed bool // with an error that may pass
	retry  time.Duration
}

func (c *Controller) newPass(name types.NamespacedName, object *v1.Service, m *memory) *pass {
	p := &pass{Controller: c, name: name, memory: m, stored: object, object: object.DeepCopy(), events: map[string]event{}}
	if object != nil {
		p.spec = c.parse(object)
	}
	return p
}

func (c *Controller) parse(object *v1.Service) spec.Spec {
	return spec.Parse(object, c.cfg.Options.Options)
}

func (p *pass) deleting() bool { return p.object.DeletionTimestamp != nil }

func (p *pass) holdsFinalizer() bool { return slices.Contains(p.object.Finalizers, keys.Finalizer) }

// asks reports whether the Service wants something of the agent, even in words that are refused.
func (p *pass) asks() bool { return !p.deleting() && (p.spec.Any() || p.spec.Refused != nil) }

// involved reports whether the agent has, or is asked to have, anything to do with the Service.
func (p *pass) involved() bool {
	if _, recorded := p.cfg.Targets.Bound(p.name); recorded || p.object == nil {
		return recorded
	}
	return p.asks() || p.holdsFinalizer() || slices.ContainsFunc(conditions, p.hasCondition)
}

func (p *pass) run(ctx context.Context) {
	p.warn(p.spec.Warnings...)
	switch {
	case !p.involved():
		return
	case p.object == nil: // its finalizer was taken off by hand
		p.fail(ctx, keys.TargetsSynced, p.cfg.Targets.Unbind(ctx, p.name))
		return
	case p.spec.Released:
		p.release(ctx)
		return
	case p.depth == statusOnly:
	case p.deleting():
		p.memory.targetsErr = p.follow(ctx)
		p.tearDown(ctx)
	default:
		p.memory.targetsErr = p.follow(ctx)
		p.configure(ctx)
	}
	p.reportTargets()
	p.settleFinalizer()
}

// configure carries out what the Service asks for. Any refusal leaves the rest
// of its configuration as it is.
func (p *pass) configure(ctx context.Context) {
	whole := p.depth == everything
	if refused := p.spec.Refused; refused != nil {
		p.refuse(ctx, refused.Condition, &refused.Refusal)
		return
	}
	// An NLB that the Service no longer asks for goes only with the type
	// LoadBalancer or with the class, never for a flag or an annotation.
	if !p.spec.Provisions && p.hasLoadBalancer() {
		if err := p.mayDeleteLoadBalancer(); err != nil {
			p.fail(ctx, keys.LoadBalancerReady, err)
			return
		}
		if !whole || !p.deleteResources(ctx) {
			return
		}
	} else if !p.spec.Provisions {
		p.dropCondition(keys.LoadBalancerReady)
	}
	if !p.checkAccelerator(ctx) {
		return
	}

	var err error
	switch {
	case p.spec.Binds:
		err = p.bindGroups(ctx)
	case !p.spec.Provisions:
		err = p.bind(ctx, nil)
	case whole:
		p.syncLoadBalancer(ctx)
	default:
		// Under the condition that a whole pass uses, so that one fault is one Event.
		p.fail(ctx, keys.LoadBalancerReady, p.syncAttributes(ctx))
	}
	if err != nil {
		p.fail(ctx, keys.TargetsSynced, err)
		if p.spec.Accelerates {
			return
		}
	}
	switch {
	case !whole:
	case p.spec.Accelerates:
		p.syncAccelerator(ctx)
	default:
		p.deleteAccelerator(ctx)
	}
}

func (p *pass) mayDeleteLoadBalancer() error {
	class := p.object.Spec.LoadBalancerClass
	switch {
	case p.object.Spec.Type != v1.ServiceTypeLoadBalancer, class != nil && *class != keys.LoadBalancerClass:
		return nil
	case p.spec.Binds:
		return report.Refuse("LoadBalancerInUse",
			"Service %s has an NLB that the agent made, and the annotation %s would replace it; remove the annotation, or put it on a new Service and delete this one",
			p.name, keys.TargetGroups)
	default:
		return report.Refuse("NotClaimed",
			"Service %s has an NLB that the agent made, but no longer claims it, so the NLB stays as it is; run the agent with --claim-unclassed and name no other controller in %stype, or run: node-agent release %s",
			p.name, keys.AWSPrefix, p.name)
	}
}

// deleteResources takes the accelerator down before the NLB behind it, and reports whether both are gone.
func (p *pass) deleteResources(ctx context.Context) (done bool) {
	return p.deleteAccelerator(ctx) && (!p.hasLoadBalancer() || p.deleteLoadBalancer(ctx))
}

// tearDown goes by what was made, not by the annotations, which may be malformed by now.
func (p *pass) tearDown(ctx context.Context) {
	p.warnOfLeftNLB()
	if p.deleteResources(ctx) {
		err := p.restoreAttributes(ctx, nil)
		if err == nil {
			err = p.cfg.Targets.Unbind(ctx, p.name)
		}
		p.fail(ctx, keys.TargetsSynced, err)
	}
}

// release lets go of the Service, and changes nothing in AWS.
func (p *pass) release(ctx context.Context) {
	err := p.cfg.Targets.Forget(ctx, p.name)
	if err == nil {
		err = p.forgetLoadBalancer(ctx)
	}
	if p.fail(ctx, keys.TargetsSynced, err); err == nil {
		letGo(p.object)
	}
}

// hold puts the finalizer on the Service. Call it before any write to AWS.
func (p *pass) hold(ctx context.Context) error {
	if !p.holdsFinalizer() && !p.deleting() {
		p.object.Finalizers = append(p.object.Finalizers, keys.Finalizer)
	}
	return p.flush(ctx)
}

// settleFinalizer takes the finalizer off once nothing is left to clean up.
func (p *pass) settleFinalizer() {
	_, recorded := p.cfg.Targets.Bound(p.name)
	if p.depth == everything && !p.asks() && !recorded && !p.failed && p.retry == 0 && !p.hasLoadBalancer() && !p.hasAccelerator() {
		letGo(p.object)
	}
}
