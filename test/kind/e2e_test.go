//go:build e2e

package kind

import (
	"testing"
	"time"
)

// TestCluster follows one cluster through its life. Each step builds on those before it.
func TestCluster(t *testing.T) {
	start := time.Now()
	c := newCluster(t)
	t.Logf("made the cluster in %s", time.Since(start).Round(time.Second))

	for _, step := range []struct {
		name string
		run  func(*cluster)
	}{
		{"install keeps the kubelet's arguments", installKeepsKubeletArguments},
		{"the kubelet waits for a late IPv6 address", kubeletWaitsForLateIPv6},
		{"an IPv6-only host registers", ipv6OnlyHostRegisters},
		{"the DaemonSet initializes Nodes with no CNI, kube-proxy or DNS", daemonSetInitializesNodes},
		{"host-network pods get the pair", hostNetworkPodsGetThePair},
		{"bound groups carry both families, under Cluster and Local", boundGroupsCarryTraffic},
		{"provisioned NLBs carry both families", provisionedLoadBalancersCarryTraffic},
		{"a rolling update deregisters nothing", rollingUpdateDeregistersNothing},
		{"a spot notice drains the node", spotNoticeDrainsTheNode},
		{"the pair survives a restart of the node", pairSurvivesRestart},
		{"the split deployment does the main job", splitDoesTheMainJob},
		{"rollouts drop no connection", rolloutsDropNoConnection},
		{"the admission policies pass the type check", policiesTypeCheck},
		{"uninstall restores the kubelet's arguments", uninstallRestoresKubeletArguments},
	} {
		passed := t.Run(step.name, func(t *testing.T) {
			c.T = t
			step.run(c)
		})
		if c.T = t; !passed {
			return
		}
	}
}
