package nlb

import (
	"context"
	"fmt"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
)

// tagKind is the tags that the Spec names, on every resource of the owner.
type tagKind struct{ *stack }

func (tagKind) Observe(context.Context) error { return nil }

func (tagKind) PlanDelete(*reconcile.Plan) {}

func (k tagKind) Plan(p *reconcile.Plan) {
	if g := k.observed.securityGroup; g != nil {
		if edit := k.edit(p, SecurityGroup.named(g.Name), g.Tags); !edit.Empty() {
			editor := k.securityGroupEditor()
			editor.Label = g.Name
			p.Add(editor.EditTags(*g, edit))
		}
	}
	if lb := k.observed.loadBalancer(); lb != nil {
		k.planTags(p, LoadBalancer, lb.name, lb.arn, &lb.tags)
	}
	for _, g := range sortedValues(k.observed.groups) {
		k.planTags(p, TargetGroup, g.name, g.arn, &g.tags)
	}
	for _, l := range k.observed.listeners() {
		if l.ours {
			k.planTags(p, Listener, fmt.Sprint(l.port, " of ", k.desired.name), l.arn, &l.tags)
		}
	}
}

func (k tagKind) edit(p *reconcile.Plan, resource string, have map[string]string) reconcile.TagEdit {
	return p.EditTags(drift.LoadBalancer, resource, have, k.desired.Tags, k.desired.recorded.Tags)
}

func (k tagKind) planTags(p *reconcile.Plan, kind Kind, name, arn string, have *map[string]string) {
	if edit := k.edit(p, kind.named(name), *have); !edit.Empty() {
		p.Add(reconcile.Step{
			Change: reconcile.Update(kind.named(name), edit.String()), Parallel: true,
			Do:   func(ctx context.Context) error { return k.editTags(ctx, arn, edit) },
			Then: func() { *have = edit.Apply(*have) },
		})
	}
}

// editTags removes first, which makes room under the limit on tags.
func (k tagKind) editTags(ctx context.Context, arn string, edit reconcile.TagEdit) (err error) {
	if len(edit.Remove) > 0 {
		_, err = k.aws.ELB.RemoveTags(ctx, &elb.RemoveTagsInput{ResourceArns: []string{arn}, TagKeys: edit.Remove})
	}
	if err == nil && len(edit.Set) > 0 {
		_, err = k.aws.ELB.AddTags(ctx, &elb.AddTagsInput{ResourceArns: []string{arn}, Tags: elbTags(edit.Set)})
	}
	return err
}
