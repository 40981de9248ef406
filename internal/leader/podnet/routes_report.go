package podnet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// The reasons of NetworkUnavailable. They are the cloud controller manager's, so that its conditions are taken over as they are.
const (
	reasonRouted   = "RouteCreated"
	reasonUnrouted = "NoRouteCreated"
)

// reach says how far a Node's routes are in place.
type reach struct {
	complete bool
	// cause is set once a missing route is not expected to be there in a moment.
	cause error
}

// report says what is still wrong after a pass's writes, and sets the Nodes' conditions.
func (r *router) report(ctx context.Context, p *pass, shares []share, plan routePlan) {
	planned := map[slot]write{}
	for _, w := range plan.writes {
		planned[w.slot()] = w
	}
	maps.DeleteFunc(r.retries, func(s slot, _ *wake.Backoff) bool { return planned[s].table == nil })
	maps.DeleteFunc(r.inPlace, func(s slot, _ string) bool { return planned[s].table == nil })
	maps.Copy(r.inPlace, plan.right)
	r.reportTables(p, shares, plan)

	reaches := map[*node]reach{}
	for _, s := range shares {
		n := s.node
		state := reach{complete: len(plan.gaps[n]) == 0 && len(r.tables.tagged) > 0}
		for _, g := range plan.gaps[n] {
			state.cause = cmp.Or(state.cause, r.causeOf(p, n, g, planned[g.slot]))
		}
		// A preview makes no write, so only the leader's word shows one that fails, as in a full table.
		if p.dryRun && state.cause == nil && !state.complete && n.condition.Reason == reasonUnrouted {
			state.cause = report.Refuse(reasonUnrouted, "%s", n.condition.Message)
		}
		reaches[n] = state
		p.problem(n, state.cause)
		r.warnOfSourceCheck(p, s)
	}
	changed := where(p.nodes, func(n *node) bool {
		state, routed := reaches[n]
		return routed && nextCondition(n.condition, state) != n.condition
	})
	if len(changed) > 0 && !p.dryRun {
		p.try(&r.conditions, func() error {
			errs := make([]error, len(changed))
			workqueue.ParallelizeUntil(ctx, parallelNodes, len(changed), func(i int) { errs[i] = r.writeCondition(ctx, changed[i], reaches[changed[i]]) })
			return cmp.Or(errs...)
		})
	}
}

// causeOf returns nil while a gap may close by itself. w is the write that would close it, if there is one.
func (r *router) causeOf(p *pass, n *node, g gap, w write) error {
	switch failure := r.retries[g.slot]; {
	case g.refusal != nil:
		return g.refusal
	case w.table == nil:
		// While the instance is not confirmed, a route that leads somewhere may well be right.
		if t := r.tables.find(g.table); t == nil || t.routes[g.to].target == "" || t.routes[g.to].blackhole {
			return p.unconfirmed(n)
		}
		return nil
	case failure != nil && !awsapi.HasCode(failure.Err, "RouteAlreadyExists"):
		return p.lasting(failure)
	default:
		return w.table.blocked[w.kind()]
	}
}

func (r *router) reportTables(p *pass, shares []share, plan routePlan) {
	tag := keys.KubernetesClusterTagPrefix + r.network.cluster.Name
	if len(r.tables.tagged) == 0 {
		p.problem(nil, report.Refuse("NoRouteTable", "no route table of %s has the tag %s, so no route is kept; tag those of the nodes' and the load balancers' subnets",
			r.network.cluster.VPC, tag))
		return
	}
	untagged := map[string]bool{}
	for _, s := range shares {
		if s.eni() != "" {
			id := cmp.Or(r.tables.bySubnet[s.node.eniFor(familyOf(s.to)).subnet], r.tables.bySubnet[""])
			untagged[id] = untagged[id] || r.tables.find(id) == nil
		}
	}
	for _, id := range slices.Sorted(maps.Keys(untagged)) {
		if untagged[id] {
			p.warn(nil, "RouteTableNotTagged", "nodes use the route table %s, which lacks the tag %s, so their pods have no route to other nodes' pods; tag it", id, tag)
		}
	}
	for _, t := range r.tables.tagged {
		for _, err := range slices.SortedFunc(maps.Values(t.blocked), func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) }) {
			p.problem(nil, err)
		}
	}
	for _, w := range plan.writes {
		if failure := r.retries[w.slot()]; failure != nil && w.op == report.Delete {
			p.problem(nil, p.lasting(failure))
		}
	}
	for _, s := range plan.strays {
		p.warn(nil, "StrayRoute", "the route to %s in %s is within --pod-routes, but is neither a Node's nor on record, so the agent leaves it; delete it if it is left over", s.to, s.table)
	}
}

// warnOfSourceCheck leaves a new node's own agent one period to turn the check off.
func (r *router) warnOfSourceCheck(p *pass, s share) {
	if s.eni() == "" || !p.dryRun && s.node.verdict.askedAt.Sub(s.node.created) < p.period {
		return
	}
	if e := s.node.eniFor(familyOf(s.to)); e.checksSource {
		p.warn(s.node, "SourceDestCheckOn", "the source/destination check of %s drops its pods' traffic; run the node's agent with --source-dest-check disabled, "+
			"and see that the label %s does not override that", e.id, keys.SourceDestCheck)
	}
}

// nextCondition returns the NetworkUnavailable that a Node should have. True taints the Node, so
// one that has been working turns True only for a cause, and not while its route is being written.
func nextCondition(now v1.NodeCondition, r reach) v1.NodeCondition {
	next := v1.NodeCondition{Type: v1.NodeNetworkUnavailable, Status: v1.ConditionTrue, Reason: reasonUnrouted}
	switch {
	case now.Status == v1.ConditionTrue && now.Reason != reasonUnrouted: // A CNI has set it, for a reason of its own.
		return now
	case r.complete && now.Status != v1.ConditionFalse:
		next.Status, next.Reason, next.Message = v1.ConditionFalse, reasonRouted, "the VPC has routes to its pod ranges"
	case r.cause != nil:
		next.Message = awsapi.Message(r.cause)
	case !r.complete && now.Status == "":
		next.Message = "the routes to its pod ranges are not in place yet"
	default:
		return now
	}
	return next
}

// writeCondition decides again from the live Node, and patches that version, so that it never overwrites what a CNI has just set.
func (r *router) writeCondition(ctx context.Context, n *node, state reach) error {
	api := r.Kube.CoreV1().Nodes()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := api.Get(ctx, n.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		now := nodeOf(live).condition
		next := nextCondition(now, state)
		if live.UID != n.uid || next == now {
			return nil
		}
		condition := map[string]any{"type": next.Type, "status": next.Status, "reason": next.Reason, "message": next.Message, "lastHeartbeatTime": metav1.Now()}
		if next.Status != now.Status {
			condition["lastTransitionTime"] = metav1.Now()
		}
		patch, err := json.Marshal(map[string]any{
			"metadata": map[string]any{"resourceVersion": live.ResourceVersion}, "status": map[string]any{"conditions": []any{condition}},
		})
		if err == nil {
			_, err = api.Patch(ctx, n.name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: keys.Component}, "status")
		}
		return err
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("set the condition NetworkUnavailable of Node %s: %w", n.name, err)
	}
	return nil
}
