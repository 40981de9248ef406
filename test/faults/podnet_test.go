package faults

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nodeutil "k8s.io/component-helpers/node/util"

	"github.com/dualstack-agent/node-agent/internal/leader/podnet"
	"github.com/dualstack-agent/node-agent/test/awssim"
)

var (
	routedRanges = podnet.Ranges{netip.MustParsePrefix("10.244.0.0/16"), netip.MustParsePrefix("fd00:10:244::/56")}
	// foreignRoutes are within the cluster's ranges, around them, and a blackhole beside them.
	foreignRoutes = map[netip.Prefix]string{
		netip.MustParsePrefix("10.244.255.0/24"): "tgw-0123456789abcdef0",
		netip.MustParsePrefix("10.244.0.0/15"):   "tgw-0123456789abcdef0",
		netip.MustParsePrefix("10.245.0.0/24"):   goneENI,
	}
)

const goneENI = "eni-0123456789abcdef0"

// podNetwork is what the checks of ranges and routes remember.
type podNetwork struct {
	// routes holds those of each tagged table, as of the last write or step.
	routes map[string]map[netip.Prefix]string
	// ofCNI holds the prefixes that something else assigned.
	ofCNI []netip.Prefix
}

func (h *history) setUpPodNetwork() {
	if !h.plot.podNetwork {
		return
	}
	terms, err := podnet.ParseTerms(pick(h.random, "10.244.0.0/16,prefix", "10.244.0.0/16,fd00:10:244::/56", "fd00:10:244::/56,prefix"))
	h.check(err)
	h.Config.PodNetwork = podnet.Options{CIDRs: terms, Routes: routedRanges}
	h.note(fmt.Sprint("the pod ranges are ", terms))
	h.foreign.untouchable = append(h.foreign.untouchable, h.AWS.RouteTableOf(h.VPC.Public[1].ID))
	h.podNetwork.routes = map[string]map[netip.Prefix]string{}
	for _, table := range h.VPC.TagRouteTables(h.VPC.Private[0], h.VPC.Public[0]) {
		h.editRoutes(table, func(routes map[netip.Prefix]string) { maps.Copy(routes, foreignRoutes) })
	}
}

func (h *history) editRoutes(table string, edit func(map[netip.Prefix]string)) {
	h.AWS.UpdateRouteTable(table, func(t *awssim.RouteTable) { edit(t.Routes) })
	h.podNetwork.routes[table] = h.AWS.RouteTable(table).Routes
}

func (h *history) tables() []string { return slices.Sorted(maps.Keys(h.podNetwork.routes)) }

// rangesOf returns nil for a Node that has gone.
func (h *history) rangesOf(n *node) (ranges []netip.Prefix) {
	if object, err := h.Kube.CoreV1().Nodes().Get(h.T.Context(), n.name, metav1.GetOptions{}); err == nil && !n.gone {
		for _, text := range object.Spec.PodCIDRs {
			ranges = append(ranges, netip.MustParsePrefix(text))
		}
	}
	return ranges
}

var podNetworkSteps = []step{
	onNode(func(h *history, n *node) string {
		table, target := pick(h.random, h.tables()...), pick(h.random, "", goneENI)
		h.editRoutes(table, func(routes map[netip.Prefix]string) {
			for _, to := range where(h.rangesOf(n), routedRanges.Cover) {
				if routes[to] = target; target == "" {
					delete(routes, to)
				}
			}
		})
		return fmt.Sprintf("has its routes in %s pointed at %q", table, target)
	}),
	func(h *history) string {
		joined := h.addNode()
		for _, family := range []awssim.Family{awssim.IPv4, awssim.IPv6} {
			h.podNetwork.ofCNI = append(h.podNetwork.ofCNI, h.AWS.AssignPrefix(h.nodes[len(h.nodes)-1].ID, family))
		}
		return joined + ", with a CNI's prefixes"
	},
	func(h *history) string {
		f := pick(h.random, awssim.Fault{LoseReply: true}, awssim.Fault{Fail: awssim.Internal}, awssim.Fault{Delay: 2 * time.Second, DelayReply: 3 * time.Second})
		f.Action, f.Probability = pick(h.random, "Assign*", "*Route"), pick(h.random, 0.5, 1)
		return fmt.Sprintf("%s goes wrong for %s, and %s", f.Action, h.lasting(h.AWS.Inject(f)), h.addNode())
	},
	func(h *history) string {
		h.fuse, h.downtime = 1+h.random.IntN(3), 0
		return fmt.Sprintf("the leader has %d more writes to live, and %s", h.fuse, h.addNode())
	},
	func(h *history) string {
		set := func(limit int) { h.AWS.Configure(func(o *awssim.Options) { o.Quotas.RoutesPerTable = limit }) }
		set(1)
		return fmt.Sprint("the route tables are full for ", h.lasting(func() { set(ampleQuota) }))
	},
}

