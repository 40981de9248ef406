//go:build slow

package scenario

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/bed"
)

// The first release would take an adopted NLB for one that its Service no longer asks for, and delete it.
func TestSlowFirstReleaseRefusesToLeadAfterAnAdoption(t *testing.T) {
	t.Parallel()
	s := newPeerSite(t, bed.Options{}, "ccm-plain")
	root, err := bed.Root()
	s.Must(err)
	firstRelease := filepath.Join(root, "bin", "first-release", "node-agent")
	if _, err := os.Stat(firstRelease); err != nil {
		t.Fatalf("%v; `make test-slow` builds it", err)
	}
	restartAs := func(binary string) *bed.Agent {
		s.first.Agent.Stop()
		s.first.Binary = binary
		return s.first.StartAgent()
	}
	provisions := func(name string) {
		s.CreateService(bed.Service(name, nil, bed.Provisioned))
		s.AwaitCondition(name, keys.LoadBalancerReady, metav1.ConditionTrue)
	}

	s.lead()
	provisions("born-here")
	restartAs(firstRelease)
	provisions("before-adoption")

	restartAs("")
	s.AwaitLeader()
	s.adoptFromCCM("ccm-plain")
	s.first.Agent.Stop()
	s.AWS.ResetCalls()
	old := restartAs(firstRelease)
	old.AwaitLog("the records have format 2", "run the release that wrote them")
	s.Consistently(10*time.Second, "it changes no load balancer", func() error { return bed.None(s.AWS.Calls().Writes()) })
	s.Must(bed.Equal(s.hasOurFinalizer("ccm-plain"), true))

	// Once nothing is adopted, the way back is open again.
	s.first.Agent.Stop()
	operate(s.Bed, 0, "release ccm-plain")
	restartAs(firstRelease)
	provisions("after-release")
	_, exists := s.AWS.LoadBalancer(s.hostname("ccm-plain"))
	s.Must(bed.Equal(exists, true))
}
