package main

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
	"github.com/dualstack-agent/node-agent/test/peers"
)

const (
	readyTime       = "pod turns ready: to both groups written"
	terminatingTime = "pod terminates: to both groups written"

	fewGroups, manyGroups = 10, 50

	fewPods, manyPods      = 2500, 10000
	podsMemory, podsEffort = "peak anonymous memory", "processor time"
)

func gateTime(groups int) string {
	return fmt.Sprintf("targets of %d groups turn healthy: each to its gate", groups)
}

func podsFigure(pods int, what string) string { return fmt.Sprintf("%d pods: %s", pods, what) }

var ready = corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}

func isReady(pod *corev1.Pod) { pod.Status.Conditions = append(pod.Status.Conditions, ready) }

// addPods starts so many more pods for each of the workloads, on the nodes in turn, as the Amazon VPC CNI would.
func (a *arena) addPods(workloads []*workload, each int, edit func(*workload, *corev1.Pod)) {
	addresses := map[string][]netip.Addr{}
	var writes errgroup.Group
	writes.SetLimit(8)
	for _, w := range workloads {
		first := len(w.pods)
		for range each {
			a.pods++
			node := a.nodes[a.pods%len(a.nodes)]
			// The nodes' own addresses are in the lower quarter of their subnet.
			base := node.IPv4().As4()
			addr := netip.AddrFrom4([4]byte{base[0], base[1], base[2]&0xc0 + 16 + byte(a.pods>>8), byte(a.pods)})
			addresses[node.ID] = append(addresses[node.ID], addr)
			pod := peers.PodObject(w.Service, fmt.Sprint(w.Name, "-", a.pods), node.name, addr)
			fillOut(pod)
			edit(w, pod)
			w.pods = append(w.pods, *pod)
		}
		for i := first; i < len(w.pods); i++ {
			writes.Go(func() error {
				pods := a.Kube.CoreV1().Pods(bed.Namespace)
				pod, err := pods.Create(a.T.Context(), &w.pods[i], metav1.CreateOptions{})
				if err == nil {
					pod.Status = w.pods[i].Status
					pod, err = pods.UpdateStatus(a.T.Context(), pod, metav1.UpdateOptions{})
					w.pods[i] = *pod
				}
				return err
			})
		}
	}
	for id, more := range addresses {
		a.AWS.UpdateInstance(id, func(i *awssim.Instance) { i.ENIs[0].IPv4 = append(i.ENIs[0].IPv4, more...) })
	}
	a.Must(writes.Wait())
	for _, w := range workloads {
		a.writeSlice(w)
	}
}

// fillOut gives a pod the bulk of a working one: about 4 kB with its managedFields.
func fillOut(pod *corev1.Pod) {
	container := &pod.Spec.Containers[0]
	container.Image = "registry.example.com/platform/application@sha256:" + strings.Repeat("0123456789abcdef", 4)
	for i := range 15 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("APPLICATION_SETTING_", i), Value: pod.Name})
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, fmt.Sprint("pods.example.com/annotation-", i/3), pod.Name)
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: container.Name, Image: container.Image, ImageID: container.Image, Ready: true}}
}

func (a *arena) writeSlice(w *workload) {
	api, slice := a.Kube.DiscoveryV1().EndpointSlices(bed.Namespace), peers.EndpointSlices(w.Service, w.pods)[0]
	_, err := api.Update(a.T.Context(), slice, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = api.Create(a.T.Context(), slice, metav1.CreateOptions{})
	}
	a.Must(err)
}

func (w *workload) newest() *corev1.Pod { return &w.pods[len(w.pods)-1] }

