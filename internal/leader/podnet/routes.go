package podnet

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/dualstack-agent/node-agent/internal/drift"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/records"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/settle"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// maxWrites is how many routes one pass writes, all at once. A Node that joins during a backlog waits for no more than these.
const maxWrites = 24

// routed is the record of one destination, which is its key. It is all that marks a route as ours.
type routed struct {
	Node string `json:"node"`
	// ENIs are where our routes may lead, the present one last.
	ENIs []string `json:"enis"`
}

// Valid implements [records.Validator].
func (r routed) Valid(key string) bool { return len(r.ENIs) > 0 && rangeOf(key).IsValid() }

// router keeps a route to each Node's ranges in each tagged table, and the Nodes' NetworkUnavailable.
type router struct {
	*shared
	routed  *records.Table[routed]
	network network
	tables  routeTables

	checking, reading     periodic
	recording, conditions wake.Backoff
	retries               map[slot]*wake.Backoff
	// lastTry is the last write for each recorded destination, whatever came of it.
	lastTry map[netip.Prefix]settle.Write
	// inPlace holds the ENI of each route that was right at some time, which tells drift from a first write.
	inPlace map[slot]string
}

func newRouter(s *shared) *router {
	return &router{shared: s, retries: map[slot]*wake.Backoff{}, lastTry: map[netip.Prefix]settle.Write{}, inPlace: map[slot]string{}}
}

func (r *router) sync(ctx context.Context, p *pass) {
	began := time.Now()
	if at := r.tables.rereadAt; !at.IsZero() && !began.Before(at) {
		r.reading.due = at
	}
	readTables := func() error { return r.tables.read(ctx, r.EC2, r.network.cluster) }
	if !p.periodically(&r.checking, func() error { return r.check(ctx) }) || !p.periodically(&r.reading, readTables) {
		return
	}
	ranges := r.usableRanges(p)
	shares := r.findShares(p, ranges)
	r.confirm(ctx, p, shares)
	plan := func() routePlan { return planRoutes(r.tables.tagged, ranges, shares, r.routed.All()) }
	if p.dryRun {
		for _, w := range plan().writes {
			p.Changes = append(p.Changes, w.change())
		}
	} else if p.try(&r.recording, func() error { return r.routed.Write(ctx, r.recordChanges(ranges, shares)) }) {
		writes := r.due(p, plan().writes)
		// Replacing and deleting are unconditional, so only a new read shows that a route is still ours.
		// After a create has failed, it shows whose route is in the way.
		needsRead := func(w write) bool { return w.op != report.Create || r.retries[w.slot()] != nil }
		if r.tables.readAt.Before(began) && slices.ContainsFunc(writes, needsRead) {
			if !p.waiting(&r.reading.retry) {
				r.reading.due = began
				p.periodically(&r.reading, readTables)
			}
			writes = r.due(p, plan().writes)
		}
		r.apply(ctx, p, slices.DeleteFunc(writes, func(w write) bool { return w.op != report.Create && r.tables.readAt.Before(began) }))
	}
	if at := r.tables.rereadAt; at.After(began) {
		p.again(at)
	}
	r.report(ctx, p, shares, plan())
}

func (r *router) check(ctx context.Context) error {
	if err := openOrRepair(ctx, &r.routed, r.Records, keys.PodRouteRecords); err != nil {
		return err
	}
	return r.network.read(ctx, r.Config)
}

// usableRanges leaves out those of the flag that are refused.
func (r *router) usableRanges(p *pass) Ranges {
	return slices.DeleteFunc(slices.Clone(r.Routes), func(stated netip.Prefix) bool {
		err := r.network.check("--pod-routes", stated)
		p.problem(nil, err)
		return err != nil
	})
}

// confirm asks EC2 about new Nodes, and after each read of the tables about those whose last answer is in doubt.
func (r *router) confirm(ctx context.Context, p *pass, shares []share) {
	var nodes []*node
	for _, s := range shares {
		nodes = append(nodes, s.node)
	}
	r.fleet.confirm(ctx, p, slices.Compact(nodes), func(n *node) bool {
		if n.verdict.instance == nil || !n.verdict.askedAt.Before(r.tables.readAt) {
			return false
		}
		return slices.ContainsFunc(n.ranges, func(to netip.Prefix) bool {
			return r.Routes.Cover(to) && n.eniFor(familyOf(to)).checksSource || slices.ContainsFunc(r.tables.tagged, func(t *table) bool {
				return t.routes[to].blackhole || r.retries[slot{t.id, to}] != nil
			})
		})
	})
}

