package service

import (
	"cmp"
	"context"
	"errors"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
)

const acceleratorsOff = "AcceleratorsDisabled"

// acceleratorSync is the part of a sync that concerns the Service's Global Accelerator.
type acceleratorSync struct {
	*serviceSync
	all *accelerators
}

// owner returns whose the accelerator is: the Service's, or its shared NLB's.
func (a acceleratorSync) owner() string {
	if a.state.frame != nil {
		return a.state.frame.Owner.Name
	}
	return a.name.String()
}

func (a acceleratorSync) uid() string {
	if a.state.frame != nil {
		return a.owner()
	}
	return string(a.service.UID)
}

func (a acceleratorSync) record() (_ accelerator.Record, recorded bool) {
	r, _ := a.all.records.Get(accelerator.RecordKey(a.owner()))
	return r, r.UID == a.uid() && r.UID != ""
}

// mayExist reports whether an accelerator may have been made for the Service. The first
// release kept no record, and records can be lost, so what is on the Service counts too.
func (a acceleratorSync) mayExist() bool {
	r, recorded := a.record()
	c, named := a.service.condition(keys.AcceleratorReady), a.service.Annotations[keys.AcceleratorDNSName] != ""
	switch {
	case !a.cfg.AWS.HasAccelerators():
		return false
	case recorded && r.MayExist:
		return true
	case a.cfg.GlobalAccelerator:
		return c != nil || named // looking costs little
	default: // nothing can be looked up now, so a mere typing error must not hold the Service
		return c != nil && (named || !recorded && c.Reason != spec.ReasonInvalid)
	}
}

// begin records that the Service has no accelerator, while that is still certain. It comes
// before AcceleratorReady is first set, since later leaders would take that for a sign of one.
func (a acceleratorSync) begin(ctx context.Context) error {
	if _, recorded := a.record(); recorded || a.service.condition(keys.AcceleratorReady) != nil || a.service.Annotations[keys.AcceleratorDNSName] != "" {
		return nil
	}
	return a.all.records.Put(ctx, accelerator.RecordKey(a.owner()), accelerator.Record{UID: a.uid()})
}

// forget drops the Service's record, and leaves its accelerator as it is.
func (a acceleratorSync) forget(ctx context.Context) error {
	return a.all.records.Delete(ctx, accelerator.RecordKey(a.owner()))
}

// published reports whether the agent has put an accelerator's name into the status, in place of its NLB's.
func (a acceleratorSync) published() bool {
	return a.loadBalancer().mayExist() && a.mayExist() && accelerator.AddressTypeOf(a.service.published()) != ""
}

// allowsLoadBalancer reports whether the Service's NLB may be made or changed: not
// if AWS would allow no accelerator, or not the present one, in front of it.
func (a acceleratorSync) allowsLoadBalancer(ctx context.Context) bool {
	traits := a.spec.Traits()
	if traits == nil || !a.spec.Accelerates || !a.cfg.GlobalAccelerator {
		return true
	}
	_, err := accelerator.Check(*a.spec.Accelerator, *traits, accelerator.AddressTypeOf(a.service.published()))
	if err != nil {
		a.fail(ctx, keys.AcceleratorReady, errors.Join(err, a.begin(ctx)))
	}
	return err == nil
}

// sync sets AcceleratorReady, the annotations and the published name.
func (a acceleratorSync) sync(ctx context.Context) {
	switch {
	case a.cfg.GlobalAccelerator:
		a.fail(ctx, keys.AcceleratorReady, a.keep(ctx))
	case a.mayExist():
		a.service.setCondition(keys.AcceleratorReady, metav1.ConditionUnknown, acceleratorsOff,
			"the agent runs without --global-accelerator, so the accelerator of Service "+a.name.String()+" stays as it is and is not kept up to date; add that flag",
			v1.EventTypeWarning)
	default:
		a.service.dropCondition(keys.AcceleratorReady)
		a.warn(acceleratorsOff, "annotation %s of Service %s has no effect, because the agent runs without --global-accelerator; add that flag, or remove the annotation",
			keys.Accelerator, a.name)
	}
}

