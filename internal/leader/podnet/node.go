package podnet

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/dualstack-agent/node-agent/internal/awsapi"
	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/pkg/lbsync"
)

// node is the part of a Node that bears on the pod network.
type node struct {
	name    string
	uid     types.UID
	created time.Time
	ranges  []netip.Prefix
	// adopt is the operator's word that ranges which the agent did not give may stay.
	adopt bool
	// condition is NetworkUnavailable, without its times. Its Status is empty if the Node has none.
	condition v1.NodeCondition

	// instances and addrs are what the Node says of itself.
	instances []string
	addrs     []netip.Addr
	// verdict is what EC2 says to that. [fleet.confirm] sets it.
	verdict verdict
}

func nodeOf(obj any) *node {
	from, _ := obj.(*v1.Node)
	n := &node{
		name: from.Name, uid: from.UID, created: from.CreationTimestamp.Time, instances: lbsync.ClaimedInstances(from),
		adopt: strings.EqualFold(strings.Trim(from.Annotations[keys.AdoptRanges], ` "'`), "true"),
	}
	for _, text := range from.Spec.PodCIDRs {
		if r := awsapi.Prefix(&text); r.IsValid() {
			n.ranges = append(n.ranges, r)
		}
	}
	for text := range strings.SplitSeq(from.Annotations[keys.NodeIPs], ",") {
		if a, err := netip.ParseAddr(strings.TrimSpace(text)); err == nil {
			n.addrs = append(n.addrs, a)
		}
	}
	for _, c := range from.Status.Conditions {
		if c.Type == v1.NodeNetworkUnavailable {
			n.condition = v1.NodeCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message}
		}
	}
	return n
}

// listNodes returns the cached Nodes, the oldest first.
func listNodes(informer cache.SharedIndexInformer) (nodes []*node) {
	for _, obj := range informer.GetStore().List() {
		nodes = append(nodes, nodeOf(obj))
	}
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Or(a.created.Compare(b.created), strings.Compare(a.name, b.name)) })
	return nodes
}

// otherHolder returns a Node besides n that has a range which overlaps r, or nil.
func otherHolder(nodes []*node, n *node, r netip.Prefix) *node {
	for _, other := range nodes {
		if other != n && slices.ContainsFunc(other.ranges, r.Overlaps) {
			return other
		}
	}
	return nil
}

func where(nodes []*node, keep func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return !keep(n) })
}
