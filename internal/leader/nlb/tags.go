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

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// tagged identifies a resource whose tags are kept up.
type tagged struct {
	kind     Kind
	name, id string
}

func (t tagged) String() string { return string(t.kind) + " " + t.name }

// tags plans those that the Service names, on every resource that it has.
func (p *planner) tags() {
	check := func(on tagged, have map[string]string) {
		edit := editTags{on: on, set: map[string]string{}}
		setting := func(key string) drift.Setting {
			return drift.Setting{Kind: drift.LoadBalancer, Resource: on.String(), Name: "the tag " + key}
		}
		for _, key := range slices.Sorted(maps.Keys(p.want.Tags)) {
			value, present := have[key]
			if p.due(setting(key), p.want.Tags[key], present && value == p.want.Tags[key]) {
				edit.set[key] = p.want.Tags[key]
			}
		}
		for _, key := range p.want.recorded.Tags {
			_, present := have[key]
			if _, still := p.want.Tags[key]; !still && p.due(setting(key), "absent", !present) {
				edit.remove = append(edit.remove, key)
			}
		}
		if len(edit.set)+len(edit.remove) > 0 {
			p.add(edit)
		}
	}
	if g := p.have.securityGroup; g != nil {
		check(tagged{SecurityGroup, g.name, g.id}, g.tags)
	}
	if lb := p.have.loadBalancer(); lb != nil {
		check(tagged{LoadBalancer, lb.name, lb.arn}, lb.tags)
	}
	for _, g := range sortedValues(p.have.groups) {
		check(tagged{TargetGroup, g.name, g.arn}, g.tags)
	}
	for _, l := range p.have.listeners() {
		if l.ours {
			check(tagged{Listener, fmt.Sprint(l.port, " of ", p.want.name), l.arn}, l.tags)
		}
	}
}

type editTags struct {
	on     tagged
	set    map[string]string
	remove []string
}

func (a editTags) change() report.Change {
	var parts []string
	if len(a.set) > 0 {
		parts = append(parts, "tag "+assignments(a.set))
	}
	if len(a.remove) > 0 {
		parts = append(parts, "untag "+strings.Join(a.remove, ", "))
	}
	return report.Change{Op: report.Update, Resource: a.on.String(), Detail: strings.Join(parts, "; ")}
}

// apply removes first, which makes room under the limit on tags.
func (a editTags) apply(ctx context.Context, r *run) error {
	ids, onEC2 := []string{a.on.id}, a.on.kind == SecurityGroup
	var err error
	switch {
	case len(a.remove) == 0:
	case onEC2:
		var list []ec2types.Tag
		for _, key := range a.remove {
			list = append(list, ec2types.Tag{Key: &key})
		}
		_, err = r.EC2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: ids, Tags: list})
	default:
		_, err = r.ELB.RemoveTags(ctx, &elb.RemoveTagsInput{ResourceArns: ids, TagKeys: a.remove})
	}
	switch {
	case err != nil || len(a.set) == 0:
	case onEC2:
		_, err = r.EC2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: ec2Tags(a.set)})
	default:
		_, err = r.ELB.AddTags(ctx, &elb.AddTagsInput{ResourceArns: ids, Tags: elbTags(a.set)})
	}
	if err != nil {
		return err
	}
	tags := r.have.tagsOf(a.on)
	*tags = merged(*tags, a.set)
	maps.DeleteFunc(*tags, func(key, _ string) bool { return slices.Contains(a.remove, key) })
	return nil
}

func (s *state) tagsOf(t tagged) *map[string]string {
	switch t.kind {
	case SecurityGroup:
		return &s.securityGroup.tags
	case LoadBalancer:
		return &s.loadBalancer().tags
	case TargetGroup:
		return &s.groups[t.name].tags
	default:
		all := s.listeners()
		return &all[slices.IndexFunc(all, func(l *listener) bool { return l.arn == t.id })].tags
	}
}
