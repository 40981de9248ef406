package doctor

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/podnet"
)

func (c *cluster) checkPodNetwork(ctx context.Context, clients *awsapi.Clients) ([]Finding, error) {
	if !c.Settings.PodNetwork.Any() {
		return []Finding{OK("no pod range or route is to be kept")}, nil
	}
	outcome, err := c.PodNetwork(ctx)
	if err != nil {
		return nil, err
	}
	groups, err := c.checkPodGroups(ctx, clients.EC2)
	findings := slices.Concat(summarize(LevelProblem, outcome.Problems), summarize(LevelWarning, outcome.Warnings), c.checkMaxPods(), groups)
	return orOK(findings, "the pod ranges and routes have no problem"), err
}

// podNetworkRights are those that the leader needs only with --pod-cidrs or --pod-routes.
func (c *cluster) podNetworkRights() (rights []right) {
	flags := c.Settings.PodNetwork
	if flags.Any() {
		rights = append(rights, right{verbs: "get", resource: "nodes"}, right{verbs: "list", group: "networking.k8s.io", resource: "servicecidrs"})
	}
	if len(flags.CIDRs) > 0 {
		rights = append(rights, right{"list", "", "pods", metav1.NamespaceSystem, ""}, right{"get patch", "", "configmaps", c.Namespace, keys.PodRangeRecords})
	}
	if len(flags.Routes) > 0 {
		rights = append(rights, right{verbs: "patch", resource: "nodes/status"}, right{"get patch", "", "configmaps", c.Namespace, keys.PodRouteRecords})
	}
	return rights
}

// summarize makes one finding of those that differ only in their Node.
func summarize(level Level, found []podnet.Finding) (findings []Finding) {
	nodes := map[string][]string{}
	for _, f := range found {
		nodes[f.Message] = append(nodes[f.Message], f.Node)
	}
	for _, message := range slices.Sorted(maps.Keys(nodes)) {
		cause, fix, hasFix := strings.Cut(message, "; ")
		if !hasFix {
			fix = "mend that, and run this again"
		}
		if names := slices.DeleteFunc(sortedSet(nodes[message]), func(name string) bool { return name == "" }); len(names) > 0 {
			cause = "Node " + listSome(names) + ": " + cause
		}
		findings = append(findings, finding(level, "%s", cause).WithFix("%s", fix))
	}
	return findings
}

// checkMaxPods finds the Nodes that admit more pods than their range has addresses, as with a /28.
func (c *cluster) checkMaxPods() []Finding {
	const keptBack = 3 // host-local keeps the first, the last and the gateway's.
	var names []string
	var rooms []int64
	for _, node := range c.Nodes {
		for _, text := range node.Spec.PodCIDRs {
			r := awsapi.Prefix(&text)
			if room := int64(1)<<min(r.Addr().BitLen()-r.Bits(), 32) - keptBack; r.IsValid() && room < node.Status.Allocatable.Pods().Value() {
				names, rooms = append(names, node.Name), append(rooms, room)
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []Finding{Warning("these Nodes admit more pods than their ranges have addresses: %s", listSome(sortedSet(names))).
		WithFix("set their kubelets' maxPods to %d", slices.Min(rooms))}
}

// checkPodGroups looks for rules that name the routed ranges. A rule whose source is a
// security group matches the addresses of that group's ENIs, which routed pods do not have.
func (c *cluster) checkPodGroups(ctx context.Context, api *ec2.Client) (findings []Finding, _ error) {
	instances, err := c.Instances()
	if err != nil || len(c.Settings.PodNetwork.Routes) == 0 {
		return nil, err
	}
	groupsOf := map[string][]string{}
	for name, instance := range instances {
		for _, g := range instance.SecurityGroups {
			groupsOf[name] = append(groupsOf[name], aws.ToString(g.GroupId))
		}
	}
	admitted := map[string]podnet.Ranges{}
	for batch := range slices.Chunk(sortedSet(slices.Concat(slices.Collect(maps.Values(groupsOf))...)), awsapi.MaxFilterValues) {
		out, err := api.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{GroupIds: batch})
		if err != nil {
			return nil, err
		}
		for _, g := range out.SecurityGroups {
			admitted[aws.ToString(g.GroupId)] = admittedRanges(g)
		}
	}
	for _, r := range c.Settings.PodNetwork.Routes {
		var closed []string
		for name, groups := range groupsOf {
			if !slices.ContainsFunc(groups, func(id string) bool { return admitted[id].Cover(r) }) {
				closed = append(closed, name)
			}
		}
		if len(closed) > 0 {
			findings = append(findings, Warning("no security group rule admits all traffic from the pod range %s to these Nodes: %s", r, listSome(sortedSet(closed))).
				WithFix("add such a rule to the nodes' security group, unless narrower ones or a prefix list admit the pods"))
		}
	}
	return findings, nil
}

func admittedRanges(g ec2types.SecurityGroup) (ranges podnet.Ranges) {
	for _, p := range g.IpPermissions {
		if aws.ToString(p.IpProtocol) != "-1" {
			continue
		}
		for _, r := range p.IpRanges {
			ranges = append(ranges, awsapi.Prefix(r.CidrIp))
		}
		for _, r := range p.Ipv6Ranges {
			ranges = append(ranges, awsapi.Prefix(r.CidrIpv6))
		}
	}
	return ranges
}
