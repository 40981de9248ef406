package diagnosis

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/securitygroup"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

const pageSize = 400

// Reader reads what a diagnosis needs from AWS. All Services share one look at the account.
type Reader struct {
	aws     *awsapi.Clients
	cluster func(context.Context) (keys.Cluster, error)
	// ReadListeners has every route's listeners read, even if the verdict does not need them.
	ReadListeners bool

	// turn is held while the account is read.
	turn   *semaphore.Weighted
	newest atomic.Pointer[accountRead]
}

// accountRead is an Account, or the one before it with the reason why it could not be read again.
type accountRead struct {
	Account
	tried time.Time
	err   error
}

// NewReader returns a Reader that has read nothing.
func NewReader(clients *awsapi.Clients, cluster func(context.Context) (keys.Cluster, error)) *Reader {
	return &Reader{aws: clients, cluster: cluster, turn: semaphore.NewWeighted(1)}
}

// Diagnose fills in p, and diagnoses it. It uses nothing that was read before since, and
// keeps the p.Details that are new enough. What cannot be read is left out, with p.Err set.
func (r *Reader) Diagnose(ctx context.Context, p *Path, since time.Time) Diagnosis {
	if !slices.ContainsFunc(p.Targets.Groups, func(g lbsync.GroupHealth) bool { return g.Read }) {
		return Diagnose(*p)
	}
	p.Account, p.Err = r.Account(ctx, since)
	if p.Details.Read == nil || p.Details.Began.Before(since) {
		p.Details = Details{Began: time.Now(), Read: map[Question]Answer{}}
	}
	// An answer can lead to another question.
	for asked := sets.New[Question](); ; {
		d := Diagnose(*p)
		questions := sets.New(d.Questions...)
		for _, route := range d.Routes {
			if q := (Question{Listeners, route.LoadBalancer.ARN}); r.ReadListeners && q.ARN != "" && route.Listeners == nil {
				questions.Insert(q)
			}
		}
		if questions = questions.Difference(asked); questions.Len() == 0 {
			return d
		}
		asked = asked.Union(questions)
		for q := range questions {
			if answer, err := r.answer(ctx, q); err == nil || awsapi.IsNotFound(err) {
				p.Details.Read[q] = answer
			} else {
				p.Err = err
			}
		}
	}
}

// Account returns a look at the account that began at since or later. If that fails, it returns the last one too.
func (r *Reader) Account(ctx context.Context, since time.Time) (Account, error) {
	if read := r.newest.Load(); read != nil && !read.tried.Before(since) {
		return read.Account, read.err
	}
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return Account{}, err
	}
	defer r.turn.Release(1)
	read := *cmp.Or(r.newest.Load(), &accountRead{})
	if read.tried.IsZero() || read.tried.Before(since) {
		read.tried = time.Now()
		var account Account
		// Many Services may come to wait for it, so it must not queue behind idle reads.
		if account, read.err = r.readAccount(awsapi.Foreground(ctx)); read.err == nil {
			read.Account = account
		}
		r.newest.Store(&read)
	}
	return read.Account, read.err
}

func (r *Reader) readAccount(ctx context.Context) (Account, error) {
	account := Account{Began: time.Now(), LoadBalancers: map[string]LoadBalancer{}, TargetGroups: map[string]TargetGroup{}}
	cluster, err := r.cluster(ctx)
	if err != nil {
		return account, err
	}
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() error {
		all, err := awsapi.LoadBalancers(ctx, r.aws.ELB)
		for _, lb := range all {
			if aws.ToString(lb.VpcId) == cluster.VPC {
				account.LoadBalancers[aws.ToString(lb.LoadBalancerArn)] = loadBalancerFrom(lb)
			}
		}
		return err
	})
	reads.Go(func() error {
		all, err := awsapi.TargetGroups(ctx, r.aws.ELB, elb.DescribeTargetGroupsInput{PageSize: aws.Int32(pageSize)})
		for _, g := range all {
			if aws.ToString(g.VpcId) == cluster.VPC {
				account.TargetGroups[aws.ToString(g.TargetGroupArn)] = targetGroupFrom(g)
			}
		}
		return err
	})
	reads.Go(func() (err error) {
		account.SecurityGroups, err = securitygroup.List(ctx, r.aws.EC2, cluster.VPC)
		return err
	})
	return account, reads.Wait()
}

func loadBalancerFrom(in elbtypes.LoadBalancer) LoadBalancer {
	lb := LoadBalancer{
		ARN: aws.ToString(in.LoadBalancerArn), Name: aws.ToString(in.LoadBalancerName), DNSName: aws.ToString(in.DNSName),
		Families:          []lbsync.Family{lbsync.IPv4},
		Internal:          in.Scheme == elbtypes.LoadBalancerSchemeEnumInternal,
		Provisioning:      in.State != nil && in.State.Code == elbtypes.LoadBalancerStateEnumProvisioning,
		SecurityGroups:    slices.Sorted(slices.Values(in.SecurityGroups)),
		PrivateLinkExempt: aws.ToString(in.EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic) == "off",
	}
	if in.IpAddressType == elbtypes.IpAddressTypeDualstack {
		lb.Families = append(lb.Families, lbsync.IPv6)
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

func (r *Reader) answer(ctx context.Context, q Question) (Answer, error) {
	switch q.About {
	case Listeners:
		all, err := awsapi.Listeners(ctx, r.aws.ELB, q.ARN)
		return Answer{Listeners: listenersFrom(all)}, err
	case LoadBalancerAttributes:
		out, err := r.aws.ELB.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: &q.ARN})
		if err != nil {
			return Answer{}, err
		}
		return Answer{Attributes: awsapi.Map(out.Attributes, func(a elbtypes.LoadBalancerAttribute) (key, value *string) { return a.Key, a.Value })}, nil
	default:
		out, err := r.aws.ELB.DescribeTargetGroupAttributes(ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &q.ARN})
		if err != nil {
			return Answer{}, err
		}
		return Answer{Attributes: awsapi.Map(out.Attributes, func(a elbtypes.TargetGroupAttribute) (key, value *string) { return a.Key, a.Value })}, nil
	}
}

func listenersFrom(all []elbtypes.Listener) (listeners []Listener) {
	for _, in := range all {
		l := Listener{Protocol: in.Protocol, Port: aws.ToInt32(in.Port)}
		for _, action := range in.DefaultActions {
			l.groups = append(l.groups, aws.ToString(action.TargetGroupArn))
			for _, g := range cmp.Or(action.ForwardConfig, &elbtypes.ForwardActionConfig{}).TargetGroups {
				l.groups = append(l.groups, aws.ToString(g.TargetGroupArn))
			}
		}
		listeners = append(listeners, l)
	}
	slices.SortFunc(listeners, func(a, b Listener) int { return cmp.Compare(a.Port, b.Port) })
	return listeners
}
