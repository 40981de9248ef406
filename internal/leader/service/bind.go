package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// binder tells lbsync which target groups the Service has, and keeps their attributes.
type binder struct{ *serviceSync }

// desiredGroup is a binding with its attributes.
type desiredGroup struct {
	lbsync.Binding
	attributes map[string]string
	// proxied is true if the group has proxy protocol, or is to get it.
	proxied bool
}

// groupAttributes is what is known of one group's attributes.
type groupAttributes struct {
	attributes.Keeper
	// accepted is false until a sync has bound the group. desired is what it named then.
	accepted bool
	desired  map[string]string
}

// followEdit passes a new node port or traffic policy on to the groups at once.
// The Service's sync does that too, but an earlier one may be waiting for AWS.
func (c *Controller) followEdit(ctx context.Context, name types.NamespacedName) {
	if _, recorded := c.cfg.Targets.Bound(name); recorded {
		if err := c.cfg.Targets.Amend(ctx, name, c.amend); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not record the Service's node ports")
		}
	}
}

// amend gives bindings the node ports and the traffic policy that their Service has now.
func (c *Controller) amend(bound *lbsync.Service) {
	service := c.latest(bound.Name)
	if service == nil || service.UID != bound.UID || c.cfg.Engine.DryRun || spec.Released(service) {
		return
	}
	bound.Policy.Local = service.Spec.ExternalTrafficPolicy == v1.ServiceExternalTrafficPolicyLocal
	for i, b := range bound.Bindings {
		bound.Bindings[i].NodePort = cmp.Or(nodePortOf(service, b.Port), b.NodePort)
	}
}

func nodePortOf(service *v1.Service, port lbsync.Port) int32 { return findPort(service, port).NodePort }

// findPort finds a port again after its name or its number has changed. It returns the zero value for one that has gone.
func findPort(service *v1.Service, port lbsync.Port) v1.ServicePort {
	ports := service.Spec.Ports
	i := slices.IndexFunc(ports, func(sp v1.ServicePort) bool { return sp.Port == port.Number && sp.Protocol == port.Protocol })
	if i < 0 {
		i = slices.IndexFunc(ports, func(sp v1.ServicePort) bool { return sp.Name == port.Name && sp.Protocol == port.Protocol })
	}
	if i < 0 {
		return v1.ServicePort{}
	}
	return ports[i]
}

// followPorts keeps the groups that were last accepted on their ports' present node
// ports. It needs no answer from AWS, so it works whatever else is refused or failing.
func (b binder) followPorts(ctx context.Context) error {
	bound, recorded := b.cfg.Targets.Bound(b.name)
	if !recorded {
		wasBound := b.service.hasFinalizer() && !b.service.deleting() && meta.IsStatusConditionTrue(b.service.stored.Status.Conditions, keys.TargetsSynced)
		if b.state.seen == nil && wasBound {
			b.cfg.Targets.ExpectRecords(ctx)
		}
		return nil
	}
	bound.Policy.Local = b.service.Spec.ExternalTrafficPolicy == v1.ServiceExternalTrafficPolicyLocal
	err, accepted := b.service.addFinalizer(ctx), slices.Concat(bound.Bindings, b.namedAgain(bound.Bindings))
	bound.Bindings, bound.Amend = nil, b.controller.amend
	for _, binding := range accepted {
		if nodePort := nodePortOf(b.service.Service, binding.Port); nodePort != 0 {
			binding.NodePort = nodePort
		} else if binding.HoldsNodes() && b.nodePortTaken(binding.NodePort) {
			// The port is gone and another Service has its node port, so the group would send clients to another tenant.
			err = errors.Join(err, b.evict(ctx, binding))
			continue
		}
		bound.Bindings = append(bound.Bindings, binding)
	}
	// Leaving out a group whose eviction has failed could unbind it with its targets still in.
	if len(bound.Bindings) == len(accepted) || err == nil {
		err = errors.Join(err, b.cfg.Targets.Bind(ctx, bound))
	}
	b.failed = b.failed || err != nil
	return err
}

