package serving

import (
	"testing"

	"github.com/dualstack-agent/node-agent/internal/leader/diagnosis"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

func TestAGroupThatARuleUsesIsNotSaidToLackAListener(t *testing.T) {
	route := diagnosis.Route{LoadBalancer: diagnosis.LoadBalancer{ARN: "arn"}, Listeners: []diagnosis.Listener{}, Port: lbsync.Port{Number: 80}}
	if got, want := describeListeners(route), "listener rule for port 80"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
