package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// syncAttributes gives each group the attributes that were last accepted for it.
func (p *pass) syncAttributes(ctx context.Context) error {
	bound, _ := p.cfg.Targets.Bound(p.name)
	var errs []error
	for _, b := range bound.Bindings {
		if want, accepted := p.memory.attributes[b.Group.ARN]; accepted {
			errs = append(errs, p.setAttributes(ctx, b, want))
		}
	}
	return errors.Join(errs...)
}

// droppedBindings returns the Service's bindings whose groups are not among kept.
func (p *pass) droppedBindings(kept []lbsync.Binding) []lbsync.Binding {
	bound, _ := p.cfg.Targets.Bound(p.name)
	return slices.DeleteFunc(bound.Bindings, func(b lbsync.Binding) bool {
		return slices.ContainsFunc(kept, func(k lbsync.Binding) bool { return k.Group.ARN == b.Group.ARN })
	})
}

// restoreAttributes gives back what they had to the bound groups that are not
// among kept. One that AWS will not change holds up no unbinding.
func (p *pass) restoreAttributes(ctx context.Context, kept []lbsync.Binding) error {
	for _, b := range p.droppedBindings(kept) {
		var err error
		if !b.Provisioned {
			err = p.setAttributes(ctx, b, nil)
		}
		if awsapi.IsPermanent(err) {
			p.warn(report.Warn("AttributesNotRestored", "%s; set these by hand: %q", awsapi.Message(err), p.cfg.Targets.Found(b.Group.ARN)))
		} else if err != nil && !awsapi.IsNotFound(err) {
			return err
		}
		p.cfg.Drift.Forget("target group " + b.Group.Name())
	}
	return nil
}

func (p *pass) readAttributes(ctx context.Context, group lbsync.Group) (map[string]string, error) {
	out, err := p.cfg.AWS.ELB.DescribeTargetGroupAttributes(ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &group.ARN})
	if err != nil {
		return nil, fmt.Errorf("target group %s: %w", group.Name(), err)
	}
	have := map[string]string{}
	for _, a := range out.Attributes {
		have[aws.ToString(a.Key)] = aws.ToString(a.Value)
	}
	// A read that disagrees may also show real drift, which must not wait a further period.
	if doubt := p.memory.written.correct(group.ARN, have); p.asks() {
		p.retryAfter(doubt)
	}
	return have, nil
}

func (p *pass) setAttributes(ctx context.Context, b lbsync.Binding, want map[string]string) error {
	arn, resource := b.Group.ARN, "target group "+b.Group.Name()
	state := attributes.State{Want: want, Found: p.cfg.Targets.Found(arn), Provisioned: b.Provisioned}
	if len(state.Want) == 0 && len(state.Found) == 0 {
		return nil
	}
	var err error
	if state.Have, err = p.readAttributes(ctx, b.Group); err != nil {
		return err
	}

	plan := state.Plan()
	setting := func(key string) drift.Setting {
		return drift.Setting{Kind: drift.Attribute, Resource: resource, Name: key}
	}
	for key, value := range want {
		if _, wrong := plan.Set[key]; !wrong {
			p.cfg.Drift.Right(setting(key), value)
		} else if !p.cfg.Drift.Wrong(setting(key), value) {
			p.warn(setting(key).Contested(value))
			delete(plan.Set, key)
		}
	}
	var list []elbtypes.TargetGroupAttribute
	for _, key := range slices.Sorted(maps.Keys(plan.Set)) {
		list = append(list, elbtypes.TargetGroupAttribute{Key: &key, Value: aws.String(plan.Set[key])})
		if p.preview != nil {
			detail := fmt.Sprintf("%s: %s -> %s", key, state.Have[key], plan.Set[key])
			p.preview.Changes = append(p.preview.Changes, report.Change{Op: report.Update, Resource: resource, Detail: detail})
		}
	}
	if err := p.cfg.Targets.SetFound(ctx, arn, plan.FoundBefore); err != nil || len(list) == 0 || p.preview != nil {
		return err
	}

	_, err = p.cfg.AWS.ELB.ModifyTargetGroupAttributes(ctx, &elb.ModifyTargetGroupAttributesInput{TargetGroupArn: &arn, Attributes: list})
	if err != nil {
		return fmt.Errorf("set %q on %s: %w", plan.Set, resource, err)
	}
	klog.FromContext(ctx).Info("Set attributes", "targetGroup", b.Group.Name(), "attributes", plan.Set)
	p.memory.written.note(arn, plan.Set)
	for key, value := range plan.Set {
		if p.cfg.Drift.Right(setting(key), value) {
			p.warn(setting(key).Restored())
		}
	}
	return p.cfg.Targets.SetFound(ctx, arn, plan.FoundAfter)
}

// recentWrites holds the attributes that were just set, which a read can lag.
type recentWrites map[attributeKey]recentWrite

type attributeKey struct{ arn, key string }

type recentWrite struct {
	value string
	until time.Time
}

// note trusts set over reads for as long as those may lag.
func (r *recentWrites) note(arn string, set map[string]string) {
	if *r == nil {
		*r = recentWrites{}
	}
	for key, value := range set {
		(*r)[attributeKey{arn, key}] = recentWrite{value, time.Now().Add(settle.Window)}
	}
}

// correct overrules what a read says against recent writes. If it said any such
// thing, correct returns how long it is until a read can be believed.
func (r *recentWrites) correct(arn string, have map[string]string) (doubt time.Duration) {
	for k, w := range *r {
		if left := time.Until(w.until); left <= 0 {
			delete(*r, k)
		} else if k.arn == arn && have[k.key] != w.value {
			have[k.key], doubt = w.value, max(doubt, left)
		}
	}
	return doubt
}
