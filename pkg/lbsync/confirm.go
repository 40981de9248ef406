package lbsync

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
)

// confirmed returns the first of a Node's instances that EC2 confirms.
func (s *Syncer) confirmed(c claim) (id string, addrs pair, err error) {
	var refusals []error
	for _, id := range c.instances() {
		addrs, err := s.facts[id].confirm(id, c)
		if err == nil {
			return id, addrs, nil
		}
		refusals = append(refusals, err)
	}
	return "", pair{}, errors.Join(refusals...)
}

// asked reports whether EC2 has answered about each instance that n claims, since it claimed it.
func (s *Syncer) asked(n *node) bool {
	return !slices.ContainsFunc(n.claim.instances(), func(id string) bool {
		return s.facts[id] == nil || s.facts[id].askedAt.Before(n.claimedAt)
	})
}

// keepConfirming asks EC2 about new and unconfirmed claims, and now and then
// about every instance, for its state and its security groups.
func (s *Syncer) keepConfirming(ctx context.Context) {
	var retry backoff
	ctx = awsapi.WithPriority(ctx, awsapi.Membership)
	for next := time.Now(); s.wakeConfirm.Wait(ctx, next); {
		if retry.waiting(time.Now()) {
			continue
		}
		var ids []string
		if ids, next = s.toConfirm(); len(ids) == 0 {
			continue
		}
		next = time.Now()
		if err := s.describe(ctx, ids); err == nil {
			retry = backoff{}
		} else if ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not confirm nodes", "instances", len(ids))
			retry.fail(err, s.retryGap())
			next = retry.due
		}
		s.mu.Lock()
		s.ec2Err = retry.lasting()
		s.mu.Unlock()
		s.wakeLedger.Kick()
	}
}

// toConfirm returns one call's worth of instances, those that a Node waits for
// first, and when there will be more.
func (s *Syncer) toConfirm() (ids []string, next time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if ids, next = s.urgentInstances(now); len(ids) == 0 && !now.Before(s.staleAt) {
		ids, s.staleAt = s.staleInstances(now)
	}
	return ids[:min(len(ids), awsapi.MaxFilterValues)], earliest(next, s.staleAt)
}

// urgentInstances returns those that a Node waits for, and when a refused claim is next due.
func (s *Syncer) urgentInstances(now time.Time) (ids []string, next time.Time) {
	for name := range s.unconfirmed {
		n := s.nodes[name]
		recorded, _ := s.ledger.Get(name)
		_, addrs, err := s.confirmed(n.claim)
		complete := err == nil && addrs == n.claim.addrs
		waits := !complete && !recorded.answers(n.claim) && (!s.asked(n) || err != nil && !n.retry.waiting(now))
		if !complete && n.retry.waiting(now) {
			next = earliest(next, n.retry.due)
		}
		before := len(ids)
		for _, id := range append(n.claim.instances(), recorded.Instance) {
			switch f := s.facts[id]; {
			case id == "":
			case waits, f.stopped() && f.askedAt.Before(n.claimedAt):
				ids = append(ids, id)
			case f == nil:
				s.staleAt = now
			}
		}
		if complete && len(ids) == before {
			delete(s.unconfirmed, name)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), next
}

// staleInstances returns every instance, the longest unasked first, if any is due:
// filling the call makes them fall due together next time. Otherwise it says
// when one will be. It also forgets those that no Node has any more.
func (s *Syncer) staleInstances(now time.Time) (ids []string, staleAt time.Time) {
	claimed, oldest := sets.New[string](), now
	for name, n := range s.nodes {
		claimed.Insert(n.claim.provided, n.claim.annotated, s.fleet.entries[name].Instance)
	}
	for id := range claimed.Delete("") {
		if at := s.askedAt(id); at.Before(oldest) {
			oldest = at
		}
	}
	maps.DeleteFunc(s.facts, func(id string, _ *facts) bool { return !claimed.Has(id) })
	if staleAt = oldest.Add(slowPeriods * s.cfg.ResyncPeriod); now.Before(staleAt) {
		return nil, staleAt
	}
	return slices.SortedFunc(maps.Keys(claimed), func(a, b string) int { return s.askedAt(a).Compare(s.askedAt(b)) }), now
}

func (s *Syncer) askedAt(id string) time.Time {
	if f := s.facts[id]; f != nil {
		return f.askedAt
	}
	return time.Time{}
}

// describe reads the facts of ids. An instance that EC2 does not show keeps those that it had.
func (s *Syncer) describe(ctx context.Context, ids []string) error {
	cluster, err := s.cfg.ClusterName(ctx)
	if err != nil {
		return err
	}
	start, found := time.Now(), map[string]*facts{}
	err = awsapi.EachInstance(ctx, s.cfg.EC2, ids, func(in *ec2types.Instance) {
		found[aws.ToString(in.InstanceId)] = factsOf(in, cluster)
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		switch f := found[id]; {
		case s.facts[id].terminated(): // final, whatever a stale read says
		case f != nil:
			s.facts[id] = f
		case s.facts[id] == nil:
			s.facts[id] = &facts{}
		}
		s.facts[id].askedAt = start
	}
	s.answered(ids, start)
	return nil
}

// answered has the Nodes of ids, about which EC2 was asked at start, looked at again.
func (s *Syncer) answered(ids []string, start time.Time) {
	asked := sets.New(ids...)
	for name, n := range s.nodes {
		if !asked.HasAny(n.claim.provided, n.claim.annotated, s.fleet.entries[name].Instance) {
			continue
		}
		s.unsettled[name], s.unconfirmed[name] = true, true
		if _, _, err := s.confirmed(n.claim); err == nil {
			n.retry = backoff{}
		} else if s.asked(n) && !n.retry.waiting(start) {
			n.retry.fail(err, slowPeriods*s.cfg.ResyncPeriod)
		}
	}
}
