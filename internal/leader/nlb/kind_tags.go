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
	d := k.desired
	for _, r := range k.taggedResources() {
		want, former := d.Tags, d.recorded.Tags
		if r.whole && d.shared() { // It keeps the tags that it had before it was shared.
			want, former = merged(merged(d.sharedTags, r.tags), d.ofWhole().ownerTags()), nil
		}
		if edit := p.EditTags(drift.LoadBalancer, r.name, r.tags, want, former); !edit.Empty() {
			p.Add(r.edit(edit))
		}
	}
}

// tagged is a resource of any kind, as far as its tags go.
type tagged struct {
	name string
	tags map[string]string
	edit func(reconcile.TagEdit) reconcile.Step
	// whole is true of the load balancer and its security group.
	whole bool
}

func (s *stack) taggedResources() (all []tagged) {
	if g := s.observed.securityGroup; g != nil {
		all = append(all, tagged{SecurityGroup.named(g.Name), g.Tags, func(edit reconcile.TagEdit) reconcile.Step { return s.securityGroupEditor().EditTags(*g, edit) }, true})
	}
	if lb := s.observed.loadBalancer(); lb != nil {
		all = append(all, s.taggedBalancer(lb))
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

func (s *stack) taggedBalancer(lb *loadBalancer) tagged {
	r := s.taggedInELB(LoadBalancer.named(lb.name), lb.arn, &lb.tags)
	r.whole = true
	return r
}

func (s *stack) taggedListener(l *listener) tagged {
	return s.taggedInELB(Listener.named(fmt.Sprint(l.port, " of ", s.desired.name)), l.arn, &l.tags)
}

func (s *stack) taggedInELB(name, arn string, tags *map[string]string) tagged {
	return tagged{name: name, tags: *tags, edit: func(edit reconcile.TagEdit) reconcile.Step {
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
