package main

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
	"github.com/dualstack-agent/node-agent/test/bed/process"
	"github.com/dualstack-agent/node-agent/test/peers"
)

// contestSize names the rows in which the agent and the AWS Load Balancer Controller (LBC) get the same work.
const contestSize = "contest"

// contender is the agent, or one way to run the LBC.
type contender struct {
	name string
	// binary is the LBC's, and empty for the agent.
	binary string
	flags  []string
}

const (
	agentName    = "agent"
	lbcName      = "LBC"
	tunedLBCName = "LBC, tuned"
)

func contenders(lbc string) []contender {
	all := []contender{{name: agentName, flags: []string{"--resync-period=24h"}}}
	if lbc == "" {
		return all
	}
	return append(all, contender{name: lbcName, binary: lbc}, contender{name: tunedLBCName, binary: lbc, flags: []string{
		"--targetgroupbinding-max-concurrent-reconciles=20", "--service-max-concurrent-reconciles=10",
	}})
}

func (c contender) isAgent() bool { return c.binary == "" }

// arena is a cluster in which the contenders run, one at a time.
type arena struct {
	*bed.Bed
	results  *table
	bindings dynamic.ResourceInterface
	// host runs the agent, and nodes run the pods.
	host  *bed.Node
	nodes []plainNode
	pods  int

	contender
	process *process.Process
	stop    func()
}

func newArena(t bed.T, nodes int, results *table) *arena {
	a := &arena{results: results, Bed: bed.New(t, bed.Options{OwnAPIServer: true, NoDataPlane: true, AWS: awssim.Options{
		// With no data plane a check costs nothing until somebody asks for its result.
		Timing: awssim.Timing{HealthInterval: time.Nanosecond, Draining: 5 * time.Minute}, Quotas: awssim.Quotas{LoadBalancers: 200},
	}})}
	a.host, a.nodes = a.AddPlainNode("host"), launch(a.Bed, "node", nodes-1)
	register(a.Bed, a.nodes...)
	a.InstallLBCKinds()
	client, err := dynamic.NewForConfig(a.Config())
	a.Must(err)
	a.bindings = client.Resource(peers.Bindings).Namespace(bed.Namespace)
	return a
}

// start runs the arena's contender.
func (a *arena) start() {
	if a.isAgent() {
		agent := a.host.StartAgent(a.flags...)
		a.process, a.stop = agent.Process, agent.Kill
		a.AwaitLeader()
		return
	}
	a.process = a.StartLBC(a.binary, a.flags...)
	a.stop = func() {
		a.process.Kill()
		a.RemoveLBCWebhooks()
	}
}

// report adds a figure of the present contender. Only the agent has goals.
func (a *arena) report(line figure) {
	if line.size = a.name; !a.isAgent() {
		line.goal = goal{}
	}
	a.results.add(line)
}

// awaitIdle waits until AWS has had no call for a while, but for the reads of health that follow a change.
func (a *arena) awaitIdle(quiet time.Duration) {
	a.Within(5*time.Minute, a.name+" is idle", func() error {
		return bed.None(since(time.Now().Add(-quiet), a.AWS.Calls()).Where(isNoHealthRead))
	})
}

// workload is a Service whose ports each have a group, behind an NLB that somebody else made.
type workload struct {
	*corev1.Service
	groups []bed.Group
	pods   []corev1.Pod
}

