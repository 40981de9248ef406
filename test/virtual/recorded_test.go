package virtual_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/peers"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// replay is a cluster with Services as the real CCM and LBC left them. Both are off, and no leader runs yet.
type replay struct {
	site
	peers *peers.Site
	names []string
}

func onRecorded(t *testing.T, options awssim.Options, names []string, test func(replay)) {
	t.Helper()
	options.SkipReadXML, options.Quotas.SecurityGroupRules = true, 200
	virtual.Run(t, options, func(c *virtual.Cluster) {
		r := replay{site: newSite(c), names: names}
		r.peers, c.Config.PeersOff = peers.NewSite(c.T, c.AWS, c.VPC, c.Kube, "a", "b", "c"), keys.Peers()
		for _, name := range names {
			for _, binding := range r.peers.Load(name).Bindings {
				r.must(c.Dynamic.Resource(peers.Bindings).Namespace(peers.Namespace).Create(c.T.Context(), binding, metav1.CreateOptions{}))
			}
			r.Annotate(name, keys.Adopt, "true")
		}
		r.Sleep(time.Minute)
		test(r)
	})
}

// watch fails the test if, until the result is called, a write cuts a client off or lets a stranger in.
func (r replay) watch(names ...string) (check func()) {
	var services []*v1.Service
	for _, name := range names {
		services = append(services, r.Service(name))
	}
	stop := r.peers.Watch(services...)
	return func() {
		r.T.Helper()
		r.equal("what clients saw", stop(), []string(nil))
		for _, before := range services {
			r.equal("the hostname of "+before.Name, r.hostname(before.Name), before.Status.LoadBalancer.Ingress[0].Hostname)
		}
	}
}

// adopt runs leaders until every Service is the agent's alone, and checks that this has changed nothing.
func (r replay) adopt() {
	r.T.Helper()
	rules, check := r.peers.NodeRules(), r.watch(r.names...)
	r.Await(patience, func() error {
		if leading, _ := r.Leading(); !leading {
			r.Start()
		}
		for _, name := range r.names {
			s := r.Service(name)
			if r.Condition(name, keys.TargetsHealthy).Status != metav1.ConditionTrue || r.Condition(name, keys.LoadBalancerReady).Status != metav1.ConditionTrue ||
				!slices.Equal(s.Finalizers, []string{keys.Finalizer}) {
				return fmt.Errorf("%s has the finalizers %v and the conditions %v", name, s.Finalizers, s.Status.Conditions)
			}
		}
		return nil
	})
	r.Sleep(repairTime)
	check()
	r.equal("writes beyond adoption", r.peers.BeyondAdoption(r.AWS.Calls(), rules), []string(nil))
	bindings, err := r.Dynamic.Resource(peers.Bindings).List(r.T.Context(), metav1.ListOptions{})
	r.must(nil, err)
	r.equal("bindings left", len(bindings.Items), 0)
}

// withdrawLBCRules does what an LBC that is kept for Ingresses does once its bindings have gone.
func (r replay) withdrawLBCRules() {
	for _, rule := range r.peers.NodeRules() {
		if strings.HasPrefix(rule.Description, "elbv2.k8s.aws/") {
			r.AWS.Revoke(r.VPC.NodeGroup, rule.ID)
		}
	}
}

func (r replay) edit(name string, change change) {
	r.T.Helper()
	r.UpdateService(name, change)
	r.peers.SyncPods(r.Service(name))
	r.Sleep(10 * time.Second)
}

func (r replay) serves(name string) {
	r.T.Helper()
	r.awaitReady(name)
	r.reaches(r.peers.Flows(r.Service(name))...)
}

func (r replay) keptOut(name string) (flows []awssim.Flow) {
	return slices.DeleteFunc(r.peers.Strangers(r.Service(name)), func(f awssim.Flow) bool { return r.AWS.Reach(f) == nil })
}

func (r replay) leavesNothing() {
	r.T.Helper()
	r.equal("what is left in AWS", r.peers.Left(), []string(nil))
}

// notDualStack holds what the refusal says, for the recorded Services that one annotation does not make dual-stack.
var notDualStack = map[string]string{
	"ccm-ranges": "bypass", "ccm-local-ranges": "bypass", "lbc-no-group": "bypass",
	"ccm-udp": "IPv6 targets only", "lbc-udp": "IPv6 targets only", "lbc-tcp-udp": "IPv6 targets only",
}

func TestRecordedServicesLiveOn(t *testing.T) {
	t.Parallel()
	for _, name := range peers.Recorded("*") {
		t.Run(name, func(t *testing.T) {
			onRecorded(t, brisk(), []string{name}, func(r replay) {
				r.adopt()
				r.Start()
				r.AWS.ResetCalls()
				r.noWritesFor(repairTime)

				check, restricted := r.watch(name), len(r.keptOut(name)) > 0
				r.edit(name, func(s *v1.Service) {
					s.Spec.Ports = append(s.Spec.Ports, v1.ServicePort{Name: "new", Port: 8000, TargetPort: intstr.FromInt32(9000)})
				})
				r.serves(name)
				r.edit(name, annotated(aws+"ip-address-type", "DualStack")) // an edit even where it was there and ignored
				if cause, refused := notDualStack[name]; refused {
					r.awaitNotReady(name, cause)
				} else {
					r.awaitReady(name, "dualstack")
					// No recorded source range is of IPv6.
					r.reaches(slices.DeleteFunc(r.peers.Flows(r.Service(name)), func(f awssim.Flow) bool { return restricted && f.Client.Is6() })...)
				}
				if restricted {
					r.equal("strangers kept out", fmt.Sprint(r.keptOut(name)), fmt.Sprint(r.peers.Strangers(r.Service(name))))
				}
				check()
				r.remove(name)
				r.leavesNothing()
			})
		})
	}
}

