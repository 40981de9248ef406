package diagnosis

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/wake"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// Reader reads what a diagnosis needs from AWS. All Services share one look at the account.
type Reader struct {
	aws     *awsapi.Clients
	cluster func(context.Context) (keys.Cluster, error)
	// Offered is kicked by [Reader.Offer].
	Offered wake.Signal

	// turn is held while the account is read, and hurry lifts the idle pace of that read.
	turn   *semaphore.Weighted
	hurry  atomic.Pointer[func()]
	newest atomic.Pointer[accountRead]
}

// NewReader returns a Reader that has read nothing.
func NewReader(clients *awsapi.Clients, cluster func(context.Context) (keys.Cluster, error)) *Reader {
	r := &Reader{aws: clients, cluster: cluster, Offered: wake.NewSignal(), turn: semaphore.NewWeighted(1)}
	r.newest.Store(&accountRead{})
	return r
}

// Diagnose fills in p, and diagnoses it. It uses nothing that was read before since, and
// keeps the p.Details that are new enough. What cannot be read is left out, with p.Err set.
func (r *Reader) Diagnose(ctx context.Context, p *Path, since time.Time) Diagnosis {
	if !slices.ContainsFunc(p.Targets.Groups, p.worthReading) {
		return Diagnose(*p)
	}
	read := r.accountSince(ctx, since)
	p.Account, p.Err = read.Account, read.err
	if p.Details.Read == nil || p.Details.Began.Before(since) {
		p.Details = Details{Began: time.Now(), Read: map[Question]Answer{}}
	}
	// An answer can lead to another question.
	for asked := sets.New[Question](); ; {
		d := Diagnose(*p)
		questions := sets.New(d.Questions...).Difference(asked)
		if questions.Len() == 0 {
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

// Lists reports whether the last look at the account has all of groups.
func (r *Reader) Lists(groups []lbsync.GroupHealth) bool {
	listed := r.newest.Load().TargetGroups
	return !slices.ContainsFunc(groups, func(g lbsync.GroupHealth) bool { _, has := listed[g.Group.ARN]; return !has })
}

// worthReading is false while nothing that AWS could say would settle the group's state, as when its NLB is being made.
func (p *Path) worthReading(g lbsync.GroupHealth) bool {
	checked := func(t lbsync.TargetHealth) bool { return t.State == lbsync.Healthy || t.State == lbsync.Unhealthy }
	return p.Thorough || g.Read && (!g.Provisioned || !p.JustChanged || slices.ContainsFunc(g.Targets, checked))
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
