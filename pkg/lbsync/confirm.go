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
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// confirmed returns the first of a Node's instances that EC2 confirms.
func (nt *nodeTracker) confirmed(c claim) (id string, addrs pair, err error) {
	var refusals []error
	for _, id := range c.instances() {
		addrs, err := nt.instances[id].confirm(id, c)
		if err == nil {
			return id, addrs, nil
		}
		refusals = append(refusals, err)
	}
	return "", pair{}, errors.Join(refusals...)
}

// asked reports whether EC2 has been asked about each of n's instances since n claimed it.
func (nt *nodeTracker) asked(n *node) bool {
	return !slices.ContainsFunc(n.claim.instances(), func(id string) bool {
		return nt.instances[id] == nil || nt.instances[id].askedAt.Before(n.claimedAt)
	})
}

// keepConfirming asks EC2 about new and unconfirmed claims, and now and then
// about every instance, for its state and its security groups.
func (nt *nodeTracker) keepConfirming(ctx context.Context) {
	var retry wake.Backoff
	ctx = awsapi.WithPriority(ctx, awsapi.Membership)
	for next := time.Now(); nt.wakeConfirm.Wait(ctx, next); {
		if retry.Waiting(time.Now()) {
			continue
		}
		var ids []string
		if ids, next = nt.toConfirm(); len(ids) == 0 {
			continue
		}
		next = time.Now()
		if err := nt.describe(ctx, ids); err == nil {
			retry = wake.Backoff{}
		} else if ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not confirm nodes", "instances", len(ids))
			retry.Fail(err, nt.retryGap())
			next = retry.Due
		}
		nt.mu.Lock()
		nt.ec2Err = retry.Lasting()
		nt.mu.Unlock()
		nt.wakeLedger.Kick()
	}
}

// toConfirm returns as many instances as one call can describe, and when to look for more.
// Instances that a Node is waiting for come before those that are only due for a refresh.
func (nt *nodeTracker) toConfirm() (ids []string, next time.Time) {
	nt.mu.Lock()
	defer nt.mu.Unlock()
	now := time.Now()
	if ids, next = nt.urgentInstances(now); len(ids) == 0 && !now.Before(nt.staleAt) {
		ids, nt.staleAt = nt.staleInstances(now)
	}
	return ids[:min(len(ids), awsapi.MaxFilterValues)], earliest(next, nt.staleAt)
}

// urgentInstances returns the instances that a Node is waiting for, and when a claim that EC2 did
// not confirm is next due to be asked about.
func (nt *nodeTracker) urgentInstances(now time.Time) (ids []string, next time.Time) {
	for name := range nt.unconfirmed {
		n := nt.byName[name]
		recorded, _ := nt.ledger.Get(name)
		_, addrs, err := nt.confirmed(n.claim)
		complete := err == nil && addrs == n.claim.addrs
		due := !nt.asked(n) || err != nil && !n.retry.Waiting(now)
		waits := due && !complete && !recorded.confirms(n.claim)
		if !complete && n.retry.Waiting(now) {
			next = earliest(next, n.retry.Due)
		}
		before := len(ids)
		for _, id := range append(n.claim.instances(), recorded.Instance) {
			switch seen := nt.instances[id]; {
			case id == "":
			case waits, seen.stopped() && seen.askedAt.Before(n.claimedAt):
				ids = append(ids, id)
			case seen == nil:
				nt.staleAt = now
			}
		}
		if complete && len(ids) == before {
			delete(nt.unconfirmed, name)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), next
}

// staleInstances returns all instances, least recently described first, if any of them is due for
// a refresh. Refreshing them together makes them fall due together, which saves calls. If none is
// due, it says when one will be. It also forgets the instances that no Node has any more.
func (nt *nodeTracker) staleInstances(now time.Time) (ids []string, staleAt time.Time) {
	claimed, oldest := sets.New[string](), now
	for name, n := range nt.byName {
		claimed.Insert(n.claim.provided, n.claim.annotated, nt.index.entries[name].Instance)
	}
	for id := range claimed.Delete("") {
		if at := nt.askedAt(id); at.Before(oldest) {
			oldest = at
		}
	}
	maps.DeleteFunc(nt.instances, func(id string, _ *ec2Instance) bool { return !claimed.Has(id) })
	if staleAt = oldest.Add(slowPeriods * nt.cfg.ResyncPeriod); now.Before(staleAt) {
		return nil, staleAt
	}
	return slices.SortedFunc(maps.Keys(claimed), func(a, b string) int { return nt.askedAt(a).Compare(nt.askedAt(b)) }), now
}

func (nt *nodeTracker) askedAt(id string) time.Time {
	if seen := nt.instances[id]; seen != nil {
		return seen.askedAt
	}
	return time.Time{}
}

// describe asks EC2 about ids. EC2 can leave out an instance that exists, so one that is missing
// from the answer keeps what we knew of it.
// https://docs.aws.amazon.com/ec2/latest/devguide/eventual-consistency.html
func (nt *nodeTracker) describe(ctx context.Context, ids []string) error {
	cluster, err := nt.cfg.ClusterName(ctx)
	if err != nil {
		return err
	}
	start, found := time.Now(), map[string]*ec2Instance{}
	err = awsapi.EachInstance(ctx, nt.cfg.EC2, ids, func(in *ec2types.Instance) {
		found[aws.ToString(in.InstanceId)] = newEC2Instance(in, cluster)
	})
	if err != nil {
		return err
	}
	nt.mu.Lock()
	defer nt.mu.Unlock()
	for _, id := range ids {
		switch seen := found[id]; {
		case nt.instances[id].terminated(): // Termination is final, whatever a stale read says.
		case seen != nil:
			nt.instances[id] = seen
		case nt.instances[id] == nil:
			nt.instances[id] = &ec2Instance{}
		}
		nt.instances[id].askedAt = start
	}
	nt.noteAnswers(ids, start)
	return nil
}

// noteAnswers marks the Nodes of ids for review, and backs off those whose claim EC2 did not
// confirm. The call to EC2 began at start.
func (nt *nodeTracker) noteAnswers(ids []string, start time.Time) {
	asked := sets.New(ids...)
	for name, n := range nt.byName {
		if !asked.HasAny(n.claim.provided, n.claim.annotated, nt.index.entries[name].Instance) {
			continue
		}
		nt.dirty[name], nt.unconfirmed[name] = true, true
		if _, _, err := nt.confirmed(n.claim); err == nil {
			n.retry = wake.Backoff{}
		} else if nt.asked(n) && !n.retry.Waiting(start) {
			n.retry.Fail(err, slowPeriods*nt.cfg.ResyncPeriod)
		}
	}
}

// recheckInstance has EC2 asked about the instance of a target that AWS refused, unless it was
// asked just now. The instance may have been stopped or terminated while its Node remains.
func (nt *nodeTracker) recheckInstance(t Target) {
	if seen := nt.instances[t.Instance]; seen != nil && time.Since(seen.askedAt) > nt.retryGap() {
		seen.askedAt, nt.staleAt = time.Time{}, time.Now()
		nt.wakeConfirm.Kick()
	}
}
