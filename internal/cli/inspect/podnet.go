package inspect

import (
	"context"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	nodeutil "k8s.io/component-helpers/node/util"

	"github.com/dualstack-agent/node-agent/internal/cli/terminal"
	"github.com/dualstack-agent/node-agent/internal/leader/controller"
	"github.com/dualstack-agent/node-agent/internal/leader/podnet"
)

// PodNetwork previews the pod ranges and routes.
func (c *Cluster) PodNetwork(ctx context.Context) (podnet.Outcome, error) {
	aws, err := c.reachAWS()
	if err != nil {
		return podnet.Outcome{}, err
	}
	return controller.PreviewPodNetwork(ctx, c.leaderConfig(aws))
}

func printPodNetwork(page *terminal.Page, o podnet.Outcome) {
	if len(o.Problems)+len(o.Warnings)+len(o.Changes) == 0 {
		return
	}
	page.Gap()
	page.Line("Pod network")
	for _, f := range o.Problems {
		page.Line("  problem: %s", f)
	}
	for _, f := range o.Warnings {
		page.Line("  warning: %s", f)
	}
	PrintChanges(page, o.Changes)
}

// PodNetworkStatus is a Node's part in the pod network.
type PodNetworkStatus struct {
	CIDRs []string `json:"cidrs"`
	// Network is "available" or "unavailable", and the reason, as the condition NetworkUnavailable has it.
	Network string `json:"network,omitempty"`
}

// addPodNetwork expects s.Nodes to be in the order of nodes.
func (s *Status) addPodNetwork(nodes []v1.Node, o podnet.Outcome) {
	for i, node := range nodes {
		status := &PodNetworkStatus{CIDRs: append([]string{}, node.Spec.PodCIDRs...)}
		if _, c := nodeutil.GetNodeCondition(&node.Status, v1.NodeNetworkUnavailable); c != nil && c.Status == v1.ConditionTrue {
			status.Network = withDetail("unavailable", c.Reason)
		} else if c != nil {
			status.Network = "available"
		}
		s.Nodes[i].PodNetwork = status
	}
	for _, f := range slices.Concat(o.Problems, o.Warnings) {
		if f.Node == "" {
			s.problem("pod network", "%s", f.Message)
		} else {
			s.problem("Node "+f.Node, "%s", f.Message)
		}
	}
	if len(o.Changes) > 0 {
		s.problem("pod network", "the leader has yet to make %s, which `node-agent plan` lists; if that lasts, see the Nodes' Events", terminal.Count(len(o.Changes), "change"))
	}
}

func (s Status) printPodRanges(page *terminal.Page) {
	var rows [][]string
	for _, n := range s.Nodes {
		if n.PodNetwork != nil {
			rows = append(rows, []string{n.Name, strings.Join(n.PodNetwork.CIDRs, ","), n.PodNetwork.Network})
		}
	}
	page.Table([]string{"NODE", "POD RANGES", "NETWORK"}, rows)
}
