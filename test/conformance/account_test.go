//go:build conformance

package conformance

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

const (
	resync     = 2 * time.Second
	clusterTag = keys.KubernetesClusterTagPrefix + bed.ClusterName
)

// account is a bed whose EC2 and ELB are moto's. The simulator only serves
// each node's metadata, copied from moto's instance.
type account struct {
	*bed.Bed
	ec2            *ec2.Client
	elb            *elb.Client
	moto           http.Handler
	vpc, nodeGroup string
	subnets        []string

	mu    sync.Mutex
	calls awssim.Calls // of the agents
}

func newAccount(t *testing.T) *account {
	t.Helper()
	return newAccountWith(t, bed.DaemonSet)
}

func newAccountWith(t *testing.T, deployment bed.Deployment) *account {
	t.Helper()
	a, ctx := &account{Bed: bed.New(t, bed.Options{Deployment: deployment, Flags: []string{"--resync-period=" + resync.String()}})}, t.Context()
	a.moto = startServer(t, a.Bed, "moto_server", "--host=127.0.0.1", "--port")
	config := a.AWS.Config("AKIAOPERATOR")
	config.HTTPClient = awssim.HTTPClient(a.moto)
	a.ec2, a.elb = ec2.NewFromConfig(config), elb.NewFromConfig(config)

	a.vpc = *ok(a.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16"), AmazonProvidedIpv6CidrBlock: new(true)})).Vpc.VpcId
	for _, like := range a.VPC.Private[:2] {
		a.subnets = append(a.subnets, *ok(a.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{
			VpcId: &a.vpc, AvailabilityZone: &like.Zone, CidrBlock: new(like.IPv4.String()), Ipv6CidrBlock: new(like.IPv6.String()),
			TagSpecifications: tagged(ec2types.ResourceTypeSubnet, "kubernetes.io/role/internal-elb", "1"),
		})).Subnet.SubnetId)
	}
	a.nodeGroup = *ok(a.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		VpcId: &a.vpc, GroupName: new("nodes"), Description: new("nodes"),
		TagSpecifications: tagged(ec2types.ResourceTypeSecurityGroup, clusterTag, "owned"),
	})).GroupId
	return a
}

func tagged(kind ec2types.ResourceType, key, value string) []ec2types.TagSpecification {
	return []ec2types.TagSpecification{{ResourceType: kind, Tags: []ec2types.Tag{{Key: &key, Value: &value}}}}
}

// ServeHTTP notes an agent's call and passes it on to moto.
func (a *account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // moto refuses a form that is cut short
	form, _ := url.ParseQuery(string(body))
	a.mu.Lock()
	a.calls = append(a.calls, awssim.Call{Action: form.Get("Action"), Params: form, Time: time.Now()})
	a.mu.Unlock()
	r.Body = io.NopCloser(bytes.NewReader(body))
	a.moto.ServeHTTP(w, r)
}

// staysQuiet checks that the agents read during period, and write nothing. A
// write would mean that they misread what they made.
func (a *account) staysQuiet(period time.Duration) {
	a.T.Helper()
	start := time.Now()
	a.Sleep(period)
	a.mu.Lock()
	defer a.mu.Unlock()
	calls := a.calls.Where(func(c awssim.Call) bool { return c.Time.After(start) })
	a.Must(bed.None(calls.Writes()))
	a.Must(bed.Equal(len(calls.Reads()) > 0, true))
}

// addNode launches an instance in moto, and a machine like it with the agent.
func (a *account) addNode(name string, zone int) *bed.Node {
	a.T.Helper()
	ctx := a.T.Context()
	instance := ok(a.ec2.RunInstances(ctx, &ec2.RunInstancesInput{
		ImageId: new("ami-12c6146b"), MinCount: new(int32(1)), MaxCount: new(int32(1)),
		SubnetId: &a.subnets[zone], SecurityGroupIds: []string{a.nodeGroup},
		TagSpecifications: tagged(ec2types.ResourceTypeInstance, clusterTag, "owned"),
	})).Instances[0]
	eni := instance.NetworkInterfaces[0].NetworkInterfaceId
	node := a.Launch(name, bed.In(a.VPC.Private[zone]), func(i *awssim.Instance) {
		i.ID, i.ENIs[0].ID = *instance.InstanceId, *eni
		ipv4 := netip.MustParseAddr(*instance.PrivateIpAddress)
		ipv6 := a.VPC.Private[zone].IPv6.Addr().As16()
		copy(ipv6[12:], ipv4.AsSlice())
		i.ENIs[0].IPv4, i.ENIs[0].IPv6 = []netip.Addr{ipv4}, []netip.Addr{netip.AddrFrom16(ipv6)}
	})
	ok(a.ec2.AssignIpv6Addresses(ctx, &ec2.AssignIpv6AddressesInput{NetworkInterfaceId: eni, Ipv6Addresses: []string{node.IPv6().String()}}))
	node.ServeAWS(a)
	node.Register()
	node.StartAgent()
	return node
}

// awaitTargets waits until a group holds exactly the IDs, on a port.
func (a *account) awaitTargets(group string, port int32, ids ...string) {
	a.T.Helper()
	var want []string
	for _, id := range ids {
		want = append(want, fmt.Sprint(id, " ", port))
	}
	slices.Sort(want)
	a.Eventually(group+" has its targets", func() error {
		var got []string
		for _, d := range ok(a.elb.DescribeTargetHealth(a.T.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: &group})).TargetHealthDescriptions {
			got = append(got, fmt.Sprint(*d.Target.Id, " ", aws.ToInt32(d.Target.Port)))
		}
		slices.Sort(got)
		return bed.Equal(got, want)
	})
}

func (a *account) awaitAttribute(group, key, want string) {
	a.T.Helper()
	a.Eventually(group+" has "+key, func() error {
		got := map[string]string{}
		for _, attribute := range ok(a.elb.DescribeTargetGroupAttributes(a.T.Context(), &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &group})).Attributes {
			got[*attribute.Key] = aws.ToString(attribute.Value)
		}
		return bed.Equal(got[key], want)
	})
}
