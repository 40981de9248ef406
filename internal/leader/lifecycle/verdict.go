package lifecycle

import (
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// staleReads is twice the five minutes that EC2's guide tells callers to allow
// for a resource to become visible.
const staleReads = 10 * time.Minute

// claim holds the instances that a Node is tied to. There are several after a
// new instance took over an old Node, whose providerID cannot change.
type claim struct {
	// instances has the latest first.
	instances []string
	// confirmed is the one that EC2 once confirmed, if any.
	confirmed string
}

func claimOf(node *v1.Node, confirmed string) claim {
	c := claim{instances: lbsync.ClaimedInstances(node), confirmed: confirmed}
	slices.Reverse(c.instances)
	if confirmed != "" && !slices.Contains(c.instances, confirmed) {
		c.instances = append(c.instances, confirmed)
	}
	return c
}

// own returns the instance that last ran the Node, or "".
func (c claim) own() string {
	if len(c.instances) == 0 {
		return ""
	}
	return c.instances[0]
}

type action int

const (
	keep action = iota
	taint
	untaint
	remove
)

type verdict struct {
	action action
	why    string
}

// judge decides about a Node that is not Ready. missing is how long EC2 has not found its own instance.
func judge(c claim, states map[string]state, missing time.Duration) verdict {
	if slices.ContainsFunc(c.instances, func(id string) bool { return states[id] == unknown || states[id] == alive }) {
		return verdict{}
	}
	if i := slices.IndexFunc(c.instances, func(id string) bool { return states[id] == stopped }); i >= 0 {
		return verdict{taint, fmt.Sprintf("its instance %s is stopped", c.instances[i])}
	}
	switch own := c.own(); {
	case states[own] == terminated:
		return verdict{remove, fmt.Sprintf("its instance %s is terminated", own)}
	// An instance of another region or account is never found, though it runs.
	case states[own] == notFound && own == c.confirmed && missing >= staleReads:
		return verdict{remove, fmt.Sprintf("EC2 has not found its instance %s for %s", own, missing.Round(time.Minute))}
	}
	return verdict{}
}
