package peers_test

import (
	"testing"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/peers"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// A recording that lacked a rule could pass for the agent's fault, or hide one.
func TestEachRecordingServesAlone(t *testing.T) {
	for _, name := range peers.Recorded("*") {
		t.Run(name, func(t *testing.T) {
			virtual.Run(t, awssim.Options{}, func(c *virtual.Cluster) {
				nodes := []string{"a", "b", "c"}
				for _, node := range nodes {
					c.AddNode(node)
				}
				site := peers.NewSite(c.T, c.AWS, c.VPC, c.Kube, nodes...)
				for _, flow := range site.Flows(site.Load(name).Service) {
					if err := c.AWS.Reach(flow); err != nil {
						c.T.Errorf("%+v: %v", flow, err)
					}
				}
			})
		})
	}
}
