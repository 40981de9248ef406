package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dualstack-agent/node-agent/internal/keys"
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
	// recordSweep is how often the records of Services that never had the finalizer are dropped.
	recordSweep = 15 * time.Minute
	// tick is how often outages are ended and a leader that has gone is replaced.
	tick = 5 * time.Second

	clockFormat = "15:04:05.000"
)

func TestHistories(t *testing.T) {
	forEachSeed(t, *histories, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		options := randomAWS(random, plotOf(seed))
		virtual.Run(t, options, func(c *virtual.Cluster) {
			h := &history{Cluster: c, random: random, seed: seed, options: options, plot: plotOf(seed), watchdog: newWatchdog()}
			defer h.explain()
			h.run()
		})
	})
}

func forEachSeed(t *testing.T, count uint64, test func(*testing.T, uint64)) {
	t.Helper()
	for n := range count {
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
			test(t, seed)
		})
	}
}

func randomAWS(random *rand.Rand, p plot) awssim.Options {
	options := awssim.Options{
		// Never zero: time stands still during a step, so no call overlaps one.
		Latency:     pick(random, 20*time.Millisecond, 100*time.Millisecond, 600*time.Millisecond),
		Throttle:    true,
		SkipReadXML: !p.wire,
		PageSize:    pick(random, 0, 0, 2, 5),
		EmptyPages:  pick(random, false, false, true),
		Seed:        random.Uint64(),
		Quotas:      awssim.Quotas{LoadBalancers: ampleQuota, Accelerators: ampleQuota, SecurityGroupRules: ampleQuota},
	}
	if p.wide { // its lists take as many pages
		options.PageSize *= 20
	}
	if pick(random, false, true, true) {
		options.Timing = awssim.RealisticTiming()
		options.Timing.Deployment = time.Minute
	}
	return options
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// plot is the kind of history. It goes by the seed's last digits, so that any hundred seeds cover all and cost about the same.
type plot struct {
	services int
	// wide gives the agent more groups than a resync period has reads for.
	wide bool
	// calm has few faults, so that few of the leader's calls have an excuse.
	calm bool
	// restore takes etcd back to a snapshot, half way through.
	restore bool
	// scarceTargets fills a load balancer's quota of targets, which the agent remembers for an hour.
	scarceTargets bool
	// wire has the SDK decode the answers to reads too, which is most of the cost of a history.
	wire bool
	// defaults gives each leader other default tags and annotations.
	defaults bool
	// pods adds Services with pod targets.
	pods bool
	// podNetwork has the agent give the Nodes their ranges, and route them.
	podNetwork bool
	// adoption adds Services whose NLBs the CCM or the LBC made.
	adoption bool
}

func plotOf(seed uint64) plot {
	p := plot{services: 2, wide: seed%100 == 50, calm: seed%5 == 0, restore: seed%10 == 1, scarceTargets: seed%20 == 7, wire: seed%20 == 3}
	p.defaults = seed%4 == 2
	p.podNetwork = seed%4 == 3 && !p.restore
	p.pods = seed%3 == 2 && !p.podNetwork && !p.wide && !p.restore && !p.scarceTargets
	p.adoption = seed%3 == 0 && !p.restore && !p.wide
	if p.wide {
		p.services = 40
	}
	return p
}

func (p plot) steps() [][]step {
	changes := [][]step{nodeSteps, serviceSteps, serviceSteps, otherSteps}
	if p.pods {
		changes = append(changes, podSteps, podSteps, podSteps)
	}
	if p.adoption {
		changes = append(changes, []step{(*history).addAdoptable, edit((*history).changeNodePort), edit((*history).changeLayout)})
	}
	if p.podNetwork {
		changes = append(changes, podNetworkSteps, podNetworkSteps)
	}
	switch {
	case p.calm:
		return slices.Concat(changes, changes, [][]step{serviceSteps, faultSteps})
	case p.scarceTargets:
		return append(changes, faultSteps, []step{(*history).fillQuota})
	default:
		return append(changes, faultSteps, faultSteps)
	}
}

// history is one run: a cluster, the model of it, and the faults in force.
type history struct {
	*virtual.Cluster
	seed    uint64
	random  *rand.Rand
	options awssim.Options
	plot    plot
	stale   staleness

	mu sync.Mutex // held by each step, and by each look at a call
	model
	podModel
	watchdog
	proxy      kubeProxy
	foreign    foreign
	podNetwork podNetwork
	backup     *backup // until it is restored
	outages    []outage
	readLags   []readLag
	downtime   time.Duration // between the end of a leader and the start of the next
	fuse       int           // kills the leader after so many more writes
	steps      int
	journal    []string
}

func (h *history) run() {
	h.setUp()
	if h.plot.restore {
		h.takeSteps(h.random.IntN(5))
		h.do((*history).takeBackup)
		h.takeSteps(stepsPerHistory / 2)
		h.converge()
		h.do((*history).restoreBackup)
		h.restart()
		h.step(faultSteps)
		h.step(faultSteps)
		h.converge()
		h.takeSteps(stepsPerHistory / 3)
	} else {
		h.takeSteps(stepsPerHistory)
	}
	h.converge()
	h.fallsQuiet()
	h.newLeaderStaysQuiet()

	// Now nothing excuses a delay, and the leader's idle reads are in full swing.
	h.do(edit((*history).changeNodePort))
	h.do((*history).addNode)
	h.pass(h.stale.accepted.usual + time.Second)

	for i, s := range h.services {
		if i < 10 {
			h.step(faultSteps)
		}
		h.do(func(h *history) string { return h.remove(s) })
	}
	for _, s := range h.livePodServices() {
		h.do(func(h *history) string { return h.removePodService(s) })
	}
	h.step(faultSteps)
	h.converge()
	h.cutPages(false)
	h.Sleep(slowResync)
	h.check(h.converged())
	h.Await(recordSweep, h.noRecordLeft)
}

func (h *history) setUp() {
	h.Config.GlobalAccelerator, h.Config.Hook.Name = true, hookName
	h.Config.PeersOff = keys.Peers()
	h.nodeByID = map[string]*node{}
	h.setUpForeign()
	h.setUpPodNetwork()
	h.AWS.Before(h.lookBefore)
	h.AWS.After(h.afterCall)
	h.FailKube(h.stale.kubeRequest)
	for range 3 {
		h.do((*history).addNode)
	}
	h.do((*history).changeDefaults)
	h.restart()
	if h.plot.adoption {
		h.step(faultSteps)
		h.do((*history).addAdoptable)
	}
	for range h.plot.services {
		h.do((*history).addService)
	}
	h.setUpPods()
	if h.plot.wide {
		h.Sleep(2 * slowResync) // AWS makes a load balancer every five seconds
	}
	h.pass(pick(h.random, 0, time.Minute, 6*time.Minute))
}

// restart starts a new leader, which must read everything and wait until the reads show its predecessor's writes.
func (h *history) restart() {
	h.stale.holdUp(time.Now())
	h.Start()
}

// A step changes the cluster and the model together, and says what it did. It
// returns "" if there is nothing that it could apply to.
type step func(*history) string

func (h *history) takeSteps(n int) {
	for range n {
		h.step(pick(h.random, h.plot.steps()...))
	}
}

func (h *history) step(steps []step) {
	h.do(pick(h.random, steps...))
	h.pass(pick(h.random, 0, 30*time.Millisecond, 300*time.Millisecond, 2*time.Second, 10*time.Second, 45*time.Second, 3*time.Minute))
}

func (h *history) do(s step) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.AWS.SampleHealth()
	text := s(h)
	if text == "" {
		return
	}
	h.note(text)
	h.steps, h.lastChangeInAWS = h.steps+1, time.Now()
	h.record()
	h.noteFreezes()
	groups := 0
	for _, s := range h.liveServices() {
		groups += len(s.ports)
	}
	h.stale.setUsualLags(h.options, groups)
	h.proxy = h.kubeProxy()
	h.AWS.SetServes(h.recordPods(h.proxy.serves))
	h.AWS.SampleHealth()
	clear(h.sights)
}

