package inspect

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	v1 "k8s.io/api/core/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/hook"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

func (s *Status) addNode(node *v1.Node, state lbsync.NodeState, instance *ec2types.Instance, waits []hook.Wait) {
	status := NodeStatus{Name: node.Name, Instance: cmp.Or(append([]string{state.Instance}, lbsync.ClaimedInstances(node)...)...)}
	if pair := node.Annotations[keys.NodeIPs]; pair != "" {
		status.NodeIPs, status.Mode = strings.Split(pair, ","), "observe"
		if node.Annotations[keys.Managed] == "true" {
			status.Mode = "manage"
		}
	}
	if instance != nil {
		status.SourceDestCheck = sourceDestCheck(instance, status.NodeIPs)
	}
	if state.Name != "" {
		status.Member, status.Reason = new(state.Out == ""), withDetail(string(state.Out), state.Detail)
	}
	switch state.Out {
	case lbsync.NoInstance, lbsync.Unconfirmed, lbsync.Terminated:
		s.problem("Node "+node.Name, "it gets no traffic: %s", status.Reason)
	case lbsync.Draining:
		status.Reason = withDetail(status.Reason, node.Annotations[keys.Draining])
	default: // The other reasons are intended or temporary, so they are no problem.
	}
	if i := slices.IndexFunc(waits, func(w hook.Wait) bool { return w.Node == node.Name }); i >= 0 {
		status.Hook, status.Reason = &waits[i], status.Reason+"; "+waits[i].String()
	}
	if slices.ContainsFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.Key == cloudproviderapi.TaintExternalCloudProvider }) {
		s.problem("Node "+node.Name, "it is not initialized, so it runs no ordinary pod; `kubectl describe node %s` shows the agent's Events", node.Name)
	}
	s.Nodes = append(s.Nodes, status)
}

// sourceDestCheck returns the setting of the ENIs that have the node IPs, or of the primary ENI if those are not known.
func sourceDestCheck(instance *ec2types.Instance, nodeIPs []string) (state string) {
	for _, eni := range instance.NetworkInterfaces {
		relevant := len(nodeIPs) == 0 && eni.Attachment != nil && aws.ToInt32(eni.Attachment.DeviceIndex) == 0
		for _, a := range eni.PrivateIpAddresses {
			relevant = relevant || slices.Contains(nodeIPs, aws.ToString(a.PrivateIpAddress))
		}
		for _, a := range eni.Ipv6Addresses {
			addr, _ := netip.ParseAddr(aws.ToString(a.Ipv6Address)) // An invalid address matches no node IP.
			relevant = relevant || slices.Contains(nodeIPs, addr.String())
		}
		if !relevant {
			continue
		}
		this := "disabled"
		if aws.ToBool(eni.SourceDestCheck) {
			this = "enabled"
		}
		if state != "" && state != this {
			return "mixed"
		}
		state = this
	}
	return state
}
