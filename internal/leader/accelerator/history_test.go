package accelerator_test

import (
	"fmt"
	"math/rand/v2"
	"path"
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/internal/leader/accelerator"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

// Each history changes the Service and the leader at random while AWS fails,
// loses replies and answers from the past.
func TestRandomHistoriesEndInTheAcceleratorThatIsDue(t *testing.T) {
	// With these seeds a stale read would cost an endpoint its entry in the ledger, were it believed.
	for _, seed := range []uint64{40, 61, 75, 88, 192} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			runWith(t, awssim.Options{Seed: seed, Timing: awssim.Timing{Deployment: 30 * time.Second}}, func(w *world) {
				random, wanted := rand.New(rand.NewPCG(seed, 0)), true
				w.nlb = w.addNLB(awssim.LoadBalancer{DualStack: true})
				w.spec.AddressType = accelerator.IPv4
				w.sim.Inject(awssim.Fault{Probability: 0.2, Fail: awssim.Internal})
				w.sim.Inject(awssim.Fault{Probability: 0.02, Fail: awssim.Denied})
				w.sim.Inject(awssim.Fault{Probability: 0.5, LoseReply: true, Action: "Create*"})
				w.sim.Inject(awssim.Fault{Probability: 0.4, Stale: 20 * time.Second, Service: awssim.Accelerator})
				for range 40 {
					switch random.IntN(16) {
					case 0:
						wanted = !wanted
					case 1, 2:
						w.restart()
					case 3:
						w.spec.AddressType = []accelerator.AddressType{accelerator.IPv4, accelerator.DualStack}[random.IntN(2)]
					case 4, 5:
						w.spec.Ports = []accelerator.Port{{Protocol: []accelerator.Protocol{"TCP", "UDP"}[random.IntN(2)], Number: 80 + random.Int32N(3)}}
					case 6:
						w.nlb = w.addNLB(awssim.LoadBalancer{DualStack: true})
					}
					if wanted {
						_, _ = w.sync()
					} else if result, _ := w.delete(); result.State == accelerator.Deleted && len(w.sim.Accelerators()) > 0 {
						w.Fatalf("Delete is done, and left one:\n%s", w.sim.Calls().Writes())
					}
					if len(w.sim.Accelerators()) > 1 {
						w.Fatalf("a second accelerator:\n%s", w.sim.Calls().Writes())
					}
					time.Sleep(time.Duration(random.IntN(20)) * time.Second)
				}

				w.sim.ClearFaults()
				port := w.spec.Ports[0]
				w.settle(fmt.Sprintf("%s[[%d %[2]d]] 100%%(%s 128 %t)", port.Protocol, port.Number, w.nlb.Name, w.spec.AddressType == accelerator.DualStack))
				if tags := w.only().Tags; tags[accelerator.LedgerTag] != path.Base(w.nlb.ARN) {
					w.Errorf("tags: %v", tags)
				}
			})
		})
	}
}