// recordChanges returns the records that the coming writes need. A route that is right already is
// adopted by its record alone. A record goes once reads that show all our writes have no route of ours left.
func (r *router) recordChanges(ranges Ranges, shares []share) map[string]*routed {
	changes, before := map[string]*routed{}, r.routed.All()
	inUse := func(to netip.Prefix, eni string) bool {
		return !r.lastTry[to].Later(r.start).ShownBy(r.tables.readAt) ||
			slices.ContainsFunc(r.tables.tagged, func(t *table) bool { return t.routes[to].target == eni || t.routes[to].blackhole })
	}
	for _, s := range shares {
		key := keyOf(s.to)
		if s.node.verdict.terminated || s.refusal != nil {
			continue
		}
		if eni := s.eni(); eni != "" {
			former := slices.DeleteFunc(slices.Clone(before[key].ENIs), func(id string) bool { return id == eni || !inUse(s.to, id) })
			changes[key] = &routed{Node: s.node.name, ENIs: append(former, eni)}
		}
		delete(before, key)
	}
	for key, record := range before {
		// The routes of a range that has left the flag are left too, and are adopted again if it comes back.
		if to := rangeOf(key); !r.Routes.Cover(to) || ranges.Cover(to) && !slices.ContainsFunc(record.ENIs, func(id string) bool { return inUse(to, id) }) {
			changes[key] = nil
			delete(r.lastTry, to)
		}
	}
	return changes
}

// due returns the writes that need not wait.
func (r *router) due(p *pass, writes []write) []write {
	return slices.DeleteFunc(writes, func(w write) bool {
		// Until our last write has settled, a read cannot show what others have done to the route since.
		if written := w.table.routes[w.to].written; w.op != report.Create && written.Left() > 0 {
			p.again(written.Settled())
			return true
		}
		retry := r.retries[w.slot()]
		return w.table.blocked[w.kind()] != nil || retry != nil && p.waiting(retry)
	})
}

func (r *router) apply(ctx context.Context, p *pass, writes []write) {
	if len(writes) > maxWrites {
		writes = writes[:maxWrites]
		p.again(time.Now())
	}
	errs := make([]error, len(writes))
	var wg sync.WaitGroup
	for i, w := range writes {
		wg.Go(func() { errs[i] = w.send(ctx, r.EC2) })
	}
	wg.Wait()
	for i, w := range writes {
		if r.lastTry[w.to] = settle.Now(); errs[i] == nil {
			r.noteWrite(ctx, p, w)
		}
	}
	for i, w := range writes { // A full table is counted after the writes that it still took.
		if refusal := w.refusal(errs[i]); refusal != nil {
			w.table.blocked[w.kind()] = refusal
			delete(r.retries, w.slot())
		} else if errs[i] != nil {
			if r.retries[w.slot()] == nil {
				r.retries[w.slot()] = &wake.Backoff{}
			}
			p.note(r.retries[w.slot()], fmt.Errorf("%s %s: %w", w.op, w.change().Resource, errs[i]))
		}
	}
	for i, w := range writes { // A deletion makes room, also for a route that was refused beside it.
		if w.op == report.Delete && errs[i] == nil {
			delete(w.table.blocked, writeKind{report.Create, familyOf(w.to)})
		}
	}
}

func (r *router) noteWrite(ctx context.Context, p *pass, w write) {
	logChange(ctx, "Changed AWS", w.change())
	w.table.routes[w.to] = hop{target: w.eni, written: settle.Now()}
	if w.op == report.Delete {
		p.again(time.Now()) // A route that was refused may fit now.
	} else if r.inPlace[w.slot()] == w.eni {
		// A route carries traffic, so like a target it is put back however often it is taken away.
		r.Drift.Repaired(drift.Route, 1)
		restored := drift.Setting{Resource: "route table " + w.table.id, Name: "the route to " + w.to.String()}.Restored()
		p.warn(w.node, restored.Reason, "%s", restored.Message)
	}
	delete(r.retries, w.slot())
	delete(r.inPlace, w.slot())
}