// measurePod has a pod, which has had its address for a second, turn ready and later terminate.
func measurePod(a *arena) {
	const rounds, others, aftermath = 5, 3, 1500 * time.Millisecond
	var workloads []*workload
	a.prepare(func() {
		workloads = a.addWorkloads("pod", 1, true, bed.WithHTTPS)
		a.addPods(workloads, others, func(_ *workload, pod *corev1.Pod) { isReady(pod) })
		a.bind(workloads...)
		a.awaitTargets(others, workloads...)
	})
	w, pods := workloads[0], a.Kube.CoreV1().Pods(bed.Namespace)
	watch := func(action string, cause func(*corev1.Pod)) change {
		start := time.Now()
		cause(w.newest())
		a.writeSlice(w)
		seconds := awaitWrites(a.Bed, start, action, w.newest().Status.PodIP, len(w.groups))
		a.Sleep(aftermath)
		return change{start: start, seconds: seconds, calls: since(start, a.AWS.Calls())}
	}
	var turns, ends []change
	for range rounds {
		a.addPods(workloads, 1, func(_ *workload, pod *corev1.Pod) { pod.Status.Conditions = nil })
		a.Sleep(time.Second)
		turns = append(turns, watch("RegisterTargets", func(pod *corev1.Pod) {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.ContainersReady, Status: corev1.ConditionTrue}, ready}
			_, err := pods.UpdateStatus(a.T.Context(), pod, metav1.UpdateOptions{})
			a.Must(err)
		}))
		ends = append(ends, watch("DeregisterTargets", func(pod *corev1.Pod) {
			a.Must(pods.Delete(a.T.Context(), pod.Name, metav1.DeleteOptions{})) // With no kubelet, it stays terminating.
			pod.DeletionTimestamp = new(metav1.Now())
		}))
	}
	both := slices.Concat(turns, ends)
	a.report(figure{name: readyTime, unit: " s", samples: each(turns, seconds), floor: latency.Seconds()})
	a.report(figure{name: terminatingTime, unit: " s", samples: each(ends, seconds), floor: latency.Seconds()})
	a.report(figure{name: "pod changes: AWS writes", goal: atMost(count(w.groups)), samples: each(both, func(c change) float64 { return count(c.calls.Writes()) })})
	a.report(figure{name: "pod changes: ELB reads on the way", goal: atMost(0), samples: each(both, func(c change) float64 {
		return count(c.onTheWay().To(awssim.ELB).Reads())
	})})
	a.report(figure{name: "pod changes: AWS calls, with the next 1.5 s", samples: each(both, calls)})
}

// measureGates gives each of some groups a gated pod. Once all are registered, their targets turn
// healthy one by one, over the 15 s that pass between two of the LBC's looks at a group.
func measureGates(a *arena) {
	const spread = 15 * time.Second
	var failing sync.Map
	a.AWS.SetServes(func(p awssim.Probe) bool {
		_, fails := failing.Load(p.Target.ID)
		return !fails
	})
	var all []*workload
	a.prepare(func() {
		all = a.addWorkloads("gate", manyGroups, true)
		a.addPods(all, 1, func(_ *workload, pod *corev1.Pod) { isReady(pod) })
		for _, w := range all {
			a.AWS.Register(w.groups[0].ARN, w.target(0))
		}
		a.bind(all...)
	})
	for _, groups := range []int{fewGroups, manyGroups} {
		workloads, names := all[:groups], map[string]bool{}
		a.addPods(workloads, 1, func(w *workload, pod *corev1.Pod) {
			gate := keys.LBCGatePrefix + w.groups[0].Name
			if a.isAgent() {
				gate = keys.TargetHealthyGate
			}
			pod.Spec.ReadinessGates, names[pod.Name] = []corev1.PodReadinessGate{{ConditionType: corev1.PodConditionType(gate)}}, true
			failing.Store(pod.Status.PodIP, true)
		})
		wait := a.timeEach(a.Kube.CoreV1().Pods(bed.Namespace).Watch, groups, 5*time.Minute, func(object runtime.Object) bool {
			pod := object.(*corev1.Pod)
			return names[pod.Name] && peers.IsTrue(pod, pod.Spec.ReadinessGates[0].ConditionType)
		})
		for _, w := range workloads {
			a.awaitTargets(len(w.pods), w)
		}

		start, healthy := time.Now(), map[string]time.Time{}
		for i := range groups {
			// A stride, since the order in which the groups were registered is that in which they are read.
			pod := workloads[i*7%groups].newest()
			a.Sleep(time.Until(start.Add(spread * time.Duration(i) / time.Duration(groups))))
			healthy[pod.Name] = time.Now()
			failing.Delete(pod.Status.PodIP)
			a.AWS.SampleHealth() // The next check then meets the threshold.
		}
		var samples []float64
		for name, opened := range wait() {
			samples = append(samples, opened.Sub(healthy[name]).Seconds())
		}
		a.Must(bed.Equal(len(samples), groups))
		line, calls := figure{name: gateTime(groups), unit: " s", samples: samples}, since(start, a.AWS.Calls())
		if groups == fewGroups {
			line.goal = atMost(2)
		}
		a.report(line)
		first := calls.To(awssim.ELB).Reads().Where(func(c awssim.Call) bool { return c.Time.Sub(start) < spread })
		a.report(figure{name: fmt.Sprintf("gates of %d groups: ELB reads a second", groups), samples: []float64{count(first) / spread.Seconds()}, goal: atMost(elbRefill)})
		a.report(figure{name: fmt.Sprintf("gates of %d groups: throttled calls", groups), samples: []float64{count(calls.Where(awssim.Call.IsThrottled))}, goal: atMost(0)})
	}
}

