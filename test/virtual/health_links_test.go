package virtual_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// link is one way to break the path of the Service "web", and to mend it.
type link struct {
	// build makes a path that works, and returns the flow that is to fail.
	build func(path) awssim.Flow
	// snap returns how to mend what it breaks.
	snap   func(path) (mend func())
	reason diagnosis.Reason
	texts  []string
}

var links = map[string]link{
	"no ready pod": {
		build:  provisioned(nil),
		snap:   func(p path) func() { p.pods(); return func() { p.pods("a") } },
		reason: diagnosis.NoReadyPod, texts: []string{"no ready pod"},
	},
	"no ready pod under Local": {
		build:  provisioned(nil, virtual.Local),
		snap:   func(p path) func() { p.pods(); return func() { p.pods("b") } },
		reason: diagnosis.NoReadyPod,
	},
	"pods only on a node that is no member": {
		build: func(p path) awssim.Flow {
			p.UpdateNode("c", excluded)
			return provisioned(nil, virtual.Local)(p)
		},
		snap:   func(p path) func() { p.pods("c"); return func() { p.pods("a") } },
		reason: diagnosis.PodsNotOnMembers, texts: []string{"not members (c)", "move a pod"},
	},
	"the NLB's group admits no client": {
		build: bound(awssim.TargetGroup{}),
		snap: func(p path) func() {
			return p.revoke(p.front().SecurityGroups[0], func(r awssim.Permission) bool { return !r.Egress })
		},
		reason: diagnosis.SecurityGroupBlocks, texts: []string{"load balancer's security groups", "client to tcp 443"},
	},
	"the NLB's group admits no IPv6 client": {
		build: func(p path) awssim.Flow {
			f := bound(awssim.TargetGroup{})(p)
			f.Client = awssim.Client(awssim.IPv6)
			return f
		},
		snap: func(p path) func() {
			return p.revoke(p.front().SecurityGroups[0], func(r awssim.Permission) bool { return !r.Egress && r.CIDR.Addr().Is6() })
		},
		reason: diagnosis.SecurityGroupBlocks, texts: []string{"admit no ipv6 client"},
	},
	"the NLB's group lets nothing out": {
		build: bound(awssim.TargetGroup{}),
		snap: func(p path) func() {
			return p.revoke(p.front().SecurityGroups[0], func(r awssim.Permission) bool { return r.Egress })
		},
		reason: diagnosis.SecurityGroupBlocks, texts: []string{"do not let the health check out", "outbound rule for tcp 31000"},
	},
	"the nodes' group shuts out the check": {
		build:  bound(awssim.TargetGroup{}),
		snap:   path.closeNodes,
		reason: diagnosis.SecurityGroupBlocks, texts: []string{"nodes' security groups", "the health check on tcp 31000"},
	},
	"the nodes' group admits only the check": {
		build: bound(httpCheck("10256")),
		snap: func(p path) func() {
			p.AWS.Allow(p.VPC.NodeGroup, awssim.Permission{Protocol: "tcp", From: 10256, To: 10256, CIDR: netip.MustParsePrefix("10.0.0.0/16")})
			return p.closeNodes()
		},
		reason: diagnosis.SecurityGroupBlocks, texts: []string{"shut out the traffic on tcp 31000"},
	},
	"the nodes' group admits the VPC, and clients keep their addresses": {
		build: bound(awssim.TargetGroup{}),
		snap: func(p path) func() {
			p.AWS.Allow(p.VPC.NodeGroup, awssim.Permission{Protocol: "tcp", From: 30000, To: 32767, CIDR: netip.MustParsePrefix("10.0.0.0/16")})
			return p.closeNodes()
		},
		reason: diagnosis.SecurityGroupBlocks, texts: []string{"clients' own addresses"},
	},
	"source ranges of the wrong family": {
		build: provisioned(annotations{aws + "ip-address-type": "ipv4"}),
		snap: func(p path) func() {
			p.admit("2001:db8:c::/48")
			return func() { p.admit("198.51.100.0/24") }
		},
		reason: diagnosis.NoClientAdmitted, texts: []string{"admit no ipv4 client"},
	},
	"a check where no node listens": {
		build: bound(awssim.TargetGroup{}, virtual.Local, virtual.OurClass),
		snap:  func(p path) func() { return p.check(httpCheck("8080")) },
		// With no healthy target the NLB sends to all, also to those without a pod.
		reason: diagnosis.CheckUnanswered, texts: []string{"port 8080", "likely"},
	},
	"proxy protocol sent to kube-proxy": {
		build: func(p path) awssim.Flow {
			f := bound(awssim.TargetGroup{}, virtual.Local, virtual.OurClass)(p)
			p.check(httpCheck(fmt.Sprint(p.Service("web").Spec.HealthCheckNodePort)))
			return f
		},
		snap: func(p path) func() {
			set := func(on string) {
				p.AWS.SetAttributes(p.AWS.TargetGroup("web").ARN, awssim.Attributes{"proxy_protocol_v2.enabled": on})
			}
			set("true")
			return func() { set("false") }
		},
		reason: diagnosis.CheckUnreadable, texts: []string{"kube-proxy cannot read it"},
	},
	"a check that passes without a pod": {
		build:  bound(awssim.TargetGroup{}, virtual.Local, virtual.OurClass),
		snap:   func(p path) func() { return p.check(httpCheck("10256")) },
		reason: diagnosis.CheckIgnoresPods, texts: []string{"HTTP /healthz on port 3"},
	},
	"pods only in a zone that the NLB lacks": {
		build: func(p path) awssim.Flow {
			return provisioned(annotations{aws + "subnets": p.VPC.Public[0].ID + "," + p.VPC.Public[1].ID}, virtual.Local)(p)
		},
		snap:   func(p path) func() { p.pods("c"); return func() { p.pods("a") } },
		reason: diagnosis.ZoneNotServed, texts: []string{"no subnet in eu-west-1c"},
	},
	"an Elastic IP in a zone with no healthy target": {
		build: func(p path) awssim.Flow {
			f := provisioned(annotations{
				aws + "eip-allocations": p.AWS.AddElasticIP() + "," + p.AWS.AddElasticIP() + "," + p.AWS.AddElasticIP(),
				aws + "attributes":      "load_balancing.cross_zone.enabled=false",
			})(p)
			f.Zone = "eu-west-1c"
			return f
		},
		snap: func(p path) func() {
			p.UpdateNode("c", excluded)
			return func() { p.UpdateNode("c", func(n *v1.Node) { delete(n.Labels, v1.LabelNodeExcludeBalancers) }) }
		},
		reason: diagnosis.ZoneWithoutTargets, texts: []string{"no target is healthy in eu-west-1c"},
	},
	"a group that no listener uses": {
		build: bound(awssim.TargetGroup{}),
		snap: func(p path) func() {
			l := p.front().Listeners[0]
			p.must(p.AWS.ELB().DeleteListener(p.T.Context(), &elb.DeleteListenerInput{ListenerArn: &l.ARN}))
			return func() { p.listen(l.LoadBalancer, l.Port, l.TargetGroup) }
		},
		reason: diagnosis.NoListener, texts: []string{"no listener uses target group web"},
	},
	"a family that the Service does not serve": {
		build: bound(awssim.TargetGroup{TargetType: elbtypes.TargetTypeEnumIp, Family: awssim.IPv6}),
		snap: func(p path) func() {
			families := p.Service("web").Spec.IPFamilies
			p.edit(ipv4Only)
			return func() { p.edit(func(s *v1.Service) { s.Spec.IPFamilies = families }) }
		},
		reason: diagnosis.FamilyNotServed, texts: []string{"is ipv6", "PreferDualStack"},
	},
	"pods that do not answer": {
		build:  provisioned(nil),
		snap:   func(p path) func() { p.answerOn(); return func() { p.answerOn("a") } },
		reason: diagnosis.TargetsUnhealthy, texts: []string{"likely because the pods do not answer"},
	},
}

