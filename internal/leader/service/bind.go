package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// wantedGroup is a binding with its attributes.
type wantedGroup struct {
	lbsync.Binding
	attributes map[string]string
	// proxied is true if the group has proxy protocol, or is to get it.
	proxied bool
}

// follow keeps the groups that were last accepted on their ports' present node
// ports. It asks AWS nothing, so it works whatever else is refused or failing.
func (p *pass) follow(ctx context.Context) error {
	bound, recorded := p.cfg.Targets.Bound(p.name)
	if !recorded {
		if p.memory.seen == nil && p.holdsFinalizer() && !p.deleting() && meta.IsStatusConditionTrue(p.stored.Status.Conditions, keys.TargetsSynced) {
			p.cfg.Targets.ExpectRecords(ctx)
		}
		return nil
	}
	bound.Policy.Local = p.object.Spec.ExternalTrafficPolicy == v1.ServiceExternalTrafficPolicyLocal
	err, accepted := p.hold(ctx), slices.Concat(bound.Bindings, p.namedAgain(bound.Bindings))
	bound.Bindings = nil
	for _, b := range accepted {
		if nodePort := p.nodePortOf(b.Port); nodePort != 0 {
			b.NodePort = nodePort
		} else if p.nodePortTaken(b.NodePort) {
			// The group would send this Service's clients to another tenant.
			err = errors.Join(err, p.cfg.Targets.Evict(ctx, b.Group.ARN))
			continue
		}
		bound.Bindings = append(bound.Bindings, b)
	}
	if len(bound.Bindings) == len(accepted) || err == nil {
		err = errors.Join(err, p.cfg.Targets.Bind(ctx, bound))
	}
	p.failed = p.failed || err != nil
	return err
}

// namedAgain returns the groups that are being unbound although the Service asks
// for them once more. Were they to wait for a look at AWS, which may be failing,
// they could be emptied long after the annotation was rolled back.
func (p *pass) namedAgain(bound []lbsync.Binding) []lbsync.Binding {
	return slices.DeleteFunc(p.cfg.Targets.Unbinding(p.name), func(b lbsync.Binding) bool {
		named := slices.ContainsFunc(p.spec.Groups, func(ref spec.GroupRef) bool {
			return ref.Port == b.Port && (ref.Group == b.Group.ARN || strings.EqualFold(ref.Group, b.Group.Name()))
		})
		replaced := slices.ContainsFunc(bound, func(other lbsync.Binding) bool { return other.Group.Name() == b.Group.Name() })
		wanted := named && !replaced || p.spec.Auto && len(bound) == 0
		return !wanted || p.deleting() || p.nodePortOf(b.Port) == 0
	})
}

// nodePortOf finds a port again after its name or its number has changed.
func (p *pass) nodePortOf(port lbsync.Port) int32 {
	ports := p.object.Spec.Ports
	i := slices.IndexFunc(ports, func(sp v1.ServicePort) bool { return sp.Port == port.Number && sp.Protocol == port.Protocol })
	if i < 0 {
		i = slices.IndexFunc(ports, func(sp v1.ServicePort) bool { return sp.Name == port.Name && sp.Protocol == port.Protocol })
	}
	if i < 0 {
		return 0
	}
	return ports[i].NodePort
}

// nodePortTaken reports whether another Service has the node port.
func (p *pass) nodePortTaken(nodePort int32) bool {
	return slices.ContainsFunc(p.cfg.Services.GetStore().List(), func(obj any) bool {
		other, ok := obj.(*v1.Service)
		return ok && other.UID != p.object.UID && slices.ContainsFunc(other.Spec.Ports, func(sp v1.ServicePort) bool { return sp.NodePort == nodePort })
	})
}

// bind makes groups all the groups of the Service, and gives them their attributes.
func (p *pass) bind(ctx context.Context, groups []wantedGroup) error {
	if len(groups) > 0 {
		if err := p.hold(ctx); err != nil {
			return err
		}
	}
	svc := lbsync.Service{Name: p.name, UID: p.object.UID, Policy: p.spec.Policy}
	attributes := map[string]map[string]string{}
	for _, g := range groups {
		svc.Bindings = append(svc.Bindings, g.Binding)
		attributes[g.Group.ARN] = g.attributes
	}
	var attributesErr error
	svc.Prepare = func(ctx context.Context) {
		p.memory.attributes = attributes
		attributesErr = p.syncAttributes(ctx)
	}
	// Unbinding a group forgets what its attributes were, so they are restored
	// first. But if the new groups are refused, the old ones go on serving and
	// must keep theirs. So the new ones are first bound beside the old.
	dropped := p.droppedBindings(svc.Bindings)
	changed := func(b lbsync.Binding) bool { return !b.Provisioned && len(p.cfg.Targets.Found(b.Group.ARN)) > 0 }
	if len(groups) > 0 && slices.ContainsFunc(dropped, changed) {
		both := svc
		both.Bindings, svc.Prepare = slices.Concat(svc.Bindings, dropped), nil
		if err := p.recordBindings(ctx, both); err != nil {
			return err
		}
	}
	if err := p.restoreAttributes(ctx, svc.Bindings); err != nil {
		return err
	}
	err := p.recordBindings(ctx, svc)
	return errors.Join(err, attributesErr)
}

func (p *pass) recordBindings(ctx context.Context, svc lbsync.Service) error {
	err := p.cfg.Targets.Bind(ctx, svc)
	if conflict, ok := errors.AsType[*lbsync.ConflictError](err); ok && !conflict.Unbinding {
		return report.Refuse("TargetGroupInUse", "annotation %s of Service %s: %v; a group serves one Service, so unbind it there or name another",
			keys.TargetGroups, p.name, conflict)
	}
	return err
}
