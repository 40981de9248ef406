package lbsync

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dualstack-agent/node-agent/internal/keys"
	"github.com/dualstack-agent/node-agent/internal/wake"
)

// Reason says why a Node is not a member.
type Reason string

// The reasons that hold for every Service.
const (
	NoInstance  Reason = "no instance ID"
	Unconfirmed Reason = "not confirmed by EC2"
	Terminated  Reason = "instance terminated"
	NeverReady  Reason = "not yet Ready"
	Excluded    Reason = "excluded by label"
	Deleting    Reason = "being deleted"
	Tainted     Reason = "tainted for removal"
	Draining    Reason = "draining"
)

// The reasons that depend on the Service or the group.
const (
	notSelected Reason = "not matched by target-node-labels"
	noPod       Reason = "running no pod of the Service"
	NoAddress   Reason = "with no address of the group's family"
)

var (
	removalTaints = []string{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"}
	instanceID    = regexp.MustCompile(`^i-[0-9a-z]{1,32}$`)
)

// pair is a node's IPv4 and IPv6 address, either of which may be absent.
type pair struct{ v4, v6 netip.Addr }

// pairOf takes the first address of each family.
func pairOf(addrs []netip.Addr) pair {
	var p pair
	for _, a := range slices.Backward(addrs) {
		if a.Is4() {
			p.v4 = a
		} else {
			p.v6 = a
		}
	}
	return p
}

func (p pair) list() []netip.Addr {
	return slices.DeleteFunc([]netip.Addr{p.v4, p.v6}, func(a netip.Addr) bool { return !a.IsValid() })
}

// claim is what a Node says of itself. None of it counts until EC2 confirms it.
type claim struct {
	provided, annotated string // instance IDs
	addrs               pair
	// published is true if addrs come from the agent's annotation, so the instance must hold all of
	// them. A Node without the agent may also list addresses that EC2 does not know, such as a VPN's.
	published bool
}

// instances lists the claimed instances, the providerID's first.
func (c claim) instances() []string {
	return slices.Compact(slices.DeleteFunc([]string{c.provided, c.annotated}, func(id string) bool { return id == "" }))
}

// ClaimedInstances returns the instances that a Node's providerID and annotation name, in that order, unconfirmed.
func ClaimedInstances(n *v1.Node) []string { return claimOf(n).instances() }

func claimOf(n *v1.Node) claim {
	var c claim
	if path, ok := strings.CutPrefix(n.Spec.ProviderID, "aws://"); ok {
		c.provided = instanceID.FindString(path[strings.LastIndexByte(path, '/')+1:])
	}
	c.annotated = instanceID.FindString(strings.TrimSpace(n.Annotations[keys.InstanceID]))

	var addrs []netip.Addr
	add := func(text string) {
		if a, err := netip.ParseAddr(strings.TrimSpace(text)); err == nil {
			addrs = append(addrs, a.Unmap())
		}
	}
	for text := range strings.SplitSeq(n.Annotations[keys.NodeIPs], ",") {
		add(text)
	}
	if c.published = len(addrs) > 0; !c.published {
		for _, a := range n.Status.Addresses {
			if a.Type == v1.NodeInternalIP {
				add(a.Address)
			}
		}
	}
	c.addrs = pairOf(addrs)
	return c
}

func leavingReason(n *v1.Node) Reason {
	exclude, labelled := n.Labels[v1.LabelNodeExcludeBalancers]
	switch {
	case labelled && !strings.EqualFold(exclude, "false"):
		return Excluded
	case n.DeletionTimestamp != nil:
		return Deleting
	case slices.ContainsFunc(n.Spec.Taints, func(t v1.Taint) bool { return slices.Contains(removalTaints, t.Key) }):
		return Tainted
	case n.Annotations[keys.Draining] != "":
		return Draining
	default:
		return ""
	}
}

// node is the part of a Node that bears on membership.
type node struct {
	uid     types.UID
	claim   claim
	labels  labels.Set
	leaving Reason
	ready   bool
	// wasReady remembers that the Node has been Ready, in case that ends before the ledger records it.
	wasReady bool

	claimedAt time.Time    // An answer from EC2 that is older than this cannot refute the claim.
	retry     wake.Backoff // This spaces out the questions about a claim that EC2 has not confirmed.
	warned    string       // The last Warning is kept so that it is not given twice.
}
