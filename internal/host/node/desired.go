package node

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	cloudapi "k8s.io/cloud-provider/api"
	nodeutil "k8s.io/component-helpers/node/util"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// Mode says how much of its Node the agent writes.
type Mode string

// The modes.
const (
	// Observe writes only annotations.
	Observe Mode = "observe"
	// Manage also makes the agent the cloud provider of a Node that asks for one.
	Manage Mode = "manage"
)

// zoneIDLabel is the label in which the AWS cloud controller manager publishes the zone's ID.
const zoneIDLabel = "topology.k8s.aws/zone-id"

// desired is what the agent wants on its Node. A zero field asks for nothing.
type desired struct {
	annotations map[string]string
	labels      map[string]string
	addresses   []corev1.NodeAddress
	providerID  string
	// removeTaint asks to remove the uninitialized taint, which lets pods be scheduled.
	// https://kubernetes.io/docs/tasks/administer-cluster/running-cloud-controller/
	removeTaint bool
}

func isUninitialized(taint corev1.Taint) bool {
	return taint.Key == cloudapi.TaintExternalCloudProvider
}

func uninitialized(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, isUninitialized)
}

// manages reports whether the agent is node's cloud provider. A new Node asks for one with the
// uninitialized taint; once the agent has removed that, its annotation says the same. Any value of
// the annotation other than true keeps the agent from managing the Node.
func (m Mode) manages(node *corev1.Node) bool {
	if m != Manage {
		return false
	}
	if value, annotated := node.Annotations[keys.Managed]; annotated {
		value = strings.Trim(value, " \t\r\n\"'")
		return value == "" || strings.EqualFold(value, "true")
	}
	return uninitialized(node)
}

// choosePair returns the kubelet's pair if it provided one, and else the policy's.
func choosePair(node *corev1.Node, view nodeip.View, policy nodeip.Policy) (nodeip.Pair, error) {
	value, provided := node.Annotations[cloudapi.AnnotationAlphaProvidedIPAddr]
	if !provided {
		return policy.Choose(view, publishedPair(node))
	}
	pair, err := ParseKubeletPair(value)
	if err == nil {
		pair, err = nodeip.Policy{Spec: pair.Spec()}.Choose(view, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("the kubelet's --node-ip is %.100q: %w", value, err)
	}
	return pair, nil
}

// ParseKubeletPair reads a pair as strictly as a cloud provider reads the kubelet's.
func ParseKubeletPair(value string) (nodeip.Pair, error) {
	ips, err := nodeutil.ParseNodeIPAnnotation(value)
	var pair nodeip.Pair
	for _, ip := range ips {
		addr, _ := netip.AddrFromSlice(ip)
		pair = append(pair, addr.Unmap())
	}
	return pair, err
}

// publishedPair returns the agent's earlier choice. On a Node that has none it returns the
// InternalIPs, so that installing the agent changes no address. If the two disagree on which family
// is first, the InternalIPs win, because the cluster has been using those.
func publishedPair(node *corev1.Node) nodeip.Pair {
	inUse := internalIPs(node)
	pair, err := nodeip.ParsePair(node.Annotations[keys.NodeIPs])
	switch {
	case err != nil:
		return inUse
	case len(inUse) == 0 || inUse[0].Is4() == pair[0].Is4():
		return pair
	case len(pair) == 1:
		return nodeip.Pair{inUse[0], pair[0]}
	default:
		return nodeip.Pair{pair[1], pair[0]}
	}
}

// internalIPs returns the Node's first InternalIP of each family.
func internalIPs(node *corev1.Node) nodeip.Pair {
	var pair nodeip.Pair
	for _, address := range node.Status.Addresses {
		addr, err := netip.ParseAddr(address.Address)
		sameFamily := func(other netip.Addr) bool { return other.Is4() == addr.Is4() }
		if err == nil && address.Type == corev1.NodeInternalIP && !slices.ContainsFunc(pair, sameFamily) {
			pair = append(pair, addr)
		}
	}
	return pair
}

// desiredFor returns what node should have. With no pair that is only the instance's ID, so a Node
// is never initialized without its addresses.
func desiredFor(node *corev1.Node, facts Facts, pair nodeip.Pair, managed bool) desired {
	instance := facts.Instance
	want := desired{annotations: withoutEmpty(map[string]string{keys.InstanceID: instance.InstanceID, keys.NodeIPs: pair.String()})}
	if !managed || pair == nil {
		return want
	}
	want.annotations[keys.Managed] = "true"
	want.removeTaint = uninitialized(node)
	want.labels = withoutEmpty(map[string]string{
		corev1.LabelInstanceTypeStable:      instance.InstanceType,
		corev1.LabelTopologyRegion:          instance.Region,
		corev1.LabelTopologyZone:            instance.Zone,
		zoneIDLabel:                         instance.ZoneID,
		corev1.LabelInstanceType:            instance.InstanceType,
		corev1.LabelFailureDomainBetaRegion: instance.Region,
		corev1.LabelFailureDomainBetaZone:   instance.Zone,
	})
	// A providerID cannot be changed once it is set.
	if instance.InstanceID != "" && node.Spec.ProviderID == "" {
		want.providerID = "aws:///" + instance.Zone + "/" + instance.InstanceID
	}
	want.addresses = facts.Addresses(pair)
	isHostname := func(a corev1.NodeAddress) bool { return a.Type == corev1.NodeHostName }
	if i := slices.IndexFunc(node.Status.Addresses, isHostname); i >= 0 && instance.LocalHostname == "" {
		want.addresses = append(want.addresses, node.Status.Addresses[i])
	}
	return want
}

func withoutEmpty(values map[string]string) map[string]string {
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return values
}

// plan returns the writes that give node what is wanted. Each is nil if it is
// not needed. The status goes first and the taint last, so that no pod starts
// on a Node without addresses.
func plan(node *corev1.Node, want desired) (status, object *patch) {
	if want.addresses != nil && !slices.Equal(node.Status.Addresses, want.addresses) {
		status = &patch{Status: statusPatch{Addresses: want.addresses}}
	}
	p := patch{
		Metadata: metadataPatch{Labels: differing(node.Labels, want.labels), Annotations: map[string]*string{}},
		Spec:     specPatch{ProviderID: want.providerID},
	}
	for key, value := range differing(node.Annotations, want.annotations) {
		p.Metadata.Annotations[key] = &value
	}
	if want.removeTaint {
		p.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), isUninitialized)
	}
	if len(p.Metadata.Annotations)+len(p.Metadata.Labels) > 0 || want.providerID != "" || want.removeTaint {
		object = &p
	}
	return status, object
}

func differing(have, want map[string]string) map[string]string {
	want = maps.Clone(want)
	maps.DeleteFunc(want, func(key, value string) bool { return have[key] == value })
	return want
}
