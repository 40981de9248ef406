package faults

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	k8stesting "k8s.io/client-go/testing"

	"github.com/dualstack-agent/node-agent/test/awssim"
)

var faultSteps = []step{
	inAWS("throttling", awssim.Fault{Fail: awssim.Throttled}),
	inAWS("status 500", awssim.Fault{Fail: awssim.Internal}),
	inAWS("expired credentials", awssim.Fault{Fail: awssim.Expired}),
	inAWS("denial", awssim.Fault{Fail: awssim.Denied}),
	inAWS("lost replies", awssim.Fault{LoseReply: true}),
	inAWS("lost replies", awssim.Fault{LoseReply: true}),
	inAWS("slow calls", awssim.Fault{Delay: 2 * time.Second, DelayReply: 3 * time.Second}),
	(*history).staleReads,
	(*history).staleReads,
	(*history).failKubernetes,
	(*history).restartKubernetes,
	(*history).kill,
	(*history).killSoon,
	(*history).killSoon,
}

// outage is a fault in force.
type outage struct {
	until time.Time
	end   func()
}

func (o outage) endIfDue() bool {
	due := !time.Now().Before(o.until)
	if due {
		o.end()
	}
	return due
}

func (h *history) lasting(end func()) time.Duration {
	d := pick(h.random, 5*time.Second, 30*time.Second, 2*time.Minute, 8*time.Minute)
	h.outages = append(h.outages, outage{time.Now().Add(d), end})
	return d
}

func inAWS(name string, fault awssim.Fault) step {
	return func(h *history) string {
		f := fault
		f.Probability = pick(h.random, 0.2, 0.5, 1)
		f.Action = pick(h.random, "*", "*", "*", "Describe*", "DescribeTags", "DescribeInstances", "DescribeTargetHealth",
			"List*", "Create*", "Delete*", "Modify*", "RegisterTargets", "DeregisterTargets", "*SecurityGroup*")
		return fmt.Sprintf("%s of %.0f%% of %s for %s", name, 100*f.Probability, f.Action, h.lasting(h.AWS.Inject(f)))
	}
}

// staleReads lag by less than a resync period, which is how long the design distrusts a read.
func (h *history) staleReads() string {
	f := awssim.Fault{Stale: pick(h.random, time.Second, 5*time.Second, 30*time.Second), Probability: pick(h.random, 0.5, 1)}
	return fmt.Sprintf("%.0f%% of reads are %s old for %s", 100*f.Probability, f.Stale, h.lasting(h.AWS.Inject(f)))
}

func (h *history) failKubernetes() string {
	resource, probability := pick(h.random, "", "", "configmaps", "services"), pick(h.random, 0.5, 1)
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(h.random.Uint64(), 0))
	h.FailKube(func(action k8stesting.Action) error {
		mu.Lock()
		defer mu.Unlock()
		if (resource == "" || resource == action.GetResource().Resource) && random.Float64() < probability {
			return apierrors.NewServiceUnavailable("the API server is down")
		}
		return nil
	})
	return fmt.Sprintf("the API server fails %.0f%% of requests %s for %s", 100*probability, resource, h.lasting(func() { h.FailKube(nil) }))
}

// restartKubernetes is brief, since a leader that is cut off for ten seconds loses the Lease, as in a kill.
func (h *history) restartKubernetes() string {
	h.FailKube(func(k8stesting.Action) error { return apierrors.NewServiceUnavailable("the API server is starting") })
	h.CutWatches()
	h.outages = append(h.outages, outage{time.Now().Add(5 * time.Second), func() { h.FailKube(nil) }})
	return "the API server restarts, and the leader's caches go stale"
}

func (h *history) kill() string {
	h.downtime = pick(h.random, 0, 15*time.Second, 2*time.Minute)
	h.Kill()
	return "the leader is killed"
}

func (h *history) killSoon() string {
	h.fuse, h.downtime = 1+h.random.IntN(8), pick(h.random, 0, 15*time.Second)
	return fmt.Sprintf("the leader has %d more writes to live", h.fuse)
}

func (h *history) endFaults() string {
	for _, o := range h.outages {
		o.end()
	}
	h.outages, h.fuse, h.downtime = nil, 0, 0
	return "the faults stop"
}
