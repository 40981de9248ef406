package podnet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/semaphore"
	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// slowPeriods is for how many resync periods EC2's answer about an instance is kept.
const slowPeriods = 5

// instance is what EC2 said of one.
type instance struct {
	id   string
	kind ec2types.InstanceType
	// enis has the primary one first.
	enis []eni
}

type eni struct {
	id, subnet   string
	addrs        []netip.Addr
	prefixes     []netip.Prefix
	checksSource bool
}

// verdict is EC2's answer to what a Node says of itself.
type verdict struct {
	// instance is nil unless it is confirmed. Then retry holds the reason.
	instance   *instance
	terminated bool
	retry      wake.Backoff
	// askedAt is when the call began that gave this answer.
	askedAt time.Time
}

// eniFor returns the ENI that holds the node IP of a family, or else the primary one.
func (n *node) eniFor(family v1.IPFamily) eni {
	enis := n.verdict.instance.enis
	for _, a := range n.addrs {
		if i := slices.IndexFunc(enis, func(e eni) bool { return slices.Contains(e.addrs, a) }); i >= 0 && a.Is4() == (family == v1.IPv4Protocol) {
			return enis[i]
		}
	}
	return enis[0]
}

func (in *instance) hasENI(id string) bool {
	return slices.ContainsFunc(in.enis, func(e eni) bool { return e.id == id })
}

func (in *instance) hasPrefix(p netip.Prefix) bool {
	return slices.ContainsFunc(in.enis, func(e eni) bool { return slices.Contains(e.prefixes, p) })
}

// fleet asks EC2 about the Nodes' instances, and keeps the answers for both parts.
type fleet struct {
	cfg Config
	// lock is held across the call, so that a join costs one. Unlike a mutex, waiting for it can be cancelled.
	lock     *semaphore.Weighted
	verdicts map[string]verdict
}

func newFleet(cfg Config) *fleet {
	return &fleet{cfg: cfg, lock: semaphore.NewWeighted(1), verdicts: map[string]verdict{}}
}

// claim changes whenever an earlier answer may not apply any more.
func (n *node) claim() string {
	return string(n.uid) + " " + strings.Join(n.instances, " ") + " " + join(n.addrs, " ")
}

// confirm sets the verdict of each of nodes. It asks again about those for which outdated is true.
// After a failed call a Node keeps its last answer.
func (f *fleet) confirm(ctx context.Context, p *pass, nodes []*node, outdated func(*node) bool) {
	if f.lock.Acquire(ctx, 1) != nil {
		return
	}
	defer f.lock.Release(1)
	now, maxAge := time.Now(), slowPeriods*p.period
	var due []*node
	var ids []string
	for _, n := range nodes {
		n.verdict = f.verdicts[n.claim()]
		current := n.verdict.retry.Err == nil && now.Sub(n.verdict.askedAt) < maxAge && !outdated(n)
		if !current && !p.waiting(&n.verdict.retry) {
			due, ids = append(due, n), append(ids, n.instances...)
		}
	}
	if len(due) == 0 {
		return
	}
	found := map[string]*ec2types.Instance{}
	cluster, err := f.cfg.Cluster(ctx)
	if err == nil {
		err = awsapi.EachInstance(ctx, f.cfg.EC2, ids, func(in *ec2types.Instance) { found[aws.ToString(in.InstanceId)] = in })
	}
	maps.DeleteFunc(f.verdicts, func(_ string, v verdict) bool { return now.Sub(v.askedAt) > 2*maxAge && now.Sub(v.retry.Due) > maxAge })
	for _, n := range due {
		if err == nil {
			p.note(&n.verdict.retry, n.judge(found, cluster, now))
		} else {
			p.note(&n.verdict.retry, err)
		}
		f.verdicts[n.claim()] = n.verdict
	}
}

// unconfirmed says why EC2 has not confirmed n's instance, unless that is still to be expected.
func (p *pass) unconfirmed(n *node) error {
	// A new Node may name its instance only once its agent has started.
	if len(n.instances) == 0 && time.Since(n.created) < p.period {
		return nil
	}
	return p.lasting(&n.verdict.retry)
}

// judge takes the first of n's instances that EC2 confirms, or says why there is none.
func (n *node) judge(found map[string]*ec2types.Instance, cluster keys.Cluster, askedAt time.Time) error {
	v, reason := &n.verdict, errors.New("the Node names no instance; run the agent on it, or give its kubelet a providerID")
	// EC2 can leave out an instance that exists.
	// https://docs.aws.amazon.com/ec2/latest/devguide/eventual-consistency.html
	if v.instance != nil && found[v.instance.id] == nil {
		return fmt.Errorf("EC2 no longer shows instance %s", v.instance.id)
	}
	v.instance, v.askedAt, v.terminated = nil, askedAt, len(n.instances) > 0
	for _, id := range n.instances {
		described := cmp.Or(found[id], &ec2types.Instance{})
		state := cmp.Or(described.State, &ec2types.InstanceState{Name: "not known to EC2 in this region"}).Name
		v.terminated = v.terminated && state == ec2types.InstanceStateNameTerminated
		in, tagged := instanceOf(described), keys.TaggedClusters(awsapi.EC2Tags(described.Tags))
		notHeld := slices.IndexFunc(n.addrs, func(a netip.Addr) bool {
			return !slices.ContainsFunc(in.enis, func(e eni) bool { return slices.Contains(e.addrs, a) })
		})
		switch {
		case state != ec2types.InstanceStateNameRunning:
			reason = fmt.Errorf("the Node's instance %s is %s", id, state)
		case aws.ToString(described.VpcId) != cluster.VPC || len(in.enis) == 0:
			reason = fmt.Errorf("the Node's instance %s is not in the cluster's VPC %s", id, cluster.VPC)
		case len(tagged) > 0 && !slices.Contains(tagged, cluster.Name):
			reason = fmt.Errorf("the Node's instance %s is tagged only for the cluster %q", id, tagged[0])
		case notHeld >= 0:
			reason = fmt.Errorf("the Node's instance %s does not hold the address %s", id, n.addrs[notHeld])
		default:
			v.instance = in
			return nil
		}
	}
	return reason
}

func instanceOf(described *ec2types.Instance) *instance {
	in := &instance{id: aws.ToString(described.InstanceId), kind: described.InstanceType}
	for _, from := range described.NetworkInterfaces {
		e := eni{id: aws.ToString(from.NetworkInterfaceId), subnet: aws.ToString(from.SubnetId), checksSource: aws.ToBool(from.SourceDestCheck)}
		for _, a := range from.PrivateIpAddresses {
			e.addrs = append(e.addrs, awsapi.Addr(a.PrivateIpAddress))
		}
		for _, a := range from.Ipv6Addresses {
			e.addrs = append(e.addrs, awsapi.Addr(a.Ipv6Address))
		}
		for _, p := range from.Ipv4Prefixes {
			e.prefixes = append(e.prefixes, awsapi.Prefix(p.Ipv4Prefix))
		}
		for _, p := range from.Ipv6Prefixes {
			e.prefixes = append(e.prefixes, awsapi.Prefix(p.Ipv6Prefix))
		}
		at := len(in.enis)
		if a := from.Attachment; a != nil && aws.ToInt32(a.DeviceIndex) == 0 && aws.ToInt32(a.NetworkCardIndex) == 0 {
			at = 0
		}
		in.enis = slices.Insert(in.enis, at, e)
	}
	return in
}
