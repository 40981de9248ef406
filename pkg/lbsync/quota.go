package lbsync

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
)

// AWS's default quotas of targets. The one per zone is for the whole load
// balancer when cross-zone balancing is on.
const (
	perGroup    = 1000
	perZone     = 500
	perBalancer = 3000

	// ceilingLife is how long a limit that was learnt from a refusal is believed.
	ceilingLife = time.Hour
)

// quota is a load balancer's limit of targets.
type quota struct{ total, perZone int }

// balancer is the groups that share a quota.
type balancer struct {
	*common
	arn    string // empty for a group that no load balancer uses
	groups []*group

	quota   quota
	readAt  time.Time // zero until the quota is needed
	reading bool

	// AWS can refuse below the quota, for groups or settings that we do not see.
	// What the groups then hold is taken as the ceiling.
	refused   bool
	ceiling   int
	ceilingAt time.Time

	nearQuota bool
}

func (b *balancer) wakeIfNearQuota() {
	if b.nearQuota {
		b.wake()
	}
}

func (b *balancer) wake() {
	for _, g := range b.groups {
		g.wakeWriter.Kick()
	}
}

// deregistering reports whether a group is about to deregister targets.
func (b *balancer) deregistering() bool {
	return slices.ContainsFunc(b.groups, func(g *group) bool { return len(g.plan.deregister) > 0 })
}

type balancers map[string]*balancer

// join moves g to the balancer that its binding names.
func (all balancers) join(g *group) {
	arn := g.Group.LoadBalancer
	if g.balancer != nil && g.balancer.arn == arn {
		return
	}
	all.leave(g)
	if g.balancer = all[arn]; g.balancer == nil {
		g.balancer = &balancer{common: g.common, arn: arn, quota: quota{total: perBalancer, perZone: perZone}}
		if arn != "" {
			all[arn] = g.balancer
		}
	}
	g.balancer.groups = append(g.balancer.groups, g)
}

func (all balancers) leave(g *group) {
	if b := g.balancer; b != nil {
		if b.groups = slices.DeleteFunc(b.groups, func(o *group) bool { return o == g }); len(b.groups) == 0 {
			delete(all, b.arn)
		}
		b.wakeIfNearQuota()
	}
}

// roomOf shares the quota out among the groups of g's load balancer.
func (b *balancer) shareOf(g *group) quotaShare {
	var demands []int
	sum, foreign := 0, 0
	for _, o := range b.groups {
		w := o.currentDesired()
		demands = append(demands, len(w.targets))
		sum, foreign = sum+len(w.targets), foreign+w.foreign
	}
	b.learnCeiling()
	limit := b.quota.total
	if time.Since(b.ceilingAt) < ceilingLife {
		limit = min(limit, b.ceiling)
	}
	if nearQuota := sum+foreign > min(limit, perZone); nearQuota != b.nearQuota {
		b.nearQuota = nearQuota
		b.wake() // the other groups' shares change too, and nothing else may tell them
	}
	r := quotaShare{total: max(perGroup-g.desired.foreign, 1)}
	if sum+foreign > limit {
		r.total = min(r.total, fairShare(limit-foreign, demands))
	}
	if b.nearQuota && b.arn != "" && b.quota.perZone < limit {
		r.perZone = b.zoneShares()
	}
	return r
}

// zoneShares returns a group's share of each zone that is over its quota.
func (b *balancer) zoneShares() map[string]int {
	demands := map[string][]int{}
	for i, g := range b.groups {
		for _, c := range g.desired.targets {
			if demands[c.zone] == nil {
				demands[c.zone] = make([]int, len(b.groups))
			}
			demands[c.zone][i]++
		}
	}
	shares := map[string]int{}
	for zone, d := range demands {
		if l := fairShare(b.quota.perZone, d); l < slices.Max(d) {
			shares[zone] = l
		}
	}
	return shares
}

// learnCeiling waits until no write is under way, so that the count is right.
// It learns once an hour: the targets that a rebalancing leaves draining must
// not lower the ceiling again and again.
func (b *balancer) learnCeiling() {
	if !b.refused || slices.ContainsFunc(b.groups, func(g *group) bool { return g.view.writing() }) {
		return
	}
	if b.refused = false; time.Since(b.ceilingAt) < ceilingLife {
		return
	}
	b.ceiling, b.ceilingAt, b.nearQuota = 0, time.Now(), true
	for _, g := range b.groups {
		b.ceiling += len(g.view.have)
	}
	b.wakeIfNearQuota()
}

// needsQuota reports whether the quota matters and has not been read lately.
func (b *balancer) needsQuota() bool {
	return b.nearQuota && b.arn != "" && !b.reading && time.Since(b.readAt) >= slowPeriods*b.cfg.ResyncPeriod
}

// refreshQuota keeps the last quota if it cannot read one; refusals then set the ceiling.
func (b *balancer) refreshQuota(ctx context.Context) error {
	q, err := readQuota(ctx, b.cfg.ELB, b.arn)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		b.quota = q
	}
	b.reading, b.readAt = false, time.Now()
	b.wake() // they wait for the first reading, even if the quota has ceased to matter
	return err
}

func readQuota(ctx context.Context, api ELB, arn string) (quota, error) {
	if strings.Contains(arn, ":loadbalancer/app/") {
		return quota{total: perGroup, perZone: perGroup}, nil
	}
	q := quota{total: perBalancer, perZone: perZone}
	pages := elb.NewDescribeAccountLimitsPaginator(api, &elb.DescribeAccountLimitsInput{})
	err := awsapi.EachPage(ctx, "the account's limits", pages, func(page *elb.DescribeAccountLimitsOutput) {
		for _, limit := range page.Limits {
			switch n, err := strconv.Atoi(aws.ToString(limit.Max)); {
			case err != nil:
			case aws.ToString(limit.Name) == "targets-per-network-load-balancer":
				q.total = n
			case aws.ToString(limit.Name) == "targets-per-availability-zone-per-network-load-balancer":
				q.perZone = n
			}
		}
	})
	if err != nil {
		return q, err
	}
	out, err := api.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: &arn})
	if err != nil {
		return q, err
	}
	if slices.ContainsFunc(out.Attributes, func(a elbtypes.LoadBalancerAttribute) bool {
		return aws.ToString(a.Key) == "load_balancing.cross_zone.enabled" && aws.ToString(a.Value) == "true"
	}) {
		q.total = min(q.total, q.perZone)
	}
	return q, nil
}
