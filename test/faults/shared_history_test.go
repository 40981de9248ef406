package faults

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

// sharing is a history of Services on shared NLBs. It takes only the faults from [history], and has a model of its own.
type sharing struct {
	*history
	members  []*member
	consents map[invitation]*consent
	ports    map[publicPort]*portState
	snapshot virtual.Backup // until it is restored
}

func TestSharedHistories(t *testing.T) {
	// One costs as much as three of the others.
	forEachSeed(t, (*histories+2)/3, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 1))
		options := randomAWS(random, plot{})
		virtual.Run(t, options, func(c *virtual.Cluster) {
			h := &sharing{history: &history{Cluster: c, random: random, seed: seed, options: options}, consents: map[invitation]*consent{}, ports: map[publicPort]*portState{}}
			defer h.explain()
			h.run()
		})
	})
}

func (h *sharing) run() {
	for _, name := range []string{"a", "b"} {
		h.AddNode(name)
	}
	h.Sleep(h.options.Timing.Visibility)
	h.stale.setUsualLags(h.options, mostMembers*len(sharedPorts))
	h.AWS.After(h.afterCall)
	h.FailKube(h.stale.kubeRequest)
	h.restart()
	for range 3 {
		h.do((*sharing).addMember)
	}
	h.pass(pick(h.random, 0, time.Minute, 6*time.Minute))

	h.takeSteps(stepsPerHistory / 3)
	if h.seed%5 == 1 {
		h.do((*sharing).takeBackup)
	}
	h.takeSteps(stepsPerHistory / 3)
	h.converge() // with the members that are stuck
	switch h.seed % 5 {
	case 1:
		// A Service that goes while it has no finalizer leaves orphans, so none goes just before or after a restore.
		h.do((*sharing).mend)
		h.converge()
		h.do((*sharing).restoreBackup)
		h.fault()
		h.pause()
		h.converge()
	case 2:
		h.do((*sharing).loseRecords)
	}
	h.takeSteps(stepsPerHistory / 3)
	h.converge()
	h.do((*sharing).mend)
	h.converge()
	h.fallsQuiet()

	for _, m := range h.live() {
		h.fault()
		h.do(func(h *sharing) string { return h.remove(m) })
		h.pause()
	}
	h.converge()
	h.Await(slowResync, h.nothingLeft)
	h.Await(recordSweep, h.noRecordLeft)
}

func (h *sharing) takeSteps(n int) {
	for range n {
		if h.random.IntN(4) == 0 {
			h.fault()
		}
		h.do(pick(h.random, memberSteps...))
		h.pause()
	}
}

func (h *sharing) fault() {
	if calm := h.seed%5 == 0; !calm {
		h.do(func(h *sharing) string { return pick(h.random, faultSteps...)(h.history) })
	}
}

func (h *sharing) pause() {
	h.pass(pick(h.random, 0, 300*time.Millisecond, 2*time.Second, 10*time.Second, 45*time.Second, 2*time.Minute))
}

func (h *sharing) do(step func(*sharing) string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if text := step(h); text != "" {
		h.note(text)
	}
}

// pass lets time go by. It ends outages when they are due, and replaces a leader that has gone.
func (h *sharing) pass(d time.Duration) {
	for end := time.Now().Add(d); ; {
		slept := min(tick, time.Until(end))
		h.stale.tick()
		h.Sleep(slept)
		h.endOutages(time.Now())
		h.do((*sharing).readStatuses)
		if leading, _ := h.Leading(); !leading {
			h.stale.holdUp(time.Now().Add(-slept))
			if h.downtime -= slept; h.downtime <= 0 {
				h.do(func(*sharing) string { return "a new leader starts" })
				h.restart()
			}
		}
		if h.T.Failed() {
			h.T.FailNow()
		}
		if !time.Now().Before(end) {
			return
		}
	}
}

func (h *sharing) afterCall(c awssim.Call) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.noteStaleness(c); !c.IsWrite() {
		return
	}
	if err := h.judge(c.Arrived); err != nil {
		h.T.Errorf("%v: %s", err, c)
	}
	if h.fuse--; h.fuse == 0 {
		h.note("the leader is killed")
		h.killLeader()
	}
}

func (h *sharing) converge() {
	h.do(func(h *sharing) string { return h.endFaults() })
	h.pass(backOff + 2*h.stale.accepted.usual)
	for deadline := time.Now().Add(convergence); ; h.pass(30 * time.Second) {
		err := h.converged()
		if err == nil {
			break
		}
		if !time.Now().Before(deadline) {
			h.T.Fatal(err)
		}
	}
	h.do(func(*sharing) string { return "converged" })
}

// fallsQuiet waits for a slow resync with no write. Before that, a group may still drain.
func (h *sharing) fallsQuiet() {
	h.cutPages(false)
	defer h.cutPages(true)
	h.KubeWrites()
	for start, lastWrite := time.Now(), time.Now(); time.Since(lastWrite) < slowResync; {
		before := len(h.AWS.Calls())
		h.pass(30 * time.Second)
		if inAWS, inKubernetes := h.AWS.Calls()[before:].Writes(), h.KubeWrites(); len(inAWS)+len(inKubernetes) > 0 {
			if lastWrite = time.Now(); lastWrite.Sub(start) > 2*slowResync {
				h.T.Fatalf("not quiet: with nothing to do, the leader wrote %v to Kubernetes, and to AWS:\n%s", inKubernetes, inAWS)
			}
		}
	}
	h.check(h.converged())
	h.check(h.nothingSpare())

	before := len(h.AWS.Calls())
	h.restart()
	h.pass(2 * time.Minute)
	if writes := h.AWS.Calls()[before:].Writes(); len(writes) > 0 {
		h.T.Fatalf("not quiet: with nothing to do, a new leader wrote to AWS:\n%s", writes)
	}
}
