package service

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nlb"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/leader/spec"
	"github.com/dualstack-agent/node-agent/internal/report"
)

const (
	// gatherTime is how long a new NLB with no stated scheme waits for the other Services of the same manifest.
	gatherTime = 5 * time.Second
	// memberPoll is how often a Service looks whether another has made their NLB.
	memberPoll = 5 * time.Second
)

// sharer is the part of a sync that concerns an NLB which the Service shares with others. It runs in the NLB's turn.
type sharer struct{ loadBalancerSync }

func (s *serviceSync) sharer() sharer { return sharer{s.loadBalancer()} }

// joined returns the owner of the shared NLB that the Service is on, or the zero one.
func (h sharer) joined() nlb.Owner { return nlb.ServiceOwner(h.record().Membership.Of) }

// admits reports whether the Service's configuration may be carried out. If not, a condition says why.
func (h sharer) admits(ctx context.Context) bool {
	joined, asked := h.joined(), h.spec.Shares
	switch {
	case !h.spec.Provisions, h.spec.Malformed(), joined.Name+asked.Name == "":
		return true
	case h.scope != everything:
		return joined == asked && h.state.frame != nil
	case joined.Name == "" || joined == asked:
	case h.service.published() != "":
		h.fail(ctx, keys.LoadBalancerReady, nlb.WouldMove(joined.String(), asked.String()))
		return false
	default: // Nobody was ever told of that NLB.
		h.leave(ctx, joined)
		h.result.RetryWithin(time.Second)
		return false
	}
	if !h.look(ctx, asked) {
		return false
	}
	if !h.state.frame.Invited {
		if joined.Name == "" && !h.mayExist() || h.leave(ctx, asked) {
			h.fail(ctx, keys.LoadBalancerReady, report.Refuse("NotInvited", "Service %s is not on %s, since no Service of it in the namespace %s lists %s in %s; have one do so",
				h.name, asked, asked.Namespace(), h.name.Namespace, keys.SharedWith))
		}
		return false
	}
	h.parse()
	h.result.Warn(h.spec.Warnings...)
	if until := h.awaited(); until != "" {
		h.service.setInProgress(keys.LoadBalancerReady, string(nlb.Provisioning), "Waiting until "+until+".")
		h.result.RetryWithin(memberPoll)
		return false
	}
	return true
}

// look sets the state's frame. If the Service has an NLB of its own, it makes that the shared one first.
func (h sharer) look(ctx context.Context, owner nlb.Owner) bool {
	manager, err := h.all.manager.get(ctx)
	if h.fail(ctx, keys.LoadBalancerReady, err); err != nil {
		return false
	}
	share := h.share(nlb.Share{Owner: owner})
	found, err := manager.Look(ctx, h.owner(), share)
	if err == nil && found.HasOwn {
		h.state.frame = nil
		result := manager.Convert(ctx, h.owner(), share, found, func(ctx context.Context) error { return h.accelerator().passTo(ctx, owner) })
		if h.report(ctx, result, result.Err()); !result.Done() {
			return false
		}
		found, err = manager.Look(ctx, h.owner(), share)
	}
	if h.fail(ctx, keys.LoadBalancerReady, err); err != nil {
		return false
	}
	frame := &spec.Frame{Frame: found, Owner: owner, Others: h.othersStatements(owner, found)}
	for _, other := range h.others(owner) {
		if slices.Contains(slices.Collect(maps.Values(found.Holders)), nameOf(other).String()) {
			frame.Neighbours = append(frame.Neighbours, other)
		}
	}
	h.state.frame = frame
	return true
}

// share completes a Service's own part with what is known of the members.
func (h sharer) share(own nlb.Share) nlb.Share {
	own.Began, own.Members = h.began, map[string]nlb.Member{}
	for _, other := range h.others(own.Owner) {
		own.Members[nameOf(other).String()] = spec.MemberOf(other)
	}
	if h.spec.Shares == own.Owner {
		own.Members[h.name.String()] = spec.MemberOf(h.service.stored)
	}
	return own
}

