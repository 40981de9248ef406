package nlb

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

const (
	elbPageSize = 400
	ec2PageSize = 1000
)

// survey is one complete look at the account, which all Services share: a few
// list calls, in place of several calls for each Service. It is never changed.
type survey struct {
	began  time.Time
	serial int

	// These hold the whole region by name, since names are unique in it. Only
	// what could be ours has tags.
	balancers map[string]*loadBalancer
	groups    map[string]*targetGroup

	securityGroups map[string]*securityGroup // the VPC's, by ID
	subnets        []subnet                  // the VPC's, by ID
}

func (m *Manager) readSurvey(ctx context.Context) (*survey, error) {
	s := &survey{
		began:     time.Now(),
		balancers: map[string]*loadBalancer{}, groups: map[string]*targetGroup{}, securityGroups: map[string]*securityGroup{},
	}
	for _, read := range []func(context.Context, *survey) error{m.readELB, m.readSecurityGroups, m.readSubnets} {
		if err := read(ctx, s); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (m *Manager) readELB(ctx context.Context, s *survey) error {
	var candidates []string
	err := awsapi.EachPage(ctx, "load balancers", elb.NewDescribeLoadBalancersPaginator(m.ELB, &elb.DescribeLoadBalancersInput{PageSize: aws.Int32(elbPageSize)}),
		func(out *elb.DescribeLoadBalancersOutput) {
			for _, in := range out.LoadBalancers {
				lb := loadBalancerFrom(in)
				s.balancers[lb.name] = lb
				if in.Type == elbtypes.LoadBalancerTypeEnumNetwork && aws.ToString(in.VpcId) == m.Cluster.VPC {
					candidates = append(candidates, lb.arn)
				}
			}
		})
	if err != nil {
		return err
	}
	err = awsapi.EachPage(ctx, "target groups", elb.NewDescribeTargetGroupsPaginator(m.ELB, &elb.DescribeTargetGroupsInput{PageSize: aws.Int32(elbPageSize)}),
		func(out *elb.DescribeTargetGroupsOutput) {
			for _, in := range out.TargetGroups {
				if g := targetGroupFrom(in); strings.HasPrefix(g.name, namePrefix) {
					s.groups[g.name] = g
					if aws.ToString(in.VpcId) == m.Cluster.VPC {
						candidates = append(candidates, g.arn)
					}
				}
			}
		})
	if err != nil {
		return err
	}
	tags, gone, err := m.readTags(ctx, candidates)
	if err != nil {
		return err
	}
	maps.DeleteFunc(s.balancers, func(_ string, lb *loadBalancer) bool { return slices.Contains(gone, lb.arn) })
	maps.DeleteFunc(s.groups, func(_ string, g *targetGroup) bool { return slices.Contains(gone, g.arn) })
	for _, lb := range s.balancers {
		lb.tags = tags[lb.arn]
	}
	for _, g := range s.groups {
		g.tags = tags[g.arn]
	}
	return nil
}

// readTags returns tags by ARN, and the ARNs that were deleted since they were
// listed. One of those fails a whole call, so it halves the list to find them.
func (m *Manager) readTags(ctx context.Context, arns []string) (tags map[string]map[string]string, gone []string, err error) {
	tags, err = awsapi.Tags(ctx, m.ELB, arns...)
	switch {
	case err == nil:
		return tags, nil, nil
	case !awsapi.IsNotFound(err):
		return nil, nil, fmt.Errorf("read tags: %w", err)
	case len(arns) == 1:
		return nil, arns, nil
	}
	tags = map[string]map[string]string{}
	for half := range slices.Chunk(arns, (len(arns)+1)/2) {
		some, missing, err := m.readTags(ctx, half)
		if err != nil {
			return nil, nil, err
		}
		maps.Copy(tags, some)
		gone = append(gone, missing...)
	}
	return tags, gone, nil
}

func filter(name, value string) []ec2types.Filter {
	return []ec2types.Filter{{Name: &name, Values: []string{value}}}
}

func (m *Manager) readSecurityGroups(ctx context.Context, s *survey) error {
	anyOurs := false
	err := awsapi.EachPage(ctx, "security groups", ec2.NewDescribeSecurityGroupsPaginator(m.EC2,
		&ec2.DescribeSecurityGroupsInput{Filters: filter("vpc-id", m.Cluster.VPC), MaxResults: aws.Int32(ec2PageSize)}),
		func(out *ec2.DescribeSecurityGroupsOutput) {
			for _, in := range out.SecurityGroups {
				g := securityGroupFrom(in)
				s.securityGroups[g.id] = g
				anyOurs = anyOurs || g.tags[keys.ClusterTag] == m.Cluster.Name
			}
		})
	if err != nil || !anyOurs {
		return err
	}
	// Only this call shows the tags and IDs of rules.
	return awsapi.EachPage(ctx, "security group rules", ec2.NewDescribeSecurityGroupRulesPaginator(m.EC2,
		&ec2.DescribeSecurityGroupRulesInput{Filters: filter("tag:"+keys.ClusterTag, m.Cluster.Name), MaxResults: aws.Int32(ec2PageSize)}),
		func(out *ec2.DescribeSecurityGroupRulesOutput) {
			for _, in := range out.SecurityGroupRules {
				g := s.securityGroups[aws.ToString(in.GroupId)]
				if g != nil && !aws.ToBool(in.IsEgress) && awsapi.EC2Tags(in.Tags)[keys.ClusterTag] == m.Cluster.Name {
					ours := ruleFrom(in)
					g.rules = append(slices.DeleteFunc(g.rules, func(r rule) bool { return r.permission == ours.permission }), ours)
				}
			}
		})
}

// stateOf returns a copy of what is judged as whose for service.
func (s *survey) stateOf(cluster keys.Cluster, service string, whose keys.Ownership) *state {
	have := &state{groups: map[string]*targetGroup{}, readAt: s.began}
	for _, lb := range s.balancers {
		if cluster.Owns(lb.tags, service) == whose {
			have.balancers = append(have.balancers, new(*lb))
		}
	}
	slices.SortFunc(have.balancers, func(a, b *loadBalancer) int { return cmp.Compare(a.name, b.name) })
	for name, g := range s.groups {
		if cluster.Owns(g.tags, service) == whose {
			have.groups[name] = new(*g)
		}
	}
	if g := groupNamed(s.securityGroups, names{cluster.Name, service}.securityGroup()); g != nil && cluster.Owns(g.tags, service) == whose {
		have.securityGroup = new(*g)
	}
	return have
}

// knows reports whether s lists all the security groups of nodes.
func (s *survey) knows(nodes []lbsync.Instance) bool {
	return !slices.ContainsFunc(nodes, func(n lbsync.Instance) bool {
		return slices.ContainsFunc(slices.Concat(n.SecurityGroups...), func(id string) bool { return s.securityGroups[id] == nil })
	})
}

func groupNamed(groups map[string]*securityGroup, name string) *securityGroup {
	for _, g := range groups {
		if g.name == name {
			return g
		}
	}
	return nil
}
