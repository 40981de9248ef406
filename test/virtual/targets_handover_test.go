package virtual_test

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// relay is the Service "web", served by the node "old" through a bound group,
// in an AWS where a new target takes 45 s to get traffic. Its tests hand the
// traffic over to something else, and no client may fail meanwhile.
type relay struct {
	*virtual.Cluster
	group awssim.TargetGroup
}

func runRelay(t *testing.T, annotations map[string]string, test func(relay), changes ...func(*v1.Service)) {
	t.Helper()
	virtual.Run(t, awssim.Options{Timing: awssim.RealisticTiming()}, func(c *virtual.Cluster) {
		r := relay{c, c.VPC.AddBindableGroup(virtual.Namespace, awssim.TargetGroup{Name: "web"})}
		c.VPC.AddTerraformNLB("web", awssim.Listener{Port: 80, TargetGroup: r.group.ARN})
		c.AddNode("old", inPool("blue"))
		c.AddService("web", annotations, changes...)
		c.Annotate("web", keys.TargetGroups, "web")
		c.SetPods("web", "old")
		c.Start()
		c.Sleep(10 * time.Minute)
		r.servesFor(time.Second)
		test(r)
	})
}

func inPool(name string) func(*v1.Node) { return func(n *v1.Node) { n.Labels["pool"] = name } }

func (r relay) servesFor(d time.Duration) {
	r.T.Helper()
	for start := time.Now(); time.Since(start) < d; r.Sleep(time.Second) {
		if err := r.AWS.Reach(awssim.Flow{LoadBalancer: "web", Client: awssim.Client(awssim.IPv4), Port: 80}); err != nil {
			r.T.Fatalf("after %s: %v", time.Since(start), err)
		}
	}
}

func (r relay) wantOnlyNew() {
	const node = "new"
	r.T.Helper()
	if got := r.AWS.Targets("web"); len(got) != 1 || got[0].ID != r.Instance(node).ID {
		r.T.Errorf("targets %v, want only Node %s", got, node)
	}
}

func TestLastLeavingNodeStaysUntilItsSuccessorServes(t *testing.T) {
	t.Parallel()
	runRelay(t, nil, func(r relay) {
		r.UpdateNode("old", excluded)
		r.servesFor(time.Minute)
		r.AddNode("new")
		r.servesFor(3 * time.Minute)
		r.wantOnlyNew()
	})
}

func TestNodeThatLeavesJustAfterItsSuccessorJoinedStaysUntilThatServes(t *testing.T) {
	t.Parallel()
	runRelay(t, nil, func(r relay) {
		r.AddNode("new")
		r.servesFor(10 * time.Second)
		r.UpdateNode("old", excluded)
		r.servesFor(3 * time.Minute)
		r.wantOnlyNew()
	})
}

func TestSelectingAnotherPoolFailsNoClient(t *testing.T) {
	t.Parallel()
	const selector = keys.AWSPrefix + "target-node-labels"
	runRelay(t, map[string]string{selector: "pool=blue"}, func(r relay) {
		r.AddNode("new", inPool("green"))
		r.servesFor(time.Minute)
		r.Annotate("web", selector, "pool=green")
		r.servesFor(3 * time.Minute)
		r.wantOnlyNew()
	})
}

func TestUnderEndpointsAPodsMoveFailsNoClient(t *testing.T) {
	t.Parallel()
	for name, before := range map[string]func(*v1.Node){"rescheduled": virtual.Ready, "drained": tainted("karpenter.sh/disrupted")} {
		t.Run(name, func(t *testing.T) {
			runRelay(t, map[string]string{keys.TargetNodes: "endpoints"}, func(r relay) {
				r.AddNode("new")
				r.UpdateNode("old", before)
				r.SetPods("web", "new")
				r.servesFor(301 * time.Second)
				r.wantOnlyNew()
			})
		})
	}
}

// kubeadm gives its control plane nodes that label.
func TestPodsThatMoveToAnExcludedNodeStayReachable(t *testing.T) {
	t.Parallel()
	runRelay(t, map[string]string{keys.TargetNodes: "endpoints"}, func(r relay) {
		r.AddNode("control-plane", excluded)
		r.SetPods("web", "control-plane")
		r.servesFor(10 * time.Minute)
	})
}

func TestLocalNodeStaysUntilANewlyAdmittedOneServes(t *testing.T) {
	t.Parallel()
	runRelay(t, nil, func(r relay) {
		r.AddNode("new", excluded)
		r.SetPods("web", "old", "new")
		r.servesFor(2 * time.Minute)
		r.UpdateNode("new", func(n *v1.Node) { delete(n.Labels, v1.LabelNodeExcludeBalancers) })
		r.UpdateNode("old", excluded)
		r.servesFor(3 * time.Minute)
		r.wantOnlyNew()
	}, virtual.Local)
}

func TestLeavingNodeStaysWhileTheOnlyMemberIsStopped(t *testing.T) {
	t.Parallel()
	runRelay(t, nil, func(r relay) {
		stopped := r.AddNode("stopped")
		r.servesFor(2 * time.Minute)
		r.AWS.UpdateInstance(stopped.ID, func(i *awssim.Instance) { i.State = "stopped" })
		r.UpdateNode("stopped", virtual.NotReady)
		r.servesFor(10 * time.Minute)
		r.UpdateNode("old", excluded)
		r.servesFor(3 * time.Minute)
	})
}

// Kubernetes hands a freed node port to any namespace's next Service, which would then get the group's clients.
func TestGroupLetsGoOfANodePortThatWentToAnotherService(t *testing.T) {
	t.Parallel()
	runRelay(t, nil, func(r relay) {
		port := r.Service("web").Spec.Ports[0].NodePort
		r.UpdateService("web", func(s *v1.Service) { s.Spec.Type = v1.ServiceTypeClusterIP })
		r.AddService("private", nil, func(s *v1.Service) { s.Spec.Ports[0].NodePort = port })
		r.Sleep(10 * time.Minute)
		if got := r.AWS.Targets("web"); len(got) > 0 {
			t.Errorf("the group leads to %v, where another Service listens", got)
		}
	})
}

func TestOneDeniedActionCostsNoLease(t *testing.T) {
	t.Parallel()
	virtual.Run(t, awssim.Options{}, func(c *virtual.Cluster) {
		c.AddNode("a")
		c.AWS.Inject(awssim.Fault{Action: "DescribeTargetGroups", Fail: awssim.Denied})
		c.AddService("web", map[string]string{keys.TargetGroups: "web"})
		c.Start()
		c.AwaitCondition(time.Minute, "web", keys.TargetsSynced, metav1.ConditionFalse, "AccessDenied")
		c.Sleep(20 * time.Minute)
		if leading, err := c.Leading(); !leading {
			t.Errorf("the leader gave up, though every other action works: %v", err)
		}
	})
}