func (h *history) note(text string) {
	h.journal = append(h.journal, time.Now().Format(clockFormat)+" === "+text)
}

// pass lets time go by. It ends outages when they are due, and replaces a leader that has gone.
func (h *history) pass(d time.Duration) {
	for end := time.Now().Add(d); ; {
		slept := min(tick, time.Until(end))
		h.stale.tick()
		h.Sleep(slept)
		h.endOutages(time.Now())
		h.noteDeletedNodes()
		h.noteAdoptions()
		if leading, _ := h.Leading(); !leading {
			h.stale.holdUp(time.Now().Add(-slept))
			if h.downtime -= slept; h.downtime <= 0 {
				h.do((*history).changeDefaults)
				h.do(func(*history) string { return "a new leader starts" })
				h.restart()
			}
		}
		if h.T.Failed() {
			h.T.FailNow()
		}
		if !time.Now().Before(end) {
			h.check(h.overdue())
			return
		}
	}
}

// noteDeletedNodes sees whether the agent has deleted the Nodes of terminated instances.
func (h *history) noteDeletedNodes() {
	for _, n := range h.nodes {
		if !n.gone || !n.listed {
			continue
		}
		if _, err := h.Kube.CoreV1().Nodes().Get(h.T.Context(), n.name, metav1.GetOptions{}); err != nil {
			h.mu.Lock()
			n.listed = false
			n.standings.record(n.standing)
			h.mu.Unlock()
		}
	}
}

