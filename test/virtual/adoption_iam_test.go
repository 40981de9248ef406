package virtual_test

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/cli/iam"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/leader/peer"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/peers"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// iamLoadPeers loads recorded Services, turns their controllers off, and asks for their adoption.
func iamLoadPeers(c *virtual.Cluster, names ...string) {
	nodes := []string{"a", "b", "c"}
	for _, node := range nodes {
		c.AddNode(node)
	}
	site := peers.NewSite(c.T, c.AWS, c.VPC, c.Kube, nodes...)
	for _, name := range names {
		site.Load(name)
		c.Annotate(name, keys.Adopt, "true")
	}
	c.Config.PeersOff = peer.Off(keys.Peers())
}

func TestIAMFeatureAdoptionFitsExactly(t *testing.T) {
	t.Parallel()
	virtual.Run(t, awssim.Options{}, func(c *virtual.Cluster) {
		names := []string{"ccm-managed-group", "lbc-plain"}
		iamLoadPeers(c, names...)
		options := c.PolicyOptions()
		options.Features = []iam.Feature{iam.LoadBalancers}
		without := c.ReadPolicy(iam.New(options))
		c.EditPolicy = func(o *iam.Options) { o.Features = []iam.Feature{iam.LoadBalancers, iam.Adoption} }

		var mu sync.Mutex
		var beyond []awssim.Request // what load-balancers does not allow
		c.AWS.Before(func(call awssim.Call) {
			made := slices.DeleteFunc(c.AWS.Requests(call), func(r awssim.Request) bool { return len(without.Allowing(r)) > 0 })
			mu.Lock()
			defer mu.Unlock()
			beyond = append(beyond, made...)
		})
		c.Start()
		for _, name := range names {
			iamSettle(c, name, keys.LoadBalancerReady)
			c.DeleteService(name)
			c.AwaitGone(20*time.Minute, name)
		}
		c.Stop()

		options.Leader, options.Features = false, []iam.Feature{iam.Adoption}
		policy := iam.New(options)
		policy.Statement = slices.DeleteFunc(policy.Statement, func(s iam.Statement) bool { return len(s.Action) == 0 })
		wantExactFit(c, policy, beyond)
		wantConfined(c, policy, beyond)

		judge := c.ReadPolicy(policy)
		for _, r := range beyond {
			if !strings.HasSuffix(r.Action, "Tags") {
				continue
			}
			claimed, untagged, application := r, r, r
			claimed.Context, untagged.Context = maps.Clone(r.Context), maps.Clone(r.Context)
			claimed.Context["aws:ResourceTag/"+keys.ClusterTag] = "other"
			maps.DeleteFunc(untagged.Context, func(key, _ string) bool { return strings.HasPrefix(key, "aws:ResourceTag/") })
			application.Resource = strings.Replace(r.Resource, "/net/", "/app/", 1)
			for what, other := range map[string]awssim.Request{"another agent's": claimed, "nobody's": untagged, "an ALB's": application} {
				if sids := judge.Allowing(other); len(sids) > 0 && (what != "an ALB's" || other.Resource != r.Resource) {
					t.Errorf("%v allows %s on %s %s", sids, r.Action, what, other.Resource)
				}
			}
		}
	})
}

func TestAdoptionNamesTheIAMFeatureThatItLacks(t *testing.T) {
	t.Parallel()
	virtual.Run(t, awssim.Options{}, func(c *virtual.Cluster) {
		iamLoadPeers(c, "ccm-plain")
		c.ExpectDenials, c.EditPolicy = true, func(o *iam.Options) { o.Features = []iam.Feature{iam.BoundGroups, iam.LoadBalancers} }
		c.Start()
		c.AwaitCondition(5*time.Minute, "ccm-plain", keys.LoadBalancerReady, metav1.ConditionFalse, "the feature adoption")

		c.EditPolicy = nil
		c.Start()
		iamSettle(c, "ccm-plain", keys.LoadBalancerReady)
	})
}
