package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

var faultSteps = []step{
	inAWS("throttling", awssim.Fault{Fail: awssim.Throttled}),
	inAWS("status 500", awssim.Fault{Fail: awssim.Internal}),
	inAWS("expired credentials", awssim.Fault{Fail: awssim.Expired}),
	inAWS("denial", awssim.Fault{Fail: awssim.Denied}),
	inAWS("lost replies", awssim.Fault{LoseReply: true}),
	inAWS("lost replies", awssim.Fault{LoseReply: true}),
	inAWS("slow calls", awssim.Fault{Delay: 2 * time.Second, DelayReply: 3 * time.Second}),
	(*history).staleReads,
	(*history).staleReads,
	(*history).fillQuota,
	(*history).failKubernetes,
	(*history).restartKubernetes,
	(*history).kill,
	(*history).killSoon,
	(*history).killSoon,
}

// ampleQuota is more than any history needs of anything.
const ampleQuota = 1000

// outage is a fault in force.
type outage struct {
	until time.Time
	end   func()
}

// endOutages ends those that are due by t.
func (h *history) endOutages(t time.Time) {
	h.outages = slices.DeleteFunc(h.outages, func(o outage) bool {
		due := !t.Before(o.until)
		if due {
			o.end()
		}
		return due
	})
}

func (h *history) lasting(end func()) time.Duration {
	d := pick(h.random, 5*time.Second, 30*time.Second, 2*time.Minute, 8*time.Minute)
	h.outages = append(h.outages, outage{time.Now().Add(d), end})
	return d
}

func inAWS(name string, fault awssim.Fault) step {
	return func(h *history) string {
		f := fault
		f.Probability = pick(h.random, 0.2, 0.5, 1)
		f.Action = pick(h.random, "*", "*", "*", "Describe*", "DescribeTags", "DescribeInstances", "DescribeTargetHealth",
			"List*", "Create*", "Delete*", "Modify*", "RegisterTargets", "DeregisterTargets", "*SecurityGroup*")
		return fmt.Sprintf("%s of %.0f%% of %s for %s", name, 100*f.Probability, f.Action, h.lasting(h.AWS.Inject(f)))
	}
}

// staleReads lag by no more than AWS's consistency window, for which the design distrusts a read.
func (h *history) staleReads() string {
	f := awssim.Fault{Stale: pick(h.random, time.Second, 5*time.Second, 30*time.Second, 55*time.Second), Probability: pick(h.random, 0.5, 1)}
	d := h.lasting(h.AWS.Inject(f))
	h.readLags = append(h.readLags, readLag{f.Stale, time.Now().Add(d + tick)})
	return fmt.Sprintf("%.0f%% of reads are %s old for %s", 100*f.Probability, f.Stale, d)
}

type readLag struct {
	by    time.Duration
	until time.Time
}

// readLag returns how old a read may be now.
func (h *history) readLag() (longest time.Duration) {
	for _, l := range h.readLags {
		if time.Now().Before(l.until) {
			longest = max(longest, l.by)
		}
	}
	return longest
}

// fillQuota has others in the account take all that is left of a quota.
func (h *history) fillQuota() string {
	var name string
	var change func(q *awssim.Quotas, limit int)
	var used int
	switch kind := h.random.IntN(4); {
	case h.plot.scarceTargets:
		name, used, change = "targets of a load balancer", h.mostTargets(), func(q *awssim.Quotas, limit int) { q.TargetsPerLoadBalancer = limit }
	case kind == 0:
		name, used, change = "load balancers", len(h.AWS.LoadBalancers()), func(q *awssim.Quotas, limit int) { q.LoadBalancers = limit }
	case kind == 1:
		name, used, change = "target groups", len(h.AWS.TargetGroups()), func(q *awssim.Quotas, limit int) { q.TargetGroups = limit }
	case kind == 2:
		name, used, change = "accelerators", len(h.AWS.Accelerators()), func(q *awssim.Quotas, limit int) { q.Accelerators = limit }
	default:
		name, used, change = "rules of a security group", h.mostRules(), func(q *awssim.Quotas, limit int) { q.SecurityGroupRules = limit }
	}
	set := func(limit int) { h.AWS.Configure(func(o *awssim.Options) { change(&o.Quotas, limit) }) }
	set(used)
	return fmt.Sprintf("the quota of %s is %d for %s", name, used, h.lasting(func() { set(ampleQuota) }))
}

func (h *history) mostTargets() (most int) {
	held := map[string]int{}
	for _, g := range h.AWS.TargetGroups() {
		held[g.LoadBalancer] += len(h.AWS.Targets(g.ARN))
		most = max(most, held[g.LoadBalancer])
	}
	return most
}

// mostRules counts the inbound rules of the fullest security group in its fuller family.
func (h *history) mostRules() (most int) {
	for _, g := range h.AWS.SecurityGroups() {
		rules := g.Ingress()
		ipv4 := where(rules, func(r awssim.SecurityRule) bool { return !r.CIDR.Addr().Is6() })
		ipv6 := where(rules, func(r awssim.SecurityRule) bool { return !r.CIDR.Addr().Is4() })
		most = max(most, len(ipv4), len(ipv6))
	}
	return most
}

// withinQuotas lets a step make what Terraform or the CCM would have made earlier.
func (h *history) withinQuotas(step func()) {
	var quotas awssim.Quotas
	h.AWS.Configure(func(o *awssim.Options) { quotas, o.Quotas = o.Quotas, h.options.Quotas })
	defer h.AWS.Configure(func(o *awssim.Options) { o.Quotas = quotas })
	step()
}

func (h *history) failKubernetes() string {
	resource, probability := pick(h.random, "", "", "configmaps", "services"), pick(h.random, 0.5, 1)
	random := rand.New(rand.NewPCG(h.random.Uint64(), 0))
	h.stale.setFailKube(func(action k8stesting.Action) error {
		if (resource == "" || resource == action.GetResource().Resource) && random.Float64() < probability {
			return apierrors.NewServiceUnavailable("the API server is down")
		}
		return nil
	})
	return fmt.Sprintf("the API server fails %.0f%% of requests %s for %s", 100*probability, resource, h.lasting(func() { h.stale.setFailKube(nil) }))
}

// restartKubernetes is brief, since a leader that is cut off for ten seconds loses the Lease, as in a kill.
func (h *history) restartKubernetes() string {
	h.stale.setFailKube(func(k8stesting.Action) error { return apierrors.NewServiceUnavailable("the API server is starting") })
	h.stale.cutWatches()
	h.CutWatches()
	h.outages = append(h.outages, outage{time.Now().Add(5 * time.Second), func() { h.stale.setFailKube(nil) }})
	return "the API server restarts, and the leader's caches go stale"
}

func (h *history) killLeader() {
	h.stale.holdUp(time.Now())
	h.Kill()
}

func (h *history) kill() string {
	h.downtime = pick(h.random, 0, 15*time.Second, 2*time.Minute)
	h.killLeader()
	return "the leader is killed"
}

func (h *history) killSoon() string {
	h.fuse, h.downtime = 1+h.random.IntN(8), pick(h.random, 0, 15*time.Second)
	return fmt.Sprintf("the leader has %d more writes to live", h.fuse)
}

func (h *history) endFaults() string {
	h.endOutages(time.Now().Add(time.Hour))
	for i, l := range h.readLags { // a stale read may still be under way
		h.readLags[i].until = earlier(l.until, time.Now().Add(tick))
	}
	h.fuse, h.downtime = 0, 0
	return "the faults stop"
}
