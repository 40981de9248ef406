package virtual_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// add creates a dual-stack Service of the agent's class with the TCP port 80.
func (s site) add(name string, a annotations, changes ...change) {
	s.T.Helper()
	s.AddService(name, a, append(changes, virtual.OurClass)...)
}

// provision creates the Service "web", and waits until its first targets serve.
func (s site) provision(a annotations, changes ...change) awssim.LoadBalancer {
	s.T.Helper()
	s.add("web", a, changes...)
	s.awaitReady("web")
	s.Sleep(time.Minute)
	return s.nlb("web")
}

// update changes the Service "web", and waits until its load balancer follows.
func (s site) update(changes ...change) awssim.LoadBalancer {
	s.T.Helper()
	s.UpdateService("web", func(service *v1.Service) {
		for _, change := range changes {
			change(service)
		}
	})
	s.Sleep(10 * time.Second)
	s.awaitReady("web")
	return s.nlb("web")
}

func (s site) awaitReady(name string, texts ...string) {
	s.T.Helper()
	s.AwaitCondition(patience, name, keys.LoadBalancerReady, metav1.ConditionTrue, texts...)
}

func (s site) awaitNotReady(name string, texts ...string) {
	s.T.Helper()
	s.AwaitCondition(patience, name, keys.LoadBalancerReady, metav1.ConditionFalse, texts...)
}

// nlb returns the load balancer that a Service's status names.
func (s site) nlb(name string) awssim.LoadBalancer {
	s.T.Helper()
	lb, ok := s.AWS.LoadBalancer(s.hostname(name))
	if !ok {
		s.T.Fatalf("the status of %s names no load balancer: %+v", name, s.Service(name).Status)
	}
	return lb
}

func (s site) listener(port int32) awssim.Listener {
	s.T.Helper()
	for _, l := range s.nlb("web").Listeners {
		if l.Port == port {
			return l
		}
	}
	s.T.Fatalf("no listener on port %d", port)
	return awssim.Listener{}
}

// group returns the group of a listener's default action.
func (s site) group(port int32) awssim.TargetGroup {
	s.T.Helper()
	return s.AWS.TargetGroup(s.listener(port).TargetGroup)
}

// ownGroup returns the security group that admits the clients of "web".
func (s site) ownGroup() awssim.SecurityGroup {
	s.T.Helper()
	for _, g := range s.AWS.SecurityGroups() {
		if g.Tags[keys.ServiceTag] == "default/web" {
			return g
		}
	}
	s.T.Fatal("web has no security group")
	return awssim.SecurityGroup{}
}

// nodeRules returns the agent's rules on a security group, as "tcp 30000-32767".
func (s site) nodeRules(group string) []string {
	var rules []string
	for _, r := range s.AWS.SecurityGroup(group).Ingress() {
		if r.Tags[keys.ClusterTag] != "" {
			rules = append(rules, fmt.Sprintf("%s %d-%d", r.Protocol, r.From, r.To))
		}
	}
	slices.Sort(rules)
	return rules
}

func (s site) flow(family awssim.Family, port int32) awssim.Flow {
	return awssim.Flow{LoadBalancer: s.hostname("web"), Client: awssim.Client(family), Port: port}
}

func (s site) udpFlow(family awssim.Family, port int32) awssim.Flow {
	f := s.flow(family, port)
	f.UDP = true
	return f
}

// reaches waits until every connection of each flow gets through.
func (s site) reaches(flows ...awssim.Flow) {
	s.T.Helper()
	s.Await(3*time.Minute, func() error {
		var errs []error
		for _, f := range flows {
			errs = append(errs, s.AWS.Reach(f))
		}
		return errors.Join(errs...)
	})
}

func (s site) blocked(f awssim.Flow) {
	s.T.Helper()
	if err := s.AWS.Reach(f); err == nil || !strings.Contains(err.Error(), "security groups admit no") {
		s.T.Errorf("%+v is not kept out by a security group: %v", f, err)
	}
}

// seesClient reports whether the targets see the address of the flow's client.
func (s site) seesClient(f awssim.Flow) bool {
	s.T.Helper()
	s.reaches(f)
	routes, _ := s.AWS.Routes(f)
	return !slices.ContainsFunc(routes, func(r awssim.Route) bool { return r.Source != f.Client })
}

// inventory describes all that the agent has in AWS, without the IDs that differ from run to run.
func (s site) inventory() []string {
	var lines, aliases []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, g := range s.AWS.SecurityGroups() {
		aliases = append(aliases, g.ID, g.Name)
		if g.Tags[keys.ClusterTag] != "" {
			add("security group %s %v", g.Name, g.Tags)
		}
		for _, r := range g.Ingress() {
			if r.Tags[keys.ClusterTag] != "" || g.Tags[keys.ClusterTag] != "" {
				add("rule on %s %v %v", g.Name, r.Permission, r.Tags)
			}
		}
	}
	for _, g := range s.AWS.TargetGroups() {
		aliases = append(aliases, g.ARN, g.Name)
		add("target group %s %v %v %v %v", g.Name, g.HealthCheck, g.Attributes, g.Tags, s.AWS.Targets(g.ARN))
	}
	for _, lb := range s.AWS.LoadBalancers() {
		add("load balancer %s dualstack=%v, %d zones, %d groups %v %v", lb.Name, lb.DualStack, len(lb.Zones), len(lb.SecurityGroups), lb.Attributes, lb.Tags)
		for _, l := range lb.Listeners {
			add("listener %s %s:%d %s %v", lb.Name, l.Protocol, l.Port, l.TargetGroup, l.Tags)
			for _, r := range l.Rules {
				add("listener rule %s %d %s %s", lb.Name, l.Port, r.Family, r.TargetGroup)
			}
		}
	}
	for i, line := range lines {
		lines[i] = strings.NewReplacer(aliases...).Replace(line)
	}
	slices.Sort(lines)
	return lines
}

func (s site) nothingLeft() {
	s.T.Helper()
	s.equal("what is left in AWS", s.inventory(), []string(nil))
}

func (s site) remove(name string) {
	s.T.Helper()
	s.DeleteService(name)
	s.AwaitGone(patience, name)
}

func (s site) addSecurityGroup(name string, tags awssim.Tags) string {
	return s.AWS.AddSecurityGroup(awssim.SecurityGroup{Name: name, VPC: s.VPC.VPC, Tags: tags})
}

// tag sets a tag behind the agent's back, on security groups by ID and on the rest by ARN.
func (s site) tag(key, value string, resources ...string) {
	s.T.Helper()
	for _, id := range resources {
		if strings.HasPrefix(id, "arn:") {
			s.must(s.AWS.ELB().AddTags(s.T.Context(), &elb.AddTagsInput{ResourceArns: []string{id}, Tags: []elbtypes.Tag{{Key: &key, Value: &value}}}))
		} else {
			s.must(s.AWS.EC2().CreateTags(s.T.Context(), &ec2.CreateTagsInput{Resources: []string{id}, Tags: []ec2types.Tag{{Key: &key, Value: &value}}}))
		}
	}
}
