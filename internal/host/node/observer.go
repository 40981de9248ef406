package node

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// observer caches the facts between syncs. A heartbeat of the Node then causes no read at all, and
// a new address of a pod or a Service causes none of IMDS.
type observer struct {
	source Source
	// linksStale is set from the goroutine that watches netlink.
	linksStale atomic.Bool

	facts         Facts
	known         bool // facts were read at least once
	instanceStale bool
	instanceErr   error // of the last read
}

// expire makes the next refresh read everything.
func (o *observer) expire() {
	o.instanceStale = true
	o.linksStale.Store(true)
}

// refresh reads what may have changed, and reports whether an address came or
// went on a link of an ENI. After an error the facts are as they were.
func (o *observer) refresh(ctx context.Context) (changed bool, err error) {
	if o.known && o.linksStale.Swap(false) {
		before := o.addresses()
		facts, err := o.source.withLinks(o.facts.Instance)
		if err != nil {
			o.linksStale.Store(true)
			return false, err
		}
		o.facts = facts
		changed = !slices.Equal(before, o.addresses())
	}
	if o.instanceStale || changed {
		o.instanceStale = false
		var facts Facts
		if facts, o.instanceErr = o.source.Read(ctx); o.instanceErr == nil {
			o.facts, o.known = facts, true
		}
	}
	return changed, o.instanceErr
}

func (o *observer) addresses() []nodeip.Address {
	var all []nodeip.Address
	for _, iface := range o.facts.View.Interfaces {
		all = append(all, o.facts.View.Held(iface)...)
	}
	return all
}
