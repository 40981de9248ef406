package lifecycle

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

func TestDecide(t *testing.T) {
	const a, b = "i-0000000000000000a", "i-0000000000000000b"
	const providerA = "aws:///us-east-1a/" + a
	type states = map[string]state
	for _, tc := range []struct {
		name                              string
		providerID, annotation, confirmed string
		states                            states
		missing                           time.Duration
		want                              action
	}{
		{"running", providerA, a, a, states{a: alive}, 0, keep},
		{"no answer", providerA, a, a, states{}, time.Hour, keep},
		{"stopped", providerA, a, a, states{a: stopped}, 0, taint},
		{"terminated", providerA, a, a, states{a: terminated}, 0, remove},
		{"terminated before it was confirmed", providerA, a, "", states{a: terminated}, 0, remove},
		{"named by providerID alone", providerA, "", "", states{a: terminated}, 0, remove},
		{"named by annotation alone", "k3s://worker", a, "", states{a: terminated}, 0, remove},
		{"named by nothing", "kind://docker/" + a, "junk", "", states{a: terminated}, time.Hour, keep},
		{"not found for a moment", providerA, a, a, states{a: notFound}, notFoundTimeout - time.Second, keep},
		{"not found for long", providerA, a, a, states{a: notFound}, notFoundTimeout, remove},
		{"never found", providerA, a, "", states{a: notFound}, 24 * time.Hour, keep},
		{"taken over by a running instance", providerA, b, a, states{a: terminated, b: alive}, 0, keep},
		{"taken over by an instance not yet visible", providerA, b, a, states{a: terminated, b: notFound}, time.Hour, keep},
		{"taken over, and stopped", providerA, b, b, states{a: notFound, b: stopped}, 0, taint},
		{"taken over, and terminated", providerA, b, b, states{a: notFound, b: terminated}, 0, remove},
		{"annotation names another's dead instance", providerA, b, a, states{a: alive, b: terminated}, 0, keep},
		{"one of two instances unanswered", providerA, b, a, states{b: terminated}, 0, keep},
	} {
		t.Run(tc.name, func(t *testing.T) {
			node := &v1.Node{
				ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{keys.InstanceID: tc.annotation}},
				Spec:       v1.NodeSpec{ProviderID: tc.providerID},
			}
			if got := decide(instancesOf(node, tc.confirmed), tc.states, tc.missing); got.action != tc.want {
				t.Errorf("decision = %+v, want action %d", got, tc.want)
			}
		})
	}
}
