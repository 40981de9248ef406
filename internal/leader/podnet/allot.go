package podnet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

const (
	// startedKey is the record which says that the agent has begun to give ranges.
	startedKey = "started"
	// parallelNodes is how many Nodes are written at once.
	parallelNodes = 16
)

// grant is the record of one range, which is its key. It is written before the range is assigned
// or given, so that a new leader finishes the same job and gives that range to no other Node.
type grant struct {
	Node string `json:"node,omitempty"`
	// ENI is set for a delegated prefix.
	ENI string `json:"eni,omitempty"`
}

// Valid implements [records.Validator].
func (g grant) Valid(key string) bool {
	return key == startedKey || g.Node != "" && rangeOf(key).IsValid()
}

// allotter gives Nodes their spec.podCIDRs.
type allotter struct {
	*shared
	grants  *records.Table[grant]
	network network
	// rival is set while kube-controller-manager is seen to allot ranges.
	rival error

	reading, pruning periodic
	adopting         wake.Backoff
	retries          map[types.UID]*wake.Backoff
	// assignments holds what this leader knows of each recorded prefix that it has chosen or asked for.
	assignments map[netip.Prefix]assignment
	unusedSince map[string]time.Time // by the key of a grant
	// abandoned holds the keys of a write that failed, and so may have left grants that only the next leader would see.
	abandoned   []string
	takesPrefix map[ec2types.InstanceType]bool
}

func newAllotter(s *shared) *allotter {
	return &allotter{shared: s, assignments: map[netip.Prefix]assignment{}, takesPrefix: map[ec2types.InstanceType]bool{}}
}

func (a *allotter) sync(ctx context.Context, p *pass) {
	if !p.periodically(&a.reading, func() error { return a.read(ctx) }) {
		return
	}
	waiting := where(p.nodes, func(n *node) bool { return len(n.ranges) == 0 })
	served := where(p.nodes, func(n *node) bool { return len(n.ranges) > 0 })
	if err := a.refusal(ctx, p); err != nil {
		p.problem(nil, err)
		for _, n := range waiting {
			p.problem(n, report.Refuse(reasonOf(err), "it gets no pod range: %s", err))
		}
	} else if _, started := a.grants.Get(startedKey); started {
		a.giveRanges(ctx, p, waiting)
	}
	a.review(ctx, p, served)
	p.periodically(&a.pruning, func() error { return a.prune(ctx, p.nodes) })
}

func (a *allotter) read(ctx context.Context) error {
	if err := openOrRepair(ctx, &a.grants, a.Records, keys.PodRangeRecords); err != nil {
		return err
	}
	if err := a.lookForRival(ctx); err != nil {
		return err
	}
	return a.network.read(ctx, a.Config)
}

// refusal says why no Node may be given a range now.
func (a *allotter) refusal(ctx context.Context, p *pass) error {
	for _, t := range a.CIDRs {
		if err := a.network.check("--pod-cidrs", t.Range); err != nil {
			return err
		}
	}
	if a.rival != nil {
		return a.rival
	}
	return a.adoptRanges(ctx, p)
}

// offer is the ranges that one Node is to get, in the order of the terms.
type offer struct {
	node   *node
	ranges []offered
	err    error
}

type offered struct {
	netip.Prefix
	grant grant
	// unassigned is true for a prefix that the ENI is not known to have.
	unassigned bool
	assignment assignment
}

