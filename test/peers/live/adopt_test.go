//go:build peers

package live

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/nodesg"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
	"github.com/dualstack-agent/node-agent/test/peers"
)

const (
	typeKey = keys.AWSPrefix + "type"
	// leaderOnly keeps the writes for the node's own ENI out of the count.
	leaderOnly = "--roles=leader"
	// peerReaction is long enough for a peer to end its pass over a Service that was edited.
	peerReaction = 3 * time.Second
)

// TestAdoptFromCCM leaves the CCM running throughout. It lets go of each Service by an annotation.
func TestAdoptFromCCM(t *testing.T) {
	const handedBack = "ccm-tls"
	c := underCCM(t)
	check := c.watch()
	c.adoptAll(func() {
		c.nodes[0].StartAgent(leaderOnly)
		c.expectToWait(handedBack, typeKey+"=external")
		for _, name := range c.services {
			c.Annotate(name, typeKey, "external")
		}
	})
	c.peer.Kill()
	c.startCCM() // A restart makes it pass over every Service.
	c.makeDualStack("ccm-plain")
	c.addPort("ccm-ranges")
	c.addPort("ccm-managed-group")
	c.Must(bed.None(c.writesOf(bed.CCMKey)))

	c.run("release", handedBack)
	c.expectPeerToAddPort(handedBack, bed.CCMKey)
	check()
	c.deleteAllBut(handedBack)
	c.deleteAllBut()
	c.Eventually("nothing is left", func() error { return bed.None(c.site.Left()) })
}

// TestAdoptFromLBC keeps the LBC as one would for Ingresses, so that it goes on acting on its bindings.
func TestAdoptFromLBC(t *testing.T) {
	const handedBack, contested, withPods = "lbc-tls", "lbc-local", "lbc-pods"
	c := underLBC(t)
	check := c.watch()
	c.adoptAll(func() {
		agent := c.nodes[0].StartAgent(leaderOnly)
		c.expectToWait(handedBack, "--peers-off=lbc")
		agent.Stop()
		c.restartLBC("--feature-gates=EnableServiceController=false")
		c.nodes[0].StartAgent(leaderOnly, "--peers-off=lbc")
		c.AwaitLeader()
	})
	c.Must(bed.Equal(len(c.bindings()), 0))
	c.Must(bed.None(c.writesOf(bed.LBCKey).Action("*egisterTargets")))

	// With no binding left, the webhook gives no gate. A pod has one if it was made just before, or from its template.
	group := c.AWS.TargetGroup(c.site.LoadBalancer(c.GetService(withPods)).Listeners[0].TargetGroup)
	c.addPod(withPods, 2, corev1.PodCondition{Type: corev1.PodConditionType(keys.LBCGatePrefix + group.Name)})
	c.awaitPodsReady(withPods)
	c.Must(bed.Equal(len(c.AWS.Targets(group.ARN)), 3))

	c.makeDualStack("lbc-plain")
	c.addPort("lbc-ranges")
	c.addPort("lbc-no-group")
	check()

	c.deleteAllBut(handedBack, contested)
	check = c.watch()
	c.run("release", handedBack)
	c.restartLBC()
	c.expectPeerToAddPort(handedBack, bed.LBCKey)
	c.AwaitCondition(contested, keys.LoadBalancerReady, metav1.ConditionFalse, "has put its finalizer back")
	c.run("release", contested)
	c.awaitIdle()
	for _, rule := range c.site.NodeRules() { // docs/adoption.md leaves this to the operator.
		if rule.Description == nodesg.AdoptedRule {
			c.AWS.Revoke(c.VPC.NodeGroup, rule.ID)
		}
	}
	check()
	c.deleteAllBut()
	c.Eventually("nothing is left", func() error { return bed.None(c.site.Left()) })
}

func (c *cluster) restartLBC(flags ...string) {
	c.peer.Kill()
	c.peer = c.StartLBC(*lbcBinary, flags...)
}

func (c *cluster) writesOf(accessKey string) awssim.Calls {
	return c.AWS.Calls().Writes().Where(func(call awssim.Call) bool { return call.AccessKey == accessKey })
}

