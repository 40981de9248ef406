package virtual_test

import (
	"fmt"
	"slices"
	"strings"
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

// path is a site whose nodes answer for the Service "web" as kube-proxy would.
type path struct {
	site
	// answering holds the instances on which a pod answers.
	answering *[]string
}

func onPath(t *testing.T, test func(path)) {
	t.Helper()
	runOn(t, awssim.Options{Timing: awssim.Timing{Provisioning: 10 * time.Second, Registration: 5 * time.Second, Visibility: 3 * time.Second}},
		func(s site) { test(path{s, new([]string)}) })
}

// pods gives the Service a ready pod on each of nodes.
func (p path) pods(nodes ...string) {
	p.SetPods("web", nodes...)
	p.answerOn(nodes...)
}

func (p path) answerOn(nodes ...string) {
	*p.answering = nil
	for _, node := range nodes {
		*p.answering = append(*p.answering, p.Instance(node).ID)
	}
	p.edit(func(*v1.Service) {})
}

// edit changes the Service, and what the nodes answer with it.
func (p path) edit(edit change) {
	p.UpdateService("web", edit)
	spec, answering := p.Service("web").Spec, *p.answering
	p.AWS.SetServes(func(probe awssim.Probe) bool {
		port, hasPod := int32(probe.To.Port()), slices.Contains(answering, probe.Instance)
		switch {
		case port == 10256, port == spec.HealthCheckNodePort:
			return probe.HealthCheck.Protocol == elbtypes.ProtocolEnumTcp || !probe.ProxyProtocol && (hasPod || port == 10256)
		case port != spec.Ports[0].NodePort, probe.To.Addr().Is6() && len(spec.IPFamilies) == 1:
			return false
		default:
			return hasPod || len(answering) > 0 && spec.ExternalTrafficPolicy != v1.ServiceExternalTrafficPolicyLocal
		}
	})
}

func (p path) admit(ranges ...string) {
	p.edit(func(s *v1.Service) { s.Spec.LoadBalancerSourceRanges = ranges })
}

// provisioned makes "web" with an NLB of the agent's and a pod on the node a.
func provisioned(a annotations, changes ...change) func(path) awssim.Flow {
	return func(p path) awssim.Flow {
		p.add("web", annotations{aws + "scheme": "internet-facing"}, append(changes, withAnnotations(a))...)
		p.pods("a")
		p.awaitReady("web")
		return p.flow(awssim.IPv4, 80)
	}
}

// bound makes "web" with a pod on the node a, behind port 443 of an NLB that someone else made.
func bound(g awssim.TargetGroup, changes ...change) func(path) awssim.Flow {
	return func(p path) awssim.Flow {
		g := g
		g.Name, g.HealthCheck.IntervalSeconds, g.HealthCheck.TimeoutSeconds = "web", 10, 5
		g.HealthCheck.HealthyThreshold, g.HealthCheck.UnhealthyThreshold = 2, 2
		lb := p.VPC.AddTerraformNLB("front", awssim.Listener{Port: 443, TargetGroup: p.VPC.AddBindableGroup(virtual.Namespace, g).ARN})
		p.Sleep(5 * time.Second)
		p.bind("web", []string{"web"}, changes...)
		p.pods("a")
		return awssim.Flow{LoadBalancer: lb.ARN, Client: awssim.Client(awssim.IPv4), Port: 443}
	}
}

func (p path) front() awssim.LoadBalancer { return p.AWS.LoadBalancers()[0] }

func httpCheck(port string) awssim.TargetGroup {
	return awssim.TargetGroup{HealthCheck: awssim.HealthCheck{Protocol: elbtypes.ProtocolEnumHttp, Port: port, Path: "/healthz"}}
}

// check gives the bound group the health check of g, and returns how to give it a TCP check of its node port.
func (p path) check(g awssim.TargetGroup) (undo func()) {
	set := func(in *elb.ModifyTargetGroupInput) {
		in.TargetGroupArn = new(p.AWS.TargetGroup("web").ARN)
		p.must(p.AWS.ELB().ModifyTargetGroup(p.T.Context(), in))
	}
	c := g.HealthCheck
	set(&elb.ModifyTargetGroupInput{HealthCheckProtocol: c.Protocol, HealthCheckPort: &c.Port, HealthCheckPath: &c.Path})
	return func() {
		set(&elb.ModifyTargetGroupInput{HealthCheckProtocol: elbtypes.ProtocolEnumTcp, HealthCheckPort: new("traffic-port")})
	}
}

func (p path) listen(lb string, port int32, group string) {
	p.must(p.AWS.ELB().CreateListener(p.T.Context(), &elb.CreateListenerInput{
		LoadBalancerArn: &lb, Port: &port, Protocol: elbtypes.ProtocolEnumTcp,
		DefaultActions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: &group}},
	}))
}