// othersStatements returns the settings that the other Services of the NLB's namespace have put in
// force: those that a sync has accepted and that they still state. Where no record tells, the older Service wins.
func (h sharer) othersStatements(owner nlb.Owner, found nlb.Frame) map[string]spec.Statement {
	accepted, presumed := map[string]spec.Statement{}, map[string]spec.Statement{}
	own, _ := spec.Stated(h.service.stored)
	for _, other := range slices.Backward(h.hosts(owner)) {
		stated, _ := spec.Stated(other)
		record := h.recordOf(other).Membership
		for key, value := range stated {
			_, rival := own[key]
			switch statement := (spec.Statement{Value: value, By: nameOf(other).String()}); {
			case record.Of == owner.Name && record.Stated[key] == value:
				accepted[key] = statement
			case found.Exists && (record.Of != "" || !isReady(other)):
			case !rival || older(other, h.service.stored) < 0 || found.Exists && !isReady(h.service.stored):
				presumed[key] = statement
			}
		}
	}
	maps.Copy(presumed, accepted)
	return presumed
}

// awaited returns what must happen before this Service may make the NLB, whose scheme and DNS name are for good.
func (h sharer) awaited() (until string) {
	frame := h.state.frame
	if frame.Exists || h.spec.Refused != nil {
		return ""
	}
	if frame.Converting != "" {
		return "the NLB of Service " + frame.Converting + " has become the shared one"
	}
	for _, other := range h.hosts(frame.Owner) {
		record := h.recordOf(other)
		if _, readable := spec.Stated(other); !readable {
			return "the annotations of Service " + nameOf(other).String() + " are mended, since they bear on the whole NLB"
		}
		if record.LoadBalancer != "" || record.Membership.Of == "" && len(other.Status.LoadBalancer.Ingress) > 0 {
			return "the NLB of Service " + nameOf(other).String() + " has become the shared one"
		}
	}
	switch {
	case h.cfg.Engine.DryRun:
	case frame.Owner.Namespace() != h.name.Namespace:
		return "a Service in the NLB's own namespace has made it"
	case time.Since(h.service.CreationTimestamp.Time) < gatherTime && (h.spec.NLB.SchemeIsDefault || len(frame.Others)+len(h.spec.NLB.Share.Stated) == 0):
		return "other Services have had a moment to state the NLB's settings"
	}
	return ""
}

// toLeave is joined for a Service that goes. It may have lost its record, and be the last all the same.
func (h sharer) toLeave(ctx context.Context) (nlb.Owner, error) {
	asked := h.spec.Shares
	if h.joined().Shared() || !asked.Shared() || !h.mayExist() {
		return h.joined(), nil
	}
	manager, err := h.all.manager.get(ctx)
	if err != nil {
		return nlb.Owner{}, err
	}
	found, err := manager.Look(ctx, h.owner(), h.share(nlb.Share{Owner: asked}))
	if found.HasOwn || found.Elsewhere {
		return nlb.Owner{}, err
	}
	return asked, err
}

// leave takes the Service off a shared NLB, and reports whether that is done. The accelerator goes only with the NLB.
func (h sharer) leave(ctx context.Context, owner nlb.Owner) (done bool) {
	if !h.look(ctx, owner) {
		return false
	}
	frame, a := h.state.frame, h.accelerator()
	retain := frame.Retains(h.service.stored, h.cfg.Options.Options)
	if frame.Alone && (retain && !a.retain(ctx) || !retain && !a.delete(ctx)) {
		return false
	}
	h.all.stopFollowingNodes(h.name)
	result := h.all.manager.built.Load().Leave(ctx, h.owner(), h.share(nlb.Share{Owner: owner}), retain, h.unbindGroups)
	if h.report(ctx, result, result.Err()); !result.Done() {
		return false
	}
	if frame.Alone && retain {
		h.warn("Retained", "%s stays in AWS, and is billed; a new Service that names it takes it up again, and `node-agent status` says how to delete it", owner)
	}
	h.state.frame = nil
	a.withdraw("")
	h.service.dropCondition(keys.AcceleratorReady)
	h.service.dropCondition(keys.LoadBalancerReady)
	return true
}

// passTo gives the Service's accelerator, if it has one, to a shared NLB.
func (a acceleratorSync) passTo(ctx context.Context, owner nlb.Owner) error {
	if !a.mayExist() {
		return a.forget(ctx)
	}
	if !a.cfg.GlobalAccelerator {
		return report.Refuse(acceleratorsOff, "Service %s may have an accelerator, which cannot be shared while the agent runs without --global-accelerator; add that flag", a.name)
	}
	manager, err := a.all.manager.get(ctx)
	if err != nil {
		return err
	}
	result := manager.Rename(ctx, a.name.String(), owner.Name)
	if a.collect(result); !result.Done() {
		return cmp.Or(result.Err(), reconcile.NotYet(reconcile.Settling))
	}
	return a.forget(ctx)
}
