//go:build conformance

package conformance

import (
	"net/http"
	"net/netip"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	corev1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/pkg/imds"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// The instance that the mock describes by default.
const (
	mockID   = "i-1234567890abcdef0"
	mockMAC  = "0e:49:61:0f:c3:11"
	mockIPv4 = "172.16.34.43"
	mockIPv6 = "2001:db8:8:4::2"
)

// launchMocked boots a machine that has the mock's addresses, and the mock for its IMDS.
func launchMocked(t *testing.T, flags ...string) (*bed.Bed, *bed.Node, http.Handler) {
	t.Helper()
	b := bed.New(t, bed.Options{AWS: awssim.Options{Region: "us-east-1"}})
	mock := startServer(t, b, "ec2-metadata-mock", append(flags, "--imdsv2", "--hostname=127.0.0.1", "--port")...)
	node := b.Launch("mocked", func(i *awssim.Instance) {
		eni := &i.ENIs[0]
		i.ID, eni.MAC = mockID, mockMAC
		eni.IPv4, eni.IPv6 = []netip.Addr{netip.MustParseAddr(mockIPv4)}, []netip.Addr{netip.MustParseAddr(mockIPv6)}
	})
	node.ServeIMDS(mock)
	return b, node, mock
}

func TestMetadataMockGivesThePairAndTheNode(t *testing.T) {
	b, node, _ := launchMocked(t, "--mock-delay-sec=3600", "--rebalance-delay-sec=3600", "--asg-termination-delay-sec=3600")
	b.Must(bed.Equal(node.Run("resolve"), bed.Result{Stdout: mockIPv4 + "," + mockIPv6 + "\n"}))
	b.Must(bed.Equal(node.Run("resolve", "--node-ip=IPv6,IPv4", "--interface=subnet-0ac62554").Stdout, mockIPv6+","+mockIPv4+"\n"))

	node.Register()
	node.StartAgent("--roles=node", "--source-dest-check=unchanged")
	got := b.AwaitInitialized(node.Name)
	b.Must(bed.Equal(got.Spec.ProviderID, "aws:///us-east-1a/"+mockID))
	b.Must(bed.Equal(got.Labels[corev1.LabelInstanceTypeStable], "m4.xlarge"))
	b.Must(bed.Equal(got.Labels[corev1.LabelTopologyRegion], "us-east-1"))
	b.Must(bed.Equal(got.Status.Addresses[:3], []corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: mockIPv4},
		{Type: corev1.NodeInternalIP, Address: mockIPv6},
		{Type: corev1.NodeExternalIP, Address: "192.0.2.54"},
	}))
	b.Must(bed.Equal(got.Annotations[keys.Draining], ""))
}

func TestMetadataMockGivesNotice(t *testing.T) {
	b, node, mock := launchMocked(t)
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", awssim.Endpoint)
	client := imds.New(aws.Config{}, imds.WithTransport(awssim.HTTPClient(mock).Transport))
	spot, rebalance := ok(client.SpotInterruption(t.Context())), ok(client.Rebalance(t.Context()))
	if spot == nil || spot.Action != "terminate" || spot.Time.IsZero() || rebalance == nil || rebalance.NoticeTime.IsZero() {
		t.Errorf("got the notices %+v and %+v", spot, rebalance)
	}
	b.Must(bed.Equal(ok(client.TargetLifecycleState(t.Context())), "Terminated"))

	node.Register()
	node.StartAgent("--roles=node", "--source-dest-check=unchanged")
	b.Eventually("the Node is draining", func() error { return bed.Equal(b.GetNode(node.Name).Annotations[keys.Draining] != "", true) })
}
