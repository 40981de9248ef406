package scenario

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/bed"
)

func TestAServiceIsRenamedUnderRealConnections(t *testing.T) {
	t.Parallel()
	options := quickResync()
	options.AWS.Timing.Registration = 2 * time.Second
	b := bed.New(t, options)
	a := b.AddNode("a")
	b.CreateService(bed.Service("old", nlbAnnotations("dualstack"), bed.Provisioned))
	b.RunPods("old", a)
	hostname := b.AwaitHostname("old")
	addresses := bed.BothFamilies(hostname, 80)
	for _, address := range addresses {
		b.AwaitAnswer(address)
	}
	client := b.StartClient(addresses...)

	b.Annotate("old", keys.SharedLoadBalancer, "edge")
	b.CreateService(bed.Service("new", bed.Annotations{keys.SharedLoadBalancer: "edge"}, bed.Provisioned))
	b.RunPods("new", a)
	b.AwaitCondition("new", keys.LoadBalancerReady, metav1.ConditionFalse, "held by Service default/old")
	operate(b, 0, "status", "SHARED NLB", "default/edge", "PortTaken")
	operate(b, 0, "plan", "blocked by that of Service default/old")

	b.Annotate("old", keys.HandOverPorts, "80=new")
	operate(b, 0, "wait new", hostname)
	b.Must(bed.Equal(b.AWS.TargetGroup(b.AWS.LoadBalancers()[0].Listeners[0].TargetGroup).Tags[keys.ServiceTag], "default/new"))
	operate(b, 0, "status", "80 to default/new", "have drained")

	b.DeleteService("old")
	client.MustNotHaveFailed()
	operate(b, 0, "status new", "clients can be served", hostname)
	b.Must(bed.Equal(len(b.AWS.LoadBalancers()), 1))
}
