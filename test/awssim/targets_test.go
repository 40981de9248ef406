package awssim_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestOneInvalidTargetFailsItsBatch(t *testing.T) {
	a := newAccount(awssim.Options{})
	node, stopped := a.cluster.AddNode(0), a.cluster.AddNode(1)
	a.UpdateInstance(stopped.ID, func(i *awssim.Instance) { i.State = ec2types.InstanceStateNameStopped })
	instances := a.group(awssim.TargetGroup{Name: "instances"})
	for name, row := range map[string][]string{
		"unknown instance":      {instances, node.ID, "i-0000000000000dead"},
		"stopped instance":      {instances, node.ID, stopped.ID},
		"address for instances": {instances, node.ID, node.IPv4().String()},
		"no primary IPv6":       {a.group(awssim.TargetGroup{Name: "instances6", Family: awssim.IPv6}), node.ID},
	} {
		t.Run(name, func(t *testing.T) {
			wantCode(t, "InvalidTarget", a.register(t, row[0], row[1:]...))
			equal(t, nil, a.Targets(row[0]))
		})
	}
}

func TestOneAddressOutsideTheSubnetsFailsItsBatch(t *testing.T) {
	a := newAccount(awssim.Options{})
	node := a.cluster.AddNode(0)
	inside := node.IPv4().String()
	for i, tc := range []struct{ name, address, zone, code string }{
		{"other family", node.IPv6().String(), "", "ValidationError"},
		{"outside the VPC", "192.168.0.1", "", "ValidationError"},
		{"outside the VPC, in all zones", "192.168.0.1", "all", ""},
		{"public", "198.51.100.1", "all", "ValidationError"},
		{"in the VPC but in no subnet", "10.0.9.1", "", "ValidationError"},
		{"in no subnet, in all zones", "10.0.9.1", "all", ""},
		{"in a subnet, in all zones", "10.0.1.9", "all", "ValidationError"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			group := a.group(awssim.TargetGroup{Name: fmt.Sprint("g", i), TargetType: "ip"})
			odd := types.TargetDescription{Id: &tc.address}
			if tc.zone != "" {
				odd.AvailabilityZone = &tc.zone
			}
			in := &elb.RegisterTargetsInput{TargetGroupArn: &group, Targets: []types.TargetDescription{{Id: &inside}, odd}}
			wantCode(t, tc.code, errOf(a.elb.RegisterTargets(t.Context(), in)))
			equal(t, tc.code != "", len(a.Targets(group)) == 0)
		})
	}
}

func TestAddressesAreCanonicalAndOutliveInstances(t *testing.T) {
	a := newAccount(awssim.Options{})
	node := a.cluster.AddNode(0)
	byID, byAddress := a.group(awssim.TargetGroup{Name: "id"}), a.group(awssim.TargetGroup{Name: "ip", TargetType: "ip", Family: awssim.IPv6})
	wantCode(t, "", a.register(t, byID, node.ID))
	wantCode(t, "", a.register(t, byAddress, node.IPv6().String(), strings.ToUpper(node.IPv6().StringExpanded())))
	a.Terminate(node.ID)
	equal(t, nil, a.Targets(byID))
	equal(t, []awssim.Target{{ID: node.IPv6().String(), Port: 30080}}, a.Targets(byAddress))
}

func TestLifeOfATarget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(awssim.Options{Timing: awssim.Timing{Registration: time.Minute, Deregistration: 10 * time.Second}})
		node, group := a.cluster.AddNode(0), a.group(awssim.TargetGroup{Name: "web"})
		serving := true
		a.SetServes(func(awssim.Probe) bool { return serving })
		after := func(d time.Duration, want string, reachable bool) {
			t.Helper()
			time.Sleep(d)
			var got []string
			for _, d := range ok(a.elb.DescribeTargetHealth(t.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: &group})).TargetHealthDescriptions {
				got = append(got, strings.TrimSpace(fmt.Sprint(d.TargetHealth.State, " ", d.TargetHealth.Reason)))
			}
			equal(t, want, strings.Join(got, ""))
			equal(t, reachable, a.Reach(awssim.Flow{LoadBalancer: "web", Client: awssim.Client(awssim.IPv6), Port: 80}) == nil)
		}

		wantCode(t, "", a.register(t, group, node.ID))
		after(time.Hour, "unused Target.NotInUse", false)
		a.cluster.AddTerraformNLB("web", awssim.Listener{Port: 80, TargetGroup: group})
		after(59*time.Second, "initial Elb.RegistrationInProgress", false)
		after(time.Second, "healthy", true)
		serving = false
		after(0, "healthy", false)
		after(30*time.Second, "unhealthy Target.FailedHealthChecks", false)
		serving = true
		after(0, "unhealthy Target.FailedHealthChecks", true) // fails open
		after(2*time.Minute, "healthy", true)
		a.Deregister(group, awssim.Target{ID: node.ID, Port: 30080})
		after(9*time.Second, "draining Target.DeregistrationInProgress", true)
		after(time.Second, "draining Target.DeregistrationInProgress", false)
		after(290*time.Second, "", false)
	})
}

