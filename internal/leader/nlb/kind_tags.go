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
	for _, r := range k.taggedResources() {
		if edit := p.EditTags(drift.LoadBalancer, r.name, r.tags, k.desired.Tags, k.desired.recorded.Tags); !edit.Empty() {
			p.Add(r.edit(edit))
		}
	}
}

// tagged is a resource of any kind, as far as its tags go.
type tagged struct {
	name string
	tags map[string]string
	edit func(reconcile.TagEdit) reconcile.Step
}

func (s *stack) taggedResources() (all []tagged) {
	if g := s.observed.securityGroup; g != nil {
		all = append(all, tagged{SecurityGroup.named(g.Name), g.Tags, func(edit reconcile.TagEdit) reconcile.Step { return s.securityGroupEditor().EditTags(*g, edit) }})
	}
	if lb := s.observed.loadBalancer(); lb != nil {
		all = append(all, s.taggedInELB(LoadBalancer.named(lb.name), lb.arn, &lb.tags))
	}
	for _, g := range sortedValues(s.observed.groups) {
		all = append(all, s.taggedInELB(TargetGroup.named(g.name), g.arn, &g.tags))
	}
	for _, l := range s.observed.listeners() {
		if l.ours {
			all = append(all, s.taggedListener(l))
		}
	}
	return all
}

func (s *stack) taggedListener(l *listener) tagged {
	return s.taggedInELB(Listener.named(fmt.Sprint(l.port, " of ", s.desired.name)), l.arn, &l.tags)
}

func (s *stack) taggedInELB(name, arn string, tags *map[string]string) tagged {
	return tagged{name, *tags, func(edit reconcile.TagEdit) reconcile.Step {
		return reconcile.Step{
			Change: reconcile.Update(name, edit.String()), Parallel: true,
			Do:   func(ctx context.Context) error { return s.editTags(ctx, arn, edit) },
			Then: func() { *tags = edit.Apply(*tags) },
		}
	}}
}

// editTags removes first, which makes room under the limit on tags.
func (s *stack) editTags(ctx context.Context, arn string, edit reconcile.TagEdit) (err error) {
	if len(edit.Remove) > 0 {
		_, err = s.aws.ELB.RemoveTags(ctx, &elb.RemoveTagsInput{ResourceArns: []string{arn}, TagKeys: edit.Remove})
	}
	if err == nil && len(edit.Set) > 0 {
		_, err = s.aws.ELB.AddTags(ctx, &elb.AddTagsInput{ResourceArns: []string{arn}, Tags: elbTags(edit.Set)})
	}
	return err
}
