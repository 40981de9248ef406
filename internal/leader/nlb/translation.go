package nlb

import (
	"slices"

	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// TranslatesIPv4 reports whether any port has only IPv6 targets, so that the
// load balancer must translate its IPv4 clients.
func (s Spec) TranslatesIPv4() bool {
	return slices.ContainsFunc(s.listeners(), func(l listenerSpec) bool { return l.groups[0].family == lbsync.IPv6 })
}
