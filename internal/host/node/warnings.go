package node

import (
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudapi "k8s.io/cloud-provider/api"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/pkg/imds"
	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// unreadable leaves out the SDK's text, which differs each time and would cause a new Event.
func unreadable(err error) report.Warning {
	if errors.Is(err, imds.ErrUnavailable) {
		return report.Warn("MetadataUnavailable", "Instance metadata is unavailable, so the Node stays as it is; %s", MetadataCauses)
	}
	return report.Warn("HostUnreadable", "The Node stays as it is: %v", err)
}

func isPending(err error) bool {
	unavailable, ok := errors.AsType[*nodeip.UnavailableError](err)
	return ok && unavailable.Pending
}

func noPair(node *corev1.Node, err error) report.Warning {
	effect, fix := "The Node's addresses stay as they are", "assign the address to the instance, or change the agent's --node-ip"
	if uninitialized(node) {
		effect = "The Node stays uninitialized"
	}
	if _, provided := node.Annotations[cloudapi.AnnotationAlphaProvidedIPAddr]; provided {
		fix = "restart the kubelet with addresses that the instance has (see node-agent install)"
	}
	if isPending(err) {
		fix = "check the host's DHCP client, or take the address off the ENI"
	}
	return report.Warn("NodeIPUnavailable", "%s: %v. To fix it, %s", effect, err, fix)
}

// stillUninitialized is for a Node that the agent leaves to a cloud controller manager.
func stillUninitialized(node *corev1.Node) report.Warning {
	const opening = "The Node has been uninitialized for a minute, and the agent only annotates it. "
	const alone = "If no cloud controller manager runs, use --node-addresses=manage, without the annotation " + keys.Managed + "=false."
	pair, _ := ParseKubeletPair(node.Annotations[cloudapi.AnnotationAlphaProvidedIPAddr])
	families := pair.Spec().Families()
	if !slices.Contains(families, nodeip.IPv6) {
		return report.Warn("NodeUninitialized", "%s%s", opening, alone)
	}
	lines := []string{"[Global]"}
	for _, family := range families {
		lines = append(lines, "NodeIPFamilies="+strings.ToLower(string(family)))
	}
	return report.Warn("NodeUninitialized", "%sThe AWS cloud controller manager rejects the kubelet's --node-ip %s unless its cloud config has these lines:\n%s\n%s",
		opening, pair, strings.Join(lines, "\n"), alone)
}

func noPodCIDRs() report.Warning {
	return report.Warn("NoPodCIDRs", "The Node stays uninitialized until the leader gives it spec.podCIDRs. "+
		"See that an agent leads and has --pod-cidrs too; `node-agent status` gives the cause")
}

// configurationWarnings returns the settings that keep a Node from working as the user expects.
func configurationWarnings(node *corev1.Node, facts Facts, pair nodeip.Pair, mode Mode) []report.Warning {
	var warnings []report.Warning
	if cause := facts.OffPrimary(pair); cause != "" {
		warnings = append(warnings, report.Warn("NodeIPNotPrimary", "Load balancers may not reach this node: %s. To fix it, %s", cause, OffPrimaryFix))
	}
	if provider, _, _ := strings.Cut(node.Spec.ProviderID, "://"); mode == Manage && (provider == "k3s" || provider == "rke2") {
		warnings = append(warnings, report.Warn("ForeignProviderID", "The providerID is %.100q, so %s's own cloud controller initialized this Node, and keeps its addresses while it runs. "+
			"Set disable-cloud-controller: true on every server; a providerID cannot be changed, so then delete the Node and restart %[2]s on it. "+
			"To keep that controller, use --node-addresses=observe", node.Spec.ProviderID, provider))
	}
	return warnings
}

func addressesContested(node *corev1.Node) report.Warning {
	writer := "Something else"
	ownsAddresses := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != keys.Component && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.String(), `"f:addresses"`)
	}
	if i := slices.IndexFunc(node.ManagedFields, ownsAddresses); i >= 0 {
		writer += " (probably " + node.ManagedFields[i].Manager + ")"
	}
	return report.Warn("AddressesContested", "%s rewrote status.addresses. Each change restarts kube-proxy or leaves it out of date, so the agent leaves them alone until it is restarted. "+
		"Stop the cloud controller manager's node controller and run the kubelet with --cloud-provider=external, or use --node-addresses=observe", writer)
}

// onlyAnnotating says why the agent is not the Node's cloud provider.
func onlyAnnotating(mode Mode) string {
	if mode == Observe {
		return "The agent only annotates this Node (--node-addresses=observe); its addresses belong to the kubelet or a cloud controller manager"
	}
	return "The agent only annotates this Node, whose addresses belong to the kubelet or a cloud controller manager; " +
		"it manages one that is annotated " + keys.Managed + "=true, or is uninitialized and has no such annotation"
}
