package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dualstack-agent/node-agent/test/awssim"
	"github.com/dualstack-agent/node-agent/test/virtual"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
	histories = flag.Uint64("histories", 3, "how many histories to run, with consecutive seeds")
)

const (
	stepsPerHistory = 30
	// convergence covers AWS's delays, the longest back-off and a slow resync, twice over.
	convergence = 40 * time.Minute
	// slowResync is how often load balancers and accelerators are looked at, with jitter.
	slowResync = 6 * time.Minute
)

func TestHistories(t *testing.T) {
	for n := range *histories {
		seed := *firstSeed + n
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			// A goroutine that waits for a mutex stops the bubble's clock, so only the real one can tell.
			defer time.AfterFunc(5*time.Minute, func() {
				debug.SetTraceback("all")
				panic(fmt.Sprintf("the history of seed %d is deadlocked or spinning", seed))
			}).Stop()
			// The testing package holds back the output of parallel tests until all have ended.
			defer func() {
				if t.Failed() {
					fmt.Fprintf(os.Stderr, "the history of seed %d has failed\n", seed)
				}
			}()
			random := rand.New(rand.NewPCG(seed, 0))
			virtual.Run(t, randomAWS(random), func(c *virtual.Cluster) {
				h := &history{Cluster: c, random: random, seed: seed}
				defer h.explain()
				h.run()
			})
		})
	}
}

func randomAWS(random *rand.Rand) awssim.Options {
	options := awssim.Options{
		// Never zero: time stands still during a step, so no call overlaps one.
		Latency:    pick(random, 20*time.Millisecond, 100*time.Millisecond, 600*time.Millisecond),
		Throttle:   true,
		PageSize:   pick(random, 0, 0, 2, 5),
		EmptyPages: pick(random, false, false, true),
		Seed:       random.Uint64(),
	}
	if pick(random, false, true, true) {
		options.Timing = awssim.RealisticTiming()
		options.Timing.Deployment = time.Minute
	}
	return options
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// history is one run: a cluster, the model of it, and the faults in force.
type history struct {
	*virtual.Cluster
	seed   uint64
	random *rand.Rand

	mu sync.Mutex // held by each step, and by each look at a call
	model
	foreign  foreign
	watchdog watchdog
	outages  []outage
	downtime time.Duration // between the end of a leader and the start of the next
	fuse     int           // kills the leader after so many more writes
	journal  []string
}

func (h *history) run() {
	h.Config.GlobalAccelerator = true
	h.setUpForeign()
	h.AWS.After(h.afterCall)
	for range 3 {
		h.do((*history).addNode)
	}
	h.Start()
	for range 2 {
		h.do((*history).addService)
	}
	h.pass(pick(h.random, 0, time.Minute, 6*time.Minute))
	for range stepsPerHistory {
		h.step(pick(h.random, nodeSteps, serviceSteps, serviceSteps, otherSteps, faultSteps, faultSteps))
	}

	h.do((*history).mendAnnotations)
	h.converge()
	h.staysQuiet("the leader", true)
	h.Start()
	h.staysQuiet("a new leader", false)

	for _, s := range h.services {
		h.step(faultSteps)
		h.do(func(h *history) string { return h.remove(s) })
	}
	h.step(faultSteps)
	h.converge()
	h.Sleep(slowResync)
	h.check(h.nothingLeft())
}

// A step changes the cluster and the model together, and says what it did. It
// returns "" if there is nothing that it could apply to.
type step func(*history) string

func (h *history) step(steps []step) {
	h.do(pick(h.random, steps...))
	h.pass(pick(h.random, 0, 30*time.Millisecond, 300*time.Millisecond, 2*time.Second, 10*time.Second, 45*time.Second, 3*time.Minute))
}

func (h *history) do(s step) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if text := s(h); text != "" {
		h.note(text)
	}
	h.watchdog.promise(h.promises())
	h.checkTraffic()
}

func (h *history) note(text string) {
	h.journal = append(h.journal, time.Now().Format("15:04:05.000")+" === "+text)
}

// pass lets time go by. It ends outages when they are due, and replaces a leader that has gone.
func (h *history) pass(d time.Duration) {
	for end := time.Now().Add(d); ; {
		tick := min(5*time.Second, time.Until(end))
		h.Sleep(tick)
		h.outages = slices.DeleteFunc(h.outages, outage.endIfDue)
		if leading, _ := h.Leading(); !leading {
			if h.downtime -= tick; h.downtime <= 0 {
				h.do(func(*history) string { return "a new leader starts" })
				h.Start()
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

func (h *history) converge() {
	h.do((*history).endFaults)
	deadline := time.Now().Add(convergence)
	settle := func() {
		for h.converged() != nil && time.Now().Before(deadline) {
			h.pass(30 * time.Second)
		}
	}
	// A wait for members also ends when the old group's last node has lingered and gone.
	if settle(); slices.ContainsFunc(h.liveServices(), h.awaitsMembers) {
		h.pass(slowResync)
		settle()
	}
	h.check(h.converged())
	h.do(func(*history) string { return "converged" })
}

func (h *history) staysQuiet(who string, alsoInKubernetes bool) {
	if alsoInKubernetes {
		h.pass(slowResync) // a write that failed may still be waiting for its retry
	}
	before := len(h.AWS.Calls())
	h.KubeWrites()
	h.pass(slowResync)
	if writes := h.AWS.Calls()[before:].Writes(); len(writes) > 0 {
		h.T.Fatalf("not quiet: with nothing to do, %s wrote to AWS:\n%s", who, writes)
	}
	if writes := h.KubeWrites(); alsoInKubernetes && len(writes) > 0 {
		h.T.Fatalf("not quiet: with nothing to do, %s wrote to Kubernetes: %v", who, writes)
	}
	h.check(h.converged())
}

func (h *history) check(err error) {
	if err != nil {
		h.T.Fatal(err)
	}
}

// explain shows the steps of a failed history among the leader's writes.
func (h *history) explain() {
	h.Stop()
	if !h.T.Failed() {
		return
	}
	calls := h.AWS.Calls()
	if !testing.Verbose() {
		calls = calls.Writes()
	}
	lines := slices.AppendSeq(h.journal, strings.SplitSeq(calls.String(), "\n"))
	const clock = len("15:04:05.000")
	lines = slices.DeleteFunc(lines, func(line string) bool { return len(line) < clock })
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(a[:clock], b[:clock]) })
	short := strings.NewReplacer("arn:aws:elasticloadbalancing:"+h.AWS.Region()+":"+awssim.Account+":", "", "0000000000", "", ".member", "")
	h.T.Logf("the history:\n%s", short.Replace(strings.Join(lines, "\n")))
	h.T.Logf("replay with: go test ./test/faults -histories 1 -seed %d (-v adds reads, VIRTUAL_LOG=1 the leader's log)", h.seed)
}