// addWorkloads makes Services whose groups hold pods, or else every node. They are not bound yet.
func (a *arena) addWorkloads(prefix string, services int, podTargets bool, edits ...func(*corev1.Service)) (all []*workload) {
	for i := range services {
		service := bed.Service(fmt.Sprint(prefix, "-", i), nil, append([]func(*corev1.Service){bed.IPv4Only}, edits...)...)
		w := &workload{Service: a.CreateService(service)}
		for _, port := range w.Spec.Ports {
			if name := w.Name + "-" + port.Name; podTargets {
				w.groups = append(w.groups, a.CreateGroup(name, bed.OfAddresses(bed.IPv4)))
			} else {
				w.groups = append(w.groups, a.CreateGroup(name))
			}
		}
		all = append(all, w)
	}
	// Ten Services to an NLB stay within AWS's default quota of targets.
	for some := range slices.Chunk(all, 10) {
		ports := map[int32]bed.Group{}
		for _, w := range some {
			for _, g := range w.groups {
				ports[8000+int32(len(ports))] = g
			}
		}
		a.CreateLoadBalancer(some[0].Name, ports)
	}
	return all
}

// bind hands the groups to the contender: by annotations to the agent, and by TargetGroupBindings to the LBC.
func (a *arena) bind(workloads ...*workload) {
	for _, w := range workloads {
		annotations := bed.Annotations{}
		for i, g := range w.groups {
			if a.isAgent() {
				annotations[keys.TargetGroups] += fmt.Sprint(w.Spec.Ports[i].Name, "=", g.ARN, ",")
				if g.TargetType == "ip" {
					annotations[keys.TargetType] = "pod-ip"
				}
				continue
			}
			_, err := a.bindings.Create(a.T.Context(), &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": peers.Bindings.GroupVersion().String(), "kind": "TargetGroupBinding", "metadata": map[string]any{"name": g.Name},
				"spec": map[string]any{
					"targetGroupARN": g.ARN, "targetType": string(g.TargetType), "targetGroupProtocol": "TCP", "ipAddressType": "ipv4", "vpcID": a.VPC.VPC,
					"serviceRef": map[string]any{"name": w.Name, "port": w.Spec.Ports[i].Name},
				},
			}}, metav1.CreateOptions{})
			a.Must(err)
		}
		a.UpdateService(w.Name, func(s *corev1.Service) { s.Annotations = annotations })
	}
}

// removeBindings is for when the LBC has stopped. The next would take their notes for work done.
func (a *arena) removeBindings() {
	list, err := a.bindings.List(a.T.Context(), metav1.ListOptions{})
	a.Must(err)
	for _, binding := range list.Items {
		binding.SetFinalizers(nil)
		_, err := a.bindings.Update(a.T.Context(), &binding, metav1.UpdateOptions{})
		a.Must(err)
		a.Must(a.bindings.Delete(a.T.Context(), binding.GetName(), metav1.DeleteOptions{}))
	}
}

// awaitTargets waits until each group of the workloads holds so many targets.
func (a *arena) awaitTargets(want int, workloads ...*workload) {
	for _, w := range workloads {
		for _, g := range w.groups {
			a.Within(5*time.Minute, g.Name+" has its targets", func() error { return bed.Equal(len(a.AWS.Targets(g.ARN)), want) })
		}
	}
}

// lead is how many times the agent's median is to fit into the LBC's, at its defaults and tuned.
type lead struct {
	figure          string
	standard, tuned float64
}

var leads = []lead{
	{readyTime, 2, 2}, {terminatingTime, 2, 2}, {contestJoinTime, 10, 2}, {gateTime(fewGroups), 0, 0}, {gateTime(manyGroups), 1, 1},
	{hostnameTime, 2, 2}, {lastHostnameTime, 1, 1}, {podsFigure(manyPods, podsMemory), 1, 1},
}

// compareWithLBC adds the ratios of the medians.
func (t *table) compareWithLBC() {
	for _, l := range leads {
		ours, measured := t.find(l.figure, agentName)
		for i, name := range []string{lbcName, tunedLBCName} {
			if theirs, found := t.find(l.figure, name); measured && found {
				ratio := figure{name: l.figure + ", over the agent's", size: name, samples: []float64{theirs.median() / ours.median()}}
				if wanted := []float64{l.standard, l.tuned}[i]; wanted > 0 {
					ratio.goal = atLeast(wanted)
				}
				t.add(ratio)
			}
		}
	}
}