// The Services share node rules and the LBC's backend group, which must outlast all but the last.
func TestRecordedServicesTogether(t *testing.T) {
	t.Parallel()
	onRecorded(t, awssim.Options{Timing: awssim.RealisticTiming(), Throttle: true}, peers.Recorded("*"), func(r replay) {
		r.adopt()
		r.withdrawLBCRules()
		check := r.watch(r.names...)
		r.AddNode("d", func(n *v1.Node) { n.Labels["pool"] = "edge" })
		r.AWS.UpdateInstance(r.Instance("d").ID, func(i *awssim.Instance) { i.ENIs[0].PrimaryIPv6 = true })
		r.Sleep(repairTime)
		for _, g := range r.AWS.TargetGroups() {
			holds := slices.ContainsFunc(r.AWS.Targets(g.ARN), func(t awssim.Target) bool { return t.ID == r.Instance("d").ID })
			r.equal(g.Name+" holds the new node", holds, g.TargetType == "instance")
		}
		check()

		last := []string{"ccm-ranges", "lbc-plain"}
		check = r.watch(last...)
		for _, name := range r.names {
			if !slices.Contains(last, name) {
				r.DeleteService(name)
			}
		}
		r.Sleep(patience)
		check()
		for _, name := range last {
			r.DeleteService(name)
		}
		for _, name := range r.names {
			r.AwaitGone(patience, name)
		}
		r.leavesNothing()
	})
}

// The order of an adoption must survive a kill after any write, with an LBC that withdraws its rule as soon as the binding goes.
func TestRecordedAdoptionKilledAtEachWrite(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"ccm-managed-group", "lbc-tls", "lbc-no-group", "lbc-pods"} {
		for n, hit := int32(1), true; hit; n += int32(min(*stride, 2)) {
			hit = false
			t.Run(fmt.Sprint(name, "/", n), func(t *testing.T) {
				onRecorded(t, brisk(), []string{name}, func(r replay) {
					var writes atomic.Int32
					wrote := func() {
						if writes.Add(1) == n {
							r.Kill()
						}
					}
					r.AWS.After(func(c awssim.Call) {
						if c.IsWrite() {
							wrote()
						}
					})
					// Each leader begins without knowing the nodes' security groups.
					r.AWS.Inject(awssim.Fault{Action: "DescribeInstances", Delay: 2 * time.Second})
					flows := r.peers.Flows(r.Service(name))
					r.FailKube(func(a k8stesting.Action) error {
						if a.Matches("delete", peers.Bindings.Resource) {
							r.withdrawLBCRules()
							for _, f := range flows {
								r.equal("what a client gets once the LBC's rule has gone", r.AWS.Reach(f), nil)
							}
						}
						if !slices.Contains([]string{"get", "list", "watch"}, a.GetVerb()) && a.GetResource().Resource != "events" {
							wrote()
						}
						return nil
					})
					r.adopt()
					hit = writes.Load() >= n
					r.FailKube(nil)
					r.Start()
					writes.Store(n)
					r.remove(name)
					r.leavesNothing()
				})
			})
		}
	}
}

func TestRecordedPodsPassTheLBCsGate(t *testing.T) {
	t.Parallel()
	for _, name := range peers.Recorded("lbc-pods*") {
		t.Run(name, func(t *testing.T) {
			timing := awssim.RealisticTiming()
			onRecorded(t, awssim.Options{Timing: timing}, []string{name}, func(r replay) {
				r.adopt()
				group := r.AWS.TargetGroup(r.nlb(name).Listeners[0].TargetGroup)
				pod := r.peers.NewPod("new", 2, 1000)
				pod.Gates = []v1.PodCondition{{Type: v1.PodConditionType(keys.LBCGatePrefix + group.Name)}}
				r.peers.AddPod(r.Service(name), pod)
				r.peers.SyncPods(r.Service(name))
				r.Sleep(timing.Registration - time.Second)
				r.equal("targets", len(r.AWS.Targets(group.ARN)), 3)
				r.equal("pods that wait while AWS registers the target", r.peers.SyncPods(r.Service(name)), []string{"new"})
				r.Sleep(5 * time.Second)
				r.equal("pods that wait once it is healthy", r.peers.SyncPods(r.Service(name)), []string(nil))
			})
		})
	}
}

func TestRecordedAnnotationsThatTheCCMIgnored(t *testing.T) {
	t.Parallel()
	const name = "ccm-ignored"
	onRecorded(t, brisk(), []string{name}, func(r replay) {
		r.adopt()
		r.warned(name, "NotSwitchedOn", "ip-address-type", "proxy-protocol", "scheme", "healthcheck-timeout", "-name", "-attributes", "security-groups")
		r.AWS.ResetCalls()
		r.edit(name, annotated(aws+"healthcheck-timeout", "5"))
		r.serves(name)
		r.equal("writes", r.AWS.Calls().Writes().Counts(), map[string]int{"ModifyTargetGroup": 1})
	})
}