func (h *history) converge() {
	h.do((*history).mendAnnotations)
	h.do((*history).collectPods)
	h.do((*history).endFaults)
	deadline := time.Now().Add(convergence)
	if some(h.liveServices(), h.rationed) {
		deadline = deadline.Add(rationing)
	}
	h.settle(deadline)
	// The listener's move may yet follow, if a node that is held in the old group is in the new one too.
	if some(h.liveServices(), h.anyMoveWaits) {
		h.pass(slowResync)
		h.settle(deadline)
	}
	h.do(func(*history) string { return "converged" })
}

func (h *history) settle(deadline time.Time) {
	for err := h.converged(); err != nil; err = h.converged() {
		if !time.Now().Before(deadline) {
			h.T.Fatal(err)
		}
		h.pass(30 * time.Second)
		if len(h.unrecorded) > 0 {
			h.do((*history).removeStrays)
		}
	}
}

// cutPages turns the history's small pages on or off. They would be most of the cost of
// the idle minutes, in which the leader only repeats reads that have met them already.
func (h *history) cutPages(small bool) {
	h.AWS.Configure(func(o *awssim.Options) {
		if o.PageSize, o.EmptyPages = 0, false; small {
			o.PageSize, o.EmptyPages = h.options.PageSize, h.options.EmptyPages
		}
	})
}

// fallsQuiet waits for a slow resync with no write. Until one has passed, a write may be the retry of one that failed.
func (h *history) fallsQuiet() {
	h.cutPages(false)
	h.KubeWrites()
	for start, lastWrite := time.Now(), time.Now(); time.Since(lastWrite) < slowResync; {
		before := len(h.AWS.Calls())
		h.pass(30 * time.Second)
		inAWS, inKubernetes := h.AWS.Calls()[before:].Writes(), h.KubeWrites()
		if len(inAWS)+len(inKubernetes) == 0 {
			continue
		}
		if lastWrite = time.Now(); lastWrite.Sub(start) > slowResync {
			h.T.Fatalf("not quiet: with nothing to do, the leader wrote %v to Kubernetes, and to AWS:\n%s", inKubernetes, inAWS)
		}
	}
	h.check(h.converged())
}

func (h *history) newLeaderStaysQuiet() {
	before := len(h.AWS.Calls())
	h.cutPages(true)
	h.restart()
	h.pass(time.Minute)
	h.cutPages(false)
	h.pass(slowResync - time.Minute)
	h.cutPages(true)
	if writes := h.AWS.Calls()[before:].Writes(); len(writes) > 0 {
		h.T.Fatalf("not quiet: with nothing to do, a new leader wrote to AWS:\n%s", writes)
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
	for _, timer := range h.timers {
		timer.Stop()
	}
	if !h.T.Failed() {
		return
	}
	calls := h.AWS.Calls()
	if !testing.Verbose() {
		calls = calls.Writes()
	}
	lines := slices.AppendSeq(h.journal, strings.SplitSeq(calls.String(), "\n"))
	const clock = len(clockFormat)
	lines = slices.DeleteFunc(lines, func(line string) bool { return len(line) < clock })
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(a[:clock], b[:clock]) })
	short := strings.NewReplacer("arn:aws:elasticloadbalancing:"+h.AWS.Region()+":"+awssim.Account+":", "", "0000000000", "", ".member", "")
	h.T.Logf("the history:\n%s", short.Replace(strings.Join(lines, "\n")))
	h.T.Logf("replay with: go test ./test/faults -run %s -histories 1 -seed %d (-v adds reads, VIRTUAL_LOG=1 the leader's log)", path.Dir(h.T.Name()), h.seed)
}
