package service

import (
	"cmp"
	"context"
	"errors"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// serviceSync is one look at one Service. Its jobs each have a type of their own:
// [binder], [groupFinder], [loadBalancerSync], [adopter], [sharer] and [acceleratorSync].
type serviceSync struct {
	controller *Controller
	cfg        *Config
	name       types.NamespacedName
	state      *serviceState
	scope      scope
	// idle is true for a resync, which nobody waits for.
	idle  bool
	began time.Time
	// service is blank if gone is true.
	service *workingCopy
	gone    bool
	spec    spec.Spec

	// hostname is the DNS name of the NLB, if it is the agent's own or a bound group's and is known.
	hostname string
	// acceleratorUnhealthy is what this sync read, and awaitsAccelerator is true if the last diagnosis found no other fault.
	acceleratorUnhealthy, awaitsAccelerator bool
	// result gathers the changes, the Warnings and the time of the next look.
	result   reconcile.Result
	problems []report.Refusal
	// failed is true after an error that may pass.
	failed bool
}

func (c *Controller) newSync(name types.NamespacedName, service *v1.Service, state *serviceState) *serviceSync {
	s := &serviceSync{controller: c, cfg: &c.cfg, name: name, state: state, gone: service == nil, began: time.Now()}
	s.service = newWorkingCopy(cmp.Or(service, &v1.Service{}))
	s.parse()
	return s
}

// parse sets spec. What a Service means depends on its adoption and on its shared NLB, so it is read again once those are known.
func (s *serviceSync) parse() {
	options := s.cfg.Options.Options
	options.Frame = s.state.frame
	s.spec = spec.Parse(s.service.stored, options)
}

func (s *serviceSync) bindings() binder { return binder{s} }

func (s *serviceSync) loadBalancer() loadBalancerSync {
	return loadBalancerSync{s, s.controller.loadBalancers}
}

func (s *serviceSync) accelerator() acceleratorSync {
	return acceleratorSync{s, s.controller.accelerators}
}

// asks reports whether the Service wants something of the agent, even in words that are refused.
func (s *serviceSync) asks() bool {
	return !s.service.deleting() && (s.spec.Any() || s.spec.Refused != nil)
}

// involved reports whether the agent has, or is asked to have, anything to do with the Service.
func (s *serviceSync) involved() bool {
	_, recorded := s.cfg.Targets.Bound(s.name)
	return recorded || s.asks() || s.service.hasFinalizer() || s.service.hasConditions()
}

func (s *serviceSync) run(ctx context.Context, scope scope) {
	s.scope = scope
	if !s.spec.Shares.Shared() || s.state.frame != nil || s.spec.Malformed() {
		s.result.Warn(s.spec.Warnings...)
	}
	switch {
	case !s.involved():
		return
	case s.gone: // its finalizer was taken off by hand
		s.fail(ctx, keys.TargetsSynced, s.cfg.Targets.Unbind(ctx, s.name))
		return
	case s.spec.Released:
		s.release(ctx)
		return
	case scope == statusOnly, s.adopter().yields(ctx):
	case s.service.deleting():
		s.state.targetsErr = s.bindings().followPorts(ctx)
		s.sharer().inTurn(ctx, func() { s.tearDown(ctx) })
	default:
		s.state.targetsErr = s.bindings().followPorts(ctx)
		s.sharer().inTurn(ctx, func() { s.configure(ctx) })
	}
	s.reportTargets()
	if scope == everything && !s.asks() && s.nothingLeft() {
		letGo(s.service.Service)
	}
}

// nothingLeft reports whether the finalizer has no more to guard.
func (s *serviceSync) nothingLeft() bool {
	_, recorded := s.cfg.Targets.Bound(s.name)
	return !recorded && !s.failed && s.result.RetryAfter == 0 && !s.loadBalancer().mayExist() && !s.accelerator().mayExist()
}

// configure carries out what the Service asks for. Any refusal leaves the rest
// of its configuration as it is.
func (s *serviceSync) configure(ctx context.Context) {
	if !s.adopter().admits(ctx) || !s.sharer().admits(ctx) {
		return
	}
	if refused := s.spec.Refused; refused != nil {
		if refused.Condition == keys.AcceleratorReady {
			s.fail(ctx, keys.AcceleratorReady, s.accelerator().begin(ctx))
		}
		s.fail(ctx, refused.Condition, &refused.Refusal)
		return
	}
	if !s.spec.Provisions && !s.removeUnwantedLoadBalancer(ctx) || !s.accelerator().allowsLoadBalancer(ctx) {
		return
	}

	var err error
	switch {
	case s.spec.Binds:
		err = groupFinder{s}.findAndBind(ctx)
	case !s.spec.Provisions:
		err = s.bindings().bind(ctx, nil)
	case s.scope == everything:
		s.loadBalancer().sync(ctx)
	default:
		// This goes under the condition that a full sync uses, so that one fault is one Event.
		s.fail(ctx, keys.LoadBalancerReady, s.bindings().syncAttributes(ctx))
	}
	switch s.fail(ctx, keys.TargetsSynced, err); {
	case s.scope != everything:
	case !s.spec.Accelerates:
		s.accelerator().delete(ctx)
	case err == nil:
		s.accelerator().sync(ctx)
	}
}

// removeUnwantedLoadBalancer reports whether the Service has none of the agent's. An NLB goes
// only with the type LoadBalancer or with the class, never because of a flag or an annotation.
func (s *serviceSync) removeUnwantedLoadBalancer(ctx context.Context) (none bool) {
	class := s.service.Spec.LoadBalancerClass
	switch {
	case !s.loadBalancer().mayExist():
		s.service.dropCondition(keys.LoadBalancerReady)
		return true
	case s.service.Spec.Type == v1.ServiceTypeLoadBalancer && class != nil && *class == keys.LBCClass && s.adopter().mayHaveAdopted(ctx):
	case s.service.Spec.Type != v1.ServiceTypeLoadBalancer, class != nil && *class != keys.LoadBalancerClass:
		return s.scope == everything && s.deleteResources(ctx)
	case s.spec.Binds:
		s.fail(ctx, keys.LoadBalancerReady, report.Refuse("LoadBalancerInUse",
			"Service %s has an NLB that the agent made, and the annotation %s would replace it; remove the annotation, or put it on a new Service and delete this one",
			s.name, keys.TargetGroups))
	default:
		s.fail(ctx, keys.LoadBalancerReady, report.Refuse("NotClaimed",
			"Service %s has an NLB that the agent made, but no longer claims it, so the NLB stays as it is; run the agent with --claim-unclassed and name no other controller in %stype, or run: node-agent release %s",
			s.name, keys.AWSPrefix, s.name))
	}
	return false
}

// deleteResources takes the accelerator down before the NLB behind it, and reports whether both are gone or retained.
func (s *serviceSync) deleteResources(ctx context.Context) (done bool) {
	if !s.adopter().letsGo(ctx) {
		return false
	}
	if shared, err := s.sharer().toLeave(ctx); err != nil || shared.Shared() {
		s.fail(ctx, keys.LoadBalancerReady, err)
		return err == nil && s.sharer().leave(ctx, shared)
	}
	if spec.Retains(s.service.stored, s.cfg.Options.Options) {
		return s.accelerator().retain(ctx) && (!s.loadBalancer().mayExist() || s.loadBalancer().retain(ctx))
	}
	return s.accelerator().delete(ctx) && (!s.loadBalancer().mayExist() || s.loadBalancer().delete(ctx))
}

// tearDown goes by what was made, not by the annotations, which may be malformed by now.
func (s *serviceSync) tearDown(ctx context.Context) {
	groupFinder{s}.warnOfLeftNLB()
	if s.deleteResources(ctx) {
		err := s.bindings().restoreAttributes(ctx, nil)
		if err == nil {
			err = s.cfg.Targets.Unbind(ctx, s.name)
		}
		s.fail(ctx, keys.TargetsSynced, err)
	}
}

// release lets go of the Service, and changes nothing in AWS.
func (s *serviceSync) release(ctx context.Context) {
	s.state.frame = nil // What it shares stays the other members'.
	err := errors.Join(s.cfg.Targets.Forget(ctx, s.name), s.loadBalancer().forget(ctx), s.accelerator().forget(ctx))
	if s.fail(ctx, keys.TargetsSynced, err); err == nil {
		letGo(s.service.Service)
	}
}
