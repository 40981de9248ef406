package peers

import (
	"fmt"
	"slices"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// NodeRules returns what the nodes admit.
func (s *Site) NodeRules() []awssim.SecurityRule {
	return s.aws.SecurityGroup(s.vpc.NodeGroup).Ingress()
}

// BeyondAdoption returns what calls have done that no adoption may. It may add tags, and node rules
// that admit nothing but what the rules from before it did.
func (s *Site) BeyondAdoption(calls awssim.Calls, before []awssim.SecurityRule) (excess []string) {
	for _, c := range calls.Writes() {
		onNodes := c.Action == "AuthorizeSecurityGroupIngress" && c.Params.Get("GroupId") == s.vpc.NodeGroup
		if c.Action != "AddTags" && c.Action != "CreateTags" && !onNodes {
			excess = append(excess, c.String())
		}
	}
	for _, r := range s.NodeRules() {
		if !slices.ContainsFunc(before, func(old awssim.SecurityRule) bool { return s.covers(old.Permission, r.Permission) }) {
			excess = append(excess, fmt.Sprintf("the nodes newly admit %+v", r.Permission))
		}
	}
	return excess
}

// covers takes one security group to cover another if every load balancer with the other has it too.
func (s *Site) covers(wide, narrow awssim.Permission) bool {
	switch {
	case wide == narrow:
		return true
	case wide.Protocol != narrow.Protocol || wide.From > narrow.From || wide.To < narrow.To || wide.PrefixList != narrow.PrefixList:
		return false
	case narrow.Group != "":
		return !slices.ContainsFunc(s.aws.LoadBalancers(), func(lb awssim.LoadBalancer) bool {
			return slices.Contains(lb.SecurityGroups, narrow.Group) && !slices.Contains(lb.SecurityGroups, wide.Group)
		})
	default:
		return narrow.PrefixList != "" || wide.CIDR.Contains(narrow.CIDR.Addr()) && wide.CIDR.Bits() <= narrow.CIDR.Bits()
	}
}

// usersGroup is the name of the security group that some recorded Services name, and that no controller made.
const usersGroup = "office"

// Left describes what the account holds of any controller's making.
func (s *Site) Left() (left []string) {
	for _, lb := range s.aws.LoadBalancers() {
		left = append(left, "load balancer "+lb.Name)
	}
	for _, g := range s.aws.TargetGroups() {
		left = append(left, "target group "+g.Name)
	}
	for _, g := range s.aws.SecurityGroups() {
		if g.ID != s.vpc.NodeGroup && g.Name != usersGroup && g.Name != "default" {
			left = append(left, "security group "+g.Name)
		}
	}
	for _, r := range s.NodeRules() {
		if r.Group != s.vpc.NodeGroup {
			left = append(left, fmt.Sprintf("node rule %+v %q", r.Permission, r.Description))
		}
	}
	return left
}
