package nlb

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/internal/settle"
)

// leftoverKind removes what an edit has left without a use: target groups, and the load balancer's own security group.
type leftoverKind struct{ *stack }

// PlanDelete has nothing to do, since the other kinds delete what is left over too.
func (leftoverKind) PlanDelete(*reconcile.Plan) {}

// Observe starts the clock of each group that has lost its listener. A new
// leader starts it again, which errs on the safe side and needs no record.
func (k leftoverKind) Observe(ctx context.Context) error {
	for _, g := range sortedValues(k.observed.groups) {
		if k.desired.deleting() || k.desired.wantsGroup(g.name) || k.observed.forwardsTo(g.name) {
			delete(k.cache.drainedAt, g.arn)
		} else if k.cache.drainedAt[g.arn].IsZero() {
			have, err := attributes.Read(ctx, k.aws.ELB, g.arn)
			if err != nil {
				return err
			}
			seconds, _ := strconv.Atoi(have[attributes.DeregistrationDelay])
			// Even with no delay, the listener's move takes a while to reach the data plane.
			k.cache.drainedAt[g.arn] = time.Now().Add(max(time.Duration(seconds)*time.Second, settle.Window))
		}
	}
	return nil
}

func (k leftoverKind) Plan(p *reconcile.Plan) {
	for _, g := range sortedValues(k.observed.groups) {
		usedByOthers := slices.ContainsFunc(k.observed.listeners(), func(l *listener) bool { return !l.ours && l.uses(g.name) })
		if k.desired.wantsGroup(g.name) || usedByOthers {
			continue
		}
		drainedAt, draining := k.cache.drainedAt[g.arn]
		if left := time.Until(drainedAt); draining && left <= 0 {
			p.Add(k.deleteTargetGroup(g))
		} else {
			p.AddAfter(reconcile.Wait{Until: "its connections have drained", Poll: max(left, 0), Quiet: true}, k.deleteTargetGroup(g))
		}
	}
	if g := k.observed.securityGroup; g != nil && !k.desired.usesOwnGroup() && !k.desired.shared() {
		var wait reconcile.Wait
		if lb := k.observed.loadBalancer(); lb != nil && slices.Contains(lb.securityGroups, g.ID) {
			wait = polled("the load balancer has let go of it")
		}
		p.AddAfter(wait, k.deleteSecurityGroup(g))
	}
}
