//go:build conformance

package conformance

import (
	"fmt"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/bed"
)

func TestMotoSourceDestCheck(t *testing.T) {
	a := newAccount(t)
	node := a.addNode("one", 0)
	await := func(want bool) {
		t.Helper()
		a.Eventually(fmt.Sprint("the check is ", want), func() error {
			eni := ok(a.ec2.DescribeNetworkInterfaces(t.Context(), &ec2.DescribeNetworkInterfacesInput{NetworkInterfaceIds: []string{node.ENIs[0].ID}}))
			return bed.Equal(eni.NetworkInterfaces[0].SourceDestCheck, &want)
		})
	}
	await(false)
	a.UpdateNode(node.Name, bed.Labelled(keys.SourceDestCheck, "enabled"))
	await(true)
}

func TestMotoBoundGroups(t *testing.T) {
	a := newAccount(t)
	group := func(name string, targetType elbtypes.TargetTypeEnum) string {
		return *ok(a.elb.CreateTargetGroup(t.Context(), &elb.CreateTargetGroupInput{
			Name: &name, VpcId: &a.vpc, Protocol: elbtypes.ProtocolEnumTcp, Port: new(int32(80)), TargetType: targetType,
			Tags: []elbtypes.Tag{{Key: new(clusterTag), Value: new("owned")}, {Key: new(keys.NamespaceTag), Value: new(bed.Namespace)}},
		})).TargetGroups[0].TargetGroupArn
	}
	instances, addresses := group("instances", elbtypes.TargetTypeEnumInstance), group("addresses", elbtypes.TargetTypeEnumIp)
	one := a.addNode("one", 0)
	port := a.CreateService(bed.Service("web", bed.Annotations{
		keys.TargetGroups: "http=instances, http=" + addresses, keys.AWSPrefix + "proxy-protocol": "*",
	})).Spec.Ports[0].NodePort
	const foreign = "10.0.200.1"
	ok(a.elb.RegisterTargets(t.Context(), &elb.RegisterTargetsInput{
		TargetGroupArn: &addresses, Targets: []elbtypes.TargetDescription{{Id: new(foreign), Port: &port}},
	}))
	await := func(nodes ...*bed.Node) {
		t.Helper()
		ids, ips := []string{}, []string{foreign}
		for _, node := range nodes {
			ids, ips = append(ids, node.ID), append(ips, node.IPv4().String())
		}
		a.awaitTargets(instances, port, ids...)
		a.awaitTargets(addresses, port, ips...)
	}
	await(one)
	a.AwaitCondition("web", keys.TargetsSynced, metav1.ConditionTrue)
	a.awaitAttribute(instances, "proxy_protocol_v2.enabled", "true")

	two := a.addNode("two", 1)
	await(one, two)
	a.staysQuiet(3 * resync)
	a.UpdateNode(one.Name, bed.Labelled(corev1.LabelNodeExcludeBalancers, ""))
	await(two)
	a.DeleteService("web")
	await()
}

func TestMotoLoadBalancer(t *testing.T) {
	a := newAccount(t)
	one, two := a.addNode("one", 0), a.addNode("two", 1)
	before := a.inventory()
	service := a.CreateService(bed.Service("web", nil, bed.Provisioned, bed.IPv4Only))
	hostname := a.AwaitHostname("web")
	a.AwaitCondition("web", keys.LoadBalancerReady, metav1.ConditionTrue)
	a.awaitTargets(a.awaitListeners(hostname, "ipv4 80:instance")[0], service.Spec.Ports[0].NodePort, one.ID, two.ID)
	a.Must(bed.Equal(len(a.inventory()) > len(before), true))

	service = a.UpdateService("web", func(s *corev1.Service) {
		bed.WithHTTPS(s)
		s.Spec.LoadBalancerSourceRanges = []string{"192.0.2.0/24", "2001:db8:c::/64"}
		s.Annotations = bed.Annotations{
			keys.AWSPrefix + "ip-address-type":         "dualstack",
			keys.AWSPrefix + "target-group-attributes": "deregistration_delay.timeout_seconds=0",
		}
	})
	groups := a.awaitListeners(hostname, "dualstack 80:instance 443:instance")
	a.awaitTargets(groups[1], service.Spec.Ports[1].NodePort, one.ID, two.ID)
	a.awaitAttribute(groups[0], "deregistration_delay.timeout_seconds", "0")
	a.Eventually("only the source ranges are admitted", func() error {
		return bed.Equal(a.admitted(), []string{"443 192.0.2.0/24", "443 2001:db8:c::/64", "80 192.0.2.0/24", "80 2001:db8:c::/64"})
	})
	a.Sleep(resync)
	a.staysQuiet(7 * resync)

	a.Annotate("web", keys.TargetType, "node-ip")
	groups = a.awaitListeners(hostname, "dualstack 80:ip 443:ip")
	a.awaitTargets(groups[0], service.Spec.Ports[0].NodePort, one.IPv4().String(), two.IPv4().String())
	a.Must(bed.Equal(a.AwaitHostname("web"), hostname))

	a.DeleteService("web")
	a.Must(bed.Equal(a.inventory(), before))
}

