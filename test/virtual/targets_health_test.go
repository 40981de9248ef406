package virtual_test

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/prometheus/client_golang/prometheus"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	discoveryinformers "k8s.io/client-go/informers/discovery/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/pkg/lbsync"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// ward is a bare Syncer on a site, in an AWS that takes as long as it really does.
type ward struct {
	site
	syncer  *lbsync.Syncer
	metrics *prometheus.Registry
	// told counts the calls of OnHealth.
	told *atomic.Int32
}

func runWard(t *testing.T, test func(ward)) {
	t.Helper()
	virtual.Run(t, awssim.Options{Timing: awssim.RealisticTiming()}, func(c *virtual.Cluster) {
		ctx, stop := context.WithCancel(klog.NewContext(c.T.Context(), klog.Logger{}))
		defer stop()
		w := newWard(ctx, newSite(c), false)
		go func() { _ = w.syncer.Run(ctx) }()
		c.Sleep(time.Minute)
		test(w)
	})
}

func newWard(ctx context.Context, s site, dryRun bool) ward {
	w := ward{site: s, metrics: prometheus.NewRegistry(), told: new(atomic.Int32)}
	nodes := coreinformers.NewNodeInformer(s.Kube, 0, cache.Indexers{})
	pods := discoveryinformers.NewEndpointSliceInformer(s.Kube, "", 0, cache.Indexers{})
	var err error
	w.syncer, err = lbsync.New(ctx, lbsync.Config{
		ELB: elb.NewFromConfig(s.AWS.Config(virtual.LeaderKey)), EC2: s.AWS.EC2(), Nodes: nodes, EndpointSlices: pods,
		ClusterName: func(context.Context) (string, error) { return s.VPC.Name, nil },
		ConfigMaps:  s.Kube.CoreV1(), Namespace: "kube-system", Metrics: w.metrics, DryRun: dryRun,
		OnHealth: func(types.NamespacedName) { w.told.Add(1) },
	})
	w.must(nil, err)
	go nodes.RunWithContext(ctx)
	go pods.RunWithContext(ctx)
	return w
}

// admit binds a Service to a new group of the same name, which an NLB uses if inUse is set.
func (w ward) admit(name string, inUse bool, policy lbsync.Policy) {
	g := w.addGroup(name)
	if inUse {
		w.VPC.AddTerraformNLB(name, awssim.Listener{Port: 80, TargetGroup: g.ARN})
	}
	w.Sleep(3 * time.Second)
	w.must(nil, w.syncer.Bind(w.T.Context(), lbsync.Service{
		Name: types.NamespacedName{Namespace: virtual.Namespace, Name: name}, Policy: policy,
		Bindings: []lbsync.Binding{{
			Group: lbsync.Group{ARN: g.ARN, Type: lbsync.Instances, Family: lbsync.IPv4},
			Port:  lbsync.Port{Number: 80, Protocol: v1.ProtocolTCP}, NodePort: 31000,
		}},
	}))
}

func (w ward) health(name string) lbsync.Health {
	return w.syncer.Health(types.NamespacedName{Namespace: virtual.Namespace, Name: name})
}

func (w ward) count(name string, state lbsync.HealthState) (n int) {
	for _, t := range w.health(name).Groups[0].Targets {
		if t.State == state {
			n++
		}
	}
	return n
}

// awaitAWS returns once AWS shows a target of the group in that state.
func (w ward) awaitAWS(group string, want elbtypes.TargetHealthStateEnum) {
	w.T.Helper()
	for range 600 {
		for _, state := range w.AWS.Health(group) {
			if state == want {
				return
			}
		}
		w.Sleep(time.Second)
	}
	w.T.Fatalf("no target of %s became %s", group, want)
}

func (w ward) reads() int { return w.AWS.ResetCalls().Counts()["DescribeTargetHealth"] }

