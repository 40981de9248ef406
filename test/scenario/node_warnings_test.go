package scenario

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

func TestNodeThatAnEmbeddedCloudControllerInitializedIsReported(t *testing.T) {
	b := nodeBed(t, "--source-dest-check=unchanged")
	for _, name := range []string{"k3s", "rke2"} {
		n := b.Launch(name)
		n.Register(bed.InitializedAs(n.Instance), func(node *corev1.Node) { node.Spec.ProviderID = name + "://" + name })
		n.StartAgent()
		b.AwaitWarning(name, name+"://"+name, "disable-cloud-controller: true")
	}
}

func TestNodeWhosePairIsOffThePrimaryAddressIsReported(t *testing.T) {
	b := nodeBed(t, "--source-dest-check=unchanged")
	n := b.Launch("a")
	second := n.Attach(awssim.ENI{Subnet: b.VPC.Public[0].ID})
	n.Register(bed.Provided(pairOf(second.IPv4[0], n.IPv6())))
	n.StartAgent()
	b.AwaitWarning("a", second.IPv4[0].String(), n.IPv4().String(), "nftables", "nodePortAddresses")
	b.AwaitInitialized("a")
}
