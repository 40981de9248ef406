package virtual_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/internal/cli/iam"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// TestPodNetworkIAMPolicy checks what each feature adds to the policy of any leader.
func TestPodNetworkIAMPolicy(t *testing.T) {
	t.Parallel()
	for feature, flags := range map[iam.Feature]struct{ cidrs, routes string }{
		iam.PodRanges:   {cidrs: podsV4 + ",existing-prefix"},
		iam.PodPrefixes: {cidrs: "prefix,prefix"},
		iam.PodRoutes:   {routes: podsV4},
	} {
		t.Run(string(feature), func(t *testing.T) {
			onNetSite(t, flags.cidrs, flags.routes, func(s netSite) {
				s.EditPolicy = func(o *iam.Options) { o.Features = []iam.Feature{feature} }
				anyLeader := s.ReadPolicy(iam.New(iam.Options{Leader: true}))
				var mu sync.Mutex
				var requests []awssim.Request
				s.AWS.Before(func(call awssim.Call) {
					made := slices.DeleteFunc(s.AWS.Requests(call), func(r awssim.Request) bool { return len(anyLeader.Allowing(r)) > 0 })
					mu.Lock()
					defer mu.Unlock()
					requests = append(requests, made...)
				})
				if flags.cidrs == "" {
					s.join("a", "10.244.0.0/24")
				} else {
					s.AWS.AssignPrefix(s.join("a").ID, awssim.IPv6)
				}
				s.Start()
				s.Sleep(2 * time.Minute)
				s.replaceInstance("a")
				s.Sleep(2 * time.Minute)
				s.DeleteNode("a")
				s.Sleep(5 * time.Minute)
				s.Stop()

				own := s.PolicyOptions()
				own.Leader, own.Features = false, []iam.Feature{feature}
				wantExactFit(s.Cluster, iam.New(own), requests)
				wantConfined(s.Cluster, iam.New(own), requests)
			})
		})
	}
}