// evict empties and unbinds a group. That forgets what its attributes were, so they are restored first, if that is quick.
func (b binder) evict(ctx context.Context, binding lbsync.Binding) error {
	const patience = 2 * time.Second
	quickly, cancel := context.WithTimeout(awsapi.Foreground(ctx), patience)
	defer cancel()
	if err := b.restoreGroup(quickly, binding); err != nil {
		b.warnNotRestored(binding, err)
	}
	return b.cfg.Targets.Evict(ctx, binding.Group.ARN)
}

// namedAgain returns the groups that are being emptied although the Service names
// them once more, as after a rollback. They are bound again without a look at AWS,
// which may be failing: otherwise they could be emptied long after the rollback.
func (b binder) namedAgain(bound []lbsync.Binding) []lbsync.Binding {
	return slices.DeleteFunc(b.cfg.Targets.Unbinding(b.name), func(old lbsync.Binding) bool {
		named := slices.ContainsFunc(b.spec.Groups, func(ref spec.GroupRef) bool {
			return ref.Port == old.Port && (ref.Group == old.Group.ARN || strings.EqualFold(ref.Group, old.Group.Name()))
		})
		replaced := slices.ContainsFunc(bound, func(other lbsync.Binding) bool { return other.Group.Name() == old.Group.Name() })
		wanted := named && !replaced || b.spec.Auto && len(bound) == 0
		port := findPort(b.service.Service, old.Port)
		return !wanted || b.service.deleting() || port.Port == 0 || old.HoldsNodes() && port.NodePort == 0
	})
}

// nodePortTaken reports whether another Service has the node port.
func (b binder) nodePortTaken(nodePort int32) bool {
	return slices.ContainsFunc(b.cfg.Services.GetStore().List(), func(obj any) bool {
		other, ok := obj.(*v1.Service)
		return ok && other.UID != b.service.UID && slices.ContainsFunc(other.Spec.Ports, func(sp v1.ServicePort) bool { return sp.NodePort == nodePort })
	})
}

// bind makes groups all the groups of the Service, and gives them their attributes.
func (b binder) bind(ctx context.Context, groups []desiredGroup) error {
	if len(groups) > 0 {
		if err := b.service.addFinalizer(ctx); err != nil {
			return err
		}
	}
	svc := lbsync.Service{Name: b.name, UID: b.service.UID, Policy: b.spec.Policy, Amend: b.controller.amend}
	for _, g := range groups {
		g.NodePort = cmp.Or(b.lastNodePortIfGone(g.Port), g.NodePort)
		g.Inherits = g.Inherits && !b.spec.SharesGroups
		if !g.HoldsNodes() || g.NodePort != 0 { // A group of nodes that a port is leaving for pods may have lost its node port.
			svc.Bindings = append(svc.Bindings, g.Binding)
		}
	}
	var attributesErr error
	svc.Prepare = func(ctx context.Context) {
		for _, known := range b.state.attributes {
			known.accepted = false
		}
		for _, g := range groups {
			known := b.attributesOf(g.Group.ARN)
			known.accepted, known.desired = true, g.attributes
		}
		attributesErr = b.syncAttributes(ctx)
	}
	// Unbinding a group forgets what its attributes were, so they are restored
	// first. But if the new groups are refused, the old ones go on serving and
	// must keep theirs. So the new ones are first bound beside the old.
	dropped := b.bindingsOtherThan(svc.Bindings)
	changed := func(old lbsync.Binding) bool { return !old.Provisioned && len(b.cfg.Targets.Found(old.Group.ARN)) > 0 }
	if len(groups) > 0 && slices.ContainsFunc(dropped, changed) {
		both := svc
		both.Bindings, svc.Prepare = slices.Concat(svc.Bindings, dropped), nil
		if err := b.record(ctx, both); err != nil {
			return err
		}
	}
	if err := b.restoreAttributes(ctx, svc.Bindings); err != nil {
		return err
	}
	err := b.record(ctx, svc)
	return errors.Join(err, attributesErr)
}

