package virtual

import (
	"encoding/json"

	"github.com/dualstack-agent/node-agent/internal/cli/iam"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// PolicyOptions returns those of the narrowest policy that `node-agent iam-policy`
// prints for a leader that may adopt, with the flags in [Cluster.Config].
func (c *Cluster) PolicyOptions() iam.Options {
	features := []iam.Feature{iam.BoundGroups, iam.LoadBalancers, iam.Adoption}
	if c.Config.GlobalAccelerator {
		features = append(features, iam.Accelerators)
	}
	if c.Config.Hook.Name != "" {
		features = append(features, iam.LifecycleHook)
	}
	features = append(features, iam.PodNetworkFeatures(c.Config.PodNetwork)...)
	return iam.Options{Leader: true, Features: features, Cluster: ClusterName, VPC: c.VPC.VPC, Region: c.AWS.Region(), Account: awssim.Account}
}

// ReadPolicy returns policies as the simulator reads their documents.
func (c *Cluster) ReadPolicy(policies ...iam.Policy) awssim.Policy {
	var documents [][]byte
	for _, policy := range policies {
		document, err := json.Marshal(policy)
		c.must(err)
		documents = append(documents, document)
	}
	return awssim.ParsePolicy(documents...)
}

func (c *Cluster) attachPolicy() {
	options := c.PolicyOptions()
	if c.EditPolicy != nil {
		c.EditPolicy(&options)
	}
	c.AWS.Attach(LeaderKey, c.ReadPolicy(iam.New(options)))
}

func (c *Cluster) checkDenials() {
	if denied := c.AWS.Denials(); len(denied) > 0 && !c.ExpectDenials {
		c.T.Errorf("the leader's IAM policy denied %d requests, first %+v", len(denied), denied[0])
	}
}
