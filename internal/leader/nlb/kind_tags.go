package nlb

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
)

// tagKind is the tags that the Spec names, on every resource of the owner.
type tagKind struct{ *stack }

func (tagKind) Observe(context.Context) error { return nil }

func (tagKind) PlanDelete(*reconcile.Plan) {}

func (k tagKind) Plan(p *reconcile.Plan) {
	if g := k.observed.securityGroup; g != nil {
		k.planTags(p, SecurityGroup, g.Name, g.ID, &g.Tags)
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

func (k tagKind) planTags(p *reconcile.Plan, kind Kind, name, id string, have *map[string]string) {
	setting := func(key string) drift.Setting {
		return drift.Setting{Kind: drift.LoadBalancer, Resource: kind.named(name), Name: "the tag " + key}
	}
	set := maps.Clone(k.desired.Tags)
	maps.DeleteFunc(set, func(key, want string) bool {
		value, present := (*have)[key]
		return !p.Differs(setting(key), want, present && value == want)
	})
	remove := slices.DeleteFunc(slices.Clone(k.desired.recorded.Tags), func(key string) bool {
		_, present := (*have)[key]
		_, still := k.desired.Tags[key]
		return still || !p.Differs(setting(key), "absent", !present)
	})
	var parts []string
	if len(set) > 0 {
		parts = append(parts, "tag "+assignments(set))
	}
	if len(remove) > 0 {
		parts = append(parts, "untag "+strings.Join(remove, ", "))
	}
	if len(parts) > 0 {
		p.Add(reconcile.Step{
			Change: reconcile.Update(kind.named(name), strings.Join(parts, "; ")), Parallel: true,
			Do: func(ctx context.Context) error { return k.editTags(ctx, kind, id, set, remove) },
			Then: func() {
				*have = merged(*have, set)
				maps.DeleteFunc(*have, func(key, _ string) bool { return slices.Contains(remove, key) })
			},
		})
	}
}

// editTags removes first, which makes room under the limit on tags.
func (k tagKind) editTags(ctx context.Context, kind Kind, id string, set map[string]string, remove []string) (err error) {
	ids := []string{id}
	switch {
	case len(remove) == 0:
	case kind == SecurityGroup:
		var list []ec2types.Tag
		for _, key := range remove {
			list = append(list, ec2types.Tag{Key: &key})
		}
		_, err = k.aws.EC2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: ids, Tags: list})
	default:
		_, err = k.aws.ELB.RemoveTags(ctx, &elb.RemoveTagsInput{ResourceArns: ids, TagKeys: remove})
	}
	switch {
	case err != nil || len(set) == 0:
	case kind == SecurityGroup:
		_, err = k.aws.EC2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: awsapi.EC2TagList(set)})
	default:
		_, err = k.aws.ELB.AddTags(ctx, &elb.AddTagsInput{ResourceArns: ids, Tags: elbTags(set)})
	}
	return err
}
