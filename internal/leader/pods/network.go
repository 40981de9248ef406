package pods

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/wake"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

const (
	// EC2 may be slow to show a new address. It is asked about one quickTries times at doubling gaps,
	// and then once a resync period. After doubtedTries, which take some seconds, the pod is reported.
	quickTries, doubtedTries = 7, 4
	// askGap gathers the new addresses of a burst of pods into one call.
	askGap = 200 * time.Millisecond
	// slowPeriods is how many resync periods pass between reads of the interfaces' security groups.
	slowPeriods = 5
)

// spot is an address that a pod on a node shows.
type spot struct {
	node string
	addr netip.Addr
}

// network has EC2 confirm that a pod's address leads to the pod's node. Being in one of the VPC's
// subnets is not enough: an overlay's range can overlap them, and a kubelet can report any address.
type network struct {
	controller *Controller
	wake       wake.Signal

	mu sync.Mutex
	vpc
	// missing holds the addresses that EC2's answers do not explain.
	missing map[spot]*wake.Backoff
	calls   wake.Backoff
}

func newNetwork(c *Controller) *network {
	return &network{controller: c, wake: wake.NewSignal(), vpc: vpc{hosts: map[string]host{}}, missing: map[spot]*wake.Backoff{}}
}

// locate answers from what is known, and has EC2 asked if that is not enough.
func (n *network) locate(p *pod, addr netip.Addr) lbsync.Location {
	at := spot{p.node, addr}
	instance := n.instanceOf(p.node)
	n.mu.Lock()
	defer n.mu.Unlock()
	location := n.find(at, instance)
	switch tries := n.missing[at]; {
	case location.Confirmed:
		delete(n.missing, at)
	case tries == nil:
		n.missing[at] = &wake.Backoff{}
		n.wake.Kick()
		return lbsync.Location{}
	case tries.Failures < doubtedTries:
		return lbsync.Location{}
	}
	return location
}

// instanceOf returns "" for a Node that EC2 has not confirmed.
func (n *network) instanceOf(node string) string {
	if id, confirmed := n.controller.cfg.Targets.Confirmed(node); confirmed {
		return id
	}
	return ""
}

// failure returns why EC2 cannot be asked.
func (n *network) failure() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.calls.Lasting(); err != nil {
		return fmt.Errorf("new pods are not registered while EC2 cannot confirm their addresses, and the agent keeps trying: %s", awsapi.Message(err))
	}
	return nil
}

func (n *network) run(ctx context.Context) {
	period := n.controller.cfg.ResyncPeriod
	ctx = awsapi.WithPriority(ctx, awsapi.Membership)
	refreshedAt := time.Now()
	for next := time.Now(); n.wake.Wait(ctx, next); {
		spots, due, refreshAt := n.due(refreshedAt)
		refresh := !time.Now().Before(refreshAt)
		if next = due; len(spots) == 0 && !refresh {
			continue
		}
		if refresh {
			spots = n.allMissing()
		}
		err, wait := n.ask(ctx, spots, refresh), askGap
		n.mu.Lock()
		if err == nil {
			n.calls = wake.Backoff{}
		} else if ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not confirm the pods' addresses")
			wait = n.calls.Fail(err, min(period, 30*time.Second))
		}
		n.mu.Unlock()
		if refresh && err == nil {
			refreshedAt = time.Now()
			n.controller.refreshAll()
		}
		for _, at := range spots {
			n.controller.refreshListing(at.addr)
		}
		wake.After(ctx, wait)
		next = time.Now()
	}
}

// due returns the spots to ask about now, when to look again, and when to read everything anew.
func (n *network) due(refreshedAt time.Time) (spots []spot, next, refreshAt time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	period := n.controller.cfg.ResyncPeriod
	maps.DeleteFunc(n.missing, func(at spot, _ *wake.Backoff) bool {
		return !slices.ContainsFunc(n.controller.pods.indexed(byAddress, at.addr.String()), func(p *pod) bool { return p.node == at.node })
	})
	if refreshAt = refreshedAt.Add(slowPeriods * period); len(n.missing) > 0 && slices.ContainsFunc(slices.Collect(maps.Values(n.missing)), givenUp) {
		refreshAt = refreshedAt.Add(period)
	}
	next = refreshAt
	for at, tries := range n.missing {
		switch {
		case givenUp(tries):
		case !tries.Waiting(time.Now()):
			spots = append(spots, at)
		case tries.Due.Before(next):
			next = tries.Due
		}
	}
	return spots, next, refreshAt
}

func givenUp(tries *wake.Backoff) bool { return tries.Failures >= quickTries }

func (n *network) allMissing() []spot {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Collect(maps.Keys(n.missing))
}

// ask reads the interfaces of the nodes of spots or, with everyHost, of all that are known too.
// It reads the routes only if the interfaces do not explain an address, or a route once did.
func (n *network) ask(ctx context.Context, spots []spot, everyHost bool) error {
	cfg, instances := n.controller.cfg, map[string]string{}
	n.mu.Lock()
	var nodes []string
	if everyHost {
		nodes = slices.Collect(maps.Keys(n.hosts))
	}
	hadRoutes := len(n.routes) > 0
	n.mu.Unlock()
	for _, at := range spots {
		nodes = append(nodes, at.node)
	}
	for _, node := range nodes {
		instances[node] = n.instanceOf(node)
	}
	interfaces, err := readInterfaces(ctx, cfg.AWS, instances)
	if err != nil {
		return err
	}
	unexplained := func(at spot) bool { return !n.find(at, instances[at.node]).Confirmed }
	n.mu.Lock()
	for node, instance := range instances {
		if found, shown := interfaces[instance]; shown { // EC2 can leave out an instance that exists.
			n.hosts[node] = host{instance, found}
		} else if instance == "" {
			delete(n.hosts, node)
		}
	}
	needsRoutes := everyHost && hadRoutes || slices.ContainsFunc(spots, unexplained)
	routes := n.routes
	n.mu.Unlock()
	if needsRoutes {
		if routes, err = readRoutes(ctx, cfg); err != nil {
			return err
		}
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	n.routes = routes
	for _, at := range spots {
		if tries := n.missing[at]; tries != nil && unexplained(at) {
			tries.Fail(nil, cfg.ResyncPeriod)
		} else {
			delete(n.missing, at)
		}
	}
	return nil
}

// askOnce is for a dry run, which takes EC2's first answer as final.
func (n *network) askOnce(ctx context.Context) error {
	spots := n.allMissing()
	if len(spots) == 0 {
		return nil
	}
	if err := n.ask(ctx, spots, false); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, at := range spots {
		if tries := n.missing[at]; tries != nil {
			tries.Failures = doubtedTries
		}
	}
	return nil
}
