package node

import (
	"encoding/json"
	"net"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudapi "k8s.io/cloud-provider/api"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/pkg/imds"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

const provided = cloudapi.AnnotationAlphaProvidedIPAddr

func exampleFacts() Facts {
	eni := imds.ENI{
		ID: "eni-1", MAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}, Primary: true,
		IPv4s: []netip.Addr{netip.MustParseAddr("10.0.1.4"), netip.MustParseAddr("10.0.1.8")},
		IPv6s: []netip.Addr{netip.MustParseAddr("2001:db8::4")},
	}
	link := nodeip.Link{MAC: eni.MAC, Addresses: []nodeip.Address{{IP: eni.IPv4s[0]}, {IP: eni.IPv4s[1]}, {IP: eni.IPv6s[0]}}}
	return NewFacts(imds.Instance{
		Identity:   imds.Identity{InstanceID: "i-1", Zone: "eu-west-1a"},
		PublicIPv4: netip.MustParseAddr("203.0.113.7"), PublicHostname: "public.example",
		ENIs: []imds.ENI{eni},
	}, []nodeip.Link{link})
}

func nodeWith(tainted bool, annotations map[string]string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", Annotations: annotations}}
	if tainted {
		node.Spec.Taints = []corev1.Taint{{Key: cloudapi.TaintExternalCloudProvider}}
	}
	return node
}

func TestWhatDecidesThePair(t *testing.T) {
	for _, tc := range []struct {
		name        string
		annotations map[string]string
		internalIP  string
		want        string
	}{
		{"the flag", nil, "", "10.0.1.4,2001:db8::4"},
		{"the address in use", nil, "10.0.1.8", "10.0.1.8,2001:db8::4"},
		{"the published pair", map[string]string{keys.NodeIPs: "10.0.1.8"}, "10.0.1.4", "10.0.1.8,2001:db8::4"},
		{"not a damaged one", map[string]string{keys.NodeIPs: "?"}, "", "10.0.1.4,2001:db8::4"},
		{"the kubelet above all", map[string]string{keys.NodeIPs: "10.0.1.8", provided: "2001:DB8:0::4,10.0.1.4"}, "", "2001:db8::4,10.0.1.4"},
		{"also with one family", map[string]string{provided: "10.0.1.4"}, "", "10.0.1.4"},
		{"the kubelet's is read strictly", map[string]string{provided: "10.0.1.4, 2001:db8::4"}, "", ""},
		{"an empty one is no pair", map[string]string{provided: ""}, "", ""},
		{"nor a public address", map[string]string{provided: "203.0.113.7"}, "", ""},
	} {
		node := nodeWith(false, tc.annotations)
		node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: tc.internalIP}}
		if pair, err := choosePair(node, exampleFacts().View, nodeip.Policy{}); pair.String() != tc.want || (err == nil) != (pair != nil) {
			t.Errorf("%s: got %s, %v; want %q", tc.name, pair, err, tc.want)
		}
	}
}

func TestWhichNodesAreManaged(t *testing.T) {
	for _, tc := range []struct {
		mode Mode
		node *corev1.Node
		want bool
	}{
		{Manage, nodeWith(true, nil), true},
		{Manage, nodeWith(false, nil), false},
		{Manage, nodeWith(false, map[string]string{keys.Managed: "True"}), true},
		{Manage, nodeWith(true, map[string]string{keys.Managed: " False\n"}), false},
		{Manage, nodeWith(false, map[string]string{keys.Managed: "no"}), false},
		{Observe, nodeWith(true, map[string]string{keys.Managed: "true"}), false},
	} {
		if got := tc.mode.manages(tc.node); got != tc.want {
			t.Errorf("%s, taints %v, annotations %q: got %t", tc.mode, tc.node.Spec.Taints, tc.node.Annotations, got)
		}
	}
}

func TestPlanOfAnIPv6OnlyNodeWithAnotherProviderID(t *testing.T) {
	node := nodeWith(true, nil)
	node.Spec.ProviderID = "k3s://a"
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: "a"}}
	status, object := plan(node, desiredFor(node, exampleFacts(), nodeip.Pair{netip.MustParseAddr("2001:db8::4")}, true))
	got, err := json.Marshal([]any{status, object.Spec})
	// No public IPv4 address, the kubelet's name for want of another, and an empty list that removes the last taint.
	const want = `[{"status":{"addresses":[{"type":"InternalIP","address":"2001:db8::4"},{"type":"Hostname","address":"a"}]}},{"taints":[]}]`
	if err != nil || string(got) != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func TestWarningGivesTheCCMsLinesOnlyWhereItNeedsThem(t *testing.T) {
	for pair, want := range map[string]string{
		"10.0.1.4,2001:db8::4": "\n[Global]\nNodeIPFamilies=ipv4\nNodeIPFamilies=ipv6\nIf no",
		"2001:db8::4":          "\n[Global]\nNodeIPFamilies=ipv6\nIf no",
		"10.0.1.4":             "annotates it. If no",
	} {
		if got := stillUninitialized(nodeWith(true, map[string]string{provided: pair})).Message; !strings.Contains(got, want) {
			t.Errorf("%s: %q lacks %q", pair, got, want)
		}
	}
}