// awaitListeners waits until the only load balancer has the given address type,
// ports and target types, and returns the listeners' groups.
func (a *account) awaitListeners(hostname, want string) (groups []string) {
	a.T.Helper()
	ctx := a.T.Context()
	a.Eventually("the load balancer is "+want, func() error {
		all := ok(a.elb.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{})).LoadBalancers
		if len(all) != 1 || *all[0].DNSName != hostname {
			return fmt.Errorf("want %s alone, got %d load balancers", hostname, len(all))
		}
		listeners := ok(a.elb.DescribeListeners(ctx, &elb.DescribeListenersInput{LoadBalancerArn: all[0].LoadBalancerArn})).Listeners
		slices.SortFunc(listeners, func(a, b elbtypes.Listener) int { return int(*a.Port - *b.Port) })
		got := string(all[0].IpAddressType)
		groups = nil
		for _, l := range listeners {
			arn := aws.ToString(l.DefaultActions[0].TargetGroupArn)
			found, err := a.elb.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{TargetGroupArns: []string{arn}})
			if err != nil {
				return err
			}
			got, groups = got+fmt.Sprintf(" %d:%s", *l.Port, found.TargetGroups[0].TargetType), append(groups, arn)
		}
		return bed.Equal(got, want)
	})
	return groups
}

func (a *account) securityGroups() []ec2types.SecurityGroup {
	return ok(a.ec2.DescribeSecurityGroups(a.T.Context(), &ec2.DescribeSecurityGroupsInput{
		Filters: []ec2types.Filter{{Name: new("vpc-id"), Values: []string{a.vpc}}},
	})).SecurityGroups
}

// admitted lists the TCP ports and address ranges that any security group admits.
func (a *account) admitted() (rules []string) {
	for _, g := range a.securityGroups() {
		for _, p := range slices.DeleteFunc(g.IpPermissions, func(p ec2types.IpPermission) bool { return *p.IpProtocol != "tcp" }) {
			for _, r := range p.IpRanges {
				rules = append(rules, fmt.Sprint(*p.FromPort, " ", *r.CidrIp))
			}
			for _, r := range p.Ipv6Ranges {
				rules = append(rules, fmt.Sprint(*p.FromPort, " ", *r.CidrIpv6))
			}
		}
	}
	slices.Sort(rules)
	return rules
}

// inventory lists everything of the kinds that the agent makes.
func (a *account) inventory() (all []string) {
	for _, lb := range ok(a.elb.DescribeLoadBalancers(a.T.Context(), &elb.DescribeLoadBalancersInput{})).LoadBalancers {
		all = append(all, *lb.LoadBalancerArn)
	}
	for _, g := range ok(a.elb.DescribeTargetGroups(a.T.Context(), &elb.DescribeTargetGroupsInput{})).TargetGroups {
		all = append(all, *g.TargetGroupArn)
	}
	for _, g := range a.securityGroups() {
		all = append(all, fmt.Sprintf("%s with %d inbound rules", *g.GroupName, len(g.IpPermissions)))
	}
	slices.Sort(all)
	return all
}
