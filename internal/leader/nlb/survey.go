package nlb

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/sync/errgroup"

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
	// inVPC holds the ARNs of those that could be ours.
	inVPC []string
	// groupInUse tells, by name, whether some listener uses a target group.
	groupInUse map[string]bool
	// reached holds, by a load balancer's ARN, the ports that it reaches on the targets of all its groups.
	reached map[string][]permission

	securityGroups map[string]*securityGroup // the VPC's, by ID
	subnets        []subnet                  // the VPC's, by ID
}

func (m *Manager) readSurvey(ctx context.Context) (*survey, error) {
	s := &survey{
		began: time.Now(), groupInUse: map[string]bool{},
		balancers: map[string]*loadBalancer{}, groups: map[string]*targetGroup{}, securityGroups: map[string]*securityGroup{},
		reached: map[string][]permission{},
	}
	var nlbs, groups []string
	reads, readCtx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { nlbs, err = m.readLoadBalancers(readCtx, s); return err })
	reads.Go(func() (err error) { groups, err = m.readTargetGroups(readCtx, s); return err })
	reads.Go(func() error { return m.readSecurityGroups(readCtx, s) })
	reads.Go(func() error { return m.readSubnets(readCtx, s) })
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	s.inVPC = append(nlbs, groups...)
	if err := m.tags.learn(ctx, s.inVPC); err != nil {
		return nil, err
	}
	return s.withTags(m.tags), nil
}

// readLoadBalancers returns the ARNs of those that could be ours.
func (m *Manager) readLoadBalancers(ctx context.Context, s *survey) (candidates []string, err error) {
	err = awsapi.EachPage(ctx, "load balancers", elb.NewDescribeLoadBalancersPaginator(m.ELB, &elb.DescribeLoadBalancersInput{PageSize: aws.Int32(elbPageSize)}),
		func(out *elb.DescribeLoadBalancersOutput) {
			for _, in := range out.LoadBalancers {
				lb := loadBalancerFrom(in)
				s.balancers[lb.name] = lb
				if in.Type == elbtypes.LoadBalancerTypeEnumNetwork && aws.ToString(in.VpcId) == m.Cluster.VPC {
					candidates = append(candidates, lb.arn)
				}
			}
		})
	return candidates, err
}

// readTargetGroups returns the ARNs of those that could be ours.
func (m *Manager) readTargetGroups(ctx context.Context, s *survey) (candidates []string, err error) {
	err = awsapi.EachPage(ctx, "target groups", elb.NewDescribeTargetGroupsPaginator(m.ELB, &elb.DescribeTargetGroupsInput{PageSize: aws.Int32(elbPageSize)}),
		func(out *elb.DescribeTargetGroupsOutput) {
			for _, in := range out.TargetGroups {
				for _, arn := range in.LoadBalancerArns {
					s.reached[arn] = append(s.reached[arn], portsReached(in)...)
				}
				if g := targetGroupFrom(in); strings.HasPrefix(g.name, namePrefix) {
					s.groups[g.name], s.groupInUse[g.name] = g, len(in.LoadBalancerArns) > 0
					if aws.ToString(in.VpcId) == m.Cluster.VPC {
						candidates = append(candidates, g.arn)
					}
				}
			}
		})
	return candidates, err
}

// withTags returns a copy of s with the tags that are known now, and without what has turned out to be gone.
func (s survey) withTags(known *tagCache) *survey {
	balancers, groups := map[string]*loadBalancer{}, map[string]*targetGroup{}
	for name, lb := range s.balancers {
		if entry := known.get(lb.arn, lb.tags); !entry.gone {
			balancers[name] = new(*lb)
			balancers[name].tags = entry.tags
		}
	}
	for name, g := range s.groups {
		if entry := known.get(g.arn, g.tags); !entry.gone {
			groups[name] = new(*g)
			groups[name].tags = entry.tags
		}
	}
	s.balancers, s.groups = balancers, groups
	return &s
}

// confirmTags returns account with the present tags of all that is tagged for
// service or has one of names. Tags decide what may be changed, so old ones will not do.
func (m *Manager) confirmTags(ctx context.Context, account *survey, service string, names []string) (*survey, error) {
	var arns []string
	add := func(name, arn string, tags map[string]string) {
		if (tags[keys.ServiceTag] == service || slices.Contains(names, name)) && slices.Contains(account.inVPC, arn) {
			arns = append(arns, arn)
		}
	}
	for name, lb := range account.balancers {
		add(name, lb.arn, lb.tags)
	}
	for name, g := range account.groups {
		add(name, g.arn, g.tags)
	}
	if err := m.tags.refresh(ctx, arns, account.began); err != nil {
		return nil, err
	}
	return account.withTags(m.tags), nil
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
	ours := map[string][]rule{} // by the ID of their group
	err = awsapi.EachPage(ctx, "security group rules", ec2.NewDescribeSecurityGroupRulesPaginator(m.EC2,
		&ec2.DescribeSecurityGroupRulesInput{Filters: filter("tag:"+keys.ClusterTag, m.Cluster.Name), MaxResults: aws.Int32(ec2PageSize)}),
		func(out *ec2.DescribeSecurityGroupRulesOutput) {
			for _, in := range out.SecurityGroupRules {
				if id := aws.ToString(in.GroupId); !aws.ToBool(in.IsEgress) && awsapi.EC2Tags(in.Tags)[keys.ClusterTag] == m.Cluster.Name {
					ours[id] = append(ours[id], ruleFrom(in))
				}
			}
		})
	for id, g := range s.securityGroups {
		tagged := permissionsOf(ours[id])
		g.rules = append(slices.DeleteFunc(g.rules, func(r rule) bool { return tagged.Has(r.permission) }), ours[id]...)
	}
	return err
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
