package virtual_test

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/iam"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/srcdst"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// iamUnconfined matches what no condition ties to one cluster. ENIs carry no tag
// of it, a service's role is the account's, and a rule is judged with its group.
var iamUnconfined = regexp.MustCompile(`:(Describe|List|ModifyNetwork|CreateServiceLinked)|Ingress .*-rule/`)

// TestIAMPolicy runs each feature through all that it can do, and holds every
// call against that feature's policy alone.
func TestIAMPolicy(t *testing.T) {
	for feature, history := range map[iam.Feature]func(*virtual.Cluster){
		iam.SourceDestCheck: iamSourceDestCheck,
		iam.BoundGroups:     iamBoundGroups,
		iam.LoadBalancers:   iamLoadBalancers,
		iam.Accelerators:    iamAccelerators,
	} {
		t.Run(string(feature), func(t *testing.T) {
			virtual.Run(t, awssim.Options{Timing: awssim.Timing{Draining: time.Second}, Quotas: awssim.Quotas{TargetsPerZone: 1000}}, func(c *virtual.Cluster) {
				var mu sync.Mutex
				var requests []iamRequest
				c.AWS.Before(func(call awssim.Call) {
					made := iamRequests(c.AWS, c.VPC.VPC, call)
					mu.Lock()
					defer mu.Unlock()
					if call.IsWrite() || !slices.ContainsFunc(requests, func(r iamRequest) bool { return r.action == made[0].action }) {
						requests = append(requests, made...)
					}
				})
				// With no tag to go by, the search for subnets reads the routes.
				for _, subnet := range c.VPC.Private {
					c.AWS.UpdateSubnet(subnet.ID, func(s *awssim.Subnet) { s.Tags = nil })
				}
				history(c)
				c.Stop()

				broad := iam.Options{Leader: feature != iam.SourceDestCheck, Features: []iam.Feature{feature}}
				narrow := broad
				narrow.Cluster, narrow.VPC, narrow.Region, narrow.Account = virtual.ClusterName, c.VPC.VPC, c.AWS.Region(), awssim.Account
				wantExactFit(t, iam.New(broad), requests)
				wantExactFit(t, iam.New(narrow), requests)
				for _, r := range requests {
					confined := !iamUnconfined.MatchString(r.action + " " + r.resource)
					if sids := r.ofAnotherCluster(virtual.ClusterName).allowedBy(iam.New(narrow)); confined && len(sids) > 0 {
						t.Fatalf("%v allows %s on another cluster's %s", sids, r.action, r.resource)
					}
				}
			})
		})
	}
}

func wantExactFit(t *testing.T, policy iam.Policy, requests []iamRequest) {
	t.Helper()
	used, denied := map[string]bool{}, map[string]bool{}
	for _, r := range requests {
		sids := r.allowedBy(policy)
		if len(sids) == 0 && !denied[r.action] {
			denied[r.action] = true
			t.Errorf("used and not granted: %v", r)
		}
		for _, sid := range sids {
			used[sid+" "+r.action] = true
		}
	}
	for _, s := range policy.Statement {
		if unused := slices.DeleteFunc(slices.Clone(s.Action), func(action string) bool { return used[s.Sid+" "+action] }); len(unused) > 0 {
			t.Errorf("granted by %s and never used: %v", s.Sid, unused)
		}
	}
}

// iamSettle lets a change be carried out, with its draining, and checks that it was.
func iamSettle(c *virtual.Cluster, service, condition string) {
	c.T.Helper()
	c.Sleep(3 * time.Minute)
	c.AwaitCondition(time.Minute, service, condition, metav1.ConditionTrue)
}

func iamSourceDestCheck(c *virtual.Cluster) {
	ctx, stop := context.WithTimeout(c.T.Context(), time.Minute)
	defer stop()
	keeper := srcdst.NewKeeper(srcdst.Config{
		Default: srcdst.Disabled, Period: time.Hour, Resync: time.Minute, Guard: drift.NewGuard(nil),
		Connect: func(ctx context.Context, _ string) (srcdst.EC2, error) { return c.LeaderConfig(ctx).AWS.EC2, nil },
		Warn:    func(context.Context, []report.Warning) {},
	})
	keeper.SetTarget(srcdst.Target{Region: c.AWS.Region(), ENIs: []string{c.AddNode("a").ENIs[0].ID}})
	if err := keeper.Run(ctx); err != nil {
		c.T.Fatal(err)
	}
}

// iamCrowd fills a group of addresses so far that the leader must look at the quota of targets.
func iamCrowd(c *virtual.Cluster, group string) {
	var others []awssim.Target
	for port := range int32(500) {
		others = append(others, awssim.Target{ID: "192.168.0.1", Port: 1 + port})
	}
	c.AWS.Register(group, others...)
	c.Sleep(2 * time.Minute)
	c.AWS.Deregister(group, others...)
}

