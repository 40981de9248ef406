package service

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
)

const (
	acceleratorsOff = "AcceleratorsDisabled"
	// noneMade is put in the message of a refusal that came before any create. It tells later
	// leaders that a deletion may go on even if they are not allowed to look for an accelerator.
	// Any other write of the condition drops it, which errs on the side of looking.
	noneMade = "; the agent has made no accelerator for this Service"
)

// hasAccelerator reports whether an accelerator may have been made for the
// Service. The record of that is AcceleratorReady itself, which is written before
// the first call to AWS and removed after the last.
func (p *pass) hasAccelerator() bool {
	c := p.condition(keys.AcceleratorReady)
	switch {
	case !p.cfg.AWS.HasAccelerators():
		return false
	case p.cfg.GlobalAccelerator:
		return c != nil || p.object.Annotations[keys.AcceleratorDNSName] != ""
	}
	// Nothing can be looked up now, so a mere typing error must not hold the Service.
	return c != nil && !p.neverMadeAccelerator() && (c.Reason != spec.ReasonInvalid || p.object.Annotations[keys.AcceleratorDNSName] != "")
}

// neverMadeAccelerator reports whether the Service itself shows that no leader has asked AWS for an accelerator.
func (p *pass) neverMadeAccelerator() bool {
	c := p.condition(keys.AcceleratorReady)
	return p.object.Annotations[keys.AcceleratorDNSName] == "" && (c == nil || strings.Contains(c.Message, noneMade))
}

// refuse is [pass.fail] for a refusal that needed no call to AWS.
func (p *pass) refuse(ctx context.Context, kind string, err error) {
	if err != nil && kind == keys.AcceleratorReady && p.preview == nil && p.neverMadeAccelerator() {
		err = fmt.Errorf("%w%s", err, noneMade)
	}
	p.fail(ctx, kind, err)
}

// publishesAccelerator reports whether the agent has put an accelerator's name into the status.
func (p *pass) publishesAccelerator() bool {
	return p.hasLoadBalancer() && p.hasAccelerator() && accelerator.AddressTypeOf(p.published()) != ""
}

// publishOwnNLB notes the DNS name of the agent's own NLB, and publishes it unless the accelerator's stands in for it.
func (p *pass) publishOwnNLB(hostname string) {
	if p.hostname = hostname; !p.publishesAccelerator() {
		p.publish(hostname)
	}
}

// checkAccelerator reports whether the Service's NLB may be made or changed: not
// if AWS would allow no accelerator, or not the present one, in front of it.
func (p *pass) checkAccelerator(ctx context.Context) bool {
	traits := p.spec.Traits()
	if traits == nil || !p.spec.Accelerates || !p.cfg.GlobalAccelerator {
		return true
	}
	_, err := accelerator.Check(*p.spec.Accelerator, *traits, accelerator.AddressTypeOf(p.published()))
	p.refuse(ctx, keys.AcceleratorReady, err)
	return err == nil
}

// syncAccelerator sets AcceleratorReady, the annotations and the published name.
func (p *pass) syncAccelerator(ctx context.Context) {
	switch {
	case p.cfg.GlobalAccelerator:
		p.fail(ctx, keys.AcceleratorReady, p.keepAccelerator(ctx))
	case p.hasAccelerator():
		p.setCondition(keys.AcceleratorReady, metav1.ConditionUnknown, acceleratorsOff,
			"the agent runs without --global-accelerator, so the accelerator of Service "+p.name.String()+" stays as it is and is not kept up to date; add that flag",
			v1.EventTypeWarning)
	default:
		p.dropCondition(keys.AcceleratorReady)
		p.warn(report.Warn(acceleratorsOff,
			"annotation %s of Service %s has no effect, because the agent runs without --global-accelerator; add that flag, or remove the annotation",
			keys.Accelerator, p.name))
	}
}

