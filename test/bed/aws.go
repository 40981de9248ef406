package bed

import (
	"fmt"
	"slices"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

// Group is a target group, as it was when it was made.
type Group struct{ awssim.TargetGroup }

// Target returns the target that stands for an instance in this group.
func (g Group) Target(instance awssim.Instance, port int32) awssim.Target {
	switch {
	case g.TargetType == elbtypes.TargetTypeEnumInstance:
		return awssim.Target{ID: instance.ID, Port: port}
	case g.Family == IPv6:
		return awssim.Target{ID: instance.IPv6().String(), Port: port}
	default:
		return awssim.Target{ID: instance.IPv4().String(), Port: port}
	}
}

// Targets returns the targets that stand for nodes in this group.
func (g Group) Targets(port int32, nodes ...*Node) (targets []awssim.Target) {
	for _, node := range nodes {
		targets = append(targets, g.Target(node.Instance, port))
	}
	return targets
}

// CreateGroup makes a TCP group of IPv4 instances, as an operator's Terraform
// would, tagged so that Services of [Namespace] may bind it.
func (c *Cluster) CreateGroup(name string, edits ...func(*awssim.TargetGroup)) Group {
	group := awssim.TargetGroup{Name: name}
	for _, edit := range edits {
		edit(&group)
	}
	return Group{c.VPC.AddBindableGroup(Namespace, group)}
}

// OfAddresses is an edit for a group of addresses of one family.
func OfAddresses(family awssim.Family) func(*awssim.TargetGroup) {
	return func(g *awssim.TargetGroup) { g.TargetType, g.Family = elbtypes.TargetTypeEnumIp, family }
}

// CheckedAt is an edit for the health check that suits a Local Service.
func CheckedAt(healthCheckNodePort int32) func(*awssim.TargetGroup) {
	return func(g *awssim.TargetGroup) {
		g.HealthCheck = awssim.HealthCheck{Protocol: elbtypes.ProtocolEnumHttp, Path: "/healthz", Port: fmt.Sprint(healthCheckNodePort)}
	}
}

// CreateLoadBalancer makes a dual-stack NLB, open to the internet, that sends
// each port to a group. It returns the DNS name.
func (c *Cluster) CreateLoadBalancer(name string, ports map[int32]Group) string {
	var listeners []awssim.Listener
	for port, group := range ports {
		listeners = append(listeners, awssim.Listener{Port: port, Protocol: group.Protocol, TargetGroup: group.ARN})
	}
	return c.VPC.AddTerraformNLB(name, listeners...).DNSName
}

// AwaitTargets waits until a group holds exactly the targets, not counting those that drain.
func (c *Cluster) AwaitTargets(group Group, want ...awssim.Target) {
	c.T.Helper()
	c.Eventually(group.Name+" has its targets", func() error { return c.HasTargets(group, want...) })
}

// HasTargets is the check of [Cluster.AwaitTargets].
func (c *Cluster) HasTargets(group Group, want ...awssim.Target) error {
	return Equal(sorted(c.AWS.Targets(group.ARN)), sorted(want))
}

func sorted(targets []awssim.Target) (texts []string) {
	for _, target := range targets {
		texts = append(texts, target.String())
	}
	slices.Sort(texts)
	return texts
}
