package nlb

import (
	"context"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/leader/attributes"
	"github.com/dualstack-agent/node-agent/internal/leader/reconcile"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// membersKind hands the target groups to the caller, which gives them their
// attributes and their targets. It comes before any listener uses a new group.
type membersKind struct{ *stack }

func (membersKind) Observe(context.Context) error { return nil }

// PlanDelete has nothing to do, since the members must stay for as long as the load balancer does.
func (membersKind) PlanDelete(*reconcile.Plan) {}

func (k membersKind) Plan(p *reconcile.Plan) {
	var groups []Group
	if lb := k.observed.loadBalancer(); lb != nil {
		for _, l := range k.desired.listeners {
			for _, g := range k.observed.groupsServing(l) {
				groups = append(groups, Group{Attributes: k.attributes(l, g), Binding: lbsync.Binding{
					Group:    lbsync.Group{ARN: g.arn, Type: g.target, Family: g.family, LoadBalancer: lb.arn},
					Port:     lbsync.Port{Name: l.port.Name, Number: l.port.Number, Protocol: v1.Protocol(l.port.Protocol)},
					NodePort: l.port.NodePort, Provisioned: true,
					Inherits: g.target == lbsync.PodIPs && !isDerived(g.name), OpensPorts: g.target == lbsync.PodIPs && k.desired.usesShared(),
				}})
			}
		}
	}
	p.Add(k.bindGroups(groups))
}

func (k membersKind) attributes(l listenerSpec, g *targetGroup) map[string]string {
	named := k.desired.groupAttributes(l, g.groupType)
	outgoing := !slices.Contains(l.groupNames, g.name)
	if outgoing && (g.protocol != l.groups[0].protocol || k.observed.listener(l.port.Number).protocol != l.protocol) {
		// The attributes were named for another protocol. Only these are sure to be valid, and traffic depends on them.
		maps.DeleteFunc(named, func(key, _ string) bool {
			return key != attributes.ProxyProtocol && key != attributes.DeregistrationDelay && (key != attributes.PreserveClientIP || g.protocol.carriesUDP())
		})
	}
	return named
}

// bindGroups names the groups in its Change, so that it is taken again when a listener's move leaves other groups.
func (s *stack) bindGroups(groups []Group) reconcile.Step {
	var names []string
	for _, g := range groups {
		names = append(names, g.Group.Name())
	}
	return reconcile.Step{
		Change: reconcile.Update("targets and attributes", strings.Join(names, ", ")), Essential: true, Internal: true,
		Do: func(ctx context.Context) error { return s.bind(ctx, groups) },
	}
}
