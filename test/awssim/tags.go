package awssim

import (
	"maps"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// Tags are a resource's tags.
type Tags map[string]string

const maxTags = 50

// clone never returns nil.
func (t Tags) clone() Tags {
	out := make(Tags, len(t))
	maps.Copy(out, t)
	return out
}

func (t Tags) forEC2() []ec2types.Tag {
	return convert(sortedKeys(t), func(k string) ec2types.Tag { return ec2types.Tag{Key: &k, Value: new(t[k])} })
}

func (t Tags) forELB() []elbtypes.Tag {
	return convert(sortedKeys(t), func(k string) elbtypes.Tag { return elbtypes.Tag{Key: &k, Value: new(t[k])} })
}

func validTag(key, value string) bool {
	return key != "" && utf8.RuneCountInString(key) <= 128 && utf8.RuneCountInString(value) <= 256 &&
		!strings.HasPrefix(strings.ToLower(key), "aws:")
}

var elbTagText = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)

// plusELB returns a copy with more tags, if ELB accepts them.
func (t Tags) plusELB(tags []elbtypes.Tag) (Tags, error) {
	out, seen := t.clone(), map[string]bool{}
	for _, tag := range tags {
		key, value := aws.ToString(tag.Key), aws.ToString(tag.Value)
		if !validTag(key, value) || !elbTagText.MatchString(key+value) {
			return nil, invalid("The tag '%s' with value '%s' is not valid", key, value)
		}
		if seen[key] {
			return nil, refuse("DuplicateTagKeys", "The tag key '%s' was specified more than once", key)
		}
		out[key], seen[key] = value, true
	}
	if len(out) > maxTags {
		return nil, refuse("TooManyTags", "A resource can have at most %d tags", maxTags)
	}
	return out, nil
}

// plusEC2 returns a copy with more tags, if EC2 accepts them.
func (t Tags) plusEC2(tags []ec2types.Tag) (Tags, error) {
	out := t.clone()
	for _, tag := range tags {
		key, value := aws.ToString(tag.Key), aws.ToString(tag.Value)
		if !validTag(key, value) {
			return nil, refuse("InvalidParameterValue", "The tag '%s' with value '%s' is not valid", key, value)
		}
		out[key] = value
	}
	if len(out) > maxTags {
		return nil, refuse("TagLimitExceeded", "A resource can have at most %d tags", maxTags)
	}
	return out, nil
}

// elbTags finds the tags of resources of any kind. One unknown ARN fails all.
func (w *world) elbTags(arns []string) ([]*Tags, error) {
	if len(arns) == 0 || len(arns) > 20 {
		return nil, invalid("Between 1 and 20 resource ARNs must be specified")
	}
	var all []*Tags
	for _, arn := range arns {
		tags, err := w.tagsOf(arn)
		if err != nil {
			return nil, err
		}
		all = append(all, tags)
	}
	return all, nil
}

func (w *world) tagsOf(arn string) (*Tags, error) {
	switch {
	case strings.Contains(arn, ":targetgroup/"):
		g, err := w.targetGroup(&arn)
		if err != nil {
			return nil, err
		}
		return &g.Tags, nil
	case strings.Contains(arn, ":listener/"):
		l, err := w.listener(&arn)
		if err != nil {
			return nil, err
		}
		return &l.Tags, nil
	case strings.Contains(arn, ":listener-rule/"):
		_, r, err := w.rule(&arn)
		if err != nil {
			return nil, err
		}
		return &r.Tags, nil
	default:
		lb, err := w.loadBalancer(&arn)
		if err != nil {
			return nil, err
		}
		return &lb.Tags, nil
	}
}

func (w *world) describeELBTags(in *elb.DescribeTagsInput) (*elb.DescribeTagsOutput, error) {
	all, err := w.elbTags(in.ResourceArns)
	out := &elb.DescribeTagsOutput{}
	for n, tags := range all {
		out.TagDescriptions = append(out.TagDescriptions, elbtypes.TagDescription{ResourceArn: &in.ResourceArns[n], Tags: tags.forELB()})
	}
	return out, err
}

func (w *world) addTags(in *elb.AddTagsInput) (*elb.AddTagsOutput, error) {
	if len(in.Tags) == 0 {
		return nil, invalid("At least one tag must be specified")
	}
	all, err := w.elbTags(in.ResourceArns)
	for _, tags := range all {
		more, err := tags.plusELB(in.Tags)
		if err != nil {
			return nil, err
		}
		*tags = more
	}
	return &elb.AddTagsOutput{}, err
}

func (w *world) removeTags(in *elb.RemoveTagsInput) (*elb.RemoveTagsOutput, error) {
	all, err := w.elbTags(in.ResourceArns)
	for _, tags := range all {
		*tags = tags.clone()
		for _, key := range in.TagKeys {
			delete(*tags, key)
		}
	}
	return &elb.RemoveTagsOutput{}, err
}

// SetTags replaces the tags of a load balancer, listener, rule or target group.
func (s *Sim) SetTags(arn string, tags Tags) {
	w, done := s.write()
	defer done()
	*must(w.tagsOf(arn)) = tags.clone()
}
