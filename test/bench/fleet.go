package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

const (
	candidateLabel = "bench/candidate"
	podsPerService = 3
	// visitorName is the Node that joins and leaves. Where groups follow pods, it
	// runs those of visitorServices Services.
	visitorName     = "visitor"
	visitorServices = 10
)

// fleet is a cluster of one size whose bound groups are in order.
type fleet struct {
	*bed.Bed
	size    size
	results *table

	// Three nodes run the agent: two may lead, and the follower may not.
	candidates [2]*bed.Node
	follower   *bed.Node
	// The others are instances and Node objects, with no namespace. Rows take them from the front.
	others []plainNode
	groups []bed.Group

	// The first leader does not resync, so that each of its calls has a change as its cause.
	leader *bed.Agent
}

type plainNode struct {
	name string
	awssim.Instance
}

func newFleet(t bed.T, s size, results *table) *fleet {
	f := &fleet{size: s, results: results, Bed: bed.New(t, bed.Options{
		Flags: []string{"--leader-node-selector=" + candidateLabel}, AWS: quietAccount(), OwnAPIServer: true,
	})}
	for i := range f.candidates {
		f.candidates[i] = f.AddPlainNode(fmt.Sprint("candidate-", i), bed.Labelled(candidateLabel, "true"))
	}
	f.follower = f.AddNode("follower")
	f.others = launch(f.Bed, "node", s.nodes-3)
	register(f.Bed, f.others...)
	for i := range s.services {
		f.addService(i)
	}

	slowDown(f.Bed, true)
	f.leader = f.candidates[0].StartAgent("--resync-period=24h")
	stop := watchMemory(f.Bed, f.leader.Process)
	awaitBound(f.Bed, keys.TargetsSynced)
	f.report(figure{name: "first leader: start to every Service synced", unit: " s", samples: []float64{time.Since(f.leader.Started).Seconds()}})
	f.report(figure{name: "first leader: processor time for that", unit: " s", samples: []float64{processorTime(f.Bed, f.leader.Process).Seconds()}})
	f.report(figure{name: "first leader: peak anonymous memory", unit: " MiB", samples: []float64{stop()}, goal: atMost(120)})

	// Each Service's first diagnosis makes reads and writes that are no cost of the rows.
	awaitBound(f.Bed, keys.Observed)
	f.report(figure{name: "first leader: start to every Service diagnosed", unit: " s", samples: []float64{time.Since(f.leader.Started).Seconds()}})

	f.candidates[1].StartAgent()
	f.AwaitInitialized(f.candidates[1].Name)
	f.Eventually("the agents have settled", func() error {
		recently := time.Now().Add(-2 * time.Second)
		return errors.Join(bed.None(since(recently, f.AWS.Calls()).Where(isNoHealthRead)), bed.None(f.Requests().Since(recently).Writes()))
	})
	return f
}

// awaitBound waits until a condition is True on every Service that binds groups.
func awaitBound(b *bed.Bed, condition string) {
	b.Within(10*time.Minute, "every Service has "+condition, func() error {
		services, err := b.Kube.CoreV1().Services(bed.Namespace).List(b.T.Context(), metav1.ListOptions{})
		b.Must(err)
		return bed.Equal(len(slices.DeleteFunc(services.Items, func(s corev1.Service) bool {
			return s.Annotations[keys.TargetGroups] == "" || meta.IsStatusConditionTrue(s.Status.Conditions, condition)
		})), 0)
	})
}

func (f *fleet) report(line figure) {
	line.size = f.size.name
	f.results.add(line)
}

// standby returns the agent of the candidate that does not lead.
func (f *fleet) standby() *bed.Agent {
	if f.candidates[0].Agent == f.leader {
		return f.candidates[1].Agent
	}
	return f.candidates[0].Agent
}

// addService makes a Service and its two groups, filled as Terraform might leave them.
func (f *fleet) addService(index int) {
	name := fmt.Sprint("service-", index)
	groups := []bed.Group{f.CreateGroup(name + "-http"), f.CreateGroup(name + "-https")}
	f.groups = append(f.groups, groups...)
	annotations := bed.Annotations{keys.TargetGroups: "http=" + groups[0].ARN + ",https=" + groups[1].ARN}

	members := slices.Clone(f.others)
	for _, n := range []*bed.Node{f.candidates[0], f.candidates[1], f.follower} {
		members = append(members, plainNode{n.Name, n.Instance})
	}
	var pods []discoveryv1.Endpoint
	if f.size.endpoints {
		annotations[keys.TargetNodes] = "endpoints"
		members = members[index*podsPerService:][:podsPerService]
		if index < visitorServices {
			pods = append(pods, bed.Endpoint(visitorName))
		}
	}
	for _, n := range members[:podsPerService] {
		pods = append(pods, bed.Endpoint(n.name))
	}

	service := f.CreateService(bed.Service(name, annotations, bed.WithHTTPS))
	f.SetEndpoints(name, pods...)
	for i, group := range groups {
		var targets []awssim.Target
		for _, n := range members {
			targets = append(targets, group.Target(n.Instance, service.Spec.Ports[i].NodePort))
		}
		f.AWS.Register(group.ARN, targets...)
	}
}

// visitorGroups is how many groups the visitor belongs in.
func (f *fleet) visitorGroups() int {
	if f.size.endpoints {
		return 2 * visitorServices
	}
	return len(f.groups)
}

// takeMember returns a node that is in some groups, for a row to delete.
func (f *fleet) takeMember() plainNode {
	n, skip := f.others[0], 1
	if f.size.endpoints {
		skip = podsPerService // so that each is in the groups of another Service
	}
	f.others = f.others[skip:]
	return n
}

func launch(b *bed.Bed, prefix string, n int) []plainNode {
	nodes := make([]plainNode, n)
	for i := range nodes {
		nodes[i] = plainNode{fmt.Sprint(prefix, "-", i), b.VPC.AddNode(i)}
	}
	return nodes
}

func register(b *bed.Bed, nodes ...plainNode) {
	var creates errgroup.Group
	creates.SetLimit(8)
	for _, n := range nodes {
		creates.Go(func() error {
			_, err := b.Kube.CoreV1().Nodes().Create(b.T.Context(), n.object(), metav1.CreateOptions{})
			return err
		})
	}
	b.Must(creates.Wait())
}

// object is as large as a working node's: about 12 kB, most of it the kubelet's list of 50 images.
func (n plainNode) object() *corev1.Node {
	node := bed.NodeObject(n.name)
	bed.InitializedAs(n.Instance)(node)
	for i := range 15 {
		node.Labels[fmt.Sprint("nodes.example.com/label-", i)] = fmt.Sprint("value-", i)
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, fmt.Sprint("nodes.example.com/annotation-", i/2), n.ID)
	}
	for _, pressure := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
			Type: pressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNo" + string(pressure), LastHeartbeatTime: metav1.Now(),
		})
	}
	for i := range 50 {
		image := fmt.Sprint("registry.example.com/platform/application-", i)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names: []string{image + "@sha256:" + strings.Repeat("0123456789abcdef", 4), image + ":v1.23.4"}, SizeBytes: 1 << 27,
		})
	}
	return node
}