func (a acceleratorSync) keep(ctx context.Context) error {
	const kind = keys.AcceleratorReady
	manager, err := a.all.manager.get(ctx)
	if err = cmp.Or(err, a.begin(ctx)); err != nil {
		return err
	}
	hostname := a.hostname
	if !a.spec.Provisions {
		hostname = cmp.Or(hostname, a.service.published())
	}
	if c := a.service.condition(kind); c == nil || c.Reason == spec.ReasonInvalid {
		a.service.setInProgress(kind, string(accelerator.Waiting), "Waiting for the load balancer")
	}
	if a.spec.Provisions && hostname == "" && !a.cfg.Engine.DryRun {
		return nil // LoadBalancerReady says why, and its retry is ours too
	}
	if err := a.service.addFinalizer(ctx); err != nil {
		return err
	}
	result := manager.Sync(ctx, *a.spec.Accelerator, hostname, a.spec.Traits())
	if a.collect(result.Result); result.Absent {
		a.withdraw(hostname)
	}
	switch {
	case len(result.Errors) > 0:
	case result.State == accelerator.Ready:
		a.acceleratorUnhealthy = result.Unhealthy
		metav1.SetMetaDataAnnotation(&a.service.ObjectMeta, keys.AcceleratorDNSName, result.Accelerator.DNSName)
		metav1.SetMetaDataAnnotation(&a.service.ObjectMeta, keys.AcceleratorAddresses, result.Accelerator.JoinAddresses(","))
		if a.spec.Provisions && !a.spec.NLB.Adoption.KeepsHostname {
			a.service.publish(result.Accelerator.DNSName)
		}
		a.service.setReady(kind, string(result.State), result.Message)
	default:
		a.service.setInProgress(kind, string(result.State), result.Message)
	}
	return result.Err()
}

// withdraw stops sending clients to the accelerator, and sends them to the NLB.
func (a acceleratorSync) withdraw(nlbHostname string) {
	if a.published() {
		a.service.publish(nlbHostname)
	}
	delete(a.service.Annotations, keys.AcceleratorDNSName)
	delete(a.service.Annotations, keys.AcceleratorAddresses)
}

// delete reports whether there is none, after which mayExist is false.
func (a acceleratorSync) delete(ctx context.Context) (done bool) {
	done, err := true, error(nil)
	if a.mayExist() {
		done, err = a.dismantle(ctx)
	}
	if done {
		err = a.forget(ctx)
	}
	if a.fail(ctx, keys.AcceleratorReady, err); !done || err != nil {
		return false
	}
	a.service.dropCondition(keys.AcceleratorReady)
	return true
}

func (a acceleratorSync) dismantle(ctx context.Context) (done bool, err error) {
	if !a.cfg.GlobalAccelerator {
		return false, report.Refuse(acceleratorsOff,
			"Service %s may have an accelerator, which the agent cannot delete while it runs without --global-accelerator; "+
				"add that flag, or run `node-agent release %s` and delete by hand what that lists", a.name, a.name)
	}
	manager, err := a.all.manager.get(ctx)
	hostname := a.hostname
	if err == nil && hostname == "" && a.published() {
		hostname, err = manager.Origin(ctx, a.owner())
	}
	if err != nil {
		return false, err
	}
	if c := a.service.condition(keys.AcceleratorReady); c == nil || c.Status != metav1.ConditionFalse {
		a.service.setInProgress(keys.AcceleratorReady, string(accelerator.Deleting), "Deleting the accelerator")
	}
	a.withdraw(hostname)
	if err := a.service.addFinalizer(ctx); err != nil {
		return false, err
	}
	result := manager.Delete(ctx, a.owner())
	if a.collect(result.Result); len(result.Waits) > 0 && len(result.Errors) == 0 {
		a.service.setInProgress(keys.AcceleratorReady, string(result.State), result.Message)
	}
	return result.State == accelerator.Deleted, result.Err()
}