func TestHealthNamesEachTargetsNodeAndTellsOnlyOfChanges(t *testing.T) {
	t.Parallel()
	runWard(t, func(w ward) {
		w.admit("web", true, lbsync.Policy{})
		w.Sleep(time.Second)
		w.equal("initial targets", w.count("web", lbsync.Initial), 3)
		w.equal("pods known", w.health("web").PodsKnown, false)

		stranger := w.VPC.AddNode(0)
		w.Sleep(5 * time.Second)
		w.AWS.Register("web", awssim.Target{ID: stranger.ID, Port: 31000})
		w.SetPods("web", "b", "a")
		w.Sleep(5 * time.Minute)
		h := w.health("web")
		w.equal("pods", []any{h.PodsKnown, h.ReadyPods, h.PodNodes}, []any{true, true, []string{"a", "b"}})
		w.equal("healthy targets", w.count("web", lbsync.Healthy), 4)
		for _, target := range h.Groups[0].Targets {
			if target.Instance == stranger.ID {
				w.equal("stranger", []any{target.Stranger, target.Node}, []any{true, ""})
				continue
			}
			in := w.Instance(target.Node)
			w.equal("target", []any{target.Stranger, target.Instance, target.Zone, target.SecurityGroups},
				[]any{false, in.ID, in.Zone, []string{w.VPC.NodeGroup}})
		}
		w.equal("metric", w.series("node_agent_target_health"), map[string]float64{
			"ipv4 80/TCP default/web healthy": 3, "ipv4 80/TCP default/web stranger": 1,
			"ipv4 80/TCP default/web unhealthy": 0, "ipv4 80/TCP default/web initial": 0, "ipv4 80/TCP default/web unused": 0,
		})

		w.told.Store(0)
		w.reads()
		w.SetPods("web", "c") // Under Cluster it does not matter where they run.
		w.Sleep(10 * time.Minute)
		w.equal("calls of OnHealth while nothing changed", w.told.Load(), int32(0))
		w.equal("reads in ten periods", w.reads(), 10)

		w.SetPods("web")
		w.Sleep(moment)
		w.equal("calls of OnHealth after the last pod went", w.told.Swap(0), int32(1))
		w.AWS.SetServes(func(awssim.Probe) bool { return false })
		w.Sleep(5 * time.Minute)
		w.equal("unhealthy targets", w.count("web", lbsync.Unhealthy), 4)
		w.equal("calls of OnHealth after the checks failed", w.told.Load(), int32(1))
	})
}

// series returns a gauge's values by its labels' values.
func (w ward) series(name string) map[string]float64 {
	families, err := w.metrics.Gather()
	w.must(nil, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			var labels []string
			for _, label := range m.GetLabel() {
				labels = append(labels, label.GetValue())
			}
			if family.GetName() == name {
				values[strings.Join(labels, " ")] = m.GetGauge().GetValue()
			}
		}
	}
	return values
}

func TestADryRunHasTheLeadersViewOfHealth(t *testing.T) {
	t.Parallel()
	runWard(t, func(w ward) {
		w.admit("web", true, lbsync.Policy{Local: true})
		w.SetPods("web", "a")
		w.Sleep(5 * time.Minute)

		dry := newWard(w.T.Context(), w.site, true)
		w.must(nil, dry.syncer.Observe(w.T.Context()))
		w.equal("read before the preview", dry.health("web").Groups[0].Read, false)
		dry.syncer.Preview(w.T.Context(), types.NamespacedName{Namespace: virtual.Namespace, Name: "web"})
		w.equal("healthy targets", dry.count("web", lbsync.Healthy), 3)
		if got, want := dry.health("web"), w.health("web"); !reflect.DeepEqual(got, want) {
			t.Errorf("health: %#v, want %#v", got, want)
		}
	})
}

func TestANewServiceShowsHealthyWithinTenSecondsOfAWS(t *testing.T) {
	t.Parallel()
	runWard(t, func(w ward) {
		for _, delay := range []time.Duration{5 * time.Second, 45 * time.Second, 100 * time.Second, 200 * time.Second} {
			name := fmt.Sprint("after", delay.Seconds())
			w.AWS.Configure(func(o *awssim.Options) { o.Timing.Registration = delay })
			w.admit(name, true, lbsync.Policy{})
			w.awaitAWS(name, elbtypes.TargetHealthStateEnumHealthy)
			w.Sleep(10 * time.Second)
			w.equal("healthy targets of "+name, w.count(name, lbsync.Healthy), 3)
		}
	})
}