// lastNodePortIfGone returns the recorded node port of a port that has been removed since this sync
// began, or else 0. The one that the sync began with may be older, and so be another Service's by now.
func (b binder) lastNodePortIfGone(port lbsync.Port) int32 {
	if latest := b.controller.latest(b.name); b.cfg.Engine.DryRun || latest != nil && nodePortOf(latest, port) != 0 {
		return 0
	}
	bound, _ := b.cfg.Targets.Bound(b.name)
	for _, binding := range bound.Bindings {
		if binding.Port == port && binding.HoldsNodes() {
			return binding.NodePort
		}
	}
	return 0
}

func (b binder) record(ctx context.Context, svc lbsync.Service) error {
	err := b.cfg.Targets.Bind(ctx, svc)
	if conflict, ok := errors.AsType[*lbsync.ConflictError](err); ok && !conflict.Unbinding {
		return report.Refuse("TargetGroupInUse", "annotation %s of Service %s: %v; a group serves one Service, so unbind it there or name another",
			keys.TargetGroups, b.name, conflict)
	}
	return err
}

func (b binder) bindingsOtherThan(kept []lbsync.Binding) []lbsync.Binding {
	bound, _ := b.cfg.Targets.Bound(b.name)
	return slices.DeleteFunc(bound.Bindings, func(binding lbsync.Binding) bool {
		return slices.ContainsFunc(kept, func(k lbsync.Binding) bool { return k.Group.ARN == binding.Group.ARN })
	})
}

func (b binder) attributesOf(arn string) *groupAttributes {
	if b.state.attributes == nil {
		b.state.attributes = map[string]*groupAttributes{}
	}
	if b.state.attributes[arn] == nil {
		b.state.attributes[arn] = &groupAttributes{Keeper: attributes.Keeper{ELB: b.cfg.AWS.ELB, Engine: b.cfg.Engine, Store: b.cfg.Targets, ARN: arn}}
	}
	return b.state.attributes[arn]
}

// syncAttributes gives all groups, at once, the attributes that were last accepted for them.
func (b binder) syncAttributes(ctx context.Context) error {
	bound, _ := b.cfg.Targets.Bound(b.name)
	results, errs := make([]reconcile.Result, len(bound.Bindings)), make([]error, len(bound.Bindings))
	var wg sync.WaitGroup
	for i, binding := range bound.Bindings {
		if known := b.state.attributes[binding.Group.ARN]; known != nil && known.accepted {
			wg.Go(func() { results[i], errs[i] = known.Apply(ctx, known.desired, binding.Provisioned) })
		}
	}
	wg.Wait()
	for _, result := range results {
		b.collect(result)
	}
	return errors.Join(errs...)
}

// restoreAttributes gives back what they had to the bound groups that are not
// among kept. One that AWS will not change holds up no unbinding.
func (b binder) restoreAttributes(ctx context.Context, kept []lbsync.Binding) error {
	for _, dropped := range b.bindingsOtherThan(kept) {
		if err := b.restoreGroup(ctx, dropped); awsapi.IsPermanent(err) {
			b.warnNotRestored(dropped, err)
		} else if err != nil {
			return err
		}
		delete(b.state.attributes, dropped.Group.ARN)
		b.cfg.Engine.Drift.Forget("target group " + dropped.Group.Name())
	}
	return nil
}

func (b binder) restoreGroup(ctx context.Context, binding lbsync.Binding) error {
	if binding.Provisioned {
		return nil
	}
	result, err := b.attributesOf(binding.Group.ARN).Apply(ctx, nil, false)
	if b.collect(reconcile.Result{Changes: result.Changes}); awsapi.IsNotFound(err) {
		return nil
	}
	return err
}

func (b binder) warnNotRestored(binding lbsync.Binding, err error) {
	b.warn("AttributesNotRestored", "%s; set these by hand: %q", awsapi.Message(err), b.cfg.Targets.Found(binding.Group.ARN))
}