// watch has clients connect to every Service. The result ends that, and the test too if a
// connection has failed, a stranger has got in, or a Service has another DNS name or other addresses.
func (c *cluster) watch() (check func()) {
	c.T.Helper()
	var services []*corev1.Service
	var addresses []bed.Address
	for _, name := range c.services {
		services = append(services, c.GetService(name))
		addresses = append(addresses, c.addresses(services[len(services)-1])...)
	}
	whereabouts := func() (all []string) {
		for _, name := range c.services {
			lb := c.site.LoadBalancer(c.GetService(name))
			for _, z := range lb.Zones {
				all = append(all, fmt.Sprint(name, lb.DNSName, z.IPv4, aws.ToString(z.Mapping.AllocationId)))
			}
		}
		return all
	}
	before, client, stop := whereabouts(), c.StartClient(addresses...), c.site.Watch(services...)
	return func() {
		c.T.Helper()
		c.Must(errors.Join(bed.None(stop()), bed.Equal(whereabouts(), before)))
		c.T.Logf("all of %d connections to %d Services were answered", client.MustNotHaveFailed(), len(services))
	}
}

// adoptAll follows docs/migrating.md. It has free start the agent and make the peer let go.
func (c *cluster) adoptAll(free func()) {
	c.T.Helper()
	rules := c.site.NodeRules()
	c.AWS.ResetCalls()
	c.Must(bed.Contains(c.Run("adopt").Stdout, c.services...))
	free()
	c.run("adopt", "--apply")
	for _, name := range c.services {
		for _, condition := range []string{keys.LoadBalancerReady, keys.TargetsSynced} {
			c.AwaitCondition(name, condition, metav1.ConditionTrue)
		}
	}
	c.awaitIdle()
	// An LBC withdraws its rules once their bindings have gone.
	calls := c.AWS.Calls().Where(func(call awssim.Call) bool { return call.AccessKey != bed.LBCKey })
	c.Must(bed.None(c.site.BeyondAdoption(calls, rules)))
	c.T.Logf("the writes that adopted %d Services: %v; the LBC's meanwhile: %v", len(c.services), calls.Writes().Counts(), c.writesOf(bed.LBCKey).Counts())
}

// expectToWait asks for an adoption while the peer still acts, which must lead to advice and to no write.
func (c *cluster) expectToWait(name, advice string) {
	c.T.Helper()
	c.Annotate(name, keys.Adopt, "true")
	c.Must(bed.Equal(c.AwaitCondition(name, keys.LoadBalancerReady, metav1.ConditionFalse, advice).Reason, keys.WaitingForPeer))
	c.Sleep(peerReaction)
	c.Must(bed.None(c.writesOf(c.nodes[0].Agent.AccessKey)))
	c.AWS.ResetCalls() // A peer's own pass may write.
}

func (c *cluster) makeDualStack(name string) {
	c.T.Helper()
	c.Annotate(name, keys.AWSPrefix+"ip-address-type", "dualstack")
	c.AwaitCondition(name, keys.LoadBalancerReady, metav1.ConditionTrue, "dualstack")
	c.Must(bed.Equal(c.site.LoadBalancer(c.GetService(name)).DualStack, true))
	c.awaitServing(name)
}

func (c *cluster) addPort(name string) {
	c.T.Helper()
	c.site.SyncPods(c.UpdateService(name, port(8000, corev1.ProtocolTCP)))
	c.awaitServing(name)
}

func (c *cluster) run(args ...string) {
	c.T.Helper()
	if result := c.Run(args...); result.Code != 0 {
		c.T.Fatalf("node-agent %s: %+v", args, result)
	}
}

// expectPeerToAddPort proves that a peer has taken an NLB up again, and has replaced no part of it.
func (c *cluster) expectPeerToAddPort(name, accessKey string) {
	c.T.Helper()
	before := c.writesOf(accessKey).Counts()
	c.addPort(name)
	after := c.writesOf(accessKey).Counts()
	for action, want := range map[string]int{"CreateListener": 1, "CreateTargetGroup": 1, "CreateLoadBalancer": 0, "DeleteListener": 0, "DeregisterTargets": 0} {
		if got := after[action] - before[action]; got != want {
			c.T.Fatalf("the peer has called %s %d times, want %d", action, got, want)
		}
	}
}

func (c *cluster) deleteAllBut(kept ...string) {
	c.T.Helper()
	names := slices.DeleteFunc(c.services, func(name string) bool { return slices.Contains(kept, name) })
	c.services = kept
	services := c.Kube.CoreV1().Services(peers.Namespace)
	for _, name := range names {
		c.Must(services.Delete(c.T.Context(), name, metav1.DeleteOptions{}))
	}
	c.Within(3*bed.Patience, "the Services have gone", func() error {
		list, err := services.List(c.T.Context(), metav1.ListOptions{})
		c.Must(err)
		for _, s := range list.Items {
			if slices.Contains(names, s.Name) {
				return fmt.Errorf("%s has the finalizers %v and the conditions %v", s.Name, s.Finalizers, s.Status.Conditions)
			}
		}
		return nil
	})
}