func TestAFirstPodShowsHealthyWithinTenSecondsOfAWS(t *testing.T) {
	t.Parallel()
	runWard(t, func(w ward) {
		w.AWS.SetServes(func(awssim.Probe) bool { return false })
		w.admit("web", true, lbsync.Policy{Local: true})
		w.Sleep(20 * time.Minute)
		for range 3 {
			w.equal("unhealthy targets", w.count("web", lbsync.Unhealthy), 3)
			w.AWS.SetServes(nil)
			w.SetPods("web", "a")
			w.awaitAWS("web", elbtypes.TargetHealthStateEnumHealthy)
			w.Sleep(10 * time.Second)
			w.equal("healthy targets", w.count("web", lbsync.Healthy), 3)
			w.AWS.SetServes(func(awssim.Probe) bool { return false })
			w.SetPods("web")
			w.Sleep(10*time.Minute + 20*time.Second)
		}
	})
}

func TestABrokenServiceCostsFewReads(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]int{"unused": 16, "unhealthy": 50} {
		t.Run(name, func(t *testing.T) {
			runWard(t, func(w ward) {
				w.AWS.SetServes(func(awssim.Probe) bool { return false })
				w.SetPods("web", "a")
				w.admit("web", name != "unused", lbsync.Policy{})
				w.Sleep(10 * time.Minute)
				reads := w.reads()
				if t.Log(reads, "reads"); reads > limit {
					t.Errorf("the first ten minutes took more than %d reads", limit)
				}
				w.Sleep(10 * time.Minute)
				w.equal("reads in the next ten periods", w.reads(), 10)
			})
		})
	}
}

func TestPodsThatKeepMovingAddAtMostOneReadASecond(t *testing.T) {
	t.Parallel()
	runWard(t, func(w ward) {
		const services = 30
		for i := range services {
			w.admit(fmt.Sprint("s", i), true, lbsync.Policy{Local: true})
		}
		w.Sleep(5 * time.Minute)
		w.reads()
		for second := range 120 {
			for i := range services {
				w.SetPods(fmt.Sprint("s", i), []string{"a", "b"}[second%2])
			}
			w.Sleep(time.Second)
		}
		if reads, limit := w.reads(), 2*services+120+10; reads > limit {
			t.Errorf("two minutes took %d reads, want at most %d", reads, limit)
		}
	})
}

func TestAMemberInAZoneThatTheNLBLacksDoesNotRelieveALeavingNode(t *testing.T) {
	t.Parallel()
	for name, policy := range map[string]change{"Cluster": func(*v1.Service) {}, "Local": virtual.Local} {
		for _, wait := range []time.Duration{0, 10 * time.Minute} {
			t.Run(fmt.Sprint(name, " after ", wait), func(t *testing.T) {
				runRelayInOneZone(t, func(r relay) {
					r.AddNode("elsewhere")
					r.SetPods("web", "old", "elsewhere")
					r.Sleep(wait)
					r.UpdateNode("old", excluded)
					r.servesFor(7 * time.Minute)

					r.RegisterNode("new", r.VPC.AddNode(0))
					r.SetPods("web", "old", "elsewhere", "new")
					r.servesFor(3 * time.Minute)
					for _, target := range r.AWS.Targets("web") {
						if target.ID == r.Instance("old").ID {
							t.Error("the leaving node stays, though a member in its zone serves")
						}
					}
				}, policy)
			})
		}
	}
}

// runRelayInOneZone is like runRelay, with an NLB that has only the zone of the node "old".
func runRelayInOneZone(t *testing.T, test func(relay), changes ...change) {
	t.Helper()
	virtual.Run(t, awssim.Options{Timing: awssim.RealisticTiming()}, func(c *virtual.Cluster) {
		s := site{c}
		r := relay{c, s.addGroup("web")}
		lb := c.VPC.AddTerraformNLB("pattern")
		c.AWS.AddLoadBalancer(awssim.LoadBalancer{
			Name: "web", Zones: lb.Zones[:1], SecurityGroups: lb.SecurityGroups, Listeners: []awssim.Listener{{Port: 80, TargetGroup: r.group.ARN}},
		})
		c.AddNode("old")
		s.bind("web", []string{"web"}, changes...)
		c.SetPods("web", "old")
		c.Start()
		c.Sleep(10 * time.Minute)
		test(r)
	})
}