// revoke takes the rules that match from a security group, and returns how to put them back.
func (p path) revoke(group string, matches func(awssim.Permission) bool) (undo func()) {
	taken := slices.DeleteFunc(p.AWS.SecurityGroup(group).Rules, func(r awssim.SecurityRule) bool { return !matches(r.Permission) })
	for _, r := range taken {
		p.AWS.Revoke(group, r.ID)
	}
	return func() {
		for _, r := range taken {
			p.AWS.Allow(group, r.Permission)
		}
	}
}

// closeNodes takes from the nodes the rule that admits the bound NLB.
func (p path) closeNodes() (undo func()) {
	lbGroup := p.front().SecurityGroups[0]
	return p.revoke(p.VPC.NodeGroup, func(r awssim.Permission) bool { return r.Group == lbGroup })
}

// settle waits until the Service is healthy, and nothing is recent any more.
func (p path) settle() {
	p.T.Helper()
	p.awaitHealth(metav1.ConditionTrue, "")
	p.pass(3*time.Minute, "")
	p.equal("the condition", p.Condition("web", keys.TargetsHealthy).Status, metav1.ConditionTrue)
}

// pass lets time go by, during which the Service may be down for no other reason than allowed.
func (p path) pass(d time.Duration, allowed diagnosis.Reason) {
	p.T.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); p.Sleep(time.Second) {
		p.AWS.SampleHealth()
		if c := p.Condition("web", keys.TargetsHealthy); c.Status == metav1.ConditionFalse && c.Reason != string(allowed) {
			p.T.Fatalf("a wrong cause is named: %s: %s", c.Reason, c.Message)
		}
	}
}

// awaitHealth allows one resync period from the last change that AWS shows in a target's health, and a few seconds to tell.
func (p path) awaitHealth(status metav1.ConditionStatus, allowed diagnosis.Reason, texts ...string) {
	p.T.Helper()
	began, shown, health := time.Now(), time.Now(), ""
	for p.Condition("web", keys.TargetsHealthy).Status != status {
		var states []map[awssim.Target]elbtypes.TargetHealthStateEnum
		for _, g := range p.AWS.TargetGroups() {
			states = append(states, p.AWS.Health(g.ARN))
		}
		if now := fmt.Sprint(states); now != health {
			shown, health = time.Now(), now
		}
		if time.Since(shown) > p.Config.ResyncPeriod+3*time.Second {
			p.T.Fatalf("TargetsHealthy is not %s: %+v", status, p.Service("web").Status.Conditions)
		}
		p.pass(time.Second, allowed)
	}
	p.pass(time.Nanosecond, allowed)
	p.T.Logf("%s after %s: %s", status, time.Since(began), p.Condition("web", keys.TargetsHealthy).Message)
	p.AwaitCondition(0, "web", keys.TargetsHealthy, status, texts...)
}

// healthEvents returns the Events of TargetsHealthy, as "Warning NoReadyPod" or "Normal".
func (p path) healthEvents() (events []string) {
	list, err := p.Kube.CoreV1().Events("").List(p.T.Context(), metav1.ListOptions{})
	p.must(nil, err)
	slices.SortFunc(list.Items, func(a, b v1.Event) int { return a.FirstTimestamp.Compare(b.FirstTimestamp.Time) })
	for _, e := range list.Items {
		if strings.HasPrefix(e.Message, "Every port has a healthy target") {
			events = append(events, slices.Repeat([]string{e.Type}, int(e.Count))...)
		} else if strings.HasPrefix(e.Message, "port ") && e.Reason != "HealthCheckMismatch" || e.Reason == string(diagnosis.NoReadyPod) {
			events = append(events, slices.Repeat([]string{e.Type + " " + e.Reason}, int(e.Count))...)
		}
	}
	return events
}