func (w *workload) target(pod int) awssim.Target {
	return awssim.Target{ID: w.pods[pod].Status.PodIP, Port: w.Spec.Ports[0].TargetPort.IntVal}
}

// measurePods starts each contender in turn on Services of 50 pods, whose groups each lack one of them.
func measurePods(t bed.T, all []contender, pods int, results *table) {
	const perService, perNode = 50, 50
	t.Logf("setting up %d pods", pods)
	a := newArena(t, pods/perNode, results)
	workloads := a.addWorkloads("service", pods/perService, true)
	a.addPods(workloads, perService, func(_ *workload, pod *corev1.Pod) { isReady(pod) })
	for _, w := range workloads {
		for i := range w.pods {
			a.AWS.Register(w.groups[0].ARN, w.target(i))
		}
	}
	slowDown(a.Bed, true)
	for _, a.contender = range all {
		t.Logf("%s: %d pods", a.name, pods)
		for _, w := range workloads {
			a.AWS.Deregister(w.groups[0].ARN, w.target(0))
		}
		a.bind(workloads...)
		a.AWS.RefillBuckets()
		start := time.Now()
		a.start()
		peak := watchMemory(a.Bed, a.process)
		a.awaitTargets(perService, workloads...)
		took := time.Since(start)
		a.report(figure{name: podsFigure(pods, "start to last group complete"), unit: " s", samples: []float64{took.Seconds()}, floor: writeFloor(len(workloads))})
		a.report(figure{name: podsFigure(pods, "AWS calls"), samples: []float64{count(since(start, a.AWS.Calls()))}})
		a.report(figure{name: podsFigure(pods, podsEffort), unit: " s", samples: []float64{processorTime(a.Bed, a.process).Seconds()}})
		a.Sleep(5 * time.Second)
		a.report(figure{name: podsFigure(pods, podsMemory), unit: " MiB", samples: []float64{peak()}, goal: atMost(150)})
		a.stop()
		a.removeBindings()
	}
}

// addGrowth compares the two numbers of pods. The buckets set the time on the clock, so it takes the processor's.
func (t *table) addGrowth(all []contender) {
	for _, what := range []string{podsEffort, podsMemory} {
		for _, c := range all {
			few, haveFew := t.find(podsFigure(fewPods, what), c.name)
			many, haveMany := t.find(podsFigure(manyPods, what), c.name)
			if !haveFew || !haveMany {
				continue
			}
			growth := figure{name: "4 times the pods: growth of " + what, size: c.name, samples: []float64{many.median() / few.median()}}
			if c.isAgent() {
				growth.goal = atMost(manyPods / fewPods)
			}
			t.add(growth)
		}
	}
}
