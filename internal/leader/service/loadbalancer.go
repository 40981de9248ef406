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

// hasLoadBalancer reports whether anything may have been made for the Service's
// NLB. Any one of three traces is enough, since records can be lost.
func (p *pass) hasLoadBalancer() bool {
	_, recorded := p.nlbRecords.Get(nlb.RecordKey(p.name.String()))
	bound, _ := p.cfg.Targets.Bound(p.name)
	if recorded || slices.ContainsFunc(bound.Bindings, func(b lbsync.Binding) bool { return b.Provisioned }) {
		return true
	}
	// A Service that was only ever refused has the condition too, and must be free to go.
	c := p.condition(keys.LoadBalancerReady)
	return c != nil && !p.spec.Binds && p.holdsFinalizer() &&
		(c.Status == metav1.ConditionTrue || c.Reason == nlb.ReasonDeleting || p.published() != "")
}

// nodes returns the nodes, and has the Service synced again once they differ.
func (p *pass) nodes() nlb.Nodes {
	var nodes nlb.Nodes
	p.nlbMu.Lock()
	defer p.nlbMu.Unlock()
	nodes.Instances, nodes.Complete = p.cfg.Targets.Instances()
	p.footprints[p.name], p.nlbUsed = nlb.Footprint(nodes.Instances), true
	return nodes
}

func (p *pass) fill(ctx context.Context, groups []nlb.Group) error {
	var wanted []wantedGroup
	for _, g := range groups {
		wanted = append(wanted, wantedGroup{Binding: g.Binding, attributes: g.Attributes})
	}
	return p.bind(ctx, wanted)
}

// syncLoadBalancer sets LoadBalancerReady, p.hostname and the published name.
func (p *pass) syncLoadBalancer(ctx context.Context) {
	const kind = keys.LoadBalancerReady
	nlbs, err := p.nlbManager(ctx)
	if err == nil {
		err = p.hold(ctx)
	}
	if err != nil {
		p.fail(ctx, kind, err)
		return
	}
	if p.preview != nil {
		p.previewLoadBalancer(ctx, nlbs)
		return
	}

	result, err := nlbs.Sync(ctx, *p.spec.NLB, p.nodes(), p.fill)
	err = p.explainForeignARN(ctx, err, keys.AWSPrefix+"ssl-cert", p.spec.NLB.TLS.Certificates)
	// DNS and clients follow the name at once, so it waits until every port is open. Once given, it stays.
	if result.Hostname != "" && (result.Open || p.published() != "") {
		p.publishOwnNLB(result.Hostname)
	}
	if report.IsRefusal(err) {
		p.hostname = "" // the NLB is not what the spec says, so its accelerator stays as it is too
	}
	if p.reportLoadBalancer(ctx, result, err) {
		p.ready(kind, result.Reason, result.Message)
	}
}

// reportLoadBalancer passes on all but success, and reports whether it was one.
func (p *pass) reportLoadBalancer(ctx context.Context, result nlb.Result, err error) (done bool) {
	p.warn(result.Warnings...)
	p.retryAfter(result.RetryAfter)
	if err != nil {
		p.fail(ctx, keys.LoadBalancerReady, err)
	} else if !result.Done && ctx.Err() == nil {
		p.progress(keys.LoadBalancerReady, result.Reason, result.Message)
	}
	return result.Done
}

func (p *pass) previewLoadBalancer(ctx context.Context, nlbs *nlb.Manager) {
	preview, err := nlbs.Plan(ctx, *p.spec.NLB, p.nodes().Instances)
	p.hostname = preview.Hostname
	p.warn(preview.Warnings...)
	p.preview.Changes = append(p.preview.Changes, preview.Changes...)
	if err == nil {
		err = p.fill(ctx, preview.Groups)
	}
	p.fail(ctx, keys.LoadBalancerReady, err)
}

// deleteLoadBalancer reports whether all is gone, after which hasLoadBalancer is false.
func (p *pass) deleteLoadBalancer(ctx context.Context) (done bool) {
	nlbs, err := p.nlbManager(ctx)
	if err != nil {
		p.fail(ctx, keys.LoadBalancerReady, err)
		return false
	}
	if p.preview != nil {
		changes, err := nlbs.PlanDelete(ctx, p.name.String())
		p.preview.Changes = append(p.preview.Changes, changes...)
		p.fail(ctx, keys.LoadBalancerReady, err)
		return err == nil
	}

	p.stopFollowingNodes()
	result, err := nlbs.Delete(ctx, p.name.String(), func(ctx context.Context, _ []nlb.Group) error {
		if p.spec.OwnsStatus {
			p.publish("")
		}
		return p.fill(ctx, nil)
	})
	if done = p.reportLoadBalancer(ctx, result, err); done {
		p.dropCondition(keys.LoadBalancerReady)
	}
	return done
}

// forgetLoadBalancer drops the Service's record.
func (p *pass) forgetLoadBalancer(ctx context.Context) error {
	p.stopFollowingNodes()
	p.nlbMu.Lock()
	if p.nlbs != nil {
		p.nlbs.Forget(p.name.String())
	}
	p.nlbMu.Unlock()
	return p.nlbRecords.Delete(ctx, nlb.RecordKey(p.name.String()))
}

func (p *pass) stopFollowingNodes() {
	p.nlbMu.Lock()
	defer p.nlbMu.Unlock()
	delete(p.footprints, p.name)
}
