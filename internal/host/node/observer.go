package node

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// observer keeps the facts between syncs, so that a Node's heartbeat costs no
// read, and a pod's or a Service's address costs none of IMDS.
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
func (o *observer) refresh(ctx context.Context) (moved bool, err error) {
	if o.known && o.linksStale.Swap(false) {
		before := o.held()
		facts, err := o.source.withLinks(o.facts.Instance)
		if err != nil {
			o.linksStale.Store(true)
			return false, err
		}
		o.facts = facts
		moved = !slices.Equal(before, o.held())
	}
	if o.instanceStale || moved {
		o.instanceStale = false
		var facts Facts
		if facts, o.instanceErr = o.source.Read(ctx); o.instanceErr == nil {
			o.facts, o.known = facts, true
		}
	}
	return moved, o.instanceErr
}

func (o *observer) held() []nodeip.Address {
	var held []nodeip.Address
	for _, iface := range o.facts.View.Interfaces {
		held = append(held, o.facts.View.Held(iface)...)
	}
	return held
}
