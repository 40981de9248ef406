package nlb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
)

// carriers returns the load balancers that have the security group g, which may be nil.
func (f firewalls) carriers(g *securityGroup) []*loadBalancer {
	if g == nil {
		return nil
	}
	return slices.DeleteFunc(sortedValues(f.account.balancers), func(lb *loadBalancer) bool { return !slices.Contains(lb.securityGroups, g.id) })
}

// holders names what others have made depend on our security group g, which may
// be nil. EC2 refuses to delete such a group, and does not say what holds it.
func (f firewalls) holders(g *securityGroup) []string {
	if g == nil {
		return nil
	}
	var all []string
	for _, other := range sortedValues(f.groups) {
		inbound := slices.ContainsFunc(other.rules, func(r rule) bool { return r.group == g.id && !r.ours() })
		if other.id != g.id && (inbound || slices.Contains(other.outboundTo, g.id)) {
			all = append(all, fmt.Sprintf("a rule of security group %s (%s)", other.id, other.name))
		}
	}
	for _, lb := range f.carriers(g) {
		// The shared group is removed only once no load balancer has it.
		if g != f.shared && f.cluster.Owns(lb.tags, g.tags[keys.ServiceTag]) != keys.Ours {
			all = append(all, "load balancer "+lb.name)
		}
	}
	return all
}

// removal returns the action that deletes g, or that says why it cannot be deleted.
func removal(g *securityGroup, holders []string) action {
	if len(holders) > 0 {
		return securityGroupHeld{g, strings.Join(holders, ", and ")}
	}
	return deleteSecurityGroup{g}
}

// securityGroupHeld stands in for a delete that EC2 would refuse. It fails with no call.
type securityGroupHeld struct {
	group   *securityGroup
	holders string
}

func (a securityGroupHeld) change() report.Change {
	return report.Change{Op: report.Delete, Resource: "security group " + a.group.name, Detail: "blocked by " + a.holders}
}

func (a securityGroupHeld) apply(context.Context, *run) error {
	return report.Refuse("SecurityGroupInUse", "security group %s (%s) cannot be deleted while it is named by %s, which the agent leaves alone; take %[1]s out of there",
		a.group.id, a.group.name, a.holders)
}
