package scenario

import (
	"fmt"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

func nlbAnnotations(addressType string) bed.Annotations {
	return bed.Annotations{keys.AWSPrefix + "scheme": "internet-facing", keys.AWSPrefix + "ip-address-type": addressType}
}

// nlbResources counts what the agent has in AWS: load balancers, listeners, target groups, security groups and node rules.
func nlbResources(b *bed.Bed) (counts [5]int) {
	for _, lb := range b.AWS.LoadBalancers() {
		counts[0]++
		counts[1] += len(lb.Listeners)
	}
	counts[2] = len(b.AWS.TargetGroups())
	for _, g := range b.AWS.SecurityGroups() {
		if g.Tags[keys.ClusterTag] != "" {
			counts[3]++
		}
	}
	for _, r := range b.AWS.SecurityGroup(b.VPC.NodeGroup).Ingress() {
		if r.Tags[keys.ClusterTag] != "" {
			counts[4]++
		}
	}
	return counts
}

func TestNLBBringsIPv6ClientsToAnIPv4Backend(t *testing.T) {
	t.Parallel()
	b := bed.New(t, quickResync())
	node := b.Launch("a", bed.In(b.IPv4Subnet))
	node.Register()
	node.StartAgent()
	b.CreateService(bed.Service("web", nlbAnnotations("dualstack"), bed.Provisioned, bed.IPv4Only))
	b.RunPods("web", node)
	client := bed.Address{Family: bed.IPv6, Host: b.AwaitHostname("web"), Port: 80}

	if answer := b.AwaitAnswer(client); !answer.Local.Is4() || !answer.Peer.Is4() || answer.Client.IsValid() {
		t.Errorf("got %+v, want an IPv4 connection with no header", answer)
	}
	b.AwaitCondition("web", keys.LoadBalancerReady, metav1.ConditionTrue, "`node-agent status` has notes")

	b.Annotate("web", keys.AWSPrefix+"proxy-protocol", "*")
	b.Eventually("the backend reads the client's address from the header", func() error {
		return bed.Equal(b.AwaitAnswer(client).Client.String(), awssim.Client(bed.IPv6).String())
	})
}

func TestNLBChangesFailNoConnection(t *testing.T) {
	t.Parallel()
	options := quickResync()
	options.AWS.Timing.Registration = 2 * time.Second
	b := bed.New(t, options)
	nodes := []*bed.Node{b.AddNode("a"), b.AddPlainNode("b")}
	annotations := nlbAnnotations("ipv4")
	annotations[keys.AWSPrefix+"target-group-attributes"] = "deregistration_delay.timeout_seconds=1"
	b.CreateService(bed.Service("web", annotations, bed.Provisioned, bed.IPv4Only))
	b.RunPods("web", nodes...)
	host := b.AwaitHostname("web")
	address := bed.Address{Family: bed.IPv4, Host: host, Port: 80}
	b.AwaitAnswer(address)
	client := b.StartClient(address)

	b.UpdateService("web", bed.WithHTTPS)
	b.AwaitAnswer(bed.Address{Family: bed.IPv4, Host: host, Port: 443})

	b.Annotate("web", keys.TargetType, "node-ip")
	b.Eventually("only groups of addresses are left", func() error {
		for _, g := range b.AWS.TargetGroups() {
			if g.TargetType != "ip" {
				return fmt.Errorf("%s is still there", g.Name)
			}
		}
		return nil
	})

	b.Annotate("web", keys.AWSPrefix+"ip-address-type", "dualstack")
	b.AwaitAnswer(bed.Address{Family: bed.IPv6, Host: host, Port: 80})
	t.Log("connections:", client.MustNotHaveFailed())
	b.Must(bed.Equal(b.AwaitHostname("web"), host))
}

func TestNLBSurvivesAKillBeforeTheReplyToItsCreate(t *testing.T) {
	t.Parallel()
	options := quickResync()
	options.AWS.Timing.Release = time.Second
	b := bed.New(t, options)
	node := b.AddNode("a")
	leader := b.AwaitLeader()
	created, killed := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() {
		close(created)
		<-killed
	})
	b.AWS.After(func(c awssim.Call) {
		if c.Action == "CreateLoadBalancer" && c.Code == "" {
			hold()
		}
	})
	b.CreateService(bed.Service("web", nlbAnnotations("dualstack"), bed.Provisioned))
	b.RunPods("web", node)
	select {
	case <-created:
	case <-time.After(time.Minute):
		t.Error("no load balancer was created")
	}
	leader.Kill()
	close(killed)

	node.StartAgent()
	b.AwaitAnswer(bed.Address{Family: bed.IPv6, Host: b.AwaitHostname("web"), Port: 80})
	b.Must(bed.Equal(nlbResources(b), [5]int{1, 1, 1, 2, 1}))
	b.DeleteService("web")
	b.Must(bed.Equal(nlbResources(b), [5]int{}))
}
