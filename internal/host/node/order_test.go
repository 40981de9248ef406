package node

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

func TestAutoKeepsTheOrderThatTheNodeHas(t *testing.T) {
	const v4, v6 = "10.0.1.4", "2001:db8::4"
	for _, tc := range []struct {
		name, nodeIP, published string
		internalIPs             []string
		want                    string
	}{
		{"a new Node", "auto", "", nil, v4 + "," + v6},
		{"an IPv6-first Node", "auto", "", []string{v6, v4}, v6 + "," + v4},
		{"an IPv6-only Node that gains a family", "auto", "", []string{v6}, v6 + "," + v4},
		{"the published order", "auto", v6 + "," + v4, nil, v6 + "," + v4},
		{"not an order that was only observed", "auto", "10.0.1.8," + v6, []string{v6, v4}, v6 + ",10.0.1.8"},
		{"an address that has gone", "auto", "", []string{"2001:db8::99", v4}, v6 + "," + v4},
		{"IPv4 first on request", "0.0.0.0", "", []string{v6, v4}, v4 + "," + v6},
		{"IPv6 first on request", "::", "", []string{v4, v6}, v6 + "," + v4},
		{"named families", "IPv4,IPv6", "", []string{v6, v4}, v4 + "," + v6},
	} {
		node := nodeWith(false, map[string]string{keys.NodeIPs: tc.published})
		for _, ip := range tc.internalIPs {
			node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: ip})
		}
		spec, err := nodeip.ParseSpec(tc.nodeIP)
		if err != nil {
			t.Fatal(err)
		}
		if pair, err := choosePair(node, exampleFacts().View, nodeip.Policy{Spec: spec}); pair.String() != tc.want || !spec.Admits(pair) {
			t.Errorf("%s: got %s, %v; want %s", tc.name, pair, err, tc.want)
		}
	}
}