// judgePodNetwork holds at every moment, whatever the faults: no route that carried a Node's
// traffic is taken away, no foreign one changes, no prefix is doubled, and no ranges overlap.
func (h *history) judgePodNetwork() error {
	if !h.plot.podNetwork {
		return nil
	}
	var errs []error
	taken, working := slices.Clone(h.podNetwork.ofCNI), maps.Clone(foreignRoutes)
	for _, n := range h.nodes {
		for _, r := range h.rangesOf(n) {
			if slices.ContainsFunc(taken, r.Overlaps) {
				errs = append(errs, fmt.Errorf("node %s has the range %s, which overlaps another's or a CNI's", n.name, r))
			}
			taken, working[r] = append(taken, r), n.ENIs[0].ID
		}
		if !n.gone && len(h.ownPrefixes(n)) > 1 {
			errs = append(errs, fmt.Errorf("doubled: node %s has the prefixes %s", n.name, h.ownPrefixes(n)))
		}
	}
	for table, before := range h.podNetwork.routes {
		now := h.AWS.RouteTable(table).Routes
		for to, target := range working {
			if before[to] == target && now[to] != target {
				errs = append(errs, fmt.Errorf("took away the route to %s in %s", to, table))
			}
		}
		h.podNetwork.routes[table] = now
	}
	return errors.Join(errs...)
}

func (h *history) ownPrefixes(n *node) []netip.Prefix {
	return where(h.AWS.Instance(n.ID).ENIs[0].Prefixes, func(p netip.Prefix) bool { return !slices.Contains(h.podNetwork.ofCNI, p) })
}

// podNetworkConverged wants the VPC to lead to each Node's ranges, and no route to be left over.
func (h *history) podNetworkConverged() error {
	if !h.plot.podNetwork {
		return nil
	}
	errs, want := []error{h.judgePodNetwork()}, maps.Clone(foreignRoutes)
	for _, n := range h.liveNodes() {
		ranges := h.rangesOf(n)
		if len(ranges) != 2 || ranges[0].Addr().Is4() != strings.HasPrefix(h.Config.PodNetwork.CIDRs.String(), "10.") {
			errs = append(errs, fmt.Errorf("node %s has the ranges %s", n.name, ranges))
		}
		for _, r := range ranges {
			if routedRanges.Cover(r) {
				want[r] = n.ENIs[0].ID
			} else if !slices.Contains(h.ownPrefixes(n), r) {
				errs = append(errs, fmt.Errorf("the range %s of node %s is not on its ENI", r, n.name))
			}
		}
		object, err := h.Kube.CoreV1().Nodes().Get(h.T.Context(), n.name, metav1.GetOptions{})
		h.check(err)
		if _, c := nodeutil.GetNodeCondition(&object.Status, v1.NodeNetworkUnavailable); c == nil || c.Status != v1.ConditionFalse {
			errs = append(errs, fmt.Errorf("node %s has the condition %v", n.name, c))
		}
	}
	for table, got := range h.podNetwork.routes {
		if !maps.Equal(got, want) {
			errs = append(errs, fmt.Errorf("%s has the routes %v, want %v", table, got, want))
		}
	}
	return errors.Join(errs...)
}
