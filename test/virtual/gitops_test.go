package virtual_test

import (
	"os"
	"regexp"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// The health checks in deploy/gitops take any reason that they do not list for a failure, which ends a sync.
func TestASoundFirstSyncShowsOnlyReasonsThatGitOpsWaitsFor(t *testing.T) {
	t.Parallel()
	for name, add := range map[string]func(site){
		"plain":       func(s site) { s.add("web", nil) },
		"local":       func(s site) { s.add("web", nil, virtual.Local) },
		"endpoints":   func(s site) { s.add("web", annotations{keys.TargetNodes: "endpoints"}, virtual.Local) },
		"accelerated": func(s site) { s.add("web", annotations{keys.Accelerator: "true"}, virtual.Local) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seen := sets.New[string]()
			virtual.Run(t, awssim.Options{Timing: awssim.RealisticTiming()}, func(c *virtual.Cluster) {
				s := newSite(c)
				s.Config.GlobalAccelerator = true
				s.Sleep(time.Minute)
				s.Start()
				add(s)
				s.SetPods("web")
				s.noteReasons(5*time.Minute, seen)
				s.SetPods("web", "a")
				s.noteReasons(5*time.Minute, seen)
				s.AwaitCondition(0, "web", keys.TargetsHealthy, metav1.ConditionTrue)
			})
			if !seen.Has("NoReadyPod") {
				t.Errorf("saw only %v while the pods were missing", sets.List(seen))
			}
			for _, file := range []string{"argocd-cm.yaml", "flux.yaml"} {
				check, err := os.ReadFile("../../deploy/gitops/" + file)
				if err != nil {
					t.Fatal(err)
				}
				for reason := range seen {
					if !regexp.MustCompile(`["']` + reason + `["']`).Match(check) {
						t.Errorf("%s takes %s for a failure", file, reason)
					}
				}
			}
		})
	}
}

// noteReasons adds to seen, for a while, the reasons of web's conditions that are not True although it is observed.
func (s site) noteReasons(d time.Duration, seen sets.Set[string]) {
	for end := time.Now().Add(d); time.Now().Before(end); s.Sleep(500 * time.Millisecond) {
		conditions := s.Service("web").Status.Conditions
		for _, c := range conditions {
			if c.Status != metav1.ConditionTrue && meta.IsStatusConditionTrue(conditions, keys.Observed) {
				seen.Insert(c.Reason)
			}
		}
	}
}