func TestTargetQuotaCountsEveryGroupOfALoadBalancer(t *testing.T) {
	a := newAccount(awssim.Options{Quotas: awssim.Quotas{TargetsPerZone: 3}})
	one, two := a.group(awssim.TargetGroup{Name: "one"}), a.group(awssim.TargetGroup{Name: "two"})
	lb := a.cluster.AddTerraformNLB("web", awssim.Listener{Port: 1, TargetGroup: one}, awssim.Listener{Port: 2, TargetGroup: two})
	a1, a2, b1, c1 := a.cluster.AddNode(0).ID, a.cluster.AddNode(0).ID, a.cluster.AddNode(1).ID, a.cluster.AddNode(2).ID
	wantCode(t, "", a.register(t, one, a1, a2, b1))
	wantCode(t, "TooManyTargets", a.register(t, two, a1, a2))
	wantCode(t, "", a.register(t, two, a1, b1))
	a.SetAttributes(lb.ARN, awssim.Attributes{"load_balancing.cross_zone.enabled": "true"})
	wantCode(t, "TooManyTargets", a.register(t, two, c1))
}

func TestAttributesChangeTogetherOrNotAtAll(t *testing.T) {
	a := newAccount(awssim.Options{})
	tcp, udp := a.group(awssim.TargetGroup{Name: "tcp", TargetType: "ip"}), a.group(awssim.TargetGroup{Name: "udp", Protocol: "UDP"})
	set := func(group, key, value string) error {
		return errOf(a.elb.ModifyTargetGroupAttributes(t.Context(), &elb.ModifyTargetGroupAttributesInput{
			TargetGroupArn: &group,
			Attributes:     []types.TargetGroupAttribute{{Key: new("proxy_protocol_v2.enabled"), Value: new("true")}, {Key: &key, Value: &value}},
		}))
	}
	wantCode(t, "ValidationError", set(tcp, "slow_start.duration_seconds", "30"))
	wantCode(t, "ValidationError", set(tcp, "deregistration_delay.timeout_seconds", "3601"))
	wantCode(t, "ValidationError", set(udp, "preserve_client_ip.enabled", "false"))
	wantCode(t, "InvalidConfigurationRequest", set(tcp, "target_health_state.unhealthy.draining_interval_seconds", "5"))
	equal(t, "false", a.TargetGroup(tcp).Attributes["proxy_protocol_v2.enabled"])
	wantCode(t, "", set(tcp, "stickiness.enabled", "true"))

	got := map[string]string{}
	for _, attribute := range ok(a.elb.DescribeTargetGroupAttributes(t.Context(), &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &tcp})).Attributes {
		got[*attribute.Key] = *attribute.Value
	}
	equal(t, []string{"true", "true", "false"}, []string{got["proxy_protocol_v2.enabled"], got["stickiness.enabled"], got["preserve_client_ip.enabled"]})
}

func BenchmarkRegisterInALargeFleet(b *testing.B) {
	a := newAccount(awssim.Options{})
	var nodes []awssim.Instance
	for n := range 5000 {
		nodes = append(nodes, a.cluster.AddNode(n))
	}
	var groups []string
	for n := range 400 {
		groups = append(groups, a.group(awssim.TargetGroup{Name: fmt.Sprint("g", n)}))
		for _, node := range nodes[n : n+200] {
			a.Register(groups[n], awssim.Target{ID: node.ID, Port: 30080})
		}
	}
	for n := 0; b.Loop(); n++ {
		ok(a.elb.RegisterTargets(b.Context(), &elb.RegisterTargetsInput{
			TargetGroupArn: &groups[n%len(groups)], Targets: []types.TargetDescription{{Id: &nodes[4999].ID}},
		}))
	}
}
