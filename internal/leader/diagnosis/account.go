package diagnosis

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/sync/errgroup"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

const pageSize = 400

// accountRead is an Account, or the one before it with the reason why it could not be read again.
type accountRead struct {
	Account
	tried time.Time
	err   error
}

func (a *accountRead) serves(since time.Time) bool {
	return !a.tried.IsZero() && !a.tried.Before(since)
}

// Offer spares the Reader a look at the account, which the caller began at that time.
func (r *Reader) Offer(began time.Time, balancers []elbtypes.LoadBalancer, groups []elbtypes.TargetGroup, securityGroups securitygroup.Groups) {
	r.keep(&accountRead{Account: accountFrom(balancers, groups, securityGroups), tried: began})
	r.Offered.Kick()
}

// keep stores read, unless a later one is there.
func (r *Reader) keep(read *accountRead) {
	for last := r.newest.Load(); !read.tried.Before(last.tried) && !r.newest.CompareAndSwap(last, read); {
		last = r.newest.Load()
	}
}

// Refresh looks at the account at the idle pace, unless a look has begun since then. Each diagnosis gets its error.
func (r *Reader) Refresh(ctx context.Context, since time.Time) {
	idle, hurry := awsapi.Background(ctx)
	r.hurry.Store(&hurry)
	r.takeTurn(idle, since)
}

// accountSince returns a look at the account that began at since or later.
func (r *Reader) accountSince(ctx context.Context, since time.Time) *accountRead {
	if !r.newest.Load().serves(since) {
		if hurry := r.hurry.Load(); hurry != nil {
			(*hurry)()
		}
		// Many Services may come to wait for it, so it must not queue behind idle reads.
		r.takeTurn(awsapi.Foreground(ctx), since)
	}
	return r.newest.Load()
}

func (r *Reader) takeTurn(ctx context.Context, since time.Time) {
	if r.turn.Acquire(ctx, 1) != nil {
		return
	}
	defer r.turn.Release(1)
	if last := r.newest.Load(); !last.serves(since) {
		read := &accountRead{tried: time.Now()}
		if read.Account, read.err = r.readAccount(ctx); read.err != nil {
			read.Account = last.Account
		}
		r.keep(read)
	}
}

func (r *Reader) readAccount(ctx context.Context) (Account, error) {
	cluster, err := r.cluster(ctx)
	if err != nil {
		return Account{}, err
	}
	var (
		balancers      []elbtypes.LoadBalancer
		groups         []elbtypes.TargetGroup
		securityGroups securitygroup.Groups
	)
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { balancers, err = awsapi.LoadBalancers(ctx, r.aws.ELB); return err })
	reads.Go(func() (err error) {
		groups, err = awsapi.TargetGroups(ctx, r.aws.ELB, elb.DescribeTargetGroupsInput{PageSize: aws.Int32(pageSize)})
		return err
	})
	reads.Go(func() (err error) { securityGroups, err = securitygroup.List(ctx, r.aws.EC2, cluster.VPC); return err })
	err = reads.Wait()
	return accountFrom(balancers, groups, securityGroups), err
}

func accountFrom(balancers []elbtypes.LoadBalancer, groups []elbtypes.TargetGroup, securityGroups securitygroup.Groups) Account {
	account := Account{LoadBalancers: map[string]LoadBalancer{}, TargetGroups: map[string]TargetGroup{}, SecurityGroups: securityGroups}
	for _, lb := range balancers {
		account.LoadBalancers[aws.ToString(lb.LoadBalancerArn)] = loadBalancerFrom(lb)
	}
	for _, g := range groups {
		account.TargetGroups[aws.ToString(g.TargetGroupArn)] = targetGroupFrom(g)
	}
	return account
}

func loadBalancerFrom(in elbtypes.LoadBalancer) LoadBalancer {
	lb := LoadBalancer{
		ARN: aws.ToString(in.LoadBalancerArn), Name: aws.ToString(in.LoadBalancerName), DNSName: aws.ToString(in.DNSName),
		Internal:          in.Scheme == elbtypes.LoadBalancerSchemeEnumInternal,
		Provisioning:      in.State != nil && in.State.Code == elbtypes.LoadBalancerStateEnumProvisioning,
		SecurityGroups:    slices.Sorted(slices.Values(in.SecurityGroups)),
		PrivateLinkExempt: aws.ToString(in.EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic) == "off",
	}
	switch in.IpAddressType {
	case elbtypes.IpAddressTypeDualstack:
		lb.Families = []lbsync.Family{lbsync.IPv4, lbsync.IPv6}
	case elbtypes.IpAddressTypeDualstackWithoutPublicIpv4: // only an ALB has this
		lb.Families = []lbsync.Family{lbsync.IPv6}
	default:
		lb.Families = []lbsync.Family{lbsync.IPv4}
	}
	for _, zone := range in.AvailabilityZones {
		lb.Zones = append(lb.Zones, aws.ToString(zone.ZoneName))
		lb.ElasticIPs = lb.ElasticIPs || slices.ContainsFunc(zone.LoadBalancerAddresses, func(a elbtypes.LoadBalancerAddress) bool { return a.AllocationId != nil })
	}
	slices.Sort(lb.Zones)
	return lb
}

func targetGroupFrom(in elbtypes.TargetGroup) TargetGroup {
	port, _ := strconv.ParseInt(aws.ToString(in.HealthCheckPort), 10, 32) // "traffic-port" gives 0
	g := TargetGroup{Protocol: in.Protocol, Check: Check{Protocol: in.HealthCheckProtocol, Port: int32(port), Path: aws.ToString(in.HealthCheckPath)}}
	if len(in.LoadBalancerArns) > 0 {
		g.LoadBalancer = in.LoadBalancerArns[0]
	}
	return g
}
