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

// These are AWS's default quotas of targets. With cross-zone load balancing on, the quota for one
// zone applies to the whole load balancer.
// https://docs.aws.amazon.com/elasticloadbalancing/latest/network/load-balancer-limits.html
const (
	perGroup    = 1000
	perZone     = 500
	perBalancer = 3000

	// ceilingLife is how long we keep to a limit that we learnt from a TooManyTargets error.
	ceilingLife = time.Hour
)

// quota is a load balancer's limit of targets.
type quota struct{ total, perZone int }

// balancer shares out one load balancer's quota of targets among its groups.
type balancer struct {
	*common
	arn    string // empty for a group that no load balancer uses
	groups []*group

	// quota holds the defaults until the groups come near them. Only then is it read from AWS.
	quota   quota
	readAt  time.Time // zero until the quota is needed
	reading bool

	// AWS can answer TooManyTargets below the quota, because of groups or settings that we do not see.
	// That sets refused. The number of targets that the groups then hold becomes the ceiling, which
	// takes the quota's place for a while.
	refused   bool
	ceiling   int
	ceilingAt time.Time

	// nearQuota is true if the groups want so many targets that a change in one can alter another's
	// share.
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

// balancers holds the load balancers of the bound groups, by ARN.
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

// shareOf returns g's share of the quota. Targets that are not ours use it up too.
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

// learnCeiling sets the ceiling after a TooManyTargets error. It waits until no write is under
// way, so that the count is right. It does so at most once an hour, because AWS also counts the
// draining targets that a lower ceiling leaves behind, and each refusal would lower it further.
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

// refreshQuota reads the quota. If that fails it keeps the last one, and leaves it to
// [balancer.learnCeiling] to find the true limit.
func (b *balancer) refreshQuota(ctx context.Context) error {
	q, err := readQuota(ctx, b.cfg.ELB, b.arn)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		b.quota = q
	}
	b.reading, b.readAt = false, time.Now()
	b.wake() // The writers wait for the first reading, even if the quota has ceased to matter.
	return err
}

func readQuota(ctx context.Context, api ELB, arn string) (quota, error) {
	// An Application Load Balancer has one quota for all its targets, and none for a zone.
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
