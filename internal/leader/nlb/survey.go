package nlb

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
)

const elbPageSize = 400

// survey is one complete look at the account, which all owners share: a few
// list calls, in place of several calls for each owner. It is never changed.
type survey struct {
	// Survey holds when it began, and the VPC's security groups.
	nodesg.Survey
	// These hold the whole region by name, since names are unique in it. Only those in the VPC have tags.
	balancers map[string]*loadBalancer
	groups    map[string]*targetGroup
	// inVPC holds the ARNs of the NLBs and target groups in the cluster's VPC.
	inVPC   sets.Set[string]
	subnets []subnet // the VPC's, by ID
}

func (s *surveyor) read(ctx context.Context) (*survey, error) {
	next := &survey{balancers: map[string]*loadBalancer{}, groups: map[string]*targetGroup{}, inVPC: sets.New[string]()}
	next.Began = time.Now()
	var balancers []elbtypes.LoadBalancer
	var groups []elbtypes.TargetGroup
	reads, readCtx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { balancers, err = awsapi.LoadBalancers(readCtx, s.aws.ELB); return err })
	reads.Go(func() (err error) {
		groups, err = awsapi.TargetGroups(readCtx, s.aws.ELB, elb.DescribeTargetGroupsInput{PageSize: aws.Int32(elbPageSize)})
		return err
	})
	reads.Go(func() (err error) { next.Groups, err = securitygroup.Read(readCtx, s.aws.EC2, s.cluster); return err })
	reads.Go(func() (err error) { next.subnets, err = readSubnets(readCtx, s.aws.EC2, s.cluster.VPC); return err })
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	if s.show != nil {
		s.show(next.Began, balancers, groups, next.Groups)
	}

	reached, hasPods := map[string][]securitygroup.Permission{}, map[string]bool{} // by the ARN of a load balancer
	for _, in := range groups {
		g := targetGroupFrom(in)
		if next.groups[g.name] = g; aws.ToString(in.VpcId) == s.cluster.VPC {
			next.inVPC.Insert(g.arn)
		}
		for _, arn := range in.LoadBalancerArns {
			reached[arn] = append(reached[arn], nodesg.PortsReached(in)...)
			hasPods[arn] = hasPods[arn] || g.holdsPods()
		}
	}
	for _, in := range balancers {
		lb := loadBalancerFrom(in)
		if next.balancers[lb.name] = lb; in.Type == elbtypes.LoadBalancerTypeEnumNetwork && aws.ToString(in.VpcId) == s.cluster.VPC {
			next.inVPC.Insert(lb.arn)
		}
		next.LoadBalancers = append(next.LoadBalancers, nodesg.LoadBalancer{ARN: lb.arn, SecurityGroups: lb.securityGroups, Reaches: reached[lb.arn], HasPods: hasPods[lb.arn]})
	}
	if err := s.tags.learn(ctx, next.inVPC); err != nil {
		return nil, err
	}
	return next.withTags(s.tags), nil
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
// one of owners or has one of names. Tags decide what may be changed, so old ones will not do.
func (s *surveyor) confirmTags(ctx context.Context, account *survey, names []string, owners ...Owner) (*survey, error) {
	var arns []string
	add := func(name, arn string, tags map[string]string) {
		if (slices.Contains(owners, Owner{tags[keys.ServiceTag]}) || slices.Contains(names, name)) && account.inVPC.Has(arn) {
			arns = append(arns, arn)
		}
	}
	for name, lb := range account.balancers {
		add(name, lb.arn, lb.tags)
	}
	for name, g := range account.groups {
		add(name, g.arn, g.tags)
	}
	if err := s.tags.refresh(ctx, arns, account.Began); err != nil {
		return nil, err
	}
	return account.withTags(s.tags), nil
}

// observedOf returns a copy of the resources that id judges as whose.
func (s *survey) observedOf(id identity, whose keys.Ownership) *observed {
	have := &observed{groups: map[string]*targetGroup{}, others: map[string]*targetGroup{}, readAt: s.Began}
	for _, lb := range s.balancers {
		if id.ofWhole().ownsNamed(lb.name, lb.tags) == whose {
			have.balancers = append(have.balancers, new(*lb))
		}
	}
	slices.SortFunc(have.balancers, func(a, b *loadBalancer) int { return cmp.Compare(a.name, b.name) })
	for name, g := range s.groups {
		if id.ownsNamed(name, g.tags) == whose {
			have.groups[name] = new(*g)
		} else if id.sharedOwner.Shared() && id.cluster.Owns(g.tags, g.tags[keys.ServiceTag]) == keys.Ours {
			have.others[name] = new(*g)
		}
	}
	for _, g := range s.Groups {
		// A shared load balancer's group may have the name that a peer gave it.
		named := isDerived(g.Name) && strings.HasSuffix(g.Name, clientsSuffix) || g.ID == id.clientsGroup || id.ofWhole().owner.Shared()
		unclaimed := g.ID == id.clientsGroup && whose == keys.Ours && (g.Tags[keys.ClusterTag] == "" || id.sharedOwner.Shared())
		if named && id.ofWhole().owns(g.Tags) == whose || unclaimed {
			have.securityGroup = new(*g)
		}
	}
	return have
}
