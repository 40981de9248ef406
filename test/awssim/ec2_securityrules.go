package awssim

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// SecurityRule is one rule of a security group.
type SecurityRule struct {
	ID string
	Permission
	Description string
	Tags        Tags
}

// Permission is what a rule allows. It has one of CIDR, Group and PrefixList.
type Permission struct {
	Egress bool
	// Protocol is tcp, udp, icmp, icmpv6 or -1.
	Protocol          string
	From, To          int32
	CIDR              netip.Prefix
	Group, PrefixList string
}

const anyProtocol = "-1"

// parseRules splits a request's permissions into rules, in canonical form.
func parseRules(permissions []types.IpPermission, egress bool) ([]SecurityRule, error) {
	var rules []SecurityRule
	for _, p := range permissions {
		name := strings.ToLower(aws.ToString(p.IpProtocol))
		base := Permission{
			Egress:   egress,
			Protocol: cmp.Or(map[string]string{"1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}[name], name),
			From:     *cmp.Or(p.FromPort, new(int32(-1))), To: *cmp.Or(p.ToPort, new(int32(-1))),
		}
		switch base.Protocol {
		case anyProtocol:
			base.From, base.To = -1, -1
		case "icmp", "icmpv6":
		case "tcp", "udp":
			if base.From < 0 || base.To > 65535 || base.From > base.To {
				return nil, refuse("InvalidParameterValue", "Invalid port range %d to %d", base.From, base.To)
			}
		default:
			return nil, refuse("InvalidParameterValue", "Invalid value '%s' for IP protocol", name)
		}
		add := func(peer Permission, description *string) {
			peer.Egress, peer.Protocol, peer.From, peer.To = egress, base.Protocol, base.From, base.To
			rules = append(rules, SecurityRule{Permission: peer, Description: aws.ToString(description)})
		}
		for _, r := range p.IpRanges {
			add(Permission{CIDR: parseCIDR(r.CidrIp, IPv4)}, r.Description)
		}
		for _, r := range p.Ipv6Ranges {
			add(Permission{CIDR: parseCIDR(r.CidrIpv6, IPv6)}, r.Description)
		}
		for _, r := range p.UserIdGroupPairs {
			add(Permission{Group: aws.ToString(r.GroupId)}, r.Description)
		}
		for _, r := range p.PrefixListIds {
			add(Permission{PrefixList: aws.ToString(r.PrefixListId)}, r.Description)
		}
	}
	for _, r := range rules {
		if !r.CIDR.IsValid() && r.Group == "" && r.PrefixList == "" || !ec2Text.MatchString(r.Description) {
			return nil, refuse("InvalidParameterValue", "A rule has a malformed CIDR block or description")
		}
	}
	return rules, nil
}

// parseCIDR gives the zero prefix for a malformed one, or one of the other family.
func parseCIDR(text *string, family Family) netip.Prefix {
	prefix, err := netip.ParsePrefix(aws.ToString(text))
	if err != nil || familyOf(prefix.Addr()) != family {
		return netip.Prefix{}
	}
	return prefix.Masked()
}

func (w *world) authorize(id *string, permissions []types.IpPermission, egress bool, specs []types.TagSpecification) ([]types.SecurityGroupRule, error) {
	g, err := w.securityGroup(id)
	if err != nil {
		return nil, err
	}
	rules, err := parseRules(permissions, egress)
	if err != nil {
		return nil, err
	}
	if len(rules) == 0 {
		return nil, refuse("MissingParameter", "No permissions were specified")
	}
	tags, err := specifiedTags(specs, types.ResourceTypeSecurityGroupRule)
	if err != nil {
		return nil, err
	}
	for n := range rules {
		rules[n].Tags = tags
	}
	err = w.addRules(g, rules)
	return convert(rules, func(r SecurityRule) types.SecurityGroupRule { return groupRule{g.ID, &r}.onWire() }), err
}

// addRules adds all of the rules or none, and fills in their IDs.
func (w *world) addRules(g *securityGroup, rules []SecurityRule) error {
	all := slices.Clone(g.Rules)
	for n, r := range rules {
		if r.Group != "" {
			if _, err := w.securityGroup(&r.Group); err != nil {
				return err
			}
		}
		if _, ok := w.prefixLists[r.PrefixList]; r.PrefixList != "" && !ok {
			return refuse("InvalidPrefixListID.NotFound", "The prefix list ID '%s' does not exist", r.PrefixList)
		}
		if slices.ContainsFunc(all, func(other SecurityRule) bool { return other.Permission == r.Permission }) {
			return refuse("InvalidPermission.Duplicate", "the specified rule %+v already exists", r.Permission)
		}
		rules[n].ID = w.ec2ID("sgr")
		all = append(all, rules[n])
	}
	for _, family := range []Family{IPv4, IPv6} {
		count := map[bool]int{}
		for _, r := range all {
			count[r.Egress] += w.weight(r, family)
		}
		if max(count[true], count[false]) > w.quotas().SecurityGroupRules {
			return refuse("RulesPerSecurityGroupLimitExceeded", "The maximum number of rules per security group has been reached.")
		}
	}
	g.Rules = all
	return nil
}

// weight is how much of one family's quota a rule takes.
func (w *world) weight(r SecurityRule, family Family) int {
	switch list := w.prefixLists[r.PrefixList]; {
	case r.PrefixList != "":
		return choose(list.family() == family, list.MaxEntries, 0)
	case r.Group != "" || familyOf(r.CIDR.Addr()) == family:
		return 1
	default:
		return 0
	}
}

func (w *world) revoke(id *string, permissions []types.IpPermission, egress bool, ruleIDs []string) error {
	g, err := w.securityGroup(id)
	if err != nil {
		return err
	}
	rules, err := parseRules(permissions, egress)
	if err != nil {
		return err
	}
	if (len(rules) == 0) == (len(ruleIDs) == 0) {
		return refuse("MissingParameter", "Either permissions or rule IDs must be specified")
	}
	rest := slices.Clone(g.Rules)
	remove := func(is func(SecurityRule) bool) bool {
		before := len(rest)
		rest = slices.DeleteFunc(rest, is)
		return len(rest) < before
	}
	for _, r := range rules {
		if !remove(func(other SecurityRule) bool { return other.Permission == r.Permission }) {
			return refuse("InvalidPermission.NotFound", "The specified rule does not exist in this security group.")
		}
	}
	for _, ruleID := range ruleIDs {
		if !remove(func(r SecurityRule) bool { return r.ID == ruleID && r.Egress == egress }) {
			return refuse("InvalidSecurityGroupRuleId.NotFound", "The security group rule ID '%s' does not exist", ruleID)
		}
	}
	g.Rules = rest
	return nil
}

func (w *world) authorizeIngress(in *ec2.AuthorizeSecurityGroupIngressInput) (*ec2.AuthorizeSecurityGroupIngressOutput, error) {
	rules, err := w.authorize(in.GroupId, in.IpPermissions, false, in.TagSpecifications)
	return &ec2.AuthorizeSecurityGroupIngressOutput{Return: new(true), SecurityGroupRules: rules}, err
}

func (w *world) authorizeEgress(in *ec2.AuthorizeSecurityGroupEgressInput) (*ec2.AuthorizeSecurityGroupEgressOutput, error) {
	rules, err := w.authorize(in.GroupId, in.IpPermissions, true, in.TagSpecifications)
	return &ec2.AuthorizeSecurityGroupEgressOutput{Return: new(true), SecurityGroupRules: rules}, err
}

func (w *world) revokeIngress(in *ec2.RevokeSecurityGroupIngressInput) (*ec2.RevokeSecurityGroupIngressOutput, error) {
	return &ec2.RevokeSecurityGroupIngressOutput{Return: new(true)}, w.revoke(in.GroupId, in.IpPermissions, false, in.SecurityGroupRuleIds)
}

func (w *world) revokeEgress(in *ec2.RevokeSecurityGroupEgressInput) (*ec2.RevokeSecurityGroupEgressOutput, error) {
	return &ec2.RevokeSecurityGroupEgressOutput{Return: new(true)}, w.revoke(in.GroupId, in.IpPermissions, true, in.SecurityGroupRuleIds)
}

// groupRule is a rule in its place in a group.
type groupRule struct {
	owner string
	*SecurityRule
}

func (w *world) securityRules() map[string]groupRule {
	all := map[string]groupRule{}
	for _, g := range w.visibleSecurityGroups() {
		for n, r := range g.Rules {
			all[r.ID] = groupRule{g.ID, &g.Rules[n]}
		}
	}
	return all
}

func (w *world) describeSecurityGroupRules(in *ec2.DescribeSecurityGroupRulesInput) (*ec2.DescribeSecurityGroupRulesOutput, error) {
	list := ec2List{in.SecurityGroupRuleIds, in.Filters, in.NextToken, in.MaxResults, "InvalidSecurityGroupRuleId.NotFound"}
	page, next, err := describe(w, list, w.securityRules(), func(r groupRule) facts {
		return facts{"group-id": {r.owner}, "security-group-rule-id": {r.ID}}.withTags(r.Tags)
	})
	return &ec2.DescribeSecurityGroupRulesOutput{NextToken: next, SecurityGroupRules: convert(page, groupRule.onWire)}, err
}

func (r groupRule) onWire() types.SecurityGroupRule {
	out := types.SecurityGroupRule{
		SecurityGroupRuleId: &r.ID, GroupId: &r.owner, GroupOwnerId: new(Account), IsEgress: &r.Egress,
		IpProtocol: &r.Protocol, FromPort: &r.From, ToPort: &r.To, PrefixListId: optional(r.PrefixList),
		Description: optional(r.Description), Tags: r.Tags.forEC2(),
	}
	*choose(r.CIDR.Addr().Is4(), &out.CidrIpv4, &out.CidrIpv6) = optional(lines(r.CIDR))
	if r.Group != "" {
		out.ReferencedGroupInfo = &types.ReferencedSecurityGroup{GroupId: &r.Group, UserId: new(Account)}
	}
	return out
}

// peer is the other end of a flow, as a security group sees it.
type peer struct {
	addr   netip.Addr
	groups []string
}

// allows reports whether any of the groups lets a flow to port pass. With no
// group there is no filter.
func (w *world) allows(groups []string, egress bool, other peer, protocol string, port uint16) bool {
	for _, id := range groups {
		for _, r := range get(w.securityGroups, id).Rules {
			if r.Egress == egress &&
				(r.Protocol == anyProtocol || r.Protocol == protocol && r.From <= int32(port) && int32(port) <= r.To) &&
				(r.CIDR.Contains(other.addr) || slices.Contains(other.groups, r.Group) || containsAddr(w.prefixLists[r.PrefixList].CIDRs, other.addr)) {
				return true
			}
		}
	}
	return len(groups) == 0
}