func iamBoundGroups(c *virtual.Cluster) {
	c.AddNode("a")
	c.AddNode("b")
	c.Start()
	c.VPC.AddTerraformNLB("web", awssim.Listener{Port: 80, TargetGroup: c.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{Name: "web", TargetType: "ip"}).ARN})
	c.AddService("web", map[string]string{keys.TargetGroups: "web", keys.AWSPrefix + "proxy-protocol": "*"}, virtual.OurClass)

	old := c.AddService("old", nil, func(s *v1.Service) { s.Spec.Type = v1.ServiceTypeLoadBalancer })
	iamHandOver(c, "old", c.VPC.AddCCMNLB("default/old", map[int32]int32{80: old.Spec.Ports[0].NodePort}))
	c.Annotate("old", keys.TargetGroups, "auto")
	c.Annotate("old", keys.AWSPrefix+"target-group-attributes.80", "deregistration_delay.timeout_seconds=30")
	c.AwaitCondition(5*time.Minute, "old", keys.TargetsSynced, metav1.ConditionTrue)
	iamCrowd(c, "web")
	for _, name := range []string{"web", "old"} {
		c.DeleteService(name)
		c.AwaitGone(10*time.Minute, name)
	}
}

func iamHandOver(c *virtual.Cluster, service string, lb awssim.LoadBalancer) {
	c.UpdateService(service, func(s *v1.Service) { s.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: lb.DNSName}} })
}

func iamLoadBalancers(c *virtual.Cluster) {
	c.AddNode("a")
	c.Start()
	first, second := c.AWS.AddCertificate(), c.AWS.AddCertificate()
	c.AddService("web", nil, virtual.OurClass)
	for _, annotations := range []map[string]string{
		{"ip-address-type": "ipv4", "subnets": c.VPC.Private[0].ID, "additional-resource-tags": "team=edge", "ssl-cert": first + "," + second},
		{
			"ip-address-type": "dualstack", "ssl-cert": first, "ssl-negotiation-policy": "ELBSecurityPolicy-TLS13-1-2-2021-06", "healthcheck-interval": "20",
			"subnets": c.VPC.Private[0].ID, "cross-zone-load-balancing-enabled": "true", "proxy-protocol": "*", "security-group-prefix-lists": c.AWS.AddPrefixList(awssim.PrefixList{MaxEntries: 1}),
			"extra-security-groups": c.AWS.AddSecurityGroup(awssim.SecurityGroup{Name: "extra", VPC: c.VPC.VPC}),
		},
		{keys.TargetIPFamily: "both", "listener-attributes.TCP-80": "tcp.idle_timeout.seconds=600", "additional-resource-tags": "team=core"},
		{keys.TargetIPFamily: "both", keys.TargetType: "node-ip"},
	} {
		c.UpdateService("web", func(s *v1.Service) {
			clear(s.Annotations)
			for key, value := range annotations {
				if !strings.Contains(key, "/") {
					key = keys.AWSPrefix + key
				}
				s.Annotations[key] = value
			}
		})
		iamSettle(c, "web", keys.LoadBalancerReady)
	}
	listener := c.AWS.LoadBalancers()[0].Listeners[0]
	iamCrowd(c, listener.TargetGroup)
	_, err := c.AWS.ELB().ModifyRule(c.T.Context(), &elb.ModifyRuleInput{
		RuleArn: &listener.Rules[0].ARN, Actions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: &listener.TargetGroup}},
	})
	if err != nil {
		c.T.Fatal(err)
	}
	c.Sleep(10 * time.Minute)
	c.Annotate("web", keys.TargetIPFamily, "")
	iamSettle(c, "web", keys.LoadBalancerReady)
	c.DeleteNode("a")
	c.Sleep(time.Minute)
	c.DeleteService("web")
	c.AwaitGone(20*time.Minute, "web")
}

func iamAccelerators(c *virtual.Cluster) {
	c.Config.GlobalAccelerator = true
	c.AddNode("a")
	c.Start()
	balancer := func(name string) awssim.LoadBalancer {
		return c.AWS.AddLoadBalancer(awssim.LoadBalancer{
			Name: name, Internal: name == "inner", DualStack: name != "ipv4", Zones: []awssim.Zone{{Subnet: c.VPC.Public[0].ID}}, SecurityGroups: []string{c.VPC.NodeGroup},
			Listeners: []awssim.Listener{{Port: 80, TargetGroup: c.AWS.AddTargetGroup(awssim.TargetGroup{Name: name, VPC: c.VPC.VPC}).ARN}},
		})
	}
	c.AddService("web", map[string]string{keys.Accelerator: "true"}, func(s *v1.Service) { s.Spec.Type = v1.ServiceTypeLoadBalancer })
	for _, change := range []func(){
		func() { iamHandOver(c, "web", balancer("inner")) },
		func() { iamHandOver(c, "web", balancer("outer")) },
		func() { c.Annotate("web", keys.AcceleratorAddressType, "ipv4") },
		func() { iamHandOver(c, "web", balancer("ipv4")) },
		func() { c.Annotate("web", keys.AcceleratorPreservation, "false") },
		func() {
			c.UpdateService("web", func(s *v1.Service) { s.Spec.Ports = append(s.Spec.Ports, v1.ServicePort{Name: "https", Port: 443}) })
		},
	} {
		change()
		iamSettle(c, "web", keys.AcceleratorReady)
	}
	c.DeleteService("web")
	c.AwaitGone(20*time.Minute, "web")
}
