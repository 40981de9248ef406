package scenario

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// An internal NLB with preservation turned on in its target group, and not on the
// accelerator's endpoint, is what sends other controllers into a loop of creates and deletes.
func TestAcceleratorInFrontOfAnInternalNLB(t *testing.T) {
	t.Parallel()
	options := quickResync()
	options.Flags = append(options.Flags, "--global-accelerator")
	options.AWS.Timing.Deployment = time.Second
	b := bed.New(t, options)
	node := b.AddNode("a")
	b.CreateService(bed.Service("web", bed.Annotations{
		keys.AWSPrefix + "scheme":                  "internal",
		keys.AWSPrefix + "target-group-attributes": "preserve_client_ip.enabled=true",
		keys.Accelerator:                           "true",
	}, bed.Provisioned))
	b.RunPods("web", node)

	b.AwaitCondition("web", keys.AcceleratorReady, metav1.ConditionTrue, "client IP preservation on", "to the internet")
	made := b.AWS.Accelerators()[0]
	b.Eventually("the accelerator's name is published", func() error { return bed.Equal(b.AwaitHostname("web"), made.DNSName) })
	b.Must(bed.Contains(b.GetService("web").Annotations[keys.AcceleratorAddresses], made.Addresses[0].String(), made.Addresses[3].String()))
	for _, address := range bed.BothFamilies(made.DNSName, 80) {
		b.AwaitAnswer(address)
	}
	writes := func() map[string]int { return b.AWS.Calls().To(awssim.Accelerator).Writes().Counts() }
	b.Consistently(2*resync, "one create and no delete", func() error {
		return bed.Equal(writes(), map[string]int{"CreateAccelerator": 1, "CreateListener": 1, "CreateEndpointGroup": 1})
	})

	b.DeleteService("web")
	b.Must(bed.None(b.AWS.Accelerators()))
	b.Must(bed.None(b.AWS.LoadBalancers()))
}