func TestEachBrokenLinkIsNamedAndClears(t *testing.T) {
	t.Parallel()
	for name, l := range links {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onPath(t, func(p path) {
				flow := l.build(p)
				p.settle()
				p.must(nil, p.AWS.Reach(flow))

				mend := l.snap(p)
				p.awaitHealth(metav1.ConditionFalse, l.reason, l.texts...)
				if p.AWS.Reach(flow) == nil {
					t.Error("the condition is False, and yet clients are served")
				}
				p.pass(3*time.Minute, l.reason)

				mend()
				p.awaitHealth(metav1.ConditionTrue, l.reason)
				p.pass(3*time.Minute, l.reason)
				p.must(nil, p.AWS.Reach(flow))
				p.equal("Events", p.healthEvents(), []string{"Warning " + string(l.reason), "Normal"})
			})
		})
	}
}

func TestNodesWithoutAnAddressOfTheGroupsFamilyAreNamed(t *testing.T) {
	t.Parallel()
	onPath(t, func(p path) {
		for _, node := range []string{"a", "b", "c"} {
			p.AWS.UpdateInstance(p.Instance(node).ID, func(i *awssim.Instance) { i.ENIs[0].PrimaryIPv6 = false })
		}
		p.Sleep(10 * time.Minute)
		flow := bound(awssim.TargetGroup{Family: awssim.IPv6})(p)
		p.awaitHealth(metav1.ConditionFalse, diagnosis.FamilyNotServed, "primary IPv6 address")
		if p.AWS.Reach(flow) == nil {
			t.Error("clients are served")
		}
	})
}

func TestAnAcceleratorThatFindsTheNLBUnhealthyIsNamed(t *testing.T) {
	t.Parallel()
	onPath(t, func(p path) {
		p.Stop()
		p.Config.GlobalAccelerator = true
		p.Start()
		provisioned(annotations{keys.Accelerator: "true"})(p)
		p.AwaitCondition(patience, "web", keys.AcceleratorReady, metav1.ConditionTrue)
		p.settle()

		p.listen(p.front().ARN, 8443, p.addGroup("empty").ARN)
		p.awaitHealth(metav1.ConditionFalse, diagnosis.AcceleratorUnhealthy, "not this Service's")
		for _, l := range p.front().Listeners {
			if l.Port == 8443 {
				p.must(p.AWS.ELB().DeleteListener(p.T.Context(), &elb.DeleteListenerInput{ListenerArn: &l.ARN}))
			}
		}
		p.awaitHealth(metav1.ConditionTrue, diagnosis.AcceleratorUnhealthy)
	})
}
