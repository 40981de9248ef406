package virtual_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

func TestReadsThatLagOurOwnDisablingAreNoFightOverTheAccelerator(t *testing.T) {
	t.Parallel()
	runEdge(t, func(e edge) {
		e.Start()
		e.addOwn(nil)
		e.awaitOne()
		e.Sleep(2 * time.Minute)
		e.AWS.Inject(awssim.Fault{Action: "ListTagsForResource", Stale: 55 * time.Second}) // has the simulator keep its past
		e.Annotate("web", keys.Accelerator, "false")
		e.Sleep(2 * time.Second)

		// While AWS refuses to enable it again, every other sync reads it as it was before.
		allow := e.AWS.Inject(awssim.Fault{Action: "UpdateAccelerator", Fail: awssim.Code("TransactionInProgressException")})
		e.Annotate("web", keys.Accelerator, "true")
		for n := range 4 {
			catchUp := e.AWS.Inject(awssim.Fault{Action: "DescribeAccelerator", Stale: 55 * time.Second})
			e.Annotate("web", "example.com/edit", fmt.Sprint("stale ", n))
			e.Sleep(3 * time.Second)
			catchUp()
			e.Annotate("web", "example.com/edit", fmt.Sprint("fresh ", n))
			e.Sleep(3 * time.Second)
		}
		allow()
		e.Sleep(10 * time.Minute)
		e.equal("enabled", e.awaitOne().Enabled, true)
	})
}
