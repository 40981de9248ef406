package podnet

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/report"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// Outcome is what a look at the Nodes found.
type Outcome struct {
	// Problems keep a Node from its range or its routes. Warnings do not.
	Problems []Finding `json:"problems,omitempty"`
	Warnings []Finding `json:"warnings,omitempty"`
	// Changes are listed only by a preview.
	Changes []report.Change `json:"changes,omitempty"`
}

// Finding is one thing that needs a person. Its message ends with the fix, if one is known.
type Finding struct {
	// Node is empty if it is about the whole cluster.
	Node    string `json:"node,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message"`

	uid types.UID
}

func (f Finding) String() string {
	if f.Node == "" {
		return f.Message
	}
	return "Node " + f.Node + ": " + f.Message
}

// pass is one look at all the Nodes.
type pass struct {
	Outcome
	// nodes has the oldest first.
	nodes  []*node
	period time.Duration
	dryRun bool
	// next is when to look again even if no Node changes.
	next  time.Time
	found map[Finding]bool
}

func newPass(cfg Config) *pass {
	return &pass{nodes: listNodes(cfg.Nodes), period: cfg.ResyncPeriod, dryRun: cfg.Records.ReadOnly, found: map[Finding]bool{}}
}

func (p *pass) again(at time.Time) {
	if p.next.IsZero() || at.Before(p.next) {
		p.next = at
	}
}

// problem reports err of n or, if that is nil, of the cluster.
func (p *pass) problem(n *node, err error) {
	if err != nil {
		p.add(&p.Problems, n, reasonOf(err), awsapi.Message(err))
	}
}

func (p *pass) warn(n *node, reason, format string, args ...any) {
	p.add(&p.Warnings, n, reason, fmt.Sprintf(format, args...))
}

func (p *pass) add(list *[]Finding, n *node, reason, message string) {
	n = cmp.Or(n, &node{})
	if f := (Finding{n.name, reason, message, n.uid}); !p.found[f] {
		*list, p.found[f] = append(*list, f), true
	}
}

// note takes in the result of an attempt.
func (p *pass) note(retry *wake.Backoff, err error) {
	if err == nil {
		*retry = wake.Backoff{}
		return
	}
	retry.Fail(err, p.period)
	p.again(retry.Due)
}

// waiting reports whether it is too soon for another attempt.
func (p *pass) waiting(retry *wake.Backoff) bool {
	if !retry.Waiting(time.Now()) {
		return false
	}
	p.again(retry.Due)
	return true
}

// lasting returns the last error, unless the first retry may yet cure it.
func (p *pass) lasting(retry *wake.Backoff) error {
	if p.dryRun || report.IsRefusal(retry.Err) {
		return retry.Err
	}
	return retry.Lasting()
}

// try calls work unless it is backing off, and reports whether it has now succeeded.
func (p *pass) try(retry *wake.Backoff, work func() error) bool {
	if !p.waiting(retry) {
		p.note(retry, work())
	}
	p.problem(nil, p.lasting(retry))
	return retry.Err == nil
}

// periodic is work that is done once in each resync period.
type periodic struct {
	due   time.Time
	retry wake.Backoff
	// succeeded is true once the work has ever succeeded.
	succeeded bool
}

// periodically does the work if it is due, and reports whether it has ever succeeded.
func (p *pass) periodically(t *periodic, work func() error) bool {
	if now := time.Now(); !now.Before(t.due) && p.try(&t.retry, work) {
		t.due, t.succeeded = now.Add(p.period), true
	}
	if t.retry.Err == nil {
		p.again(t.due)
	}
	return t.succeeded
}
