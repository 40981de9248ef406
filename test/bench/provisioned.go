package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

const (
	provisionedPorts = 4
	// resyncPeriod is the default of --resync-period.
	resyncPeriod = time.Minute
	// giveUp is how long a row waits for a write. It is long, so that a stall gives a figure.
	giveUp = 30 * time.Minute
)

func serviceName(index int) string { return fmt.Sprint("service-", index) }

// newProvisionedFleet returns a cluster whose Services have NLBs of the agent's
// making. Its one leader resyncs, so that each measurement has idle reads to overtake.
func newProvisionedFleet(t bed.T, s size, results *table) *fleet {
	f := &fleet{size: s, results: results, Bed: bed.New(t, bed.Options{AWS: quietAccount(), OwnAPIServer: true})}
	f.others = launch(f.Bed, "node", s.nodes-1)
	register(f.Bed, f.others...)
	for i := range s.services {
		f.CreateService(bed.Service(serviceName(i), nil, bed.Provisioned, func(service *corev1.Service) {
			for n := int32(1); n < provisionedPorts; n++ {
				service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: fmt.Sprint("port-", n), Port: 8000 + n})
			}
		}))
	}
	f.leader = f.AddNode("leader").Agent
	f.Within(giveUp, "every NLB is ready", func() error {
		services, err := f.Kube.CoreV1().Services(bed.Namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name!=kubernetes"})
		f.Must(err)
		return bed.Equal(len(slices.DeleteFunc(services.Items, func(s corev1.Service) bool {
			return meta.IsStatusConditionTrue(s.Status.Conditions, keys.LoadBalancerReady)
		})), 0)
	})
	// The leader reads each NLB back once after its last write.
	f.Sleep(resyncPeriod)
	slowDown(f.Bed, true)
	return f
}

func (f *fleet) loadBalancer(service string) awssim.LoadBalancer {
	lb, _ := f.AWS.LoadBalancer(f.AwaitHostname(service))
	return lb
}

// clientsGroup returns the security group that admits a Service's clients.
func (f *fleet) clientsGroup(service string) string {
	groups := f.AWS.SecurityGroups()
	return groups[slices.IndexFunc(groups, func(g awssim.SecurityGroup) bool { return g.Tags[keys.ServiceTag] == bed.Namespace+"/"+service })].ID
}

// expected is a write that the leader owes since start.
type expected struct {
	start            time.Time
	action, resource string
}

// secondsUntil waits for each of the writes, and returns how long each took to be answered.
func (f *fleet) secondsUntil(writes ...expected) (samples []float64) {
	for _, w := range writes {
		var found awssim.Calls
		f.Within(giveUp, w.action+" has reached "+w.resource, func() error {
			found = since(w.start, f.AWS.Calls()).Action(w.action).Where(func(c awssim.Call) bool { return c.Code == "" && c.Mentions(w.resource) })
			return bed.Equal(len(found) > 0, true)
		})
		samples = append(samples, answered(found[0]).Sub(w.start).Seconds())
	}
	return samples
}

// measureEdit spreads its edits over a resync period, each to another Service.
func measureEdit(f *fleet) {
	var ports, ranges []expected
	edit := func(service, action, resource string, change func(*corev1.Service)) expected {
		f.Sleep(resyncPeriod / time.Duration(2*f.size.rounds))
		start := time.Now()
		f.UpdateService(service, change)
		return expected{start, action, resource}
	}
	for round := range f.size.rounds {
		service := serviceName(2 * round)
		// The API server keeps the lowest node ports for those who ask for one.
		ports = append(ports, edit(service, "RegisterTargets", f.loadBalancer(service).Listeners[0].TargetGroup, func(s *corev1.Service) {
			s.Spec.Ports[0].NodePort = 30000 + int32(round)
		}))
		service = serviceName(2*round + 1)
		// Narrowing takes effect when the old rules go, which is after the new ones have come.
		ranges = append(ranges, edit(service, "RevokeSecurityGroupIngress", f.clientsGroup(service), func(s *corev1.Service) {
			s.Spec.LoadBalancerSourceRanges = []string{"198.51.100.0/24"}
		}))
	}
	f.report(figure{name: "node port changed: to nodes registered on it", unit: " s", samples: f.secondsUntil(ports...), goal: atMost(2)})
	f.report(figure{name: "source ranges narrowed: to old rules revoked", unit: " s", samples: f.secondsUntil(ranges...), goal: atMost(2)})
}

// measureDrift spreads its damage over a resync period, each to another Service.
func measureDrift(f *fleet) {
	var rules, listeners, targets []expected
	revoke := func(group string) expected {
		var ids []string
		for _, r := range f.AWS.SecurityGroup(group).Ingress() {
			if r.Tags[keys.ClusterTag] != "" {
				ids = append(ids, r.ID)
			}
		}
		_, err := f.AWS.EC2().RevokeSecurityGroupIngress(f.T.Context(), &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, SecurityGroupRuleIds: ids})
		f.Must(err)
		return expected{time.Now(), "AuthorizeSecurityGroupIngress", group}
	}
	nodeRule := revoke(f.VPC.NodeGroup)
	for round := range f.size.rounds {
		service := func(n int) string { return serviceName(f.size.services - 3*round - n) }
		rules = append(rules, revoke(f.clientsGroup(service(1))))

		lb := f.loadBalancer(service(2))
		_, err := f.AWS.ELB().DeleteListener(f.T.Context(), &elb.DeleteListenerInput{ListenerArn: &lb.Listeners[0].ARN})
		f.Must(err)
		listeners = append(listeners, expected{time.Now(), "CreateListener", lb.ARN})

		group := f.loadBalancer(service(3)).Listeners[0].TargetGroup
		f.AWS.Deregister(group, f.AWS.Targets(group)[0])
		targets = append(targets, expected{time.Now(), "RegisterTargets", group})
		f.Sleep(resyncPeriod / time.Duration(f.size.rounds))
	}
	onePeriod := atMost(resyncPeriod.Seconds())
	f.report(figure{name: "drift: node rule removed, to put back", unit: " s", samples: f.secondsUntil(nodeRule), goal: onePeriod})
	f.report(figure{name: "drift: clients' rules removed, to put back", unit: " s", samples: f.secondsUntil(rules...), goal: onePeriod})
	f.report(figure{name: "drift: listener deleted, to made again", unit: " s", samples: f.secondsUntil(listeners...), goal: onePeriod})
	// Each group's targets take a read of their own, so their period stretches, and the metric says how far.
	samples := f.secondsUntil(targets...)
	f.report(figure{name: "drift: target deregistered, to put back", unit: " s", samples: samples, goal: atMost(f.leader.Metric("node_agent_resync_period_seconds"))})
}
