package service

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// loadBalancerSync is the part of a sync that concerns the Service's own NLB.
type loadBalancerSync struct {
	*serviceSync
	all *loadBalancers
}

func (l loadBalancerSync) owner() nlb.Owner { return nlb.ServiceOwner(l.name.String()) }

func (l loadBalancerSync) record() nlb.Record {
	r, _ := l.all.records.Get(l.owner().RecordKey())
	return r
}

// mayExist reports whether anything may have been made for the Service's
// NLB. Any one of three traces is enough, since records can be lost.
func (l loadBalancerSync) mayExist() bool {
	record, recorded := l.all.records.Get(l.owner().RecordKey())
	bound, _ := l.cfg.Targets.Bound(l.name)
	if recorded && !record.Retained || slices.ContainsFunc(bound.Bindings, func(b lbsync.Binding) bool { return b.Provisioned }) {
		return true
	}
	// A Service that was only ever refused has the condition too, and must be free to go.
	c := l.service.condition(keys.LoadBalancerReady)
	return c != nil && !record.Retained && !l.spec.Binds && l.service.hasFinalizer() && c.Reason != keys.WaitingForPeer && c.Reason != keys.NotAdoptable &&
		(c.Status == metav1.ConditionTrue || c.Reason == string(nlb.Deleting) || l.service.published() != "")
}

// sync sets LoadBalancerReady, the hostname and the published name.
func (l loadBalancerSync) sync(ctx context.Context) {
	manager, err := l.all.manager.get(ctx)
	if err == nil {
		err = l.service.addFinalizer(ctx)
	}
	if err != nil {
		l.fail(ctx, keys.LoadBalancerReady, err)
		return
	}
	wanted := l.withNamedPorts(*l.spec.NLB)
	if l.spec.Shares.Shared() {
		wanted.Share = sharer{l}.share(wanted.Share)
	}
	nodes := l.all.nodesFor(l.name)
	result := manager.Sync(ctx, wanted, nodes, l.bindGroups)
	if result.Done() {
		result.Errors = report.Split(adopter{l}.finish(ctx, nodes.Complete))
	}
	// DNS and clients follow the name at once, so it waits until every port is open. Once given, it stays.
	if result.Hostname != "" && (result.Open || l.service.published() != "") {
		if l.hostname = result.Hostname; !l.accelerator().published() {
			l.service.publish(result.Hostname)
		}
	}
	if report.IsRefusal(result.Err()) {
		l.hostname = "" // the NLB is not what the spec says, so its accelerator stays as it is too
	}
	if l.report(ctx, result, l.explainForeignARN(ctx, result.Err(), keys.AWSPrefix+"ssl-cert", l.spec.NLB.TLS.Certificates)); result.Done() {
		l.service.setReady(keys.LoadBalancerReady, string(result.State), result.Message)
	}
}

// withNamedPorts adds the numbers that the pods give to named target ports, if the NLB's own node rules need them.
func (l loadBalancerSync) withNamedPorts(wanted nlb.Spec) nlb.Spec {
	if wanted.Adoption.NodeRules.Exists() && l.spec.PodTargets {
		wanted.Ports = slices.Clone(wanted.Ports)
		for i, p := range wanted.Ports {
			if p.TargetPort == 0 {
				wanted.Ports[i].NamedPorts = l.cfg.Pods.NumbersOf(l.name, p.Name)
			}
		}
	}
	return wanted
}

func (s *serviceSync) namedPorts() (all []int32) {
	if s.spec.NLB != nil {
		for _, p := range s.loadBalancer().withNamedPorts(*s.spec.NLB).Ports {
			all = append(all, p.NamedPorts...)
		}
	}
	return all
}

func (l loadBalancerSync) bindGroups(ctx context.Context, groups []nlb.Group) error {
	var desired []desiredGroup
	for _, g := range groups {
		desired = append(desired, desiredGroup{Binding: g.Binding, attributes: g.Attributes})
	}
	return l.bindings().bind(ctx, desired)
}

// unbindGroups is for a Service that the NLB no longer serves.
func (l loadBalancerSync) unbindGroups(ctx context.Context, _ []nlb.Group) error {
	if l.spec.OwnsStatus {
		l.service.publish("")
	}
	return l.bindGroups(ctx, nil)
}

// report passes on all but success.
func (l loadBalancerSync) report(ctx context.Context, result nlb.Result, err error) {
	l.collect(result.Result)
	if l.fail(ctx, keys.LoadBalancerReady, err); err == nil && !result.Done() && ctx.Err() == nil {
		l.service.setInProgress(keys.LoadBalancerReady, string(result.State), result.Message)
	}
}

// delete reports whether all is gone, after which mayExist is false.
func (l loadBalancerSync) delete(ctx context.Context) (done bool) {
	manager, err := l.all.manager.get(ctx)
	if err != nil {
		l.fail(ctx, keys.LoadBalancerReady, err)
		return false
	}
	l.all.stopFollowingNodes(l.name)
	result := manager.Delete(ctx, l.owner(), l.unbindGroups)
	if l.report(ctx, result, result.Err()); result.Done() {
		l.service.dropCondition(keys.LoadBalancerReady)
	}
	return result.Done()
}

// forget drops the Service's record, and leaves its NLB as it is.
func (l loadBalancerSync) forget(ctx context.Context) error {
	l.all.stopFollowingNodes(l.name)
	if manager := l.all.manager.built.Load(); manager != nil {
		manager.Forget(l.owner())
	}
	return l.all.records.Delete(ctx, l.owner().RecordKey())
}
