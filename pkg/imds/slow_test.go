package imds_test

import (
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/dualstack-agent/node-agent/pkg/imds"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestSlowRepliesAreWaitedForHoweverManyAreNeeded(t *testing.T) {
	for _, latency := range []time.Duration{1200 * time.Millisecond, 3900 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			sim, launched := launch(15, func(i *awssim.Instance) { i.IMDSLatency = latency })
			if got, err := clientOf(sim.IMDS(launched.ID)).Instance(t.Context()); err != nil || len(got.ENIs) != 15 {
				t.Errorf("at %s a reply: got %d ENIs, %v", latency, len(got.ENIs), err)
			}
			sim.InterruptSpot(launched.ID, "stop")
			if notice, err := clientOf(sim.IMDS(launched.ID)).SpotInterruption(t.Context()); notice == nil {
				t.Errorf("at %s a reply: the notice was missed: %v", latency, err)
			}
		})
	}
}

// The other tests replace the transport, which could have a timeout of its own.
func TestOwnTransportWaitsForASlowReply(t *testing.T) {
	sim, launched := launch(1, func(i *awssim.Instance) { i.IMDSLatency = 1200 * time.Millisecond })
	sim.InterruptSpot(launched.ID, "stop")
	server := httptest.NewServer(sim.IMDS(launched.ID))
	defer server.Close()
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.URL)
	if notice, err := imds.New(aws.Config{}).SpotInterruption(t.Context()); notice == nil {
		t.Errorf("the notice was missed: %v", err)
	}
}
