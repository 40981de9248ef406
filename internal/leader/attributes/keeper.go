package attributes

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Read returns the attributes of a target group.
func Read(ctx context.Context, api *elb.Client, arn string) (map[string]string, error) {
	out, err := api.DescribeTargetGroupAttributes(ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &arn})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", resource(arn), err)
	}
	return awsapi.Map(out.Attributes, func(a elbtypes.TargetGroupAttribute) (key, value *string) { return a.Key, a.Value }), nil
}

func resource(arn string) string { return "target group " + lbsync.Group{ARN: arn}.Name() }

// Store records, by a group's ARN, the values that attributes had before the agent changed them.
type Store interface {
	Found(arn string) map[string]string
	SetFound(ctx context.Context, arn string, attributes map[string]string) error
}

// Keeper keeps the attributes of one target group. It takes one call at a time.
type Keeper struct {
	ELB    *elb.Client
	Engine reconcile.Engine
	Store  Store
	ARN    string

	history reconcile.History
	written settle.Writes[string, string]
}

// Read returns the group's attributes, with those that were set too lately for a read to show.
func (k *Keeper) Read(ctx context.Context) (map[string]string, error) {
	began := time.Now()
	have, err := Read(ctx, k.ELB, k.ARN)
	if err == nil {
		maps.Copy(have, k.written.MissedBy(began))
	}
	return have, err
}

// Apply gives the group the attributes want, and undoes those that it no longer names.
// It returns AWS's error as it is: whether a group that is missing matters is for the caller to say.
func (k *Keeper) Apply(ctx context.Context, want map[string]string, provisioned bool) (reconcile.Result, error) {
	kind := &groupKind{keeper: k, state: State{Want: want, Provisioned: provisioned}}
	k.history.Outdated = false // every run reads anew
	run := k.Engine.Begin(&k.history)
	run.Apply(ctx, kind)
	return run.End(nil), kind.err
}

// groupKind is the [reconcile.Kind] of one group's attributes.
type groupKind struct {
	keeper *Keeper
	state  State
	err    error
}

func (g *groupKind) Observe(ctx context.Context) error {
	g.state.Found = g.keeper.Store.Found(g.keeper.ARN)
	if g.state.Have == nil && len(g.state.Want)+len(g.state.Found) > 0 {
		g.state.Have, g.err = g.keeper.Read(ctx)
	}
	return g.err
}

// PlanDelete has nothing to do. Attributes are undone by naming none.
func (*groupKind) PlanDelete(*reconcile.Plan) {}

func (g *groupKind) Plan(p *reconcile.Plan) {
	k, plan := g.keeper, g.state.Plan()
	for key, value := range g.state.Want {
		if !p.Differs(drift.Setting{Kind: drift.Attribute, Resource: resource(k.ARN), Name: key}, value, g.state.Have[key] == value) {
			delete(plan.Set, key)
		}
	}
	if !maps.Equal(plan.FoundBefore, g.state.Found) {
		p.Add(reconcile.Step{Change: reconcile.Update("record", ""), Internal: true, Essential: true, Do: func(ctx context.Context) error {
			g.err = k.Store.SetFound(ctx, k.ARN, plan.FoundBefore)
			return g.err
		}})
	}
	// `plan` shows each attribute on a line of its own, but some depend on each
	// other. So whichever of these steps is taken first sends them all.
	for _, key := range slices.Sorted(maps.Keys(plan.Set)) {
		p.Add(reconcile.Step{
			Change: reconcile.Update(resource(k.ARN), fmt.Sprintf("%s: %s -> %s", key, g.state.Have[key], plan.Set[key])), Essential: true,
			Do: func(ctx context.Context) error { g.err = g.send(ctx, plan); return g.err },
		})
	}
}

func (g *groupKind) send(ctx context.Context, plan Plan) error {
	k := g.keeper
	list := awsapi.Pairs(plan.Set, func(key, value *string) elbtypes.TargetGroupAttribute {
		return elbtypes.TargetGroupAttribute{Key: key, Value: value}
	})
	if _, err := k.ELB.ModifyTargetGroupAttributes(ctx, &elb.ModifyTargetGroupAttributesInput{TargetGroupArn: &k.ARN, Attributes: list}); err != nil {
		return fmt.Errorf("set %q on %s: %w", plan.Set, resource(k.ARN), err)
	}
	klog.FromContext(ctx).Info("Set attributes", "targetGroup", lbsync.Group{ARN: k.ARN}.Name(), "attributes", plan.Set)
	for key, value := range plan.Set {
		g.state.Have[key] = value
		k.written.Put(key, value)
	}
	return k.Store.SetFound(ctx, k.ARN, plan.FoundAfter)
}
