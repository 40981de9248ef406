package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// notFoundTimeout is how long EC2 must fail to find an instance before it counts as gone. It is
// twice the five minutes that AWS says to allow for a new resource to become visible.
// https://docs.aws.amazon.com/ec2/latest/devguide/eventual-consistency.html
const notFoundTimeout = 10 * time.Minute

// nodeInstances are the instances that a Node names. There are several after a new instance has
// taken over an old Node, whose providerID cannot change.
type nodeInstances struct {
	// instances has the latest first.
	instances []string
	// confirmed is the one that EC2 once confirmed, if any.
	confirmed string
}

func instancesOf(node *v1.Node, confirmed string) nodeInstances {
	c := nodeInstances{instances: lbsync.ClaimedInstances(node), confirmed: confirmed}
	slices.Reverse(c.instances)
	if confirmed != "" && !slices.Contains(c.instances, confirmed) {
		c.instances = append(c.instances, confirmed)
	}
	return c
}

// current returns the instance that last ran the Node, or "".
func (c nodeInstances) current() string { return cmp.Or(c.instances...) }

type action int

const (
	keep action = iota
	taint
	untaint
	remove
)

type decision struct {
	action action
	why    string
}

// decide says what to do with a Node that is not Ready. missing is for how long EC2 has not found
// its current instance.
func decide(c nodeInstances, states map[string]state, missing time.Duration) decision {
	mayRun := func(id string) bool { return states[id] == unknown || states[id] == alive }
	if slices.ContainsFunc(c.instances, mayRun) {
		return decision{}
	}
	if i := slices.IndexFunc(c.instances, func(id string) bool { return states[id] == stopped }); i >= 0 {
		return decision{taint, fmt.Sprintf("its instance %s is stopped", c.instances[i])}
	}
	switch current := c.current(); {
	case states[current] == terminated:
		return decision{remove, fmt.Sprintf("its instance %s is terminated", current)}
	// EC2 never finds an instance of another region or account, even while it runs. So only one
	// that it did find earlier counts as gone.
	case states[current] == notFound && current == c.confirmed && missing >= notFoundTimeout:
		return decision{remove, fmt.Sprintf("EC2 has not found its instance %s for %s", current, missing.Round(time.Minute))}
	}
	return decision{}
}