func (p *pass) keepAccelerator(ctx context.Context) error {
	const kind = keys.AcceleratorReady
	manager, err := p.acceleratorManager(ctx)
	if err != nil {
		return err
	}
	hostname := p.hostname
	if !p.spec.Provisions {
		hostname = cmp.Or(hostname, p.published())
	}
	if p.preview != nil {
		changes, err := manager.Plan(ctx, *p.spec.Accelerator, hostname, p.spec.Traits())
		p.preview.Changes = append(p.preview.Changes, changes...)
		return err
	}

	if err := p.beginAccelerator(ctx, manager, hostname); err != nil {
		return err
	}
	if p.spec.Provisions && hostname == "" {
		return nil // LoadBalancerReady says why, and its retry is ours too
	}
	if err := p.hold(ctx); err != nil {
		return err
	}
	result, err := manager.Sync(ctx, *p.spec.Accelerator, hostname, p.spec.Traits())
	p.warn(result.Warnings...)
	p.retryAfter(result.RetryAfter)
	if result.Absent {
		p.withdrawAccelerator(hostname)
	}
	switch {
	case awsapi.IsDenied(err) && manager.NoneMade(p.name.String()):
		return fmt.Errorf("%w%s", err, noneMade)
	case err != nil:
	case result.State == accelerator.Ready:
		metav1.SetMetaDataAnnotation(&p.object.ObjectMeta, keys.AcceleratorDNSName, result.Accelerator.DNSName)
		metav1.SetMetaDataAnnotation(&p.object.ObjectMeta, keys.AcceleratorAddresses, result.Accelerator.JoinAddresses(","))
		if p.spec.Provisions {
			p.publish(result.Accelerator.DNSName)
		}
		p.ready(kind, string(result.State), result.Message)
	default:
		p.progress(kind, string(result.State), result.Message)
	}
	return err
}

// beginAccelerator makes AcceleratorReady say that an accelerator may exist, as it must before a create.
func (p *pass) beginAccelerator(ctx context.Context, manager *accelerator.Manager, hostname string) error {
	c, neverMade := p.condition(keys.AcceleratorReady), p.neverMadeAccelerator()
	if neverMade {
		manager.Begin(p.name.String())
	}
	if neverMade && c != nil {
		// While the rights are missing, the condition must not change and change back at every resync.
		if _, err := manager.Plan(ctx, *p.spec.Accelerator, hostname, p.spec.Traits()); awsapi.IsDenied(err) {
			return fmt.Errorf("%w%s", err, noneMade)
		}
	}
	if neverMade || c == nil || c.Reason == spec.ReasonInvalid {
		p.progress(keys.AcceleratorReady, string(accelerator.Waiting), "Waiting for the load balancer")
	}
	return nil
}

// withdrawAccelerator stops sending clients to the accelerator, and sends them to the NLB.
func (p *pass) withdrawAccelerator(nlbHostname string) {
	if p.publishesAccelerator() {
		p.publish(nlbHostname)
	}
	delete(p.object.Annotations, keys.AcceleratorDNSName)
	delete(p.object.Annotations, keys.AcceleratorAddresses)
}

// deleteAccelerator reports whether there is none, after which hasAccelerator is false.
func (p *pass) deleteAccelerator(ctx context.Context) (done bool) {
	if p.hasAccelerator() {
		done, err := p.dismantleAccelerator(ctx)
		if p.fail(ctx, keys.AcceleratorReady, err); !done {
			return false
		}
	}
	p.dropCondition(keys.AcceleratorReady)
	return true
}

func (p *pass) dismantleAccelerator(ctx context.Context) (done bool, err error) {
	if !p.cfg.GlobalAccelerator {
		return false, report.Refuse(acceleratorsOff,
			"Service %s may have an accelerator, which the agent cannot delete while it runs without --global-accelerator; "+
				"add that flag, or run `node-agent release %s` and delete by hand what that lists", p.name, p.name)
	}
	manager, err := p.acceleratorManager(ctx)
	if err != nil {
		return false, err
	}
	if p.preview != nil {
		changes, err := manager.PlanDelete(ctx, p.name.String())
		p.preview.Changes = append(p.preview.Changes, changes...)
		return err == nil, err
	}

	if p.neverMadeAccelerator() {
		manager.Begin(p.name.String())
	}
	hostname := p.hostname
	if hostname == "" && p.publishesAccelerator() {
		if hostname, err = manager.Origin(ctx, p.name.String()); err != nil {
			return false, err
		}
	}
	if c := p.condition(keys.AcceleratorReady); c == nil || c.Status != metav1.ConditionFalse {
		p.progress(keys.AcceleratorReady, string(accelerator.Deleting), "Deleting the accelerator")
	}
	p.withdrawAccelerator(hostname)
	if err := p.hold(ctx); err != nil {
		return false, err
	}
	result, err := manager.Delete(ctx, p.name.String())
	if err == nil && result.State != accelerator.Deleted {
		p.retryAfter(result.RetryAfter)
		p.progress(keys.AcceleratorReady, string(result.State), result.Message)
	}
	return result.State == accelerator.Deleted, err
}