func (a *allotter) giveRanges(ctx context.Context, p *pass, waiting []*node) {
	retries := map[types.UID]*wake.Backoff{}
	for _, n := range waiting {
		retries[n.uid] = cmp.Or(a.retries[n.uid], &wake.Backoff{})
	}
	a.retries = retries
	due := where(waiting, func(n *node) bool { return !p.waiting(retries[n.uid]) })
	if a.CIDRs.Has(Prefix) || a.CIDRs.Has(ExistingPrefix) {
		// After a failure only EC2 can say which prefixes the ENI has.
		a.fleet.confirm(ctx, p, due, func(n *node) bool { return retries[n.uid].Err != nil })
		due = where(due, func(n *node) bool { return n.verdict.instance != nil && n.verdict.retry.Err == nil })
	}

	offers := a.makeOffers(ctx, p.nodes, due)
	workqueue.ParallelizeUntil(ctx, parallelNodes, len(offers), func(i int) {
		if o := offers[i]; o.err == nil && !p.dryRun {
			o.err = a.carryOut(ctx, o)
		}
	})
	for _, o := range offers {
		a.noteAssignments(ctx, o)
		if p.note(retries[o.node.uid], o.err); o.err == nil && p.dryRun {
			p.Changes = append(p.Changes, o.preview()...)
		}
	}
	for _, n := range waiting {
		if err := cmp.Or(p.unconfirmed(n), p.lasting(retries[n.uid])); err != nil {
			p.problem(n, report.Refuse(reasonOf(err), "it gets no pod range: %s", awsapi.Message(err)))
		}
	}
}

// makeOffers chooses the ranges of each of due, and records them all in one write.
func (a *allotter) makeOffers(ctx context.Context, nodes, due []*node) (offers []*offer) {
	if len(due) == 0 {
		return nil
	}
	c, changes := a.newChooser(nodes), map[string]*grant{}
	for _, key := range a.abandoned {
		if _, kept := a.grants.Get(key); !kept {
			changes[key] = nil
		}
	}
	for _, n := range due {
		o := &offer{node: n}
		o.ranges, o.err = c.choose(ctx, n)
		for _, r := range o.ranges {
			changes[keyOf(r.Prefix)] = &r.grant
		}
		offers = append(offers, o)
	}
	a.abandoned = nil
	if err := a.grants.Write(ctx, changes); err != nil {
		a.abandoned = slices.Collect(maps.Keys(changes))
		for _, o := range offers {
			o.ranges, o.err = nil, cmp.Or(o.err, err)
		}
	}
	maps.DeleteFunc(a.unusedSince, func(key string, _ time.Time) bool { return changes[key] != nil })
	return offers
}

// carryOut assigns the prefixes, and then writes both families at once, since the field can be set only once.
func (a *allotter) carryOut(ctx context.Context, o *offer) error {
	// The cache may not show our last write yet, or anybody else's.
	live, err := a.Kube.CoreV1().Nodes().Get(ctx, o.node.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && (live.UID != o.node.uid || len(live.Spec.PodCIDRs) > 0) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read the Node: %w", err)
	}
	for i := range o.ranges {
		if r := &o.ranges[i]; r.unassigned {
			if err := a.assign(ctx, r); err != nil {
				return err
			}
		}
	}
	cidrs := texts(o.ranges)
	// With the UID, the patch fails if another Node has taken the name.
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": o.node.uid}, "spec": v1.NodeSpec{PodCIDR: cidrs[0], PodCIDRs: cidrs}})
	if err == nil {
		_, err = a.Kube.CoreV1().Nodes().Patch(ctx, o.node.name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: keys.Component})
	}
	if err != nil {
		return fmt.Errorf("write spec.podCIDRs: %w", err)
	}
	logChange(ctx, "Gave a Node its pod ranges", report.Change{Op: report.Update, Resource: "Node " + o.node.name, Detail: join(o.ranges, ", ")})
	return nil
}

// preview lists the writes of an offer, and makes the Node look as it would afterwards.
func (o *offer) preview() (changes []report.Change) {
	names := texts(o.ranges)
	for i, r := range o.ranges {
		o.node.ranges = append(o.node.ranges, r.Prefix)
		if r.unassigned { // The leader would draw another at random.
			names[i] = fmt.Sprintf("the new /%d", r.Bits())
			changes = append(changes, report.Change{Op: report.Create, Resource: fmt.Sprintf("%s prefix of %s", familyOf(r.Prefix), r.grant.ENI), Detail: "for Node " + o.node.name})
		}
	}
	return append(changes, report.Change{Op: report.Update, Resource: "Node " + o.node.name, Detail: "podCIDRs " + strings.Join(names, ", ")})
}
