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

	"github.com/dualstack-agent/node-agent/internal/cli/iam"
	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/host/srcdst"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// iamUnconfined matches what no condition ties to one cluster. ENIs carry no tag
// of it, a service's role is the account's, and a rule is judged with its group.
var iamUnconfined = regexp.MustCompile(`:(Describe|Get|List|ModifyNetwork|CreateServiceLinked)|Ingress .*-rule/`)

// TestIAMPolicy runs each feature through all that it can do, under that feature's policy alone.
func TestIAMPolicy(t *testing.T) {
	t.Parallel()
	for feature, history := range map[iam.Feature]func(*virtual.Cluster){
		iam.SourceDestCheck: iamSourceDestCheck,
		iam.BoundGroups:     iamBoundGroups,
		iam.LoadBalancers:   iamLoadBalancers,
		iam.Accelerators:    iamAccelerators,
	} {
		t.Run(string(feature), func(t *testing.T) {
			virtual.Run(t, awssim.Options{Timing: awssim.Timing{Draining: time.Second}, Quotas: awssim.Quotas{TargetsPerZone: 1000}}, func(c *virtual.Cluster) {
				broad := iam.Options{Leader: feature != iam.SourceDestCheck, Features: []iam.Feature{feature}}
				narrow := c.PolicyOptions()
				narrow.Leader, narrow.Features = broad.Leader, broad.Features
				c.EditPolicy = func(o *iam.Options) { *o = narrow }

				var mu sync.Mutex
				var requests []awssim.Request
				c.AWS.Before(func(call awssim.Call) {
					made := c.AWS.Requests(call)
					mu.Lock()
					defer mu.Unlock()
					if call.IsWrite() || !slices.ContainsFunc(requests, func(r awssim.Request) bool { return r.Action == made[0].Action }) {
						requests = append(requests, slices.DeleteFunc(made, func(r awssim.Request) bool { return r.Missing })...)
					}
				})
				// With no tag to go by, the search for subnets reads the routes.
				for _, subnet := range c.VPC.Private {
					c.AWS.UpdateSubnet(subnet.ID, func(s *awssim.Subnet) { s.Tags = nil })
				}
				history(c)
				c.Stop()

				wantExactFit(c, iam.New(broad), requests)
				wantExactFit(c, iam.New(narrow), requests)
				wantConfined(c, iam.New(narrow), requests)
			})
		})
	}
}

func wantExactFit(c *virtual.Cluster, policy iam.Policy, requests []awssim.Request) {
	c.T.Helper()
	judge, used, denied := c.ReadPolicy(policy), map[string]bool{}, map[string]bool{}
	for _, r := range requests {
		sids := judge.Allowing(r)
		if len(sids) == 0 && !denied[r.Action] {
			denied[r.Action] = true
			c.T.Errorf("used and not granted: %+v", r)
		}
		for _, sid := range sids {
			used[sid+" "+r.Action] = true
		}
	}
	for _, s := range policy.Statement {
		if unused := slices.DeleteFunc(slices.Clone(s.Action), func(action string) bool { return used[s.Sid+" "+action] }); len(unused) > 0 {
			c.T.Errorf("granted by %s and never used: %v", s.Sid, unused)
		}
	}
}

// wantConfined checks that policy denies each write when it is aimed at another
// cluster's resource, whichever cluster's tag the write itself carries.
func wantConfined(c *virtual.Cluster, policy iam.Policy, requests []awssim.Request) {
	c.T.Helper()
	judge, rename := c.ReadPolicy(policy), strings.NewReplacer(virtual.ClusterName, "other", "vpc-", "vpc-f")
	for _, r := range requests {
		if iamUnconfined.MatchString(r.Action + " " + r.Resource) {
			continue
		}
		other := awssim.Request{Action: r.Action, Resource: strings.Replace(r.Resource, "vpc-", "vpc-f", 1), Context: map[string]string{}}
		for key, value := range r.Context {
			other.Context[rename.Replace(key)] = rename.Replace(value)
		}
		if sids := judge.Allowing(other); len(sids) > 0 {
			c.T.Fatalf("%v allows %s on another cluster's %s", sids, r.Action, r.Resource)
		}
		if _, exists := r.Context["aws:ResourceTag/"+keys.ClusterTag]; exists {
			other.Context["aws:RequestTag/"+keys.ClusterTag] = virtual.ClusterName
			if sids := judge.Allowing(other); len(sids) > 0 {
				c.T.Fatalf("%v allows %s to put our tag on another cluster's %s", sids, r.Action, r.Resource)
			}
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
		Default: srcdst.Disabled, Period: time.Hour, Guard: drift.NewGuard(nil),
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

// iamSendToPods switches the Service "web" to a pod that has security groups of its own.
func iamSendToPods(c *virtual.Cluster) {
	c.RunPods().Add("web", "web", "a", virtual.At(addInterface(c, "a", awssim.ENI{SecurityGroups: []string{c.VPC.NodeGroup}, Branch: true})))
	c.UpdateService("web", func(s *v1.Service) { selectWeb(s); toPods(s) })
	iamSettle(c, "web", keys.TargetsSynced)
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
	iamSendToPods(c)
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
	iamSendToPods(c)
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
